"""The stand-in for CmdStan, driven as from a terminal. tests/clients drives it through cmdstanpy and R."""

import csv
import json
import shutil
import subprocess

import numpy as np
import pytest
from scipy import stats

NORMAL = """
data { vector[2] mu; }
parameters { vector[2] x; real<lower=0> s; }
model { x ~ normal(mu, [1, 10]'); s ~ lognormal(0, 0.5); }
generated quantities { real twice = 2 * s; }
"""
DATA = ["data", "file=data.json"]
SEEDED = [*DATA, "random", "seed=3"]


class Shell:
    def __init__(self, stanchion, directory):
        self.stanchion, self.directory, self.folder = stanchion, directory, stanchion.folder
        stanchion.write("data.json", {"mu": [1, -2]})

    def run(self, *command, status=0, cwd=None, **variables):
        environment = {**self.stanchion.environment, **variables}
        done = subprocess.run(
            command, cwd=cwd or self.folder, env=environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == status, done.stdout[-1000:] + done.stderr
        return done

    def make(self, *words, program="make", status=0):
        return self.run(program, *words, status=status, cwd=self.directory)

    def build(self, text=NORMAL, *words):
        self.stanchion.write("m.stan", text)
        self.make(self.folder / "m", *words)

    def model(self, *words, **options):
        return self.run("./m", *words, **options)

    def tool(self, name, *words, status=0):
        return self.run(self.directory / "bin" / name, *words, status=status)

    def table(self, name="output.csv"):
        rows = [line for line in (self.folder / name).read_text().splitlines() if not line.startswith("#")]
        return {key: np.array(column, dtype=float) for key, *column in zip(*csv.reader(rows), strict=True)}

    def text(self, name="output.csv"):
        return (self.folder / name).read_text()


@pytest.fixture
def shell(stanchion, stand_in):
    return Shell(stanchion, stand_in)


@pytest.fixture(params=["GNU", "own"])
def make(request, stand_in):
    return "make" if request.param == "GNU" else stand_in / "make/bin/make"


def test_layout_keeps_local_settings_and_refuses_other_folders(stanchion, stand_in):
    (stand_in / "make/local").write_text("STAN_THREADS=true\n")
    stanchion.run("cmdstan", stand_in)
    assert (stand_in / "make/local").read_text() == "STAN_THREADS=true\n"
    real = stanchion.folder / "real"
    real.mkdir()
    (real / "makefile").write_text("theirs")
    assert "holds other files" in stanchion.fail("cmdstan", real)
    assert (real / "makefile").read_text() == "theirs"


@pytest.mark.parametrize(
    "name", ["a b", "it's", 'say "é"', "m (1)", "100%", "a=b", "a;b #c", "[x]*", "$(shell >ran)", "`>ran`", "a\\b:c"]
)
def test_any_path_is_only_text(shell, make, name):
    folder = shell.folder / name
    (folder / "parts").mkdir(parents=True)
    (folder / "parts/prior.stan").write_text("x ~ normal(3, 1);")
    (folder / f"{name}.stan").write_text("parameters { real x; } model {\n#include prior.stan\n}")
    flags = [f"--filename-in-msg={name}.stan", f"--include-paths={folder}/parts"]
    shell.make(*["STANCFLAGS+=" + flag.replace(" ", "\\ ") for flag in flags], folder / name, program=make)
    shutil.move(folder / name, shell.folder / "m")
    shutil.rmtree(folder)
    shell.model("optimize")
    assert shell.table()["x"] == pytest.approx([3], abs=1e-4)
    assert not list(shell.folder.rglob("ran"))


@pytest.mark.parametrize(
    ("name", "quoted"),
    [
        ("a --b", "'{}/a --b'"),
        ("dogs' é", "'{}/dogs' é'"),  # cmdstanr 0.9 escapes nothing.
        ("$(shell >ran)", "'{}/$$(shell >ran)'"),
        ("it's", "'{}/it'\\''s'"),
        ('it\'s "$x" `>ran`', '"{}/it\'s \\"\\$$x\\" \\`>ran\\`"'),
    ],
)
def test_flags_quoted_for_a_shell(shell, make, name, quoted):
    (shell.folder / name).mkdir()
    (shell.folder / name / "prior.stan").write_text('reject("included");')
    shell.stanchion.write("m.stan", "parameters { real x; } model {\n#include prior.stan\n}")
    path = quoted.format(shell.folder)
    flags = f"STANCFLAGS += --include-paths='/no where',{path} '--name=é_model' '--filename-in-msg=a b.stan'"
    shell.make(shell.folder / "m", flags, program=make)
    assert f"included (in '{shell.folder / name}/prior.stan'" in shell.model("optimize", status=1).stderr
    assert not list(shell.folder.rglob("ran"))


def test_a_second_makefile_asks_for_the_flags_as_cmdstanr_1_does(shell, make):
    (shell.directory / "make/local").write_text("STANCFLAGS += --O1 --filename-in-msg='a b.stan'\n")
    rule = shell.stanchion.write("rule.mk", "cmdstanr-print-stancflags: ; @false\n")
    done = shell.make("-s", "STAN_THREADS=", "-f", "makefile", "-f", rule, "cmdstanr-print-stancflags", program=make)
    assert done.stdout == "cmdstanr-stancflag=--O1\ncmdstanr-stancflag=--filename-in-msg=a b.stan\n"


def test_local_settings_may_include_other_makefiles(shell):
    (shell.directory / "make/local").write_text("include make/site\n-include make/absent\n")
    (shell.directory / "make/site").write_text("STAN_THREADS = true\n")
    shell.stanchion.write("m.stan", NORMAL)
    assert shell.make(shell.folder / "m").stderr == ""
    assert "STAN_THREADS=true" in shell.model("info").stdout


def test_make_variables(shell, make):
    (shell.directory / "make/local").write_text(
        "# From an old GPU set-up\nSTAN_THREADS = true\nCXXFLAGS += -fpermissive\n"
        'LDFLAGS_OPENCL= -L"C:/Program Files/CUDA/lib" -lOpenCL\nSTANCFLAGS += --O1\n'
    )
    assert shell.make("-s", "print-STANCFLAGS", program=make).stdout == "STANCFLAGS = --O1\n"
    shell.stanchion.write("m.stan", NORMAL)
    shell.make(shell.folder / "m", "O=3", "STAN_OPENCL=FALSE", "STANCFLAGS += --name='other_model'", program=make)
    info = shell.model("info").stdout.splitlines()
    assert {"stan_version_minor = 39", "STAN_THREADS=true", "STAN_OPENCL=false"} <= set(info)
    shell.model("optimize", *DATA)
    assert "# model = other_model\n" in shell.text()


def test_build_failures(shell):
    goal = shell.folder / "m"
    assert "there is no" in shell.make(goal, status=2).stderr
    shell.stanchion.write("m.stan", "model {\n  real x\n}")
    assert f"Syntax error in '{goal}.stan', line " in shell.make(goal, status=2).stderr
    shell.stanchion.write("m.stan", "model {\n  target += y;\n}")
    assert "line 2, column 12 to column 13" in shell.make(goal, status=2).stderr
    shell.stanchion.write("m.stan", "functions { real f(real x); }")
    assert "external C++" in shell.make(goal, "STANCFLAGS=--allow-undefined", status=2).stderr
    shell.stanchion.write("m.stan", NORMAL)
    assert "Write the function in Stan" in shell.make(goal, "USER_HEADER=f.hpp", status=2).stderr
    assert not goal.exists()


def test_a_model_says_when_stanchion_has_moved(shell):
    moved = shell.folder / "elsewhere"
    shutil.copy(shell.stanchion.binary, moved)
    shell.run(moved, "cmdstan", shell.directory)
    shell.build()
    moved.unlink()
    assert "rebuild the model" in shell.model("info", status=1).stderr


def test_stanc_info(shell):
    shell.stanchion.write("part.stan", "real f(real x) { return exp(x); }")
    shell.stanchion.write(
        "m.stan",
        "functions {\n#include part.stan\n} data { array[2] tuple(int, array[3] vector[2]) t; complex_matrix[2, 2] c; }"
        "parameters { real a; } model { a ~ normal(f(1), 1); } generated quantities { array[2] int k; }",
    )
    assert json.loads(shell.tool("stanc", "m.stan", "--info").stdout) == {
        "inputs": {
            "t": {"type": [{"type": "int", "dimensions": 0}, {"type": "real", "dimensions": 2}], "dimensions": 1},
            "c": {"type": "complex", "dimensions": 2},
        },
        "parameters": {"a": {"type": "real", "dimensions": 0}},
        "transformed parameters": {},
        "generated quantities": {"k": {"type": "int", "dimensions": 1}},
        "functions": ["exp"],
        "distributions": ["normal_lupdf"],
        "included_files": ["part.stan"],
    }
    shell.tool("stanc", "m.stan", "--no-such-flag", status=124)


def test_stanc_may_allow_undefined_functions(shell):
    shell.stanchion.write(
        "m.stan", "functions { real f(real x); } parameters { real a; } model { f(a) ~ normal(0, 1); }"
    )
    assert "external C++" in shell.tool("stanc", "m.stan", status=1).stderr
    allowed = ["stanc", "m.stan", "--allow-undefined", "--warn-pedantic"]
    assert list(json.loads(shell.tool(*allowed, "--info").stdout)["parameters"]) == ["a"]
    assert "\n  real f(real x);\n" in shell.tool(*allowed, "--print-canonical").stdout


def test_canonical_form_means_the_same(shell):
    shell.stanchion.write("part.stan", "real f(real x) { return((x)); } // the identity")
    shell.stanchion.write(
        "m.stan",
        """functions {
        #include part.stan
        }
        parameters { real<upper=(2 > 1)> a; }
        model { tuple(real, real) t = ((1, (2))); // a pair
          for (i in (1):((1 + 1))) if ((a) < 0) target += -((a - (t.1))) * (f(a)); else if (i == 1) target += a;
          else target += (([a, 2] + 1))[1]; }""",
    )
    text = shell.tool("stanc", "m.stan", "--print-canonical", "--canonicalize=strip-comments").stdout
    for part in ["return x;", "upper=(2 > 1)", "t = (1, 2);", "-(a - t.1) * f(a);", "} else if (i == 1) {", "+ 1)[1]"]:
        assert part in text
    assert "//" not in text and "#include" not in text and text.count("{") == 8
    points = [[0.5], [-0.5]]
    before = shell.stanchion.log_prob(shell.folder / "m.stan", None, points)
    assert shell.stanchion.log_prob(text, None, points)["points"] == before["points"]


def test_pedantic_warnings(shell):
    shell.stanchion.write(
        "m.stan",
        """data { real y; } parameters { real unused; real s; real a; real b; real<lower=0> fine; }
        model { real c = 2 * b; y ~ normal(c, s); a ~ normal(0, fine); a ~ cauchy(0, 1); log(fine) ~ std_normal();
                s ~ std_normal(); if (c > 0) target += 1; }""",
    )
    assert shell.tool("stanc", "m.stan").stderr == ""
    warnings = shell.tool("stanc", "m.stan", "--warn-pedantic").stderr
    for part in ["unused is declared, but", "s is an argument", "a is on the left", "b has no priors", "depends on b"]:
        assert part in warnings
    assert warnings.count("Warning in 'm.stan'") == 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sample", "foo=1"], "foo=1 is either mistyped or misplaced."),
        (["sample", "delta=0.9"], "delta=0.9 is either mistyped or misplaced."),
        (["sample", "thin=0"], '0 is not a valid value for "thin"'),
        (["sample", "thin=1.5"], '1.5 is not a valid value for "thin"'),
        (["sample", "algorithm=gibbs"], "Valid values: hmc, fixed_param"),
        (DATA, "A method must be specified!"),
        (["sample"], "Exception: variable does not exist; variable name=mu"),
        (["sample", "data", "file=absent.json"], "Error: cannot read 'absent.json'"),
        (["sample", "num_warmup=0", *DATA], "greater than zero"),
        (["sample", *DATA, "output", "file=absent/out.csv"], "cannot write"),
        (["sample", "num_chains=3", *DATA, "output", "file=a.csv,b.csv"], "names 2 files for 3 chains"),
        (["sample", *DATA, "opencl", "device=0"], "both platform= and device="),
        (["sample", *DATA, "opencl", "platform=70", "device=0"], "platform"),
        (["generate_quantities", "fitted_params=output.csv", *DATA], "both fitted_params and the output"),
        (["laplace", "mode=data.json", *DATA], "variable name=x"),
    ],
)
def test_bad_arguments(shell, words, message):
    shell.build()
    assert message in shell.model(*words, status=1).stderr


