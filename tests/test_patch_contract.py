"""With the patch on, torch's functions accept, refuse and return what they did without it."""

import itertools
import math
import sys
import warnings
from functools import partial

import pytest
import torch
from helpers import FLOATS, INTEGERS, assert_same, run_python
from torch import Tensor
from torch.nn import functional
from torch.utils._pytree import tree_leaves, tree_map_only

import torchrand as tr

DTYPES = [*FLOATS, *INTEGERS, torch.bool, torch.complex64, torch.float8_e5m2]
REALS = [0.0, -1e-60, 1e-60, 0.25, 1.0, -2.0, 65504.5, 3e38, -3e38, 1e39, math.inf, math.nan]
WHOLES = [0, 1, 2, -129, 128, 256, 257, 2050, 2**24 + 2, 2**31, 2**32, 2**63 - 2]
LAYOUTS = [
    lambda x: x,
    lambda x: x.permute(2, 0, 1),
    lambda x: x[:, ::2],
    lambda x: x[:, :1].transpose(0, 1),
    lambda x: x[None].contiguous(memory_format=torch.channels_last),
    lambda x: x[:1].expand(2, 3, 4),
    lambda x: x.flatten().unfold(0, 4, 2),
    lambda x: x[0, 0, 0],
    lambda x: x[0, 0],
    lambda x: x[0].T,
    lambda x: x[:0],
    lambda x: x[0, :, :0],
    lambda x: x.view(*[1] * 24, -1),
    lambda x: x.to_sparse(),
]


def copied(tensor):
    """With the same strides, even if elements overlap."""
    if tensor.layout != torch.strided:
        return tensor.clone()
    twin = tensor.new_empty(0).set_(
        tensor.untyped_storage().clone(), tensor.storage_offset(), tensor.shape, tensor.stride()
    )
    return twin.requires_grad_(tensor.requires_grad)


def outcome(call):
    """All that a caller can see, apart from the values."""
    args, kwargs = tree_map_only(Tensor, copied, (call.args, call.keywords))
    given = [one for one in tree_leaves((args, kwargs)) if isinstance(one, Tensor)]
    versions = [one._version for one in given]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            results = tree_leaves(call.func(*args, **kwargs))
        except Exception as error:
            return type(error), str(error).partition("\n")[0]
    described = [
        (
            (one.dtype, one.shape, one.device, one.layout, one.requires_grad),
            one.stride() if one.layout == torch.strided else None,
            [one is other for other in given],
        )
        for one in results
    ]
    written = [one._version > before for one, before in zip(given, versions)]
    return described, written, [str(one.message) for one in caught]


def describe(call):
    def summary(x):
        return f"{x.dtype}{list(x.shape)}, {x.stride() if x.layout == torch.strided else x.layout}"

    return call.func, tree_map_only(Tensor, summary, (call.args, call.keywords))


def assert_kept(calls):
    calls = list(calls)
    theirs = [outcome(call) for call in calls]
    tr.patch_torch()
    ours = [outcome(call) for call in calls]
    tr.unpatch_torch()
    # torch gives some warnings only once.
    again = [their if our == their else outcome(c) for c, our, their in zip(calls, ours, theirs)]
    changed = [
        f"{describe(call)}\n  ours:   {our}\n  theirs: {their}"
        for call, our, their in zip(calls, ours, again)
        if our != their
    ]
    assert not changed, "\n".join(changed[:20])
    assert not all(isinstance(one[0], type) for one in theirs), "every call was refused"


@pytest.fixture
def tensors(device):
    """Every dtype in one layout, and every layout in two dtypes."""
    base = torch.linspace(0.1, 0.9, 24, device=device).view(2, 3, 4)
    laid_out = [lay(base.to(dtype)) for lay in LAYOUTS for dtype in (torch.float32, torch.int64)]
    return [*(base[0].to(dtype) for dtype in DTYPES), *laid_out, base.clone().requires_grad_()]


def with_flaws(device):
    """A GPU would stop at an assertion for those that torch refuses."""
    values = [0.0, 1.0, 1e-45]
    if device == "cpu":
        values += [1.5, -1e-45, 3e38, math.inf, math.nan]
    return [torch.tensor([value, 0.0, value, 0.0], device=device) for value in values]


def test_every_dtype_and_layout(tensors):
    functions = [
        *(Tensor.uniform_, Tensor.normal_, Tensor.exponential_, Tensor.bernoulli_, Tensor.random_),
        *(torch.rand_like, torch.randn_like, torch.bernoulli, functional.dropout),
        lambda x: x.random_(2),
        lambda x: x.random_(1, None),
        lambda x: x.bernoulli_(x),
        lambda x: torch.randint_like(x, 2),
        lambda x: torch.normal(x, 2.0),
        lambda x: torch.normal(2.0, x),
        lambda x: torch.native_dropout(x, 0.5, None),
        lambda x: functional.dropout(x, inplace=True),
        lambda x: torch.multinomial(x, 2) if x.is_cpu or x.is_floating_point() else x,
        torch.nn.init.trunc_normal_,
    ]
    assert_kept(partial(function, x) for function in functions for x in tensors)


def test_every_out(tensors, device):
    p = torch.full((3, 4), 0.5, device=device)
    functions = [
        partial(torch.rand, 3, 4),
        partial(torch.randn, 3, 4),
        partial(torch.randint, 2, (3, 4)),
        *(partial(torch.randperm, n) for n in (-1, 0, 1, 4, 129, 257, 258, 2050)),
        partial(torch.bernoulli, p),
        partial(torch.normal, p, 1.0),
        partial(torch.normal, 1.0, p),
        partial(torch.normal, p, p),
        partial(torch.multinomial, p, 4),
    ]
    outs = [*tensors, torch.empty(0, device=device), torch.empty(0, device=device).long()]
    assert_kept(partial(function, out=out) for function in functions for out in outs)


