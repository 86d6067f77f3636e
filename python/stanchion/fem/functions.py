"""Constants, functions and expressions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from ufl.algorithms import analysis
from ufl.algorithms.apply_algebra_lowering import apply_algebra_lowering
from ufl.algorithms.apply_derivatives import apply_derivatives
from ufl.algorithms.apply_function_pullbacks import apply_function_pullbacks
from ufl.algorithms.apply_geometry_lowering import apply_geometry_lowering
from ufl.algorithms.remove_complex_nodes import remove_complex_nodes

from stanchion import _native
from stanchion._finite_elements import Array, as_points, ufl
from stanchion.errors import DataError
from stanchion.fem.spaces import FunctionSpace
from stanchion.fem.translation import Inputs, Translator
from stanchion.fem.vectors import Vector, changing
from stanchion.mesh import Mesh, _numbers
from stanchion.sparse import _reals


def check_dtype(dtype: DTypeLike | None, mesh: Mesh) -> None:
    if dtype is not None and np.dtype(dtype) != mesh.dtype:
        raise DataError(f"the type {np.dtype(dtype)} is not supported on a mesh of {mesh.dtype}")


class Constant(ufl.Constant):
    """A value that can change without a form being compiled again."""

    def __init__(self, domain: Any, c: ArrayLike) -> None:
        self._value = _reals(c, "a constant").reshape(np.shape(c)).copy()
        super().__init__(domain, self._value.shape)

    @property
    def value(self) -> Array:
        return self._value

    @value.setter
    def value(self, v: ArrayLike) -> None:
        np.copyto(self._value, v)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._value.dtype

    def __float__(self) -> float:
        return float(self._value)


class Expression:
    """A UFL expression at the reference points X of each cell."""

    def __init__(self, e: Any, X: ArrayLike, comm: Any = None, *, dtype: DTypeLike | None = None) -> None:
        self.ufl_expression = ufl.as_ufl(e)
        if self.ufl_expression.ufl_free_indices or analysis.extract_arguments(self.ufl_expression):
            raise DataError("an Expression with a test or trial function or a free index is not supported")
        self.value_shape = self.ufl_expression.ufl_shape
        self.value_size = int(np.prod(self.value_shape))
        self._points = np.atleast_2d(_reals(X, "the points"))
        self._compiled: tuple[Inputs, _native.Evaluator] | None = None

    def X(self) -> Array:
        return self._points

    def eval(self, mesh: Mesh, entities: ArrayLike, values: Array | None = None) -> Array:
        """By cell, point and component."""
        if np.ndim(entities) != 1:
            raise DataError("an Expression on facets is not supported: give a list of cells")
        inputs, evaluator = self._compile(mesh)
        result = evaluator.evaluate(inputs.values(), _numbers(entities, "cells"))
        if values is None:
            values = np.empty((np.size(entities), len(self._points), *self.value_shape), dtype=mesh.dtype)
        values[...] = result.reshape(values.shape)
        return values

    def _compile(self, mesh: Mesh) -> tuple[Inputs, _native.Evaluator]:
        if self._compiled and self._compiled[0].mesh is mesh:
            return self._compiled
        e = self.ufl_expression
        if self._points.shape[1:] != (mesh.topology.dim,):
            raise DataError(
                f"reference points need {mesh.topology.dim} coordinates, not the shape {self._points.shape}"
            )
        inputs = Inputs(mesh, analysis.extract_coefficients(e), analysis.extract_constants(e))
        e = apply_function_pullbacks(apply_derivatives(apply_algebra_lowering(e)))
        for _ in range(2):  # Derivatives bring new geometry with them.
            e = apply_derivatives(apply_geometry_lowering(e, (ufl.classes.Jacobian, ufl.classes.CellCoordinate)))
        translator = Translator(inputs, self._points[None])
        components = translator.translate(remove_complex_nodes(e)).ravel().tolist()
        evaluator = _native.Evaluator(
            mesh._on_device, inputs.spaces, inputs.starts[-1], translator.graph, components, len(self._points)
        )
        self._compiled = inputs, evaluator
        return self._compiled


class Function(ufl.Coefficient):
    """A member of a function space. Its dofs are `x.array`; a sub-function shares those of the whole."""

    def __init__(
        self, V: FunctionSpace, x: Vector | None = None, name: str | None = None, dtype: DTypeLike | None = None
    ) -> None:
        check_dtype(dtype, V.mesh)
        if x is None and V is not V._whole:
            raise DataError("a function needs a space of its own: collapse the subspace")
        if x is not None and (x.size != V._size or x._device is not V.mesh._device):
            raise DataError(f"a vector of {x.size} elements does not fit {V._size} dofs on {V.mesh.device}")
        super().__init__(V)
        self.function_space = V
        self.x = x or Vector(V.mesh, V._size)
        self.name = "f" if name is None else name
        self.dtype = V.mesh.dtype

    def __str__(self) -> str:
        return self.name

    def copy(self) -> "Function":
        result = Function(self.function_space, Vector(self.function_space.mesh, self.x.size), self.name)
        result.x.array[:] = self.x.array
        return result

    def sub(self, i: int) -> "Function":
        return Function(self.function_space.sub(i), self.x, f"{self.name}_{i}")

    def split(self) -> tuple["Function", ...]:
        return tuple(self.sub(i) for i in range(self.function_space.num_sub_spaces))

    def collapse(self) -> "Function":
        space, (dofs,) = self.function_space.collapse()
        result = Function(space, name=self.name)
        result.x.array[:] = self.x.array[dofs]
        return result

    def eval(self, x: ArrayLike, cells: ArrayLike | None = None) -> Array:
        """A row of values for each point, or one row for one point. Without `cells`, it finds them."""
        if np.size(x) == 0:
            return np.empty((0, self.function_space.value_size), dtype=self.dtype)
        points = as_points(x)
        inside: Any = slice(None)
        if cells is not None and np.size(cells) == len(points):
            inside = np.ravel(cells) >= 0  # Others get zeros.
            cells = np.ravel(cells)[inside]
        dofs, weights = self.function_space.evaluation_rows(np.atleast_2d(x)[inside], cells)
        values = np.zeros((len(points), dofs.shape[1]), dtype=self.dtype)
        values[inside] = (self.x.array[dofs] * weights).sum(axis=2)
        return values[0] if len(points) == 1 else values

    def interpolate(
        self, u0: "Callable[[Array], ArrayLike] | Expression | Function", cells0: ArrayLike | None = None
    ) -> None:
        """From a Python function of points, an Expression, any UFL expression, or a function on any mesh."""
        cells = None if cells0 is None else _numbers(cells0, "cells")
        if isinstance(u0, Function) and u0.function_space.mesh is not self.function_space.mesh:
            self._interpolate_points(lambda x: u0.eval(x.T).T, cells)
        elif isinstance(u0, Expression | ufl.classes.Expr):
            self._interpolate_expression(u0, cells)
        else:
            self._interpolate_points(u0, cells)

    def _interpolate_points(self, function: Callable[[Array], ArrayLike], cells: Array | None) -> None:
        space = self.function_space
        first = 0
        for part in space._parts:
            nodes = space._all_nodes(part)
            points = space._node_points(part)
            if cells is not None:
                space.mesh.topology._vertices(space.mesh.topology.dim, cells)  # Refuses numbers that are no cells.
                nodes = np.unique(space._cell_nodes(part)[cells])
                points = points[nodes]
            values = _reals(function(np.ascontiguousarray(points.T)), "the interpolated values")
            if values.size != space.value_size * len(nodes) or values.shape[-1] != len(nodes) > 1:
                raise DataError(f"the values must have the shape {(space.value_size, len(nodes))}, not {values.shape}")
            own = values.reshape(space.value_size, -1)[first : first + part.components]
            self.x.array[space._dofs_at(part, nodes)] = own.T
            first += part.components

    def _interpolate_expression(self, source: Any, cells: Array | None) -> None:
        space, mesh = self.function_space, self.function_space.mesh
        shape = source.value_shape if isinstance(source, Expression) else source.ufl_shape
        if np.prod(shape) != space.value_size:
            raise DataError(f"values of the shape {shape} do not fit a function of the shape {self.ufl_shape}")
        if cells is None:
            cells = mesh.topology._all(mesh.topology.dim)
        if len(space._parts) > 1:
            # Each field has its own points. The source may depend on this function.
            whole = source.ufl_expression if isinstance(source, Expression) else source
            components = [whole[index] for index in np.ndindex(shape)]
            result = self.copy()
            for part in result.split():
                size = part.function_space.value_size
                part._interpolate_expression(ufl.as_vector(components[:size]), cells)
                del components[:size]
            self.x.array[:] = result.x.array
            return
        field, first, _ = space._parts[0]
        points = space._fields[field].scalar.points
        expression = source if isinstance(source, Expression) else Expression(source, points)
        if expression.X().shape != points.shape or not np.allclose(expression.X(), points, atol=1e-6):
            raise DataError("the Expression must be made with the space's element.interpolation_points")
        inputs, evaluator = expression._compile(mesh)
        with changing(self.x, mesh, space._size) as values:
            evaluator.interpolate(inputs.values(), cells, space._native, field, first, values)
