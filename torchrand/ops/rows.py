"""Ops that work on a row at a time."""

from typing import Optional

import torch
from torch import Tensor

from torchrand._accelerator import accelerated
from torchrand._arguments import Device, Seed, Step, integer, placed, seeds
from torchrand._extension import native
from torchrand._sharding import choose_in_shards, is_sharded
from torchrand.options import Options

_shuffle = native.shuffle
_permutation = native.permutation
_categorical = native.categorical
_multinomial = native.multinomial


@accelerated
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

    Args:
        value: A tensor of any dtype.
        dim: The dimension to reorder.
        independent: Whether each 1-D slice along `dim` gets an order of its own.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        A contiguous tensor, with the true gradient.

    >>> torchrand.shuffle(torch.arange(6), seed=1)
    tensor([2, 0, 5, 4, 1, 3])
    """
    if not torch.jit.is_scripting():
        dim = integer(dim)
    return _shuffle(value, dim, independent, *seeds(seed, seed2, step, options, generator))


@accelerated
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
    """Part of the order in which `shuffle` puts n items. Time and memory follow `count`, not n.

    Args:
        n: The number of items.
        start, count: The entries to give; by default all. A `start` above 0 needs a seeded call.
        dtype, device: int64 or int32, and by default torch's default device.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        The entries, with a row for each seed or step if there are several.

    >>> torchrand.permutation(10**12, count=2, seed=1)
    tensor([351291435655, 932520354264])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        n, start, count = integer(n), integer(start), integer(count)
    return _permutation(n, start, count, *placed(rng, dtype, device))


@accelerated
def categorical(
    logits: Tensor,
    num_samples: Optional[int] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Draws indices along the last dimension, with the probabilities `softmax(logits)`.

    Args:
        logits: A floating tensor or DTensor. An index whose logit is -inf is never drawn.
        num_samples: How many to draw from each row, with replacement.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        int64 indices of shape `logits.shape[:-1]`, with a last dimension of `num_samples` if that
        is given.

    >>> torchrand.categorical(torch.zeros(3, 50_000), seed=[7, 8, 7])
    tensor([26382, 18876, 26382])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        num_samples = integer(num_samples)
        if is_sharded(logits):
            count = 1 if num_samples is None else num_samples
            chosen = choose_in_shards(native._categorical, logits, [count], rng)
            return chosen[..., 0] if num_samples is None else chosen
    return _categorical(logits, num_samples, *rng)


@accelerated
def multinomial(
    weights: Tensor,
    num_samples: int,
    replacement: bool = False,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Draws indices along the last dimension, in proportion to their weights.

    Args:
        weights: A tensor or DTensor of finite numbers that are not negative. An index whose weight
            is 0 is never drawn.
        num_samples: How many to draw from each row.
        replacement: Whether an index may be drawn again. If not, each row needs `num_samples`
            positive weights.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        int64 indices of shape `[*weights.shape[:-1], num_samples]`, in the order of drawing.

    >>> torchrand.multinomial(torch.tensor([0.0, 5.0, 0.0, 2.0]), 2, seed=1)
    tensor([1, 3])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not torch.jit.is_scripting():
        num_samples = integer(num_samples)
        if is_sharded(weights):
            return choose_in_shards(native._multinomial, weights, [num_samples, replacement], rng)
    return _multinomial(weights, num_samples, replacement, *rng)
