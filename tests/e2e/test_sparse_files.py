"""`solve` and `eigs`, and the Matrix Market files that they read."""

import io

import numpy as np
import pytest
import scipy.io
import sparse_systems as systems

BANNER = "%%MatrixMarket matrix "
SYMMETRIC = np.array([[4.0, 1, 0], [1, 5, 2], [0, 2, 6]])
GENERAL = np.array([[4.0, 1, 0], [0, 5, 2], [3, 0, 6]])


def save(stanchion, name, matrix):
    scipy.io.mmwrite(stanchion.folder / name, matrix, precision=17)
    return name


def solution(done):
    return scipy.io.mmread(io.BytesIO(done.stdout.encode()))


@pytest.mark.parametrize(
    "text, matrix",
    [
        ("coordinate real symmetric\n3 3 5\n1 1 4\n2 1 1\n2 2 5\n3 2 2\n3 3 6\n", SYMMETRIC),
        ("coordinate integer hermitian\n3 3 5\n1 1 4\n1 2 1\n2 2 5\n2 3 2\n3 3 6", SYMMETRIC),
        ("array real symmetric\n3 3\n4\n1\n0\n5\n2\n6\n", SYMMETRIC),
        ("array real general\n3 3\n4\n0\n3\n1\n5\n0\n0\n2\n6\n", GENERAL),
        (
            "Coordinate REAL General\r\n% a comment\r\n\r\n 3\t3 7\r\n3 3 0.6D+01\r\n1 1 1.5\r\n% another\r\n"
            "1 2 +1\r\n2 3 2.\r\n2 2 .5e1\r\n3 1 3\r\n1 1 2.5\r\n\r\n",
            GENERAL,
        ),
        ("coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n", np.array([[1, 1], [1, 0]])),
        ("coordinate real skew-symmetric\n2 2 1\n2 1 3\n", np.array([[0, -3], [3, 0]])),
        ("array real skew-symmetric\n2 2\n3\n", np.array([[0, -3], [3, 0]])),
    ],
)
def test_each_variety_is_read(stanchion, text, matrix):
    inverse = solution(
        stanchion.run("solve", stanchion.write("a.mtx", BANNER + text), save(stanchion, "b.mtx", np.eye(len(matrix))))
    )
    np.testing.assert_allclose(inverse @ matrix, np.eye(len(matrix)), atol=1e-14)


@pytest.mark.parametrize("text", ["array real general\n3\n4\n0\n3\n", "coordinate real general\n3 2\n3 3\n1 4\n"])
def test_a_vector_is_read_after_blank_lines(stanchion, text):
    vector = stanchion.write("b.mtx", "\n \r\n%%MatrixMarket vector " + text)
    x = solution(stanchion.run("solve", save(stanchion, "a.mtx", GENERAL), vector))
    np.testing.assert_allclose(x[:, 0], [1, 0, 0], atol=1e-14)


