"""Linear, nonlinear and eigenvalue problems. A solve that fails raises SolveError."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stanchion import _native
from stanchion._finite_elements import Array, ufl
from stanchion.errors import DataError
from stanchion.fem.assembly import Matrix
from stanchion.fem.conditions import DirichletBC
from stanchion.fem.forms import Form, form_of_rank
from stanchion.fem.functions import Function
from stanchion.fem.options import read_options
from stanchion.fem.spaces import FunctionSpace
from stanchion.fem.vectors import Vector, changing, reading

Options = Mapping[str, Any] | None
_CONVERGED = 2  # The first of PETSc's reasons for success, for KSP and for SNES.


@dataclass
class Outcome:
    """How the last solve went, with the getters of PETSc's KSP and SNES."""

    reason: int = 0
    iterations: int = 0
    residual: float = 0.0
    linear_iterations: int = 0

    def getConvergedReason(self) -> int:
        return self.reason

    def getIterationNumber(self) -> int:
        return self.iterations

    def getLinearSolveIterations(self) -> int:
        return self.linear_iterations

    def getFunctionNorm(self) -> float:
        return self.residual

    def _note(self, iterations: int, residual: float) -> None:
        self.reason, self.iterations, self.linear_iterations, self.residual = (
            _CONVERGED,
            iterations,
            iterations,
            residual,
        )


def _one_space(forms: Sequence[Form], others: Sequence[FunctionSpace], bcs: Sequence[DirichletBC]) -> FunctionSpace:
    space, *rest = [space for form in forms for space in form.function_spaces]
    if any(other != space or other is not other._whole for other in (*rest, *others)):
        raise DataError("the solution and the test and trial functions of a problem must be of the same space")
    if any(bc.function_space._whole != space for bc in bcs):
        raise DataError("a boundary condition is for another space than the problem's, or one of its subspaces")
    return space


class _Problem:
    def __init__(
        self,
        matrix: Form,
        vector: Form,
        u: Function | None,
        bcs: Sequence[DirichletBC] | None,
        petsc_options: Options,
        null_space: Sequence[Function],
    ) -> None:
        self.bcs = list(bcs or ())
        self.u = Function(matrix.function_spaces[1]) if u is None else u
        self._forms = matrix, vector
        self._space = _one_space(self._forms, [f.function_space for f in (self.u, *null_space)], self.bcs)
        self.x = self.u.x
        self.solver = Outcome()
        linear, newton = read_options(petsc_options)
        linear.null_space = [function.x.array.tolist() for function in null_space]
        conditions = [bc._native for bc in self.bcs]
        self._native = _native.Problem(
            matrix.mesh._on_device, matrix._native, vector._native, conditions, linear, newton
        )

    @property
    def assemblies(self) -> int:
        """How often the matrix has been assembled."""
        return self._native.assemblies()

    def _solve(self, method: Any) -> Any:
        self.solver.reason = 0
        with changing(self.u.x, self._space.mesh, self._space._size) as u:
            return method(*(form._inputs.values() for form in self._forms), [bc._values() for bc in self.bcs], u)


class LinearProblem(_Problem):
    """a(u, v) = L(v). A later solve assembles the matrix and sets up its solver again only if it has changed.

    `null_space` has the functions that a singular matrix takes to zero. The prefix and the compiler's options have no
    effect.
    """

    def __init__(
        self,
        a: Any,
        L: Any,
        *,
        bcs: Sequence[DirichletBC] | None = None,
        u: Function | None = None,
        petsc_options: Options = None,
        null_space: Sequence[Function] = (),
        petsc_options_prefix: str = "",
        form_compiler_options: Any = None,
        jit_options: Any = None,
    ) -> None:
        self.a = form_of_rank(a, 2, "the form a")
        if isinstance(L, ufl.Form) and L.empty():
            L = ufl.ZeroBaseForm(self.a.ufl_form.arguments()[:1])
        self.L = form_of_rank(L, 1, "the form L")
        super().__init__(self.a, self.L, u, bcs, petsc_options, null_space)

    def solve(self) -> Function:
        self.solver._note(*self._solve(self._native.solve_linear))
        return self.u


