"""Random ops for PyTorch that give the right distribution and the same bits everywhere."""

from torchrand import _compiling, _vmap, _workers, data, distributions, init, nn, tensorflow  # noqa: F401
from torchrand._extension import library_path
from torchrand.cpu import cpu_target, cpu_targets, set_cpu_target
from torchrand.ops import (
    parameterized_truncated_normal,
    permutation,
    shuffle,
    truncated_normal,
    truncated_normal_,
    uniform,
    uniform_,
)
from torchrand.options import Options

__version__ = "0.1.0"

__all__ = [
    "Options",
    "cpu_target",
    "cpu_targets",
    "data",
    "distributions",
    "init",
    "library_path",
    "nn",
    "parameterized_truncated_normal",
    "permutation",
    "set_cpu_target",
    "shuffle",
    "tensorflow",
    "truncated_normal",
    "truncated_normal_",
    "uniform",
    "uniform_",
]
