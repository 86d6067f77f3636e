"""Finite-element problems inside Stan programs."""

from stanchion.pde.observations import Observations, observe

__all__ = ["Observations", "observe"]
