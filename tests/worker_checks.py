"""What has to hold in the workers of any loader."""

import functools

import torch
from helpers import assert_same
from models import MODULE_MODELS, Functions, Modules

import torchrand as tr

CONVERT = {
    "eager": lambda module: module,
    "scripted": lambda module: torch.jit.script(module),
    # This back end runs each module on a copy of its buffer.
    "compiled": lambda module: torch.compile(module, backend="aot_eager", fullgraph=True),
}


class Draws(torch.utils.data.Dataset):
    """Converts its modules on first use, since a converted one cannot be sent to a worker."""

    def __init__(self, form):
        self.form = form
        self.modules = [Functions(0)] + [model(seed) for model in MODULE_MODELS for seed in (0, 1)]
        self.modules = self.modules[2:3] if form == "compiled" else self.modules
        self.modules.append(Modules(1))  # the twin of one above

    @functools.cached_property
    def converted(self):
        return list(map(CONVERT[self.form], self.modules))

    def __len__(self):
        return 8

    def __getitem__(self, index):
        x = torch.arange(1.0, 401).view(20, 20)
        *draws, twin = [module(x).flatten(1) for module in self.converted]
        assert any(draw.equal(twin) for draw in draws), "equal modules fell out of step"
        assert not self.steps().any()
        return torch.cat(draws), tr.uniform([200_000], step=index)[-1]  # would use threads

    def steps(self):
        buffers = [pair for module in self.modules for pair in module.named_buffers()]
        return torch.stack([buffer for name, buffer in buffers if name.endswith("step")])


def check_no_repeats(loader_class, start, persistent, form, **settings):
    """Workers and epochs never repeat each other, and torch.manual_seed reproduces a run."""
    torch.set_num_threads(2)
    tr.uniform([1_000_000])  # the parent's thread pool exists before the fork
    dataset = Draws(form)

    def two_epochs():
        torch.manual_seed(1)
        loader = loader_class(
            dataset,
            2,
            num_workers=2,
            multiprocessing_context=start,
            persistent_workers=persistent,
            timeout=240,
            **settings,
        )
        return [torch.cat(parts) for parts in zip(*list(loader), *list(loader))]

    draws, by_step = two_epochs()
    for op in draws.unbind(1):
        assert len(op.unique(dim=0)) == 16
    assert_same(by_step, tr.uniform((8, 200_000), step=torch.arange(8))[:, -1].repeat(2))
    if form == "eager":
        assert_same(two_epochs()[0], draws)
    assert not dataset.steps().any()
