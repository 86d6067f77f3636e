"""Densities and random draws of the multivariate and categorical distributions."""

import itertools
import json

import multivariate_behaviour as behaviour
import numpy as np
import pytest
from container_cases import check_cases, check_constant_cases
from numpy.linalg import inv
from scipy import special, stats


def normal(y, mu, Sigma):
    return np.sum(stats.multivariate_normal(np.zeros(len(Sigma)), Sigma).logpdf(y - mu))


def student(y, nu, mu, Sigma):
    return np.sum(stats.multivariate_t(shape=Sigma, df=nu).logpdf(y - mu))


NORMALS = {
    "multi_normal_lpdf(u | r, S)": lambda u, r, S: normal(u, r, S),
    "multi_normal_lpdf(us | rs, S)": lambda us, rs, S: normal(us, rs, S),
    "multi_normal_cholesky_lpdf(r | us, L)": lambda r, us, L: normal(r, us, L @ L.T),
    "multi_normal_cholesky_lpdf(u | v, cholesky_decompose(W))": lambda u, v, W: normal(u, v, W),
    "multi_normal_cholesky_lpdf(append_array(us, append_array(us, us)) | v, L)": (
        lambda us, v, L: 3 * normal(us, v, L @ L.T)
    ),
    "multi_normal_prec_lpdf(rs | u, S)": lambda rs, u, S: normal(rs, u, inv(S)),
    "multi_student_t_lpdf(us | p, r, S)": lambda us, p, r, S: student(us, p, r, S),
    "multi_student_t_cholesky_lpdf(u | p, v, L)": lambda u, p, v, L: student(u, p, v, L @ L.T),
    "multi_gp_lpdf(A | W, exp(u))": lambda A, W, u: sum(normal(A[d], 0, W / np.exp(u[d])) for d in range(len(u))),
    "multi_gp_cholesky_lpdf(A | L, exp(u))": (
        lambda A, L, u: sum(normal(A[d], 0, L @ L.T / np.exp(u[d])) for d in range(len(u)))
    ),
}


def factor_jacobian(L):
    """Of the map from L to L L'."""
    return len(L) * np.log(2) + np.arange(len(L), 0, -1) @ np.log(np.diag(L))


def correlation(S):
    return S / np.sqrt(np.outer(np.diag(S), np.diag(S)))


def lkj(Omega, eta):
    """The constant is equation 16 of Lewandowski, Kurowicka and Joe (2009)."""
    rest = np.arange(1, len(Omega))
    shapes = eta + (rest - 1) / 2
    constant = rest @ ((2 * eta - 2 + rest) * np.log(2) + special.betaln(shapes, shapes))
    return (eta - 1) * np.linalg.slogdet(Omega)[1] - constant


def lkj_cholesky(Omega, eta):
    return lkj(Omega, eta) + np.arange(len(Omega))[::-1] @ np.log(np.diag(np.linalg.cholesky(Omega)))


CORRELATION = "quad_form_diag(S, inv_sqrt(diagonal(S)))"
MATRICES = {
    "wishart_lpdf(W | n + p, S)": lambda W, n, p, S: stats.wishart.logpdf(W, n + p, S),
    "inv_wishart_lpdf(W | n + p, S)": lambda W, n, p, S: stats.invwishart.logpdf(W, n + p, S),
    "wishart_cholesky_lpdf(L | n + p, cholesky_decompose(S))": (
        lambda L, n, p, S: stats.wishart.logpdf(L @ L.T, n + p, S) + factor_jacobian(L)
    ),
    "inv_wishart_cholesky_lpdf(L | n + p, cholesky_decompose(S))": (
        lambda L, n, p, S: stats.invwishart.logpdf(L @ L.T, n + p, S) + factor_jacobian(L)
    ),
    f"lkj_corr_lpdf({CORRELATION} | p)": lambda S, p: lkj(correlation(S), p),
    f"lkj_corr_cholesky_lpdf(cholesky_decompose({CORRELATION}) | p)": lambda S, p: lkj_cholesky(correlation(S), p),
    "lkj_cov_lpdf(S | u, exp(v), p)": lambda S, u, v, p: (
        lkj(correlation(S), p) + stats.lognorm.logpdf(np.sqrt(np.diag(S)), np.exp(v), scale=np.exp(u)).sum()
    ),
}


