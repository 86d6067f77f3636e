"""The stand-ins for PyStan 3 and 2: their arguments, shapes and orders."""

import io
import pickle

import arviz
import numpy as np
import pytest

import stanchion.pystan as stan

pytestmark = pytest.mark.filterwarnings("ignore::stanchion.StanchionWarning")

CODE = """
data { matrix[2, 3] centre; }
parameters { matrix[2, 3] m; real<lower=0> s; }
transformed parameters { real twice = 2 * s; }
model { to_vector(m) ~ normal(to_vector(centre), 0.1); s ~ exponential(1); }
generated quantities { int coin = bernoulli_rng(0.5); vector[0] nothing; }
"""
CENTRE = np.arange(6).reshape(2, 3)
DATA = {"centre": CENTRE}
POINT = [0, 3, 1, 4, 2, 5, np.log(2)]


@pytest.fixture(scope="module")
def posterior():
    return pickle.loads(pickle.dumps(stan.build(CODE, data=DATA, random_seed=1)))


@pytest.fixture(scope="module")
def legacy():
    return pickle.loads(
        pickle.dumps(stan.StanModel(model_code=CODE).sampling(DATA, iter=700, warmup=300, chains=3, thin=2, seed=1))
    )


def test_fit(posterior):
    assert posterior.param_names == ("m", "s", "twice", "coin", "nothing")
    assert posterior.dims == ([2, 3], [], [], [], [0]) and posterior.constrained_param_names[1] == "m.2.1"
    fit = pickle.loads(pickle.dumps(posterior.sample(num_chains=3, num_samples=200, num_warmup=200, num_thin=2)))
    assert [fit[name].shape for name in ("m", "s", "lp__", "nothing")] == [(2, 3, 300), (1, 300), (1, 300), (0, 300)]
    np.testing.assert_allclose(fit["m"].mean(-1), CENTRE, atol=0.05)
    np.testing.assert_array_equal(fit["s"][0, 1::3], fit.chains["s"][1])
    np.testing.assert_array_equal(fit.to_frame()["m.1.3"], fit["m"][0, 2])
    assert "lp__" not in fit and "m: (2, 3)" in repr(fit)
    converted = arviz.from_pystan(fit, posterior_model=posterior, observed_data="centre")
    np.testing.assert_array_equal(converted.posterior["m"], fit.chains["m"])
    assert converted.posterior["coin"].dtype.kind == "i"


def test_sampler_arguments(posterior):
    fit = posterior.sample(num_chains=1, num_warmup=30, num_samples=5, save_warmup=True, max_depth=2, window=10)
    assert fit["treedepth__"].shape == (1, 35) and fit["treedepth__"].max() == 2
    fixed = posterior.fixed_param(num_chains=2, num_samples=3, init=[{"s": 1}, {"s": 4}])
    assert fixed["twice"][0] == pytest.approx([2, 8] * 3)
    with pytest.raises(ValueError, match="each chain"):
        posterior.sample(init=[{}])
    with pytest.raises(ValueError, match="num_draws"):
        posterior.sample(num_draws=1)


def test_density_and_transforms(posterior):
    assert posterior.log_prob(POINT) == pytest.approx(np.log(2) - 2)
    assert posterior.log_prob(POINT, adjust_transform=False) == pytest.approx(-2)
    assert posterior.grad_log_prob(POINT) == pytest.approx([0] * 6 + [-1])
    assert posterior.unconstrain_pars({"m": CENTRE, "s": 2}) == pytest.approx(POINT)
    assert posterior.constrain_pars(POINT, include_gqs=False)[6:] == pytest.approx([2, 4])
    assert posterior.constrain_pars(POINT, include_tparams=False)[7:] in ([0], [1])


def test_errors():
    with pytest.raises(ValueError, match="model.stan:1:"):
        stan.build("model { oops }")
    with pytest.raises(RuntimeError, match="centre is missing"):
        stan.build(CODE)
    with pytest.raises(NotImplementedError, match="external C"):
        stan.StanModel(model_code=CODE, includes=["mine.hpp"])


