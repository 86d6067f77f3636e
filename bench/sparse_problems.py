"""Assembles finite-element systems with DOLFINx, and saves them for bench/sparse_cpu.py.

python bench/sparse_problems.py FOLDER poisson:99 poisson2:50 elasticity:54
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import ufl
from basix.ufl import element
from dolfinx import fem, mesh
from mpi4py import MPI
from scipy.spatial import Delaunay

KINDS = ("poisson", "poisson2", "elasticity", "layers", "jumps", "anisotropic", "gmsh", "slivers")


def tetrahedra(cells: Any, points: Any) -> Any:
    geometry = ufl.Mesh(element("Lagrange", "tetrahedron", 1, shape=(3,)))
    return mesh.create_mesh(MPI.COMM_SELF, cells.astype(np.int64), geometry, points)


def gmsh_cube(n: int) -> Any:
    import gmsh

    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    gmsh.option.setNumber("Mesh.MeshSizeMax", 1 / n)
    gmsh.model.occ.addBox(0, 0, 0, 1, 1, 1)
    gmsh.model.occ.synchronize()
    gmsh.model.mesh.generate(3)
    tags, coordinates, _ = gmsh.model.mesh.getNodes()
    corners = gmsh.model.mesh.getElementsByType(4)[1]
    gmsh.finalize()
    order = np.argsort(tags)
    return tetrahedra(np.searchsorted(tags[order], corners).reshape(-1, 4), coordinates.reshape(-1, 3)[order])


def cube_with_slivers(n: int) -> Any:
    """The Delaunay mesh of a grid whose points are moved at random, those on a face within it."""
    points = np.stack(np.meshgrid(*3 * [np.linspace(0, 1, n + 1)]), axis=-1).reshape(-1, 3)
    inside = (points > 0) & (points < 1)
    points += inside * np.random.default_rng(1).uniform(-0.35, 0.35, points.shape) / n
    cells = Delaunay(points).simplices
    volumes = np.abs(np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]]))
    return tetrahedra(cells[volumes > 1e-9 / n**3], points)


def diffusion(kind: str, cube: Any) -> tuple[Any, Any, Any, Any]:
    space = fem.functionspace(cube, ("Lagrange", 2 if kind == "poisson2" else 1))
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    flux = ufl.grad(u)
    if kind == "anisotropic":
        flux = ufl.as_vector((flux[0], 1e-3 * flux[1], 1e-3 * flux[2]))
    if kind in ("layers", "jumps"):  # Two slabs, or eight cubes that touch neither each other nor the boundary.
        axes = 1 if kind == "layers" else 3
        k = fem.Function(fem.functionspace(cube, ("DG", 0)))
        k.interpolate(lambda x: np.where(np.all(np.floor(5 * x[:axes]) % 2 == 1, axis=0), 1e6, 1.0))
        flux = k * flux
    fixed = fem.locate_dofs_geometrical(space, lambda x: np.any(np.isclose(x, 0) | np.isclose(x, 1), axis=0))
    return space, ufl.dot(flux, ufl.grad(v)) * ufl.dx, v * ufl.dx, fem.dirichletbc(0.0, fixed, space)


def elasticity(cube: Any) -> tuple[Any, Any, Any, Any]:
    space = fem.functionspace(cube, ("Lagrange", 1, (3,)))
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    strain = ufl.sym(ufl.grad(u))
    stress = strain / 1.3 + 0.3 / (1.3 * 0.4) * ufl.tr(strain) * ufl.Identity(3)
    fixed = fem.locate_dofs_geometrical(space, lambda x: np.isclose(x[0], 0))
    return space, ufl.inner(stress, ufl.grad(v)) * ufl.dx, -v[2] * ufl.dx, fem.dirichletbc(np.zeros(3), fixed, space)


def save(folder: Path, kind: str, n: int) -> None:
    makers = {"gmsh": gmsh_cube, "slivers": cube_with_slivers}
    cube = makers[kind](n) if kind in makers else mesh.create_unit_cube(MPI.COMM_SELF, n, n, n)
    space, bilinear, linear, condition = elasticity(cube) if kind == "elasticity" else diffusion(kind, cube)
    matrix = fem.assemble_matrix(fem.form(bilinear), bcs=[condition]).to_scipy().tocsr()
    load = fem.assemble_vector(fem.form(linear)).array
    condition.set(load)
    np.savez(
        folder / f"{kind}-{n}.npz",
        starts=matrix.indptr.astype(np.int32),
        columns=matrix.indices.astype(np.int32),
        values=matrix.data,
        load=load,
        coordinates=space.tabulate_dof_coordinates(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("problems", nargs="+", help=f"KIND:CELLS_AN_EDGE, with a kind among {', '.join(KINDS)}")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for problem in arguments.problems:
        kind, _, n = problem.partition(":")
        if kind not in KINDS:
            parser.error(f"there is no problem '{kind}'")
        save(arguments.folder, kind, int(n))


if __name__ == "__main__":
    main()