def ordinal(family, ys, etas, cuts):
    """The log mass, from the tail on which the location is not."""
    total = 0
    for y, eta, c in zip(ys, etas, itertools.cycle(np.atleast_2d(cuts))):
        low, high = np.r_[-np.inf, c, np.inf][y - 1 : y + 1] - eta
        if low > 0:
            low, high = -high, -low
        total += family.logcdf(high) + np.log1p(-np.exp(family.logcdf(low) - family.logcdf(high)))
    return total


def categorical(ys, log_odds):
    return sum(special.log_softmax(row)[y - 1] for y, row in zip(ys, itertools.cycle(np.atleast_2d(log_odds))))


COUNTS = [3, 0, 1, 5]
CATEGORIES = {
    "categorical_lpmf(2 | theta) + categorical_lpmf(ks | theta)": lambda ks, u: categorical([2, *ks], u),
    "categorical_logit_lpmf(2 | u) + categorical_logit_lpmf(ks | u)": lambda ks, u: categorical([2, *ks], u),
    "categorical_logit_glm_lpmf(ks | X, u, A)": lambda ks, X, u, A: categorical(ks, X @ A + u),
    "categorical_logit_glm_lpmf(3 | X, u, A)": lambda X, u, A: categorical([3] * 6, X @ A + u),
    "categorical_logit_glm_lpmf(ks | r, u, A) + categorical_logit_glm_lpmf(3 | r, u, A)": (
        lambda ks, r, u, A: categorical([3, *ks], r @ A + u)
    ),
    "multinomial_lpmf({3, 0, 1, 5} | theta)": lambda theta: stats.multinomial.logpmf(COUNTS, 9, theta),
    "multinomial_logit_lpmf({3, 0, 1, 5} | u)": lambda theta: stats.multinomial.logpmf(COUNTS, 9, theta),
    "dirichlet_multinomial_lpmf({3, 0, 1, 5} | exp(u))": (
        lambda u: np.log(special.binom(np.exp(u) + COUNTS - 1, COUNTS).prod() / special.binom(np.exp(u).sum() + 8, 9))
    ),
    "dirichlet_lpdf(theta | exp(rs))": lambda theta, rs: sum(stats.dirichlet.logpdf(theta, np.exp(r)) for r in rs),
    "dirichlet_lpdf({theta, reverse(theta)} | exp(r))": (
        lambda theta, r: sum(stats.dirichlet.logpdf(t, np.exp(r)) for t in (theta, theta[::-1]))
    ),
    "ordered_logistic_lpmf(2 | x, c)": lambda x, c: ordinal(stats.logistic, [2], [x], c),
    "ordered_logistic_lpmf({1, 2, 3, 4} | 40 * u, c)": lambda u, c: ordinal(stats.logistic, [1, 2, 3, 4], 40 * u, c),
    "ordered_logistic_lpmf({3, 4} | u[1:2], {c, 2 * c})": lambda u, c: ordinal(stats.logistic, [3, 4], u, [c, 2 * c]),
    "ordered_logistic_glm_lpmf(ks | X, u, c) + ordered_logistic_glm_lpmf(4 | X, u, c)": (
        lambda ks, X, u, c: ordinal(stats.logistic, [*ks, *[4] * 6], np.tile(X @ u, 2), c)
    ),
    "ordered_logistic_glm_lpmf(ks | r, u, c) + ordered_logistic_glm_lpmf(3 | r, u, c)": (
        lambda ks, r, u, c: ordinal(stats.logistic, [3, *ks], [r @ u] * 7, c)
    ),
    "ordered_probit_lpmf(2 | x, c) + ordered_probit_lpmf(ks | x, c)": (
        lambda ks, x, c: ordinal(stats.norm, [2, *ks], [x] * 7, c)
    ),
    "ordered_probit_lpmf({1, 2, 3, 4} | 40 * u, c)": lambda u, c: ordinal(stats.norm, [1, 2, 3, 4], 40 * u, c),
    "ordered_probit_lpmf({3, 4} | u[1:2], {c, 2 * c})": lambda u, c: ordinal(stats.norm, [3, 4], u, [c, 2 * c]),
}


