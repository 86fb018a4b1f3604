"""Augments each image in the same way whatever the batch size, order or number of workers."""

import random

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

import torchrand


class Photos(Dataset):
    """Knows nothing of seeds or epochs, and draws from three libraries, as stock transforms do."""

    def __init__(self, images: Tensor) -> None:
        self.images = images

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        image = self.images[index] * np.random.uniform(0.8, 1.2)
        if random.random() < 0.5:
            image = image.flip(-1)
        image = image[torch.randperm(3)]
        # Noise that cannot leave [0, 1], with no pile of clipped pixels at the ends.
        return torchrand.parameterized_truncated_normal(image.shape, image, 0.05, 0, 1), index


def one_pass(loader: DataLoader) -> Tensor:
    """The augmented images, back in the data set's order."""
    images, indices = (torch.cat(parts) for parts in zip(*loader))
    return images[indices.argsort()]


if __name__ == "__main__":
    dataset = torchrand.data.SeededDataset(Photos(torch.rand(20, 3, 32, 32)), seed=1)

    # Our sampler tells the data set the epoch of each pass, and the workers follow.
    sampler = torchrand.data.RandomSampler(dataset, seed=2)
    loader = DataLoader(dataset, 7, sampler=sampler, num_workers=2, persistent_workers=True)
    first, second = one_pass(loader), one_pass(loader)

    # With any other sampler, set the epoch yourself.
    dataset.set_epoch(0)
    again = one_pass(DataLoader(dataset, 4, shuffle=True))

    print("same in other batches and workers:", first.equal(again))
    print("same in the next epoch:", first.equal(second))
