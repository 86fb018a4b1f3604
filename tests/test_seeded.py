import contextlib
import doctest
import multiprocessing
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
import torch
from global_draws import draws, draws_in, seed_globally
from helpers import CONVERSIONS, SIGNIFICANCE, assert_same
from scipy import stats
from torch._subclasses import FakeTensorMode
from torch.utils.checkpoint import checkpoint

import torchrand as tr
from torchrand import _compat, _seeded


@pytest.fixture(params=["in place", "by getstate"])
def each_way_to_pythons_state(request, monkeypatch):
    assert _compat._python_fields is not None, "this Python keeps its twister elsewhere"
    if request.param == "by getstate":
        monkeypatch.setattr(_compat, "_python_fields", None)


def twister_of(words):
    twister = random.Random()
    twister.setstate((3, (*words, 624), None))
    return twister


def test_the_docstrings_example():
    (example,) = doctest.DocTestFinder().find(tr.seeded, globs={"torch": torch, "torchrand": tr})
    assert doctest.DocTestRunner().run(example) == (0, 2)


# The bits


def test_pinned_values():
    with tr.seeded(1, 2, 3):
        drawn = torch.randint(2**20, ()).item(), np.random.randint(2**20), random.getrandbits(20)
        assert (*drawn, torch.initial_seed()) == (108967, 668904, 208314, 10000108423603212560)


@pytest.mark.parametrize("seeds", [(0, 0, 0), (1, 2, 3), (-1, 2**63, 2**64 - 2)])
def test_the_bits_are_as_documented(seeds, each_way_to_pythons_state, monkeypatch):
    words, of_torch, of_numpy, of_python = reference.seeded_block(*seeds)
    entered, enter = [], _seeded.bindings.enter_block
    monkeypatch.setattr(_seeded.bindings, "enter_block", lambda w: (entered.append(w), enter(w)))
    with tr.seeded(*seeds):
        assert (torch.initial_seed(), entered) == (words[4], [words[6]])
        assert random.getstate() == twister_of(of_python).getstate()
        _, key, *rest = np.random.get_state()
        assert (key.tolist(), rest) == (of_numpy, [624, 0, 0.0])
        # A byte from each 32-bit draw, for three twists.
        drawn = torch.empty(1500, dtype=torch.uint8).random_()
    twister = twister_of(of_torch)
    assert drawn.tolist() == [twister.getrandbits(32) % 256 for _ in drawn]


def test_every_bit_reaches_every_generator():
    one_bit = [[(place == i) << bit for i in range(3)] for place in range(3) for bit in range(64)]
    values = np.array([draws_in(*seeds) for seeds in [[0, 0, 0], *one_bit]])
    assert len(np.unique(values)) == values.size


def test_zeros_are_a_seed():
    first = draws_in(0)
    seed_globally(9)
    assert draws_in(0) == first


def test_generators_and_neighbouring_blocks_are_independent():
    def first_uniforms(step):
        with tr.seeded(1, 0, step):
            drawn = torch.rand((), dtype=torch.float64).item(), random.random(), np.random.random()
        return [*drawn, tr.uniform([], dtype=torch.float64, seed=1, step=step).item()]

    values = np.array([first_uniforms(step) for step in range(4000)])
    for joint in (values, *np.moveaxis(values.reshape(-1, 4, 4), 2, 0)):
        counts = np.bincount((joint < 0.5) @ [1, 2, 4, 8], minlength=16)
        assert stats.chisquare(counts).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("name", ["seed", "seed2", "step"])
def test_bad_seeds(name):
    with pytest.raises(TypeError, match=rf"{name} must be an integer, got 1\.5"):
        tr.seeded(**{"seed": 1, name: 1.5})
    with pytest.raises(ValueError, match=f"{name}={2**64} "):
        tr.seeded(**{"seed": 1, name: 2**64})


def test_any_kind_of_integer():
    assert draws_in(np.uint64(2**64 - 1), torch.tensor(2), np.int8(3)) == draws_in(-1, 2, 3)


# Restoring


@pytest.mark.parametrize("earlier_draws", [1, 2], ids=["a cached Gaussian", "none"])
@pytest.mark.parametrize("fails", [False, True])
def test_the_program_goes_on_as_if_there_were_no_block(
    fails, earlier_draws, each_way_to_pythons_state
):
    def run(block):
        seed_globally()
        for _ in range(earlier_draws):
            draws()
        block()
        return torch.get_rng_state().tolist(), draws(), draws()

    def block():
        with pytest.raises(KeyError) if fails else contextlib.nullcontext(), tr.seeded(1):
            assert draws() == expected
            seed_globally(5)
            draws()
            if fails:
                raise KeyError

    expected = draws_in(1)
    assert run(block) == run(lambda: None)


