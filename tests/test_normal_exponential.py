import numpy as np
import pytest
import reference
import torch
from accuracy import probe_words
from helpers import FLOATS, SIGNIFICANCE, assert_same
from reference import mp
from scipy import stats

import torchrand as tr

wide_floats = pytest.mark.parametrize("dtype", [torch.float32, torch.float64])


def normal_of(word, bits):
    signed = word - (word >> bits - 1 << bits)
    return mp.sqrt(2) * mp.erfinv((mp.mpf(signed) + 0.5) / 2 ** (bits - 1))


def exponential_of(word, bits):
    return -mp.log1p(-(mp.mpf(word >> 1) + 0.5) / 2 ** (bits - 1))


@wide_floats
@pytest.mark.parametrize(
    ("op", "truth", "ulps"), [("normal", normal_of, 12), ("exponential", exponential_of, 3)]
)
def test_values_are_the_quantiles_of_their_words(backend, op, truth, ulps, dtype):
    bits = reference.word_bits(dtype)
    words = probe_words(np.random.default_rng(0), bits, 200)
    words += [word ^ 2 ** (bits - 1) for word in words]
    actual = reference.sample_from_words(op, words, dtype, device=backend).tolist()
    expected = [float(truth(word, bits)) for word in words]
    assert actual == pytest.approx(expected, rel=ulps * torch.finfo(dtype).eps, abs=0)


@wide_floats
def test_the_normal_reaches_as_far_as_the_bounded_sampler(dtype):
    top = 2 ** (reference.word_bits(dtype) - 1)
    ends = reference.sample_from_words("normal", [top, top - 1] * 2, dtype)
    bounded = reference.sample_from_words("parameterized_truncated_normal", [0] * 4, dtype, 0, 1)
    assert -ends[1] == ends[0] <= bounded[0]


@pytest.mark.parametrize("dtype", FLOATS)
def test_exponentials_are_never_0_or_infinite(backend, dtype):
    top = 2 ** reference.word_bits(dtype) - 1
    for rate in (1.0, 1e-37, 1e37) + (1e-308, 1e308) * (dtype == torch.float64):
        x = reference.sample_from_words(
            "exponential", [0, 1, top - 1, top], dtype, rate, device=backend
        )
        assert (x > 0).all() and x.isfinite().all()


def test_1e8_float16_exponentials_have_no_zero():
    out = torch.empty(10**7, dtype=torch.float16)
    assert all(tr.exponential_(out, step=step).view(torch.int16).min() > 0 for step in range(10))


@pytest.mark.parametrize("dtype", FLOATS)
def test_normals_stay_finite(backend, dtype):
    most = torch.finfo(dtype).max
    for std in (most, torch.tensor([1.0, most], dtype=dtype)):
        x = tr.normal([2, 500], 0, std, dtype, backend, seed=1)
        assert x.isfinite().all() and x.min() == -most and x.max() == most


@wide_floats
def test_the_distributions(dtype):
    for x, law in [
        (tr.normal([200_000], 3, 0.5, dtype, seed=1), stats.norm(3, 0.5)),
        (tr.exponential([200_000], 4, dtype, seed=1), stats.expon(scale=0.25)),
    ]:
        assert (
            stats.kstest(x, law.cdf).pvalue > SIGNIFICANCE > stats.kstest(x * 1.05, law.cdf).pvalue
        )


@pytest.mark.parametrize("op", [tr.normal, tr.exponential])
@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_16_bit_values_are_rounded_last(backend, op, dtype):
    expected = op([999], 0.3, seed=1).to(dtype)
    assert_same(op([999], 0.3, dtype=dtype, device=backend, seed=1), expected)


@pytest.mark.parametrize("name", ["uniform", "normal", "truncated_normal"])
def test_like_keeps_shape_dtype_device_and_layout(device, name):
    x = torch.ones(2, 3, 4, 5, dtype=torch.bfloat16, device=device, requires_grad=True)
    x = x.to(memory_format=torch.channels_last)
    like = getattr(tr, f"{name}_like")
    y = like(x, 0.5, 2.0, seed=1)
    assert (y.stride(), y.device, y.requires_grad) == (x.stride(), x.device, False) and x.all()
    assert_same(y, getattr(tr, name)(x.shape, 0.5, 2.0, x.dtype, seed=1))
    rows = torch.vmap(lambda _: like(x), randomness="different")(torch.ones(2))
    assert not rows[0].equal(rows[1])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_rate_scales_by_its_rounded_inverse(backend, dtype):
    unit, scaled = (tr.exponential([999], rate, dtype, backend, seed=1).cpu() for rate in (1, 3))
    assert scaled.equal(unit * (1 / torch.tensor(3, dtype=dtype)))
