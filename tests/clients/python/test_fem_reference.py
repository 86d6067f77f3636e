"""Problems whose answers were computed with DOLFINx 0.11, by sparse LU in float64."""

import os

import numpy as np
import pytest
import ufl
from basix.ufl import element, mixed_element
from ufl import div, dot, ds, dx, grad, inner

from stanchion import fem, mesh

TIGHT = {"ksp_rtol": 1e-12, "snes_rtol": 1e-12}


@pytest.fixture(autouse=True)
def one_case_on_opencl(request, device):
    """PoCL takes seconds to compile a form, so it gets only the first case of each problem, unless asked."""
    cases = request.node.get_closest_marker("parametrize")
    later = cases and request.node.callspec.params[cases.args[0]] != next(iter(cases.args[1]))
    if device == "opencl" and later and not os.environ.get("STANCHION_TEST_ALL"):
        pytest.skip("STANCHION_TEST_ALL is not set")


def unit(dim, n, device, **options):
    create = mesh.create_unit_square if dim == 2 else mesh.create_unit_cube
    return create(None, *[n] * dim, device=device, **options)


def arguments(V):
    return ufl.TrialFunction(V), ufl.TestFunction(V)


def fixed(V, marker=None):
    domain = V.mesh
    dim = domain.topology.dim - 1
    facets = (
        mesh.locate_entities_boundary(domain, dim, marker) if marker else mesh.exterior_facet_indices(domain.topology)
    )
    return fem.dirichletbc(np.zeros(V.value_shape), fem.locate_dofs_topological(V, dim, facets), V)


def plane(axis, value):
    return lambda x: np.isclose(x[axis], value)


def sides(domain, *markers):
    """ds, with the tags 1, 2, ... on these parts of the boundary."""
    dim = domain.topology.dim - 1
    facets = [mesh.locate_entities_boundary(domain, dim, marker) for marker in markers]
    values = np.concatenate([np.full(len(part), tag + 1) for tag, part in enumerate(facets)])
    return ds(domain, subdomain_data=mesh.meshtags(domain, dim, np.concatenate(facets), values))


def solve(a, L, bcs, **options):
    return fem.LinearProblem(a, L, bcs=bcs, petsc_options=TIGHT | options).solve()


def check(got, wanted):
    got = [value if isinstance(value, float) else fem.assemble_scalar(value) for value in got]
    np.testing.assert_allclose(got, wanted, rtol=1e-8, atol=1e-11)


POISSON = {
    (2, 8, 1): (81, 2.113277347e-02, 4.748352443e00, 3.898724750e-01),
    (2, 8, 2): (289, 5.480619012e-04, 4.933687519e00, 4.052310952e-01),
    (2, 8, 3): (625, 1.999607514e-05, 4.934799463e00, 4.052847688e-01),
    (2, 16, 1): (289, 5.377435010e-03, 4.887480143e00, 4.013918484e-01),
    (2, 16, 2): (1089, 6.873916047e-05, 4.934731319e00, 4.052813864e-01),
    (2, 16, 3): (2401, 1.215894852e-06, 4.934802158e00, 4.052847352e-01),
    (3, 4, 1): (125, 8.718441537e-02, 2.869906805e00, 1.985964037e-01),
    (3, 4, 2): (729, 5.664621807e-03, 3.672548014e00, 2.565479610e-01),
    (3, 4, 3): (2197, 5.671095198e-04, 3.700599454e00, 2.580068751e-01),
    (3, 8, 1): (729, 2.454230884e-02, 3.471465144e00, 2.418863266e-01),
    (3, 8, 2): (4913, 7.040821894e-04, 3.699078257e00, 2.579162439e-01),
    (3, 6, 3): (6859, 1.070114447e-04, 3.701057066e00, 2.580119898e-01),
}


@pytest.mark.parametrize("case", POISSON, ids=str)
def test_poisson_with_a_manufactured_solution(case, device):
    dim, n, degree = case
    domain = unit(dim, n, device)
    V = fem.functionspace(domain, ("Lagrange", degree))
    u, v = arguments(V)
    exact = ufl.product([ufl.sin(ufl.pi * x) for x in ufl.SpatialCoordinate(domain)])
    uh = solve(inner(grad(u), grad(v)) * dx, dim * ufl.pi**2 * exact * v * dx(degree=14), [fixed(V)])
    assert uh.x.array.size == POISSON[case][0]
    error = fem.assemble_scalar((uh - exact) ** 2 * dx(degree=14)) ** 0.5
    check([error, inner(grad(uh), grad(uh)) * dx, uh * dx], POISSON[case][1:])


MIXED_CONDITIONS = {
    1: (9.771039179e-01, 1.088817323e00, 1.333333333e00),
    2: (9.791666667e-01, 1.076916880e00, 1.333333333e00),
}


