"""Elements, integrals, interpolation and solvers, against exact answers."""

import gc
import itertools

import basix
import numpy as np
import pytest
import scipy.special
import ufl
from basix.ufl import element, mixed_element
from test_fem_reference import arguments, fixed, plane, sides, solve, unit
from ufl import avg, dot, dS, ds, dx, grad, inner, jump

from stanchion import fem, geometry, mesh

CELLS = ["interval", "triangle", "quadrilateral", "tetrahedron", "hexahedron"]
integral = fem.assemble_scalar


def grid(cell, n, **options):
    if cell == "interval":
        return mesh.create_unit_interval(None, n, **options)
    return unit(
        len(basix.topology(basix.CellType[cell])) - 1, n, options.pop("device", "cpu"), cell_type=cell, **options
    )


def shuffled(cell, n, **options):
    """The unit cube in uneven cells, each of which lists its vertices after a turn or a reflection of its own."""
    regular, random = grid(cell, n), np.random.default_rng(1)
    dim = regular.topology.dim
    points = regular.geometry.x[:, :dim].copy()
    points += ((points > 0) & (points < 1)) * random.uniform(-0.15, 0.15, points.shape) / n
    corners = regular.geometry.dofmap.shape[1]
    orders = (
        list(itertools.permutations(range(corners)))
        if corners == dim + 1
        else [
            [sum(((corner >> axis) & 1) << axes[axis] for axis in range(dim)) ^ flips for corner in range(corners)]
            for axes in itertools.permutations(range(dim))
            for flips in range(corners)
        ]
    )
    cells = np.array([row[list(orders[random.integers(len(orders))])] for row in regular.geometry.dofmap])
    numbers = random.permutation(len(points))
    return mesh.create_mesh(None, numbers[cells], cell, points[np.argsort(numbers)], **options)


def rate(error, sizes):
    return np.log(error(sizes[0]) / error(sizes[1])) / np.log(sizes[1] / sizes[0])


def wave(domain):
    return ufl.product([4 * x * (1 - x) * ufl.exp(x) for x in ufl.SpatialCoordinate(domain)])


@pytest.mark.parametrize(
    ("cell", "degree"), [(cell, k) for cell in CELLS for k in (1, 2, 3) if (cell, k) != ("hexahedron", 3)]
)
def test_errors_fall_at_the_theoretical_rates(cell, degree):
    def errors(n):
        V = fem.functionspace(grid(cell, n), ("Lagrange", degree))
        (u, v), exact, fine = arguments(V), wave(V.mesh), dx(degree=2 * degree + 2)
        e = solve(inner(grad(u), grad(v)) * dx, inner(grad(exact), grad(v)) * fine, [fixed(V)]) - exact
        return np.sqrt([integral(e**2 * fine), integral(inner(grad(e), grad(e)) * fine)])

    sizes = (16, 24) if "hedron" not in cell else (16, 20) if degree == 1 else (6, 8)
    np.testing.assert_allclose(rate(errors, sizes), [degree + 1, degree], atol=0.15)


@pytest.mark.parametrize("cell", CELLS)
def test_neighbours_agree_however_they_list_their_vertices(cell):
    domain = shuffled(cell, 3)
    u = fem.Function(fem.functionspace(domain, ("Lagrange", 2 if cell == "hexahedron" else 3)))
    u.x.array[:] = np.random.default_rng(0).normal(size=u.x.size)
    assert integral(jump(u) ** 2 * dS) < 1e-24
    # The divergence theorem, cell by cell.
    x, n = ufl.SpatialCoordinate(domain), ufl.FacetNormal(domain)
    c = fem.Function(fem.functionspace(domain, ("DG", 0)))
    c.x.array[:] = np.arange(c.x.size)
    flux = dot(c * u * x, n) * ds + jump(c * u * x, n) * dS
    assert integral(flux) == pytest.approx(integral(ufl.div(c * u * x) * dx), rel=1e-11)


def interior_penalty(domain):
    V = fem.functionspace(domain, ("DG", 1))
    (u, v), exact = arguments(V), wave(domain)
    n, h = ufl.FacetNormal(domain), ufl.CellDiameter(domain)
    a = inner(grad(u), grad(v)) * dx + (20 / h * u * v - dot(grad(u), n) * v - dot(grad(v), n) * u) * ds
    a += (20 / avg(h) * jump(u) * jump(v) - dot(avg(grad(u)), jump(v, n)) - dot(avg(grad(v)), jump(u, n))) * dS
    uh = solve(a, -ufl.div(grad(exact)) * v * dx(degree=4), [])
    return integral((uh - exact) ** 2 * dx(degree=4)) ** 0.5


