"""Against outputs recorded from TensorFlow."""

import hashlib

import numpy as np
import pytest
import torch
from helpers import assert_same, bits, load_data

import torchrand as tr

RECORDED = load_data("tensorflow.json")


def recorded(name):
    return pytest.mark.parametrize("case", RECORDED[name], ids=lambda c: f"{c['op']}-{c['dtype']}")


def runner(case, seeds, device):
    """Successive runs of the case's raw op."""
    dtype, shape = getattr(torch, case["dtype"]), case["shape"]
    name, arguments = {
        "uniform": ("RandomUniform", [shape, dtype, device]),
        "truncated_normal": ("TruncatedNormal", [shape, dtype, device]),
        "uniform_int": ("RandomUniformInt", [shape, *case.get("args", {}).values(), dtype, device]),
        "shuffle": ("RandomShuffle", [torch.arange(shape[0], device=device).to(dtype)]),
    }[case["op"]]
    module = getattr(tr.tensorflow, name)(*seeds)
    return lambda: module(*arguments).cpu()


def decoded(values, dtype):
    if not dtype.is_floating_point:
        return torch.tensor(values, dtype=dtype)
    return torch.from_numpy(np.array(values, f"uint{8 * dtype.itemsize}")).view(dtype)


def assert_matches(case, actual, values, mean=0.0):
    expected = decoded(values, actual.dtype)
    if case["op"] != "truncated_normal":
        return assert_same(actual, expected)
    tolerance = 4 * torch.finfo(actual.dtype).eps
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance * mean)


@pytest.mark.sanitize
@recorded("stateful")
def test_successive_runs(backend, case):
    run = runner(case, case["seed"], backend)
    for values in case["runs"]:
        assert_matches(case, run(), values)


@recorded("large")
def test_large_outputs(backend, case):
    actual = runner(case, case["seed"], backend)()
    assert_matches(case, actual[:: case["stride"]], case["every_stride"])
    if case["uses_libm"]:
        tr.set_cpu_target(tr.cpu_targets()[-1])
        assert_same(actual, runner(case, case["seed"], "cpu")())
    else:
        assert hashlib.sha256(bits(actual).numpy()).hexdigest() == case["sha256"]


@recorded("python_api")
def test_python_seeds_and_scaling(case):
    for index, values in enumerate(case["runs"]):
        if index == 0 or case["op_seed"] is None:  # each such call is a new instance
            seeds = tr.tensorflow.op_seeds(case["global_seed"], case["op_seed"], index)
            run = runner(case, seeds, "cpu")
        x = run()
        given = {name: x.new_tensor(value) for name, value in case.get("args", {}).items()}
        if case["op"] == "uniform":
            x = x * (given["maxval"] - given["minval"]) + given["minval"]
        elif case["op"] == "truncated_normal":
            x = x * given["stddev"] + given["mean"]
        assert_matches(case, x, values, mean=float(given.get("mean", 0)))


def test_seed_mapping():
    for case in RECORDED["seed_mapping"]:
        for call, pair in enumerate(case["pairs"]):
            index = call if case["op_seed"] is None else 0
            assert list(tr.tensorflow.op_seeds(case["global_seed"], case["op_seed"], index)) == pair
    assert tr.tensorflow.op_seeds(None, None) == (0, 0)
    with pytest.raises(ValueError, match="index=1"):
        tr.tensorflow.op_seeds(1, 2, 1)


def test_the_bounds_give_the_integer_dtype():
    module = tr.tensorflow.RandomUniformInt(1)
    assert module([2], 0, 9).dtype == module([2], 0, torch.tensor(9).int()).dtype == torch.int32
    assert module([2], 0, 2**31).dtype == module([2], 0, torch.tensor(9)).dtype == torch.int64
    with pytest.raises(ValueError, match="minval=9 must be below maxval=9"):
        module([2], 9, 9)
    with pytest.raises(ValueError, match="maxval must be a 0-d"):
        module([2], 0, torch.tensor([8, 9]))
    with pytest.raises(TypeError, match="dtype=int32"):
        tr.tensorflow.TruncatedNormal(1)([2], torch.int32)


def test_shuffle_moves_rows_and_trivial_values_use_no_words(backend):
    module, other = tr.tensorflow.RandomShuffle(1), tr.tensorflow.RandomShuffle(1)
    for shape in [(), (1, 3), (0,), (5, 0)]:
        value = torch.rand(shape, device=backend)
        assert_same(module(value), value)
    for value in (torch.rand(3, 50, device=backend).T, torch.rand(50, 2, requires_grad=True)):
        assert_same(module(value), value[other(torch.arange(50))])
