"""stanchion.io.gmsh, on files that Gmsh itself saves."""

import re

import gmsh
import numpy as np
import pytest
import ufl

from stanchion import DataError, StanchionWarning, fem
from stanchion.io import gmsh as gmshio

FORMATS = [(version, binary) for version in (2.2, 4.1, 4.2) for binary in (0, 1)]
DIMENSIONS = {"interval": 1, "triangle": 2, "quadrilateral": 2, "tetrahedron": 3, "hexahedron": 3}

SQUARE = """$MeshFormat
2.2 0 8
$EndMeshFormat
$PhysicalNames
1
1 7 "côté sud"
$EndPhysicalNames
$Nodes
5
10 0 0 0
20 1 0 0
30 1 1 0
40 0 1 0
99 5 5 0
$EndNodes
$Elements
4
1 15 2 3 1 99
2 1 2 7 1 10 20
3 2 2 1 1 10 20 30
4 2 2 2 1 10 30 40
$EndElements
"""


@pytest.fixture(autouse=True)
def session():
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    gmsh.option.setNumber("General.Terminal", 0)
    yield
    gmsh.finalize()


def make_block(cell, tagged=True):
    """[0, 2] x [0, 1] x [0, 1] in two halves. The groups overlap, and the side x = 0 is in two."""
    dim, occ = DIMENSIONS[cell], gmsh.model.occ
    halves = [(0, occ.addPoint(x, 0, 0)) for x in (0, 1)]
    for direction in np.eye(3)[:dim]:
        halves = [entity for entity in occ.extrude(halves, *direction) if entity[0] > halves[0][0]]
        halves = [entity for entity in halves if entity[0] == max(halves)[0]]
    occ.fragment(halves[:1], halves[1:])
    occ.synchronize()

    def within(dim, low, high):
        return [tag for _, tag in gmsh.model.getEntitiesInBoundingBox(low - 0.1, -1, -1, high + 0.1, 2, 2, dim)]

    if tagged:
        gmsh.model.addPhysicalGroup(dim, within(dim, 0, 2), 1, "all")
        gmsh.model.addPhysicalGroup(dim, within(dim, 1, 2), 2, "right half é")
        gmsh.model.addPhysicalGroup(dim - 1, within(dim - 1, 0, 0), 3, "left")
        gmsh.model.addPhysicalGroup(dim - 1, within(dim - 1, 0, 0) + within(dim - 1, 2, 2), 4)
        gmsh.model.addPhysicalGroup(dim - 1, within(dim - 1, 1, 1), 5, "middle")
        for lower in range(dim - 1):
            gmsh.model.addPhysicalGroup(lower, within(lower, 2, 2), 6)
    if cell == "tetrahedron":
        inner = occ.addPoint(0.5, 0.5, 0.5)
        occ.synchronize()
        gmsh.model.mesh.embed(0, [inner], 3, within(3, 0, 1)[0])
    gmsh.option.setNumber("Mesh.MeshSizeMax", 0.45)
    if cell == "quadrilateral":
        gmsh.option.setNumber("Mesh.SubdivisionAlgorithm", 1)
    if cell == "hexahedron":
        gmsh.model.mesh.setTransfiniteAutomatic()
    gmsh.model.mesh.generate(dim)
    return dim


def save(folder, version=4.1, binary=0, **options):
    for name, value in {"MshFileVersion": version, "Binary": binary, **options}.items():
        gmsh.option.setNumber(f"Mesh.{name}", value)
    gmsh.write(str(folder / "maillé 1.msh"))
    return folder / "maillé 1.msh"


