"""Fixtures that put mock drivers under a mock system root."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
POCL = Path("/etc/OpenCL/vendors/pocl.icd")


@pytest.fixture(scope="session")
def mocks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mocks")
    entries = re.findall(r"STANCHION_ENTRY\(library, int, (\w+)", (HERE / "../../src/device/cuda_api.hpp").read_text())
    (folder / "rest.c").write_text("".join(f"__attribute__((weak)) int {name}() {{ return 0; }}\n" for name in entries))

    def build(name, *arguments):
        subprocess.run(["cc", "-shared", "-fPIC", "-o", name, "-Wl,--no-as-needed", *arguments], cwd=folder, check=True)

    build("driver", HERE / "mock_driver.c", "rest.c", "-l:libOpenCL.so.1")
    build("partial", HERE / "mock_driver.c")
    build("pocl", "rest.c", f"-l:{Path(POCL.read_text().strip()).name}")
    build("libgone.so", "rest.c")
    build("needy", "rest.c", "-L.", "-lgone")
    (folder / "libgone.so").unlink()
    return folder


@pytest.fixture
def machine(stanchion, mocks):
    """Makes the system root. A file's contents are text, or "@" and the name of a mock library."""

    def make(files, **variables):
        root = stanchion.folder / "root"
        for name, contents in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            if contents.startswith("@"):
                shutil.copy(mocks / contents[1:], root / name)
            else:
                (root / name).write_text(contents)
        for name in ("CUDA_VISIBLE_DEVICES", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"):
            stanchion.environment.pop(name, None)
        stanchion.environment |= {
            "STANCHION_SYSTEM_ROOT": str(root),
            "OPENCL_VENDOR_PATH": str(root / "etc/OpenCL/vendors"),
            **{name: str(value) for name, value in variables.items()},
        }

    return make


@pytest.fixture
def opencl(stanchion, machine):
    """Sets up PoCL with eight units whatever the cores, behind the mock. That gives a function for its log so far."""

    def make(**variables):
        log = stanchion.folder / "calls.log"
        log.write_text("")
        machine({"usr/lib/libOpenCL.so.1": "@driver"}, OCL_ICD_VENDORS=POCL, MOCK_UNITS=8, MOCK_LOG=log, **variables)
        return lambda: calls_in(log)

    return make


def calls_in(log):
    return [(call, int(amount)) for call, amount in map(str.split, log.read_text().splitlines())]
