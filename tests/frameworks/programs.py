"""Training programs for two ranks: `torchrun programs.py NAME`. Each checks what it has seen."""

import sys

import torch
from global_draws import Draws, items_of
from helpers import assert_same, leave_process_group
from torch.utils.data import DataLoader, StackDataset

import torchrand as tr

ITEMS, EPOCHS = 40, 3


def loader_of(make_sampler):
    """Gives indices, and the draws of a SeededDataset whose epoch comes from the sampler."""
    dataset = StackDataset(range(ITEMS), tr.data.SeededDataset(Draws(ITEMS), 2))
    workers = {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": "fork"}
    return DataLoader(dataset, 2, sampler=make_sampler(dataset, seed=1), **workers)


def checked_indices(batch, epoch):
    indices, drawn = batch
    assert_same(drawn, items_of(2, epoch, indices))
    return indices


def check_epochs(seen_by_rank, keeps_order=True):
    """`seen_by_rank` is [ranks, epochs, indices]."""
    assert len(seen_by_rank[0].unique(dim=0)) == EPOCHS
    for epoch, shares in enumerate(seen_by_rank.unbind(1)):
        assert sorted(shares.flatten().tolist()) == list(range(ITEMS))
        assert shares[0, 0] == tr.permutation(ITEMS, seed=1, step=epoch)[0] or not keeps_order


def with_lightning(make_sampler):
    import lightning

    class Task(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight, self.seen, self.noises = torch.nn.Parameter(torch.ones(())), [], []

        def setup(self, stage):
            self.noise = tr.nn.RandomUniform(dtype=torch.float64, seed2=self.global_rank)

        def train_dataloader(self):
            loader = loader_of(make_sampler)
            # On resuming, Lightning lets the workers begin before it sets the sampler's epoch.
            loader.sampler.set_epoch(self.current_epoch)
            return loader

        def training_step(self, batch, index):
            self.seen += checked_indices(batch, self.current_epoch).tolist()
            self.noises.append(self.noise([]))
            return self.weight * self.noises[-1]

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    seen, noises = [], []
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    for epochs, checkpoint in [(2, None), (EPOCHS, "last.ckpt")]:
        task = Task()
        trainer = lightning.Trainer(
            accelerator="cpu", devices=2, strategy="ddp", max_epochs=epochs, **quiet
        )
        trainer.fit(task, ckpt_path=checkpoint)
        trainer.save_checkpoint("last.ckpt")
        seen, noises = seen + task.seen, noises + task.noises
    # Lightning shuffles a sampler that it wraps once more.
    seen = trainer.strategy.all_gather(torch.tensor(seen).view(EPOCHS, -1))
    check_epochs(seen, keeps_order=make_sampler is tr.data.DistributedSampler)
    assert trainer.strategy.all_gather(torch.stack(noises)).unique().numel() == 2 * len(noises)


def with_accelerate():
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=True)
    assert accelerator.num_processes == 2
    loader = accelerator.prepare(loader_of(tr.data.RandomSampler))
    seen = [checked_indices(batch, epoch) for epoch in range(EPOCHS) for batch in loader]
    check_epochs(accelerator.gather(torch.cat(seen).view(1, EPOCHS, -1)))

    # With torch's sampler, Accelerate calls the data set's set_epoch itself.
    for fixed, epochs in [(None, [0, 1]), (7, [7, 7])]:
        loader = accelerator.prepare(DataLoader(tr.data.SeededDataset(Draws(4), 2, fixed), 2))
        for epoch in epochs:
            assert_same(accelerator.gather(*loader), items_of(2, epoch, range(4)))


PROGRAMS = {
    "lightning": lambda: with_lightning(tr.data.RandomSampler),
    "lightning with DistributedSampler": lambda: with_lightning(tr.data.DistributedSampler),
    "accelerate": with_accelerate,
}

if __name__ == "__main__":
    PROGRAMS[sys.argv[1]]()
    leave_process_group()
