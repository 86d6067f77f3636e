"""The univariate distributions: their values, gradients, dropped constants, checks and random numbers."""

import json
import math

import mpmath as mp
import numpy as np
import pytest
import stan_behaviour
from scalar_sweep import Sweep, assert_sweeps, evaluate
from scipy import special, stats
from univariate import FAMILIES, HALF_LINE, wiener

GROUPS = [FAMILIES[k : k + 6] for k in range(0, len(FAMILIES), 6)]


@pytest.mark.parametrize("families", GROUPS, ids=lambda families: "-".join(family.name for family in families))
def test_tails_hold(stanchion, families):
    sweeps = [
        Sweep(
            family.call(suffix),
            lambda *x, family=family, suffix=suffix: family.exact(suffix, *x),
            family.points(suffix),
            gradient_floor=family.gradient_floor,
        )
        for family in families
        for suffix in family.suffixes
    ]
    assert_sweeps(stanchion, sweeps)


def test_tails_at_the_lower_end_have_no_derivative(stanchion):
    positive = [
        family for family in FAMILIES if family.values is HALF_LINE and family.name not in ("frechet", "pareto_type_2")
    ]
    sweeps = [Sweep(family.call("cdf"), None, [(0.0, *family.parameters[0])]) for family in positive]
    sweeps += [Sweep("beta_lccdf({} | {}, {})", None, [(0.0, 2.5, 1.3)])]
    assert {x for [row] in evaluate(stanchion, sweeps) for x in row} == {0}


def wiener_ccdf(y, a, tau, beta, delta):
    """By the series for large times."""
    t, w = y - tau, 1 - beta
    return mp.exp(delta * a * w - delta**2 * t / 2) * mp.fsum(
        2
        * mp.pi
        * k
        * mp.sinpi(k * w)
        / ((a * delta) ** 2 + (k * mp.pi) ** 2)
        * mp.exp(-((k * mp.pi / a) ** 2) * t / 2)
        for k in range(1, 80)
    )


def wiener_cdf(y, a, tau, beta, delta):
    return mp.expm1(-2 * delta * a * beta) / mp.expm1(-2 * delta * a) - wiener_ccdf(y, a, tau, beta, delta)


def test_wiener_cdfs_and_varying_drift(stanchion):
    points = [(y, *rest) for y in (0.25, 0.9, 3.0) for rest in [(1.5, 0.2, 0.4, 0.7), (2.5, 0.1, 0.9, -3.0)]]
    five = "({}, {}, {}, {}, {}"
    sweeps = [
        Sweep("wiener_lpdf({} | {}, {}, {}, {}, {})", lambda *x: mp.log(wiener(*x)), [(*x, 0.8) for x in points]),
        Sweep(f"wiener_lcdf_unnorm{five})", lambda *x: mp.log(wiener_cdf(*x)), points[:4]),
        Sweep(f"wiener_lccdf_unnorm{five}, 1e-8)", lambda *x: mp.log(wiener_ccdf(*x)), points),
    ]
    assert_sweeps(stanchion, sweeps)


def test_the_full_wiener_model_averages_the_plain_one(stanchion):
    y, a, tau, beta, delta, sv, sw, st = 0.9, 1.5, 0.2, 0.4, 0.7, 0.8, 0.3, 0.25
    nodes, weights = special.roots_sh_legendre(7)
    drifts = np.arange(-8, 8.5, 0.5)
    drift_weights = stats.norm.pdf(drifts)
    grid = [(y, a, tau + st * s, beta + sw * (w - 0.5), delta + sv * v) for s in nodes for w in nodes for v in drifts]
    shares = np.einsum("i,j,k->ijk", weights, weights, drift_weights / drift_weights.sum()).ravel()
    spreads = np.array([(v, w - 0.5, s) for s in nodes for w in nodes for v in drifts])
    names = ["wiener_lpdf({} |", "wiener_lcdf_unnorm({},", "wiener_lccdf_unnorm({},"]
    sweeps = [Sweep(name + " {}, {}, {}, {})", None, grid) for name in names]
    sweeps += [Sweep(name + " {}," * 7 + " 1e-6)", None, [(y, a, tau, beta, delta, sv, sw, st)]) for name in names]
    results = [np.array(rows) for rows in evaluate(stanchion, sweeps)]
    for plain, [full] in zip(results[:3], results[3:], strict=True):
        parts = shares * np.exp(plain[:, 0])
        slopes = np.hstack([plain[:, 1:], plain[:, [5, 4, 3]] * spreads])
        assert full == pytest.approx([math.log(parts.sum()), *(parts @ slopes / parts.sum())], rel=1e-9)


