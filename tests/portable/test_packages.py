"""The portable wheel and tarball, which scripts/portable/check.sh installs where there is no compiler."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import bridgestan
import cmdstanpy
import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
import scipy.special
import scipy.stats

import stanchion
from stanchion import sparse

ROOT = Path(__file__).resolve().parents[2]
TOOLCHAIN = ROOT / "build/portable/toolchain"
TARBALL = Path(os.environ["TARBALL"])
PACKAGE = Path(stanchion.__file__).parent

COIN = """
data { int<lower=0> tosses, heads; }
parameters { real<lower=0, upper=1> chance; }
model { heads ~ binomial(tosses, chance); }
"""
TOSSES = {"tosses": 10, "heads": 3}
CHANCE = pytest.approx(4 / 12, abs=0.02)

PROCESS = """
data { int N; array[N] real x; vector[N] y; }
parameters { real<lower=0> noise; }
model {
  matrix[N, N] covariance = add_diag(gp_exp_quad_cov(x, 1, 1), square(noise));
  y ~ multi_normal_cholesky(zeros_vector(N), cholesky_decompose(covariance));
}
"""

CPP_CLIENT = r"""
#include <iostream>
#include <stanchion/stanchion.hpp>

int main() {
  const auto model = stanchion::Model::from_text("parameters { real x; } model { x ~ normal(0, x); }");
  try {
    std::vector<double> gradient;
    model.log_density({-1}, gradient);
  } catch (const std::domain_error& error) {
    std::cout << error.what();
  }
}
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def with_compilers(*command):
    return run(*command, env={"PATH": os.environ["PATH_WITH_COMPILERS"]})


def reported_chance(summary):
    return next(float(line.split()[1]) for line in summary.splitlines() if line.startswith("chance"))


def loaded_files():
    return {Path(line.split(maxsplit=5)[5]) for line in Path("/proc/self/maps").read_text().splitlines() if "/" in line}


def process_data(size):
    x = np.linspace(0, 30, size)
    return {"N": size, "x": x, "y": np.random.default_rng(1).normal(np.sin(x), 0.5)}


def process_density(data, noise):
    covariance = np.exp(-0.5 * np.subtract.outer(data["x"], data["x"]) ** 2) + noise**2 * np.eye(data["N"])
    factor = scipy.stats.Covariance.from_cholesky(np.linalg.cholesky(covariance))
    return scipy.stats.multivariate_normal.logpdf(data["y"], cov=factor)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("coin.stan").write_text(COIN)
    Path("coin.json").write_text(json.dumps(TOSSES))
    return tmp_path


@pytest.fixture(params=["wheel", "tarball"])
def command(request):
    return shutil.which("stanchion") if request.param == "wheel" else TARBALL / "bin/stanchion"


def test_the_wheel_fits_on_pypi():
    (wheel,) = ROOT.glob("build/dist/*.whl")
    assert wheel.stat().st_size < 100e6


@pytest.mark.parametrize(("tree", "bound"), [(PACKAGE, PACKAGE.parent), (TARBALL, TARBALL)], ids=["wheel", "tarball"])
def test_the_files_need_only_glibc_and_each_other(tree, bound):
    allowed = {"ld-linux-x86-64", "libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstanchion"}
    for file in [tree / "bin/stanchion", *tree.rglob("*.so")]:
        entries = [
            line.split(maxsplit=1) for line in with_compilers("objdump", "-p", file).splitlines() if line.strip()
        ]
        assert {entry[1].split(".")[0] for entry in entries if entry[0] == "NEEDED"} <= allowed, file
        searched = [path for entry in entries if entry[0] in ("RPATH", "RUNPATH") for path in entry[1].split(":")]
        for path in searched:
            assert Path(path.replace("$ORIGIN", str(file.parent))).resolve().is_relative_to(bound), file


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_python_samples(device):
    fit = stanchion.Model(code=COIN, data=TOSSES).sample(seed=1, device=device)
    assert fit.device.startswith(device)
    assert fit["chance"].mean() == CHANCE
    runtimes = {file for file in loaded_files() if file.name.startswith(("libstdc++.", "libgcc_s."))}
    assert runtimes == {link.resolve() for link in Path(os.environ["LD_LIBRARY_PATH"]).iterdir()}


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_a_large_cholesky_factor(device):
    data = process_data(1100)
    model = stanchion.Model(code=PROCESS, data=data)
    value, gradient = model.log_density_gradient(np.log([0.4]), jacobian=False, constants=True, device=device)
    assert value == pytest.approx(process_density(data, 0.4), rel=1e-10)
    above, below = (process_density(data, 0.4 * np.exp(step)) for step in (1e-4, -1e-4))
    assert gradient[0] == pytest.approx((above - below) / 2e-4, rel=1e-6)


