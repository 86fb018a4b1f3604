import math

import pytest
import torch
from helpers import SAMPLERS, assert_same
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint

import torchrand as tr


@pytest.mark.parametrize("name", SAMPLERS)
@pytest.mark.parametrize("shape", [(), (3,), (3, 1), (3, 4)])
def test_parameters_get_zeros_in_every_mode(device, name, shape):
    op, numbers = SAMPLERS[name]
    parameters = tuple(torch.full(shape, x, device=device).requires_grad_() for x in numbers)
    zeros = [torch.zeros_like(p) for p in parameters]

    def draw(*given):
        return op((3, 4), *given, torch.float32, seed=1)

    def total(*given):
        return draw(*given).square().sum()

    assert_same(draw(*parameters), draw(*numbers))
    first = torch.autograd.grad(total(*parameters), parameters, create_graph=True)
    assert_same(first, zeros)
    assert_same(torch.autograd.grad(sum(g.sum() for g in first), parameters), zeros)
    assert_same(torch.func.grad(total, tuple(range(len(zeros))))(*parameters), zeros)
    assert not torch.func.jvp(draw, parameters, tuple(z + 1 for z in zeros))[1].any()
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(parameters[0].detach(), zeros[0] + 1)
        assert not forward_ad.unpack_dual(draw(dual, *numbers[1:])).tangent.any()


def test_infinite_parameters_and_gradients_still_give_zeros():
    bounds = torch.tensor([-math.inf, math.inf], requires_grad=True)
    x = tr.parameterized_truncated_normal([3], 0, 1, *bounds)
    assert x.isfinite().all()
    x.backward(torch.full([3], math.inf))
    assert bounds.grad.tolist() == [0, 0]


@pytest.mark.parametrize("dim", [0, 1, -1])
@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("step", [1, torch.arange(3)])
def test_shuffle_has_the_true_gradient(device, dim, independent, step):
    if dim == 0 and torch.is_tensor(step):
        step = step[1]

    def function(x):
        return tr.shuffle(x, dim, independent, step=step) ** 2

    x = torch.rand(3, 4, 2, dtype=torch.float64, device=device, requires_grad=True)
    assert_same(function(x), function(x.detach()))
    assert torch.autograd.gradcheck(function, x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, x)
    expected = torch.autograd.functional.jacobian(function, x)
    torch.testing.assert_close(torch.func.jacrev(function)(x), expected)
    torch.testing.assert_close(torch.func.jacfwd(function)(x), expected)


@pytest.mark.parametrize("fill", [tr.uniform_, tr.truncated_normal_])
class TestInPlace:
    def test_the_old_content_and_parameters_get_zeros(self, fill):
        x, parameter = torch.ones(4, requires_grad=True), torch.zeros((), requires_grad=True)
        y = x * 2
        fill(y[:2], parameter, seed=1)
        assert_same(y[:2], fill(torch.empty(2), seed=1))
        y.sum().backward()
        assert (x.grad.tolist(), parameter.grad) == ([0, 0, 2, 2], 0)

    def test_functional_transforms(self, fill):
        def function(x):
            y = x * 2
            fill(y[:2], seed=1)
            return y

        x = torch.ones(4)
        assert torch.func.grad(lambda x: function(x).sum())(x).tolist() == [0, 0, 2, 2]
        assert torch.func.jvp(function, (x,), (x,))[1].tolist() == [0, 0, 2, 2]
        assert_same(torch.func.functionalize(function)(x), function(x))
        with forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(function(forward_ad.make_dual(x, x))).tangent
        assert tangent.tolist() == [0, 0, 2, 2]

    def test_a_stale_saved_tensor_is_noticed(self, fill):
        x, saved = torch.ones(4, requires_grad=True), torch.ones(4)
        y = (x * saved).sum()
        fill(saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            y.backward()

    def test_leaves_and_their_views_need_no_grad(self, fill):
        leaf = torch.zeros(4, requires_grad=True)
        for target in (leaf, leaf[:2]):
            with pytest.raises(RuntimeError, match="leaf"):
                fill(target)
        assert not leaf.any()
        with torch.no_grad():
            assert fill(leaf).all() and leaf.is_leaf

    def test_inference_tensors_change_only_in_inference_mode(self, fill):
        with torch.inference_mode():
            x = fill(torch.empty(4), seed=1)
        with pytest.raises(RuntimeError, match="nference"):
            fill(x)
        assert_same(x, fill(torch.empty(4), seed=1))


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_replays_unseeded_draws(device, reentrant):
    def function(x):
        return (tr.shuffle(x) * tr.uniform(x.shape, device=x.device)).square()

    results = []
    for variant in (function, lambda x: checkpoint(function, x, use_reentrant=reentrant)):
        torch.manual_seed(1)
        x = torch.rand(9, device=device, requires_grad=True)
        variant(x).sum().backward()
        results.append([x.grad, tr.uniform([4], device=device)])
    assert_same(*results)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2, torch.complex32])
@pytest.mark.parametrize(
    "shuffle",
    [
        lambda x: tr.shuffle(x, 1, True, seed=1),
        lambda x: tr.shuffle(x, 1, seed=1),
        lambda x: tr.shuffle(x, 1, step=[1, 2]),
        lambda x: tr.tensorflow.RandomShuffle(1)(x.T),
    ],
)
def test_shuffle_has_gradients_in_narrow_dtypes(device, dtype, shuffle):
    x = torch.arange(8.0, device=device).view(2, 4).to(dtype).requires_grad_()
    y = shuffle(x)
    assert_same(y, shuffle(x.detach()))
    assert_same(torch.autograd.grad(y, x, y.detach())[0], x)
