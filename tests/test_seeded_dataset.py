import copy
import doctest
import multiprocessing
import os
import pickle
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
import torch
from global_draws import Draws, draws, items_of, seed_globally
from helpers import assert_same
from torch.utils.data import ChainDataset, ConcatDataset, DataLoader, StackDataset, Subset

import torchrand as tr
from torchrand.data import DistributedSampler, RandomSampler, SeededDataset

FORKED = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 120}


def read(loader):
    return torch.cat(list(loader))


def test_the_docstrings_example():
    (example, *_) = doctest.DocTestFinder().find(
        SeededDataset, globs={"torch": torch, "torchrand": tr}
    )
    assert doctest.DocTestRunner().run(example) == (0, 4)


def test_item_i_is_read_in_its_block_and_leaves_no_trace():
    seed_globally()
    expected = draws()
    seed_globally()
    assert_same(torch.stack(list(SeededDataset(Draws(), 1, epoch=2))), items_of(1, 2))
    assert_same(SeededDataset(Draws(), epoch=0)[0], items_of(0, 0)[0])
    assert draws() == expected


def test_indices():
    dataset = SeededDataset(Draws(), 1, epoch=0)
    for index in (-2, np.uint8(4), np.int64(-2), torch.tensor(4)):
        assert_same(dataset[index], items_of(1, 0)[4])
    for index in (6, -7, 2**64 - 1):
        with pytest.raises(IndexError, match=str(index)):
            dataset[index]
    for index in (slice(2), [1, 2], 1.0, "a"):
        with pytest.raises(TypeError, match="index must be an integer"):
            dataset[index]


def test_a_batched_read_is_not_used():
    class Batched(Draws):
        def __getitems__(self, indices):
            return [self[index] for index in indices]

    dataset = SeededDataset(Batched(), 1, epoch=0)
    for source in (dataset, Subset(dataset, range(6))):
        assert_same(read(DataLoader(source, 4)), items_of(1, 0))


def test_errors():
    with pytest.raises(RuntimeError, match=r"no epoch.*set_epoch"):
        read(DataLoader(SeededDataset(Draws()), shuffle=True))
    for stream in (ChainDataset([]), iter([1])):
        with pytest.raises(TypeError, match="dataset must be indexed"):
            SeededDataset(stream)
    for name in ("seed", "epoch"):
        with pytest.raises(TypeError, match=f"{name} must be an integer"):
            SeededDataset(Draws(), **{name: 0.5})
    with pytest.raises(TypeError, match="epoch must be an integer, got None"):
        SeededDataset(Draws()).set_epoch(None)


def test_attributes_are_those_of_the_wrapped_data_set():
    inner, epochs = Draws(), []
    inner.classes, inner.seed, inner.set_epoch = ["cat"], 9, epochs.append
    dataset = SeededDataset(inner, 1)
    assert (dataset.classes, dataset.epoch) == (["cat"], None)
    assert not hasattr(dataset, "targets")
    dataset.length, dataset.epoch = 3, 4
    assert (len(dataset), inner.seed, epochs) == (3, 9, [4])
    assert_same(dataset[2], items_of(1, 4)[2])


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.copy,
        copy.deepcopy,
        lambda dataset: pickle.loads(pickle.dumps(dataset)),
        lambda dataset: pickle.loads(ForkingPickler.dumps(dataset)),  # as a queue does
    ],
)
def test_a_copy_has_an_epoch_of_its_own(duplicate):
    dataset = SeededDataset(Draws(), 1)
    assert duplicate(dataset).epoch is None
    dataset.set_epoch(3)
    twin = duplicate(dataset)
    dataset.set_epoch(4)
    loader = DataLoader(twin, 4, persistent_workers=True, **FORKED)
    assert_same(read(loader), items_of(1, 3))
    twin.set_epoch(5)
    assert_same(read(loader), items_of(1, 5))
    assert dataset.epoch == 4


def test_many_data_sets_do_not_use_up_file_descriptors():
    before = len(os.listdir("/dev/fd"))
    datasets = [SeededDataset(Draws(), epoch=0) for _ in range(300)]
    assert len(os.listdir("/dev/fd")) - before < len(datasets) / 10


