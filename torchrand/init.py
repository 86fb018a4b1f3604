"""Drop-ins for `torch.nn.init` that take seeds and give one result under any sharding.

Equal seeded calls give equal values, so give each parameter its own `step`.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, Optional

import torch
from torch import Tensor

from torchrand import ops
from torchrand._arguments import Parameter, Seed, Step, parameter, seeds
from torchrand._compat import is_being_loaded
from torchrand._extension import native
from torchrand._sharding import fill_shard, is_sharded
from torchrand.options import Options

__all__ = ["normal_", "trunc_normal_", "uniform_", "variance_scaling_"]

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
    """Fills `tensor` with normal values within [a, b].

    Args:
        tensor: A tensor, parameter or DTensor.
        mean, std: Those of the normal before it is cut. `std=0` gives the mean, clamped to [a, b].
        a, b: Absolute bounds, as in torch.
        generator, seed, seed2, step, options: Where the randomness comes from; see
            `torchrand.uniform`.

    Returns:
        `tensor`.

    >>> torchrand.init.trunc_normal_(torch.empty(3), std=0.02, seed=1)
    tensor([ 0.0059,  0.0254, -0.0039])
    """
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
    """Fills `tensor` with uniform values in [a, b), or with a if the two are equal, as in torch.

    Args:
        tensor: A tensor, parameter or DTensor.
        a, b: The bounds.
        generator, seed, seed2, step, options: Where the randomness comes from; see
            `torchrand.uniform`.

    Returns:
        `tensor`.

    >>> torchrand.init.uniform_(torch.empty(3), -0.1, 0.1, seed=1)
    tensor([ 0.0351,  0.0774, -0.0349])
    """
    if not -math.inf < a <= b < math.inf:
        raise ValueError(f"torchrand.init.uniform_: needs finite a <= b, got a={a}, b={b}")
    if a == b and not is_being_loaded(tensor):  # of any dtype, and without a draw
        tensor.detach().fill_(complex(a, a) if tensor.is_complex() else a)
        return tensor
    return _fill_parts("uniform", tensor, [a, b], (seed, seed2, step, options, generator))


def normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    generator: Optional[torch.Generator] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
) -> Tensor:
    """Fills `tensor` with normal values.

    Args:
        tensor: A tensor, parameter or DTensor.
        mean, std: As in torch, the two parts of a complex number share the variance.
        generator, seed, seed2, step, options: Where the randomness comes from; see
            `torchrand.uniform`.

    Returns:
        `tensor`.

    >>> torchrand.init.normal_(torch.empty(3), std=0.02, seed=1)
    tensor([ 0.0075,  0.0032, -0.0011])
    """
    spread = std / math.sqrt(2) if tensor.is_complex() else std
    return _fill_parts("normal", tensor, [mean, spread], (seed, seed2, step, options, generator))


def _fill_parts(op: str, tensor: Tensor, parameters: list[float], rng: tuple[Any, ...]) -> Tensor:
    """A complex tensor is filled as if it had a last dimension of its two parts."""
    if is_being_loaded(tensor):
        return tensor
    with torch.no_grad():
        if tensor.is_complex() and is_sharded(tensor):
            return fill_shard(op, tensor, parameters, seeds(*rng), as_real=True)
        real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
        getattr(ops, f"{op}_")(real, *parameters, *rng)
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
    in_dim: int = 1,
    out_dim: int = 0,
    batch_dims: Sequence[int] = (),
) -> Tensor:
    """Fills a weight with values of mean 0 and variance scale / fan.

    Glorot is `scale=1, mode="fan_avg"`, He is `scale=2`, and LeCun is the default.

    Args:
        tensor: A tensor, parameter or DTensor.
        scale, mode: The variance is `scale` over the fan that `mode` names.
        distribution: A truncated normal is widened to make up for its cut.
        generator, seed, seed2, step, options: Where the randomness comes from; see
            `torchrand.uniform`.
        in_dim, out_dim: Where the inputs and outputs are. The default suits [out, in, *kernel].
        batch_dims: Dimensions that hold separate weights, such as experts, and so add no fan.

    Returns:
        `tensor`.

    >>> experts = torch.empty(8, 64, 400)
    >>> _ = torchrand.init.variance_scaling_(experts, seed=1, batch_dims=[0], out_dim=1, in_dim=2)
    >>> round(experts.var().item() * 400, 1)
    1.0
    """
    op = "torchrand.init.variance_scaling_"
    if tensor.dim() < 2:
        raise ValueError(f"{op}: tensor needs 2 or more dimensions, got {tuple(tensor.shape)}")
    if not tensor.is_floating_point():
        raise TypeError(f"{op}: tensor must be floating, got dtype={tensor.dtype}")
    if not 0 <= scale < math.inf:
        raise ValueError(f"{op}: scale={scale} must be positive or 0, and finite")
    named = [in_dim, out_dim, *batch_dims]
    described = f"in_dim={in_dim}, out_dim={out_dim} and batch_dims={batch_dims}"
    if not all(-tensor.dim() <= dim < tensor.dim() for dim in named):
        raise IndexError(f"{op}: {described} must be dimensions of {tuple(tensor.shape)}")
    kernel = set(range(tensor.dim())) - {dim % tensor.dim() for dim in named}
    if len(kernel) + len(named) != tensor.dim():
        raise ValueError(f"{op}: {described} must all differ")
    field = math.prod(tensor.shape[dim] for dim in kernel)
    fan_in, fan_out = tensor.shape[in_dim] * field, tensor.shape[out_dim] * field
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