@pytest.mark.parametrize("degree", MIXED_CONDITIONS)
def test_dirichlet_neumann_and_robin(degree, device):
    domain = unit(2, 8, device)
    V = fem.functionspace(domain, ("Lagrange", degree))
    u, v = arguments(V)
    x, y = ufl.SpatialCoordinate(domain)
    side = sides(domain, plane(1, 0), plane(0, 1))
    g = fem.Function(V)
    g.interpolate(lambda x: x[1])
    bc = fem.dirichletbc(g, fem.locate_dofs_geometrical(V, plane(0, 0)))
    a = inner(grad(u), grad(v)) * dx + 2 * u * v * side(2)
    uh = solve(a, x * y * v * dx + x * v * side(1) + 2 * (1 + y) * v * side(2), [bc])
    check([uh * dx, inner(grad(uh), grad(uh)) * dx, uh * side(2)], MIXED_CONDITIONS[degree])


JUMP = {1: (2.024827062e-03, 1.346349410e-05), 2: (2.676066696e-03, 2.095682232e-05)}


@pytest.mark.parametrize("degree", JUMP)
def test_coefficient_with_a_jump(degree, device):
    V = fem.functionspace(unit(3, 6, device), ("Lagrange", degree))
    u, v = arguments(V)
    x, y, z = ufl.SpatialCoordinate(V.mesh)
    k = (1 + x + 2 * y**2) * ufl.conditional(z > 0.5, 100, 1)
    uh = solve(k * inner(grad(u), grad(v)) * dx, v * dx, [fixed(V)])
    check([uh * dx, uh**2 * dx], JUMP[degree])


CANTILEVER = {
    1: (2.531923364e-05, -1.929635183e-01, 1.223942921e-02),
    2: (3.140536443e-05, -2.400972084e-01, 3.698732868e-05),
}


@pytest.mark.parametrize("degree", CANTILEVER)
def test_cantilever(degree, device):
    domain = mesh.create_box(None, [[0, 0, 0], [1, 0.2, 0.2]], [20, 4, 4], device=device)
    V = fem.functionspace(domain, ("Lagrange", degree, (3,)))
    u, v = arguments(V)

    def work(u, v):
        return inner(2 * ufl.sym(grad(u)) + 1.25 * div(u) * ufl.Identity(3), ufl.sym(grad(v))) * dx

    L = dot(fem.Constant(domain, (0, 0, -0.016)), v) * dx
    uh = solve(work(u, v), L, [fixed(V, plane(0, 0))], pc_type="lu" if degree == 1 else "gamg")
    tip = sides(domain, plane(0, 1))(1)
    check([0.5 * work(uh, uh), uh[2] / 0.04 * tip, uh[1] / 0.04 * tip], CANTILEVER[degree])


HEAT = {1: (8.003507503e-02, 9.569515451e-03), 2: (8.171242176e-02, 9.964624148e-03)}


@pytest.mark.parametrize("degree", HEAT)
def test_heat_with_one_matrix(degree, device):
    V = fem.functionspace(unit(2, 16, device), ("Lagrange", degree))
    u, v = arguments(V)
    x, t, dt = ufl.SpatialCoordinate(V.mesh), fem.Constant(V.mesh, 0.0), 0.01
    uh = fem.Function(V)
    uh.interpolate(lambda x: 16 * x[0] * (1 - x[0]) * x[1] * (1 - x[1]))
    a, L = (u * v + dt * inner(grad(u), grad(v))) * dx, (uh + dt * 10 * t * x[0]) * v * dx
    problem = fem.LinearProblem(a, L, u=uh, bcs=[fixed(V)], petsc_options=TIGHT)
    for step in range(1, 11):
        t.value = step * dt
        problem.solve()
    check([uh * dx, uh**2 * dx], HEAT[degree])
    assert problem.assemblies == 1


NONLINEAR = {1: (7.677394221e-01, 1.823236819e01), 2: (7.783141743e-01, 1.860159907e01)}


@pytest.mark.parametrize("case", [(1, "none"), (1, "bt"), (2, "bt")], ids=str)
def test_nonlinear_poisson(case, device):
    degree, search = case
    V = fem.functionspace(unit(2, 16, device), ("Lagrange", degree))
    u, v, x = fem.Function(V), ufl.TestFunction(V), ufl.SpatialCoordinate(V.mesh)
    F = (1 + u**2) * inner(grad(u), grad(v)) * dx - 20 * (1 + x[0]) * v * dx
    problem = fem.NonlinearProblem(F, u, bcs=[fixed(V)], petsc_options={**TIGHT, "snes_linesearch_type": search})
    problem.solve()
    check([u * dx, inner(grad(u), grad(u)) * dx], NONLINEAR[degree])
    assert problem.solver.getIterationNumber() == 6 or search != "none"