def test_help_gives_the_defaults(shell):
    shell.build()
    lines = shell.model("sample", "help-all").stdout.splitlines()
    assert [line for line in lines if line.strip() in ["sample", "hmc", "nuts"]] == [
        "sample",
        "    hmc",
        " " * 8 + "nuts",
    ]
    assert lines[lines.index(" " * 10 + "max_depth=VALUE") + 3].strip() == "Defaults to 10"
    overview = shell.model("help").stdout
    assert "pathfinder" in overview and "max_depth" not in overview


def test_chains_in_one_process_equal_separate_ones(shell):
    shell.build()
    done = shell.model("id=5", *SEEDED, "sample", "adapt", "save_metric=1", "num_chains=2", STAN_NUM_THREADS="2")
    assert "Chain [6] Iteration: 1001 / 2000 [ 50%]  (Sampling)\n" in done.stdout
    shell.model("id=6", *SEEDED, "sample")
    np.testing.assert_equal(shell.table("output_6.csv"), shell.table())
    assert shell.table("output_5.csv")["s"][0] != shell.table()["s"][0]
    assert json.loads(shell.text("output_metric_6.json"))["inv_metric"] == pytest.approx([1, 100, 0.25], rel=0.05)


@pytest.mark.parametrize(
    ("words", "native"),
    [
        ([], ["--metric", "diag"]),
        (["adapt", "delta=0.9"], ["--metric", "diag", "--adapt-delta", "0.9"]),
        (["adapt", "window=25"], ["--adaptation", "stan", "--step-size", "1"]),
        (["algorithm=hmc", "metric=dense_e"], ["--adaptation", "stan", "--metric", "dense", "--step-size", "1"]),
        (["adapt", "engaged=0", "algorithm=hmc", "stepsize=0.4"], ["--adaptation", "none", "--step-size", "0.4"]),
    ],
)
def test_arguments_choose_the_warm_up(shell, words, native):
    shell.build()
    shell.model("sample", *words, *SEEDED, "output", "sig_figs=17")
    fit = shell.stanchion.sample(NORMAL, shell.folder / "data.json", "--chains", 1, *native, seed=3)
    np.testing.assert_equal(shell.table()["s"], fit["s"][0])


