"""The switch, and that torch's draws under it are our own unseeded ones."""

import math
import multiprocessing
import pickle
from functools import partial

import pytest
import torch
from helpers import FLOATS, SIGNIFICANCE, assert_same, run_python
from scipy import stats
from torch.nn import functional
from torch.nn.init import trunc_normal_

import torchrand as tr
from torchrand._patch import _ParentsSwitch

SHAPE = [5, 7]


def from_one_state(*functions, device="cpu"):
    """Each function's result, and the next key, which shows how far it moved the generator."""
    results = []
    for function in functions:
        torch.manual_seed(1)
        results.append((function(), tr.uniform([2], device=device)))
    return results


def new(x, op, *parameters, dtype=None):
    return op(x.shape, *parameters, dtype=dtype or x.dtype, device=x.device)


def integers(x, low, high, dtype=torch.int64):
    return new(x, tr.uniform, low, high, dtype=dtype)


def order(x, dtype=torch.int64):
    return tr.permutation(300, device=x.device).to(dtype)


def into(x, function, *arguments, dtype=None):
    out = x.new_empty(0, dtype=dtype)
    function(*arguments, out=out)
    return out


uniform, normal = partial(new, op=tr.uniform), partial(new, op=tr.normal)

# torch's call and ours, for an x with values in (0, 1).
OF_ANY_FLOATS = {
    "rand": (lambda x: new(x, torch.rand), uniform),
    "rand out": (lambda x: into(x, torch.rand, x.shape), uniform),
    "rand_like": (torch.rand_like, uniform),
    "uniform_": (lambda x: x.uniform_(-1, 3), lambda x: new(x, tr.uniform, -1, 3)),
    "uniform_ constant": (lambda x: x.uniform_(0.1, 0.1), lambda x: new(x, tr.uniform, 0.1, 0.1)),
    "randn": (lambda x: new(x, torch.randn), normal),
    "randn out": (lambda x: into(x, torch.randn, x.shape), normal),
    "randn_like": (torch.randn_like, normal),
    "normal_": (lambda x: x.normal_(1, 3), lambda x: new(x, tr.normal, 1, 3)),
    "normal of numbers": (lambda x: into(x, torch.normal, 0, 1, x.shape), normal),
    "normal of means": (lambda x: torch.normal(x, 2), lambda x: new(x, tr.normal, x, 2)),
    "normal of stds": (lambda x: torch.normal(2, x), lambda x: new(x, tr.normal, 2, x)),
    "normal of both": (lambda x: torch.normal(x[0], x), lambda x: new(x, tr.normal, x[:1], x)),
    "normal of means out": (
        lambda x: torch.normal(x, 2, out=torch.empty_like(x)),
        lambda x: new(x, tr.normal, x, 2),
    ),
    "normal of stds out": (
        lambda x: into(x, torch.normal, 2, x),
        lambda x: new(x, tr.normal, 2, x),
    ),
    "normal of both out": (
        lambda x: into(x, torch.normal, x, x),
        lambda x: new(x, tr.normal, x, x),
    ),
    "exponential_": (lambda x: x.exponential_(3), lambda x: new(x, tr.exponential, 3)),
    "bernoulli": (torch.bernoulli, lambda x: new(x, tr.bernoulli, x)),
    "bernoulli out": (lambda x: into(x, torch.bernoulli, x), lambda x: new(x, tr.bernoulli, x)),
    "bernoulli_": (lambda x: x.bernoulli_(0.3), lambda x: new(x, tr.bernoulli, 0.3)),
    "bernoulli_ of itself": (lambda x: x.bernoulli_(x), lambda x: new(x, tr.bernoulli, x)),
    "dropout": (partial(functional.dropout, p=0.3), partial(tr.dropout, p=0.3)),
    "dropout in place": (lambda x: (torch.dropout_(x, 0.5, True), x)[1], tr.dropout),
    "dropout with a gradient": (lambda x: functional.dropout(x.requires_grad_()), tr.dropout),
    "native_dropout": (lambda x: torch.native_dropout(x, 0.5, True)[0], tr.dropout),
    "native_dropout's mask": (
        lambda x: torch.native_dropout(x, 0.5, True)[1],
        lambda x: tr.dropout(x) != 0,
    ),
    "multinomial": (lambda x: x.multinomial(3), lambda x: tr.multinomial(x, 3)),
    "multinomial out": (
        lambda x: into(x, torch.multinomial, x[0], 9, True, dtype=torch.int64),
        lambda x: tr.multinomial(x[0], 9, True),
    ),
    "trunc_normal_": (
        lambda x: trunc_normal_(x, 1, 2, -1, 9),
        lambda x: tr.init.trunc_normal_(x, 1, 2, -1, 9),
    ),
    "randint_like": (
        lambda x: torch.randint_like(x, -3, 200),
        lambda x: integers(x, -3, 200, getattr(torch, f"int{8 * x.itemsize}")).to(x.dtype),
    ),
}
OF_OTHER_DTYPES = {
    "randint": (lambda x: torch.randint(9, x.shape, device=x.device), lambda x: integers(x, 0, 9)),
    "randint out": (
        lambda x: into(x, torch.randint, -128, 128, x.shape, dtype=torch.int8),
        lambda x: integers(x, -128, 128, torch.int8),
    ),
    "random_ to": (lambda x: x.int().random_(9), lambda x: integers(x, 0, 9, torch.int32)),
    "random_ from": (
        lambda x: x.short().random_(5, None),
        lambda x: integers(x, 5, 2**15, torch.int16),
    ),
    "random_ int64": (lambda x: x.long().random_(), lambda x: integers(x, 0, 2**63 - 1)),
    "random_ bool": (lambda x: x.bool().random_(), lambda x: integers(x, 0, 2, torch.uint8).bool()),
    "random_ bfloat16": (
        lambda x: x.bfloat16().random_(),
        lambda x: integers(x, 0, 257, torch.int16).bfloat16(),
    ),
    "bernoulli_ bool": (
        lambda x: x.bool().bernoulli_(x),
        lambda x: new(x, tr.bernoulli, x, dtype=torch.bool),
    ),
    "randperm": (lambda x: torch.randperm(300, device=x.device), order),
    "randperm int32": (
        lambda x: into(x, torch.randperm, 300, dtype=torch.int32),
        partial(order, dtype=torch.int32),
    ),
    "randperm float": (lambda x: into(x, torch.randperm, 300), partial(order, dtype=torch.float32)),
    "complex uniform_": (lambda x: x.cfloat().uniform_(), lambda x: tr.init.uniform_(x.cfloat())),
    "complex normal_": (lambda x: x.cfloat().normal_(), lambda x: tr.init.normal_(x.cfloat())),
}
DRAWS = OF_ANY_FLOATS | OF_OTHER_DTYPES


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_has_torchs_distribution(name, device):
    def sample():
        drawn = DRAWS[name][0](tr.uniform([1000, 20], 0.1, 0.9, device=device, seed=1)).detach()
        return (drawn.real if drawn.is_complex() else drawn).flatten().double().cpu()

    expected = sample()
    tr.patch_torch()
    drawn = sample()
    assert stats.ks_2samp(drawn, expected, method="asymp").pvalue > SIGNIFICANCE
    if len(expected) > 50 * len(expected.unique()):  # often enough to see each value
        assert drawn.unique().equal(expected.unique())


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_is_our_unseeded_op_in_any_layout(name, patched, device):
    theirs, ours = DRAWS[name]
    for dtype in FLOATS if name in OF_ANY_FLOATS else [torch.float32]:
        x = tr.uniform(SHAPE, 0.1, 0.9, dtype, device, seed=1)
        calls = [(ours, x), (theirs, x), (theirs, x.T.contiguous().T)]
        expected, *results = from_one_state(
            *(partial(call, given.clone()) for call, given in calls), device=device
        )
        assert_same(results, [expected] * 2)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (torch.Tensor.normal_, tr.normal_),
        (trunc_normal_, tr.init.trunc_normal_),
        (lambda x, **rng: x.bernoulli_(x / 2, **rng), lambda x, **rng: tr.bernoulli_(x, **rng)),
        (partial(torch.multinomial, num_samples=3), partial(tr.multinomial, num_samples=3)),
        (
            lambda x, **rng: torch.randperm(9, device=x.device, **rng),
            lambda x, **rng: tr.permutation(9, device=x.device, **rng),
        ),
    ],
)
def test_an_explicit_generator_gives_the_key(theirs, ours, patched, device):
    def run(function):
        generator = torch.Generator(device).manual_seed(5)
        return function(torch.ones(9, device=device), generator=generator), generator.get_state()

    assert_same(run(theirs), run(ours))


