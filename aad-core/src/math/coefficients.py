"""Fits the tables of coefficients.rs with mpmath, and prints that file. Run `cargo fmt` on the result."""

import textwrap
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import mpmath as mp  # type: ignore[import-not-found, import-untyped, unused-ignore]

mp.mp.dps = 120
BITS = {"double": 53, "single": 24}

Real = Any
Terms = list[Real]
Function = Callable[[Real], Real]
Weight = Callable[[Real, Real], Real]
# The greatest weighted error, the numerator and the denominator.
Fit = tuple[Real, Terms, Terms]

HEADER = """\
//! The fitted coefficients of the elementary functions and the quantile, constant term first.
//!
//! `coefficients.py` prints this file. Before its terms are rounded, each fit is within a quarter of an ulp of the
//! function that it serves, unless its comment says otherwise.
#![allow(clippy::approx_constant)]

use super::format::ByPrecision;
"""


def fit(target: Function, weight: Weight, points: list[Real], above: int, below: int = 1) -> Fit:
    """The numerator and denominator, of these lengths, that nearly minimise the greatest weighted error.

    Least squares on `numerator - target * denominator` is linear. Each round divides it by the last denominator,
    and moves weight to the points with the greatest errors, which is Lawson's method.
    """
    values = [target(x) for x in points]
    weights = [weight(x, value) for x, value in zip(points, values)]
    rows = [[x**k for k in range(above)] + [-y * x**k for k in range(1, below)] for x, y in zip(points, values)]
    shares, divisors = [1] * len(points), [1] * len(points)
    for step in range(12):
        scales = [share * (w / divisor) ** 2 for share, w, divisor in zip(shares, weights, divisors)]
        columns = list(zip(*rows))
        scaled = [[scale * entry for scale, entry in zip(scales, column)] for column in columns]
        normal = mp.matrix([[mp.fdot(left, right) for right in columns] for left in scaled])
        terms = list(mp.lu_solve(normal, [mp.fdot(left, values) for left in scaled]))
        numerator, denominator = terms[:above], [1] + terms[above:]
        divisors = [horner(denominator, x) for x in points]
        errors = [abs(w * (horner(numerator, x) / d - y)) for x, y, w, d in zip(points, values, weights, divisors)]
        if step >= 3:
            shares = [share * error / max(errors) for share, error in zip(shares, errors)]
    return max(errors), numerator, denominator


def horner(terms: Terms, x: Real) -> Real:
    return terms[0] + x * horner(terms[1:], x) if terms else 0


def chebyshev_points(low: Real, high: Real, count: int = 80) -> list[Real]:
    return [low + (high - low) * mp.sin(mp.pi * (k + 0.5) / (2 * count)) ** 2 for k in range(count)]


def shortest(name: str, bits: int, fit_of_length: Callable[[int], Fit]) -> list[Terms]:
    """The first fit whose relative error is within a quarter of the least relative size of an ulp."""
    for length in range(2, 24):
        error, *tables = fit_of_length(length)
        if error <= mp.ldexp(0.25, -bits):
            return tables
    raise ValueError(f"no fit of {name} is good enough")


def literal(x: Real, bits: int) -> str:
    with mp.workprec(bits):
        rounded = float(+mp.mpf(x))
    return repr(rounded if bits == 53 else float(f"{rounded:.9g}")).replace("e-0", "e-")


def emit(name: str, doc: str, tables: dict[str, Terms], kind: str = "&[f64]") -> None:
    print()
    print(textwrap.fill(doc, 116, initial_indent="/// ", subsequent_indent="/// "))
    prefix = "&" if kind.startswith("&") else ""
    fields = [f"{key}: {prefix}[{', '.join(literal(x, BITS[key]) for x in tables[key])}]" for key in BITS]
    print(f"pub(super) const {name}: ByPrecision<{kind}> = ByPrecision {{ {', '.join(fields)} }};")


def polynomial(name: str, doc: str, target: Function, weight: Weight, low: Real, high: Real) -> None:
    """`weight(x, value)` is the relative error that the whole function takes from an error of 1 in the fit."""
    points = chebyshev_points(mp.mpf(low), mp.mpf(high))
    tables = {key: shortest(name, bits, partial(fit, target, weight, points))[0] for key, bits in BITS.items()}
    emit(name, doc, tables)


