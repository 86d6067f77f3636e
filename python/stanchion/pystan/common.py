"""What the stand-ins for both versions of PyStan share."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from stanchion.errors import Error
from stanchion.stan.model import Model
from stanchion.stan.program import Program
from stanchion.stan.variables import Variable

STAN_ADAPTATION = ("gamma", "kappa", "t0", "init_buffer", "term_buffer", "window")


class Posterior:
    """A model that can be pickled, as PyStan's can: it keeps its own copy of the data, and is loaded again."""

    def __init__(self, program: Program, data: Mapping[str, Any], seed: int) -> None:
        self.program = program
        self.data = copy.deepcopy(dict(data))
        self.seed = seed

    @cached_property
    def model(self) -> Model:
        return Model(self.program, self.data, seed=self.seed)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "model"}


def dims_of(variable: Variable) -> list[int]:
    if variable.scalar == "tuple":
        raise Error(f"PyStan's interface has no place for the tuple {variable.name}; stanchion.Model has")
    return [*variable.shape, 2] if variable.scalar == "complex" else list(variable.shape)


def renamed(given: Mapping[str, Any], names: Mapping[str, str | None]) -> dict[str, Any]:
    """Arguments under Stanchion's names. Those that map to None have no effect here."""
    if unknown := given.keys() - names.keys():
        raise ValueError(f"Parameter `{min(unknown)}` is not recognized.")
    return {name: value for old, value in given.items() if (name := names[old])}


def choose_warmup(options: dict[str, Any]) -> dict[str, Any]:
    """A setting that only Stan's warm-up has selects that warm-up. Otherwise Stanchion's faster one runs."""
    settings = {name: options.pop(name) for name in STAN_ADAPTATION if name in options}
    if settings and options.setdefault("adaptation", "stan") == "stan":
        options["stan_adaptation"] = settings
    return options
