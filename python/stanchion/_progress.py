"""Shows a job's progress in a notebook, a terminal or a log."""

import os
import sys
import time
from typing import Any

from stanchion import _native


class Display:
    """Shows nothing."""

    def update(self, job: _native.Job) -> None:
        pass

    def make_room(self) -> None:
        """Other output follows."""

    def close(self) -> None:
        self.make_room()


class Terminal(Display):
    def __init__(self) -> None:
        self._lines = 0

    def update(self, job: _native.Job) -> None:
        self._replace(job.bars(os.get_terminal_size(sys.stderr.fileno()).columns or 80))

    def make_room(self) -> None:
        self._replace("")

    def _replace(self, text: str) -> None:
        erase = f"\r\x1b[{self._lines}A\x1b[J" if self._lines else ""
        print(erase + text, end="", file=sys.stderr, flush=True)
        self._lines = text.count("\n")


class Notebook(Display):
    """One output that is replaced in place, which needs no widgets."""

    def __init__(self) -> None:
        self._handle: Any = None

    def update(self, job: _native.Job) -> None:
        text = job.bars(100)
        if self._handle:
            self._handle.update({"text/plain": text}, raw=True)
        elif text:
            self._handle = sys.modules["IPython.display"].display({"text/plain": text}, raw=True, display_id=True)

    def close(self) -> None:
        if self._handle:
            self._handle.update({"text/plain": ""}, raw=True)


class Log(Display):
    """Plain lines, which grow rarer so that a run of days leaves a short log."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._next = 1.0

    def update(self, job: _native.Job) -> None:
        elapsed = time.monotonic() - self._start
        if elapsed >= self._next and (line := job.overview()):
            print(line, file=sys.stderr, flush=True)
            self._next = elapsed + min(max(elapsed / 2, 2), 300)


def choose_display() -> Display:
    if "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return Notebook()
    return Terminal() if sys.stderr and sys.stderr.isatty() else Log()
