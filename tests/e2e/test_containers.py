"""Operators, and the functions that build, reshape and reduce real and complex containers."""

import numpy as np
import pytest
from container_cases import check_cases, check_constant_cases
from scipy import sparse, special

OPERATORS = {
    "u + v - x": lambda u, v, x: u + v - x,
    "add(x, A) - subtract(B, y)": lambda x, y, A, B: x + A - B + y,
    "minus(r) + plus(s)": lambda r, s: s - r,
    "-a": lambda a: -a,
    "elt_multiply(u, v) ./ (2 + p)": lambda u, v, p: u * v / (2 + p),
    "elt_divide(x, exp(A))": lambda x, A: x / np.exp(A),
    "divide(u, p) + x / exp(v)": lambda u, v, p, x: u / p + x / np.exp(v),
    "x / exp(A)": lambda x, A: x / np.exp(A),
    "multiply(x, X) * y": lambda x, y, X: x * y * X,
    "exp(u) .^ v": lambda u, v: np.exp(u) ** v,
    "A .^ 3": lambda A: A**3,
    "transpose(X)": lambda X: X.T,
    "r * u": lambda r, u: r @ u,
    "u * r": lambda r, u: np.outer(u, r),
    "X * u": lambda X, u: X @ u,
    "r * X'": lambda X, r: X @ r,
    "{add(7, 2), subtract(7, 2), multiply(7, 2), divide(-7, 2), modulus(-7, 2), elt_divide(7, 2), minus(7)}": (
        lambda: [9, 5, 14, -3, -1, 3, -7]
    ),
    "{logical_eq(1, 1.0), logical_neq(x, y), logical_lt(1, 2), logical_lte(3, 2), logical_gt(p, 0)}": (
        lambda: [1, 1, 1, 0, 1]
    ),
    "{logical_gte(2, 2), logical_and(2, 0), logical_or(2, 0), logical_negation(3)}": lambda: [1, 0, 1, 0],
}