# Samplers


@pytest.mark.parametrize(
    "make_sampler", [RandomSampler, lambda dataset: DistributedSampler(dataset, 2, 1)]
)
def test_a_sampler_passes_its_epoch_on_when_a_pass_begins(make_sampler):
    *followers, fixed = [SeededDataset(Draws(), epoch=epoch) for epoch in [None] * 4 + [9]]
    parts = [
        Subset(followers[0], [4, 1]),
        StackDataset(followers[1], fixed),
        StackDataset(image=followers[2]),
        SeededDataset(followers[3], epoch=0),
        Draws(),
    ]
    sampler = make_sampler(Subset(ConcatDataset(parts), range(4)))
    sampler.set_epoch(3)
    indices = iter(sampler)
    assert [each.epoch for each in followers] == [None] * 4
    next(indices)
    assert [each.epoch for each in (*followers, fixed)] == [3, 3, 3, 3, 9]
    fixed.set_epoch(8)
    sampler.load_state_dict({"epoch": 5, "position": 1})
    next(iter(sampler))
    assert [each.epoch for each in (*followers, fixed)] == [5, 5, 5, 5, 8]


# Workers


@pytest.mark.parametrize(
    ("start", "persistent"),
    [
        (None, False),
        ("fork", False),
        ("fork", True),
        pytest.param("spawn", True, marks=pytest.mark.slow),
    ],
)
def test_each_pass_reads_its_own_epoch(start, persistent):
    dataset = SeededDataset(Draws(24), 1)
    workers = {None: 0, "fork": 2, "spawn": 1}[start]
    loader = DataLoader(
        dataset,
        2,
        sampler=RandomSampler(dataset, 7),
        num_workers=workers,
        multiprocessing_context=start,
        persistent_workers=persistent,
    )
    for epoch in range(4):
        expected = items_of(1, epoch, tr.permutation(24, seed=7, step=epoch).tolist())
        if epoch == 1:  # abandoned, with batches still on their way
            assert_same(next(iter(loader)), expected[:2])
        else:
            assert_same(read(loader), expected)


def test_ranks_that_inherit_one_data_set_move_only_their_own_workers():
    def rank(epoch):
        loader = DataLoader(dataset, 6, persistent_workers=True, **FORKED)
        assert_same(read(loader), items_of(1, 0))
        dataset.set_epoch(epoch)
        both_have_set.wait(60)
        assert_same(read(loader), items_of(1, epoch))

    context, dataset = multiprocessing.get_context("fork"), SeededDataset(Draws(), 1, epoch=0)
    both_have_set = context.Barrier(2)
    ranks = [context.Process(target=rank, args=[epoch]) for epoch in (1, 2)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    assert [process.exitcode for process in ranks] == [0, 0]
    assert dataset.epoch == 0


def test_a_worker_that_forks_still_follows():
    def fork_once(_):
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)

    dataset = SeededDataset(Draws(), 1)
    loader = DataLoader(dataset, 3, persistent_workers=True, worker_init_fn=fork_once, **FORKED)
    for epoch in range(2):
        dataset.set_epoch(epoch)
        assert_same(read(loader), items_of(1, epoch))


def test_a_child_keeps_its_epoch_when_the_parent_drops_the_data_set():
    def child(dataset):
        assert dropped.wait(60) and dataset.epoch == 3

    context = multiprocessing.get_context("fork")
    dropped = context.Event()
    process = context.Process(target=child, args=[SeededDataset(Draws(), epoch=3)])
    process.start()
    successors = [SeededDataset(Draws(), epoch=4) for _ in range(1000)]
    dropped.set()
    process.join()
    assert (process.exitcode, successors[0].epoch) == (0, 4)


def test_a_seeded_module_as_a_transform():
    class Noise(Draws):
        module = tr.nn.RandomUniform(seed=1)

        def __getitem__(self, index):
            return self.module([8])

    dataset = SeededDataset(Noise(), epoch=0)
    in_order = read(DataLoader(dataset, 6))
    assert len(in_order.unique(dim=0)) == 6
    assert_same(read(DataLoader(dataset, 2, sampler=range(5, -1, -1), **FORKED)), in_order.flip(0))
