"""What only a GPU can show. Equal bits are tested everywhere, through the `backend` fixture."""

import os

import pytest
import torch
from helpers import assert_same, run_python
from models import Functions, ModelDraws, ModelModules, Modules, runs

import torchrand as tr

pytestmark = pytest.mark.cuda


def captured(function):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        function()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = function()

    def replay(_):
        graph.replay()
        return output

    return replay


@pytest.mark.parametrize(
    ("model", "seed"),
    [
        (Functions, 0),
        (ModelDraws, 0),
        (Modules, 0),
        (Modules, 1),
        (ModelModules, 0),
        (ModelModules, 1),
    ],
)
def test_each_replay_of_a_graph_draws_anew(model, seed):
    x, module, eager = torch.rand(20, 20, device="cuda"), model(seed).cuda(), model(seed).cuda()
    replay = captured(lambda: module(x))
    eager(x)
    actual = runs(replay, range(3))
    assert all(len(op.unique(dim=0)) == 3 for op in torch.stack(actual).unbind(1))
    assert_same(actual, runs(eager, [x] * 3))


def test_a_graph_captures_the_distribution_with_its_validation_on():
    loc = torch.rand(20, 6, device="cuda", requires_grad=True)

    def step():
        law = tr.distributions.TruncatedNormal(loc, 0.5, -1.0, 1.0, validate_args=True)
        x = law.rsample(seed=1)
        prior = torch.distributions.Normal(law.loc * 0, law.scale, validate_args=False)
        total = law.log_prob(x) + law.icdf(law.cdf(x) / 2) + law.entropy() + law.mean + law.mode
        total = total + torch.distributions.kl_divergence(law, prior)
        return total.detach(), *torch.autograd.grad(total.sum(), loc)

    replay = captured(step)
    with torch.no_grad():
        loc -= 2
    assert_same(replay(0), step())


@pytest.mark.parametrize("module", [tr.nn.RandomShuffle(seed=1), tr.tensorflow.RandomShuffle(1)])
def test_work_on_the_host_cannot_be_captured(module):
    x = torch.rand(9, device="cuda")
    with pytest.raises(ValueError, match="CUDA graph"):
        captured(lambda: module(x))


def test_kernels_run_on_the_current_stream_without_synchronising():
    ones, module, stream = torch.ones(300, 400), Modules(1), torch.cuda.Stream()
    expected = [Functions(1)(ones), module(ones), tr.uniform([300], step=torch.arange(300))]
    for warm_up in (Functions(1), Modules(1).cuda()):  # loading a kernel can synchronise
        warm_up(ones.cuda())
    module, steps = Modules(1).cuda(), torch.arange(300).pin_memory()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        x = torch.zeros(300, 400, device="cuda")
        torch.cuda._sleep(200_000_000)  # another stream would read x too early
        x += 1
        torch.cuda.set_sync_debug_mode("error")
        try:
            actual = [Functions(1)(x), module(x), tr.uniform([300], device="cuda", step=steps)]
            steps += 1
        finally:
            torch.cuda.set_sync_debug_mode("default")
    stream.synchronize()
    assert_same(actual, expected)


def test_pageable_parameters_and_steps_do_not_wait_for_the_gpu():
    means, steps = torch.rand(2**18), torch.arange(2**18)  # the driver buffers small copies

    def draw(device):
        return tr.normal([2**18, 2], means, device=device, step=steps)

    expected = draw("cpu")
    draw("cuda")  # loads the kernels, and leaves pinned memory in torch's cache
    torch.cuda.synchronize()
    torch.cuda._sleep(2_000_000_000)
    actual = draw("cuda")
    assert not torch.cuda.current_stream().query()
    means += 1
    assert_same(actual, expected)


