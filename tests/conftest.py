"""Fixtures that run the stanchion binary as a user would. STANCHION_BINARY names another build."""

import csv
import functools
import io
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from docs_examples import run_page

ROOT = Path(__file__).resolve().parents[1]
# Left on the path, folders such as tests/sparse would pass for the packages of those names, which SciPy looks for.
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT / "tests"]
BINARY = Path(os.environ.get("STANCHION_BINARY", ROOT / "build/release/stanchion")).resolve()


@dataclass
class Fit:
    """The output of `stanchion sample`. fit["a.1"] has one row for each chain."""

    folder: Path
    stdout: str
    stderr: str

    def __post_init__(self):
        paths = sorted(self.folder.glob("chain_*.csv"), key=lambda path: (len(path.name), path.name))
        self.texts = [path.read_text() for path in paths]
        tables = [[line for line in text.splitlines() if not line.startswith("#")] for text in self.texts]
        self.names = tables[0][0].split(",")
        self.draws = np.array([[row.split(",") for row in table[1:]] for table in tables], dtype=float)

    def __getitem__(self, name):
        return self.draws[:, :, self.names.index(name)]


class Stanchion:
    """Works in a test's own folder. A program is Stan text or a Path; data are a dict, JSON text, a Path or None."""

    binary = BINARY
    root = ROOT

    def __init__(self, folder, cache):
        self.folder = folder
        self.environment = {**os.environ, "STANCHION_CACHE_DIR": str(cache)}
        self.fits = 0

    def write(self, name, content):
        if isinstance(content, Path):
            return content
        text = content if isinstance(content, str) else json.dumps(content, default=lambda array: array.tolist())
        (self.folder / name).write_text(text)
        return self.folder / name

    def inputs(self, program, data=None):
        """The arguments that name a program and its data."""
        return [self.write("model.stan", program), *([] if data is None else ["--data", self.write("data.json", data)])]

    def run(self, *arguments, status=0):
        done = subprocess.run(
            [self.binary, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == status, f"exit status {done.returncode}:\n{done.stderr}"
        return done

    def fail(self, *arguments):
        """The message of a command that must end with exit status 1."""
        message = self.run(*arguments, status=1).stderr
        assert "internal error" not in message, message
        return message

    def log_prob(self, program, data, points, *options, device="cpu"):
        """What log-prob prints, parsed. Each of its "points" has "lp" and "gradient", or "rejected"."""
        at = self.write("points.json", points)
        done = self.run("log-prob", *self.inputs(program, data), "--at", at, "--device", device, *options)
        return json.loads(done.stdout)

    def sum_of_shards(self, program, data, points, shards, device="cpu"):
        """The "points" of log_prob, from one process for each shard."""
        parts = [
            self.log_prob(program, data, points, "--only-shard", f"{shard + 1}/{shards}", device=device)["points"]
            for shard in range(shards)
        ]
        return [
            {"rejected": True}
            if any("rejected" in part for part in point)
            else {key: np.sum([part[key] for part in point], axis=0) for key in ("lp", "gradient")}
            for point in zip(*parts, strict=True)
        ]

    def sample(self, program, data=None, *options, device="cpu", seed=1):
        self.fits += 1
        folder = self.folder / f"fit{self.fits}"
        inputs = self.inputs(program, data)
        done = self.run("sample", *inputs, "--device", device, "--seed", seed, "--output", folder, *options)
        return Fit(folder, done.stdout, done.stderr)

    def summary(self, folder):
        """{variable: {statistic: value}}"""
        rows = csv.DictReader(io.StringIO(self.run("summary", folder, "--csv").stdout))
        return {row["variable"]: {key: float(row[key]) for key in row if key != "variable"} for row in rows}


@pytest.fixture(scope="session")
def code_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def stanchion(tmp_path, code_cache):
    return Stanchion(tmp_path, code_cache)


@pytest.fixture
def run_examples(stanchion):
    """Runs the examples of a page of docs/, with any further environment variables, and returns their stdout."""

    def run(page, **variables):
        shutil.copytree(ROOT / "examples", stanchion.folder / "examples")
        shutil.copy(ROOT / "examples/seedlings.stan", stanchion.folder / "model.stan")
        shutil.copy(ROOT / "examples/seedlings.json", stanchion.folder / "data.json")
        environment = {**stanchion.environment, **variables}
        environment["PATH"] = os.pathsep.join(
            [str(BINARY.parent), str(Path(sys.executable).parent), environment["PATH"]]
        )
        return run_page(ROOT / "docs" / page, stanchion.folder, environment)

    return run


@pytest.fixture(scope="session")
def compilerless_path(tmp_path_factory):
    """A PATH with make and the small tools that R calls, but no compiler."""
    folder = tmp_path_factory.mktemp("path")
    # PoCL links its kernels with ld.
    for tool in ["bash", "grep", "ld", "ls", "make", "rm", "sed", "sh", "uname", "which"]:
        (folder / tool).symlink_to(shutil.which(tool))
    return str(folder)


@pytest.fixture
def stand_in(stanchion, compilerless_path):
    """A CmdStan directory. The environment of `stanchion` then names it, and has no compiler."""
    folder = stanchion.folder / "l'été cmdstan"
    stanchion.run("cmdstan", folder)
    stanchion.environment.update(PATH=compilerless_path, CMDSTAN=str(folder))
    for name in ["MAKEFLAGS", "MAKELEVEL", "MFLAGS", "STAN_NUM_THREADS"]:
        stanchion.environment.pop(name, None)
    return folder


@functools.cache
def has_cuda():
    devices = json.loads(subprocess.run([BINARY, "devices", "--json"], capture_output=True, check=True).stdout)
    return any(device["id"].startswith("cuda:") and device["usable"] for device in devices)


@pytest.fixture(params=["cpu", "opencl", "cuda"])
def device(request):
    """Each back end. OpenCL is never skipped, as `make test` installs PoCL."""
    if request.param == "cuda" and not has_cuda():
        pytest.skip("no CUDA device")
    return request.param
