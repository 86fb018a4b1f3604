"""An epoch that the processes started from this one can follow, such as a loader's workers."""

import ctypes
import os
import weakref
from multiprocessing import context, reduction, sharedctypes
from typing import Any

from torch.utils.data import get_worker_info


# Not a shared tensor, which would hold a file descriptor for each data set.
class _Cell(ctypes.Structure):
    _fields_ = (("epoch", ctypes.c_int64), ("is_set", ctypes.c_bool))


_instances: "weakref.WeakSet[SharedEpoch]" = weakref.WeakSet()
# A child may outlive the parent's instance, so these few bytes must never be used again.
_lent: dict[int, _Cell] = {}


class SharedEpoch:
    """Only the process that made a cell writes to it.

    A child follows that cell until it sets an epoch or starts processes itself. So ranks that got
    one data set from their launcher do not move each other's workers. A copy has its own cell.
    """

    def __init__(self, epoch: int | None, inherited: _Cell | None = None) -> None:
        self._owner: int | None = None
        if inherited is None:
            self.set(epoch)
        else:
            self._cell = inherited
        _instances.add(self)

    def get(self) -> int | None:
        return self._cell.epoch if self._cell.is_set else None

    def set(self, epoch: int | None) -> None:
        if self._owner != os.getpid():
            self._cell, self._owner = sharedctypes.RawValue(_Cell), os.getpid()
        if epoch is not None:
            self._cell.epoch, self._cell.is_set = epoch, True

    def lend(self) -> _Cell:
        """The cell for a process that is about to start."""
        if self._owner != os.getpid() and get_worker_info() is None:
            self.set(self.get())
        return _lent.setdefault(id(self._cell), self._cell)

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedEpoch, (self.get(),)


def _reduce_for_a_process(shared: SharedEpoch) -> tuple[Any, ...]:
    if context.get_spawning_popen() is None:  # a queue cannot carry the cell
        return shared.__reduce__()
    return SharedEpoch, (None, shared.lend())


def _lend_all() -> None:
    for shared in list(_instances):
        shared.lend()


reduction.register(SharedEpoch, _reduce_for_a_process)
os.register_at_fork(before=_lend_all)
