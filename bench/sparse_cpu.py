"""Times set-up plus solve on one thread, beside PETSc's GAMG and a tuned BoomerAMG.

It takes the files of sparse_problems.py, and needs petsc4py with hypre. docs/sparse-internals.md has the figures.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from petsc4py import PETSc

from stanchion.sparse import Reals, Solver, rigid_body_modes

BOOMER = {"coarsen_type": "HMIS", "interp_type": "ext+i", "agg_nl": 1, "P_max": 4, "strong_threshold": 0.25}
Solve = Callable[[], tuple[Reals, int]]


def stanchion(matrix: Any, load: Reals, modes: Reals | None, tolerance: float) -> Solve:
    solver = Solver(matrix, block_size=1 if modes is None else 3, near_null_space=modes, device="cpu", threads=1)
    return lambda: (solver.solve(load, rtol=tolerance), solver.iterations)


def petsc_matrix(matrix: Any, modes: Reals | None) -> Any:
    result = PETSc.Mat().createAIJ(
        matrix.shape, bsize=1 if modes is None else 3, csr=(matrix.indptr, matrix.indices, matrix.data)
    )
    result.setOption(PETSc.Mat.Option.SPD, True)
    if modes is not None:
        basis = [PETSc.Vec().createWithArray(column.copy()) for column in np.linalg.qr(modes)[0].T]
        result.setNearNullSpace(PETSc.NullSpace().create(vectors=basis))
    return result


def petsc(kind: str, matrix: Any, load: Reals, tolerance: float) -> Solve:
    ksp = PETSc.KSP().create()
    ksp.setOperators(matrix)
    ksp.setType("cg")
    ksp.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
    ksp.setTolerances(rtol=tolerance)
    ksp.getPC().setType(kind)
    ksp.setFromOptions()
    ksp.setUp()

    def solve() -> tuple[Reals, int]:
        x = matrix.createVecRight()
        ksp.solve(PETSc.Vec().createWithArray(load), x)
        iterations = ksp.getIterationNumber()
        ksp.destroy()
        return x.array.copy(), iterations

    return solve


def megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0]) / 1024


def compare(path: Path, solvers: list[str], tolerance: float, repeats: int) -> None:
    arrays = np.load(path)
    load, points = arrays["load"], arrays["coordinates"]
    matrix = sp.csr_matrix((arrays["values"], arrays["columns"], arrays["starts"]))
    modes = rigid_body_modes(points) if len(load) > len(points) else None
    for name in solvers:
        best, peak = (np.inf, np.inf), 0.0
        for _ in range(repeats):
            Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
            before = megabytes("VmRSS")
            converted = None if name == "stanchion" else petsc_matrix(matrix, modes)
            start = time.process_time()
            solve = (
                stanchion(matrix, load, modes, tolerance)
                if converted is None
                else petsc(name, converted, load, tolerance)
            )
            ready = time.process_time()
            x, iterations = solve()
            best = min(best, (ready - start, time.process_time() - ready), key=sum)
            peak = max(peak, megabytes("VmHWM") - before)
            del solve, converted
        residual = np.linalg.norm(load - matrix @ x) / np.linalg.norm(load)
        print(
            f"{path.stem:18} {name:10} {best[0]:6.2f} + {best[1]:6.2f} = {sum(best):6.2f} s, "
            f"{iterations:3} iterations, residual {residual:.1e}, b.x = {load @ x:.9e}, "
            f"{len(load)} rows, peak {peak:.0f} MiB = {peak * 2**20 / matrix.nnz:.1f} bytes an entry",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--solvers", nargs="+", default=["stanchion", "gamg", "hypre"])
    parser.add_argument("--tolerance", type=float, default=1e-8)
    parser.add_argument("--repeats", type=int, default=2, help="The quickest counts; the first also compiles kernels")
    arguments = parser.parse_args()
    options = PETSc.Options()
    for name, value in BOOMER.items():
        if not options.hasName(key := f"pc_hypre_boomeramg_{name}"):  # PETSC_OPTIONS may try others.
            options[key] = value
    for path in arguments.files:
        compare(path, arguments.solvers, arguments.tolerance, arguments.repeats)


if __name__ == "__main__":
    main()
