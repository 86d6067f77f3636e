"""`stanchion sample` and `summary`, from options to files."""

import contextlib
import json
import os
import pty
import resource
import signal
import subprocess
import termios
import time

import numpy as np
import pytest
from scipy import stats

# Both posteriors are conjugate.
PROGRAM = """
data { int N; vector[N] y; array[N] int counts; }
parameters { real mu; real<lower=0> rate; }
model {
  mu ~ normal(0, 2);
  y ~ normal(mu, 1);
  rate ~ gamma(2, 1);
  counts ~ poisson(rate);
}
generated quantities { array[2] real y_new = {normal_rng(mu, 1), 2 * mu}; }
"""
DATA = {"N": 4, "y": [0.5, 1.5, 2, -1], "counts": [0, 1, 0, 2]}
POSTERIOR = {
    "mu": stats.norm(3 / 4.25, 4.25**-0.5),
    "rate": stats.gamma(5, scale=1 / 5),
    "y_new.1": stats.norm(3 / 4.25, (1 + 1 / 4.25) ** 0.5),
}
SHORT = ["--warmup", 150, "--draws", 50]
FOREVER = ["--draws", 2_000_000_000]


def test_draws_follow_the_exact_posterior(stanchion, device):
    fit = stanchion.sample(PROGRAM, DATA, device=device)
    assert fit.draws.shape == (4, 1000, 11)
    assert f"Device {device}" in fit.stderr
    assert all(f"# stanchion_device = {device}" in text for text in fit.texts)
    assert np.array_equal(fit["y_new.2"], 2 * fit["mu"])
    summary = stanchion.summary(fit.folder)
    for name, exact in POSTERIOR.items():
        row = summary[name]
        assert row["mean"] == pytest.approx(fit[name].mean())
        assert row["mean"] == pytest.approx(exact.mean(), abs=4 * row["mcse"])
        assert exact.cdf(row["95%"]) == pytest.approx(0.95, abs=4 * (0.05 * 0.95 / row["ess_tail"]) ** 0.5)
        assert row["rhat"] < 1.01
    assert "y_new[1]" in fit.stdout
    assert "4 chains of 1000 draws; 0 divergences" in fit.stdout
    assert "Warning" not in fit.stdout


def test_the_same_seed_gives_the_same_draws(stanchion, device):
    one, three = (stanchion.sample(PROGRAM, DATA, *SHORT, "--threads", n, device=device) for n in (1, 3))
    assert np.array_equal(one.draws, three.draws)
    assert len(set(one["mu"][:, -1])) == 4
    fewer = stanchion.sample(PROGRAM, DATA, *SHORT, "--chains", 2, device=device)
    assert np.array_equal(fewer.draws, one.draws[:2])
    assert not np.isin(stanchion.sample(PROGRAM, DATA, *SHORT, device=device, seed=2)["mu"], one["mu"]).any()


def test_an_unseeded_run_can_be_repeated_and_takes_a_new_folder(stanchion):
    runs = [stanchion.run("sample", *stanchion.inputs(PROGRAM, DATA), *SHORT) for _ in range(2)]
    seeds = [run.stderr.split("Seed ")[1].split()[0] for run in runs]
    assert seeds[0] != seeds[1]
    assert stanchion.sample(PROGRAM, DATA, *SHORT, seed=seeds[1]).stdout == runs[1].stdout
    assert stanchion.run("summary", "model-fit-1").stdout.strip() == runs[0].stdout.strip()
    assert stanchion.run("summary", "model-fit-2").stdout.strip() == runs[1].stdout.strip()


def test_thinning_and_saved_warmup_only_choose_rows(stanchion):
    every = stanchion.sample(PROGRAM, DATA, *SHORT, "--save-warmup")["mu"]
    thinned = stanchion.sample(PROGRAM, DATA, *SHORT, "--save-warmup", "--thin", 7)
    assert np.array_equal(thinned["mu"], np.hstack([every[:, :150:7], every[:, 150::7]]))
    assert stanchion.summary(thinned.folder)["mu"]["mean"] == pytest.approx(every[:, 150::7].mean())
    assert np.array_equal(stanchion.sample(PROGRAM, DATA, *SHORT)["mu"], every[:, 150:])


def test_the_files_are_laid_out_as_cmdstans(stanchion):
    data = stanchion.write("two\nlines.json", DATA)
    fit = stanchion.sample(PROGRAM, data, "--warmup", 30, "--draws", 2, "--save-warmup", "--adapt-delta", 0.9, seed=5)
    lines = fit.texts[1].splitlines()
    names = lines.index(
        "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__,mu,rate,y_new.1,y_new.2"
    )
    assert all(line.startswith("# ") for line in lines[:names])
    settings = {line[1:].strip() for line in lines[:names]}
    assert {"id = 2", "seed = 5", "delta = 0.9", "num_warmup = 30", "save_warmup = true"} <= settings
    assert any(line.endswith(r"two\x0alines.json") for line in settings)
    adapted, step_size, _, metric, *rest = lines[names + 31 :]
    assert adapted == "# Adaptation terminated"
    assert float(step_size.removeprefix("# Step size = ")) == fit["stepsize__"][1, -1]
    assert len(metric.split(",")) == 2
    assert [line.split()[-1] for line in rest[3:6]] == ["(Warm-up)", "(Sampling)", "(Total)"]


