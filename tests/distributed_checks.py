"""Runs on each rank of test_distributed.py's processes."""

import itertools
from unittest import mock

import pytest
import torch
import torch.distributed as dist
from distributed_patch_checks import check_patch
from helpers import assert_same, leave_process_group
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.distributed.tensor.placement_types import _StridedShard

import torchrand as tr

FILLS = [
    lambda x: tr.uniform_(x, -1, 3, seed=1),
    lambda x: tr.truncated_normal_(x, torch.arange(len(x)), seed=1, step=2),
    lambda x: tr.uniform_(x, step=torch.arange(len(x))),
    lambda x: tr.init.trunc_normal_(x, 0.0, 1.0, 5.0, 6.0, seed=1),
    lambda x: tr.init.uniform_(x, options=tr.Options(1, 2)),
    lambda x: tr.init.variance_scaling_(x, seed=1),
    lambda x: tr.init.normal_(x, seed=torch.arange(len(x))),
    lambda x: tr.bernoulli_(x, 0.3, seed=1),
    lambda x: tr.exponential_(x, seed=1),
]
FUNCTIONS = [
    lambda x: tr.normal_like(x, seed=1),
    lambda x: tr.dropout(x, 0.3, seed=1),
    lambda x: tr.dropout(x, torch.linspace(0, 1, len(x)), True, [0, 2], step=range(len(x))),
    lambda x: tr.nn.Dropout(0.5, [2], seed=1)(x),
    lambda x: tr.categorical(x, seed=1),
    lambda x: tr.multinomial(x, 2, seed=range(len(x))),
]


def check_placements(mesh):
    choices = [Replicate(), Shard(0), Shard(1), Shard(2)]
    for placements in itertools.product(choices, repeat=mesh.ndim):
        for shape, dtype in [((7, 1, 130), torch.bfloat16), ((2, 5, 3), torch.float64)]:
            whole = torch.zeros(shape, dtype=dtype)
            sharded = distribute_tensor(whole.clone(), mesh, placements)
            for fill in FILLS:
                version = sharded._version
                with mock.patch.object(dist, "broadcast", side_effect=AssertionError):
                    assert fill(sharded) is sharded
                assert sharded._version > version
                assert_same(sharded.full_tensor(), fill(whole))
            for function in FUNCTIONS:
                assert_same(function(sharded).full_tensor(), function(whole))


def check_dropouts_gradient(mesh):
    whole = torch.ones(7, 5, requires_grad=True)
    sharded = distribute_tensor(whole.detach(), mesh, [Shard(1)]).requires_grad_()
    torch.manual_seed(100 + dist.get_rank())
    tr.dropout(sharded).square().sum().backward()
    torch.manual_seed(100)
    tr.dropout(whole).square().sum().backward()
    assert_same(sharded.grad.full_tensor(), whole.grad)
    parts = DTensor.from_local(torch.ones(9), mesh, [Partial()])
    assert_same(tr.dropout(parts, seed=1).full_tensor(), tr.dropout(parts.full_tensor(), seed=1))


