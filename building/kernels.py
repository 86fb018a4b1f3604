"""What to compile for each target. Nothing here depends on torch."""

import os
import platform
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "csrc"
KERNELS = SOURCES / "kernels"

# Equal bits everywhere: no compiler may fuse a multiply and an add on its own.
HOST_FLAGS = [
    *["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"],
    *["-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra"],
]
CUDA_FLAGS = ["--fmad=false", "--prec-div=true", "--prec-sqrt=true", "--ftz=false"]

# These kinds of kernel have one CPU loop and one CUDA launch, compiled for each of their headers.
HEADERS = {kind: sorted((KERNELS / f"{kind}s").glob("*.h")) for kind in ("sampler", "map")}
LANGUAGE_FLAGS = ["-std=c++20", f"-I{KERNELS}"] + [
    f"-DTORCHRAND_FOR_EACH_{kind.upper()}(X)=" + " ".join(f"X({path.stem})" for path in headers)
    for kind, headers in HEADERS.items()
]

PORTABLE = ["least", "output", "scratch", "transpose"]  # compiled once, for every CPU target

# Generic tuning copies packs 16 bytes at a time, and the wider loads that follow then stall.
AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mtune=skylake-avx512"]
WHOLE_REGISTERS = "-mprefer-vector-width=512"
SIMD_TARGETS = {
    "x86_64": {
        "avx2": AVX2,
        "avx512": [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", WHOLE_REGISTERS],
    },
    "aarch64": {"neon": []},
}


@dataclass(frozen=True)
class Step:
    """A command that makes `output`, a path within the build folder, from `inputs`."""

    output: str
    inputs: list[str]
    command: list[str]
    compiles: bool = True


def host_compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX", "c++") + " " + os.environ.get("CXXFLAGS", ""))


def compile_step(output: str, source: Path, command: list[str]) -> Step:
    return Step(output, [str(source)], [*command, *LANGUAGE_FLAGS, "-c", str(source)])


def host_command(compiler: list[str], *flags: str) -> list[str]:
    return [*compiler, *HOST_FLAGS, *flags]


def target_steps(target: str, folder: str, command: list[str]) -> Iterator[Step]:
    """One object for each of the folder's kernel files, and for each header that they serve."""
    command = [*command, f"-DTORCHRAND_TARGET={target}"]
    for source in sorted((KERNELS / folder).glob("*.c*")):
        for header in HEADERS.get(source.stem, []):
            name = header.relative_to(KERNELS)
            which = [f"-DTORCHRAND_KERNEL={header.stem}", f'-DTORCHRAND_HEADER="{name}"']
            yield compile_step(f"{target}/{header.stem}.o", source, [*command, *which])
        if source.stem not in [*HEADERS, *PORTABLE]:
            yield compile_step(f"{target}/{source.name}.o", source, command)
    yield compile_step(f"{target}/target.o", KERNELS / "target.cpp", command)


def simd_header(target: str) -> str:
    return f'-DTORCHRAND_SIMD_HEADER="core/simd/{target}.h"'


def host_steps(compiler: list[str], simd_targets: dict[str, list[str]]) -> list[Step]:
    """Portable code comes first, so that the linker keeps its copy of any shared function."""
    if "clang" in subprocess.check_output([*compiler, "--version"], text=True):
        own = ["-Wno-pass-failed"]  # a request to unroll is only a hint
    else:
        # These passes undo the interleaving of a pack's registers, which costs up to a third.
        own = ["-fno-tree-ter", "-fno-tree-reassoc"]
        # Tracing every store of a pack back to its source would double the time to compile.
        own += ["--param=sccvn-max-alias-queries-per-access=100", "-Wdouble-promotion"]
    fast = host_command(compiler, "-O3", *own)
    steps = [
        *(compile_step(f"{name}.o", KERNELS / f"cpu/{name}.cpp", fast) for name in PORTABLE),
        *target_steps("scalar", "cpu", host_command(compiler, "-O2", *own)),
    ]
    for target, flags in simd_targets.items():
        steps += target_steps(target, "cpu", [*fast, *flags, simd_header(target)])
    return steps


def native_simd_targets() -> dict[str, list[str]]:
    machine = platform.machine()
    if platform.system() != "Linux" or machine not in SIMD_TARGETS:
        raise SystemExit(f"torchrand needs Linux on x86-64 or Arm, not {platform.platform()}.")
    return SIMD_TARGETS[machine]


def target_list(targets: list[str]) -> str:
    return "-DTORCHRAND_FOR_EACH_TARGET(X)=" + " ".join(f"X({name})" for name in targets)


def build_folder() -> Path:
    return Path(os.environ.get("TORCHRAND_BUILD_DIR", ROOT / "build/native"))


def run_steps(steps: list[Step], folder: Path, quiet: bool = False) -> None:
    """Brings the outputs up to date, in parallel."""

    def path(text: str) -> str:
        return text.replace("$", "$$").replace(" ", "$ ").replace(":", "$:")

    lines = [
        "rule compile\n  command = $line -MD -MF $out.d -o $out\n  depfile = $out.d",
        "  description = compile $out",
        "rule link\n  command = $line -o $out\n  description = link $out",
    ]
    for step in steps:
        rule = "compile" if step.compiles else "link"
        lines.append(f"build {path(step.output)}: {rule} {' '.join(map(path, step.inputs))}")
        lines.append(f"  line = {shlex.join(step.command).replace('$', '$$')}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "build.ninja").write_text("\n".join(lines) + "\n")
    jobs = os.environ.get("MAX_JOBS", str(len(os.sched_getaffinity(0))))
    subprocess.run(["ninja", "-C", str(folder), "-j", jobs, *["--quiet"] * quiet], check=True)