@pytest.mark.parametrize("cell", ["triangle", "quadrilateral"])
def test_discontinuous_galerkin_converges(cell):
    assert rate(lambda n: interior_penalty(grid(cell, n)), (24, 32)) == pytest.approx(2, abs=0.1)


def test_inner_facets_on_each_device(device):
    def value(device):
        V = fem.functionspace(shuffled("triangle", 4, device=device), ("DG", 1))
        u, v = arguments(V)
        return fem.assemble_matrix(jump(u) * v("+") * dS).to_dense()

    np.testing.assert_allclose(value(device), value("cpu"), atol=1e-15)
    assert np.abs(value(device).sum(axis=1)).max() < 1e-15 < np.abs(value(device)).max()


FUNCTIONS = [
    *((getattr(ufl, name), getattr(np, name)) for name in ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh")),
    (ufl.erf, scipy.special.erf),
    (ufl.atan, np.arctan),
    (lambda t: ufl.asin(t / 4), lambda t: np.arcsin(t / 4)),
    (lambda t: ufl.acos(t / 4), lambda t: np.arccos(t / 4)),
    (lambda t: ufl.atan2(t, t - 1), lambda t: np.arctan2(t, t - 1)),
    (lambda t: ufl.ln(abs(t)) + 3, lambda t: np.log(abs(t)) + 3),
    (lambda t: ufl.max_value(t, 1) + 2 * ufl.min_value(t, 0), lambda t: np.maximum(t, 1) + 2 * np.minimum(t, 0)),
    (
        lambda t: ufl.conditional(ufl.And(t > 0, ufl.ne(t, 9)), ufl.sqrt(t), 1),
        lambda t: np.where(t > 0, abs(t) ** 0.5, 1),
    ),
    (ufl.sign, np.sign),
    *((f, f) for f in (lambda t: abs(t) ** t, lambda t: t**-3, lambda t: abs(t) ** 2.5)),
]


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-14), (np.float32, 1e-5)])
def test_elementary_functions(dtype, tolerance, device):
    domain = mesh.create_unit_interval(None, 40, dtype, device=device)
    t = fem.Function(fem.functionspace(domain, ("DG", 0)))
    t.x.array[:] = np.linspace(-3.5, 3.5, 40)
    values = fem.Expression(ufl.as_vector([f(t) for f, _ in FUNCTIONS]), [[0.5]]).eval(domain, np.arange(40))
    assert values.dtype == dtype
    np.testing.assert_allclose(values[:, 0].T, [f(t.x.array.astype(float)) for _, f in FUNCTIONS], rtol=tolerance)


def test_a_sine_of_a_huge_angle():
    c = fem.Constant(domain := grid("interval", 1), 1e15)
    assert integral(ufl.sin(c) * dx(domain)) == pytest.approx(np.sin(1e15), rel=1e-12)


def test_float32():
    def total(dtype):
        V = fem.functionspace(unit(2, 16, "cpu", dtype=dtype), ("Lagrange", 1))
        u, v = fem.Function(V), ufl.TestFunction(V)
        fem.NonlinearProblem(((1 + u**2) * inner(grad(u), grad(v)) - 20 * v) * dx, u, bcs=[fixed(V)]).solve()
        assert u.x.array.dtype == dtype
        return integral(u * dx)

    assert total(np.float32) == pytest.approx(total(np.float64), rel=2e-5)


@pytest.mark.parametrize("size", [1e-6, 1e3])
def test_the_unit_of_length_does_not_matter(size):
    def centre(size):
        V = fem.functionspace(mesh.create_box(None, [[0] * 3, [size] * 3], [6] * 3), ("Lagrange", 1, (3,)))
        u, v = fem.Function(V), ufl.TestFunction(V)
        ends = [fem.locate_dofs_geometrical(V, lambda x, end=end: x[0] == end) for end in (0, size)]
        bcs = [fem.dirichletbc([pull * size, 0, 0], dofs, V) for pull, dofs in zip((0, 0.2), ends, strict=True)]
        strain = ufl.sym(grad(u))
        F = 2e11 * (1 + inner(strain, strain)) * inner(strain, grad(v)) * dx - 1e11 / size * v[2] * dx
        fem.NonlinearProblem(F, u, bcs=bcs, petsc_options={"ksp_type": "gmres", "pc_type": "gamg"}).solve()
        return u.eval([0.5 * size, 0.4 * size, 0.3 * size]) / size

    np.testing.assert_allclose(centre(size), centre(1.0), rtol=1e-7, atol=1e-10)


