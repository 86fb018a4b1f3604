import numpy as np
import pytest
import reference
import torch
from helpers import FLOATS, INTEGERS, SIGNIFICANCE, assert_same
from scipy import stats

import torchrand as tr


def test_follows_the_documented_words(backend):
    expected = [reference.is_below(0.3, "coin", i, 5) for i in range(100)]
    assert tr.bernoulli([100], 0.3, device=backend, seed=5).tolist() == expected


@pytest.mark.sanitize
@pytest.mark.parametrize("dtype", [torch.bool, torch.float64])
def test_later_levels_decide_a_tie(backend, dtype):
    """Each p is an element's own fraction, to as many bits as a float64 holds, or its neighbour."""
    fractions = [
        sum(reference.word("coin", 16, i, 5, level=k) / 2 ** (16 * k + 16) for k in range(4))
        for i in range(70)
    ]
    for p in (np.nextafter(fractions, 0), np.array(fractions), np.nextafter(fractions, 1)):
        expected = [reference.is_below(one, "coin", i, 5) for i, one in enumerate(p)]
        actual = tr.bernoulli([70], torch.tensor(p, device=backend), dtype, seed=5)
        assert actual.tolist() == expected
        assert tr.bernoulli([70], p[69], dtype, backend, seed=5)[69] == expected[69]
    assert all(expected)


def test_the_ends_hold_for_the_extreme_words(backend):
    keys = reference.keys_giving(np.array([0] * 8 + [2**16 - 1] * 8, np.uint16), "coin").to(backend)
    for p in (0, 1):
        assert (torch.ops.torchrand._bernoulli(keys, [2, 8], torch.bool, p) == p).all()


def test_a_tiny_tensor_p_never_hits_in_2e8_draws():
    out, p = torch.empty(2, 10**7, dtype=torch.bool), torch.tensor([1e-12, 1e-12])
    assert not any(tr.bernoulli_(out, p, step=step).numpy().any() for step in range(10))


@pytest.mark.parametrize("p", [1e-6, 2**-16, 0.1, 0.5, 1 - 1e-5])
def test_the_rate(p):
    n = 30_000_000
    hits = np.count_nonzero(tr.bernoulli([n], p, seed=1).numpy())
    assert stats.binomtest(hits, n, p).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_the_mask_does_not_depend_on_the_dtype(backend, dtype):
    p = torch.rand(33, dtype=torch.float64)
    mask = tr.bernoulli([33, 70], p, seed=1)
    assert mask.dtype == torch.bool
    assert_same(tr.bernoulli([33, 70], p, dtype, backend, seed=1), mask.to(dtype))
