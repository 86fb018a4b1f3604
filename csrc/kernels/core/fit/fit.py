"""Writes csrc/kernels/core/coefficients.h: `python csrc/kernels/core/fit/fit.py`.

The coefficients reach every sample, so a change here changes the streams.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from mpmath import mp, mpf
from remez import Function, minimax

mp.dps = 90
NEAR_ZERO = mpf(10) ** -30  # stands in for 0 where a formula has a removable singularity


def between(low: float, high: float) -> Function:
    return lambda fraction: mpf(low) + (mpf(high) - mpf(low)) * fraction


def log_remainder(f: mpf) -> mpf:
    return (mp.log1p(f) - f) / f**2


def exp_remainder(r: mpf) -> mpf:
    r = r if abs(r) > NEAR_ZERO else NEAR_ZERO
    return (mp.expm1(r) - r) / r**2


def sine_remainder(square: mpf) -> mpf:
    r = mp.sqrt(square + NEAR_ZERO)
    return (mp.sin(r) - r) / r**3


def cosine_remainder(square: mpf) -> mpf:
    r = mp.sqrt(square + NEAR_ZERO)
    return (mp.cos(r) - 1) / r**2


def central_mass_ratio(square: mpf) -> mpf:
    t = mp.sqrt(square + NEAR_ZERO)
    return mp.erf(t / mp.sqrt(2)) / t


def hazard_excess(t: mpf) -> mpf:
    return mp.npdf(t) / mp.ncdf(-t) - t


def quantile_ratio(t: mpf) -> mpf:
    """z / e, where e = erf(z / sqrt 2) and t = -log(1 - e^2)."""
    t += NEAR_ZERO
    e = mp.sqrt(-mp.expm1(-t))
    log_tail = -t - mp.log(2 * (1 + e))
    z = mp.findroot(lambda z: mp.log(mp.ncdf(-z)) - log_tail, mp.sqrt(1.6 * t), solver="newton")
    return z / e


def two_sigma_ratio(y: mpf) -> mpf:
    x = mp.sqrt(1 - y + NEAR_ZERO)
    return mp.sqrt(2) * mp.erfinv(x * mp.erf(mp.sqrt(2))) / x


def tail_moment_ratio(u: mpf) -> mpf:
    """The integral of t^k exp(-s t - t^2 / 2) over t > 0 is k! exp(s^2 / 4) pcfd(-k - 1, s)."""
    s = 8 * u / (1 - u + NEAR_ZERO)
    return (s + 8) * 4 * mp.pcfd(-5, s) / mp.pcfd(-4, s)


@dataclass(frozen=True)
class Form:
    """One precision's fit: a polynomial in (argument - centre), or a rational if `bottom`."""

    domain: Function
    top: int
    bottom: int = 0
    centre: float = 0.0


@dataclass(frozen=True)
class Table:
    name: str
    meaning: str
    function: Function
    forms: dict[str, Form]


def both(domain: Function, single: int, double: int) -> dict[str, Form]:
    return {"float": Form(domain, single), "double": Form(domain, double)}


def half_line(fraction: mpf) -> mpf:
    return 4 * fraction / (1 + mpf(2) ** -14 - fraction)


def nine_octaves(fraction: mpf) -> mpf:
    return 2 ** (9 * (fraction - 1))