def test_prints_and_rejections(shell):
    shell.build("""transformed data { print("ready"); }
parameters { real x; }
model { x ~ std_normal(); if (x > 1) reject("too far"); }""")
    done = shell.model("sample", "init=0", "random", "seed=1")
    assert "\nready\n" in done.stdout
    assert f"\nException: too far (in '{shell.folder}/m.stan', line 3, column 37 to column 55)\n" in done.stderr


def test_a_chain_that_cannot_start_leaves_a_header_and_spares_an_earlier_result(shell):
    shell.build('parameters { real x; } model { reject("never"); }')
    shell.stanchion.write("output_2.csv", "earlier")
    assert "never" in shell.model("sample", "num_chains=2", "output", "diagnostic_file=inner.csv", status=1).stderr
    for name in ["output_1.csv", "inner_1.csv", "inner_2.csv"]:
        assert "# method = sample" in shell.text(name) and not shell.table(name)
    assert shell.text("output_2.csv") == "earlier"


def test_static_engine_and_diagnostic_file(shell):
    shell.build()
    engine = ["algorithm=hmc", "engine=static", "int_time=1.5"]
    shell.model("sample", *engine, *SEEDED, "output", "diagnostic_file=inner.csv")
    draws, inner = shell.table(), shell.table("inner.csv")
    assert list(draws)[:6] == ["lp__", "accept_stat__", "stepsize__", "int_time__", "energy__", "x.1"]
    assert set(draws["int_time__"]) == {1.5}
    np.testing.assert_allclose(np.exp(inner["s"]), draws["s"], rtol=1e-6)
    np.testing.assert_allclose(inner["g_x.1"], draws["x.1"] - 1, atol=1e-6)


