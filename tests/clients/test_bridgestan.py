"""BridgeStan's Python package and nutpie, on models built in the directory that `stanchion bridgestan` lays out."""

import ctypes
import itertools
import shutil
import subprocess
import threading

import bridgestan
import numpy as np
import nutpie
import pytest
from scipy import stats

NORMAL = """
data { vector[3] y; }
parameters { real mu; real<lower=0> sigma; }
transformed parameters { real variance = square(sigma); }
model { y ~ normal(mu, sigma); }
generated quantities { real next = normal_rng(mu, sigma); }
"""
Y = np.array([0.5, -1.0, 2.0])

SHAPES = """
parameters {
  array[2] simplex[3] s;
  cholesky_factor_corr[3] L;
  tuple(real<upper=1>, vector[2]) t;
  complex z;
  real<lower=t.1> above;
}
model {
  for (k in 1:2) s[k] ~ dirichlet([2, 3, k]');
  L ~ lkj_corr_cholesky(2);
  append_row(t.2, above) ~ multi_normal_cholesky(s[1], L);
  target += -square(abs(z - t.1)) + lgamma(1 + s[2, 1]);
}
"""


@pytest.fixture
def build(stanchion, monkeypatch):
    """Builds a program with no compiler on the PATH, and returns its library."""
    stanchion.run("bridgestan", "bridge stan")
    (stanchion.folder / "tools").mkdir()
    for tool in ("make", "ld"):  # PoCL links its kernels with ld.
        (stanchion.folder / "tools" / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(stanchion.folder / "tools"))
    monkeypatch.setenv("BRIDGESTAN", str(stanchion.folder / "bridge stan"))
    monkeypatch.setenv("STANCHION_CACHE_DIR", stanchion.environment["STANCHION_CACHE_DIR"])

    def build(program, *make_args, name="m.stan", stanc_args=()):
        (stanchion.folder / name).parent.mkdir(exist_ok=True)
        path = stanchion.write(name, program)
        return bridgestan.compile_model(path, make_args=list(make_args), stanc_args=list(stanc_args))

    return build


def normal_density(point, propto, jacobian):
    """The value, the gradient and the Hessian of NORMAL."""
    residual, precision = Y - point[0], np.exp(-2 * point[1])
    value = stats.norm.logpdf(Y, point[0], np.exp(point[1])).sum() + propto * 1.5 * np.log(2 * np.pi)
    first, second = residual.sum() * precision, (residual**2).sum() * precision
    hessian = np.array([[-3 * precision, -2 * first], [-2 * first, -2 * second]])
    return value + jacobian * point[1], np.array([first, second - 3 + jacobian]), hessian


@pytest.mark.parametrize(("exact", "tolerance"), [("false", 1e-8), ("true", 1e-13)])
def test_densities_with_each_choice_of_terms(build, exact, tolerance):
    model = bridgestan.StanModel(build(NORMAL, f"BRIDGESTAN_AD_HESSIAN={exact}"), {"y": Y})
    assert f"BRIDGESTAN_AD_HESSIAN={exact}" in model.model_info()
    point = np.array([0.3, -0.4])
    for propto, jacobian in itertools.product([False, True], repeat=2):
        terms = {"propto": propto, "jacobian": jacobian}
        value, gradient, hessian = normal_density(point, **terms)
        assert model.log_density(point, **terms) == pytest.approx(value, rel=1e-13)
        np.testing.assert_allclose(model.log_density_gradient(point, **terms)[1], gradient, rtol=1e-13)
        for got, want in zip(model.log_density_hessian(point, **terms), (value, gradient, hessian), strict=True):
            np.testing.assert_allclose(got, want, rtol=tolerance)
        for scale in (0, 1e-12, 1, 1e12):
            direction = scale * np.array([2.0, -0.7])
            got_value, product = model.log_density_hessian_vector_product(point, direction, **terms)
            assert got_value == pytest.approx(value, rel=1e-13)
            np.testing.assert_allclose(product, hessian @ direction, rtol=tolerance)


def test_exact_hessian_of_constrained_shapes_agrees_with_differences(build):
    exact = bridgestan.StanModel(build(SHAPES, "BRIDGESTAN_AD_HESSIAN=true", name="exact.stan"))
    differences = bridgestan.StanModel(build(SHAPES))
    point = np.random.default_rng(1).uniform(-1, 1, exact.param_unc_num())
    np.testing.assert_allclose(
        exact.log_density_hessian(point)[2], differences.log_density_hessian(point)[2], atol=1e-7
    )


