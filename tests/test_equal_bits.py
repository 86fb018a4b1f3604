"""One seed, one result: whatever the target, threads, size, strides or form of the arguments."""

import math

import numpy as np
import pytest
import reference
import torch
from helpers import FLOATS, INTEGERS, SAMPLERS, assert_same
from hypothesis import given, settings
from hypothesis import strategies as st

import torchrand as tr

IN_PLACE = {
    "uniform": tr.uniform_,
    "truncated_normal": tr.truncated_normal_,
    "parameterized": tr.init.trunc_normal_,
    "normal": tr.normal_,
    "exponential": tr.exponential_,
    "bernoulli": tr.bernoulli_,
}
each_sampler = pytest.mark.parametrize("name", SAMPLERS)
shapes = st.lists(st.sampled_from([1, 2, 3, 5, 8, 33, 130]), min_size=1, max_size=4).filter(
    lambda shape: math.prod(shape) < 40_000
)


def on_scalar(draw):
    chosen = tr.cpu_target()
    tr.set_cpu_target("scalar")
    result = draw()
    tr.set_cpu_target(chosen)
    return result


@pytest.mark.parametrize("dtype", FLOATS)
@each_sampler
def test_backends_agree_at_every_size(backend, name, dtype):
    op, parameters = SAMPLERS[name]
    whole = on_scalar(lambda: op([70_001], *parameters, dtype, seed=1))
    for n in [*range(40), 255, 1023, 1025, 70_001]:
        assert_same(op([n], *parameters, dtype, backend, seed=1), whole[:n])


