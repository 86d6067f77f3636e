"""What stanchion.mesh, stanchion.geometry and stanchion.fem share."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stanchion.errors import DataError

try:
    import basix
    import basix.ufl
    import ufl
except ImportError as error:
    raise ImportError("finite elements need UFL and Basix: pip install 'stanchion[fem]'") from error

__all__ = ["Array", "HostCopy", "Indices", "Marker", "as_points", "basix", "mark", "ufl"]

Array = NDArray[Any]
Indices = NDArray[np.int32]
Marker = Callable[[Array], ArrayLike]


class HostCopy:
    """An array that stands for values kept elsewhere. Users may change it at any time, for as long as they hold it."""

    def __init__(self, read: Callable[[], Array], write: Callable[[Array], None]) -> None:
        self._read = read
        self._write = write
        self._unsaved: Array | None = None
        self._held: Callable[[], Array | None] = lambda: None

    def get(self) -> Array:
        self._unsaved = self._held()
        if self._unsaved is None:
            self._unsaved = self._read().copy()  # Views keep only an array that owns its memory alive.
            self._held = weakref.ref(self._unsaved)
        return self._unsaved

    def save(self) -> None:
        """To be called before the values are used."""
        if (array := self._held()) is not None:
            self._write(array)
        self._unsaved = None

    def reload(self) -> None:
        """To be called after they have changed."""
        if (array := self._held()) is not None:
            array[...] = self._read()


def as_points(points: ArrayLike) -> NDArray[np.float64]:
    """A row of three coordinates for each point. Missing ones are zero."""
    given = np.atleast_2d(np.asarray(points, dtype=np.float64))
    if given.ndim != 2 or given.shape[1] > 3:
        raise DataError(f"points need a row of up to 3 coordinates each, but have the shape {given.shape}")
    padded = np.zeros((len(given), 3))
    padded[:, : given.shape[1]] = given
    return padded


def mark(marker: Marker, points: Array) -> NDArray[np.bool_]:
    marked = np.asarray(marker(np.ascontiguousarray(points.T)), dtype=bool)
    if marked.shape != (len(points),):
        raise DataError(f"a marker must give a truth value for each of {len(points)} points, not {marked.shape}")
    return marked
