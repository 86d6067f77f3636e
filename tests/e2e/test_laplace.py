"""The embedded Laplace approximation, against the textbook formula in NumPy.

The reference takes the likelihood's gradient and Hessian from formulas, and differentiates the whole approximation by
a complex step, so it shares nothing with the adjoint method.
"""

import numpy as np
import pytest
from scipy import special

FUNCTIONS = """
matrix kernel(array[] real x, real alpha, real rho) { return add_diag(gp_exp_quad_cov(x, alpha, rho), 0.01); }
"""
BLOCKS = """
data { int n; int N; array[n] real x; array[N] int y; array[N] int group; vector[n] z; }
transformed data { array[N] int b; for (i in 1:N) b[i] = y[i] > 1; }
parameters { vector[4] p; }
"""
KERNEL = "kernel, (x, exp(p[1]), exp(p[2]))"
POINTS = [[0.1, -0.3, 0.4, 0.2], [-0.6, 0.5, -0.2, 0.9]]


def make_data(n=6, rows=15):
    random = np.random.default_rng(n)
    return {
        "n": n,
        "N": rows,
        "x": np.linspace(0, 4, n),
        "y": random.poisson(2, rows),
        "group": random.integers(1, n, rows),  # The last group is empty.
        "z": random.normal(0, 1.5, n),
    }


def program(model, functions="", rest=""):
    return f"functions {{ {FUNCTIONS} {functions} }} {BLOCKS} model {{ {model} }} {rest}"


def kernel(data, p):
    distance = np.subtract.outer(data["x"], data["x"]) / np.exp(p[1])
    return np.exp(2 * p[0] - 0.5 * distance**2) + 0.01 * np.eye(data["n"])


def approximate(likelihood, covariance, start=0.0):
    """The log marginal density, the mode and the posterior covariance."""
    identity = np.eye(len(covariance))
    theta = np.full(len(covariance), start, dtype=complex)
    for step in range(400):
        value, gradient, hessian = likelihood(theta)
        if step < 380:
            # A short ascent, which needs no concavity.
            damping = 2 * np.abs(hessian.real).sum(axis=1).max()
            theta += np.linalg.solve(identity + damping * covariance, covariance @ gradient - theta)
        else:
            theta += np.linalg.solve(identity - covariance @ hessian, covariance @ gradient - theta)
    curvature = identity - covariance @ hessian
    density = value - 0.5 * gradient @ theta - 0.5 * np.log(np.linalg.det(curvature))
    return density, theta.real, np.linalg.solve(curvature, covariance).real


def assert_agrees(stanchion, source, data, likelihood, covariance=kernel, start=0.0, device="cpu"):
    def density(p):
        return approximate(lambda theta: likelihood(theta, p, data), covariance(data, p), start)[0]

    for at, got in zip(POINTS, stanchion.log_prob(source, data, POINTS, device=device)["points"], strict=True):
        stepped = np.array([density(at + step) for step in 1e-30j * np.eye(len(at))])
        np.testing.assert_allclose(got["lp"], stepped[0].real, rtol=1e-10)
        np.testing.assert_allclose(got["gradient"], stepped.imag * 1e30, rtol=1e-8, atol=1e-9)


def grouped(data, value, slope, curvature):
    membership = np.eye(data["n"])[data["group"] - 1]
    return value.sum(), slope @ membership, np.diag(curvature @ membership)


def predictor(theta, p, data):
    return (theta + p[2] * data["z"])[data["group"] - 1]


def poisson(theta, p, data):
    u, y = predictor(theta, p, data), data["y"]
    return grouped(data, y * u - np.exp(u) - special.gammaln(y + 1), y - np.exp(u), -np.exp(u))


def bernoulli(theta, p, data):
    u, y = predictor(theta, p, data), data["y"] > 1
    chance = 1 / (1 + np.exp(-u))
    return grouped(data, y * u - np.log(1 + np.exp(u)), y - chance, -chance * (1 - chance))


