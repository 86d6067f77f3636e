"""stanchion.petsc inside DOLFINx's own problems. Every test also runs under mpiexec, through the last."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import ufl
from dolfinx import fem, la, mesh
from dolfinx.fem.petsc import LinearProblem, NonlinearProblem, assemble_matrix, assemble_vector
from mpi4py import MPI
from petsc4py import PETSc

from stanchion import StanchionWarning
from stanchion.sparse import eigs, rigid_body_modes

WORLD = MPI.COMM_WORLD
OURS = {"ksp_type": "python", "ksp_python_type": "stanchion.petsc.KSP"}
NUMBERS = itertools.count()
Reason = PETSc.KSP.ConvergedReason
one_rank = pytest.mark.skipif(WORLD.size > 1, reason="needs the whole matrix")


def integral(expression):
    return WORLD.allreduce(fem.assemble_scalar(fem.form(expression * ufl.dx)))


def square(n):
    space = fem.functionspace(mesh.create_unit_square(WORLD, n, n), ("Lagrange", 1))
    edge = fem.locate_dofs_geometrical(space, lambda x: (np.isclose(x[:2], 0) | np.isclose(x[:2], 1)).any(axis=0))
    return space, ufl.TrialFunction(space), ufl.TestFunction(space), fem.dirichletbc(0.0, edge, space)


def laplace(u, v):
    return ufl.dot(ufl.grad(u), ufl.grad(v)) * ufl.dx


def linear_problem(a, load, conditions, **options):
    prefix = f"problem{next(NUMBERS)}_"  # PETSc keeps the options of earlier problems.
    return LinearProblem(a, load, bcs=conditions, petsc_options_prefix=prefix, petsc_options=options)


def relative_residual(matrix, x, b, transposed=False):
    product = b.duplicate()
    (matrix.multTranspose if transposed else matrix.mult)(x, product)
    return (b - product).norm() / b.norm()


def test_the_environment_switches_a_plain_script():
    """test_the_whole_file_under_mpi sets PETSC_OPTIONS. This comes first, as DOLFINx's problems delete them."""
    if "PETSC_OPTIONS" not in os.environ:
        pytest.skip("needs PETSC_OPTIONS")
    _, u, v, condition = square(32)
    matrix, b = assemble_matrix(fem.form(laplace(u, v)), bcs=[condition]), assemble_vector(fem.form(v * ufl.dx))
    matrix.assemble()
    ksp, x = PETSc.KSP().create(WORLD), b.duplicate()
    ksp.setOperators(matrix)
    ksp.setFromOptions()
    ksp.solve(b, x)
    assert ksp.getPythonType() == "stanchion.petsc.KSP"
    assert relative_residual(matrix, x, b) <= 1e-5


@pytest.mark.parametrize("rtol", [1e-4, 1e-10])
def test_poisson_takes_its_tolerance_from_petsc(rtol):
    _, u, v, condition = square(128)
    problem = linear_problem(laplace(u, v), v * ufl.dx, [condition], **OURS, ksp_rtol=rtol)
    problem.solve()
    residual = relative_residual(problem.A, problem.x, problem.b)
    assert 1e-3 * rtol < residual <= rtol
    assert problem.solver.getConvergedReason() == Reason.CONVERGED_RTOL
    assert problem.solver.getResidualNorm() == pytest.approx(residual * problem.b.norm(), rel=0.01)
    assert 3 < problem.solver.getIterationNumber() < (25 if WORLD.size == 1 else 120)


def test_a_script_that_asked_for_factors_gets_their_accuracy():
    _, u, v, condition = square(32)
    flow = ufl.dot(ufl.as_vector((1, 0.5)), ufl.grad(u)) * v * ufl.dx
    problem = linear_problem(0.01 * laplace(u, v) + flow, v * ufl.dx, [condition], **OURS, pc_type="lu")
    assert integral(problem.solve()) == pytest.approx(3.883551426e-01, rel=1e-9)
    problem.solver.solveTranspose(problem.b, problem.x)
    assert relative_residual(problem.A, problem.x, problem.b, transposed=True) < 1e-11


def test_elasticity_takes_blocks_and_rigid_body_modes():
    beam = mesh.create_box(WORLD, [[0, 0, 0], [1, 0.2, 0.2]], [20, 4, 4])
    space = fem.functionspace(beam, ("Lagrange", 1, (3,)))
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    a = (2 * ufl.inner(ufl.sym(ufl.grad(u)), ufl.grad(v)) + 1.25 * ufl.div(u) * ufl.div(v)) * ufl.dx
    wall = fem.dirichletbc(np.zeros(3), fem.locate_dofs_geometrical(space, lambda x: np.isclose(x[0], 0)), space)
    points = space.tabulate_dof_coordinates()
    modes = [la.vector(space.dofmap.index_map, 3) for _ in range(6)]
    for mode, values in zip(modes, rigid_body_modes(np.vstack([np.zeros(3), points]))[3:].T, strict=True):
        mode.array[:] = values
    la.orthonormalize(modes)
    iterations = []
    for vectors in ([], [mode.petsc_vec for mode in modes]):
        problem = linear_problem(a, -0.016 * v[2] * ufl.dx, [wall], **OURS, ksp_rtol=1e-9, stanchion_method="cg")
        if vectors:
            problem.A.setNearNullSpace(PETSc.NullSpace().create(vectors=vectors))
        problem.solve()
        assert problem.x.dot(problem.b) / 2 == pytest.approx(2.531923364e-05, rel=1e-8)
        iterations.append(problem.solver.getIterationNumber())
    assert iterations[1] < (0.5 if WORLD.size == 1 else 1) * iterations[0]


