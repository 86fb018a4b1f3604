"""Dropout whose gradients are equal however a batch is split."""

import torch
from torch import Tensor, nn

import torchrand


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(16, 64), nn.Linear(64, 4)

    def forward(self, x: Tensor, sample_ids: Tensor, epoch: int) -> Tensor:
        # A sample's masks follow its id, and not its place in the batch. Each has its own seed.
        x = torchrand.dropout(x, 0.1, self.training, seed=1, seed2=epoch, step=sample_ids)
        x = self.hidden(x).relu()
        x = torchrand.dropout(x, 0.5, self.training, seed=2, seed2=epoch, step=sample_ids)
        return self.output(x)


model, inputs, labels = Classifier().double(), torch.randn(24, 16).double(), torch.arange(24) % 4


def gradient(pieces: int) -> Tensor:
    model.zero_grad()
    for ids in torch.randperm(24).chunk(pieces):
        logits = model(inputs[ids], ids, epoch=0)
        nn.functional.cross_entropy(logits, labels[ids], reduction="sum").backward()
    return model.hidden.weight.grad


whole = gradient(1)
for pieces in (2, 3, 24):
    print(f"In {pieces} pieces, the gradient differs by {(gradient(pieces) - whole).norm():.0e}")
