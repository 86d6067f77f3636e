"""Turns a problem and its observations into a function that Stan can call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stanchion import _native
from stanchion._finite_elements import Array, ufl
from stanchion.errors import DataError
from stanchion.fem import Constant, Form, Function, FunctionSpace, LinearProblem, NonlinearProblem
from stanchion.fem.forms import form_of_rank
from stanchion.pde.adjoint_forms import differentiate, in_terms_of, weighted_sum, with_fixed_quadrature
from stanchion.stan.external import External

Variable = Function | Constant


class Observations(External):
    """Made by `observe`, for the `functions` of a Model."""

    def __init__(
        self, native: _native.External, argument_shapes: list[tuple[int, ...]], shape: tuple[int, ...]
    ) -> None:
        self._native = native
        self.argument_shapes = argument_shapes
        self.shape = shape

    def __repr__(self) -> str:
        return f"<stanchion.pde.Observations from {', '.join(map(str, self.argument_shapes))} to {self.shape}>"


def _storage(variable: Variable) -> object:
    """A function and its sub-functions are one variable."""
    return variable.x if isinstance(variable, Function) else variable


def _values(variable: Variable) -> Array:
    """A function has a row for each node."""
    if isinstance(variable, Constant):
        return variable.value
    space = variable.function_space._whole
    return variable.x.array.reshape((-1, *space.value_shape) if space._counts_nodes else -1)


class _Wiring:
    """Numbers the functions and constants, and copies their present values."""

    def __init__(self, native: _native.ObservedProblem) -> None:
        self._native = native
        self._known: dict[int, tuple[int, Variable]] = {}

    def number(self, variable: Variable) -> int:
        key = id(_storage(variable))
        if key not in self._known:
            self._known[key] = len(self._known), variable
            self._native.add_variable(isinstance(variable, Function), _values(variable).astype(float).ravel())
        return self._known[key][0]

    def knows(self, variable: Variable) -> bool:
        return id(_storage(variable)) in self._known

    def wire(self, form: Any) -> _native.Wired:
        if isinstance(form, ufl.Form) and form.empty():
            return _native.Wired()
        compiled = form if isinstance(form, Form) else Form(form)
        numbers = [list(map(self.number, inputs)) for inputs in (compiled.coefficients, compiled.constants)]
        return _native.Wired(compiled._native, *numbers)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _check_parameters(problem: LinearProblem | NonlinearProblem, parameters: Sequence[Any]) -> None:
    for k, parameter in enumerate(parameters):
        if not isinstance(parameter, Variable):
            raise TypeError(f"parameters[{k}] must be a fem.Function or a fem.Constant, not {type(parameter).__name__}")
        if any(_storage(other) is _storage(parameter) for other in parameters[:k]):
            raise DataError(f"parameters[{k}] is listed twice")
        if _storage(parameter) is problem.u.x:
            raise DataError(f"parameters[{k}] is the problem's solution")
        if isinstance(parameter, Function) and parameter.function_space is not parameter.function_space._whole:
            raise DataError(f"parameters[{k}] is part of a function: give the whole")


def _observe_points(native: _native.ObservedProblem, space: FunctionSpace, points: ArrayLike) -> tuple[int, ...]:
    given = np.asarray(points, dtype=float)
    dofs, weights = space.evaluation_rows(given.reshape(-1, 1) if space.mesh.geometry.dim == given.ndim == 1 else given)
    native.set_rows(dofs.shape[-1], dofs.ravel(), weights.ravel())
    return (len(dofs), *space.value_shape)


def observe(
    problem: LinearProblem | NonlinearProblem,
    parameters: Variable | Sequence[Variable],
    *,
    points: ArrayLike | None = None,
    functionals: Any = (),
    tolerance: float = 1e-12,
    threads: int = 1,
) -> Observations:
    """The solution's values at `points`, and then the `functionals`, as a function of the `parameters`.

    Each parameter is one argument of the Stan function. With neither points nor functionals, the result is the
    solution's dofs. All other functions and constants, and Newton's first guess, keep the values that they have now.
    `tolerance` is the relative residual of each solve, and `threads` the number for each on a CPU.
    """
    if not isinstance(problem, LinearProblem | NonlinearProblem):
        raise TypeError(
            f"the problem must be a fem.LinearProblem or a fem.NonlinearProblem, not {type(problem).__name__}"
        )
    if not 0 < tolerance < 1 or threads < 1:
        raise DataError("the tolerance must be between 0 and 1, and the number of threads at least 1")
    parameters = _listed(parameters)
    _check_parameters(problem, parameters)
    space = problem.u.function_space
    mesh = space.mesh
    compiled = [form_of_rank(form, 0, "a functional") for form in _listed(functionals)]
    if any(form.mesh is not mesh for form in compiled):
        raise DataError("a functional is on another mesh than the problem")
    native = _native.ObservedProblem(problem._native, mesh._moved(), mesh.device, threads, tolerance)
    wiring = _Wiring(native)
    wholes = {id(parameter.x): parameter for parameter in parameters if isinstance(parameter, Function)}

    # A linear problem's forms may hold its u as data, such as the last time step.
    u, multiplier = problem.u.copy(), Function(space)
    with_solution = {**wholes, id(problem.u.x): u}
    if isinstance(problem, LinearProblem):
        a, load = (in_terms_of(with_fixed_quadrature(form), wholes) for form in (problem.a, problem.L))
        residual = ufl.action(a, u) if load.empty() else ufl.action(a, u) - load
        native.set_forms(True, wiring.wire(problem.a), wiring.wire(problem.L))
    else:
        residual = in_terms_of(with_fixed_quadrature(problem.F), with_solution)
        native.set_forms(False, wiring.wire(differentiate(residual, u)), wiring.wire(residual))
    native.boundary_values = [wiring.number(bc.g) for bc in problem.bcs]
    observed = [in_terms_of(with_fixed_quadrature(form), with_solution) for form in compiled]
    native.functionals = list(map(wiring.wire, observed))
    for k, parameter in enumerate(parameters):
        if not wiring.knows(parameter):
            raise DataError(f"parameters[{k}] is in none of the problem's forms, conditions and functionals")

    seeds = Constant(mesh, np.zeros(max(len(observed), 1)))
    objective = weighted_sum(observed, seeds)
    lagrangian = objective + ufl.action(-residual, multiplier)
    native.load = wiring.wire(differentiate(objective, u))
    if any(_storage(bc.g) is _storage(parameter) for bc in problem.bcs for parameter in parameters):
        native.reaction = wiring.wire(differentiate(lagrangian, u))
    shapes = [_values(parameter).shape for parameter in parameters]
    for parameter, shape in zip(parameters, shapes, strict=True):
        native.add_parameter(wiring.number(parameter), shape, wiring.wire(differentiate(lagrangian, parameter)))

    shape = (0,) if points is None else _observe_points(native, space, points)
    if observed:
        shape = (int(np.prod(shape)) + len(observed),)
    elif points is None:
        native.set_rows(1, np.arange(u.x.size, dtype=np.int32), np.ones(u.x.size))
        shape = _values(u).shape
    return Observations(
        native.finish(wiring.number(u), wiring.number(multiplier), wiring.number(seeds), shape), shapes, shape
    )
