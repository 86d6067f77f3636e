"""Bad input to stanchion.mesh and stanchion.fem."""

from types import SimpleNamespace

import numpy as np
import pytest
import ufl
from basix.ufl import element, enriched_element, quadrature_element
from test_fem_reference import arguments, fixed, plane, sides, solve, unit
from ufl import dS, ds, dx, grad, inner

import stanchion
from stanchion import fem, mesh

SQUARE = [[0, 0], [1, 0], [0, 1], [1, 1]]


@pytest.fixture
def V():
    return fem.functionspace(unit(2, 4, "cpu"), ("Lagrange", 1))


def refused(text):
    return pytest.raises(stanchion.Error, match=text)


@pytest.mark.parametrize(
    ("given", "text"),
    [
        (("N1curl", 1), "element N1E is not supported"),
        (("RT", 1), "element RT is not supported"),
        (("CR", 1), "element CR is not supported"),
        (("Lagrenge", 1), "element Lagrenge of degree 1 is not supported"),
        (("Lagrange", 4), "Lagrange of degree 4 on a tetrahedron is not supported"),
        (("DG", 0, (3, 3), True), "symmetric tensor element is not supported"),
        (quadrature_element("tetrahedron", degree=2), "element quadrature is not supported"),
        (enriched_element([element("P", "tetrahedron", 1), element("Bubble", "tetrahedron", 4)]), "element custom"),
        (element("P", "triangle", 1), "for a triangle, not a tetrahedron"),
    ],
    ids=range(9),
)
def test_unsupported_elements(given, text):
    with refused(text):
        fem.functionspace(unit(3, 1, "cpu"), given)


def test_unsupported_operators(V):
    u = fem.Function(V)
    for form, name in [
        (ufl.bessel_J(1, u) * dx, "BesselJ"),
        (ufl.cell_avg(u) * dx, "CellAvg"),
        (u * ufl.dP, "vertex"),
        (u * dx(scheme="best"), "rule best"),
        (u, "Function"),
    ]:
        with refused(f"{name}.* not supported"):
            fem.form(form)


@pytest.mark.parametrize("n", [4, 100])
def test_a_missing_boundary_condition(n):
    V = fem.functionspace(unit(2, n, "cpu"), ("Lagrange", 1))
    (u, v), w = arguments(V), fem.Function(V)
    with refused("boundary condition may be missing"):
        solve(inner(grad(u), grad(v)) * dx, v * dx, [])
    with refused("boundary condition may be missing"):
        fem.NonlinearProblem((1 + w**2) * inner(grad(w), grad(v)) * dx - v * dx, w).solve()
    W = fem.functionspace(V.mesh, ("Lagrange", 1, (2,)))
    u, v = arguments(W)
    pin = fem.dirichletbc([0, 0], fem.locate_dofs_geometrical(W, lambda x: (x[0] == 0.5) & (x[1] == 0.5)), W)
    for bc in (fixed(W.sub(0), plane(0, 0)), pin):
        with refused("boundary condition may be missing"):
            solve(inner(ufl.sym(grad(u)), grad(v)) * dx, v[0] * dx, [bc])


def test_unknown_tags(V):
    u, side = fem.Function(V), sides(V.mesh, plane(0, 0), plane(0, 1))
    with refused(r"tag 3 of ds\(3\) is unknown: the meshtags have 1, 2"):
        fem.form(u * side(3))
    with refused(r"tag of ds\(1\) is unknown: its measure needs"):
        fem.form(u * ds(1))
    with refused("marks no facet inside the mesh"):
        fem.form(u("+") * dS(1, subdomain_data=side.subdomain_data()))
    with refused("entities of dimension 2"):
        fem.form(u * dx(1, subdomain_data=side.subdomain_data()))
    with refused("has 56 entities of dimension 1, and none has the number 56"):
        mesh.meshtags(V.mesh, 1, [56], 1)
    with refused(r"no entity of dimension 1 with the points \[0, 7\]"):
        mesh.meshtags_from_entities(V.mesh, 1, [[0, 7]], [1])


