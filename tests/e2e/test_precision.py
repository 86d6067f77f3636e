"""--precision mixed on PoCL, against float64 on the CPU."""

import json
import re

import numpy as np
import pytest

MIXED = ("--precision", "mixed")
ON_DEVICE = ("--device", "opencl", *MIXED)
EPSILON = 2.0**-24

ROBUST = """
data { int N; vector[N] x; vector[N] y; }
parameters { real a; real b; }
model { y ~ student_t(5, a + b * x, 1); }
"""


@pytest.fixture(autouse=True)
def two_units(stanchion):
    """The order of sums, and so the draws, follow from the device's size."""
    stanchion.environment["POCL_MAX_PTHREAD_COUNT"] = "2"


def line(slope=0.5, rows=1500):
    random = np.random.default_rng(1)
    x = random.normal(size=rows)
    return {"N": rows, "x": x, "y": 0.3 + slope * x + random.standard_t(5, rows)}


def evaluate(stanchion, program, data, points, *options):
    """The log densities, the gradients and the messages."""
    at = stanchion.write("at.json", points)
    done = stanchion.run("log-prob", *stanchion.inputs(program, data), "--at", at, *options)
    found = json.loads(done.stdout)["points"]
    return np.array([p["lp"] for p in found]), np.array([p["gradient"] for p in found]), done.stderr


def both(stanchion, program, data, points):
    """In float64 and in mixed precision, where all rows must be float32 and no point may fall back."""
    exact = evaluate(stanchion, program, data, points, "--device", "cpu")
    mixed = evaluate(stanchion, program, data, points, *ON_DEVICE)
    assert "the rows are computed in float32" in mixed[2]
    assert "stays in float64" not in mixed[2]
    assert (mixed[0] != exact[0]).all()
    return exact, mixed


SUMS = {
    "registers, tiles and segments": (
        "vector[30] beta; vector[50] z; vector[3] w; real<lower=0> phi;",
        "y ~ neg_binomial_2_log(X * beta / 5 + z[g] + w[h], phi); z ~ std_normal();",
        84,
    ),
    "elements that parameters choose, and two passes": (
        "vector[40] z; real s;",
        """vector[N] u;
        for (n in 1:N) u[n] = X[n, 2] * sin(z[X[n, 1] > s ? 40 - h[n] : 1 + h[n] * 9] + X[n, 3]);
        real total = log_sum_exp(u);
        for (n in 1:N) target += log_inv_logit(u[n] * X[n, 4] - total);""",
        41,
    ),
    "few long rows": (
        "vector[30] beta;",
        """for (k in 1:30) {
          real total = 0;
          int sign = beta[k] > 0 ? -3 : 2;
          for (n in 1:N) total += exp(X[n, k] * beta[k]);
          for (n in 1:N) target += sign * log(total + X[n, k]);
        }""",
        30,
    ),
}


@pytest.mark.parametrize("name", SUMS)
def test_every_kind_of_sum_is_accurate(stanchion, name):
    parameters, model, size = SUMS[name]
    program = f"""data {{ int N; matrix[N, 30] X; array[N] int y; array[N] int g; array[N] int h; }}
        parameters {{ {parameters} }} model {{ {model} }}"""
    random = np.random.default_rng(1)
    rows = 6001
    data = {
        "N": rows,
        "X": random.normal(size=(rows, 30)).round(4),
        "y": random.poisson(3, rows),
        "g": np.maximum(random.integers(-50, 51, rows), 1),  # The first level's terms are summed in pieces.
        "h": random.integers(1, 4, rows),
    }
    exact, mixed = both(stanchion, program, data, random.uniform(-1, 1, (5, size)))
    assert np.abs(mixed[0] / exact[0] - 1).max() < 2 * EPSILON
    assert np.abs(mixed[1] - exact[1]).max() < 8 * EPSILON * np.abs(exact[1]).max()


def test_sums_and_shared_numbers_keep_more_than_float32(stanchion):
    """The data are exact in float32. A sum in float32, or rounding `a` once for all rows, would lose 2^-26 or so."""
    program = "data { int N; vector[N] x; } parameters { real a; } model { for (n in 1:N) target += fmax(a, x[n]); }"
    x = np.random.default_rng(1).integers(1 << 22, size=1 << 15) / 2.0**23
    exact, mixed = both(stanchion, program, {"N": len(x), "x": x}, [[1 + EPSILON * k] for k in (0.6, 0.9, 1.1, 2.8)])
    assert np.abs(mixed[0] / exact[0] - 1).max() < EPSILON / 8


