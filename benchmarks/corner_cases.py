"""Layouts and arguments that could be slow, each against the same job in its easiest form."""

from collections.abc import Iterator
from functools import partial

import torch
from cases import Case, Race, shuffled
from torch import Tensor

import torchrand as tr


def along_columns(shape: tuple[int, int]) -> Race:
    x = torch.rand(shape)
    ours = {"function": partial(tr.shuffle, x, 0, True)}
    return Race(x.numel(), ours, {}, partial(tr.shuffle, x.T.contiguous(), 1, True))


def with_means(op: str, shape: tuple[int, int], means: Tensor, easiest: Tensor) -> Race:
    rest = (1.0, -1.0, 2.0) if op == "parameterized_truncated_normal" else (2.0,)
    ours, floor = (partial(getattr(tr, op), shape, given, *rest) for given in (means, easiest))
    return Race(shape[0] * shape[1], {"function": ours}, {}, floor)


def transposed(op: str, side: int) -> Race:
    means = torch.rand(side, side)
    return with_means(op, (side, side), means.T, means)


def for_each_column(op: str, shape: tuple[int, int]) -> Race:
    return with_means(op, shape, torch.rand(1, shape[1]), torch.rand(shape[0], 1))


def requiring_grad(op: str, varied: tuple[int, int]) -> Race:
    means = torch.rand(varied)
    return with_means(op, (1000, 1000), means.clone().requires_grad_(), means)


def step_for_each_sample(length: int) -> Race:
    steps = torch.randperm(1_000_000 // length)
    shape = (len(steps), length)
    ours = {"function": partial(tr.uniform, shape, seed=1, step=steps)}
    return Race(len(steps) * length, ours, {}, partial(torch.rand, shape))


def corner_cases() -> Iterator[Case]:
    for shape in [(1024, 1024), (256, 4096), (3001, 333)]:
        yield Case(
            f"corner: shuffle each column of {shape}", partial(along_columns, shape), None, 2.5
        )
    for shape in [(1000, 1000), (1024, 1024), (4096, 4096)]:
        yield Case(f"shuffle transposed {shape}", lambda s=shape: shuffled(torch.rand(s).T), 1.5)
    for op in ("truncated_normal", "parameterized_truncated_normal"):
        name = f"corner: {op.removesuffix('_truncated_normal')}"
        for side in (1024, 4096):
            yield Case(f"{name}, transposed means {side}", partial(transposed, op, side), None, 1.5)
        for shape in [(1000, 1000), (4096, 256)]:
            build = partial(for_each_column, op, shape)
            yield Case(f"{name}, means for each column of {shape}", build, None, 1.5)
        for varied in [(1000, 1), (1000, 1000)]:
            build = partial(requiring_grad, op, varied)
            yield Case(f"{name}, means {varied} that require grad", build, None, 1.2)
    for length, target in [(1, 1.5), (3, 1), (4, 1), (17, 1)]:
        yield Case(
            f"corner: a step for each row of {length}",
            partial(step_for_each_sample, length),
            None,
            target,
        )