def odd(name: str, function: Function, reach: float, text: str) -> None:
    def target(z: Real) -> Real:
        return (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    doc = f"`({name.lower()}(x) - x) / x^3` in `x^2`, for `|x| <= {text}`."
    polynomial(name, doc, target, lambda z, value: z / (1 + z * value), 0, reach**2)


def even(name: str, function: Function, reach: float, text: str, magnified: int = 1) -> None:
    def target(z: Real) -> Real:
        return (function(mp.sqrt(z)) - 1) / z

    doc = f"`({name.lower()}(x) - 1) / x^2` in `x^2`, for `|x| <= {text}`."
    polynomial(name, doc, target, lambda z, value: magnified * z / (1 + z * value), 0, reach**2)


def erf_tail() -> None:
    reaches, tables = {"double": 5, "single": 3}, {}
    for key, bits in BITS.items():
        points = chebyshev_points(0, reaches[key])
        # The least weight keeps the fit near its target where the tail hardly shows.
        weight = partial(lambda least, _, value: max(1 / mp.expm1(-value), least), mp.ldexp(16, -bits))
        tables[key] = shortest("ERF_TAIL", bits, partial(fit, lambda t: mp.log(mp.erfc(1 + t)), weight, points))[0]
    doc = "`ln(erfc(x))` in `x - 1`, from 1 to where `erf` rounds to 1. It is only as close as `erf` needs."
    emit("ERF_TAIL", doc, tables)
    print("\n/// The greatest argument of [`ERF_TAIL`].")
    fields = ", ".join(f"{key}: {reach:.1f}" for key, reach in reaches.items())
    print(f"pub(super) const ERF_TAIL_REACH: ByPrecision<f64> = ByPrecision {{ {fields} }};")


def quantile() -> None:
    @cache
    def ratio_squared(w: Real) -> Real:
        q = mp.sqrt(-mp.expm1(-w)) / 2
        log_p = -w - mp.log(2 + 4 * q)
        return (mp.findroot(lambda y: mp.log(mp.ncdf(-y)) - log_p, mp.sqrt(1.5 * w)) / q) ** 2

    def target(w: Real) -> Real:
        return (2 * mp.pi + 8 * w - ratio_squared(w)) / w

    def weight(w: Real, _: Real) -> Real:
        return w / ratio_squared(w) / 2

    numerators, denominators = {}, {}
    # At some lengths the fit has a spurious pole. At these every term is positive, so Horner's rule cannot cancel.
    for key, (reach, above, below) in {"double": (745, 21, 21), "single": (104, 8, 9)}.items():
        points = [4 * mp.expm1(t) for t in chebyshev_points(0, mp.log1p(reach / 4), 150)]
        error, numerators[key], denominators[key] = fit(target, weight, points, above, below)
        assert error <= mp.ldexp(0.25, -BITS[key]) and min(numerators[key] + denominators[key]) > 0
    doc = "of `(2 pi + 8 w - (y / (p - 1/2))^2) / w` in `w = -ln(4 p (1 - p))`, where `y` is the quantile of `p`."
    emit("QUANTILE_ABOVE", f"The numerator {doc}", numerators)
    emit("QUANTILE_BELOW", "The denominator for [`QUANTILE_ABOVE`].", denominators)


def pieces(x: Real, last_places: list[int]) -> Terms:
    """Splits a number into pieces that end at these powers of two, and the rest."""
    parts: Terms = []
    for place in last_places:
        parts.append(mp.ldexp(mp.nint(mp.ldexp(x - sum(parts), -place)), place))
    return [*parts, x - sum(parts)]


def constant(name: str, doc: str, x: Real, double: list[int], single: list[int]) -> None:
    emit(name, doc, {"double": pieces(x, double), "single": pieces(x, single)}, f"[f64; {len(double) + 1}]")


def main() -> None:
    print(HEADER, end="")
    doc = "`(2^x - 1) / x` for `|x| <= 1/2`."
    polynomial("EXP2", doc, lambda x: (2**x - 1) / x, lambda x, _: abs(x) / 2**x, -0.5, 0.5)
    odd("SINH", mp.sinh, 0.347, "ln 2 / 2")
    # `exp_m1` and `sinh` add this fit to terms that nearly cancel.
    even("COSH", mp.cosh, 0.347, "ln 2 / 2", magnified=4)
    odd("TANH", mp.tanh, 0.625, "5/8")
    odd("SIN", mp.sin, 0.786, "pi / 4")
    even("COS", mp.cos, 0.786, "pi / 4")
    odd("TAN", mp.tan, 0.786, "pi / 4")
    odd("ASIN", mp.asin, 0.5, "1/2")
    odd("ATAN", mp.atan, 0.5, "1/2")
    doc = "`erf(x) / x - 1` in `x^2`, for `|x| <= 1`."
    polynomial("ERF", doc, lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda _, value: 1 / (1 + value), 0, 1)
    erf_tail()
    quantile()

    guess = fit(mp.cbrt, lambda _, value: 1 / value, chebyshev_points(mp.mpf(0.75), mp.mpf(1.5)), 4)[1]
    emit("CBRT_GUESS", "`cbrt(x)` to 13 bits, for `x` in `[0.75, 1.5]`.", dict.fromkeys(BITS, guess))
    doc = (
        "`pi / 2` in four pieces. The first three are so short that their products with a number of quarter turns "
        "are exact, and the first two end no lower than the last place of 1/2."
    )
    constant("QUARTER_TURN", doc, mp.pi / 2, [-26, -53, -86], [-11, -24, -37])
    doc = "`pi / 4` to so few bits that its product with 3 is exact, and the rest of it."
    constant("EIGHTH_TURN", doc, mp.pi / 4, [-51], [-22])
    for name, x, text, place in [("LOG2_E", 1 / mp.ln2, "log2(e)", 1), ("LOG10_E", 1 / mp.ln10, "log10(e)", -1)]:
        constant(name, f"`{text}` to half of the bits, and the rest of it.", x, [place - 26], [place - 12])
    doc = "`log10(2)` to so few bits that its product with an exponent is exact, and the rest of it."
    constant("LOG10_2", doc, mp.log10(2), [-40], [-16])


if __name__ == "__main__":
    main()
