"""Constrained types, and the functions behind them."""

import json

import multivariate_behaviour as behaviour
import numpy as np
import pytest
from container_cases import check_cases


def test_declarations_agree_with_stan(stanchion, device):
    found = stanchion.log_prob(behaviour.constraints_program(), None, behaviour.constraints_points(), device=device)
    for point, expected in zip(found["points"], json.loads(behaviour.RECORD.read_text())["constraints"], strict=True):
        np.testing.assert_allclose([point["lp"], *point["gradient"]], expected, rtol=1e-10, atol=1e-11)


def round_trip(name, argument, sizes=""):
    bounds = sizes if "bound" in name or "offset" in name else ""
    return f"{name}_unconstrain({name}_constrain({argument}{sizes}){bounds})"


def test_unconstrain_inverts_constrain(stanchion):
    cases = {
        round_trip("lower_bound", "X", ", Y"): lambda X: X,
        round_trip("upper_bound", "us", ", x"): lambda us: us,
        round_trip("lower_upper_bound", "r", ", x - p, x + exp(s)"): lambda r: r,
        round_trip("lower_upper_bound", "u", ", negative_infinity(), x"): lambda u: u,
        round_trip("offset_multiplier", "a", ", x, p"): lambda a: a,
        **{round_trip(name, "us"): lambda us: us for name in ["simplex", "ordered", "positive_ordered", "sum_to_zero"]},
        round_trip("unit_vector", "u"): lambda u: u / np.linalg.norm(u),
        **{
            round_trip(name, "{X, Y}"): lambda X, Y: [X, Y]
            for name in ["sum_to_zero", "stochastic_row", "stochastic_column"]
        },
        round_trip("cholesky_factor_corr", "us", ", 4"): lambda us: us,
        round_trip("corr_matrix", "u", ", 4"): lambda u: u,
        round_trip("cov_matrix", "us", ", 3"): lambda us: us,
        round_trip("cholesky_factor_cov", "u[1:5]", ", 3, 2"): lambda u: u[:5],
    }
    check_cases(stanchion, cases, n=6)


# A declaration, the shape of its free value, and the call that transforms an array of those.
JACOBIANS = [
    ("vector<lower=1>[3]", "vector[3]", "lower_bound_jacobian({}, 1)"),
    ("vector<upper=1>[3]", "vector[3]", "upper_bound_jacobian({}, 1)"),
    ("vector<lower=1, upper=4>[3]", "vector[3]", "lower_upper_bound_jacobian({}, 1, 4)"),
    ("vector<offset=1, multiplier=4>[3]", "vector[3]", "offset_multiplier_jacobian({}, 1, 4)"),
    ("simplex[4]", "vector[3]", "simplex_jacobian({})"),
    ("unit_vector[3]", "vector[3]", "unit_vector_jacobian({})"),
    ("ordered[3]", "vector[3]", "ordered_jacobian({})"),
    ("positive_ordered[3]", "vector[3]", "positive_ordered_jacobian({})"),
    ("sum_to_zero_vector[4]", "vector[3]", "sum_to_zero_jacobian({})"),
    ("column_stochastic_matrix[2, 3]", "matrix[1, 3]", "stochastic_column_jacobian({})"),
    ("row_stochastic_matrix[3, 2]", "matrix[3, 1]", "stochastic_row_jacobian({})"),
    ("cholesky_factor_corr[3]", "vector[3]", "cholesky_factor_corr_jacobian({}, 3)"),
    ("corr_matrix[3]", "vector[3]", "corr_matrix_jacobian({}, 3)"),
    ("cholesky_factor_cov[2]", "vector[3]", "cholesky_factor_cov_jacobian({}, 2, 2)"),
    ("cov_matrix[2]", "vector[3]", "cov_matrix_jacobian({}, 2)"),
]


def test_jacobian_functions_equal_declarations(stanchion):
    declared, free, calls, terms = "", "", "", ""
    for k, (kind, free_kind, call) in enumerate(JACOBIANS):
        declared += f"array[2] {kind} x{k};\n"
        free += f"array[2] {free_kind} y{k};\n"
        checked = kind.replace("<offset=1, multiplier=4>", "")
        calls += f"array[2] {checked} x{k} = {call.format(f'y{k}')};\n"
        terms += f"target += sum(sin(to_vector(x{k}[1]) + 2 * to_vector(x{k}[2])));\n"
    points = [np.sin(np.arange(6 * len(JACOBIANS)))]
    expected = stanchion.log_prob(f"parameters {{ {declared} }} model {{ {terms} }}", None, points)["points"][0]
    program = f"parameters {{ {free} }} transformed parameters {{ {calls} }} model {{ {terms} }}"
    found = stanchion.log_prob(program, None, points)["points"][0]
    np.testing.assert_allclose([found["lp"], *found["gradient"]], [expected["lp"], *expected["gradient"]], rtol=1e-11)


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        ("simplex[2]", [0.5, 0.6], "its sum is 1.1"),
        ("simplex[2]", [-0.5, 1.5], "element 1 is -0.5"),
        ("unit_vector[2]", [1, 1], "its sum of squares is 2"),
        ("ordered[3]", [1, 2, 2], "element 3 is 2"),
        ("positive_ordered[2]", [-1, 2], "element 1 is -1"),
        ("sum_to_zero_vector[2]", [1, 2], "its sum is 3"),
        ("sum_to_zero_matrix[2, 2]", [[1, -1], [1, -1]], "in column 1"),
        ("row_stochastic_matrix[2, 2]", [[0.5, 0.5], [1, 1]], "row 2 sums to 2"),
        ("column_stochastic_matrix[2, 2]", [[0.5, -1], [0.5, 2]], "element 1 of column 2 is -1"),
        ("cholesky_factor_cov[2]", [[1, 3], [0, 1]], "element [1, 2] is 3"),
        ("cholesky_factor_cov[2]", [[1, 0], [0, 0]], "element [2, 2] is 0"),
        ("cholesky_factor_corr[2]", [[1, 0], [1, 1]], "row 2 sum to 2"),
        ("cov_matrix[2]", [[1, 0.5], [0.25, 1]], "is not symmetric"),
        ("cov_matrix[2]", [[1, 2], [2, 1]], "is not positive definite"),
        ("cov_matrix[14]", np.ones((14, 14)), "is not positive definite"),
        ("corr_matrix[2]", [[1, 0], [0, 2]], "element [2, 2] is 2"),
    ],
)
def test_invalid_data_are_explained(stanchion, kind, value, message):
    program = f"data {{ {kind} given; }} parameters {{ real x; }} model {{ x ~ std_normal(); }}"
    at = stanchion.write("points.json", [[0]])
    error = stanchion.fail("log-prob", *stanchion.inputs(program, {"given": value}), "--at", at)
    assert "given" in error.splitlines()[0]
    assert message in error
