"""The univariate distributions, defined in mpmath, with points that reach far into their tails."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp
from mpmath import exp, log, pi, sqrt
from scalar_sweep import TINY

INF = math.inf


@dataclass
class Family:
    """`tails` gives the probabilities up to and above y, each to full relative accuracy. The first of the `values`
    and of the `parameters` are ordinary ones. The density is not tested at the `edges`."""

    name: str
    density: Callable
    tails: Callable | None
    values: list
    parameters: list
    edges: tuple = ()
    cumulatives: tuple = ("cdf", "lcdf", "lccdf")
    gradient_floor: float = TINY

    @property
    def suffixes(self):
        return ["lpmf" if isinstance(self.values[0], int) else "lpdf", *(self.cumulatives if self.tails else ())]

    def call(self, suffix):
        rest = ", ".join("{}" for _ in self.parameters[0])
        return f"{self.name}_{suffix}({{}}{' | ' if rest else ''}{rest})"

    def points(self, suffix):
        values = self.values + ([] if suffix in ("lpdf", "lpmf") else list(self.edges))
        return [(y, *parameters) for parameters in self.parameters for y in values]

    def exact(self, suffix, *arguments):
        if suffix in ("lpdf", "lpmf"):
            with mp.extradps(300 if self.name.endswith("logit") else 0):
                return log(self.density(*arguments))
        below, above = remembered(self.tails, mp.mp.dps, *arguments)
        if suffix == "cdf":
            # An exact sum keeps the derivative of a cdf that is close to 1.
            return below if below < 0.5 else mp.fsub(1, above if above > mp.mpf("1e-600") else 0, exact=True)
        inside, outside = (below, above) if suffix == "lcdf" else (above, below)
        return log(inside) if inside < 0.5 else mp.log1p(-outside)


@functools.cache
def remembered(function, digits, *arguments):
    return tuple(map(mp.mpf, function(*arguments)))


def normal_tails(z):
    return mp.ncdf(z), mp.ncdf(-z)


def hazard_tails(hazard):
    return (1, 0) if hazard == INF else (-mp.expm1(-hazard), exp(-hazard))


def odds_tails(odds):
    return (1, 0) if odds == INF else (odds / (1 + odds), 1 / (1 + odds))


def gamma_density(y, a, rate):
    return rate**a * y ** (a - 1) * exp(-rate * y) / mp.gamma(a)


def inv_gamma_density(y, a, scale):
    return gamma_density(1 / y, a, scale) / y**2


def gamma_tails(a, x):
    if x in (0, INF):
        return x > 0, x == 0
    if x < a + 40:
        below = x**a * exp(-x) / mp.gamma(a + 1) * mp.hyp1f1(1, a + 1, x, maxterms=10**6)
        return below, 1 - below
    above = mp.gammainc(a, x, regularized=True)
    return 1 - above, above


def inv_gamma_tails(y, a, scale):
    return gamma_tails(a, scale / y if y else INF)[::-1]


def beta_density(y, a, b):
    return y ** (a - 1) * (1 - y) ** (b - 1) / mp.beta(a, b)


def beta_tails(a, b, x, rest):
    if x == 0:
        return 0, 1
    if x * (b + 1) > rest * (a + 1):
        return beta_tails(b, a, rest, x)[::-1]
    below = x**a * rest**b / (a * mp.beta(a, b)) * mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)
    return below, 1 - below


def student_t_tails(y, nu, mu, sigma):
    z = (y - mu) / sigma
    smaller = 0 if mp.isinf(z) else beta_tails(nu / 2, mp.mpf(0.5), nu / (nu + z * z), z * z / (nu + z * z))[0] / 2
    return (smaller, 1 - smaller) if z < 0 else (1 - smaller, smaller)


def skew_laplace_tails(y, mu, sigma, tau=0.5):
    z = (y - mu) / sigma
    beyond = tau * exp(2 * (1 - tau) * z) if z < 0 else (1 - tau) * exp(-2 * tau * z)
    return (beyond, 1 - beyond) if z < 0 else (1 - beyond, beyond)


def exp_mod_normal_core(y, mu, sigma, rate):
    return 0 if mp.isinf(y) else exp(rate * (mu - y + rate * sigma**2 / 2)) * mp.ncdf((y - mu) / sigma - rate * sigma)


def exp_mod_normal_tails(y, mu, sigma, rate):
    below, above = normal_tails((y - mu) / sigma)
    core = exp_mod_normal_core(y, mu, sigma, rate)
    return below - core, above + core


def skew_normal_tails(y, xi, omega, alpha):
    """By Owen's series for T, with enough digits to survive its cancellation."""
    z = (y - xi) / omega
    if mp.isinf(z):
        return normal_tails(z)

    def owens_t(h, a):
        if a > 1:
            return (mp.ncdf(h) + mp.ncdf(a * h)) / 2 - mp.ncdf(h) * mp.ncdf(a * h) - owens_t(a * h, 1 / a)
        total, mass, rest, power, j = mp.atan(a), exp(-h * h / 2), -mp.expm1(-h * h / 2), a, 0
        while abs(rest * power) > mp.eps:
            total -= rest * power / (2 * j + 1)
            j += 1
            mass *= h * h / (2 * j)
            rest, power = rest - mass, -power * a * a
        return total / (2 * pi)

    with mp.extradps(int(z * z * (1 + alpha * alpha) / 4) + 10):
        twice = 2 * mp.sign(alpha) * owens_t(abs(z), abs(alpha))
        return mp.ncdf(z) - twice, mp.ncdf(-z) + twice


