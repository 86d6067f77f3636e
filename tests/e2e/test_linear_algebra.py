"""Dense algebra, at sizes that run as loops, as register tiles and as OpenBLAS."""

import numpy as np
import pytest
from container_cases import check_cases, check_constant_cases, slope
from numpy.linalg import cholesky, inv, solve
from scipy import linalg, stats
from scipy.spatial.distance import cdist

PRODUCTS = {
    "X * A": lambda X, A: X @ A,
    "X' * Y": lambda X, Y: X.T @ Y,
    "X * A[:, 1:2]": lambda X, A: X @ A[:, :2],
    "crossprod(X)": lambda X: X.T @ X,
    "tcrossprod(X)": lambda X: X @ X.T,
    "multiply_lower_tri_self_transpose(X)": lambda X: np.tril(X) @ np.tril(X).T,
    "diag_pre_multiply(u, A) + diag_post_multiply(B, r)": lambda u, r, A, B: u[:, None] * A + B * r,
    "quad_form_diag(A, r)": lambda A, r: A * np.outer(r, r),
    "quad_form(A, X')": lambda A, X: X @ A @ X.T,
    "quad_form_sym(S, B)": lambda S, B: B.T @ S @ B,
    "{quad_form(A, u), quad_form_sym(S, u), trace_quad_form(A, v)}": lambda A, S, u, v: [
        u @ A @ u,
        u @ S @ u,
        v @ A @ v,
    ],
    "{trace(X), trace_dot(X, Y'), trace_quad_form(A, X'), trace_gen_quad_form(S, A, B)}": (
        lambda A, B, S, X, Y: [X.trace(), (X @ Y.T).trace(), (X @ A @ X.T).trace(), (S @ B.T @ A @ B).trace()]
    ),
    "matrix_power(A / n, 5) + matrix_power(B, 0)": lambda A, n: np.linalg.matrix_power(A / n, 5) + np.eye(n),
}

SYSTEMS = {
    "cholesky_decompose(S)": lambda S: cholesky(S),
    "mdivide_left_tri_low(S, X')": lambda S, X: solve(np.tril(S), X.T),
    "mdivide_left_tri_low(L, u) + mdivide_right_tri_low(r, L)'": lambda L, u, r: solve(L, u) + solve(L.T, r),
    "mdivide_right_tri_low(X, L)": lambda L, X: X @ inv(L),
    "chol2inv(L)": lambda L: inv(L @ L.T),
    "inverse_spd(S)": lambda S: inv(S),
    "mdivide_left_spd(S, u) + mdivide_right_spd(r, W)'": lambda S, W, u, r: solve(S, u) + solve(W, r),
    "mdivide_left_spd(S, X') + mdivide_right_spd(Y, W)'": lambda S, W, X, Y: solve(S, X.T) + solve(W, Y.T),
    "A \\ u + (r / B)'": lambda A, B, u, r: solve(A, u) + solve(B.T, r),
    "mdivide_left(A, X') + mdivide_right(Y, B)'": lambda A, B, X, Y: solve(A, X.T) + solve(B.T, Y.T),
    "ZX / Z": lambda ZX, Z: ZX @ inv(Z),
    "zr / Z": lambda zr, Z: zr @ inv(Z),
    "inverse(A)": lambda A: inv(A),
    "determinant(A / sqrt(n))": lambda A, n: np.linalg.det(A / np.sqrt(n)),
    "{log_determinant(A), log_determinant_spd(S)}": lambda A, S: [np.linalg.slogdet(M)[1] for M in (A, S)],
}

EXPONENTIALS = {
    "matrix_exp(4 * (A - A') + B / n)": lambda A, B, n: linalg.expm(4 * (A - A.T) + B / n),
    "matrix_exp_multiply(A / n, X')": lambda A, X, n: linalg.expm(A / n) @ X.T,
    "scale_matrix_exp_multiply(x, A, B)": lambda x, A, B: linalg.expm(x * A) @ B,
    "fft(zv) + inv_fft(zr')": lambda zv, zr: np.fft.fft(zv) + np.fft.ifft(zr),
    "fft2(ZX) + inv_fft2(ZX)": lambda ZX: np.fft.fft2(ZX) + np.fft.ifft2(ZX),
}


def qr(A, mode="reduced"):
    Q, R = np.linalg.qr(A, mode)
    signs = np.ones(len(R))
    signs[: min(A.shape)] = np.sign(np.diag(R))
    return Q * signs, signs[:, None] * R


