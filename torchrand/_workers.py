"""Lets the library ask whether it runs in a loader's worker, which scripted modules cannot."""

import multiprocessing
import os

from torch.utils.data import get_worker_info

from torchrand._extension import bindings


def _worker_seed() -> int | None:
    info = get_worker_info()
    return None if info is None else info.seed % 2**64


def _start_asking() -> None:
    bindings.set_worker_seed_hook(_worker_seed)


# Asking takes the interpreter's lock, so a process that cannot be a worker is spared it.
os.register_at_fork(after_in_child=_start_asking)
if multiprocessing.current_process().name != "MainProcess":
    _start_asking()
