"""Programs and data go in, variables come out, and what is wrong is an exception with its place."""

import pickle

import numpy as np
import pandas
import pytest
from scipy import special, stats

import stanchion as st


def echo(declared, value, prefix=""):
    model = st.Model(
        code=f"data {{ {prefix} {declared} x; }} generated quantities {{ {declared} y = x; }}", data={"x": value}
    )
    return model.constrain([], through="generated quantities")["y"]


CUBE = np.arange(24).reshape(2, 3, 4)
PAIRS = (np.array([1, 2, 3]), np.array([[0.5, 1], [2, 3], [4, 5]]))


@pytest.mark.parametrize(
    ("declared", "value", "expected"),
    [
        ("int", True, 1),
        ("int", 3.0, 3),
        ("real", np.float32(0.5), 0.5),
        ("real", 2**70, 2.0**70),
        ("vector[3]", [1, np.inf, np.nan], [1, np.inf, np.nan]),
        ("array[3] int", range(3), [0, 1, 2]),
        ("array[2] int", pandas.Series([4, 5], dtype="Int64", index=[9, 3]), [4, 5]),
        ("array[2] int", pandas.Series([7, 8], dtype="category"), [7, 8]),
        (
            "matrix[2, 2]",
            pandas.DataFrame({"a": [1, 2], "b": [0.5, 0.25], "c": [0, 0]})[["a", "b"]],
            [[1, 0.5], [2, 0.25]],
        ),
        ("matrix[2, 2]", pandas.DataFrame({"a": [True, False], "b": [0.5, 0.25]}), [[1, 0.5], [0, 0.25]]),
        ("array[2] matrix[3, 4]", CUBE, CUBE),
        ("array[2, 3] row_vector[4]", CUBE.tolist(), CUBE),
        ("array[4, 3, 2] int", CUBE.astype(">u2").T[::-1], CUBE.T[::-1]),
        ("matrix[700, 60]", np.arange(42000.0).reshape(700, 60), np.arange(42000.0).reshape(700, 60)),
        ("matrix[0, 3]", [], np.zeros((0, 3))),
        ("complex", 2, 2 + 0j),
        ("complex_matrix[3, 4]", CUBE[0] + 1j * CUBE[1], CUBE[0] + 1j * CUBE[1]),
        ("complex_vector[2]", [[1, 2], [3, 4]], [1 + 2j, 3 + 4j]),
        ("tuple(int, tuple(complex, vector[2]))", (1, {"1": 2j, "2": [3, 4]}), (1, (2j, [3, 4]))),
        ("array[3] tuple(int, vector[2])", list(zip(*PAIRS, strict=True)), PAIRS),
        ("array[3] tuple(int, vector[2])", PAIRS, PAIRS),
        ("array[2, 3] tuple(int, vector[4])", (CUBE[..., 0], CUBE), (CUBE[..., 0], CUBE)),
        ("array[2] tuple(int, real)", np.array([(1, 0.5), (2, 1.5)], dtype="i4,f8"), ([1, 2], [0.5, 1.5])),
    ],
)
def test_values_come_back(declared, value, expected):
    np.testing.assert_equal(echo(declared, value), expected)


def test_elements_keep_their_places():
    code = """data { array[2] matrix[3, 4] x; }
              generated quantities { real one = x[2, 1, 3]; array[2, 3] int n = {{1, 2, 3}, {4, 5, 6}}; }"""
    model = st.Model(code=code, data={"x": CUBE, "unused": object()})
    fit = model.sample(chains=1, draws=2, seed=1)
    assert fit["one"][0, 0] == CUBE[1, 0, 2]
    assert fit["n"].dtype == np.int64 and fit["n"][0, 1].tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("declared", "value", "message"),
    [
        ("int", 1.5, "whole number"),
        ("array[2] int", [1, 2**31], r"x\[2\] is 2147483648"),
        ("array[2] int", pandas.Series([1, None], dtype="Int64"), "x"),
        ("real<lower=0>", -1, "x"),
        ("vector[2]", [1, 2, 3], r"dimensions \[3\]"),
        ("vector[2]", ["1", "2"], "not a number"),
        ("vector[2]", [1, None], "None"),
        ("vector[2]", np.ma.array([1, 2], mask=[0, 1]), "masked"),
        ("vector[1]", np.array(["2020-01-01"], dtype="datetime64[D]"), "not a number"),
        ("matrix[2, 2]", [[1, 2], [3]], "not rectangular"),
        ("real", 1j, "complex"),
        ("real", 10**400, "too large"),
        ("tuple(int, int)", (1, 2, 3), "2 members"),
        ("tuple(int, int)", 1, "in place of a tuple"),
    ],
)
def test_bad_data(declared, value, message):
    with pytest.raises(st.DataError, match=rf"(?s)^model.stan:1:\d+: .*{message}"):
        echo(declared, value)


