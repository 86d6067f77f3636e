"""Assembly step by step, for scripts that solve their own systems."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stanchion import _native
from stanchion._finite_elements import Array
from stanchion.errors import DataError
from stanchion.fem.conditions import DirichletBC, constraints_on
from stanchion.fem.forms import Form, form_of_rank
from stanchion.fem.spaces import FunctionSpace
from stanchion.fem.vectors import Vector, changing


class Matrix:
    """The matrix of a bilinear form, on its mesh's device."""

    def __init__(self, a: Form) -> None:
        self._form = a
        self._native = _native.Entries(a._assembler)
        self._constraints = constraints_on(a.function_spaces[0], [])
        self._version = 0
        self.shape = tuple(space._size for space in a.function_spaces)

    def zeroEntries(self) -> None:
        self._native.clear()
        self._version += 1

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix(self._native.read(), self.shape, self._form.dtype, copy=True)

    def to_dense(self) -> Array:
        values, columns, starts = self._native.read()
        dense = np.zeros(self.shape, dtype=self._form.dtype)
        dense[np.arange(self.shape[0]).repeat(np.diff(starts)), columns] = values
        return dense

    def assemble(self) -> None:
        """One rank has nothing to exchange."""

    scatter_reverse = assemble

    def destroy(self) -> None:
        """The memory goes with the last reference."""

    def _add(self, a: Form, rows: Sequence[DirichletBC], columns: Sequence[DirichletBC], diagonal: float) -> None:
        self._version += 1
        a._assembler.add_matrix(a._inputs.values(), self._native)
        self._constraints = constraints_on(a.function_spaces[0], rows)
        self._native.constrain(self._constraints, constraints_on(a.function_spaces[1], columns), diagonal)


def create_vector(V: FunctionSpace) -> Vector:
    return Vector(V.mesh, V._size)


def create_matrix(a: Any) -> Matrix:
    return Matrix(form_of_rank(a, 2, "the form of a matrix"))


def assemble_scalar(M: Any) -> float:
    form = form_of_rank(M, 0, "a functional")
    return form._assembler.scalar(form._inputs.values())


def assemble_vector(b: Any, L: Any = None) -> Any:
    """assemble_vector(L) makes a vector, and assemble_vector(b, L) adds to a vector or an array."""
    form = form_of_rank(b if L is None else L, 1, "the form of a vector")
    space = form.function_spaces[0]
    result = create_vector(space) if L is None else b
    with changing(result, form.mesh, space._size) as target:
        form._assembler.add_vector(form._inputs.values(), target)
    return result


def _own(space: FunctionSpace, bcs: Sequence[DirichletBC] | None) -> list[DirichletBC]:
    return [bc for bc in bcs or () if space.contains(bc.function_space)]


def assemble_matrix(A: Any, a: Any = None, bcs: Sequence[DirichletBC] | None = None, diag: float = 1.0) -> Matrix:
    """assemble_matrix(a, bcs) makes a matrix, and assemble_matrix(A, a, bcs) adds to one.

    Constrained rows and columns are zero, but for `diag` on the diagonal if the two spaces are the same.
    """
    if not isinstance(A, Matrix):
        matrix = create_matrix(A)
        return assemble_matrix(matrix, matrix._form, a or bcs, diag)
    form = form_of_rank(a, 2, "the form of a matrix")
    test, trial = form.function_spaces
    if form.function_spaces != A._form.function_spaces or form._across_facets > A._form._across_facets:
        raise DataError("the matrix was made for a form with other spaces, or without an integral over inner facets")
    A._add(form, _own(test, bcs), _own(trial, bcs), diag if test is trial else 0)
    return A


def apply_lifting(
    b: Vector | Array,
    a: Sequence[Any],
    bcs: Sequence[Sequence[DirichletBC]],
    x0: Sequence[Vector | Array] | None = None,
    alpha: float = 1,
) -> None:
    """b -= alpha A (g - x0) for each form, where g - x0 is zero away from the dofs of that form's conditions."""
    for number, (source, own) in enumerate(zip(a, bcs, strict=True)):
        if source is None:
            continue
        form = form_of_rank(source, 2, "the form that is lifted")
        test, trial = form.function_spaces
        gap = create_vector(trial)
        set_bc(gap, own, x0[number] if x0 else None, -alpha)
        with changing(b, form.mesh, test._size) as target:
            form._assembler.add_product(form._inputs.values(), gap._current(), target)


def set_bc(b: Vector | Array, bcs: Sequence[DirichletBC], x0: Vector | Array | None = None, alpha: float = 1) -> None:
    """At the constrained dofs, b = alpha (g - x0)."""
    for bc in bcs:
        bc.set(b, x0, alpha)
