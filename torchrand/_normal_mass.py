"""Integrals of the normal density that keep their digits, and their gradients', everywhere.

All is in float64 and measured from the interval's densest point, so no term is the small
difference of large ones. Branches are chosen by `where` on inputs that are safe for both, since a
NaN in an unused branch would still reach the gradient.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, where

_REACH = 40.0  # in standard deviations; the density beyond it underflows


def _gauss_legendre(count: int) -> list[list[float]]:
    """Nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return [((nodes + 1) / 2).tolist(), (weights / 2).tolist()]


_SHORT_RULE, _LONG_RULE = _gauss_legendre(5), _gauss_legendre(32)


def _quadrature(rule: list[list[float]], slope: Tensor, width: Tensor) -> tuple[Tensor, Tensor]:
    """Points t in [0, width] and their shares of the integral of exp(-slope·t - t²/2)."""
    table = torch.asarray(rule, dtype=torch.float64, device="cpu")
    nodes, weights = table.to(width.device, non_blocking=True).unbind()
    t = width[..., None] * nodes
    return t, width[..., None] * weights * torch.exp(-t * (slope[..., None] + t / 2))


def _mills_ratio(z: Tensor) -> Tensor:
    """P(Z > z) / density(z) for z >= 0. Far out, erfcx's derivative cancels."""
    far = z > 50
    far_z = where(far, z, 50.0)
    fraction = far_z
    for k in range(5, 0, -1):
        fraction = far_z + k / fraction
    near = math.sqrt(math.pi / 2) * torch.special.erfcx(where(far, 0.0, z) / math.sqrt(2))
    return where(far, 1 / fraction, near)


def _side_mass(slope: Tensor, width: Tensor) -> Tensor:
    """The integral of exp(-slope·t - t²/2) over [0, width]."""
    decay = width * (slope + width / 2)
    narrow = decay < 1 / 32
    by_rule = _quadrature(_SHORT_RULE, slope, where(narrow, width, 0.0))[1].sum(-1)
    by_tails = _mills_ratio(slope) - torch.exp(-decay) * _mills_ratio(slope + width)
    return where(narrow, by_rule, by_tails)


def _width(gap: Tensor, scale: Tensor) -> Tensor:
    far = gap > _REACH * scale
    return where(far, _REACH, where(far, 0.0, gap) / scale)


class Interval(NamedTuple):
    """[low, high] under Normal(loc, scale), seen from its densest point."""

    loc: Tensor
    scale: Tensor
    low: Tensor
    high: Tensor
    peak: Tensor
    slope: Tensor  # the peak's distance from loc, in standard deviations
    widths: Tensor  # of the parts below and above the peak, stacked, likewise

    @staticmethod
    def of(loc: Tensor, scale: Tensor, low: Tensor, high: Tensor) -> "Interval":
        loc_below, loc_above = loc < low, loc > high
        peak = where(loc_below, low, where(loc_above, high, loc))
        slope = where(loc_above, loc - peak, peak - loc) / scale
        gaps = torch.stack([where(loc_below, 0.0, peak - low), where(loc_above, 0.0, high - peak)])
        return Interval(loc, scale, low, high, peak, slope, _width(gaps, scale))

    def mass(self) -> Tensor:
        """In units of the density at the peak times the scale, as all masses here are."""
        return _side_mass(self.slope, self.widths).sum(0)

    def decay_to(self, x: Tensor) -> Tensor:
        """log(density at the peak / density at x)."""
        offset = (x - self.peak) / self.scale
        return offset * ((self.peak - self.loc) / self.scale + offset / 2)

    def is_above_peak(self, x: Tensor) -> Tensor:
        return (x >= self.peak) & (self.loc <= self.high)

    def mass_beyond(self, x: Tensor) -> Tensor:
        """From a finite x to the bound on its side of the peak."""
        above = self.is_above_peak(x)
        slope = where(above, x - self.loc, self.loc - x) / self.scale
        width = _width(where(above, self.high - x, x - self.low), self.scale)
        return torch.exp(-self.decay_to(x)) * _side_mass(slope, width)

    def mass_below(self, x: Tensor) -> Tensor:
        above = self.is_above_peak(x)
        from_peak = _side_mass(self.slope, _width(where(above, x - self.peak, 0.0), self.scale))
        to_peak = _side_mass(self.slope, self.widths[0])
        return where(above, to_peak + from_peak, self.mass_beyond(x))

    def weighted_points(self) -> tuple[Tensor, Tensor]:
        """Offsets from the peak in standard deviations, and probabilities, for expectations."""
        slope = self.slope.detach()
        negligible_from = 90 / (slope + torch.hypot(slope, torch.full_like(slope, math.sqrt(90))))
        widths = where(self.widths < negligible_from, self.widths, negligible_from)
        t, shares = _quadrature(_LONG_RULE, self.slope, widths)
        shares = torch.cat([shares[0], shares[1]], -1)
        return torch.cat([-t[0], t[1]], -1), shares / shares.sum(-1, keepdim=True)

    def cross_entropy(self, other: "Interval") -> Tensor:
        """The mean of minus `other`'s log density, taking that to go on past its bounds."""
        offsets, weights = self.weighted_points()
        ratio = self.scale / other.scale
        first = (weights * offsets).sum(-1) * ratio
        second = (weights * offsets.square()).sum(-1) * ratio.square()
        decay = other.decay_to(self.peak) + first * (self.peak - other.loc) / other.scale
        return decay + second / 2 + other.mass().log() + other.scale.log()
