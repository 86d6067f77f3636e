"""From UFL's forms to the library's."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from ufl.algorithms import compute_form_data
from ufl.algorithms.check_arities import ArityMismatch

from stanchion import _native
from stanchion._finite_elements import Array, basix, ufl
from stanchion.errors import DataError
from stanchion.fem.elements import lagrange, tabulate
from stanchion.fem.functions import check_dtype
from stanchion.fem.spaces import FunctionSpace
from stanchion.fem.translation import Inputs, Translator
from stanchion.mesh import Mesh, MeshTags

_MEASURES = {
    "cell": ("dx", "cell"),
    "exterior_facet": ("ds", "facet on the boundary"),
    "interior_facet": ("dS", "facet inside the mesh"),
}


def _quadrature(cell: basix.CellType, metadata: Mapping[str, Any]) -> tuple[Array, Array]:
    if cell == basix.CellType.point:
        return np.zeros((1, 0)), np.ones(1)
    rule = metadata.get("quadrature_rule", "default")
    corners = np.array(basix.geometry(cell))
    if rule == "vertex":
        return corners, np.full(len(corners), basix.cell.volume(cell) / len(corners))
    if rule == "custom":
        weights = np.array(metadata["quadrature_weights"], dtype=float)
        return np.array(metadata["quadrature_points"], dtype=float).reshape(len(weights), corners.shape[1]), weights
    degree = metadata.get("quadrature_degree", -1)
    degree = int(degree if degree >= 0 else np.max(metadata["estimated_polynomial_degree"]))
    try:
        found = basix.make_quadrature(cell, degree, basix.quadrature.string_to_type(rule))
    except (KeyError, ValueError, RuntimeError):
        raise DataError(f"the quadrature rule {rule} of degree {degree} is not supported on a {cell.name}") from None
    return np.asarray(found[0]), np.asarray(found[1])


def _start_integral(inputs: Inputs, measure: str, metadata: Mapping[str, Any]) -> tuple[Translator, Array]:
    """A translator with the points of each variant, and their weights."""
    cell = inputs.mesh.basix_cell()
    if measure == "cell":
        points, weights = _quadrature(cell, metadata)
        return Translator(inputs, points[None]), weights
    facet = basix.cell.subentity_types(cell)[-2][0]
    points, weights = _quadrature(facet, metadata)
    shapes = tabulate(lagrange(facet), points) if points.size else np.ones((1, 1))
    symmetries = _native.facet_symmetries(cell.name)[: None if measure == "interior_facet" else 1]
    corners = np.array(basix.geometry(cell))[np.array(basix.topology(cell)[-2])[:, symmetries]]
    facets = np.arange(len(corners)).repeat(len(symmetries))
    return Translator(inputs, shapes @ corners.reshape(-1, *corners.shape[2:]), facets), weights


def _find_mesh(source: Any) -> Mesh:
    domains = {argument.ufl_function_space().ufl_domain() for argument in source.arguments()}
    if isinstance(source, ufl.Form):
        domains.update(ufl.domain.extract_domains(source))
    if not domains:
        raise DataError("the form is empty, as UFL drops terms that are zero: write zero as fem.Constant(mesh, 0.0)")
    if len(domains) > 1:
        raise DataError("a form on more than one mesh is not supported")
    mesh = getattr(domains.pop(), "mesh", None)
    if not isinstance(mesh, Mesh):
        raise DataError("the form's mesh must come from stanchion.mesh")
    return mesh


def _pull_back(source: Any) -> Any:
    """UFL's integrals over the reference cell, with their estimated degrees."""
    for integral in source.integrals():
        if integral.integral_type() not in _MEASURES:
            raise DataError(f"an integral of the type {integral.integral_type()} is not supported")
    try:
        return compute_form_data(
            source,
            do_apply_function_pullbacks=True,
            do_apply_integral_scaling=True,
            do_apply_geometry_lowering=True,
            preserve_geometry_types=(ufl.classes.Jacobian,),
            do_append_everywhere_integrals=False,
        )
    except ArityMismatch as error:
        raise DataError(
            f"each term of a form must be linear in the same test and trial functions: {error} A nonlinear problem "
            "has a Function in place of the trial function, and ufl.system splits a linear one."
        ) from None
    except ValueError as error:
        raise DataError(f"UFL refuses the form: {error}") from None


