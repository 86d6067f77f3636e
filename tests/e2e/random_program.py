"""A random Stan program with its data, its points and a Python twin, all from a seed."""

import itertools
import math
from dataclasses import dataclass, field, replace
from random import Random

from random_expressions import REAL, Code, Expressions, Function, Scope, Type, Variable, code, indexed, joined


@dataclass
class Statement:
    head: Code
    body: list | None = None
    otherwise: list = field(default_factory=list)


def stan_text(statements, indent=""):
    text = ""
    for each in statements:
        text += indent + each.head.stan
        if each.body is not None:
            text += f" {{\n{stan_text(each.body, indent + '  ')}{indent}}}"
        if each.otherwise:
            text += f" else {{\n{stan_text(each.otherwise, indent + '  ')}{indent}}}"
        text += "\n"
    return text


def python_text(statements, indent=""):
    text = indent + "pass\n"
    for each in statements:
        text += indent + each.head.python + "\n"
        if each.body is not None:
            text += python_text(each.body, indent + " ")
        if each.otherwise:
            text += f"{indent}else:\n{python_text(each.otherwise, indent + ' ')}"
    return text


def line(stan, python, *parts):
    return Statement(code(stan + ";", python, *parts))


def assign(variable, value, *indices):
    if indices:
        return line("{0}[{2}] = {1}", "put({0}, {1}, {2})", variable.name, value, joined(indices))
    return line("{} = {}", "{} = copy({})", variable.name, value)


def branch(condition, body, otherwise=()):
    return Statement(code("if ({})", "if {}:", condition), body, list(otherwise))


def loop(index, first, last, body):
    return Statement(code("for ({} in {}:{})", "for {} in range({}, {} + 1):", index.name, first, last), body)


def root(variable):
    return variable.name.stan.split(".")[0]


def add_to_target(value):
    return line("target += {}", "target[0] += total({})", value)