def test_plugins(posterior, tmp_path, monkeypatch):
    (tmp_path / "marker.py").write_text(
        "from stanchion.pystan.plugins import PluginBase\n"
        "class Marker(PluginBase):\n  def on_post_sample(self, fit):\n    fit.marked = True\n    return fit\n"
    )
    (tmp_path / "marker-1.dist-info").mkdir()
    (tmp_path / "marker-1.dist-info/METADATA").write_text("Name: marker\nVersion: 1\n")
    (tmp_path / "marker-1.dist-info/entry_points.txt").write_text("[stan.plugins]\nmarker = marker:Marker\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert pickle.loads(pickle.dumps(posterior.fixed_param(num_samples=1))).marked


def test_legacy_extract(legacy):
    merged = legacy.extract()
    assert list(merged) == ["m", "s", "twice", "coin", "nothing", "lp__"]
    assert merged["m"].shape == (600, 2, 3) and legacy["s"].shape == (600,)
    np.testing.assert_array_equal(merged["twice"], 2 * merged["s"])
    np.testing.assert_array_equal(np.sort(merged["s"]), np.sort(legacy.chains["s"], axis=None))
    assert legacy.extract(permuted=False, inc_warmup=True).shape == (350, 3, 10)
    np.testing.assert_array_equal(legacy.extract("m[2,3]", permuted=False)["m[2,3]"].T, legacy.chains["m"][..., 1, 2])
    frame = legacy.to_dataframe("s", inc_warmup=True)
    assert list(frame)[:5] == ["chain", "draw", "warmup", "s", "accept_stat__"] and frame["draw"].min() == -150
    np.testing.assert_array_equal(legacy.to_dataframe(permuted=True)["s"], merged["s"])
    converted = arviz.from_pystan(legacy)
    np.testing.assert_array_equal(converted.posterior["m"], legacy.chains["m"])
    np.testing.assert_array_equal(converted.sample_stats["energy"], legacy.chains["energy__"])


def test_legacy_summary(legacy):
    summary = legacy.summary(["s", "lp__"], probs=[0.1, 0.9])
    assert summary["summary_colnames"] == ("mean", "se_mean", "sd", "10%", "90%", "n_eff", "Rhat")
    assert summary["summary"][0, [0, 2, 4]] == pytest.approx(
        [legacy["s"].mean(), legacy["s"].std(ddof=1), np.quantile(legacy["s"], 0.9)]
    )
    assert summary["c_summary"][0, 0] == pytest.approx(legacy.chains["s"].mean(axis=1))
    assert "total post-warmup draws=600" in str(legacy) and "\nm[2,1] " in stan.stansummary(legacy)
    assert stan.check_hmc_diagnostics(legacy, checks=["rhat", "energy"]) == {"Rhat": True, "energy": True}


def test_legacy_goes_on_from_a_fit(legacy):
    control = {
        "adapt_engaged": False,
        "stepsize": legacy.get_stepsize(),
        "inv_metric": legacy.get_inv_metric(as_dict=True),
    }
    last = legacy.get_last_position()
    more = legacy.stanmodel.sampling(DATA, pars="s", chains=3, iter=10, warmup=0, init=last, control=control, seed=2)
    assert [chain["stepsize__"][0] for chain in more.get_sampler_params()] == legacy.get_stepsize()
    assert more.get_inits()[2]["m"] == pytest.approx(last[2]["m"])
    assert list(more.extract()) == ["s", "lp__"]
    assert more.log_prob(more.unconstrain_pars(last[0])) == pytest.approx(legacy.get_logposterior()[0][-1])
    fixed = stan.stan(fit=legacy, data=DATA, algorithm="Fixed_param", iter=2, init=lambda chain_id: {"s": chain_id + 1})
    assert fixed.extract("s", permuted=False)["s"][0] == pytest.approx([1, 2, 3, 4])


def test_legacy_optimizing_and_vb(tmp_path):
    model = stan.StanModel(io.StringIO("parameters { vector[2] x; } model { x ~ normal([1, 2], 1); }"))
    assert model.optimizing(seed=1, algorithm="Newton")["x"] == pytest.approx([1, 2])
    assert model.optimizing(seed=1, as_vector=False, tol_grad=1e-10)["value"] == pytest.approx(0, abs=1e-8)
    result = model.vb(seed=1, output_samples=50, sample_file=tmp_path / "vb.csv")
    assert result["mean_par_names"] == ["x[1]", "x[2]"] and result["mean_pars"] == pytest.approx([1, 2], abs=0.5)
    assert np.loadtxt(tmp_path / "vb.csv", delimiter=",", skiprows=2)[:, 3].tolist() == result["sampler_params"][0]


def test_rdump(tmp_path):
    data = {"n": 2, "x": [0.1, np.inf, np.nan], "cube": np.arange(24).reshape(2, 3, 4), "none": np.zeros(0)}
    stan.stan_rdump(data, tmp_path / "data.R")
    np.testing.assert_equal(stan.read_rdump(tmp_path / "data.R"), data)


def test_legacy_metric_of_a_correlated_posterior():
    covariance = 0.01 * np.eye(30) + 1
    model = stan.StanModel(
        model_code="data { matrix[30, 30] c; } parameters { vector[30] x; } model { x ~ multi_normal(c[1], c); }"
    )
    fit = model.sampling({"c": covariance}, chains=1, iter=800, seed=1)
    (inverse,) = fit.get_inv_metric()
    assert np.linalg.cond(np.linalg.solve(inverse, covariance)) < np.linalg.cond(covariance) / 100
