"""`seeded`: which blocks are open, and in which thread."""

import os
import threading

import torch

from torchrand import _compat
from torchrand._extension import bindings
from torchrand._global_generators import GlobalGenerators
from torchrand.options import signed


class _Block(GlobalGenerators):
    thread: int
    has_ended: bool


_open: list[_Block] = []  # from the outermost to the innermost
_spare: list[_Block] = []
_lock = threading.RLock()  # the garbage collector may end a block at any point


class seeded:
    """Seeds the global generators inside a `with` block, and restores them when it ends.

    They are torch's default generators on the CPU and CUDA, Python's `random` and NumPy's global
    generator. Blocks nest, but may not overlap in two threads.

    Args:
        seed, seed2, step: Any 64-bit integers. Every bit counts, and zeros are a seed too.

    Returns:
        A context manager, which gives the same numbers each time it is entered.

    >>> with torchrand.seeded(1, step=7):
    ...     first = torch.rand(3)
    >>> with torchrand.seeded(1, step=7):
    ...     first.equal(torch.rand(3))
    True
    """

    def __init__(self, seed: int, seed2: int = 0, step: int = 0) -> None:
        self._seeds = signed("seed", seed), signed("seed2", seed2), signed("step", step)
        self._blocks: list[_Block] = []

    @_compat.never_compile
    def __enter__(self) -> None:
        if _compat.may_be_tracing() or torch.compiler.is_exporting():
            _refuse_tracers()
        thread = threading.get_ident()
        with _lock:
            if _open and _open[-1].thread != thread:
                _refuse_overlap(_open[-1].thread)
            block = _spare.pop() if _spare else _Block()
            block.thread, block.has_ended = thread, False
            bindings.enter_block(block.seed(*self._seeds))
            _open.append(block)
            self._blocks.append(block)

    @_compat.never_compile
    def __exit__(self, *exception: object) -> None:
        with _lock:
            block = self._blocks.pop()
            if block not in _open:  # it was entered before a fork
                block.restore()
                return
            block.has_ended = True
            if block is not _open[-1]:
                raise RuntimeError(
                    "torchrand: a seeded block ended before one that began inside it, so their "
                    "draws were mixed. Do not yield or await inside a block."
                )
            while _open and _open[-1].has_ended:
                bindings.leave_block()
                _open[-1].restore()
                _spare.append(_open.pop())


def _refuse_tracers() -> None:
    if torch.jit.is_tracing() or torch.compiler.is_exporting() or _compat.symbolic_tracer():
        raise RuntimeError(
            "torchrand: a traced or exported graph cannot hold a seeded block, so its draws would "
            "be unseeded. Put the block around the call, or give each draw seed= and step=."
        )


def _refuse_overlap(owner: int) -> None:
    # On a GPU, a checkpointed block is rerun by another thread while the owner waits for it.
    if not _compat.runs_backward_for(owner):
        raise RuntimeError(
            "torchrand: another thread is inside a seeded block, and all threads share the "
            "generators that it seeds. Use processes, or call torchrand's functions with seed= "
            "and step=, which need no block."
        )


def _forget_blocks() -> None:
    """A forked child is in no block, like a spawned one, or workers would repeat each other."""
    global _lock
    _lock = threading.RLock()
    while _open:
        _open.pop()
        bindings.leave_block()


os.register_at_fork(after_in_child=_forget_blocks)