def phases(vectors):
    return abs(vectors[0]) / vectors[0]


def rephased(vectors):
    return vectors * phases(vectors)


def svd(A):
    U, s, transposed = np.linalg.svd(A, full_matrices=False)
    V = transposed.conj().T
    return U * phases(V), s, V * phases(V)


DECOMPOSITIONS = {
    "qr_Q(X)": lambda X: qr(X, "complete")[0],
    "qr_R(X) + qr(X).2": lambda X: 2 * qr(X, "complete")[1],
    "qr_thin_Q(X)": lambda X: qr(X)[0],
    "qr_thin_R(X')": lambda X: qr(X.T)[1],
    "qr_thin(A).1": lambda A: qr(A)[0],
    "eigenvalues_sym(S) + eigendecompose_sym(W).2": lambda S, W: np.linalg.eigvalsh(S) + np.linalg.eigvalsh(W),
    "eigenvectors_sym(S)": lambda S: rephased(np.linalg.eigh(S)[1]),
    "singular_values(X) + svd(Y').2": lambda X, Y: svd(X)[1] + svd(Y)[1],
    "svd_U(X)": lambda X: svd(X)[0],
    "svd_V(X')": lambda X: svd(X.T)[2],
    "generalized_inverse(X)": lambda X: np.linalg.pinv(X),
    "generalized_inverse(X[:, 1:2] * A[1:2])": lambda X, A: np.linalg.pinv(X[:, :2] @ A[:2], 1e-12),
}

# The order of general eigenvalues is LAPACK's, so these compare results that do not depend on it.
COMPLEX_DECOMPOSITIONS = {
    "eigenvalues_sym(Z + conj(Z'))": lambda Z: np.linalg.eigvalsh(Z + Z.conj().T) + 0j,
    "eigenvectors_sym(Z + conj(Z'))": lambda Z: rephased(np.linalg.eigh(Z + Z.conj().T)[1]),
    "{prod(eigenvalues(A) / n + z), prod(eigendecompose(Z).2 / n + z)}": (
        lambda A, Z, z, n: [np.prod(np.linalg.eigvals(M) / n + z) for M in (A, Z)]
    ),
    "eigenvectors(A) * (eigenvalues(A) + z)": lambda A, z: rephased(np.linalg.eig(A)[1]) @ (np.linalg.eig(A)[0] + z),
    "eigenvectors(Z) * ones_vector(n)": lambda Z: rephased(np.linalg.eig(Z)[1]).sum(1),
    "complex_schur_decompose_u(Z) * complex_schur_decompose_t(Z) * conj(complex_schur_decompose(Z).1')": lambda Z: Z,
    "sum(abs(complex_schur_decompose_t(Z)[2:, 1] + 1)) + prod(diagonal(complex_schur_decompose_t(Z)) / n + z)": (
        lambda Z, z, n: n - 1 + np.prod(np.linalg.eigvals(Z) / n + z)
    ),
    "singular_values(ZX)": lambda ZX: svd(ZX)[1],
    "svd_U(ZX)": lambda ZX: svd(ZX)[0],
    "svd_V(ZX')": lambda ZX: svd(ZX.T)[2],
}


def covariance_cases(name, kernel):
    return {
        f"gp_{name}_cov(a, p, q)": lambda a, p, q: p**2 * kernel(abs(a[:, None] - a) / q),
        f"gp_{name}_cov(us, {{u, v}}, p, q)": lambda us, u, v, p, q: p**2 * kernel(cdist(us, [u, v]) / q),
        f"gp_{name}_cov(us, p, exp(a))": lambda us, p, a: p**2 * kernel(cdist(us / np.exp(a), us / np.exp(a))),
    }


COVARIANCES = {
    **covariance_cases("exp_quad", lambda d: np.exp(-(d**2) / 2)),
    **covariance_cases("exponential", lambda d: np.exp(-d)),
    **covariance_cases("matern32", lambda d: (1 + 3**0.5 * d) * np.exp(-(3**0.5) * d)),
    **covariance_cases("matern52", lambda d: (1 + 5**0.5 * d + 5 * d**2 / 3) * np.exp(-(5**0.5) * d)),
    "gp_periodic_cov(us, p, q, p + q)": (
        lambda us, p, q: p**2 * np.exp(-2 * (np.sin(np.pi * cdist(us, us) / (p + q)) / q) ** 2)
    ),
    "gp_periodic_cov(a, {x}, p, q, 3)": (
        lambda a, x, p, q: p**2 * np.exp(-2 * (np.sin(np.pi * (a[:, None] - x) / 3) / q) ** 2)
    ),
    "gp_dot_prod_cov(a, p)": lambda a, p: p**2 + np.outer(a, a),
    "gp_dot_prod_cov(us, {u, v}, p)": lambda us, u, v, p: p**2 + us @ np.c_[u, v],
}

