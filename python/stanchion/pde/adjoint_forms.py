"""The symbolic side of an adjoint: UFL forms whose derivatives are those of the discrete problem."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
from ufl.algorithms import expand_derivatives
from ufl.utils.sorting import canonicalize_metadata

from stanchion._finite_elements import ufl
from stanchion.fem import Constant, Form, Function, functionspace


def _map_integrands(form: Any, change: Callable[[Any], Any]) -> Any:
    return ufl.Form([integral.reconstruct(change(integral)) for integral in form.integrals()])


def with_fixed_quadrature(form: Form) -> Any:
    """The UFL form with the degrees that it was given. UFL would estimate other ones for its derivatives."""
    degrees = {}
    for group in form._groups:
        for integral in group.integrals:
            metadata = dict(integral.metadata())
            degree = int(np.max(metadata.pop("estimated_polynomial_degree")))
            for tag in group.subdomain_id:
                degrees[group.integral_type, tag, canonicalize_metadata(metadata)] = degree
    fixed = []
    for integral in expand_derivatives(form.ufl_form).integrals() if form._groups else ():
        tags, metadata = integral.subdomain_id(), integral.metadata()
        for tag in tags if isinstance(tags, tuple) else [tags]:
            degree = metadata.get("quadrature_degree", -1)
            if degree < 0:
                place = "otherwise" if tag == "everywhere" else tag
                # Terms that cancel have no group.
                degree = degrees.get((integral.integral_type(), place, canonicalize_metadata(metadata)), -1)
            fixed.append(integral.reconstruct(subdomain_id=tag, metadata={**metadata, "quadrature_degree": degree}))
    return ufl.Form(fixed)


def in_terms_of(form: Any, wholes: Mapping[int, Function]) -> Any:
    """Replaces each function by the one that `wholes` has for the id of its vector, or by a part of that."""
    replacements = {}
    for function in form.coefficients():
        whole = wholes.get(id(function.x), function)
        if function.function_space is function.function_space._whole:
            replacements[function] = whole
        elif whole is not function:
            components = [whole[index] for index in np.ndindex(whole.ufl_shape)]
            replacements[function] = _shaped(components[function.function_space._first_component :], function.ufl_shape)
    return expand_derivatives(ufl.replace(form, replacements))


def _shaped(components: list[Any], shape: tuple[int, ...]) -> Any:
    """Takes them from the front of the list."""
    return ufl.as_tensor([_shaped(components, shape[1:]) for _ in range(shape[0])]) if shape else components.pop(0)


def weighted_sum(forms: Iterable[Any], weights: Constant) -> Any:
    terms = [_map_integrands(form, lambda i, k=k: weights[k] * i.integrand()) for k, form in enumerate(forms)]  # type: ignore[misc]
    return sum(terms, ufl.Form([]))


def _with_restricted_argument(integral: Any, argument: Any) -> Any:
    """A continuous function needs no side of a facet, but the test function that takes its place does."""

    @cache
    def restrict(e: Any) -> Any:
        if e._ufl_is_terminal_ or isinstance(e, ufl.classes.Restricted):
            return e("+") if e == argument else e
        return e._ufl_expr_reconstruct_(*map(restrict, e.ufl_operands))

    integrand = integral.integrand()
    return restrict(integrand) if integral.integral_type() == "interior_facet" else integrand


def differentiate(form: Any, variable: Function | Constant) -> Any:
    """Has one more argument. For a constant, that is constant in each cell, so that one pass serves all components."""
    if variable not in (*form.coefficients(), *form.constants()):
        return ufl.Form([])
    number = len(form.arguments())
    if isinstance(variable, Function):
        argument = ufl.Argument(variable.function_space, number)
        derivative = ufl.derivative(form, variable, argument)
    else:
        space = functionspace(form.ufl_domain().mesh, ("DG", 0, variable.ufl_shape or None))
        argument, marked = ufl.Argument(space, number), ufl.variable(variable)
        derivative = _map_integrands(
            ufl.replace(form, {variable: marked}), lambda i: ufl.inner(ufl.diff(i.integrand(), marked), argument)
        )
    return _map_integrands(expand_derivatives(derivative), lambda i: _with_restricted_argument(i, argument))
