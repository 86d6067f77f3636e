"""DOLFINx's three writers. Each makes a .pvd file for ParaView, with a .vtu file for each time."""

import enum
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from stanchion import _native
from stanchion._finite_elements import Array
from stanchion.errors import DataError
from stanchion.fem import Function
from stanchion.io.sampling import Field, fields_of, grid_of, grid_of_tags
from stanchion.mesh import Mesh, MeshTags

Functions = Function | Sequence[Function]


def _in_three_dimensions(values: Array, shape: tuple[int, ...]) -> Array:
    """ParaView's vectors and tensors have three axes."""
    if len(shape) not in (1, 2) or max(shape) > 3:
        return values
    padded = np.pad(values.reshape(-1, *shape), [(0, 0), *((0, 3 - size) for size in shape)])
    return padded.reshape(len(values), -1)


class _Series:
    """A name that ends in .vtu gives that one file."""

    def __init__(self, filename: str | os.PathLike[str], file_mode: str = "w") -> None:
        if file_mode != "w":
            raise DataError(f'the file mode {file_mode!r} is not supported: use "w", and read meshes with io.gmsh')
        path = Path(filename)
        if path.suffix != ".vtu":
            known = path.suffix in (".pvd", ".xdmf", ".bp")
            path = path.with_suffix(".pvd") if known else path.with_name(path.name + ".pvd")
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._index = _native.VtkSeries(os.fsencode(path)) if path.suffix == ".pvd" else None
        self._open = True
        self._steps = 0
        self._time: float | None = None
        self._mesh: Mesh | None = None
        self._fields: dict[Function, list[Field]] = {}
        self._grid: tuple[tuple[Mesh, int, int, bool], _native.LagrangeGrid] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._open, self._index, self._grid, self._fields = False, None, None, {}

    def flush(self) -> None:
        """The files are whole after each write."""

    def _write(self, output: Mesh | Functions, time: float) -> None:
        """What is written at the time of the last write joins it."""
        if not self._open:
            raise DataError(f"{self.path} is closed")
        if not math.isfinite(time := float(time)):
            raise DataError(f"the time is {time}, but must be finite")
        functions: Any = output if isinstance(output, list | tuple) else [] if isinstance(output, Mesh) else [output]
        fields = {function: list(fields_of(function)) for function in functions}
        is_new = time != self._time
        if not is_new:
            fields = self._fields | fields
        elif self._steps and not self._index:
            raise DataError(f"{self.path} holds one time: name the file {self.path.stem}.pvd for a series")
        meshes = {output} if isinstance(output, Mesh) else set()
        meshes.update(function.function_space.mesh for function in fields)
        if len(meshes) != 1:
            raise DataError(f"one time in a file needs one mesh, but there are {len(meshes)}")
        step = self._steps - (not is_new)
        file = self.path.with_name(f"{self.path.stem}_{step:06}.vtu") if self._index else self.path
        self._write_file(file, meshes.pop(), [field for parts in fields.values() for field in parts])
        if is_new and self._index:
            self._index.add(time, file.name)
        self._steps, self._time, self._fields = step + 1, time, fields

    def _write_file(self, file: Path, mesh: Mesh, fields: Sequence[Field]) -> None:
        elements = [field.element for field in fields if field.element.degree > 0]
        degree = max((element.degree for element in elements), default=1)
        continuous = not any(element.discontinuous for element in elements)
        key = mesh, mesh._moved().version(), degree, continuous
        if self._grid is None or self._grid[0] != key:
            self._grid = key, grid_of(mesh, degree, continuous)
        grid = self._grid[1]
        arrays: dict[str, tuple[str, bool, Array]] = {}
        for field in fields:
            name = field.name
            while name in arrays:
                name += "_"
            on_cells = field.element.degree == 0
            values = field.values[field.space.dofmap.list[:, 0]] if on_cells else field.sample(grid)
            arrays[name] = name, on_cells, _in_three_dimensions(values, field.space.value_shape)
        grid.write(os.fsencode(file), list(arrays.values()))


class VTKFile(_Series):
    """Functions of any element, exactly up to degree 3. DG0 becomes cell data, and a mixed function its parts."""

    def __init__(self, comm: Any, filename: str | os.PathLike[str], file_mode: str = "w") -> None:
        super().__init__(filename, file_mode)

    def write_mesh(self, mesh: Mesh, t: float = 0.0) -> None:
        self._write(mesh, t)

    def write_function(self, u: Functions, t: float = 0.0) -> None:
        self._write(u, t)


class XDMFFile(_Series):
    """Writes NAME.pvd in place of NAME.xdmf. The mesh is NAME_mesh.vtu, and tags are NAME_ and their own name."""

    def __init__(self, comm: Any, filename: str | os.PathLike[str], file_mode: str, encoding: Any = None) -> None:
        super().__init__(filename, file_mode)

    def _beside(self, name: str) -> bytes:
        return os.fsencode(self.path.with_name(f"{self.path.stem}_{name.replace(os.sep, '_')}.vtu"))

    def write_mesh(self, mesh: Mesh, xpath: str = "") -> None:
        self._mesh = mesh
        grid_of(mesh, 1, True).write(self._beside("mesh"), [])

    def write_meshtags(self, tags: MeshTags, x: Any = None, geometry_xpath: str = "", xpath: str = "") -> None:
        if self._mesh is None or tags.topology is not self._mesh.topology:
            raise DataError("write the mesh before its tags")
        values = tags.values.astype(float).reshape(-1, 1)
        grid_of_tags(self._mesh, tags).write(self._beside(tags.name), [(tags.name, True, values)])

    def write_function(self, u: Function, t: float = 0.0, mesh_xpath: str = "") -> None:
        self._write(u, t)


class VTXMeshPolicy(enum.Enum):
    """Has no effect: each time has the mesh as it then is."""

    update = 0
    reuse = 1


class VTXWriter(_Series):
    """Writes NAME.pvd in place of NAME.bp."""

    def __init__(
        self,
        comm: Any,
        filename: str | os.PathLike[str],
        output: Mesh | Functions,
        engine: str = "BPFile",
        mesh_policy: VTXMeshPolicy = VTXMeshPolicy.update,
    ) -> None:
        super().__init__(filename)
        self._output = output

    def write(self, t: float) -> None:
        self._write(self._output, t)
