"""Each method gives in Python what it gives on the command line."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import arviz
import numpy as np
import pandas
import pytest

import stanchion as st

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
PROGRAM, DATA = EXAMPLES / "seedlings.stan", EXAMPLES / "seedlings.json"
SHORT = {"warmup": 150, "draws": 40, "seed": 3, "check": False}
NORMAL = "parameters { vector[2] x; } model { x ~ normal([1, -2], [1, 3]); }"


@pytest.fixture(scope="module")
def model():
    return st.Model(PROGRAM, json.loads(DATA.read_text()))


@pytest.fixture(scope="module")
def fit(model):
    return model.sample(seed=1)


def read(path):
    names, *rows = (line.split(",") for line in path.read_text().splitlines() if not line.startswith("#"))
    return pandas.DataFrame(np.array(rows, dtype=float), columns=names)


def test_default_sample_is_the_commands(fit, stanchion):
    command = stanchion.sample(PROGRAM, DATA)
    assert list(fit.columns) == command.names
    np.testing.assert_array_equal(fit.table, command.draws)
    assert fit["site_level"].shape == (4, 1000, 8)
    np.testing.assert_array_equal(fit["site_level"][..., 2], command["site_level.3"])
    assert fit.summary()["site_level[3]"] == pytest.approx(
        dict(zip(st.stan.summary.STATISTICS, stanchion.summary(command.folder)["site_level.3"].values(), strict=True))
    )
    assert fit.diagnose() == stanchion.run("diagnose", command.folder).stdout


@pytest.mark.parametrize(
    "options",
    [
        {"chains": 2, "thin": 3, "adapt_delta": 0.9, "max_depth": 3},
        {"adaptation": "stan", "metric": "dense"},
        {"adaptation": "none", "step_size": 0.05, "integration_time": 0.5},
        {"device": "opencl"},
    ],
)
def test_options_are_the_commands(model, stanchion, options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if name != "device"]
    flags += ["--warmup=150", "--draws=40", "--save-warmup"]
    command = stanchion.sample(PROGRAM, DATA, *flags, seed=3, device=options.get("device", "cpu"))
    fit = model.sample(**SHORT, **options, save_warmup=True)
    np.testing.assert_array_equal(np.concatenate([fit.warmup.table, fit.table], axis=1), command.draws)
    assert fit.table.shape[1] == -(-40 // options.get("thin", 1))


@pytest.mark.filterwarnings("ignore::stanchion.StanchionWarning")
@pytest.mark.parametrize("method", ["optimize", "laplace", "pathfinder", "variational"])
def test_other_methods_are_the_commands(model, stanchion, method):
    stanchion.run(method, PROGRAM, "--data", DATA, "--seed", 2, "--output", "fit")
    command = read(stanchion.folder / f"fit/{method}.csv")
    result = getattr(model, method)(seed=2)
    draws = result.path if method == "optimize" else result
    assert list(draws.columns) == list(command)
    np.testing.assert_array_equal(draws.table[0], command.to_numpy()[method == "variational" :])
    if method == "variational":
        assert result.mean["site_sd"] == command["site_sd"][0]


def test_mixed_precision():
    random = np.random.default_rng(1)
    data = {"x": random.normal(size=3000), "y": random.integers(2, size=3000)}
    model = st.Model(
        code="""data { vector[3000] x; array[3000] int y; } parameters { real b; }
                model { y ~ bernoulli_logit(b * x); }""",
        data=data,
    )
    mixed = model.sample(**SHORT, chains=1, device="opencl", precision="mixed")
    assert mixed.precision == "mixed" and mixed.device.startswith("opencl")
    np.testing.assert_allclose(mixed["lp__"], model.log_density(mixed["b"][..., None]), atol=0.01)


def test_devices_and_the_command():
    command = [sys.executable, "-m", "stanchion", "devices", "--json"]
    listed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [(device.id, not device.problem) for device in st.devices()] == [(d["id"], d["usable"]) for d in listed]


def test_optimum():
    model = st.Model(code=NORMAL)
    optimum = model.optimize(st.Optimizer(algorithm="bfgs"), seed=1, save_iterations=True, init={"x": [5, 5]})
    np.testing.assert_allclose(optimum["x"], [1, -2], atol=1e-4)
    assert optimum.converged and optimum.log_density == pytest.approx(0, abs=1e-8)
    assert optimum.path["x"].shape == (1, optimum.iterations + 1, 2)
    assert optimum.path["x"][0, 0].tolist() == [5, 5]
    with pytest.warns(st.StanchionWarning):
        assert not model.optimize(st.Optimizer(iterations=1), seed=1).converged
    draws = model.laplace(mode=optimum, draws=4000, seed=1)["x"][0]
    np.testing.assert_allclose(draws.std(axis=0), [1, 3], rtol=0.05)


def test_generate_matches_parameters_by_name(fit):
    code = """parameters { vector[8] site_level; real baseline; }
              generated quantities { vector[8] gap = site_level - baseline; }"""
    generated = st.Model(code=code).generate(fit, seed=1)
    assert list(generated) == ["gap"]
    np.testing.assert_array_equal(generated["gap"], fit["site_level"] - fit["baseline"][..., None])
    with pytest.raises(st.DataError, match=r"site_level has the shape \(8,\)"):
        st.Model(code=code.replace("8", "7")).generate(fit)


def test_gradient_test(model):
    test = model.test_gradient(seed=1)
    assert test.agrees.all()
    np.testing.assert_array_equal(test.gradient, model.log_density_gradient(test.point)[1])


def test_starts_metrics_and_keep(model, fit):
    starts = [{name: fit[name][chain, -1] for name in fit} for chain in range(4)]
    more = model.sample(
        **SHORT | {"warmup": 0}, adaptation="none", init=starts, initial_metric=fit.metrics, keep="site_sd"
    )
    assert list(more) == ["site_sd"] and more.columns[-1] == "site_sd" and more.table.shape == (4, 40, 8)
    np.testing.assert_array_equal(more.step_sizes, fit.step_sizes)
    np.testing.assert_allclose(more.metrics[2]["inv_metric"], fit.metrics[2]["inv_metric"])
    np.testing.assert_allclose(more.initial_points[1], model.unconstrain(starts[1]))
    np.testing.assert_array_equal(model.sample(**SHORT, chains=1, first_id=3).table[0], model.sample(**SHORT).table[2])


def test_threads_share_a_model(model):
    points = np.random.default_rng(1).normal(size=(70, model.unconstrained_size))

    def work(seed):
        return model.sample(**SHORT | {"seed": seed}).table, model.log_density(points)

    with ThreadPoolExecutor(3) as pool:
        for seed, together in enumerate(pool.map(work, range(3))):
            np.testing.assert_equal(together, work(seed))


def test_doubts_are_warnings():
    funnel = "parameters { real y; vector[5] x; } model { y ~ normal(0, 3); x ~ normal(0, exp(y / 2)); }"
    with pytest.warns(st.StanchionWarning) as caught:
        st.Model(code=funnel).sample(seed=1, adapt_delta=0.3, draws=200)
    assert any("diverged" in str(warning.message) and "adapt_delta" in str(warning.message) for warning in caught)
    assert {warning.filename for warning in caught} == {__file__}


def test_arviz_pandas_and_pickle():
    code = """data { vector[3] y; } parameters { real mu; } model { y ~ normal(mu, 1); }
              generated quantities { vector[3] log_lik; array[3] real again = normal_rng(rep_vector(mu, 3), 1);
                                     tuple(int, real) t = (1, mu);
                                     for (n in 1:3) log_lik[n] = normal_lpdf(y[n] | mu, 1); }"""
    data = {"y": [0.5, 1, 2]}
    fit = st.Model(code=code, data=data).sample(seed=1, save_warmup=True)
    fit = pickle.loads(pickle.dumps(fit))
    names = {"dims": {"log_lik": ["case"], "y": ["case"]}, "coords": {"case": list("abc")}}
    converted = fit.to_arviz(posterior_predictive="again", observed_data=data, **names)
    assert set(converted.posterior.data_vars) == {"mu", "t.1", "t.2"}
    assert converted.warmup_posterior["mu"].shape == (4, 1000)
    assert converted.sample_stats["diverging"].dtype == bool
    np.testing.assert_array_equal(converted.log_likelihood["log_lik"].sel(case="b"), fit["log_lik"][..., 1])
    assert fit.summary("mu")["mu"]["ess_bulk"] == pytest.approx(float(arviz.ess(converted, var_names="mu")["mu"]))
    assert fit.to_frame().loc[(2, 5), "again[3]"] == fit["again"][2, 5, 2]
    assert "<svg" in fit.report(["mu"])


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"chains": 0}, st.Error, "number of chains"),
        ({"chains": 2**31 - 1}, st.Error, "number of chains"),
        ({"chains": 1000, "draws": 2**31 - 1}, st.Error, "keeping the draws would take"),
        ({"draws": 1.5}, TypeError, "draws cannot be 1.5"),
        ({"draws": 2**40}, TypeError, "draws cannot be"),
        ({"adapt_delta": float("nan")}, st.Error, "between 0 and 1"),
        ({"metric": "round"}, ValueError, "one of"),
        ({"seed": -1}, ValueError, "seed"),
        ({"keep": ["z"]}, ValueError, "keep names z"),
        ({"device": "abacus"}, st.Error, "abacus"),
        ({"init": [{}, {}]}, st.Error, "one for each"),
        ({"init": 0}, TypeError, "mapping"),
        ({"init": {"x": [1, 2, 3]}}, st.Error, r"model.stan:1:\d+.*dimensions \[3\]"),
        ({"initial_metric": {"inv_metric": [1, -1]}}, st.Error, "positive definite"),
        ({"adaptation": "stan", "stan_adaptation": {"windows": 3}}, TypeError, "windows"),
    ],
)
def test_bad_options(options, kind, message):
    with pytest.raises(kind, match=message):
        st.Model(code=NORMAL).sample(**options)
