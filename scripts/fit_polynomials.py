#!/usr/bin/env python3
"""Fits the polynomials of the scalar kernels, and writes library/math/polynomials.stan."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp

mp.mp.dps = 90
Number = Any
OUTPUT = Path(__file__).parent.parent / "library/math/polynomials.stan"
NODES = 80
ROUNDS = 8


@dataclass
class Fit:
    name: str
    meaning: str
    function: Callable[[Number], Number]
    low: Number
    high: Number
    degree: int
    denominator_degree: int = 0
    # Maps Chebyshev nodes on [low, high] to arguments, to spread them over a wide range.
    warp: Callable[[Number], Number] = mp.mpf


def nodes(fit: Fit, count: int) -> list[Number]:
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    return [fit.warp(middle + radius * mp.cospi((i + mp.mpf(0.5)) / count)) for i in range(count)]


def evaluate(coefficients: list[Number], x: Number) -> Number:
    return mp.polyval(coefficients[::-1], x)


def solve(fit: Fit) -> tuple[list[float], list[float]]:
    """Least squares on the linearised relative error, reweighted towards the minimax fit (Lawson's method)."""
    xs = nodes(fit, NODES)
    ys = [fit.function(x) for x in xs]
    weights = [mp.mpf(1)] * NODES
    numerator, denominator = [], [mp.binomial(fit.denominator_degree, k) for k in range(fit.denominator_degree + 1)]
    for attempt in range(ROUNDS):
        rows = []
        for x, y, weight in zip(xs, ys, weights, strict=True):
            scale = mp.sqrt(weight) / (y * evaluate(denominator, x))
            rows.append(
                [scale * x**k for k in range(fit.degree + 1)]
                + [-scale * y * x**k for k in range(1, fit.denominator_degree + 1)]
                + [scale * y]
            )
        *columns, right = zip(*rows, strict=True)
        gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
        solution = list(mp.lu_solve(gram, [mp.fdot(a, right) for a in columns]))
        numerator, denominator = solution[: fit.degree + 1], [mp.mpf(1), *solution[fit.degree + 1 :]]
        if attempt >= 3:
            errors = [evaluate(numerator, x) / evaluate(denominator, x) / y - 1 for x, y in zip(xs, ys, strict=True)]
            weights = [weight * abs(error) for weight, error in zip(weights, errors, strict=True)]
    return [float(c) for c in numerator], [float(c) for c in denominator]


def largest_error(fit: Fit, numerator: list[float], denominator: list[float]) -> float:
    return float(
        max(abs(evaluate(numerator, x) / evaluate(denominator, x) / fit.function(x) - 1) for x in nodes(fit, 300))
    )


def stan_polynomial(name: str, coefficients: list[float]) -> str:
    """Estrin's scheme, for its short chains of dependent operations, after one step of Horner's, for accuracy."""
    lines = []
    terms = [repr(c) for c in coefficients[1:]]
    power, exponent = "x", 1
    while len(terms) > 1:
        if exponent > 1:
            lines.append(f"real x{exponent} = {power} * {power};")
            power = f"x{exponent}"
        merged = []
        for i in range(0, len(terms) - 1, 2):
            merged.append(f"{'abcde'[exponent.bit_length() - 1]}{i // 2}")
            lines.append(f"real {merged[-1]} = fma__({terms[i + 1]}, {power}, {terms[i]});")
        terms = merged + terms[2 * len(merged) :]
        exponent *= 2
    lines.append(f"return fma__({terms[0]}, x, {coefficients[0]!r});")
    return f"real {name}__(real x) {{\n{textwrap.indent(chr(10).join(lines), '  ')}\n}}\n"


def stan_fit(fit: Fit) -> str:
    numerator, denominator = solve(fit)
    text = f"// {fit.meaning}. Relative error {largest_error(fit, numerator, denominator):.0e}.\n"
    if fit.denominator_degree == 0:
        return text + stan_polynomial(f"{fit.name}_polynomial", numerator)
    return (
        text
        + stan_polynomial(f"{fit.name}_numerator", numerator)
        + "\n"
        + stan_polynomial(f"{fit.name}_denominator", denominator)
    )


def stan_two_over_pi() -> str:
    with mp.workprec(1400):
        digits = [int(mp.floor(2 / mp.pi * 2 ** (24 * i))) % 2**24 for i in range(1, 51)]
    terms = [f"select__(i == {i}, {digit}, 0)" for i, digit in enumerate(digits, 1)]
    rows = [" + ".join(terms[i : i + 3]) for i in range(0, len(terms), 3)]
    body = "\n         + ".join(rows)
    return f"// Digit i of 2 / pi, in base 2^24.\nint two_over_pi_digit__(int i) {{\n  return {body};\n}}\n"


def of_square(function: Callable[[Number], Number]) -> Callable[[Number], Number]:
    return lambda z: function(mp.sqrt(z))


def of_inverse_square(function: Callable[[Number], Number]) -> Callable[[Number], Number]:
    return lambda z: function(1 / mp.sqrt(z))


def exp_rest(x: Number) -> Number:
    return (mp.expm1(x) - x) / x**2


def stirling_rest(t: Number) -> Number:
    return t * (mp.loggamma(t) - (t - 0.5) * mp.log(t) + t - mp.log(2 * mp.pi) / 2)


def scaled_erfc(x: Number) -> Number:
    return mp.erfc(x) * mp.exp(x * x)


def central_quantile(x: Number) -> Number:
    q = mp.sqrt(mp.mpf(0.1875) - x)
    return mp.sqrt(2) * mp.erfinv(2 * q) / q


def tail_quantile(x: Number) -> Number:
    r = x + 1.5
    return mp.findroot(lambda z: mp.log(mp.ncdf(-z)) + r * r, mp.sqrt(2) * r)


DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)
FITS = [
    Fit("exp", "(exp(x) - 1 - x) / x^2 for |x| <= log(2) / 2", exp_rest, -0.3467, 0.3467, 9),
    Fit("expm1", "The same, more exactly", exp_rest, -0.3467, 0.3467, 10),
    Fit(
        "log",
        "(2 atanh(s) - 2 s) / s^3 at x = s^2, for |s| <= 0.172",
        of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        0,
        0.0295,
        6,
    ),
    Fit(
        "long_log",
        "The same, more exactly",
        of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        0,
        0.0295,
        7,
    ),
    Fit(
        "log1p",
        "(log1p(t) - t) / t^2 at x = t - 0.5, for t in [0, 1]",
        lambda x: (mp.log1p(x + 0.5) - (x + 0.5)) / (x + 0.5) ** 2,
        -0.5,
        0.5,
        20,
    ),
    Fit(
        "sin",
        "(sin(t) - t) / t^3 at x = t^2, for |t| <= pi / 4",
        of_square(lambda t: (mp.sin(t) - t) / t**3),
        0,
        0.617,
        5,
    ),
    Fit(
        "cos",
        "(cos(t) - 1) / t^2 at x = t^2, for |t| <= pi / 4",
        of_square(lambda t: (mp.cos(t) - 1) / t**2),
        0,
        0.617,
        6,
    ),
    Fit(
        "atan",
        "(atan(t) - t) / t^3 at x = t^2 - 0.5, for |t| <= 1",
        lambda x: of_square(lambda t: (mp.atan(t) - t) / t**3)(x + 0.5),
        -0.5,
        0.5,
        20,
    ),
    Fit(
        "lgamma",
        "lgamma(t) / ((t - 1) (t - 2)) at x = t - 0.5, for t in [0.5, 8]",
        lambda x: mp.loggamma(x + 0.5) / ((x - 0.5) * (x - 1.5)),
        0,
        mp.log(16),
        10,
        10,
        lambda u: mp.expm1(u) / 2,
    ),
    Fit(
        "stirling",
        "t (lgamma(t) - (t - 0.5) log(t) + t - log(2 pi) / 2) at x = 1 / t^2, for t >= 8",
        of_inverse_square(stirling_rest),
        0,
        1 / 64,
        5,
    ),
    Fit(
        "digamma",
        "x digamma(x) / (x - its root) for x in [0, 8]",
        lambda x: x * mp.digamma(x) / (x - DIGAMMA_ROOT),
        0,
        mp.log(9),
        9,
        8,
        mp.expm1,
    ),
    Fit(
        "far_digamma",
        "t^2 (log(t) - 0.5 / t - digamma(t)) at x = 1 / t^2, for t >= 8",
        of_inverse_square(lambda t: t * t * (mp.log(t) - 0.5 / t - mp.digamma(t))),
        0,
        1 / 64,
        5,
    ),
    Fit("trigamma", "x^2 trigamma(x) for x in [0, 8]", lambda x: x * x * mp.psi(1, x), 0, mp.log(9), 9, 8, mp.expm1),
    Fit(
        "far_trigamma",
        "t^3 (trigamma(t) - 1 / t - 0.5 / t^2) at x = 1 / t^2, for t >= 8",
        of_inverse_square(lambda t: t**3 * (mp.psi(1, t) - 1 / t - 0.5 / t**2)),
        0,
        1 / 64,
        6,
    ),
    Fit("erf", "erf(t) / t at x = t^2, for |t| <= 1", of_square(lambda t: mp.erf(t) / t), 0, 1, 11),
    Fit("erfcx", "exp(x^2) erfc(x) for x >= 0", scaled_erfc, 0, 1, 10, 11, lambda u: 3 * u / (1 - u)),
    Fit(
        "central_quantile",
        "inv_Phi(0.5 + q) / q at x = 0.1875 - q^2, for x >= 0",
        central_quantile,
        0,
        0.1875,
        8,
        8,
    ),
    Fit(
        "tail_quantile",
        "-inv_Phi(exp(-r^2)) at x = r - 1.5, for r in [1.5, 28]",
        tail_quantile,
        mp.log(1.5),
        mp.log(28),
        11,
        10,
        lambda u: mp.exp(u) - 1.5,
    ),
]

if __name__ == "__main__":
    header = "// Written by scripts/fit_polynomials.py. The errors include the rounding of the coefficients.\n"
    OUTPUT.write_text("\n".join([header, *map(stan_fit, FITS), stan_two_over_pi()]))
