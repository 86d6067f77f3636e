"""The unmodified cmdstanpy, with `stanchion cmdstan` as its CmdStan and no compiler on the PATH."""

import os
from pathlib import Path
from unittest import mock

import cmdstanpy
import numpy as np
import pytest

# theta is Beta(3, 9).
COIN = """
data { int N; array[N] int y; }
parameters { real<lower=0, upper=1> theta; }
model { profile("likelihood") { y ~ bernoulli(theta); } }
generated quantities { real odds = theta / (1 - theta); }
"""
DATA = {"N": 10, "y": [1, 1, 0, 0, 0, 0, 0, 0, 0, 0]}
QUIET = {"seed": 1, "show_progress": False}


@pytest.fixture
def build(stanchion, stand_in, monkeypatch):
    monkeypatch.chdir(stanchion.folder)  # profile.csv goes there.

    def build(text=COIN, name="coin.stan", **options):
        return cmdstanpy.CmdStanModel(stan_file=stanchion.write(name, text), **options)

    with mock.patch.dict(os.environ, stanchion.environment, clear=True):
        yield build


@pytest.mark.parametrize("threads", [False, True])
def test_sample(build, threads, tmp_path):
    model = build(name="pièce d'or (1).stan", multithreading=threads)
    fit = model.sample(DATA, save_warmup=True, thin=2, save_profile=True, output_dir=tmp_path / "fit é", **QUIET)
    assert fit.draws(inc_warmup=True).shape == (1000, 4, 9)
    assert fit.theta.mean() == pytest.approx(0.25, abs=0.015)
    assert fit.summary().loc["theta", "StdDev"] == pytest.approx(fit.theta.std(ddof=1), rel=1e-4)
    assert "No divergent transitions" in fit.diagnose()
    assert (fit.metric_type, fit.inv_metric.shape, len(fit.profile_files)) == ("diag_e", (4, 1), 1 if threads else 4)
    np.testing.assert_equal(cmdstanpy.from_output_files(tmp_path / "fit é").theta, fit.theta)


@pytest.mark.parametrize("metric", [None, "dense_e", "unit_e"])
def test_the_reported_metric_serves_a_later_run(build, metric):
    model = build("parameters { vector[2] x; } model { x ~ multi_normal([0, 0], [[1, 0.99], [0.99, 1]]); }")
    first = model.sample(chains=1, metric=metric, **QUIET)
    assert first.metric_type == (metric or "diag_e")
    given = {"metric": metric} if metric == "unit_e" else {"inv_metric": first.inv_metric[0]}
    later = model.sample(
        chains=1, iter_warmup=0, adapt_engaged=False, step_size=first.step_size[0], inits=0, **given, **QUIET
    )
    acceptances = [fit.method_variables()["accept_stat__"].mean() for fit in (first, later)]
    assert acceptances[1] == pytest.approx(acceptances[0], abs=0.05)


def test_fixed_parameters_and_none(build):
    inits = [{"theta": 0.2}, {"theta": 0.5}]
    fit = build().sample(DATA, chains=2, fixed_param=True, adapt_engaged=False, inits=inits, iter_sampling=3, **QUIET)
    assert fit.odds == pytest.approx([0.25] * 3 + [1] * 3)
    model = build("generated quantities { real u = uniform_rng(0, 1); }", name="none.stan")
    fit = model.sample(iter_warmup=7, iter_sampling=9, thin=2, save_warmup=True, **QUIET)
    assert fit.draws(inc_warmup=True).shape == (9, 4, 8)
    assert len(set(fit.u)) == 20 and np.isnan(fit.step_size).all()


def test_other_methods(build):
    model = build()
    assert model.optimize(DATA, seed=1).theta == pytest.approx(0.2, abs=1e-4)
    assert model.optimize(DATA, seed=1, algorithm="Newton", jacobian=True).theta == pytest.approx(0.25, abs=1e-4)
    laplace = model.laplace_sample(DATA, seed=1, save_diagnostics=True)
    assert np.median(laplace.theta) == pytest.approx(0.25, abs=0.02)
    pathfinder = model.pathfinder(DATA, seed=1)
    assert pathfinder.theta.mean() == pytest.approx(0.25, abs=0.02)
    advi = model.variational(DATA, seed=1, require_converged=False)
    assert advi.theta.mean() == pytest.approx(0.25, abs=0.05)
    assert model.log_prob({"theta": 0.5}, DATA).to_numpy()[0] == pytest.approx([12 * np.log(0.5), -3])
    assert model.diagnose({"theta": 0.5}, DATA)["finite_diff"][0] == pytest.approx(-3)

    fit = model.sample(DATA, inits=pathfinder.create_inits(seed=1), save_warmup=True, **QUIET)
    predictor = build(COIN.replace("odds = theta / (1 - theta)", "half = theta / 2"), name="half.stan")
    for earlier in [fit, laplace, pathfinder]:
        assert predictor.generate_quantities(DATA, earlier).half == pytest.approx(earlier.theta / 2)


def test_failures_are_told(build, tmp_path):
    with pytest.raises(ValueError, match="Semantic error in 'bad.stan', line 1"):
        build("model { target += y; }", name="bad.stan")
    (tmp_path / "f.hpp").touch()
    with pytest.raises(ValueError, match="cannot call external C"):
        build("functions { real f(real x); }", name="external.stan", user_header=tmp_path / "f.hpp")
    model = build()
    with pytest.raises(RuntimeError, match=r"variable does not exist.*name=N.*\(in 'coin.stan', line 2"):
        model.sample(**QUIET)
    with pytest.raises(RuntimeError, match="Bounded variable is 2"):
        model.sample(DATA, inits={"theta": 2}, **QUIET)
    with pytest.raises(RuntimeError, match="may not have converged"):
        model.variational(DATA, seed=1, iter=10)
    with pytest.raises(TimeoutError):
        model.sample(DATA, chains=1, iter_sampling=2 * 10**9, thin=10**9, refresh=10**9, timeout=0.2, **QUIET)


def test_four_processes_share_an_opencl_device(build):
    model = build(cpp_options={"STAN_OPENCL": True, "OPENCL_PLATFORM_ID": 0, "OPENCL_DEVICE_ID": 0})
    fit = model.sample(DATA, parallel_chains=4, iter_warmup=100, iter_sampling=200, **QUIET)
    assert fit.theta.mean() == pytest.approx(0.25, abs=0.03)
    assert "# stanchion_device = cpu" not in Path(fit.csv_files[3]).read_text()


def test_docs(run_examples, compilerless_path, tmp_path):
    assert "shade_effect" in run_examples("cmdstan.md", PATH=compilerless_path, HOME=str(tmp_path))
