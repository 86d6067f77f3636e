"""Progress, Ctrl-C and shared folders for the methods other than sampling."""

import contextlib
import os
import pty
import signal
import subprocess
import termios

import pytest

# Slow enough that no run here ends by itself, and with no mode that an optimiser could reach soon.
SLOW = """
functions { real slowly(real x, int n) { real y = x; for (i in 1:n) y = sin(y + i); return 1e-30 * y; } }
data { int in_model; int in_draws; int K; }
parameters { vector[K] x; }
model {
  x[1] ~ normal(1, 1);
  for (k in 2:K) x[k] ~ normal(x[k - 1], 0.01 + 0.01 * (k % 7));
  target += slowly(x[1], in_model);
}
generated quantities { real z = slowly(x[1], in_draws); }
"""
SLOW_MODEL = {"in_model": 200_000, "in_draws": 0, "K": 3000}
SLOW_DRAWS = {"in_model": 0, "in_draws": 200_000, "K": 1}
ENDLESS = ["--iterations", 10**9, "--tol-rel-obj", 0]
TOLERANCES = [*ENDLESS, "--tol-rel-grad", 0, "--tol-obj", 0]


@contextlib.contextmanager
def started(stanchion, *arguments, stderr=subprocess.PIPE):
    command = [stanchion.binary, *map(str, arguments)]
    with subprocess.Popen(command, cwd=stanchion.folder, env=stanchion.environment, stderr=stderr) as process:
        try:
            yield process
        finally:
            process.kill()


def command(stanchion, method, data, *options):
    inputs = stanchion.inputs(SLOW, data)
    return [method, *inputs, "--seed", 1, "--device", "cpu", "--output", "out", "--keep", "z", *options]


def wait_for_progress(process, title):
    """The first line that shows a step."""
    lines = (line.decode() for line in process.stderr)
    return next(line for line in lines if line.startswith(title) and "iteration 0 " not in line and " 0%" not in line)


def interrupt(process):
    process.send_signal(signal.SIGINT)
    message = process.stderr.read().decode()
    assert process.wait() == 1
    return message


def rows(path):
    return [line.split(",") for line in path.read_text().splitlines() if not line.startswith("#")][1:]


def test_an_interrupted_optimiser_keeps_its_last_point(stanchion):
    with started(stanchion, *command(stanchion, "optimize", SLOW_MODEL, *TOLERANCES, "--save-iterations")) as process:
        assert "log density -" in wait_for_progress(process, "Optimising: iteration")
        assert "The last point is kept" in interrupt(process)
    trail = rows(stanchion.folder / "out/optimize.csv")
    assert float(trail[-1][0]) > float(trail[0][0])
    assert trail[-1][1] == "0"


@pytest.mark.parametrize(
    ("method", "options", "title"),
    [
        ("pathfinder", ["--paths", 1, *TOLERANCES], "Following paths"),
        ("variational", [*ENDLESS, "--eta", 1], "Fitting"),
    ],
)
def test_an_interrupted_fit_leaves_nothing(stanchion, method, options, title):
    with started(stanchion, *command(stanchion, method, SLOW_MODEL, *options)) as process:
        wait_for_progress(process, title + ": iteration")
        assert "interrupted before there was a result" in interrupt(process)
    assert not (stanchion.folder / "out").exists()


@pytest.mark.parametrize("method", ["laplace", "pathfinder", "variational", "generate"])
def test_interrupted_draws_are_kept_and_no_other_run_touches_them(stanchion, method):
    count = 10_000
    if method == "generate":
        options, title, name = ["--from", stanchion.write("t.csv", "x.1\n" + "1\n" * count)], "Generating", "chain_1"
    else:
        options, title, name = ["--draws", count], "Drawing", method
    arguments = command(stanchion, method, SLOW_DRAWS, *options)
    with started(stanchion, *arguments) as process:
        assert "after 0:" in wait_for_progress(process, title)
        process.send_signal(signal.SIGSTOP)
        assert "another run is still writing" in stanchion.fail(*arguments, "--overwrite")
        if method == "generate":
            assert "another run is still writing" in stanchion.fail("sample", *arguments[1:10], "--overwrite")
        stanchion.run("optimize", *arguments[1:10])
        process.send_signal(signal.SIGCONT)
        assert "The draws so far are kept" in interrupt(process)
    kept = rows(stanchion.folder / f"out/{name}.csv")
    assert count / 100 <= len(kept) < count
    assert len({len(row) for row in kept}) == 1
    assert not list(stanchion.folder.glob("out/.*"))


def test_a_terminal_gets_a_bar_and_the_time_left(stanchion):
    stanchion.environment["TERM"] = "xterm"
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    arguments = command(stanchion, "laplace", SLOW_DRAWS, "--draws", 5000)
    with os.fdopen(ours, "rb") as screen, started(stanchion, *arguments, stderr=theirs):
        os.close(theirs)
        assert b"%" in next(line for line in screen if b"[=" in line)
        assert b" left" in next(line for line in screen if b"Drawing" in line)


def test_runs_that_start_together_leave_one_whole_fit(stanchion):
    program = "parameters { real x; } model { x ~ std_normal(); }"
    inputs = [*stanchion.inputs(program), "--device", "cpu", "--output", "out", "--overwrite"]
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(started(stanchion, "sample", *inputs, "--seed", seed)) for seed in range(4)]
        messages = [run.communicate()[1] for run in runs]
    assert any(b"Done" in message for message in messages)
    texts = [path.read_text() for path in stanchion.folder.glob("out/chain_*.csv")]
    assert ["(Total)" in text for text in texts] == [True] * 4
    assert len({text.split("seed = ")[1][0] for text in texts}) == 1
