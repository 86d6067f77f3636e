"""Vectors of dofs, which stay on a mesh's device."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from stanchion import _native
from stanchion._finite_elements import Array, HostCopy
from stanchion.errors import DataError
from stanchion.mesh import Mesh
from stanchion.sparse import _reals


class Vector:
    """Serves where DOLFINx has a vector of its own or one of PETSc's."""

    def __init__(self, mesh: Mesh, size: int) -> None:
        native = self._native = _native.SparseVector(mesh._device, size)
        dtype = mesh.dtype

        def read() -> Array:
            values = np.empty(size)
            native.read(values)
            return values.astype(dtype, copy=False)

        self._host = HostCopy(read, lambda values: native.write(_reals(values, "a vector")))
        self._device = mesh._device
        self.size = size

    @property
    def array(self) -> Array:
        """The values, to read or to change. An array that you keep costs a copy each time that the device uses them."""
        return self._host.get()

    @array.setter
    def array(self, values: ArrayLike) -> None:
        self.array[:] = values

    @property
    def petsc_vec(self) -> Self:
        return self

    def set(self, value: float) -> None:
        self.array[:] = value

    def norm(self) -> float:
        return self._current().norm()

    def localForm(self) -> nullcontext[Self]:
        return nullcontext(self)

    def scatter_forward(self, *modes: Any, **named_modes: Any) -> None:
        """One rank has nothing to exchange."""

    scatter_reverse = ghostUpdate = assemble = scatter_forward

    def destroy(self) -> None:
        """The memory goes with the last reference."""

    def _current(self) -> _native.SparseVector:
        self._host.save()
        return self._native


def _as_vector(values: Vector | Array, mesh: Mesh, size: int) -> Vector:
    if isinstance(values, Vector):
        if values._device is not mesh._device or values.size != size:
            raise DataError(f"a vector of {values.size} elements does not fit {size} dofs on {mesh.device}")
        return values
    if np.shape(values) != (size,):
        raise DataError(f"an array of the shape {np.shape(values)} does not fit {size} dofs")
    vector = Vector(mesh, size)
    vector.array[:] = values
    return vector


def reading(values: Vector | Array, mesh: Mesh, size: int) -> _native.SparseVector:
    return _as_vector(values, mesh, size)._current()


@contextmanager
def changing(target: Vector | Array, mesh: Mesh, size: int) -> Iterator[_native.SparseVector]:
    """For work on the device that changes a vector or an array."""
    vector = _as_vector(target, mesh, size)
    native = vector._current()
    try:
        yield native
    finally:
        vector._host.reload()
        if not isinstance(target, Vector):
            target[:] = vector.array
