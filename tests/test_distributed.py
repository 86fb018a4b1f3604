import pytest
from helpers import ROOT, run_python, torchrun

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("processes", [3, 4])
def test_real_processes_over_gloo(processes):
    assert torchrun(processes, ROOT / "tests/distributed_checks.py").count("passed") == processes


def test_a_rank_of_a_huge_tensor_uses_memory_for_its_shard_alone():
    program = """
import resource, reference, torch, torchrand
from torch.distributed import tensor
from torch.testing._internal.distributed.fake_pg import FakeStore

ranks, rank, rows, columns = 8192, 8000, 2**19, 2**18
torch.distributed.init_process_group("fake", store=FakeStore(), rank=rank, world_size=ranks)
mesh = torch.distributed.init_device_mesh("cpu", (ranks,))
weight = tensor.empty(rows, columns, device_mesh=mesh, placements=[tensor.Shard(0)])
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
local = torchrand.init.uniform_(weight, seed=1).to_local()
assert (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 < 1.25 * local.nbytes
for i in (0, local.numel() - 1):
    word = reference.word("uniform", 32, rank * local.numel() + i, seed=1)
    assert local.flatten()[i] == (word >> 8) / 2**24
print(weight.numel(), local.numel())
"""
    assert run_python("-c", program).split() == [str(2**37), str(2**24)]
