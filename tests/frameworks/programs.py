"""Training programs for two ranks: `torchrun programs.py NAME`. Each checks what it has seen."""

import sys

import torch
from helpers import leave_process_group
from torch.utils.data import DataLoader

import torchrand as tr

ITEMS, EPOCHS = 40, 3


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
            return DataLoader(range(ITEMS), 2, sampler=make_sampler(range(ITEMS), seed=1))

        def training_step(self, batch, index):
            self.seen += batch.tolist()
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
    sampler = tr.data.RandomSampler(range(ITEMS), seed=1)
    loader = accelerator.prepare(DataLoader(range(ITEMS), 2, sampler=sampler))
    seen = torch.stack([torch.cat(list(loader)) for _ in range(EPOCHS)])
    check_epochs(accelerator.gather(seen[None]))


PROGRAMS = {
    "lightning": lambda: with_lightning(tr.data.RandomSampler),
    "lightning with DistributedSampler": lambda: with_lightning(tr.data.DistributedSampler),
    "accelerate": with_accelerate,
}

if __name__ == "__main__":
    PROGRAMS[sys.argv[1]]()
    leave_process_group()
