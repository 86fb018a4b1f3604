"""Loader workers, other processes and threads."""

import multiprocessing

import pytest
import torch
from helpers import assert_same, run_python
from worker_checks import check_no_repeats

import torchrand as tr

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("start", "persistent", "form"),
    [
        ("fork", False, "eager"),
        ("fork", True, "eager"),
        ("spawn", True, "eager"),
        ("forkserver", True, "eager"),
        ("spawn", True, "compiled"),
        pytest.param("fork", False, "scripted", marks=pytest.mark.torchscript),
        pytest.param("spawn", True, "scripted", marks=pytest.mark.torchscript),
    ],
)
def test_no_repeats_in_a_loaders_workers(start, persistent, form):
    check_no_repeats(torch.utils.data.DataLoader, start, persistent, form)


def test_a_copy_in_any_other_process_counts_on():
    module = tr.nn.RandomUniform(seed=1)
    module([3])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same(pool.apply(module, [[3]]), tr.uniform([3], seed=1, step=1))


FORKS = """
import multiprocessing, torch
{early}

def work(_):
    import torchrand
    x = torchrand.uniform([1000, 1000], seed=1)
    return torchrand.shuffle({value}, seed=2)[0, 0].item()

torch.set_num_threads(2)
torch.ones(10**6).exp()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(work, [0]).get(60) == work(0)
"""


def test_a_fork_after_threaded_work():
    run_python("-c", FORKS.format(early="import torchrand", value="x.T"))


def test_an_import_after_such_a_fork():
    run_python("-c", FORKS.format(early="", value="x"))


def test_a_small_thread_stack():
    program = """
import threading, torch, torchrand as tr
from concurrent.futures import ThreadPoolExecutor
from helpers import FLOATS
from models import MODELS

def work():
    for target in tr.cpu_targets():
        tr.set_cpu_target(target)
        for dtype in FLOATS:
            x = torch.rand(300, 300, dtype=dtype).T
            tr.uniform_(x), tr.uniform_(x[::2].T), tr.shuffle(x, 1, True), tr.shuffle(x.flatten())
            tr.init.trunc_normal_(x, x.clone(), 1.0, 5.0, 9.0, step=torch.arange(300))
        tr.uniform([300, 3], 0, 3 * 2**29, torch.int32, step=torch.arange(300))
        for model in MODELS:
            model(1)(torch.ones(300, 30))

threading.stack_size(96 * 1024)
ThreadPoolExecutor().submit(work).result()
"""
    run_python("-c", program)