def path_weights(log_omegas, Gamma, rho):
    """The joint probability of each path of hidden states, and the observations."""
    states, steps = log_omegas.shape
    return {
        path: rho[path[0]] * np.prod(Gamma[path[:-1], path[1:]]) * np.exp(log_omegas[path, range(steps)].sum())
        for path in itertools.product(range(states), repeat=steps)
    }


def state_probabilities(log_omegas, Gamma, rho):
    table = np.zeros(log_omegas.shape)
    for path, weight in path_weights(log_omegas, Gamma, rho).items():
        table[path, range(len(path))] += weight
    return table / table.sum(0)


def dlm(y, F, G, V, W, m0, C0):
    """All observations together are a linear map of the first state and the disturbances."""
    n, steps = len(G), y.shape[1]
    powers = [np.linalg.matrix_power(G, k) for k in range(steps + 1)]
    blocks = [[F.T @ powers[t - s] * (s <= t) for s in range(steps + 1)] for t in range(1, steps + 1)]
    M = np.block(blocks)
    sources = np.kron(np.eye(steps + 1), W)
    sources[:n, :n] = C0
    return normal(y.ravel("F"), M[:, :n] @ m0, M @ sources @ M.T + np.kron(np.eye(steps), V))


TRANSITIONS = "diag_pre_multiply(inv(exp(B) * ones_vector(n)), exp(B))"
STATE_SPACES = {
    f"hmm_marginal(A - 1000, {TRANSITIONS}, theta) + 4000": (
        lambda A, B, theta: np.log(sum(path_weights(A, special.softmax(B, 1), theta).values()))
    ),
    "gaussian_dlm_obs_lpdf(X[1:2] | Y[1:4, 1:2], A / 2, S[1:2, 1:2], W, u, S)": (
        lambda X, Y, A, S, W, u: dlm(X[:2], Y[:4, :2], A / 2, S[:2, :2], W, u, S)
    ),
    "gaussian_dlm_obs_lpdf(X[1:2] | Y[1:4, 1:2], A / 2, [p, q]', v * v', u, S)": (
        lambda X, Y, A, S, p, q, u, v: dlm(X[:2], Y[:4, :2], A / 2, np.diag([p, q]), np.outer(v, v), u, S)
    ),
}


@pytest.mark.parametrize("n", [3, 14])
def test_normal_and_student_densities(stanchion, n):
    check_cases(stanchion, NORMALS, n)


@pytest.mark.parametrize("n", [3, 14])
def test_densities_of_matrices(stanchion, n):
    check_cases(stanchion, MATRICES, n)


def test_densities_of_categories(stanchion):
    check_cases(stanchion, CATEGORIES, n=4)


def test_state_space_models(stanchion):
    check_cases(stanchion, STATE_SPACES, n=4)
    smoothed = {
        f"hmm_hidden_state_prob(A, {TRANSITIONS}, theta)": (
            lambda A, B, theta: state_probabilities(A, special.softmax(B, 1), theta)
        )
    }
    check_constant_cases(stanchion, smoothed, n=4)


def test_dropped_constants_and_rejections_agree_with_stan(stanchion):
    recorded = json.loads(behaviour.RECORD.read_text())
    trials = behaviour.trials()
    points = [behaviour.densities_point(k) for k in range(len(trials) + 1)]
    first, *others = stanchion.log_prob(behaviour.densities_program(), None, points)["points"]
    assert dict(zip(behaviour.dropping_calls(), first["gradient"][2:], strict=True)) == pytest.approx(recorded["kept"])
    different = [
        (*trial, verdict)
        for trial, answer, verdict in zip(trials, others, recorded["rejected"], strict=True)
        if ("rejected" in answer) != (verdict == "r")
    ]
    assert not different, "\n".join(map(str, different))


