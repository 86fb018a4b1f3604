"""A sampler whose memory and start-up time do not grow with the data set."""

import itertools
import operator
from collections.abc import Iterator, Sized

import torch
import torch.distributed as dist

from torchrand._arguments import seeds
from torchrand._extension import native
from torchrand.options import Options, signed

__all__ = ["RandomSampler"]

_CHUNK = 4096


class _Progress:
    """How far an iterator has come, without any work for each index."""

    def __init__(self, position: int = 0) -> None:
        self.chunk_end = position
        self.chunk: Iterator[int] = iter([])

    @property
    def position(self) -> int:
        return self.chunk_end - operator.length_hint(self.chunk)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return _Progress, (self.position,)


class RandomSampler(torch.utils.data.Sampler[int]):
    """Yields `permutation(len(data_source), seed=seed, seed2=seed2, step=epoch)`.

    Call `set_epoch` before each epoch, or all get the same order. Like `DistributedSampler`, it
    gives a rank every `num_replicas`-th index, and evens the ranks out by repeating the first
    indices or, with `drop_last`, dropping the last. `rank` and `num_replicas` default to those of
    the process group, if there is one.
    """

    def __init__(
        self,
        data_source: Sized,
        seed: int = 0,
        seed2: int = 0,
        *,
        options: Options | None = None,
        num_replicas: int | None = None,
        rank: int | None = None,
        drop_last: bool = False,
    ) -> None:
        in_group = dist.is_available() and dist.is_initialized()
        if num_replicas is None:
            num_replicas = dist.get_world_size() if in_group else 1
        if num_replicas < 1:
            raise ValueError(f"torchrand: num_replicas={num_replicas} must be positive")
        if rank is None and (in_group or num_replicas == 1):
            rank = dist.get_rank() if num_replicas > 1 else 0
        if rank is None or not 0 <= rank < num_replicas:
            raise ValueError(f"torchrand: rank={rank} must lie in [0, {num_replicas})")
        self.data_source = data_source
        self.seed, self.seed2 = seeds(seed, seed2, None, options, None)[:2]
        self.num_replicas, self.rank, self.drop_last = num_replicas, rank, drop_last
        self.epoch = 0
        self._progress = _Progress()
        self._resuming = False

    def __len__(self) -> int:
        whole, rest = divmod(len(self.data_source), self.num_replicas)
        return whole + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Iterator[int]:
        self._progress = _Progress(self._progress.position if self._resuming else 0)
        return itertools.chain.from_iterable(self._chunks(self.epoch, self._progress))

    def _chunks(self, epoch: int, progress: _Progress) -> Iterator[Iterator[int]]:
        # Only now: a DataLoader makes iterators that it never reads.
        self._resuming = False
        n, length = len(self.data_source), len(self)
        like = torch.empty(0, device="cpu")
        key = native._make_key(like, self.seed, self.seed2, epoch)
        while progress.chunk_end < length:
            # Padding starts over at the front of the order.
            start = (self.rank + progress.chunk_end * self.num_replicas) % n
            before_end = len(range(start, n, self.num_replicas))
            count = min(_CHUNK, length - progress.chunk_end, before_end)
            indices = native._permutation(key, n, start, count, self.num_replicas, torch.int64)
            progress.chunk = iter(indices.tolist())
            progress.chunk_end += count
            yield progress.chunk

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order. Setting the epoch that was just loaded keeps the loaded position."""
        epoch = signed("epoch", epoch)
        if epoch != self.epoch:
            self.epoch, self._progress, self._resuming = epoch, _Progress(), False

    def state_dict(self) -> dict[str, int]:
        """The epoch, and how many indices this rank has yielded in it."""
        return {"epoch": self.epoch, "position": self._progress.position}

    def load_state_dict(self, state: dict[str, int]) -> None:
        """Makes the next iteration go on from there."""
        epoch, position = signed("epoch", state["epoch"]), operator.index(state["position"])
        if not 0 <= position <= len(self):
            raise ValueError(f"torchrand: position={position} must lie in [0, {len(self)}]")
        self.epoch, self._progress, self._resuming = epoch, _Progress(position), True