@pytest.mark.parametrize(
    "text, line, words",
    [
        ("", 1, "%%MatrixMarket"),
        ("1 1 1\n1 1 1\n", 1, "%%MatrixMarket"),
        (BANNER + "coordinate complex general\n", 1, "complex"),
        (BANNER + "coordinate real lopsided\n", 1, "lopsided"),
        (BANNER + "array pattern general\n", 1, "pattern"),
        (BANNER + "coordinate real general\n% only this\n", 3, "before the size"),
        (BANNER + "coordinate real general\n2 -2 1\n", 2, "columns"),
        (BANNER + "coordinate real symmetric\n2 3 1\n", 2, "square"),
        (BANNER + "coordinate real general\n2 2 2\n1 1 1\n3 1 1\n", 4, "from 1 to 2"),
        (BANNER + "coordinate real general\n2 2 2\n0 1 1\n", 3, "from 1 to 2"),
        (BANNER + "coordinate real general\n2 2 2\n1.5 1 1\n", 3, "'1.5'"),
        (BANNER + "coordinate real general\n2 2 2\n1 1\n2 2 1\n", 3, "end of the line"),
        (BANNER + "coordinate real general\n2 2 2\n1 1 1,5\n", 3, "'1,5'"),
        (BANNER + "coordinate real general\n2 2 2\n1 1 nan\n", 3, "finite"),
        (BANNER + "coordinate real general\n2 2 2\n1 1 1 0\n", 3, "'0'"),
        (BANNER + "coordinate real general\n2 2 2000000000\n1 1 1\n", 4, "after 1 of"),
        (BANNER + "coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", 4, "more than"),
        (BANNER + "coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", 4, "one triangle"),
        (BANNER + "coordinate real skew-symmetric\n2 2 1\n1 1 1\n", 3, "diagonal"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(stanchion, text, line, words):
    message = stanchion.fail("solve", stanchion.write("a.mtx", text))
    assert f"a.mtx, line {line}," in message
    assert words in message


def test_solve_writes_a_checked_solution(stanchion, device):
    matrix = systems.poisson(120)
    b = systems.load(matrix)
    files = save(stanchion, "a.mtx", matrix), save(stanchion, "b.mtx", b[:, None])
    done = stanchion.run("solve", *files, "--device", device, "--output", "x.mtx")
    assert f"Solved on {device}" in done.stderr
    assert "method cg, preconditioner multigrid" in done.stderr
    assert systems.residual(matrix, scipy.io.mmread(stanchion.folder / "x.mtx")[:, 0], b) <= 1e-8


def test_coordinates_speed_up_elasticity(stanchion):
    points, cells = systems.mesh(40, 2)
    save(stanchion, "a.mtx", systems.constrain(systems.elasticity(points, cells), np.repeat(points[:, 0] == 0, 2)))

    def iterations(*options):
        report = stanchion.run("solve", "a.mtx", "--method", "cg", *options).stderr
        return int(report.split("iterations ")[1].split(",")[0])

    assert 2 * iterations("--coordinates", save(stanchion, "points.mtx", points)) < iterations()


def test_failures_leave_no_solution(stanchion):
    singular = save(stanchion, "a.mtx", systems.stiffness(*systems.mesh(8, 2)))
    assert "boundary condition" in stanchion.fail("solve", singular, "--output", "x.mtx")
    ones = save(stanchion, "ones.mtx", np.ones((81, 1)))
    assert "inconsistent" in stanchion.fail("solve", singular, "--null-space", ones, "--output", "x.mtx")
    assert "square" in stanchion.fail("solve", ones)
    assert "3 rows" in stanchion.fail("solve", save(stanchion, "small.mtx", GENERAL), ones)
    assert "replace the input" in stanchion.fail("solve", "small.mtx", "--output", "./small.mtx")
    assert "not symmetric" in stanchion.fail("eigs", "small.mtx", "--count", 1)
    stanchion.run("solve", singular, "--method", "lu", status=2)
    assert not (stanchion.folder / "x.mtx").exists()


def test_eigs_gives_the_reference_values(stanchion):
    points, cells = systems.mesh(16, 2)
    free = ~systems.boundary(points)
    a, m = (matrix(points, cells)[free][:, free] for matrix in (systems.stiffness, systems.mass))
    files = save(stanchion, "a.mtx", a), save(stanchion, "m.mtx", m)
    values = np.array(stanchion.run("eigs", *files, "--count", 4, "--output", "v.mtx").stdout.split(), dtype=float)
    np.testing.assert_allclose(values, [19.92978984, 50.16638656, 50.63287619, 81.97134299], rtol=1e-9)
    vectors = scipy.io.mmread(stanchion.folder / "v.mtx")
    np.testing.assert_allclose(vectors.T @ (a @ vectors), np.diag(values), atol=1e-9)
    nearest = stanchion.run("eigs", *files, "--count", 2, "--shift", 51).stdout.split()
    np.testing.assert_allclose(np.array(nearest, dtype=float), values[1:3], rtol=1e-9)
