"""Each optimisation is seen to happen in the finished IR, and to change no answer."""

import re

import mpmath
import numpy as np
import pytest

ROWS = 600
HEAD = """data { int N; matrix[N, 10] X; vector[N] y; array[N] int k; array[N] int g; }
          parameters { vector[10] beta; vector[4] a; real<lower=0> s; }"""


def simulate():
    rng = np.random.default_rng(1)
    return {
        "N": ROWS,
        "X": rng.normal(size=(ROWS, 10)),
        "y": rng.normal(size=ROWS),
        "k": rng.integers(0, 2, ROWS),
        "g": rng.integers(1, 5, ROWS),
    }


def optimized(stanchion, model):
    return optimized_program(stanchion, f"{HEAD} model {{ {model} }}", simulate(), 15)


def optimized_program(stanchion, program, data, coordinates):
    """The gradient's IR, once its answers have matched those of unoptimised code."""
    points = np.random.default_rng(2).normal(0, 0.5, (2, coordinates))
    stanchion.environment["STANCHION_OPTIMIZE"] = "0"
    expected = stanchion.log_prob(program, data, points)["points"]
    stanchion.environment["STANCHION_OPTIMIZE"] = "1"
    for got, want in zip(stanchion.log_prob(program, data, points)["points"], expected, strict=True):
        assert got["lp"] == pytest.approx(want["lp"], rel=1e-12)
        assert got["gradient"] == pytest.approx(want["gradient"], rel=1e-10, abs=1e-10)
    stanchion.environment["STANCHION_DUMP"] = "ir"
    inputs = stanchion.inputs(program, data)
    return stanchion.run("log-prob", *inputs, "--at", stanchion.write("none.json", []), "--device", "cpu").stderr


def row_loops(ir):
    return re.findall(rf"for\({ROWS}\)( parallel)?", ir)


@pytest.mark.parametrize(
    "model",
    [
        "k ~ bernoulli_logit_glm(X, a[g], beta);",
        "for (n in 1:N) k[n] ~ bernoulli_logit(a[g[n]] + X[n] * beta);",
        "vector[N] eta = X * beta; for (n in 1:N) eta[n] += a[g[n]]; target += poisson_log_lpmf(k | eta);",
        """real total = 0; real eta;
           for (n in 1:N) { eta = X[n] * beta; total = total + (k[n] ? log_inv_logit(eta) : -exp(eta)); }
           target += total / 2;""",
        """vector[10] scratch;
           for (n in 1:N) { for (j in 1:10) scratch[j] = X[n, j] * beta[j]; target += log_sum_exp(scratch); }""",
    ],
)
def test_value_and_gradient_take_one_pass_with_no_array_of_rows_and_no_index_check(stanchion, model):
    ir = optimized(stanchion, model)
    assert row_loops(ir) == [" parallel"]
    assert f"alloc real({ROWS}" not in ir
    assert not re.search(r"check\(.*number=1", ir)


def test_a_function_of_a_sum_takes_two_passes(stanchion):
    assert len(row_loops(optimized(stanchion, "target += -square(sum(tanh(X * beta)));"))) == 2


def test_what_depends_on_data_alone_is_done_ahead(stanchion):
    ir = optimized(stanchion, "for (n in 1:N) target += tanh(lgamma(5 + y[n]) * X[n] * beta) * sd(y);")
    assert "lgamma" not in ir
    assert len(row_loops(ir)) == 1


@pytest.mark.parametrize(
    ("model", "most_rows"),
    [
        ("k ~ bernoulli_logit(a[g]);", 10),
        ("y ~ normal(X * beta, s);", 12),
        ("target += lognormal_lpdf(exp(y) | a[g] + X * beta, s * exp(a[g]));", 48),
        ("for (n in 1:N) { y[n] ~ normal(X[n, 1] * a[g[n]], s); k[n] ~ bernoulli_logit(beta[g[n]]); }", 24),
    ],
)
def test_rows_are_compressed(stanchion, model, most_rows):
    assert max(map(int, re.findall(r"for\((\d+)\)", optimized(stanchion, model)))) <= most_rows


