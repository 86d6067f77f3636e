"""The scalar functions of the library, against mpmath and the C library."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
from scalar_sweep import Sweep, assert_sweeps, evaluate, is_close
from scipy import special

ULP = 2.0**-52
INF = math.inf


def between(low, high, count=120):
    return np.random.default_rng(1).uniform(low, high, count).tolist()


def magnitudes(low, high, count=120):
    return [math.exp(x) for x in between(math.log(low), math.log(high), count)]


def signed(values):
    return [x if i % 2 else -x for i, x in enumerate(values)]


def near(centre, count=20):
    return [centre + x for x in signed(magnitudes(1e-14, 0.1, count))]


def unary(name, exact, values, ulps, **options):
    return Sweep(name + "({})", exact, [(x,) for x in values], ulps * ULP, **options)


def pairs(first, second):
    return list(itertools.product(first, second))


def normal_quantile(p):
    side = 1 if p < 0.5 else -1
    return side * normal_log_quantile(mp.log(min(p, 1 - p)))


def normal_log_quantile(log_p):
    if log_p > -0.1:
        return -normal_log_quantile(mp.log(-mp.expm1(log_p)))
    z = mp.mpf(special.ndtri_exp(float(log_p)))
    for _ in range(3):
        z -= (mp.log(mp.ncdf(z)) - log_p) * mp.ncdf(z) / mp.npdf(z)
    return z


def log_gamma(x):
    return mp.loggamma(x).real


def log1m_exp(x):
    return mp.log(-mp.expm1(x)) if x > -1 else mp.log1p(-mp.exp(x))


def inv_logit(x):
    return 1 / (1 + mp.exp(-x))


SMALL = signed(magnitudes(1e-100, 1, 20))
WIDE = magnitudes(1e-300, 1e300)
UNIT = between(0, 1) + magnitudes(1e-300, 1, 40) + [1 - x for x in magnitudes(1e-15, 0.1, 20)]
ANGLES = between(-7, 7) + signed(magnitudes(1, 1e7, 60)) + SMALL + [k * math.pi / 2 for k in (1, 2, 3, 29, 9206271)]
HUGE_ANGLES = signed(magnitudes(1e6, 1e308, 60)) + [6381956970095103 * 2.0**797]
GAMMA_ARGUMENTS = between(0, 10, 200) + magnitudes(1e-100, 1e100, 60) + near(1) + near(2)

KERNELS = {
    "exponential": [
        unary("exp", mp.exp, between(-1, 1) + between(-690, 709), 1.5),
        unary("exp2", lambda x: 2**x, between(-1, 1) + between(-990, 1023), 1.5),
        unary("expm1", mp.expm1, between(-2, 2) + between(-50, 709) + SMALL, 2),
        unary("log", mp.log, between(0.5, 2) + WIDE + near(1), 1.5),
        unary("log2", lambda x: mp.log(x, 2), between(0.5, 2) + WIDE + near(1), 2),
        unary("log10", mp.log10, between(0.5, 2) + WIDE + near(1), 1),
        unary("log1p", mp.log1p, between(-1, 3) + WIDE + SMALL, 1.5),
        unary("log1m", lambda x: mp.log1p(-x), between(-3, 1) + SMALL, 1.5),
        unary("cbrt", lambda x: mp.sign(x) * mp.cbrt(abs(x)), signed(WIDE), 1),
        Sweep("pow({}, {})", mp.power, pairs(magnitudes(1e-9, 1e9, 20), between(-30, 30, 10)), 2 * ULP),
        Sweep("pow({}, {})", mp.power, pairs(between(0.5, 2, 20), between(-900, 900, 10)), 12 * ULP),
        Sweep("hypot({}, {})", mp.hypot, [(x, -1.7 * x) for x in WIDE], 1.5 * ULP),
    ],
    "logistic": [
        unary("inv_logit", inv_logit, between(-5, 5) + between(-690, 690, 40), 2.5),
        unary("log1p_exp", lambda x: mp.log1p(mp.exp(x)), between(-5, 5) + between(-690, 900), 2.5),
        unary("log_inv_logit", lambda x: -mp.log1p(mp.exp(-x)), between(-5, 5) + between(-900, 690), 2.5),
        unary("log1m_inv_logit", lambda x: -mp.log1p(mp.exp(x)), between(-5, 5) + between(-690, 900), 2.5),
        unary("logit", lambda p: mp.log(p / (1 - p)), UNIT + near(0.5), 2.5),
        unary("log1m_exp", log1m_exp, between(-3, 0) + [-x for x in magnitudes(1e-300, 690)], 2.5),
        unary("inv_cloglog", lambda x: -mp.expm1(-mp.exp(x)), between(-600, 4) + between(-4, 4), 2.5),
    ],
    "trigonometric": [
        unary("sin", mp.sin, ANGLES, 2),
        unary("cos", mp.cos, ANGLES, 2),
        unary("tan", mp.tan, ANGLES, 3.5),
        unary("sin", mp.sin, HUGE_ANGLES, 3, gradient_tolerance=None),
        unary("cos", mp.cos, HUGE_ANGLES, 3, gradient_tolerance=None),
        unary("atan", mp.atan, between(-3, 3) + signed(magnitudes(1e-20, 1e20)), 2),
        unary("asin", mp.asin, signed(UNIT), 2.5),
        unary("acos", mp.acos, between(-1, 1) + [1 - x for x in magnitudes(1e-15, 0.1, 20)], 2.5),
        Sweep("atan2({}, {})", mp.atan2, pairs(between(-3, 3, 12), signed(magnitudes(1e-9, 1e9, 12))), 2 * ULP),
        unary("sinh", mp.sinh, between(-3, 3) + between(-710, 710) + SMALL + [710.4], 2.5),
        unary("cosh", mp.cosh, between(-3, 3) + between(-710, 710) + [710.4], 2.5),
        unary("tanh", mp.tanh, between(-3, 3) + between(-400, 400, 30) + SMALL, 2.5),
        unary("asinh", mp.asinh, between(-3, 3) + signed(WIDE), 2.5),
        unary("acosh", mp.acosh, [1 + x for x in between(0, 3) + magnitudes(1e-15, 1e300)], 2.5),
        unary("atanh", mp.atanh, signed(UNIT), 2.5),
    ],
    "gamma": [
        unary("lgamma", log_gamma, GAMMA_ARGUMENTS, 4),
        unary("digamma", mp.digamma, GAMMA_ARGUMENTS + near(1.4616321449683622), 4),
        unary("trigamma", lambda x: mp.psi(1, x), GAMMA_ARGUMENTS[::3], 4),
        unary("tgamma", mp.gamma, between(-10, 10, 60) + between(-160, 170, 60) + SMALL, 16),
        Sweep("lgamma({})", log_gamma, [(x,) for x in between(-30, 0, 40) + [-1e-20]], 1e-13),
        Sweep("digamma({})", mp.digamma, [(x,) for x in between(-30, 0, 40) + [-1e-20]], 1e-13),
        Sweep("trigamma({})", lambda x: mp.psi(1, x), [(x,) for x in between(-30, 0, 10)], 1e-14),
    ],
    "error function": [
        unary("erf", mp.erf, between(-2, 2) + between(-9, 9, 40) + SMALL, 2),
        unary("erfc", mp.erfc, between(-6, 6) + between(0, 26), 4),
        unary("Phi", mp.ncdf, between(-7, 7) + between(-37, 0), 4),
        unary("inv_Phi", normal_quantile, UNIT + near(0.5), 4),
        unary("inv_erfc", lambda x: -normal_quantile(x / 2) / mp.sqrt(2), between(0, 2, 30) + UNIT[::5], 4),
    ],
}


@pytest.mark.parametrize("family", KERNELS)
def test_kernels_are_within_a_few_ulp(stanchion, family):
    assert_sweeps(stanchion, KERNELS[family])


def test_kernels_run_on_every_device(stanchion, device):
    names = {"exp", "log", "pow", "log_inv_logit", "sin", "atan", "lgamma", "Phi", "inv_Phi"}
    sweeps = [sweep for family in KERNELS.values() for sweep in family if sweep.name in names]
    assert_sweeps(stanchion, [Sweep(**{**vars(sweep), "points": sweep.points[::8]}) for sweep in sweeps], device)


def owens_t(h, a):
    return mp.quad(lambda x: mp.exp(-h * h * (1 + x * x) / 2) / (1 + x * x), [0, a]) / (2 * mp.pi)


def inv_inc_beta(a, b, p):
    start = special.betaincinv(float(a), float(b), float(p))
    return mp.findroot(lambda x: mp.betainc(a, b, 0, x, regularized=True) - p, (start, start * (1 + 1e-9)))


def lbeta(a, b):
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)


MIXED = [(-2.3,), (-0.4,), (0.6,), (2.5,), (7.2,)]
POSITIVE = [(1e-3,), (0.6,), (7.2,), (1e9,)]
BOTH = pairs([-2.3, 0.6, 7.2], [-1.1, 0.4, 3.0])
SHAPES = [1e-3, 0.7, 3.2, 60.5, 4e5, 1e12]
ORDERS = pairs([-3, 0, 1], [0.01, 1.3]) + [(4, 9.0)]
TRIPLES = [(0.3, 1.2, 0.4), (5.0, 2.0, 0.93), (40.0, 70.5, 0.05), (0.01, 3.0, 0.6)]
INCOMPLETE_GAMMA = pairs([0.01, 1.0, 3.2, 60.5], [1e-3, 0.9, 5.0, 70.0])

OTHERS = {
    "arithmetic": [
        Sweep("abs({})", abs, MIXED),
        Sweep("floor({})", mp.floor, MIXED),
        Sweep("ceil({})", mp.ceil, MIXED),
        Sweep("trunc({})", int, MIXED),
        Sweep("round({})", lambda x: mp.floor(x + 0.5), MIXED + [(0.49999999999999994,)]),
        Sweep("step({})", lambda x: x >= 0, MIXED + [(0.0,)]),
        Sweep("int_step({})", lambda x: x > 0, MIXED),
        Sweep("int_step({})", lambda n: n > 0, [(-1,), (0,), (4,)]),
        Sweep("abs({})", abs, [(-3,), (2,)]),
        Sweep("to_int(1.9 * {})", lambda n: int(1.9 * n), [(-3,), (2,)]),
        Sweep("min({}, {})", min, [(1, 2), (4, -2)]),
        Sweep("max({}, {})", max, [(1, 2), (4, -2)]),
        Sweep("fmin({}, {})", min, BOTH),
        Sweep("fmax({}, {})", max, BOTH),
        Sweep("fdim({}, {})", lambda x, y: max(x - y, 0), BOTH),
        Sweep("fmod({}, {})", lambda x, y: x - int(x / y) * y, BOTH[1::3] + [(-2.3, 1.1), (1e9, -0.7)], 1e-16),
        Sweep("fma({}, {}, {})", lambda x, y, z: x * y + z, TRIPLES),
        Sweep("ldexp({}, {})", mp.ldexp, [(0.7, 3), (-1.1, -40), (1e-300, 1000), (3.0, -990)], 0),
        Sweep("square({})", lambda x: x * x, MIXED),
        Sweep("sqrt({})", mp.sqrt, POSITIVE),
        Sweep("inv({})", lambda x: 1 / x, MIXED),
        Sweep("inv_sqrt({})", lambda x: x**-0.5, POSITIVE),
        Sweep("inv_square({})", lambda x: x**-2, MIXED),
        *[Sweep(f"pow({{}}, {y})", lambda x, y=y: x**y, POSITIVE) for y in (0, 1, 2, 3, 4, 5, -1, -2, 0.5, 1.5, -0.5)],
        Sweep("pow({}, {})", mp.power, pairs([-2.3, -1.0, 0.4], [-3, 2, 7])),
        Sweep("pow({}, {})", lambda x, n: float(mp.power(x, n)), pairs([2, 3, -7, 10], range(-15, 16)), 0, None),
        Sweep("log10(pow(10, {}))", lambda n: n, [(n,) for n in range(-22, 23)], 0),
        Sweep("cbrt({})", lambda n: round(n ** (1 / 3)), [(n**3,) for n in range(1, 200)], 0),
        Sweep("tgamma({})", lambda n: math.factorial(n - 1), [(n,) for n in range(1, 23)], 0),
        *[
            Sweep(f"{name}() * {{}}", lambda n, x=x: x, [(1,)], 0)
            for name, x in [("pi", math.pi), ("e", math.e), ("sqrt2", math.sqrt(2)), ("log2", math.log(2))]
            + [("log10", math.log(10)), ("machine_precision", ULP), ("not_a_number", math.nan)]
            + [("positive_infinity", INF), ("negative_infinity", -INF)]
        ],
    ],
    "log scale": [
        Sweep("lmultiply({}, {})", lambda x, y: x * mp.log(y), pairs([-2.3, 0.0, 7.2], [0.4, 3.0])),
        Sweep("log_sum_exp({}, {})", lambda x, y: mp.log(mp.exp(x) + mp.exp(y)), BOTH + [(3.0, 3.0), (-INF, 2.0)]),
        Sweep("log_sum_exp({}, {})", lambda x, y: mp.log(mp.exp(x) + mp.exp(y)), [(900.0, 300.0)]),
        Sweep("log_diff_exp({}, {})", lambda x, y: x + log1m_exp(y - x), [(2.0, 1.0), (1e-9, 0.0), (3.0, -INF)]),
        Sweep(
            "log_inv_logit_diff({}, {})",
            lambda x, y: mp.log(inv_logit(x) - inv_logit(y)),
            [(2.0, 1.0), (-40.0, -41.0), (60.0, 59.9), (INF, 1.0), (1.0, -INF)],
        ),
        Sweep(
            "log_mix({}, {}, {})",
            lambda theta, x, y: mp.log(theta * mp.exp(x) + (1 - theta) * mp.exp(y)),
            [(0.3, -1.0, -2.5), (0.9, -900.0, -903.0), (0.0, -1.0, -2.0), (1.0, -1.0, -2.0), (0.5, -INF, -2.0)],
        ),
        Sweep("binary_log_loss({}, {})", lambda y, p: -mp.log(p if y else 1 - p), pairs([0, 1], [1e-12, 0.3, 0.99])),
        Sweep("Phi_approx({})", lambda x: inv_logit(0.07056 * x**3 + 1.5976 * x), MIXED),
        Sweep("std_normal_qf({})", normal_quantile, [(1e-30,), (0.3,), (0.99,)]),
        Sweep(
            "std_normal_log_qf({})", normal_log_quantile, [(-x,) for x in (1e-40, 0.01, 0.69, 3.0, 779.0, 781.0, 1e9)]
        ),
    ],
    "gamma": [
        Sweep("lbeta({}, {})", lbeta, pairs(SHAPES, SHAPES), 1e-12, 1e-10),
        Sweep("beta({}, {})", mp.beta, pairs(SHAPES[:4], SHAPES[:4]), 1e-12),
        Sweep(
            "lchoose({}, {})",
            lambda n, k: -mp.log(n + 1) - lbeta(n - k + 1, k + 1),
            [(7.0, 2.0), (7.5, 6.1), (1e12, 3.0), (1e9, 4e8), (-0.5, -0.2)],
            1e-12,
        ),
        Sweep("choose({}, {})", math.comb, [(0, 0), (5, 7), (33, 16), (2147483647, 1), (65536, 2), (100, 95)], 0),
        Sweep(
            "lmgamma({}, {})",
            lambda n, x: n * (n - 1) * mp.log(mp.pi) / 4 + sum(log_gamma(x - j / 2) for j in range(n)),
            pairs([1, 2, 5], [2.7, 90.0]),
        ),
        Sweep("rising_factorial({}, {})", mp.rf, pairs([-2.3, 0.6, 7.2], [0, 1, 5])),
        Sweep("falling_factorial({}, {})", mp.ff, pairs([-2.3, 0.6, 7.2], [0, 1, 5])),
        Sweep("rising_factorial({}, {})", mp.rf, [(3, 4)], 0),
        Sweep("falling_factorial({}, {})", mp.ff, [(7, 4), (3, 5)], 0),
        Sweep("log_rising_factorial({}, {})", lambda x, n: mp.log(mp.rf(x, n)), pairs(SHAPES, [0.5, 3.0, 900.0])),
        Sweep("log_falling_factorial({}, {})", lambda x, n: mp.log(mp.ff(x, n)), pairs(SHAPES[2:], [0.5, 3.0])),
        Sweep("gamma_p({}, {})", lambda a, x: mp.gammainc(a, 0, x, regularized=True), INCOMPLETE_GAMMA),
        Sweep("gamma_q({}, {})", lambda a, x: mp.gammainc(a, x, regularized=True), INCOMPLETE_GAMMA),
        Sweep("inc_beta({}, {}, {})", lambda a, b, x: mp.betainc(a, b, 0, x, regularized=True), TRIPLES),
        Sweep("inv_inc_beta({}, {}, {})", inv_inc_beta, TRIPLES[:3]),
    ],
    "rare": [
        Sweep("bessel_first_kind({}, {})", mp.besselj, ORDERS + [(3, -2.0)]),
        Sweep("bessel_second_kind({}, {})", mp.bessely, ORDERS),
        Sweep("modified_bessel_first_kind({}, {})", mp.besseli, ORDERS + [(3, -2.0)]),
        Sweep("modified_bessel_second_kind({}, {})", mp.besselk, ORDERS),
        Sweep(
            "log_modified_bessel_first_kind({}, {})",
            lambda v, z: mp.log(mp.besseli(v, z)),
            pairs([-0.5, 0.1, 2.5, 80.0], [1e-5, 1.3, 39.0, 45.0, 2500.0, 1e7]),
        ),
        Sweep("owens_t({}, {})", owens_t, [(0.3, 0.5), (-2.0, 3.0), (4.0, -0.2)]),
        Sweep("lambert_w0({})", mp.lambertw, [(-0.36,), (0.0,), *POSITIVE]),
        Sweep("lambert_wm1({})", lambda x: mp.lambertw(x, -1).real, [(-0.36,), (-0.1,), (-1e-30,)]),
        Sweep("hypergeometric_1F0({}, {})", lambda a, z: (1 - z) ** -a, [(2.5, 0.3), (-1.2, -0.9)]),
        Sweep(
            "hypergeometric_2F1({}, {}, {}, {})",
            mp.hyp2f1,
            [(0.3, 1.2, 2.5, 0.4), (2.0, 3.5, 1.5, 0.97), (1.5, 0.2, 4.0, -9.0), (-3.0, 1.2, 2.5, 0.5)]
            + [(1.0, 2.0, 3.0, 0.0)],
        ),
        Sweep("hypergeometric_2F1({}, {}, {}, 1)", lambda *x: mp.hyp2f1(*x, 1), [(0.3, 1.2, 2.1), (0.3, 1.2, 9.0)]),
        Sweep("hypergeometric_2F1(-3, {}, {}, {})", lambda *x: mp.hyp2f1(-3, *x), [(1.2, 2.5, 7.0)]),
        Sweep("hypergeometric_3F2([{}, {}, {}], [{}, {}]', {})", mp.hyp3f2, [(0.3, 1.2, 2.0, 2.5, 1.7, -0.6)]),
        Sweep("hypergeometric_pFq([{}], [{}], {})", mp.hyp1f1, [(0.3, 1.2, 20.0), (0.3, 1.2, -60.0)]),
        Sweep("hypergeometric_pFq({{{}}}, {{{}, {}}}, {})", mp.hyp1f2, [(0.3, 1.2, 2.5, -8.0)]),
    ],
}


@pytest.mark.parametrize("family", OTHERS)
def test_values_and_gradients(stanchion, family):
    assert_sweeps(stanchion, OTHERS[family])


def test_limits_agree_with_the_c_library(stanchion):
    edges = [0.0, 5e-324, 1e-310, 1.0, 2.0, 0.5, 3.0, 709.7, 710.0, 745.0, 746.0, 1.7e308, INF]
    edges = [*edges, *[-x for x in edges[1:]], math.nan]
    same_name = "exp exp2 expm1 log log2 log10 cbrt sqrt sin cos tan sinh cosh tanh floor ceil trunc"
    one = {name: getattr(np, name) for name in same_name.split()}
    one |= {"asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "asinh": np.arcsinh}
    one |= {"erf": special.erf, "inv_logit": lambda x: np.exp(special.log_expit(x)), "logit": special.logit}
    one |= {"log_inv_logit": special.log_expit, "is_inf": np.isinf, "is_nan": np.isnan}
    two = {
        "pow": np.float_power,
        "atan2": np.arctan2,
        "hypot": np.hypot,
        "fmod": np.fmod,
        "fmin": np.fmin,
        "fmax": np.fmax,
    }
    two |= {"log_sum_exp": np.logaddexp}
    sweeps = [Sweep(name + "({})", exact, [(x,) for x in edges]) for name, exact in one.items()]
    sweeps += [Sweep(name + "({}, {})", exact, pairs(edges, edges)) for name, exact in two.items()]
    sweeps += [
        Sweep("erfc({})", math.erfc, [(x,) for x in [*edges, 27.0]]),
        Sweep("log1p({})", np.log1p, [(x,) for x in edges if not x < -1]),
        Sweep("lgamma({})", lambda x: math.lgamma(x) if 0 < abs(x) < 1 else INF, [(0.0,), (1e-310,), (-2.0,), (INF,)]),
        Sweep("inv_Phi({})", special.ndtri, [(0.0,), (5e-324,), (0.5,), (1.0,)]),
    ]
    with np.errstate(all="ignore"):
        failures = [
            f"{sweep.call.format(*point)} is {row[0]}, not {sweep.exact(*point)}"
            for sweep, rows in zip(sweeps, evaluate(stanchion, sweeps), strict=True)
            for point, row in zip(sweep.points, rows, strict=True)
            if not is_close(row[0], float(sweep.exact(*point)), 1e-14, 1e-323)
        ]
    assert not failures, "\n".join(failures)


def test_an_impossible_term_of_log_sum_exp_has_no_adjoint(stanchion):
    sweep = Sweep("log_sum_exp({}, {})", None, [(-INF, 2.0), (-INF, -INF)])
    assert evaluate(stanchion, [sweep]) == [[[2.0, 0.0, 1.0], [-INF, 0.0, 0.0]]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("log1p(x - 2)", "log1p: x is -2, but must be greater than or equal to -1"),
        ("inv_Phi(x + 1.5)", "must be in the interval [0, 1]"),
        ("choose(40, 20)", "too large for an int"),
        ("hypergeometric_2F1(1, 2, 2.5, x + 1)", "does not converge"),
        ("normal_lpdf(0 | 0, x - 1)", "normal_lpdf: Scale parameter is -1, but must be positive"),
    ],
)
def test_an_argument_outside_the_domain_is_named(stanchion, call, message):
    inputs = stanchion.inputs(f"parameters {{ real x; }} model {{ target += {call}; }}")
    assert message in stanchion.run("log-prob", *inputs, "--at", stanchion.write("at.json", [[0]])).stderr
