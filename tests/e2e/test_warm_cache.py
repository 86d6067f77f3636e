"""Code cached for one data set is never wrongly reused for another of the same shape."""

import numpy as np
import pytest
from scipy import special, stats

PROGRAM = """
data { int N; int<lower=0, upper=1> use_prior; array[N] int group; array[N] int counts; }
parameters { vector[3] level; real log_phi; }
model {
  if (use_prior) target += -0.5 * dot_self(level);
  for (n in 1:N) target += neg_binomial_2_log_lpmf(counts[n] | level[group[n]], exp(log_phi));
}
"""
N = 300
DATA = {"N": N, "use_prior": 0, "group": np.arange(N) % 3 + 1, "counts": np.arange(N) % 7}
POINT = np.array([0.3, -0.2, 1.1, 0.5])


def check(stanchion, data, device):
    level, phi = POINT[:3], np.exp(POINT[3])
    counts, mean = data["counts"], np.exp(level[data["group"] - 1])
    lp = stats.nbinom.logpmf(counts, phi, phi / (phi + mean)).sum() - 0.5 * data["use_prior"] * level @ level
    residual = (counts - mean) / (mean + phi)
    by_level = np.bincount(data["group"] - 1, phi * residual, 3) - data["use_prior"] * level
    by_phi = special.digamma(counts + phi) - special.digamma(phi) - np.log1p(mean / phi) - residual
    (got,) = stanchion.log_prob(PROGRAM, data, [POINT], device=device)["points"]
    assert got["lp"] == pytest.approx(lp, rel=1e-10)
    assert got["gradient"] == pytest.approx([*by_level, phi * by_phi.sum()], rel=1e-10)


@pytest.fixture
def cache(stanchion, device):
    folder = stanchion.folder / "cache"
    stanchion.environment["STANCHION_CACHE_DIR"] = str(folder)
    check(stanchion, DATA, device)
    return folder


@pytest.mark.parametrize("device", ["cpu"])
def test_the_same_data_reuse_the_code(stanchion, device, cache):
    def files():
        return {path: path.stat().st_ino for path in cache.rglob("*") if path.is_file()}

    before = files()
    check(stanchion, DATA, device)
    assert before and files() == before


@pytest.mark.usefixtures("cache")
def test_changed_data(stanchion, device):
    check(stanchion, DATA | {"use_prior": 1}, device)
    check(stanchion, DATA | {"counts": DATA["counts"] * 50_000}, device)
    check(stanchion, DATA | {"group": np.sort(DATA["group"])}, device)
    for index in (0, 4, 257):
        inputs = stanchion.inputs(PROGRAM, DATA | {"group": np.append(DATA["group"][1:], index)})
        message = stanchion.fail("log-prob", *inputs, "--at", "points.json", "--device", device)
        assert "model.stan:6:" in message
        assert f"index {index}" in message
    check(stanchion, DATA, device)
