"""Recovers a normal's loc and scale from data of which only the part above 2 was kept."""

import math

import torch

from torchrand.distributions import TruncatedNormal

data = TruncatedNormal(1.5, 2.0, 2.0, math.inf).sample([50_000], seed=1)

loc = data.mean().requires_grad_()
log_scale = data.std().log().requires_grad_()
optimizer = torch.optim.Adam([loc, log_scale], lr=0.1)
for _ in range(400):
    optimizer.zero_grad()
    loss = -TruncatedNormal(loc, log_scale.exp(), 2.0, math.inf).log_prob(data).mean()
    loss.backward()
    optimizer.step()

print(f"the data's own mean and std: {data.mean():.2f} {data.std():.2f}")
print(f"fitted loc and scale: {loc.item():.2f} {log_scale.exp().item():.2f}")
