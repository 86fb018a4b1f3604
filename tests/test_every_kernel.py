"""One set of calls that launches every CUDA kernel in the library, and gives the CPU's bits."""

import re
from pathlib import Path

import host_grid
import pytest
import torch
from helpers import FLOATS, SAMPLERS, assert_same

import torchrand as tr
from gpu import sass

native = torch.ops.torchrand
SHAPE = (5, 43)
WHOLE_NUMBERS = [torch.uint8, torch.int16, torch.int32, torch.int64]


def forms(value, device):
    """Each has its own kernel: a number, a value for each row, and one for each element."""
    yield value
    for shape in (SHAPE[:1], SHAPE):
        ramp = torch.arange(torch.Size(shape).numel(), dtype=torch.float64).view(shape)
        yield (value + (ramp % 7) * (1 if isinstance(value, int) else 2**-5)).to(device)


def as_arguments(*parameters):
    return [x for p in parameters for x in ((None, p) if torch.is_tensor(p) else (p, None))]


def samplers(device):
    for name, (op, (first, *rest)) in SAMPLERS.items():
        for dtype in FLOATS + [torch.bool, *WHOLE_NUMBERS] * (name == "bernoulli"):
            for form in forms(first, device):
                yield op(SHAPE, form, *rest, dtype, device, seed=1)
    for dtype in WHOLE_NUMBERS:
        for low in forms(3, device):
            yield tr.uniform(SHAPE, low, 100, dtype, device, seed=1)


def like_tensorflow(device):
    """A module on the GPU makes its key there."""
    for dtype in FLOATS:
        for module in (tr.tensorflow.RandomUniform, tr.tensorflow.TruncatedNormal):
            yield module(1, 2).to(device)(SHAPE, dtype)
    key = native._make_key(torch.empty(0, device=device), 1, 2, 3, None, True)
    for dtype in (torch.int32, torch.int64):
        high = torch.tensor(1000, dtype=dtype, device=device)
        yield tr.tensorflow.RandomUniformInt(1, 2).to(device)(SHAPE, -5, high)
        for low in forms(3, device):
            yield native._tensorflow_uniform_int(key, SHAPE, dtype, *as_arguments(low, 100))


def distribution(device):
    key = torch.zeros(3, dtype=torch.int64, device=device)
    for low, high in [(-1.0, 2.0), (9.0, 99.0), (1.0, 1.0 + 2**-50)]:
        for p in forms(2.0**-20, device):
            arguments = as_arguments(0.5, 2.0, low, high, p)
            yield native._truncated_normal_icdf(key, SHAPE, torch.float64, *arguments)
    _, _, x = forms(0.25, device)
    law = tr.distributions.TruncatedNormal(x, 2.0, -1.0, 3.0)
    yield from (law.icdf(x), law.log_prob(x))


def dropouts(device):
    for dtype in FLOATS:
        x = tr.normal(SHAPE, dtype=dtype, device=device, seed=1)
        yield tr.dropout(x, 0.5, True, [1], seed=1)
        for p in forms(0.25, device):
            yield tr.dropout(x, p, seed=1)


def choices(device):
    for dtype in FLOATS:
        for shape in ([9, 8], [3, 100], [3, 1000], [1, 33_000], [2500, 14]):
            weights = tr.uniform(shape, 1, 2, dtype, device, seed=1)
            yield from (tr.categorical(weights, samples, seed=1) for samples in (1, 7))
            yield tr.multinomial(weights, 7, seed=1)


def shuffles(device):
    for length in (100, 300):
        yield tr.permutation(length, device=device, seed=1)
        for dtype in [*WHOLE_NUMBERS, torch.complex128]:
            x = torch.arange(3 * length).view(length, 3).to(device, dtype)
            yield tr.shuffle(x, seed=1)
            yield tr.shuffle(x, 0, True, seed=1)


GROUPS = [samplers, like_tensorflow, distribution, dropouts, choices, shuffles]


def built_kernels():
    library = Path(tr.library_path()).read_bytes()
    symbols = re.findall(rb"\0(_ZN9torchrand4cuda6kernelI\w+)(?=\0)", library)
    if not symbols and not torch.cuda.is_available():
        pytest.skip("the library was built without CUDA")
    assert symbols
    return set(sass.readable([symbol.decode() for symbol in symbols]))


def launched_by(groups, device):
    if device == "cpu":
        with host_grid.launches() as threads:
            [list(group(device)) for group in groups]
        return set(threads)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        [list(group(device)) for group in groups]
        torch.cuda.synchronize()
    return {sass.short_name(event.name) for event in profile.events()}


@pytest.mark.sanitize
@pytest.mark.parametrize("group", GROUPS)
def test_the_calls_give_equal_bits(backend, group):
    actual = list(group(backend))
    tr.set_cpu_target("scalar")
    assert_same(actual, list(group("cpu")))


def test_the_calls_leave_out_no_kernel(device):
    built = built_kernels()
    assert not built - launched_by(GROUPS, device)
    assert "OverRows<Race>" in built - launched_by([shuffles], device)
