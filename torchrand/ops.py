"""The ops. docs/api.md describes the arguments that they share, and docs/seeds.md the seeds."""

from typing import Optional

import torch
from torch import Tensor

from torchrand._arguments import (
    Device,
    OptionalParameter,
    Parameter,
    Seed,
    Shape,
    Step,
    integer,
    parameter,
    placed,
    seeds,
    sizes,
)
from torchrand._compat import is_being_loaded
from torchrand._extension import native
from torchrand._sharding import fill_shard, is_sharded
from torchrand.options import Options

_uniform = native.uniform
_uniform_ = native.uniform_
_truncated_normal = native.truncated_normal
_truncated_normal_ = native.truncated_normal_
_parameterized_truncated_normal = native.parameterized_truncated_normal
_shuffle = native.shuffle
_permutation = native.permutation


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
    """Uniform values in [low, high). `high` is 1 unless given; integer dtypes require it."""
    rng = seeds(seed, seed2, step, options, generator)
    return _uniform(sizes(shape), *parameter(low), *parameter(high), *placed(rng, dtype, device))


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
    """Fills `tensor` with the values that `uniform` gives for its shape and dtype."""
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        if is_being_loaded(tensor):
            return tensor
        if is_sharded(tensor):
            return fill_shard("uniform", tensor, [low, high], rng)
    return _uniform_(tensor, *parameter(low), *parameter(high), *rng)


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
    """Normal values within mean ± 2·std. Their own standard deviation is about 0.88·std."""
    rng = seeds(seed, seed2, step, options, generator)
    return _truncated_normal(
        sizes(shape), *parameter(mean), *parameter(std), *placed(rng, dtype, device)
    )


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
    """Fills `tensor` with the values that `truncated_normal` gives for its shape and dtype."""
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        if is_being_loaded(tensor):
            return tensor
        if is_sharded(tensor):
            return fill_shard("truncated_normal", tensor, [mean, std], rng)
    return _truncated_normal_(tensor, *parameter(mean), *parameter(std), *rng)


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
    """Normal values within [minvals, maxvals]. The bounds are absolute and may be infinite."""
    return _parameterized_truncated_normal(
        sizes(shape),
        *parameter(means),
        *parameter(stdevs),
        *parameter(minvals),
        *parameter(maxvals),
        *placed(seeds(seed, seed2, step, options, generator), dtype, device),
    )


def shuffle(
    value: Tensor,
    dim: int = 0,
    independent: bool = False,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """A copy of `value` in random order along `dim`.

    With `independent`, each 1-D slice along `dim` gets an order of its own.
    """
    if not torch.jit.is_scripting():
        dim = integer(dim)
    return _shuffle(value, dim, independent, *seeds(seed, seed2, step, options, generator))


def permutation(
    n: int,
    start: int = 0,
    count: Optional[int] = None,
    dtype: Optional[torch.dtype] = None,
    device: Optional[Device] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Entries [start, start + count) of the order in which `shuffle` puts n items.

    Time and memory follow `count`, not n. A `start` above 0 needs a seeded call. With a step for
    each row, the result has a row for each step.
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        n, start, count = integer(n), integer(start), integer(count)
    return _permutation(n, start, count, *placed(rng, dtype, device))