def test_a_residual_that_is_also_used_otherwise_keeps_its_rows(stanchion):
    assert row_loops(optimized(stanchion, "vector[N] mu = X * beta; y ~ normal(mu, s * exp(mu));"))


def test_compressed_squares_keep_their_digits_under_a_large_offset(stanchion):
    rng = np.random.default_rng(3)
    x = 2000 + rng.normal(size=ROWS)
    y = 1e8 + 3 * x + 1e-3 * rng.normal(size=ROWS)
    program = "data { int N; vector[N] x, y; } parameters { real a, b; } model { y ~ normal(a + b * x, 1e-3); }"
    [answer] = stanchion.log_prob(program, {"N": ROWS, "x": x, "y": y}, [[1e8, 3.0]])["points"]
    with mpmath.workdps(50):
        exact = -sum((mpmath.mpf(v) - 10**8 - 3 * mpmath.mpf(u)) ** 2 for u, v in zip(x, y, strict=True)) / 2e-6
    direct = -np.sum((y - (1e8 + 3 * x)) ** 2) / 2e-6
    assert abs(answer["lp"] - exact) <= 10 * max(abs(direct - exact), 1e-6 * abs(exact))


def test_a_recurrence_keeps_only_what_depends_on_the_previous_step(stanchion):
    ir = optimized(stanchion, "real h = 0; for (n in 1:N) { h = 0.5 * h + exp(a[1] * y[n]); k[n] ~ poisson(h); }")
    recurrences = re.findall(rf"for\({ROWS}\) {{\n(.*?)\n  }}", ir, re.DOTALL)
    assert len(recurrences) == 2
    assert not any("call" in body for body in recurrences)


def test_a_factorisation_leaves_the_loop_that_repeats_it(stanchion):
    model = """matrix[20, 20] S = add_diag(tcrossprod(X[1:20]), s);
               for (n in 1:30) y[n:n + 19] ~ multi_normal(rep_vector(a[g[n]], 20), S);"""
    assert len(re.findall(r'^  routine.*"cholesky"', optimized(stanchion, model), re.MULTILINE)) == 1


def test_an_array_is_laid_out_along_its_long_loop(stanchion):
    model = """matrix[3, N] m; for (n in 1:N) m[:, n] = exp(a[1:3] * y[n]);
               target += dot_product(m[1], reverse(m[2] + m[3]));"""
    assert f"alloc real({ROWS}, 3)" in optimized(stanchion, model)


def test_one_decomposition_serves_values_and_vectors(stanchion):
    model = """matrix[10, 10] S = add_diag(crossprod(X[1:10]), exp(beta));
               target += square(eigenvectors_sym(S)[1]) * eigenvalues_sym(S);"""
    assert len(re.findall(r"routine.*eigen", optimized(stanchion, model))) == 1


@pytest.mark.parametrize(
    "model",
    [
        "g ~ neg_binomial_2_log(X * beta, s);",
        "for (n in 1:N) target += lgamma(exp(a[g[n]]) + s) * (X[n] * beta);",
    ],
)
def test_a_dear_term_of_few_levels_is_computed_once_for_each(stanchion, model):
    ir = optimized(stanchion, model)
    assert 'alloc real(4) name="levels"' in ir
    assert "gamma" not in ir[ir.index(f"for({ROWS})") :].split("\n}")[0]


@pytest.mark.parametrize(
    "likelihood",
    [
        "matrix[N, 5] eta = X * B; for (n in 1:N) g[n] ~ categorical_logit(eta[n]');",
        "y ~ normal(tanh(X * B) * B[1]', 1);",
    ],
)
def test_a_tall_product_joins_the_loop_over_its_rows(stanchion, likelihood):
    rng, rows = np.random.default_rng(1), 4100
    program = f"""data {{ int N; matrix[N, 14] X; vector[N] y; array[N] int g; }}
                  parameters {{ matrix[14, 5] B; }} model {{ {likelihood} }}"""
    data = {"N": rows, "X": rng.normal(size=(rows, 14)), "y": rng.normal(size=rows), "g": rng.integers(1, 6, rows)}
    ir = optimized_program(stanchion, program, data, 70)
    assert ir.count(f"for({rows})") == 1
    assert f"alloc real({rows}" not in ir
