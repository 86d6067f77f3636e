"""What Stanchion raises. A message about a program starts with its file, line and column."""

from collections.abc import Iterator
from contextlib import contextmanager


class Error(RuntimeError):
    """Something that the user can put right: a program, data, an option or a device."""


class ProgramError(Error, ValueError):
    """The program cannot be read, or has a syntax or type error."""


class DataError(Error, ValueError):
    """Data, initial values or arguments do not fit their declarations."""


class Rejected(Error, ValueError):
    """The program rejects a point."""


class StanchionWarning(UserWarning):
    """A remark about a program, or a reason to doubt a fit."""


@contextmanager
def raising(kind: type[Error]) -> Iterator[None]:
    """Narrows the library's errors, which have one type, by what was being done."""
    try:
        yield
    except Error as error:
        raise kind(*error.args) from None
