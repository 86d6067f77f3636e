"""Checkpoints and `stanchion sample --resume`."""

import contextlib
import os
import random
import signal
import subprocess
import time

import numpy as np
import pytest

PROGRAM = """
data { int N; }
parameters { vector[N] x; }
model { x ~ student_t(5, 0, 1); sum(x) ~ normal(0, 0.1); }
generated quantities { real noise = normal_rng(x[1], 1); }
"""
NO_PARAMETERS = "data { int N; } generated quantities { array[N] real noise = normal_rng(zeros_vector(N), 1); }"
DATA = {"N": 20}


@contextlib.contextmanager
def started(stanchion, *arguments):
    command = [stanchion.binary, *map(str, arguments)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=stanchion.folder, env=stanchion.environment, **quiet) as process:
        try:
            yield process
        finally:
            process.kill()


def written(folder):
    with contextlib.suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in folder.glob("chain_*"))
    return 0


def wait_for_size(process, folder, size):
    while process.poll() is None and written(folder) < size:
        time.sleep(0.001)


def contents(folder):
    """Every byte of the output but the times and the folder's name."""
    varying = (b"# start_datetime", b"#   file =")
    return {
        path.name: [
            line
            for line in path.read_bytes().split(b"\n")
            if not line.startswith(varying) and b" seconds (" not in line
        ]
        for path in folder.glob("chain_*")
    }


@pytest.mark.parametrize(
    ("program", "options"),
    [
        (PROGRAM, []),
        (PROGRAM, ["--format", "npy", "--thin", 3, "--adaptation", "stan", "--metric", "dense", "--save-metric"]),
        (NO_PARAMETERS, ["--draws", 20_000]),
        (PROGRAM, ["--device", "opencl", "--warmup", 100, "--draws", 100]),
    ],
    ids=["default", "binary", "no parameters", "batched"],
)
def test_a_killed_run_resumes_to_the_same_files(stanchion, program, options):
    command = ["sample", *stanchion.inputs(program, DATA), "--seed", 3, "--save-warmup", *options]
    stanchion.run(*command, "--output", "whole")
    total = written(stanchion.folder / "whole")
    folder = stanchion.folder / "broken"
    command += ["--output", folder, "--resume", "--checkpoint-every", 0.002]
    chance = random.Random(1)
    killed = 0
    for attempt, share in enumerate(sorted(chance.random() for _ in range(6))):
        with started(stanchion, *command, "--threads", 1 + attempt % 3) as process:
            wait_for_size(process, folder, share * total)
            process.send_signal(signal.SIGINT if attempt == 2 else signal.SIGKILL)
            killed += process.wait() == -signal.SIGKILL
    assert killed > 0
    for _ in range(2):  # The second finds nothing left to do.
        stanchion.run(*command)
        assert contents(folder) == contents(stanchion.folder / "whole")


def test_an_interrupted_run_keeps_its_seed_and_its_rows(stanchion):
    folder = stanchion.folder / "fit"
    command = ["sample", *stanchion.inputs(PROGRAM, DATA), "--chains", 1, "--draws", 10**9, "--format", "npy"]
    command += ["--output", folder, "--resume"]
    rows = []
    for _ in range(2):
        size = written(folder) + 200_000
        with started(stanchion, *command) as process:
            wait_for_size(process, folder, size)
            process.send_signal(signal.SIGSTOP)
            assert "another run is still writing" in stanchion.fail(*command)
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
            assert process.wait() == 1
        rows.append(np.load(folder / "chain_1.npy"))
        # A run that began again would write this row again.
        np.load(folder / "chain_1.npy", mmap_mode="r+")[0] = 42
    assert len(rows[1]) > len(rows[0])
    assert (rows[1][0] == 42).all()
    assert np.array_equal(rows[1][1 : len(rows[0])], rows[0][1:])
    os.truncate(folder / "chain_1.npy", 1000)
    assert "chain_1.npy' is shorter" in stanchion.fail(*command)


def test_another_runs_checkpoint_is_refused_by_name(stanchion):
    fit = stanchion.sample(PROGRAM, DATA, "--draws", 10)
    before = contents(fit.folder)

    def refusal(*options, program=PROGRAM, data=DATA):
        inputs = stanchion.inputs(program, data)
        return stanchion.fail("sample", *inputs, "--draws", 10, "--output", fit.folder, "--resume", *options)

    assert "the program: was" in refusal(program=PROGRAM.replace("0.1", "0.2"))
    assert "the data: was" in refusal(data={"N": 21})
    assert "the initial values: was none" in refusal("--init", stanchion.write("init.json", {"x": [0] * 20}))
    message = refusal("--seed", 2, "--thin", 2)
    assert message.endswith("\n  --seed: was 1, is now 2\n  --thin: was 1, is now 2\n")

    checkpoints = fit.folder / "checkpoint"
    (checkpoints / "chain_2.bin").write_bytes((checkpoints / "chain_1.bin").read_bytes())
    assert "chain_2.bin' is damaged" in refusal()
    (checkpoints / "run.txt").write_text("stanchion checkpoint 99\n")
    assert "another format version" in refusal()
    (checkpoints / "run.txt").unlink()
    assert "no checkpoint" in refusal()
    assert contents(fit.folder) == before


def test_memory_does_not_grow_with_the_draws(stanchion):
    def peak_megabytes(draws):
        options = ["--chains", 1, "--draws", draws, "--keep", "x.1", "--format", "npy", "--output", draws]
        with started(stanchion, "sample", *stanchion.inputs(PROGRAM, {"N": 2}), *options) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss / 1024

    assert peak_megabytes(300_000) + 10 > peak_megabytes(1_000_000)
