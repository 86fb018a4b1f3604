"""Batch rules. A batch of keys is one more leading dimension, so a whole vmap is one kernel call.

They are in Python because torch's wheels lack headers that its C++ interface for them needs.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torchrand import _compat
from torchrand._extension import native

_library = torch.library.Library("torchrand", "FRAGMENT")


def _batch_first(tensor: Tensor, dim: int | None) -> Tensor:
    return tensor.unsqueeze(0) if dim is None else tensor.movedim(dim, 0)


def _aligned(value: Any, dim: int | None, rank: int, key: Tensor) -> Any:
    """A parameter of an output of that rank, for the batch of outputs."""
    if not isinstance(value, Tensor) or (dim is None and value.dim() == 0):
        return value
    value = _batch_first(value, dim).to(key.device)
    return value.reshape((*value.shape, *[1] * rank)[: rank + 1])


def _expanded(info: Any, tensor: Tensor, dim: int | None) -> Tensor:
    tensor = _batch_first(tensor, dim)
    return tensor.expand(info.batch_size, *tensor.shape[1:])


def _sampler_rule(op: Any, info: Any, dims: Any, key: Tensor, shape: Any, *rest: Any) -> Any:
    aligned = [_aligned(value, dim, len(shape), key) for value, dim in zip(rest, dims[2:])]
    return op(_batch_first(key, dims[0]), [info.batch_size, *shape], *aligned), 0


def _dropout_rule(info: Any, dims: Any, x: Tensor, key: Tensor, *rest: Any) -> Any:
    x = _expanded(info, x, dims[0])
    number, p, mask_dims = (*rest, None, None, None)[:3]
    p = p if p is None else _aligned(p, dims[3], x.dim() - 1, key)
    if mask_dims is not None:
        mask_dims = [dim + (dim >= 0) for dim in mask_dims] if x.dim() > 1 else None
    return native._dropout(x, _batch_first(key, dims[1]), number, p, mask_dims), 0


def _choice_rule(op: Any, info: Any, dims: Any, weights: Tensor, key: Tensor, *rest: Any) -> Any:
    return op(_expanded(info, weights, dims[0]), _batch_first(key, dims[1]), *rest), 0


def _keyed_rule(op: Any, info: Any, dims: Any, key: Tensor, *rest: Any) -> Any:
    return op(_batch_first(key, dims[0]), *rest), 0


def _shuffle_rule(info: Any, dims: Any, value: Tensor, key: Tensor, dim: int, each: bool) -> Any:
    value = _expanded(info, value, dims[0])
    if value.dim() == 1:
        return value.clone(), 0
    return native._shuffle(value, _batch_first(key, dims[1]), dim % (value.dim() - 1) + 1, each), 0


def _broadcast_rule(op: Any, out_dim: int, info: Any, dims: Any, *arguments: Any) -> Any:
    """For an op whose tensors broadcast as in torch, and whose result may have leading rows."""
    pairs = list(zip(arguments, dims))
    rank = max(value.dim() - (dim is not None) for value, dim in pairs if isinstance(value, Tensor))

    def align(value: Any, dim: int | None) -> Any:
        if dim is None:
            return value
        value = value.movedim(dim, 0)
        return value.reshape(value.shape[0], *[1] * (rank + 1 - value.dim()), *value.shape[1:])

    return op(*map(align, arguments, dims)), out_dim


def _make_key_rule(info: Any, dims: Any, like: Tensor, *rest: Any) -> Any:
    terms = [(value, dim) for value, dim in zip(rest, dims[1:]) if isinstance(value, Tensor)]
    rank = max(value.dim() - (dim is not None) for value, dim in terms)

    def align(value: Any, dim: int | None) -> Any:
        if not isinstance(value, Tensor):
            return value
        value = _batch_first(value, dim)
        return value.reshape(value.shape[0], *[1] * (rank + 1 - value.dim()), *value.shape[1:])

    return native._make_key(like, *map(align, rest, dims[1:])), 0


def _next_step_rule(info: Any, dims: Any, position: Tensor, *rest: Any) -> Any:
    """For an ensemble of modules, whose buffers are stacked."""
    return native._next_step(position, *rest), dims[0]


def _as_random_op(draw: Callable[[int], Tensor], for_row: Callable[..., Tensor]) -> Tensor:
    """Honours `randomness=`. `draw(count)` takes enough state for that many rows."""
    vmap = _compat.current_vmap()
    if vmap.randomness() == "error":
        raise RuntimeError(
            "vmap: called a random torchrand op while in randomness error mode. Pass "
            "randomness='same' or 'different' to vmap, or give the op a seed and a batched step."
        )
    with _compat.outside_vmap_randomness():
        if vmap.randomness() == "same":
            return draw(1)
        first = draw(vmap.batch_size())
        rows = torch.arange(vmap.batch_size(), device=first.device)
        return for_row(first, _compat.batched(rows, vmap), vmap)


def _draw_key_in_vmap(
    like: Tensor, generator: torch.Generator | None = None, *seeds: int
) -> Tensor:
    if any(isinstance(seed, torch.SymInt) for seed in seeds):
        raise RuntimeError(
            "vmap: a torchrand op whose seed is unknown to the compiler needs a step"
        )

    def for_row(key: Tensor, row: Tensor, vmap: Any) -> Tensor:
        # Hashing keeps (row 1, row 0) of nested maps apart from (row 0, row 1).
        return key ^ native._make_key(like, vmap.level(), 0, 0, row)

    return _as_random_op(lambda _: native._draw_key(like, generator), for_row)


def _next_step_in_vmap(position: Tensor, amount: int, *rest: Any) -> Tensor:
    """With "different", row i is the run that call i of a loop would have made."""
    if _compat.is_batched(position):
        with _compat.outside_vmap_randomness():
            return native._next_step(position, amount, *rest)
    return _as_random_op(
        lambda count: native._next_step(position, amount * count, *rest),
        lambda first, row, _: first + row * amount,
    )


def _register(name: str, rule: Callable[..., Any]) -> None:
    torch.library.register_vmap(f"torchrand::_{name}", rule, lib=_library)


for _name in native._samplers():
    _register(_name, functools.partial(_sampler_rule, getattr(native, f"_{_name}")))
for _name in ("permutation", "tensorflow_order"):
    _register(_name, functools.partial(_keyed_rule, getattr(native, f"_{_name}")))
for _name in ("categorical", "multinomial"):
    _register(_name, functools.partial(_choice_rule, getattr(native, f"_{_name}")))
_register("dropout", _dropout_rule)
for _name, _dim in (("truncated_normal_law", 0), ("truncated_normal_law_derivatives", 1)):
    _register(_name, functools.partial(_broadcast_rule, getattr(native, f"_{_name}"), _dim))
_register("shuffle", _shuffle_rule)
_register("make_key", _make_key_rule)
_register("next_step", _next_step_rule)
_library.impl("_draw_key", _draw_key_in_vmap, "FuncTorchVmapMode")
_library.impl("_next_step", _next_step_in_vmap, "FuncTorchVmapMode")