def test_another_kind_of_numpy_generator_is_restored():
    usual, ours = np.random.get_bit_generator(), np.random.PCG64(1)
    twin, expected = np.random.RandomState(np.random.PCG64(1)), draws_in(1)
    np.random.set_bit_generator(ours)
    try:
        for _ in range(3):
            assert draws_in(1) == expected
            assert np.random.standard_normal() == twin.standard_normal()
        assert np.random.get_bit_generator() is ours
    finally:
        np.random.set_bit_generator(usual)


def test_code_inside_may_save_and_reseed_as_usual():
    seed_globally(5)
    expected = draws()
    with tr.seeded(1):
        states = torch.get_rng_state(), random.getstate(), np.random.get_state()
        seed_globally(5)
        assert draws() == expected
        torch.set_rng_state(states[0]), random.setstate(states[1]), np.random.set_state(states[2])
        assert draws() == draws_in(1)


def test_nesting():
    block, expected = tr.seeded(1), draws_in(2)
    with block:
        alone = [draws(), draws()]
    with block:
        assert draws() == alone[0]
        with tr.seeded(2):
            with block:
                assert draws() == alone[0]
            assert draws() == expected
        assert draws() == alone[1]


def test_blocks_that_end_out_of_order():
    def stream(seed):
        with tr.seeded(seed):
            yield

    seed_globally()
    expected = draws()
    seed_globally()
    first, second = stream(1), stream(2)
    next(first), next(second)
    with pytest.raises(RuntimeError, match="yield or await"):
        list(first)
    list(second)
    assert draws() == expected


# Threads and processes


def test_blocks_may_not_overlap_in_two_threads():
    with ThreadPoolExecutor(1) as pool:
        with tr.seeded(1):
            with pytest.raises(RuntimeError, match=r"another thread.*step="):
                pool.submit(draws_in, 2).result()
            assert draws() == draws_in(1)
        assert pool.submit(draws_in, 2).result() == draws_in(2)


def in_a_fork(work):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()), daemon=True)
    child.start()
    sender.close()
    assert receiver.poll(60)
    return receiver.recv()


def test_a_fork_while_another_thread_is_in_a_block():
    with tr.seeded(1), ThreadPoolExecutor(1) as pool:
        assert pool.submit(in_a_fork, lambda: draws_in(2)).result() == draws_in(2)


def test_a_forked_child_may_open_blocks_and_leave_the_one_it_inherited():
    def child():
        inner, after_it = draws_in(2), np.random.random()
        block.__exit__(None, None, None)
        return inner, after_it, draws()

    seed_globally()
    outside, block = draws(), tr.seeded(1)
    seed_globally()
    with block:
        assert in_a_fork(child) == (draws_in(2), np.random.random(), outside)


# Autograd, compilers and modes


def noisy(x):
    with tr.seeded(1):
        y = torch.nn.functional.dropout(x, 0.5) * tr.uniform(x.shape, device=x.device)
        y = (y * random.random() * np.random.random()).sin()
    return y * torch.rand_like(x)


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("backward_in_a_block", [False, True])
def test_checkpointing(reentrant, backward_in_a_block, device):
    def train(region):
        seed_globally()
        x = torch.ones(50, device=device, requires_grad=True)
        with tr.seeded(2):
            y = region(region(x))
            if backward_in_a_block:
                y.sum().backward()
        if not backward_in_a_block:
            y.sum().backward()
        return y, x.grad, torch.tensor(draws()), torch.rand(3, device=device)

    assert_same(train(lambda x: checkpoint(noisy, x, use_reentrant=reentrant)), train(noisy))


def test_autograds_own_thread_may_rerun_a_block_inside_the_callers():
    """That happens on a GPU, and on the CPU below 60 nested backward passes."""
    seen = []

    class Deeper(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, depth):
            ctx.depth = depth
            return x.clone()

        @staticmethod
        def backward(ctx, gradient):
            if threading.get_ident() != caller:
                seen.append(draws_in(2))
            elif ctx.depth < 100:
                descend(ctx.depth + 1)
            return gradient, None

    def descend(depth):
        with torch.enable_grad():
            Deeper.apply(torch.ones((), requires_grad=True), depth).backward()

    caller = threading.get_ident()
    with tr.seeded(1):
        descend(0)
        assert draws() == draws_in(1)
    assert seen == [draws_in(2)]