def test_a_solver_has_only_an_approximate_hessian(build):
    program = """
    functions { vector decay(real t, vector y, real rate) { return -rate * y; } }
    parameters { real rate; }
    model { target += ode_rk45_tol(decay, [1.0]', 0, {1.0}, 1e-12, 1e-12, 10000, rate)[1, 1]; }"""
    point = np.array([0.5])
    hessian = bridgestan.StanModel(build(program)).log_density_hessian(point)[2]
    assert hessian[0, 0] == pytest.approx(np.exp(-0.5), rel=1e-5)
    exact = bridgestan.StanModel(build(program, "BRIDGESTAN_AD_HESSIAN=true", name="exact.stan"))
    with pytest.raises(RuntimeError, match=r"exact.stan:4:.*derivatives"):
        exact.log_density_hessian(point)


def test_names_and_values_with_each_choice_of_blocks(build):
    model = bridgestan.StanModel(build(NORMAL), {"y": Y})
    assert model.name() == "m_model"
    point = np.array([0.3, np.log(2)])
    whole = model.param_constrain(point, include_tp=True, include_gq=True, rng=model.new_rng(7))
    np.testing.assert_allclose(whole[:3], [0.3, 2, 4])
    for tp, gq in itertools.product([False, True], repeat=2):
        kept = [True, True, tp, gq]
        blocks = {"include_tp": tp, "include_gq": gq}
        assert model.param_names(**blocks) == list(itertools.compress(["mu", "sigma", "variance", "next"], kept))
        assert model.param_num(**blocks) == sum(kept)
        np.testing.assert_array_equal(model.param_constrain(point, **blocks, rng=model.new_rng(7)), whole[kept])
    rng = model.new_rng(8)
    draws = [model.param_constrain(point, include_gq=True, rng=rng)[2] for _ in range(500)]
    assert stats.kstest(draws, stats.norm(0.3, 2).cdf).pvalue > 0.001


def test_unconstraining_undoes_constraining(build):
    model = bridgestan.StanModel(build(SHAPES))
    point = np.random.default_rng(2).uniform(-1, 1, model.param_unc_num())
    values = model.param_constrain(point)
    np.testing.assert_allclose(model.param_unconstrain(values), point, rtol=1e-10)
    named = {
        "s": values[:6].reshape(2, 3, order="F"),
        "L": values[6:15].reshape(3, 3, order="F"),
        "t": (values[15], values[16:18]),
        "z": complex(*values[18:20]),
        "above": values[20],
    }
    np.testing.assert_allclose(model.param_unconstrain_json(named), point, rtol=1e-10)
    del named["z"]
    with pytest.raises(RuntimeError, match="z is missing"):
        model.param_unconstrain_json(named)
    values[20] = values[15] - 1
    with pytest.raises(RuntimeError, match="above is .* must be greater"):
        model.param_unconstrain(values)


def test_each_unconstrained_name_is_that_of_its_coordinate(build):
    program = "parameters { array[2] matrix[2, 3] a; array[2, 2] tuple(real, array[2] vector[2]) t; complex z; }"
    model = bridgestan.StanModel(build(program))
    point = np.arange(model.param_unc_num(), dtype=float)
    values = dict(zip(model.param_names(), model.param_constrain(point), strict=True))
    assert [values[name] for name in model.param_unc_names()] == list(point)


def test_a_block_that_is_not_asked_for_does_not_run(build):
    program = """parameters { real x; }
    transformed parameters { if (x > 1) reject("too large"); }
    generated quantities { if (x > 0) reject("positive"); }"""
    model = bridgestan.StanModel(build(program))
    assert model.param_constrain(np.array([2.0])) == [2]
    assert model.param_constrain(np.array([0.5]), include_tp=True) == [0.5]
    with pytest.raises(RuntimeError, match=r"m.stan:2:.*too large"):
        model.param_constrain(np.array([2.0]), include_tp=True)
    with pytest.raises(RuntimeError, match=r"m.stan:3:.*positive"):
        model.param_constrain(np.array([0.5]), include_gq=True, rng=model.new_rng(1))
    with pytest.raises(RuntimeError, match=r"m.stan:2:.*too large"):
        model.log_density_gradient(np.array([2.0]))
    assert model.log_density(np.array([0.0])) == 0


def test_initial_points(build):
    program = 'parameters { real x; real<lower=0> y; } model { if (x < 0.9) reject("small"); }'
    model = bridgestan.StanModel(build(program))
    rng = model.new_rng(1)
    x, y = model.param_initialize(rng, {"y": 20.0}, init_radius=1, max_tries=1000)
    assert 0.9 <= x < 1 and y == pytest.approx(np.log(20))
    with pytest.raises(RuntimeError, match=r"(?s)failed at 5 points.*small"):
        model.param_initialize(rng, init_radius=0.5, max_tries=5)
    with pytest.raises(RuntimeError, match="radius"):
        model.param_initialize(rng, init_radius=-1)