SHAPES = {
    "{size(x), size(X), size(us), rows(X), rows(r), rows(u), cols(X), cols(r), cols(u)}": (
        lambda: [1, 24, 6, 6, 1, 4, 4, 4, 1]
    ),
    "{num_elements(X), num_elements(us), num_elements(rep_array(X, 2, 3))}": lambda: [24, 24, 144],
    "append_array(append_array(dims(rs), dims(X)), append_array(dims(x), dims(a)))": lambda: [6, 1, 4, 6, 4, 4],
    "rep_array(u, 2)": lambda u: [u, u],
    "rep_array(x, 2, 3, 4)": lambda x: np.full((2, 3, 4), x),
    "rep_vector(x, 3) * rep_row_vector(y, 2) + rep_matrix(x, 3, 2)": lambda x, y: np.full((3, 2), x * y + x),
    "rep_matrix(u, 2)": lambda u: np.c_[u, u],
    "rep_matrix(r, 2)": lambda r: [r, r],
    "segment(u, 2, 2)": lambda u: u[1:3],
    "segment(us, 2, 3)": lambda us: us[1:4],
    "append_col(head(r, 3), tail(s, 2))": lambda r, s: np.r_[r[:3], s[2:]],
    "append_array(head(a, 0), tail(a, 1))": lambda a: a[3:],
    "append_array(us, {u})": lambda us, u: np.r_[us, [u]],
    "reverse(u) + reverse(r)'": lambda u, r: (u + r)[::-1],
    "reverse(us)": lambda us: us[::-1],
    "col(X, 2)": lambda X: X[:, 1],
    "row(X, 5)": lambda X: X[4],
    "sub_col(X, 2, 3, 4)": lambda X: X[1:5, 2],
    "sub_row(X, 2, 2, 3)": lambda X: X[1, 1:],
    "block(X, 2, 3, 4, 2)": lambda X: X[1:5, 2:],
    "diagonal(X)": lambda X: np.diag(X),
    "diag_matrix(u)": lambda u: np.diag(u),
    "add_diag(add_diag(X, x), r)": lambda X, x, r: X + np.eye(6, 4) * (x + r),
    "symmetrize_from_lower_tri(A)": lambda A: np.tril(A) + np.tril(A, -1).T,
    "to_vector(X)": lambda X: X.ravel("F"),
    "to_row_vector(X)": lambda X: X.ravel("F"),
    "to_vector(a) + to_vector(r) + to_row_vector(a)'": lambda a, r: 2 * a + r,
    "to_matrix(rs) + to_matrix(to_array_2d(X))": lambda rs, X: rs + X,
    "to_matrix(X, 3, 8)": lambda X: X.reshape((3, 8), order="F"),
    "to_matrix(X, 3, 8, 0)": lambda X: X.ravel("F").reshape(3, 8),
    "to_matrix(ks, 2, 3)": lambda ks: ks.reshape((2, 3), order="F"),
    "to_array_1d(X)": lambda X: X.ravel("F"),
    "to_array_1d({to_array_2d(X), to_array_2d(Y)})": lambda X, Y: np.ravel([X, Y]),
    "append_row(x, append_row(append_row(u, v), y))": lambda x, y, u, v: np.r_[x, u, v, y],
    "append_row(append_row(r, X), append_row(r, s))": lambda r, s, X: np.r_[[r], X, [r, s]],
    "append_col(x, append_col(r, y))": lambda x, y, r: np.r_[x, r, y],
    "append_col(append_col(u, A), append_col(u, v))": lambda u, v, A: np.c_[u, A, u, v],
    "sort_asc(u)": lambda u: np.sort(u),
    "sort_desc(a)": lambda a: np.sort(a)[::-1],
    "sort_desc(ks)": lambda ks: np.sort(ks)[::-1],
    "sort_indices_asc(ks)": lambda ks: np.argsort(ks, kind="stable") + 1,
    "sort_indices_desc(r)": lambda r: np.argsort(-r) + 1,
    "{rank(u, 2), rank(ks, 2)}": lambda u, ks: [np.sum(u < u[1]), np.sum(ks < ks[1])],
}

REDUCTIONS = {
    "{sum(u), sum(r), sum(a), sum(X), sum(ks)}": lambda u, r, a, X, ks: [t.sum() for t in (u, r, a, X, ks)],
    "{prod(u), prod(r), prod(a), prod(A), prod(ks)}": lambda u, r, a, A, ks: [t.prod() for t in (u, r, a, A, ks)],
    "{max(u), max(r), max(a), max(X), max(ks)}": lambda u, r, a, X, ks: [t.max() for t in (u, r, a, X, ks)],
    "{min(u), min(r), min(a), min(X), min(ks)}": lambda u, r, a, X, ks: [t.min() for t in (u, r, a, X, ks)],
    "{mean(u), mean(r), mean(a), mean(X)}": lambda u, r, a, X: [t.mean() for t in (u, r, a, X)],
    "{variance(u), variance(a), variance(X), variance([x])}": (
        lambda u, a, X: [*(t.var(ddof=1) for t in (u, a, X)), 0]
    ),
    "{sd(r), sd(a), sd(X), sd([x, x])}": lambda r, a, X: [*(t.std(ddof=1) for t in (r, a, X)), 0],
    "cumulative_sum(u) + cumulative_sum(r)' + to_vector(cumulative_sum(a))": lambda u, r, a: np.cumsum(u + r + a),
    "cumulative_sum(ks)": lambda ks: np.cumsum(ks),
    "{dot_product(u, r), dot_product(r, s), dot_product(a, a), dot_self(r)}": (
        lambda u, r, s, a: [u @ r, r @ s, a @ a, r @ r]
    ),
    "rows_dot_product(X, Y) + rows_dot_self(X)": lambda X, Y: (X * Y + X * X).sum(1),
    "columns_dot_product(X, Y) + columns_dot_self(X) + columns_dot_self(r)": (
        lambda X, Y, r: (X * Y + X * X).sum(0) + r * r
    ),
    "{norm1(u), norm2(a), distance(u, r), squared_distance(r, s), squared_distance(x, y)}": lambda u, a, r, s, x, y: [
        abs(u).sum(), np.linalg.norm(a), np.linalg.norm(u - r), (r - s) @ (r - s), (x - y) ** 2
    ],
    "{log_sum_exp(u), log_sum_exp(1000 * r), log_sum_exp(a), log_sum_exp(X)}": (
        lambda u, r, a, X: [special.logsumexp(t) for t in (u, 1000 * r, a, X)]
    ),
    "log_sum_exp([x, negative_infinity(), log_sum_exp([y, y] + negative_infinity())])": lambda x: x,
    "softmax(u + 1000)": lambda u: special.softmax(u),
    "log_softmax(u)": lambda u: special.log_softmax(u),
    "{log_mix(theta, r), log_mix(theta', a), log_mix(theta, us)}": (
        lambda theta, r, a, us: [np.log(np.exp(t) @ theta).sum() for t in (r, a, us)]
    ),
}  # fmt: skip

