"""Settings that the optimiser, Laplace and Pathfinder share."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Optimizer:
    """None leaves the method's default. Relative tolerances are multiples of the machine's epsilon."""

    algorithm: Literal["lbfgs", "bfgs", "newton"] | None = None
    iterations: int | None = None
    history: int | None = None
    init_alpha: float | None = None
    tol_obj: float | None = None
    tol_rel_obj: float | None = None
    tol_grad: float | None = None
    tol_rel_grad: float | None = None
    tol_param: float | None = None