def test_log_prob_from_each_kind_of_file(shell):
    shell.build()
    shell.stanchion.write("points.json", {"params_r": [[1, -2, 0], [2, 8, 1]]})
    shell.model("log_prob", "unconstrained_params=points.json", *DATA)
    expected = shell.table()
    assert np.diff(expected["lp__"]) == pytest.approx([-3])
    assert [expected[name][1] for name in ["g_x.1", "g_x.2", "g_s"]] == pytest.approx([-1, -0.1, -4])
    shell.stanchion.write("draws.csv", f"lp__,x.1,x.2,s\n0,1,-2,1\n0,2,8,{np.e}\n")
    shell.model("log_prob", "constrained_params=draws.csv", *DATA)
    assert shell.table()["g_s"] == pytest.approx(expected["g_s"])


def test_pathfinder_and_advi_write_their_traces(shell):
    shell.build()
    shell.model("pathfinder", "num_paths=2", "num_draws=30", "num_psis_draws=20", "save_single_paths=1", *SEEDED)
    assert (len(shell.table()["s"]), set(shell.table("output_path_2.csv")["path__"])) == (20, {2})
    last = list(json.loads(shell.text("output_path_2.json")).values())[-1]
    assert last["unconstrained_parameters"] == pytest.approx([1, -2, 0], abs=0.01)
    shell.model("variational", *SEEDED, "output", "diagnostic_file=elbo.csv")
    assert shell.text("elbo.csv").splitlines()[1].startswith("100,")