@pytest.mark.parametrize("size", [1e-9, 1, 1e6])
def test_degenerate_cells(size):
    points = np.array([*SQUARE, [0.5, 0.5]]) * size
    with refused(r"cell 1 \(counting from 0\), with the vertices .* is degenerate: it has no area"):
        mesh.create_mesh(None, [[0, 1, 4], [1, 2, 4]], "triangle", points)
    with refused("cell 0 .* is degenerate: it is twisted"):
        mesh.create_mesh(None, [[0, 1, 3, 2]], "quadrilateral", points)


def test_bad_meshes(V):
    with refused("cell 0 has the vertex 4, but there are 4 points"):
        mesh.create_mesh(None, [[0, 1, 4]], "triangle", SQUARE)
    with refused("point 2 .* not finite"):
        mesh.create_mesh(None, [[0, 1, 2]], "triangle", [[0, 0], [1, 0], [0, np.nan]])
    with refused("a row of 3 vertices"):
        mesh.create_mesh(None, [[0, 1, 2, 3]], "triangle", SQUARE)
    with refused("cell prism is not supported"):
        mesh.create_unit_cube(None, 1, 1, 1, mesh.CellType.prism)
    with refused("at least 1 cell along y"):
        mesh.create_unit_square(None, 1, 0)
    with refused("too large"):
        mesh.create_unit_cube(None, 2000, 2000, 2000)
    with refused("one rank"):
        mesh.create_unit_square(SimpleNamespace(size=2), 1, 1)
    with refused("listed twice"):
        mesh.exterior_facet_indices(
            mesh.create_mesh(None, [[0, 1, 2], [1, 2, 3], [1, 2, 3]], "triangle", SQUARE).topology
        )
    V.mesh.geometry.x[:, 1] = 0
    with refused("degenerate"):
        fem.assemble_scalar(1 * dx(V.mesh))


def test_newton_without_a_solution(V):
    u, v, load = fem.Function(V), ufl.TestFunction(V), fem.Constant(V.mesh, 20)
    problem = fem.NonlinearProblem((inner(grad(u), grad(v)) - load * ufl.exp(u) * v) * dx, u, bcs=[fixed(V)])
    with refused("Newton's method did not converge"):
        problem.solve()
    load.value, u.x.array[:] = 1, 0
    problem.solve()
    assert problem.solver.getConvergedReason() > 0
    u.x.array[:] = 0
    with refused("first guess is NaN or infinite"):
        fem.NonlinearProblem(ufl.ln(u) * v * dx, u).solve()


def test_things_that_do_not_fit(V):
    (u, v), f = arguments(V), fem.Function(V)
    other = fem.functionspace(V.mesh, ("Lagrange", 2))
    with refused("must be linear in the same test and trial functions"):
        fem.form(u * u * v * dx)
    with refused("for another space"):
        solve(u * v * dx, v * dx, [fixed(other)])
    with refused("the form a must have a test and a trial function"):
        solve(f * v * dx, v * dx, [])
    with refused(r"has the shape \(2,\), but its space has \(\)"):
        fem.dirichletbc([0, 0], [0], V)
    with refused("dof 25 of a boundary condition is not in its space"):
        fem.dirichletbc(0, [25], V)
    with refused(r"must have the shape \(1, 25\)"):
        f.interpolate(lambda x: x)
    with refused(r"point 1 \(counting from 0\), at \(1.01, 0.5\), is outside the mesh"):
        f.eval([[0.5, 0.5], [1.01, 0.5]])
    with refused("pc_type fieldsplit is not supported"):
        fem.LinearProblem(u * v * dx, v * dx, petsc_options={"pc_type": "fieldsplit"})
    with pytest.warns(stanchion.StanchionWarning, match="ksp_rtoll is unknown"):
        fem.LinearProblem(u * v * dx, v * dx, petsc_options={"ksp_rtoll": 1e-3})