def test_torchs_numbers_come_back_however_often_the_switch_is_flipped(device):
    x = tr.uniform(SHAPE, 0.1, 0.9, device=device, seed=1)

    def draw_all():
        torch.manual_seed(1)
        return [theirs(x.clone()) for theirs, _ in DRAWS.values()]

    off = draw_all()
    tr.patch_torch()
    on = draw_all()
    assert not on[0].equal(off[0])
    for flip, expected in [(tr.patch_torch, on), *[(tr.unpatch_torch, off)] * 2] * 2:
        flip()
        assert_same(draw_all(), expected)


def test_channel_dropout_and_attention_are_reached(patched):
    x = torch.ones(4, 6, 2, 2)
    dropped, expected = from_one_state(
        lambda: functional.dropout2d(x), lambda: 2 * x * tr.bernoulli([4, 6, 1, 1])
    )
    assert_same(dropped, expected)
    q, v = torch.zeros(1, 1, 4, 4), torch.eye(4)[None, None]
    weights, expected = from_one_state(
        lambda: functional.scaled_dot_product_attention(q, q, v, dropout_p=0.5),
        lambda: tr.dropout(q + 0.25),
    )
    assert_same(weights, expected)


def test_a_mean_that_is_not_finite_stays(patched, device):
    mean = torch.tensor([math.inf, -math.inf, math.nan, 1.0], device=device)
    torch.testing.assert_close(torch.normal(mean, 0.0), mean, equal_nan=True)


