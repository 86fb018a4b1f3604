"""The ops. docs/api.md describes the arguments that they share, and docs/seeds.md the seeds."""

from torchrand.ops.factories import (
    bernoulli,
    exponential,
    normal,
    parameterized_truncated_normal,
    truncated_normal,
    uniform,
)
from torchrand.ops.in_place import bernoulli_, exponential_, normal_, truncated_normal_, uniform_
from torchrand.ops.like import normal_like, truncated_normal_like, uniform_like
from torchrand.ops.maps import dropout
from torchrand.ops.rows import categorical, multinomial, permutation, shuffle

__all__ = [
    "bernoulli",
    "bernoulli_",
    "categorical",
    "dropout",
    "exponential",
    "exponential_",
    "multinomial",
    "normal",
    "normal_",
    "normal_like",
    "parameterized_truncated_normal",
    "permutation",
    "shuffle",
    "truncated_normal",
    "truncated_normal_",
    "truncated_normal_like",
    "uniform",
    "uniform_",
    "uniform_like",
]
