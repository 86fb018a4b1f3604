"""Ops that change each element of a tensor."""

from typing import List, Optional

import torch
from torch import Tensor

from torchrand._accelerator import accelerated
from torchrand._arguments import (
    Parameter,
    Seed,
    Step,
    parameter,
    seeds,
)
from torchrand._extension import native
from torchrand._sharding import drop_in_shards, is_sharded
from torchrand.options import Options

_dropout = native.dropout


@accelerated
def dropout(
    x: Tensor,
    p: Parameter = 0.5,
    training: bool = True,
    mask_dims: Optional[List[int]] = None,
    seed: Seed = 0,
    seed2: Seed = 0,
    step: Step = None,
    options: Optional[Options] = None,
    generator: Optional[torch.Generator] = None,
) -> Tensor:
    """Sets each element to 0 with probability p, and multiplies the others by 1 / (1 - p).

    For the backward pass it saves only its key.

    Args:
        x: A floating tensor or DTensor.
        p: A number, a tensor with a value for each row, or a tensor of the same rank.
        training: If false, x is returned and nothing is drawn.
        mask_dims: The dimensions along which the mask varies; by default all. `[0]` drops whole
            samples, as stochastic depth does, and `[0, 1]` whole channels.
        seed, seed2, step, options, generator: Where the randomness comes from; see `uniform`.

    Returns:
        A new tensor in x's layout.

    >>> torchrand.dropout(torch.ones(6), 0.5, seed=1)
    tensor([0., 2., 0., 0., 0., 0.])
    """
    rng = seeds(seed, seed2, step, options, generator)
    if not training:
        check_probability(p)
        return x
    if not torch.jit.is_scripting():
        if is_sharded(x):
            return drop_in_shards(x, p, mask_dims, rng)
    return _dropout(x, *parameter(p), mask_dims, *rng)


def check_probability(p: Parameter) -> None:
    """So that a bad number shows before training begins."""
    if not isinstance(p, Tensor):
        if not (float(p) >= 0.0 and float(p) <= 1.0):
            raise ValueError(f"torchrand.dropout: p={p} must lie in [0, 1]")
