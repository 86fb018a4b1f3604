"""Ops on a DTensor: each rank makes only its own part of the values that one device would."""

import itertools
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torchrand._arguments import Seeds, parameter
from torchrand._compat import pieces_cut_within
from torchrand._extension import native

# The indices that a rank holds along one dimension, in the order of its local tensor.
Spans = list[range]
ModuleSeeds = tuple[Tensor, int, int]  # its position and its seeds


def is_sharded(tensor: Tensor) -> bool:
    # Importing DTensor is slow, and a program that has not done so holds none.
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and isinstance(tensor, module.DTensor)


def _chunk(spans: Spans, chunks: int, index: int) -> Spans:
    """Piece `index` of torch.chunk over the concatenated spans."""
    size = -(-sum(map(len, spans)) // chunks)
    start, piece = index * size, []
    for span in spans:
        piece.append(span[max(start, 0) : max(start + size, 0)])
        start -= len(span)
    return [span for span in piece if span]


def _local_spans(tensor: Any, coordinate: list[int]) -> list[Spans]:
    spans = [[range(size)] for size in tensor.shape]
    for placement, ranks, rank in zip(tensor.placements, tensor.device_mesh.shape, coordinate):
        if placement.is_replicate():
            continue
        pieces = pieces_cut_within(placement)
        spans[placement.dim] = [
            span
            for piece in range(pieces)
            for span in _chunk(_chunk(spans[placement.dim], pieces, piece), ranks, rank)
        ]
    return spans


def _whole(value: Any) -> Any:
    return value.full_tensor() if is_sharded(value) else value


def _shared_key(local: Tensor, mesh: Any, rng: Seeds | ModuleSeeds) -> Tensor:
    like, given = local.new_empty(0), list(map(_whole, rng))
    is_module = isinstance(given[0], Tensor)
    key = (native._key_run if is_module else native._key)(like, *given)
    if key.is_meta or native._is_seeded(*given[is_module:]):
        return key
    key = key.to(mesh.device_type)  # shards may be offloaded to the CPU, which NCCL cannot reach
    for group in mesh.get_all_groups():
        torch.distributed.broadcast(key, group=group, group_src=0)
    return key.to(local.device)


def fill_shard(
    op: str, tensor: Any, parameters: list[Any], rng: Seeds, as_real: bool = False
) -> Tensor:
    """`as_real` fills a complex tensor as if it had a last dimension of its two parts."""
    if any(placement.is_partial() for placement in tensor.placements):
        raise ValueError(
            f"torchrand.{op}_: tensor has placements={tensor.placements}, and no rank holds the "
            "values of a Partial one; redistribute it first"
        )
    if tensor.requires_grad and torch.is_grad_enabled():
        return tensor.copy_(fill_shard(op, torch.empty_like(tensor), parameters, rng))
    coordinate = tensor.device_mesh.get_coordinate()
    if coordinate is None:  # this rank is not in the mesh
        return tensor

    with torch.no_grad():
        local = tensor.to_local()
        spans = _local_spans(tensor, coordinate)
        expected = tuple(sum(map(len, along)) for along in spans)
        if local.shape != expected and (local.numel() > 0 or 0 not in expected):
            raise ValueError(
                f"torchrand.{op}_: tensor has a local shape of {tuple(local.shape)}, but its "
                f"placements={tensor.placements} give {expected}"
            )
        local, shape = local.view(expected), list(tensor.shape)
        if as_real:
            local, shape, spans = torch.view_as_real(local), [*shape, 2], [*spans, [range(2)]]
        arguments = [part for value in parameters for part in parameter(_whole(value))]
        fill = getattr(native, f"_{op}_")
        key = _shared_key(local, tensor.device_mesh, rng)

        # An empty shard makes one empty call, so that every rank refuses bad numbers alike.
        spans = [along or [range(0)] for along in spans]
        boxes = [zip(along, itertools.accumulate(map(len, along))) for along in spans]
        for box in itertools.product(*boxes):
            part = local[tuple(slice(end - len(span), end) for span, end in box)]
            fill(part, key, *arguments, shape, [span.start for span, _ in box])
    torch.autograd.graph.increment_version(tensor)
    return tensor


def _apply_to_shard(
    apply: Callable[..., Tensor], x: Any, rng: Seeds | ModuleSeeds, whole_dim: int | None = None
) -> tuple[Tensor, Any, Any]:
    """Joins the results of `apply(box, key, shape, offsets)`, with their mesh and placements."""
    from torch.distributed.tensor import Replicate

    def usable(placement: Any) -> Any:
        is_cut = not placement.is_replicate() and (
            placement.is_partial() or placement.dim == whole_dim
        )
        return Replicate() if is_cut else placement

    x = x.redistribute(placements=list(map(usable, x.placements)))
    local, mesh = x.to_local(), x.device_mesh
    coordinate = mesh.get_coordinate()
    if coordinate is None:  # this rank is not in the mesh
        return local, mesh, x.placements
    spans, key = _local_spans(x, coordinate), _shared_key(local, mesh, rng)

    def joined(part: Tensor, offsets: list[int]) -> Tensor:
        dim = len(offsets)
        if dim == x.dim():
            return apply(part, key, list(x.shape), offsets)
        if len(spans[dim]) <= 1:
            return joined(part, [*offsets, spans[dim][0].start if spans[dim] else 0])
        pieces = zip(part.split(list(map(len, spans[dim])), dim), spans[dim])
        return torch.cat([joined(piece, [*offsets, span.start]) for piece, span in pieces], dim)

    return joined(local.view([sum(map(len, along)) for along in spans]), []), mesh, x.placements


def drop_in_shards(x: Any, p: Any, mask_dims: list[int] | None, rng: Seeds | ModuleSeeds) -> Tensor:
    settings = (*parameter(_whole(p)), mask_dims)

    def drop(part: Tensor, key: Tensor, *window: Any) -> Tensor:
        return native._dropout(part, key, *settings, *window)

    stride = torch.empty_strided(x.shape, x.stride(), device="meta").clone().stride()
    return type(x).from_local(*_apply_to_shard(drop, x, rng), shape=x.shape, stride=stride)


def dropout_mask_in_shards(x: Any, p: float, rng: Seeds) -> Tensor:
    """True where `drop_in_shards` keeps an element."""

    def mask(part: Tensor, key: Tensor, *window: Any) -> Tensor:
        return native._dropout_mask(key, part.shape, torch.bool, *parameter(p), *window)

    stride = torch.empty(x.shape, device="meta").stride()
    return type(x).from_local(*_apply_to_shard(mask, x, rng), shape=x.shape, stride=stride)


def choose_in_shards(op: Any, weights: Any, settings: list[Any], rng: Seeds) -> Tensor:
    """Rows that are cut across ranks are gathered first. `settings` starts with the samples."""

    def choose(part: Tensor, key: Tensor, *window: Any) -> Tensor:
        return op(part, key, *settings, *window)

    whole = torch.empty((*weights.shape[:-1], settings[0]), device="meta")
    parts = _apply_to_shard(choose, weights.detach(), rng, whole_dim=weights.dim() - 1)
    return type(weights).from_local(*parts, shape=whole.shape, stride=whole.stride())
