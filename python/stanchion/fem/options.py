"""PETSc's options, as settings for Stanchion's solvers."""

from collections.abc import Mapping
from typing import Any

from stanchion import _native
from stanchion._jobs import warn
from stanchion.errors import DataError

_METHODS = {
    "preonly": "auto",
    "cg": "cg",
    "minres": "minres",
    "bcgs": "bicgstab",
    "gmres": "gmres",
    "fgmres": "gmres",
}
_PRECONDITIONERS = {
    **dict.fromkeys(("lu", "cholesky"), "direct"),
    **dict.fromkeys(("hypre", "gamg", "ml", "amgx"), "multigrid"),
    **dict.fromkeys(("ilu", "icc", "sor", "bjacobi", "asm"), "auto"),
    "jacobi": "jacobi",
    "none": "none",
}
_LINE_SEARCHES = {"none": False, "basic": False, "bt": True, "l2": True, "cp": True, "secant": True}
_LINEAR_NUMBERS = {
    "ksp_rtol": ("tolerance", float),
    "ksp_atol": ("absolute_tolerance", float),
    "ksp_max_it": ("most_iterations", int),
    "ksp_gmres_restart": ("restart", int),
}
_NEWTON_NUMBERS = {
    "snes_rtol": ("tolerance", float),
    "snes_atol": ("absolute_tolerance", float),
    "snes_stol": ("step_tolerance", float),
    "snes_max_it": ("most_steps", int),
    "snes_linesearch_damping": ("damping", float),
}
# These tune or watch PETSc's own solvers.
_WITHOUT_EFFECT = (
    *("pc_", "mat_", "mg_", "sub_", "ksp_norm_type", "ksp_monitor", "snes_linesearch_monitor"),
    *(
        f"{solver}_{name}"
        for solver in ("ksp", "snes")
        for name in ("view", "converged_reason", "error_if_not_converged")
    ),
)


def read_options(petsc_options: Mapping[str, Any] | None) -> tuple[_native.LinearSettings, _native.NewtonSettings]:
    options = {name.lstrip("-"): value for name, value in (petsc_options or {}).items()}

    def choose(name: str, choices: Mapping[str, Any], default: Any) -> Any:
        if name not in options:
            return default
        if (value := options.pop(name)) not in choices:
            raise DataError(f"the {name} {value} is not supported: use one of {', '.join(choices)}")
        return choices[value]

    method = choose("ksp_type", _METHODS, "auto")
    preconditioner = choose("pc_type", _PRECONDITIONERS, "auto")
    if preconditioner == "direct":
        method, preconditioner = "direct", "auto"
    linear = _native.LinearSettings(method, preconditioner)
    choose("snes_type", {"newtonls": None}, None)
    prints = options.pop("snes_monitor", False) is not False
    newton = _native.NewtonSettings(choose("snes_linesearch_type", _LINE_SEARCHES, True), prints)
    for settings, numbers in ((linear, _LINEAR_NUMBERS), (newton, _NEWTON_NUMBERS)):
        for name in numbers.keys() & options.keys():
            attribute, kind = numbers[name]
            given = options.pop(name)
            try:
                if not 0 <= float(given) < 2**31:
                    raise ValueError
            except (TypeError, ValueError):
                raise DataError(f"the option {name} must be a number from 0 to 2^31, not {given!r}") from None
            setattr(settings, attribute, kind(float(given)))
    for name in options:
        if not name.startswith(_WITHOUT_EFFECT):
            warn(f"the option {name} is unknown, and has no effect")
    return linear, newton
