"""A checked Stan program, before it has data."""

import os
import pathlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from stanchion import _native
from stanchion._jobs import finish
from stanchion.errors import ProgramError, raising
from stanchion.stan.functions import Functions
from stanchion.stan.values import Path


class Program:
    """Reads a program from a file, or takes its `code`. Raises ProgramError.

    `name` stands for the file in messages. `#include` searches the program's own folder and `include_paths`.
    `pedantic` also warns of code that is valid, but probably not what was meant.
    """

    def __init__(
        self,
        file: Path | None = None,
        *,
        code: str | None = None,
        name: str = "model.stan",
        include_paths: Iterable[Path] | Path = (),
        pedantic: bool = False,
    ) -> None:
        if file is not None and code is None:
            name = os.fspath(file)
            if "\n" in name:
                raise ProgramError("this looks like a program, not a file's name: pass it as code=...")
            code = pathlib.Path(name).read_bytes().decode(errors="surrogateescape")
        elif file is not None or not isinstance(code, str):
            raise TypeError("give either a file, or code as a string")
        paths = [include_paths] if isinstance(include_paths, str | os.PathLike) else include_paths
        self.code = code
        self.name = name
        source = code.encode(errors="surrogateescape")
        with raising(ProgramError):
            job = _native.check_program(source, os.fsencode(name), [os.fsencode(path) for path in paths], pedantic)
            self._native: _native.Program = finish(job)

    @cached_property
    def functions(self) -> Functions:
        """Those of the functions block, as attributes or by name."""
        return Functions(self._native)

    def __getstate__(self) -> tuple[str, str, Any]:
        return self.code, self.name, self._native.pack()

    def __setstate__(self, state: tuple[str, str, Any]) -> None:
        self.code, self.name, packed = state
        self._native = finish(_native.unpack_program(packed))

    def __repr__(self) -> str:
        return f"<stanchion.Program {self.name!r}>"
