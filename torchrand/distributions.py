"""The truncated normal as a `torch.distributions.Distribution`."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor, where
from torch.distributions import Distribution, Normal, constraints, register_kl
from torch.distributions.utils import broadcast_all

from torchrand import _compat
from torchrand._extension import native
from torchrand._support import support_between
from torchrand._tracing import watched
from torchrand.ops import parameterized_truncated_normal

__all__ = ["TruncatedNormal"]

# What `_law` can compute, in the order of csrc/kernels/core/law.h.
_LOG_PROB, _CDF, _QUANTILE, _ENTROPY, _MEAN, _VARIANCE, _STDDEV, _DIVERGENCE = range(8)
_law = native._truncated_normal_law


class TruncatedNormal(Distribution):
    """Normal(loc, scale) restricted to [low, high]. The bounds are absolute and may be infinite.

    Values, and first and second derivatives, hold in far tails and narrow windows. They are
    computed in float64 and returned in the parameters' dtype.

    Args:
        loc: The mean before truncation, which may lie outside the bounds.
        scale: The standard deviation before truncation.
        low: The lower bound.
        high: The upper bound. All four are numbers or tensors, and broadcast together.
        validate_args: Whether to check the parameters, and the values given to `log_prob` and
            `cdf`. Nothing is checked in compiled code or while a CUDA graph is being captured.

    >>> half_normal = torchrand.distributions.TruncatedNormal(0.0, 1.0, 0.0, float("inf"))
    >>> half_normal.mean, half_normal.cdf(torch.tensor(1.0))
    (tensor(0.7979), tensor(0.6827))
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
        given = _as_tensors(loc, scale, low, high)
        arguments = broadcast_all(*given)
        validates = self._validate_args if validate_args is None else validate_args
        # First, since in a subclass that is also a module this forgets all parameters.
        super().__init__(arguments[0].shape, validate_args=False)
        self.loc, self.scale, self.low, self.high = arguments
        self._number_bounds = [None if isinstance(b, Tensor) else b for b in (low, high)]
        self._validate_args = validates
        if self._checks_now(self.loc):
            centre, spread, least, greatest = given  # before broadcasting, there are fewer
            if not _compat.is_all_true(centre.detach().abs() < math.inf):
                raise ValueError(f"loc must be finite, got loc={loc}")
            if not _compat.is_all_true((spread > 0) & (spread < math.inf)):
                raise ValueError(f"scale must be positive and finite, got scale={scale}")
            if not _compat.is_all_true(least < greatest):
                raise ValueError(f"low must be below high, got low={low}, high={high}")

    def _checks_now(self, tensor: Tensor) -> bool:
        """A check reads its answer back, which no compiled or captured graph can do."""
        if not self._validate_args or torch.compiler.is_compiling():
            return False
        on_gpu = self.loc.is_cuda or getattr(tensor, "is_cuda", False)
        return not (on_gpu and torch.cuda.is_current_stream_capturing())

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

    @property
    def mode(self) -> Tensor:
        loc, _, low, high = self._arguments
        return where(loc < low, low, where(loc > high, high, loc))

    @property
    def mean(self) -> Tensor:
        return _law(_MEAN, *self._arguments)

    @property
    def variance(self) -> Tensor:
        return _law(_VARIANCE, *self._arguments)

    @property
    def stddev(self) -> Tensor:
        return _law(_STDDEV, *self._arguments)

    def entropy(self) -> Tensor:
        return _law(_ENTROPY, *self._arguments)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._checks_now(value):
            self._validate_sample(value)
        return _law(_LOG_PROB, *self._arguments, value)

    def cdf(self, value: Tensor) -> Tensor:
        if self._checks_now(value):
            self._validate_sample(value)
        return _law(_CDF, *self._arguments, value)

    def icdf(self, value: Tensor) -> Tensor:
        p, *parameters = torch.broadcast_tensors(value.double(), *self._arguments)
        arguments = [part for tensor in (*parameters, p) for part in (None, tensor.detach())]
        key = torch.zeros(3, dtype=torch.int64, device=p.device)  # this sampler reads no words
        dtype = watched(torch.float64) if torch.jit.is_tracing() else torch.float64
        x = native._truncated_normal_icdf(key, p.shape, dtype, *arguments)
        x = _law(_QUANTILE, *self._arguments, x, p)
        x = where(p == 0, self.low, where(p == 1, self.high, x))
        return x.to(torch.promote_types(value.dtype, self.loc.dtype))

    def sample(self, sample_shape: Any = (), **seeds: Any) -> Tensor:
        """Draws values that have no gradient.

        Args:
            sample_shape: The sizes of the dimensions that come before `batch_shape`.
            **seeds: `seed`, `seed2`, `step`, `options` and `generator`, as the ops take them. A
                step for each sample follows the first batch dimension, or else `sample_shape[0]`.

        Returns:
            A tensor of shape `sample_shape + batch_shape`, in the parameters' dtype.

        >>> law = torchrand.distributions.TruncatedNormal(torch.zeros(3), 1.0, 6.0, 7.0)
        >>> x = law.sample([2], seed=1)
        >>> x.shape, bool(((6 <= x) & (x <= 7)).all())
        (torch.Size([2, 3]), True)
        """
        parameters: list[Any] = [p.detach() for p in self._arguments]
        shape = self._extended_shape(sample_shape)
        if len(sample_shape):
            parameters = [p.expand(shape) for p in parameters]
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
        """Draws `sample`'s values, with the gradient of the quantile at a fixed probability.

        Args:
            sample_shape: The sizes of the dimensions that come before `batch_shape`.
            **seeds: As for `sample`.

        Returns:
            A tensor of shape `sample_shape + batch_shape`, differentiable by all four parameters.

        >>> loc = torch.tensor(0.0, requires_grad=True)
        >>> law = torchrand.distributions.TruncatedNormal(loc, 1.0, -float("inf"), float("inf"))
        >>> law.rsample(seed=1).backward()
        >>> loc.grad
        tensor(1.)
        """
        return _law(_QUANTILE, *self._arguments, self.sample(sample_shape, **seeds))


