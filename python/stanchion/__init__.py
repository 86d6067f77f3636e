"""Runs Stan programs on a CPU or a GPU, with no C++ compiler."""

import numpy as np

from stanchion import _native
from stanchion.devices import Device, devices
from stanchion.errors import DataError, Error, ProgramError, Rejected, StanchionWarning
from stanchion.stan.fits import Approximation, Chains, Draws, GradientTest, Interrupted, Optimum
from stanchion.stan.functions import Function
from stanchion.stan.model import Model
from stanchion.stan.optimizer import Optimizer
from stanchion.stan.program import Program
from stanchion.stan.summary import Summary
from stanchion.stan.variables import Variable

__version__ = _native.version()

# For finite-element scripts, as in DOLFINx.
default_scalar_type = default_real_type = np.float64

__all__ = [
    "Approximation",
    "Chains",
    "DataError",
    "Device",
    "Draws",
    "Error",
    "Function",
    "GradientTest",
    "Interrupted",
    "Model",
    "Optimizer",
    "Optimum",
    "Program",
    "ProgramError",
    "Rejected",
    "StanchionWarning",
    "Summary",
    "Variable",
    "__version__",
    "default_real_type",
    "default_scalar_type",
    "devices",
]
