import itertools
import pickle
import tracemalloc

import pytest
import torch
from helpers import SIGNIFICANCE
from scipy import stats
from torch.utils.data import DataLoader

import torchrand as tr
from torchrand.data import DistributedSampler, RandomSampler


def order_of(n, epoch):
    return tr.permutation(n, seed=1, step=epoch).tolist()


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize(("n", "replicas"), [(0, 2), (2, 7), (10, 1), (10, 3), (300, 7), (9001, 2)])
def test_ranks_split_the_order_as_distributed_sampler_does(n, replicas, drop_last):
    order = tr.permutation(n, seed=1, seed2=2, step=3).tolist()
    for rank in range(replicas):
        split = {"num_replicas": replicas, "rank": rank, "drop_last": drop_last}
        sampler = RandomSampler(range(n), 1, 2, **split)
        sampler.set_epoch(3)
        places = list(torch.utils.data.DistributedSampler(range(n), shuffle=False, **split))
        assert list(sampler) == [order[place] for place in places]
        assert len(sampler) == len(places)
        assert list(DistributedSampler(range(n), shuffle=False, **split)) == places
        distributed = DistributedSampler(range(n), seed=1, **split)
        assert list(distributed) == [order_of(n, 0)[place] for place in places]


def test_seed_zero_ignores_the_generator():
    first = list(RandomSampler(range(50)))
    torch.manual_seed(9)
    assert list(RandomSampler(range(50))) == first


@pytest.mark.parametrize("batch_size", [None, 7])
@pytest.mark.parametrize("workers", [0, 1])
def test_each_pass_takes_the_next_epoch_until_one_is_set(workers, batch_size):
    sampler = RandomSampler(range(20), 1)
    loader = DataLoader(range(20), batch_size, sampler=sampler, num_workers=workers)

    def one_pass():
        return torch.hstack(list(map(torch.as_tensor, loader))).tolist()

    assert [one_pass(), one_pass()] == [order_of(20, 0), order_of(20, 1)]
    next(iter(loader))
    assert one_pass() == order_of(20, 3)
    sampler.set_epoch(3)
    assert one_pass() == one_pass() == order_of(20, 3)


def test_sharded_samplers_follow_set_epoch_alone():
    for sampler in (
        RandomSampler(range(20), 1, num_replicas=1),
        DistributedSampler(range(20), 1, 0, seed=1),
    ):
        assert list(sampler) == list(sampler) == order_of(20, 0)


def test_which_of_torchs_classes_they_are():
    assert issubclass(DistributedSampler, torch.utils.data.DistributedSampler)
    assert not issubclass(RandomSampler, (torch.utils.data.RandomSampler, DistributedSampler))


@pytest.mark.parametrize("n", [7, 300])
def test_more_or_fewer_samples_than_items(n):
    assert list(RandomSampler(range(n), 1, num_samples=5)) == order_of(n, 0)[:5]
    drawn = list(RandomSampler(range(n), 1, num_samples=3 * n + 2))
    rounds = [drawn[start : start + n] for start in range(0, 3 * n, n)]
    assert len(drawn) == 3 * n + 2 and rounds[0] == order_of(n, 0)
    assert len(set(map(tuple, rounds))) == 3 and all(sorted(r) == list(range(n)) for r in rounds)


def test_with_replacement():
    sampler = RandomSampler(range(10), 1, replacement=True, num_samples=20_000)
    drawn = list(sampler)
    assert drawn == tr.uniform([20_000], 0, 10, torch.int64, seed=1).tolist() != list(sampler)
    assert stats.chisquare(torch.tensor(drawn).bincount()).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("replacement", [False, True])
def test_ranks_split_a_longer_order(replacement):
    settings = {"replacement": replacement, "num_samples": 13_002}
    whole = list(RandomSampler(range(1000), 1, **settings))
    for rank in range(3):
        share = RandomSampler(range(1000), 1, num_replicas=3, rank=rank, **settings)
        assert list(share) == whole[rank::3]


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("ranks", [(2, 4, 3), (3, 7, 1), (5, 2, 8), (1, 3, 3)])
def test_resumes_twice_on_other_numbers_of_ranks(ranks, drop_last):
    seen, state = [], {"epoch": 2, "position": 0}
    for count, taken in zip(ranks, [5, 3, None]):
        samplers = [
            DistributedSampler(range(101), count, r, True, 1, drop_last) for r in range(count)
        ]
        for sampler in samplers:
            sampler.load_state_dict(state)
        shares = [list(itertools.islice(sampler, taken)) for sampler in samplers]
        seen += [index for step in zip(*shares, strict=True) for index in step]
        state = samplers[-1].state_dict()
    assert seen == (order_of(101, 2) * 2)[: len(seen)]
    assert 0 <= (101 - len(seen) if drop_last else len(seen) - 101) < ranks[-1]


@pytest.mark.parametrize("position", [10, 12])
def test_a_finished_epoch(position):
    def loaded(*epochs):
        sampler = RandomSampler(range(10), 1)
        for epoch in epochs:
            sampler.set_epoch(epoch)
        sampler.load_state_dict({"epoch": 4, "position": position})
        return sampler

    counting = loaded()
    assert [list(counting), list(counting)] == [[], order_of(10, 5)]
    assert list(loaded(5)) == order_of(10, 5)
    assert list(loaded(4)) == list(loaded(0)) == []


def test_an_epoch_that_dropped_its_remainder_is_finished_on_fewer_ranks_too():
    before, after = (DistributedSampler(range(11), ranks, 0, drop_last=True) for ranks in (4, 1))
    list(before)
    after.load_state_dict(before.state_dict())
    assert list(after) == []


@pytest.mark.parametrize("taken", [0, 1, 4096, 4097, 5000])
def test_resumes_in_mid_epoch_once(taken):
    sampler, resumed = (RandomSampler(range(10_000), num_replicas=2, rank=1) for _ in "ab")
    sampler.set_epoch(4)
    iterator = iter(sampler)
    head = list(itertools.islice(iterator, taken))
    resumed.load_state_dict(sampler.state_dict())
    resumed = pickle.loads(pickle.dumps(resumed))
    resumed.set_epoch(4)
    assert resumed.state_dict() == {"epoch": 4, "position": taken, "num_replicas": 2, "skipped": 0}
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
        ({"num_samples": 0}, "num_samples=0"),
    ]:
        with pytest.raises(ValueError, match=message):
            RandomSampler(range(5), **split)
    with pytest.raises(ValueError, match="position=-1"):
        RandomSampler(range(5)).load_state_dict({"epoch": 0, "position": -1})
    with pytest.raises(TypeError, match="replacement and num_samples by name"):
        RandomSampler(range(5), True, 100)