def test_assembly_does_not_depend_on_the_threads():
    def entries(threads):
        V = fem.functionspace(shuffled("triangle", 70, threads=threads), ("Lagrange", 1))
        u, v = arguments(V)
        return fem.assemble_matrix(inner(grad(u), grad(v)) * dx).to_scipy().data

    np.testing.assert_array_equal(entries(1), entries(3))


def test_rigid_body_modes_reach_multigrid():
    V = fem.functionspace(mesh.create_box(None, [[0, 0, 0], [12, 1, 1]], [72, 6, 6]), ("Lagrange", 1, (3,)))
    u, v = arguments(V)
    a = inner(ufl.sym(grad(u)), grad(v)) * dx
    problem = fem.LinearProblem(
        a, v[2] * dx, bcs=[fixed(V, plane(0, 0))], petsc_options={"pc_type": "gamg", "ksp_rtol": 1e-6}
    )
    problem.solve()
    assert 0 < problem.solver.getIterationNumber() < 35


def test_a_problem_follows_its_constants_functions_and_mesh():
    V = fem.functionspace(grid("interval", 8), ("Lagrange", 2))
    (u, v), c, k, g = arguments(V), fem.Constant(V.mesh, 1), fem.Function(V), fem.Constant(V.mesh, 0)
    held = k.x.array[:]
    held[:] = 1
    bc = fem.dirichletbc(g, fem.locate_dofs_geometrical(V, plane(0, 0)), V)
    problem = fem.LinearProblem(c * k * u.dx(0) * v.dx(0) * dx, v * dx, bcs=[bc])
    result = problem.solve().x.array
    assert (result.max(), problem.assemblies) == (pytest.approx(0.5), 1)
    g.value = 1
    problem.solve()
    assert (result.max(), problem.assemblies) == (pytest.approx(1.5), 1)
    c.value = 2
    problem.solve()
    assert (result.max(), problem.assemblies) == (pytest.approx(1.25), 2)
    held *= 2
    problem.solve()
    assert (result.max(), problem.assemblies) == (pytest.approx(1.125), 3)
    V.mesh.geometry.x[:, 0] *= 2
    problem.solve()
    assert (result.max(), problem.assemblies) == (pytest.approx(1.5), 4)


def test_assembly_step_by_step():
    V = fem.functionspace(grid("triangle", 5), ("Lagrange", 2))
    (u, v), g, uh = arguments(V), fem.Function(V), fem.Function(V)
    g.interpolate(lambda x: 1 + x[0] ** 2 + 2 * x[1] ** 2)
    bc = fem.dirichletbc(g, fem.locate_dofs_topological(V, 1, mesh.exterior_facet_indices(V.mesh.topology)))
    a, L = fem.form([inner(grad(u), grad(v)) * dx, -6 * v * dx])
    A, b = fem.assemble_matrix(a, bcs=[bc]), fem.create_vector(fem.extract_function_spaces(L))
    fem.assemble_vector(b.array, L)
    fem.apply_lifting(b, [a], [[bc]])
    fem.set_bc(b, [bc])
    fem.LinearSolver(A).solve(b, uh.x.petsc_vec)
    np.testing.assert_allclose(uh.x.array, g.x.array, rtol=1e-12)
    np.testing.assert_allclose(A.to_scipy() @ g.x.array, b.array, atol=1e-12)


