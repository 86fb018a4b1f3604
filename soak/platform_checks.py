"""Other compilers and processors, sanitizers, very large outputs, and hostile calls."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import reference
import torch

import torchrand as tr
from building import kernels, library, toolchain

ROOT = kernels.ROOT


def digests(
    name: str, compiler: list[str], simd: dict[str, list[str]], runner: list[str]
) -> list[str]:
    steps = kernels.host_steps(compiler, simd)
    main = kernels.host_command(compiler, "-O1", kernels.target_list(["scalar", *simd]))
    steps.insert(0, kernels.compile_step("digest.o", ROOT / "soak/digest.cpp", main))
    objects = [step.output for step in steps]
    link = kernels.Step("digest", objects, [*compiler, "-static", *objects], compiles=False)
    folder = ROOT / "build/soak" / name
    kernels.run_steps([*steps, link], folder)
    return subprocess.check_output([*runner, folder / "digest"], text=True).splitlines()


def check_equal_bits() -> Iterator[str]:
    x86 = {
        name: flags
        for name, flags in kernels.SIMD_TARGETS["x86_64"].items()
        if name in tr.cpu_targets()
    }
    builds = {
        "g++": (["g++"], x86, []),
        "clang": (["clang++"], x86, []),
        "arm-under-qemu": (
            ["aarch64-linux-gnu-g++"],
            kernels.SIMD_TARGETS["aarch64"],
            ["qemu-aarch64"],
        ),
    }
    seen = set()
    for name, build in builds.items():
        for line in digests(name, *build):
            target, *hashes = line.split()
            seen.add(tuple(hashes))
            assert len(seen) == 1, f"{name} {target} differs: {seen}"
            yield f"{name}, {target}: equal"


def check_large_outputs() -> Iterator[str]:
    def expected(index: int) -> int:
        return reference.word("integer", 32, index, seed=1) >> 24

    for n in (2**31 + 1001, 2**32 + 1001):
        x = tr.uniform([n], 0, 256, torch.uint8, seed=1)
        places = [*range(9), *range(2**31 - 9, 2**31 + 9), *range(n - 1010, n)]
        assert x[places].tolist() == list(map(expected, places))
        shuffled = tr.shuffle(x, seed=2)
        sources = [reference.permutation_entry(n, place, seed=2) for place in places]
        assert shuffled[places].equal(x[sources])
        assert sum(part.bincount(minlength=256) for part in shuffled.split(2**26)).equal(
            sum(part.bincount(minlength=256) for part in x.split(2**26))
        )
        del shuffled
        transposed = tr.uniform_(x[: n // 40_000 * 40_000].view(40_000, -1).T, 0, 256, seed=1)
        assert transposed[-1, -1] == expected(transposed.numel() - 1)
        del x, transposed

        normal = tr.truncated_normal([n], dtype=torch.bfloat16, seed=1)
        for start in (0, n - 16):
            words = [reference.word("2sigma", 32, start + i, seed=1) for i in range(16)]
            ends = reference.sample_from_words("truncated_normal", words, torch.bfloat16, 0, 1)
            assert normal[start : start + 16].equal(ends)
        dropped = tr.dropout(normal, 0.5, seed=3)[places]
        is_dropped = torch.tensor([reference.is_below(0.5, "dropout", i, 3) for i in places])
        assert dropped.equal(torch.where(is_dropped, 0, 2 * normal[places]))
        normal.fill_(-torch.inf)[-1] = 0
        assert tr.categorical(normal, seed=1) == n - 1
        del normal
        yield f"{n} elements: samplers, shuffle, dropout and categorical are right at both ends"


def check_hostile_calls() -> Iterator[str]:
    command = [sys.executable, "hostile_calls.py", "100000", "1"]
    yield subprocess.check_output(command, cwd=ROOT / "tests", text=True).strip()


def check_sanitizers() -> Iterator[str]:
    flags = "-fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all -g1"
    building = {
        "CXX": "g++",
        "CXXFLAGS": flags,
        "TORCHRAND_CUDA": "0",
        "TORCHRAND_BUILD_DIR": str(ROOT / "build/soak/asan"),
    }
    runtimes = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    # Instrumented packs take very long to optimise, and some cannot run here anyway.
    simd = {
        name: [*more, "-O1", *([] if name in tr.cpu_targets() else ["-fno-sanitize=all"])]
        for name, more in kernels.native_simd_targets().items()
    }
    with mock.patch.dict(os.environ, building):
        built = library.build(toolchain.find_torch(), simd, in_place=True)
    with tempfile.TemporaryDirectory() as folder:
        package = shutil.copytree(ROOT / "torchrand", Path(folder, "torchrand"))
        for name in library.PRODUCTS:
            shutil.copy(built / name, package)
        # Python itself leaks, and tests ask for impossible amounts of memory.
        options = "detect_leaks=0:allocator_may_return_null=1"
        running = {"PYTHONPATH": folder, "LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": options}
        running |= building  # for the emulated grid, which the tests build
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--capture=sys",
            "-m",
            "not slow and not cuda",
        ]
        result = subprocess.run(
            command, cwd=ROOT / "tests", env=os.environ | running, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    yield f"address and undefined behaviour: {result.stdout.splitlines()[-1]}"