@pytest.mark.parametrize(
    "mode", [lambda: torch.device("meta"), FakeTensorMode, torch.inference_mode]
)
def test_entering_under_a_mode(mode, monkeypatch):
    expected, block = draws_in(1), tr.seeded(1)
    monkeypatch.setattr(_seeded, "_spare", [])
    with mode():
        block.__enter__()
    drawn = draws()
    block.__exit__(None, None, None)
    assert drawn == expected == draws_in(1)


def test_a_compiled_function_breaks_its_graph(fresh_compiler):
    def function(x, step):
        x = x + torch.rand(4)
        with tr.seeded(1, step=step):
            x = x + torch.rand(4) + tr.uniform([4])
        return x + torch.rand(4)

    def run(function):
        torch.manual_seed(0)
        return [function(torch.ones(4), step) for step in (0, 0, 1)]

    graphs = []
    compiled = torch.compile(function, backend=lambda graph, _: graphs.append(graph) or graph)
    assert_same(run(compiled), run(function))
    assert not any("_numpy" in graph.code for graph in graphs)
    torch.compiler.reset()
    with pytest.raises(torch._dynamo.exc.Unsupported):
        run(torch.compile(function, backend="eager", fullgraph=True))


@pytest.mark.parametrize(
    "trace",
    [
        pytest.param(lambda model, x: torch.export.export(model, (x,)), id="export"),
        pytest.param(lambda model, x: torch.fx.symbolic_trace(model), id="fx"),
        pytest.param(lambda *both: torch.jit.trace(*both), id="jit", marks=pytest.mark.torchscript),
    ],
)
def test_a_tracer_that_would_drop_the_block_is_refused(trace):
    class Model(torch.nn.Module):
        def forward(self, x):
            with tr.seeded(1):
                return torch.rand_like(x)

    with pytest.raises(RuntimeError, match="cannot hold a seeded block"):
        trace(Model(), torch.ones(3))


# Seeded modules

each_form = pytest.mark.parametrize("convert", CONVERSIONS)


def runs_in(module, *seeds):
    with tr.seeded(*seeds):
        return [module([8]), module([8])]


@each_form
def test_a_module_follows_the_block_and_its_step_stays(convert):
    module = convert(tr.nn.RandomUniform(seed=1))
    first = runs_in(module, 5)
    assert module.step == 0
    assert_same(module([8]), tr.uniform([8], seed=1, step=0))
    assert_same(runs_in(module, 5), first)
    assert_same(runs_in(tr.nn.RandomUniform(seed=1), 5), first)
    assert module.step == 1
    others = [run for seeds in [(6,), (5, 1), (5, 0, 1)] for run in runs_in(module, *seeds)]
    assert len(torch.stack(first + others).unique(dim=0)) == 8


@each_form
def test_each_module_counts_its_own_runs_in_each_block(convert):
    module, twin = (convert(tr.nn.RandomUniform(seed=1)) for _ in range(2))
    outer, inner = runs_in(module, 5), runs_in(module, 6)
    with tr.seeded(5):
        assert_same(module([8]), outer[0])
        assert_same(runs_in(module, 6), inner)
        assert_same(runs_in(module, 5), outer)
        assert_same([module([8]), twin([8])], [outer[1], outer[0]])


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("block_is_inside", [False, True])
def test_a_module_in_a_block_under_checkpointing(block_is_inside, reentrant):
    def scale(x):
        return x * module([8]) * module([8])

    def in_a_block(region, x):
        with tr.seeded(5):
            return region(x)

    module, x = tr.nn.RandomUniform(seed=1), torch.ones(8, requires_grad=True)
    if block_is_inside:
        y = checkpoint(in_a_block, scale, x, use_reentrant=reentrant)
    else:
        y = in_a_block(lambda x: checkpoint(scale, x, use_reentrant=reentrant), x)
    y.sum().backward()
    expected = torch.mul(*runs_in(module, 5))
    assert_same([y, x.grad], [expected, expected])
    assert module.step == 0


def test_modules_in_workers_forked_inside_a_block_do_not_repeat_each_other():
    module = tr.nn.RandomUniform(seed=1)
    loader = torch.utils.data.DataLoader(
        range(4), num_workers=2, multiprocessing_context="fork", collate_fn=lambda _: module([8])
    )
    with tr.seeded(5):
        assert len(torch.stack(list(loader)).unique(dim=0)) == 4
