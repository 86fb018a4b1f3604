"""A recomputed draw is the draw of the forward pass, or else an error."""

import contextlib
import os
import zlib

import pytest
import torch
from helpers import CONVERSIONS, assert_same
from models import MODULE_MODELS
from torch.utils.checkpoint import checkpoint

import torchrand as tr

both_modes = pytest.mark.parametrize("reentrant", [False, True])


def seeded_function(device):
    return lambda x: tr.uniform(x.shape, device=device, step=3)


def default_generator(device):
    return lambda x: tr.uniform(x.shape, device=device)


def explicit_generator(device):
    generator = torch.Generator(device).manual_seed(5)
    return lambda x: tr.shuffle(tr.uniform_(x * 0, generator=generator), generator=generator)


def seeded_module(device):
    module = tr.nn.TruncatedNormal(seed=1).to(device)
    return lambda x: module(x.shape)


def unseeded_module(device):
    module = tr.nn.TruncatedNormal().to(device)
    return lambda x: module(x.shape)


SOURCES = [seeded_function, default_generator, explicit_generator, seeded_module, unseeded_module]
each_source = pytest.mark.parametrize("source", SOURCES)
each_replayed_source = pytest.mark.parametrize("source", [explicit_generator, seeded_module])


def train(source, wrap, device="cpu", schedule=None):
    """Outputs, gradients and the draws that follow, from two graphs that are pending at once."""
    # Draws are remembered by the generator's state, so tests that shared a seed would meet.
    torch.manual_seed(zlib.crc32(os.environ["PYTEST_CURRENT_TEST"].encode()))
    noise = source(device)
    layer = wrap(lambda x: (x * noise(x) * noise(x)).sin())
    x = torch.linspace(1, 2, 64, device=device).requires_grad_()
    outputs = [layer(layer(x)), layer(x)]
    (schedule or (lambda outputs: [y.sum().backward() for y in outputs]))(outputs)
    return [*outputs, x.grad, noise(x).detach(), torch.rand(700)]


def plain(function):
    return function


def checkpointed(reentrant, **settings):
    return lambda function: lambda x: checkpoint(function, x, use_reentrant=reentrant, **settings)


@both_modes
@each_source
def test_eager_checkpointing(device, source, reentrant):
    assert_same(train(source, checkpointed(reentrant), device), train(source, plain, device))


@both_modes
@pytest.mark.parametrize("inner", [False, True])
@each_source
def test_nested_regions(source, inner, reentrant):
    def nested(function):
        return checkpointed(reentrant)(checkpointed(inner)(function))

    assert_same(train(source, nested), train(source, plain))


@both_modes
@each_replayed_source
def test_a_retained_graph_is_recomputed_twice(source, reentrant):
    def twice(outputs):
        for _ in range(2):
            outputs[0].sum().backward(retain_graph=True)

    assert_same(*(train(source, wrap, schedule=twice) for wrap in (checkpointed(reentrant), plain)))


@both_modes
@each_replayed_source
def test_a_draw_under_no_grad_and_beside_torchs_own(source, reentrant):
    def mixed(device):
        noise = torch.no_grad()(source(device))
        return lambda x: noise(x) + torch.rand(len(x))

    assert_same(train(mixed, checkpointed(reentrant)), train(mixed, plain))


@both_modes
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("model", MODULE_MODELS)
@pytest.mark.parametrize("convert", CONVERSIONS)
def test_every_module(convert, model, seed, reentrant):
    results = []
    # TorchScript would report the exception that stops a recomputation early.
    for wrap in (checkpointed(reentrant, early_stop=False), plain):
        torch.manual_seed(1)
        module, x = convert(model(seed)), torch.rand(3, 4, requires_grad=True)
        with torch.jit.optimized_execution(False):  # which would change what a second run saves
            wrap(module)(x).square().sum().backward()
        results.append([x.grad, *module.state_dict().values()])
    torch.testing.assert_close(*results)


def test_an_ensemble():
    def ensemble(device):
        module, steps = tr.nn.RandomUniform(seed=1), torch.arange(64) * 100
        run = torch.vmap(lambda step: torch.func.functional_call(module, {"step": step}, ([],)))
        return lambda x: run(steps)

    assert_same(train(ensemble, checkpointed(True)), train(ensemble, plain))


class HandMadeCheckpoint(torch.autograd.Function):
    """As other libraries have."""

    @staticmethod
    def forward(ctx, function, restores, x):
        ctx.function, ctx.state, ctx.x = function, restores and torch.get_rng_state(), x.detach()
        return function(x)

    @staticmethod
    def backward(ctx, gradient):
        with torch.random.fork_rng([]), torch.enable_grad():
            if ctx.state is not False:
                torch.set_rng_state(ctx.state)
            y = ctx.function(ctx.x.requires_grad_())
        return None, None, *torch.autograd.grad(y, ctx.x, gradient)


@each_replayed_source
def test_another_librarys_checkpoint(source):
    def wrap(restores):
        return lambda function: lambda x: HandMadeCheckpoint.apply(function, restores, x)

    assert_same(train(source, wrap(True)), train(source, plain))
    with pytest.raises(RuntimeError, match="cannot replay it"):
        train(source, wrap(False))


