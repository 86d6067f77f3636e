"""Stanchion's solvers inside PETSc: -ksp_type python -ksp_python_type stanchion.petsc.KSP."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from petsc4py import PETSc

from stanchion import _native
from stanchion.errors import Error, StanchionWarning
from stanchion.sparse import Csr, Matrix, Reals, SolveError, Solver

__all__ = ["KSP", "PC"]

Reason = PETSc.KSP.ConvergedReason
REASONS = {
    "singular": Reason.DIVERGED_BREAKDOWN,
    "not_finite": Reason.DIVERGED_NANORINF,
    "indefinite": Reason.DIVERGED_INDEFINITE_MAT,
    "breakdown": Reason.DIVERGED_BREAKDOWN,
    "diverged": Reason.DIVERGED_DTOL,
    "stalled": Reason.DIVERGED_BREAKDOWN,
    "iterations": Reason.DIVERGED_MAX_IT,
}
PETSC_DEFAULT_RTOL = 1e-5
PETSC_DEFAULT_MAX_IT = 10000


def _total(comm: Any, value: float) -> float:
    """The sum over the ranks."""
    vector = PETSc.Vec().createWithArray(np.array([value], dtype=PETSc.ScalarType), comm=comm)
    total = float(vector.sum())
    vector.destroy()
    return total


def _together(comm: Any, action: Callable[[], object]) -> None:
    """Runs the action on each rank. If it fails on one, all raise, so that none is left waiting."""
    failure = None
    try:
        action()
    except Error as error:
        failure = error
    failures = _total(comm, failure is not None)
    if failure is not None:
        raise failure
    if failures > 0:
        raise Error("the set-up failed on another rank")


def _local_entries(matrix: Any) -> Csr:
    """The rows and columns that this rank owns."""
    if np.issubdtype(PETSc.ScalarType, np.complexfloating):
        raise Error("Stanchion solves real systems, but this PETSc is built for complex numbers")
    if matrix.getType() in ("python", "shell", "schurcomplement"):
        raise Error(f"Stanchion needs the entries of the matrix, and one of type {matrix.getType()} has none")
    if matrix.getType() in ("seqaij", "mpiaij"):
        return Csr(*matrix.getDiagonalBlock().getValuesCSR())
    converted = matrix.convert("aij", PETSc.Mat())
    entries = _local_entries(converted)
    converted.destroy()
    return entries


def _columns(space: Any, rows: int) -> Reals | None:
    """This rank's part of a NullSpace."""
    if not space:
        return None
    constant = [np.ones(rows)] if space.hasConstant() else []
    vectors = constant + [vector.array_r for vector in space.getVecs()]
    return np.column_stack(vectors) if vectors else None


class _LocalSolver:
    """A Solver for this rank's diagonal block, which follows PETSc's options and matrix."""

    def __init__(self) -> None:
        self.solver: Solver | None = None
        self._state: tuple[int, int] | None = None
        self._structure: object = None
        self._placement: dict[str, Any] = {"threads": 0 if PETSc.COMM_WORLD.size == 1 else 1}
        self._choices: dict[str, Any] = {}
        self._reuses = True

    def read_options(self, owner: Any) -> None:
        """Keeps them, as a caller may remove its options once they have been offered."""
        options = PETSc.Options(owner.getOptionsPrefix())
        for settings, name, key, read in (
            (self._placement, "device", "stanchion_device", options.getString),
            (self._placement, "precision", "stanchion_precision", options.getString),
            (self._placement, "threads", "stanchion_threads", options.getInt),
            (self._choices, "method", "stanchion_method", options.getString),
            (self._choices, "preconditioner", "stanchion_preconditioner", options.getString),
            (self._choices, "restart", "ksp_gmres_restart", options.getInt),
        ):
            if options.hasName(key):
                settings[name] = read(key)
                self.forget()
        self._reuses = options.getBool("stanchion_reuse", self._reuses)

    def forget(self) -> None:
        self.solver = self._state = None

    def follow(self, owner: Any, matrix: Any) -> None:
        state = (matrix.id, matrix.stateGet())
        if state != self._state:
            self._state = None
            _together(matrix.comm, lambda: self._set_up(owner, matrix))
            self._state = state

    def _set_up(self, owner: Any, matrix: Any) -> None:
        entries = _local_entries(matrix)
        rows, block_size = matrix.getLocalSize()[0], matrix.getBlockSize()
        # A block that holds every row shares the matrix's null space.
        null_space = _columns(matrix.getNullSpace(), rows) if rows == matrix.getSize()[0] else None
        near_null_space = _columns(matrix.getNearNullSpace() or owner.getOperators()[1].getNearNullSpace(), rows)
        if near_null_space is not None:  # A vector may be zero on this rank.
            near_null_space = near_null_space[:, near_null_space.any(axis=0)]
        structure = (rows, block_size, *(s if s is None else s.tobytes() for s in (null_space, near_null_space)))
        if self.solver and structure == self._structure:
            self.solver.update(entries, afresh=not self._reuses)
            return
        self.solver = None
        if rows == 0:
            return
        local = Matrix(entries, block_size=block_size if block_size <= _native.LARGEST_BLOCK else 1, **self._placement)
        self.solver = Solver(local, near_null_space=near_null_space, null_space=null_space, **self._choices)
        self._structure = structure

    def view(self, viewer: Any) -> None:
        if solver := self.solver:
            levels = ", with levels of " + ", ".join(str(rows) for rows, _ in solver.levels) + " rows"
            viewer.printfASCII(
                f"  Stanchion on {solver.matrix.device}: method {solver.method}, "
                f"preconditioner {solver.preconditioner}{levels if solver.levels else ''}\n"
            )


