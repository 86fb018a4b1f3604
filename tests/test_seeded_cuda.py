"""`seeded` and CUDA's generators: on a GPU, and through torch's own start-up with stand-ins."""

import pytest
import reference
import torch
from helpers import assert_same, run_python

import torchrand as tr


def state_in(seed):
    words = reference.seeded_block(seed, 0, 0)[0]
    return words[4], words[5] // 16 * 4


class StandIn:
    def __init__(self):
        self.seed, self.offset = 77, 0

    def initial_seed(self):
        return self.seed

    def get_offset(self):
        return self.offset

    def manual_seed(self, seed):
        self.seed, self.offset = seed, 0

    def set_offset(self, offset):
        self.offset = offset


def states():
    torch.cuda.init()
    return [(each.initial_seed(), each.get_offset()) for each in torch.cuda.default_generators]


@pytest.fixture
def two_idle_gpus(monkeypatch):
    def start():
        torch.cuda.default_generators = StandIn(), StandIn()

    for name in ("_cuda_init", "_cuda_getDeviceCount"):
        monkeypatch.setattr(torch._C, name, start, raising=False)
    for name, value in {
        "_initialized": False,
        "_cudart": object(),
        "_queued_calls": [],
        "_lazy_seed_tracker": torch.cuda._LazySeedTracker(),
        "default_generators": (),
    }.items():
        monkeypatch.setattr(torch.cuda, name, value)
    monkeypatch.setattr(torch.cuda.random, "device_count", lambda: 2)


def test_a_block_neither_starts_cuda_nor_leaves_it_a_seed(two_idle_gpus):
    torch.manual_seed(3)
    with tr.seeded(1):
        torch.manual_seed(4)
    assert not torch.cuda.is_initialized()
    assert states() == [(3, 0)] * 2


def test_cuda_has_started_before(two_idle_gpus):
    torch.cuda.init()
    torch.cuda.default_generators[1].set_offset(8)
    with tr.seeded(1):
        assert states() == [state_in(1)] * 2
    assert states() == [(77, 0), (77, 8)]


@pytest.mark.parametrize("seed", [None, 3])
def test_cuda_starts_inside_nested_blocks(two_idle_gpus, seed):
    if seed:
        torch.manual_seed(seed)
    with tr.seeded(1):
        with tr.seeded(2):
            assert states() == [state_in(2)] * 2
        assert states() == [state_in(1)] * 2
    assert states() == [(seed or 77, 0)] * 2


def test_a_seed_set_inside_holds_until_the_block_ends(two_idle_gpus):
    with tr.seeded(1):
        torch.manual_seed(4)
        assert states() == [(4, 0)] * 2
    assert states() == [(77, 0)] * 2


def gpu_draws():
    x = torch.ones(1000, device="cuda")
    return [torch.rand_like(x), torch.nn.functional.dropout(x), tr.uniform_(x)]


@pytest.mark.cuda
def test_on_a_gpu():
    expected = gpu_draws(), gpu_draws()
    torch.manual_seed(0)
    assert_same(gpu_draws(), expected[0])
    with tr.seeded(1):
        assert set(states()) == {state_in(1)}
        first = gpu_draws()
    assert_same(gpu_draws(), expected[1])
    with tr.seeded(1):
        assert_same(gpu_draws(), first)
    with tr.seeded(1, step=2**63):
        assert not any(map(torch.equal, gpu_draws(), first))


@pytest.mark.cuda
@pytest.mark.slow
def test_a_gpu_that_starts_inside_a_block():
    program = """
import torch, torchrand as tr

torch.manual_seed(3)
with tr.seeded(1):
    assert not torch.cuda.is_initialized()
    inside = torch.rand(9, device="cuda")
after = torch.rand(9, device="cuda")
torch.manual_seed(3)
with tr.seeded(1):
    assert inside.equal(torch.rand(9, device="cuda"))
assert after.equal(torch.rand(9, device="cuda"))
"""
    run_python("-c", program)
