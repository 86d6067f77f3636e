"""stanchion.io's output, as meshio reads it. tests/oracle/check_vtk.py also has VTK interpolate it."""

from xml.etree import ElementTree

import basix.ufl
import meshio
import numpy as np
import pytest

from stanchion import DataError, fem, io, mesh

# VTK's reference nodes, times the degree, after those of the vertices.
VERTICES = {
    "interval": "0 1",
    "triangle": "00 10 01",
    "quadrilateral": "00 10 11 01",
    "tetrahedron": "000 100 010 001",
    "hexahedron": "000 100 110 010 001 101 111 011",
}
NODES = {
    ("interval", 1): ("line", ""),
    ("interval", 2): ("line3", "1"),
    ("interval", 3): ("VTK_LAGRANGE_CURVE", "1 2"),
    ("triangle", 1): ("triangle", ""),
    ("triangle", 2): ("triangle6", "10 11 01"),
    ("triangle", 3): ("VTK_LAGRANGE_TRIANGLE", "10 20 21 12 02 01 11"),
    ("quadrilateral", 1): ("quad", ""),
    ("quadrilateral", 2): ("quad9", "10 21 12 01 11"),
    ("quadrilateral", 3): ("VTK_LAGRANGE_QUADRILATERAL", "10 20 31 32 13 23 01 02 11 21 12 22"),
    ("tetrahedron", 1): ("tetra", ""),
    ("tetrahedron", 2): ("tetra10", "100 110 010 001 101 011"),
    ("tetrahedron", 3): ("VTK_LAGRANGE_TETRAHEDRON", "100 200 210 120 020 010 001 002 201 102 021 012 101 111 011 110"),
    ("hexahedron", 1): ("hexahedron", ""),
    ("hexahedron", 2): ("hexahedron27", "100 210 120 010 102 212 122 012 001 201 221 021 011 211 101 121 110 112 111"),
}


def make_mesh(cell, n=2):
    if cell == "interval":
        return mesh.create_unit_interval(None, n)
    if cell in ("triangle", "quadrilateral"):
        return mesh.create_unit_square(None, n, n + 1, mesh.CellType[cell])
    return mesh.create_unit_cube(None, n, n + 1, n, mesh.CellType[cell])


def interpolated(domain, element, values, name="u"):
    u = fem.Function(fem.functionspace(domain, element), name=name)
    u.interpolate(values)
    return u


def written(folder, *functions):
    with io.VTKFile(None, folder / "out.vtu", "w") as file:
        file.write_function(list(functions))
    return meshio.read(folder / "out.vtu")


def steps(path):
    entries = ElementTree.parse(path).iter("DataSet")
    return {float(entry.get("timestep")): meshio.read(path.parent / entry.get("file")) for entry in entries}


@pytest.mark.parametrize(("cell", "degree"), NODES)
def test_a_function_is_exact_at_nodes_in_vtks_order(cell, degree, tmp_path):
    def polynomial(x):
        return (1 + x[0] - 2 * x[1] + 3 * x[2]) ** degree

    u = interpolated(make_mesh(cell), ("Lagrange", degree), polynomial)
    grid = written(tmp_path, u)
    assert len(grid.points) == u.x.size
    assert grid.point_data["u"] == pytest.approx(polynomial(grid.points.T), abs=1e-11)
    (block,) = grid.cells
    kind, others = NODES[cell, degree]
    corners, others = ([list(map(int, node)) for node in text.split()] for text in (VERTICES[cell], others))
    reference = np.array(corners + [[steps / degree for steps in node] for node in others])
    assert block.type == kind
    points = grid.points[block.data]
    axes = points[:, [corners.index(axis) for axis in np.eye(reference.shape[1]).tolist()]] - points[:, :1]
    assert points == pytest.approx(points[:, :1] + reference @ axes)


def test_a_long_array_is_whole(tmp_path):
    grid = written(tmp_path, interpolated(make_mesh("interval", 30_000), ("P", 1), lambda x: np.sin(x[0])))
    np.testing.assert_allclose(grid.point_data["u"], np.sin(grid.points[:, 0]), rtol=1e-14)


def test_discontinuous_functions_keep_their_jumps(tmp_path):
    domain = make_mesh("triangle")
    level = interpolated(domain, ("DG", 0), lambda x: x[0] + 10 * x[1], "level")
    broken = interpolated(domain, ("DG", 1), lambda x: x[0], "broken")
    broken.x.array[broken.function_space.dofmap.list] += level.x.array[level.function_space.dofmap.list]
    grid = written(tmp_path, level, broken, interpolated(domain, ("Lagrange", 2), lambda x: x[1] ** 2))
    nodes = grid.cells[0].data
    levels = grid.points[nodes].mean(axis=1) @ [1, 10, 0]
    assert grid.cell_data["level"][0] == pytest.approx(levels)
    assert grid.point_data["broken"][nodes] == pytest.approx(grid.points[nodes, 0] + levels[:, None])
    assert grid.point_data["u"] == pytest.approx(grid.points[:, 1] ** 2)


