"""The ops under torch's modes, and as torch.library sees them."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from helpers import assert_same
from hostile_calls import QUERIES
from models import MODELS, SEEDS, runs
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

import torchrand as tr

each_model = pytest.mark.parametrize(("model", "seed"), [(m, s) for m in MODELS for s in SEEDS])


class Recorder(TorchDispatchMode):
    """Also takes away the eager shortcut, and looks inside composite ops."""

    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "torchrand":
            self.calls[op] = (args, kwargs or {})
            with self:
                result = op.decompose(*args, **(kwargs or {}))
            if result is not NotImplemented:
                return result
        return op(*args, **(kwargs or {}))


class Deterministic:
    def __enter__(self):
        torch.use_deterministic_algorithms(True)

    def __exit__(self, *error):
        torch.use_deterministic_algorithms(False)


@each_model
def test_modes_change_no_value(device, model, seed):
    inputs = [torch.rand(4, 5, device=device)] * 2
    expected = runs(model(seed).to(device), inputs)
    for mode in [
        torch.inference_mode(),
        torch.autocast(device),
        Deterministic(),
        torch.device(device),
        Recorder(),
    ]:
        with mode:
            assert_same(runs(model(seed).to(device), inputs), expected)


@each_model
def test_meta_and_fake_tensors_draw_nothing(device, model, seed):
    expected = model(seed)(torch.ones(4, 5))
    state = torch.get_rng_state()
    meta = model(seed).to("meta")(torch.ones(4, 5, device="meta"))
    with FakeTensorMode(), torch.device(device):
        fake = model(seed)(torch.ones(4, 5))
    assert (meta.shape, meta.dtype, meta.device.type) == (expected.shape, expected.dtype, "meta")
    assert (fake.shape, fake.dtype, fake.device.type) == (expected.shape, expected.dtype, device)
    assert torch.equal(torch.get_rng_state(), state)


def test_the_default_device_yields_to_arguments():
    means = torch.zeros(3)
    with torch.device("meta"):
        assert tr.uniform([2**40]).is_meta and tr.permutation(3).is_meta
        assert tr.uniform([3], device="cpu").is_cpu
        assert tr.truncated_normal([3], means).is_cpu


def test_tensor_subclasses_are_kept():
    class Image(torch.Tensor):
        pass

    image = torch.arange(9.0).as_subclass(Image)
    assert type(tr.shuffle(image)) is Image
    assert_same(tr.uniform_(image, seed=1), tr.uniform([9], seed=1))


def test_threads_take_turns_at_the_generator(device):
    def draw(_):
        return tr.uniform((), dtype=torch.float64, device=device)

    with ThreadPoolExecutor(4) as pool:
        torch.manual_seed(1)
        threaded = torch.stack(list(pool.map(draw, range(1000))))
    torch.manual_seed(1)
    assert_same(threaded.sort().values, torch.stack(list(map(draw, range(1000)))).sort().values)


@pytest.mark.parametrize(
    "fill",
    [
        lambda out, row: tr.uniform_(out),
        lambda out, row: tr.uniform_(out.T, row.T.double(), 2),
        lambda out, row: tr.truncated_normal_(out.T, step=torch.arange(2000)),
        lambda out, row: tr.init.trunc_normal_(out, row, 1, -math.inf, 3),
    ],
)
def test_no_temporary_grows_with_the_output(fill):
    out, row = torch.empty(2000, 2000), torch.zeros(1, 2000)
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True
    ) as profile:
        fill(out, row)
        torch.empty(1000)  # proves that allocations are seen
    assert 4000 <= max(event.cpu_memory_usage for event in profile.events()) < out.nbytes / 100


@pytest.mark.slow
@pytest.mark.parametrize("training", [False, True])
def test_opcheck_passes_for_every_op(device, training):
    x = torch.rand(4, 5, device=device)
    with torch.inference_mode(), Recorder() as recorder:  # autograd would hide the public ops
        for seed in SEEDS:
            for model in MODELS:
                model(seed).to(device)(x)
        tr.distributions.TruncatedNormal(x, 1, 0, 2).icdf(x)
        torch.ops.torchrand._truncated_normal_law_derivatives(
            0, x, x + 1, -x, x + 2, x, weight=x[0]
        )
        key = torch.ops.torchrand._key(x, 1)
        torch.ops.torchrand._key_run(x, torch.tensor(0, device=device), 1, 0)
        torch.ops.torchrand._dropout_mask(key, [4], torch.bool)
        torch.ops.torchrand._trunc_normal(key, [4], x.dtype, 0, None, 1, None, -1, None, 1)
    with_tensors = {
        name for name in torch._C._dispatch_get_all_op_names() if name.startswith("torchrand::")
    }
    unchecked = with_tensors - {op.name() for op in recorder.calls}
    assert unchecked == {f"torchrand::{name}" for name in QUERIES}

    for op, (args, kwargs) in recorder.calls.items():
        writes = op._schema.is_mutable
        args = [
            a.detach().clone().requires_grad_(training and a.is_floating_point() and not writes)
            if torch.is_tensor(a)
            else a
            for a in args
        ]
        torch.library.opcheck(op, args, kwargs)
