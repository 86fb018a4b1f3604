"""TensorFlow's seed options."""

import operator
from typing import Any, Optional, Tuple

import numpy as np
import torch

from torchrand._compat import holds_or_unknown
from torchrand._script import scripted_as

_is_compiling = torch.compiler.is_dynamo_compiling


def _already_signed(name: str, value: int) -> int:
    return value


@scripted_as(_already_signed)
def signed(name: str, value: Any) -> int:
    """The int64 with the bits of a signed or unsigned 64-bit value."""
    if type(value) is not int and not isinstance(value, torch.SymInt):
        value = _as_integer(name, value)
    if fits_in_int64(value):
        return value
    if not 0 <= value < 2**64:
        raise ValueError(f"torchrand: {name}={value} does not fit in 64 bits")
    return value - 2**64


def _as_integer(name: str, value: Any) -> Any:
    if _is_compiling() and isinstance(value, np.ndarray):  # as the compiler sees NumPy's scalars
        value = torch.as_tensor(value).item()
    if isinstance(value, int):
        return int(value)
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"torchrand: {name} must be an integer, got {value!r}") from None


def fits_in_int64(value: Any) -> bool:
    if type(value) is int and not _is_compiling():
        return -(2**63) <= value < 2**63
    return holds_or_unknown(value >= -(2**63)) and holds_or_unknown(value < 2**63)


# A plain class, since TorchScript compiles the methods of neither dataclasses nor named tuples.
class Options:
    """An immutable pair of seeds, for the `options` argument.

    Args:
        seed, seed2: Any 64-bit integers, signed or unsigned.

    >>> torchrand.Options().seed(1).seed2(2)
    Options(seed=1, seed2=2)
    """

    def __init__(self, seed: int = 0, seed2: int = 0) -> None:
        self._seed = signed("seed", seed)
        self._seed2 = signed("seed2", seed2)

    def seed(self, seed: int) -> "Options":
        """A copy with this seed."""
        return Options(seed, self._seed2)

    def seed2(self, seed2: int) -> "Options":
        """A copy with this second seed."""
        return Options(self._seed, seed2)

    @torch.jit.unused
    def __setattr__(self, name: str, value: int) -> None:
        if name not in ("_seed", "_seed2") or hasattr(self, name):
            raise AttributeError("Options is immutable: seed() and seed2() return changed copies")
        object.__setattr__(self, name, value)

    @torch.jit.unused
    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Options) and vars(self) == vars(other)

    @torch.jit.unused
    def __hash__(self) -> int:
        return hash((self._seed, self._seed2))

    @torch.jit.unused
    def __repr__(self) -> str:
        return f"Options(seed={self._seed}, seed2={self._seed2})"


def seed_pair(seed: int, seed2: int, options: Optional[Options]) -> Tuple[int, int]:
    """The seeds as int64, in whichever of the two ways they were given."""
    seed, seed2 = signed("seed", seed), signed("seed2", seed2)
    if options is None:
        return seed, seed2
    if not isinstance(options, Options):
        raise TypeError(f"torchrand: options must be a torchrand.Options, got {options}")
    if seed != 0 or seed2 != 0:
        raise ValueError(f"torchrand: options cannot be given with seed={seed}, seed2={seed2}")
    return options._seed, options._seed2
