"""Runs Stan programs on a CPU or a GPU, with no C++ compiler."""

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
    "devices",
]