def test_hyperelasticity(device):
    V = fem.functionspace(unit(3, 6, device), ("Lagrange", 1, (3,)))
    u = fem.Function(V)
    F = ufl.Identity(3) + grad(u)
    mu, lam, log_J = 10 / 2.6, 3 / 0.52, ufl.ln(ufl.det(F))
    stored = (mu / 2 * (ufl.tr(F.T * F) - 3) - mu * log_J + lam / 2 * log_J**2) * dx
    total = stored + 0.5 * u[1] * dx - (u[0] + 0.2 * u[2]) * sides(V.mesh, plane(0, 1))(1)
    residual = ufl.derivative(total, u, ufl.TestFunction(V))
    problem = fem.NonlinearProblem(residual, u, bcs=[fixed(V, plane(0, 0))], petsc_options=TIGHT)
    problem.solve()
    wanted = [-7.501079251e-02, 7.355189014e-02, 4.861004172e-02, -5.972461912e-02, 4.292217889e-02]
    check([total, stored, u[0] * dx, u[1] * dx, u[2] * dx], wanted)
    assert problem.solver.getIterationNumber() == 5


ADVECTION = {
    (1, 0): (3.883551426e-01, 2.494549801e-01, 3.883551426e01),
    (1, 1 / 64): (3.736512169e-01, 2.364711767e-01, 1.762720988e01),
    (2, 0): (3.886043607e-01, 2.496687692e-01, 3.886043607e01),
}


@pytest.mark.parametrize("case", ADVECTION, ids=str)
def test_advection_and_diffusion(case, device):
    V = fem.functionspace(unit(2, 32, device), ("Lagrange", case[0]))
    u, v = arguments(V)
    b, x = ufl.as_vector((1, 0.5)), ufl.SpatialCoordinate(V.mesh)
    weight = v + fem.Constant(V.mesh, case[1]) * dot(b, grad(v))
    uh = solve((0.01 * inner(grad(u), grad(v)) + dot(b, grad(u)) * weight) * dx, weight * dx, [fixed(V)])
    check([uh * dx, x[0] * uh * dx, inner(grad(uh), grad(uh)) * dx], ADVECTION[case])


STOKES = {
    (2, 16): (2467, 8.026624719e-01, 1.552920845e01, 4.723440721e00, 6.951566068e-03),
    (3, 4): (2312, 1.297082790e-01, 6.536265278e00, 6.866141761e-01, 1.687287048e-01),
}


@pytest.mark.parametrize("case", STOKES, ids=str)
def test_stokes(case, device):
    domain, dim = unit(*case, device), case[0]
    cell, x = domain.basix_cell(), ufl.SpatialCoordinate(domain)
    W = fem.functionspace(domain, mixed_element([element("P", cell, 2, shape=(dim,)), element("P", cell, 1)]))
    (u, p), (v, q) = ufl.TrialFunctions(W), ufl.TestFunctions(W)
    V, _ = W.sub(0).collapse()
    g = fem.Function(V)
    if dim == 2:
        g.interpolate(lambda x: (4 * x[1] * (1 - x[1]) * (x[0] == 0), 0 * x[0]))
    outlet = mesh.locate_entities_boundary(domain, dim - 1, plane(0, 1))
    walls = np.setdiff1d(mesh.exterior_facet_indices(domain.topology), outlet)
    bc = fem.dirichletbc(g, fem.locate_dofs_topological((W.sub(0), V), dim - 1, walls), W.sub(0))
    w = solve((inner(grad(u), grad(v)) - p * div(v) - q * div(u)) * dx, 100 * x[0] * x[1] * v[1] * dx, [bc])
    assert w.x.array.size == STOKES[case][0]
    uh, ph = w.sub(0).collapse(), w.sub(1)
    check([dot(uh, uh) * dx, inner(grad(uh), grad(uh)) * dx, ph * dx, div(uh) ** 2 * dx], STOKES[case][1:])


EIGENVALUES = {
    (2, 16, 1): (1.992978984e01, 5.016638656e01, 5.063287619e01, 8.197134299e01),
    (2, 8, 2): (1.974364568e01, 4.938795257e01, 4.942159511e01, 7.921851797e01),
    (3, 4, 2): (2.983269867e01, 6.028871671e01, 6.028871671e01, 6.133694510e01),
}


@pytest.mark.parametrize("case", EIGENVALUES, ids=str)
def test_eigenvalues(case, device):
    V = fem.functionspace(unit(*case[:2], device), ("Lagrange", case[2]))
    u, v = arguments(V)
    values, modes = fem.EigenProblem(inner(grad(u), grad(v)) * dx, u * v * dx, bcs=[fixed(V)]).solve(4)
    check([*values.tolist(), inner(grad(modes[3]), grad(modes[3])) * dx], [*EIGENVALUES[case], values[3]])
