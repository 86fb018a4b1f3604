"""What people use on a GPU besides torch: cuRAND through CuPy, and Triton."""

import sys
from functools import partial

import torch
from peers import Peers, optional
from torch import Tensor


def from_curand(kind: str, out: Tensor) -> Peers:
    """Its two fastest generators, writing straight into `out`."""
    suffix = {torch.float32: "", torch.float64: "Double"}.get(out.dtype)
    if kind not in ("uniform", "normal") or suffix is None or not out.is_cuda:
        return {}
    if not optional("cupy"):
        return {}
    from cupy_backends.cuda.libs import curand

    generate = getattr(curand, f"generate{kind.title()}{suffix}")
    arguments = out.data_ptr(), out.numel(), *[0.0, 1.0] * (kind == "normal")
    return {
        f"cuRAND {name}": partial(
            generate,
            curand.createGenerator(getattr(curand, f"CURAND_RNG_PSEUDO_{name}")),
            *arguments,
        )
        for name in ("XORWOW", "PHILOX4_32_10")
    }


def from_triton(kind: str, out: Tensor, x: Tensor | None = None) -> Peers:
    # Triton's random floats have 32 bits.
    if out.dtype == torch.float64 or not out.is_cuda or not optional("triton"):
        return {}
    import triton_kernels

    return {"Triton": partial(triton_kernels.fill, kind, out, out if x is None else x)}


def those_that_run(peers: Peers) -> Peers:
    """One library's failure must not cost a case its other results."""
    working = {}
    for name, work in peers.items():
        try:
            work()
            working[name] = work
        except Exception as error:
            print(f"{name} is left out: {error!r}", file=sys.stderr)
    return working
