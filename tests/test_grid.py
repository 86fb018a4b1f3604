"""How the CUDA kernels deal out their work, seen on the emulated grid."""

import host_grid
import pytest
import torch
from helpers import assert_same

import torchrand as tr
from gpu import floors

SMS, THREADS_IN_BLOCK, WARP, SECTOR_BYTES = 132, 256, 32, 32


def sectors_per_store(target, warp):
    """On average, for that warp. Its lanes make their n-th stores together."""
    memory, written = target.as_strided([target.numel()], [1]), []
    for lane in range(WARP):
        memory.zero_()
        with host_grid.launches(only_thread=warp * WARP + lane):
            tr.uniform_(target, 1, 2, seed=1)
        written.append(memory.nonzero()[:, 0] * target.itemsize // SECTOR_BYTES)
    stores = torch.stack(written).T
    return sum(len(store.unique()) for store in stores) / len(stores)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("shape", "order"),
    [((256, 512), (1, 0)), ((3, 40, 96), (0, 2, 1)), ((2, 8, 8, 64), (0, 3, 1, 2))],
)
def test_transposed_stores_coalesce(shape, order, dtype):
    target = torch.empty(shape, dtype=dtype).permute(order)
    for warp in (0, 5):
        assert sectors_per_store(target, warp) == WARP * dtype.itemsize / SECTOR_BYTES


@pytest.mark.parametrize(
    ("call", "passes"),
    [
        (lambda: tr.shuffle(torch.zeros(4096, 196), 1, True), ["ShortPermutations"]),
        (lambda: tr.categorical(torch.zeros(1, 150_000)), ["FindPeaks", "SumPieces"]),
    ],
)
def test_every_sm_gets_a_block(call, passes):
    with host_grid.launches() as threads:
        call()
    for name in passes:
        (count,) = (count for kernel, count in threads.items() if name in kernel)
        assert count >= SMS * THREADS_IN_BLOCK


@pytest.mark.parametrize("case", floors.CASES, ids=lambda case: case.name)
def test_the_floors_describe_real_launches(case):
    columns = 128 if "128" in case.name else 4096
    out = torch.empty(2**27 // columns, columns, dtype=getattr(torch, case.dtype))
    steps = torch.arange(len(out)) if "step" in case.name else None
    sizes = (1, columns) if "last" in case.name else (len(out), 1)
    bounds = [torch.full(sizes, x) for x in (0.0, 1.0, -2.0, 2.0) if case.calls]
    op = {
        "uniform": tr.uniform_,
        "truncated normal": tr.truncated_normal_,
        "parameterized": tr.init.trunc_normal_,
        "normal": tr.normal_,
        "dropout": tr.dropout,
    }[case.name.split(",")[0]]
    with host_grid.launches(only_thread=0) as threads:
        op(out, *bounds, step=steps)
    assert out.numel() / threads[case.kernel] == case.per_thread


def deep_draws(device):
    """Each thread has several lines, of which the main loop cannot take all."""
    means = (torch.arange(3301) / 1024).to(device)
    yield tr.normal([3301, 1001], means, seed=1)  # rows start inside a block
    yield tr.uniform([3301, 1001], 0, means[None, :1001] + 1, torch.bfloat16, seed=1)
    key = torch.ops.torchrand._make_key(means, 1, 0, 0)
    for start in (2**34 - 1_000_001, 2**34 - 1_000_000):  # the counter's lowest word wraps round
        window = {"logical_shape": [2**35], "offsets": [start]}
        yield torch.ops.torchrand._uniform(key, [3_300_000], torch.float32, **window)
    x = torch.ones(6_400_000, dtype=torch.float16, device=device)[3:]
    yield torch.ops.torchrand._dropout(x, key, 0.5, None, None, [2**36], [2**35 - 1_000_000])
    yield tr.dropout(x.clone(), 0.5, seed=1)


@pytest.mark.parametrize(
    "backend",
    ["host_grid", pytest.param("cuda", marks=[pytest.mark.cuda, pytest.mark.bits])],
    indirect=True,
)
def test_deep_strips(backend):
    actual = list(deep_draws(backend))
    tr.set_cpu_target(tr.cpu_targets()[-1])
    assert_same(actual, list(deep_draws("cpu")))
