import math

import permutation_statistics as statistics
import pytest
import torch
from helpers import SIGNIFICANCE, assert_same
from hypothesis import given, settings
from hypothesis import strategies as st

import torchrand as tr


def orders(trials, n, independent=False):
    rows = torch.arange(n).expand(trials, n)
    step = 1 if independent else torch.arange(trials)
    return tr.shuffle(rows, 1, independent, step=step).numpy()


@pytest.mark.parametrize("n", [0, 1, 2, 3, 255, 256, 257, 511, 513, 4096, 4097, 65_537, 100_003])
def test_every_item_appears_once(backend, n):
    order = tr.permutation(n, device=backend, seed=1)
    assert torch.equal(order.sort().values.cpu(), torch.arange(n))
    assert_same(tr.shuffle(torch.arange(n, device=backend), seed=1), order)
    assert_same(tr.permutation(n, dtype=torch.int32, device=backend, seed=1), order.int())
    assert_same(tr.permutation(n, n // 3, device=backend, seed=1), order[n // 3 :])
    assert_same(
        tr.permutation(n, n // 3, n // 2, device=backend, seed=1), order[n // 3 :][: n // 2]
    )


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("n", [2, 3, 4, 5, 6, 7])
def test_all_orders_are_as_likely(n, independent):
    assert statistics.whole(orders(40 * math.factorial(n) + 999, n, independent)) > SIGNIFICANCE


@pytest.mark.parametrize("n", [16, 255, 256, 257, 272, 512, 513])
def test_parity_position_and_pairs(n):
    sample = orders(6000, n)
    for check in (statistics.parity, statistics.position, statistics.pairs):
        assert check(sample) > SIGNIFICANCE, check.__name__


DTYPES = [torch.bool, torch.int16, torch.float32, torch.float64, torch.complex128]
DTYPES += [torch.bfloat16, torch.complex64, torch.uint16, torch.float8_e4m3fn]
shapes = st.lists(st.sampled_from([1, 2, 3, 8, 20, 300]), min_size=1, max_size=4).filter(
    lambda shape: math.prod(shape) < 50_000
)


@pytest.mark.sanitize
@settings(max_examples=60)
@given(shape=shapes, dtype=st.sampled_from(DTYPES), data=st.data())
def test_any_dtype_dim_and_layout_follows_the_permutation(backend, shape, dtype, data):
    dim, offset = data.draw(st.integers(-len(shape), len(shape) - 1)), data.draw(st.integers(0, 1))
    numbers = torch.randint(0, 9, [math.prod(shape) + offset], device=backend).float()
    value = numbers.to(dtype)[offset:].view(shape)
    expected = (
        numbers[offset:]
        .view(shape)
        .index_select(dim, tr.permutation(shape[dim], device=backend, seed=1))
    )
    assert_same(tr.shuffle(value, dim, seed=1), expected.to(dtype))
    strided = value.transpose(0, -1).contiguous().transpose(0, -1)
    assert_same(tr.shuffle(strided, dim, seed=1), expected.to(dtype))


@pytest.mark.sanitize
@settings(max_examples=40)
@given(shape=shapes, dtype=st.sampled_from(DTYPES), data=st.data())
def test_independent_slices_are_numbered_in_row_major_order(backend, shape, dtype, data):
    dim = data.draw(st.integers(0, len(shape) - 1))
    numbers = torch.randint(0, 9, shape).float()
    slices = numbers.movedim(dim, -1)
    places = torch.arange(shape[dim]).expand(slices.shape).reshape(-1, shape[dim])
    sources = tr.shuffle(places, 1, True, seed=1).view(slices.shape)
    assert torch.equal(sources.sort().values, places.view(slices.shape))
    expected = slices.gather(-1, sources).movedim(-1, dim).to(dtype)
    assert_same(tr.shuffle(numbers.to(backend, dtype), dim, True, seed=1), expected)


@pytest.mark.sanitize
@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("shape", [(5, 9), (5, 300), (5, 9, 3), (5, 2, 300), (5, 300, 2)])
def test_each_sample_follows_its_own_step(backend, shape, independent):
    value, steps = torch.rand(shape, device=backend), [4, 0, 4, -9, 2**50]
    for dim in range(1, len(shape)):
        rows = [tr.shuffle(row, dim - 1, independent, step=step) for row, step in zip(value, steps)]
        assert_same(
            tr.shuffle(value, dim, independent, step=torch.tensor(steps)), torch.stack(rows)
        )


@pytest.mark.parametrize("shape", [(), (0,), (1,), (0, 3), (3, 0)])
def test_trivial_shapes_are_copied(device, shape):
    value = torch.rand(shape, device=device)
    for independent in (False, True):
        result = tr.shuffle(value, -1, independent)
        assert_same(result, value)
        assert not result._is_view() and result is not value


def test_lazily_conjugated_and_negated_values():
    value = torch.randn(9, dtype=torch.complex64).conj()
    for view in (value, value.imag):
        assert torch.equal(tr.shuffle(view, seed=1), view[tr.permutation(9, seed=1)])


@pytest.mark.parametrize("n", [0, 9, 300])
def test_a_permutation_for_each_step(backend, n):
    steps, start = [4, 0, 4, -9], n // 3
    rows = [tr.permutation(n, start, seed=1, step=step) for step in steps]
    assert_same(tr.permutation(n, start, device=backend, seed=1, step=steps), torch.stack(rows))


@pytest.mark.parametrize("n", [9, 257])
def test_a_batch_of_one_step_is_that_step(backend, n):
    alone = tr.permutation(n, device=backend, seed=1, step=3)
    assert tr.permutation(n, device=backend, seed=1, step=[3]).equal(alone[None])
