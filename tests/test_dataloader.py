"""Workers and epochs never repeat each other, and torch.manual_seed reproduces a run."""

import pytest
import torch
from helpers import assert_same
from models import MODELS

import torchrand as tr

pytestmark = pytest.mark.slow


class Draws(torch.utils.data.Dataset):
    def __init__(self, modules):
        self.modules = modules

    def __len__(self):
        return 8

    def __getitem__(self, index):
        x = torch.arange(1.0, 401).view(20, 20)
        large = tr.uniform([200_000], step=index)  # would use threads
        return torch.cat([module(x).flatten(1) for module in self.modules]), large[-1]


@pytest.mark.parametrize(
    ("start", "persistent", "convert"),
    [
        ("fork", False, None),
        ("fork", True, None),
        ("fork", False, torch.jit.script),
        ("spawn", True, None),
    ],
)
def test_no_repeats(start, persistent, convert):
    torch.set_num_threads(2)
    tr.uniform([1_000_000])  # the parent's thread pool exists before the fork
    modules = [MODELS[0](0)] + [model(seed) for model in MODELS[1:] for seed in (0, 1)]
    dataset = Draws(list(map(convert, modules)) if convert else modules)

    def two_epochs():
        torch.manual_seed(1)
        loader = torch.utils.data.DataLoader(
            dataset,
            2,
            num_workers=2,
            multiprocessing_context=start,
            persistent_workers=persistent,
            timeout=120,
        )
        return [torch.cat(parts) for parts in zip(*loader, *loader)]

    draws, by_step = two_epochs()
    for op in draws.unbind(1):
        assert len(op.unique(dim=0)) == 16
    assert_same(by_step, tr.uniform((8, 200_000), step=torch.arange(8))[:, -1].repeat(2))
    assert_same(two_epochs()[0], draws)
    assert all(
        buffer == 0 for m in dataset.modules for name, buffer in m.named_buffers() if "step" in name
    )
