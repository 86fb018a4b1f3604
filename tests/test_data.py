import itertools
import pickle
import tracemalloc

import pytest
import torch
from torch.utils.data import DataLoader, DistributedSampler

import torchrand as tr
from torchrand.data import RandomSampler


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize(("n", "replicas"), [(0, 2), (2, 7), (10, 1), (10, 3), (300, 7), (9001, 2)])
def test_ranks_split_the_order_as_distributed_sampler_does(n, replicas, drop_last):
    order = tr.permutation(n, seed=1, seed2=2, step=3).tolist()
    for rank in range(replicas):
        split = {"num_replicas": replicas, "rank": rank, "drop_last": drop_last}
        sampler = RandomSampler(range(n), 1, 2, **split)
        sampler.set_epoch(3)
        places = list(DistributedSampler(range(n), shuffle=False, **split))
        assert list(sampler) == [order[place] for place in places]
        assert len(sampler) == len(places)


def test_seed_zero_ignores_the_generator_and_epochs_differ():
    sampler = RandomSampler(range(50))
    first = list(sampler)
    torch.manual_seed(9)
    assert list(sampler) == first
    sampler.set_epoch(1)
    assert first != list(sampler) and sorted(sampler) == list(range(50))


@pytest.mark.parametrize("taken", [0, 1, 4096, 4097, 5000])
def test_resumes_in_mid_epoch_once(taken):
    sampler, resumed = (RandomSampler(range(10_000), num_replicas=2, rank=1) for _ in "ab")
    sampler.set_epoch(4)
    iterator = iter(sampler)
    head = list(itertools.islice(iterator, taken))
    resumed.load_state_dict(sampler.state_dict())
    resumed = pickle.loads(pickle.dumps(resumed))
    resumed.set_epoch(4)
    assert resumed.state_dict() == {"epoch": 4, "position": taken}
    tail = list(iterator)
    assert list(resumed) == tail
    assert list(resumed) == head + tail


@pytest.mark.parametrize("workers", [0, 1])
def test_resumes_behind_a_data_loader(workers):
    sampler = RandomSampler(range(20))
    order = list(sampler)
    sampler.load_state_dict({"epoch": 0, "position": 8})
    loader = DataLoader(range(20), 4, sampler=sampler, num_workers=workers)
    assert torch.cat(list(loader)).tolist() == order[8:]


def test_memory_does_not_grow_with_the_data_set():
    tracemalloc.start()
    first = next(iter(RandomSampler(range(10**10), seed=1)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert first == tr.permutation(10**10, count=1, seed=1)
    assert peak < 500_000


def test_refusals():
    for split, message in [
        ({"num_replicas": 0}, "num_replicas=0"),
        ({"num_replicas": 2}, "rank=None"),
        ({"rank": 1}, "rank=1"),
    ]:
        with pytest.raises(ValueError, match=message):
            RandomSampler(range(5), **split)
    with pytest.raises(ValueError, match="position=6"):
        RandomSampler(range(5)).load_state_dict({"epoch": 0, "position": 6})