PATTERN = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 1]])
SPARSE_A = "A[1:3, 1:3] .* [[1, 0, 1], [0, 0, 0], [0, 1, 1]]"
SPARSE = {
    f"csr_extract_w({SPARSE_A})": lambda A: sparse.csr_array(A[:3, :3] * PATTERN).data,
    f"csr_extract_v({SPARSE_A})": lambda: sparse.csr_array(PATTERN).indices + 1,
    f"csr_extract_u({SPARSE_A})": lambda: sparse.csr_array(PATTERN).indptr + 1,
    "csr_extract(X).1": lambda X: X.ravel(),
    "csr_to_dense_matrix(3, 4, u, {1, 4, 2, 3}, {1, 3, 3, 5})": (
        lambda u: sparse.csr_array((u, [0, 3, 1, 2], [0, 2, 2, 4])).toarray()
    ),
    "csr_matrix_times_vector(3, 4, u, {1, 4, 2, 3}, {1, 3, 3, 5}, v)": (
        lambda u, v: sparse.csr_array((u, [0, 3, 1, 2], [0, 2, 2, 4])) @ v
    ),
}

CONSTANTS = {
    "append_array(append_array(zeros_int_array(2), ones_int_array(1)), one_hot_int_array(3, 2))": (
        lambda: [0, 0, 1, 0, 1, 0]
    ),
    "append_array(append_array(zeros_array(2), ones_array(1)), one_hot_array(3, 2))": lambda: [0, 0, 1, 0, 1, 0],
    "append_row(append_row(zeros_vector(2), ones_vector(1)), one_hot_vector(3, 2))": lambda: [0, 0, 1, 0, 1, 0],
    "append_col(append_col(zeros_row_vector(2), ones_row_vector(1)), one_hot_row_vector(3, 2))": (
        lambda: [0, 0, 1, 0, 1, 0]
    ),
    "identity_matrix(3)": lambda: np.eye(3),
    "uniform_simplex(5)": lambda: np.full(5, 0.2),
    "linspaced_vector(5, -1, 2)": lambda: np.linspace(-1, 2, 5),
    "linspaced_row_vector(1, -1, 2)": lambda: [2],
    "linspaced_array(3, 0.5, 2)": lambda: np.linspace(0.5, 2, 3),
    "linspaced_int_array(4, 1, 8)": lambda: [1, 3, 5, 7],
    "linspaced_int_array(6, 2, 4)": lambda: [2, 2, 3, 3, 4, 4],
    "{quantile(u, 0.3), quantile(r, 1), quantile(a, 0)}": lambda u, r, a: [np.quantile(u, 0.3), r.max(), a.min()],
    "quantile(u, {0.1, 0.5, 0.95})": lambda u: np.quantile(u, [0.1, 0.5, 0.95]),
    "{sum(u[1:0]), prod(a[1:0]), exp(max(u[1:0])), inv(min(r[1:0])), exp(log_sum_exp(u[1:0]))}": (
        lambda: [0, 1, 0, 0, 0]
    ),
    "{is_nan(max([1, not_a_number(), 2])), is_nan(min([1, not_a_number(), 0]))}": lambda: [1, 1],
}

