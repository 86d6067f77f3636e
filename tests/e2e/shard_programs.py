"""Programs for the tests of sharding, all on one set of data."""

import numpy as np

ROWS, COLUMNS, GROUPS = 1200, 12, 40

DECLARATIONS = """
data {
  int N; int K; int G;
  matrix[N, K] X; vector[N] y; array[N] int z; array[N] int g; array[G] int start; array[G] int len;
  array[G, 3] real xr; array[G, 1] int xi;
}
parameters { vector[K] b; vector[G] a; real<lower=0> s; }
"""
PRIORS = "b ~ normal(0, 1); a ~ normal(0, 1); s ~ lognormal(0, 0.3);"
JOBS = "array[G] vector[1] q; for (j in 1:G) q[j][1] = a[j];"
JOB = "vector job(vector p, vector q, data array[] real r, data array[] int i)"
DECAY = "vector decay(real t, vector u, real k) { return -k * u; }"
SOLVE = "array[3] vector[1] u = ode_rk45(decay, [1.0]', 0, {1.0, 2.0, 3.0}, exp(q[1]));"


def program(model, functions="", transformed=""):
    return (
        f"functions {{ {functions} }}{DECLARATIONS}transformed parameters {{ {transformed} }}\n"
        f"model {{ {PRIORS}\n{model}\n}}\n"
    )


SPLIT = {
    "loop": program("for (n in 1:N) z[n] ~ bernoulli_logit(X[n] * b + a[g[n]]);"),
    "vectorised": program("y ~ student_t(4, X * b + a[g], s);"),
    "glm": program("z ~ poisson_log_glm(X, a[g], b);"),
    "reduce_sum": program(
        "target += reduce_sum(part, z, 1, X, b);",
        "real part(array[] int z, int from, int to, matrix X, vector b) {"
        " return bernoulli_logit_lpmf(z | X[from:to] * b); }",
    ),
    "transformed_parameter": program("z ~ poisson(mu);", transformed="vector<lower=0>[N] mu = exp(X * b);"),
    "segments": program(
        "vector[N] mu = X * b; for (j in 1:G)"
        " segment(y, start[j], len[j]) ~ student_t(4, segment(mu, start[j], len[j]) + a[j], s);"
    ),
    "running_position": program(
        "vector[N] mu = X * b; int pos = 1; for (j in 1:G) {"
        " segment(y, pos, len[j]) ~ student_t(4, segment(mu, pos, len[j]) + a[j], s); pos += len[j]; }"
    ),
    "lagged": program("vector[N] mu = X * b; for (n in 3:N) y[n] ~ student_t(4, mu[n] - 0.5 * mu[n - 2], s);"),
    "triangle": program(
        "for (n in 2:N) { real t = s; for (m in 1:n - 1) t += exp(b[1] * y[m] - n + m); target += log(t); }"
    ),
    "short_outer_loop": program("for (k in 1:2) y ~ student_t(3 + k, X * b + a[k], s);"),
    "branch": program("if (s < 50) y ~ student_t(4, X * b, s); else target += -s;"),
    "map_rect": program(
        f"{JOBS} target += sum(map_rect(job, [s]', q, xr, xi));",
        f"{DECAY} {JOB} {{ {SOLVE} return [normal_lpdf(r | u[:, 1], p[1])]'; }}",
    ),
    "map_rect_of_predictions": program(
        f"{JOBS} to_array_1d(xr) ~ normal(map_rect(job, [s]', q, xr, xi), s);",
        f"{DECAY} {JOB} {{ {SOLVE} return to_vector(u[:, 1]); }}",
    ),
    "map_rect_of_ragged_results": program(
        f"{JOBS} map_rect(job, [s]', q, xr, xi) ~ student_t(4, 0, s);",
        f"{DECAY} {JOB} {{ {SOLVE} return to_vector(u[1:i[1], 1]); }}",
    ),
}

