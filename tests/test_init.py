import inspect
import math

import pytest
import torch
from helpers import FLOATS, assert_same

import torchrand as tr


@pytest.mark.parametrize("name", ["normal_", "trunc_normal_", "uniform_"])
def test_signatures_start_like_torchs(name):
    ours, theirs = (
        [(p.name, p.default) for p in inspect.signature(getattr(module, name)).parameters.values()]
        for module in (tr.init, torch.nn.init)
    )
    assert ours[: len(theirs)] == theirs


@pytest.mark.parametrize("dtype", FLOATS)
def test_parameters_get_the_ops_values_without_a_graph(device, dtype):
    weight = torch.nn.Parameter(torch.empty(9, 7, dtype=dtype, device=device).T)
    assert tr.init.trunc_normal_(weight, std=0.5, seed=1) is weight
    assert_same(weight, tr.parameterized_truncated_normal((7, 9), 0, 0.5, -2, 2, dtype, seed=1))
    assert tr.init.uniform_(weight, -1, 3, step=2) is weight
    assert_same(weight, tr.uniform((7, 9), -1, 3, dtype, step=2))
    assert tr.init.normal_(weight, 1, 3, step=2) is weight
    assert_same(weight, tr.normal((7, 9), 1, 3, dtype, step=2))
    assert weight.requires_grad and weight.grad_fn is None


@pytest.mark.parametrize(
    "fill", [tr.init.normal_, tr.init.trunc_normal_, tr.init.uniform_, tr.init.variance_scaling_]
)
def test_meta_empty_and_generator(fill):
    assert fill(torch.nn.Parameter(torch.empty(2**20, 2**20, device="meta"))).is_meta
    assert fill(torch.empty(3, 0)).shape == (3, 0)
    assert_same(
        *(fill(torch.empty(3, 3), generator=torch.Generator().manual_seed(1)) for _ in "ab")
    )


def test_complex_tensors_get_two_uniform_parts_as_in_torch():
    x = tr.init.uniform_(torch.empty(3, dtype=torch.complex64), seed=1)
    assert_same(torch.view_as_real(x), tr.uniform((3, 2), seed=1))


def test_complex_normals_have_the_variance_of_torchs():
    x = tr.init.normal_(torch.empty(50_000, dtype=torch.complex64), 1.0, 3.0, seed=1)
    theirs = torch.nn.init.normal_(torch.empty_like(x), 1.0, 3.0)
    torch.testing.assert_close([x.mean(), x.std()], [theirs.mean(), theirs.std()], atol=0.1, rtol=0)


@pytest.mark.parametrize(
    ("dims", "fan_in", "fan_out"),
    [
        ({"in_dim": 0, "out_dim": 1}, 20 * 50, 30 * 50),
        ({"in_dim": -1, "out_dim": 1, "batch_dims": [0]}, 50, 30),
    ],
)
def test_fans_of_other_layouts(dims, fan_in, fan_out):
    for mode, fan in [("fan_in", fan_in), ("fan_out", fan_out)]:
        weight = tr.init.variance_scaling_(torch.empty(20, 30, 50), 1.0, mode, seed=1, **dims)
        assert weight.var().item() * fan == pytest.approx(1, abs=0.03)


def test_equal_uniform_bounds_fill_as_in_torch():
    assert tr.init.uniform_(torch.ones(2), 0.0, 0.0).tolist() == [0, 0]


@pytest.mark.parametrize("distribution", ["truncated_normal", "normal", "uniform"])
@pytest.mark.parametrize(
    ("mode", "fan"), [("fan_in", 450), ("fan_out", 7200), ("fan_avg", 3825), ("fan_geo_avg", 1800)]
)
def test_variance_scaling(distribution, mode, fan):
    weight = torch.nn.Conv2d(50, 800, 3).weight
    tr.init.variance_scaling_(weight, 2.0, mode, distribution, seed=1)
    standard = weight.detach().double() / math.sqrt(2 / fan)
    assert standard.var().item() == pytest.approx(1, abs=0.012)
    reach = {"truncated_normal": 2 / 0.87962566103423978, "uniform": math.sqrt(3)}.get(distribution)
    assert standard.abs().max() == pytest.approx(reach, rel=1e-3) if reach else standard.max() > 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: tr.init.trunc_normal_(x, a=1.0, b=0.5), "a=1 must be below b=0.5"),
        (lambda x: tr.init.trunc_normal_(x, std=-1.0), "std=-1"),
        (lambda x: tr.init.uniform_(x, 2.0, 1.0), "a=2.0, b=1.0"),
        (lambda x: tr.init.variance_scaling_(x[0]), "tensor needs 2"),
        (lambda x: tr.init.normal_(x, std=-1.0), "std=-1"),
        (lambda x: tr.init.variance_scaling_(x, in_dim=-2), "must all differ"),
        (lambda x: tr.init.variance_scaling_(x, -1), "scale=-1"),
        (lambda x: tr.init.variance_scaling_(x, mode="in"), "mode='in'"),
        (lambda x: tr.init.variance_scaling_(x, distribution="t"), "distribution='t'"),
    ],
)
def test_refusals(call, message):
    x = torch.zeros(3, 3)
    with pytest.raises(ValueError, match=message):
        call(x)
    assert not x.any()