GROUPS = {
    "products": PRODUCTS,
    "systems": SYSTEMS,
    "exponentials": EXPONENTIALS,
    "decompositions": DECOMPOSITIONS,
}


@pytest.mark.parametrize("n", [4, 14])
@pytest.mark.parametrize("group", GROUPS)
def test_values_and_gradients(stanchion, group, n):
    check_cases(stanchion, GROUPS[group], n)


@pytest.mark.parametrize("n", [4, 14])
@pytest.mark.parametrize("group", GROUPS)
def test_values_of_data(stanchion, group, n):
    check_constant_cases(stanchion, GROUPS[group], n)


# These take the same path at every size, and compile faster apart.
@pytest.mark.parametrize("expression", COMPLEX_DECOMPOSITIONS)
def test_complex_decompositions(stanchion, expression):
    case = {expression: COMPLEX_DECOMPOSITIONS[expression]}
    check_cases(stanchion, case, n=5)
    check_constant_cases(stanchion, case, n=5)


def test_covariance_functions(stanchion):
    check_cases(stanchion, COVARIANCES, n=4)


def test_sizes_that_are_known_only_at_run_time(stanchion):
    cases = {
        "A[1:m] * B[:, 1:m]": lambda A, B: A[:3] @ B[:, :3],
        "cholesky_decompose(S[1:m, 1:m])": lambda S: cholesky(S[:3, :3]),
        "inverse(A[1:m, 1:m])": lambda A: inv(A[:3, :3]),
        "matrix_exp(3 * A[1:m, 1:m])": lambda A: linalg.expm(3 * A[:3, :3]),
        "eigenvectors_sym(S[1:m, 1:m])": lambda S: rephased(np.linalg.eigh(S[:3, :3])[1]),
        "multi_normal_lpdf(u[1:m] | v[1:m], S[1:m, 1:m])": (
            lambda u, v, S: stats.multivariate_normal.logpdf(u[:3], v[:3], S[:3, :3])
        ),
        "determinant(A[1:m - 3, 1:m - 3]) + sum(inverse_spd(S[1:m - 3, 1:m - 3]))": lambda: 1,
    }
    check_cases(stanchion, cases, n=4)


def test_a_factor_beyond_the_cache(stanchion):
    program = """
      data { int N; array[N] real x; vector[N] y; }
      parameters { real rho; real sigma; }
      model {
        matrix[N, N] L = cholesky_decompose(add_diag(gp_exponential_cov(x, 1, rho), sigma));
        target += multi_normal_cholesky_lpdf(y | zeros_vector(N), L) + sum(sin(L * y));
      }"""
    x = np.linspace(0, 20, 515)
    y = np.cos(3 * x)

    def expected(at):
        L = cholesky(np.exp(-abs(x[:, None] - x) / at[0]) + at[1] * np.eye(len(x)))
        z = linalg.solve_triangular(L, y, lower=True)
        return stats.norm.logpdf(z).sum() - np.log(np.diag(L)).sum() + np.sin(L @ y).sum()

    point = np.array([1.3, 0.4])
    found = stanchion.log_prob(program, {"N": len(x), "x": x, "y": y}, [point])["points"][0]
    assert found["lp"] == pytest.approx(expected(point), rel=1e-11)
    assert found["gradient"] == pytest.approx([slope(expected, point, axis) for axis in np.eye(2)], rel=1e-8)


def test_only_programs_that_need_openblas_load_it(stanchion):
    stanchion.write("libopenblas.so.0", "not a library")
    stanchion.environment["LD_LIBRARY_PATH"] = str(stanchion.folder)
    program = "parameters { real x; } model { target += f(add_diag(rep_matrix(1, 100, 100), x)); }"
    found = stanchion.log_prob(program.replace("f(", "log_determinant_spd("), None, [[1]])["points"][0]
    assert found["lp"] == pytest.approx(np.log(101))
    inputs = stanchion.inputs(program.replace("f(", "eigenvalues_sym("))
    assert "needs OpenBLAS" in stanchion.fail("log-prob", *inputs, "--at", "points.json")
