"""Whole jobs, each with torchrand and with plain torch."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from cases import Case, Race
from timing import Work
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

import torchrand as tr


def patched(work: Work) -> Work:
    def run() -> None:
        tr.patch_torch()
        try:
            work()
        finally:
            tr.unpatch_torch()

    return run


def encoder(width: int, layers: int) -> nn.Module:
    heads = width // 64
    blocks = (
        nn.TransformerEncoderLayer(width, heads, 4 * width, batch_first=True) for _ in range(layers)
    )
    return nn.Sequential(nn.Embedding(32_000, width), *blocks)


def building() -> Race:
    build = partial(encoder, 512, 6)
    weights = sum(map(torch.numel, build().parameters()))
    return Race(weights, {"patched": patched(build)}, {"torch": build})


def training() -> Race:
    model, tokens = encoder(128, 2)[1:], torch.randn(16, 128, 128)
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)

    def step() -> None:
        optimiser.zero_grad()
        model(tokens).square().mean().backward()
        optimiser.step()

    return Race(tokens.numel(), {"patched": patched(step)}, {"torch": step})


class NoisyCrops(Dataset[Tensor]):
    image = torch.rand(3, 256, 256)

    def __len__(self) -> int:
        return 64

    def __getitem__(self, index: int) -> Tensor:
        top, left = torch.randint(32, [2]).tolist()
        crop = self.image[:, top : top + 224, left : left + 224]
        crop = crop.flip(-1) if torch.rand(()) < 0.5 else crop
        return crop * torch.empty(()).uniform_(0.8, 1.2) + 0.05 * torch.randn_like(crop)


def loading() -> Race:
    def one_pass(dataset: Dataset[Tensor]) -> Work:
        return lambda: sum(map(len, DataLoader(dataset, 16, shuffle=True)))

    seeded = one_pass(tr.data.SeededDataset(NoisyCrops(), epoch=0))
    ours = {"SeededDataset": seeded, "SeededDataset, patched": patched(seeded)}
    return Race(64 * 3 * 224 * 224, ours, {"torch": one_pass(NoisyCrops())})


def generating() -> Race:
    requests, length, vocabulary = 8, 16, 50_257
    embedding, head = torch.randn(vocabulary, 16), torch.randn(16, vocabulary) / 2
    seeds = torch.arange(requests)

    def generate(sample: Callable[[Tensor, int], Tensor]) -> None:
        tokens = seeds
        for position in range(length):
            tokens = sample(embedding[tokens] @ head / 0.8, position)

    theirs = partial(generate, lambda logits, _: logits.softmax(-1).multinomial(1)[:, 0])
    ours = partial(generate, lambda logits, step: tr.categorical(logits, seed=seeds, step=step))
    return Race(
        requests * length * vocabulary,
        {"function": ours, "patched": patched(theirs)},
        {"torch": theirs},
    )


def job_cases() -> Iterator[Case]:
    yield Case("job: building a model", building)
    yield Case("job: a training step with dropout", training)
    yield Case("job: an augmenting loader", loading)
    yield Case("job: sampling tokens", generating)
