"""Builds libtorchrand.so, which needs no Python, and the module that calls it from Python."""

import json
import math
import os
import sys
import sysconfig
from pathlib import Path

from building import kernels
from building.kernels import SOURCES, Step
from building.toolchain import OLDEST_GPU, Cuda, Torch, find_cuda

LIBRARY = "libtorchrand.so"
MODULE = "_bindings" + sysconfig.get_config_var("EXT_SUFFIX")
RECORD = "_build.json"
PRODUCTS = [LIBRARY, MODULE, RECORD]


def gpu_flags(architectures: list[int]) -> list[str]:
    """Machine code for each, and PTX for the rest.

    Each PTX version costs a pass of the compiler, so GPUs share one where they can. That of 7.5
    has no instruction for bfloat16.
    """
    flags = []
    for base, end in ((min(OLDEST_GPU, *architectures), 80), (80, math.inf)):
        code = [f"sm_{number}" for number in architectures if base <= number < end]
        if code:
            flags.append(f"-gencode=arch=compute_{base},code=[{','.join(code)},compute_{base}]")
    return flags


def cuda_steps(cuda: Cuda) -> list[Step]:
    command = [
        *[cuda.nvcc, "-O3", *kernels.CUDA_FLAGS, *gpu_flags(cuda.architectures)],
        *["-Werror=cross-execution-space-call", "-Xfatbin", "-compress-all"],
        *["-Xcompiler", ",".join(kernels.HOST_FLAGS), *os.environ.get("NVCCFLAGS", "").split()],
    ]
    return list(kernels.target_steps("cuda", "cuda", command))


def folder_step(own: str, folder: Path, command: list[str]) -> Step:
    """Compiles a folder tree as one file, since reading torch's headers is most of the work."""
    *others, last = [*sorted(folder.glob("*.cpp")), *sorted(folder.glob("*/*.cpp"))]
    included = [flag for source in others for flag in ("-include", str(source))]
    return kernels.compile_step(f"{own}/{folder.name}.o", last, [*command, *included])


def build(torch: Torch, simd_targets: dict[str, list[str]], in_place: bool) -> Path:
    """Returns the folder that holds the PRODUCTS."""
    compiler, cuda = kernels.host_compiler(), find_cuda(torch)
    steps = kernels.host_steps(compiler, simd_targets)
    # GCC takes the empty part of a SmallVector for a value.
    flags = [
        "-O2",
        "-Wno-maybe-uninitialized",
        "-iquote",
        str(SOURCES),
        "-isystem",
        f"{torch.folder}/include",
    ]
    search, libraries = [f"{torch.folder}/lib"], ["-lc10", "-ltorch_cpu"]
    if isinstance(cuda, Cuda):
        steps += cuda_steps(cuda)
        flags += ["-DTORCHRAND_WITH_CUDA", "-isystem", str(cuda.include)]
        search.append(str(cuda.libraries))
        cuda_libraries = ["-lc10_cuda", "-ltorch_cuda", "-lcudart"]
        described = f"{cuda.version} for " + ", ".join(f"sm_{n}" for n in cuda.architectures)
    else:
        cuda_libraries = []
        described = f"left out, because {cuda}"
        print(f"torchrand: building WITHOUT CUDA, because {cuda}.", file=sys.stderr)

    # Kernels serve any torch. All else goes in a folder for this torch and this Python.
    own = f"torch-{torch.version}-{sys.implementation.cache_tag}"
    command = kernels.host_command(compiler, *flags)
    steps.insert(0, folder_step(own, SOURCES / "torch", command))
    python = ["-isystem", sysconfig.get_path("include")]
    bindings = [folder_step(own, SOURCES / "python", [*command, *python])]

    # An installed package stands beside torch, which the build may have seen in a temporary folder.
    run_paths = search if in_place else ["$ORIGIN/../torch/lib", *search[1:]]

    def link(name: str, parts: list[Step], more: list[str]) -> Step:
        objects = [part.output for part in parts]
        paths = [f"-L{folder}" for folder in search]
        paths += [f"-Wl,-rpath,{folder}" for folder in run_paths]
        line = [*compiler, "-shared", *objects, *paths, *libraries, *more]
        return Step(f"{own}/{name}", objects, line, compiles=False)

    library = link(LIBRARY, steps, [*cuda_libraries, f"-Wl,-soname,{LIBRARY}"])
    library.inputs.append(bindings[0].output)  # or ninja leaves this long job for the very end
    module = link(MODULE, [*bindings, library], ["-ltorch_python", "-Wl,-rpath,$ORIGIN"])
    folder = kernels.build_folder()
    kernels.run_steps([*bindings, *steps, library, module], folder)
    record = {
        "torch": torch.version,
        "cuda_major": cuda.version.split(".")[0] if isinstance(cuda, Cuda) else None,
        "cuda": described,
        "targets": ["scalar", *simd_targets, *["cuda"] * isinstance(cuda, Cuda)],
        "warning": torch.warning,
    }
    (folder / own / RECORD).write_text(json.dumps(record))
    return folder / own
