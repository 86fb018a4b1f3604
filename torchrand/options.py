"""TensorFlow's seed options."""

import operator
from typing import Any

import torch

from torchrand._script import scripted_as


def _already_signed(name: str, value: int) -> int:
    return value


@scripted_as(_already_signed)
def signed(name: str, value: Any) -> int:
    """The int64 with the bits of a signed or unsigned 64-bit value."""
    if type(value) is not int and not isinstance(value, torch.SymInt):
        try:
            value = operator.index(value)
        except TypeError:
            raise TypeError(f"torchrand: {name} must be an integer, got {value!r}") from None
    if -(2**63) <= value < 2**63:
        return value
    if not 0 <= value < 2**64:
        raise ValueError(f"torchrand: {name}={value} does not fit in 64 bits")
    return value - 2**64


# A plain class, since TorchScript compiles the methods of neither dataclasses nor named tuples.
class Options:
    """An immutable pair of seeds: `Options(1, 2)` or `Options().seed(1).seed2(2)`."""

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