@functools.cache
def von_mises_coefficients(kappa, digits):
    """I(j, kappa) / I(0, kappa), by the backward recurrence of their ratios."""
    ratios = [mp.mpf(0)]
    for j in range(int(2 * kappa) + digits, 0, -1):
        ratios.append(1 / (2 * j / kappa + ratios[-1]))
    products = [1]
    for ratio in ratios[:0:-1]:
        products.append(products[-1] * ratio)
    return products[1:]


def von_mises_tails(y, mu, kappa):
    """By the Fourier series, between the doubles that stand for -pi and pi."""

    def integral(t):
        with mp.extradps(int(kappa)):
            turn, power, total = mp.expj(t - mu), 1, t
            for j, coefficient in enumerate(von_mises_coefficients(kappa, mp.mp.dps), 1):
                power *= turn
                total += 2 * coefficient * power.imag / j
            return total

    middle = integral(y)
    return (middle - integral(-mp.mpf(math.pi))) / (2 * pi), (integral(mp.mpf(math.pi)) - middle) / (2 * pi)


def summed_tails(mass):
    def tails(n, trials, *parameters):
        masses = remembered(all_masses, mp.mp.dps, mass, trials, *parameters)
        return mp.fsum(masses[: n + 1]), mp.fsum(masses[n + 1 :])

    return tails


def all_masses(mass, trials, *parameters):
    return [mass(k, trials, *parameters) for k in range(trials + 1)]


def binomial(n, trials, p, q):
    return mp.binomial(trials, n) * p**n * q ** (trials - n)


def beta_binomial(n, trials, a, b):
    return mp.binomial(trials, n) * mp.beta(n + a, trials - n + b) / mp.beta(a, b)


def poisson(n, rate):
    return rate**n * exp(-rate) / mp.factorial(n)


def neg_binomial(n, shape, odds):
    return mp.binomial(n + shape - 1, n) * (odds / (1 + odds)) ** shape / (1 + odds) ** n


def neg_binomial_tails(n, shape, odds):
    return (0, 1) if n < 0 else beta_tails(shape, n + 1, *odds_tails(odds))


def beta_neg_binomial(n, r, a, b):
    return mp.beta(n + r, a + b) / mp.beta(r, a) * mp.rf(b, n) / mp.factorial(n)


@mp.extradps(60)
def beta_neg_binomial_tails(n, r, a, b):
    below, mass = 0, beta_neg_binomial(0, r, a, b)
    for k in range(n + 1):
        below += mass
        mass *= (k + r) * (k + b) / ((k + r + a + b) * (k + 1))
    return below, 1 - below


def yule_simon_tails(n, a):
    above = n * mp.beta(n, a + 1) if n else 1
    return 1 - above, above


def wiener(y, a, tau, beta, delta, sv=0):
    t, w = y - tau, 1 - beta
    images = mp.fsum((w + 2 * k) * mp.npdf((w + 2 * k) * a / sqrt(t)) for k in range(-40, 41))
    drift = exp(((sv * a * w) ** 2 + 2 * a * delta * w - delta**2 * t) / (2 * (1 + sv * sv * t))) / sqrt(
        1 + sv * sv * t
    )
    return a / t**1.5 * images * drift