# With what the user is told.
NOT_SPLIT = {
    "log_sum_exp": (program("target += log_sum_exp(X * b);"), "Not split: model.stan:10"),
    "target": (program("y ~ student_t(4, X * b, s); target += -0.001 * target();"), "the program reads target()"),
    "recurrence": (
        program("real e = 0; for (n in 1:N) { e = tanh(y[n] - X[n] * b - 0.5 * e); target += -e * e; }"),
        "each row depends on those before it",
    ),
    "centred": (
        program("vector[N] mu = exp(X * b); y ~ normal(mu / sum(mu), s);"),
        "later lines need its results for the other rows too",
    ),
    "factorisation": (
        program("y[1:200] ~ multi_normal(X[1:200] * b, add_diag(gp_exp_quad_cov(to_array_1d(y[1:200]), s, 1), 1));"),
        "it is one operation",
    ),
}

# Where a shard needs more than its own rows, or other ones.
TANGLED = {
    "reversed": "vector[N] mu = X * b; for (n in 1:N) y[n] ~ student_t(4, mu[N + 1 - n] + mu[1], s);",
    "gathered": "vector[N] mu = X * b; y ~ student_t(4, mu[g] + mu[start[g]], s);",
    "scattered": "vector[G] t = a; for (n in 1:N) t[g[n]] += X[n] * b; t ~ student_t(4, 0, s);",
    "overwritten": "vector[G] t = a; for (n in 1:N) t[g[n]] = X[n] * b; t ~ student_t(4, 0, s);",
    "updated_in_place": "vector[N] mu = X * b; for (n in 2:N) mu[n] *= s; mu[N] = a[1]; y ~ student_t(4, mu, s);",
    "used_twice": "vector[N] mu = X * b; y ~ student_t(4, mu, s);"
    " head(mu, 50) ~ cauchy(0, s); tail(mu, 70) ~ cauchy(1, s);",
    "position_in_an_inner_loop": "int pos = 1; for (j in 1:G) for (k in 1:len[j]) {"
    " y[pos] ~ student_t(4, X[pos] * b + a[j], s); pos += 1; } target += pos * s * 1e-3;",
    "position_from_parameters": "int pos = 1; for (n in 1:N) {"
    " y[pos] ~ student_t(4, a[g[n]], s); pos += X[n] * b > 0; }",
    "count_from_parameters": "for (n in 1:(b[1] > 0 ? N : 77)) y[n] ~ student_t(4, X[n] * b, s);",
    "while_in_a_row": "for (n in 1:N) { real t = s * exp(X[n] * b); while (t < 5) t *= 2; y[n] ~ normal(0, t); }",
    "break": "for (n in 1:N) { if (n > 500 && X[n] * b > 0.3) break; y[n] ~ student_t(4, X[n] * b, s); }",
    "sum_used_again": "real t = 0; for (n in 1:N) { t += X[n] * b;"
    " y[n] ~ student_t(4, X[n] * b, s); } t ~ cauchy(0, s);",
    "rows_in_a_recurrence": "vector[N] u = X * b; for (t in 1:9) { u = tanh(u + a[t]); y ~ student_t(4, u, s); }",
}


def make_data(rows=ROWS, groups=GROUPS):
    random = np.random.RandomState(1)
    lengths = np.full(groups, rows // groups) + np.resize([-3, 3], groups)
    return {
        "N": rows,
        "K": COLUMNS,
        "G": groups,
        "X": random.normal(0, 0.3, (rows, COLUMNS)).round(3),
        "y": random.normal(size=rows).round(3),
        "z": random.randint(0, 2, rows),
        "g": random.randint(1, groups + 1, rows),
        "start": 1 + np.cumsum(lengths) - lengths,
        "len": lengths,
        "xr": random.uniform(size=(groups, 3)).round(3),
        "xi": random.randint(1, 4, (groups, 1)),
    }


def make_points(groups=GROUPS):
    return np.random.RandomState(2).normal(0, 0.3, (2, COLUMNS + groups + 1))


def assert_same_points(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        assert one.keys() == other.keys()
        for key in one:
            np.testing.assert_allclose(one[key], other[key], rtol=1e-11, atol=1e-10)
