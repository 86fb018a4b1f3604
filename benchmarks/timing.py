"""Times callables against each other. Only ratios within one call of `race` mean much."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

Work = Callable[[], object]


@dataclass
class Within:
    """Work that runs in a context, whose start and end are not timed."""

    context: Callable[[], AbstractContextManager[object]]
    work: Work

    def __call__(self) -> object:
        with self.context():
            return self.work()


def _seconds_per_call(work: Work, calls: int) -> float:
    if isinstance(work, Within):
        with work.context():
            return _seconds_per_call(work.work, calls)
    on_gpu = torch.cuda.is_initialized()
    if on_gpu:
        torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        work()
    if on_gpu:
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def race(entrants: dict[str, Work], rounds: int = 9, slot: float = 0.005) -> dict[str, float]:
    """Each entrant's best seconds per call. They take turns, so that noise reaches all alike."""
    best, calls = {}, {}
    for name, work in entrants.items():
        work()  # compiles, and faults pages in
        best[name] = _seconds_per_call(work, 1)
        calls[name] = max(1, int(slot / best[name]))
    for turn in range(rounds):
        for name, work in entrants.items():
            if turn * best[name] < 0.5 and best[name] < 1:  # slow calls vary little
                best[name] = min(best[name], _seconds_per_call(work, calls[name]))
    return best
