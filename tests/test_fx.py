"""torch.fx.symbolic_trace, which torchvision's and timm's feature extractors use."""

import copy
import pickle

import pytest
import torch
from helpers import assert_same
from models import MODELS, SEEDS, inputs_of, runs

import torchrand as tr


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", MODELS)
def test_equals_eager_at_any_size(model, seed):
    inputs, eager = inputs_of([(4, 5), (4, 5), (300, 7)]), model(seed)
    traced = pickle.loads(pickle.dumps(torch.fx.symbolic_trace(copy.deepcopy(eager))))
    assert_same(runs(traced, inputs), runs(eager, inputs))


class ConstantArguments(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.module = tr.nn.RandomUniform(seed=1)

    def forward(self, x):
        return x + tr.uniform([5]) + self.module([5]) + tr.uniform([5], options=tr.Options(1))


def test_a_draw_with_constant_arguments_stays_random():
    traced, inputs = torch.fx.symbolic_trace(ConstantArguments()), [torch.ones(5)] * 2
    assert_same(runs(traced, inputs), runs(ConstantArguments(), inputs))


def test_placeholders_may_hold_numbers_or_tensors():
    def function(shape, std, seed, step):
        return tr.truncated_normal(shape, 0.0, std, seed=seed, step=step)

    traced = torch.fx.symbolic_trace(function)
    for arguments in [(3, 0.5, 2**63, 7), ([2, 3], torch.ones(2), 1, torch.arange(2))]:
        assert_same(traced(*arguments), function(*arguments))


@pytest.mark.torchscript
def test_a_traced_graph_scripts():
    scripted = torch.jit.script(torch.fx.symbolic_trace(ConstantArguments()))
    assert_same(*(runs(module, [torch.ones(5)] * 2) for module in (scripted, ConstantArguments())))
