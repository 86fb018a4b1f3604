"""Bad input gets an error that names the argument, and changes nothing."""

import math

import pytest
import torch
from helpers import assert_same

import torchrand as tr

NAN, INF = math.nan, math.inf
G = torch.Generator()
bounded = tr.parameterized_truncated_normal


def with_one(bad, good=1.0, size=3):
    values = torch.full([size], good)
    values[-2] = bad
    return values


BAD_VALUES = [
    (lambda: tr.normal([3], 1e6, dtype=torch.half), "mean=.* must be finite in float16"),
    (lambda: tr.normal([3], std=-1), "std=-1 must be positive"),
    (lambda: tr.normal_like(torch.ones(3), std=NAN), "normal_like: std=nan"),
    (lambda: tr.exponential([3], 0), "rate=0 must be positive"),
    (lambda: tr.exponential([3], with_one(INF)), r"rate=inf .* index \[1\]"),
    (lambda: tr.bernoulli([3], 1 + 1e-15), r"p=1.000000000000001 must lie in \[0, 1\]"),
    (lambda: tr.bernoulli([3], with_one(NAN)), "p=nan"),
    (lambda: tr.dropout(torch.ones(3), -0.1), "p=-0.1 must lie in"),
    (lambda: tr.dropout(torch.ones(3), 1.5, False), "p=1.5 must lie in"),
    (lambda: tr.nn.Dropout(2), "p=2 must lie in"),
    (lambda: tr.dropout(torch.ones(3, 3), 0.5, True, [1, -1]), "mask_dims=.* repeats"),
    (lambda: tr.dropout(torch.ones(2, 3), 0.5, True, [1], step=[1, 2]), "must include 0"),
    (lambda: tr.dropout(torch.ones(2, 3), torch.rand(2, generator=G), True, [1]), "p has shape"),
    (lambda: tr.categorical(with_one(NAN).expand(2, 3)), r"logits\[0, 1\]=nan must be finite or"),
    (lambda: tr.categorical(with_one(INF, size=99_999)), r"logits\[99997\]=inf"),
    (lambda: tr.categorical(torch.tensor([[0], [-INF]])), r"logits\[1\] has nothing to draw"),
    (lambda: tr.categorical(torch.ones(3, 0)), "logits needs a last dimension"),
    (lambda: tr.categorical(torch.ones(3), -1), "num_samples=-1"),
    (lambda: tr.categorical(torch.ones(3), seed=[1, 2, 3]), "seed has shape"),
    (lambda: tr.multinomial(with_one(-2), 1), r"weights\[1\]=-2 must be finite and not negative"),
    (lambda: tr.multinomial(torch.zeros(3), 1, True), "weights has nothing to draw"),
    (lambda: tr.multinomial(torch.tensor([0.0, 5, 0, 0, 2, 0]), 4), "only 2 positive"),
    (lambda: tr.multinomial(torch.ones(3), 4), "num_samples=4 cannot be drawn"),
    (lambda: tr.uniform([3], seed=[1, 2]), "seed has length 2"),
    (lambda: tr.uniform([2], seed2=[1, 2], options=tr.Options(1)), "options cannot"),
    (lambda: tr.uniform([2], seed=torch.tensor(0), generator=G), "generator cannot"),
    (lambda: tr.uniform([3], NAN), "low=nan must be finite"),
    (lambda: tr.uniform([3], 0, INF), "high=inf must be finite"),
    (lambda: tr.uniform([3], 2, 1), "low=2 must be below high=1"),
    (lambda: tr.uniform([3], 1, 1, torch.int32), "low=1 must be below high=1"),
    (lambda: tr.uniform([0], 2, 1, torch.int32), "low=2 must be below high=1"),
    (lambda: tr.uniform([3], 1 + 2e-9, 1 + 1e-9), "low=1.000000002 must be below"),
    (lambda: tr.uniform([3], 1 - 1e-9, 1), "low=0.999999999 must be below high=1, with a"),
    (lambda: tr.uniform([3], 2**60 + 1, 2**60 + 2), "low=.* must be below high="),
    (lambda: tr.uniform([0], 2, 1), "low=2 must be below high=1"),
    (lambda: tr.uniform([3], 100.1, 100.2, torch.bfloat16), "100.2, with a bfloat16 value"),
    (lambda: tr.uniform([3], 0, 1e5, torch.float16), "high=.* must be finite in float16"),
    (lambda: tr.uniform([3], dtype=torch.int32), "high is required for dtype=int32"),
    (lambda: tr.uniform([3], -1, 5, torch.uint8), "low=-1 is below the range of uint8"),
    (lambda: tr.uniform([3], 0, 129, torch.int8), "high=129 is above the range of int8"),
    (lambda: tr.uniform([3], 0, 2**63, torch.int64), "high=.* must fit in int64"),
    (lambda: tr.uniform([3], 0, NAN, torch.int64), "high=nan"),
    (lambda: tr.uniform([3], device="xpu"), "device=xpu"),
    (lambda: tr.uniform([3, -1]), r"shape=\[3, -1\] has a negative size"),
    (lambda: tr.uniform([2**40, 2**40]), "shape=.* is too large"),
    (lambda: tr.truncated_normal([3], INF), "mean=inf must be finite"),
    (lambda: tr.truncated_normal([3], 1e60), r"mean=1e\+60 must be finite in float32"),
    (lambda: bounded([3], 0, 0, -1, 1), "stdevs=0 must be positive"),
    (lambda: bounded([3], 0, 1e-60, -1, 1), "stdevs=1e-60 must be positive .* in float32"),
    (lambda: tr.truncated_normal([3], std=-1.5), "std=-1.5 must be positive"),
    (lambda: tr.truncated_normal([3], std=-1e-60), "std=-1e-60 must be positive"),
    (lambda: tr.truncated_normal([3], 1e6, dtype=torch.half), "no float16 value .* mean="),
    (lambda: tr.truncated_normal([3], std=-1, device="meta"), "std=-1"),
    (lambda: bounded([3, 2], 0, with_one(-2), -1, 1), r"stdevs=-2 .* index \[1, 0\]"),
    (lambda: bounded([300_000], with_one(NAN, size=300_000), 1, -1, 1), r"means=nan .*\[299998\]"),
    (lambda: bounded([3], 0, 1, with_one(NAN, 0.0), 1), "minvals=nan must be below maxvals=1"),
    (lambda: bounded([3], 0, 1, 1, 1), "minvals=1 must be below maxvals=1"),
    (lambda: bounded([3], 0, 1, INF, INF), "minvals=inf"),
    (lambda: bounded([3], 0, 1, 1 + 1e-9, 1 + 2e-9), "with a finite float32 value"),
    (lambda: bounded([3, 4], torch.zeros(4), 1, -1, 1), r"means has shape=\[4\].*length 1 or 3"),
    (lambda: bounded([3, 4, 5], 0, torch.ones(4, 5), -1, 1), "stdevs .* ambiguous .* unsqueeze"),
    (lambda: bounded([3, 4], 0, 1, torch.zeros(3, 2), 1), "minvals .* dimension 1"),
    (lambda: bounded([3], torch.ones(3, device="meta"), 1, 0, 1, device="cpu"), "means is on"),
    (lambda: bounded([3], None, 1, 0, 1), "means is required"),
    (lambda: tr.uniform([3], seed=2**64), f"seed={2**64} does not fit"),
    (lambda: tr.uniform([3], seed=1, options=tr.Options(2)), "options .* seed=1"),
    (lambda: tr.uniform([3], seed=1, generator=torch.Generator()), "generator cannot"),
    (lambda: tr.uniform([3], step=0, generator=torch.Generator()), "generator cannot"),
    (lambda: tr.uniform([3], options=tr.Options(), generator=torch.Generator()), "options and"),
    (lambda: tr.uniform([3], step=torch.arange(2)), r"step has length 2 but shape\[0\] is 3"),
    (lambda: tr.uniform([3], step=torch.arange(1)), "step has length 1"),
    (lambda: tr.uniform([3], step=torch.ones(3, 1).long()), "step must be 0-d or 1-D"),
    (lambda: tr.uniform([], step=torch.arange(1)), "step has shape"),
    (lambda: tr.shuffle(torch.ones(3, 3), step=torch.arange(3)), "dim must be above 0"),
    (lambda: tr.permutation(-1), "n=-1"),
    (lambda: tr.permutation(5, 6, seed=1), "start=6"),
    (lambda: tr.permutation(5, 2, 4, seed=1), "count=4"),
    (lambda: tr.permutation(5, 2), "start=2 needs seed"),
    (lambda: tr.permutation(2**31 + 1, count=1, dtype=torch.int32), "n=.* dtype=int32"),
    (lambda: tr.uniform_(torch.ones(1).expand(3)), "tensor has elements that overlap"),
    (lambda: tr.uniform_(torch.ones(9).unfold(0, 3, 2)), "tensor has elements that overlap"),
    (lambda: tr.uniform_(torch.ones(99).as_strided((4, 3), (4, 6))), "overlap"),
    (lambda: tr.uniform_(torch._neg_view(torch.ones(1).expand(3))), "elements that overlap"),
    (lambda: tr.uniform_(x := torch.ones(3), -1, x), "high overlaps tensor"),
    (lambda: tr.set_cpu_target("sse"), "'sse' is not one of"),
]
BAD_TYPES = [
    (lambda: tr.dropout(torch.ones(3).long()), "x must be float16.* dtype=int64"),
    (lambda: tr.categorical(torch.ones(3).long()), "logits must hold floats"),
    (lambda: tr.uniform([3], seed=torch.ones(3)), "seed must hold integers"),
    (lambda: tr.uniform([3], seed=None), "seed must be an integer, got None"),
    (lambda: tr.bernoulli(torch.ones(9, 9)), r"shape must be .* of shape \[9, 9\].* x.shape"),
    (lambda: tr.normal(torch.ones(9)), "shape must be a list of sizes, got torch.float32 values"),
    (lambda: tr.truncated_normal([3], 0, 1, -2, 2), "dtype must be a torch.dtype, got -2"),
    (lambda: tr.permutation(3, dtype="int32"), "dtype must be a torch.dtype, got 'int32'"),
    (lambda: tr.nn.RandomNormal(0, 1, 7), "dtype must be a torch.dtype, got 7"),
    (lambda: tr.tensorflow.RandomUniform(1)([3], 7), "dtype must be a torch.dtype, got 7"),
    (lambda: tr.nn.Dropout(0.5, False), "mask_dims must be a list of dimensions, got False"),
    (lambda: tr.uniform([3], 1j), "low must be real"),
    (lambda: tr.uniform([3], dtype=torch.bool), "dtype=bool is not one of float16"),
    (lambda: tr.uniform([3], dtype=torch.complex64), "dtype=complex64"),
    (lambda: tr.truncated_normal([3], dtype=torch.int32), "dtype=int32"),
    (lambda: bounded([3], 0, 1, 0, torch.ones(3).bool()), "maxvals .* dtype=bool"),
    (lambda: bounded([3], torch.ones(3).to_sparse(), 1, 0, 1), "means .* layout="),
    (lambda: tr.uniform([3], seed2=1.5), "seed2 must be an integer, got 1.5"),
    (lambda: tr.uniform([3], options=(1, 2)), "options must be"),
    (lambda: tr.uniform([3], step=torch.ones(3)), "step .* dtype=float32"),
    (lambda: tr.uniform([3], step=torch.ones(3).bool()), "step .* dtype=bool"),
    (lambda: tr.uniform([2], step=[1, 2.5]), "step must be an integer, got 2.5"),
    (lambda: tr.shuffle(torch.ones(3).to_sparse()), "value .* layout="),
    (lambda: tr.permutation(5, dtype=torch.float32), "dtype=float32"),
    (lambda: tr.uniform_(torch.ones(3).to_sparse()), "tensor .* layout="),
]
BAD_INDICES = [
    (lambda: tr.dropout(torch.ones(3), 0.5, True, [1]), "mask_dims=1 is out of range"),
    (lambda: tr.shuffle(torch.ones(3), 1), "dim=1 is out of range"),
]
AS_IN_TORCH = [
    (lambda: tr.uniform([3], "0"), "'low'"),
    (lambda: tr.uniform([2**70]), "shape"),
    (lambda: tr.uniform([2.5]), "'shape'"),
    (lambda: tr.uniform([2**50]), "allocate"),
    (lambda: tr.uniform_(torch.ones(3, requires_grad=True)), "tensor is a leaf"),
]
REFUSED = [
    pytest.param(error, call, message, id=message)
    for error, cases in [
        (ValueError, BAD_VALUES),
        (TypeError, BAD_TYPES),
        (IndexError, BAD_INDICES),
        (RuntimeError, AS_IN_TORCH),
    ]
    for call, message in cases
]