@pytest.mark.sanitize
@pytest.mark.parametrize("dtype", INTEGERS)
def test_backends_agree_on_integers(backend, dtype):
    info = torch.iinfo(dtype)
    high = torch.tensor([1, 100, min(info.max, 2**63 - 1) // 3 * 2] * 5)
    for bounds in [(info.min, min(info.max + 1, 2**63 - 1)), (0, high), (0, high[2].item())]:
        for shape in [(15, 1), (15, 7), (15, 211)]:
            expected = on_scalar(lambda b=bounds, s=shape: tr.uniform(s, *b, dtype, seed=1))
            assert_same(tr.uniform(shape, *bounds, dtype, backend, seed=1), expected)


@pytest.mark.sanitize
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("length", [1, 3, 17, 18, 70])
def test_an_element_depends_on_its_own_parameters_alone(backend, dtype, length):
    rng = np.random.default_rng(length)
    rows = [reference.generate_parameters(kind, rng, dtype) for kind in reference.KINDS * 5]
    shape, columns = (len(rows), length), torch.tensor(rows, dtype=dtype, device=backend).T
    op = tr.parameterized_truncated_normal
    alone = [on_scalar(lambda r=row: op(shape, *r, dtype, seed=1))[i] for i, row in enumerate(rows)]
    assert_same(op(shape, *columns, seed=1), torch.stack(alone))
    per_element = columns[:, :, None].expand(4, *shape).contiguous()
    assert_same(op(shape, *per_element, seed=1), torch.stack(alone))


@each_sampler
@settings(max_examples=25)
@given(shape=shapes, data=st.data())
def test_forms_of_a_parameter_agree(backend, name, shape, data):
    op, parameters = SAMPLERS[name]
    dtype = data.draw(st.sampled_from(FLOATS))

    def form(value):
        varied = [data.draw(st.sampled_from([1, size])) for size in shape]
        sizes = data.draw(st.sampled_from([None, [], [1], shape[:1], varied]))
        stored = data.draw(st.sampled_from(FLOATS + [torch.int8] * (value == int(value))))
        return value if sizes is None else torch.full(sizes, value, dtype=stored, device=backend)

    actual = op(shape, *map(form, parameters), dtype, backend, seed=1)
    assert_same(actual, op(shape, *parameters, dtype, seed=1))


@settings(max_examples=40)
@given(shape=shapes, data=st.data())
def test_parameters_broadcast_and_may_be_strided(backend, shape, data):
    varied = [data.draw(st.sampled_from([1, size])) for size in shape]
    mean = torch.rand(*reversed(varied), 2, device=backend)[..., 0].permute(
        *reversed(range(len(shape)))
    )
    standard = tr.truncated_normal(shape, dtype=torch.float64, device=backend, seed=1)
    assert_same(tr.truncated_normal(shape, mean, dtype=torch.float64, seed=1), standard + mean)


@pytest.mark.sanitize
@each_sampler
@settings(max_examples=40)
@given(shape=shapes, data=st.data())
def test_in_place_equals_the_factory_for_any_strides(backend, name, shape, data):
    op, parameters = SAMPLERS[name]
    dtype = data.draw(st.sampled_from(FLOATS))
    order = data.draw(st.permutations(range(len(shape))))
    step, offset = data.draw(st.integers(1, 2)), data.draw(st.integers(0, 3))
    sizes = [shape[dim] for dim in order]
    storage = torch.full(
        [*sizes[:-1], sizes[-1] * step + offset], 77.0, dtype=dtype, device=backend
    )
    target = storage[..., offset::step].permute(np.argsort(order).tolist())
    assert IN_PLACE[name](target, *parameters, seed=1) is target
    assert_same(target, op(shape, *parameters, dtype, seed=1))
    assert (storage == 77).sum() == storage.numel() - target.numel()


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize(
    "shape", [(3, 70, 2101), (2, 3, 9001), (40, 37, 9), (5, 4001, 33), (2, 3, 957)]
)
def test_large_transposed_targets(backend, shape, dtype):
    target = torch.empty(shape, dtype=dtype, device=backend).mT.contiguous().mT
    assert_same(tr.uniform_(target, 0, 99, seed=1), tr.uniform(shape, 0, 99, dtype, seed=1))


@pytest.mark.sanitize
@each_sampler
@pytest.mark.parametrize("rest", [(), (1,), (3,), (2, 4), (95,), (97,), (1030,)])
def test_each_sample_follows_its_own_step(backend, name, rest):
    op, parameters = SAMPLERS[name]
    steps = [5, 0, -1, 5, 2**40] * 7
    strided = torch.tensor(steps).repeat_interleave(2)[::2]
    for dtype in (torch.bfloat16, torch.float64):
        rows = [op(rest, *parameters, dtype, seed2=4, step=step) for step in steps]
        actual = op((len(steps), *rest), *parameters, dtype, backend, seed2=4, step=strided)
        assert_same(actual, torch.stack(rows))


@pytest.mark.sanitize
@settings(max_examples=60)
@given(shape=shapes, data=st.data())
def test_a_window_is_a_slice_of_the_whole(backend, shape, data):
    dtype = data.draw(st.sampled_from(FLOATS))
    starts = [data.draw(st.integers(0, size - 1)) for size in shape]
    sizes = [data.draw(st.integers(0, size - start)) for size, start in zip(shape, starts)]
    steps = data.draw(st.sampled_from([None, torch.arange(shape[0], device=backend)]))
    mean = torch.rand([data.draw(st.sampled_from([1, size])) for size in shape], device=backend)
    key = torch.ops.torchrand._make_key(mean, 1, 0, 0, steps)
    part = torch.ops.torchrand._truncated_normal(
        key, sizes, dtype, None, mean, 1, None, shape, starts
    )
    whole = tr.truncated_normal(shape, mean, dtype=dtype, seed=1, step=steps)
    assert_same(part, whole[tuple(slice(a, a + n) for a, n in zip(starts, sizes))])


@pytest.mark.parametrize("start", [2**31 - 9, 2**32 - 9, 2**34 - 9, 2**62])
def test_indices_have_64_bits(backend, start):
    key = torch.ops.torchrand._make_key(torch.empty(0, device=backend), 1, 0, 0)
    window = {"logical_shape": [2**62 + 99], "offsets": [start]}
    part = torch.ops.torchrand._uniform(key, [99], torch.float32, **window)
    words = [reference.word("uniform", 32, start + i, seed=1) for i in range(99)]
    assert part.tolist() == [(word >> 8) / 2**24 for word in words]


def large_draws(device):
    """Large enough for threads on a CPU, and for several items a thread on a grid."""
    n = 2_200_013
    means = torch.linspace(-3, 3, n // 3).to(device)
    yield tr.uniform([n], device=device, seed=1)
    yield tr.uniform_(torch.empty(1103, 2003, device=device).T, seed=1)
    yield tr.truncated_normal((n // 3, 3), means, seed=1)
    yield tr.truncated_normal((1001, 2199), means[:1001], step=torch.arange(1001))
    yield tr.shuffle(torch.arange(n // 3, device=device), seed=1)
    yield tr.shuffle(means.expand(3, -1).T, seed=1)
    yield tr.shuffle(means[:700_000].view(-1, 7), 1, True, seed=1)
    yield tr.dropout(tr.normal([n], device=device, seed=1), 0.1, seed=1)
    yield tr.normal((1001, 2199), means[None, :2199], seed=1)
    yield tr.shuffle(means[:700_000].view(-1, 700), 0, True, seed=1)
    yield tr.shuffle(means[:700_000].view(-1, 700), 1, True, seed=1)


def test_large_outputs_on_any_number_of_threads(backend):
    torch.set_num_threads(1)
    expected = on_scalar(lambda: list(large_draws("cpu")))
    torch.set_num_threads(3)
    assert_same(list(large_draws(backend)), expected)


def test_flushing_subnormals_changes_nothing(backend):
    tiny = 2.0**-135

    def draws():
        return [
            tr.uniform([99], -tiny, tiny, device=backend, seed=1),
            tr.truncated_normal([99], 0, tiny, device=backend, seed=1),
            tr.parameterized_truncated_normal([99], -1, 1, 0, tiny, device=backend, seed=1),
        ]

    expected = draws()
    assert all(len(x.unique()) > 90 for x in expected)
    torch.set_flush_denormal(True)
    try:
        actual = draws()
        assert torch.tensor(tiny) * 1 == 0, "the mode must be restored"
    finally:
        torch.set_flush_denormal(False)
    assert_same(actual, expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
@pytest.mark.parametrize("shape", [(900, 3), (40, 130), (9, 1000), (5, 7, 1153)])
def test_parameters_for_each_column_and_transposed_ones(backend, shape, dtype):
    means = (5 * torch.randn(shape[-1], device=backend)).expand(shape)
    op = tr.parameterized_truncated_normal
    expected = on_scalar(lambda: op(shape, means.cpu().contiguous(), 1, -1, 2, dtype, seed=1))
    for form in (means, means.mT.contiguous().mT, means.mT.double().contiguous().mT):
        assert_same(op(shape, form, 1, -1, 2, dtype, seed=1), expected)


@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.int16, torch.int32, torch.int64, torch.cdouble]
)
@pytest.mark.parametrize("shape", [(2, 70, 131), (1, 300, 260), (3, 16, 64)])
def test_shuffles_across_the_grain(backend, shape, dtype):
    x = torch.randint(100, shape, device=backend).to(dtype)
    across = x.mT.contiguous()
    assert_same(tr.shuffle(x, 1, True, seed=1), tr.shuffle(across, 2, True, seed=1).mT)
    assert_same(tr.shuffle(across.mT, 1, seed=1), x[:, tr.permutation(shape[1], seed=1)])
