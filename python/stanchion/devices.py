"""The processors of this machine."""

from dataclasses import dataclass

from stanchion import _native


@dataclass(frozen=True)
class Device:
    id: str  # What `device=` takes.
    name: str
    memory: int  # In bytes; 0 for the CPU.
    problem: str  # Why it cannot be used; empty if it can.


def devices() -> list[Device]:
    """The CPU, then each CUDA and OpenCL device."""
    return [Device(*fields) for fields in _native.devices()]
