"""Stock transforms give each sample the same pixels, however it is loaded."""

import random

import numpy as np
import pytest
import torch
from helpers import assert_same
from PIL import Image, ImageEnhance
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.transforms import v2

import torchrand as tr

ITEMS = 12
PICTURE = Image.fromarray(np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8))


def brighten_by_python(image):
    return ImageEnhance.Brightness(image).enhance(random.gauss(1, 0.2))


def add_noise_by_numpy(image):
    pixels = np.asarray(image)
    return Image.fromarray(np.random.normal(pixels, 9).clip(0, 255).astype(np.uint8))


# Each is applied alone as well, so that none can hide that another has stopped varying.
TRANSFORMS = [
    transforms.RandomResizedCrop(16),
    transforms.RandAugment(4),
    v2.RandomResizedCrop(16),
    v2.RandAugment(4),
    brighten_by_python,
    add_noise_by_numpy,
]


class Pictures(torch.utils.data.Dataset):
    def __len__(self):
        return ITEMS

    def __getitem__(self, index):
        views = [transform(PICTURE) for transform in [*TRANSFORMS, v2.Compose(TRANSFORMS)]]
        return np.stack(views), index


def two_epochs(batch_size, order, **workers):
    """[epoch, item, transform, ...]. With no order, torch shuffles and we call set_epoch."""
    dataset = tr.data.SeededDataset(Pictures(), seed=1)
    sampler = tr.data.RandomSampler(dataset, order) if order else None
    loader = DataLoader(dataset, batch_size, shuffle=not order, sampler=sampler, **workers)
    epochs = []
    for epoch in range(2):
        if not order:
            dataset.set_epoch(epoch)
        pixels, indices = (torch.cat(parts) for parts in zip(*loader))
        epochs.append(pixels[indices.argsort()])
    return torch.stack(epochs)


@pytest.fixture(autouse=True, params=["patch off", "patch on"])
def either_switch(request):
    if request.param == "patch on":
        tr.patch_torch()


def test_other_pixels_for_each_sample_and_epoch():
    *alone, together = two_epochs(ITEMS, order=1).unbind(2)
    assert len(together.flatten(0, 1).unique(dim=0)) == 2 * ITEMS
    for first, second in alone:  # a transform with few outcomes may repeat one by chance
        assert len(first.unique(dim=0)) > ITEMS / 2
        assert (first != second).flatten(1).any(1).sum() > ITEMS / 2


# Spawned workers that do not persist start as the persistent ones do, and cost twice as much.
@pytest.mark.parametrize(
    ("start", "persistent", "batch_size", "order"),
    [
        (None, False, 5, None),
        ("fork", False, 1, 2),
        ("fork", False, 4, None),
        ("fork", True, 5, 3),
        ("fork", True, 2, None),
        ("spawn", True, 3, 4),
    ],
)
def test_the_same_pixels_however_they_are_loaded(start, persistent, batch_size, order):
    expected = two_epochs(ITEMS, order=1)
    workers = {"multiprocessing_context": start, "persistent_workers": persistent}
    assert_same(two_epochs(batch_size, order, num_workers=2 if start else 0, **workers), expected)
