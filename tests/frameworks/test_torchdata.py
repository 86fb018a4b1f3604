import itertools

import pytest
import torch
from global_draws import Draws, items_of
from helpers import assert_same
from setproctitle import setproctitle
from torchdata.stateful_dataloader import StatefulDataLoader
from worker_checks import check_no_repeats

import torchrand as tr

pytestmark = pytest.mark.filterwarnings("ignore:'set_vital' is deprecated")


@pytest.mark.parametrize("form", ["eager", "scripted"])
@pytest.mark.parametrize(("start", "persistent"), [("fork", False), ("spawn", True)])
def test_no_repeats_in_workers(start, persistent, form):
    check_no_repeats(StatefulDataLoader, start, persistent, form)


def test_no_repeats_in_renamed_workers():
    rename = {"worker_init_fn": lambda _: setproctitle("loader")}
    check_no_repeats(torch.utils.data.DataLoader, "fork", False, "eager", **rename)


def build(workers, batch_size=4, **split):
    sampler = tr.data.RandomSampler(range(22), seed=1, **split)
    return sampler, StatefulDataLoader(range(22), batch_size, sampler=sampler, num_workers=workers)


def indices(batches):
    return [index for batch in batches for index in torch.as_tensor(batch).view(-1).tolist()]


def order_of(epoch):
    return tr.permutation(22, seed=1, step=epoch).tolist()


@pytest.mark.parametrize("batch_size", [4, None])
@pytest.mark.parametrize("sets_epochs", [False, True])
@pytest.mark.parametrize("batches", [0, 2, "all", "all and the end"])
@pytest.mark.parametrize("workers", [0, 2])
def test_resumes_anywhere_in_the_second_epoch(workers, batches, sets_epochs, batch_size):
    def epoch_of(sampler, loader, epoch, limit=None):
        if sets_epochs:
            sampler.set_epoch(epoch)
        return indices(itertools.islice(loader, limit))

    before, after = build(workers, batch_size), build(workers, batch_size)
    limit = {"all": len(before[1]), "all and the end": None}.get(batches, batches)
    seen = epoch_of(*before, 0) + epoch_of(*before, 1, limit)
    after[1].load_state_dict(before[1].state_dict())
    for epoch in (2,) if batches == "all and the end" else (1, 2):
        seen += epoch_of(*after, epoch)
    assert seen == order_of(0) + order_of(1) + order_of(2)


@pytest.mark.parametrize("workers", [0, 2])
def test_resumes_on_another_number_of_ranks(workers):
    before = [build(workers, 2, num_replicas=2, rank=rank)[1] for rank in range(2)]
    seen = [index for loader in before for index in indices(itertools.islice(loader, 1))]
    for rank in range(3):
        loader = build(workers, 2, num_replicas=3, rank=rank)[1]
        loader.load_state_dict(before[0].state_dict())
        seen += indices(loader)
    assert sorted(seen) == list(range(22))


@pytest.mark.parametrize("workers", [0, 2])
def test_a_seeded_dataset_resumes_in_the_saved_epoch(workers):
    def build_loader():
        dataset = tr.data.SeededDataset(Draws(22), 2)
        settings = {"num_workers": workers, "persistent_workers": workers > 0}
        return StatefulDataLoader(dataset, 4, sampler=tr.data.RandomSampler(dataset, 1), **settings)

    before, after = build_loader(), build_loader()
    seen = [*before, *itertools.islice(before, 2)]
    after.load_state_dict(before.state_dict())
    expected = [items_of(2, epoch, order_of(epoch)) for epoch in range(3)]
    assert_same(torch.cat([*seen, *after, *after]), torch.cat(expected))
