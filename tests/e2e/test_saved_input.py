"""Programs, data and draws as editors, R and spreadsheets save them, and the limits on each."""

import json
import resource
import subprocess

import numpy as np
import pytest

PROGRAM = """// Größe der Bäume
data {
  int N; /* naïve */
  matrix[N, 2] X;
}
#include part.stan
model {
  X[:, 1] ~ normal(mu + X[:, 2], 1.5);
}
generated quantities { real twice = 2 * mu; }
"""
PART = "// é\nparameters {\n  real mu;\n}\n"
JSON = '{\n  "é": "ü",\n  "N": 2,\n  "X": [\n  [0.5, 1],\n  [2, -3.25]\n  ]\n}\n'
DUMP = "# é\nN <- 2\nété <- 1\nX <-\n  structure(c(0.5, 2, 1,\n  -3.25), .Dim = c(2, 2))\n"
CSV = "# é\nlp__,  mu\n0,  0.5\n0,  -1.25\n"

HABITS = {
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "tabs": lambda text: text.replace("  ", "\t").replace("\n", "\t\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "Latin-1": lambda text: text.encode("latin-1"),
}


def generated(stanchion, *arguments):
    stanchion.run("generate", *arguments, "--output", "out", "--overwrite")
    lines = (stanchion.folder / "out/chain_1.csv").read_bytes().splitlines()
    return np.array([line.split(b",") for line in lines if not line.startswith(b"#")][1:], dtype=float)


@pytest.mark.parametrize(("habit", "locale"), list(zip(HABITS, ["C", "de_DE.UTF-8", "C.UTF-8"] * 2, strict=True)))
def test_habits_of_editors_change_nothing(stanchion, habit, locale):
    stanchion.environment["LC_ALL"] = locale
    folder = stanchion.folder / "l'été à Zürich"
    folder.mkdir()
    files = {"é.stan": PROGRAM, "part.stan": PART, "é.json": JSON, "é.R": DUMP, "é.csv": CSV, "at.json": "[[1]]\n"}
    for name, text in files.items():
        (folder / name).write_bytes(HABITS[habit](text))
    for data in ("é.json", "é.R"):
        inputs = [folder / "é.stan", "--data", folder / data]
        point = json.loads(stanchion.run("log-prob", *inputs, "--at", folder / "at.json").stdout)["points"][0]
        assert point["lp"] == pytest.approx(-(1.5**2 + 4.25**2) / 2 / 1.5**2, rel=1e-14)
    assert generated(stanchion, *inputs, "--from", folder / "é.csv").tolist() == [[1], [-2.5]]


@pytest.mark.parametrize("name", ["model.stan", "data.json", "data.R", "draws.csv"])
def test_utf16_is_named(stanchion, name):
    (stanchion.folder / name).write_text("{}", encoding="utf-16")
    program = stanchion.write("empty.stan", "parameters { real x; }")
    command = {"model.stan": ["check"], "draws.csv": ["summary"]}.get(name, ["check", program, "--data"])
    assert f"{name} is encoded as UTF-16" in stanchion.fail(*command, name)


def printed(stanchion, declaration, text, name="data.json"):
    program = stanchion.write("model.stan", f"data {{ {declaration} x; }} transformed data {{ print(x); }}")
    return stanchion.run("check", program, "--data", stanchion.write(name, text)).stderr.replace(" ", "").strip()


@pytest.mark.parametrize(
    ("declaration", "value", "expected"),
    [
        ("vector[4]", "[NaN, Inf, -Inf, -Infinity]", "[nan,inf,-inf,-inf]"),
        ("vector[4]", '["NaN", "Inf", "-Infinity", Infinity]', "[nan,inf,-inf,inf]"),
        ("real", "-Inf", "-inf"),
        ("array[3] int", "[3.0, 1e5, -2147483648.0]", "[3,100000,-2147483648]"),
        ("real", "3000000000", "3e+09"),
        ("array[0, 3] vector[2]", "[]", "[]"),
        ("array[2, 0] int", "[]", "[[],[]]"),
        ("array[0] tuple(int, real)", "[]", "[]"),
        ("int", "[5]", "5"),
        ("array[1] int", "5", "[5]"),
        ("array[1] vector[1]", "5", "[[5]]"),
    ],
)
def test_spellings_of_json(stanchion, declaration, value, expected):
    extras = '"a": null, "b": [true, {"c": "NA"}, [[], 1]], "b": {}, "X": "other"'
    assert printed(stanchion, declaration, f'{{{extras}, "x": {value}}}') == expected


@pytest.mark.parametrize(
    ("declaration", "value", "expected"),
    [
        ("int", "c(5)", "5"),
        ("vector[1]", "5", "[5]"),
        ("array[3] int", "c(a = 1, `b c` = 2L, é = 1e+05)", "[1,2,100000]"),
        ("array[2] int", 'structure(2:1, levels = c("a", "b"), class = "factor")', "[2,1]"),
        ("matrix[0, 3]", "numeric(0)", "[]"),
        ("vector[2]", "c(1.5e-999, -0.01e999)", "[0,-inf]"),
    ],
)
def test_spellings_of_r(stanchion, declaration, value, expected):
    assert printed(stanchion, declaration, f'x <- {value}\ntitle <- "last"', "data.R") == expected


@pytest.mark.parametrize(
    ("entries", "parts"),
    [
        ('"g": [1, null], "X": M', ["'g' holds null at [2]", "line 1, column", "leave those cases out"]),
        ('"g": [1, 2], "X": [[1, 2, 3], [4, "NA", 6]]', ["'X' holds \"NA\" at [2, 2]", "leave those cases out"]),
        ('"g": [1, NA], "X": M', ["'g'", "line 1, column", "NA is not a number"]),
        ('"g": ["1", "2"], "X": M', ["'g' holds a string at [1]", "without quotes"]),
        ('"g": [1, 2], "X": [[1, 2, 3], [4]]', ["'X' is ragged", "line 1, column", "Pad the lists"]),
        ('"g": [1, 2], "X": [[1, 2], [3, 4], [5, 6]]', ["model.stan:1:", "X has dimensions [3, 2]", "transposed"]),
        ('"g": [1, 2], "g": [1, 2], "X": M', ["'g' is given twice: keep only one", "line 1, column"]),
        ('"g": [1, 1.5], "X": M', ["model.stan:1:", "g[2] is 1.5", "Round it"]),
        ('"g": [2147483648, 1], "X": M', ["g[1] is 2147483648", "32 bits", "Declare it as real"]),
        ('"g": [1, 2], "x": M', ["model.stan:1:", "X is missing", "There is x, but case matters"]),
        ('"g": [1, 0], "X": M', ["model.stan:1:", "g[2] is 0", "Stan counts from 1"]),
    ],
)
def test_mistakes_name_the_variable_the_place_and_the_fix(stanchion, entries, parts):
    program = "data { array[2] int<lower=1> g; matrix[2, 3] X; }"
    data = "{" + entries.replace("M", "[[1, 2, 3], [4, 5, 6]]") + "}"
    message = stanchion.fail("check", *stanchion.inputs(program, data))
    assert all(part in message for part in parts), message


def test_an_undeclared_index_from_zero(stanchion):
    program = "data { array[2] int g; } parameters { vector[2] a; } model { a[g] ~ std_normal(); }"
    message = stanchion.fail("sample", *stanchion.inputs(program, {"g": [0, 1]}))
    assert all(part in message for part in ["index 0", "a[g]", "Stan counts from 1"]), message


def test_an_initial_value_in_the_wrong_case(stanchion):
    program = "parameters { real mu; real Tau; real tau; } model { [mu, Tau, tau] ~ std_normal(); }"
    command = ["test-gradient", *stanchion.inputs(program), "--init"]
    assert "have Mu for mu" in stanchion.fail(*command, stanchion.write("init.json", {"Mu": 1}))
    stanchion.run(*command, stanchion.write("init.json", {"Tau": 1}))


@pytest.mark.parametrize(
    "table",
    ['"","a[1,2]","a[1,1]","note"\n"1",2,1,NA\n', ",a.1.2,a.1.1\n0,2,1\n", "a[1,1]\ta[1,2]\n1\t2\n"],
    ids=["R", "pandas", "tabs"],
)
def test_tables_from_other_tools(stanchion, table):
    program = "parameters { matrix[1, 2] a; } generated quantities { real b = 10 * a[1, 1] + a[1, 2]; }"
    assert generated(stanchion, *stanchion.inputs(program), "--from", stanchion.write("t.csv", table)) == [[12]]


CONSTRAINED = """
parameters {
  array[2] simplex[3] p; unit_vector[3] u; sum_to_zero_vector[4] z; sum_to_zero_matrix[2, 3] Z;
  column_stochastic_matrix[3, 2] C; row_stochastic_matrix[2, 3] R; cholesky_factor_corr[3] L; corr_matrix[3] K;
  tuple(simplex[3], real<lower=0>) t;
}
model {
  z ~ normal(0, 50); to_vector(Z) ~ normal(0, 50); t.2 ~ exponential(1); L ~ lkj_corr_cholesky(3); K ~ lkj_corr(3);
}
generated quantities {
  real all = categorical_lpmf(1 | p[2]) + categorical_lpmf(1 | t.1) + u[1] + z[1] + Z[2, 1] + C[2, 1] + R[1, 3]
             + L[3, 2] + K[1, 2];
}
"""


def test_rounded_draws_are_accepted(stanchion):
    fit = stanchion.sample(CONSTRAINED, None, "--chains", 1, "--warmup", 100, "--draws", 50)
    inputs = stanchion.inputs(CONSTRAINED)
    assert generated(stanchion, *inputs, "--from", fit.folder)[:, 0] == pytest.approx(fit["all"][0], abs=1e-12)
    rounded = stanchion.folder / "rounded.csv"
    np.savetxt(rounded, fit.draws[0], "%.6g", ",", header=",".join(fit.names), comments="")
    assert generated(stanchion, *inputs, "--from", rounded)[:, 0] == pytest.approx(fit["all"][0], abs=2e-3)
    stanchion.run("test-gradient", *inputs, "--init", rounded, "--error", 1e-4)


def test_only_rounding_is_forgiven(stanchion):
    program = """parameters { simplex[2] p; ordered[3] o; real<lower=-pi(), upper=pi()> angle; }
                 generated quantities { real total = sum(p) + (o[3] > o[2]) + (o[2] > o[1]) + angle; }"""
    rows = ["0.333333,0.666666,7,7,7,3.141593", "0.33,0.66,1,2,3,0", "0.5,0.5,2,1,3,0", "0.5,0.5,1,2,3,-3.15"]
    table = stanchion.write("t.csv", "\n".join(["p.1,p.2,o.1,o.2,o.3,angle", *rows]))
    totals = generated(stanchion, *stanchion.inputs(program), "--from", table)[:, 0]
    assert totals[0] == pytest.approx(3 + np.pi, rel=1e-15)
    assert np.isnan(totals[1:]).tolist() == [True] * 3


def refusal_under_caps(stanchion, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [stanchion.binary, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=stanchion.folder, env=stanchion.environment, preexec_fn=cap, capture_output=True, check=False
    )
    assert done.returncode == 1, done.stderr[:1000]
    return done.stderr.decode()


def test_limits_on_programs(stanchion):
    def check(text):
        return refusal_under_caps(stanchion, "check", stanchion.write("model.stan", text))

    assert "longer than 16 MiB" in check(" " * (17 << 20))
    assert "500 levels" in check("model { target += " + "(" * 100_000)
    assert "2000 operations" in check("model { target += 1" + " + 1" * 100_000 + "; }")
    for k in range(120):
        stanchion.write(f"deep{k}.stan", f"#include deep{k + 1}.stan\n")
        stanchion.write(f"wide{k}.stan", f"#include wide{k + 1}.stan\n" * 2 * (k < 40))
    assert "nested more than 100 deep" in check("#include deep0.stan")
    assert "more than 10000 includes" in check("#include wide0.stan")


def test_limits_on_data(stanchion):
    program = stanchion.write("model.stan", "data { int N; vector[N] x; }")

    def check(name, text):
        return refusal_under_caps(stanchion, "check", program, "--data", stanchion.write(name, text))

    assert "more than 200 deep" in check("data.json", '{"x": ' + "[" * 1_000_000)
    assert "'x' has ranges or zeros" in check("data.R", "N <- 1\nx <- 1:2000000000")
    assert "'x' has ranges or zeros" in check("data.R", "N <- 1\nx <- numeric(2000000000)")
    assert "declared with dimensions [2000000000]" in check("data.json", {"N": 2 * 10**9, "x": [1, 2]})
    assert "N is missing" in check("data.json", {"k" * 1_000_000: dict.fromkeys(range(20_000), 1)})


@pytest.mark.parametrize(
    ("command", "size", "message"),
    [
        ("sample", "50000, 50000", "more than 2147483647 numbers"),
        ("sample", "30000, 30000", "names of a draw's columns would take"),
        ("sample --chains 10000", "300, 300", "10000 chains of 90000 parameters would take"),
        ("sample --metric dense", "300, 300", "with a dense metric would take"),
        ("laplace", "300, 300", "a dense matrix for 90000 parameters would take"),
        ("pathfinder --path-draws 2000000000", "1, 1", "the draws of all the paths would take"),
    ],
)
def test_limits_on_memory(stanchion, command, size, message):
    inputs = stanchion.inputs(f"parameters {{ matrix[{size}] x; }} model {{ to_vector(x) ~ std_normal(); }}")
    assert message in refusal_under_caps(stanchion, *command.split(), *inputs, "--device", "cpu", "--threads", 1)