# The range of x, and the error allowed in units of 2^-24, relative to the value or to the last number.
FUNCTIONS = {
    "exp(x)": (-80, 80, 4, 0),
    "exp2(x)": (-120, 120, 4, 0),
    "expm1(x)": (-2, 2, 4, 0),
    "log(x)": (1e-3, 4, 4, 0),
    "log(x * 1e-38)": (1, 1e3, 4, 0),
    "log1p(x)": (-0.9, 3, 4, 0),
    "log2(x)": (1e-3, 1e6, 4, 0),
    "log10(x)": (1e-3, 1e6, 6, 0),
    "pow(x, -1.7)": (0.1, 9, 12, 0),
    "hypot(x, 3e25)": (-1e26, 1e26, 4, 0),
    "sin(x)": (-900, 900, 4, 0),
    "cos(x)": (-9, 9, 4, 0),
    "atan(x)": (-9, 9, 4, 0),
    "tanh(x)": (-60, 60, 4, 0),
    "inv_logit(x)": (-70, 70, 6, 0),
    "log1p_exp(x)": (-70, 70, 6, 0),
    "log1m_exp(x)": (-9, -1e-3, 8, 0),
    "lgamma(x)": (0.01, 30, 12, 1),
    "digamma(x)": (0.01, 30, 12, 1),
    "erf(x)": (-4, 4, 6, 0),
    "Phi(x)": (-12, 5, 12, 0),
    "inv_Phi(x)": (1e-6, 0.999, 12, 1),
}


