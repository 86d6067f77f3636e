"""From UFL's tensor expressions on the reference cell to a scalar graph."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from stanchion import _native
from stanchion._finite_elements import Array, basix, ufl
from stanchion._native import Terminal
from stanchion.errors import DataError
from stanchion.fem.elements import lagrange, tabulate
from stanchion.fem.spaces import FunctionSpace
from stanchion.fem.vectors import Vector
from stanchion.mesh import Mesh

nodes = ufl.classes

# UFL's classes, and the graph's operations for them.
_OPERATIONS = {
    **{name: name.lower() for name in ("Abs", "Sqrt", "Exp", "Sin", "Cos", "Tan", "Sinh", "Cosh", "Tanh", "Erf")},
    **{name: name.lower() for name in ("Asin", "Acos", "Atan", "Atan2")},
    "Sum": "add",
    "Product": "multiply",
    "Power": "pow",
    "Ln": "log",
    "LT": "less",
    "LE": "at_most",
    "EQ": "equal",
    "AndCondition": "and",
    "OrCondition": "or",
    "NotCondition": "not",
    "Conditional": "select",
}
_MODIFIERS = (nodes.Restricted, nodes.ReferenceGrad, nodes.ReferenceValue)


def refuse(expression: Any) -> DataError:
    return DataError(f"UFL's {type(expression).__name__} is not supported in a form or an expression")


class Inputs:
    """The functions and constants of a form or an expression."""

    def __init__(self, mesh: Mesh, coefficients: Sequence[Any], constants: Sequence[Any]) -> None:
        for coefficient in coefficients:
            if not isinstance(getattr(coefficient, "x", None), Vector):
                raise DataError(f"the coefficient {coefficient} has no values: make it with stanchion.fem.Function")
            if coefficient.function_space.mesh is not mesh:
                raise DataError(f"the function {coefficient} is on another mesh: interpolate it first")
        for constant in constants:
            if not hasattr(constant, "value"):
                raise DataError(f"the constant {constant} has no value: make it with stanchion.fem.Constant")
        self.mesh = mesh
        self.coefficients = list(coefficients)
        self.constants = list(constants)
        self.spaces = [coefficient.function_space._native for coefficient in coefficients]
        self.starts = np.cumsum([0, *(constant.value.size for constant in constants)]).tolist()

    def values(self) -> tuple[list[_native.SparseVector], list[float]]:
        self.mesh._moved()
        numbers = [number for constant in self.constants for number in constant.value.ravel().tolist()]
        return [coefficient.x._current() for coefficient in self.coefficients], numbers


class Translator:
    """Each expression becomes an array of nodes, whose axes are its shape and then its free indices.

    `points` has reference points for each variant of the tables, and `facets` the facet of each variant, if any.
    """

    def __init__(self, inputs: Inputs, points: Array, facets: Array | None = None) -> None:
        self.graph = _native.Graph()
        self._inputs = inputs
        self._cell = inputs.mesh.basix_cell()
        self._points = points
        self._facets = facets
        self._tables: dict[tuple[int, tuple[int, ...]], int] = {}

    def translate(self, root: Any) -> Array:
        done: dict[int, Array] = {}
        waiting = [root]
        while waiting:
            expression = waiting[-1]
            if id(expression) in done:
                waiting.pop()
            elif expression._ufl_is_terminal_ or isinstance(expression, _MODIFIERS):
                done[id(expression)] = self._terminal(expression)
            else:
                operands = [e for e in expression.ufl_operands if not isinstance(e, nodes.MultiIndex | nodes.Label)]
                if missing := [e for e in operands if id(e) not in done]:
                    waiting += missing
                else:
                    done[id(expression)] = self._operator(expression, operands, [done[id(e)] for e in operands])
        return done[id(root)]

    def _apply(self, operation: str, *operands: Array) -> Array:
        arrays = np.broadcast_arrays(*operands)
        return np.reshape(self.graph.apply(operation, [array.ravel().tolist() for array in arrays]), arrays[0].shape)

    def _literals(self, values: Any) -> Array:
        return np.reshape([self.graph.literal(value) for value in np.ravel(values).tolist()], np.shape(values))

    def _operator(self, expression: Any, operands: list[Any], values: list[Array]) -> Array:
        kind = type(expression).__name__
        if kind in ("Indexed", "ComponentTensor", "IndexSum"):
            return self._reindex(expression, values[0])
        if kind == "ListTensor":
            return np.stack(values)
        if kind in ("Variable", "Conj", "Real"):
            return values[0]
        if not isinstance(expression, nodes.Condition):
            values = [_align(value, operand, expression) for value, operand in zip(values, operands, strict=True)]
        if kind in _OPERATIONS:
            return self._apply(_OPERATIONS[kind], *values)
        if kind == "Division":
            if values[0].size == values[1].size:
                return self._apply("divide", *values)
            return self._apply("multiply", values[0], self._apply("divide", self._literals(1), values[1]))
        if kind in ("GT", "GE"):
            return self._apply("less" if kind == "GT" else "at_most", *reversed(values))
        if kind == "NE":
            return self._apply("not", self._apply("equal", *values))
        if kind in ("MinValue", "MaxValue"):
            return self._apply("select", self._apply("less", *values), *values[:: 1 if kind == "MinValue" else -1])
        raise refuse(expression)

    def _reindex(self, expression: Any, value: Array) -> Array:
        operand, indices = expression.ufl_operands
        free = list(operand.ufl_free_indices)
        named = [index.count() for index in indices if isinstance(index, nodes.Index)]
        if isinstance(expression, nodes.IndexSum):
            terms = np.moveaxis(value, len(operand.ufl_shape) + free.index(named[0]), 0)
            return np.asarray(reduce(lambda total, term: self._apply("add", total, term), terms))
        if isinstance(expression, nodes.ComponentTensor):
            return value.transpose([free.index(index) for index in (*named, *expression.ufl_free_indices)])
        value = value[(*(slice(None) if isinstance(index, nodes.Index) else int(index) for index in indices), ...)]
        result = list(expression.ufl_free_indices)
        return np.asarray(np.einsum(value, [result.index(index) for index in named + free], list(range(len(result)))))

    def _table(self, scalar: Any, axes: tuple[int, ...]) -> int:
        key = (id(scalar), tuple(sorted(axes)))
        if key not in self._tables:
            self._tables[key] = self.graph.add_table(tabulate(scalar, self._points, axes))
        return self._tables[key]

    def _terminal(self, expression: Any) -> Array:
        shape = expression.ufl_shape
        terminal, side, order = expression, 0, 0
        while isinstance(terminal, _MODIFIERS):
            side |= isinstance(terminal, nodes.NegativeRestricted)
            order += isinstance(terminal, nodes.ReferenceGrad)
            terminal = terminal.ufl_operands[0]
        if isinstance(terminal, nodes.Jacobian):
            order += 1
        elif not isinstance(terminal, nodes.FormArgument | nodes.SpatialCoordinate):
            if order > 0:
                raise refuse(expression)
            return self._other_terminal(terminal, side)

        space: FunctionSpace | None = None
        kind, source = Terminal.COORDINATE, 0
        if isinstance(terminal, nodes.Argument):
            kind, source, space = Terminal.ARGUMENT, terminal.number(), terminal.ufl_function_space()
        elif isinstance(terminal, nodes.Coefficient):
            source = self._inputs.coefficients.index(terminal)
            kind, space = Terminal.COEFFICIENT, self._inputs.coefficients[source].function_space
        axes_shape = shape[len(shape) - order :]
        result = []
        for own in range(int(np.prod(shape[: len(shape) - order]))):
            component = own + (space._first_component if space else 0)
            scalar = space._fields[space._find_component(component)[0]].scalar if space else lagrange(self._cell)
            for axes in np.ndindex(axes_shape):
                result.append(self.graph.terminal(kind, source, component, side, self._table(scalar, axes)))
        return np.reshape(result, shape)

    def _other_terminal(self, terminal: Any, side: int) -> Array:
        shape = terminal.ufl_shape
        if isinstance(terminal, nodes.Zero):
            return self._literals(np.zeros(shape + terminal.ufl_index_dimensions))
        if isinstance(terminal, nodes.RealValue):
            return self._literals(float(terminal))
        if isinstance(terminal, nodes.Identity | nodes.PermutationSymbol):
            return self._literals(np.reshape([float(terminal[index]) for index in np.ndindex(shape)], shape))
        if isinstance(terminal, nodes.Constant):
            number = self._inputs.constants.index(terminal)
            places = range(*self._inputs.starts[number : number + 2])
            return np.reshape([self.graph.terminal(Terminal.CONSTANT, place, 0, 0, -1) for place in places], shape)
        # The kernel applies the weight, and only the size of a determinant matters.
        if isinstance(terminal, nodes.QuadratureWeight | nodes.CellOrientation):
            return self._literals(1)
        if isinstance(terminal, nodes.ReferenceCellVolume):
            return self._literals(basix.cell.volume(self._cell))
        if isinstance(terminal, nodes.ReferenceFacetVolume):
            return self._literals(basix.cell.facet_reference_volumes(self._cell)[0])
        if self._facets is None and isinstance(terminal, nodes.GeometricFacetQuantity):
            raise DataError("a facet's normal or size has a value only in an integral over facets")
        if (weights := self._corner_weights(terminal)) is not None:
            tables = [self.graph.add_table(np.ascontiguousarray(row[:, None])) for row in np.moveaxis(weights, 1, 0)]
            found = [self.graph.terminal(Terminal.COORDINATE, 0, d, side, t) for t in tables for d in range(shape[-1])]
            return np.reshape(found, shape)
        values = self._reference_values(terminal)
        columns = np.moveaxis(values.reshape(*values.shape[:2], -1, 1), 2, 0)
        tables = [self.graph.add_table(np.ascontiguousarray(column)) for column in columns]
        return np.reshape([self.graph.terminal(Terminal.REFERENCE, 0, 0, side, table) for table in tables], shape)

    def _corner_weights(self, terminal: Any) -> Array | None:
        """For quantities that are sums over a cell's vertices: the weights by variant, row and vertex."""
        topology = basix.topology(self._cell)
        corners = np.eye(len(topology[0]))
        edges = np.array([corners[end] - corners[start] for start, end in topology[1]])
        if isinstance(terminal, nodes.CellOrigin):
            return corners[None, :1]
        if isinstance(terminal, nodes.CellVertices):
            return corners[None]
        if isinstance(terminal, nodes.CellEdgeVectors):
            return edges[None]
        if isinstance(terminal, nodes.FacetEdgeVectors):
            own = np.array([parts[1] for parts in basix.cell.sub_entity_connectivity(self._cell)[2]])
            return np.asarray(edges[own[self._facets]])
        return None

    def _reference_values(self, terminal: Any) -> Array:
        """By variant and point."""
        if isinstance(terminal, nodes.CellCoordinate):
            return self._points
        if isinstance(terminal, nodes.ReferenceNormal):
            return np.asarray(basix.cell.facet_outward_normals(self._cell)[self._facets, None])
        if isinstance(terminal, nodes.CellFacetJacobian):
            return np.asarray(basix.cell.facet_jacobians(self._cell)[self._facets, None])
        raise refuse(terminal)


def _align(value: Array, operand: Any, result: Any) -> Array:
    """Gives an operand an axis for each free index of the result."""
    if isinstance(operand, nodes.Condition):
        return value
    own = dict(zip(operand.ufl_free_indices, operand.ufl_index_dimensions, strict=True))
    return value.reshape(operand.ufl_shape + tuple(own.get(index, 1) for index in result.ufl_free_indices))