def test_matrices_between_different_spaces():
    domain = shuffled("triangle", 3)
    vector, tensor = element("P", "triangle", 2, shape=(2,)), element("DG", "triangle", 0, shape=(3, 3))
    mixed = mixed_element([element("P", "triangle", 1), vector])
    random = np.random.default_rng(2)
    for test, trial in [(vector, mixed), (mixed, vector), (tensor, vector)]:
        f, g = (fem.Function(fem.functionspace(domain, e)) for e in (test, trial))
        for function in (f, g):
            function.x.array[:] = random.normal(size=function.x.size)

        def form(v, u):
            parts = [ufl.as_vector([w[i] for i in np.ndindex(w.ufl_shape)]) for w in (v, u)]
            return sum((1 + i * i + 2 * j) * p * q for i, p in enumerate(parts[0]) for j, q in enumerate(parts[1])) * dx

        A = fem.assemble_matrix(form(ufl.TestFunction(f.function_space), ufl.TrialFunction(g.function_space)))
        assert f.x.array @ A.to_dense() @ g.x.array == pytest.approx(integral(form(f, g)), rel=1e-12)


def test_many_quadrature_points_are_taken_in_chunks():
    V = fem.functionspace(shuffled("hexahedron", 2), ("Lagrange", 1))
    (u, v), f = arguments(V), fem.Function(V)
    f.interpolate(lambda x: x[0] + 2 * x[1])
    A = fem.assemble_matrix(inner(grad(u), grad(v)) * dx(degree=13))
    assert f.x.array @ A.to_dense() @ f.x.array == pytest.approx(5, rel=1e-12)


def test_tagged_cells_and_facets():
    domain = grid("triangle", 4)
    left = mesh.locate_entities(domain, 2, lambda x: x[0] <= 0.25)
    cells = dx(
        domain, subdomain_data=mesh.meshtags(domain, 2, np.arange(32), np.where(np.isin(np.arange(32), left), 1, 2))
    )
    line = dS(domain, subdomain_data=mesh.meshtags(domain, 1, mesh.locate_entities(domain, 1, plane(0, 0.5)), 7))
    y = ufl.SpatialCoordinate(domain)[1]
    assert integral(1 * cells(1) + 10 * cells((1, 2)) + 100 * cells) == pytest.approx(110.25)
    assert integral(y * line(7) + 4 * y * sides(domain, plane(1, 1))(1)) == pytest.approx(4.5)


def test_tags_by_the_input_numbers():
    points = [[9, 9], [1, 1], [0, 0], [1, 0], [0, 1]]
    domain = mesh.create_mesh(None, [[2, 1, 4], [2, 3, 1]], "triangle", points)
    tags = mesh.meshtags_from_entities(domain, 1, [[1, 3], [2, 1]], [5, 6])
    np.testing.assert_array_equal(mesh.compute_midpoints(domain, 1, tags.find(5)), [[1, 0.5, 0]])
    assert integral(1 * dS(6, domain=domain, subdomain_data=tags)) == pytest.approx(2**0.5)
    np.testing.assert_array_equal(np.array(points)[domain.geometry.input_global_indices], domain.geometry.x[:, :2])


def test_sizes_of_cells_and_facets():
    domain = mesh.create_mesh(None, [[0, 1, 2, 3]], "tetrahedron", [[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 2]])
    floor = sides(domain, plane(2, 0))(1)
    sizes = [ufl.CellVolume, ufl.CellDiameter, ufl.Circumradius, ufl.FacetArea, ufl.MaxFacetEdgeLength]
    np.testing.assert_allclose([integral(size(domain) * floor) for size in sizes], [2 / 3, 8**0.5, 1.5, 1, 5**0.5])


def test_a_surface_in_space():
    domain = mesh.create_rectangle(None, [[0, 0], [1, 1]], [3, 3], gdim=3)
    domain.geometry.x[:, 2] = domain.geometry.x[:, 0]
    u = fem.Function(fem.functionspace(domain, ("Lagrange", 1)))
    u.interpolate(lambda x: x[2])
    assert integral(inner(grad(u), grad(u)) * dx) == pytest.approx(0.5**0.5)
    assert u.eval([0.3, 0.5, 0.3]) == pytest.approx(0.3)


