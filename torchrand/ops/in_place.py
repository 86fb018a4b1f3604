"""Samplers that fill a tensor."""

from typing import Any, Optional

import torch
from torch import Tensor

from torchrand._accelerator import accelerated
from torchrand._arguments import OptionalParameter, Parameter, Seed, Seeds, Step, parameter, seeds
from torchrand._compat import is_being_loaded
from torchrand._extension import native
from torchrand._sharding import fill_shard, is_sharded
from torchrand.options import Options

_uniform_ = native.uniform_
_normal_ = native.normal_
_truncated_normal_ = native.truncated_normal_
_exponential_ = native.exponential_
_bernoulli_ = native.bernoulli_


def fills_specially(op: str, tensor: Tensor, parameters: list[Any], rng: Seeds) -> bool:
    """Deals with a DTensor, and with a weight that `from_pretrained` has just loaded."""
    if is_being_loaded(tensor):
        return True
    if is_sharded(tensor):
        fill_shard(op, tensor, parameters, rng)
        return True
    return False


@accelerated
def uniform_(
    tensor: Tensor,
    low: Parameter = 0,
    high: OptionalParameter = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Fills `tensor` with the values that `uniform` gives for its shape and dtype.

    Args:
        tensor: It may have any strides, or be a DTensor.
        low, high: As for `uniform`.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        `tensor`.

    >>> torchrand.uniform_(torch.empty(3), seed=1)
    tensor([0.6754, 0.8872, 0.3253])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        if fills_specially("uniform", tensor, [low, high], rng):
            return tensor
    return _uniform_(tensor, *parameter(low), *parameter(high), *rng)


@accelerated
def normal_(
    tensor: Tensor,
    mean: Parameter = 0.0,
    std: Parameter = 1.0,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Fills `tensor` with the values that `normal` gives for its shape and dtype.

    Args:
        tensor: It may have any strides, or be a DTensor.
        mean, std: As for `normal`.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        `tensor`.

    >>> torchrand.normal_(torch.empty(3), seed=1)
    tensor([ 0.3758,  0.1602, -0.0563])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        if fills_specially("normal", tensor, [mean, std], rng):
            return tensor
    return _normal_(tensor, *parameter(mean), *parameter(std), *rng)


@accelerated
def truncated_normal_(
    tensor: Tensor,
    mean: Parameter = 0.0,
    std: Parameter = 1.0,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Fills `tensor` with the values that `truncated_normal` gives for its shape and dtype.

    Args:
        tensor: It may have any strides, or be a DTensor.
        mean, std: As for `truncated_normal`.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        `tensor`.

    >>> torchrand.truncated_normal_(torch.empty(3), seed=1)
    tensor([-0.3609, -0.4677, -1.0768])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        if fills_specially("truncated_normal", tensor, [mean, std], rng):
            return tensor
    return _truncated_normal_(tensor, *parameter(mean), *parameter(std), *rng)


@accelerated
def exponential_(
    tensor: Tensor,
    rate: Parameter = 1.0,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Fills `tensor` with the values that `exponential` gives for its shape and dtype.

    Args:
        tensor: It may have any strides, or be a DTensor.
        rate: As for `exponential`.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        `tensor`.

    >>> torchrand.exponential_(torch.empty(3), seed=1)
    tensor([0.0017, 1.0191, 0.3225])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        if fills_specially("exponential", tensor, [rate], rng):
            return tensor
    return _exponential_(tensor, *parameter(rate), *rng)


@accelerated
def bernoulli_(
    tensor: Tensor,
    p: Parameter = 0.5,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Fills `tensor` with the values that `bernoulli` gives for its shape and dtype.

    Args:
        tensor: It may have any strides, or be a DTensor.
        p: As for `bernoulli`.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        `tensor`.

    >>> torchrand.bernoulli_(torch.empty(3), seed=1)
    tensor([0., 1., 1.])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        if fills_specially("bernoulli", tensor, [p], rng):
            return tensor
    return _bernoulli_(tensor, *parameter(p), *rng)