def test_initial_values_choose_the_mode(stanchion):
    program = "parameters { real x; real<lower=0> s; } model { abs(x) ~ normal(50, 1); s ~ exponential(1); }"
    for side in (-50, 50):
        fit = stanchion.sample(program, None, *SHORT, "--init", stanchion.write("init.R", f"x <- {side}\n"))
        assert np.abs(fit["x"] - side).max() < 6


def test_a_program_without_parameters(stanchion):
    program = """
    transformed data { real shared = normal_rng(0, 1); }
    generated quantities { real same = shared; int n = poisson_rng(3); }
    """
    fit = stanchion.sample(program)
    assert fit.names == ["lp__", "accept_stat__", "same", "n"]
    assert "algorithm = fixed_param" in fit.texts[0]
    assert len(np.unique(fit["same"])) == 1
    assert fit["n"].mean() == pytest.approx(3, abs=4 * (3 / 4000) ** 0.5)


def test_a_funnel_reports_its_trouble(stanchion):
    program = "parameters { real v; vector[9] x; } model { v ~ normal(0, 3); x ~ normal(0, exp(v)); }"
    fit = stanchion.sample(program, None, "--max-depth", 6)
    assert f"Warning: {fit['divergent__'].sum():.0f} of 4000 transitions" in fit.stdout
    assert f"Warning: {(fit['treedepth__'] == 6).sum()} of 4000 transitions" in fit.stdout
    assert "R-hat is above 1.01" in fit.stdout


def test_rejections_are_reported_sparingly(stanchion):
    program = """
    parameters { real x; }
    model { if (x < -1) reject("too ", "low"); x ~ normal(0, 1); }
    generated quantities { if (x > 1) reject("too ", "high"); real after = x; }
    """
    fit = stanchion.sample(program)
    assert fit["x"].min() >= -1
    assert np.array_equal(np.isnan(fit["after"]), fit["x"] > 1)
    assert fit.stderr.count("too low") == 2
    assert fit.stderr.count("too high") == 1
    assert f"{(fit['x'] > 1).sum()} draws were rejected" in fit.stderr


@contextlib.contextmanager
def started(stanchion, *options, **popen_options):
    command = [stanchion.binary, "sample", *stanchion.inputs(PROGRAM, DATA), "--output", "fit", *map(str, options)]
    popen_options.setdefault("stderr", subprocess.PIPE)
    with subprocess.Popen(command, cwd=stanchion.folder, env=stanchion.environment, **popen_options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_ctrl_c_keeps_whole_rows(stanchion):
    chain = stanchion.folder / "fit/chain_1.csv"
    with started(stanchion, *FOREVER) as process:
        while process.poll() is None and not (chain.exists() and chain.stat().st_size > 10_000):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert b"interrupted" in process.communicate(timeout=60)[1]
        assert process.returncode == 1
    assert chain.read_text().endswith("\n")
    assert stanchion.summary("fit")["rate"]["mean"] == pytest.approx(1, abs=0.3)


def test_a_failed_write_stops_the_run(stanchion):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    with started(stanchion, *FOREVER, preexec_fn=limit_file_size) as process:
        assert b"cannot write 'fit/chain_" in process.communicate(timeout=60)[1]
        assert process.returncode == 1
    assert stanchion.summary("fit")["rate"]["mean"] == pytest.approx(1, abs=0.3)


def test_progress_is_bars_on_a_terminal_and_lines_elsewhere(stanchion):
    stanchion.environment["TERM"] = "xterm"
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with os.fdopen(ours, "rb") as screen, started(stanchion, "--warmup", 2_000_000_000, stderr=theirs):
        os.close(theirs)
        assert b"% warm-up" in next(line for line in screen if b"Chain 4  [" in line)
    with started(stanchion, "--warmup", 2_000_000_000, "--overwrite") as process:
        assert b"\x1b" not in next(line for line in process.stderr if b"Progress" in line)


def test_the_demo_has_no_warnings(stanchion):
    fit = stanchion.sample(stanchion.root / "examples/seedlings.stan", stanchion.root / "examples/seedlings.json")
    assert "Warning" not in fit.stdout
    assert fit["shade_effect"].mean() == pytest.approx(1, abs=3 * fit["shade_effect"].std())


def test_devices(stanchion):
    devices = json.loads(stanchion.run("devices", "--json").stdout)
    assert (devices[0]["id"], devices[0]["usable"]) == ("cpu", True)
    assert [line.split()[0] for line in stanchion.run("devices").stdout.splitlines()] == [d["id"] for d in devices]