def test_special_functions_are_within_a_few_units_of_float32(stanchion):
    """The gradient in a weight is the function's value."""
    rows = 400
    terms = [f"w[n, {k}] * {call.replace('(x', f'(x[n, {k}]')}" for k, call in enumerate(FUNCTIONS, 1)]
    program = f"""data {{ vector[{rows}] zeros; }}
        parameters {{ matrix[{rows}, {len(terms)}] w; matrix[{rows}, {len(terms)}] x; }}
        model {{ for (n in 1:{rows}) target += zeros[n] * w[n, 1] + {" + ".join(terms)}; }}"""
    random = np.random.default_rng(1)
    x = np.array([random.uniform(low, high, rows) for low, high, _, _ in FUNCTIONS.values()]).astype(np.float32)
    point = np.concatenate([np.full(x.size, 2.0**-100), x.ravel()])
    exact, mixed = both(stanchion, program, {"zeros": np.arange(rows) // (rows - 1)}, [point])
    wanted, found = (result[1][0, : x.size].reshape(x.shape) for result in (exact, mixed))
    for k, (call, (_, _, units, floor)) in enumerate(FUNCTIONS.items()):
        error = (np.abs(found[k] - wanted[k]) / np.maximum(np.abs(wanted[k]), floor)).max() / EPSILON
        assert 0 < error < units, call


def test_what_float32_cannot_hold_stays_in_float64(stanchion):
    program = """data { vector[400] time; vector[401] huge; array[402] int count; vector[403] x; }
        parameters { real a; }
        model {
          time ~ cauchy(1.7e9 + a, 9);
          huge ~ cauchy(a * 1e60, 1e60);
          for (n in 1:402) target += sin(count[n] - a);
          for (n in 1:403) target += gamma_lcdf(x[n] | exp(a), 1);
        }"""
    u = np.random.default_rng(1).uniform(1, 2, 403)
    data = {"time": 1.7e9 + 500 * u[:400], "huge": 1e60 * u[:401], "count": (2**24 * u[:402]).astype(int), "x": u}
    exact = evaluate(stanchion, program, data, [[0.3]], "--device", "cpu")
    mixed = evaluate(stanchion, program, data, [[0.3]], *ON_DEVICE)
    for words in ("'time'", "'huge'", "integers above 2^24", "no float32 form", "mixed precision has no effect"):
        assert words in mixed[2]
    assert mixed[0] == pytest.approx(exact[0], rel=1e-12)


def test_factorisations_and_close_checks_stay_in_float64(stanchion):
    program = """data { array[70] real t; vector[70] u; array[500] int y; vector[500] x; } parameters { real a; }
        model {
          u ~ multi_normal_cholesky(u * 0, cholesky_decompose(add_diag(gp_exp_quad_cov(t, 1, exp(a)), 1e-7)));
          for (n in 1:500) y[n] ~ categorical(softmax([0, a * x[n], a]'));
        }"""
    t = np.linspace(0, 9, 70)
    data = {"t": t, "u": np.sin(t), "y": np.arange(500) % 3 + 1, "x": np.sin(np.arange(500))}
    text = stanchion.run("explain", *stanchion.inputs(program, data), *ON_DEVICE).stdout
    for words in ("arrays of a factorisation", "more closely than float32 can", "mixed precision has no effect"):
        assert words in text


def test_float32_that_keeps_failing_is_refused(stanchion):
    program = ROBUST.replace("model {", "model { for (n in 1:N) target += 1e-50 * log(exp(x[n] + a + 100));")
    message = stanchion.fail(
        "sample", *stanchion.inputs(program, line(rows=300)), *ON_DEVICE, "--output", "fit", "--seed", 1
    )
    assert re.search(r"refused: float32 overflowed or failed a check at \d+ of \d+ points", message)
    assert not list((stanchion.folder / "fit").glob("chain_*"))


def test_float64_decides_where_float32_overflows_or_rejects(stanchion):
    program = """data { int N; vector[N] x; vector[N] y; } parameters { real a; real b; }
        model { for (n in 1:N) { if (1 + b * abs(y[n]) <= 1) reject("flat"); target += -exp(a + x[n]); } }"""
    points = [[0.1, 1], [100, 1], [0.1, 1e-9], [0.1, -1]]
    exact = stanchion.log_prob(program, line(), points)["points"]
    mixed = stanchion.log_prob(program, line(), points, *MIXED, device="opencl")["points"]
    assert mixed[0] != exact[0]
    assert mixed[1:] == exact[1:]
    assert ["rejected" in point for point in mixed] == [False, False, False, True]


def test_a_gross_error_is_refused_before_anything_is_written(stanchion):
    program = ROBUST.replace("a + b * x", "(a + b * x + 1e9) - 1e9")
    message = stanchion.fail("sample", *stanchion.inputs(program, line()), *ON_DEVICE, "--seed", 1, "--output", "fit")
    assert "mixed precision is refused: at the start" in message
    assert not (stanchion.folder / "fit").exists()


def test_an_error_that_varies_is_refused_after_warm_up_and_leaves_no_draws(stanchion):
    """The slope is known to seven digits, which is all that float32 has."""
    inputs = stanchion.inputs(ROBUST, line(slope=1e5))
    init = stanchion.write("init.json", {"a": 0.3, "b": 1e5})
    options = [*ON_DEVICE, "--seed", 1, "--init", init, "--output", "fit"]
    message = stanchion.fail("sample", *inputs, *options, "--warmup", 30, "--max-depth", 4)
    assert re.search(r"refused: at 32 draws after warm-up, .* varies by .*\nFix: .*--precision float64", message)
    assert not [path for path in (stanchion.folder / "fit").rglob("*") if "chain_" in path.name]
    assert "refused: at 32 draws from the approximation" in stanchion.fail("laplace", *inputs, *options)
    assert not (stanchion.folder / "fit/laplace.csv").exists()


def test_the_posterior_is_that_of_float64(stanchion):
    options = ["--warmup", 150, "--draws", 300]
    fit = stanchion.sample(ROBUST, line(), *options, *MIXED, device="opencl")
    assert re.search(r"passes: at 32 draws after warm-up.*passes: at \d+ draws from the whole run", fit.stderr, re.S)
    assert "# stanchion_precision = mixed\n" in fit.texts[0]
    mixed = stanchion.summary(fit.folder)
    exact = stanchion.summary(stanchion.sample(ROBUST, line(), "--draws", 5000).folder)
    for name in ("a", "b", "lp__"):
        assert abs(mixed[name]["mean"] - exact[name]["mean"]) < 4 * exact[name]["sd"] / mixed[name]["ess_bulk"] ** 0.5
        assert mixed[name]["sd"] == pytest.approx(exact[name]["sd"], rel=0.2 if name == "lp__" else 0.12)

    again = ["sample", *stanchion.inputs(ROBUST, line()), *options, "--output", fit.folder, "--resume"]
    assert "--precision: was mixed, is now float64" in stanchion.fail(*again, "--device", "opencl")


@pytest.mark.parametrize("method", ["optimize", "laplace", "pathfinder", "variational"])
def test_the_other_methods_agree_with_float64(stanchion, method):
    def result(folder, *options):
        done = stanchion.run(method, *stanchion.inputs(ROBUST, line()), "--seed", 1, "--output", folder, *options)
        text = (stanchion.folder / folder / f"{method}.csv").read_text()
        rows = [row.split(",")[-2:] for row in text.splitlines() if not row.startswith("#")]
        return np.array(rows[1:], dtype=float), done.stderr + text

    exact, _ = result("exact", "--device", "cpu")
    mixed, text = result("mixed", *ON_DEVICE)
    assert "# stanchion_precision = mixed\n" in text
    assert ("float64 took over" in text) == (method in ("optimize", "laplace"))
    assert ("Mixed precision passes" in text) == (method != "optimize")
    # The posterior's standard deviations are 0.03.
    assert mixed.mean(0) == pytest.approx(exact.mean(0), abs=1e-4 if "took over" in text else 0.01)
    assert mixed.std(0) == pytest.approx(exact.std(0), rel=1e-4 if "took over" in text else 0.2)


def test_explain_shows_float32_kernels_and_half_the_data(stanchion):
    text = stanchion.run("explain", *stanchion.inputs(ROBUST, line()), *ON_DEVICE).stdout
    assert "kernel for 1500 rows, in float32" in text
    assert re.search(r"5\.9 KiB +constant +x\n", text)


def test_the_cpu_says_that_it_stays_in_float64(stanchion):
    options = ["--warmup", 20, "--draws", 20]
    fit = stanchion.sample(ROBUST, line(), *options, *MIXED)
    assert "The CPU computes in float64 only, so mixed precision has no effect." in fit.stderr
    assert "# stanchion_precision = float64\n" in fit.texts[0]
    assert (fit.draws == stanchion.sample(ROBUST, line(), *options).draws).all()