def negative_binomial(theta, p, data, spread=0):
    u, y = predictor(theta, p, data), data["y"]
    eta = np.exp(p[3] + spread * data["z"])[data["group"] - 1]
    share = np.exp(u) / (np.exp(u) + eta)
    ways = special.loggamma(y + eta) - special.loggamma(eta) - special.gammaln(y + 1)
    value = ways + y * np.log(share) + eta * np.log(1 - share)
    return grouped(data, value, y - (y + eta) * share, -(y + eta) * share * (1 - share))


@pytest.mark.parametrize(
    ("model", "likelihood"),
    [
        (f"y ~ laplace_marginal_poisson_log(group, p[3] * z, 1, {KERNEL});", poisson),
        (f"target += laplace_marginal_bernoulli_logit_lupmf(b | group, p[3] * z, 2, {KERNEL});", bernoulli),
        (
            f"""target += laplace_marginal_tol_neg_binomial_2_log_lpmf(y | group, exp(p[4]), p[3] * z, 1, {KERNEL},
                                                                       generate_laplace_options(z));""",
            negative_binomial,
        ),
        (
            f"y ~ laplace_marginal_neg_binomial_2_log(group, exp(p[4] + z), p[3] * z, n, {KERNEL});",
            lambda *arguments: negative_binomial(*arguments, spread=1),
        ),
    ],
    ids=["poisson", "bernoulli", "negative_binomial", "dispersion_by_group"],
)
def test_built_in_likelihoods(stanchion, model, likelihood):
    assert_agrees(stanchion, program(model), make_data(), likelihood)


def test_many_latent_variables(stanchion, device):
    source = program(f"y ~ laplace_marginal_poisson_log(group, p[3] * z, 1, {KERNEL});")
    assert_agrees(stanchion, source, make_data(30, 70), poisson, device=device)


def test_nested_tuples(stanchion):
    functions = """real f(vector theta, array[] tuple(real, tuple(vector, array[] int)) t, array[] int group) {
      return neg_binomial_2_lpmf(t[2].2.2 | exp(theta + t[1].2.1)[group], t[2].1);
    }"""
    arguments = "({(1.0, (p[3] * z, group)), (exp(p[4]), (z, y))}, group)"
    source = program(f"target += laplace_marginal(f, {arguments}, 1, {KERNEL});", functions)
    assert_agrees(stanchion, source, make_data(), negative_binomial)


def test_singular_covariance(stanchion):
    functions = "matrix outer(vector v) { return v * v' + 1; }"
    model = """y ~ laplace_marginal_tol_poisson_log(group, p[3] * z, 1, outer, (z + p[1],), (z, 1e-8, 99, 3, 9, 0));"""

    def outer(data, p):
        return np.outer(data["z"] + p[0], data["z"] + p[0]) + 1

    assert_agrees(stanchion, program(model, functions), make_data(), poisson, outer)


CAUCHY = "real f(vector theta, vector z, real s) { return student_t_lpdf(z | 1, theta, s); }"


def cauchy(theta, p, data):
    r, s = data["z"] - theta, np.exp(p[3] - 1)
    q = s * s + r * r
    return np.log(s / np.pi / q).sum(), 2 * r / q, np.diag(2 * (r * r - s * s) / q**2)


def test_likelihood_that_is_not_log_concave(stanchion):
    data = make_data() | {"z": np.array([0.2, 0.4, 6, 0.1, -0.3, -7])}
    mode = approximate(lambda theta: cauchy(theta, POINTS[0], data), kernel(data, POINTS[0]))[1]
    assert cauchy(mode, POINTS[0], data)[2].max() > 0
    source = program(f"target += laplace_marginal(f, (z, exp(p[4] - 1)), 1, {KERNEL});", CAUCHY)
    assert_agrees(stanchion, source, data, cauchy)


