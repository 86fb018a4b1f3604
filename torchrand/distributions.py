"""The truncated normal as a `torch.distributions.Distribution`."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor, where
from torch.distributions import Distribution, constraints
from torch.distributions.utils import broadcast_all

from torchrand._normal_mass import Interval
from torchrand.ops import parameterized_truncated_normal

__all__ = ["TruncatedNormal"]


class TruncatedNormal(Distribution):
    """Normal(loc, scale) restricted to [low, high]. The bounds are absolute and may be infinite.

    Values and gradients hold in far tails and narrow windows. They are computed in float64 and
    returned in the parameters' dtype.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "loc": constraints.real,
        "scale": constraints.positive,
        "low": constraints.dependent(is_discrete=False, event_dim=0),
        "high": constraints.dependent(is_discrete=False, event_dim=0),
    }
    has_rsample = True

    def __init__(
        self,
        loc: Tensor | float,
        scale: Tensor | float,
        low: Tensor | float,
        high: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        given = (loc, scale, low, high)
        tensors = [value for value in given if isinstance(value, Tensor)]
        dtypes = [tensor.dtype for tensor in tensors if tensor.is_floating_point()]
        dtype = dtypes[0] if dtypes else torch.get_default_dtype()
        for other in dtypes:
            dtype = torch.promote_types(dtype, other)
        self.loc, self.scale, self.low, self.high = broadcast_all(
            *(value.to(dtype) if isinstance(value, Tensor) else value for value in given)
        )
        self._bounded = [isinstance(b, Tensor) or math.isfinite(b) for b in (low, high)]
        super().__init__(self.loc.shape, validate_args=validate_args)
        if self._validate_args and not torch.compiler.is_compiling():
            if not torch._is_all_true(self.loc.isfinite() & self.scale.isfinite()):
                raise ValueError(f"loc and scale must be finite, got loc={loc}, scale={scale}")
            if not torch._is_all_true(self.low < self.high):
                raise ValueError(f"low must be below high, got low={low}, high={high}")

    def expand(self, batch_shape: Any, _instance: Any = None) -> "TruncatedNormal":
        new = self._get_checked_instance(TruncatedNormal, _instance)
        batch_shape = torch.Size(batch_shape)
        new.loc, new.scale, new.low, new.high = (p.expand(batch_shape) for p in self._parameters)
        new._bounded = self._bounded
        super(TruncatedNormal, new).__init__(batch_shape, validate_args=False)
        new._validate_args = self._validate_args
        return new

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> constraints.Constraint:
        """Leaves out a bound given as an infinite number, which `transform_to` could not use."""
        has_low, has_high = self._bounded
        if has_low and has_high:
            return constraints.interval(self.low, self.high)
        if has_low:
            return constraints.greater_than_eq(self.low)
        if has_high:  # torch has no less_than_eq, and a sample can round to the bound
            return constraints.less_than(self.high + _gap_above(self.high.detach()))
        return constraints.real

    @property
    def _parameters(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.loc, self.scale, self.low, self.high

    def _interval(self) -> Interval:
        return Interval.of(*(parameter.double() for parameter in self._parameters))

    @property
    def mode(self) -> Tensor:
        return self._interval().peak.to(self.loc.dtype)

    @property
    def mean(self) -> Tensor:
        interval = self._interval()
        offsets, weights = interval.weighted_points()
        below, above = (weights * offsets).chunk(2, -1)  # summed apart, a symmetric pair cancels
        return (interval.peak + interval.scale * (below.sum(-1) + above.sum(-1))).to(self.loc.dtype)

    def _standard_variance(self) -> tuple[Tensor, Tensor]:
        interval = self._interval()
        offsets, weights = interval.weighted_points()
        centred = offsets - (weights * offsets).sum(-1, keepdim=True)
        return (weights * centred.square()).sum(-1), interval.scale

    @property
    def variance(self) -> Tensor:
        variance, scale = self._standard_variance()
        return (variance * scale * scale).to(self.loc.dtype)

    @property
    def stddev(self) -> Tensor:
        variance, scale = self._standard_variance()
        return (variance.sqrt() * scale).to(self.loc.dtype)

    def entropy(self) -> Tensor:
        interval = self._interval()
        offsets, weights = interval.weighted_points()
        decay = offsets.abs() * interval.slope[..., None] + offsets.square() / 2
        entropy = (weights * decay).sum(-1) + interval.mass().log() + interval.scale.log()
        return entropy.to(self.loc.dtype)

    def _locate(self, value: Tensor) -> tuple[Interval, Tensor, Tensor]:
        """The interval, where `value` is outside it, and `value` with those points moved inside."""
        if self._validate_args and not torch.compiler.is_compiling():
            self._validate_sample(value)
        interval, x = self._interval(), value.double()
        outside = (x < interval.low) | (x > interval.high) | x.isinf()
        return interval, outside, where(outside, interval.peak, x)

    def log_prob(self, value: Tensor) -> Tensor:
        interval, outside, x = self._locate(value)
        log_prob = -interval.decay_to(x) - (interval.mass().log() + interval.scale.log())
        return where(outside, -math.inf, log_prob).to(
            torch.promote_types(value.dtype, self.loc.dtype)
        )

    def cdf(self, value: Tensor) -> Tensor:
        interval, outside, x = self._locate(value)
        inside = interval.mass_below(x) / interval.mass()
        cdf = where(outside, (value.double() >= interval.high).double(), inside)
        return cdf.to(torch.promote_types(value.dtype, self.loc.dtype))

    def icdf(self, value: Tensor) -> Tensor:
        p, *parameters = torch.broadcast_tensors(value.double(), *self._parameters)
        arguments = [part for tensor in (*parameters, p) for part in (None, tensor.detach())]
        key = torch.zeros(3, dtype=torch.int64, device=p.device)  # this sampler reads no words
        x = torch.ops.torchrand._truncated_normal_icdf(key, p.shape, torch.float64, *arguments)
        x = where(p == 0, self.low, where(p == 1, self.high, self._with_gradient(x, p)))
        return x.to(torch.promote_types(value.dtype, self.loc.dtype))

    def sample(self, sample_shape: Any = (), **seeds: Any) -> Tensor:
        """Takes `seed`, `seed2`, `step`, `options` and `generator` as the ops do."""
        shape = self._extended_shape(sample_shape)
        loc, scale, low, high = (p.detach().expand(shape) for p in self._parameters)
        return parameterized_truncated_normal(shape, loc, scale, low, high, **seeds)

    def rsample(self, sample_shape: Any = (), **seeds: Any) -> Tensor:
        """`sample`'s values, with the gradient of the quantile at a fixed probability."""
        return self._with_gradient(self.sample(sample_shape, **seeds).double()).to(self.loc.dtype)

    def _with_gradient(self, x: Tensor, probability: Tensor | None = None) -> Tensor:
        """Adds to a quantile x a step towards it whose value is zero and whose derivatives are x's.

        x keeps a fixed share of the mass beyond it, and a step of Halley's method on that equation
        has the right first and second derivatives.
        """
        inputs = self._parameters if probability is None else (*self._parameters, probability)
        if not any(map(_is_differentiated, inputs)):
            return x
        interval = self._interval()
        infinite = x.isinf()
        point = where(infinite, interval.peak.detach(), x)
        beyond, total = interval.mass_beyond(point), interval.mass()
        outwards = where(interval.is_above_peak(point), 1.0, -1.0)
        residual = outwards * (beyond - (beyond / total).detach() * total)
        if probability is not None:
            residual = residual + (probability - probability.detach()) * total
        density = torch.exp(-interval.decay_to(point)).clamp(min=1e-300)
        step = (residual - residual.detach()) / density
        step = step + (point - interval.loc) / interval.scale * step.square() / 2
        return x + where(infinite, 0.0, interval.scale * step)


def _gap_above(x: Tensor) -> Tensor:
    return x.nextafter(torch.full_like(x, math.inf)) - x


def _is_differentiated(tensor: Tensor) -> bool:
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    return torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