def test_bad_programs(tmp_path):
    with pytest.raises(st.ProgramError, match=r"(?s)^mine:2:\d+: error.*\^"):
        st.Program(code="model {\n  y ~ normal(0, 1);\n}", name="mine")
    (tmp_path / "latin.stan").write_bytes(b"model { oops } // caf\xe9")
    with pytest.raises(st.ProgramError, match="latin.stan:1"):
        st.Model(tmp_path / "latin.stan")
    with pytest.raises(FileNotFoundError):
        st.Model(tmp_path / "absent.stan")
    with pytest.raises(st.ProgramError, match="code="):
        st.Model("model {\n}")
    with pytest.raises(st.DataError, match="model.stan:1:8.*missing"):
        st.Model(code="data { int n; }")
    with pytest.raises(st.Error, match="model.stan:1:"):
        st.Model(code="parameters { vector[2] x; } model { target += x[x[1] > -9 ? 3 : 1]; }").sample(seed=1)


def test_files_with_odd_names_and_includes(tmp_path):
    folder = tmp_path / "it's é $(x) \udce9"
    folder.mkdir()
    (folder / "twice.stan").write_text("real twice(real x) { return 2 * x; }")
    (folder / "m.stan").write_text(
        "functions {\n#include twice.stan\n}\ndata { real a; } generated quantities { real c = twice(a); }"
    )
    (folder / "d.json").write_text('{"a": 4}')
    saved = pickle.dumps(st.Program(folder / "m.stan"))
    (folder / "twice.stan").unlink()
    assert st.Model(pickle.loads(saved), folder / "d.json").sample(draws=1)["c"][0, 0] == 8


def test_notes_and_prints(capsys):
    with pytest.warns(st.StanchionWarning, match="model.stan:1"):
        model = st.Model(
            code='transformed data { real a[2]; print("é", 1); } parameters { real x; } model { print(x); }'
        )
    model.log_density([0.5])
    assert capsys.readouterr().out == "é1\n0.5\n"


DENSITY = """
data { vector[3] y; }
parameters { real mu; real<lower=0> sigma; simplex[3] p; }
transformed parameters { real variance = square(sigma); }
model { if (mu > 10) reject("mu is ", mu); y ~ normal(mu, sigma); }
generated quantities { real next = normal_rng(mu, sigma); }
"""
Y = np.array([0.5, -1, 2])


def test_log_density(device):
    model = st.Model(code=DENSITY, data=pandas.DataFrame({"y": Y}))
    points = np.random.default_rng(1).normal(size=(2, 20, 4))
    mu, sigma = points[..., :1], np.exp(points[..., 1:2])
    values, gradients = model.log_density_gradient(points, jacobian=False, constants=True, device=device)
    np.testing.assert_allclose(values, stats.norm.logpdf(Y, mu, sigma).sum(-1), rtol=1e-12)
    np.testing.assert_allclose(gradients[..., 0], ((Y - mu) / sigma**2).sum(-1), rtol=1e-11)
    dropped = model.log_density(points[0, 0], jacobian=False, device=device)
    assert isinstance(dropped, float) and dropped - values[0, 0] == pytest.approx(1.5 * np.log(2 * np.pi))
    with pytest.raises(st.Rejected, match="model.stan:5:.*mu is 11"):
        model.log_density([11, 0, 0, 0], device=device)
    lenient = model.log_density([[11, 0, 0, 0], [0, 0, 0, 0]], strict=False, device=device)
    assert lenient[0] == -np.inf and np.isfinite(lenient[1])
    with pytest.raises(ValueError, match="4 coordinates"):
        model.log_density([1, 2])


def test_transforms():
    model = st.Model(code=DENSITY, data={"y": Y})
    values = {"mu": 1, "sigma": 2, "p": special.softmax([1, 2, 3])}
    point = model.unconstrain(values)
    assert point[:2] == pytest.approx([1, np.log(2)])
    assert list(model.constrain(point)) == ["mu", "sigma", "p"]
    assert model.constrain(point)["p"] == pytest.approx(values["p"])
    many = model.constrain(np.tile(point, (3000, 1)), through="generated quantities", seed=1)
    assert many["variance"] == pytest.approx(4) and many["next"].std() == pytest.approx(2, rel=0.05)
    with pytest.raises(st.DataError, match="model.stan:3:.*sigma"):
        model.unconstrain(values | {"sigma": -1})
    with pytest.raises(st.DataError, match="sigma"):
        model.unconstrain({"mu": 1})
