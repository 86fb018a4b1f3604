"""torch's random ops on a DTensor under the patch: the whole equals the single-device tensor.

DTensor itself would run each op on the local shard, with no word of where that lies in the whole.
"""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Replicate, distribute_tensor

from torchrand import _compat
from torchrand._patch.filling import is_within_reach, try_to_fill, unseeded
from torchrand._sharding import dropout_mask_in_shards

aten = torch.ops.aten
_RANDOM_FROM = getattr(aten.random_, "from")


def _placements_for_a_draw(x: DTensor, whole_dim: int | None = None) -> list[Any]:
    def is_cut(placement: Any) -> bool:
        return not (
            placement.is_replicate() or placement.is_partial() or placement.dim == whole_dim
        )

    return [placement if is_cut(placement) else Replicate() for placement in x.placements]


def _draw_whole(op: Any, x: DTensor, *args: Any, **kwargs: Any) -> Tensor:
    """Suits any call, but each rank holds the whole for a moment. The first rank's draw counts."""
    whole = [one.full_tensor() if isinstance(one, DTensor) else one for one in (x, *args)]
    drawn = op(*whole, **kwargs)
    placements = _placements_for_a_draw(x, x.dim() - 1 if op is aten.multinomial.default else None)
    result = distribute_tensor(drawn, x.device_mesh, placements)
    return x.copy_(result) if drawn is whole[0] else result


def _fill(
    sampler: str, defaults: list[float], op: Any, x: DTensor, *given: Any, generator: Any = None
) -> Tensor:
    """Each rank draws its own shard."""
    numbers = [*given, *defaults[len(given) :]]
    if any(placement.is_partial() for placement in x.placements):
        return NotImplemented
    # This raises torch's error, if it has one.
    op(torch.empty(1, dtype=x.dtype, device="cpu"), *numbers, generator=torch.Generator())
    # Given floats to fill, our uniform would draw reals.
    is_ours = not (op is _RANDOM_FROM and x.is_floating_point())
    if is_ours and try_to_fill(sampler, x, numbers, generator):
        return x
    return _draw_whole(op, x, *numbers, generator=generator)


def _fill_like(
    fill: Callable[..., Tensor], op: Any, x: DTensor, *numbers: Any, **options: Any
) -> Tensor:
    generator = options.pop("generator", None)
    empty: Any = torch.empty_like(x, **options)
    return fill(
        empty.redistribute(placements=_placements_for_a_draw(empty)), *numbers, generator=generator
    )


def _integers(x: Tensor, *bounds: int, generator: Any) -> Tensor:
    low, high = (0, *bounds)[-2:]
    return x.random_(low, high, generator=generator)


def _native_dropout(op: Any, x: DTensor, p: float, train: bool | None) -> Any:
    if train is False or not 0 < p < 1 or not x.is_floating_point() or x.numel() == 0:
        return NotImplemented
    kept: Any = dropout_mask_in_shards(x, p, unseeded())
    scaled = x.redistribute(placements=kept.placements) * (1 / (1 - p))
    return scaled.masked_fill_(kept.logical_not(), 0), kept


_DRAWS: dict[Any, Callable[..., Any]] = {
    aten.uniform_.default: partial(_fill, "uniform", [0.0, 1.0]),
    aten.normal_.default: partial(_fill, "normal", [0.0, 1.0]),
    aten.exponential_.default: partial(_fill, "exponential", [1.0]),
    aten.bernoulli_.float: partial(_fill, "bernoulli", [0.5]),
    _RANDOM_FROM: partial(_fill, "uniform", []),
    aten.rand_like.default: partial(_fill_like, Tensor.uniform_),
    aten.rand_like.generator: partial(_fill_like, Tensor.uniform_),
    aten.randn_like.default: partial(_fill_like, Tensor.normal_),
    aten.randn_like.generator: partial(_fill_like, Tensor.normal_),
    aten.randint_like.default: partial(_fill_like, _integers),
    aten.randint_like.generator: partial(_fill_like, _integers),
    aten.randint_like.low_dtype: partial(_fill_like, _integers),
    aten.randint_like.low_generator_dtype: partial(_fill_like, _integers),
    aten.native_dropout.default: _native_dropout,
    aten.bernoulli.default: _draw_whole,
    aten.multinomial.default: _draw_whole,
}


def _handle(op: Any, args: Any, kwargs: Any) -> Any:
    """NotImplemented leaves the call to DTensor."""
    x = args[0]
    is_here = x.device_mesh.get_coordinate() is not None
    if not is_here or not is_within_reach(x) or _compat.is_tracing_collectives():
        return NotImplemented
    detached = x.detach()  # autograd has seen the op already
    result = _DRAWS[op](op, detached, *args[1:], **kwargs)
    return x if result is detached else result


def _make(theirs: Callable[..., DTensor], factory: Any, *args: Any, **options: Any) -> Tensor:
    """For DTensor's own `rand` and `randn`, which call no op on a DTensor."""
    fills: dict[Any, Any] = {torch.rand: Tensor.uniform_, torch.randn: Tensor.normal_}
    if factory not in fills:
        return theirs(factory, *args, **options)
    empty = theirs(torch.empty, *args, **options)
    with torch.no_grad():
        return fills[factory](empty)


@contextlib.contextmanager
def installed() -> Iterator[None]:
    with _compat.handling_dtensor_ops(_DRAWS, _handle), _compat.wrapping_dtensor_factories(_make):
        yield
