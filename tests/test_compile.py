"""torch.compile: no draw is merged, dropped, frozen or repeated."""

import copy
import math

import numpy as np
import pytest
import torch
from helpers import assert_same
from models import MODELS, SEEDS, Functions, Modules, inputs_of, runs
from torch._dynamo.testing import CompileCounterWithBackend
from torch._dynamo.utils import counters

import torchrand as tr

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("fresh_compiler")]


def counted(function, backend="inductor", **options):
    counter = CompileCounterWithBackend(backend)
    return torch.compile(function, backend=counter, fullgraph=True, **options), counter


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", MODELS)
def test_equals_eager_with_one_compilation_for_all_sizes(device, model, seed, training):
    inputs = [x.requires_grad_(training) for x in inputs_of([(4, 5), (4, 5), (300, 7)], device)]
    eager = model(seed).to(device)
    compiled, counter = counted(copy.deepcopy(eager), dynamic=True)
    assert_same(runs(compiled, inputs), runs(eager, inputs))
    assert counter.frame_count == 1
    if training:
        gradients = []
        for variant in (compiled, eager):
            torch.manual_seed(1)
            gradients += torch.autograd.grad(variant(inputs[0]).sum(), inputs[0])
        torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", [Functions, Modules])
def test_reduce_overhead_draws_anew_on_each_replay(device, model, seed):
    inputs, eager = inputs_of([(4, 5)] * 5, device), model(seed).to(device)
    compiled = torch.compile(copy.deepcopy(eager), fullgraph=True, mode="reduce-overhead")
    counters.clear()
    assert_same(runs(compiled, inputs), runs(eager, inputs))
    assert device == "cpu" or not counters["inductor"]["cudagraph_skips"]


def test_reduce_overhead_follows_a_changing_float_and_step(device):
    def function(x, std, step):
        return x + tr.truncated_normal(x.shape, std=std, device=x.device, step=step)

    compiled = torch.compile(function, fullgraph=True, mode="reduce-overhead")
    for step in range(1, 8):
        arguments = torch.zeros(9, device=device), 0.9**step, torch.tensor(step, device=device)
        assert_same(compiled(*arguments), function(*arguments))


@pytest.mark.parametrize("seed", SEEDS)
def test_inductor_freezing(seed):
    inputs, eager = inputs_of([(4, 5)] * 3), Modules(seed).eval()
    with torch._inductor.config.patch(freezing=True), torch.no_grad():
        compiled = torch.compile(copy.deepcopy(eager), fullgraph=True)
        assert_same(runs(compiled, inputs), runs(eager, inputs))


DRAWS = {
    "uniform": lambda x: tr.uniform(x.shape),
    "in place": lambda x: tr.truncated_normal_(torch.empty_like(x)),
    "shuffle": tr.shuffle,
    "permutation": lambda x: tr.permutation(len(x)),
}


@pytest.mark.parametrize("name", DRAWS)
def test_equal_calls_are_not_merged_and_unused_ones_are_kept(name):
    def function(x):
        DRAWS[name](x)
        return x * (DRAWS[name](x) - DRAWS[name](x))

    inputs = [torch.rand(64, requires_grad=True)] * 2
    actual = runs(torch.compile(function, fullgraph=True), inputs)
    assert actual[0].any()
    assert_same(actual, runs(function, inputs))


def test_changing_steps_and_seeds_do_not_recompile_each_time():
    def function(x, seed, step):
        return tr.shuffle(tr.uniform(x.shape, seed=seed, step=step), seed2=seed, step=step)

    compiled, counter = counted(function)
    x = torch.ones(9)
    for value in [2, 3, 4, 99, 2**40, 2**63 - 1, 17, 18, 19, 20]:
        assert_same(compiled(x, value, value - 1), function(x, value, value - 1))
    assert counter.frame_count <= 2
    assert_same(compiled(x, 2**64 - 1, -5), function(x, -1, -5))


@pytest.mark.parametrize("shape", [(), (6,)])
def test_tensor_steps_compile_once(shape):
    def function(x, step):
        return tr.shuffle(x, 1, step=step), tr.truncated_normal(x.shape, step=step)

    compiled, counter = counted(function)
    x = torch.rand(6, 9)
    for _ in range(3):
        step = torch.randint(2**62, shape)
        assert_same(compiled(x, step), function(x, step))
    assert counter.frame_count == 1


def test_a_changing_float_does_not_recompile_each_time_or_change_the_dtype():
    def function(x, value):
        return (
            tr.truncated_normal(x.shape, std=value, seed=1),
            tr.uniform_(x.double(), -value, value, seed=1),
            tr.parameterized_truncated_normal(x.shape, x.half(), value, value, math.inf, seed=1),
        )

    compiled, counter = counted(function)
    x = torch.ones(9)
    for epoch in range(1, 12):
        assert_same(compiled(x, 0.9**epoch), function(x, 0.9**epoch))
    assert counter.frame_count <= 2