def test_offloaded_shards_share_a_key_over_nccl_alone():
    program = """
import helpers, torch, torchrand
from torch.distributed import HashStore, init_device_mesh, init_process_group, tensor

init_process_group("nccl", store=HashStore(), rank=0, world_size=1)
mesh = init_device_mesh("cuda", (1,))
weight = tensor.zeros(5, 7, device_mesh=mesh, placements=[tensor.Shard(0)]).cpu()
torch.manual_seed(1)
actual = torchrand.uniform_(weight).to_local()
torch.manual_seed(1)
helpers.assert_same(actual, torchrand.uniform([5, 7]))
assert actual.is_cpu
helpers.leave_process_group()
"""
    run_python("-c", program, env=os.environ | {"NCCL_SOCKET_IFNAME": "lo"})


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_a_device_that_is_not_current():
    x = torch.rand(4, 5)
    assert_same(Functions(1)(x.to("cuda:1")), Functions(1)(x))
    assert torch.cuda.current_device() == 0


@pytest.mark.parametrize("seeds", [{}, {"seed": 1, "step": 2}])
def test_a_sampler_is_one_launch(seeds):
    means = torch.zeros(10, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        tr.uniform([1000], device="cuda", **seeds)
        tr.truncated_normal([1000], device="cuda", **seeds)
        tr.parameterized_truncated_normal([10, 100], means, 1, 0, 2, **seeds)
        torch.cuda.synchronize()
    assert (
        sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events()) == 3
    )


def test_numbers_beside_cuda_tensors_are_checked_on_the_host():
    with pytest.raises(ValueError, match="std=-1"):
        tr.truncated_normal([3], torch.zeros(3, device="cuda"), -1)
    with pytest.raises(ValueError, match="generator is on cuda"):
        tr.uniform([3], generator=torch.Generator("cuda"))


def test_a_cpu_generator_gives_the_cpus_values():
    generators = [torch.Generator().manual_seed(1) for _ in range(2)]
    on_gpu = tr.uniform([99], device="cuda", generator=generators[0])
    assert on_gpu.is_cuda
    assert_same(on_gpu, tr.uniform([99], generator=generators[1]))


@pytest.mark.parametrize(
    "arguments",
    [
        lambda: {"generator": torch.Generator()},
        lambda: {"low": torch.zeros(3)},
        lambda: {"low": torch.zeros(3).pin_memory()},
        lambda: {"step": torch.arange(3)},
        lambda: {"seed": torch.tensor(3)},
    ],
)
def test_what_is_on_the_cpu_cannot_be_captured(arguments):
    given = arguments()
    with pytest.raises(ValueError, match=r"cpu, so .* CUDA graph"):
        captured(lambda: tr.uniform([3], device="cuda", **given))


@pytest.mark.parametrize(
    "call",
    [
        "truncated_normal([3], std=-ones)",
        "categorical(ones * torch.nan)",
        "multinomial(ones.repeat(20_000) * 0, 1)",
        "multinomial(ones.cumsum(0) - 2, 2)",
        "multinomial(ones.cumsum(0) - 1, 3)",
        "multinomial(ones.repeat(700).cumsum(0) - 1, 2100)",
    ],
)
def test_bad_values_in_a_cuda_tensor_fail_on_the_device(call):
    program = f"""
import pytest, torch, torchrand
ones = torch.ones(3, device="cuda")
with pytest.raises(RuntimeError, match="device-side assert"):
    torchrand.{call}.cpu()
"""
    run_python("-c", program)


@pytest.mark.parametrize("size", ["1", "numpy.int64(1)"])
def test_manual_seed_governs_the_first_use_of_cuda(size):
    program = "import numpy, torch, torchrand; torch.manual_seed(1)\n"
    program += f"print(torchrand.uniform([{size}], device='cuda').item())"
    torch.manual_seed(1)
    assert float(run_python("-c", program)) == tr.uniform((), device="cuda").item()


@pytest.mark.bits
def test_more_than_2_to_the_32_elements():
    n = 2**32 + 1001
    x = tr.uniform([n], 0, 256, torch.uint8, "cuda", seed=1)
    key = torch.ops.torchrand._make_key(torch.empty(0), 1, 0, 0)
    for start in (0, 2**31 - 500, n - 2000):
        window = torch.ops.torchrand._uniform(
            key, [2000], torch.uint8, 0, None, 256, None, [n], [start]
        )
        assert_same(x[start : start + 2000], window)
    assert_same(tr.shuffle(x, seed=2)[-999:], x[tr.permutation(n, n - 999, seed=2).cuda()])
