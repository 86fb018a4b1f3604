"""Augments each image in the same way whatever the batch size, order or number of workers."""

import functools

import torch
from torch import Tensor
from torch.utils.data import DataLoader, TensorDataset, default_collate

import torchrand

BRIGHTNESS, FLIP, NOISE, CHANNELS = 1, 2, 3, 4  # a seed for each draw


def augment(images: Tensor, ids: Tensor, epoch: int) -> Tensor:
    rng = {"seed2": epoch, "step": ids}  # row i depends on ids[i] alone
    each = (len(images), 1, 1, 1)
    images = images * torchrand.uniform(each, 0.8, 1.2, seed=BRIGHTNESS, **rng)
    images = torch.where(torchrand.uniform(each, seed=FLIP, **rng) < 0.5, images.flip(-1), images)
    images = torchrand.shuffle(images, dim=1, seed=CHANNELS, **rng)
    # Noise that cannot leave [0, 1], with no pile of clipped pixels at the ends.
    return torchrand.parameterized_truncated_normal(
        images.shape, images, 0.05, 0, 1, seed=NOISE, **rng
    )


def collate(samples: list[tuple[Tensor, Tensor]], epoch: int) -> tuple[Tensor, Tensor]:
    images, ids = default_collate(samples)
    return augment(images, ids, epoch), ids


def run_epoch(dataset: TensorDataset, epoch: int, batch_size: int, workers: int) -> Tensor:
    """The augmented images, back in the data set's order."""
    loader = DataLoader(
        dataset,
        batch_size,
        shuffle=True,
        num_workers=workers,
        collate_fn=functools.partial(collate, epoch=epoch),
    )
    images, ids = (torch.cat(parts) for parts in zip(*loader))
    return images[ids.argsort()]


if __name__ == "__main__":
    dataset = TensorDataset(torch.rand(20, 3, 32, 32), torch.arange(20))
    first = run_epoch(dataset, epoch=0, batch_size=4, workers=0)
    print("same in other batches and workers:", first.equal(run_epoch(dataset, 0, 7, workers=2)))
    print("same in the next epoch:", first.equal(run_epoch(dataset, 1, 4, workers=0)))
