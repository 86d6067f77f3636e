"""An installation, moved after it was made, serves the command line, a C++ project and a C client of BridgeStan."""

import os
import subprocess

import pytest
from conftest import BINARY, ROOT

CLIENT = r"""
#include <stanchion/bridgestan.h>
#include <stdio.h>

int main(void) {
  double point = 3, value, slope;
  bs_model* model = bs_model_construct(NULL, 1, NULL);
  if (!model || bs_log_density_gradient(model, true, true, &point, &value, &slope, NULL) != 0) return 1;
  printf("%s %g %g\n", bs_param_names(model, false, false), value, slope);
  bs_model_destruct(model);
}
"""

pytestmark = pytest.mark.skipif(
    "-fsanitize" in (BINARY.parent / "CMakeCache.txt").read_text(), reason="a client would need the same sanitizers"
)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    for component in ("runtime", "development"):
        run("cmake", "--install", BINARY.parent, "--prefix", folder / "first", "--component", component)
    return (folder / "first").rename(folder / "déjà moved")


def test_the_installed_command_gives_the_same_draws(prefix, stanchion):
    inputs = ROOT / "examples/seedlings.stan", ROOT / "examples/seedlings.json"
    built = stanchion.sample(*inputs, "--draws", 20)
    stanchion.binary = prefix / "bin/stanchion"
    assert (stanchion.sample(*inputs, "--draws", 20).draws == built.draws).all()


def test_the_cpp_example_builds_against_the_package(prefix, stanchion):
    example = prefix / "share/stanchion/examples/cpp"
    run("cmake", "-G", "Ninja", "-S", example, "-B", stanchion.folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", stanchion.folder)
    lines = run(stanchion.folder / "coin", env=stanchion.environment).splitlines()
    chance = next(line.split() for line in lines if line.startswith("chance"))
    assert float(chance[1]) == pytest.approx(4 / 12, abs=0.02)
    assert float(lines[-1].split()[-1]) == pytest.approx(0.3, abs=1e-3)


def test_a_c_program_links_a_bridgestan_model(prefix, stanchion):
    folder = stanchion.folder
    run(prefix / "bin/stanchion", "bridgestan", folder / "bridgestan")
    stanchion.write("m.stan", "parameters { real x; } model { x ~ normal(1, 1); }")
    run("make", "-C", folder / "bridgestan", folder / "m_model.so")
    assert os.fsencode(prefix / "lib/libstanchion.so") in (folder / "m_model.so").read_bytes()
    client = stanchion.write("client.c", CLIENT)
    run("cc", "-I", prefix / "include", client, folder / "m_model.so", "-o", folder / "client")
    assert run(folder / "client", env=stanchion.environment) == "x -2 -2\n"
