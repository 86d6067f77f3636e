"""Compares the smallest eigenvalues of the Laplacian on a cube with SLEPc's, on DOLFINx's matrices and one thread.

python bench/sparse_eigen.py 1:32 2:16
"""

import argparse
import time
from typing import Any

import numpy as np
import ufl
from dolfinx import fem, mesh
from mpi4py import MPI
from petsc4py import PETSc
from slepc4py import SLEPc

from stanchion.sparse import Reals, eigs


def matrices(degree: int, n: int) -> list[Any]:
    """Stiffness and mass, without the boundary's unknowns."""
    space = fem.functionspace(mesh.create_unit_cube(MPI.COMM_SELF, n, n, n), ("Lagrange", degree))
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    points = space.tabulate_dof_coordinates()
    free = ~(np.isclose(points, 0) | np.isclose(points, 1)).any(axis=1)
    integrands = (ufl.dot(ufl.grad(u), ufl.grad(v)), u * v)
    return [fem.assemble_matrix(fem.form(f * ufl.dx)).to_scipy()[free][:, free] for f in integrands]


def slepc(pair: list[Any], count: int) -> Reals:
    """Krylov-Schur with MUMPS's Cholesky factors. It is asked for twice as many, as it may miss a repeated one."""
    eps = SLEPc.EPS().create()
    eps.setOperators(*(PETSc.Mat().createAIJ(m.shape, csr=(m.indptr, m.indices, m.data)) for m in pair))
    eps.setProblemType(SLEPc.EPS.ProblemType.GHEP)
    eps.getST().setType("sinvert")
    factors = eps.getST().getKSP().getPC()
    factors.setType("cholesky")
    factors.setFactorSolverType("mumps")
    eps.setTarget(0)
    eps.setDimensions(2 * count)
    eps.setTolerances(1e-12)
    eps.solve()
    return np.sort([eps.getEigenvalue(k).real for k in range(2 * count)])[:count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="+", help="DEGREE:CELLS_AN_EDGE")
    parser.add_argument("--count", type=int, default=10)
    arguments = parser.parse_args()
    for problem in arguments.problems:
        stiffness, mass = pair = matrices(*map(int, problem.split(":")))
        theirs = slepc(pair, arguments.count)
        repeats = np.sum(np.diff(theirs) < 1e-10 * theirs[1:])
        print(f"{problem}: {mass.shape[0]} unknowns, {repeats} of {arguments.count} eigenvalues repeat the one before")
        for name, sigma in (("LOBPCG", None), ("shift-invert", 0.0)):
            start = time.process_time()
            ours = eigs(stiffness, arguments.count, mass, sigma=sigma, device="cpu", threads=1)[0]
            seconds = time.process_time() - start
            print(f"  {name:12} {seconds:6.2f} s, largest relative difference {np.abs(ours / theirs - 1).max():.1e}")


if __name__ == "__main__":
    main()