class Statements(Expressions):
    """A maker of statements gives a list of them, and the variables that they declare."""

    def __init__(self, random, sizes):
        super().__init__(random, sizes)
        self.numbers = itertools.count(1)
        self.definitions = [Statement(Code("vector system(vector y, real a) { return exp(y) - 1 - exp(sin(a)); }", ""))]
        self.data_names = ()

    def fresh(self, type_, mutable=False):
        return Variable(code("{}{}", None, type_.kind[0], next(self.numbers)), type_, mutable)

    def counter(self, low, high):
        return self.fresh(Type("int", (), low, high))

    def any_type(self, scope):
        size, other = self.random.choice(self.sizes), self.random.choice(sorted(self.sizes)[:2])
        types = [REAL, Type("vector", (size,)), Type("reals", (size,)), Type("int", (), 1, size)]
        types += [Type("matrix", (size, other)), Type("vectors", (size, other)), Type("ints", (size,), 1, other)]
        [chosen] = self.random.choices(types, [6, 6, 1, 2, 1.5, 1, 0.7])
        return chosen if scope.repeats * math.prod(chosen.shape) < self.budget else REAL

    def declare(self, variable, value=None):
        value = value or Code("", f"filled(None, *{variable.type.shape})")
        stan = "{0} {1} = {2}" if value.stan else "{0} {1}"
        return line(stan, "{1} = copy({2})", variable.type.declaration(), variable.name, value)

    def declaration(self, scope):
        variable = self.fresh(self.any_type(scope), mutable=True)
        return [self.declare(variable, self.of(scope, variable.type, 2))], [variable]

    def inside(self, scope, *indices):
        repeats = math.prod(max(index.type.high - index.type.low + 1, 1) for index in indices)
        return replace(scope.plus(*indices), repeats=scope.repeats * repeats, in_loop=True)

    def filled_by_loop(self, scope):
        variable = self.fresh(self.any_type(scope), mutable=True)
        if not variable.type.shape:
            return None
        indices = [self.counter(1, size) for size in variable.type.shape]
        inner = self.inside(scope, *indices)
        value = self.index(inner, variable.type.high) if variable.type.kind == "ints" else self.real(inner, 2)
        statement = assign(variable, value, *(index.name for index in indices))
        for index in self.random.sample(indices, len(indices)):
            statement = loop(index, 1, index.type.high, [statement])
        return [self.declare(variable), statement], [variable]

    def recurrence(self, scope):
        size = self.random.choice(self.sizes)
        lag = self.random.randint(1, 2)
        if size <= lag or scope.repeats * size > self.budget:
            return None
        variable = self.fresh(Type(self.random.choice(["vector", "reals"]), (size,)), mutable=True)
        index = self.counter(lag + 1, size)
        inner = self.inside(scope, index)
        flip = "({1} - {0})" if self.random.random() < 0.25 else "{0}"

        def at(position):
            return code(flip, None, position, size + 1)

        value = self.real(inner, 2)
        for back in range(1, lag + 1):
            earlier = indexed(variable.name, at(code("({} - {})", None, index.name, back)))
            form = self.random.choice(["{} + tanh({}) * {}", "{} + {} * inv_logit({})"])
            value = code(form, None, value, earlier, self.real(inner, 0))
        starts = [assign(variable, self.real(scope, 1), at(first + 1)) for first in range(lag)]
        steps = loop(index, lag + 1, size, [assign(variable, value, at(index.name))])
        return [self.declare(variable), *starts, steps], [variable]

    def varying_local(self, scope):
        """An array whose size differs from one run to the next."""
        size = self.random.choice(self.sizes)
        if scope.repeats * size > self.budget:
            return None
        length, index, result = self.counter(1, size), self.counter(1, size), self.fresh(REAL, mutable=True)
        local = self.fresh(Type("vector"))
        reduction = self.random.choice([("log_sum_exp({})", None), ("dot_self({})", "total(square({}))")])
        return [
            self.declare(length, self.index(scope, size)),
            line("vector[{0}] {1}", "{1} = filled(None, {0})", length.name, local.name),
            loop(index, 1, length.name, [assign(local, self.real(self.inside(scope, index), 2), index.name)]),
            self.declare(result, code(*reduction, local.name)),
        ], [length, result]

    def tuple_declaration(self, scope):
        types = [self.any_type(scope), self.any_type(scope)]
        name = f"t{next(self.numbers)}"
        members = [Variable(Code(f"{name}.{k + 1}", f"{name}[{k}]"), types[k], True) for k in range(2)]

        def value(source):
            return code("({}, {})", "[copy({}), copy({})]", *(self.of(source, each, 1) for each in types))

        declared = joined([each.declaration() for each in types])
        statements = [line("tuple({0}) {1} = {2}", "{1} = {2}", declared, name, value(scope))]
        if self.random.random() < 0.5:
            statements.append(line("{} = {}", "{} = {}", name, value(scope.plus(*members))))
        return statements, members

    def assignment(self, scope):
        variable = self.recent([each for each in scope.variables if each.mutable])
        if not variable or scope.repeats * math.prod(variable.type.shape) > 10 * self.budget:
            return None
        kind, shape = variable.type[:2]
        indices, wanted = [], variable.type
        # Stan keeps a variable out of the indices by which it is assigned.
        others = replace(scope, variables=tuple(each for each in scope.variables if root(each) != root(variable)))
        form = self.random.random()
        if shape and (form < 0.65 or scope.repeats * math.prod(shape) > self.budget):
            indices = [self.element_index(others, size) for size in shape]
            wanted = Type("int", (), 1, variable.type.high) if kind == "ints" else REAL
        elif shape and kind != "ints" and form < 0.85:
            along = 1 if kind == "vectors" else 0
            length = self.random.choice([shape[along], self.random.randint(1, shape[along])])
            part = self.several(others, length, shape[along], distinct=True)
            indices = [part if d == along else self.index(others, size) for d, size in enumerate(shape)]
            wanted = Type("reals" if kind == "reals" else "vector", (length,))
        value = self.of(scope, wanted, 2)
        if wanted.kind not in ("real", "vector", "matrix"):
            return [assign(variable, value, *indices)], []
        symbol = self.random.choice(["", "", "", "+", "+", "-", "*" if wanted == REAL else "+"])
        if symbol == "*" or (scope.in_loop and self.random.random() < 0.5):
            value = code("sin({})", None, value)
        if not symbol:
            return [assign(variable, value, *indices)], []
        if indices:
            forms = "{0}[{3}] {1}= {2}", "accumulate({0}, '{1}', {2}, {3})"
            return [line(*forms, variable.name, symbol, value, joined(indices))], []
        return [line("{0} {1}= {2}", "{0} = {0} {1} {2}", variable.name, symbol, value)], []

    def fold(self, scope):
        if not (variable := self.recent([each for each in scope.of("real") if each.mutable])):
            return None
        form = self.random.choice([("log_sum_exp({})", "log_sum_exp(array({}))"), ("fmax({})", "largest(array({}))")])
        operands = self.random.sample([variable.name, self.real(scope, 1)], 2)
        return [assign(variable, code(*form, joined(operands)))], []

    def unpacking(self, scope):
        mutable = [
            each
            for each in scope.variables
            if each.mutable and scope.repeats * math.prod(each.type.shape) < self.budget
        ]
        first, second = self.recent(mutable), self.recent(mutable)
        if first == second:
            return None
        values = (
            self.of(scope, first.type, 1),
            first.name if first.type == second.type else self.of(scope, second.type, 1),
        )
        return [line("({}, {}) = ({}, {})", "{}, {} = copy({}), copy({})", first.name, second.name, *values)], []

    def for_loop(self, scope, depth):
        size = self.random.choice(self.sizes)
        if scope.repeats * size > self.budget / 2:
            return None
        first = self.random.choice([1, 1, 1, min(2, size)])
        index = self.counter(first, size)
        body = self.block(self.inside(scope, index), depth - 1)
        if self.random.random() < 0.7:
            return [loop(index, first, size, body)], []
        bounds = [self.counter(1, size), self.counter(1, size)]
        start = code("max({}, {})", None, bounds[0].name, first) if self.random.random() < 0.4 else first
        declarations = [self.declare(bound, self.index(scope, size)) for bound in bounds]
        return [*declarations, loop(index, start, bounds[1].name, body)], bounds

    def for_each(self, scope, depth):
        source = self.recent(list(scope.of("vector", "reals", "ints")))
        if not source or scope.repeats * source.type.shape[0] > self.budget / 2:
            return None
        element = self.fresh(source.type._replace(kind="int", shape=()) if source.type.kind == "ints" else REAL)
        inner = replace(scope.plus(element), repeats=scope.repeats * source.type.shape[0], in_loop=True)
        python = "for {0} in ({1}[k] for k in range({2})):"
        head = code("for ({0} in {1})", python, element.name, source.name, source.type.shape[0])
        return [Statement(head, self.block(inner, depth - 1))], []

    def while_loop(self, scope, depth):
        count = self.counter(1, self.random.choice(self.sizes))
        if scope.repeats * count.type.high > self.budget / 2:
            return None
        condition = code("({} < 2 || {})", "({} < 2 or {})", count.name, self.condition(scope, 1))
        head = code("while ({} < {} && {})", "while {} < {} and {}:", count.name, count.type.high, condition)
        body = [line("{} += 1", "{} += 1", count.name), *self.block(self.inside(scope, count), depth - 1)]
        return [self.declare(count, Code("0", "0")), Statement(head, body)], []

    def if_statement(self, scope, depth):
        condition, inner = self.condition(scope, 1), scope
        # An index that is valid only under its guard.
        index = self.recent([each for each in scope.of("int") if not each.mutable and each.type.low < each.type.high])
        if index and self.random.random() < 0.3:
            condition = code("{} > {}", None, index.name, index.type.low)
            lagged = Type("int", (), index.type.low, index.type.high - 1)
            inner = scope.plus(Variable(code("({} - 1)", None, index.name), lagged))
        otherwise = self.block(scope, depth - 1) if self.random.random() < 0.5 else []
        return [branch(condition, self.block(inner, depth - 1), otherwise)], []

    def jump(self, scope):
        statement = self.choose(
            (4 * scope.in_loop, lambda: line("{}", "{}", self.random.choice(["break", "continue"]))),
            (4 * bool(scope.result), lambda: self.returned(scope)),
            (0.1, lambda: False),
        )
        return ([branch(self.condition(scope, 1), [statement])], []) if statement else None

    def rejection(self, scope):
        condition = code("{} > 2.37", "Real(2.37) < {}", self.real(scope, 1))
        return [branch(condition, [line('reject("too large")', "raise RejectedError")])], []

    def returned(self, scope):
        return line("return {}", "return copy({})", self.of(scope, scope.result, 2))

    def density(self, scope):
        size = self.random.choice(self.sizes)
        wanted = Type("vector", (size,)) if scope.repeats * size < self.budget and self.random.random() < 0.4 else REAL

        def normal():
            scale = code("(0.5 + inv_logit({}))", "(Real(0.5) + inv_logit({}))", self.real(scope, 0))
            arguments = self.of(scope, wanted, 0), self.of(scope, wanted, 2), scale
            return code("normal_lpdf({} | {}, {})", "normal({}, {}, {})", *arguments)

        value = self.choose(
            (10, lambda: self.of(scope, wanted, 3)),
            (10, normal),
            (0.3, lambda: Code("sin(0.01 * target())", "sin(Real(0.01) * target[0])")),
        )
        return [add_to_target(value)], []

    def regression(self, scope):
        """A likelihood of rows of data, which the compiler may merge or reduce to sufficient statistics."""
        rows = self.sizes[-1]
        if scope.repeats * rows > self.budget:
            return None
        row = self.counter(1, rows)
        data = [each for each in scope.variables if each.name.stan in self.data_names]
        of_row = replace(self.inside(Scope(tuple(data)), row), repeats=self.budget)
        columns = {each.type.kind: each for each in data if each.type.shape[:1] == (rows,)}

        def datum():
            return self.real(of_row, self.random.choice([0, 0, 1]))

        def by_group():
            groups = self.random.choice([each for each in data if each.type.kind == "ints"])
            return indexed(self.vector(scope, groups.type.high, 0), indexed(groups.name, row.name))

        def product():
            coefficients = self.vector(scope, columns["matrix"].type.shape[1], 0)
            return code("({} * {})", "total({} * {})", indexed(columns["matrix"].name, row.name), coefficients)

        def term():
            return self.choose(
                (2, lambda: self.real(scope, 1)),
                (3, lambda: code("({} * {})", None, self.real(scope, 0), datum())),
                (2, by_group),
                (1, lambda: code("({} * {})", None, by_group(), datum())),
                (2, product),
                (0.5, lambda: self.real(Scope((Variable(by_group(), REAL),), scope.functions, rows), 2)),
                (0.5, lambda: code("sin({} * {})", None, by_group(), datum())),
            )

        mean = term()
        for _ in range(self.random.randint(0, 3)):
            mean = code("({} {} {})", None, mean, self.random.choice("++-"), term())
        scale = code("exp(sin({}))", None, self.choose((3, lambda: self.real(scope, 0)), (1, by_group), (1, datum)))
        form = self.random.choice(
            [
                ("normal_lpdf({0} | {1}, {2})", "normal({0}, {1}, {2})"),
                ("normal_lpdf({1} | {0}, {2})", "normal({1}, {0}, {2})"),
                ("{0} * {1} - square({1} - {0}) / {2}", None),
                ("{0} * {1} - log1p_exp({1}) + {2}", None),
            ]
        )
        statement = add_to_target(code(*form, indexed(columns["vector"].name, row.name), mean, scale))
        if self.random.random() < 0.2:
            statement = branch(self.condition(of_row, 0), [statement], [add_to_target(term())])
        return [loop(row, 1, rows, [statement])], []

    def partial_sums(self, scope):
        """reduce_sum, of a function that it defines."""
        size = self.random.choice(self.sizes)
        if scope.repeats * size > self.budget / 2:
            return None
        name = f"f{next(self.numbers)}"
        sliced, first, last = self.fresh(Type("reals", (size,))), self.counter(1, size), self.counter(1, size)
        shared = [self.fresh(REAL), self.fresh(self.any_type(scope))]
        index, result = self.counter(1, size), self.fresh(REAL, mutable=True)
        element = Variable(indexed(sliced.name, code("({} - {} + 1)", None, index.name, first.name)), REAL)
        inner = self.inside(Scope((*shared, element), repeats=scope.repeats), index)
        body, inner = self.statements(replace(inner, in_loop=False), 1, self.random.randint(0, 2))
        body.append(line("{0} += {1}", "{0} = {0} + {1}", result.name, self.real(inner, 2)))
        total = [self.declare(result, Code("0", "Real(0)")), loop(index, first.name, last.name, body)]
        self.define(name, REAL, [sliced, first, last, *shared], [*total, line("return {}", "return {}", result.name)])
        arguments = self.of(scope, sliced.type, 1), size, joined([self.of(scope, each.type, 1) for each in shared])
        return [add_to_target(code("reduce_sum({0}, {1}, 1, {3})", "{0}({1}, 1, {2}, {3})", name, *arguments))], []

    def log_density_call(self, scope):
        if scope.repeats > 100:
            return None
        name, parameters = f"f{next(self.numbers)}_lp", [self.fresh(REAL), self.fresh(self.any_type(scope))]
        inner = Scope(tuple(parameters), repeats=12 * scope.repeats, has_target=True, result=REAL)
        body, inner = self.statements(inner, 1, self.random.randint(1, 2))
        self.define(name, REAL, parameters, [*body, *self.density(inner)[0], self.returned(inner)])
        value = code("{}({})", None, name, joined([self.of(scope, each.type, 1) for each in parameters]))
        result = self.fresh(REAL, mutable=True)
        return [self.declare(result, value)], [result]

    def statements(self, scope, depth, count):
        statements = []
        for _ in range(count):
            new, variables = self.statement(scope, depth)
            statements += new
            scope = scope.plus(*variables)
        return statements, scope

    def statement(self, scope, depth):
        nests = depth > 0
        return self.choose(
            (4, lambda: self.declaration(scope)),
            (1.5, lambda: self.filled_by_loop(scope)),
            (0.7, lambda: self.recurrence(scope)),
            (0.4, lambda: self.varying_local(scope)),
            (0.4, lambda: self.tuple_declaration(scope)),
            (12 if scope.in_loop else 4, lambda: self.assignment(scope)),
            (1.5 * scope.in_loop, lambda: self.fold(scope)),
            (0.4, lambda: self.unpacking(scope)),
            (5 * nests, lambda: self.for_loop(scope, depth)),
            (0.7 * nests, lambda: self.for_each(scope, depth)),
            (nests, lambda: self.while_loop(scope, depth)),
            (3 * nests, lambda: self.if_statement(scope, depth)),
            (1.2, lambda: self.jump(scope)),
            (3 * scope.has_target, lambda: self.density(scope)),
            (1.2 * (scope.has_target and not scope.result), lambda: self.regression(scope)),
            (0.3 * scope.has_target * nests, lambda: self.partial_sums(scope)),
            (0.3 * scope.has_target * nests, lambda: self.log_density_call(scope)),
            (0.15 * scope.has_target, lambda: self.rejection(scope)),
        )

    def block(self, scope, depth):
        statements, inner = self.statements(scope, depth, self.random.randint(1, 3))
        if inner != scope:
            statements += (self.assignment(inner) or ([], []))[0]
            statements += self.density(inner)[0] if scope.has_target else []
        return statements

    def define(self, name, result, parameters, body):
        listed = joined([code("{0} {1}", "{1}", each.type.unsized(), each.name) for each in parameters])
        self.definitions.append(Statement(code("{0} {1}({2})", "def {1}({2}):", result.unsized(), name, listed), body))

    def function(self, functions):
        result = self.random.choice([REAL, REAL, Type("vector", (self.random.choice(self.sizes),))])
        levels = self.counter(1, 3)
        parameters = [self.fresh(REAL), *(self.fresh(self.any_type(Scope())) for _ in range(2)), levels]
        function = Function(f"f{next(self.numbers)}", result, tuple(each.type for each in parameters))
        scope = Scope(tuple(parameters), functions, repeats=12, result=result)
        body, scope = self.statements(scope, 2, self.random.randint(1, 4))
        if self.random.random() < 0.25:
            arguments = [self.of(scope, each.type, 1) for each in parameters[:-1]]
            deeper = self.fresh(result, mutable=True)
            call = code("sin({}({}, {} - 1))", None, function.name, joined(arguments), levels.name)
            recursion = branch(code("{} > 1", None, levels.name), [assign(deeper, call)])
            body += [self.declare(deeper, self.of(scope, result, 0)), recursion]
            scope = scope.plus(deeper, deeper)
        self.define(function.name, result, parameters, [*body, self.returned(scope)])
        return function

    def uses(self, scope):
        """Terms through which most variables reach the target, each element with a weight of its own."""
        for variable in scope.of("real", "vector", "reals", "matrix", "vectors"):
            if variable.mutable and self.random.random() < 0.8:
                indices = [self.counter(1, size) for size in variable.type.shape]
                names = [index.name for index in indices]
                weight = code("(1 + 0.1 * {})", "Real(1 + 0.1 * {})", names[0] if names else 1)
                value = indexed(variable.name, *names) if names else variable.name
                statement = add_to_target(code("{} * {}", None, weight, value))
                for index in indices:
                    statement = loop(index, 1, index.type.high, [statement])
                yield statement


