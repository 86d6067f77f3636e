"""The semantics of the language, held against answers worked out independently in NumPy."""

import numpy as np
import pytest
from scipy import special, stats

POINT = [0.3, -0.8, 1.1]
HEAD = "data { int n; } parameters { vector[3] p; }"


def numerical_gradient(function, point):
    """Richardson-extrapolated central differences."""
    point = np.array(point, dtype=float)

    def slope(step):
        return np.array([function(point + e) - function(point - e) for e in step * np.eye(len(point))]) / (2 * step)

    return (4 * slope(5e-4) - slope(1e-3)) / 3


def repeat(step, state, times):
    for _ in range(times):
        state = step(state)
    return state


def halve_until_small(p):
    x, total = 20 + p[0], 0
    while x > 1:
        x, total = x * special.expit(p[1]), total + np.sin(x)
    return total


def running_log_sum_exp(p):
    total, totals = -np.inf, 0
    for i in range(2, 21):
        total = np.logaddexp(total, p[0] * i * np.cos(i)) + (p[1] if i == 9 else 0)
        totals += total
    return totals


# name: (functions, model block, the same in Python), with n = 5.
PROGRAMS = {
    "overwritten scalar": (
        "",
        "real x = p[1]; for (i in 1:20) x = sin(x) * p[2] + p[3]; target += x;",
        lambda p: repeat(lambda x: np.sin(x) * p[1] + p[2], p[0], 20),
    ),
    "overwritten vector": (
        "",
        "vector[3] v = p; for (i in 1:n) v = tanh(v .* reverse(v) + p); target += sum(v);",
        lambda p: repeat(lambda v: np.tanh(v * v[::-1] + p), p, 5).sum(),
    ),
    "while on a parameter": (
        "",
        "real x = 20 + p[1]; while (x > 1) { target += sin(x); x *= inv_logit(p[2]); }",
        halve_until_small,
    ),
    "a loop that moves its upper bound": (
        "",
        "int m = n; for (i in 2:m) { target += p[1] ^ i; m -= 1; } "
        "array[1] int k = {1}; for (i in 1:k[1]) { k[1] = min(i + 1, 3); if (i == 2) continue; target += p[2] ^ i; }",
        lambda p: p[0] ** 2 + p[0] ** 3 + p[1] + p[1] ** 3,
    ),
    "a loop that changes the container that it runs over": (
        "",
        "vector[3] v = p; for (x in v) { v[3] = x * v[3]; target += x; } "
        "array[2] vector[3] a = {p, p}; for (w in a) { a[1, 1] = 0; a[2, 2] = 1; target += w[1] * w[2]; }",
        lambda p: p[0] + p[1] + p.prod() + p[0] * p[1] + p[0],
    ),
    "an explicit derivative in rows that merge": (
        "real f(real x, int k) { return k == 0 ? x : sin(f(x, k - 1)); }",
        "for (i in 1:70) target += f(p[1 + i % 2], 2);",
        lambda p: 35 * np.sin(np.sin(p[:2])).sum(),
    ),
    "break and continue": (
        "",
        "for (i in 1:10) { if (i == 2) continue; if (p[3] * i > 5) break; target += p[1] ^ i; }",
        lambda p: p[0] + p[0] ** 3 + p[0] ** 4,
    ),
    "return from nested loops": (
        """real first(vector v) {
             for (i in 1:3) for (j in 1:3) if (v[i] * v[j] < 0) return v[i] * exp(v[j]);
             return 0;
           }""",
        "target += first(p);",
        lambda p: p[0] * np.exp(p[1]),
    ),
    "a size that depends on a parameter": (
        """vector positives(vector v) {
             vector[size(v)] kept; int count = 0;
             for (x in v) if (x > 0) { count += 1; kept[count] = x; }
             if (count == 0) return [1]';
             return kept[1:count];
           }""",
        "target += prod(positives(p)) * size(positives(p));",
        lambda p: 2 * p[0] * p[2],
    ),
    "recursion": (
        "vector walk(vector v, int k) { return k == 0 ? v : append_row(walk(sin(v), k - 1), k * v[1]); }",
        "target += dot_self(walk(p, 2));",
        lambda p: (np.sin(np.sin(p)) ** 2).sum() + np.sin(p[0]) ** 2 + 4 * p[0] ** 2,
    ),
    "recursion that adds to the target": (
        "void terms_lp(real x, int k) { if (k > 0) { target += x ^ k; terms_lp(x, k - 1); } }",
        "terms_lp(p[2], 3);",
        lambda p: p[1] + p[1] ** 2 + p[1] ** 3,
    ),
    "reading the target": (
        "",
        "for (i in 1:n) target += p[1] * i; target += sin(target()) * p[2];",
        lambda p: 15 * p[0] + np.sin(15 * p[0]) * p[1],
    ),
    "a running log_sum_exp": (
        "",
        """real total = negative_infinity();
           for (i in 1:20) { total = log_sum_exp(i == 1 ? negative_infinity() : p[1] * i * cos(i), total);
                             if (i == 9) total += p[2];
                             if (i > 1) target += total * p[3]; }""",
        lambda p: p[2] * running_log_sum_exp(p),
    ),
    "softmax of rows and arrays": (
        "",
        "target += softmax({p, 2 * p})[2, 1] + softmax({p'})[1, 2];"
        "target += log_softmax({p})[1, 3] + log_softmax({-p'})[1, 1];",
        lambda p: (
            special.softmax(2 * p)[0] + special.softmax(p)[1] + special.log_softmax(p)[2] + special.log_softmax(-p)[0]
        ),
    ),
    "tuples": (
        "tuple(real, vector) split(vector v) { return (v[1], 2 * v[2:]); }",
        """array[2] tuple(real, vector[2]) a = {split(p), split(-p)}; real x; vector[2] v;
           (x, v) = a[2]; (x, v[1]) = (v[1], x); a[1].2[2] *= x;
           target += x + 10 * v[1] + a[1].2[2];""",
        lambda p: -2 * p[1] - 10 * p[0] - 4 * p[2] * p[1],
    ),
    "complex numbers": (
        "",
        "complex_vector[2] z = [to_complex(p[1], p[2]), 2i]'; z[2] *= z[1] + p[3]; target += abs(sum(z));",
        lambda p: abs(complex(p[0], p[1]) + 2j * complex(p[0] + p[2], p[1])),
    ),
    "indexing": (
        "",
        """matrix[3, 3] m = p * p'; m[{3, 1}, 2:] = m[:2, {1, 1}]; m[2][3] = 7;
           target += to_row_vector(m) * linspaced_vector(9, 1, 9);""",
        lambda p: np.arange(1, 10) @ np.r_[p * p[0], p[1] * p[0], p[1] ** 2, p[0] ** 2, p[1] * p[0], 7, p[0] ** 2],
    ),
    "a branch that is not taken has no derivative": (
        "",
        "for (i in 1:3) target += p[i] > 0 ? sqrt(p[i]) : p[i];",
        lambda p: np.sqrt(p[0]) + p[1] + np.sqrt(p[2]),
    ),
    "a local has a parameter's type": (
        "",
        "real s = 2; p[1] ~ normal(0, s); p[2] ~ normal(0, 2);",
        lambda p: -np.log(2) - (p[0] ** 2 + p[1] ** 2) / 8,
    ),
    "a user's density passes the dropping of constants on": (
        "real mine_lpdf(real y) { return normal_lupdf(y | 0, 2); }",
        "p[1] ~ mine(); target += mine_lpdf(p[2]);",
        lambda p: -(p[0] ** 2) / 8 + stats.norm.logpdf(p[1], 0, 2),
    ),
    "truncation": (
        "",
        "{1.0, 2.0} ~ normal(p[1:2], 1) T[0.5, 3]; 2 ~ poisson(exp(p[3])) T[1, ];",
        lambda p: (
            (-((np.array([1, 2]) - p[:2]) ** 2) / 2 - np.log(special.ndtr(3 - p[:2]) - special.ndtr(0.5 - p[:2]))).sum()
            + 2 * p[2]
            - np.exp(p[2])
            - np.log(-np.expm1(-np.exp(p[2])))
        ),
    ),
    "reduce_sum and a ragged map_rect": (
        """real part(array[] int k, int from, int to, vector v) { return sum(k) * sum(v[from:to]); }
           vector job(vector a, vector b, array[] real x, array[] int k) { return a[1:k[1]] * b[1] * x[1]; }""",
        """target += reduce_sum(part, {1, 2}, 1, p);
           target += [1, 10, 100] * map_rect(job, p, {p[3:3], p[2:2]}, {{2.0}, {3.0}}, {{1}, {2}});""",
        lambda p: 3 * (p[0] + p[1]) + 2 * p[0] * p[2] + 3 * p[1] * (10 * p[0] + 100 * p[1]),
    ),
    "nothing of size zero counts": (
        "",
        "matrix[0, 3] m; array[0] int none; m * p ~ normal(p[none], 1); target += sum(p[n:n - 1]) + p[1];",
        lambda p: p[0],
    ),
}