def test_sampling_on_the_packages_own_openblas():
    data = process_data(1100)
    fit = stanchion.Model(code=PROCESS, data=data).sample(
        seed=1, chains=1, warmup=20, draws=20, init={"noise": 0.5}, max_depth=3, device="cpu", check=False
    )
    assert fit["noise"].mean() == pytest.approx(0.5, abs=0.05)
    assert fit["noise"].std() > 0
    assert PACKAGE / "lib/libstanchion_openblas.so" in loaded_files()


def test_sundials_boost_and_lapack():
    functions = stanchion.Program(
        code="""functions {
          vector decay(real t, vector y) { return -y; }
          real stiff(real t) { return ode_bdf(decay, [1]', 0, {t})[1, 1]; }
          real bessel(real x) { return bessel_first_kind(2, x); }
          vector singular(matrix a) { return singular_values(a); }
        }"""
    ).functions
    assert functions.stiff(2.0) == pytest.approx(np.exp(-2), rel=1e-7)
    assert functions.bessel(1.5) == pytest.approx(scipy.special.jv(2, 1.5), rel=1e-13)
    a = np.random.default_rng(1).normal(size=(150, 120))
    assert functions.singular(a) == pytest.approx(scipy.linalg.svdvals(a), rel=1e-11)


@pytest.mark.parametrize(("device", "method"), [("cpu", "cg"), ("cpu", "direct"), ("opencl", "cg")])
def test_a_sparse_system(device, method):
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (60, 60))
    a, b = scipy.sparse.kronsum(line, line), np.ones(3600)
    x = sparse.solve(a, b, device=device, method=method)
    assert np.linalg.norm(a @ x - b) <= 1e-8 * np.linalg.norm(b)


# The library, the module and nanobind's back end each have their own C++ runtime.
def test_exceptions_cross_into_python():
    with pytest.raises(stanchion.ProgramError, match=r"\.stan:1:"):
        stanchion.Model(code="model { x ~ normal(0, 1); }")
    with pytest.raises(stanchion.DataError, match="heads"):
        stanchion.Model(code=COIN, data={"tosses": 1, "heads": -1})
    with pytest.raises(stanchion.Error, match=r"absent\.json"):
        stanchion.Model("coin.stan", "absent.json")
    model = stanchion.Model(code='parameters { real x; } model { reject("never"); }')
    with pytest.raises(stanchion.Rejected, match="never"):
        model.log_density([0.0])
    with pytest.raises(stanchion.Error, match="never"):
        model.sample(seed=1)
    with pytest.raises(TypeError):
        stanchion._native.version(1)
    with pytest.raises(sparse.SolveError):
        sparse.solve(np.diag(np.arange(1.0, 50)), np.ones(49), method="cg", preconditioner="none", maxiter=2)


