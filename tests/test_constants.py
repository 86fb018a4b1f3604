"""Zero strength gives the constant, rounded to nearest."""

import math

import pytest
import torch
from helpers import FLOATS, assert_same

import torchrand as tr

pytestmark = pytest.mark.sanitize
VALUES = [2.0, 0.1, -0.3, 1e-6, 1001.7]


def nearest(value, dtype):
    exact = torch.as_tensor(value, dtype=torch.float64)
    return exact if dtype == torch.float64 else exact.float().to(dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("value", VALUES)
def test_numbers(backend, dtype, value):
    expected, out = nearest(value, dtype).expand(70), torch.empty(70, dtype=dtype, device=backend)
    assert_same(tr.uniform([70], value, value, dtype, backend), expected)
    assert_same(tr.truncated_normal([70], value, 0, dtype, backend), expected)
    assert_same(tr.normal([70], value, 0, dtype, backend), expected)
    for arguments in [
        (value, 0.0, -math.inf, math.inf),
        (value + 1, 0.0, -5.0, value),
        (value - 1, 0.0, value, math.inf),
        (0.0, 1.0, value, value),
    ]:
        assert_same(tr.init.trunc_normal_(out, *arguments), expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("stored", [torch.float32, torch.float64])
@pytest.mark.parametrize("length", [1, 3, 40])
def test_single_rows_leave_the_others_as_they_were(backend, dtype, stored, length):
    centre = torch.tensor(VALUES * 100, dtype=stored, device=backend)
    is_constant = torch.arange(500, device=backend) % 7 == 3
    strength = torch.where(is_constant, 0.0, 9.0).to(stored)
    for draw in [
        lambda out, by: tr.uniform_(out, centre, centre + by, seed=1),
        lambda out, by: tr.normal_(out, centre, by, seed=1),
        lambda out, by: tr.truncated_normal_(out, centre, by, seed=1),
        lambda out, by: tr.init.trunc_normal_(out, centre, by, -5.1, 2000.1, seed=1),
        lambda out, by: tr.init.trunc_normal_(out, 0.0, 1.0, centre, centre + by, seed=1),
    ]:
        actual, usual = torch.empty(2, 500, length, dtype=dtype, device=backend)
        draw(actual, strength), draw(usual, 9.0)
        assert_same(
            actual, torch.where(is_constant[:, None], nearest(centre, dtype)[:, None], usual)
        )


def test_a_schedule_may_underflow():
    assert tr.truncated_normal([2], 0.5, 1e-60).tolist() == [0.5, 0.5]


def test_variance_scaling():
    for distribution in ("truncated_normal", "normal", "uniform"):
        assert not tr.init.variance_scaling_(torch.ones(2, 2), 0.0, "fan_in", distribution).any()


def test_no_integers_from_an_empty_range(device):
    assert tr.uniform([0, 3], 0, 0, torch.int64, device).shape == (0, 3)
    assert tr.tensorflow.RandomUniformInt(1).to(device)([0], 4, 4).shape == (0,)


def test_a_constant_has_to_be_finite():
    with pytest.raises(ValueError, match="no float16 value"):
        tr.truncated_normal([2], 1e6, 0, torch.float16)
    with pytest.raises(ValueError, match="a=inf"):
        tr.init.trunc_normal_(torch.empty(2), 0.0, 1.0, math.inf, math.inf)
    with pytest.raises(ValueError, match="a=1 must be below b=0"):
        tr.init.trunc_normal_(torch.empty(2), 0.0, 0.0, 1.0, 0.0)
