"""Drop-ins for `torch.nn.init` that take seeds and give one result under any sharding.

Equal seeded calls give equal values, so give each parameter its own `step`.
"""

import math
from typing import Literal, Optional

import torch
from torch import Tensor

from torchrand import ops
from torchrand._arguments import Parameter, Seed, Step, parameter, seeds
from torchrand._compat import is_being_loaded
from torchrand._extension import native
from torchrand._sharding import fill_shard, is_sharded
from torchrand.options import Options

__all__ = ["trunc_normal_", "uniform_", "variance_scaling_"]

_trunc_normal_ = native.trunc_normal_

# Of a standard normal within ±2: the root of 1 - 4·density(2) / P(|Z| < 2).
_TWO_SIGMA_STD = math.sqrt(1 - 4 * math.exp(-2) / math.sqrt(2 * math.pi) / math.erf(math.sqrt(2)))


def trunc_normal_(
    tensor: Tensor,
    mean: Parameter = 0.0,
    std: Parameter = 1.0,
    a: Parameter = -2.0,
    b: Parameter = 2.0,
    generator: Optional[torch.Generator] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
) -> Tensor:
    """Fills `tensor` with normal values within [a, b]. The bounds are absolute, as in torch."""
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        if is_being_loaded(tensor):
            return tensor
        if is_sharded(tensor):
            return torch.no_grad()(fill_shard)("trunc_normal", tensor, [mean, std, a, b], rng)
    with torch.no_grad():
        tensor = _trunc_normal_(
            tensor, *parameter(mean), *parameter(std), *parameter(a), *parameter(b), *rng
        )
    return tensor


def uniform_(
    tensor: Tensor,
    a: float = 0.0,
    b: float = 1.0,
    generator: Optional[torch.Generator] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
) -> Tensor:
    """Fills `tensor` with uniform values in [a, b), or with a if the two are equal, as in torch."""
    if not -math.inf < a <= b < math.inf:
        raise ValueError(f"torchrand.init.uniform_: needs finite a <= b, got a={a}, b={b}")
    if is_being_loaded(tensor):
        return tensor
    with torch.no_grad():
        if a == b:  # of any dtype, and without a draw
            tensor.fill_(complex(a, a) if tensor.is_complex() else a)
        elif tensor.is_complex() and is_sharded(tensor):
            rng = seeds(seed, seed2, step, options, generator)
            fill_shard("uniform", tensor, [a, b], rng, as_real=True)
        else:
            real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
            ops.uniform_(real, a, b, seed, seed2, step, options, generator)
    return tensor


def variance_scaling_(
    tensor: Tensor,
    scale: float = 1.0,
    mode: Literal["fan_in", "fan_out", "fan_avg", "fan_geo_avg"] = "fan_in",
    distribution: Literal["truncated_normal", "normal", "uniform"] = "truncated_normal",
    generator: Optional[torch.Generator] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
) -> Tensor:
    """Fills a weight of shape [out, in, *kernel] with values of mean 0 and variance scale / fan.

    Glorot is `scale=1, mode="fan_avg"`, He is `scale=2`, and LeCun is the default.
    """
    op = "torchrand.init.variance_scaling_"
    if tensor.dim() < 2:
        raise ValueError(f"{op}: tensor needs 2 or more dimensions, got {tuple(tensor.shape)}")
    if not tensor.is_floating_point():
        raise TypeError(f"{op}: tensor must be floating, got dtype={tensor.dtype}")
    if not 0 <= scale < math.inf:
        raise ValueError(f"{op}: scale={scale} must be positive or 0, and finite")
    fan_out, fan_in = (size * math.prod(tensor.shape[2:]) for size in tensor.shape[:2])
    fans = {
        "fan_in": fan_in,
        "fan_out": fan_out,
        "fan_avg": (fan_in + fan_out) / 2,
        "fan_geo_avg": math.sqrt(fan_in * fan_out),
    }
    if mode not in fans:
        raise ValueError(f"{op}: mode={mode!r} is not one of {', '.join(fans)}")
    std = math.sqrt(scale / max(fans[mode], 1))

    if distribution == "truncated_normal":
        with torch.no_grad():
            wider = std / _TWO_SIGMA_STD
            return ops.truncated_normal_(tensor, 0.0, wider, seed, seed2, step, options, generator)
    rng = (generator, seed, seed2, step, options)
    if distribution == "normal":
        return trunc_normal_(tensor, 0.0, std, -math.inf, math.inf, *rng)
    if distribution == "uniform":
        return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std, *rng)
    raise ValueError(
        f"{op}: distribution={distribution!r} is not one of truncated_normal, normal, uniform"
    )