def test_newton_changes_the_matrix():
    space, _, v, condition = square(16)
    u, x = fem.Function(space), ufl.SpatialCoordinate(space.mesh)
    form = ((1 + u**2) * ufl.dot(ufl.grad(u), ufl.grad(v)) - 20 * (1 + x[0]) * v) * ufl.dx
    options = {**OURS, "snes_rtol": 1e-11, "snes_stol": 0}
    problem = NonlinearProblem(form, u, bcs=[condition], petsc_options_prefix="newton_", petsc_options=options)
    problem.solve()
    assert problem.solver.getIterationNumber() <= 8
    assert integral(u) == pytest.approx(7.677394221e-01, rel=1e-9)


def test_a_null_space_makes_a_singular_problem_solvable():
    space, u, v, _ = square(100)
    source = (ufl.SpatialCoordinate(space.mesh)[0] - 0.5) * v * ufl.dx
    problem = linear_problem(laplace(u, v), source, [], **OURS, ksp_rtol=1e-9)
    problem.A.setNullSpace(PETSc.NullSpace().create(constant=True, comm=WORLD))
    problem.solve()
    assert relative_residual(problem.A, problem.x, problem.b) <= 1e-9


@pytest.mark.filterwarnings("always")
def test_failures_have_a_reason(recwarn):
    _, u, v, condition = square(100)
    limited = linear_problem(laplace(u, v), v * ufl.dx, [condition], **OURS, ksp_max_it=2)
    limited.solve()
    assert (limited.solver.getConvergedReason(), limited.solver.getIterationNumber()) == (Reason.DIVERGED_MAX_IT, 2)
    floating = linear_problem(laplace(u, v), v * ufl.dx, [], **OURS, ksp_max_it=300)
    floating.solve()
    assert floating.solver.getConvergedReason() < 0
    if WORLD.rank == 0:
        assert "boundary condition" in str([w for w in recwarn if w.category is StanchionWarning][-1].message)
    strict = linear_problem(laplace(u, v), v * ufl.dx, [], **OURS, ksp_max_it=300, ksp_error_if_not_converged=True)
    with pytest.raises(Exception, match="singular|error code"):
        strict.solve()


def test_options_choose_the_method(capfd):
    _, u, v, condition = square(16)
    options = {"stanchion_method": "minres", "stanchion_preconditioner": "chebyshev"}
    problem = linear_problem(laplace(u, v), v * ufl.dx, [condition], **OURS, **options)
    problem.solve()
    problem.solver.view()
    assert WORLD.rank > 0 or "on cpu: method minres, preconditioner chebyshev" in capfd.readouterr().out


def test_the_preconditioner_alone():
    _, u, v, condition = square(128)
    options = {"ksp_type": "cg", "pc_type": "python", "pc_python_type": "stanchion.petsc.PC", "ksp_rtol": 1e-10}
    problem = linear_problem(laplace(u, v), v * ufl.dx, [condition], **options)
    problem.solve()
    assert relative_residual(problem.A, problem.x, problem.b) < 1e-7
    assert problem.solver.getIterationNumber() < (25 if WORLD.size == 1 else 120)


@one_rank
def test_eigenvalues_match_slepc():
    from slepc4py import SLEPc

    space = fem.functionspace(mesh.create_unit_cube(WORLD, 6, 6, 6), ("Lagrange", 2))
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    points = space.tabulate_dof_coordinates()
    free = ~(np.isclose(points, 0) | np.isclose(points, 1)).any(axis=1)
    a, m = (fem.assemble_matrix(fem.form(f)).to_scipy()[free][:, free] for f in (laplace(u, v), u * v * ufl.dx))
    eps = SLEPc.EPS().create()
    eps.setOperators(*(PETSc.Mat().createAIJ(k.shape, csr=(k.indptr, k.indices, k.data)) for k in (a, m)))
    eps.setProblemType(SLEPc.EPS.ProblemType.GHEP)
    eps.getST().setType("sinvert")
    eps.setTarget(0)
    eps.setDimensions(20)
    eps.setTolerances(1e-13)
    eps.solve()
    theirs = np.sort([eps.getEigenvalue(k).real for k in range(20)])[:10]
    assert theirs[1] == pytest.approx(theirs[2], rel=1e-11)
    for sigma in (None, 0.0):
        np.testing.assert_allclose(eigs(a, 10, m, sigma=sigma)[0], theirs, rtol=1e-11)


@one_rank
def test_the_whole_file_under_mpi():
    command = [Path(sys.executable).with_name("mpiexec"), "-n", "2", sys.executable, "-m", "pytest", __file__, "-x"]
    environment = {**os.environ, "PETSC_OPTIONS": "-ksp_type python -ksp_python_type stanchion.petsc.KSP"}
    done = subprocess.run(
        [*command, "-p", "no:cacheprovider"], env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
