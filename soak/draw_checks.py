"""Long statistical checks of the draws that models make, each with a broken twin that must fail."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from scipy import stats
from statistics_checks import FALSE_ALARM
from torch import Tensor

import torchrand as tr

CHUNK = 4_000_000


def verdict(name: str, p_values: list[float], broken: float) -> str:
    assert min(p_values) * len(p_values) > FALSE_ALARM > broken, (name, p_values, broken)
    return f"{name}: least p {min(p_values):.1e} of {len(p_values)}; broken: p {broken:.0e}"


def fit_by_cells(draw: Callable[[int], Tensor], law: stats.rv_continuous, chunks: int) -> float:
    """Chi-square over cells that halve in probability towards both ends."""
    tail = 2.0 ** -np.arange(22, 4, -1)
    cuts = np.concatenate([tail, np.arange(1, 16) / 16, 1 - tail[::-1]])
    edges = torch.tensor(law.ppf(cuts))
    counts = sum(
        torch.bucketize(draw(step).double(), edges).bincount(minlength=len(cuts) + 1)
        for step in range(chunks)
    )
    return stats.chisquare(counts, np.diff([0, *cuts, 1]) * chunks * CHUNK).pvalue


def check_normal_and_exponential() -> Iterator[str]:
    for op, law in [(tr.normal, stats.norm), (tr.exponential, stats.expon)]:
        p_values = [
            fit_by_cells(lambda step, d=dtype, op=op: op([CHUNK], dtype=d, step=step), law, 50)
            for dtype in (torch.float32, torch.float64)
        ]
        broken = fit_by_cells(lambda step, op=op: op([CHUNK], step=step) * 1.003, law, 10)
        yield verdict(f"{op.__name__}, 2e8 draws in each wide dtype", p_values, broken)


def check_bernoulli_and_dropout() -> Iterator[str]:
    def rate(draw: Callable[[int], Tensor], p: float, chunks: int = 500) -> float:
        hits = sum(np.count_nonzero(draw(step).numpy()) for step in range(chunks))
        return stats.binomtest(hits, chunks * CHUNK, p).pvalue

    def neighbours(mask: Tensor, lag: int, p: float) -> float:
        both = (mask.view(-1, 2, lag)[:, 0] & mask.view(-1, 2, lag)[:, 1]).flatten()
        return stats.binomtest(int(both.sum()), len(both), p * p).pvalue

    ones, chances = torch.ones(CHUNK), [1e-8, 2**-16 / 3, 0.1, 0.5, 1 - 1e-7]
    p_values = [rate(lambda step, p=p: tr.bernoulli([CHUNK], p, step=step), p) for p in chances]
    p_values += [
        rate(lambda step, p=p: tr.dropout(ones, p, step=step) == 0, p, 50) for p in chances
    ]
    p_values += [neighbours(tr.bernoulli([CHUNK], 0.3, seed=lag), lag, 0.3) for lag in (1, 2, 4, 8)]
    broken = rate(lambda step: tr.uniform([CHUNK], step=step) < 1e-8, 1e-8)
    yield verdict("rates over up to 2e9 draws, and neighbours", p_values, broken)


def check_choices() -> Iterator[str]:
    def fit(indices: Tensor, weights: Tensor) -> float:
        counts = indices.flatten().bincount(minlength=len(weights))
        return stats.chisquare(
            counts, weights.double() / weights.double().sum() * counts.sum()
        ).pvalue

    p_values = []
    for n in (2, 48, 49, 1024, 1025, 50_257):
        weights = tr.exponential([n], seed=n) + 0.1
        p_values.append(fit(tr.multinomial(weights, 10 * CHUNK, True, seed=1), weights))
        p_values.append(fit(tr.categorical(weights.log().expand(400_000, n), seed=2), weights))
    broken = fit(tr.multinomial(weights**1.02, 10 * CHUNK, True, seed=1), weights)
    yield verdict("with replacement", p_values, broken)

    few, orders = [1, 2, 3, 10, 0.2], list(itertools.permutations(range(5), 3))
    chances = torch.tensor(
        [
            math.prod(
                few[i] / (sum(few) - sum(few[j] for j in order[:k])) for k, i in enumerate(order)
            )
            for order in orders
        ]
    )
    numbers = torch.zeros(5, 5, 5, dtype=torch.int64)
    numbers[tuple(zip(*orders))] = torch.arange(len(orders))
    rows = torch.tensor(few).expand(CHUNK, -1)
    p_values = [fit(numbers[tr.multinomial(rows, 3, seed=1).unbind(1)], chances)]
    weights = tr.exponential([300], seed=1) + 0.1
    p_values.append(fit(tr.multinomial(weights.expand(400_000, -1), 9, seed=1)[:, 0], weights))
    by_uniform_times = (tr.uniform(rows.shape, seed=1) / rows).argsort()[:, :3]
    yield verdict(
        "without replacement", p_values, fit(numbers[by_uniform_times.unbind(1)], chances)
    )
