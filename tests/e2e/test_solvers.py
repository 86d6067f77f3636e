"""Each solver's value and gradient against a closed form or a tight SciPy solve."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import betaln, digamma, erf

POINT = np.array([0.7, 1.3, 0.4, 0.9, 1.1])


def expect(stanchion, program, exact, tolerance, device="cpu"):
    """`exact` takes the complex numbers with which it is differentiated."""
    program += "\nparameters { vector[5] q; }\nmodel { target += score(q); }"
    [result] = stanchion.log_prob(program, None, [POINT], device=device)["points"]
    gradient = [exact(POINT + 1e-30j * step).imag * 1e30 for step in np.eye(5)]
    np.testing.assert_allclose(result["lp"], exact(POINT + 0j).real, rtol=tolerance)
    np.testing.assert_allclose(result["gradient"], gradient, rtol=tolerance, atol=tolerance)


PREDATION = """functions {
  vector rate(real t, vector y, real birth, array[] int signs, tuple(real, matrix) more) {
    return [(birth - y[2]) * y[1] * signs[1], signs[2] * (more.1 - y[1]) * y[2] + more.2[1, 2] * sin(t)]';
  }
  array[] real old_rate(real t, array[] real y, array[] real theta, array[] real x_r, array[] int x_i) {
    return to_array_1d(rate(t, to_vector(y), theta[1], x_i, (theta[2], [[0, x_r[1]]])));
  }
  real score(vector q) {
    vector[2] y0 = [q[3], 1]';
    real t0 = q[4] - 1;
    array[3] real ts = {q[5], 2, 4};
    %s;
    return y[1, 1] + 2 * y[2, 2] + y[3, 1] * y[3, 2];
  }
}"""


def predation(q):
    # Time is rescaled to (0, 1), so that its ends may be complex.
    def state_at(end, start=q[3] - 1):
        def rate(s, y):
            t = start + s * (end - start)
            return (end - start) * np.array([(q[0] - y[1]) * y[0], (y[0] - q[1]) * y[1] + 0.25 * np.sin(t)])

        return solve_ivp(rate, (0, 1), [q[2], 1], method="DOP853", rtol=1e-13, atol=1e-13).y[:, -1]

    return state_at(q[4])[0] + 2 * state_at(2)[1] + state_at(4).prod()


def ode(name, controls=""):
    return f"array[3] vector[2] y = {name}(rate, y0, t0, ts{controls}, q[1], {{1, -1}}, (q[2], [[0, 0.25]]))"


def old_ode(name, controls=""):
    return (
        f"array[3, 2] real y = {name}(old_rate, to_array_1d(y0), t0, ts, {{q[1], q[2]}}, {{0.25}}, {{1, -1}}{controls})"
    )


TIGHT = ", 1e-12, 1e-12, 100000"
ADJOINT = ", 1e-12, [1e-12, 1e-12]', 1e-10, [1e-10, 1e-10]', 1e-10, 1e-10, 100000, 150, 1, %d, 2"
ODES = [
    *((ode(f"ode_{method}_tol", TIGHT), 2e-9) for method in ("rk45", "ckrk", "adams", "bdf")),
    *((old_ode(f"integrate_ode_{method}", TIGHT), 2e-9) for method in ("rk45", "adams", "bdf")),
    *((ode("ode_adjoint_tol_ctl", ADJOINT % solver), 2e-9) for solver in (1, 2)),
    *((ode(f"ode_{method}"), 1e-4) for method in ("rk45", "ckrk")),
    *((ode(f"ode_{method}"), 1e-7) for method in ("adams", "bdf")),
    *((old_ode(name), 1e-4) for name in ("integrate_ode", "integrate_ode_rk45")),
    *((old_ode(f"integrate_ode_{method}"), 1e-7) for method in ("adams", "bdf")),
]


@pytest.mark.parametrize(("call", "tolerance"), ODES, ids=[call.split("= ")[1].split("(")[0] for call, _ in ODES])
def test_ode(stanchion, call, tolerance):
    expect(stanchion, PREDATION % call, predation, tolerance)


def test_ode_on_each_device(stanchion, device):
    expect(stanchion, PREDATION % ode("ode_rk45_tol", TIGHT), predation, 2e-9, device)


@pytest.mark.parametrize(("name", "controls", "tolerance"), [("dae", "", 1e-7), ("dae_tol", TIGHT, 2e-9)])
def test_dae(stanchion, name, controls, tolerance):
    program = f"""functions {{
      vector residual(real t, vector y, vector slope, real k) {{ return [slope[1] + y[2], y[2] - k * y[1]^2]'; }}
      real score(vector q) {{
        real flow = q[1] * q[2]^2;
        array[2] vector[2] y = {name}(residual, [q[2], flow]', [-flow, 0]', 0, {{1.0, 2.0}}{controls}, q[1]);
        return y[1, 1] + y[2, 2];
      }}
    }}"""
    expect(stanchion, program, lambda q: 1 / (1 / q[1] + q[0]) + q[0] / (1 / q[1] + 2 * q[0]) ** 2, tolerance)


@pytest.mark.parametrize(
    "call",
    [
        *(f"solve_{method}(system, guess, q[1:2], 3)" for method in ("newton", "powell")),
        *(f"solve_{method}_tol(system, guess, 1e-8, 1e-8, 100, q[1:2], 3)" for method in ("newton", "powell")),
        *(
            f"{name}(old_system, guess, q[1:2], {{3.0}}, {{0}}{controls})"
            for name in ("algebra_solver", "algebra_solver_newton")
            for controls in ("", ", 1e-8, 1e-8, 100")
        ),
    ],
)
def test_root(stanchion, call):
    program = f"""functions {{
      vector system(vector y, vector a, real power) {{ return [y[1]^power - a[1], y[1] * y[2] - exp(a[2])]'; }}
      vector old_system(vector y, vector a, array[] real x_r, array[] int x_i) {{ return system(y, a, x_r[1]); }}
      real score(vector q) {{
        vector[2] guess = [q[3] + 1, 1]';
        return [1, 2] * {call};
      }}
    }}"""
    expect(stanchion, program, lambda q: q[0] ** (1 / 3) + 2 * np.exp(q[1]) / q[0] ** (1 / 3), 1e-13)


@pytest.mark.parametrize(
    "call",
    [
        "integrate_1d(old_bump, -q[2], %s, {q[1]}, {2.0}, {0})",
        "integrate_1d(old_bump, -q[2], %s, {q[1]}, {2.0}, {0}, 1e-10)",
        *(f"integrate_1d_{rule}(bump, -q[2], %s, q[1], 2)" for rule in ("double_exponential", "gauss_kronrod")),
        *(
            f"integrate_1d_{rule}_tol(bump, -q[2], %s, 1e-10, 0, 12, q[1], 2)"
            for rule in ("double_exponential", "gauss_kronrod")
        ),
    ],
)
def test_integral(stanchion, call):
    program = f"""functions {{
      real bump(real x, real xc, real centre, real height) {{ return height * exp(-square(x - centre)); }}
      real old_bump(real x, real xc, array[] real theta, array[] real x_r, array[] int x_i) {{
        return bump(x, xc, theta[1], x_r[1]);
      }}
      real score(vector q) {{ return {call % "q[3]"} + {call % "positive_infinity()"}; }}
    }}"""
    expect(stanchion, program, lambda q: np.sqrt(np.pi) * (erf(q[2] - q[0]) + 1 + 2 * erf(q[1] + q[0])), 1e-11)


def test_singular_integral_uses_the_complement(stanchion):
    program = """functions {
      real kernel(real x, real xc, real a, real b) { return x^(a - 1) * (xc > 0 ? xc : 1 - x)^(b - 1); }
    }
    parameters { real a; real b; }
    model { target += log(integrate_1d_double_exponential(kernel, 0, 1, a, b)); }"""
    [result] = stanchion.log_prob(program, None, [[0.3, 0.2]])["points"]
    assert result["lp"] == pytest.approx(betaln(0.3, 0.2), rel=1e-11)
    assert result["gradient"] == pytest.approx(digamma([0.3, 0.2]) - digamma(0.5), rel=1e-11)


def test_solvers_nest_and_run_in_loops_and_transformed_data(stanchion):
    program = """functions {
      real power(real x, real xc, real n) { return x^n; }
      vector decay(real t, vector y, real k) { return -y * integrate_1d_gauss_kronrod(power, 0, k, 1.0); }
      real score(vector q) {
        real total = 0;
        for (n in 1:3) total += sum(ode_rk45_tol(decay, q[1:n], 0, {1.0}, 1e-12, 1e-12, 10000, q[n + 1])[1]);
        return total;
      }
    }
    transformed data {
      real y = ode_bdf(decay, [1]', 0, {1.0}, 2.0)[1, 1];
      if (!(abs(y - exp(-2)) < 1e-8)) reject("y is ", y);
    }"""
    expect(stanchion, program, lambda q: sum(q[:n].sum() * np.exp(-(q[n] ** 2) / 2) for n in (1, 2, 3)), 1e-10)


FAILING = """functions {
  vector rate(real t, vector y, real k) {
    if (t > k) reject("too late: ", k);
    return %s;
  }
}
parameters { real k; }
model { target += ode_rk45_tol(rate, [1]', 0, {1.0}, 1e-9, 1e-9, %d, k)[1, 1]; }"""


def test_a_rejection_in_the_system_rejects_the_point(stanchion):
    late, good = stanchion.log_prob(FAILING % ("y", 1000), None, [[0.5], [2]])["points"]
    assert late["rejected"]
    assert good["lp"] == pytest.approx(np.e, rel=1e-8)


@pytest.mark.parametrize(
    ("rate", "steps", "message"), [("y", 2, "max_num_steps (2)"), ("append_row(y, y)", 1000, "the result of rate")]
)
def test_failures_name_their_cause_and_line(stanchion, rate, steps, message):
    program = FAILING.replace("%d, k)", "%d, k + 10)") % (rate, steps)
    error = stanchion.fail("sample", *stanchion.inputs(program), "--chains", 1, "--output", "fit")
    assert message in error
    assert "model.stan:8" in error


def test_a_failure_late_in_a_long_solution_keeps_its_message(stanchion):
    program = """
    functions {
      vector rate(real t, vector y, real k) {
        if (t > 20000) reject("too late for ", k);
        return [y[2], -y[1]]';
      }
    }
    parameters { real k; }
    model { k ~ normal(ode_rk45(rate, [1, 0]', 0, {30000}, k)[1, 1], 1); }
    """
    assert "too late for 0" in stanchion.fail("sample", *stanchion.inputs(program), "--chains", 1, "--init", 0)