def test_a_program_without_parameters(build):
    model = bridgestan.StanModel(build("model { target += 2; } generated quantities { int k = 3; }"))
    assert model.param_unc_num() == 0
    assert model.log_density_hessian(np.zeros(0), propto=False)[0] == 2
    assert model.param_constrain(np.zeros(0), include_gq=True, rng=model.new_rng(1)) == [3]


def test_the_seed_decides_transformed_data(build):
    library = build("transformed data { real c = std_normal_rng(); } parameters { real x; } model { target += c * x; }")
    slopes = [bridgestan.StanModel(library, seed=seed, warn=False).log_density(np.ones(1)) for seed in (1, 1, 2)]
    assert slopes[0] == slopes[1] != slopes[2]


def test_each_library_has_its_own_print_callback(build, capsys):
    first = bridgestan.StanModel(build('parameters { real x; } model { print("first ", x); }', name="first.stan"))
    second = bridgestan.StanModel(build('parameters { real x; } model { print("second ", x); }', name="second.stan"))
    pieces = []
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int)(
        lambda *text: pieces.append(ctypes.string_at(*text))
    )
    ctypes.CDLL(second.lib_path).bs_set_print_callback(callback, None)
    first.log_density_gradient(np.array([1.5]))
    second.log_density_gradient(np.array([2.5]))
    assert capsys.readouterr().out == "first 1.5\n"
    assert b"".join(pieces) == b"second 2.5\n"


def test_many_threads_on_several_models(build, device):
    library = build(NORMAL, f"STANCHION_DEVICE={device}")
    models = [bridgestan.StanModel(library, {"y": Y + shift}, warn=False) for shift in (0, 1)]
    assert f"Device {device}" in models[0].model_info()
    points = np.random.default_rng(3).uniform(-1, 1, (8, 100, 2))
    gradients = np.full(points.shape, np.nan)
    start = threading.Barrier(len(points))

    def work(k):
        start.wait()
        for point, gradient in zip(points[k], gradients[k], strict=True):
            models[k % 2].log_density_gradient(point + [k % 2, 0], jacobian=k < 4, out=gradient)

    threads = [threading.Thread(target=work, args=(k,)) for k in range(len(points))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    expected = [[normal_density(point, True, k < 4)[1] for point in own] for k, own in enumerate(points)]
    np.testing.assert_allclose(gradients, expected, atol=1e-11)


def test_awkward_paths_and_includes(build, tmp_path):
    (tmp_path / "my parts").mkdir()
    (tmp_path / "my parts/prior.stan").write_text("x ~ normal(3, 1);")
    folder = 'l\'été "2" $(touch ran) `touch ran`; 100%'
    program = "parameters { real x; }\nmodel {\n#include prior.stan\n}"
    library = build(program, name=f"{folder}/mon modèle.stan", stanc_args=[f"--include-paths={tmp_path}/my parts"])
    moved = library.rename(tmp_path / "moved.so")
    shutil.rmtree(tmp_path / "my parts")
    shutil.rmtree(tmp_path / folder)
    assert bridgestan.StanModel(moved).log_density(np.ones(1)) == -2
    assert not list(tmp_path.rglob("ran"))


def test_bad_programs_and_external_code_fail_the_build(build):
    with pytest.raises(RuntimeError, match=r"Syntax error in '.*m.stan', line 2"):
        build("parameters {\n real x }")
    with pytest.raises(RuntimeError, match="cannot call external C\\+\\+"):
        build("functions { real f(real x); }", "USER_HEADER=f.hpp", stanc_args=["--allow-undefined"])


def test_bad_data_and_devices_fail_the_constructor(build, tmp_path):
    library = build(NORMAL)
    for data, message in [(None, "y is missing"), ('{"y": [1, 2]}', "dimensions"), ('{"y": [1,', "line 1, column")]:
        with pytest.raises(RuntimeError, match=message):
            bridgestan.StanModel(library, data, warn=False)
    with pytest.raises(RuntimeError, match="opencl:99"):
        bridgestan.StanModel(build(NORMAL, "STANCHION_DEVICE=opencl:99", name="lost.stan"), {"y": Y})


def test_a_damaged_library_or_a_moved_engine_gives_an_error(build, stanchion):
    image = build(NORMAL).read_bytes()
    (stanchion.folder / "short.so").write_bytes(image[:-10])
    with pytest.raises(RuntimeError, match="damaged"):
        bridgestan.StanModel(stanchion.folder / "short.so")
    (stanchion.folder / "orphan.so").write_bytes(image.replace(b"/libstanchion.so", b"/libstanchion.no"))
    with pytest.raises(RuntimeError, match="moved or changed; build it again"):
        bridgestan.StanModel(stanchion.folder / "orphan.so")


def test_a_folder_with_other_files_is_refused(stanchion):
    stanchion.write("notes.txt", "mine")
    assert "holds other files" in stanchion.fail("bridgestan", ".")


def test_calls_in_the_form_that_r_makes(build):
    library = ctypes.CDLL(build(NORMAL))
    model, address, text = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_char_p(b"")
    one, status, value, at = ctypes.c_int(1), ctypes.c_int(7), ctypes.c_double(), ctypes.byref
    library.bs_model_construct_R(at(ctypes.c_char_p(b"{}")), at(one), at(model), at(text), at(address))
    assert not model and b"y is missing" in text.value == ctypes.string_at(address)
    library.bs_free_error_msg_R(at(address))
    library.bs_model_construct_R(at(ctypes.c_char_p(b'{"y": [0.5, -1, 2]}')), at(one), at(model), at(text), at(address))
    point, gradient = (ctypes.c_double * 2)(0.3, -0.4), (ctypes.c_double * 2)()
    results = at(value), gradient, at(status), at(text), at(address)
    library.bs_log_density_gradient_R(at(model), at(one), at(ctypes.c_int(0)), point, *results)
    library.bs_model_destruct_R(at(model))
    assert status.value == 0
    np.testing.assert_allclose(gradient, normal_density(point, True, False)[1])


def test_the_engine_hides_other_libraries_symbols(stanchion):
    command = ["nm", "--dynamic", "--defined-only", stanchion.binary.parent / "libstanchion.so"]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert symbols and not [symbol for symbol in symbols if "stanchion" not in symbol]


SCHOOLS = """
data { int J; vector[J] effect; vector[J] error; }
parameters { real mu; real<lower=0> tau; vector[J] z; }
transformed parameters { vector[J] theta = mu + tau * z; }
model { mu ~ normal(0, 5); tau ~ cauchy(0, 5); z ~ std_normal(); effect ~ normal(theta, error); }
"""


def test_nutpie_samples_eight_schools(build):
    effect, error = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 18])
    model = nutpie.compile_stan_model(code=SCHOOLS).with_data(seed=1, J=8, effect=effect, error=error)
    posterior = nutpie.sample(model, chains=4, cores=4, seed=1, progress_bar=False).posterior
    mu, tau = np.meshgrid(np.linspace(-20, 30, 300), np.arange(0.025, 60, 0.05))
    likelihood = stats.norm.pdf(effect, mu[..., None], np.hypot(error, tau[..., None])).prod(axis=-1)
    weight = likelihood * stats.norm.pdf(mu, 0, 5) * stats.cauchy.pdf(tau, 0, 5)
    # Both have a standard deviation near 3.3, so this is five standard errors at 1000 effective draws.
    assert float(posterior.mu.mean()) == pytest.approx(np.average(mu, weights=weight), abs=0.5)
    assert float(posterior.tau.mean()) == pytest.approx(np.average(tau, weights=weight), abs=0.5)
    assert posterior.theta.shape == (4, 1000, 8)