class PC:
    """Multigrid or factors of each rank's diagonal block: -pc_type python -pc_python_type stanchion.petsc.PC."""

    def __init__(self, local: _LocalSolver | None = None) -> None:
        self._follows = local is None
        self._local = local or _LocalSolver()

    def setFromOptions(self, pc: Any) -> None:
        self._local.read_options(pc)

    def setUp(self, pc: Any) -> None:
        if self._follows:
            self._local.follow(pc, pc.getOperators()[1])

    def apply(self, pc: Any, x: Any, y: Any, transpose: bool = False) -> None:
        source, target = x.array_r, y.array_w
        if self._local.solver:
            target[:] = self._local.solver.precondition(source, transpose=transpose)

    def applyTranspose(self, pc: Any, x: Any, y: Any) -> None:
        self.apply(pc, x, y, transpose=True)

    def view(self, pc: Any, viewer: Any) -> None:
        self._local.view(viewer)


def _is_symmetric(matrix: Any) -> bool:
    """Whether A v and A' v agree for one irregular v."""
    v, difference = matrix.createVecs()
    product = difference.duplicate()
    v.array_w[:] = np.sin(np.arange(*v.getOwnershipRange(), dtype=np.float64) ** 2)
    matrix.mult(v, product)
    matrix.multTranspose(v, difference)
    difference.axpy(-1, product)
    symmetric = bool(difference.norm() <= 1e3 * np.finfo(PETSc.RealType).eps * product.norm())
    for vector in (v, difference, product):
        vector.destroy()
    return symmetric


