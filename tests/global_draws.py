"""Draws from the global generators, alone and as a data set."""

import random

import numpy as np
import torch

import torchrand as tr


def draws():
    """A row for each generator. Each begins with, and leaves behind, a cached Gaussian."""
    return [
        [torch.randn((), dtype=torch.float64).item(), torch.rand((), dtype=torch.float64).item()],
        [random.gauss(0, 1), random.random()],
        [np.random.standard_normal(), np.random.random()],
    ]


def draws_in(*seeds):
    with tr.seeded(*seeds):
        return draws()


def seed_globally(seed=0):
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)


class Draws(torch.utils.data.Dataset):
    def __init__(self, length=6):
        self.length = length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        if index >= self.length:
            raise IndexError(index)
        return torch.tensor(draws(), dtype=torch.float64)


def items_of(seed, epoch, indices=range(6)):
    """What a SeededDataset over Draws must give."""
    return torch.tensor([draws_in(seed, epoch, index) for index in indices], dtype=torch.float64)