RADON = """
data { int N; int J; array[N] int county; vector[N] upstairs; vector[N] log_radon; }
parameters { real mu; real slope; real<lower=0> spread; real<lower=0> sigma; vector[J] level; }
model {
  mu ~ normal(0, 10); slope ~ normal(0, 10); spread ~ std_normal(); sigma ~ std_normal();
  level ~ normal(mu, spread);
  log_radon ~ normal(level[county] + slope * upstairs, sigma);
}
"""


def test_nutpie_and_our_sampler_agree_on_radon(build, stanchion):
    rng = np.random.default_rng(4)
    county, upstairs = rng.integers(40, size=600), rng.integers(2, size=600)
    log_radon = rng.normal(rng.normal(1.5, 0.5, 40)[county] - 0.7 * upstairs, 0.7)
    data = {"N": 600, "J": 40, "county": county + 1, "upstairs": upstairs, "log_radon": log_radon}
    model = nutpie.compile_stan_model(code=RADON).with_data(seed=1, **data)
    posterior = nutpie.sample(model, chains=4, cores=4, seed=1, progress_bar=False).posterior
    fit = stanchion.sample(RADON, data)
    for name in ("mu", "slope", "spread", "sigma"):
        assert float(posterior[name].mean()) == pytest.approx(fit[name].mean(), abs=0.2 * fit[name].std())
        assert float(posterior[name].std()) == pytest.approx(fit[name].std(), rel=0.15)


def test_docs(run_examples, tmp_path):
    assert "shade_effect" in run_examples("bridgestan.md", HOME=str(tmp_path))