@pytest.mark.parametrize("optimize", ["1", "0"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_value_and_gradient(stanchion, name, optimize):
    functions, model, expected = PROGRAMS[name]
    stanchion.environment["STANCHION_OPTIMIZE"] = optimize
    program = f"functions {{ {functions} }} {HEAD} model {{ {model} }}"
    [answer] = stanchion.log_prob(program, {"n": 5}, [POINT])["points"]
    assert answer["lp"] == pytest.approx(expected(np.array(POINT)), rel=1e-12)
    assert answer["gradient"] == pytest.approx(numerical_gradient(expected, POINT), rel=1e-7, abs=1e-9)


@pytest.mark.parametrize(
    ("functions", "statement", "message"),
    [
        ("", "target += p[n];", "index 5 is out of range for p; expected an index between 1 and 3"),
        ("", "for (i in 1:n) target += p[i];", "index 4 is out of range for p"),
        ("", "target += p[{1, n}];", "index 5 is out of range for p"),
        ("", "target += p[2:n];", "the range 2:5 is out of range for p"),
        ("", "vector[n] v = p;", "assigning to v: the sizes (5) and (3) must match"),
        ("", "target += p + rep_vector(1, n);", "the sizes (3) and (5) must match"),
        ("", "vector[2 - n] v;", "the size of v is -3"),
        ("", "int k = n; for (i in 1:20) k *= 10; target += k;", "integer overflow"),
        ("", 'fatal_error("n is ", n);', "n is 5"),
        ("real forever(real x) { return 1 + forever(x); }", "target += forever(p[1]);", "calls deep"),
        (
            "vector f(real t, vector y) { return ode_rk45(f, y, 0, {1.0})[1]; }",
            "target += ode_rk45(f, [1]', 0, {1.0})[1];",
            "calls deep",
        ),
    ],
)
def test_a_wrong_program_stops_with_its_place(stanchion, functions, statement, message):
    program = f"functions {{ {functions} }} {HEAD}\nmodel {{ {statement} }}"
    text = stanchion.fail("log-prob", *stanchion.inputs(program, {"n": 5}), "--at", stanchion.write("at.json", [POINT]))
    assert message in text
    assert f"model.stan:{1 if functions else 2}:" in text


@pytest.mark.parametrize(
    "statement",
    [
        "target += n %/% (p[1] > 9);",
        "p[1] ~ normal(0, p[2]);",
        'if (p[1] > 0) reject("no"); target += p[n];',
        'while (1) { target += p[1]; if (p[1] > 0) reject("no"); }',
    ],
)
def test_a_rejection_is_not_an_error(stanchion, statement):
    assert stanchion.log_prob(f"{HEAD} model {{ {statement} }}", {"n": 5}, [POINT])["points"] == [{"rejected": True}]


def test_an_unused_transformed_parameter_still_has_its_bounds_checked(stanchion, device):
    program = "parameters { real x; } transformed parameters { vector<lower=0>[40] v = rep_vector(x, 40); }"
    points = stanchion.log_prob(program, None, [[1], [-1]], device=device)["points"]
    assert points == [{"lp": 0, "gradient": [0]}, {"rejected": True}]


def test_print_runs_once_with_stans_format(stanchion):
    program = """parameters { real x; }
                 model { for (i in 1:2) { print(i, ": ", [x, 2], (1, 2i)); target += x * i; } }"""
    done = stanchion.run("log-prob", *stanchion.inputs(program), "--at", stanchion.write("at.json", [[0.5]]))
    assert [line for line in done.stderr.splitlines() if "[" in line] == [f"{i}: [0.5,2](1,(0,2))" for i in (1, 2)]


def test_columns_are_named_and_ordered_as_in_cmdstan(stanchion):
    program = """generated quantities {
      array[2] row_vector[2] a = {[1, 2], [3, 4]};
      complex_vector[2] z = [5 + 6i, 7 + 8i]';
      array[2] tuple(int, vector[2]) t = {(9, [10, 11]'), (12, [13, 14]')};
    }"""
    fit = stanchion.sample(program, None, "--chains", 1, "--draws", 4)
    names = [name for name in fit.names if not name.endswith("__")]
    assert " ".join(names) == (
        "a.1.1 a.2.1 a.1.2 a.2.2 z.1.real z.1.imag z.2.real z.2.imag t.1:1 t.1:2.1 t.1:2.2 t.2:1 t.2:2.1 t.2:2.2"
    )
    assert [fit[name][0, 0] for name in names] == [1, 3, 2, 4, *range(5, 15)]


def test_unconstrained_coordinates_are_ordered_as_in_stan(stanchion):
    program = """parameters { array[2] matrix[2, 2] m; array[2, 2] tuple(real, complex) t; }
                 model { target += m[1, 2, 1] + 2 * m[2, 1, 2] + 3 * t[2, 1].1 + 4 * get_imag(t[1, 1].2); }"""
    [answer] = stanchion.log_prob(program, None, [[0.0] * 20])["points"]
    assert answer["gradient"] == [0, 1, 0, 0, 0, 0, 2, 0, 0, 0, 4, 3, *[0] * 8]