class KSP:
    """The whole solve on one rank. On several, PETSc iterates, with PC as its preconditioner."""

    def __init__(self) -> None:
        self._local = _LocalSolver()
        self._replaces_factors = False

    def setUp(self, ksp: Any) -> None:
        # PETSc would otherwise build a preconditioner that is never used.
        self._replaces_factors |= ksp.getPC().getType() in ("lu", "cholesky")
        ksp.getPC().setType("none")

    def setFromOptions(self, ksp: Any) -> None:
        self._local.read_options(ksp)
        self.setUp(ksp)

    def reset(self, ksp: Any) -> None:
        self._local.forget()

    def view(self, ksp: Any, viewer: Any) -> None:
        self._local.view(viewer)

    def solveTranspose(self, ksp: Any, b: Any, x: Any) -> None:
        self.solve(ksp, b, x, transpose=True)

    def solve(self, ksp: Any, b: Any, x: Any, transpose: bool = False) -> None:
        rtol, atol, _, max_it = ksp.getTolerances()
        # A script that asked for factors expects a nearly exact answer, and has set no tolerance.
        exact = self._replaces_factors and rtol == PETSC_DEFAULT_RTOL
        request = {"rtol": 1e-12 if exact else rtol, "atol": atol, "transpose": transpose, "accept_rounding": exact}
        size = b.norm()
        try:
            self._local.follow(ksp, ksp.getOperators()[0])
            if ksp.comm.size == 1:
                limit = None if max_it == PETSC_DEFAULT_MAX_IT else max(max_it, 1)
                iterations, residual = self._solve_alone(ksp, b, x, maxiter=limit, **request)
            else:
                iterations, residual = self._solve_together(ksp, b, x, maxiter=max_it, **request)
            reason = Reason.CONVERGED_ATOL if residual * size < atol else Reason.CONVERGED_RTOL
        except Error as error:
            if ksp.getErrorIfNotConverged():
                raise
            if ksp.comm.rank == 0 or not isinstance(error, SolveError):
                warnings.warn(str(error), StanchionWarning, stacklevel=2)
            failure = error if isinstance(error, SolveError) else None
            iterations, residual = (failure.iterations, failure.residual) if failure else (0, np.nan)
            reason = REASONS[failure.cause] if failure else Reason.DIVERGED_PCSETUP_FAILED
            if reason != Reason.DIVERGED_MAX_IT:
                x.array_w[:] = np.nan  # Many scripts never look at the reason.
        ksp.setIterationNumber(iterations)
        ksp.setResidualNorm(residual * size)
        ksp.monitor(iterations, residual * size)
        ksp.setConvergedReason(reason)

    def _solve_alone(self, ksp: Any, b: Any, x: Any, **request: Any) -> tuple[int, float]:
        solver = self._local.solver
        if not solver:
            return 0, 0.0
        guess = ksp.getInitialGuessNonzero()
        solution = solver.matrix.vector(x.array_r if guess else None)
        try:
            solver.solve_into(solver.matrix.vector(b.array_r), solution, guess=guess, **request)
        finally:
            x.array_w[:] = solution.numpy()
        return solver.iterations, solver.residual

    def _solve_together(
        self, ksp: Any, b: Any, x: Any, rtol: float, atol: float, maxiter: int, transpose: bool, accept_rounding: bool
    ) -> tuple[int, float]:
        matrix = ksp.getOperators()[0]
        size = b.norm()
        if not np.isfinite(size):
            raise SolveError("the right-hand side has NaN or infinite elements", "not_finite", 0, np.nan)
        if size == 0 or not ksp.getInitialGuessNonzero():
            x.zeroEntries()
        if size == 0:
            return 0, 0.0
        symmetric = _is_symmetric(matrix)
        outer = PETSc.KSP().create(ksp.comm)
        residual, correction = b.duplicate(), x.duplicate()
        try:
            outer.setOperators(matrix)
            outer.getPC().setType("python")
            outer.getPC().setPythonContext(PC(self._local))
            diagonal = matrix.getDiagonal(residual)
            outer.setType("cg" if symmetric and diagonal.min()[1] > 0 else "fgmres")
            outer.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
            target, iterations, before = max(rtol * size, atol), 0, np.inf
            while True:  # Each round starts from the true residual.
                (matrix.multTranspose if transpose else matrix.mult)(x, residual)
                residual.aypx(-1, b)
                length = residual.norm()
                reason = outer.getConvergedReason()
                stalled = not length < 0.5 * before
                if length <= target or (accept_rounding and stalled and reason > 0 and length <= 1e-8 * size):
                    return iterations, length / size
                if reason < 0 and outer.getType() == "cg" and iterations < maxiter:
                    outer.setType("fgmres")  # The matrix is indefinite after all.
                elif stalled or iterations >= maxiter:
                    raise _outer_failure(iterations, maxiter, length / size, target / size)
                before = length
                outer.setTolerances(rtol=min(0.9 * target / length, 0.25), atol=0.0, max_it=maxiter - iterations)
                (outer.solveTranspose if transpose and not symmetric else outer.solve)(residual, correction)
                iterations += outer.getIterationNumber()
                if np.isfinite(correction.norm()):
                    x.axpy(1, correction)
        finally:
            for made in (outer, residual, correction):
                made.destroy()


def _outer_failure(iterations: int, limit: int, residual: float, tolerance: float) -> SolveError:
    exhausted = iterations >= limit
    advice = "Raise the limit" if exhausted else "Raise the tolerance if that is near the rounding errors"
    return SolveError(
        f"PETSc's iteration {'reached its limit' if exhausted else 'stalled'} after {iterations} iterations, at a "
        f"relative residual of {residual:.2g} where {tolerance:.2g} is wanted. {advice}. If the residual does not "
        "fall, the matrix may be singular: a boundary condition may be missing.",
        "iterations" if exhausted else "stalled",
        iterations,
        residual,
    )
