"""Importing this adds the CPU target "host_grid": the CUDA kernels' bodies on an emulated grid."""

import contextlib
import ctypes
import fcntl
import os
import sys
from pathlib import Path

import torchrand

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1]))

from building import kernels  # noqa: E402
from gpu import sass  # noqa: E402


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
_library = ctypes.CDLL(os.environ["TORCHRAND_HOST_GRID"])
OnLaunch = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_int64)


class Observer(ctypes.Structure):
    _fields_ = (("on_launch", OnLaunch), ("only_thread", ctypes.c_int64))


@contextlib.contextmanager
def launches(only_thread=-1):
    """Runs on the grid, and afterwards holds the most threads that each kernel had, by name."""
    seen, threads, target = [], {}, torchrand.cpu_target()
    observer = Observer.in_dll(_library, "observer")
    observer.on_launch = OnLaunch(lambda body, count: seen.append((count, body.decode())))
    observer.only_thread = only_thread
    torchrand.set_cpu_target("host_grid")
    try:
        yield threads
    finally:
        torchrand.set_cpu_target(target)
        observer.on_launch, observer.only_thread = OnLaunch(), -1
    seen.sort()
    names = sass.readable([body.lstrip("*") for _, body in seen])
    threads.update(zip(names, (count for count, _ in seen)))
