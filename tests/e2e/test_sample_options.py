"""`stanchion sample`: adaptation, metrics, initial values and the choice of output."""

import json

import numpy as np
import pytest

PROGRAM = """
data { int N; }
parameters { vector[N] x; }
model { x ~ normal(0, 1); sum(x) ~ normal(0, 0.1); }
generated quantities { real x_total = sum(x); tuple(real, real) ends = (x[1], x[N]); }
"""
SMALL = {"N": 3}
SHORT = ["--warmup", 200, "--draws", 100]


def comments_after(text, heading):
    lines = text.split(f"# {heading}\n")[1].splitlines()
    end = next(i for i, line in enumerate(lines) if not line.startswith("#"))
    return np.array([line[1:].split(",") for line in lines[:end]], dtype=float)


@pytest.mark.parametrize("adaptation", ["fisher", "stan"])
@pytest.mark.parametrize("metric", ["auto", "unit", "diag", "dense"])
def test_every_warmup_finds_the_posterior(stanchion, adaptation, metric):
    fit = stanchion.sample(PROGRAM, SMALL, "--adaptation", adaptation, "--metric", metric)
    covariance = np.linalg.inv(np.eye(3) + 100)
    assert fit["x.1"].var() == pytest.approx(covariance[0, 0], rel=0.15)
    assert fit["x_total"].var() == pytest.approx(covariance.sum(), rel=0.15)
    assert f"metric = {metric.replace('auto', 'diag')}_e" in fit.texts[0]
    if metric == "dense":
        assert comments_after(fit.texts[0], "Elements of inverse mass matrix:") == pytest.approx(covariance, abs=0.2)
    assert (fit["n_leapfrog__"].mean() < 8) == (metric == "dense" or (adaptation, metric) == ("fisher", "auto"))


@pytest.mark.parametrize(
    ("size", "metric", "key"), [(3, "diag", "diag_e"), (3, "auto", "dense_e"), (60, "auto", "axes")]
)
def test_saved_metrics_spare_the_next_warmup(stanchion, size, metric, key):
    first = stanchion.sample(PROGRAM, {"N": size}, "--chains", 2, "--metric", metric, "--save-metric")
    paths = [first.folder / f"chain_{chain}_metric.json" for chain in (1, 2)]
    assert key in paths[0].read_text()
    files = [word for path in paths for word in ("--metric-file", path)]
    again = stanchion.sample(PROGRAM, {"N": size}, "--chains", 2, "--adaptation", "none", "--init", 0.01, *files)
    assert list(again["stepsize__"][:, 0]) == [json.loads(path.read_text())["stepsize"] for path in paths]
    full_steps = first["stepsize__"] == again["stepsize__"]  # A cautious chain takes some half steps.
    assert again["n_leapfrog__"].mean() == pytest.approx(first["n_leapfrog__"][full_steps].mean(), rel=0.1)
    assert again["accept_stat__"].mean() == pytest.approx(first["accept_stat__"].mean(), abs=0.03)


@pytest.mark.parametrize(
    ("contents", "problem"),
    [
        ({"metric": [1, 1, 1]}, "has no inv_metric"),
        ({"inv_metric": [1, 1]}, "size [2], where the program needs [3]"),
        ({"inv_metric": [1, 0, 1]}, "not positive definite"),
        ({"inv_metric": [[1, 2, 0], [2, 1, 0], [0, 0, 1]]}, "not positive definite"),
        ({"inv_metric": [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]]}, "not symmetric"),
        ({"inv_metric": [1, 1, 1], "stepsize": -1}, "stepsize that is not positive"),
        ({"inv_metric": [1, 1, 1], "low_rank_axes": [[1, 1, 0]], "low_rank_variances": [2]}, "not orthonormal"),
    ],
)
def test_a_bad_metric_file(stanchion, contents, problem):
    path = stanchion.write("metric.json", contents)
    message = stanchion.fail("sample", *stanchion.inputs(PROGRAM, SMALL), "--metric-file", path)
    assert "metric.json" in message
    assert problem in message


def test_static_hmc_with_a_fixed_step(stanchion):
    fit = stanchion.sample(PROGRAM, SMALL, "--adaptation", "none", "--step-size", 0.03125, "--integration-time", 1.5)
    assert (fit["stepsize__"] == 0.03125).all()
    assert (fit["n_leapfrog__"] == 48).all()
    assert fit["x.1"].var() == pytest.approx(2 / 3, rel=0.1)
    assert "engine = static" in fit.texts[0]


def test_an_initial_value_for_each_chain(stanchion):
    program = "parameters { real x; real y; } model { abs(x) ~ normal(50, 1); y ~ normal(0, 1); }"
    files = [word for x in (50, -50) for word in ("--init", stanchion.write(f"{x}_.json", {"x": x}))]
    fit = stanchion.sample(program, None, *SHORT, "--chains", 2, *files)
    assert fit["x"].mean(axis=1) == pytest.approx([50, -50], abs=1)
    assert "2 sets of initial values, where 4" in stanchion.fail("sample", *stanchion.inputs(program), *files)