@register_kl(TruncatedNormal, TruncatedNormal)
@register_kl(TruncatedNormal, Normal)
@register_kl(Normal, TruncatedNormal)
def _kl_divergence(p: TruncatedNormal | Normal, q: TruncatedNormal | Normal) -> Tensor:
    def arguments(law: TruncatedNormal | Normal) -> tuple[Tensor, ...]:
        if isinstance(law, TruncatedNormal):
            return law._arguments
        return law.loc, law.scale, law.loc.new_full((), -math.inf), law.loc.new_full((), math.inf)

    return _law(_DIVERGENCE, *arguments(p), *arguments(q))


def _as_tensors(*values: Any) -> list[Any]:
    """In one floating dtype. Numbers are filled in on the device, as a CUDA graph needs."""
    tensors = [value for value in values if isinstance(value, Tensor)]
    dtypes = [tensor.dtype for tensor in tensors if tensor.is_floating_point()]
    dtype = dtypes[0] if dtypes else torch.get_default_dtype()
    for other in dtypes:
        dtype = dtype if other == dtype else torch.promote_types(dtype, other)
    device = tensors[0].device if tensors else None

    def converted(value: Any) -> Any:
        if isinstance(value, Tensor):
            return value.to(dtype)
        if not isinstance(value, (int, float)):
            return value
        if torch.finfo(dtype).max < abs(value) < math.inf:  # full() would not round it
            return torch.full((), float(value), dtype=torch.float64, device=device).to(dtype)
        return torch.full((), value, dtype=dtype, device=device)

    return [converted(value) for value in values]


def _has_rows(value: Any) -> bool:
    return isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0


def _rounded_up(number: float, dtype: torch.dtype) -> float:
    """The least value of the dtype that is not below the number."""
    info = torch.finfo(dtype)
    if not abs(number) < info.max:
        return math.copysign(info.max, number)
    spacing = info.eps * max(2.0 ** (math.frexp(number)[1] - 1), info.smallest_normal)
    return math.ceil(number / spacing) * spacing