def test_multinomial_goes_on_to_weights_of_zero(patched, device):
    drawn = torch.multinomial(torch.tensor([0.0, 1.0, 0.0], device=device), 3).tolist()
    assert drawn[0] == 1 and sorted(drawn) == [0, 1, 2]


@pytest.mark.cuda
def test_each_replay_of_a_cuda_graph_draws_anew(patched):
    x, graph = torch.empty(99, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.normal_()

    def replay():
        graph.replay()
        return x.clone()

    torch.manual_seed(1)
    replayed = [replay(), replay()]
    torch.manual_seed(1)
    assert_same(replayed, [tr.normal([99], device="cuda") for _ in range(2)])


@pytest.mark.slow
def test_importing_changes_nothing_and_patching_is_silent():
    program = """
import torch

def draw():
    torch.manual_seed(1)
    return torch.nn.init.trunc_normal_(torch.empty(3)).tolist(), torch.randperm(9).tolist()

before = draw()
import torchrand
assert draw() == before
torchrand.patch_torch()
assert draw() != before
"""
    run_python("-W", "error", "-c", program)


def send_a_draw(pipe):
    torch.manual_seed(1)
    pipe.send(torch.rand(3).tolist())


@pytest.mark.slow
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_new_process_follows_the_switch(start, patched):
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context(start).Process(target=send_a_draw, args=(theirs,))
    child.start()
    child.join()
    send_a_draw(theirs)
    assert child.exitcode == 0 and ours.recv() == ours.recv()


def test_a_spawned_process_that_patched_itself_follows_a_parent_that_has_unpatched():
    (off,), sent = from_one_state(partial(torch.rand, 3)), pickle.dumps(_ParentsSwitch())
    tr.patch_torch()
    pickle.loads(sent)
    assert_same(from_one_state(partial(torch.rand, 3)), [off])
