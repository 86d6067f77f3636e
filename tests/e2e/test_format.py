OLD = "data{real x[2];}"
TIDY = "data {\n  real x[2];\n}\n"


def test_format_prints_and_leaves_the_file(stanchion):
    path = stanchion.write("m.stan", OLD)
    assert stanchion.run("format", path).stdout == TIDY
    assert stanchion.run("format", "--modernise", path).stdout == "data {\n  array[2] real x;\n}\n"
    assert path.read_text() == OLD


def test_check_fails_until_the_file_is_formatted_in_place(stanchion):
    path = stanchion.write("m.stan", OLD)
    path.chmod(0o640)
    link = stanchion.folder / "link.stan"
    link.symlink_to(path)
    assert "m.stan" in stanchion.fail("format", "--check", path)
    stanchion.run("format", "--in-place", link)
    assert path.read_text() == TIDY
    assert path.stat().st_mode & 0o777 == 0o640
    stanchion.run("format", "--check", path)


def test_a_file_with_an_error_is_not_changed(stanchion):
    path = stanchion.write("m.stan", "data{real x}")
    assert "m.stan:1:12: error: expected ';'" in stanchion.fail("format", "--in-place", path)
    assert path.read_text() == "data{real x}"


def test_includes_stay_directives(stanchion):
    (stanchion.folder / "parts").mkdir()
    stanchion.write("parts/n.stan", "int   n;")
    path = stanchion.write("m.stan", "data{\n#include n.stan\nreal x;}")
    assert (
        stanchion.run("format", "--include-path", "parts", path).stdout == "data {\n  #include n.stan\n  real x;\n}\n"
    )
