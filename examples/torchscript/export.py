"""Saves model.pt, and prints what loader.cpp should print for it."""

import torch
from torch import Tensor, nn

import torchrand


class Jitter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.noise = torchrand.nn.TruncatedNormal(std=0.1, seed=1)
        self.shuffle = torchrand.nn.RandomShuffle(seed=2)

    def forward(self, x: Tensor) -> Tensor:
        return self.shuffle(x) + self.noise(x.shape) + torchrand.uniform(x.shape)


model = Jitter()
torch.jit.script(model).save("model.pt")
torch.manual_seed(0)  # for the unseeded draw
for _ in range(2):
    print(*(f"{value:.9g}" for value in model(torch.arange(4.0)).tolist()))
