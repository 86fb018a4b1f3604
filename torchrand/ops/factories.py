"""Samplers that make a new tensor of a given shape."""

from typing import Optional

import torch
from torch import Tensor

from torchrand._accelerator import accelerated
from torchrand._arguments import (
    Device,
    OptionalParameter,
    Parameter,
    Seed,
    Shape,
    Step,
    parameter,
    placed,
    seeds,
    sizes,
)
from torchrand._extension import native
from torchrand.options import Options

_uniform = native.uniform
_normal = native.normal
_truncated_normal = native.truncated_normal
_parameterized_truncated_normal = native.parameterized_truncated_normal
_exponential = native.exponential
_bernoulli = native.bernoulli


@accelerated
def uniform(
    shape: Shape,
    low: Parameter = 0,
    high: OptionalParameter = None,
    dtype: Optional[torch.dtype] = None,
    device: Optional[Device] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Uniform values in [low, high), as floats or integers.

    Args:
        shape: The sizes of the result.
        low, high: The bounds. Each is a number, a tensor with a value for each row, or a tensor of
            the result's rank. `high` is 1 unless given, and integer dtypes require it.
        dtype, device: By default those of the tensor parameters, or else torch's defaults.
        seed, seed2: Two 64-bit seeds. If both are 0 and there is no `step`, the call is unseeded
            and follows `torch.manual_seed`. Otherwise equal calls give equal values.
        step: Picks one of the many independent draws under those seeds. Like the seeds, it may be a
            list or tensor with an integer for each row.
        options: Both seeds as one `Options`.
        generator: The source of an unseeded call, in place of torch's default one.

    Returns:
        A new tensor.

    >>> torchrand.uniform([5], 0, 10, torch.int64, seed=1)
    tensor([5, 5, 9, 9, 1])
    """
    rng = seeds(seed, seed2, step, options, generator)
    return _uniform(sizes(shape), *parameter(low), *parameter(high), *placed(rng, dtype, device))


@accelerated
def normal(
    shape: Shape,
    mean: Parameter = 0.0,
    std: Parameter = 1.0,
    dtype: Optional[torch.dtype] = None,
    device: Optional[Device] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Normal values.

    Args:
        shape: The sizes of the result.
        mean, std: Each is a number, a tensor with a value for each row, or a tensor of the result's
            rank. `std=0` gives the mean.
        dtype, device: By default those of the tensor parameters, or else torch's defaults.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        A new tensor.

    >>> torchrand.normal([2, 2], torch.tensor([0.0, 100.0]), seed=1)
    tensor([[ 0.3758,  0.1602],
            [99.9437, 97.9896]])
    """
    rng = seeds(seed, seed2, step, options, generator)
    return _normal(sizes(shape), *parameter(mean), *parameter(std), *placed(rng, dtype, device))


@accelerated
def truncated_normal(
    shape: Shape,
    mean: Parameter = 0.0,
    std: Parameter = 1.0,
    dtype: Optional[torch.dtype] = None,
    device: Optional[Device] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Normal values within mean ± 2·std. Their own standard deviation is about 0.88·std.

    Args:
        shape: The sizes of the result.
        mean, std: Each is a number, a tensor with a value for each row, or a tensor of the result's
            rank. `std=0` gives the mean.
        dtype, device: By default those of the tensor parameters, or else torch's defaults.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        A new tensor.

    >>> torchrand.truncated_normal([3], std=0.1, seed=1)
    tensor([-0.0361, -0.0468, -0.1077])
    """
    rng = seeds(seed, seed2, step, options, generator)
    return _truncated_normal(
        sizes(shape), *parameter(mean), *parameter(std), *placed(rng, dtype, device)
    )


@accelerated
def parameterized_truncated_normal(
    shape: Shape,
    means: Parameter,
    stdevs: Parameter,
    minvals: Parameter,
    maxvals: Parameter,
    dtype: Optional[torch.dtype] = None,
    device: Optional[Device] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Normal values within [minvals, maxvals], however far out or narrow that is.

    Args:
        shape: The sizes of the result.
        means, stdevs: Those of the normal before it is cut. Each is a number, a tensor with a value
            for each row, or a tensor of the result's rank.
        minvals, maxvals: Absolute bounds in the same forms, which may be infinite.
        dtype, device: By default those of the tensor parameters, or else torch's defaults.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        A new tensor.

    >>> torchrand.parameterized_truncated_normal([3], 0.0, 1.0, 9.0, float("inf"), seed=1)
    tensor([9.1046, 9.2470, 9.0603])
    """
    rng = seeds(seed, seed2, step, options, generator)
    return _parameterized_truncated_normal(
        sizes(shape),
        *parameter(means),
        *parameter(stdevs),
        *parameter(minvals),
        *parameter(maxvals),
        *placed(rng, dtype, device),
    )


@accelerated
def exponential(
    shape: Shape,
    rate: Parameter = 1.0,
    dtype: Optional[torch.dtype] = None,
    device: Optional[Device] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Exponential values, none of which is 0 or infinite.

    Args:
        shape: The sizes of the result.
        rate: One over the mean. A number, a tensor with a value for each row, or a tensor of the
            result's rank.
        dtype, device: By default those of the tensor parameters, or else torch's defaults.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        A new tensor.

    >>> torchrand.exponential([3], 2.0, seed=1)
    tensor([0.0008, 0.5095, 0.1612])
    """
    rng = seeds(seed, seed2, step, options, generator)
    return _exponential(sizes(shape), *parameter(rate), *placed(rng, dtype, device))


@accelerated
def bernoulli(
    shape: Shape,
    p: Parameter = 0.5,
    dtype: Optional[torch.dtype] = None,
    device: Optional[Device] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Values that are 1 with probability p, and else 0. They are bool unless `dtype` is given.

    Args:
        shape: The sizes of the result.
        p: The probability, which is met to within 2^-64. A number, a tensor with a value for each
            row, or a tensor of the result's rank.
        dtype, device: Any real dtype, and by default the device of `p` or torch's default.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        A new tensor.

    >>> torchrand.bernoulli([4], 0.5, seed=1)
    tensor([False,  True,  True, False])
    """
    rng = seeds(seed, seed2, step, options, generator)
    return _bernoulli(sizes(shape), *parameter(p), *placed(rng, dtype, device))
