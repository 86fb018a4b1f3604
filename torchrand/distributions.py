"""The truncated normal as a `torch.distributions.Distribution`."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor, where
from torch.distributions import Distribution, Normal, constraints, register_kl
from torch.distributions.utils import broadcast_all

from torchrand import _compat
from torchrand._extension import native
from torchrand._normal_mass import Interval
from torchrand._support import support_between
from torchrand._tracing import watched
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
        arguments = broadcast_all(*(x.to(dtype) if isinstance(x, Tensor) else x for x in given))
        validates = self._validate_args if validate_args is None else validate_args
        # First, since in a subclass that is also a module this forgets all parameters.
        super().__init__(arguments[0].shape, validate_args=False)
        self.loc, self.scale, self.low, self.high = arguments
        self._number_bounds = [None if isinstance(b, Tensor) else b for b in (low, high)]
        self._validate_args = validates
        if validates and not torch.compiler.is_compiling():
            if not _compat.is_all_true(self.loc.isfinite()):
                raise ValueError(f"loc must be finite, got loc={loc}")
            if not _compat.is_all_true(self.scale.isfinite() & (self.scale > 0)):
                raise ValueError(f"scale must be positive and finite, got scale={scale}")
            if not _compat.is_all_true(self.low < self.high):
                raise ValueError(f"low must be below high, got low={low}, high={high}")

    def expand(self, batch_shape: Any, _instance: Any = None) -> "TruncatedNormal":
        new = self._get_checked_instance(TruncatedNormal, _instance)
        batch_shape = torch.Size(batch_shape)
        super(TruncatedNormal, new).__init__(batch_shape, validate_args=False)
        new.loc, new.scale, new.low, new.high = (p.expand(batch_shape) for p in self._arguments)
        new._number_bounds = self._number_bounds
        new._validate_args = self._validate_args
        return new

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> constraints.Constraint:
        """[low, high], in a form that `biject_to` can use even where a bound is infinite."""
        return support_between(self.low, self.high, *self._number_bounds)

    @property
    def _arguments(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.loc, self.scale, self.low, self.high

    def _interval(self) -> Interval:
        return Interval.of(*(parameter.double() for parameter in self._arguments))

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
        return interval.cross_entropy(interval).to(self.loc.dtype)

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
        p, *parameters = torch.broadcast_tensors(value.double(), *self._arguments)
        arguments = [part for tensor in (*parameters, p) for part in (None, tensor.detach())]
        key = torch.zeros(3, dtype=torch.int64, device=p.device)  # this sampler reads no words
        dtype = watched(torch.float64) if torch.jit.is_tracing() else torch.float64
        x = native._truncated_normal_icdf(key, p.shape, dtype, *arguments)
        x = where(p == 0, self.low, where(p == 1, self.high, self._with_gradient(x, p)))
        return x.to(torch.promote_types(value.dtype, self.loc.dtype))

    def sample(self, sample_shape: Any = (), **seeds: Any) -> Tensor:
        """Takes `seed`, `seed2`, `step`, `options` and `generator` as the ops do.

        A step for each sample follows the first batch dimension, or else `sample_shape[0]`.
        """
        shape = self._extended_shape(sample_shape)
        parameters: list[Any] = [p.detach().expand(shape) for p in self._arguments]
        rows = len(sample_shape) if self.batch_shape and any(map(_has_rows, seeds.values())) else 0
        if rows:
            parameters = [p.movedim(rows, 0) for p in parameters]
        x = parameterized_truncated_normal(parameters[0].shape, *parameters, **seeds)
        return self._within_number_bounds(x.movedim(0, rows).contiguous() if rows else x)

    def _within_number_bounds(self, x: Tensor) -> Tensor:
        """`low` and `high` are rounded to nearest, and so may lie just outside those numbers."""
        low, high = self._number_bounds
        least = None if low is None else _rounded_up(low, x.dtype)
        greatest = None if high is None else -_rounded_up(-high, x.dtype)
        return x if least is None and greatest is None else x.clamp(least, greatest)

    def rsample(self, sample_shape: Any = (), **seeds: Any) -> Tensor:
        """`sample`'s values, with the gradient of the quantile at a fixed probability."""
        return self._with_gradient(self.sample(sample_shape, **seeds).double()).to(self.loc.dtype)

    def _with_gradient(self, x: Tensor, probability: Tensor | None = None) -> Tensor:
        """Adds to a quantile x a step towards it whose value is zero and whose derivatives are x's.

        x keeps a fixed share of the mass beyond it, and a step of Halley's method on that equation
        has the right first and second derivatives.
        """
        inputs = self._arguments if probability is None else (*self._arguments, probability)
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


@register_kl(TruncatedNormal, TruncatedNormal)
@register_kl(TruncatedNormal, Normal)
@register_kl(Normal, TruncatedNormal)
def _kl_divergence(p: TruncatedNormal | Normal, q: TruncatedNormal | Normal) -> Tensor:
    def arguments(law: TruncatedNormal | Normal) -> tuple[Tensor, ...]:
        if isinstance(law, TruncatedNormal):
            return law._arguments
        return law.loc, law.scale, law.loc.new_full((), -math.inf), law.loc.new_full((), math.inf)

    both = torch.broadcast_tensors(*(x.double() for x in (*arguments(p), *arguments(q))))
    ours, theirs = Interval.of(*both[:4]), Interval.of(*both[4:])
    divergence = ours.cross_entropy(theirs) - ours.cross_entropy(ours)
    is_covered = (theirs.low <= ours.low) & (ours.high <= theirs.high)
    return where(is_covered, divergence, math.inf).to(torch.promote_types(p.loc.dtype, q.loc.dtype))


def _has_rows(value: Any) -> bool:
    return isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0


def _rounded_up(number: float, dtype: torch.dtype) -> float:
    """The least value of the dtype that is not below the number."""
    info = torch.finfo(dtype)
    if not abs(number) < info.max:
        return math.copysign(info.max, number)
    spacing = info.eps * max(2.0 ** (math.frexp(number)[1] - 1), info.smallest_normal)
    return math.ceil(number / spacing) * spacing


def _is_differentiated(tensor: Tensor) -> bool:
    # A recorded graph may be differentiated later, and under vmap a tensor does not say.
    if torch.compiler.is_exporting() or torch.jit.is_tracing() or _compat.is_transformed():
        return True
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    return torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