def test_options_and_a_symbolic_bound():
    def function(x, options):
        inner = tr.Options().seed(2**63).seed2(4)
        return tr.uniform([5], 0, len(x), torch.int64, options=options), tr.uniform(
            5, options=inner
        )

    compiled, _ = counted(function, dynamic=True)
    for x in (torch.ones(7), torch.ones(900)):
        assert_same(compiled(x, tr.Options(3, 4)), function(x, tr.Options(3, 4)))


@pytest.mark.parametrize("inference", [False, True])
def test_in_place_on_an_input_view(inference):
    compiled = torch.compile(lambda x: tr.uniform_(x[1:, ::2], seed=1).sum(), fullgraph=True)
    with torch.inference_mode(inference):
        x, expected = torch.zeros(2, 4, 6)
        compiled(x)
        expected[1:, ::2] = tr.uniform((3, 3), seed=1)
    assert_same(x, expected)


def test_draws_after_dropout_equal_eager_with_fallback_random():
    def function(x):
        return torch.nn.functional.dropout(x) + tr.uniform(x.shape)

    compiled = torch.compile(function, fullgraph=True, options={"fallback_random": True})
    assert_same(runs(compiled, [torch.ones(9)] * 2), runs(function, [torch.ones(9)] * 2))


def test_a_generator_is_a_graph_break_with_the_right_values():
    def function(generator):
        return tr.uniform([9], generator=generator) + 1

    results = [f(torch.Generator().manual_seed(4)) for f in (torch.compile(function), function)]
    assert_same(*results)


def test_vmap_inside_compile():
    function = torch.vmap(lambda x: tr.shuffle(x) + tr.uniform(x.shape), randomness="different")
    inputs = [torch.rand(3, 9)] * 2
    assert_same(runs(torch.compile(function, fullgraph=True), inputs), runs(function, inputs))


def test_the_default_device_is_followed():
    compiled = torch.compile(lambda: tr.uniform([3]), fullgraph=True, backend="aot_eager")
    with torch.device("meta"):
        assert compiled().is_meta
    assert compiled().is_cpu


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_numpy_scalars_are_numbers(backend):
    def function(x, std, seed, size):
        return [
            tr.truncated_normal(x.shape, np.float32(0.25), std, seed=seed),
            tr.uniform([size, 2], -size, std, seed2=np.uint8(1), step=seed),
            tr.shuffle(x, seed=seed),
            tr.permutation(size, seed=seed),
        ]

    compiled, counter = counted(function, backend)
    for seed in (3, 0, 4, 6, 7, 8):  # 0 means unseeded, which only shows when the graph runs
        arguments = torch.rand(9), np.float64(0.5 + seed), np.int64(seed), np.int64(5 + seed)
        results = []
        for variant in (compiled, function):
            torch.manual_seed(1)
            results.append(variant(*arguments))
        assert_same(*results)
    assert counter.frame_count <= 3


def test_steps_as_loaders_give_them():
    def function(step):
        return tr.uniform([2, 3], seed=1, step=step)

    compiled, _ = counted(function, "aot_eager")
    for step in ([3, 4], np.array([3, 4]), torch.tensor([3, 4], dtype=torch.int32)):
        assert_same(compiled(step), function(torch.tensor([3, 4])))


def test_sizes_and_steps_that_depend_on_data():
    def function(mask, shuffle):
        hits = mask.nonzero()[:, 0]
        n = hits.shape[0]
        return [
            hits[tr.permutation(n, seed=1)],
            tr.permutation(n),
            tr.permutation(n, n // 2, seed=1),
            tr.uniform([n], 0, n, torch.int64, seed=1),
            tr.truncated_normal([n, 2], hits.float(), step=hits),
            tr.uniform_(hits.float(), seed=1, step=n),
            tr.normal([n, 2], seed=hits, seed2=hits.sum(), step=hits),
            tr.dropout(hits.float(), seed=hits),
            tr.categorical(hits[:, None] * torch.ones(3), seed=1, step=hits),
            tr.shuffle(hits, seed=1),
            shuffle(hits),
        ]

    compiled, counter = counted(function, "aot_eager")
    shuffles = {variant: tr.tensorflow.RandomShuffle(1) for variant in (compiled, function)}
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        for hits in (5, 0, 1, 300):
            results = []
            for variant, shuffle in shuffles.items():
                torch.manual_seed(1)
                results.append(variant(torch.arange(400) < hits, shuffle))
            assert_same(*results)
    assert counter.frame_count == 1
