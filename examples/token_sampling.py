"""A token sampler with a seed for each request, whose text does not depend on the others."""

import torch
from torch import Tensor

import torchrand

VOCABULARY = 1000
next_logits = torchrand.normal((VOCABULARY, VOCABULARY), std=2.0, seed=1)  # stands in for a model


def generate(seeds: list[int], length: int, temperature: float = 0.8) -> Tensor:
    tokens = torch.zeros(len(seeds), 1, dtype=torch.int64)
    for position in range(length):
        logits = next_logits[tokens[:, -1]] / temperature
        # A server whose requests have come different distances passes a position for each.
        token = torchrand.categorical(logits, seed=seeds, step=position)
        tokens = torch.cat([tokens, token[:, None]], 1)
    return tokens[:, 1:]


print("Seed 42 alone:     ", generate([42], 8)[0].tolist())
print("Seed 42 in a batch:", generate([7, 42, 9], 8)[1].tolist())
print("Seed 43 alone:     ", generate([43], 8)[0].tolist())
