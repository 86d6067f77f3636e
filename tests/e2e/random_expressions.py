"""Random well-typed expressions, each written both in Stan and in Python."""

from dataclasses import dataclass, replace
from typing import NamedTuple


class Code(NamedTuple):
    stan: str
    python: str


def code(stan, python, *parts):
    """Fills both templates, or one for both languages if `python` is None."""
    parts = [part if isinstance(part, Code) else Code(str(part), str(part)) for part in parts]
    return Code(stan.format(*(part.stan for part in parts)), (python or stan).format(*(part.python for part in parts)))


def joined(parts):
    return code(", ".join(["{}"] * len(parts)), None, *parts)


def indexed(base, *indices):
    return code("{}[{}]", "get({}, {})", base, joined(indices))


class Type(NamedTuple):
    kind: str  # real, vector, reals, matrix, vectors, int or ints
    shape: tuple = ()
    low: int = 0  # Bounds on an int, or on the elements of ints.
    high: int = 0

    def declaration(self):
        forms = {"vector": "vector[{}]", "reals": "array[{}] real", "matrix": "matrix[{}, {}]"}
        forms |= {"vectors": "array[{}] vector[{}]", "ints": "array[{}] int"}
        return forms.get(self.kind, self.kind).format(*self.shape)

    def unsized(self):
        return {"reals": "array[] real", "vectors": "array[] vector", "ints": "array[] int"}.get(self.kind, self.kind)


REAL = Type("real")


@dataclass(frozen=True)
class Variable:
    name: Code
    type: Type
    mutable: bool = False


@dataclass(frozen=True)
class Function:
    name: str
    result: Type
    parameters: tuple


@dataclass(frozen=True)
class Scope:
    variables: tuple = ()
    functions: tuple = ()
    repeats: int = 1  # How often code here may run.
    in_loop: bool = False
    has_target: bool = False
    result: Type | None = None  # Of the enclosing function.

    def plus(self, *variables):
        return replace(self, variables=self.variables + variables)

    def of(self, *kinds):
        return [variable for variable in self.variables if variable.type.kind in kinds]