TABLES = [
    Table(
        "Log",
        "(log(1 + f) - f) / f^2 for 1 + f in [sqrt(1/2), sqrt(2)]",
        log_remainder,
        both(between(-0.293, 0.4143), 7, 20),
    ),
    Table(
        "Exp",
        "(exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2",
        exp_remainder,
        both(between(-0.347, 0.347), 4, 10),
    ),
    Table(
        "Sine",
        "(sin(r) - r) / r^3 in r^2, for |r| <= pi / 4",
        sine_remainder,
        both(between(0, 0.617), 2, 5),
    ),
    Table(
        "Cosine",
        "(cos(r) - 1) / r^2 in r^2, for |r| <= pi / 4",
        cosine_remainder,
        both(between(0, 0.617), 3, 6),
    ),
    Table(
        "CentralMass",
        "P(|Z| < t) / t in t^2, for t <= 1",
        central_mass_ratio,
        both(between(0, 1), 4, 9),
    ),
    Table(
        "HazardExcess",
        "density(t) / P(Z > t) - t for t >= 0",
        hazard_excess,
        {"float": Form(half_line, 4, 5), "double": Form(half_line, 10, 11)},
    ),
    Table(
        "QuantileBody",
        "z / e in y = 1 - e^2 >= 2^-9, where e = P(|Z| < z)",
        lambda y: quantile_ratio(-mp.log(y)),
        {"float": Form(nine_octaves, 7, 7), "double": Form(nine_octaves, 17, 17)},
    ),
    Table(
        "QuantileTail",
        "The same in sqrt(t), where t = -log(y) is up to 32 (float) or 56.25 (double)",
        lambda root: quantile_ratio(root**2),
        {
            "float": Form(between(2.49, 5.66), 9, centre=4),
            "double": Form(between(2.49, 7.5), 31, centre=5),
        },
    ),
    Table(
        "QuantileDeepTail",
        "The same on to t = 729, which only the inverse CDF of a given probability reaches",
        lambda root: quantile_ratio(root**2),
        {"double": Form(between(7.5, 27), 27, centre=17.25)},
    ),
    Table(
        "TwoSigma",
        "z / x in 1 - x^2, where x = P(|Z| < z) / P(|Z| < 2)",
        two_sigma_ratio,
        {
            "float": Form(lambda fraction: fraction**2, 4, 4),
            "double": Form(lambda fraction: fraction**2, 10, 10),
        },
    ),
    Table(
        "TailMoments",
        "(s + 8) E[t^4] / E[t^3] in s / (s + 8), where t = Z - s given Z > s >= 0",
        tail_moment_ratio,
        {"double": Form(between(0, 1), 11, 11)},
    ),
]


def literal(value: mpf | float, real: str) -> str:
    rounded = float(np.float32(float(value))) if real == "float" else float(value)
    digits, exponent = rounded.hex().split("p")
    return f"{digits.rstrip('0')}p{exponent}{'f' if real == 'float' else ''}"


def member(name: str, coefficients: list[mpf], real: str) -> str:
    values = [literal(c, real) for c in coefficients]
    rows = ",\n             ".join(", ".join(values[i : i + 3]) for i in range(0, len(values), 3))
    return (
        f"  static TORCHRAND_INLINE constexpr Polynomial<{real}, {len(values)}> {name}() {{\n"
        f"    return {{{{{rows}}}}};\n  }}\n"
    )


def specialisation(table: Table, real: str) -> str:
    form = table.forms[real]
    fit = minimax(
        lambda x: table.function(x + form.centre),
        lambda fraction: form.domain(fraction) - form.centre,
        form.top,
        form.bottom,
    )
    error = f"{float(fit.relative_error):.1e}"
    print(table.name, real, error)
    body = f"  static constexpr {real} kCentre = {form.centre};\n" if form.centre else ""
    if form.bottom:
        body += member("numerator", fit.numerator, real)
        body += member("denominator", fit.denominator, real)
    else:
        body += member("polynomial", fit.numerator, real)
    return f"template <>\nstruct {table.name}<{real}> {{  // relative error {error}\n{body}}};\n"


def main() -> None:
    sections = [
        f"// {table.meaning}.\ntemplate <class Real>\nstruct {table.name};\n"
        + "".join(specialisation(table, real) for real in table.forms)
        for table in TABLES
    ]
    header = (
        "// Written by fit/fit.py. Errors are those of the fits before rounding to the type.\n"
        '// clang-format off\n#pragma once\n\n#include "core/polynomial.h"\n\n'
        "namespace torchrand::TORCHRAND_TARGET::fit {\n\n" + "\n".join(sections) + "\n}\n"
    )
    (Path(__file__).parents[1] / "coefficients.h").write_text(header)


if __name__ == "__main__":
    main()
