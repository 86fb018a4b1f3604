import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import torchrand as tr

ROOT = Path(__file__).parents[1]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [getattr(torch, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
SIGNIFICANCE = 1e-6  # for each statistical check, all with fixed seeds

# A module as it is, and as TorchScript.
CONVERSIONS = [
    pytest.param(lambda module: module, id="eager"),
    pytest.param(
        lambda module: torch.jit.script(module), id="scripted", marks=pytest.mark.torchscript
    ),
]

SAMPLERS = {
    "uniform": (tr.uniform, (-1.5, 2.25)),
    "truncated_normal": (tr.truncated_normal, (0.5, 2.0)),
    "parameterized": (tr.parameterized_truncated_normal, (0.5, 2.0, -1.0, 9.0)),
    "normal": (tr.normal, (0.5, 2.0)),
    "exponential": (tr.exponential, (2.0,)),
    "bernoulli": (tr.bernoulli, (0.375,)),
}


def saved_by(release):
    return ROOT / f"tests/data/saved_by_{release}"


def load_data(name):
    return json.loads((ROOT / "tests/data" / name).read_text())


def bits(tensor):
    dense = tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
    return dense.flatten().view(torch.uint8)


def assert_same(actual, expected):
    """Equal bits, so that -0 and 0 differ; on any devices."""
    if isinstance(expected, (tuple, list)):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert torch.equal(bits(actual), bits(expected)), f"\n{actual}\n!=\n{expected}"


def run_python(*arguments, cwd=None, env=None):
    # Not in the checkout, whose source folder would hide an installed torchrand.
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, cwd=cwd or ROOT / "tests", env=env, capture_output=True, text=True, timeout=900
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def torchrun(processes, *command, cwd=None):
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    launcher = ["-m", "torch.distributed.run", f"--nproc-per-node={processes}", *rendezvous]
    on_loopback = {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    path = os.pathsep.join([str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])])
    env = os.environ | on_loopback | {"PYTHONPATH": path}
    return run_python(*launcher, *command, cwd=cwd, env=env)


def leave_process_group():
    """Ends a rank that has passed, without Python's shutdown.

    A gloo thread that frees a finished collective's tensors during that shutdown aborts the
    process, with or without torchrand.
    """
    print("passed", flush=True)
    torch.distributed.barrier()
    os._exit(0)
