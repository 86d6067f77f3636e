"""The optimisers and approximations, against posteriors that are known exactly."""

import numpy as np
import pytest
from scipy import stats

# A correlated normal posterior.
REGRESSION = """
data { int N; int K; matrix[N, K] X; vector[N] y; }
parameters { vector[K] beta; }
model { beta ~ normal(0, 2); y ~ normal(X * beta, 1); }
generated quantities { real total = sum(beta); }
"""
GAMMA = "parameters { real<lower=0> x; } model { x ~ gamma(5, 2); }"
ROSENBROCK = "parameters { real x; real y; } model { target += -square(1 - x) - 100 * square(y - square(x)); }"
ALGORITHMS = ["lbfgs", "bfgs", "newton"]
SHAPES = """
parameters {
  real<lower=0> sigma; simplex[3] p; array[2] matrix[2, 3] m; complex z; array[2] tuple(real, vector[2]) t;
}
transformed parameters { real twice = 2 * sigma; }
model {
  sigma ~ gamma(3, 1); p ~ dirichlet([2, 3, 4]'); get_real(z) ~ normal(1, 1); get_imag(z) ~ normal(2, 1);
  for (i in 1:2) {
    to_vector(m[i]) ~ normal(linspaced_vector(6, i, 9 * i), 1); t[i].1 ~ normal(i, 1); t[i].2 ~ normal([i, -i]', 1);
  }
}
generated quantities {
  real mixed = twice + p[2] + m[2, 1, 3] + get_imag(z) + t[2].2[1]; real noise = normal_rng(0, 1);
}
"""


def read(path):
    names, *rows = (line.split(",") for line in path.read_text().splitlines() if not line.startswith("#"))
    return dict(zip(names, np.array(rows, dtype=float).T, strict=True))


def arguments(stanchion, method, program, data=None, device="cpu"):
    return [method, *stanchion.inputs(program, data), "--seed", 1, "--device", device, "--output", "out", "--overwrite"]


def run(stanchion, method, program, data=None, *options, device="cpu"):
    done = stanchion.run(*arguments(stanchion, method, program, data, device), *options)
    return read(stanchion.folder / "out" / f"{method}.csv"), done.stderr


class Regression:
    def __init__(self):
        random = np.random.default_rng(1)
        x = random.normal(size=(40, 3)) + 0.8 * random.normal(size=(40, 1))
        y = x @ [1, -2, 0.5] + random.normal(size=40)
        self.data = {"N": 40, "K": 3, "X": x, "y": y}
        self.precision = x.T @ x + np.eye(3) / 4
        self.mean = np.linalg.solve(self.precision, x.T @ y)
        self.log_evidence = stats.multivariate_normal(cov=4 * x @ x.T + np.eye(40)).logpdf(y)

    @staticmethod
    def draws(table):
        return np.column_stack([table[f"beta.{k}"] for k in (1, 2, 3)])

    def full_density(self, table):
        posterior = stats.multivariate_normal(self.mean, np.linalg.inv(self.precision))
        return posterior.logpdf(self.draws(table)) + self.log_evidence

    def check(self, table, tolerance, precision=None):
        white = (self.draws(table) - self.mean) @ np.linalg.cholesky(self.precision if precision is None else precision)
        np.testing.assert_allclose(white.mean(axis=0), 0, atol=tolerance)
        np.testing.assert_allclose(np.cov(white.T), np.eye(3), atol=tolerance)


EXACT = Regression()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_optimisers_find_the_mode(stanchion, device, algorithm):
    table, _ = run(stanchion, "optimize", REGRESSION, EXACT.data, "--algorithm", algorithm, device=device)
    assert list(table) == ["lp__", "converged__", "beta.1", "beta.2", "beta.3", "total"]
    np.testing.assert_allclose(EXACT.draws(table), [EXACT.mean], atol=1e-4)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_optimisers_follow_a_curved_valley(stanchion, algorithm):
    init = stanchion.write("init.json", {"x": -1.2, "y": 1})
    table, _ = run(
        stanchion, "optimize", ROSENBROCK, None, "--algorithm", algorithm, "--init", init, "--save-iterations"
    )
    assert (table["x"][0], table["y"][0]) == (-1.2, 1)
    assert (table["x"][-1], table["y"][-1]) == pytest.approx((1, 1), abs=2e-4)
    assert np.all(np.diff(table["lp__"]) > 0)
    assert len(table["x"]) < 60


def test_the_jacobian_moves_the_mode(stanchion):
    by_hand = """
    functions { real positive_jacobian(real u) { jacobian += u; return exp(u); } }
    parameters { real u; } transformed parameters { real x = positive_jacobian(u); } model { x ~ gamma(5, 2); }"""
    for program in (GAMMA, by_hand):
        assert run(stanchion, "optimize", program)[0]["x"] == pytest.approx([2], abs=1e-4)
        assert run(stanchion, "optimize", program, None, "--jacobian")[0]["x"] == pytest.approx([2.5], abs=1e-4)


