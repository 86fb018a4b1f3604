import math
from fractions import Fraction

import accuracy
import numpy as np
import pytest
import reference
import torch
from helpers import FLOATS, SIGNIFICANCE, assert_same, load_data
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import torchrand as tr

CASES = load_data("truncated_normal.json")
BOUNDED = "parameterized_truncated_normal"


def parameters_of(case):
    return [float(case[name]) for name in ("mean", "std", "low", "high")]


@pytest.mark.parametrize(
    "case", CASES["samples"], ids=lambda c: str([c["dtype"], *parameters_of(c)])
)
def test_recorded_cases(device, case):
    n, dtype, parameters = 400_000, getattr(torch, case["dtype"]), parameters_of(case)
    x = tr.parameterized_truncated_normal([n], *parameters, dtype, device, seed=1).cpu()
    assert x.isfinite().all()
    assert parameters[2] <= x.min().item() <= x.max().item() <= parameters[3]
    sigmas = stats.norm.isf(SIGNIFICANCE)
    down, up = (x.nextafter(x.new_tensor(end)).double() for end in (-math.inf, math.inf))
    for p, quantile in zip(CASES["probabilities"], case["quantiles"]):
        noise = sigmas * math.sqrt(p * (1 - p) / n)
        assert (
            (up <= quantile).double().mean() - noise
            < p
            < (down <= quantile).double().mean() + noise
        )
    rounding = (up - down).max().item() / 2
    centred = x.double() - case["true_mean"]
    assert abs(centred.mean()) < sigmas * case["true_std"] / math.sqrt(n) + rounding
    assert abs(centred.std() - case["true_std"]) < 0.012 * case["true_std"] + rounding


@pytest.mark.parametrize(("dtype", "limit"), [(torch.float32, 1e-5), (torch.float64, 3e-14)])
@pytest.mark.parametrize("kind", reference.KINDS)
def test_generated_cases_against_mpmath(kind, dtype, limit):
    absolute, relative = accuracy.bounded_error(kind, dtype, sets=25)
    assert absolute < limit
    assert relative < 10 * limit


@pytest.mark.slow
def test_two_sigma_float32_for_every_word():
    for word in (-(2**31), -77, 0, 12_345_678, 2**31 - 1):
        exact = accuracy.two_sigma_truth(word, 32)
        assert accuracy.two_sigma_in_float64(word) == pytest.approx(float(exact), rel=1e-14)
    assert accuracy.two_sigma_float32_ulps() <= 8


def test_two_sigma_float64():
    assert accuracy.two_sigma_float64_ulps(600) <= 10


@pytest.mark.parametrize(("dtype", "reach"), [(torch.float32, 6.2), (torch.float64, 9)])
def test_tails_reach_far(backend, dtype, reach):
    words = [0, 2 ** reference.word_bits(dtype) - 1] * 2
    x = reference.sample_from_words(
        BOUNDED, words, dtype, 0, 1, -math.inf, math.inf, device=backend
    )
    assert -x[0] == x[1] > reach


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_values_are_float32_rounded_to_nearest(backend, dtype):
    for std in (1.0, 2.0**-14):
        for op, bounds in [(tr.truncated_normal, ()), (tr.parameterized_truncated_normal, (-1, 4))]:
            expected = op([50_000], 0, std, *bounds, seed=1).to(dtype)
            assert_same(op([50_000], 0, std, *bounds, dtype, backend, seed=1), expected)


float32s = st.floats(width=32, allow_nan=False, allow_infinity=False)
positive_float32s = float32s.map(abs).filter(bool)


def ends(op, dtype, *parameters):
    """The samples at the ends and the middle of the words, or None if the call is refused."""
    half = 2 ** (reference.word_bits(dtype) - 1)
    try:
        x = reference.sample_from_words(op, [0, half - 1, half, 2 * half - 1], dtype, *parameters)
    except ValueError as error:
        assert dtype.itemsize == 2 and " value " in str(error)
        return None
    assert x.isfinite().all()
    return x.tolist()


@pytest.mark.parametrize("dtype", FLOATS)
@settings(max_examples=300)
@given(mean=float32s, std=positive_float32s)
def test_within_two_std_as_real_numbers(dtype, mean, std):
    for value in ends("truncated_normal", dtype, mean, std) or []:
        assert abs(Fraction(value) - Fraction(mean)) <= 2 * Fraction(std)


@pytest.mark.parametrize("dtype", FLOATS)
@settings(max_examples=600)
@given(data=st.data())
def test_any_valid_parameters_give_finite_values_in_bounds(dtype, data):
    numbers = st.floats(width=reference.word_bits(dtype), allow_nan=False)
    finite = numbers.filter(math.isfinite)
    mean, std = data.draw(finite), data.draw(finite.map(abs).filter(bool))
    low, high = sorted(data.draw(st.sets(numbers, min_size=2, max_size=2)))
    if values := ends(BOUNDED, dtype, mean, std, low, high):
        assert low <= min(values) <= max(values) <= high


def test_overflowing_differences_keep_the_distribution():
    huge = (-3e38, 2e38, 1e38, 3e38)
    x = tr.parameterized_truncated_normal([20_000], *huge, seed=1).double() / 1e38
    assert stats.kstest(x, stats.truncnorm(2, 3, -3, 2).cdf).pvalue > SIGNIFICANCE


def test_a_window_with_one_value_gives_it():
    x = tr.parameterized_truncated_normal([9], 0, 1, 1 - 1e-12, 1 + 1e-12)
    assert x.tolist() == [1.0] * 9


def test_each_batch_has_its_own_parameters():
    rows = np.array([[0, 1, -1, 2], [5, 0.1, 5.5, np.inf], [-3, 10, -np.inf, -40]])
    x = tr.parameterized_truncated_normal((3, 100, 50), *torch.from_numpy(rows).T, seed=1)
    for sample, (mean, std, low, high) in zip(x, rows):
        truth = stats.truncnorm((low - mean) / std, (high - mean) / std, mean, std)
        assert stats.kstest(sample.flatten(), truth.cdf).pvalue > SIGNIFICANCE