class NonlinearProblem(_Problem):
    """F(u; v) = 0, by Newton's method with a line search, from the present u. It takes LinearProblem's options."""

    def __init__(
        self,
        F: Any,
        u: Function,
        *,
        bcs: Sequence[DirichletBC] | None = None,
        J: Any = None,
        petsc_options: Options = None,
        null_space: Sequence[Function] = (),
        petsc_options_prefix: str = "",
        form_compiler_options: Any = None,
        jit_options: Any = None,
    ) -> None:
        self.F = form_of_rank(F, 1, "the residual F")
        if J is None and u not in self.F.coefficients:
            raise DataError(f"the residual F does not depend on the function {u}: use ufl.split for its parts")
        self.J = form_of_rank(ufl.derivative(self.F.ufl_form, u) if J is None else J, 2, "the Jacobian J")
        super().__init__(self.J, self.F, u, bcs, petsc_options, null_space)

    def solve(self) -> Function:
        solver = self.solver
        ending, solver.iterations, solver.linear_iterations, solver.residual = self._solve(self._native.solve_nonlinear)
        solver.reason = _CONVERGED + ending
        return self.u


class LinearSolver(Outcome):
    """In place of a KSP, for a matrix from assemble_matrix. It keeps its set-up until that is assembled again."""

    def __init__(self, A: Matrix, petsc_options: Options = None) -> None:
        super().__init__()
        self._space = _one_space([A._form], [], [])
        self._matrix = A
        self._settings = read_options(petsc_options)[0]
        self._version = -1
        self._system: _native.System | None = None

    def solve(self, b: Vector | Array, x: Vector | Array, *, transpose: bool = False) -> None:
        matrix, where = self._matrix, (self._space.mesh, self._space._size)
        self.reason = 0
        if self._system is None:
            self._system = _native.System(self._space._native, matrix._native, matrix._constraints, self._settings)
        elif self._version != matrix._version:
            self._system.update(matrix._constraints)
        self._version = matrix._version
        with changing(x, *where) as solution:
            self._note(*self._system.solve(reading(b, *where), solution, transpose))

    def destroy(self) -> None:
        self._system = None


class EigenProblem:
    """a(u, v) = lambda m(u, v), for symmetric forms and a positive m, with u = 0 at the dofs of `bcs`."""

    def __init__(self, a: Any, m: Any, *, bcs: Sequence[DirichletBC] | None = None) -> None:
        self.a = form_of_rank(a, 2, "the form a")
        self.m = form_of_rank(m, 2, "the form m")
        self.bcs = list(bcs or ())
        self._space = _one_space([self.a, self.m], [], self.bcs)

    def solve(
        self, k: int = 6, *, sigma: float | None = None, tol: float | None = None, maxiter: int = 1000
    ) -> tuple[Array, list[Function]]:
        """The k smallest eigenvalues, or those nearest to sigma, and their functions, which are orthonormal in m."""
        free = self._space._size - len({dof for bc in self.bcs for dof in bc._dofs.tolist()})
        if not 1 <= k <= free:
            raise DataError(f"the number of eigenvalues is {k}, but must be from 1 to the {free} free dofs")
        stiffness, mass = Matrix(self.a), Matrix(self.m)
        for matrix, diagonal in ((stiffness, 1), (mass, 0)):
            matrix._add(matrix._form, self.bcs, self.bcs, diagonal)
        modes = [Function(self._space, name=f"mode_{number}") for number in range(k)]
        vectors = [mode.x._current() for mode in modes]
        values = _native.find_modes(self._space._native, stiffness._native, mass._native, vectors, sigma, tol, maxiter)
        return np.array(values), modes