@pytest.mark.parametrize("cell", CELLS)
def test_interpolation_and_point_values(cell):
    domain = shuffled(cell, 4)
    dim = domain.topology.dim
    u = fem.Function(fem.functionspace(domain, ("Lagrange", 2, (2,))))
    u.interpolate(lambda x: (x[0] * x[dim - 1], 1 + x[0]))
    points = np.zeros((30, 3))
    points[2:, :dim] = np.random.default_rng(3).random((28, dim))
    points[1, :dim] = 1
    np.testing.assert_allclose(u.eval(points).T, [points[:, 0] * points[:, dim - 1], 1 + points[:, 0]], atol=1e-13)

    W = fem.functionspace(domain, ("DG", 1))
    slope = fem.Function(W)
    slope.interpolate(fem.Expression(u[0].dx(dim - 1), W.element.interpolation_points))
    candidates = geometry.compute_collisions_points(geometry.bb_tree(domain, dim), points)
    cells = [geometry.compute_colliding_cells(domain, candidates, points).links(n)[0] for n in range(30)]
    np.testing.assert_allclose(slope.eval(points, cells)[:, 0], points[:, 0] * (1 + (dim == 1)), atol=1e-12)


def test_interpolation_into_parts_and_from_other_meshes():
    domain = grid("triangle", 3)
    W = fem.functionspace(
        domain, mixed_element([element("P", "triangle", 2, shape=(2,)), element("DG", "triangle", 0)])
    )
    w, other = fem.Function(W), fem.Function(fem.functionspace(grid("quadrilateral", 2), ("Lagrange", 1)))
    other.interpolate(lambda x: x[0] * x[1])
    w.sub(0).sub(1).interpolate(other)
    w.sub(1).interpolate(lambda x: 0 * x[0] + 6, [0, 5, 7])
    np.testing.assert_allclose([integral(w[i] * dx) for i in range(3)], [0, 0.25, 1])
    w.interpolate(ufl.as_vector((w[1], w[0], 2 * w[2])))
    np.testing.assert_allclose([integral(w[i] * dx) for i in range(3)], [0.25, 0, 2])


def test_a_condition_on_one_component():
    V = fem.functionspace(grid("quadrilateral", 3), ("Lagrange", 1, (2,)))
    u, v = arguments(V)
    rollers = [fixed(V.sub(axis), plane(axis, 0)) for axis in (0, 1)]
    uh = solve(inner(ufl.sym(grad(u)), grad(v)) * dx, v[0] * sides(V.mesh, plane(0, 1))(1), rollers)
    np.testing.assert_allclose(uh.x.array.reshape(-1, 2), V.tabulate_dof_coordinates()[:, :2] * [1, 0], atol=1e-12)


def test_a_null_space():
    V = fem.functionspace(grid("interval", 4), ("Lagrange", 1))
    (u, v), one = arguments(V), fem.Function(V)
    one.x.array[:] = 1
    uh = fem.LinearProblem(u.dx(0) * v.dx(0) * dx, v.dx(0) * dx, null_space=[one]).solve()
    np.testing.assert_allclose(uh.x.array, np.linspace(-0.5, 0.5, 5), atol=1e-13)


def test_the_line_search_rescues_newton():
    V = fem.functionspace(grid("interval", 4), ("DG", 0))
    u = fem.Function(V)
    F = ufl.atan(u) * ufl.TestFunction(V) * dx
    u.x.array[:] = 3
    with pytest.raises(fem.SolveError, match="Newton's method did not converge.*diverged") as raised:
        fem.NonlinearProblem(F, u, petsc_options={"snes_linesearch_type": "none"}).solve()
    assert raised.value.cause == "diverged"
    u.x.array[:] = 3
    assert np.abs(fem.NonlinearProblem(F, u).solve().x.array).max() < 1e-7


def test_newton_is_not_fooled_by_an_offset_and_accepts_its_own_solution():
    V = fem.functionspace(grid("interval", 4), ("DG", 0))
    u = fem.Function(V)
    u.x.array[:] = 1e9
    problem = fem.NonlinearProblem(((u - 1e9) ** 3 + (u - 1e9) - 11) * ufl.TestFunction(V) * dx, u)
    for _ in range(2):
        root = problem.solve().x.array - 1e9
        np.testing.assert_allclose(root**3 + root, 11, atol=2e-6)
    assert problem.solver.getIterationNumber() == 1


def test_memory_is_given_back():
    def work():
        V = fem.functionspace(grid("triangle", 9), ("Lagrange", 1))
        u, v = arguments(V)
        solve(inner(grad(u), grad(v)) * dx, v * dx, [fixed(V)])
        return V.mesh._device

    def used():
        device = work()
        gc.collect()
        gc.collect()
        return device.bytes_in_use()

    first = used()
    assert used() <= first