def test_constants_are_dropped_as_in_stan(stanchion):
    program, calls = stan_behaviour.constants_program()
    [point] = stanchion.log_prob(program, None, [[0.0] * len(calls)])["points"]
    expected = json.loads(stan_behaviour.RECORD.read_text())["values"]
    assert dict(zip(calls, point["gradient"], strict=True)) == pytest.approx(expected, rel=1e-11)


def test_arguments_are_rejected_as_in_stan(stanchion):
    rejected = {}
    # Explaining a rejection takes time in proportion to the program, so each family gets its own.
    for family in FAMILIES:
        program, trials = stan_behaviour.rejections_program("parameters", [family])
        points = [x for tried in trials.values() for x in tried]
        results = iter(stanchion.log_prob(program, None, points)["points"] if points else [])
        rejected |= {
            name: "".join("r" if "rejected" in next(results) else "." for _ in trials[name]) for name in trials
        }
    expected = json.loads(stan_behaviour.RECORD.read_text())["rejected"]
    # Stan refuses beta = 1 here, because its series does not converge there.
    expected |= dict.fromkeys(
        ["beta_binomial_cdf", "beta_binomial_lcdf", "beta_binomial_lccdf"], expected["beta_binomial_lpmf"]
    )
    assert rejected == expected


def skew_laplace(mu, sigma, tau):
    return stats.laplace_asymmetric(math.sqrt(tau / (1 - tau)), mu, sigma / (2 * math.sqrt(tau * (1 - tau))))


def beta_neg_binomial(r, a, b):
    n = np.arange(5000)
    return stats.rv_discrete(values=(n, special.binom(n + r - 1, n) * special.beta(a + r, b + n) / special.beta(a, b)))


