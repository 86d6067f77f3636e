"""Whole runs whose draws, or whose sampler's vectors, are on a device."""

import re

import numpy as np
from scipy import stats

pytest_plugins = ["mock_machine"]

PREDICTIONS = """
parameters { real mu; }
model { mu ~ normal(0, 1); }
generated quantities {
  vector[4000] y;
  vector[4000] log_lik;
  for (n in 1:4000) {
    y[n] = student_t_rng(5, mu, 2);
    log_lik[n] = student_t_lpdf(n * 1e-3 | 5, mu, 2);
  }
  real average = mean(y);
  array[4000] int signs;
  for (n in 1:4000) signs[n] = y[n] > 0 ? 100000 : -3;
  int balance = sum(signs);
  real highest = max(y);
}
"""
WIDE = """
parameters { vector[66000] x; real<lower=0> s; }
model {
  for (n in 1:66000) x[n] ~ normal(n % 7, 1 + n % 3);
  s ~ lognormal(0, 0.1);
}
generated quantities {
  vector[3] spread = rep_vector(0, 3);
  for (n in 1:66000) spread[1 + n % 3] += square(x[n] - n % 7) / 22000;
}
"""
SHORT = ["--chains", 2, "--warmup", 20, "--draws", 10]


def rows(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return np.array([line.split(",") for line in lines[1:]], dtype=float)


def resumed_after_losing_the_device(stanchion, calls, *arguments):
    stanchion.environment["MOCK_LOST_AFTER"] = str(calls)
    arguments = (
        "sample",
        *arguments,
        "--device",
        "opencl",
        "--seed",
        1,
        "--output",
        "lost",
        "--checkpoint-every",
        1e-9,
    )
    assert "OpenCL could not finish its work" in stanchion.fail(*arguments)
    kept = sum(len(rows(path)) for path in stanchion.folder.glob("lost/chain_*.csv"))
    del stanchion.environment["MOCK_LOST_AFTER"]
    stanchion.run(*arguments, "--resume")
    return kept, np.array([rows(stanchion.folder / f"lost/chain_{chain}.csv") for chain in (1, 2)])


def test_large_generated_quantities_run_on_the_device(stanchion, opencl):
    log = opencl()
    fit = stanchion.sample(PREDICTIONS, None, *SHORT, device="opencl")
    assert "Device opencl:0 computes the draws" in fit.stderr
    mu, y, log_lik = fit["mu"][..., None], fit.draws[..., 8:4008], fit.draws[..., 4008:8008]
    assert stats.kstest(((y - mu) / 2).ravel(), "t", args=(5,)).pvalue > 1e-3
    np.testing.assert_allclose(log_lik, stats.t.logpdf(np.arange(1, 4001) * 1e-3, 5, mu, 2), rtol=1e-12)
    np.testing.assert_allclose(fit["average"], y.mean(axis=2), atol=1e-12)
    np.testing.assert_array_equal(fit["balance"], np.where(y > 0, 100000, -3).sum(axis=2))
    np.testing.assert_array_equal(fit["highest"], y.max(axis=2))

    # In batches of four, from the same streams.
    inputs = stanchion.inputs(PREDICTIONS)
    waits = sum(call == "wait" for call, _ in log())
    done = stanchion.run(
        "generate", *inputs, "--from", fit.folder, "--seed", 1, "--device", "opencl", "--output", "new"
    )
    assert "Device opencl:0 computes the draws" in done.stderr
    np.testing.assert_array_equal(rows(stanchion.folder / "new/chain_2.csv"), fit.draws[1, :, 8:])

    kept, draws = resumed_after_losing_the_device(stanchion, waits - 15, *inputs, *SHORT)
    assert 0 < kept < 20
    np.testing.assert_array_equal(draws, fit.draws)


def test_explain_says_where_the_draws_are_made(stanchion, opencl):
    def explanation(program, device):
        text = stanchion.run("explain", *stanchion.inputs(program), "--device", device).stdout
        return text[text.index("generated quantities\nDevice") :]

    opencl()
    text = explanation(PREDICTIONS.replace("mean(y)", "bessel_first_kind(0, y[1])"), "opencl")
    assert re.search(r"student_t_lpdf.*\n +step \d+: device, kernel for 4000 rows", text)
    assert re.search(r"bessel_first_kind.*\n +step \d+: host, .* as it needs \w*bessel", text)
    printing = PREDICTIONS.replace("y[n] =", "print(n); y[n] =")
    assert re.search("Device cpu: .* a part stays on the host, as it needs print", explanation(printing, "opencl"))
    assert "Device cpu: they are too small" in explanation(PREDICTIONS.replace("4000", "40"), "auto")


def test_the_vectors_of_a_wide_model_stay_on_the_device(stanchion, opencl):
    random = np.random.default_rng(1)
    n = np.arange(1, 66001)
    start = stanchion.write("init.json", {"x": random.normal(n % 7, 1 + n % 3), "s": 1})
    metric = stanchion.write("metric.json", {"inv_metric": np.append((1.0 + n % 3) ** 2, 0.01)})
    options = ["--chains", 2, "--warmup", 0, "--draws", 6, "--step-size", 0.06, "--keep", "spread"]
    options += ["--init", start, "--metric-file", metric]
    log = opencl(MOCK_LARGEST_BUFFER=40_000_000)
    fit = stanchion.sample(WIDE, None, *options, device="opencl")
    assert "the sampler's vectors stay there" in fit.stderr
    # A normal's trajectories turn after half a period.
    assert (fit["n_leapfrog__"] == 63).all()
    assert fit["accept_stat__"].mean() > 0.6
    assert len(set(fit["spread.1"].ravel())) > 8
    np.testing.assert_allclose(fit.draws[..., 7:] / [1, 4, 9], 1, rtol=0.04)
    # The start and the metric, and then each draw with its gradient.
    large = [call for call, amount in log() if amount > 10_000]
    assert large.count("upload") <= 8
    assert large.count("download") <= 2 + 2 * 12

    waits = sum(call == "wait" for call, _ in log())
    kept, draws = resumed_after_losing_the_device(stanchion, waits // 2, *stanchion.inputs(WIDE), *options)
    assert 0 < kept < 12
    np.testing.assert_array_equal(draws, fit.draws)
