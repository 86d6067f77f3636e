"""Meshes from Gmsh, output for ParaView, and plots. The names and arguments are DOLFINx's."""

from stanchion.io import gmsh
from stanchion.io.plotting import plot
from stanchion.io.writers import VTKFile, VTXMeshPolicy, VTXWriter, XDMFFile

__all__ = ["VTKFile", "VTXMeshPolicy", "VTXWriter", "XDMFFile", "gmsh", "plot"]
