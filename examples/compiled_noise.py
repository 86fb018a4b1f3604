"""Trains a compiled model that adds noise, which is new on every step and can be replayed."""

import torch
from torch import Tensor, nn

import torchrand


class NoisyRegression(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(8, 32), nn.Linear(32, 1)
        # Equal seeds give equal numbers, so each source of noise has its own.
        self.input_noise = torchrand.nn.RandomUniform(-0.05, 0.05, seed=1)

    def forward(self, x: Tensor, step: int, std: float) -> Tensor:
        hidden = self.hidden(x + self.input_noise(x.shape)).relu()
        return self.output(
            hidden + torchrand.truncated_normal(hidden.shape, 0, std, seed=2, step=step)
        )


torch.manual_seed(0)
x = torch.randn(256, 8)
y = x.sum(1, keepdim=True)
model = torch.compile(NoisyRegression(), fullgraph=True)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
for step in range(60):
    loss = (model(x, step, 0.5 * 0.95**step) - y).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step in (0, 59):
        print(f"step {step}: loss {loss.item():.3f}")
