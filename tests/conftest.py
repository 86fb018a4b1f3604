import os
import tempfile

import host_grid  # noqa: F401
import pytest
import torch
from hypothesis import HealthCheck, settings

import torchrand

# Inductor's cache does not notice a rebuilt library.
_inductor_cache = tempfile.TemporaryDirectory()
os.environ["TORCHINDUCTOR_CACHE_DIR"] = _inductor_cache.name

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

CUDA = pytest.param("cuda", marks=pytest.mark.cuda)
CUDA_BITS = pytest.param("cuda", marks=[pytest.mark.cuda, pytest.mark.bits])


def pytest_addoption(parser):
    parser.addoption("--frameworks", action="store_true", help="also run tests/frameworks")


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name == "frameworks" and not config.option.frameworks else None


def pytest_runtest_setup(item):
    if item.get_closest_marker("torchscript") and not hasattr(torch.jit, "script"):
        pytest.skip("this torch has no TorchScript")
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def restore_global_state():
    target, threads = torchrand.cpu_target(), torch.get_num_threads()
    torch.manual_seed(0)
    yield
    torchrand.set_cpu_target(target)
    torch.set_num_threads(threads)
    torchrand.unpatch_torch()


@pytest.fixture(params=["cpu", CUDA])
def device(request):
    return request.param


@pytest.fixture(params=[*torchrand.cpu_targets(), CUDA_BITS])
def backend(request):
    """Each CPU target, the CUDA bodies on an emulated grid, and a GPU. Gives the device."""
    if request.param == "cuda":
        return "cuda"
    torchrand.set_cpu_target(request.param)
    return "cpu"


@pytest.fixture
def fresh_compiler():
    from torch._inductor import config

    torch.compiler.reset()
    # Before 2.13, inference graphs reorder draws: valid samples, but not eager's.
    with config.patch({} if torch.__version__ >= "2.13" else {"reorder_for_locality": False}):
        yield


@pytest.fixture
def patched():
    torchrand.patch_torch()
