"""The quicker argument parsers change nothing but the time."""

import os
import pickle
from unittest import mock

import pytest
import torch
from helpers import assert_same, run_python

import torchrand as tr
from torchrand._extension import ACCELERATES

needs_them = pytest.mark.skipif(not ACCELERATES, reason="TORCHRAND_FAST_CALLS=0")
X = torch.arange(1.0, 13).view(3, 4)
REQUIRED = {
    "shuffle": [X],
    "dropout": [X],
    "categorical": [X],
    "multinomial": [X, 2],
    "permutation": [9],
    "parameterized_truncated_normal": [(3, 4), 0, X, -1.5, 2],
}


@needs_them
@pytest.mark.parametrize("name", tr.ops.__all__)
def test_a_plain_call_skips_the_wrapper_and_has_its_defaults(name):
    function = getattr(tr, name)
    arguments = REQUIRED.get(name, [X.clone() if name.endswith(("_", "like")) else (3, 4)])
    expected = function.__wrapped__(*arguments, seed=1, step=X[0, 0].long()).clone()
    with mock.patch.dict(function.__wrapped__.__globals__, seeds=None):
        assert_same(function(*arguments, seed=1, step=X[0, 0].long()), expected)
    assert pickle.loads(pickle.dumps(function)) is function


def test_a_wrong_call_gets_pythons_own_error():
    for call, message in [
        (lambda: tr.uniform(), "missing 1 required"),
        (lambda: tr.uniform([3], 0, low=1), "multiple values"),
        (lambda: tr.uniform([3], low_tensor=X), "unexpected keyword"),
    ]:
        with pytest.raises(TypeError, match=message):
            call()


@pytest.mark.slow
def test_they_can_be_turned_off():
    program = "import torch, torchrand as tr\n"
    program += "print(hasattr(tr.uniform, '__wrapped__'), torch.ops.torchrand.uniform._op.__name__)"
    outputs = [
        run_python("-c", program, env=os.environ | {"TORCHRAND_FAST_CALLS": on}) for on in "01"
    ]
    assert outputs == ["False uniform\n", "True quick_call\n"]
