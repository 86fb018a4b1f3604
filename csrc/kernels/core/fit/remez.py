"""Minimax polynomials and rational functions by the Remez exchange, in mpmath."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from mpmath import mp, mpf

Function = Callable[[mpf], mpf]

GRID_POINTS = 700
EXCHANGES = 12


@dataclass(frozen=True)
class Fit:
    """Coefficients from the constant term up. A polynomial's denominator is [1]."""

    numerator: list[mpf]
    denominator: list[mpf]
    relative_error: mpf


def evaluate(coefficients: list[mpf], x: mpf) -> mpf:
    total = mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def level(points: list[tuple[mpf, mpf]], top: int, bottom: int) -> tuple[list[mpf], list[mpf]]:
    """Solve for the fit whose relative error alternates with one size over the points."""
    denominator = [mpf(1)]
    # The error term multiplies the unknown denominator, so reuse the last one until it settles.
    for _ in range(6 if bottom else 1):
        rows = [
            [x**k for k in range(top + 1)]
            + [-y * x**k for k in range(1, bottom + 1)]
            + [(-1) ** i * y * evaluate(denominator, x)]
            for i, (x, y) in enumerate(points)
        ]
        solution = list(mp.lu_solve(mp.matrix(rows), mp.matrix([y for _, y in points])))
        denominator = [mpf(1), *solution[top + 1 : -1]]
    return solution[: top + 1], denominator


def minimax(function: Function, domain: Function, top: int, bottom: int = 0) -> Fit:
    """Fit `function` with degrees top/bottom. `domain` maps [0, 1] onto the interval."""
    nodes = [domain((1 - mp.cospi(mpf(i) / GRID_POINTS)) / 2) for i in range(GRID_POINTS + 1)]
    grid = [(x, function(x)) for x in nodes]
    count = top + bottom + 2
    reference = [round(i * GRID_POINTS / (count - 1)) for i in range(count)]
    for _ in range(EXCHANGES):
        numerator, denominator = level([grid[i] for i in reference], top, bottom)
        errors = [evaluate(numerator, x) / evaluate(denominator, x) / y - 1 for x, y in grid]
        lobes = groupby(enumerate(errors), key=lambda pair: pair[1] > 0)
        peaks = [max(lobe, key=lambda pair: abs(pair[1]))[0] for _, lobe in lobes]
        if len(peaks) != count or peaks == reference:
            break
        reference = peaks
    return Fit(numerator, denominator, max(map(abs, errors)))
