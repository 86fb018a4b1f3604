"""`data.SeededDataset`, and how a sampler's epoch finds it."""

import copy
from typing import Any, SupportsIndex, TypeVar

from torch.utils.data import ConcatDataset, Dataset, IterableDataset, StackDataset, Subset

from torchrand import _compat
from torchrand._seeded import seeded
from torchrand._shared_epoch import SharedEpoch
from torchrand.options import _as_integer, signed

Item = TypeVar("Item", covariant=True)


class SeededDataset(Dataset[Item]):
    """Reads item i of `dataset` inside `seeded(seed, epoch, i)`.

    So any transform gives a sample the same augmentation whatever the batch, order, workers or
    ranks. Other public attributes, such as `classes` or `transform`, are those of `dataset`.

    Args:
        dataset: Anything that is indexed by integers.
        seed: Any 64-bit integer, 0 included.
        epoch: An epoch that samplers leave alone, as for validation. Without it, `set_epoch` or
            one of torchrand's samplers has to set one before the first read.

    Returns:
        A data set of the same length.

    >>> class Noise:
    ...     def __getitem__(self, index):
    ...         return torch.rand(3)
    >>> noise = torchrand.data.SeededDataset(Noise(), seed=1)
    >>> noise.set_epoch(0)
    >>> noise[5].equal(noise[5]), noise[5].equal(noise[6])
    (True, False)
    """

    def __init__(self, dataset: Dataset[Item], seed: int = 0, epoch: int | None = None) -> None:
        if isinstance(dataset, IterableDataset) or not hasattr(dataset, "__getitem__"):
            raise TypeError(
                f"torchrand: dataset must be indexed by integers, got {type(dataset).__name__}. "
                "In a stream, put `with torchrand.seeded(seed, epoch, sample_id):` around each "
                "sample's transform."
            )
        self.dataset, self.seed = dataset, signed("seed", seed)
        self._follows_samplers = epoch is None
        self._epoch = SharedEpoch(None if epoch is None else signed("epoch", epoch))

    @property
    def epoch(self) -> int | None:
        """The epoch that items are read in, or None before one is set."""
        return self._epoch.get()

    @epoch.setter
    def epoch(self, epoch: int) -> None:
        self.set_epoch(epoch)

    def set_epoch(self, epoch: int) -> None:
        """Sets the epoch, in running workers too, so call it between passes.

        Args:
            epoch: Any 64-bit integer. It also goes to `dataset.set_epoch`, if there is one.
        """
        epoch = signed("epoch", epoch)
        if not self._follows_samplers and _compat.is_called_by_accelerates_loader():
            return
        self._epoch.set(epoch)
        pass_epoch_on(self.dataset, epoch)
        if hasattr(self.dataset, "set_epoch") and not isinstance(self.dataset, SeededDataset):
            self.dataset.set_epoch(epoch)

    def __len__(self) -> int:
        return len(self.dataset)  # type: ignore[arg-type]

    # There is no __getitems__, since a batch read in one go could not be seeded item by item.
    def __getitem__(self, index: SupportsIndex) -> Item:
        place, epoch = _as_integer("index", index), self._epoch.get()
        if epoch is None:
            raise RuntimeError(
                "torchrand: this SeededDataset has no epoch, so every epoch would be the same. "
                "Call set_epoch before each pass, give the data set to a sampler of "
                "torchrand.data, or pass epoch= to keep one."
            )
        if place < 0:
            place += len(self)
            if place < 0:
                raise IndexError(f"torchrand: index={index} is out of range for {len(self)} items")
        with seeded(self.seed, epoch, place):
            return self.dataset[place]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "dataset" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.dataset, name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Otherwise a new `transform` would read back as set, and never run.
        is_ours = name in ("dataset", "seed", "epoch") or name.startswith("_")
        if type(self) is SeededDataset and not is_ours and hasattr(self.dataset, name):
            setattr(self.dataset, name, value)
        else:
            super().__setattr__(name, value)

    def __copy__(self) -> "SeededDataset[Item]":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _epoch=copy.copy(self._epoch))
        return twin


def pass_epoch_on(dataset: object, epoch: int) -> None:
    """Gives a sampler's epoch to each `SeededDataset` in `dataset` that was built without one."""
    if isinstance(dataset, SeededDataset):
        if dataset._follows_samplers:
            dataset._epoch.set(epoch)
        pass_epoch_on(dataset.dataset, epoch)
    elif isinstance(dataset, Subset):
        pass_epoch_on(dataset.dataset, epoch)
    elif isinstance(dataset, (ConcatDataset, StackDataset)):
        parts = dataset.datasets
        for part in parts.values() if isinstance(parts, dict) else parts:
            pass_epoch_on(part, epoch)
