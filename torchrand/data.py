"""Samplers whose memory and start-up time do not grow with the data set, and `SeededDataset`."""

import itertools
import operator
from collections.abc import Iterator, Sized
from typing import Any

import torch

from torchrand._extension import native
from torchrand._seeded_dataset import SeededDataset, pass_epoch_on
from torchrand.options import Options, seed_pair, signed

__all__ = ["DistributedSampler", "RandomSampler", "SeededDataset"]

_CHUNK = 4096


class _Progress:
    """How far a pass has come, without any work for each index.

    The ranks share out what follows the first `skipped` places of the epoch's order, and this one
    has yielded `position` of its share.
    """

    def __init__(self, position: int = 0, skipped: int = 0, has_begun: bool = False) -> None:
        self.chunk_end, self.skipped, self.has_begun = position, skipped, has_begun
        self.chunk: Iterator[int] = iter([])

    @property
    def position(self) -> int:
        return self.chunk_end - operator.length_hint(self.chunk)

    def __reduce__(self) -> tuple[type, tuple[int, int, bool]]:
        return _Progress, (self.position, self.skipped, self.has_begun)


class _ResumableSampler(torch.utils.data.Sampler[int]):
    """Deals each epoch's order out to the ranks. A subclass says what the order is."""

    num_replicas: int
    rank: int
    drop_last: bool

    def _start(self, counts_epochs: bool) -> None:
        self.epoch = 0
        self._counts_epochs, self._epoch_was_set = counts_epochs, False
        self._progress = _Progress()

    def _source(self) -> object:
        raise NotImplementedError

    def _order_length(self) -> int:
        raise NotImplementedError

    def _order(self, epoch: int, places: range) -> list[int]:
        """The entries at those places, or at least at the first of them."""
        raise NotImplementedError

    def _share_of(self, places: int, num_replicas: int) -> int:
        whole, rest = divmod(places, num_replicas)
        return whole + (rest > 0 and not self.drop_last)

    def __len__(self) -> int:
        return self._share_of(self._order_length(), self.num_replicas)

    def __iter__(self) -> Iterator[int]:
        # A pass begins at its first index, since a DataLoader makes iterators that it never reads.
        counts, last = self._counts_epochs and not self._epoch_was_set, self._progress
        if last.has_begun:
            self.epoch, self._progress = self.epoch + counts, _Progress()
        else:  # a loader that knows the loaded epoch to be over asks again without reading
            is_over = counts and last.position >= len(self) > 0
            self._progress = _Progress(last.position, last.skipped, has_begun=is_over)
        return itertools.chain.from_iterable(self._chunks(self.epoch, self._progress))

    def _chunks(self, epoch: int, progress: _Progress) -> Iterator[Iterator[int]]:
        progress.has_begun = self._progress.has_begun = True
        pass_epoch_on(self._source(), epoch)
        total, stride = self._order_length(), self.num_replicas
        length = self._share_of(total - progress.skipped, stride)
        while progress.chunk_end < length:
            # Padding starts over at the front of the order.
            start = (progress.skipped + self.rank + progress.chunk_end * stride) % total
            count = min(_CHUNK, length - progress.chunk_end)
            indices = self._order(epoch, range(start, total, stride)[:count])
            progress.chunk = iter(indices)
            progress.chunk_end += len(indices)
            yield progress.chunk

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order. Setting the epoch that was just loaded keeps the loaded position."""
        epoch = signed("epoch", epoch)
        if epoch != self.epoch:
            self.epoch, self._progress = epoch, _Progress()
        self._epoch_was_set = True

    def state_dict(self) -> dict[str, int]:
        """The epoch, how many indices this rank has yielded in it, and how they were dealt."""
        return {
            "epoch": self.epoch,
            "position": self._progress.position,
            "num_replicas": self.num_replicas,
            "skipped": self._progress.skipped,
        }

    def load_state_dict(self, state: dict[str, int]) -> None:
        """Makes the next pass go on from there, on this or any other number of ranks."""
        epoch = signed("epoch", state["epoch"])
        position = _at_least(0, "position", state["position"])
        replicas = _at_least(1, "num_replicas", state.get("num_replicas", self.num_replicas))
        skipped = _at_least(0, "skipped", state.get("skipped", 0))
        total = self._order_length()
        if position < self._share_of(total - skipped, replicas):
            progress = _Progress(*divmod(skipped + position * replicas, self.num_replicas))
        elif self._epoch_was_set and self.epoch > epoch:
            epoch, progress = self.epoch, _Progress()
        else:
            progress = _Progress(len(self))
        self.epoch, self._progress = epoch, progress


class RandomSampler(_ResumableSampler):
    """torch's `RandomSampler`, in constant memory and with a state to resume from.

    Each pass takes the next epoch until `set_epoch` is first called; then that alone decides.

    Args:
        data_source: Anything with a length.
        seed, seed2, options: An epoch's order is `permutation` with these and `step=epoch`.
        replacement, num_samples: As in torch.
        num_replicas, rank, drop_last: For a hand-written distributed loop, which then has to call
            `set_epoch`. Leave them out under Lightning and Accelerate, which share the data out
            themselves.

    >>> list(torchrand.data.RandomSampler(range(5), seed=1))
    [2, 0, 3, 4, 1]
    """

    def __init__(
        self,
        data_source: Sized,
        seed: int = 0,
        seed2: int = 0,
        *,
        replacement: bool = False,
        num_samples: int | None = None,
        options: Options | None = None,
        num_replicas: int | None = None,
        rank: int | None = None,
        drop_last: bool = False,
    ) -> None:
        if isinstance(seed, bool) or isinstance(seed2, bool):
            raise TypeError(
                f"torchrand: seeds must be integers, got seed={seed}, seed2={seed2}. Pass "
                "replacement and num_samples by name."
            )
        if not isinstance(replacement, bool):
            raise TypeError(f"torchrand: replacement must be a bool, got {replacement!r}")
        if num_samples is not None:
            num_samples = _at_least(1, "num_samples", num_samples)
            _at_least(1, "len(data_source)", len(data_source))
        self.data_source = data_source
        self.seed, self.seed2 = seed_pair(seed, seed2, options)
        self.replacement, self._num_samples, self.drop_last = replacement, num_samples, drop_last
        self.num_replicas = _at_least(
            1, "num_replicas", 1 if num_replicas is None else num_replicas
        )
        if rank is None and self.num_replicas == 1:
            rank = 0
        if rank is None and torch.distributed.is_available() and torch.distributed.is_initialized():
            rank = torch.distributed.get_rank()
        if rank is None or not 0 <= rank < self.num_replicas:
            raise ValueError(
                f"torchrand: rank={rank} must lie in [0, num_replicas), for "
                f"num_replicas={num_replicas}"
            )
        self.rank = rank
        self._start(counts_epochs=num_replicas is None)

    @property
    def num_samples(self) -> int:
        """For all ranks together."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def _source(self) -> object:
        return self.data_source

    def _order_length(self) -> int:
        return self.num_samples

    def _order(self, epoch: int, places: range) -> list[int]:
        key, n = _key(self.seed, self.seed2, epoch), len(self.data_source)
        if not self.replacement:
            return _shuffled(key, n, places)
        # The places are one column of a table with a column for each rank.
        row, column = divmod(places.start, places.step)
        window = [row + len(places), places.step], [row, column]
        drawn = native._uniform(key, [len(places), 1], torch.int64, 0, None, n, None, *window)
        return drawn.flatten().tolist()


