"""torch's own draws on a DTensor with the patch on. distributed_checks.py runs these."""

import itertools
from unittest import mock

import pytest
import torch
import torch.distributed as dist
from helpers import assert_same
from torch.distributed import tensor as dtensor
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.nn import functional, init

import torchrand as tr

# No rank ever holds the whole for these.
BY_SHARDS = [
    init.normal_,
    init.kaiming_uniform_,
    lambda x: init.trunc_normal_(x, std=2),
    lambda x: x.uniform_(),
    lambda x: x.exponential_(2),
    lambda x: x.bernoulli_(),
    lambda x: x.bernoulli_(0.2),
    torch.rand_like,
    lambda x: torch.randn_like(x, dtype=torch.float64),
    lambda x: torch.randint_like(x, 3, 9, dtype=torch.int32),
    lambda x: functional.dropout(x, 0.3),
    lambda x: functional.dropout(x.bfloat16(), 0.3, inplace=True),
    lambda x: functional.dropout(x, 0.0),
    lambda x: torch.native_dropout(x, 0.3, True)[1],
]
GATHERED = [
    torch.bernoulli,
    lambda x: torch.multinomial(x, 2),
    lambda x: torch.randint_like(x, 9),
    lambda x: x.uniform_(1 + 1e-9, 1 + 2e-9),
]


def assert_equals_one_device(draw, sharded, whole):
    """Each rank has a seed of its own, and each takes one key."""
    torch.manual_seed(100 + dist.get_rank())
    with mock.patch.object(
        DTensor, "full_tensor", DTensor.full_tensor if draw in GATHERED else None
    ):
        result = draw(sharded)
    state = torch.get_rng_state()
    torch.manual_seed(100 + dist.get_rank())
    draw(whole.clone())
    assert_same(torch.get_rng_state(), state)
    torch.manual_seed(100)
    assert_same(result.full_tensor(), draw(whole.clone()))


def check_draws(mesh):
    whole = tr.uniform([2, 7], 0.1, 0.9, seed=1)
    for placements in itertools.combinations([Shard(0), Shard(1), Replicate()], mesh.ndim):
        for draw in BY_SHARDS + GATHERED:
            sharded = distribute_tensor(whole.clone(), mesh, placements)
            assert_equals_one_device(draw, sharded, whole)
        for name in ("rand", "randn"):
            torch.manual_seed(100 + dist.get_rank())
            made = getattr(dtensor, name)(2, 7, device_mesh=mesh, placements=placements)
            torch.manual_seed(100)
            assert_same(made.full_tensor(), getattr(torch, name)(2, 7))


def check_generator_and_gradient(mesh):
    placements, whole = [Shard(0)] * mesh.ndim, torch.ones(9, 5)
    x = distribute_tensor(whole, mesh, placements).requires_grad_()
    dropped = functional.dropout(x)
    dropped.sum().backward()
    assert_same(x.grad.full_tensor(), dropped.full_tensor())
    sharded, plain = (init.normal_(y, generator=torch.Generator()) for y in (x, whole.clone()))
    assert_same(sharded.full_tensor(), plain)


def check_what_is_left_to_torch(mesh):
    x = distribute_tensor(torch.ones(9, 5), mesh, [Shard(0)] * mesh.ndim)
    with pytest.raises(RuntimeError, match=r"normal expects std >= 0\.0"):
        x.normal_(0, -1)
    with pytest.raises(RuntimeError, match="not implemented for 'Long'"):
        x.long().uniform_(0, 9)
    state = torch.get_rng_state()
    assert x.to("meta").normal_().is_meta and state.equal(torch.get_rng_state())
    partial = DTensor.from_local(torch.ones(40), mesh, [Partial()] * mesh.ndim)
    assert set(functional.dropout(partial).full_tensor().tolist()) == {0, 2 * mesh.size()}
    compiled = torch.compile(functional.dropout, backend="aot_eager", fullgraph=True)
    assert set(compiled(x).full_tensor().flatten().tolist()) == {0, 2}


def check_patch(mesh):
    def draw_locally():
        torch.manual_seed(1)
        return dtensor.empty(9, device_mesh=mesh).normal_().to_local()

    before = draw_locally()
    tr.patch_torch()
    for check in (check_draws, check_generator_and_gradient, check_what_is_left_to_torch):
        check(mesh)
    tr.unpatch_torch()
    assert_same(draw_locally(), before)