def test_vectors_tensors_and_mixed_functions(tmp_path):
    domain = make_mesh("triangle")
    parts = [basix.ufl.element("P", "triangle", 2, shape=(2,)), basix.ufl.element("P", "triangle", 1)]
    w = interpolated(domain, basix.ufl.mixed_element(parts), lambda x: [x[0] ** 2, x[1], 1 - x[0]], "w")
    tensor = interpolated(domain, ("P", 1, (2, 2)), lambda x: [x[0], 2 * x[0], 3 * x[0], 4 * x[0]], "w_1")
    grid = written(tmp_path, w, tensor, w.sub(0).sub(1))
    x, y, zero = grid.points.T
    assert grid.point_data["w_0"] == pytest.approx(np.column_stack([x**2, y, zero]))
    assert grid.point_data["w_1"] == pytest.approx(1 - x)
    assert grid.point_data["w_1_"] == pytest.approx(np.outer(x, [1, 2, 0, 3, 4, 0, 0, 0, 0]))
    assert grid.point_data["w_0_1"] == pytest.approx(y)


def test_a_series_is_whole_after_each_step(tmp_path):
    domain = make_mesh("quadrilateral")
    name = "température <\"&'>"
    u, v = (interpolated(domain, ("Q", 1), lambda x: x[0], own) for own in (name, "v"))
    path = tmp_path / "new folder" / "a&b é.pvd"
    file = io.VTKFile(None, path, "w")
    file.write_mesh(domain)
    for step, time in enumerate([0, 0.1 + 0.2, 1e-30]):
        u.x.array[:] = step
        file.write_function(u, time)
        u.x.array[:] = -1
        domain.geometry.x[:, 1] *= 2
        file.write_function(v, time)
        series = steps(path)
        assert len(series) == step + 1
        assert series[time].points[:, 1].max() == 2 ** (step + 1)
        assert series[time].point_data[name] == pytest.approx(step)
        assert series[time].point_data["v"] == pytest.approx(series[time].points[:, 0])


def test_the_other_writers_make_the_same_files(tmp_path):
    domain = make_mesh("tetrahedron")
    u = interpolated(domain, ("P", 1), lambda x: x[2])
    top = mesh.meshtags(domain, 2, mesh.locate_entities_boundary(domain, 2, lambda x: x[2] == 1), 7)
    with io.XDMFFile(domain.comm, tmp_path / "a.xdmf", "w") as xdmf, io.VTXWriter(None, tmp_path / "b.bp", [u]) as vtx:
        xdmf.write_mesh(domain)
        xdmf.write_meshtags(top, domain.geometry)
        for time in (0.5, 1):
            xdmf.write_function(u, time)
            vtx.write(time)
    assert list(steps(tmp_path / "a.pvd")) == list(steps(tmp_path / "b.pvd")) == [0.5, 1]
    assert (tmp_path / "a_000001.vtu").read_bytes() == (tmp_path / "b_000001.vtu").read_bytes()
    assert len(meshio.read(tmp_path / "a_mesh.vtu").cells[0]) == 72
    tags = meshio.read(tmp_path / "a_mesh_tags.vtu")
    assert (tags.cell_data["mesh_tags"][0].tolist(), set(tags.points[:, 2])) == ([7] * 12, {1})


def test_mistakes_in_writing(tmp_path):
    u, other = (interpolated(make_mesh("interval"), ("P", 1), lambda x: x[0]) for _ in range(2))
    with pytest.raises(DataError, match="read meshes with io.gmsh"):
        io.XDMFFile(None, tmp_path / "a.xdmf", "r")
    with io.VTKFile(None, tmp_path / "a.vtu", "w") as file:
        file.write_function(u)
        for arguments, message in [((u, 1), "holds one time"), ((other,), "one mesh"), ((u, np.nan), "must be finite")]:
            with pytest.raises(DataError, match=message):
                file.write_function(*arguments)
        with pytest.raises(TypeError, match="interpolate it"):
            file.write_function(2 * u)
    with pytest.raises(DataError, match="closed"):
        file.write_function(u)


@pytest.mark.parametrize("cell", VERTICES)
def test_a_plot_covers_the_mesh_with_the_values(cell, tmp_path):
    u = interpolated(make_mesh(cell), ("Lagrange", 2), lambda x: 2 + x[0] ** 2, "$u")
    drawn = io.plot(u, tmp_path / "u.png").collections[0]
    assert (tmp_path / "u.png").read_bytes().startswith(b"\x89PNG")
    if cell == "interval":
        x, y = np.concatenate(drawn.get_segments()).T
        assert (y, np.ptp(x)) == (pytest.approx(2 + x**2), 1)
    else:
        assert drawn.get_clim() == pytest.approx((2, 3))
        # Each outer side of a cell has 9 or 18 triangles.
        assert len(drawn.get_paths()) == (12 if u.function_space.mesh.topology.dim == 2 else 64) * 9
