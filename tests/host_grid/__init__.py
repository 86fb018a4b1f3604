"""Importing this adds the CPU target "host_grid": the CUDA kernels' bodies on an emulated grid."""

import ctypes
import fcntl
import os
import sys
from pathlib import Path

import torchrand

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1]))

from building import kernels  # noqa: E402


def build():
    compiler = kernels.host_compiler()
    command = kernels.host_command(compiler, "-O1", f"-I{HERE.parent}", "-x", "c++")
    steps = [*kernels.target_steps("host_grid", "cuda", command)]
    steps.append(kernels.compile_step("register.o", HERE / "register.cpp", command))
    objects = [step.output for step in steps]
    line = [*compiler, "-shared", *objects, "-L", Path(torchrand.library_path()).parent]
    steps.append(kernels.Step("host_grid.so", objects, [*map(str, line), "-ltorchrand"], False))
    folder = kernels.build_folder() / "tests"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        kernels.run_steps(steps, folder, quiet=True)
    return folder / "host_grid.so"


# Worker processes and child programs inherit the result.
if "TORCHRAND_HOST_GRID" not in os.environ:
    os.environ["TORCHRAND_HOST_GRID"] = str(build())
ctypes.CDLL(os.environ["TORCHRAND_HOST_GRID"])