ELEMENTARY = {
    "exp": np.exp, "log": np.log, "log10": np.log10, "sqrt": np.sqrt, "sin": np.sin, "cos": np.cos, "tan": np.tan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
}  # fmt: skip


def at_two_points(function):
    return lambda z, w: [function(z), function(-3 * w)]


def constant(value):
    return lambda: value


COMPLEX_SCALARS = {
    **{f"{{{name}(z), {name}(-3 * w)}}": at_two_points(function) for name, function in ELEMENTARY.items()},
    "{z + w, z - x, z * w, z / w, y / z, -z, conj(z), proj(z), z ^ w, pow(z, 3)}": (
        lambda z, w, x, y: [z + w, z - x, z * w, z / w, y / z, -z, z.conjugate(), z, z**w, z**3]
    ),
    "{abs(z), arg(z), norm(z), get_real(z), get_imag(z), z == z, z != w, z == x}": (
        lambda z: [abs(z), np.angle(z), abs(z) ** 2, z.real, z.imag, 1, 1, 0]
    ),
    "{polar(p, y), to_complex(), to_complex(x)}": lambda p, x, y: [p * np.exp(1j * y), 0, x],
}

# Both sides of each axis, where the branch cuts lie.
ON_THE_AXES = {
    f"{name}(to_complex({z.real}, {z.imag}))": constant(ELEMENTARY[name](z))
    for name in ["log", "sqrt", "asin", "acos", "atan", "asinh", "acosh", "atanh"]
    for size in (2.5, -2.5, 0.5)
    for zero in (0.0, -0.0)
    for z in (complex(size, zero), complex(zero, size))
}

COMPLEX_CONTAINERS = {
    "(zv + u) .* zr' ./ (z - zv)": lambda zv, zr, u, z: (zv + u) * zr / (z - zv),
    "z * ZX / w + ZX * x + z * X": lambda z, w, x, ZX, X: z * ZX / w + ZX * x + z * X,
    "z / zv + zv .^ w": lambda z, w, zv: z / zv + zv**w,
    "ZX * Z": lambda ZX, Z: ZX @ Z,
    "Z * zv + (zr * Z)' + A * zv": lambda Z, A, zv, zr: Z @ zv + zr @ Z + A @ zv,
    "zv * zr + zr * zv": lambda zv, zr: np.outer(zv, zr) + zr @ zv,
    "conj(ZX') + abs(ZX)'": lambda ZX: (ZX.conj() + abs(ZX)).T,
    "rep_vector(z, 4) * rep_row_vector(w, 4) + rep_matrix(z, 4, 4) + rep_matrix(zv, 4) + rep_matrix(zr, 4)": (
        lambda z, w, zv, zr: z * w + z + zv[:, None] + zr
    ),
    "col(Z, 2) + row(Z, 3)' + reverse(zv) + diagonal(ZX)": lambda Z, zv, ZX: Z[:, 1] + Z[2] + zv[::-1] + np.diag(ZX),
    "sub_col(ZX, 2, 3, 2) + sub_row(ZX, 2, 3, 2)' + head(zv, 2) + tail(zr, 2)' + segment(zv, 2, 2)": (
        lambda ZX, zv, zr: ZX[1:3, 2] + ZX[1, 2:] + zv[:2] + zr[2:] + zv[1:3]
    ),
    "block(ZX, 2, 1, 4, 4) + diag_matrix(zv) + add_diag(symmetrize_from_lower_tri(Z), zr)": (
        lambda ZX, Z, zv, zr: ZX[1:5] + np.diag(zv + zr) + np.tril(Z) + np.tril(Z, -1).T
    ),
    "to_vector(ZX) + to_row_vector(to_array_1d(ZX))'": lambda ZX: 2 * ZX.ravel("F"),
    "to_matrix(to_matrix(to_array_2d(ZX)), 3, 8, 0)": lambda ZX: ZX.ravel("F").reshape(3, 8),
    "append_row(z, append_row(zv, zv))": lambda z, zv: np.r_[z, zv, zv],
    "append_col(zv, append_row(Z[2:], zr))": lambda zv, zr, Z: np.c_[zv, np.r_[Z[1:], [zr]]],
    "{sum(ZX), prod(zv), trace(Z), dot_product(zv, zr), dot_self(zr)}": (
        lambda ZX, Z, zv, zr: [ZX.sum(), zv.prod(), Z.trace(), np.vdot(zv, zr), np.vdot(zr, zr)]
    ),
    "cumulative_sum(zr)": lambda zr: np.cumsum(zr),
    "diag_pre_multiply(zv, Z) + diag_post_multiply(Z, zr)": lambda zv, zr, Z: zv[:, None] * Z + Z * zr,
    "rows_dot_product(Z, Z') + rows_dot_self(Z)": lambda Z: (Z * Z.T + abs(Z) ** 2).sum(1),
    "columns_dot_product(Z, Z') + columns_dot_self(ZX)": lambda Z, ZX: (Z * Z.T).sum(0) + (abs(ZX) ** 2).sum(0),
}