@pytest.mark.parametrize(("error", "call", "message"), REFUSED)
def test_refused_before_anything_is_drawn(error, call, message):
    state = torch.get_rng_state()
    with pytest.raises(error, match=message):
        call()
    assert torch.equal(torch.get_rng_state(), state)


def test_a_refused_target_is_untouched(backend):
    target = torch.zeros(100_000, device=backend)
    with pytest.raises(ValueError, match="std=-1"):
        tr.truncated_normal_(target, std=with_one(-1, size=100_000))
    assert not target.any()
    assert target._version == 0


def test_a_parameter_that_cannot_be_read_yet_is_given_the_benefit_of_the_doubt():
    std = torch.empty(2, device="meta")
    assert tr.truncated_normal([2], 1e6, std, torch.float16).shape == (2,)


def test_targets_that_only_seem_to_overlap():
    interleaved = torch.zeros(99).as_strided((3, 2), (2, 3))
    assert_same(tr.uniform_(interleaved, seed=1), tr.uniform((3, 2), seed=1))
    table = torch.ones(4, 6)
    tr.uniform_(table[:, 1:], 0, table[:, 0], seed=1)
    assert_same(table[:, 1:], tr.uniform((4, 5), seed=1))


def test_lazily_negated_targets_and_parameters():
    negated = torch.ones(5, dtype=torch.complex64).mul(1j).conj().imag
    assert_same(tr.uniform([5], negated, seed=1), tr.uniform([5], -1, seed=1))
    assert torch.equal(tr.uniform_(negated, seed=1), tr.uniform([5], seed=1))


def test_the_steps_may_lie_in_the_tensor_that_is_filled(backend):
    steps = torch.arange(6000, device=backend).view(3000, 2)
    expected = tr.uniform([3000, 2], 0, 99, torch.int64, step=range(3000))
    assert_same(tr.uniform_(steps, 0, 99, step=steps.flatten()[:3000]), expected)
