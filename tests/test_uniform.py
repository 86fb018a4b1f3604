import math
from fractions import Fraction

import numpy as np
import pytest
import reference
import torch
from helpers import FLOATS, SIGNIFICANCE, assert_same
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

import torchrand as tr


def extremes(dtype, low, high, device="cpu"):
    top = 2 ** reference.word_bits(dtype) - 1
    return reference.sample_from_words("uniform", [0, top] * 2, dtype, low, high, device=device)[:2]


def below(value, dtype):
    return torch.tensor(value, dtype=dtype).nextafter(torch.tensor(-math.inf, dtype=dtype)).item()


@pytest.mark.parametrize("dtype", FLOATS)
def test_ends_of_the_range(backend, dtype):
    assert_same(extremes(dtype, 0, 1, backend), torch.tensor([0, below(1, dtype)], dtype=dtype))
    assert extremes(dtype, 100, 101, backend).tolist() == [100, below(101, dtype)]
    assert extremes(dtype, -101, -100, backend).tolist() == [-101, below(-100, dtype)]


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_widest_range_stays_finite_and_uniform(backend, dtype):
    largest = torch.finfo(dtype).max
    x = tr.uniform([20_000], -largest, largest, dtype, backend, seed=1).double().cpu() / largest
    assert extremes(dtype, -largest, largest, backend).isfinite().all()
    assert stats.kstest(x, stats.uniform(-1, 2).cdf).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("start", [1.0, -1.0, 100.0, 0.0])
def test_each_value_is_as_likely_as_its_gap_is_wide(backend, dtype, start):
    edges = [start]
    for _ in range(5):
        edges.append(-below(-edges[-1], dtype))
    if start == 0:
        edges = [-edge for edge in reversed(edges[1:])] + edges
    x = tr.uniform([50_000], edges[0], edges[-1], dtype, backend, seed=1)
    values, counts = x.double().cpu().unique(return_counts=True)
    assert values.tolist() == edges[:-1]
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("dtype", FLOATS)
@given(st.floats(-6e4, 6e4), st.floats(-12, 4))
def test_inside_the_bounds_as_real_numbers_or_refused(dtype, low, log_width):
    high = min(low + 10**log_width, 65_504)
    first = torch.tensor(low, dtype=torch.float64).to(dtype).item()
    first = first if first >= low else -below(-first, dtype)
    assume(low != high)
    if first < high:
        least, greatest = extremes(dtype, low, high).tolist()
        assert first == least <= greatest < high
    else:
        with pytest.raises(ValueError, match=r"low=.* must be below high="):
            tr.uniform([4], low, high, dtype)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_values_are_float32_rounded_down(backend, dtype):
    for bounds in [(-3, 5), (-(2**-12), 2**-13)]:
        exact = tr.uniform([50_000], *bounds, seed=1)
        nearest = exact.to(dtype)
        lower = nearest.nextafter(torch.tensor(-math.inf, dtype=dtype))
        expected = torch.where(nearest.float() > exact, lower, nearest)
        assert torch.equal(tr.uniform([50_000], *bounds, dtype, backend, seed=1).cpu(), expected)


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        (torch.uint8, 0, 256),
        (torch.int8, -128, 127),
        (torch.int16, -7, 1000),
        (torch.int32, -(2**31), 2**31),
        (torch.int32, -(2**31), 2**31 - 1),
        (torch.int32, -5, 3 * 2**29),
        (torch.uint32, 1, 2**32),
        (torch.int64, -(2**63), 2**63 - 1),
        (torch.int64, 2**62 + 1, 2**62 + 4),
        (torch.int64, -3, 3 * 2**61),
    ],
)
def test_integers_scale_a_fraction_with_64_spare_bits(backend, dtype, low, high):
    width = reference.word_bits(dtype)

    def fraction(index):
        draws = range(1 + 64 // width)
        words = [reference.word("integer", width, index, seed=1, level=k) for k in draws]
        return sum(Fraction(word, 2 ** (width * (k + 1))) for k, word in enumerate(words))

    expected = [low + math.floor(fraction(i) * (high - low)) for i in range(200)]
    assert tr.uniform([200], low, high, dtype, backend, seed=1).tolist() == expected


def test_integers_have_no_modulo_bias():
    x = tr.uniform([90_000], 0, 3 * 2**30, torch.uint32, seed=1).long()
    assert stats.chisquare((x % 3).bincount()).pvalue > SIGNIFICANCE
    assert stats.chisquare((x >> 30).bincount()).pvalue > SIGNIFICANCE


def test_fractional_bounds_hold_the_integers_between_them():
    assert tr.uniform([500], -1.5, 2.0, torch.int32, seed=1).unique().tolist() == [-1, 0, 1]
    assert tr.uniform([500], 0.5, 2.5, torch.int32, seed=1).unique().tolist() == [1, 2]


def test_bounds_are_rounded_inwards_whatever_their_form():
    inward = [np.float32(0.1).item(), below(0.3, torch.float32)]
    exact = torch.tensor([[0.1] * 40, [0.3] * 40], dtype=torch.float64)
    expected = tr.uniform([40], *inward, seed=1)
    assert_same(tr.uniform([40], 0.1, 0.3, seed=1), expected)
    assert_same(tr.uniform([40], *exact, torch.float32, seed=1), expected)
    assert extremes(torch.float32, 2**24 + 1, 2**24 + 5).tolist() == [2**24 + 2, 2**24 + 2]


def test_shapes_dtypes_and_defaults():
    forms = [(2, 3), [2, 3], torch.Size([2, 3]), (np.int32(2), 3), np.array([2, 3])]
    for shape in [*forms, torch.tensor([2, 3])]:
        assert tr.uniform(shape).shape == (2, 3)
    for shape in (4, np.int64(4), torch.tensor(4)):
        assert tr.uniform(shape).shape == (4,)
    assert tr.uniform(()).shape == ()
    assert tr.uniform((), torch.zeros(1)).shape == ()
    assert tr.uniform((0, 3), torch.zeros(0)).shape == (0, 3)
    assert tr.uniform([2], torch.zeros(2).half(), torch.ones(2).bfloat16()).dtype == torch.float32
    assert tr.uniform([2], torch.tensor(0.0).double(), torch.ones(2)).dtype == torch.float64
    assert tr.uniform([2], 0, torch.tensor(5)).dtype == torch.float32
    assert_same(
        tr.uniform([9], np.float32(0.5), np.int8(2), seed=np.uint64(3)),
        tr.uniform([9], 0.5, 2, seed=3),
    )
    torch.set_default_dtype(torch.float64)
    try:
        assert tr.uniform([2]).dtype == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
