"""Checkpointing, compilers and transforms with the patch on."""

import contextlib
import copy
import io
from functools import partial

import pytest
import torch
from helpers import assert_same
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import (
    CheckpointPolicy,
    checkpoint,
    create_selective_checkpoint_contexts,
)
from torch.utils.flop_counter import FlopCounterMode

import torchrand as tr

pytestmark = pytest.mark.usefixtures("patched")


class Noisy(nn.Module):
    def forward(self, x):
        return functional.dropout(x, 0.25) + torch.randn_like(x)


def assert_draws_ours(function, x):
    torch.manual_seed(1)
    result = function(x)
    torch.manual_seed(1)
    assert_same(result, tr.dropout(x, 0.25) + tr.normal_like(x))


def twice_dropped(x):
    """Its gradient at 1 is twice its value, unless backward saw other masks."""
    return functional.dropout(x) * functional.dropout(x)


def assert_right_gradient(function, device, watcher=contextlib.nullcontext):
    x = torch.ones(200, device=device, requires_grad=True)
    with watcher():
        y = function(x)
    y.sum().backward()
    assert set(y.tolist()) == {0, 4}
    assert_same(x.grad, 2 * y)


CHECKPOINTS = {
    "reentrant": {"use_reentrant": True},
    "not reentrant": {"use_reentrant": False},
    "selective": {
        "use_reentrant": False,
        "context_fn": partial(
            create_selective_checkpoint_contexts, lambda *_, **__: CheckpointPolicy.PREFER_RECOMPUTE
        ),
    },
}


@pytest.mark.parametrize("kind", CHECKPOINTS)
def test_checkpointing(kind, device):
    assert_right_gradient(partial(checkpoint, twice_dropped, **CHECKPOINTS[kind]), device)


def test_checkpointing_when_a_mode_watches_only_the_forward_pass(device):
    function = partial(checkpoint, twice_dropped, use_reentrant=False)
    assert_right_gradient(function, device, partial(FlopCounterMode, display=False))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compiled_checkpointing(backend, fresh_compiler, device):
    def function(x):
        return checkpoint(twice_dropped, x, use_reentrant=False)

    assert_right_gradient(torch.compile(function, backend=backend, fullgraph=True), device)


@pytest.mark.parametrize("checkpointed", [False, True])
def test_training_resumes_from_the_generators_state(checkpointed, device):
    def train(model):
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(3):
            x = torch.randn(8, 4, device=device)
            y = checkpoint(model, x, use_reentrant=False) if checkpointed else model(x)
            y.square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()
        return list(model.parameters())

    states = torch if device == "cpu" else torch.cuda
    model = nn.Sequential(nn.Linear(4, 9), nn.Dropout(), nn.Linear(9, 1)).to(device)
    train(model)
    saved, state = copy.deepcopy(model), states.get_rng_state()
    expected = train(model)
    assert not train(copy.deepcopy(saved))[0].equal(expected[0])
    states.set_rng_state(state)
    assert_same(train(saved), expected)


@pytest.mark.slow
def test_inductor_equals_eager_if_it_falls_back(fresh_compiler, device):
    compiled = torch.compile(Noisy(), fullgraph=True, options={"fallback_random": True})
    assert_draws_ours(compiled, torch.ones(50, device=device))


def test_compiled_code_may_call_trunc_normal(fresh_compiler):
    compiled = torch.compile(lambda x: nn.init.trunc_normal_(x + 1, 0, 1, -1, 1), backend="eager")
    drawn = compiled(torch.ones(50))
    assert drawn.abs().max() <= 1 and drawn.std() > 0.3


def test_an_exported_program_holds_torchs_ops_and_follows_the_switch(device):
    x = torch.ones(50, device=device)
    program = torch.export.export(Noisy(), (x,))
    assert "torchrand" not in str(program.graph)
    assert_draws_ours(program.module(), x)


@pytest.mark.torchscript
@pytest.mark.parametrize("way", ["script", "trace"])
def test_torchscript(way, device):
    x, file = torch.ones(50, device=device), io.BytesIO()
    trace = partial(torch.jit.trace, example_inputs=x, check_trace=False)
    module = (torch.jit.script if way == "script" else trace)(Noisy())
    torch.jit.save(module, file)
    assert_draws_ours(torch.jit.load(io.BytesIO(file.getvalue())), x)


@pytest.mark.parametrize("function", [functional.dropout, torch.randn_like, torch.bernoulli])
def test_vmap(function, device):
    x = torch.full((3, 64), 0.5, device=device)
    assert len(torch.vmap(function, randomness="different")(x).unique(dim=0)) == 3
    with pytest.raises(RuntimeError, match="randomness error mode"):
        torch.vmap(function)(x)
    same = torch.vmap(lambda row: function(x[0]) + row, randomness="same")(x)
    assert len(same.unique(dim=0)) == 1


def test_func_grad(device):
    x = torch.ones(64, device=device)
    gradient, total = torch.func.grad_and_value(lambda x: functional.dropout(x).sum())(x)
    assert set(gradient.tolist()) == {0, 2} and gradient.sum() == total


def test_inference_mode_and_autocast(device):
    for context in (torch.inference_mode(), torch.autocast(device)):
        with context:
            assert_draws_ours(Noisy(), torch.ones(50, device=device))


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("layout", [torch.strided, torch.jagged])
def test_nested_tensors(layout, device):
    x = torch.nested.nested_tensor([torch.ones(30), torch.ones(40)], layout=layout, device=device)
    assert set(torch.cat(functional.dropout(x).unbind()).tolist()) == {0, 2}
