"""Finds the torch and the CUDA toolkit to build against."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

OLDEST, NEWEST_TESTED = (2, 11), (2, 16)
SUPPORTED_TORCH = "torch>={}.{}".format(*OLDEST)

DESCRIBE_TORCH = """
import json, torch
gpus = range(torch.cuda.device_count())
print(json.dumps({
    "version": torch.__version__,
    "folder": torch.__path__[0],
    "cuda": torch.version.cuda,
    "gpus": ["%d.%d" % torch.cuda.get_device_capability(gpu) for gpu in gpus],
}))
"""

# Machine code for A100, H100 and the consumer GPUs between. Others compile the PTX on first use.
DEFAULT_GPUS = ["8.0", "9.0"]
OLDEST_GPU = 75


@dataclass(frozen=True)
class Torch:
    version: str
    folder: str
    cuda: str | None
    gpus: list[str]

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.split(".")[:2]))

    @property
    def warning(self) -> str | None:
        if self.release <= NEWEST_TESTED:
            return None
        tested = "{}.{}".format(*NEWEST_TESTED)
        return f"torchrand has been tested up to torch {tested}, and this is torch {self.version}."


@dataclass(frozen=True)
class Cuda:
    nvcc: str
    version: str
    include: Path
    libraries: Path
    architectures: list[int]


@functools.cache
def find_torch() -> Torch | None:
    """The user's torch or, failing that, the one that pip installed for this build."""
    # pip hides the user's packages from a build through these two variables.
    hiding = ("PYTHONPATH", "PYTHONNOUSERSITE")
    users = {name: value for name, value in os.environ.items() if name not in hiding}
    for environment in (users, os.environ):
        command = [sys.executable, "-c", DESCRIBE_TORCH]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        if result.returncode == 0:
            torch = Torch(**json.loads(result.stdout.splitlines()[-1]))
            if torch.release < OLDEST:
                sys.exit(f"torchrand needs {SUPPORTED_TORCH}, but {torch.version} is installed.")
            return torch
        if "No module named 'torch'" not in result.stderr:
            sys.exit(f"torchrand cannot import the installed torch:\n{result.stderr}")
    return None


def find_cuda(torch: Torch) -> Cuda | str:
    """The toolkit, or the reason for leaving CUDA out."""
    if os.environ.get("TORCHRAND_CUDA") == "0":
        return "TORCHRAND_CUDA=0 was set"
    if not torch.cuda:
        return f"torch {torch.version} is not a CUDA build"
    home = os.environ.get("CUDA_HOME")
    places = f"{home}/bin" if home else f"{os.environ['PATH']}:/usr/local/cuda/bin"
    nvcc = shutil.which("nvcc", path=places)
    if not nvcc:
        return f"no nvcc was found: install the CUDA {torch.cuda} toolkit or set CUDA_HOME"

    # nvcc may be a wrapper script, so ask it where the toolkit really is.
    command = [nvcc, "--dryrun", "-E", "-x", "cu", os.devnull]
    steps = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    major, minor = re.findall(r"__CUDACC_VER_M[AI][JN]OR__=(\d+)", steps)[:2]
    if major != torch.cuda.split(".")[0]:
        return f"{nvcc} is CUDA {major}.{minor}, but torch was built with CUDA {torch.cuda}"
    top = Path(re.findall(r"#\$ _HERE_=(.*)", steps)[0]).parent
    target = top / "".join(re.findall(r"#\$ _TARGET_DIR_=(.*)", steps)[-1:])

    listed = re.findall(r"\d+\.\d", os.environ.get("TORCH_CUDA_ARCH_LIST", ""))
    architectures = {int(gpu.replace(".", "")) for gpu in listed or torch.gpus or DEFAULT_GPUS}
    return Cuda(nvcc, f"{major}.{minor}", target / "include", target / "lib", sorted(architectures))
