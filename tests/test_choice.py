"""categorical and multinomial."""

import itertools
import math

import numpy as np
import pytest
import reference
import torch
from helpers import FLOATS, SIGNIFICANCE, assert_same
from scipy import stats

import torchrand as tr


def fit(indices, weights):
    counts, weights = np.bincount(indices.flatten(), minlength=len(weights)), np.asarray(weights)
    assert not counts[weights == 0].any()
    counts, weights = counts[weights > 0], weights[weights > 0]
    return stats.chisquare(counts, weights / weights.sum() * counts.sum()).pvalue


@pytest.mark.sanitize
@pytest.mark.parametrize(("n", "samples"), [(1, 3), (7, 40), (300, 2), (2500, 3), (2500, 60)])
def test_follows_the_documented_streams(backend, n, samples):
    weights = torch.randint(0, 9, (2, n)).double()
    weights[:, -1] = 8
    rows, distinct = weights.tolist(), min(samples, int(weights.count_nonzero(1).min()))
    expected = [
        reference.chosen(row, range(r * samples, (r + 1) * samples), 4)
        for r, row in enumerate(rows)
    ]
    for dtype in (torch.float32, torch.float64, torch.int8):
        assert (
            tr.multinomial(weights.to(backend, dtype), samples, True, seed=4).tolist() == expected
        )
    assert tr.categorical(weights.log().to(backend), samples, seed=4).tolist() == expected
    expected = [reference.race_order(row, r * n, 4)[:distinct] for r, row in enumerate(rows)]
    assert tr.multinomial(weights.to(backend), distinct, seed=4).tolist() == expected


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "shape", [(5,), (700, 3), (8200, 40), (3, 33), (2, 2, 257), (9, 1031), (2, 9000), (70_001,)]
)
def test_backends_threads_and_strides_agree(backend, dtype, shape):
    def draws(x):
        return [
            tr.categorical(x, seed=1),
            tr.categorical(x, min(5000, 200_000 // x[..., 0].numel()), seed=1),
            tr.multinomial(x.abs(), 2, True, seed=1),
            tr.multinomial(x.abs() + 1, shape[-1] // 3 + 2, seed=1),
            *(tr.multinomial(x.abs() + 1, min(k, shape[-1]), seed=1) for k in (3, 1000)),
        ]

    x, chosen = (3 * torch.randn(*shape, 2)).to(backend, dtype)[..., 0], tr.cpu_target()
    tr.set_cpu_target("scalar"), torch.set_num_threads(1)
    expected = draws(x.cpu().contiguous())
    tr.set_cpu_target(chosen), torch.set_num_threads(3)
    assert_same(draws(x), expected)


def test_shapes():
    x = torch.ones(2, 3, 4)
    assert tr.categorical(x).shape == (2, 3) and tr.categorical(x[0, 0]).shape == ()
    assert tr.categorical(x, 5).shape == (2, 3, 5) and tr.categorical(x[:0], 5).shape == (0, 3, 5)
    for weights in (x[0], x[0, 0]):
        assert tr.multinomial(weights, 2).shape == torch.multinomial(weights, 2).shape
    assert tr.multinomial(x, 0).shape == (2, 3, 0)
    assert tr.categorical(x.requires_grad_()).dtype == torch.int64


def test_the_distributions():
    weights = torch.tensor([0, 1, 2, 0, 7, 0.01, 30, 0])
    rows = weights.expand(200_000, -1)
    for indices in (
        tr.categorical(weights.log() + 50, 200_000, seed=1),
        tr.categorical(rows.log(), seed=2),
        tr.multinomial(rows, 1, step=torch.arange(200_000)),
        tr.multinomial(rows, 2, seed=1)[:, 0],
    ):
        assert (
            fit(indices, weights.double()) > SIGNIFICANCE > fit(indices, weights.double() ** 1.02)
        )


def test_whole_orders_without_replacement():
    weights, orders = [1, 2, 3, 10], list(itertools.permutations(range(4), 3))
    chances = [
        math.prod(
            weights[i] / (16 - sum(weights[j] for j in order[:k])) for k, i in enumerate(order)
        )
        for order in orders
    ]
    drawn = tr.multinomial(torch.tensor(weights).expand(300_000, -1), 3, seed=1)
    numbers = torch.zeros(4, 4, 4, dtype=torch.int64)
    numbers[tuple(zip(*orders))] = torch.arange(24)
    assert fit(numbers[drawn.unbind(1)], chances) > SIGNIFICANCE


def test_extreme_rows(backend):
    most = torch.finfo(torch.float32).max
    for row in ([-most] * 3, [most, -most, most, most], [-math.inf, 1e-45, 0, -0.0]):
        logits = torch.tensor(row, device=backend)
        assert (
            fit(tr.categorical(logits, 3000, seed=1).cpu(), logits.cpu().double().softmax(0))
            > SIGNIFICANCE
        )
    weights = torch.tensor(
        [5e-324, 1e-310, 0, 1e308, 1e-200, 1], dtype=torch.float64, device=backend
    )
    assert tr.multinomial(weights, 5, seed=1).tolist() == [3, 5, 4, 1, 0]
    assert tr.multinomial(weights[:3], 9, True, seed=1).tolist() == [1] * 9


def test_the_extreme_words_draw_no_weight_of_0(backend):
    keys = reference.keys_giving(np.array([0, 2**64 - 1], np.uint64), "choice")[0].to(backend)
    weights = torch.nn.functional.pad(torch.rand(400, device=backend) + 1, (300, 300))
    assert torch.ops.torchrand._multinomial(weights, keys, 2, True).tolist() == [300, 699]


def test_a_long_row_keeps_its_small_weights(device):
    weights = torch.tensor([3.0, 1.0], device=device).repeat_interleave(6_000_000)
    ones = int((tr.multinomial(weights, 100_000, True, seed=1) >= 6_000_000).sum())
    assert stats.binomtest(ones, 100_000, 0.25).pvalue > SIGNIFICANCE


def test_more_than_2_to_the_24_classes(device):
    weights = torch.zeros(2**24 + 1, device=device)
    weights[-2:] = 1
    assert set(tr.categorical(weights.log(), 40, seed=1).tolist()) == {2**24 - 1, 2**24}
    assert set(tr.multinomial(weights, 2, seed=1).tolist()) == {2**24 - 1, 2**24}


def test_a_row_draws_the_same_alone_and_in_any_batch(backend):
    logits = torch.randn(5, 3000).to(backend)
    alone = [tr.categorical(row, seed=seed, step=7) for seed, row in enumerate(logits)]
    assert_same(
        tr.categorical(logits.flip(0), seed=[4, 3, 2, 1, 0], step=7).flip(0), torch.stack(alone)
    )
    padded = torch.nn.functional.pad(logits, (0, 500), value=-math.inf)
    assert_same(tr.categorical(padded, seed=range(5), step=7), torch.stack(alone))


@pytest.mark.parametrize("replacement", [False, True])
def test_a_window_is_a_slice_of_the_whole(backend, replacement):
    x = torch.rand(4, 5, 9, device=backend)
    key = torch.ops.torchrand._make_key(x, 1, 0, 0)
    part = torch.ops.torchrand._multinomial(x[1:, 2:4], key, 3, replacement, x.shape, [1, 2, 0])
    assert_same(part, tr.multinomial(x, 3, replacement, seed=1)[1:, 2:4])