class Form:
    """A form that is ready to be assembled, with the values that its functions and constants have at that time."""

    def __init__(self, source: Any) -> None:
        if not isinstance(source, ufl.Form | ufl.ZeroBaseForm):
            raise DataError(
                f"a {type(source).__name__} is not supported as a form, which is an integrand times a measure"
            )
        self.ufl_form: Any = source
        self.mesh = _find_mesh(source)
        self.dtype = self.mesh.dtype
        self.function_spaces: list[FunctionSpace] = [argument.ufl_function_space() for argument in source.arguments()]
        self.rank = len(self.function_spaces)
        if [argument.number() for argument in source.arguments()] not in ([], [0], [0, 1]):
            raise DataError("a form needs no argument, a test function, or one test and one trial function")
        if not all(isinstance(space, FunctionSpace) and space is space._whole for space in self.function_spaces):
            raise DataError("test and trial functions need a space from functionspace, or a collapsed subspace")
        groups, coefficients, constants = [], [], []
        if isinstance(source, ufl.Form):
            data = _pull_back(source)
            groups, coefficients, constants = data.integral_data, data.reduced_coefficients, source.constants()
        self._groups = groups
        self._across_facets = any(group.integral_type == "interior_facet" for group in groups)
        self._inputs = Inputs(self.mesh, coefficients, constants)
        self.coefficients = self._inputs.coefficients
        self.constants = self._inputs.constants
        arguments = [space._native for space in self.function_spaces]
        self._native = _native.Form(arguments, self._inputs.spaces, self._inputs.starts[-1])
        for group in groups:
            for integral in group.integrals:
                self._add_integral(integral, group.integral_type, group.subdomain_id)

    def _add_integral(self, integral: Any, measure: str, tags: Sequence[Any]) -> None:
        translator, weights = _start_integral(self._inputs, measure, integral.metadata())
        root = int(translator.translate(integral.integrand()))
        for tag in tags:
            entities = None if tag == "otherwise" else self._find_tag(measure, tag).tolist()
            count = self._native.add_integral(
                self.mesh._native, _native.Measure[measure], entities, translator.graph, root, weights.tolist()
            )
            if entities is not None and count == 0:
                raise DataError(f"the tag {tag} of {_MEASURES[measure][0]}({tag}) marks no {_MEASURES[measure][1]}")

    def _find_tag(self, measure: str, tag: int) -> Array:
        name = f"{_MEASURES[measure][0]}({tag})"
        having = [i for i in self.ufl_form.integrals_by_type(measure) if i.subdomain_data() is not None]
        naming = [i for i in having if tag in np.atleast_1d(i.subdomain_id()).tolist()]
        candidates = list({id(i.subdomain_data()): i.subdomain_data() for i in naming or having}.values())
        if len(candidates) != 1 or not isinstance(tags := candidates[0], MeshTags):
            raise DataError(f"the tag of {name} is unknown: its measure needs one set of meshtags as subdomain_data")
        dim = self.mesh.topology.dim - (measure != "cell")
        if tags.topology is not self.mesh.topology or tags.dim != dim:
            raise DataError(f"{name} needs tags of this mesh's entities of dimension {dim}")
        if not (entities := tags.find(tag)).size:
            known = ", ".join(map(str, np.unique(tags.values).tolist())) or "none"
            raise DataError(f"the tag {tag} of {name} is unknown: the meshtags have {known}")
        return entities

    @cached_property
    def _assembler(self) -> _native.Assembler:
        return _native.Assembler(self.mesh._on_device, self._native)


def form(form: Any, dtype: DTypeLike | None = None, form_compiler_options: Any = None, jit_options: Any = None) -> Any:
    """A Form, or a list of them for a list. The options are for a C compiler, and have no effect."""
    return _compile(form, dtype)


def _compile(source: Any, dtype: DTypeLike | None) -> Any:
    if isinstance(source, list | tuple):
        return [_compile(part, dtype) for part in source]
    if source is None or isinstance(source, Form):
        return source
    compiled = Form(source)
    check_dtype(dtype, compiled.mesh)
    return compiled


def form_of_rank(source: Any, rank: int, what: str) -> Form:
    if isinstance(source, list | tuple):
        raise DataError(f"a list of forms is not supported as {what}: use a mixed element")
    compiled = source if isinstance(source, Form) else Form(source)
    if compiled.rank != rank:
        wanted = ("no test or trial function", "a test function and no trial function", "a test and a trial function")
        raise DataError(f"{what} must have {wanted[rank]}")
    return compiled


def extract_function_spaces(forms: Form, index: int = 0) -> FunctionSpace:
    return forms.function_spaces[index]
