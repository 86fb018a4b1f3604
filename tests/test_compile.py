"""torch.compile: no draw is merged, dropped, frozen or repeated."""

import copy
import math

import pytest
import torch
from helpers import assert_same
from models import MODELS, SEEDS, Functions, Modules, inputs_of, runs
from torch._dynamo.testing import CompileCounterWithBackend
from torch._dynamo.utils import counters
from torch.utils.checkpoint import checkpoint

import torchrand as tr

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()
    # Before 2.13, inference graphs reorder draws: valid samples, but not eager's.
    with torch._inductor.config.patch(
        {} if torch.__version__ >= "2.13" else {"reorder_for_locality": False}
    ):
        yield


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


def noisy_square(x, step=None):
    return (tr.shuffle(x, step=step) * tr.truncated_normal(x.shape, step=step)).square()


def gradient_and_next_draw(function):
    torch.manual_seed(1)
    x = torch.rand(64, requires_grad=True)
    function(x).sum().backward()
    return x.grad, tr.uniform([4])


def test_checkpoint_inside_compile_replays_the_draw():
    compiled = torch.compile(
        lambda x: checkpoint(noisy_square, x, use_reentrant=False), fullgraph=True
    )
    torch.testing.assert_close(
        gradient_and_next_draw(compiled), gradient_and_next_draw(noisy_square)
    )


def test_seeded_calls_are_right_under_a_memory_budget():
    def function(x):
        return noisy_square(x, step=3)

    with torch._functorch.config.patch(activation_memory_budget=0.0):
        actual = gradient_and_next_draw(torch.compile(function, fullgraph=True))
    torch.testing.assert_close(actual, gradient_and_next_draw(function))


@pytest.mark.parametrize("how", ["checkpoint inside", "checkpoint around", "memory budget"])
def test_a_seeded_module_is_right_or_refuses_to_be_recomputed(how):
    def make():
        noise = tr.nn.TruncatedNormal(seed=1)
        return lambda x: (x * noise(x.shape)).square()

    inner = make()
    variant = {
        "checkpoint inside": torch.compile(lambda x: checkpoint(inner, x, use_reentrant=False)),
        "checkpoint around": lambda x: checkpoint(torch.compile(inner), x, use_reentrant=False),
        "memory budget": torch.compile(inner),
    }[how]
    with torch._functorch.config.patch(activation_memory_budget=float(how != "memory budget")):
        try:
            actual = gradient_and_next_draw(variant)
        except RuntimeError as error:
            assert "called during the backward pass" in str(error)
        else:
            torch.testing.assert_close(actual, gradient_and_next_draw(make()))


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
