import copy
import math

import pytest
import reference
import torch
from helpers import FLOATS, assert_same
from hypothesis import given, settings
from hypothesis import strategies as st

import torchrand as tr


def kept(shape, p, seed=1):
    flat = [not reference.is_below(p, "dropout", i, seed) for i in range(math.prod(shape))]
    return torch.tensor(flat).view(shape)


def scaled(x, p):
    working = torch.promote_types(x.dtype, torch.float32)
    return (x.to(working) * torch.tensor(1 / (1 - p), dtype=working)).to(x.dtype)


@pytest.mark.sanitize
@pytest.mark.parametrize("dtype", FLOATS)
def test_gives_0_or_x_times_the_working_scale(backend, dtype):
    x = torch.randn(3, 67).to(dtype)
    expected = torch.where(kept(x.shape, 0.1), scaled(x, 0.1), 0)
    assert_same(tr.dropout(x.to(backend), 0.1, seed=1), expected)
    as_tensor = torch.full([3], 0.1, dtype=torch.float64, device=backend)
    assert_same(tr.dropout(x.to(backend), as_tensor, seed=1), expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("mask_dims", [None, [0]])
def test_what_is_not_finite_stays_or_becomes_0(backend, dtype, mask_dims):
    values = [math.inf, -math.inf, math.nan, torch.finfo(dtype).max]
    x = torch.tensor(values, dtype=dtype, device=backend).repeat(40, 1)
    mask = kept((40, 1 if mask_dims else 4), 0.5).to(backend)
    actual = tr.dropout(x, 0.5, True, mask_dims, seed=1)
    torch.testing.assert_close(actual, torch.where(mask, x * 2, 0), equal_nan=True, rtol=0, atol=0)
    assert_same(tr.dropout(x, 1.0, True, mask_dims), torch.zeros_like(x))


def test_nothing_changes_at_0_or_outside_training(backend):
    x, state = torch.randn(99).to(backend), torch.get_rng_state()
    module = tr.nn.Dropout(seed=1).eval()
    assert tr.dropout(x, 0.5, False) is module(x) is x and module.step == 0
    assert_same(torch.get_rng_state(), state)
    assert_same(tr.dropout(x, 0), x)


@pytest.mark.sanitize
@settings(max_examples=40)
@given(shape=st.lists(st.sampled_from([1, 2, 3, 9, 17]), max_size=4), data=st.data())
def test_any_layout_and_mask_dims(backend, shape, data):
    dims = range(len(shape))
    order = data.draw(st.permutations(dims))
    x = torch.empty_permuted([*shape, 2], [*order, len(shape)], device=backend).normal_()
    x = x[..., 0] if data.draw(st.booleans()) else x[..., 0].clone()
    x = x.to(data.draw(st.sampled_from(FLOATS)))
    mask_dims = [dim for dim in dims if data.draw(st.booleans())]
    mask_shape = [size if dim in mask_dims else 1 for dim, size in enumerate(shape)]
    mask = tr.dropout(torch.ones(mask_shape), 0.3, seed=1) != 0
    actual = tr.dropout(x, 0.3, True, mask_dims, seed=1)
    assert actual.stride() == torch.empty_like(x).stride()
    assert_same(actual, torch.where(mask, scaled(x.cpu(), 0.3), 0))


def test_each_row_may_have_its_own_p(backend):
    x, p = torch.randn(3, 50), [0.0, 0.25, 1.0]
    rows = [tr.dropout(x, one, seed=1)[i] for i, one in enumerate(p)]
    assert_same(tr.dropout(x.to(backend), torch.tensor(p), seed=1), torch.stack(rows))


@pytest.mark.parametrize("mask_dims", [None, [0], [1, 2]])
def test_a_window_is_a_slice_of_the_whole(backend, mask_dims):
    x, p = torch.randn(5, 6, 21, device=backend), torch.tensor(0.5)
    p = torch.rand(5, device=backend) if mask_dims != [1, 2] else p
    key = torch.ops.torchrand._make_key(x, 1, 0, 0)
    part = torch.ops.torchrand._dropout(x[2:, 1:4, 3:], key, None, p, mask_dims, x.shape, [2, 1, 3])
    assert_same(part, tr.dropout(x, p, True, mask_dims, seed=1)[2:, 1:4, 3:])


@pytest.mark.parametrize("mask_dims", [None, [0]])
def test_has_the_true_gradient_in_every_mode(device, mask_dims):
    def function(x):
        return tr.dropout(x.T, 0.4, True, mask_dims, seed=1) ** 2

    x = torch.rand(3, 7, dtype=torch.float64, device=device, requires_grad=True)
    assert_same(function(x), function(x.detach()))
    assert torch.autograd.gradcheck(function, x, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(function, x, check_fwd_over_rev=True)
    expected = torch.autograd.functional.jacobian(function, x)
    for transform in (torch.func.jacrev, torch.func.jacfwd):
        torch.testing.assert_close(transform(function)(x), expected)
    torch.testing.assert_close(
        torch.func.hessian(lambda x: function(x).sum())(x),
        torch.autograd.functional.hessian(lambda x: function(x).sum(), x),
    )


def test_p_gets_a_zero_gradient():
    p = torch.tensor([0.5, 0.25], requires_grad=True)
    tr.dropout(torch.ones(2, 9), p).sum().backward()
    assert p.grad.tolist() == [0, 0]


@pytest.mark.usefixtures("fresh_compiler")
@pytest.mark.parametrize("backend", [None, pytest.param("inductor", marks=pytest.mark.slow)])
def test_saves_only_its_key(backend):
    x, sizes = torch.ones(10**6, requires_grad=True), []
    function = torch.compile(tr.dropout, backend=backend, fullgraph=True) if backend else tr.dropout
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: sizes.append(t.nbytes) or t, lambda t: t
    ):
        y = function(x)
    y.sum().backward()
    assert sizes == [24]
    assert_same(x.grad, y)


def test_run_k_of_the_module_is_step_k(device):
    x, module = torch.randn(9, 5, device=device), tr.nn.Dropout(0.3, (0,), seed=2).to(device)
    for step in range(2):
        assert_same(module(x), tr.dropout(x, 0.3, True, [0], seed=2, step=step))


def test_code_that_looks_for_torchs_dropout_finds_the_module():
    model, x = torch.nn.Sequential(tr.nn.Dropout(0.5, seed=1)), torch.ones(99)
    assert not model(x).equal(x)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0
    assert model(x).equal(x)


def test_copies_of_a_layer_can_be_given_seeds_of_their_own():
    layers = [copy.deepcopy(tr.nn.Dropout(0.5, seed=1)) for _ in range(2)]
    for index, layer in enumerate(layers):
        layer.seed2 = index
        assert_same(layer(torch.ones(99)), tr.dropout(torch.ones(99), seed=1, seed2=index))
