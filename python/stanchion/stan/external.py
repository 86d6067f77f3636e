"""Binds the functions that a program declares without a body."""

from collections.abc import Mapping

from stanchion import _native
from stanchion.errors import ProgramError, raising


class External:
    """A function with its gradient, which runs without Python. `stanchion.pde.observe` makes one."""

    _native: _native.External


def bind(program: _native.Program, functions: Mapping[str, External]) -> _native.Program:
    for name, function in functions.items():
        if not isinstance(function, External):
            raise TypeError(f"functions[{name!r}] is a {type(function).__name__}; make it with stanchion.pde.observe")
    with raising(ProgramError):
        return program.bind([(name, function._native) for name, function in functions.items()])
