"""Draws as one would write them in Triton, using all four words of each Philox block."""

import math

import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra import libdevice

BLOCKS = 512  # Philox blocks for each program
TWO_SIGMA_MASS = tl.constexpr(math.erf(math.sqrt(2)))


@triton.jit
def write(out, x, at, value, size, kind: tl.constexpr):
    if kind == "truncated_normal":
        value = libdevice.erfinv((2 * value - 1) * TWO_SIGMA_MASS) * 1.4142135623730951
    elif kind == "exponential":
        value = -tl.log(1 - value)
    elif kind == "bernoulli":
        value = value < 0.3
    elif kind == "dropout":
        value = tl.where(value < 0.1, 0.0, tl.load(x + at, at < size).to(tl.float32) * (1 / 0.9))
    tl.store(out + at, value, at < size)


@triton.jit
def draw(out, x, seed, size, kind: tl.constexpr, blocks: tl.constexpr):
    lanes = tl.arange(0, blocks)
    counters = tl.program_id(0) * blocks + lanes
    if kind == "normal":
        a, b, c, d = tl.randn4x(seed, counters)
    else:
        a, b, c, d = tl.rand4x(seed, counters)
    at = tl.program_id(0) * blocks * 4 + lanes
    write(out, x, at, a, size, kind)
    write(out, x, at + blocks, b, size, kind)
    write(out, x, at + 2 * blocks, c, size, kind)
    write(out, x, at + 3 * blocks, d, size, kind)


def fill(kind: str, out: Tensor, x: Tensor) -> None:
    """Only dropout reads x."""
    draw[(triton.cdiv(out.numel(), 4 * BLOCKS),)](out, x, 2, out.numel(), kind, BLOCKS)
