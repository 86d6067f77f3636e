"""The value and gradient of a PDE's misfit from Stan, beside an adjoint written by hand in DOLFINx.

-div(exp(theta . (1, x, y)) grad u) = 10 on the unit square, with P1 elements, and J = |u - x y|^2 / 2. Run it in
build/dolfinx, with build/release/python on PYTHONPATH and OMP_NUM_THREADS=1. The rivals take turns at new points, and
each time is the median of a call's processor time.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import dolfinx
import dolfinx.fem.petsc
import numpy as np
import ufl
from mpi4py import MPI
from petsc4py import PETSc

import stanchion
from stanchion import fem, mesh, pde

Gradient = Callable[[Any], tuple[Any, Any]]
THETA = np.array([0.2, 0.5, -0.3])
PROGRAM = "functions { real misfit(vector theta); } parameters { vector[3] theta; } model { target += misfit(theta); }"


class Problem:
    """In either library."""

    def __init__(self, meshes: Any, elements: Any, cells: int, degree: int, **placement: Any) -> None:
        self.domain = meshes.create_unit_square(MPI.COMM_SELF, cells, cells, **placement)
        self.space = elements.functionspace(self.domain, ("Lagrange", 1))
        self.theta = elements.Constant(self.domain, THETA.copy())
        self.u = elements.Function(self.space)
        x, y = ufl.SpatialCoordinate(self.domain)
        self.features = ufl.as_vector([1, x, y])
        self.k = ufl.exp(ufl.dot(self.theta, self.features))
        self.dx = ufl.dx(degree=degree)
        trial, test = ufl.TrialFunction(self.space), ufl.TestFunction(self.space)
        self.a = self.k * ufl.dot(ufl.grad(trial), ufl.grad(test)) * self.dx
        self.L = 10 * test * ufl.dx
        self.J = (self.u - x * y) ** 2 / 2 * ufl.dx
        self.fixed = elements.locate_dofs_geometrical(self.space, lambda x: np.abs(x[:2] - 0.5).max(axis=0) > 0.4999999)
        self.bcs = [elements.dirichletbc(0.0, self.fixed, self.space)]


def from_stan(cells: int, degree: int, device: str) -> Gradient:
    own = Problem(mesh, fem, cells, degree, device=device)
    misfit = pde.observe(fem.LinearProblem(own.a, own.L, bcs=own.bcs, u=own.u), own.theta, functionals=own.J)
    return stanchion.Model(code=PROGRAM, functions={"misfit": misfit}).log_density_gradient


def by_hand(cells: int, degree: int, solver: str, flags: list[str]) -> Gradient:
    """Assembles the load once, keeps the ordering, solves twice with one factor, and finds the gradient in one pass."""
    own = Problem(dolfinx.mesh, dolfinx.fem, cells, degree)
    z = dolfinx.fem.Function(own.space)
    cellwise = ufl.TestFunction(dolfinx.fem.functionspace(own.domain, ("DG", 0, (3,))))
    slopes = -own.k * ufl.dot(ufl.grad(own.u), ufl.grad(z)) * ufl.dot(own.features, cellwise) * own.dx
    a, L, J, dJ, dF = dolfinx.fem.form(
        [own.a, own.L, own.J, ufl.derivative(own.J, own.u), slopes], jit_options={"cffi_extra_compile_args": flags}
    )
    matrix = dolfinx.fem.petsc.create_matrix(a)
    load, adjoint_load = dolfinx.fem.petsc.assemble_vector(L), dolfinx.fem.petsc.assemble_vector(dJ)
    load.array[own.fixed] = 0
    parts = dolfinx.fem.assemble_vector(dF).array
    ksp = PETSc.KSP().create(MPI.COMM_SELF)
    ksp.setOperators(matrix)
    ksp.setType("preonly")
    kind, package, ordering = solver.split("/")
    ksp.pc.setType(kind)
    ksp.pc.setFactorSolverType(package)
    if ordering:
        ksp.pc.setFactorOrdering(ordering)

    def gradient(theta: Any) -> tuple[Any, Any]:
        own.theta.value = theta
        matrix.zeroEntries()
        dolfinx.fem.petsc.assemble_matrix(matrix, a, bcs=own.bcs)
        matrix.assemble()
        ksp.solve(load, own.u.x.petsc_vec)
        adjoint_load.set(0)
        dolfinx.fem.petsc.assemble_vector(adjoint_load, dJ)
        adjoint_load.array[own.fixed] = 0
        ksp.solve(adjoint_load, z.x.petsc_vec)
        parts[:] = 0
        dolfinx.fem.assemble_vector(parts, dF)
        return dolfinx.fem.assemble_scalar(J), np.ones(len(parts) // 3) @ parts.reshape(-1, 3)

    return gradient


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=64, help="along each side")
    parser.add_argument("--degree", type=int, default=8, help="of the quadrature for the conductivity")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--device", default="cpu", help="for Stanchion. The times on a GPU are by the clock")
    options = parser.parse_args()
    clock = time.process_time if options.device == "cpu" else time.perf_counter
    rivals = {"Stan on Stanchion": from_stan(options.cells, options.degree, options.device)}
    for solver in ("lu/petsc/", "cholesky/petsc/amd", "cholesky/petsc/nd", "cholesky/cholmod/", "cholesky/mumps/"):
        for flags in ("-O2", "-O3 -march=native"):
            rivals[f"DOLFINx, {solver}, {flags}"] = by_hand(options.cells, options.degree, solver, flags.split())
    times: dict[str, list[float]] = {name: [] for name in rivals}
    random = np.random.default_rng(1)
    for _ in range(options.rounds):
        points = random.normal(THETA, 0.1, size=(10, 3))
        answers = []
        for name, gradient in rivals.items():
            for point in points:
                start = clock()
                answer = gradient(point)
                times[name].append(clock() - start)
            answers.append(np.append(*answer))
        np.testing.assert_allclose(answers, [answers[0]] * len(answers), rtol=1e-8)
    print(f"{(options.cells + 1) ** 2} unknowns")
    medians = [statistics.median(seconds) for seconds in times.values()]
    for name, median in zip(times, medians, strict=True):
        print(f"{name:50} {1e3 * median:8.2f} ms {median / medians[0]:6.1f}x")


if __name__ == "__main__":
    main()
