"""Random ops for PyTorch that give the right distribution and the same bits everywhere."""

from torchrand import _compiling, _vmap, _workers, data, distributions, init, nn, tensorflow  # noqa: F401
from torchrand._extension import library_path
from torchrand._patch import patch_torch, unpatch_torch
from torchrand._seeded import seeded
from torchrand.cpu import cpu_target, cpu_targets, set_cpu_target
from torchrand.ops import (
    bernoulli,
    bernoulli_,
    categorical,
    dropout,
    exponential,
    exponential_,
    multinomial,
    normal,
    normal_,
    normal_like,
    parameterized_truncated_normal,
    permutation,
    shuffle,
    truncated_normal,
    truncated_normal_,
    truncated_normal_like,
    uniform,
    uniform_,
    uniform_like,
)
from torchrand.options import Options

__version__ = "0.2.0"

__all__ = [
    "Options",
    "bernoulli",
    "bernoulli_",
    "categorical",
    "cpu_target",
    "cpu_targets",
    "data",
    "distributions",
    "dropout",
    "exponential",
    "exponential_",
    "init",
    "library_path",
    "multinomial",
    "nn",
    "normal",
    "normal_",
    "normal_like",
    "parameterized_truncated_normal",
    "patch_torch",
    "permutation",
    "seeded",
    "set_cpu_target",
    "shuffle",
    "tensorflow",
    "truncated_normal",
    "truncated_normal_",
    "truncated_normal_like",
    "uniform",
    "uniform_",
    "uniform_like",
    "unpatch_torch",
]