def check_complex(mesh):
    whole = torch.zeros(5, 7, dtype=torch.complex64)
    for dim in (0, 1):
        local = whole.clone().split(-(-whole.shape[dim] // mesh.size()), dim)
        local = local[dist.get_rank()] if dist.get_rank() < len(local) else whole.narrow(dim, 0, 0)
        sharded = DTensor.from_local(local, mesh, [Shard(dim)], shape=whole.shape, stride=(7, 1))
        for bounds in [(2.0, 2.0), (0.0, 1.0)]:
            expected = tr.init.uniform_(whole.clone(), *bounds, seed=1)
            start = min(dist.get_rank() * -(-whole.shape[dim] // mesh.size()), whole.shape[dim])
            actual = tr.init.uniform_(sharded, *bounds, seed=1).to_local()
            assert_same(actual, expected.narrow(dim, start, local.shape[dim]))


def check_unseeded(mesh):
    sharded = distribute_tensor(torch.zeros(7, 5), mesh, [Shard(0), Replicate()][-mesh.ndim :])
    torch.manual_seed(100 + dist.get_rank())
    tr.init.trunc_normal_(sharded)
    torch.manual_seed(100)
    assert_same(sharded.full_tensor(), tr.init.trunc_normal_(torch.empty(7, 5)))


def check_refusals_and_autograd(mesh):
    with pytest.raises(ValueError, match="Partial"):
        tr.uniform_(DTensor.from_local(torch.zeros(3), mesh, [Partial()]))
    leaf = distribute_tensor(torch.zeros(1, 4), mesh, [Shard(0)]).requires_grad_()
    with pytest.raises(ValueError, match="std=-1"):
        tr.init.trunc_normal_(leaf, std=-1.0)
    with pytest.raises(RuntimeError, match="leaf"):
        tr.uniform_(leaf)
    tr.uniform_(leaf * 2, seed=1).sum().backward()
    assert not leaf.grad.full_tensor().any()
    scalar = distribute_tensor(torch.zeros(()), mesh, [Replicate()])
    assert_same(tr.uniform_(scalar, seed=1).to_local(), tr.uniform((), seed=1))


def check_strided_shard(mesh):
    """Alone, this placement gives a rank several separate pieces."""
    placement, whole = _StridedShard(0, split_factor=3), tr.uniform((37, 2), seed=1)
    expected = placement._split_tensor(whole, mesh.size(), with_padding=False)[0][dist.get_rank()]
    local = torch.zeros_like(expected)
    sharded = DTensor.from_local(local, mesh, [placement], shape=whole.shape, stride=whole.stride())
    assert_same(tr.uniform_(sharded, seed=1).to_local(), expected)
    dropped = placement._split_tensor(tr.dropout(whole, seed=1), mesh.size(), with_padding=False)
    assert_same(tr.dropout(sharded, seed=1).to_local(), dropped[0][dist.get_rank()])


def check_fsdp_over_tensor_parallelism(mesh):
    def build():
        return torch.nn.Sequential(torch.nn.Linear(7, 10), torch.nn.Linear(10, 5))

    with torch.device("meta"):
        model = build()
    parallelize_module(model, mesh["tp"], {"0": ColwiseParallel(), "1": RowwiseParallel()})
    fully_shard(model, mesh=mesh["dp"])
    assert all(tr.init.trunc_normal_(p).is_meta for p in model.parameters())
    model.to_empty(device="cpu")
    for step, pair in enumerate(zip(model.parameters(), build().parameters())):
        sharded, whole = (tr.init.trunc_normal_(p, seed=1, step=step) for p in pair)
        assert_same(sharded.full_tensor(), whole)


def check_data_parallel_modules_and_sampler():
    class Noisy(torch.nn.Linear):
        def forward(self, x):
            return self.noise([4]) + 0 * (self.bias + self.weight[0])

    model = Noisy(1, 1)
    rank, ranks = dist.get_rank(), dist.get_world_size()
    for seed in (0, 1):  # with 0, rank 0's module has no seeds
        model.noise = tr.nn.RandomUniform(seed=seed, seed2=rank)
        parallel = torch.nn.parallel.DistributedDataParallel(model)
        for step in range(3):
            noise = parallel(0)
            noise.sum().backward()
            if seed or rank:
                assert_same(noise, tr.uniform([4], seed=seed, seed2=rank, step=step))
    order = tr.permutation(24, step=0).tolist()
    assert list(tr.data.RandomSampler(range(24))) == order
    assert list(tr.data.RandomSampler(range(24), num_replicas=ranks)) == order[rank::ranks]
    assert list(tr.data.DistributedSampler(range(24))) == order[rank::ranks]


if __name__ == "__main__":
    dist.init_process_group("gloo")
    line = init_device_mesh("cpu", (dist.get_world_size(),))
    for check in (
        check_placements,
        check_complex,
        check_dropouts_gradient,
        check_unseeded,
        check_refusals_and_autograd,
        check_strided_shard,
    ):
        check(line)
    check_data_parallel_modules_and_sampler()
    if dist.get_world_size() == 3:
        check_patch(line)
    if dist.get_world_size() == 4:
        square = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
        for check in (check_placements, check_unseeded, check_fsdp_over_tensor_parallelism):
            check(square)
        check_patch(square)
    leave_process_group()