def check_block(data):
    mesh, dim = data.mesh, data.mesh.topology.dim
    x = ufl.SpatialCoordinate(mesh)[0]
    dx = ufl.Measure("dx", mesh, subdomain_data=data.cell_tags)
    ds, dS = (ufl.Measure(name, mesh, subdomain_data=data.facet_tags) for name in ("ds", "dS"))
    forms = [x * dx, x * dx(1), x * dx(2), (x + 1) * ds(3), (x + 1) * ds(4), x("+") * dS(5)]
    assert [fem.assemble_scalar(fem.form(form)) for form in forms] == pytest.approx([2, 2, 1.5, 1, 4, 1], abs=1e-12)
    assert data.physical_groups == {
        "all": (dim, 1),
        "right half é": (dim, 2),
        "left": (dim - 1, 3),
        "middle": (dim - 1, 5),
    }
    points = {1: None, 2: data.ridge_tags, 3: data.peak_tags}[dim]
    if points:
        assert mesh.geometry.x[points.find(6), 0] == pytest.approx([2] * 2 ** (dim - 1))


def content(data):
    """What does not depend on the numbering."""
    x = data.mesh.geometry.x

    def rows(dim, entities, values):
        middles = x[data.mesh.topology._vertices(dim, entities)].mean(axis=1)
        return sorted(map(tuple, np.column_stack([np.round(middles + 1e-9 * np.pi, 7), values]).tolist()))

    cells = np.arange(len(data.mesh.geometry.dofmap))
    tags = [tags and rows(tags.dim, tags.indices, tags.values) for tags in data[1:5]]
    return len(x), rows(data.mesh.topology.dim, cells, 0 * cells), tags, data.physical_groups


@pytest.mark.parametrize("cell", DIMENSIONS)
def test_each_format_gives_the_cells_and_their_groups(cell, tmp_path):
    dim = make_block(cell)
    direct = gmshio.model_to_mesh(gmsh.model, None, 0, gdim=dim)
    assert direct.mesh.topology.cell_name() == cell
    assert len(direct.mesh.geometry.dofmap) == len(gmsh.model.mesh.getElements(dim)[1][0])
    check_block(direct)
    for version, binary in FORMATS:
        assert content(gmshio.read_from_msh(save(tmp_path, version, binary), None, gdim=dim)) == content(direct)


@pytest.mark.parametrize(("version", "binary"), FORMATS)
def test_options_of_saving_change_nothing(version, binary, tmp_path):
    make_block("tetrahedron")
    wanted = content(gmshio.read_from_msh(save(tmp_path)))
    path = save(tmp_path, version, binary, SaveParametric=1)
    assert content(gmshio.read_from_msh(path)) == wanted
    view, nodes = gmsh.view.add("field"), gmsh.model.mesh.getNodes()[0]
    gmsh.view.addHomogeneousModelData(view, 0, "", "NodeData", nodes, np.sin(nodes))
    gmsh.view.write(view, str(path), append=True)
    assert content(gmshio.read_from_msh(path)) == wanted
    gmsh.model.mesh.createEdges()
    gmsh.model.mesh.createFaces()
    gmsh.option.setNumber("Mesh.PartitionCreateGhostCells", 1)
    gmsh.model.mesh.partition(3)
    assert content(gmshio.read_from_msh(save(tmp_path, version, binary, SaveParametric=0))) == wanted
    if version > 4:
        assert content(gmshio.read_from_msh(save(tmp_path, version, binary, SaveAll=1))) == wanted


@pytest.mark.parametrize(("version", "binary"), FORMATS)
def test_a_mesh_needs_no_groups(version, binary, tmp_path):
    make_block("triangle", tagged=False)
    data = gmshio.read_from_msh(save(tmp_path, version, binary))
    assert data[1:] == (None, None, None, None, {})
    assert data.mesh.geometry.dim == 3
    assert fem.assemble_scalar(fem.form(1 * ufl.dx(data.mesh))) == pytest.approx(2)


def test_groups_on_the_boundary_alone_are_pointed_out(tmp_path):
    make_block("triangle", tagged=False)
    gmsh.model.addPhysicalGroup(1, [tag for _, tag in gmsh.model.getEntities(1)])
    with pytest.warns(StanchionWarning, match="only interval cells.*add a group for the cells"):
        gmshio.read_from_msh(save(tmp_path), gdim=2)