@pytest.mark.parametrize(("version", "has_path"), [("2.23.0", False), ("2.24.1", True), ("3.0.0", True)])
def test_only_an_old_brms_goes_without_the_path_column(shell, version, has_path):
    shell.build(f"// generated with brms {version}{NORMAL}")
    shell.model("pathfinder", *SEEDED)
    draws = shell.table()
    assert ("path__" in draws) == has_path
    assert draws["twice"] == pytest.approx(2 * draws["s"])


def test_a_density_that_rises_until_it_overflows_has_no_mode(shell):
    shell.build("parameters { real<lower=0> a; real b; } model { a ~ gamma(0.2, 1); b ~ std_normal(); }")
    for algorithm in ["lbfgs", "bfgs"]:
        done = shell.model("optimize", f"algorithm={algorithm}", "random", "seed=1", status=1)
        assert "terminated with error" in done.stderr and "terminated" not in done.stdout


def test_opencl_ids_choose_the_device(shell):
    shell.build(NORMAL, "STAN_OPENCL=TRUE", "OPENCL_PLATFORM_ID=70")
    assert "70" in shell.model("optimize", *DATA, status=1).stderr
    shell.model("optimize", *DATA, "opencl", "platform=0", "device=0")
    assert "# stanchion_device = cpu" not in shell.text()
    assert shell.table()["x.1"] == pytest.approx([1], abs=1e-3)
    shell.model("optimize", *DATA, STANCHION_DEVICE="cpu")
    assert "# stanchion_device = cpu" in shell.text()


