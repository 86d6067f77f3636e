"""stanchion.sparse: the methods, multigrid's quality, eigenvalues and bad input."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import sparse_systems as systems
from sparse_systems import load, poisson, residual

from stanchion import DataError, Error
from stanchion.sparse import Csr, Matrix, SolveError, Solver, eigs, rigid_body_modes, solve


def iterations(matrix, b=None, rtol=1e-8, **options):
    """Of a solve whose residual is checked here."""
    b = load(matrix) if b is None else b
    solver = Solver(matrix, **options)
    assert residual(matrix, solver.solve(b, rtol=rtol), b) <= 1.01 * rtol
    return solver.iterations


def failure(matrix, b=None, **options):
    with pytest.raises(SolveError) as raised:
        solve(matrix, load(matrix) if b is None else b, **options)
    return raised.value


def flow(n, speed):
    points, cells = systems.mesh(n, 2)
    matrix = systems.stiffness(points, cells) + systems.convection(points, cells, speed * np.array([1, 0.5]))
    return systems.constrain(matrix, systems.boundary(points))


def saddle_point(n):
    a = poisson(n)
    constraints = (sp.eye(a.shape[0]) - sp.eye(a.shape[0], k=1)).tocsr()[::5]
    return sp.bmat([[a, constraints.T], [constraints, None]]).tocsr()


def neumann(n):
    return systems.stiffness(*systems.mesh(n, 2, 0.3))


@pytest.mark.parametrize("method", ["cg", "minres", "bicgstab", "gmres"])
def test_each_method_on_each_device(method, device):
    matrix = poisson(40)
    counts = [
        iterations(matrix, method=method, preconditioner=kind, device=device)
        for kind in ("multigrid", "chebyshev", "jacobi")
    ]
    assert counts[0] <= 15
    assert counts[0] < counts[1] < counts[2]


def test_plain_cg_takes_the_textbook_number_of_steps():
    matrix = sp.diags(np.repeat([1.0, 2, 5, 11, 30], 200))
    assert iterations(matrix, method="cg", preconditioner="none") == 5


def inclusions(centres):
    return np.where((np.floor(5 * centres) % 2 == 1).all(axis=1), 1e6, 1.0)


@pytest.mark.parametrize(
    "dimension, sizes, options",
    [
        (2, (40, 320), {}),
        (3, (10, 30), {}),
        (2, (40, 160), {"jitter": 0.35}),
        (3, (10, 20), {"jitter": 0.35}),
        (2, (40, 160), {"axes": np.array([1, 1e-3])}),
        (2, (40, 160), {"conductivity": inclusions}),
    ],
    ids=["square", "cube", "triangles", "tetrahedra", "anisotropy", "jumps"],
)
def test_iterations_stay_nearly_flat(dimension, sizes, options):
    matrices = [poisson(n, dimension, **options) for n in sizes]
    rtol = 1e-5 if "conductivity" in options else 1e-8  # Rounding allows no less with floating inclusions.
    coarse, fine = (iterations(matrix, rtol=rtol, method="cg") for matrix in matrices)
    assert fine <= min(coarse + 7, 22)


@pytest.mark.parametrize("graph", ["hub", "random"])
def test_graphs_unlike_meshes_do_not_fill_the_coarse_levels(graph):
    n = 141**2
    nodes = np.arange(n)
    if graph == "hub":
        base, edges = poisson(140), sp.coo_matrix((np.full(n, 1e-3), (nodes, 0 * nodes + n // 2)), (n, n))
    else:
        others = np.random.RandomState(3).randint(n, size=5 * n)
        base, edges = 1e-3 * sp.eye(n), sp.coo_matrix((np.ones(5 * n), (np.tile(nodes, 5), others)), (n, n))
    edges = edges + edges.T
    matrix = base + sp.diags(edges @ np.ones(n)) - edges
    assert iterations(matrix, method="cg") <= 25
    entries = [count for _, count in Solver(matrix).levels]
    assert sum(entries) <= 2 * entries[0]


def test_elasticity_with_rigid_body_modes(device):
    points, cells = systems.mesh(12, 3)
    matrix = systems.constrain(systems.elasticity(points, cells), np.repeat(points[:, 0] == 0, 3))
    modes = rigid_body_modes(points + 1e6)
    assert abs(systems.elasticity(points, cells) @ modes).max() < 1e-9
    assert iterations(matrix.tobsr((3, 3)), near_null_space=modes, device=device) <= 25


@pytest.mark.parametrize("factor", [1e-200, 1e-30, -1.0, 1e30, 1e200])
def test_the_scale_does_not_matter(factor):
    matrix, b = poisson(40), load(poisson(40))
    expected = iterations(matrix, method="cg")
    for scale in (1, factor):
        solver = Solver(factor * matrix, method="cg")
        assert residual(matrix, solver.solve(scale * b) * (factor / scale), b) <= 1.01e-8
        assert abs(solver.iterations - expected) <= 1


def test_penalties_on_the_boundary():
    points, cells = systems.mesh(40, 2)
    fixed = systems.boundary(points)
    matrix = systems.stiffness(points, cells) + sp.diags(1e30 * fixed)
    assert iterations(matrix, 1.0 - fixed, method="cg") <= 16


@pytest.mark.parametrize(
    "make, method",
    [
        (lambda: poisson(10), "direct"),
        (lambda: poisson(120), "cg"),
        (lambda: systems.mass(*systems.mesh(100, 2)), "cg"),
        (lambda: flow(100, 20), "gmres"),
        (lambda: saddle_point(100), "direct"),
        # These two are found out only by iterating.
        (lambda: poisson(120) - 0.5 * sp.eye(121**2), "direct"),
        (lambda: flow(100, 5000), "direct"),
    ],
)
def test_defaults_come_from_the_matrix(make, method):
    matrix = make()
    solver = Solver(matrix)
    assert residual(matrix, solver.solve(load(matrix)), load(matrix)) <= 1e-8
    assert solver.method == method


def test_minres_solves_a_saddle_point():
    assert iterations(saddle_point(16), method="minres") < 500


@pytest.mark.parametrize("method", ["gmres", "bicgstab", "direct"])
def test_transposed_solves(method):
    matrix = flow(30, 20)
    solver, b = Solver(matrix, method=method), load(matrix)
    for factor in (1, 2):
        solver.update(factor * matrix)
        assert residual(factor * matrix.T, solver.solve(b, transpose=True), b) <= 1e-8
        assert residual(factor * matrix, solver.solve(b), b) <= 1e-8


def test_a_worn_hierarchy_is_built_again():
    matrix, other = poisson(60), poisson(60, axes=np.array([1, 1e-3]))
    solver, b = Solver(matrix, method="cg"), load(matrix)
    solver.solve(b)
    sizes = [rows for rows, _ in solver.levels]
    solver.update(other)
    assert [rows for rows, _ in solver.levels] == sizes
    assert residual(other, solver.solve(b), b) <= 1e-8
    assert solver.iterations > 40
    solver.update(other)
    solver.solve(b)
    assert solver.iterations <= 20


def test_precisions():
    matrix, b = poisson(100), np.ones(101**2)
    assert iterations(matrix, rtol=1e-11, method="cg", precision="float64") <= 22
    solver = Solver(matrix, method="cg", precision="float32")
    assert 1e-7 < residual(matrix, solver.solve(b), b) < 1e-3
    assert failure(matrix, b, method="cg", precision="float32", rtol=1e-8).cause == "stalled"


@pytest.mark.parametrize("method", ["cg", "direct"])
def test_a_singular_system_needs_its_null_space(method):
    matrix = neumann(40)
    ones = np.ones(matrix.shape[0])
    b = load(matrix) - load(matrix).mean()
    assert "boundary condition" in str(failure(matrix, b, method=method))
    x = solve(matrix, b, method=method, null_space=ones)
    assert residual(matrix, x, b) <= 1e-8
    assert abs(x.mean()) < 1e-12
    assert "inconsistent" in str(failure(matrix, method=method, null_space=ones))
    with pytest.raises(Error, match="not in it"):
        solve(poisson(40), b, null_space=ones)


@pytest.mark.parametrize("preconditioner", ["auto", "jacobi"])
@pytest.mark.parametrize("method", ["auto", "cg", "minres", "bicgstab", "gmres", "direct"])
def test_a_floating_part_is_called_singular(method, preconditioner):
    matrix = sp.block_diag([poisson(20), neumann(20)])
    assert "singular" in str(failure(matrix, method=method, preconditioner=preconditioner, maxiter=2000))


def test_multigrid_finds_a_free_motion_that_the_load_does_not_drive():
    points, cells = systems.mesh(40, 2)
    hinged = systems.constrain(systems.elasticity(points, cells), np.repeat((points == 0.5).all(axis=1), 2))
    options = {"block_size": 2, "near_null_space": rigid_body_modes(points)}
    for matrix, choices in [(sp.block_diag([poisson(60), neumann(60)]), {}), (hinged, options)]:
        assert "move freely" in str(failure(matrix, matrix @ load(matrix), method="cg", **choices))


def test_proper_matrices_are_not_called_singular():
    free, fixed = neumann(60), poisson(60)
    random = np.random.RandomState(4)
    units = sp.diags(10 ** random.uniform(-8, 8, 61**2))
    for matrix in (
        free + 1e-13 * sp.eye(61**2),
        free + sp.diags(1e-6 * (np.arange(61**2) == 0)),
        units @ fixed @ units,
        sp.block_diag([1e-30 * fixed, 1e30 * fixed]),
        poisson(60, conductivity=lambda centres: inclusions(centres) ** 2.5),
    ):
        assert iterations(matrix, matrix @ random.normal(size=matrix.shape[0]), method="cg") < 100
    points, cells = systems.mesh(40, 2)
    points = points * [1, 1e-4]
    sheet = systems.constrain(systems.elasticity(points, cells), np.repeat(points[:, 0] == 0, 2))
    b = sheet @ random.normal(size=sheet.shape[0])
    assert iterations(sheet, b, method="cg", block_size=2, near_null_space=rigid_body_modes(points)) < 100


def test_one_small_asymmetry_in_a_large_matrix_is_seen():
    matrix = poisson(160)
    assert Matrix(matrix).symmetric
    matrix[5000, 5001] *= 1 + 1e-9
    assert not Matrix(matrix).symmetric


def test_each_failure_names_its_cause():
    matrix = poisson(30)
    b = load(matrix)
    error = failure(matrix, method="cg", preconditioner="jacobi", maxiter=3)
    assert (error.cause, error.iterations) == ("iterations", 3)
    assert pickle.loads(pickle.dumps(error)).residual == error.residual
    assert failure(matrix, rtol=1e-18).cause == "stalled"
    assert failure(matrix, np.where(np.arange(len(b)) == 5, np.nan, b)).cause == "not_finite"
    assert failure(matrix - 0.5 * sp.eye(len(b)), method="cg").cause == "indefinite"
    assert "symmetric" in str(failure(flow(30, 200), method="cg", preconditioner="jacobi"))
    assert "row 2" in str(failure(sp.diags([1.0, 1, 0, 1])))
    with pytest.raises(Error, match="row 1 .* NaN"):
        Matrix(sp.diags([1, np.inf, 1]))
    with pytest.raises(Error, match="indefinite"):
        Solver(saddle_point(8), preconditioner="multigrid")


def test_a_solver_outlives_a_failure():
    matrix = poisson(30)
    solver, b = Solver(matrix, method="cg"), load(matrix)
    with pytest.raises(SolveError):
        solver.update(neumann(30))
    with pytest.raises(SolveError):
        solver.solve(b)
    solver.update(matrix)
    with pytest.raises(SolveError):
        solver.solve(b, x0=np.full(len(b), np.nan))
    x = solver.solve(b)
    assert residual(matrix, x, b) <= 1e-8
    solver.solve(b, x0=x)
    assert solver.iterations == 0
    assert not solver.solve(0 * b, x0=x).any()


def test_forms_of_input():
    dense = np.array([[4, 1, 0], [1, 5, 2], [0, 2, 6]])
    shuffled = Csr([0, 3, 6, 8], [1, 0, 0, 2, 1, 0, 2, 1], [1, 3, 1, 2, 5, 1, 6, 2])
    for matrix in (dense, dense.tolist(), shuffled, sp.coo_array(dense), sp.csc_matrix(dense, dtype=np.float32)):
        np.testing.assert_allclose(solve(matrix, dense), np.eye(3), atol=1e-14)
        np.testing.assert_array_equal(Matrix(matrix) @ [1, 2, 3], [6, 17, 22])
    for matrix, b in [(dense[:2], [1, 2]), (dense, [1, 2]), (dense * 1j, [1, 2, 3]), (dense, ["a", "b", "c"])]:
        with pytest.raises(DataError):
            solve(matrix, b)
    for matrix in (Csr([0, 1], [1], [1.0]), Csr([0, 2], [0], [1.0]), Csr([], [], []), np.zeros((0, 0))):
        with pytest.raises(Error):
            Matrix(matrix)
    for options in ({"method": "lu"}, {"block_size": 2}, {"rtol": np.nan}, {"maxiter": 0}, {"device": "tpu"}):
        with pytest.raises(Error):
            solve(dense, [1, 2, 3], **options)


def test_threads_take_turns_on_a_device():
    matrices = [poisson(n) for n in range(30, 38)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda matrix: solve(matrix, load(matrix), method="cg"), matrices))
    for matrix, x in zip(matrices, together, strict=True):
        np.testing.assert_array_equal(x, solve(matrix, load(matrix), method="cg"))


def grid_laplacian(n):
    line = sp.diags([-1.0, 2, -1], [-1, 0, 1], (n, n))
    values = 2 - 2 * np.cos(np.pi * np.arange(1, n + 1) / (n + 1))
    return sp.kronsum(sp.kronsum(line, line), line), np.sort(np.add.outer(np.add.outer(values, values), values).ravel())


def test_repeated_eigenvalues(device):
    matrix, exact = grid_laplacian(12)
    values, vectors = eigs(matrix, 9, device=device)
    np.testing.assert_allclose(values, exact[:9], rtol=1e-12)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(9), atol=1e-12)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-8)


def test_eigenvalues_near_a_shift_and_below_zero():
    matrix, exact = grid_laplacian(9)
    nearest = np.sort(exact[np.argsort(abs(exact - 1.3))[:7]])
    np.testing.assert_allclose(eigs(matrix, 7, sigma=1.3)[0], nearest, rtol=1e-11)
    np.testing.assert_allclose(eigs(matrix - 2 * sp.eye(9**3), 4)[0], exact[:4] - 2, rtol=1e-11)


def test_a_free_body_has_three_zero_frequencies():
    points, cells = systems.mesh(14, 2, 0.3)
    a, m = systems.elasticity(points, cells), sp.kron(systems.mass(points, cells), np.eye(2))
    values, vectors = eigs(a, 7, m, block_size=2, near_null_space=rigid_body_modes(points))
    exact = scipy.linalg.eigh(a.toarray(), m.toarray(), eigvals_only=True)[:7]
    np.testing.assert_allclose(values, exact, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(vectors.T @ (m @ vectors), np.eye(7), atol=1e-10)


@pytest.mark.parametrize("n, sigma", [(3, None), (20, None), (20, 0.0)])
def test_rows_without_mass_add_no_eigenvalue(n, sigma):
    points, cells = systems.mesh(n, 2)
    fixed = systems.boundary(points)
    a, m = poisson(n), systems.constrain(systems.mass(points, cells), fixed, 0.0)
    exact = scipy.linalg.eigh(*(matrix[~fixed][:, ~fixed].toarray() for matrix in (a, m)), eigvals_only=True)
    np.testing.assert_allclose(eigs(a, 4, m, sigma=sigma)[0], exact[:4], rtol=1e-10)


def test_bad_eigenproblems():
    matrix = poisson(20)
    for options, words in [
        ({"k": 0}, "from 1 to"),
        ({"mass": -sp.eye(441)}, "positive definite"),
        ({"mass": sp.eye(5)}, "5 rows"),
        ({"maxiter": 2}, "converged"),
        ({"sigma": 1.0}, "is an eigenvalue"),
    ]:
        with pytest.raises(Error, match=words):
            eigs(matrix, **options)


def test_the_docs(run_examples):
    assert "multigrid" in run_examples("sparse.md")
