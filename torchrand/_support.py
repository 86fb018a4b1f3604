"""The truncated normal's support, as constraints that torch can map the real line onto."""

import math
from typing import Any

import torch
from torch import Tensor, where
from torch.distributions import Transform, biject_to, constraints, transform_to
from torch.nn.functional import logsigmoid


def support_between(
    low: Tensor, high: Tensor, low_number: float | None, high_number: float | None
) -> constraints.Constraint:
    """The numbers are None for a bound given as a tensor, any part of which may be infinite."""
    if low_number is None or high_number is None:
        return _Bounds(low, high)
    if low_number > -math.inf:
        bounded = high_number < math.inf
        return constraints.interval(low, high) if bounded else constraints.greater_than_eq(low)
    if high_number < math.inf:  # torch has no less_than_eq, and a sample can round to the bound
        return constraints.less_than(high.nextafter(torch.full_like(high, math.inf)))
    return constraints.real


class _Bounds(constraints.interval):  # type: ignore[misc, valid-type]
    """An interval that may be infinite in some places and not in others."""


class _IntoBounds(Transform):
    """Where both bounds are finite a sigmoid, where one is an exponential, and else nothing."""

    domain = constraints.real
    bijective = True
    sign = 1

    def __init__(self, bounds: _Bounds) -> None:
        super().__init__()
        self.codomain = bounds
        self.has_low, self.has_high = bounds.lower_bound.isfinite(), bounds.upper_bound.isfinite()
        # Unused branches get finite stand-ins, since a NaN there would still reach the gradient.
        self.low = where(self.has_low, bounds.lower_bound, 0.0)
        self.high = where(self.has_high, bounds.upper_bound, 0.0)
        self.width = where(self.has_low & self.has_high, self.high - self.low, 1.0)

    def _choose(self, both: Tensor, above: Tensor, below: Tensor, neither: Any) -> Tensor:
        without_low = where(self.has_high, below, neither)
        return where(self.has_low, where(self.has_high, both, above), without_low)

    def _call(self, x: Tensor) -> Tensor:
        info = torch.finfo(x.dtype)
        share = x.sigmoid().clamp(info.tiny, 1 - info.eps)
        gap = self._choose(torch.zeros_like(x), x, -x, 0.0).exp()
        return self._choose(self.low + self.width * share, self.low + gap, self.high - gap, x)

    def _inverse(self, y: Tensor) -> Tensor:
        tiny = torch.finfo(y.dtype).tiny
        from_low = where(self.has_low, y - self.low, 1.0).clamp(min=tiny).log()
        to_high = where(self.has_high, self.high - y, 1.0).clamp(min=tiny).log()
        return where(self.has_low | self.has_high, from_low - to_high, y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self._choose(self.width.log() + logsigmoid(x) + logsigmoid(-x), x, -x, 0.0)

    def forward_shape(self, shape: Any) -> Any:
        return torch.broadcast_shapes(shape, self.low.shape)

    inverse_shape = forward_shape


biject_to.register(_Bounds, _IntoBounds)
transform_to.register(_Bounds, _IntoBounds)