SIGMA = np.array([[2, 0.6, -0.8], [0.6, 1.5, 0.2], [-0.8, 0.2, 3]])
MU, THETA, CUTS = np.array([1, -2, 0.5]), np.array([0.2, 0.3, 0.5]), np.array([-1, 0.5, 2])
AXIS = np.array([1, -2, 1.5])
SCALE = AXIS @ SIGMA @ AXIS
GAMMA = np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8], [0.3, 0.4, 0.3]])


def masses(probabilities):
    return stats.rv_discrete(values=(np.arange(len(probabilities)) + 1, probabilities / np.sum(probabilities)))


def ordinal_masses(family):
    return masses(np.diff(family.cdf(np.r_[-np.inf, CUTS, np.inf] - 0.3)))


def path_number(states):
    return f"dot_product(to_vector({states}) - 1, [9, 3, 1]) + 1"


# A statistic of one draw, and its exact distribution.
DRAWS = {
    "axis' * multi_normal_rng(mu, S)": stats.norm(AXIS @ MU, SCALE**0.5),
    "axis' * multi_normal_rng({-mu', mu'}, S)[2]": stats.norm(AXIS @ MU, SCALE**0.5),
    "axis' * multi_normal_cholesky_rng({-mu, mu}, L)[2]": stats.norm(AXIS @ MU, SCALE**0.5),
    "axis' * multi_student_t_rng(3, mu', S)": stats.t(3, AXIS @ MU, SCALE**0.5),
    "axis' * multi_student_t_cholesky_rng(3, {mu}, L)[1]": stats.t(3, AXIS @ MU, SCALE**0.5),
    "quad_form(wishart_rng(4.5, S), axis)": stats.chi2(4.5, scale=SCALE),
    "dot_self(axis' * wishart_cholesky_rng(4.5, L))": stats.chi2(4.5, scale=SCALE),
    "quad_form(inv_wishart_rng(4.5, S), axis)": stats.invgamma(1.25, scale=SCALE / 2),
    "dot_self(axis' * inv_wishart_cholesky_rng(4.5, L))": stats.invgamma(1.25, scale=SCALE / 2),
    "lkj_corr_rng(4, 0.7)[4, 3]": stats.beta(1.7, 1.7, -1, 2),
    "lkj_corr_cholesky_rng(4, 2)[3, 1]": stats.beta(3, 3, -1, 2),
    "dirichlet_rng(theta)[2]": stats.beta(0.3, 0.7),
    "categorical_rng(theta)": masses(THETA),
    "categorical_logit_rng(mu)": masses(np.exp(MU)),
    "ordered_logistic_rng(0.3, cuts)": ordinal_masses(stats.logistic),
    "ordered_probit_rng(0.3, cuts)": ordinal_masses(stats.norm),
    "multinomial_rng(theta, 12)[2]": stats.binom(12, 0.3),
    "multinomial_logit_rng(log(theta) + 1, 12)[3]": stats.binom(12, 0.5),
    "dirichlet_multinomial_rng(4 * theta, 12)[2]": stats.betabinom(12, 1.2, 2.8),
    path_number("hmm_latent_rng(S / 3, Gamma, theta)"): masses(list(path_weights(SIGMA / 3, GAMMA, THETA).values())),
}


def test_draws_have_their_distributions(stanchion):
    statistics = "".join(f"real draw{k} = {text};\n" for k, text in enumerate(DRAWS))
    program = f"""
      data {{ matrix[3, 3] S, Gamma; vector[3] mu, theta, cuts, axis; }}
      transformed data {{ matrix[3, 3] L = cholesky_decompose(S); }}
      generated quantities {{ {statistics} }}"""
    data = {"S": SIGMA, "Gamma": GAMMA, "mu": MU, "theta": THETA, "cuts": CUTS, "axis": AXIS}
    fit = stanchion.sample(program, data, "--chains", 1, "--draws", 10000)
    random = np.random.default_rng(1)
    for k, (text, law) in enumerate(DRAWS.items()):
        draws = fit[f"draw{k}"].ravel()
        # A discrete draw is spread over its step of the cdf, which makes it uniform too.
        steps = law.pmf(draws) * random.random(len(draws)) if hasattr(law, "pmf") else 0
        assert stats.kstest(law.cdf(draws) - steps, "uniform").pvalue > 1e-4, text
