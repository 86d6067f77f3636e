"""Sparse linear systems and eigenvalues, on a CPU or a GPU. It takes SciPy's matrices."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stanchion import _native
from stanchion.errors import DataError, Error

__all__ = ["Csr", "Matrix", "SolveError", "Solver", "Vector", "eigs", "rigid_body_modes", "solve"]

Reals = NDArray[np.float64]


class SolveError(Error, ArithmeticError):
    """No solution was found. docs/sparse.md lists the values of `cause`."""

    def __init__(self, message: str, cause: str, iterations: int, residual: float) -> None:
        super().__init__(message, cause, iterations, residual)
        self.cause = cause
        self.iterations = iterations
        self.residual = residual

    def __str__(self) -> str:
        return str(self.args[0])


class Csr(NamedTuple):
    """A square matrix as compressed rows, for those without SciPy."""

    indptr: ArrayLike
    indices: ArrayLike
    data: ArrayLike


def _reals(values: ArrayLike, what: str) -> Reals:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise DataError(f"{what} must hold real numbers, not {array.dtype}")
    return np.ascontiguousarray(array, dtype=np.float64)


def _indices(values: ArrayLike) -> NDArray[np.int32]:
    array = np.asarray(values)
    narrow = np.ascontiguousarray(array, dtype=np.int32)
    if array.dtype != np.int32 and not np.array_equal(array, narrow):
        raise DataError("the indices of a matrix must be whole numbers below 2^31")
    return narrow


def _compressed(matrix: Any) -> tuple[NDArray[np.int32], NDArray[np.int32], Reals]:
    if not isinstance(matrix, Csr):
        shape = np.shape(matrix)
        if len(shape) != 2 or shape[0] != shape[1]:
            raise DataError(f"the matrix must be square, but has the shape {shape}")
        if hasattr(matrix, "tocsr"):
            matrix = matrix.tocsr()
        else:
            dense = _reals(matrix, "the matrix")
            rows, columns = np.nonzero(dense)
            matrix = Csr(np.searchsorted(rows, np.arange(len(dense) + 1)), columns, dense[rows, columns])
    return _indices(matrix.indptr), _indices(matrix.indices), _reals(matrix.data, "the matrix")


@cache
def _open_device(name: str, threads: int, precision: str) -> _native.SparseDevice:
    """Kept for the life of the process, with its compiled kernels."""
    return _native.SparseDevice(name, threads, precision)


class Vector:
    """A vector that stays on a matrix's device. Matrix.vector makes one."""

    def __init__(self, device: _native.SparseDevice, size: int) -> None:
        self._device = device
        self._size = size
        self._native = _native.SparseVector(device, size)

    def __len__(self) -> int:
        return self._size

    def assign(self, values: ArrayLike, what: str = "the vector") -> None:
        array = _reals(values, what)
        if array.shape != (self._size,):
            raise DataError(f"{what} has the shape {array.shape}, but the matrix has {self._size} rows")
        self._native.write(array)

    def numpy(self) -> Reals:
        values = np.empty(self._size)
        self._native.read(values)
        return values

    def norm(self) -> float:
        return self._native.norm()


class Matrix:
    """A square matrix on a device.

    `entries` is a SciPy matrix of any format, a Csr or a dense array. `block_size` is the number of unknowns at each
    node, which must be adjacent; by default that of a BSR matrix, or 1.
    """

    def __init__(
        self,
        entries: Any,
        *,
        block_size: int | None = None,
        device: str = "auto",
        precision: str = "auto",
        threads: int = 0,
    ) -> None:
        starts, indices, values = _compressed(entries)
        if block_size is None:
            height, width = getattr(entries, "blocksize", (1, 1))
            block_size = height if height == width and height <= _native.LARGEST_BLOCK else 1
        self._device = _open_device(_native.choose_sparse_device(device, len(values)), threads, precision)
        self._native = _native.SparseMatrix(self._device, starts, indices, values, block_size)
        self._version = 0
        self.shape = (len(starts) - 1,) * 2

    @property
    def device(self) -> str:
        return self._device.name()

    @property
    def symmetric(self) -> bool:
        return self._native.symmetric()

    def trim(self) -> None:
        """Gives back the device's memory that is kept only for later use."""
        self._device.trim()

    def assign(self, entries: Any) -> None:
        """Takes new entries of the same shape. Its solvers follow at their next use."""
        self._native.assign(*_compressed(entries))
        self._version += 1

    def vector(self, values: ArrayLike | None = None, what: str = "the vector") -> Vector:
        """These values, or zeros, on the device."""
        vector = Vector(self._device, self.shape[0])
        if values is not None:
            vector.assign(values, what)
        return vector

    def multiply(self, x: Vector, out: Vector) -> None:
        """Starts out = A x, and does not wait for it."""
        self._check(x, out)
        self._native.multiply(out._native, x._native)

    def __matmul__(self, x: ArrayLike) -> Reals:
        product = self.vector()
        self.multiply(self.vector(x), product)
        return product.numpy()

    def _check(self, source: Vector, target: Vector) -> None:
        if source is target:
            raise DataError("the result needs a vector of its own")
        if any(vector._device is not self._device or len(vector) != self.shape[0] for vector in (source, target)):
            raise DataError("the vectors must have the matrix's size, device and precision: use Matrix.vector")

    def _columns(self, vectors: ArrayLike | None, what: str) -> list[_native.SparseVector]:
        if vectors is None:
            return []
        array = _reals(vectors, what)
        return [self.vector(column, what)._native for column in (array.T if array.ndim == 2 else [array])]