GROUPS = {
    "operators": OPERATORS,
    "shapes": SHAPES,
    "reductions": REDUCTIONS,
    "sparse": SPARSE,
    "complex_scalars": COMPLEX_SCALARS,
    "complex_containers": COMPLEX_CONTAINERS,
}


@pytest.mark.parametrize("group", GROUPS)
def test_values_and_gradients(stanchion, group):
    check_cases(stanchion, GROUPS[group], n=4)


@pytest.mark.parametrize("cases", [*GROUPS.values(), CONSTANTS, ON_THE_AXES], ids=[*GROUPS, "constants", "axes"])
def test_values_of_data(stanchion, cases):
    check_constant_cases(stanchion, cases, n=4)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("rep_vector(1, -1)", "rep_vector: the size is -1"),
        ("rep_matrix(u, -1)", "rep_matrix: the size is -1"),
        ("head(u, -1)", "head: the size is -1"),
        ("segment(u, 3, 2)", "out of range"),
        ("X * u", "the columns of the left operand (2) and the rows of the right operand (3) must match"),
        ("dot_product(u, X[1])", "dot_product: the size of the first argument (3) and that of the second (2)"),
        ("append_row(X, u')", "append_row: the columns of the first argument (2) and those of the second (3)"),
        ("to_matrix(u, 2, 2)", "to_matrix: rows * columns (4) and the number of elements (3)"),
        ("inverse(X)", "inverse: The matrix has 3 rows and 2 columns, but must be square"),
        ("cholesky_decompose(X)", "has 3 rows and 2 columns, but must be square"),
        ("mean(u[1:0])", "mean: The argument has size 0"),
        ("simplex_unconstrain(u[1:0])", "has size 0"),
        ("stochastic_column_unconstrain(X[1:0])", "has size 0"),
        ("sum_to_zero_unconstrain(X[1:0])", "has size 0"),
        ("multi_normal_lpdf(u | u, X' * X)", "the size of the random variable (3) and the rows of the matrix"),
        ("csr_matrix_times_vector(1, 3, u, {1, 2, 4}, {1, 4}, u)", "index 4 is out of range"),
    ],
)
def test_bad_sizes_are_explained(stanchion, expression, message):
    program = f"parameters {{ vector[3] u; matrix[3, 2] X; }} model {{ target += {expression}; }}"
    at = stanchion.write("points.json", [np.arange(9.0)])
    assert message in stanchion.fail("log-prob", *stanchion.inputs(program), "--at", at)
