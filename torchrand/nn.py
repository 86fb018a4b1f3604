"""Op instances: modules that give new values on each run.

A module's `state_dict` holds the number of its runs. Run k of a seeded one equals the function with
`step=k`, and one without seeds draws from torch's generator.
"""

from typing import Optional

import torch
from torch import Tensor

from torchrand._arguments import OptionalParameter, Parameter, Shape, parameter, sizes
from torchrand._extension import native
from torchrand._instance import OpInstance
from torchrand.options import Options

__all__ = ["ParameterizedTruncatedNormal", "RandomShuffle", "RandomUniform", "TruncatedNormal"]

_uniform = native.uniform_run
_truncated_normal = native.truncated_normal_run
_parameterized_truncated_normal = native.parameterized_truncated_normal_run
_shuffle = native.shuffle_run


class RandomUniform(OpInstance):
    """`torchrand.uniform` as a module."""

    OP_NAME = "RandomUniform"

    def __init__(
        self,
        low: Parameter = 0,
        high: OptionalParameter = None,
        dtype: Optional[torch.dtype] = None,
        options: Optional[Options] = None,
        seed: int = 0,
        seed2: int = 0,
    ) -> None:
        super().__init__(seed, seed2, options)
        self._set_parameters(low=low, high=high, dtype=dtype)

    def forward(self, shape: Shape) -> Tensor:
        low, high = parameter(self.low), parameter(self.high)
        return _uniform(sizes(shape), *low, *high, *self._position_and_seeds(), self.dtype)


class TruncatedNormal(OpInstance):
    """`torchrand.truncated_normal` as a module."""

    OP_NAME = "TruncatedNormal"

    def __init__(
        self,
        mean: Parameter = 0.0,
        std: Parameter = 1.0,
        dtype: Optional[torch.dtype] = None,
        options: Optional[Options] = None,
        seed: int = 0,
        seed2: int = 0,
    ) -> None:
        super().__init__(seed, seed2, options)
        self._set_parameters(mean=mean, std=std, dtype=dtype)

    def forward(self, shape: Shape) -> Tensor:
        mean, std = parameter(self.mean), parameter(self.std)
        return _truncated_normal(sizes(shape), *mean, *std, *self._position_and_seeds(), self.dtype)


class ParameterizedTruncatedNormal(OpInstance):
    """`torchrand.parameterized_truncated_normal` as a module."""

    OP_NAME = "ParameterizedTruncatedNormal"

    def __init__(self, options: Optional[Options] = None, seed: int = 0, seed2: int = 0) -> None:
        super().__init__(seed, seed2, options)

    def forward(
        self,
        shape: Shape,
        means: Parameter,
        stdevs: Parameter,
        minvals: Parameter,
        maxvals: Parameter,
    ) -> Tensor:
        return _parameterized_truncated_normal(
            sizes(shape),
            *parameter(means),
            *parameter(stdevs),
            *parameter(minvals),
            *parameter(maxvals),
            *self._position_and_seeds(),
        )


class RandomShuffle(OpInstance):
    """`torchrand.shuffle` as a module."""

    OP_NAME = "RandomShuffle"

    def __init__(
        self,
        dim: int = 0,
        independent: bool = False,
        options: Optional[Options] = None,
        seed: int = 0,
        seed2: int = 0,
    ) -> None:
        super().__init__(seed, seed2, options)
        self.dim, self.independent = dim, independent

    def forward(self, value: Tensor) -> Tensor:
        return _shuffle(value, self.dim, self.independent, *self._position_and_seeds())