LINE = [0.9, -0.7, 0.3000001, 11.0, -13.0, 55.0, -80.0, 1e4, -1e6]
HALF_LINE = [0.9, 1e-30, 1e-4, 0.21, 3.1, 45.0, 900.0, 1e12]
UNIT = [0.4, 1e-100, 1e-7, 0.03, 0.8, 0.999, 1 - 1e-13]
COUNTS = [3, 0, 2, 17, 400, 20000]
BOTH_ENDS = (-INF, INF)
ENDS = (INF,)
PLACES = [(0.3, 1.7), (-2.0, 0.05)]
SHAPES = [(2.5, 1.3), (0.02, 0.4), (1.0, 7.0), (300.0, 6.3)]
FREEDOMS = [(3.0,), (0.1,), (90.5,)]
# Far above the mean, a precision hardly matters: its derivative is a small difference, with an absolute error.
PRECISION_FLOOR = 1e-13

FAMILIES = [
    Family("normal", mp.npdf, lambda y, m, s: normal_tails((y - m) / s), LINE, PLACES, BOTH_ENDS),
    Family("std_normal", mp.npdf, normal_tails, LINE, [()], BOTH_ENDS),
    Family(
        "lognormal",
        lambda y, m, s: mp.npdf(log(y), m, s) / y,
        lambda y, m, s: normal_tails((log(y) - m) / s),
        HALF_LINE,
        PLACES,
        ENDS,
    ),
    Family(
        "skew_normal",
        lambda y, m, s, a: 2 * mp.npdf(y, m, s) * mp.ncdf(a * (y - m) / s),
        skew_normal_tails,
        [0.9, -0.7, 0.3001, 4.0, -5.0, 11.0, -13.0],
        [(0.3, 1.7, 2.0), (0.3, 0.6, -0.4), (0.3, 40.0, 90.0)],
        BOTH_ENDS,
    ),
    Family(
        "exp_mod_normal",
        lambda y, m, s, rate: rate * exp_mod_normal_core(y, m, s, rate),
        exp_mod_normal_tails,
        LINE[:-2] + [700.0, -900.0],
        [(0.3, 1.7, 0.8), (-2.0, 0.5, 0.02), (0.0, 2.0, 300.0)],
        BOTH_ENDS,
    ),
    Family(
        "student_t",
        lambda y, nu, m, s: (1 + ((y - m) / s) ** 2 / nu) ** (-(nu + 1) / 2) / (sqrt(nu) * mp.beta(nu / 2, 0.5) * s),
        student_t_tails,
        LINE + [1e60],
        [(3.0, 0.3, 1.7), (0.2, -2.0, 0.05), (700.0, 0.0, 2.0)],
        BOTH_ENDS,
    ),
    Family(
        "cauchy",
        lambda y, m, s: s / (pi * (s * s + (y - m) ** 2)),
        lambda y, m, s: (mp.atan2(s, m - y) / pi, mp.atan2(s, y - m) / pi),
        LINE + [1e20],
        PLACES,
        BOTH_ENDS,
    ),
    Family(
        "double_exponential",
        lambda y, m, s: exp(-abs(y - m) / s) / (2 * s),
        skew_laplace_tails,
        LINE,
        PLACES,
        BOTH_ENDS,
    ),
    Family(
        "skew_double_exponential",
        lambda y, m, s, t: 2 * t * (1 - t) / s * exp(-2 * (1 - t if y < m else t) * abs(y - m) / s),
        skew_laplace_tails,
        LINE,
        [(0.3, 1.7, 0.3), (-2.0, 0.05, 0.999)],
        BOTH_ENDS,
    ),
    Family(
        "logistic",
        lambda y, m, s: mp.sech((y - m) / (2 * s)) ** 2 / (4 * s),
        lambda y, m, s: odds_tails(exp((y - m) / s)),
        LINE,
        PLACES,
        BOTH_ENDS,
    ),
    Family(
        "loglogistic",
        lambda y, a, b: b / a * (y / a) ** (b - 1) / (1 + (y / a) ** b) ** 2,
        lambda y, a, b: odds_tails((y / a) ** b),
        HALF_LINE,
        SHAPES,
        ENDS,
        ("cdf",),
    ),
    Family(
        "gumbel",
        lambda y, m, s: exp((m - y) / s - exp((m - y) / s)) / s,
        lambda y, m, s: hazard_tails(exp((m - y) / s))[::-1],
        LINE[:-1],
        [(0.3, 1.7), (-2.0, 0.5)],
        BOTH_ENDS,
    ),
    Family(
        "weibull",
        lambda y, a, s: a / s * (y / s) ** (a - 1) * exp(-((y / s) ** a)),
        lambda y, a, s: hazard_tails((y / s) ** a),
        HALF_LINE,
        SHAPES[:3] + [(15.0, 2.0)],
        ENDS,
    ),
    Family(
        "frechet",
        lambda y, a, s: a / s * (y / s) ** (-a - 1) * exp(-((s / y) ** a)),
        lambda y, a, s: hazard_tails((s / y) ** a)[::-1],
        HALF_LINE,
        SHAPES[:3],
        ENDS,
    ),
    Family(
        "rayleigh",
        lambda y, s: y / s**2 * exp(-((y / s) ** 2) / 2),
        lambda y, s: hazard_tails((y / s) ** 2 / 2),
        HALF_LINE,
        FREEDOMS,
        ENDS,
    ),
    Family("exponential", lambda y, b: b * exp(-b * y), lambda y, b: hazard_tails(b * y), HALF_LINE, FREEDOMS, ENDS),
    Family("gamma", gamma_density, lambda y, a, b: gamma_tails(a, b * y), HALF_LINE, SHAPES + [(2e4, 450.0)], ENDS),
    Family("inv_gamma", inv_gamma_density, inv_gamma_tails, HALF_LINE, SHAPES, ENDS),
    Family(
        "chi_square",
        lambda y, nu: gamma_density(y, nu / 2, mp.mpf(0.5)),
        lambda y, nu: gamma_tails(nu / 2, y / 2),
        HALF_LINE,
        FREEDOMS,
        ENDS,
    ),
    Family(
        "inv_chi_square",
        lambda y, nu: inv_gamma_density(y, nu / 2, mp.mpf(0.5)),
        lambda y, nu: inv_gamma_tails(y, nu / 2, 0.5),
        HALF_LINE,
        FREEDOMS,
        ENDS,
    ),
    Family(
        "scaled_inv_chi_square",
        lambda y, nu, s: inv_gamma_density(y, nu / 2, nu * s * s / 2),
        lambda y, nu, s: inv_gamma_tails(y, nu / 2, nu * s * s / 2),
        HALF_LINE,
        SHAPES,
        ENDS,
    ),
    Family(
        "pareto",
        lambda y, m, a: a * m**a / y ** (a + 1),
        lambda y, m, a: hazard_tails(a * log(max(y / m, 1))),
        [1.9, 0.7 + 1e-12, 45.0, 1e60],
        [(0.7, 2.5), (0.01, 0.03)],
        (0.001, INF),
    ),
    Family(
        "pareto_type_2",
        lambda y, m, s, a: a / s * (1 + (y - m) / s) ** (-a - 1),
        lambda y, m, s, a: hazard_tails(a * mp.log1p((y - m) / s)),
        HALF_LINE,
        [(-0.5, 1.7, 2.5), (1e-31, 0.05, 40.0)],
        ENDS,
    ),
    Family("beta", beta_density, lambda y, a, b: beta_tails(a, b, y, 1 - y), UNIT, SHAPES + [(900.0, 1400.0)]),
    Family(
        "beta_proportion",
        lambda y, m, k: beta_density(y, m * k, (1 - m) * k),
        lambda y, m, k: beta_tails(m * k, (1 - m) * k, y, 1 - y),
        UNIT,
        [(0.3, 5.0), (0.95, 200.0)],
        cumulatives=("lcdf", "lccdf"),
    ),
    Family(
        "uniform",
        lambda y, a, b: 1 / (b - a),
        lambda y, a, b: [min(max(part / (b - a), 0), 1) for part in (y - a, b - y)],
        [0.9, 0.3 + 1e-13, 1.7 - 1e-13],
        [(0.3, 1.7)],
        (-INF, 0.0, 2.0, INF),
    ),
    Family(
        "von_mises",
        lambda y, m, k: exp(k * mp.cos(y - m)) / (2 * pi * mp.besseli(0, k)),
        von_mises_tails,
        [0.9, -3.1415, -1.0, 2.5, 3.14],
        [(0.3, 1.7), (-8.0, 0.01), (2.9, 60.0)],
    ),
    Family("wiener", wiener, None, [0.9, 0.2001, 0.25, 1.2, 3.0, 20.0], [(1.5, 0.2, 0.4, 0.7), (2.5, 0.1, 0.97, -3.0)]),
    Family(
        "bernoulli",
        lambda n, p: p if n else 1 - p,
        lambda n, p: (1 - p, p) if n == 0 else (n > 0, n < 0),
        [1, 0],
        [(0.3,), (1e-15,), (1 - 1e-13,)],
        (-1, 2),
    ),
    Family(
        "bernoulli_logit",
        lambda n, x: odds_tails(exp(x))[1 - n],
        None,
        [1, 0],
        [(0.3,), (0.0,), (-45.0,), (600.0,)],
    ),
    Family(
        "binomial",
        lambda n, trials, p: binomial(n, trials, p, 1 - p),
        summed_tails(lambda n, trials, p: binomial(n, trials, p, 1 - p)),
        [3, 0, 17, 39, 40],
        [(40, 0.3), (40, 1e-9), (300, 0.9)],
        (-1, 41),
    ),
    Family(
        "binomial_logit",
        lambda n, trials, x: binomial(n, trials, *odds_tails(exp(x))),
        None,
        [3, 0, 40],
        [(40, 0.3), (40, 45.0), (300, -200.0)],
    ),
    Family(
        "beta_binomial",
        beta_binomial,
        summed_tails(beta_binomial),
        [3, 0, 17, 39, 40],
        [(40, 2.5, 1.3), (40, 0.02, 0.4), (60, 900.0, 30.0)],
        (-1, 41),
    ),
    Family(
        "hypergeometric",
        lambda n, draws, a, b: mp.binomial(a, n) * mp.binomial(b, draws - n) / mp.binomial(a + b, draws),
        None,
        [3, 0, 9],
        [(9, 12, 20), (500, 40, 100000)],
    ),
    Family(
        "discrete_range",
        lambda n, a, b: mp.mpf(1) / (b - a + 1),
        lambda n, a, b: [min(max(mp.mpf(part) / (b - a + 1), 0), 1) for part in (n - a + 1, b - n)],
        [3, -2, 7],
        [(-2, 7), (-2000000000, 2000000000)],
        (-3, 8),
    ),
    Family(
        "poisson",
        poisson,
        lambda n, rate: gamma_tails(mp.mpf(n + 1), rate)[::-1] if n >= 0 else (0, 1),
        COUNTS,
        [(2.5,), (1e-12,), (420.0,)],
        (-1,),
    ),
    Family("poisson_log", lambda n, x: poisson(n, exp(x)), None, COUNTS, [(0.3,), (-800.0,), (12.0,)]),
    Family("neg_binomial", neg_binomial, neg_binomial_tails, COUNTS, SHAPES, (-1,)),
    Family(
        "neg_binomial_2",
        lambda n, mu, phi: neg_binomial(n, phi, phi / mu),
        lambda n, mu, phi: neg_binomial_tails(n, phi, phi / mu),
        COUNTS,
        SHAPES + [(5.5, 2e4), (1e-9, 0.01)],
        (-1,),
        gradient_floor=PRECISION_FLOOR,
    ),
    Family(
        "neg_binomial_2_log",
        lambda n, eta, phi: neg_binomial(n, phi, phi / exp(eta)),
        None,
        COUNTS,
        [(0.3, 1.7), (-40.0, 0.05), (800.0, 3.0), (2.0, 2e4)],
        gradient_floor=PRECISION_FLOOR,
    ),
    Family(
        "beta_neg_binomial",
        beta_neg_binomial,
        beta_neg_binomial_tails,
        [3, 0, 17, 150],
        [(2.5, 4.0, 1.3), (0.1, 0.5, 0.2), (40.0, 3.0, 90.0), (3.0, 70.0, 2.0)],
        (-1,),
    ),
    Family("yule_simon", lambda n, a: a * mp.beta(n, a + 1), yule_simon_tails, [3, 1, 17, 100000], FREEDOMS, (0,)),
]
