"""Every op and module in one model each, for the tests of compilers and exporters."""

import math
from typing import Optional

import torch
from torch import Tensor

import torchrand as tr


def draw_everything(x: Tensor, seed: int, step: Optional[int]) -> Tensor:
    """One row for each op, from a 2-D x. Seeded draws differ by `seed2`."""
    shape, device, other = x.shape, x.device, seed // 2
    centre = x.detach()[:, 0]
    rows = [
        tr.uniform(shape, -1, 2.5, device=device, seed=seed, step=step),
        tr.uniform(shape, 0, 1000, torch.int64, device, seed=seed, step=step).to(x.dtype),
        tr.truncated_normal(shape, centre, 0.5, seed=seed, step=step),
        tr.parameterized_truncated_normal(shape, centre, 2, 0.5, math.inf, seed=seed, step=step),
        tr.uniform_(torch.empty_like(x), high=3.0, seed=seed, seed2=other, step=step),
        tr.truncated_normal_(x * 2, 1, 2.0, seed=seed, seed2=other, step=step),
        tr.init.trunc_normal_(torch.empty_like(x), 0.0, 1.0, 5.0, 6.0, seed=seed, step=step),
        tr.shuffle(x, seed=seed, step=step),
        tr.shuffle(x, -1, True, seed=seed, step=step),
        tr.permutation(shape[1], device=device, seed=seed, step=step).to(x.dtype).expand_as(x),
    ]
    return torch.stack(rows)


class Functions(torch.nn.Module):
    def __init__(self, seed):
        super().__init__()
        self.seed = seed

    def forward(self, x: Tensor) -> Tensor:
        return draw_everything(x, self.seed, None) * x


class Modules(torch.nn.Module):
    def __init__(self, seed):
        super().__init__()
        self.uniform = tr.nn.RandomUniform(-1, 2.5, seed=seed)
        self.integers = tr.nn.RandomUniform(0, 9, torch.int32, tr.Options(seed))
        self.normal = tr.nn.TruncatedNormal(torch.tensor(0.5), 2, seed2=seed)
        self.bounded = tr.nn.ParameterizedTruncatedNormal(seed=seed)
        self.shuffle = tr.nn.RandomShuffle(1, True, seed=seed)

    def forward(self, x: Tensor) -> Tensor:
        rows = [
            self.uniform(x.shape),
            self.uniform(x.shape),
            self.integers(x.shape).to(x.dtype),
            self.normal(x.shape),
            self.bounded(x.shape, x[:, 0], 1, -math.inf, 0.25),
            self.shuffle(x),
        ]
        return torch.stack(rows) * x


class TensorFlowModules(torch.nn.Module):
    def __init__(self, seed):
        super().__init__()
        self.uniform = tr.tensorflow.RandomUniform(seed)
        self.integers = tr.tensorflow.RandomUniformInt(seed)
        self.normal = tr.tensorflow.TruncatedNormal(0, seed)
        self.shuffle = tr.tensorflow.RandomShuffle(seed, seed)

    def forward(self, x: Tensor) -> Tensor:
        rows = [
            self.uniform(x.shape),
            self.integers(x.shape, -5, 1000).to(x.dtype),
            self.normal(x.shape, torch.float32),
            self.shuffle(x),
        ]
        return torch.stack(rows) * x


class ModelDraws(torch.nn.Module):
    """The functions that the first release did not have."""

    def __init__(self, seed):
        super().__init__()
        self.seed = seed

    def forward(self, x: Tensor) -> Tensor:
        shape, device, seed, other = x.shape, x.device, self.seed, -self.seed
        share = torch.full_like(x.detach()[:, 0], 0.25)
        rows = [
            tr.normal(shape, x.detach()[:, 0], 0.5, seed=seed),
            tr.normal_(x * 2, seed=seed, seed2=other),
            tr.exponential(shape, 2.0, device=device, seed=seed),
            tr.exponential_(torch.empty_like(x), share, seed=seed, seed2=other),
            tr.bernoulli(shape, share, seed=seed).to(x.dtype),
            tr.bernoulli_(torch.empty_like(x), seed=seed, seed2=other),
            tr.uniform_like(x, -1.0, seed=seed),
            tr.normal_like(x.T, seed=other).T,
            tr.truncated_normal_like(x, std=3.0, seed=seed),
            tr.dropout(x, 0.3, seed=seed),
            tr.dropout(x.T, 0.5, True, [1], seed=other).T,
            tr.dropout(x, share, seed2=seed),
            tr.categorical(x, seed=seed).to(x.dtype)[:, None].expand_as(x),
            tr.multinomial(x + 1, shape[1], seed=seed).to(x.dtype),
            tr.multinomial(x + 1, shape[1], True, seed=other).to(x.dtype),
        ]
        return torch.stack(rows) * x


class ModelModules(torch.nn.Module):
    """Likewise, the modules."""

    def __init__(self, seed):
        super().__init__()
        self.normal = tr.nn.RandomNormal(1, 0.5, seed=seed)
        self.dropout = tr.nn.Dropout(0.4, seed2=seed)
        self.columns = tr.nn.Dropout(0.5, [-1], seed=seed)

    def train(self, mode=True):  # exporters ask for evaluation, where dropout would do nothing
        self.training = mode
        return self

    def forward(self, x: Tensor) -> Tensor:
        return torch.stack([self.normal(x.shape), self.dropout(x), self.columns(x)]) * x


class Policy(torch.nn.Module):
    """The distribution, and seeds for each row."""

    def __init__(self, seed):
        super().__init__()
        self.register_buffer("seeds", seed + torch.arange(4))

    def forward(self, x: Tensor) -> Tensor:
        noise = tr.normal_like(x, seed=self.seeds, seed2=self.seeds[0])
        law = tr.distributions.TruncatedNormal(x, 0.5, -1.0, 2.0, validate_args=False)
        return noise + law.log_prob(law.rsample(seed=1)) + law.entropy()


MODELS = [Functions, Modules, TensorFlowModules, ModelDraws, ModelModules]
SAVED_MODELS = {"0.1": MODELS[:3], "0.2": [ModelDraws, ModelModules, Policy]}
MODULE_MODELS = [Modules, TensorFlowModules, ModelModules]
SEEDS = [0, 2**63 + 5 - 2**64]  # unseeded, and a seed that needs all 64 bits


def runs(model, inputs):
    torch.manual_seed(3)
    return [model(x).detach().clone() for x in inputs]


def inputs_of(shapes, device="cpu"):
    return [torch.rand(shape, device=device) for shape in shapes]
