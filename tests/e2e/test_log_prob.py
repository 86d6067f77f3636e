"""`stanchion log-prob` and `check`."""

import math

import pytest

PROGRAM = """
parameters { real x; real<lower=0> s; }
model {
  if (x > 5) reject("too ", "far");
  target += log(x) - s;
}
generated quantities { vector[3] v = rep_vector(x, 3); }
"""


def test_each_kind_of_result(stanchion, device):
    # More points than fit one batch.
    result = stanchion.log_prob(PROGRAM, None, [[6, 0], [0, 0], [-1, 0], *[[2, 1]] * 7], device=device)
    assert (result["unconstrained"], result["columns"]) == (2, 5)
    rejected, zero, negative, *finite = result["points"]
    assert rejected == {"rejected": True}
    assert zero["lp"] == -math.inf
    assert math.isnan(negative["lp"])
    assert len(finite) == 7
    for point in finite:
        assert point["lp"] == pytest.approx(math.log(2) - math.e + 1, rel=1e-14)
        assert point["gradient"] == pytest.approx([0.5, 1 - math.e], rel=1e-14)
    assert "too far" in stanchion.run("log-prob", "model.stan", "--at", "points.json", "--device", device).stderr


def test_timing_needs_a_finite_point(stanchion):
    assert stanchion.log_prob(PROGRAM, None, [[6, 0], [2, 1]], "--time", "--chains", 3)["gradient_seconds"] > 0
    assert "gradient_seconds" not in stanchion.log_prob(PROGRAM, None, [[6, 0]], "--time")


def test_print_leaves_the_json_alone(stanchion):
    assert stanchion.log_prob('model { print("hello"); target += 2; }', None, [[]])["points"][0]["lp"] == 2
    assert "hello" in stanchion.run("log-prob", "model.stan", "--at", "points.json").stderr


def test_check_follows_includes_and_prints_notes(stanchion):
    (stanchion.folder / "parts").mkdir()
    stanchion.write("parts/old.stan", "parameters { real x[2]; }\n")
    program = stanchion.write("model.stan", "#include old.stan\n")
    assert "old.stan" in stanchion.fail("check", program)
    done = stanchion.run("check", "--include-path", "parts", program)
    assert "no errors" in done.stdout
    assert "array[" in done.stderr