class DistributedSampler(_ResumableSampler, torch.utils.data.DistributedSampler[int]):
    """torch's `DistributedSampler`, with `RandomSampler`'s orders and a state to resume from.

    Call `set_epoch` before each epoch, as Lightning does, or all get the same order.

    Args:
        dataset: Anything with a length.
        num_replicas, rank: By default those of the process group.
        shuffle, seed: Whether to shuffle, and with which 64-bit seed.
        drop_last: Whether to drop a remainder instead of padding it.

    >>> list(torchrand.data.DistributedSampler(range(6), num_replicas=2, rank=0, seed=1))
    [2, 5, 1]
    """

    def __init__(
        self,
        dataset: Any,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        super().__init__(dataset, num_replicas, rank, shuffle, signed("seed", seed), drop_last)
        self._start(counts_epochs=False)

    def _source(self) -> object:
        return self.dataset

    def _order_length(self) -> int:
        return len(self.dataset)  # type: ignore[arg-type]

    def _order(self, epoch: int, places: range) -> list[int]:
        if not self.shuffle:
            return list(places)
        return _shuffled(_key(self.seed, 0, epoch), self._order_length(), places)


def _at_least(least: int, name: str, value: int) -> int:
    value = signed(name, value)
    if value < least:
        raise ValueError(f"torchrand: {name}={value} must be at least {least}")
    return value


def _key(seed: int, seed2: int, epoch: int) -> torch.Tensor:
    return native._make_key(torch.empty(0, device="cpu"), seed, seed2, epoch)


def _shuffled(key: torch.Tensor, n: int, places: range) -> list[int]:
    """An order longer than n goes round again, each time in a permutation of its own."""
    round_number, start = divmod(places.start, n)
    key[2] = round_number << 8  # a permutation reads fewer blocks than this
    count = min(len(places), len(range(start, n, places.step)))
    return native._permutation(key, n, start, count, places.step, torch.int64).tolist()
