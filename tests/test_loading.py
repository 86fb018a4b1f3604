"""A module's position survives saving, loading and materialising, and old files still open."""

import subprocess
import sys

import pytest
import torch
from helpers import ROOT, assert_same, saved_by
from models import SAVED_MODELS, Modules, TensorFlowModules

import torchrand as tr

X = torch.ones(4, 5)


def without_steps(state):
    return {name: value for name, value in state.items() if not name.endswith("step")}


def test_rank_0s_checkpoint_serves_every_rank():
    first, second = (tr.nn.RandomUniform(seed2=rank) for rank in range(2))
    first([3])
    second.load_state_dict(first.state_dict())
    assert_same(second([3]), tr.uniform([3], seed2=1, step=1))


@pytest.mark.parametrize("model", [Modules, TensorFlowModules])
def test_a_step_that_a_checkpoint_lacks_loads_as_0(model):
    module, state = model(1), without_steps(model(1).state_dict())
    module(X)
    module.load_state_dict(state)
    assert_same(module(X), model(1)(X))
    assert state == without_steps(state), "the caller's dictionary has changed"


@pytest.mark.parametrize("has_steps", [False, True])
@pytest.mark.parametrize("seed", [0, 1])
def test_built_on_meta_and_assigned(seed, has_steps):
    saved = Modules(seed)
    if has_steps:
        saved(X)
    with torch.device("meta"):
        module = Modules(seed)
    state = {name: value.clone() for name, value in saved.state_dict().items()}
    module.load_state_dict(state if has_steps else without_steps(state), assign=True)
    torch.manual_seed(1)
    expected = saved(X)
    torch.manual_seed(1)
    assert_same(module(X), expected)


def test_to_empty_leaves_no_garbage(device):
    with torch.device("meta"):
        module = tr.nn.TruncatedNormal(seed=1)
    assert module([3]).is_meta
    torch.use_deterministic_algorithms(True)  # empty memory then holds the largest integer
    try:
        for step in range(2):
            actual = module.to_empty(device=device)([3])
            assert_same(actual, tr.truncated_normal([3], seed=1, step=step))
    finally:
        torch.use_deterministic_algorithms(False)


SAVED = [
    (saved_by(release) / model.__name__, model)
    for release, models in SAVED_MODELS.items()
    for model in models
]
each_saved_model = pytest.mark.parametrize(
    ("path", "model"), SAVED, ids=[path.name for path, _ in SAVED]
)


def second_run(model):
    """A release's files were saved after one run."""
    module = model(1)
    module(X)
    return module(X)


@each_saved_model
def test_state_dicts_and_programs_of_each_release(path, model):
    restored = model(1)
    restored.load_state_dict(torch.load(f"{path}.state.pt"))
    program = torch.export.load(f"{path}.pt2").module()
    assert_same([restored(X), program(X)], [second_run(model)] * 2)


@pytest.mark.torchscript
@each_saved_model
def test_archives_of_each_release(path, model):
    assert_same(torch.jit.load(f"{path}.script.pt")(X), second_run(model))


@pytest.mark.slow
def test_archives_of_each_release_in_libtorch(tmp_path):
    """Which still loads them where Python has no TorchScript."""
    (tmp_path / "load_archive.cpp").symlink_to(ROOT / "tests/load_archive.cpp")
    make = ["make", "-f", ROOT / "examples/libtorch.mk", f"PYTHON={sys.executable}", "load_archive"]
    subprocess.run(make, cwd=tmp_path, check=True)
    for path, model in SAVED:
        command = [tmp_path / "load_archive", tr.library_path(), f"{path}.script.pt"]
        actual = torch.frombuffer(bytearray(subprocess.check_output(command)), dtype=torch.float32)
        assert_same(actual, second_run(model).flatten())
