"""Checks many expressions of the library in one program, against NumPy and SciPy.

A case is a Stan expression and a Python function whose arguments name the inputs. Each result is reduced to a number
that depends on every element and on the shape, and is added to the target with a weight that is a parameter.
"""

import inspect
import re

import numpy as np


def digest_functions():
    text = "real digest(real x) { return x; }\n"
    arrays = ["array[] vector", "array[] row_vector", "array[,] real", "array[] matrix", "array[,,] real"]
    for kind in ["vector", "row_vector", "array[] real", "matrix", *arrays]:
        text += f"""real digest({kind} x) {{
          int n = {"rows" if kind == "matrix" else "size"}(x);
          real total = 0.1 * n;
          for (i in 1:n) total += sin(i) * digest(x[i]);
          return total;
        }}\n"""
    for kind in ["", "_vector", "_row_vector", "_matrix"]:
        text += f"real digest(complex{kind} z) {{ return digest(get_real(z)) + 1.7 * digest(get_imag(z)); }}\n"
    text += "real digest(array[] complex z) { return digest(to_vector(z)); }\n"
    return f"functions {{ {text} }}\n"


def digest(x):
    x = np.asarray(x)
    if np.iscomplexobj(x):
        return digest(x.real) + 1.7 * digest(x.imag)
    if x.ndim == 0:
        return float(x)
    return 0.1 * len(x) + sum(np.sin(i + 1) * digest(part) for i, part in enumerate(x))


def free_inputs(n):
    """The inputs that are parameters: their Stan types and shapes."""
    return {
        **dict.fromkeys("xy", ("real", ())),
        **dict.fromkeys("uv", (f"vector[{n}]", (n,))),
        **dict.fromkeys("rs", (f"row_vector[{n}]", (n,))),
        "a": (f"array[{n}] real", (n,)),
        **dict.fromkeys("AB", (f"matrix[{n}, {n}]", (n, n))),
        **dict.fromkeys("XY", (f"matrix[{n + 2}, {n}]", (n + 2, n))),
        "us": (f"array[{n + 2}] vector[{n}]", (n + 2, n)),
        "rs": (f"array[{n + 2}] row_vector[{n}]", (n + 2, n)),
    }


def derived_inputs(n):
    """Inputs made from those: their declarations, in order, and their values."""
    return {
        "n": (f"int n = {n}", lambda: n),
        "ks": (f"array[{n + 2}] int ks = {{{str([1 + i * i % n for i in range(n + 2)])[1:-1]}}}",
               lambda: 1 + np.arange(n + 2) ** 2 % n),
        "m": ("int m = x < 100 ? 3 : 2", lambda: 3),  # A size that the compiler cannot know.
        "p": ("real p = exp(x)", lambda x: np.exp(x)),
        "q": ("real q = exp(y)", lambda y: np.exp(y)),
        "S": (f"matrix[{n}, {n}] S = add_diag(A * A', {n})", lambda A: A @ A.T + n * np.eye(n)),
        "W": (f"matrix[{n}, {n}] W = add_diag(B * B', {n})", lambda B: B @ B.T + n * np.eye(n)),
        "L": (f"matrix[{n}, {n}] L = 0.3 * B; "
              f"for (i in 1:{n}) {{ L[i, i] = exp(L[i, i]); for (j in i + 1:{n}) L[i, j] = 0; }}",
              lambda B: np.tril(0.3 * B, -1) + np.diag(np.exp(0.3 * np.diag(B)))),
        "theta": (f"vector[{n}] theta = exp(u) / sum(exp(u))", lambda u: np.exp(u) / np.exp(u).sum()),
        "c": (f"vector[{n - 1}] c = cumulative_sum(exp(v[2:])) - 2", lambda v: np.cumsum(np.exp(v[1:])) - 2),
        "z": ("complex z = to_complex(x, y)", lambda x, y: x + 1j * y),
        "w": ("complex w = to_complex(u[1], v[1])", lambda u, v: u[0] + 1j * v[0]),
        "zv": (f"complex_vector[{n}] zv = to_complex(u, v)", lambda u, v: u + 1j * v),
        "zr": (f"complex_row_vector[{n}] zr = to_complex(r, s)", lambda r, s: r + 1j * s),
        "Z": (f"complex_matrix[{n}, {n}] Z = to_complex(A, B)", lambda A, B: A + 1j * B),
        "ZX": (f"complex_matrix[{n + 2}, {n}] ZX = to_complex(X, Y)", lambda X, Y: X + 1j * Y),
    }  # fmt: skip


