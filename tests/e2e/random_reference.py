"""What the Python twin of a random program runs on: Stan's indexing, and reals that carry their gradients."""

import math
import operator

import numpy as np


class UnstableError(Exception):
    """Rounding could change the answer at this point, so it proves nothing."""


class RejectedError(Exception):
    pass


class Real:
    __slots__ = ("gradient", "value")

    def __init__(self, value, gradient=0.0):
        if not abs(value) < 1e6:
            raise UnstableError
        self.value = float(value)
        self.gradient = gradient

    def apply(self, value, slope):
        return Real(value, slope * self.gradient)

    def __add__(self, other):
        if not isinstance(other, Real):
            return NotImplemented
        return Real(self.value + other.value, self.gradient + other.gradient)

    def __mul__(self, other):
        if not isinstance(other, Real):
            return NotImplemented
        return Real(self.value * other.value, self.gradient * other.value + self.value * other.gradient)

    def __neg__(self):
        return self.apply(-self.value, -1)

    def __sub__(self, other):
        return self + -other

    def __truediv__(self, other):
        return self * other.apply(1 / other.value, -1 / other.value**2) if isinstance(other, Real) else NotImplemented

    def __lt__(self, other):
        if abs(self.value - other.value) < 1e-7:
            raise UnstableError
        return self.value < other.value


def elementwise(value, slope):
    return np.frompyfunc(lambda x: x.apply(value(x.value), slope(x.value)), 1, 1)


def logistic(x):
    return 0.5 + 0.5 * math.tanh(x / 2)


real = np.frompyfunc(Real, 1, 1)
sin = elementwise(math.sin, math.cos)
cos = elementwise(math.cos, lambda x: -math.sin(x))
tanh = elementwise(math.tanh, lambda x: 1 - math.tanh(x) ** 2)
exp = elementwise(math.exp, math.exp)
log = elementwise(math.log, lambda x: 1 / x)
sqrt = elementwise(math.sqrt, lambda x: 0.5 / math.sqrt(x))
square = elementwise(lambda x: x * x, lambda x: 2 * x)
inv_logit = elementwise(logistic, lambda x: logistic(x) * logistic(-x))
log1p_exp = elementwise(lambda x: np.logaddexp(0, x), logistic)


def total(x):
    return sum(np.ravel(x), Real(0))


def largest(x):
    best, *others = np.ravel(x)
    for other in others:
        same = other.value == best.value and np.all(other.gradient == best.gradient)
        best = other if not same and best < other else best
    return best


def log_sum_exp(x):
    shift = Real(max(element.value for element in x))
    return shift + log(total(exp(x - shift)))


def normal(y, mu, sigma):
    return total(Real(-0.5) * square((y - mu) / sigma) - log(sigma) - Real(0.5 * math.log(2 * math.pi)))


def values_of(x):
    return np.vectorize(lambda element: element.value)(x)


def dominant(matrix):
    """A well-conditioned matrix."""
    return sin(matrix) + real(np.eye(len(matrix)) * (len(matrix) + 1))


def solve(matrix, vector):
    """The second step, from a residual of zero, brings the derivative."""
    inverse = real(np.linalg.inv(values_of(matrix)))
    solution = real(values_of(inverse @ vector))
    return solution + inverse @ (vector - matrix @ solution)


def log_determinant(matrix):
    values = values_of(matrix)
    return Real(np.linalg.slogdet(values)[1]) + total(real(np.linalg.inv(values).T) * (matrix - real(values)))


def array(*elements):
    return np.array(elements, dtype=object)


def filled(value, *shape):
    return np.full(shape, value, dtype=object)


def copy(x):
    return x.copy() if isinstance(x, np.ndarray) else x


def span(first, last):
    return np.arange(first, last + 1)


def positions(x, indices):
    """The NumPy index for Stan's indices, and the shape that they select."""
    lists = [np.atleast_1d(index).astype(int) - 1 for index in indices]
    if any((each < 0).any() for each in lists):
        raise IndexError
    return np.ix_(*lists), tuple(len(index) for index in indices if np.ndim(index)) + x.shape[len(indices) :]


def get(x, *indices):
    if all(type(index) is int and index > 0 for index in indices):
        return copy(x[tuple(index - 1 for index in indices)])
    where, shape = positions(x, indices)
    return x[where].reshape(shape)[()]


def put(x, value, *indices):
    where, _ = positions(x, indices)
    x[where] = np.reshape(copy(value), x[where].shape)


def accumulate(x, symbol, value, *indices):
    operation = {"+": operator.add, "-": operator.sub, "*": operator.mul}[symbol]
    put(x, operation(get(x, *indices), value), *indices)


def evaluate(source, data, point):
    """The log density and its gradient, or None if the point is rejected. May raise IndexError."""
    free = iter([Real(value, unit) for value, unit in zip(point, np.eye(len(point)), strict=True)])
    names = {**globals(), "target": [Real(0)]}
    # Stan fills a matrix by columns.
    names["take"] = lambda *shape: array(*(next(free) for _ in range(math.prod(shape)))).reshape(shape, order="F")[()]
    for name, value in data.items():
        values = np.array(value)
        names[name] = real(values) if values.dtype == float else values.astype(object)[()]
    try:
        exec(source, names)
    except RejectedError:
        return None
    [target] = names["target"]
    return np.append(target.value, target.gradient + np.zeros(len(point)))
