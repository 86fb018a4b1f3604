"""Fills a tensor for the parts of the patch that are in Python, or leaves it to torch."""

from typing import Any

import torch
from torch import Tensor

from torchrand._arguments import Seeds, seeds
from torchrand._extension import BUILD, native
from torchrand._sharding import fill_shard, is_sharded

_DEVICE_TYPES = ("cpu", "cuda") if "cuda" in BUILD["targets"] else ("cpu",)


def is_within_reach(tensor: Tensor, generator: torch.Generator | None = None) -> bool:
    """Whether we have kernels for the device, and torch would use the generator there."""
    kind = tensor.device.type
    return kind in _DEVICE_TYPES and (generator is None or generator.device.type == kind)


def unseeded(generator: torch.Generator | None = None) -> Seeds:
    return seeds(0, 0, None, None, generator)


def try_to_fill(
    sampler: str, tensor: Tensor, numbers: list[Any], generator: torch.Generator | None
) -> bool:
    """Does as the sampler's unseeded op would. If that op would refuse, nothing is drawn."""
    if not is_within_reach(tensor, generator) or tensor.numel() == 0:
        return False
    fill = getattr(native, f"{sampler}_")
    arguments = [part for number in numbers for part in (number, None)]
    try:
        with torch.no_grad():
            if is_sharded(tensor):
                # The ranks share a key before they look at the numbers, so those are tried first.
                fill(torch.empty(1, dtype=tensor.dtype, device="cpu"), *arguments, seed=1)
                fill_shard(sampler, tensor, numbers, unseeded(generator))
            elif type(tensor).__torch_dispatch__ is Tensor.__torch_dispatch__:
                fill(tensor, *arguments, generator=generator)
            else:  # a subclass that handles each op itself does not know ours
                return False
    except (ValueError, TypeError):
        return False
    return True
