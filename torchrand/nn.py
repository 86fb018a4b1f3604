"""Op instances: modules that give new values on each run.

A module's `state_dict` holds the number of its runs. Run k of a seeded one equals the function with
`step=k`, and one without seeds draws from torch's generator.
"""

from typing import List, Optional

import torch
from torch import Tensor

from torchrand._arguments import (
    OptionalParameter,
    Parameter,
    Shape,
    checked_dtype,
    parameter,
    sizes,
)
from torchrand._extension import native
from torchrand._instance import OpInstance
from torchrand._sharding import drop_in_shards, is_sharded
from torchrand.ops.maps import check_probability
from torchrand.options import Options

__all__ = [
    "Dropout",
    "ParameterizedTruncatedNormal",
    "RandomNormal",
    "RandomShuffle",
    "RandomUniform",
    "TruncatedNormal",
]

_uniform = native.uniform_run
_truncated_normal = native.truncated_normal_run
_parameterized_truncated_normal = native.parameterized_truncated_normal_run
_normal = native.normal_run
_dropout = native.dropout_run
_shuffle = native.shuffle_run


class RandomUniform(OpInstance):
    """`torchrand.uniform` as a module, which gives new values on each run.

    Args:
        low, high: As for the function. The module is called with a shape.
        dtype: By default that of the tensor parameters, or else torch's default.
        options, seed, seed2: The seeds. Without any, the module follows `torch.manual_seed`.

    >>> torchrand.nn.RandomUniform(-1.0, 1.0, seed=1)([3])
    tensor([ 0.3508,  0.7745, -0.3494])
    """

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
        self._set_parameters(low=low, high=high, dtype=checked_dtype(dtype))

    def forward(self, shape: Shape) -> Tensor:
        low, high = parameter(self.low), parameter(self.high)
        return _uniform(sizes(shape), *low, *high, *self._position_and_seeds(), self.dtype)


class RandomNormal(OpInstance):
    """`torchrand.normal` as a module, which gives new values on each run.

    Args:
        mean, std: As for the function. The module is called with a shape.
        dtype: By default that of the tensor parameters, or else torch's default.
        options, seed, seed2: The seeds. Without any, the module follows `torch.manual_seed`.

    >>> torchrand.nn.RandomNormal(std=0.1, seed=1)([3])
    tensor([ 0.0376,  0.0160, -0.0056])
    """

    OP_NAME = "RandomStandardNormal"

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
        self._set_parameters(mean=mean, std=std, dtype=checked_dtype(dtype))

    def forward(self, shape: Shape) -> Tensor:
        mean, std = parameter(self.mean), parameter(self.std)
        return _normal(sizes(shape), *mean, *std, *self._position_and_seeds(), self.dtype)


class TruncatedNormal(OpInstance):
    """`torchrand.truncated_normal` as a module, which gives new values on each run.

    Args:
        mean, std: As for the function. The module is called with a shape.
        dtype: By default that of the tensor parameters, or else torch's default.
        options, seed, seed2: The seeds. Without any, the module follows `torch.manual_seed`.

    >>> torchrand.nn.TruncatedNormal(std=0.1, seed=1)([3])
    tensor([-0.0361, -0.0468, -0.1077])
    """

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
        self._set_parameters(mean=mean, std=std, dtype=checked_dtype(dtype))

    def forward(self, shape: Shape) -> Tensor:
        mean, std = parameter(self.mean), parameter(self.std)
        return _truncated_normal(sizes(shape), *mean, *std, *self._position_and_seeds(), self.dtype)


class ParameterizedTruncatedNormal(OpInstance):
    """`torchrand.parameterized_truncated_normal` as a module, with new values on each run.

    It is called with `shape, means, stdevs, minvals, maxvals`.

    Args:
        options, seed, seed2: The seeds. Without any, the module follows `torch.manual_seed`.

    >>> torchrand.nn.ParameterizedTruncatedNormal(seed=1)([3], 0.0, 1.0, 4.0, 5.0)
    tensor([4.2181, 4.4939, 4.1269])
    """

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
    """`torchrand.shuffle` as a module, which gives new values on each run.

    Args:
        dim, independent: As for the function. The module is called with a tensor.
        options, seed, seed2: The seeds. Without any, the module follows `torch.manual_seed`.

    >>> torchrand.nn.RandomShuffle(seed=1)(torch.arange(6))
    tensor([2, 0, 5, 4, 1, 3])
    """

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


class Dropout(OpInstance, torch.nn.Dropout):
    """`torchrand.dropout` as a module, with a new mask on each run.

    In evaluation mode it returns its input and does not count the run. It derives from torch's
    class, so that code which looks for dropout layers finds it.

    Args:
        p, mask_dims: As for the function. The module is called with a tensor.
        options, seed, seed2: The seeds. Without any, the module follows `torch.manual_seed`.

    >>> torchrand.nn.Dropout(0.5, seed=1)(torch.ones(6))
    tensor([0., 2., 0., 0., 0., 0.])
    """

    OP_NAME = "Dropout"
    mask_dims: Optional[List[int]]

    def __init__(
        self,
        p: Parameter = 0.5,
        mask_dims: Optional[List[int]] = None,
        options: Optional[Options] = None,
        seed: int = 0,
        seed2: int = 0,
    ) -> None:
        check_probability(p)
        if isinstance(mask_dims, int):  # such as torch's `inplace`
            raise TypeError(f"torchrand: mask_dims must be a list of dimensions, got {mask_dims}")
        super().__init__(seed, seed2, options)
        del self.p  # which may become a buffer
        self._set_parameters(p=p, mask_dims=None if mask_dims is None else list(mask_dims))

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        if not torch.jit.is_scripting():
            if is_sharded(x):
                return drop_in_shards(x, self.p, self.mask_dims, self._position_and_seeds())
        return _dropout(x, *parameter(self.p), self.mask_dims, *self._position_and_seeds())
