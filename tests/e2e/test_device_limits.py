"""A device's cap on one buffer, its watchdog and its memory, made small by a mock driver."""

import re

import numpy as np
import pytest
from mock_machine import calls_in

pytest_plugins = ["mock_machine"]

REGRESSION = """
data { int N; int K; matrix[N, K] x; array[N] int group; array[N] int y; }
parameters { vector[K] beta; vector[3000] level; }
model {
  level ~ std_normal();
  vector[N] eta = x * beta + level[group];
  y ~ bernoulli_logit(eta - log_sum_exp(eta));
}
"""
RANDOM = np.random.default_rng(1)
N, K = 6000, 20
DATA = {
    "N": N,
    "K": K,
    "x": RANDOM.normal(size=(N, K)).round(3),
    "group": RANDOM.integers(1, 3001, N),
    "y": RANDOM.integers(0, 2, N),
}
POINTS = RANDOM.uniform(-0.5, 0.5, (4, K + 3000))
# Large to the cost model, with next to no data.
LONG = "parameters { real a; } model { for (n in 1:90000000) target += -log1p_exp(a * n * 1e-7) * 1e-7; }"
CUDA = {"usr/lib/libcuda.so.1": "@driver"}

FACTOR = """
data { int N; }
parameters { real<lower=0> scale; vector[N] z; }
model {
  matrix[N, N] K;
  for (j in 1:N) for (i in 1:N) K[i, j] = exp(-square((i - j) / (3 * scale))) + (i == j);
  target += sum(sin(cholesky_decompose(K) * z));
}
"""


def results(stanchion, device, *options, program=REGRESSION, data=DATA, points=POINTS):
    found = stanchion.log_prob(program, data, points, *options, device=device)["points"]
    return np.array([[point["lp"], *point["gradient"]] for point in found])


@pytest.mark.parametrize("precision", ["float64", "mixed"])
def test_arrays_above_the_cap_on_a_buffer_change_nothing(stanchion, opencl, precision):
    opencl()
    whole = results(stanchion, "opencl", "--precision", precision)
    # The matrix has 960,000 bytes. The point, the gradient and the temporaries are above the cap too.
    log = opencl(MOCK_LARGEST_BUFFER=90_000)
    np.testing.assert_array_equal(results(stanchion, "opencl", "--precision", precision), whole)
    assert 89_000 < max(amount for _, amount in log()) <= 90_000


def test_slices_for_a_watchdog_give_the_gradient_of_the_cpu(stanchion, opencl):
    program = REGRESSION.replace(
        "level ~", "for (n in 1:N) for (k in 1:100) target += sin(k * x[n, 1] * beta[1]); level ~"
    )
    opencl(STANCHION_LAUNCH_MS=1)
    sliced = results(stanchion, "opencl", program=program)
    np.testing.assert_allclose(sliced, results(stanchion, "cpu", program=program), rtol=1e-11, atol=1e-11)
    np.testing.assert_array_equal(results(stanchion, "opencl", program=program, points=POINTS[2:3]), sliced[2:3])
    assert "in slices" in stanchion.run("explain", *stanchion.inputs(program, DATA), "--device", "opencl").stdout


def test_a_card_with_a_watchdog_is_waited_for_between_slices(stanchion, machine):
    def calls(**variables):
        log = stanchion.write("calls.log", "")
        machine(CUDA, MOCK_LOG=log, **variables)
        stanchion.log_prob(LONG, None, [[0.0]] * 4, device="cuda")
        return " ".join(call for call, _ in calls_in(log) if call in ("replay", "wait"))

    assert re.fullmatch("wait( replay wait){3,}", calls(STANCHION_LAUNCH_MS=10))
    assert calls(STANCHION_LAUNCH_MS=0) == "wait replay wait"


def test_memory_that_others_have_taken_costs_chains_and_then_the_run(stanchion, opencl):
    opencl()
    whole = results(stanchion, "opencl")
    log = opencl(MOCK_FREE_BYTES=1_500_000)
    np.testing.assert_array_equal(results(stanchion, "opencl"), whole)
    assert sum(call == "download" for call, _ in log()) > 1
    opencl(MOCK_FREE_BYTES=500_000)
    message = stanchion.fail("sample", *stanchion.inputs(REGRESSION, DATA), "--device", "opencl", "--output", "fit")
    assert "needs 2 MiB on the device opencl:0, and other programs leave it less" in message
    assert not (stanchion.folder / "fit").exists()


def test_auto_turns_to_the_cpu_if_the_card_is_full(stanchion, machine):
    def device(**variables):
        machine(CUDA, **variables)
        return stanchion.run("explain", *stanchion.inputs(LONG), "--chains", 64).stdout.splitlines()[0]

    assert "Device cuda:0" in device(MOCK_UNITS=1000)
    assert re.search("Device cpu.*cuda:0 could not be used: .*other programs leave it less", device(MOCK_ALLOCATE=2))


@pytest.mark.parametrize("size", [32, 75])
def test_a_cholesky_factor_and_its_adjoint_need_no_host(stanchion, size):
    inputs = {"program": FACTOR, "data": {"N": size}, "points": POINTS[:2, : size + 1]}
    np.testing.assert_allclose(results(stanchion, "opencl", **inputs), results(stanchion, "cpu", **inputs), rtol=1e-10)
    assert "host," not in stanchion.run("explain", *stanchion.inputs(FACTOR, {"N": size}), "--device", "opencl").stdout