def test_the_line_search_backs_out_of_rejections(stanchion):
    program = "parameters { real x; } model { x ~ gamma(2, 1000); }"
    assert run(stanchion, "optimize", program)[0]["x"] == pytest.approx([0.001], rel=1e-3)


def test_an_unfinished_search_says_so(stanchion):
    table, messages = run(stanchion, "optimize", ROSENBROCK, None, "--iterations", 2)
    assert table["converged__"] == [40]
    assert "Warning" in messages


@pytest.mark.parametrize(
    ("method", "program", "message"),
    [
        ("optimize", "parameters { real x; } model { target += x; }", "without bound"),
        ("optimize", 'parameters { real x; } model { reject("never"); }', "never"),
        ("optimize", "generated quantities { real x = 1; }", "no parameters"),
        ("laplace", "parameters { real x; real y; } model { x ~ normal(0, 1); }", "every direction"),
        ("pathfinder", "parameters { real x; } model { target += x; }", "without bound"),
        ("variational", 'parameters { real x; } model { reject("never"); }', "never"),
    ],
)
def test_hopeless_programs_fail_without_a_result(stanchion, method, program, message):
    assert message in stanchion.fail(*arguments(stanchion, method, program))
    written = [path.name for path in stanchion.folder.glob("out/*")]
    assert written == (["laplace_mode.csv"] if method == "laplace" else [])


def test_a_result_is_not_replaced_unasked(stanchion):
    run(stanchion, "optimize", GAMMA)
    assert "--overwrite" in stanchion.fail(*arguments(stanchion, "optimize", GAMMA)[:-1])


@pytest.mark.parametrize(
    "words", ["optimize --algorithm adam", "optimize --tol-obj -1", "pathfinder --paths 0", "variational --eta 0"]
)
def test_bad_options(stanchion, words):
    stanchion.run(*words.split(), *stanchion.inputs(GAMMA), status=2)


def test_laplace_is_exact_for_a_normal_posterior(stanchion, device):
    table, _ = run(stanchion, "laplace", REGRESSION, EXACT.data, "--draws", 4000, device=device)
    assert list(table)[:3] == ["log_p__", "log_q__", "beta.1"]
    EXACT.check(table, 0.08)
    assert np.ptp(table["log_p__"] - table["log_q__"]) < 0.01


def test_laplace_at_a_given_mode(stanchion):
    run(stanchion, "optimize", GAMMA, None, "--jacobian")
    table, messages = run(stanchion, "laplace", GAMMA, None, "--mode", "out/optimize.csv")
    np.testing.assert_allclose(table["log_q__"], -2.5 * np.log(table["x"] / 2.5) ** 2, atol=1e-3)
    assert "from the mode" not in messages
    assert "from the mode" in run(stanchion, "laplace", GAMMA, None, "--mode", stanchion.write("m.json", {"x": 9}))[1]


def test_pathfinder(stanchion, device):
    table, _ = run(stanchion, "pathfinder", REGRESSION, EXACT.data, "--draws", 4000, device=device)
    assert list(table)[:4] == ["lp_approx__", "lp__", "path__", "beta.1"]
    assert set(table["path__"]) == {1, 2, 3, 4}
    np.testing.assert_allclose(table["lp__"], EXACT.full_density(table), rtol=1e-10)
    EXACT.check(table, 0.12)


def test_pathfinder_knows_the_density_of_its_draws(stanchion):
    table, _ = run(stanchion, "pathfinder", REGRESSION, EXACT.data, "--no-resample", "--path-draws", 5000)
    assert len(table["lp__"]) == 20000
    assert np.mean(np.exp(table["lp__"] - table["lp_approx__"] - EXACT.log_evidence)) == pytest.approx(1, abs=0.02)


def test_pathfinder_weighs_two_modes_whatever_the_threads(stanchion):
    program = (
        "parameters { real x; } model { target += log_mix(0.8, normal_lpdf(x | -1, 0.2), normal_lpdf(x | 1, 0.2)); }"
    )
    one, two = (run(stanchion, "pathfinder", program, None, "--paths", 16, "--threads", n)[0]["x"] for n in (1, 2))
    np.testing.assert_array_equal(one, two)
    assert 0.5 < np.mean(one < 0) < 0.97