def test_indefinite_blocks(stanchion):
    functions = """real f(vector theta, vector z, real shift) {
      real total = 0;
      for (i in 1:size(z) %/% 2) total += normal_lpdf(z[i] | theta[2 * i - 1] + shift, exp(0.5 * theta[2 * i]));
      return total;
    }"""

    def likelihood(theta, p, data):
        r, precision = data["z"][:3] - theta[::2] - p[2], np.exp(-theta[1::2])
        gradient = np.column_stack([r * precision, 0.5 * (r * r * precision - 1)]).ravel()
        hessian = sum(
            np.kron(np.diag(-precision * factor), part)
            for factor, part in [(1, [[1, 0], [0, 0]]), (r, [[0, 1], [1, 0]]), (0.5 * r * r, [[0, 0], [0, 1]])]
        )
        return -0.5 * (r * r * precision + theta[1::2] + np.log(2 * np.pi)).sum(), gradient, hessian

    source = program(f"target += laplace_marginal(f, (z, p[3]), 2, {KERNEL});", functions)
    assert_agrees(stanchion, source, make_data(), likelihood)


def test_singular_dense_hessian(stanchion):
    functions = "real f(vector theta, array[] int group, real s) { return categorical_logit_lpmf(group | s * theta); }"

    def likelihood(theta, p, data):
        counts = np.bincount(data["group"] - 1, minlength=data["n"])
        chance = np.exp(p[3] * theta) / np.exp(p[3] * theta).sum()
        hessian = data["N"] * p[3] ** 2 * (np.outer(chance, chance) - np.diag(chance))
        return counts @ np.log(chance), p[3] * (counts - data["N"] * chance), hessian

    source = program(f"target += laplace_marginal(f, (group, p[4]), n, {KERNEL});", functions)
    assert_agrees(stanchion, source, make_data(), likelihood)


def test_normal_likelihood_with_dense_algebra_is_exact(stanchion):
    functions = "real f(vector theta, vector z, matrix S) { return multi_normal_lpdf(z | theta, S); }"
    noise = "kernel(x, exp(p[3]), exp(p[4]))"
    sources = [
        program(f"target += laplace_marginal(f, (z, {noise}), n, {KERNEL});", functions),
        program(f"target += multi_normal_lpdf(z | 0 * z, {noise} + kernel(x, exp(p[1]), exp(p[2])));"),
    ]
    got, expected = (stanchion.log_prob(source, make_data(20), POINTS)["points"] for source in sources)
    for one, other in zip(got, expected, strict=True):
        np.testing.assert_allclose([one["lp"], *one["gradient"]], [other["lp"], *other["gradient"]], rtol=1e-9)


def test_steps_back_from_rejected_points(stanchion):
    functions = """real f(vector theta, array[] int y, array[] int group, vector m) {
      if (max(theta) > 9) reject("too far");
      return poisson_log_lpmf(y | (theta + m)[group]);
    }"""
    data = make_data()
    data["y"] *= 30
    source = program(f"target += laplace_marginal(f, (y, group, p[3] * z), 1, {KERNEL});", functions)
    assert_agrees(stanchion, source, data, poisson, start=4.0)


def test_draws_have_the_approximate_posterior(stanchion):
    data = make_data() | {"z": np.array([0.2, 0.4, 6, 0.1, -0.3, -7])}
    source = f"""functions {{ {FUNCTIONS} {CAUCHY} }} {BLOCKS.replace("parameters { vector[4] p; }", "")}
    generated quantities {{
      vector[n] u = laplace_latent_rng(f, (z, exp(-1)), 1, kernel, (x, 1, 1));
      vector[n] v = laplace_latent_tol_poisson_log_rng(y, group, 0 * z, 3, kernel, (x, 1, 1),
                                                       generate_laplace_options(n));
    }}"""
    fit = stanchion.sample(source, data, "--chains", 1, "--draws", 10000)
    for name, likelihood in [("u", cauchy), ("v", poisson)]:
        at = np.zeros(4)
        _, mode, covariance = approximate(lambda theta, f=likelihood, p=at: f(theta, p, data), kernel(data, at))
        draws = np.column_stack([fit[f"{name}.{i}"].ravel() for i in range(1, 7)])
        standard = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mode).T)
        np.testing.assert_allclose(standard.mean(axis=1), 0, atol=0.04)
        np.testing.assert_allclose(np.cov(standard), np.eye(6), atol=0.06)


