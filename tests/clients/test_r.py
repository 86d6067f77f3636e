"""The unmodified cmdstanr and brms, with `stanchion cmdstan` as their CmdStan and no compiler on the PATH."""

import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
R = HERE.parents[1] / "build/r/bin"

# cmdstanr asks GitHub for the latest CmdStan unless told not to, in capitals before 1.0.
SETTINGS = {"LANG": "C.UTF-8", "TZ": "UTC", "CMDSTANR_NO_VER_CHECK": "true", "cmdstanr_no_ver_check": "true"}

pytestmark = pytest.mark.skipif(not R.exists(), reason="R is not installed: `make r` needs micromamba")


# R is slow to start, so each script makes many checks.
@pytest.mark.parametrize("script", ["cmdstanr.R", "brms.R"])
def test_script(stanchion, stand_in, script):
    environment = {**stanchion.environment, **SETTINGS}
    command = [R / "Rscript", "--vanilla", HERE / "r" / script]
    done = subprocess.run(command, cwd=stanchion.folder, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    assert "All checks passed" in done.stdout


def test_docs(run_examples, compilerless_path, tmp_path):
    output = run_examples("r.md", PATH=f"{R}{os.pathsep}{compilerless_path}", HOME=str(tmp_path), **SETTINGS)
    assert "shade_effect" in output and "elpd_loo" in output