@pytest.mark.parametrize("binary", [0, 1])
def test_other_meshes_are_refused_by_name(binary, tmp_path):
    make_block("triangle")
    with pytest.raises(DataError, match="format 4; save the mesh as version 4.1"):
        gmshio.read_from_msh(save(tmp_path, 4.0))
    with pytest.raises(DataError, match="gdim must be from 2 to 3"):
        gmshio.read_from_msh(save(tmp_path, 4.1, binary), gdim=1)
    gmsh.model.mesh.setOrder(2)
    with pytest.raises(DataError, match="set Mesh.ElementOrder = 1"):
        gmshio.read_from_msh(save(tmp_path, 4.1, binary))
    gmsh.model.mesh.clear()
    with pytest.raises(DataError, match="no cells"):
        gmshio.read_from_msh(save(tmp_path, 4.1, binary))
    gmsh.model.mesh.setRecombine(*gmsh.model.getEntities(2)[0])
    gmsh.model.mesh.generate(2)
    with pytest.raises(DataError, match="both (triangle and quadrilateral|quadrilateral and triangle)"):
        gmshio.read_from_msh(save(tmp_path, 2.2, binary))


@pytest.mark.parametrize(("version", "binary"), FORMATS)
def test_a_file_that_breaks_off_is_refused(version, binary, tmp_path):
    make_block("triangle")
    whole = save(tmp_path, version, binary).read_bytes()
    for size in range(0, len(whole) - 2, 41):
        (tmp_path / "part.msh").write_bytes(whole[:size])
        with pytest.raises(DataError, match=r"part\.msh, (line|byte) \d+"):
            gmshio.read_from_msh(tmp_path / "part.msh")


def read_text(folder, text, **options):
    (folder / "square.msh").write_bytes(text.encode())
    return gmshio.read_from_msh(folder / "square.msh", **options)


def test_an_editor_may_have_saved_the_file(tmp_path):
    clean = read_text(tmp_path, SQUARE, gdim=2)
    assert clean.physical_groups == {"côté sud": (1, 7)}
    assert (len(clean.mesh.geometry.x), clean.ridge_tags, sorted(clean.cell_tags.values)) == (4, None, [1, 2])
    edited = "\ufeff" + re.sub(r" (?=\d)", " \t", SQUARE).replace("\n", " \r\n\r\n").rstrip()
    assert content(read_text(tmp_path, edited, gdim=2)) == content(clean)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("$MeshFormat", "Point(1) = {0, 0, 0};", r"expected \$MeshFormat.*line 1,"),
        ('"côté sud"', "south", "double quotes.*line 6,"),
        ("20 1 0 0", "20 1,5 0 0", "expected a coordinate, but found '1,5'.*line 11, column 4"),
        ("20 1 0 0", "20 nan 0 0", "not finite.*line 11,"),
        ("20 1 0 0", "10 1 0 0", "node 10 is defined twice.*line 11,"),
        ("$Nodes\n5", "$Nodes\n2000000000", r"found '\$EndNodes'.*line 15,"),
        ("$Nodes\n5", "$Nodes\n4", r"expected \$EndNodes, but found '99'.*line 14,"),
        ("10 20 30", "10 20", "found the end of the line.*line 20,"),
        ("10 20 30", "10 20 30 40", "expected the end of the line.*line 20,"),
        ("10 20 30", "10 20 31", "node 31, which is not defined.*line 20, column 17"),
        ("3 2 2 1 1", "3 6 2 1 1", "does not support prisms.*line 20,"),
        ("7 1 10 20", "7 1 20 40", "physical group of .* is not part of its cells"),
        ("30 1 1 0", "30 1 1 1", "differ in z"),
        ("30 1 1 0", "30 2 0 0", "degenerate"),
    ],
)
def test_a_malformed_file_is_refused_with_its_place(old, new, message, tmp_path):
    with pytest.raises(DataError, match=message):
        read_text(tmp_path, SQUARE.replace(old, new, 1), gdim=2)
