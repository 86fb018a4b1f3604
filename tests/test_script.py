"""TorchScript: draws are neither folded into constants nor merged, and archives resume."""

import copy
import io
from typing import List

import pytest
import torch
from helpers import assert_same, run_python
from models import MODELS, SEEDS, Modules, inputs_of, runs

import torchrand as tr

pytestmark = pytest.mark.torchscript


def reloaded(module):
    archive = io.BytesIO()
    torch.jit.save(module, archive)
    archive.seek(0)
    return torch.jit.load(archive)


def traced(module):
    result = torch.jit.trace(module, torch.rand(3, 2), check_trace=False)
    for buffer_name, buffer in result.named_buffers():
        if buffer_name.endswith("step"):  # tracing is a run
            buffer.zero_()
    return result


CONVERSIONS = {
    "script": lambda m: torch.jit.script(m),
    "script, load": lambda m: reloaded(torch.jit.script(m)),
    "freeze, load": lambda m: reloaded(torch.jit.freeze(torch.jit.script(m))),
    "optimize": lambda m: torch.jit.optimize_for_inference(torch.jit.script(m)),
    "trace, load": lambda m: reloaded(traced(m)),
    "trace, freeze": lambda m: torch.jit.freeze(traced(m)),
}


@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
@pytest.mark.parametrize("conversion", CONVERSIONS)
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", MODELS)
def test_equals_eager_at_any_size(model, seed, conversion):
    inputs, eager = inputs_of([(4, 5)] * 4 + [(300, 7)]), model(seed).eval()
    if conversion == "optimize":  # which turns dropout off
        torch.nn.Module.train(eager, False)
    converted = CONVERSIONS[conversion](copy.deepcopy(eager))
    assert_same(runs(converted, inputs), runs(eager, inputs))


class ConstantArguments(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.module = tr.nn.RandomUniform()
        self.register_buffer("items", torch.arange(9.0))

    def forward(self, x):
        draws: List[torch.Tensor] = []
        for _ in range(2):
            draws += [tr.uniform([9]), tr.uniform([9]), tr.shuffle(self.items)]
            draws += [tr.uniform_(torch.empty(9)), tr.uniform_(torch.empty(9))]
            draws += [self.module([9]), self.module([9]), tr.permutation(9).float()]
            tr.truncated_normal([2])
            self.module([2])
        return torch.stack(draws)


@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_calls_with_constant_arguments_stay_random(conversion):
    inputs, eager = [torch.ones(1)] * 4, ConstantArguments().eval()
    actual = runs(CONVERSIONS[conversion](eager), inputs)
    assert len(torch.cat(actual).unique(dim=0)) == 64
    assert_same(actual, runs(eager, inputs))


def test_every_form_of_seed_and_bound():
    def function(steps: torch.Tensor, options: tr.Options, generator: torch.Generator):
        return [
            tr.uniform([3], 4611686018427387905, 4611686018427387908, torch.int64, options=options),
            tr.uniform([3], options=tr.Options().seed(1).seed2(-2), step=steps),
            tr.truncated_normal([3], 1, steps + 1, step=steps[1]),
            tr.shuffle(steps, generator=generator),
        ]

    results = [
        variant(torch.arange(3), tr.Options(2**64 - 1), torch.Generator().manual_seed(1))
        for variant in (torch.jit.script(function), function)
    ]
    assert_same(*results)


def test_gradients_equal_eager():
    x = torch.rand(4, 5, requires_grad=True)
    variants = [torch.jit.script(Modules(1)), Modules(1)]
    for _ in range(3):
        torch.testing.assert_close(*(torch.autograd.grad(v(x).sum(), x) for v in variants))


def test_an_archive_resumes_in_a_process_with_only_the_library(tmp_path):
    x, scripted = torch.ones(4, 5), torch.jit.script(Modules(1))
    scripted(x)
    scripted.save(str(tmp_path / "model.pt"))
    program = f"""
import torch
torch.ops.load_library({tr.library_path()!r})
torch.save(torch.jit.load("model.pt")(torch.ones(4, 5)), "output.pt")
"""
    run_python("-c", program, cwd=tmp_path)
    assert_same(torch.load(tmp_path / "output.pt"), scripted(x))


def test_the_distribution_traces_with_its_gradient():
    def function(loc):
        law = tr.distributions.TruncatedNormal(loc, 1.0, -1.0, 2.0, validate_args=False)
        return law.icdf(loc.sigmoid()) + law.rsample(seed=1)

    loc = torch.rand(5, requires_grad=True)
    results = [f(loc) for f in (reloaded(torch.jit.trace(function, torch.zeros(2))), function)]
    assert_same(*results)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), loc) for y in results))


def test_steps_of_any_integer_dtype():
    def function(steps: torch.Tensor):
        return tr.uniform([2, 3], step=steps)

    steps = torch.tensor([3, 4])
    assert_same(torch.jit.script(function)(steps.int()), function(steps))