@both_modes
@each_replayed_source
def test_refused_without_the_generators_state(source, reentrant):
    train(source, checkpointed(reentrant))  # leaves the same tickets behind
    with pytest.raises(RuntimeError, match="cannot replay it"):
        train(source, checkpointed(reentrant, preserve_rng_state=False))


@both_modes
@pytest.mark.parametrize("preserve", [False, True])
def test_a_region_that_makes_its_own_generator(reentrant, preserve):
    def own(device):
        def noise(x):
            generator = torch.Generator().manual_seed(7)
            return tr.uniform(x.shape, generator=generator) + torch.rand(64, generator=generator)

        return noise

    wrap = checkpointed(reentrant, preserve_rng_state=preserve)
    assert_same(train(own, wrap), train(own, plain))


@both_modes
@each_replayed_source
def test_reseeding(source, reentrant):
    noise, x = source("cpu"), torch.ones(64, requires_grad=True)

    def reseeded():
        torch.manual_seed(1)
        return checkpointed(reentrant)(lambda x: x * noise(x))(x)

    for _ in range(3):
        x.grad, y = None, reseeded()
        y.sum().backward()
        assert_same(x.grad, y)
    older, _ = reseeded(), reseeded()
    with pytest.raises(RuntimeError, match="reseeded"):
        older.sum().backward()

    def reseeds_inside(x):
        first = (torch.manual_seed(2), noise(x))[1]
        return x * (first + 2 * (torch.manual_seed(2), noise(x))[1])

    with pytest.raises(RuntimeError, match="reseeded"):
        checkpointed(reentrant)(reseeds_inside)(x).sum().backward()


def test_the_record_is_bounded_and_what_has_left_it_is_refused():
    module, x = tr.nn.RandomUniform(seed=1), torch.ones(2, requires_grad=True)
    y = checkpoint(lambda x: x * module([2]), x, use_reentrant=False)
    with torch.autograd.graph.save_on_cpu():
        for _ in range(2**16):
            module([])
    with pytest.raises(RuntimeError, match="cannot replay it"):
        y.sum().backward()


class NoisyGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, noise):
        ctx.noise = noise
        return x + 0 * noise(x)

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.noise(gradient), None


@both_modes
@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("context", [contextlib.nullcontext, torch.autograd.graph.save_on_cpu])
@pytest.mark.filterwarnings("ignore:Using backward")
@each_replayed_source
def test_hooks_and_custom_functions_may_draw(source, context, create_graph, reentrant):
    noise, twin, x = source("cpu"), source("cpu"), torch.ones(64, requires_grad=True)
    y = checkpointed(reentrant)(lambda x: x * noise(x))(NoisyGradient.apply(x, noise))
    y.register_hook(lambda gradient: gradient * noise(gradient))
    with context():
        y.sum().backward(create_graph=create_graph)
    _, in_region, in_hook, in_backward = (twin(x) for _ in range(4))
    assert_same(x.grad, in_hook * in_region * in_backward)


COMPILED = [seeded_function, default_generator, seeded_module, unseeded_module]


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
class TestCompiled:
    @pytest.mark.parametrize("backend", ["aot_eager_decomp_partition", "inductor"])
    @pytest.mark.parametrize("budget", [0.0, 0.01, 0.5])
    @each_source
    def test_memory_budgets(self, source, budget, backend):
        with torch._functorch.config.patch(activation_memory_budget=budget):
            actual = train(source, torch.compile(backend=backend))
        torch.testing.assert_close(actual, train(source, plain))

    @pytest.mark.skipif(torch.__version__ < "2.14", reason="this torch has no regional budgets")
    @pytest.mark.parametrize("source", [default_generator, seeded_module])
    def test_a_regional_budget_of_0(self, source):
        def wrap(function):
            def region(x):
                with torch.autograd.graph.region_activation_memory_budget(0.0):
                    return function(x)

            return torch.compile(region, backend="aot_eager_decomp_partition", fullgraph=True)

        if source is default_generator:
            torch.testing.assert_close(train(source, wrap), train(source, plain))
        else:
            noise, x = source("cpu"), torch.ones(4, requires_grad=True)
            with pytest.raises(RuntimeError, match=r"modified by an inplace|memory budget above 0"):
                wrap(lambda x: x * noise(x))(x).sum().backward()

    @each_source
    def test_a_checkpoint_inside(self, source):
        def wrap(function):
            return torch.compile(checkpointed(False)(function), fullgraph=source in COMPILED)

        torch.testing.assert_close(train(source, wrap), train(source, plain))

    @both_modes
    @pytest.mark.parametrize("source", COMPILED[1:])
    def test_a_checkpoint_around(self, source, reentrant):
        def wrap(function):
            return checkpointed(reentrant)(torch.compile(function, fullgraph=True))

        torch.testing.assert_close(train(source, wrap), train(source, plain))

    def test_without_a_checkpoint_a_seeded_module_leaves_the_generator_alone(self):
        noise, x = seeded_module("cpu"), torch.ones(4, requires_grad=True)
        compiled = torch.compile(lambda x: x * noise(x), backend="aot_eager", fullgraph=True)
        state = torch.get_rng_state()
        compiled(x)
        assert_same(torch.get_rng_state(), state)