def test_mode_and_cholesky_factor(stanchion):
    data = make_data() | {"z": np.array([0.2, 0.4, 6, 0.1, -0.3, -7])}
    call = "laplace_latent_solve(f, (z, exp(-1)), 2, kernel, (x, 1 + 0 * p[1], 1))"
    rest = f"generated quantities {{ vector[n] mode; matrix[n, n] L; (mode, L) = {call}; }}"
    fit = stanchion.sample(program("p ~ std_normal();", CAUCHY, rest), data, "--chains", 1, "--draws", 5)
    at = np.zeros(4)
    _, mode, covariance = approximate(lambda theta: cauchy(theta, at, data), kernel(data, at))
    expected = np.concatenate([mode, np.linalg.cholesky(covariance).ravel(order="F")])
    np.testing.assert_allclose(fit.draws[0, 0, fit.names.index("mode.1") :], expected, rtol=1e-7, atol=1e-9)
    in_model = stanchion.inputs(program(f"target += {call}.1;", CAUCHY), data)
    assert "an argument of 'laplace_latent_solve'" in stanchion.fail("sample", *in_model, "--output", "fit")


@pytest.mark.parametrize(
    ("body", "settings", "message"),
    [
        ("-square(sum(theta) - 1)", "1, K, (0 * z, 1e-8, 99, 1, 9, 1)", "elements outside such blocks"),
        ("-sum(exp(theta))", "4, K, (0 * z, 1e-8, 99, 1, 9, 1)", "divide the number of latent variables, 6"),
        ("-sum(exp(theta))", "1, K, (0 * z, 1e-8, 1, 1, 9, 1)", "not found in max_num_steps = 1"),
        ("-sum(exp(theta))", "1, K, (0 * z, 1e-8, 99, 4, 9, 1)", "The solver is 4"),
        ("-sum(exp(theta))", "1, K, (z[2:], 1e-8, 99, 1, 9, 1)", "the size of the initial guess"),
        ("1e4 * dot_self(theta)", "1, K, (0 * z, 1e-8, 99, 1, 9, 1)", "not a maximum"),
        ("sum(log(theta))", "1, K, (0 * z, 1e-8, 99, 1, 9, 1)", "not finite at the initial guess"),
        ("normal_lpdf(1 | 0, theta)", "1, K, (0 * z, 1e-8, 99, 1, 9, 1)", "Scale parameter is 0"),
        ("inv_inc_beta(1, 2, inv_logit(theta[1]))", "1, K, (z, 1e-8, 99, 1, 9, 1)", "third derivatives of this call"),
        ("eigenvalues_sym(theta * theta')[6]", "6, K, (z, 1e-8, 99, 1, 9, 1)", "third derivatives of this call"),
        ("size(theta) > 1 ? f(theta[2:], s) : -square(theta[1])", "1, K, (z, 1e-8, 99, 1, 9, 1)", "third derivatives"),
    ],
)
def test_failures_are_explained(stanchion, body, settings, message):
    functions = f"real f(vector theta, real s) {{ return {body}; }}"
    source = program(f"target += laplace_marginal_tol(f, (p[3],), {settings.replace('K', KERNEL)});", functions)
    assert message in stanchion.fail("sample", *stanchion.inputs(source, make_data()), "--chains", 1, "--output", "fit")


def test_sizes_known_only_at_run_time(stanchion):
    functions = "real f(vector theta, array[] int y, vector m) { return poisson_log_lpmf(y | theta + m); }"
    term = "target += laplace_marginal(f, (y[:k], p[3] * z[:k]), 1, kernel, (x[:k], exp(p[1]), exp(p[2])));"
    data = make_data(12)
    got = stanchion.log_prob(program(f"for (k in 1:n) {term}", functions), data, POINTS[:1])["points"][0]

    def density(p):
        parts = [{"n": k, "group": np.arange(1, k + 1)} | {key: data[key][:k] for key in "xyz"} for k in range(1, 13)]
        return sum(approximate(lambda theta, d=part: poisson(theta, p, d), kernel(part, p))[0] for part in parts)

    direction = np.array([1, -2, 3, 0])
    stepped = density(POINTS[0] + 1e-30j * direction)
    np.testing.assert_allclose([got["lp"], got["gradient"] @ direction], [stepped.real, stepped.imag * 1e30], rtol=1e-9)
