"""Local ranks under Open MPI's mpirun, against one process."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import Fit
from shard_programs import SPLIT, assert_same_points, make_data, make_points, program
from test_precision import ON_DEVICE, ROBUST, line
from test_resume import contents

PROGRAM = """
transformed data { real shift = normal_rng(0, 1); print("shift ", shift); }
parameters { vector[3] x; }
model { x ~ student_t(5, shift, 1); }
generated quantities { real noise = normal_rng(x[1], 1); }
"""
SHORT = ["--warmup", 100, "--draws", 100]
ENDLESS = ["--warmup", 100, "--draws", 10**9, "--thin", 20]
DATA = make_data(240, 8)
POINTS = make_points(8)
SETTINGS = {
    "mpi_yield_when_idle": 1,
    "plm": "isolated",
    "pml": "ob1",
    "btl": "self,vader",
    "btl_vader_single_copy_mechanism": "none",
    "oob_tcp_if_include": "lo",
}


class Launcher:
    def __init__(self, stanchion, session):
        self.stanchion = stanchion
        self.options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        for name, value in (SETTINGS | {"orte_tmpdir_base": session}).items():
            self.options += ["--mca", name, value]

    @contextlib.contextmanager
    def started(self, ranks, *command):
        words = ["mpirun", *map(str, [*self.options, "-n", ranks, *command])]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(
            words, cwd=self.stanchion.folder, env=self.stanchion.environment, text=True, **pipes
        ) as job:
            try:
                yield job
            finally:
                job.terminate()

    def launch(self, ranks, *command, status=0):
        with self.started(ranks, *command) as job:
            out, err = job.communicate(timeout=300)
        assert job.returncode == status, err
        assert "internal error" not in err
        return out, err

    def run(self, ranks, *arguments, status=0):
        return self.launch(ranks, self.stanchion.binary, *arguments, status=status)


@pytest.fixture
def mpirun(stanchion):
    stanchion.environment["ASAN_OPTIONS"] = "detect_leaks=0"  # Open MPI keeps what it allocates.
    # Launches that begin at the same moment race for the default folder. A socket's path must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as session:
        yield Launcher(stanchion, session)


def rows(path):
    with contextlib.suppress(FileNotFoundError):
        return [row for row in path.read_text().split("\n")[:-1] if not row.startswith("#")]
    return []


def wait_for_rows(job, folder, counts):
    """Until each chain has more than so many."""
    while any(len(rows(folder / f"chain_{k + 1}.csv")) <= count for k, count in enumerate(counts)):
        assert job.poll() is None, job.communicate()[1]
        time.sleep(0.02)


def process_of_rank(job, rank):
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            parent = int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])
            if parent == job.pid and f"OMPI_COMM_WORLD_RANK={rank}\0".encode() in (process / "environ").read_bytes():
                return int(process.name)
    raise LookupError(rank)


@pytest.mark.parametrize(("ranks", "chains"), [(1, 2), (2, 3), (3, 2)])
def test_chains_on_ranks_are_those_of_one_process(stanchion, mpirun, ranks, chains):
    command = ["sample", *stanchion.inputs(PROGRAM), *SHORT, "--chains", chains]
    out, err = mpirun.run(ranks, *command)
    [seed] = re.findall(r"^Seed (\d+)", err, re.MULTILINE)
    alone = stanchion.run(*command, "--seed", seed, "--output", "alone")
    [folder] = stanchion.folder.glob("model-fit-*")
    assert contents(folder) == contents(stanchion.folder / "alone")
    assert out.replace(folder.name, "alone") == alone.stdout
    assert err.count("shift ") == err.count("Done:") == 1
    assert ("Only 2 of the 3 ranks" in err) == (ranks > chains)


@pytest.mark.parametrize("by_number", [True, False])
def test_each_rank_takes_its_own_device_and_its_share_of_the_cores(stanchion, mpirun, by_number):
    stanchion.environment["POCL_DEVICES"] = "basic basic"
    devices = json.loads(stanchion.run("devices", "--json").stdout)
    pair = [device["id"] for device in devices if device["name"].startswith("basic")]
    if not by_number and sum(device["id"].startswith("opencl") for device in devices) > 2:
        pytest.skip("another OpenCL device may be chosen")
    listed = pair[0] + pair[1].replace("opencl:", ",") if by_number else "opencl"
    command = ["sample", *stanchion.inputs(PROGRAM), "--warmup", 10, "--draws", 10, "--seed", 1, "--chains", 2]
    _, err = mpirun.run(2, *command, "--device", listed, "--output", "fit")
    share = max(len(os.sched_getaffinity(0)) // 2, 1)
    assert re.findall(r"1 chain on (\S+), with (\d+) thread", err) == [(name, str(share)) for name in pair]
    stanchion.run(*command, "--device", pair[0], "--output", "alone")
    for name in "chain_1.csv", "chain_2.csv":
        assert rows(stanchion.folder / "fit" / name) == rows(stanchion.folder / "alone" / name)


def test_interrupted_chains_resume_on_other_numbers_of_ranks(stanchion, mpirun):
    folder = stanchion.folder / "fit"
    command = ["sample", *stanchion.inputs(PROGRAM), *ENDLESS, "--chains", 3, "--threads", 2, "--output", folder]
    counts = [1, 1, 1]
    for ranks in 3, 2:
        with mpirun.started(ranks, stanchion.binary, *command, "--resume") as job:
            wait_for_rows(job, folder, counts)
            os.kill(process_of_rank(job, 1), signal.SIGTERM)
            err = job.communicate(timeout=300)[1]
        assert job.returncode == 1
        assert err.count("interrupted. The draws so far") == 1
        counts = [len(rows(folder / f"chain_{k}.csv")) for k in (1, 2, 3)]
    assert "Resuming 3 chains" in err
    seed = re.search(r"^Seed (\d+)", err, re.MULTILINE)[1]
    whole = stanchion.sample(PROGRAM, None, *ENDLESS[:2], "--draws", 20 * max(counts), "--thin", 20, seed=seed)
    for name, count in zip(["chain_1.csv", "chain_2.csv", "chain_3.csv"], counts, strict=True):
        assert rows(folder / name) == rows(whole.folder / name)[:count]


def test_a_signal_to_the_launcher_leaves_no_rank_behind(stanchion, mpirun):
    command = ["sample", *stanchion.inputs(PROGRAM), *ENDLESS, "--chains", 2, "--output", "fit"]
    with mpirun.started(2, stanchion.binary, *command) as job:
        wait_for_rows(job, stanchion.folder / "fit", [1, 1])
        ranks = [Path(f"/proc/{process_of_rank(job, rank)}/cmdline") for rank in (0, 1)]
        job.send_signal(signal.SIGINT)
        job.communicate(timeout=300)
    assert job.returncode != 0
    deadline = time.monotonic() + 60
    for rank in ranks:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            while rank.read_bytes():
                assert time.monotonic() < deadline
                time.sleep(0.02)


@pytest.mark.parametrize(
    ("start", "message"), [(-5, "could not start"), (5, "the second chain fails")], ids=["at the start", "later"]
)
def test_an_error_on_one_rank_ends_all_with_its_message(stanchion, mpirun, start, message):
    text = """
    parameters { real x; }
    model { if (x < -4.9) fatal_error("could not start"); x ~ normal(x > 2.5 ? 5 : 0, 0.1); }
    generated quantities { if (x > 2.5) fatal_error("the second chain fails"); }
    """
    inits = ["--init", stanchion.write("1.json", {"x": 0}), "--init", stanchion.write("2.json", {"x": start})]
    tuning = ["--seed", 1, "--adaptation", "none", "--step-size", 0.05]
    _, err = mpirun.run(2, "sample", *stanchion.inputs(text), *ENDLESS, "--chains", 2, *inits, *tuning, status=1)
    assert err.count(f"error: {message}") == 1
    assert "This happened in rank 1" in err
    assert any(stanchion.folder.glob("model-fit-*")) == (start > 0)


@pytest.mark.parametrize("sharing", [[], ["--shard"]])
def test_an_error_on_all_ranks_is_told_once(stanchion, mpirun, sharing):
    _, err = mpirun.run(2, "sample", *stanchion.inputs("parameters { real x } "), *sharing, status=1)
    assert err.count("error:") == 1


def test_refused_precision_leaves_no_ranks_draws(stanchion, mpirun):
    init = stanchion.write("init.json", {"a": 0.3, "b": 3e5})
    options = [*ON_DEVICE, "--seed", 1, "--init", init, "--warmup", 30, "--max-depth", 4, "--output", "fit"]
    _, err = mpirun.run(2, "sample", *stanchion.inputs(ROBUST, line(slope=3e5)), *options, status=1)
    assert err.count("mixed precision is refused") == err.count("have been removed") == 1
    assert not list((stanchion.folder / "fit").rglob("chain_*"))


def test_a_folder_with_chains_is_refused_once(stanchion, mpirun):
    fit = stanchion.sample(PROGRAM, None, *SHORT)
    _, err = mpirun.run(2, "sample", "model.stan", "--output", fit.folder, status=1)
    assert err.count("already holds chains") == 1


def test_a_script_may_start_a_fit_for_each_rank(stanchion, mpirun):
    stanchion.inputs(PROGRAM)
    script = '[ "$OMPI_COMM_WORLD_RANK" = 2 ] || exec "$0" sample model.stan --output "fit$OMPI_COMM_WORLD_RANK"'
    _, err = mpirun.launch(3, "sh", "-c", script, stanchion.binary)
    assert err.count("runs on its own") == 2
    assert [len(list(stanchion.folder.glob(f"fit{rank}/chain_*.csv"))) for rank in (0, 1)] == [4, 4]


def test_ranks_in_different_folders_run_on_their_own(stanchion, mpirun):
    script = 'mkdir "rank$OMPI_COMM_WORLD_RANK" && cd "rank$OMPI_COMM_WORLD_RANK" && "$@"'
    mpirun.launch(2, "sh", "-c", script, "sh", stanchion.binary, "sample", *stanchion.inputs(PROGRAM), *SHORT)
    assert len(list(stanchion.folder.glob("rank?/model-fit-1/chain_*.csv"))) == 8


def test_a_script_can_ask_for_one_fit(stanchion, mpirun):
    stanchion.inputs(PROGRAM)
    _, err = mpirun.launch(2, "sh", "-c", 'STANCHION_MPI=1 "$0" sample model.stan; true', stanchion.binary)
    assert "spread over 2 ranks" in err
    assert len(list(stanchion.folder.glob("model-fit-*/chain_*.csv"))) == 4


def test_a_missing_component_is_an_error_unless_ranks_are_on_their_own(stanchion):
    stanchion.binary = shutil.copy(stanchion.binary, stanchion.folder)
    command = ["sample", *stanchion.inputs(PROGRAM), *SHORT]
    stanchion.environment |= {"PMI_RANK": "0", "PMI_SIZE": "2"}
    assert "MPI component cannot be loaded" in stanchion.fail(*command)
    assert not any(stanchion.folder.glob("model-fit-*"))
    child = ["sh", "-c", '"$@"; exit $?', "sh", stanchion.binary, *map(str, command)]
    subprocess.run(child, cwd=stanchion.folder, env=stanchion.environment, capture_output=True, check=True)
    stanchion.environment["STANCHION_MPI"] = "no"
    assert "must be 0 or 1" in stanchion.fail(*command)
    stanchion.environment["STANCHION_MPI"] = "0"
    stanchion.run(*command)
    stanchion.environment |= {"STANCHION_MPI": "1", "PMI_SIZE": "1"}
    stanchion.run(*command)


@pytest.mark.parametrize(
    ("name", "ranks", "options"),
    [("lagged", 5, ["--threads", 2]), ("map_rect", 2, []), ("glm", 2, ["--device", "opencl"])],
)
def test_sharded_gradients_match_one_process(stanchion, mpirun, name, ranks, options):
    whole = stanchion.log_prob(SPLIT[name], DATA, POINTS)["points"]
    out, err = mpirun.run(
        ranks, "log-prob", "model.stan", "--data", "data.json", "--at", "points.json", "--shard", *options
    )
    assert_same_points(json.loads(out)["points"], whole)
    assert err.count(f"{ranks} shards share") == 1


def test_the_last_ranks_row_rejects_a_point_or_ends_the_run(stanchion, mpirun):
    text = program(
        "for (n in 1:N) { if (b[1] > y[n] + 10) reject(n); y[n] ~ student_t(4, a[g[n] + (b[2] > y[n] + 10) * G], s); }"
    )
    inputs = stanchion.inputs(text, DATA | {"y": [*DATA["y"][:-1], -9]})
    points = np.zeros((3, POINTS.shape[1]))
    points[1, 0] = points[2, 1] = 2
    out, err = mpirun.run(2, "log-prob", *inputs, "--at", stanchion.write("good.json", points[:2]), "--shard")
    assert ["rejected" in point for point in json.loads(out)["points"]] == [False, True]
    assert "rejected: 240" in err
    _, err = mpirun.run(2, "log-prob", *inputs, "--at", stanchion.write("bad.json", points), "--shard", status=1)
    assert err.count("is out of range for a") == 1
    assert "This happened in rank 1" in err


def test_a_sharded_fit_repeats_itself_and_has_the_same_posterior(stanchion, mpirun):
    command = ["sample", *stanchion.inputs(SPLIT["vectorised"], DATA), "--seed", 1, "--warmup", 150, "--draws", 150]
    folder = stanchion.folder / "fit"
    fit = Fit(folder, *mpirun.run(2, *command, "--shard", "--output", folder))
    mpirun.run(2, *command, "--shard", "--output", "again", "--threads", 2)
    assert contents(stanchion.folder / "again") == contents(folder)
    sharded = stanchion.summary(fit.folder)
    for name, whole in stanchion.summary(stanchion.sample(SPLIT["vectorised"], DATA).folder).items():
        assert abs(sharded[name]["mean"] - whole["mean"]) < 0.35 * whole["sd"], name
    assert "--shard: was 2 ranks, is now none" in stanchion.fail(*command, "--output", folder, "--resume")


def test_a_signal_to_one_shard_saves_the_chains(stanchion, mpirun):
    folder = stanchion.folder / "fit"
    inputs = stanchion.inputs(SPLIT["vectorised"], DATA)
    command = ["sample", *inputs, "--warmup", 20, "--draws", 10**9, "--chains", 1, "--shard", "--output", folder]
    with mpirun.started(2, stanchion.binary, *command) as job:
        wait_for_rows(job, folder, [1])
        os.kill(process_of_rank(job, 1), signal.SIGINT)
        assert "interrupted. The draws so far" in job.communicate(timeout=300)[1]
    assert (folder / "checkpoint/chain_1.bin").exists()


@pytest.mark.parametrize("method", ["optimize", "laplace", "pathfinder"])
def test_other_methods_run_on_shards(stanchion, mpirun, method):
    command = [method, *stanchion.inputs(SPLIT["vectorised"], DATA), "--seed", 1, "--threads", 2]
    stanchion.run(*command, "--output", "alone")
    mpirun.run(2, *command, "--output", "fit", "--shard")
    fit, alone = (
        np.loadtxt(rows(stanchion.folder / name / f"{method}.csv")[1:], delimiter=",", ndmin=2)[:, -POINTS.shape[1] :]
        for name in ("fit", "alone")
    )
    assert np.all(np.abs(fit.mean(axis=0) - alone.mean(axis=0)) < 1e-3 + 0.5 * alone.std(axis=0))
