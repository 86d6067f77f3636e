"""Has VTK read stanchion.io's files and interpolate in their cells, as ParaView does. Needs the package vtk."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

from stanchion import fem, io, mesh

MESHES = [
    mesh.create_unit_interval(None, 3),
    *(mesh.create_unit_square(None, 2, 3, mesh.CellType[cell]) for cell in ("triangle", "quadrilateral")),
    *(mesh.create_unit_cube(None, 2, 2, 3, mesh.CellType[cell]) for cell in ("tetrahedron", "hexahedron")),
]


def largest_error(domain, family, degree, path):
    random = np.random.default_rng(1)
    u = fem.Function(fem.functionspace(domain, (family, degree)), name="é <&>")
    u.x.array[:] = random.normal(size=u.x.size)
    io.VTKFile(None, path).write_function(u)
    reader = vtkXMLUnstructuredGridReader(file_name=str(path))
    reader.Update()
    grid = reader.GetOutput()
    values = vtk_to_numpy(grid.GetPointData().GetScalars())
    errors = []
    for number in range(grid.GetNumberOfCells()):
        cell = grid.GetCell(number)
        x, weights = [0.0] * 3, [0.0] * cell.GetNumberOfPoints()
        cell.EvaluateLocation(reference(0), random.uniform(0, 1 / 3, 3), x, weights)
        errors.append(values[[cell.GetPointId(k) for k in range(len(weights))]] @ weights - u.eval([x], [number])[0])
    return np.abs(errors).max()


with tempfile.TemporaryDirectory() as folder:
    for domain, family, degree in itertools.product(MESHES, ("Lagrange", "DG"), (1, 2, 3)):
        if (domain.topology.cell_name(), family, degree) != ("hexahedron", "Lagrange", 3):
            error = largest_error(domain, family, degree, Path(folder, "u.vtu"))
            print(f"{domain.topology.cell_name():14} {family:9} {degree} {error:.1e}")
            assert error < 1e-12