DRAWS = {
    "normal_rng(0.3, 1.7)": stats.norm(0.3, 1.7),
    "std_normal_rng()": stats.norm(),
    "lognormal_rng(0.3, 0.7)": stats.lognorm(0.7, scale=math.exp(0.3)),
    "skew_normal_rng(0.3, 1.7, -3)": stats.skewnorm(-3, 0.3, 1.7),
    "exp_mod_normal_rng(0.3, 2, 0.25)": stats.exponnorm(2, 0.3, 2),
    "student_t_rng(1.5, 0.3, 1.7)": stats.t(1.5, 0.3, 1.7),
    "cauchy_rng(0.3, 1.7)": stats.cauchy(0.3, 1.7),
    "double_exponential_rng(0.3, 1.7)": stats.laplace(0.3, 1.7),
    "skew_double_exponential_rng(0.3, 1.7, 0.2)": skew_laplace(0.3, 1.7, 0.2),
    "logistic_rng(0.3, 1.7)": stats.logistic(0.3, 1.7),
    "loglogistic_rng(2, 3)": stats.fisk(3, scale=2),
    "gumbel_rng(0.3, 1.7)": stats.gumbel_r(0.3, 1.7),
    "weibull_rng(2.5, 3)": stats.weibull_min(2.5, scale=3),
    "frechet_rng(2.5, 3)": stats.invweibull(2.5, scale=3),
    "rayleigh_rng(3)": stats.rayleigh(scale=3),
    "exponential_rng(4)": stats.expon(scale=0.25),
    "gamma_rng(0.05, 4)": stats.gamma(0.05, scale=0.25),
    "gamma_rng(1, 4)": stats.gamma(1, scale=0.25),
    "gamma_rng(1e6, 4)": stats.gamma(1e6, scale=0.25),
    "inv_gamma_rng(2.5, 4)": stats.invgamma(2.5, scale=4),
    "chi_square_rng(3)": stats.chi2(3),
    "inv_chi_square_rng(3)": stats.invgamma(1.5, scale=0.5),
    "scaled_inv_chi_square_rng(3, 2)": stats.invgamma(1.5, scale=6),
    "pareto_rng(2, 3)": stats.pareto(3, scale=2),
    "pareto_type_2_rng(1, 2, 3)": stats.lomax(3, 1, 2),
    "beta_rng(0.2, 3)": stats.beta(0.2, 3),
    "beta_proportion_rng(0.25, 8)": stats.beta(2, 6),
    "uniform_rng(-1, 3)": stats.uniform(-1, 4),
    "von_mises_rng(1, 0)": stats.uniform(1 - math.pi, 2 * math.pi),
    "von_mises_rng(-1, 1.5)": stats.vonmises(1.5, 2 * math.pi - 1),
    "von_mises_rng(1, 1e6)": stats.vonmises(1e6, 1),
    "bernoulli_rng(0.3)": stats.bernoulli(0.3),
    "bernoulli_logit_rng(1)": stats.bernoulli(special.expit(1)),
    "bernoulli_logit_glm_rng([[1, 2]], [0.5]', [1, -1]')[1]": stats.bernoulli(special.expit(-0.5)),
    "binomial_rng(12, 0.8)": stats.binom(12, 0.8),
    "binomial_rng(150, 0.45)": stats.binom(150, 0.45),
    "binomial_rng(1000000000, 0.001)": stats.binom(10**9, 0.001),
    "beta_binomial_rng(200, 2, 3)": stats.betabinom(200, 2, 3),
    "hypergeometric_rng(9, 12, 20)": stats.hypergeom(32, 12, 9),
    "hypergeometric_rng(25, 12, 20)": stats.hypergeom(32, 12, 25),
    "discrete_range_rng(-2, 7)": stats.randint(-2, 8),
    "poisson_rng(2.5)": stats.poisson(2.5),
    "poisson_rng(10)": stats.poisson(10),
    "poisson_log_rng(15)": stats.poisson(math.exp(15)),
    "neg_binomial_rng(2.5, 0.25)": stats.nbinom(2.5, 0.2),
    "neg_binomial_2_rng(6, 2)": stats.nbinom(2, 0.25),
    "neg_binomial_2_log_rng(log(6), 2)": stats.nbinom(2, 0.25),
    "beta_neg_binomial_rng(3, 6, 4)": beta_neg_binomial(3, 6, 4),
    "yule_simon_rng(3)": stats.yulesimon(3),
}


def test_draws_follow_their_distributions(stanchion):
    count = 20000
    body = "".join(f"for (i in 1:{count}) draws[i, {k}] = {call};\n" for k, call in enumerate(DRAWS, 1))
    size = f"[{count}, {len(DRAWS)}]"
    program = f"""
        transformed data {{ matrix{size} draws; {body} }}
        parameters {{ matrix{size} w; }}
        model {{ target += sum(w .* draws); }}"""
    [point] = stanchion.log_prob(program, None, [[0] * (count * len(DRAWS))])["points"]
    jitter = np.random.default_rng(1).uniform(size=count)
    unlikely = {}
    for (call, law), draws in zip(DRAWS.items(), np.reshape(point["gradient"], (-1, count)), strict=True):
        values, places = np.unique(draws, return_inverse=True)
        ranks = law.cdf(values)[places]
        if hasattr(law, "pmf"):
            ranks -= jitter * law.pmf(values)[places]
        if not (p := stats.kstest(ranks, "uniform").pvalue) > 1e-4:
            unlikely[call] = p
    assert not unlikely
