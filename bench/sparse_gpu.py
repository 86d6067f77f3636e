"""Times the product, multigrid's set-up and the solve for Laplacians on a grid, beside cuSPARSE if CuPy is installed.

Matrices and vectors are on the device before a clock starts. Exits with status 1 if a residual, checked on the host,
is above 1e-8.
"""

import argparse
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from stanchion.sparse import Matrix, Reals, Solver

TOLERANCE = 1e-8
PRODUCTS = 50


def laplacian(n: int, points: int) -> Any:
    if points == 7:
        line = sp.diags([-1.0, 2, -1], [-1, 0, 1], (n, n))
        return sp.kronsum(sp.kronsum(line, line), line, "csr")
    ones = sp.diags([1.0, 1, 1], [-1, 0, 1], (n, n))
    return 27 * sp.identity(n**3, format="csr") - sp.kron(sp.kron(ones, ones, "csr"), ones, "csr")


def with_varied_values(matrix: Any) -> Any:
    """The same pattern and row sums with no two rows alike, so that slices cannot share their values."""
    weights = sp.diags(np.random.default_rng(2).uniform(0.7, 1.4, matrix.shape[0]))
    varied = weights @ matrix @ weights
    ones = np.ones(matrix.shape[0])
    return (varied + sp.diags(matrix @ ones - varied @ ones)).tocsr()


def milliseconds(action: Callable[[], object], repeats: int) -> float:
    """The median, after a first run that compiles the kernels."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        action()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def time_stanchion(entries: Any, load: Reals, device: str, repeats: int) -> bool:
    matrix = Matrix(entries, device=device)
    b, x = matrix.vector(load), matrix.vector()

    def products() -> None:
        for _ in range(PRODUCTS):
            matrix.multiply(b, x)
        x.norm()

    def set_up() -> None:
        Solver(matrix, method="cg")
        x.norm()

    def set_up_from_nothing() -> float:
        matrix.trim()
        start = time.perf_counter()
        made = Solver(matrix, method="cg")
        x.norm()
        seconds = time.perf_counter() - start
        del made
        return 1e3 * seconds

    def update() -> None:
        solver.update()
        x.norm()

    solver = Solver(matrix, method="cg")
    print(f"  Stanchion on {matrix.device}, levels (rows, entries) {solver.levels}")
    print(f"    product           {milliseconds(products, repeats) / PRODUCTS:9.3f} ms")
    print(f"    upload and layout {milliseconds(lambda: Matrix(entries, device=device), 1):9.1f} ms")
    print(f"    set-up            {statistics.median(set_up_from_nothing() for _ in range(repeats)):9.1f} ms")
    print(f"    with kept memory  {milliseconds(set_up, repeats):9.1f} ms")
    print(f"    update            {milliseconds(update, repeats):9.1f} ms")
    solve = milliseconds(lambda: solver.solve_into(b, x, rtol=TOLERANCE), repeats)
    residual = np.linalg.norm(load - entries @ x.numpy()) / np.linalg.norm(load)
    print(f"    solve             {solve:9.1f} ms, {solver.iterations} iterations, residual {residual:.1e}")
    return bool(residual <= TOLERANCE)


def time_cupy(entries: Any, load: Reals, repeats: int) -> None:
    import cupy
    import cupyx.scipy.sparse.linalg

    matrix, b = cupyx.scipy.sparse.csr_matrix(entries), cupy.asarray(load)
    wait = cupy.cuda.Device().synchronize

    def products() -> None:
        for _ in range(PRODUCTS):
            matrix.dot(b)
        wait()

    def solve() -> None:
        cupyx.scipy.sparse.linalg.cg(matrix, b, atol=TOLERANCE * float(np.linalg.norm(load)), **no_relative)
        wait()

    no_relative = {"rtol" if int(cupy.__version__.split(".")[0]) >= 14 else "tol": 0.0}
    print("  CuPy")
    print(f"    product           {milliseconds(products, repeats) / PRODUCTS:9.3f} ms")
    print(f"    plain CG          {milliseconds(solve, 1):9.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--size", type=int, default=200, help="Points along an edge")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    load = np.random.default_rng(1).uniform(-1, 1, arguments.size**3)
    right = True
    for points, varied in ((7, False), (27, False), (7, True)):
        entries = laplacian(arguments.size, points)
        entries = with_varied_values(entries) if varied else entries
        entries.sum_duplicates()
        print(f"{points} points on {arguments.size}^3{', with varied values' if varied else ''}")
        right &= time_stanchion(entries, load, arguments.device, arguments.repeats)
        if arguments.device.startswith("cuda") and importlib.util.find_spec("cupy"):
            time_cupy(entries, load, arguments.repeats)
    sys.exit(0 if right else 1)


if __name__ == "__main__":
    main()
