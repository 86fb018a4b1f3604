"""The switch that puts our kernels behind torch's own random functions."""

import contextlib
import threading
from typing import Any

import torch

from torchrand import _compat
from torchrand._extension import native
from torchrand._patch import trunc_normal

_undo: contextlib.ExitStack | None = None  # while the patch is on
_lock = threading.Lock()


def patch_torch() -> None:
    """Runs torch's own random functions on torchrand's kernels, until `unpatch_torch`.

    That covers uniform, normal, integer, Bernoulli and exponential draws, `randperm`,
    `multinomial`, `dropout` and `nn.init.trunc_normal_`, whoever calls them. Each equals the
    unseeded torchrand op from the same generator state, so a seed gives other numbers than before.

    The switch holds for the whole process, and for those that `multiprocessing` then starts. Do not
    flip it while another thread draws, or between a forward pass and its backward pass.

    >>> torchrand.patch_torch()
    >>> with torchrand.seeded(1):
    ...     theirs = torch.randn(3)
    >>> with torchrand.seeded(1):
    ...     theirs.equal(torchrand.normal([3]))
    True
    >>> torchrand.unpatch_torch()
    """
    _set(on=True)


def unpatch_torch() -> None:
    """Brings back torch's own kernels, and with them its numbers. It may be called at any time.

    >>> with torchrand.seeded(1):
    ...     before = torch.rand(3)
    >>> torchrand.patch_torch()
    >>> torchrand.unpatch_torch()
    >>> with torchrand.seeded(1):
    ...     before.equal(torch.rand(3))
    True
    """
    _set(on=False)


def _set(on: bool) -> None:
    global _undo
    with _lock:
        if on and _undo is None:
            _undo = _install()
            _compat.hand_to_new_processes("torchrand_patch", _ParentsSwitch())
        elif not on and _undo is not None:
            _undo.close()
            _undo = None


def _install() -> contextlib.ExitStack:
    """If one part fails, those before it are undone."""
    with contextlib.ExitStack() as parts:
        native._set_patch(True)
        parts.callback(native._set_patch, False)
        parts.enter_context(trunc_normal.installed())
        if torch.distributed.is_available():
            from torchrand._patch import dtensor  # which is slow to import

            parts.enter_context(dtensor.installed())
        return parts.pop_all()


class _ParentsSwitch:
    """Unpickling it sets the switch as it was in the parent, which a forked child does anyway."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _follow_parent, (_undo is not None,)


def _follow_parent(on: bool) -> _ParentsSwitch:
    _set(on)
    return _ParentsSwitch()