def test_keep_only_chooses_columns(stanchion):
    every = stanchion.sample(PROGRAM, SMALL, *SHORT)
    kept = stanchion.sample(PROGRAM, SMALL, *SHORT, "--keep", "ends,x")
    assert kept.names[7:] == ["x.1", "x.2", "x.3", "ends:1", "ends:2"]
    assert all(np.array_equal(kept[name], every[name]) for name in kept.names)
    assert stanchion.sample(PROGRAM, SMALL, *SHORT, "--keep", "x.2").names[7:] == ["x.2"]
    assert "'x_'" in stanchion.fail("sample", *stanchion.inputs(PROGRAM, SMALL), "--keep", "x,x_")


def test_binary_draws_are_the_same_numbers(stanchion):
    text = stanchion.sample(PROGRAM, SMALL, *SHORT, "--save-warmup")
    command = ["sample", *stanchion.inputs(PROGRAM, SMALL), *SHORT, "--save-warmup", "--seed", 1, "--output", "binary"]
    assert stanchion.run(*command, "--format", "npy").stdout == text.stdout
    folder = stanchion.folder / "binary"
    assert np.array_equal([np.load(folder / f"chain_{chain}.npy") for chain in (1, 2, 3, 4)], text.draws)

    chain = folder / "chain_2.npy"
    chain.write_bytes(chain.read_bytes()[:-3])
    assert "4 chains of 99 draws" in stanchion.run("summary", folder).stdout
    description = folder / "chain_2.txt"
    description.write_text(description.read_text().replace("draws_format = 1", "draws_format = 2"))
    assert "format version '2'" in stanchion.fail("summary", folder)

    assert "already holds chains" in stanchion.fail(*command)
    assert stanchion.run(*command, "--overwrite").stdout == text.stdout
    assert {path.suffix for path in folder.glob("chain_*")} == {".csv"}


@pytest.mark.parametrize(
    "program",
    [
        "parameters { real x; real y; } model { y ~ normal(0, 1); }",
        "parameters { real x; real y; } model { x + y ~ normal(0, 1); }",
        "parameters { real x; } model { 1 ~ bernoulli_logit(x); }",
        "parameters { real<lower=0> x; } model { 1 ~ normal(0, x); }",
    ],
)
def test_improper_posteriors_are_named(stanchion, program):
    assert "improper" in stanchion.fail("sample", *stanchion.inputs(program), "--seed", 1)


RIDGE = "parameters { real a; real b; } model { 1.5 ~ normal(a + b, 1); PRIOR }"
GROUPS = """parameters { real a; vector[20] b; real<lower=0> s; }
model { s ~ lognormal(0, 1); for (j in 1:20) for (k in 1:3) sin(j * k + k) ~ normal(a + 100 * b[j], s); PRIOR }"""
CATEGORIES = "parameters { real a; vector[2] b; } model { {1, 2, 3, 3} ~ categorical_logit(append_row(a, b)); PRIOR }"


@pytest.mark.parametrize("program", [RIDGE, GROUPS, CATEGORIES], ids=["sum", "groups", "categories"])
def test_a_ridge_is_improper_unless_it_ends(stanchion, program):
    def command(prior):
        options = ["--adaptation", "stan", "--warmup", 200, "--draws", 1, "--seed", 1]
        return ["sample", *stanchion.inputs(program.replace("PRIOR", prior)), *options]

    assert "improper: the density stays level along a ridge in the unconstrained coordinates 1, 2" in stanchion.fail(
        *command("")
    )
    stanchion.run(*command("a ~ normal(0, 1e10);"))
    stanchion.run(*command("a ~ cauchy(0, 1e6);"))


def test_the_default_warmup_samples_a_long_ridge(stanchion):
    fit = stanchion.sample(RIDGE.replace("PRIOR", "a ~ normal(0, 1e10);"))
    assert (fit["a"].std(), (fit["a"] + fit["b"]).std()) == pytest.approx((1e10, 1), rel=0.1)


def test_one_process_a_chain_gives_the_same_draws(stanchion, device):
    options = ["--warmup", 50, "--draws", 20]
    together = stanchion.sample(PROGRAM, SMALL, *options, "--chains", 3, device=device)
    alone = stanchion.sample(PROGRAM, SMALL, *options, "--chains", 1, "--first-chain", 3, device=device)
    assert (alone.folder / "chain_3.csv").exists()
    assert np.array_equal(alone.draws[0], together.draws[2])


def test_fixed_parameters_stay_at_their_initial_values(stanchion):
    program = "parameters { real<lower=0> s; } generated quantities { real y = normal_rng(0, s); }"
    fit = stanchion.sample(program, None, "--fixed-parameters", "--init", stanchion.write("init.json", {"s": 3}))
    assert fit.names == ["lp__", "accept_stat__", "s", "y"]
    assert fit["s"] == pytest.approx(3, rel=1e-15)
    assert fit["y"].std() == pytest.approx(3, rel=0.05)


def test_a_huge_scale_is_not_improper(stanchion):
    fit = stanchion.sample("parameters { real x; real y; } model { x ~ normal(2e20, 1e18); y ~ normal(0, 1e-8); }")
    assert (fit["x"].mean(), fit["x"].std(), fit["y"].std()) == pytest.approx((2e20, 1e18, 1e-8), rel=0.1)
