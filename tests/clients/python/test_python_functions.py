"""Calls to a program's own functions."""

import numpy as np
import pytest
from scipy import stats

import stanchion as st

CODE = """
functions {
  real scaled(real x, int n) { return n * x; }
  matrix gram(matrix a) { return a' * a; }
  vector solve(matrix a, vector b) { return cholesky_decompose(a) \\ b; }
  array[] int upto(int n) { return linspaced_int_array(n, 1, n); }
  array[,] vector same(array[,] vector x) { return x; }
  int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
  real mine_lpdf(vector y, real mu) { return normal_lupdf(y | mu, 2); }
  real count_lpmf(int y, real rate) { return poisson_lpmf(y | rate); }
  array[] real noise_rng(int n, real mu) { return normal_rng(rep_vector(mu, n), 1); }
  complex_vector turn(complex_vector z, complex by) { return z * by; }
  complex conjugate(complex z) { return conj(z); }
  tuple(real, tuple(int, vector)) split(tuple(vector, int) t) { return (sum(t.1), (t.2 + 1, 2 * t.1)); }
  array[] tuple(real, int) swap(array[] tuple(int, real) a) {
    array[size(a)] tuple(real, int) b;
    for (k in 1:size(a)) b[k] = (a[k].2, a[k].1);
    return b;
  }
  vector decay(real t, vector y, real k) { return -k * y; }
  array[] vector path(vector y0, array[] real times, real k) { return ode_rk45(decay, y0, 0, times, k); }
  real prior_lp(real x) { x ~ normal(0, 1); return 2 * x; }
  void say(array[] int n) { print("n = ", n); }
  real at(vector v, int k) { return v[k]; }
  real positive(real x) { if (x <= 0) reject("x is ", x); return x; }
  int kind(int x) { return 1; }
  int kind(real x) { return 2; }
  int kind(complex x) { return 3; }
  int kind(vector x) { return 4; }
  int kind(row_vector x) { return 5; }
}
data { int not_needed; }
"""


@pytest.fixture(scope="module")
def f():
    return st.Program(code=CODE).functions


def test_numbers_and_containers(f):
    assert f.scaled(1.5, 2) == f.scaled(n=2.0, x=1.5) == f["scaled"](1, 3) == 3
    assert f.fib(15) == 610 and type(f.fib(1)) is int
    for shape in [(3, 2), (40, 17), (0, 2)]:
        a = np.random.default_rng(1).normal(size=shape)
        np.testing.assert_allclose(f.gram(a), a.T @ a, atol=1e-12)
    assert f.solve([[4, 0], [0, 9]], [2, 6]) == pytest.approx([1, 2])
    assert f.upto(3).tolist() == [1, 2, 3]
    cube = np.arange(24).reshape(2, 3, 4)
    np.testing.assert_array_equal(f.same(cube), cube)
    np.testing.assert_allclose(f.path([1, 2], [1, 2, 3], 0.5), np.outer(np.exp([-0.5, -1, -1.5]), [1, 2]), rtol=1e-5)
    assert f.prior_lp(2) == 4


def test_densities_keep_their_constants(f):
    assert f.mine_lpdf([1, 2], 0.5) == pytest.approx(stats.norm.logpdf([1, 2], 0.5, 2).sum(), rel=1e-13)
    assert f.count_lpmf(3, 2.5) == pytest.approx(stats.poisson.logpmf(3, 2.5), rel=1e-13)


def test_random_numbers(f):
    draws = f.noise_rng(5000, 3, seed=1)
    assert stats.kstest(draws, stats.norm(3).cdf).pvalue > 0.01
    np.testing.assert_array_equal(draws, f.noise_rng(5000, 3, seed=1))
    generator = np.random.default_rng(1)
    assert f.noise_rng(1, 0, seed=generator) != f.noise_rng(1, 0, seed=generator)


def test_complex_numbers_and_tuples(f):
    assert f.conjugate(1 + 2j) == 1 - 2j
    assert f.turn([1 + 2j, 3], 1j).tolist() == [-2 + 1j, 3j]
    np.testing.assert_equal(f.split(([1, 2], 5)), (3, (6, [2, 4])))
    np.testing.assert_equal(f.swap([(1, 0.5), (2, 1.5)]), ([0.5, 1.5], [1, 2]))
    assert [part.size for part in f.swap([])] == [0, 0]


def test_overloads(f):
    assert [f.kind(1), f.kind(1.0), f.kind(1j), f.kind(2**40)] == [1, 2, 3, 2]
    with pytest.raises(TypeError, match="(?s)several.*row_vector"):
        f.kind([1.0])
    assert f.kind.overload("row_vector")([1.0]) == 5
    with pytest.raises(TypeError, match="no definition"):
        f.kind(np.eye(2))


def test_prints(f, capsys):
    assert f.say([1, 2]) is None
    assert capsys.readouterr().out == "n = [1,2]\n"


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda f: f.at([1, 2], 3), st.Error, "model.stan:24:.*3"),
        (lambda f: f.positive(-1), st.Error, "model.stan:25:.*x is -1"),
        (lambda f: f.fib(-(10**10)), st.DataError, "model.stan:8:.*32 bits"),
        (lambda f: f.scaled(1, 1.5), st.DataError, "model.stan:3:.*whole"),
        (lambda f: f.gram([1, 2]), st.DataError, "2 dimensions"),
        (lambda f: f.swap(([1, 2], [0.5])), st.Error, "model.stan:15:.*is not array"),
        (lambda f: f.solve([[1, 2], [2, 1]], [1, 1]), st.Error, "model.stan:5:.*positive definite"),
        (lambda f: f.scaled(1), TypeError, "takes 2 arguments"),
        (lambda f: f.missing, AttributeError, "it has: scaled"),
    ],
)
def test_failures(f, call, kind, message):
    with pytest.raises(kind, match=message):
        call(f)