class Program:
    def __init__(self, seed, rows=None):
        random = Random(seed)
        # Around the widths of SIMD and of unrolling, and long enough for rows to be merged.
        small, middle = random.randint(1, 4), random.randint(3, 9)
        [large] = random.choices([8, 13, 16, 33, 70, 150, 700], [2, 2, 2, 2, 4, 4, 1])
        large = rows or large
        maker = Statements(random, [small, middle, large, large])
        maker.risk = 0.03 if seed % 5 == 4 else 0
        functions = ()
        for _ in range(random.randint(0, 2)):
            functions += (maker.function(functions),)

        data_types = [REAL, Type("vector", (large,)), Type("matrix", (large, small)), Type("vector", (middle,))]
        data_types += [Type("ints", (large,), 1, small), Type("ints", (large,), 1, middle), Type("int", (), 1, middle)]
        data = [maker.fresh(each) for each in data_types]
        levels = [round(random.gauss(0, 1), 3) for _ in range(random.choice([2, 1000]))]
        self.data = {each.name.stan: self.values(random, levels, each.type, each.type.shape) for each in data}
        maker.data_names = tuple(self.data)
        parameter_types = [REAL, Type("vector", (small,)), Type("vector", (middle,)), REAL]
        parameter_types.append(random.choice([Type("vector", (large,)), Type("matrix", (middle, small)), REAL]))
        parameters = [maker.fresh(each) for each in parameter_types]
        size = sum(math.prod(each.shape) for each in parameter_types)
        self.points = [[random.gauss(0, scale) for _ in range(size)] for scale in (0.5, 1, 1)]

        def sealed(scope):
            return replace(scope, variables=tuple(replace(each, mutable=False) for each in scope.variables))

        transformed, scope = maker.statements(Scope(tuple(data), functions), 2, random.choice([0, 0, 3]))
        scope = replace(sealed(scope).plus(*parameters), has_target=True)
        model, scope = maker.statements(scope, 3, random.randint(3, 9))
        taken = [Code("", f"take(*{each.type.shape})") for each in parameters]
        blocks = {
            "functions": maker.definitions,
            "data": [line("{} {}", "pass", each.type.declaration(), each.name) for each in data],
            "transformed data": transformed,
            "parameters": list(map(maker.declare, parameters, taken)),
            "model": [*model, *maker.uses(scope), *maker.density(scope)[0]],
        }
        self.blocks = [Statement(Code(name, "if True:"), body) for name, body in blocks.items()]

    @classmethod
    def values(cls, random, levels, type_, shape):
        if shape:
            return [cls.values(random, levels, type_, shape[1:]) for _ in range(shape[0])]
        return random.randint(type_.low, type_.high) if type_.high else random.choice(levels)

    def stan(self):
        return stan_text(self.blocks)

    def python(self):
        return python_text(self.blocks)
