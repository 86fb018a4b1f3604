"""Samplers that make a new tensor like a given one."""

from typing import Optional

import torch
from torch import Tensor

from torchrand._accelerator import accelerated
from torchrand._arguments import OptionalParameter, Parameter, Seed, Step, parameter, seeds
from torchrand._extension import native
from torchrand._sharding import fill_shard, is_sharded
from torchrand.options import Options

_uniform_like = native.uniform_like
_normal_like = native.normal_like
_truncated_normal_like = native.truncated_normal_like


@accelerated
def uniform_like(
    x: Tensor,
    low: Parameter = 0,
    high: OptionalParameter = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """The values that `uniform` gives for x's shape and dtype.

    Args:
        x: The tensor to take after. Its values are not read.
        low, high: As for `uniform`.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        A new tensor with x's shape, dtype, device, layout and sharding.

    >>> torchrand.uniform_like(torch.empty(3), seed=1)
    tensor([0.6754, 0.8872, 0.3253])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        if is_sharded(x):
            return fill_shard("uniform", torch.empty_like(x), [low, high], rng)
    return _uniform_like(x, *parameter(low), *parameter(high), *rng)


@accelerated
def normal_like(
    x: Tensor,
    mean: Parameter = 0.0,
    std: Parameter = 1.0,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """The values that `normal` gives for x's shape and dtype.

    Args:
        x: The tensor to take after. Its values are not read.
        mean, std: As for `normal`.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        A new tensor with x's shape, dtype, device, layout and sharding.

    >>> torchrand.normal_like(torch.empty(3), seed=1)
    tensor([ 0.3758,  0.1602, -0.0563])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        if is_sharded(x):
            return fill_shard("normal", torch.empty_like(x), [mean, std], rng)
    return _normal_like(x, *parameter(mean), *parameter(std), *rng)


@accelerated
def truncated_normal_like(
    x: Tensor,
    mean: Parameter = 0.0,
    std: Parameter = 1.0,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """The values that `truncated_normal` gives for x's shape and dtype.

    Args:
        x: The tensor to take after. Its values are not read.
        mean, std: As for `truncated_normal`.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        A new tensor with x's shape, dtype, device, layout and sharding.

    >>> torchrand.truncated_normal_like(torch.empty(3), seed=1)
    tensor([-0.3609, -0.4677, -1.0768])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        if is_sharded(x):
            return fill_shard("truncated_normal", torch.empty_like(x), [mean, std], rng)
    return _truncated_normal_like(x, *parameter(mean), *parameter(std), *rng)