@pytest.mark.parametrize("dtype", [*FLOATS, torch.complex64])
def test_real_numbers(dtype, device):
    x = torch.ones(3, dtype=dtype, device=device)
    of_one = [
        Tensor.exponential_,
        Tensor.bernoulli_,
        torch.normal,
        *(partial(torch.dropout, train=train) for train in (True, False)),
        *(partial(torch.native_dropout, train=train) for train in (True, False)),
    ]
    assert_kept(partial(function, x, number) for function in of_one for number in REALS)
    pairs = [*itertools.product(REALS, REALS), (1 + 1e-9, 1 + 2e-9)]
    of_two = [Tensor.uniform_, Tensor.normal_]
    assert_kept(partial(function, x, *pair) for function in of_two for pair in pairs)


def test_integer_bounds(device):
    bounds = [(), *zip(WHOLES), *itertools.product([-(2**63), *WHOLES], [*WHOLES, None])]
    outs = [torch.empty(3, dtype=dtype, device=device) for dtype in DTYPES]
    assert_kept(partial(Tensor.random_, out, *pair) for out in outs for pair in bounds)


def test_tensors_as_parameters(tensors, device):
    x = torch.ones(3, 4, device=device)
    others = [*tensors, *with_flaws(device), x[:, :1], x[0, :3], torch.tensor(0.5)]
    functions = [Tensor.bernoulli_, torch.normal]
    assert_kept(partial(function, x, other) for function in functions for other in others)
    means = [torch.full((4,), mean, device=device) for mean in (math.nan, math.inf)]
    assert_kept(partial(torch.normal, mean, x) for mean in [*others, *means])


def test_weights(device):
    rows = with_flaws(device)[device != "cpu" :]
    too_many = torch.ones(1, device=device).expand(2**24 + 1)
    assert_kept(
        partial(torch.multinomial, weights, samples, replacement)
        for weights in [*rows, torch.stack(rows[:2]), too_many]
        for samples in (-1, 0, 1, 2, 3, 5)
        for replacement in (False, True)
    )


def test_trunc_normal_arguments(device):
    x = torch.empty(3, device=device)
    numbers = [(0, 0), (0, torch.tensor(1.0)), (0, 1, 1, 1), (0, 1, -math.inf, math.inf), (0, "1")]
    assert_kept(partial(torch.nn.init.trunc_normal_, x, *some) for some in numbers)


def test_a_generator_of_any_device(device):
    x = torch.ones(3, device=device)
    calls = [
        partial(x.uniform_),
        partial(x.multinomial, 1),
        partial(torch.nn.init.trunc_normal_, x),
    ]
    sources = [torch.Generator(), torch.Generator(device)]
    assert_kept(partial(call, generator=source) for call in calls for source in sources)


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.empty(3).uniform_(1 + 1e-9, 1 + 2e-9),
        lambda: torch.empty(3).normal_(0, math.inf),
        lambda: torch.empty(8).unfold(0, 4, 2).exponential_(),
        lambda: torch.normal(torch.tensor([math.inf, 0.0]), 1.0),
        lambda: torch.empty(3, dtype=torch.int64).random_(2**63 - 2, None),
    ],
)
def test_a_call_that_is_left_to_torch_draws_no_key(call):
    def run():
        torch.manual_seed(1)
        return call(), torch.get_rng_state()

    expected = run()
    tr.patch_torch()
    assert_same(run(), expected)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.clone().uniform_(),
        lambda x: x.clone().normal_(),
        lambda x: x.clone().exponential_(),
        lambda x: x.clone().bernoulli_(x),
        lambda x: torch.normal(x, x),
        torch.bernoulli,
    ],
)
def test_gradients_of_draws(function, device):
    x = torch.rand(5, device=device, requires_grad=True)
    expected = torch.autograd.grad(function(x).sum(), x)
    tr.patch_torch()
    assert_same(torch.autograd.grad(function(x).sum(), x), expected)


@pytest.mark.parametrize("inplace", [False, True])
def test_gradients_of_dropout(inplace, patched, device):
    def drop(x):
        torch.manual_seed(1)
        return functional.dropout(x.T * 1, 0.3, inplace=inplace)

    x = torch.rand(3, 4, dtype=torch.float64, device=device, requires_grad=True)
    assert torch.autograd.gradcheck(drop, x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(drop, x)


@pytest.mark.slow
def test_torchs_own_samples(device):
    pytest.importorskip("expecttest")
    # Importing the samples changes torch's settings for the whole process.
    run_python(__file__, device)


def check_torchs_own_samples(device):
    from torch.testing._internal.common_methods_invocations import op_db

    names = ["uniform", "normal", "exponential", "bernoulli", "multinomial", "randn", "randint"]
    names += ["rand_like", "randn_like", "randint_like"]
    names += [f"nn.functional.{name}" for name in ("dropout", "dropout2d", "alpha_dropout")]
    ops = [op for op in op_db if op.name in names]
    assert {op.name for op in ops} == set(names)
    for op in ops:
        samples = [
            sample
            for dtype in sorted(op.supported_dtypes(device), key=str)
            for sample in op.sample_inputs(device, dtype, requires_grad=dtype == torch.float64)
        ]
        if op.error_inputs_func:
            samples += [error.sample_input for error in op.error_inputs(device)]
        assert_kept(partial(op.op, one.input, *one.args, **one.kwargs) for one in samples)


if __name__ == "__main__":
    check_torchs_own_samples(sys.argv[1])
