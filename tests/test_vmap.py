import math

import pytest
import torch
from helpers import assert_same
from models import MODELS, MODULE_MODELS

import torchrand as tr

pytestmark = pytest.mark.filterwarnings("error:There is a performance drop")

ROWS = torch.arange(1.0, 401).view(20, 20).expand(3, 20, 20)
RANDOM = [(model, 0) for model in MODELS] + [(model, 1) for model in MODULE_MODELS]


@pytest.mark.parametrize(("model", "seed"), RANDOM)
def test_randomness_is_honoured(device, model, seed):
    module, rows = model(seed).to(device), ROWS.to(device)
    with pytest.raises(RuntimeError, match="randomness error mode"):
        torch.vmap(module)(rows)
    for randomness, distinct in [("same", 1), ("different", 3)]:
        for op in torch.vmap(module, randomness=randomness)(rows).unbind(1):
            assert len(op.unique(dim=0)) == distinct


def test_nested_maps():
    for outer, inner, distinct in [
        ("different",) * 2 + (9,),
        ("same", "different", 3),
        ("different", "same", 3),
    ]:
        for draw in (lambda _: tr.uniform([4]), lambda _: tr.nn.RandomUniform(seed=1)([4])):
            mapped = torch.vmap(torch.vmap(draw, randomness=inner), randomness=outer)
            assert len(mapped(torch.ones(3, 3)).flatten(0, 1).unique(dim=0)) == distinct


def test_a_seeded_module_maps_like_a_loop():
    mapped, looped = tr.nn.RandomUniform(seed=1), tr.nn.RandomUniform(seed=1)
    actual = torch.vmap(lambda _: mapped([4]), randomness="different")(torch.ones(3))
    assert_same(actual, torch.stack([looped([4]) for _ in range(3)]))
    assert mapped.step == 3


def test_an_ensemble_has_a_position_for_each_member():
    module, steps = tr.nn.RandomUniform(seed=1), torch.tensor([5, 0, 9])
    expected = tr.uniform((3, 4), seed=1, step=steps)
    run = torch.vmap(lambda step: torch.func.functional_call(module, {"step": step}, ([4],)))
    assert_same(run(steps), expected)
    assert steps.tolist() == [6, 1, 10]


SEEDED = [
    lambda x, step: tr.uniform(x.shape, x - 1, 5, step=step),
    lambda x, step: tr.uniform((), x[0, :1], 5, step=step),
    lambda x, step: tr.truncated_normal((3, 2, 2), x[:, 0], x[0, 0] + 1, step=step),
    lambda x, step: tr.truncated_normal((3, 2), torch.arange(3.0), x[0, 0] + 1, step=step),
    lambda x, step: tr.parameterized_truncated_normal((3, 9), 0, 1, x[:, 0], math.inf, step=step),
    lambda x, step: tr.uniform((3, 2), x[0, 0], 2, step=step + torch.arange(3)),
    lambda x, step: tr.uniform_(x + step, step=step),
    lambda x, step: tr.shuffle(x, step=step),
    lambda x, step: tr.shuffle(x, -1, True, step=step),
    lambda x, step: tr.shuffle(x, 1, step=step + torch.arange(3)),
    lambda x, step: tr.shuffle(x[0, 0], step=step),
    lambda x, step: tr.normal_like(x, x[:, 0], seed=step),
    lambda x, step: tr.uniform(x.shape, x[:, 0], 2, seed=step + torch.arange(3), seed2=step),
    lambda x, step: tr.bernoulli(x.shape, x, step=step),
    lambda x, step: tr.dropout(x, step=step),
    lambda x, step: tr.dropout(x, x[:, 0], True, [0], step=step + torch.arange(3)),
    lambda x, step: tr.dropout(x, 0.5, True, [-1], step=step),
    lambda x, step: tr.dropout(x[0, 0], 0.5, True, [], step=step),
    lambda x, step: tr.categorical(x, step=step),
    lambda x, step: tr.categorical(x[0], 9, step=step),
    lambda x, step: tr.multinomial(x, 3, step=step + torch.arange(3)),
    lambda x, step: torch.func.grad(lambda y: (tr.dropout(y, step=step) * x).sum())(x),
    lambda x, step: tr.permutation(300, 7, 9, step=step),
    lambda x, step: torch.func.grad(lambda y: (tr.shuffle(y, 1, step=step) * x).sum())(x),
]


@pytest.mark.parametrize("dims", [(1, 0), (1, None), (None, 0)])
@pytest.mark.parametrize("function", SEEDED)
def test_seeded_calls_equal_a_loop(function, dims):
    xs, steps = torch.rand(3, 4, 5), torch.tensor([4, 0, 4, -1])
    xs, steps = xs[:, 0] if dims[0] is None else xs, steps[0] if dims[1] is None else steps
    rows = [
        function(xs if dims[0] is None else xs[:, i], steps if dims[1] is None else steps[i])
        for i in range(4)
    ]
    assert_same(torch.vmap(function, dims)(xs, steps), torch.stack(rows))


def test_different_values_cannot_go_into_an_unbatched_tensor():
    target = torch.zeros(4)
    with pytest.raises(RuntimeError, match="vmap"):
        torch.vmap(lambda x: x + tr.uniform_(target), randomness="different")(torch.ones(3))