class Expressions:
    SMOOTH = ("sin", "cos", "tanh", "inv_logit", "log1p_exp")

    def __init__(self, random, sizes):
        self.random = random
        self.sizes = sizes
        self.risk = 0  # How often an element's index may be out of range.
        self.budget = max(1500, 5 * max(sizes))  # How often an expression may run, as Python is slow.

    def choose(self, *options):
        """Options are (weight, maker) pairs. A maker that gives None is passed over."""
        options = [option for option in options if option[0]]
        while True:
            [option] = self.random.choices(options, [weight for weight, _ in options])
            if (result := option[1]()) is not None:
                return result
            options.remove(option)

    def recent(self, variables):
        """Later variables are likelier, so that statements depend on each other."""
        return variables[int(len(variables) * self.random.random() ** 0.5)] if variables else None

    def constant(self):
        return code("({})", "Real({})", round(self.random.uniform(-1.5, 1.5), 3))

    def index(self, scope, size, depth=2):
        """An int from 1 to size."""

        def variable():
            fitting = [each for each in scope.of("int") if each.type.high - each.type.low < size]
            exact = [each for each in fitting if each.type.high == size]
            if not (chosen := self.recent(exact if exact and self.random.random() < 0.8 else fitting)):
                return None
            least, most = 1 - chosen.type.low, size - chosen.type.high
            if least <= 0 <= most and self.random.random() < 0.75:
                return chosen.name
            if self.random.random() < 0.2:
                return code("({} - {})", None, size + chosen.type.low, chosen.name)
            return code("({} + {})", None, chosen.name, self.random.randint(least, most))

        def gather():
            table = self.recent([each for each in scope.of("ints") if each.type.high <= size])
            return table and indexed(table.name, inner(*table.type.shape))

        def inner(bound):
            return self.index(scope, bound, depth - 1)

        any_size = self.random.choice(self.sizes)
        return self.choose(
            (14, variable),
            (2, lambda: code("{}", None, self.random.randint(1, size))),
            (3 * (depth > 0), gather),
            (depth > 0, lambda: code("(({} * 3 + {}) % {} + 1)", None, inner(any_size), inner(size), size)),
            (depth > 0, lambda: code("min({}, {})", None, inner(any_size), size)),
            (depth > 0, lambda: code("(({} + 1) %/% 2)", "(({} + 1) // 2)", inner(2 * size))),
            (0.5 * (depth > 1), lambda: self.either(scope, inner(size), inner(size), 0)),
        )

    def element_index(self, scope, size):
        index = self.index(scope, size)
        return (
            code("({} + {})", None, index, self.random.choice([-1, 1])) if self.random.random() < self.risk else index
        )

    def several(self, scope, length, size, distinct=False):
        """An index that selects `length` of `size` elements."""

        def window():
            first = self.index(scope, size - length + 1, 1)
            return code("{0}:({0} + {1})", "span({0}, {0} + {1})", first, length - 1)

        def table():
            fitting = [each for each in scope.of("ints") if each.type.shape == (length,) and each.type.high <= size]
            return self.recent(fitting).name if fitting else None

        def listed():
            if distinct:
                return code("{{{}}}", "array({})", joined(self.random.sample(range(1, size + 1), length)))
            return code("{{{}}}", "array({})", joined([self.index(scope, size, 0) for _ in range(length)]))

        fits = length <= size
        return self.choose(
            (3 * (length == size), lambda: code(":", "span(1, {})", size)),
            (2 * fits, window),
            (fits, lambda: code(":{}", "span(1, {})", length)),
            (fits, lambda: code("{}:", "span({}, {})", size - length + 1, size)),
            (3 * (not distinct), table),
            (length <= 4, listed),
            (not fits, lambda: code("rep_array({}, {})", "filled({}, {})", self.index(scope, size, 0), length)),
        )

    def ragged(self, scope, size):
        """A range whose length, which may be 0, is known only when it runs."""
        first = self.index(scope, size, 1) if self.random.random() < 0.5 else 1
        return code("{}:{}", "span({}, {})", first, self.index(scope, size, 1))

    def condition(self, scope, depth):
        size = self.random.choice(self.sizes)
        symbol = self.random.choice(["<", "<=", "==", "!=", ">"])

        def inner():
            return self.condition(scope, depth - 1)

        return self.choose(
            (4, lambda: code("({} < {} + {})", None, self.real(scope, depth), self.real(scope, 0), self.constant())),
            (3, lambda: code("({} {} {})", None, self.index(scope, size, 1), symbol, self.index(scope, size, 0))),
            (depth > 0, lambda: code("({} && {})", "({} and {})", inner(), inner())),
            (depth > 0, lambda: code("({} || !{})", "({} or not {})", inner(), inner())),
        )

    def either(self, scope, first, second, depth):
        return code("({0} ? {1} : {2})", "({1} if {0} else {2})", self.condition(scope, depth), first, second)

    def call(self, scope, wanted, depth):
        function = self.recent([each for each in scope.functions if each.result == wanted])
        if not function or scope.repeats > 100:
            return None
        return code("{}({})", None, function.name, joined([self.of(scope, t, depth - 1) for t in function.parameters]))

    def real(self, scope, depth):
        def element():
            chosen = self.recent(scope.of("real", "vector", "reals", "matrix", "vectors"))
            indices = [self.element_index(scope, size) for size in chosen.type.shape]
            if len(indices) == 2 and self.random.random() < 0.3:
                return indexed(indexed(chosen.name, indices[0]), indices[1])
            return indexed(chosen.name, *indices) if indices else chosen.name

        def inner():
            return self.real(scope, depth - 1)

        def vector():
            return self.vector(scope, size, depth - 1)

        def guarded():
            form = "({0} > 0.0517 ? {1}({0}) : {2})", "({1}({0}) if Real(0.0517) < {0} else {2})"
            return code(*form, element(), self.random.choice(["log", "sqrt"]), inner())

        def ragged_product():
            part = self.ragged(scope, size)
            return code("dot_product({}, {})", "total({} * {})", indexed(vector(), part), indexed(vector(), part))

        size = self.random.choice(self.sizes)
        leaves = (
            (12, element),
            (1, self.constant),
            (1, lambda: code("(0.1 * {})", "Real(0.1 * {})", self.index(scope, size))),
        )
        if depth <= 0:
            return self.choose(*leaves)
        bulk = 0.5 * (scope.repeats * size < self.budget)
        return self.choose(
            (3, lambda: self.choose(*leaves)),
            (8, lambda: code("({} {} {})", None, inner(), self.random.choice("+-**"), inner())),
            (4, lambda: code("{}({})", None, self.random.choice(self.SMOOTH), inner())),
            (1, lambda: code("({} / (1 + square({})))", "({} / (Real(1) + square({})))", inner(), inner())),
            (1, lambda: self.either(scope, inner(), inner(), depth - 1)),
            (1, guarded),
            (0.5, lambda: code("fmax({}, {})", "largest(array({}, {}))", inner(), inner())),
            (2, lambda: self.call(scope, REAL, depth)),
            (bulk, lambda: code("mean({0})", "(total({0}) / Real({1}))", vector(), size)),
            (bulk, lambda: code("dot_product({}, {})", "total({} * {})", vector(), vector())),
            (bulk, lambda: code("log_sum_exp({})", None, vector())),
            (bulk / 2, lambda: code("max({})", "largest({})", vector())),
            (bulk, lambda: code("sum({})", "total({})", indexed(vector(), self.ragged(scope, size)))),
            (bulk, ragged_product),
            (0.7, lambda: self.by_routine(scope, depth)),
            (bulk, lambda: indexed(vector(), self.index(scope, size))),
        )

    def dominant(self, scope, size):
        return code("add_diag(sin({}), {})", "dominant({})", self.matrix(scope, size, size, 0), size + 1)

    def by_routine(self, scope, depth):
        """A real whose derivative is written out in the library, around a call to the host."""
        size = min(self.sizes[:2]) if scope.repeats > 15 else self.sizes[1]
        if scope.repeats * size**2 > 2 * self.budget:
            return None
        root = "solve_newton(system, [0]', {})[1]", "log1p_exp(sin({}))"
        return self.choose(
            (1, lambda: code("log_determinant({})", None, self.dominant(scope, size))),
            (
                1,
                lambda: code(
                    "sum({} \\ {})", "total(solve({}, {}))", self.dominant(scope, size), self.vector(scope, size, 0)
                ),
            ),
            (1, lambda: code(*root, self.real(scope, depth - 1))),
        )

    def named(self, scope, wanted):
        chosen = self.recent([each for each in scope.variables if each.type == wanted])
        return chosen and chosen.name

    def vector(self, scope, size, depth):
        def part():
            if not (chosen := self.recent(scope.of("vector", "reals", "matrix", "vectors"))):
                return None
            kind, shape = chosen.type[:2]
            along = self.random.randrange(len(shape))
            indices = [
                self.several(scope, size, n) if d == along else self.index(scope, n) for d, n in enumerate(shape)
            ]
            if kind == "vectors" and along == 1 and shape[1] == size:
                indices.pop()
            is_vector = kind == "vector" or (kind, along) in (("matrix", 0), ("vectors", 1))
            return code("{}" if is_vector else "to_vector({})", "{}", indexed(chosen.name, *indices))

        def inner(length=size):
            return self.vector(scope, length, depth - 1)

        def scalar():
            return self.real(scope, depth - 1)

        leaves = (8, lambda: self.named(scope, Type("vector", (size,)))), (4, part)
        repeated = 0.5, lambda: code("rep_vector({}, {})", "filled({}, {})", scalar(), size)
        if depth <= 0:
            return self.choose(*leaves, repeated)
        other = self.random.choice(self.sizes)
        cut = self.random.randint(0, size)
        return self.choose(
            *leaves,
            repeated,
            (4, lambda: code("({} {} {})", None, inner(), self.random.choice("+-"), inner())),
            (3, lambda: code("({} .* {})", "({} * {})", inner(), inner())),
            (4, lambda: code("({} {} {})", None, scalar(), self.random.choice("+-**"), inner())),
            (4, lambda: code("{}({})", None, self.random.choice(self.SMOOTH), inner())),
            (1, lambda: self.either(scope, inner(), inner(), 0)),
            (1, lambda: code("reverse({})", "{}[::-1]", inner())),
            (1, lambda: code("cumulative_sum({})", "np.cumsum({})", inner())),
            (0.5, lambda: code("softmax({0})", "exp({0} - log_sum_exp({0}))", inner())),
            (0 < cut < size, lambda: code("append_row({}, {})", "np.append({}, {})", inner(cut), inner(size - cut))),
            (size <= 4, lambda: code("([{}]')", "array({})", joined([scalar() for _ in range(size)]))),
            (2, lambda: self.call(scope, Type("vector", (size,)), depth)),
            (
                3 * (scope.repeats * size * other < self.budget),
                lambda: code("({} * {})", "({} @ {})", self.matrix(scope, size, other, depth - 1), inner(other)),
            ),
        )

    def matrix(self, scope, rows, columns, depth):
        def part():
            chosen = self.recent(scope.of("matrix"))
            return chosen and indexed(chosen.name, *map(self.several, [scope] * 2, (rows, columns), chosen.type.shape))

        def inner(m=rows, n=columns):
            return self.matrix(scope, m, n, depth - 1)

        def outer():
            factors = self.vector(scope, rows, depth - 1), self.vector(scope, columns, depth - 1)
            return code("({} * {}')", "np.outer({}, {})", *factors)

        middle = min(self.sizes)
        return self.choose(
            (10, lambda: self.named(scope, Type("matrix", (rows, columns)))),
            (1, part),
            (1, outer),
            (3 * (depth > 0), lambda: code("({}')", "{}.T", inner(columns, rows))),
            (2 * (depth > 0), lambda: code("({} - {} .* {})", "({} - {} * {})", inner(), inner(), inner())),
            (2 * (depth > 0), lambda: code("sin({})", None, inner())),
            (depth > 0, lambda: code("({} * {})", "({} @ {})", inner(rows, middle), inner(middle, columns))),
        )

    def of(self, scope, wanted, depth):
        kind, shape = wanted[:2]
        if kind == "int":
            return self.index(scope, wanted.high)
        if kind in ("real", "vector", "matrix"):
            return getattr(self, kind)(scope, *shape, depth)
        makers = {
            "reals": lambda: code("to_array_1d({})", "{}", self.vector(scope, shape[0], depth)),
            "ints": lambda: code("rep_array({}, {})", "filled({}, {})", self.index(scope, wanted.high), shape[0]),
            "vectors": lambda: code(
                "rep_array({}, {})", "np.tile({}, ({}, 1))", self.vector(scope, shape[1], depth), shape[0]
            ),
        }
        return self.choose((1, lambda: self.named(scope, wanted)), (1, makers[kind]))
