"""TensorFlow's own numbers: successive runs equal those of its raw op on a CPU.

Its quirks come along (see docs/tensorflow.md). New code should use `torchrand.nn`.
"""

import operator
import random
from typing import Optional, Union

import torch
from torch import Tensor

from torchrand._arguments import Device, Shape, checked_dtype, parameter, sizes, started
from torchrand._extension import native
from torchrand._instance import OpInstance

__all__ = ["RandomShuffle", "RandomUniform", "RandomUniformInt", "TruncatedNormal", "op_seeds"]

_uniform = native.tensorflow_uniform_run
_uniform_int = native.tensorflow_uniform_int_run
_truncated_normal = native.tensorflow_truncated_normal_run
_shuffle = native.tensorflow_shuffle_run


def op_seeds(global_seed: Optional[int], op_seed: Optional[int], index: int = 0) -> tuple[int, int]:
    """The seeds that a `tf.random` call passes to its raw op.

    Args:
        global_seed: What `tf.random.set_seed` was given, or None.
        op_seed: The call's own `seed`, or None.
        index: For `op_seed=None`, which of the eager calls without a seed this is, from 0.

    Returns:
        (seed, seed2), for one of the classes here.

    >>> torchrand.tensorflow.op_seeds(42, 7)
    (42, 7)
    """
    modulus = 2**31 - 1
    if index < 0 or (index > 0 and op_seed is not None):
        raise ValueError(f"torchrand: index={index} must count calls that have op_seed=None")
    if op_seed is None:
        if global_seed is None:
            return 0, 0
        source = random.Random(operator.index(global_seed))
        for _ in range(index):
            source.randint(0, modulus)
        op_seed = source.randint(0, modulus)
    pair = (87654321 if global_seed is None else global_seed) % modulus, op_seed % modulus
    return (0, modulus) if pair == (0, 0) else pair


class RandomUniform(OpInstance):
    """`tf.raw_ops.RandomUniform`: floats in [0, 1).

    It is called with `shape, dtype=None, device=None`.

    Args:
        seed, seed2, options: The raw op's seeds; see `op_seeds`.

    >>> torchrand.tensorflow.RandomUniform(42, 7)([3])
    tensor([0.8628, 0.6568, 0.9905])
    """

    OP_NAME = "RandomUniform"

    def forward(
        self, shape: Shape, dtype: Optional[torch.dtype] = None, device: Optional[Device] = None
    ) -> Tensor:
        dtype = checked_dtype(dtype)
        return _uniform(sizes(shape), *self._position_and_seeds(), dtype, started(device))


class TruncatedNormal(OpInstance):
    """`tf.raw_ops.TruncatedNormal`: standard normal values of magnitude below 2.

    It is called with `shape, dtype=None, device=None`.

    Args:
        seed, seed2, options: The raw op's seeds; see `op_seeds`.

    >>> torchrand.tensorflow.TruncatedNormal(42, 7)([3])
    tensor([-0.4527, -0.3004, -0.0788])
    """

    OP_NAME = "TruncatedNormal"

    def forward(
        self, shape: Shape, dtype: Optional[torch.dtype] = None, device: Optional[Device] = None
    ) -> Tensor:
        dtype = checked_dtype(dtype)
        return _truncated_normal(sizes(shape), *self._position_and_seeds(), dtype, started(device))


def _needs_int64(name: str, bound: Union[int, Tensor]) -> bool:
    if isinstance(bound, Tensor):
        if bound.dim() != 0 or bound.dtype not in (torch.int32, torch.int64):
            raise ValueError(f"torchrand: {name} must be a 0-d int32 or int64 tensor, got {bound}")
        return bound.dtype == torch.int64
    return bound < -2147483648 or bound > 2147483647


class RandomUniformInt(OpInstance):
    """`tf.raw_ops.RandomUniformInt`: integers in [minval, maxval), with its modulo bias.

    It is called with `shape, minval, maxval, dtype=None, device=None`.

    Args:
        seed, seed2, options: The raw op's seeds; see `op_seeds`.

    >>> torchrand.tensorflow.RandomUniformInt(42, 7)([3], 0, 10)
    tensor([6, 8, 9], dtype=torch.int32)
    """

    OP_NAME = "RandomUniformInt"

    def forward(
        self,
        shape: Shape,
        minval: Union[int, Tensor],
        maxval: Union[int, Tensor],
        dtype: Optional[torch.dtype] = None,
        device: Optional[Device] = None,
    ) -> Tensor:
        """As in TensorFlow, the bounds give the dtype, and Python ints are int32 if they fit."""
        wide = [_needs_int64("minval", minval), _needs_int64("maxval", maxval)]
        if dtype is None:
            dtype = torch.int64 if any(wide) else torch.int32
        return _uniform_int(
            sizes(shape),
            *parameter(minval),
            *parameter(maxval),
            *self._position_and_seeds(),
            checked_dtype(dtype),
            started(device),
        )


class RandomShuffle(OpInstance):
    """`tf.raw_ops.RandomShuffle`: a copy in random order along dimension 0.

    It is called with a tensor.

    Args:
        seed, seed2, options: The raw op's seeds; see `op_seeds`.

    >>> torchrand.tensorflow.RandomShuffle(42, 7)(torch.arange(5))
    tensor([1, 0, 2, 4, 3])
    """

    OP_NAME = "RandomShuffle"

    def forward(self, value: Tensor) -> Tensor:
        return _shuffle(value, *self._position_and_seeds())
