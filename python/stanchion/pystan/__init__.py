"""Stands in for PyStan: `import stanchion.pystan as stan` for version 3, or `as pystan` for version 2."""

import sys
from importlib.util import find_spec

from stanchion.pystan import fit, misc, model, plugins
from stanchion.pystan.legacy_fit import check_hmc_diagnostics, stansummary
from stanchion.pystan.legacy_model import StanModel, stan, stanc
from stanchion.pystan.misc import read_rdump, stan_rdump
from stanchion.pystan.model import build

__version__ = "3.10.0"

# ArviZ imports PyStan before it converts a fit.
for _name in ("stan", "pystan"):
    if _name not in sys.modules and not find_spec(_name):
        sys.modules[_name] = sys.modules[__name__]

__all__ = [
    "StanModel",
    "build",
    "check_hmc_diagnostics",
    "fit",
    "misc",
    "model",
    "plugins",
    "read_rdump",
    "stan",
    "stan_rdump",
    "stanc",
    "stansummary",
]
