"""Compiles a model into model.pt2, and prints what loader.cpp should print for it."""

import copy

import torch
from torch import Tensor, nn

import torchrand


class Jitter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.noise = torchrand.nn.TruncatedNormal(std=0.1, seed=1)

    def forward(self, x: Tensor) -> Tensor:
        fixed = torchrand.shuffle(x, seed=2)  # the same on every run
        counted = self.noise(x.shape)  # the module's next run
        fresh = torchrand.uniform(x.shape)  # from torch's generator
        return torch.cat([fixed, counted, fresh])


model, x = Jitter(), torch.arange(4.0)
program = torch.export.export(copy.deepcopy(model), (x,))
torch._inductor.aoti_compile_and_package(program, package_path="model.pt2")
torch.manual_seed(0)
for _ in range(2):
    print(*(f"{value:.9g}" for value in model(x).tolist()))
