"""Each mistake gets one clear message and exit status 1, and wrong usage status 2."""

import pytest

NORMAL = "parameters { real x; } model { x ~ normal(0, 1); }"
WITH_DATA = """
data {
  int<lower=1> N;
  array[N] int<lower=0, upper=5> counts;
  matrix[N, 2] X;
}
parameters { real mu; }
model { to_vector(X) ~ normal(mu + sum(counts), 1); }
"""
GOOD = {"N": 3, "counts": [0, 1, 5], "X": [[1, 2], [3, 4], [5, 6]]}


def refusal(stanchion, program, data=None, *options):
    message = stanchion.fail("sample", *stanchion.inputs(program, data), "--output", "fit", *options)
    assert not (stanchion.folder / "fit").exists()
    return message


def assert_says(message, *parts):
    for part in parts:
        assert part in message, message


def test_missing_files(stanchion):
    assert_says(stanchion.fail("sample", "absent.stan"), "absent.stan", "No such file")
    assert_says(refusal(stanchion, NORMAL, None, "--data", "absent.json"), "absent.json", "No such file")
    assert_says(refusal(stanchion, NORMAL, None, "--init", "absent.json"), "absent.json", "No such file")
    assert_says(stanchion.fail("summary", "absent"), "absent", "No such file")
    assert_says(stanchion.fail("summary", "."), "no files named chain_N.csv")


@pytest.mark.parametrize("command", ["sample", "check"])
@pytest.mark.parametrize("statement", ["x ~ normal(0, 1) 2;", "x ~ normal(0, undeclared);", "int n = x;"])
def test_program_errors_show_their_place(stanchion, command, statement):
    message = stanchion.fail(command, *stanchion.inputs(f"parameters {{ real x; }}\nmodel {{\n  {statement}\n}}\n"))
    assert_says(message, "model.stan:3:", statement, "^")
    assert message.count("error:") == 1


@pytest.mark.parametrize(
    ("change", "parts"),
    [
        ({"counts": None}, ["counts", "null"]),
        ({"counts": [0, 1]}, ["counts", "3", "2"]),
        ({"counts": [0, 1, 6]}, ["counts[3]", "6", "5"]),
        ({"counts": [0, 1.5, 2]}, ["counts", "int"]),
        ({"X": [[1, 2, 3], [4, 5, 6]]}, ["X", "3, 2", "2, 3"]),
        ({"X": [[1, 2], [3], [5, 6]]}, ["X", "ragged", "line 1"]),
        ({"N": 0}, ["N", "0", "1"]),
    ],
)
def test_bad_data_are_named(stanchion, change, parts):
    message = refusal(stanchion, WITH_DATA, GOOD | change)
    assert message.count("error:") == 1
    assert_says(message.split("error:")[1].splitlines()[0], *parts)


def test_missing_data_are_named(stanchion):
    assert_says(refusal(stanchion, WITH_DATA, {"N": 3, "counts": [0, 1, 5]}).split("error:")[1].splitlines()[0], "X")
    assert_says(refusal(stanchion, WITH_DATA).split("error:")[1].splitlines()[0], "N")


def test_broken_json_is_located(stanchion):
    assert_says(refusal(stanchion, WITH_DATA, '{"N": 3,\n"counts": [0 1]}'), "data.json, line 2, column 14", "counts")


def test_undeclared_entries_may_hold_anything(stanchion):
    extras = {"title": "trial", "ragged": [[1], [2, 3]], "nothing": None, "meta": {"by": ["me"]}}
    assert "no errors" in stanchion.run("check", *stanchion.inputs(WITH_DATA, GOOD | extras)).stdout


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("1 ~ normal(0, -1 - x^2);", "model.stan:1:"),
        ('reject("not with x = ", x);', "not with x = "),
        ("target += log(0 * x^2);", "log density of -inf"),
        ("target += sqrt(-1 - x^2);", "not a number"),
    ],
)
def test_failed_initialisation_gives_its_cause(stanchion, statement, cause):
    message = refusal(stanchion, f"parameters {{ real x; }} model {{ {statement} }}")
    assert_says(message, "100 random points", cause)
    assert message.count("initialisation failed") == 1


def test_a_fixed_initial_point_is_tried_once(stanchion):
    message = refusal(stanchion, "parameters { real x; } model { target += cbrt(x); }", None, "--init", 0)
    assert_says(message, "the initial point", "gradient that is not finite")


def test_an_initial_value_outside_its_support(stanchion):
    init = stanchion.write("init.json", {"sigma": -1})
    program = "parameters { real<lower=0> sigma; } model { sigma ~ normal(0, 1); }"
    assert_says(refusal(stanchion, program, None, "--init", init), "sigma", "-1")


def test_an_improper_posterior(stanchion):
    assert_says(stanchion.fail("sample", *stanchion.inputs("parameters { real x; } model { }")), "improper")


@pytest.mark.parametrize("name", ["cuda:99", "opencl:99", "abacus"])
def test_a_device_that_is_not_there(stanchion, name):
    assert_says(refusal(stanchion, NORMAL, None, "--device", name), name)


def test_points_of_the_wrong_size(stanchion):
    points = stanchion.write("points.json", [[1, 2]])
    assert_says(stanchion.fail("log-prob", *stanchion.inputs(NORMAL), "--at", points), "size 2", "size is 1")


def test_earlier_output_is_never_silently_overwritten(stanchion):
    first = stanchion.sample(NORMAL)
    (first.folder / "notes.txt").write_text("mine")
    again = ["sample", *stanchion.inputs(NORMAL), "--output", first.folder, "--chains", 2]
    assert_says(stanchion.fail(*again), "already holds chains", "--overwrite")
    stanchion.fail(*again, "--overwrite", "--init", "absent.json")
    assert [path.read_text() for path in sorted(first.folder.glob("*.csv"))] == first.texts
    stanchion.run(*again, "--overwrite")
    names = sorted(path.name for path in first.folder.iterdir())
    assert names == ["chain_1.csv", "chain_2.csv", "checkpoint", "notes.txt"]


def test_an_output_folder_that_is_a_file(stanchion):
    taken = stanchion.write("taken", "text")
    assert_says(stanchion.fail("sample", *stanchion.inputs(NORMAL), "--output", taken), "taken", "Not a directory")


@pytest.mark.parametrize(
    "options",
    ["--chains 0", "--draws -1", "--seed -1", "--thin 1.5", "--adapt-delta 1", "--init -1", "--max-depth 31", "--what"],
)
def test_wrong_usage(stanchion, options):
    assert_says(stanchion.run("sample", "model.stan", *options.split(), status=2).stderr, options.split()[0])


def test_no_command(stanchion):
    assert_says(stanchion.run(status=2).stderr, "sample", "log-prob")
    assert_says(stanchion.run("smaple", status=2).stderr, "smaple")