def _as_matrix(matrix: Any, placement: dict[str, Any]) -> Matrix:
    if not isinstance(matrix, Matrix):
        return Matrix(matrix, **placement)
    if placement:
        raise TypeError(f"a Matrix is already on its device, and takes no {', '.join(placement)}")
    return matrix


def rigid_body_modes(coordinates: ArrayLike) -> Reals:
    """The near-null space of elasticity, as columns, for points with 2 or 3 coordinates in each row."""
    points = _reals(coordinates, "the coordinates")
    if points.ndim != 2:
        raise DataError(f"the coordinates need a row for each point, but have the shape {points.shape}")
    return np.column_stack(_native.rigid_body_modes(points.ravel(), points.shape[1]))


class Solver:
    """Solves systems with one matrix, and keeps its set-up between them.

    The spaces have a vector in each column. `placement` has the options of Matrix.
    """

    def __init__(
        self,
        matrix: Any,
        *,
        method: str = "auto",
        preconditioner: str = "auto",
        restart: int = 30,
        near_null_space: ArrayLike | None = None,
        null_space: ArrayLike | None = None,
        **placement: Any,
    ) -> None:
        self.matrix = _as_matrix(matrix, placement)
        self._version = self.matrix._version
        self._native = _native.SparseSolver(
            self.matrix._native,
            method,
            preconditioner,
            restart,
            self.matrix._columns(near_null_space, "a near-null vector"),
            self.matrix._columns(null_space, "a vector of the null space"),
        )
        self.iterations = 0  # Of the last solve.
        self.residual = 0.0  # |b - A x| / |b|

    @property
    def method(self) -> str:
        return self._native.describe()[0]

    @property
    def preconditioner(self) -> str:
        return self._native.describe()[1]

    @property
    def levels(self) -> Sequence[tuple[int, int]]:
        """The rows and the entries of each of multigrid's matrices."""
        return self._native.describe()[2]

    def update(self, entries: Any = None, *, afresh: bool = False) -> None:
        """Takes new values. Unless `afresh` is set, multigrid keeps its interpolation while that serves well."""
        if entries is not None:
            self.matrix.assign(entries)
        self._version = self.matrix._version
        self._native.update(afresh)

    def _follow_matrix(self) -> None:
        if self._version != self.matrix._version:
            self.update()

    def solve_into(
        self,
        b: Vector,
        x: Vector,
        *,
        rtol: float | None = None,
        atol: float = 0.0,
        maxiter: int | None = None,
        transpose: bool = False,
        guess: bool = False,
        accept_rounding: bool = False,
    ) -> None:
        """Like solve, for vectors on the device. With `guess`, it starts from x."""
        self.matrix._check(b, x)
        self._follow_matrix()
        self.iterations, self.residual = self._native.solve(
            b._native, x._native, rtol, atol, maxiter, transpose, guess, accept_rounding
        )

    def solve(self, b: ArrayLike, *, x0: ArrayLike | None = None, **options: Any) -> Reals:
        """An x with |b - A x| <= max(rtol |b|, atol), for b or each of its columns. Raises SolveError otherwise."""
        array = _reals(b, "the right-hand side")
        if array.ndim == 2 and array.size > 0:
            if x0 is not None and np.shape(x0) != array.shape:
                raise DataError(f"x0 has the shape {np.shape(x0)}, but the right-hand side has {array.shape}")
            guesses = [None] * array.shape[1] if x0 is None else np.transpose(x0)
            return np.column_stack([self.solve(c, x0=g, **options) for c, g in zip(array.T, guesses, strict=True)])
        x = self.matrix.vector(x0, "x0")
        self.solve_into(self.matrix.vector(array, "the right-hand side"), x, guess=x0 is not None, **options)
        return x.numpy()

    def precondition(self, r: ArrayLike, *, transpose: bool = False) -> Reals:
        """One application of the preconditioner, or of the factors. Nothing is checked."""
        self._follow_matrix()
        z = self.matrix.vector()
        self._native.precondition(self.matrix.vector(r)._native, z._native, transpose)
        return z.numpy()


def solve(matrix: Any, b: ArrayLike, **options: Any) -> Reals:
    """Solves one system. It takes the options of Solver and of its solve."""
    names = ("x0", "rtol", "atol", "maxiter", "transpose", "accept_rounding")
    request = {name: options.pop(name) for name in names if name in options}
    return Solver(matrix, **options).solve(b, **request)


def eigs(
    matrix: Any,
    k: int = 6,
    mass: Any = None,
    *,
    sigma: float | None = None,
    tol: float | None = None,
    maxiter: int = 1000,
    near_null_space: ArrayLike | None = None,
    **placement: Any,
) -> tuple[Reals, Reals]:
    """The k smallest eigenvalues of a symmetric A x = lambda M x, or those nearest to sigma, and their vectors.

    The values rise, and the vectors are columns, orthonormal with respect to M.
    """
    a = _as_matrix(matrix, placement)
    if isinstance(mass, Matrix) and mass._device is not a._device:
        raise DataError("the two matrices must have the same device, precision and threads")
    m = None
    if mass is not None:
        m = mass._native if isinstance(mass, Matrix) else _native.SparseMatrix(a._device, *_compressed(mass), 1)
    values, vectors = a._native.eigenpairs(m, k, sigma, tol, maxiter, a._columns(near_null_space, "a near-null vector"))
    return values, vectors.T
