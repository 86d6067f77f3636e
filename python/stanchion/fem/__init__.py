"""Finite elements from UFL on a CPU or a GPU, with the names and arguments of dolfinx.fem and dolfinx.fem.petsc."""

from stanchion.fem.assembly import (
    Matrix,
    apply_lifting,
    assemble_matrix,
    assemble_scalar,
    assemble_vector,
    create_matrix,
    create_vector,
    set_bc,
)
from stanchion.fem.conditions import DirichletBC, dirichletbc, locate_dofs_geometrical, locate_dofs_topological
from stanchion.fem.forms import Form, extract_function_spaces, form
from stanchion.fem.functions import Constant, Expression, Function
from stanchion.fem.problems import EigenProblem, LinearProblem, LinearSolver, NonlinearProblem
from stanchion.fem.spaces import FunctionSpace, functionspace
from stanchion.fem.vectors import Vector
from stanchion.sparse import SolveError

__all__ = [
    "Constant",
    "DirichletBC",
    "EigenProblem",
    "Expression",
    "Form",
    "Function",
    "FunctionSpace",
    "LinearProblem",
    "LinearSolver",
    "Matrix",
    "NonlinearProblem",
    "SolveError",
    "Vector",
    "apply_lifting",
    "assemble_matrix",
    "assemble_scalar",
    "assemble_vector",
    "create_matrix",
    "create_vector",
    "dirichletbc",
    "extract_function_spaces",
    "form",
    "functionspace",
    "locate_dofs_geometrical",
    "locate_dofs_topological",
    "set_bc",
]