@pytest.mark.parametrize("algorithm", ["meanfield", "fullrank"])
def test_variational(stanchion, device, algorithm):
    options = ["--algorithm", algorithm, "--gradient-draws", 32, "--tol-rel-obj", 0, "--iterations", 500, "--eta", 0.5]
    table, _ = run(stanchion, "variational", REGRESSION, EXACT.data, *options, "--draws", 4000, device=device)
    assert list(table)[:4] == ["lp__", "log_p__", "log_g__", "beta.1"]
    np.testing.assert_allclose(EXACT.draws(table)[0], EXACT.mean, atol=0.05)
    draws = {name: column[1:] for name, column in table.items()}
    np.testing.assert_allclose(draws["log_p__"], EXACT.full_density(draws), rtol=1e-10)
    EXACT.check(draws, 0.3, np.diag(np.diag(EXACT.precision)) if algorithm == "meanfield" else None)


def test_variational_chooses_its_step_and_stops(stanchion):
    table, messages = run(stanchion, "variational", REGRESSION, EXACT.data)
    assert "not settled" not in messages
    np.testing.assert_allclose(EXACT.draws(table)[0], EXACT.mean, atol=0.3)
    assert stanchion.summary("out/variational.csv")["total"]["mean"] == pytest.approx(table["total"][1:].mean())


def test_a_poor_approximation_is_flagged(stanchion):
    funnel = "parameters { real v; vector[100] x; } model { v ~ normal(0, 3); x ~ normal(0, exp(v / 2)); }"
    assert "approximation is poor" in run(stanchion, "pathfinder", funnel, None, "--iterations", 50)[1]


def test_a_table_gives_initial_values_of_every_shape(stanchion):
    first, _ = run(stanchion, "optimize", SHAPES)
    (stanchion.folder / "out/optimize.csv").rename(stanchion.folder / "mode.csv")
    second, _ = run(stanchion, "optimize", SHAPES, None, "--init", "mode.csv", "--save-iterations")
    for name in list(first)[2:-1]:
        assert second[name][0] == pytest.approx(first[name][0], rel=1e-12), name


def test_chains_start_from_distinct_pathfinder_draws(stanchion):
    table, _ = run(stanchion, "pathfinder", GAMMA)
    stay = ["--adaptation", "none", "--step-size", 1e-12, "--max-depth", 1, "--warmup", 0, "--draws", 1]
    fit = stanchion.sample(GAMMA, None, "--init", "out/pathfinder.csv", *stay)
    np.testing.assert_allclose(fit["x"][:, 0], list(dict.fromkeys(table["x"][::-1]))[:4], rtol=1e-9)


def test_generate_repeats_the_sampler(stanchion):
    fit = stanchion.sample(SHAPES, None, "--chains", 2, "--warmup", 50, "--draws", 20)
    stanchion.run("generate", *stanchion.inputs(SHAPES), "--from", fit.folder, "--seed", 1, "--output", "new")
    for chain in (0, 1):
        table = read(stanchion.folder / f"new/chain_{chain + 1}.csv")
        assert list(table) == ["mixed", "noise"]
        np.testing.assert_allclose(table["mixed"], fit["mixed"][chain], rtol=1e-14)
        np.testing.assert_array_equal(table["noise"], fit["noise"][chain])
    again = ["generate", *stanchion.inputs(SHAPES), "--from", fit.folder, "--output", fit.folder, "--overwrite"]
    assert "being read" in stanchion.fail(*again)


def test_generate_from_another_tool(stanchion):
    program = "parameters { real<lower=0> s; matrix[1, 2] m; } generated quantities { real g = s + m[1, 2]; }"
    command = ["generate", *stanchion.inputs(program), "--output", "new", "--overwrite", "--from"]
    table = stanchion.write("table.csv", '"m[1,2]","other","s","m[1,1]"\n10,0,1,0\n20,0,-1,0\n30,0,0,0\n')
    assert "Draw 2 of" in stanchion.run(*command, table).stderr
    np.testing.assert_array_equal(read(stanchion.folder / "new/chain_1.csv")["g"], [11, np.nan, 30])
    assert "no column for the parameter m[1,2]" in stanchion.fail(
        *command, stanchion.write("bad.csv", "s,m.1.1\n1,2\n")
    )
    assert "every draw" in stanchion.fail(*command, stanchion.write("bad.csv", "s,m.1.1,m.1.2\n-1,2,3\n"))


def test_the_gradient_test(stanchion, device):
    done = stanchion.run("test-gradient", *stanchion.inputs(REGRESSION, EXACT.data), "--init", 0, "--device", device)
    rows = np.array([line.split() for line in done.stdout.splitlines()[3:]], dtype=float)
    for column in (2, 3):
        np.testing.assert_allclose(rows[:, column], EXACT.precision @ EXACT.mean, rtol=1e-6)


def test_the_gradient_test_finds_a_jump(stanchion):
    program = "parameters { real x; } model { target += x > 0; }"
    assert "differ in 1 coordinate" in stanchion.fail("test-gradient", *stanchion.inputs(program), "--init", 0)
