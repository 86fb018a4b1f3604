"""Samples with the main ops, and prints its speed beside PyTorch's."""

import math

import torch
from peers import erfinv_recipe
from timing import race

import torchrand


def show_samples() -> None:
    means = torch.tensor([0.0, 10.0])
    samples = {
        "uniform": torchrand.uniform((4,), seed=1),
        "uniform_ (int64)": torchrand.uniform_(torch.empty(8, dtype=torch.int64), 0, 10, seed=2),
        "truncated_normal": torchrand.truncated_normal((4,), std=0.02, seed=3),
        "parameterized, from 9": torchrand.parameterized_truncated_normal(
            (2, 2), means, 1.0, 9.0, math.inf, seed=4
        ).flatten(),
        "normal": torchrand.normal((4,), seed=7),
        "dropout": torchrand.dropout(torch.ones(8), 0.5, seed=8),
        "categorical": torchrand.categorical(torch.zeros(3, 50_000), seed=[7, 8, 9]),
        "shuffle": torchrand.shuffle(torch.arange(8), seed=5),
        "permutation of 1e12": torchrand.permutation(10**12, count=3, seed=6),
    }
    for name, sample in samples.items():
        print(f"{name:<22} {sample}")


def show_speed() -> None:
    torch.set_num_threads(1)
    out = torch.rand(1000, 1000)
    flat = out.flatten().clone()
    means = torch.rand(1000, 1)
    batch = (means, means + 0.5, means - 1, means + 2)
    contests = {
        "uniform_": (lambda: torchrand.uniform_(out), "Tensor.uniform_", out.uniform_),
        "normal_": (lambda: torchrand.normal_(out), "Tensor.normal_", out.normal_),
        "dropout": (
            lambda: torchrand.dropout(flat, 0.1),
            "functional.dropout",
            lambda: torch.nn.functional.dropout(flat, 0.1),
        ),
        "categorical": (
            lambda: torchrand.categorical(flat.view(20, -1)),
            "softmax + multinomial",
            lambda: flat.view(20, -1).softmax(1).multinomial(1),
        ),
        "truncated_normal_": (
            lambda: torchrand.truncated_normal_(out),
            "nn.init.trunc_normal_",
            lambda: torch.nn.init.trunc_normal_(out),
        ),
        "parameterized": (
            lambda: torchrand.parameterized_truncated_normal(out.shape, *batch),
            "uniform_ + erfinv_",
            lambda: erfinv_recipe(out, *batch),
        ),
        "shuffle": (
            lambda: torchrand.shuffle(flat),
            "x[randperm(n)]",
            lambda: flat.index_select(0, torch.randperm(len(flat), dtype=torch.int32)),
        ),
    }
    print(f"\nA million float32 values, one thread, {torchrand.cpu_target()}:")
    for name, (ours, peer, theirs) in contests.items():
        mine, other = race({"ours": ours, "theirs": theirs}).values()
        print(f"{name:<18} {mine * 1e3:5.2f} ms   {peer:<22} {other * 1e3:6.2f} ms", end="")
        print(f"   {other / mine:4.1f}x")


if __name__ == "__main__":
    show_samples()
    show_speed()