def test_only_the_first_mpi_rank_writes(shell):
    shell.build(NORMAL, "STAN_MPI=TRUE")
    for rank, writes in [("1", False), ("0", True)]:
        shell.model("optimize", *DATA, PMI_RANK=rank, PMI_SIZE="2")
        assert (shell.folder / "output.csv").exists() == writes


def test_profile_blocks(shell):
    program = """
    functions { real heavy(real x) { real sum = 0; for (n in 1:100000) sum += sin(x + n) / n; return sum; } }
    transformed data { real centre; profile("set-up") { centre = 1; } }
    parameters { real x; }
    model {
      profile("folded") { if (centre < 0) reject("never"); }
      x ~ normal(centre, 1);
      profile("heavy, in a function") { target += 0.01 * heavy(x); }
    }
    generated quantities { real y; profile("draws") { y = normal_rng(x, 1); } }
    """
    shell.build(program)
    words = ["sample", "num_warmup=20", "num_samples=10", "save_warmup=1", "random", "seed=1"]
    shell.model(*words)
    profiled = shell.table()
    rows = {row["name"]: row for row in csv.DictReader(shell.text("profile.csv").splitlines())}
    heavy = rows["heavy, in a function"]
    assert float(heavy["total_time"]) > 0 and float(rows["folded"]["total_time"]) == 0
    assert 0 < int(heavy["autodiff_calls"]) - profiled["n_leapfrog__"].sum() < 100
    assert (rows["draws"]["autodiff_calls"], rows["draws"]["no_autodiff_calls"]) == ("0", "30")
    assert rows["set-up"]["total_time"] == "nan"

    (shell.folder / "profile.csv").unlink()
    for name in rows:
        program = program.replace(f'profile("{name}")', "")
    shell.build(program)
    shell.model(*words)
    np.testing.assert_equal(shell.table(), profiled)
    assert not (shell.folder / "profile.csv").exists()


def test_stansummary_and_diagnose(shell):
    shell.build(
        "parameters { matrix[2, 2] a; } model { to_vector(a) ~ std_normal(); }"
        "generated quantities { complex z = a[1, 1]; }"
    )
    shell.model("sample", "num_chains=2", "save_warmup=1", "random", "seed=1")
    files = ["output_1.csv", "output_2.csv"]
    assert "ESS_bulk" in shell.tool("stansummary", "--percentiles= 2.5,50", "-s", "10", "-c", "s.csv", *files).stdout
    rows = {row["name"]: row for row in csv.DictReader(shell.text("s.csv").splitlines()[:-2])}
    assert list(rows)[7:] == ["a[1,1]", "a[1,2]", "a[2,1]", "a[2,2]", "z.real", "z.imag"]
    values = np.concatenate([shell.table(name)["a.1.2"][1000:] for name in files])
    expected = [values.mean(), 1.4826 * stats.median_abs_deviation(values), np.quantile(values, 0.025)]
    assert [float(rows["a[1,2]"][name]) for name in ["Mean", "MAD", "2.5%"]] == pytest.approx(expected)
    chosen = shell.tool("stansummary", "-i", "a[2,1]", "-a", "2", *files).stdout
    assert "a[1,2]" not in chosen and "Lag" in chosen
    assert "no problems detected" in shell.tool("diagnose", *files).stdout

    shell.model("sample", "algorithm=hmc", "engine=nuts", "max_depth=1", "random", "seed=1")
    assert "1000 of 1000 (100.00%) transitions hit the maximum" in shell.tool("diagnose", "output.csv").stdout
    shell.model("optimize")
    assert "columns" in shell.tool("stansummary", "output.csv", *files, status=1).stderr