@pytest.mark.parametrize("order", ["stanchion, numba, scipy.linalg", "scipy.linalg, numba, stanchion"])
def test_beside_numba_and_scipy(order):
    script = f"""
import {order}, numpy
for device in "cpu", "opencl":
    fit = stanchion.Model("coin.stan", "coin.json").sample(seed=1, device=device)
    print(numba.njit(lambda x: x.mean())(numpy.array(fit["chance"])))
    assert scipy.linalg.cholesky(4 * numpy.eye(200))[-1, -1] == 2
"""
    assert [float(mean) for mean in run(sys.executable, "-c", script).split()] == [CHANCE, CHANCE]


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_the_command_samples(command, device):
    summary = run(command, "sample", "coin.stan", "--data", "coin.json", "--seed", "1", "--device", device)
    assert reported_chance(summary) == CHANCE


def test_the_command_solves(command):
    scipy.io.mmwrite("a.mtx", scipy.sparse.diags(np.arange(1.0, 9)))
    run(command, "solve", "a.mtx", "--output", "x.mtx")
    assert scipy.io.mmread("x.mtx").ravel() == pytest.approx(1 / np.arange(1, 9))


def test_the_tarball_on_glibc_2_28(folder):
    glibc = TOOLCHAIN / "x86_64-conda-linux-gnu/sysroot/lib64"
    shutil.copy(TOOLCHAIN / "lib/libgcc_s.so.1", folder)
    data = process_data(1100)
    Path("process.stan").write_text(PROCESS)
    Path("process.json").write_text(json.dumps(data, default=np.ndarray.tolist))
    old = glibc / "ld-2.28.so", "--inhibit-cache", "--library-path", f"{glibc}:{folder}", TARBALL / "bin/stanchion"
    assert reported_chance(run(*old, "sample", "coin.stan", "--data", "coin.json", "--seed", "1")) == CHANCE
    Path("points.json").write_text("[[-1], [0]]")
    points = json.loads(run(*old, "log-prob", "process.stan", "--data", "process.json", "--at", "points.json"))[
        "points"
    ]
    expected = process_density(data, 1) - process_density(data, np.exp(-1)) + 1
    assert points[1]["lp"] - points[0]["lp"] == pytest.approx(expected, rel=1e-10)


def test_cmdstanpy(command, folder):
    run(command, "cmdstan", "cmdstan")
    cmdstanpy.set_cmdstan_path(str(folder / "cmdstan"))
    fit = cmdstanpy.CmdStanModel(stan_file="coin.stan").sample(TOSSES, seed=1, show_progress=False)
    assert fit.summary()["Mean"]["chance"] == CHANCE


def test_bridgestan(command, folder, monkeypatch):
    run(command, "bridgestan", "bridgestan")
    monkeypatch.setenv("BRIDGESTAN", str(folder / "bridgestan"))
    model = bridgestan.StanModel("coin.stan", TOSSES)
    value, gradient = model.log_density_gradient(np.zeros(1))
    assert (value, gradient[0]) == pytest.approx((12 * np.log(0.5), -2))
    with pytest.raises(RuntimeError, match="heads"):
        bridgestan.StanModel(folder / "coin_model.so", {"tosses": 1, "heads": -1}, warn=False)


# Each program runs on the libstdc++ of its compiler. The second is Debian's own, and older than the library's.
@pytest.mark.parametrize(
    ("compiler", "start"), [("g++", with_compilers), ("/usr/bin/g++", run)], ids=["default", "debian"]
)
def test_cpp_programs(compiler, start, folder):
    example = TARBALL / "share/stanchion/examples/cpp"
    with_compilers(
        "cmake", "-S", example, "-B", ".", f"-DCMAKE_PREFIX_PATH={TARBALL}", f"-DCMAKE_CXX_COMPILER={compiler}"
    )
    with_compilers("cmake", "--build", ".")
    assert reported_chance(start(folder / "coin")) == CHANCE
    Path("client.cpp").write_text(CPP_CLIENT)
    library = TARBALL / "lib/libstanchion.so"
    with_compilers(
        compiler, "-I", TARBALL / "include", "client.cpp", library, f"-Wl,-rpath,{library.parent}", "-o", "client"
    )
    assert "normal" in start(folder / "client")
