"""Waits for work that the library does on a thread of its own, so that Python stays free to see Ctrl-C."""

import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType
from typing import Any

from stanchion import _native
from stanchion._progress import Display, choose_display
from stanchion.errors import StanchionWarning

POLL_SECONDS = 0.1


def warn(text: str) -> None:
    """Warns at the first line of the call stack that is outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and Path(frame.f_code.co_filename).is_relative_to(Path(__file__).parent):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, StanchionWarning, stacklevel=level)


def relay(messages: Iterable[tuple[_native.Channel, str]], *, remarks: bool = False) -> None:
    for channel, text in messages:
        if channel is _native.Channel.PRINT:
            print(text)
        elif channel is _native.Channel.WARNING:
            warn(text)
        elif remarks:
            print(text, file=sys.stderr)


def _watch(job: _native.Job, progress: bool) -> None:
    display = choose_display() if progress else Display()
    try:
        done = False
        while not done:
            done = job.wait(POLL_SECONDS)
            if messages := job.messages():
                display.make_room()
                relay(messages, remarks=progress)
            if not done:
                display.update(job)
    finally:
        display.close()


def finish(
    job: _native.Job, *, progress: bool = False, salvage: Callable[[Any], KeyboardInterrupt] | None = None
) -> Any:
    """The job's result. After Ctrl-C, `salvage` turns what the job had made into the exception to raise."""
    try:
        _watch(job, progress)
    except KeyboardInterrupt:
        if not salvage:
            raise
        job.cancel()
        if not job.wait(10 * POLL_SECONDS):
            print("Stopping after this step. Interrupt again to give up the draws so far.", file=sys.stderr)
        _watch(job, progress=False)
        raise salvage(job.result()) from None
    finally:
        job.cancel()
    return job.result()
