import re

import numpy as np

PROGRAM = """data { int N; vector[N] x; array[N] int y; }
parameters { real a; real<lower=0, upper=1> b; }
model {
  y ~ bernoulli_logit(a + b * x);
  real level = a;
  for (n in 1:N) level = b * tanh(level) + x[n];
  target += -square(level);
}
"""
DATA = {"N": 5000, "x": np.sin(np.arange(5000)), "y": np.arange(5000) % 3 // 2}


def explain(stanchion, *options):
    """The whole text, and the notes under each line."""
    text = stanchion.run("explain", *stanchion.inputs(PROGRAM, DATA), *options).stdout
    lines = re.findall(r"^ *(\d+) \| (.*)\n((?: {10}.*\n)+)", text, re.MULTILINE)
    for number, source, _ in lines:
        assert source == PROGRAM.splitlines()[int(number) - 1].strip()
    return text, {int(number): notes for number, _, notes in lines}


def test_the_cpu_tells_maps_from_sequential_loops(stanchion):
    text, notes = explain(stanchion, "--device", "cpu")
    assert "vectorised map over 5000 rows" in notes[4]
    assert "sequential" not in notes[4]
    assert "sequential loop of 5000 turns, as its turns share 'level'" in notes[6]
    assert "scalar code" in notes[7]
    assert re.search(r"39\.1 KiB +constant +x\n", text)
    assert " us" not in text


def test_a_device_says_what_stays_on_the_host(stanchion):
    text, notes = explain(stanchion, "--device", "opencl")
    assert "device, kernel for 5000 rows" in notes[4]
    assert re.search("host, .*sequential loop of 5000 turns", notes[6])
    assert "for 4 chains" in text


def test_a_profile_times_every_step(stanchion, device):
    text, _ = explain(stanchion, "--device", device, "--profile")
    times = {step: float(time) for step, time in re.findall(r"step (\d+) \(([\d.]+) us", text)}
    assert set(times) == set(re.findall(r"step (\d+)", text))
    total = float(re.search(r"All steps: ([\d.]+) us", text)[1])
    assert abs(sum(times.values()) - total) <= 0.01 * len(times)


def test_a_profile_needs_a_point_that_is_accepted(stanchion):
    inputs = stanchion.inputs('parameters { real a; } model { reject("never"); }')
    assert "finite log density" in stanchion.fail("explain", *inputs, "--profile")


def test_a_program_without_parameters_has_no_gradient(stanchion):
    assert "no parameters" in stanchion.run("explain", *stanchion.inputs("generated quantities { int a = 1; }")).stdout