def apply(function, values):
    return function(*(values[name] for name in inspect.signature(function).parameters))


def unpack(n, point):
    """Every input, from the unconstrained coordinates."""
    values, start = {}, 0
    for name, (kind, shape) in free_inputs(n).items():
        size = int(np.prod(shape))
        values[name] = point[start : start + size].reshape(shape, order="F" if kind.startswith("matrix") else "C")[()]
        start += size
    for name, (_, function) in derived_inputs(n).items():
        values[name] = apply(function, values)
    return values


def random_point(n, seed=1):
    size = sum(int(np.prod(shape)) for _, shape in free_inputs(n).values())
    return np.random.default_rng(seed).normal(size=size)


def declarations(n, expressions):
    """Those of the free inputs, and those of the derived inputs that the expressions use."""
    words = set(re.findall(r"\w+", " ".join(expressions)))
    free = "".join(f"{kind} {name};\n" for name, (kind, _) in free_inputs(n).items())
    return free, "".join(f"{text};\n" for name, (text, _) in derived_inputs(n).items() if name in words)


def weighted_terms(expressions):
    return "".join(f"target += weight[{k + 1}] * digest({text});\n" for k, text in enumerate(expressions))


def slope(function, point, direction, step=1e-4):
    at = [function(point + k * step * direction) for k in (-2, -1, 1, 2)]
    return (at[0] - 8 * at[1] + 8 * at[2] - at[3]) / (12 * step)


def check_cases(stanchion, cases, n):
    """Checks each value, and each gradient along a random direction, with the inputs as parameters."""
    free, derived = declarations(n, cases)
    program = f"""{digest_functions()}
      parameters {{ vector[{len(cases)}] weight; {free} }}
      model {{ {derived} {weighted_terms(cases)} }}"""
    point, direction = random_point(n), random_point(n, seed=2)
    points = [np.concatenate([0.7 * one_hot, point]) for one_hot in np.eye(len(cases))]
    answers = stanchion.log_prob(program, None, points)["points"]
    wrong = []
    for k, ((text, reference), answer) in enumerate(zip(cases.items(), answers, strict=True)):

        def expected(at, reference=reference):
            return digest(apply(reference, unpack(n, at)))

        assert "gradient" in answer, "the point was rejected"
        value, found = answer["gradient"][k], np.dot(answer["gradient"][len(cases) :], direction) / 0.7
        if not np.isclose(value, expected(point), rtol=1e-10, atol=1e-10):
            wrong.append(f"{text} is {value}, not {expected(point)}")
        elif not np.isclose(found, slope(expected, point, direction), rtol=1e-7, atol=1e-7 * max(1, abs(value))):
            wrong.append(f"{text} has the slope {found}, not {slope(expected, point, direction)}")
    assert not wrong, "\n".join(wrong)


def check_constant_cases(stanchion, cases, n):
    """Checks each value with the inputs as data."""
    free, derived = declarations(n, cases)
    program = f"""{digest_functions()}
      data {{ {free} }}
      transformed data {{ {derived} vector[{len(cases)}] results = [{", ".join(f"digest({e})" for e in cases)}]'; }}
      parameters {{ vector[{len(cases)}] weight; }}
      model {{ target += dot_product(weight, results); }}"""
    values = unpack(n, random_point(n))
    data = {name: values[name] for name in free_inputs(n)}
    found = stanchion.log_prob(program, data, [np.zeros(len(cases))])["points"][0]["gradient"]
    wrong = [
        f"{text} is {value}, not {digest(apply(reference, values))}"
        for (text, reference), value in zip(cases.items(), found, strict=True)
        if not np.isclose(value, digest(apply(reference, values)), rtol=1e-10, atol=1e-10)
    ]
    assert not wrong, "\n".join(wrong)
