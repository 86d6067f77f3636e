"""Finite-element problems inside Stan programs."""

import subprocess
import sys
from pathlib import Path

import basix.ufl
import numpy as np
import pytest
import ufl
from ufl import avg, dot, dS, ds, dx, exp, grad, inner, jump

import stanchion
from stanchion import ProgramError, Rejected, fem, mesh, pde

WELLS = [[0.3, 0.4], [0.7, 0.2], [0.55, 0.8], [0.2, 0.75], [0.85, 0.6]]


def on_boundary(space, value, where=lambda x: np.full(x.shape[1], True)):
    facets = mesh.locate_entities_boundary(space.mesh, space.mesh.topology.dim - 1, where)
    return fem.dirichletbc(value, fem.locate_dofs_topological(space, space.mesh.topology.dim - 1, facets), space)


def tilted_conductivity(n, options=None, **placement):
    """k = exp(theta . (1, x, y)), and the solution's squared distance from x y."""
    domain = mesh.create_unit_square(None, n, n, **placement)
    space = fem.functionspace(domain, ("Lagrange", 1))
    x, y = ufl.SpatialCoordinate(domain)
    theta = fem.Constant(domain, [0.2, 0.5, -0.3])
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    a = exp(theta[0] + theta[1] * x + theta[2] * y) * dot(grad(u), grad(v)) * dx(degree=8)
    problem = fem.LinearProblem(a, 10 * v * dx, bcs=[on_boundary(space, 0.0)], petsc_options=options)
    return problem, theta, (problem.u - x * y) ** 2 / 2 * dx


MISFIT = "functions { real misfit(vector theta); } parameters { vector[3] theta; } model { target += misfit(theta); }"


def misfit_model(problem, theta, functional):
    return stanchion.Model(code=MISFIT, functions={"misfit": pde.observe(problem, theta, functionals=functional)})


@pytest.mark.parametrize("options", [None, {"ksp_type": "cg", "pc_type": "gamg"}])
def test_the_gradient_is_that_of_dolfinx(device, options):
    model = misfit_model(*tilted_conductivity(16, options, device=device))
    value, gradient = model.log_density_gradient([0.2, 0.5, -0.3], device=device)
    wanted = [3.834159227e-02, -2.901334596e-02, -8.531236688e-03, -1.017000816e-02]
    assert [value, *gradient] == pytest.approx(wanted, rel=1e-8, abs=1e-11)


@pytest.mark.parametrize("options", [None, {"ksp_type": "cg", "pc_type": "gamg"}])
def test_a_result_does_not_depend_on_earlier_points(options):
    model = misfit_model(*tilted_conductivity(24, options))
    first = model.log_density_gradient([0.2, 0.5, -0.3])
    model.log_density_gradient([[3, -9, 7], [900, 0, 0], [1, 2, 3]], strict=False)
    again = model.log_density_gradient([0.2, 0.5, -0.3])
    assert (first[0], first[1].tolist()) == (again[0], again[1].tolist())


def check(problem, parameters, points=None, functionals=()):
    """The value must be the problem's own, and the gradient that of the value."""
    arrays = [p.x.array if isinstance(p, fem.Function) else p.value for p in parameters]
    observed = pde.observe(problem, parameters, points=points, functionals=functionals)
    u = problem.solve()
    wanted = [
        *([] if points is None else u.eval(points).ravel()),
        *(fem.assemble_scalar(fem.form(J)) for J in functionals),
    ]
    wanted = wanted or u.x.array
    numbers = range(len(arrays))
    code = f"""
        functions {{ vector f({", ".join(f"vector p{k}" for k in numbers)}); }}
        data {{ vector[{len(wanted)}] w; }}
        parameters {{ {" ".join(f"vector[{arrays[k].size}] p{k};" for k in numbers)} }}
        model {{ target += dot_product(w, f({", ".join(f"p{k}" for k in numbers)})); }}"""
    random = np.random.default_rng(1)
    weights = random.normal(size=len(wanted))
    model = stanchion.Model(code=code, data={"w": weights}, functions={"f": observed})
    point = np.concatenate([array.ravel() for array in arrays])
    value, gradient = model.log_density_gradient(point)
    assert value == pytest.approx(weights @ wanted, rel=1e-10)
    owners = np.repeat(numbers, [array.size for array in arrays])
    for k in numbers:
        step = 1e-5 * random.normal(size=point.size) * (owners == k)
        above, below = model.log_density([point + step, point - step])
        assert abs(gradient @ step) > 1e-10
        assert gradient @ step == pytest.approx((above - below) / 2, rel=1e-7, abs=1e-14), k


def field(domain, element, values):
    function = fem.Function(fem.functionspace(domain, element))
    function.interpolate(values)
    return function


def test_parameters_in_every_part_of_a_linear_problem():
    domain = mesh.create_unit_square(None, 3, 4, mesh.CellType.quadrilateral)
    domain.geometry.x[:, 0] *= 1 + domain.geometry.x[:, 1] / 3
    space = fem.functionspace(domain, ("Lagrange", 1))
    u, v, x = ufl.TrialFunction(space), ufl.TestFunction(space), ufl.SpatialCoordinate(domain)
    log_k = field(domain, ("Lagrange", 1), lambda x: np.sin(5 * x[0]) * x[1])
    source = field(domain, ("DG", 0), lambda x: x[0])
    wind, robin, level = (fem.Constant(domain, value) for value in ([[1.0, 0.5], [-2.0, 3.0]], 2.0, 0.3))
    bottom = fem.Function(space)
    bottom.interpolate(lambda x: x[0] ** 2)
    top = mesh.meshtags(domain, 1, mesh.locate_entities_boundary(domain, 1, lambda x: x[1] == 1), 5)
    on_top = ufl.Measure("ds", domain, subdomain_data=top)(5)
    a = exp(3 * log_k) * dot(grad(u), grad(v)) * dx + dot(wind * x, grad(u)) * v * dx + robin**2 * u * v * on_top
    bcs = [fem.dirichletbc(bottom, fem.locate_dofs_geometrical(space, lambda x: x[1] == 0))]
    bcs.append(on_boundary(space, level, lambda x: x[0] == 0))
    problem = fem.LinearProblem(a, ufl.sin(source + 9 * x[1]) * v * dx + level * v * on_top, bcs=bcs)
    functionals = [exp(log_k) * problem.u.dx(1) * on_top, ufl.cos(4 * problem.u) * robin * dx, source**2 * dx]
    check(problem, [log_k, source, wind, robin, level, bottom], [*WELLS, [0.05, 0.05]], functionals)


def test_a_nonlinear_problem_with_an_inexact_jacobian():
    domain = mesh.create_unit_square(None, 4, 4)
    u = fem.Function(fem.functionspace(domain, ("Lagrange", 2)))
    v, w = ufl.TestFunction(u.function_space), ufl.TrialFunction(u.function_space)
    c, edge = fem.Constant(domain, [0.5, 4.0]), fem.Constant(domain, 0.2)
    k = exp(c[0] * u)
    options = {"snes_rtol": 1e-13, "snes_stol": 0}
    F, picard = (k * dot(grad(u), grad(v)) - c[1] * v) * dx, k * dot(grad(w), grad(v)) * dx
    problem = fem.NonlinearProblem(F, u, J=picard, bcs=[on_boundary(u.function_space, edge)], petsc_options=options)
    check(problem, [c, edge], WELLS)


def test_a_mixed_problem_and_its_sub_functions():
    domain = mesh.create_unit_square(None, 3, 3)
    parts = [basix.ufl.element("P", "triangle", 2, shape=(2,)), basix.ufl.element("P", "triangle", 1)]
    space = fem.functionspace(domain, basix.ufl.mixed_element(parts))
    (u, p), (v, q) = ufl.TrialFunctions(space), ufl.TestFunctions(space)
    viscosity, force = fem.Constant(domain, 0.7), field(domain, ("P", 1, (2,)), lambda x: [x[1], x[0] * x[1]])
    wall = fem.Function(space.sub(0).collapse()[0])
    facets = mesh.locate_entities_boundary(domain, 1, lambda x: (x[0] == 0) | (x[1] % 1 == 0))
    bc = fem.dirichletbc(
        wall, fem.locate_dofs_topological((space.sub(0), wall.function_space), 1, facets), space.sub(0)
    )
    a = (viscosity * inner(grad(u), grad(v)) - p * ufl.div(v) - q * ufl.div(u)) * dx
    problem = fem.LinearProblem(a, (dot(force, v) + force.sub(1) * q) * dx, bcs=[bc])
    check(problem, [viscosity, force, wall], WELLS[:2], [problem.u.sub(1) ** 2 * dx, problem.u.sub(0)[1] * ds])


def test_parameters_on_interior_facets():
    domain = mesh.create_unit_square(None, 3, 3)
    space = fem.functionspace(domain, ("DG", 1))
    u, v, n = ufl.TrialFunction(space), ufl.TestFunction(space), ufl.FacetNormal(domain)
    k, penalty = field(domain, ("P", 1), lambda x: 1 + x[0]), fem.Constant(domain, 4.0)
    a = k * dot(grad(u), grad(v)) * dx + (penalty * jump(u) * jump(v) - k * dot(avg(grad(u)), jump(v, n))) * dS
    check(fem.LinearProblem(a + u * v * ds, 100 * ufl.sin(20 * k) * v * dx), [k, penalty])


@pytest.mark.parametrize("size", [1e-6, 1e3])
def test_multigrid_serves_an_adjoint_that_is_not_symmetric_in_any_units(size):
    domain = mesh.create_box(None, [[0, 0, 0], [size] * 3], [7] * 3)
    space = fem.functionspace(domain, ("Lagrange", 1))
    u, v, wind = ufl.TrialFunction(space), ufl.TestFunction(space), fem.Constant(domain, [3.0, -1.0, 2.0])
    a = (dot(grad(u), grad(v)) + dot(wind, grad(u)) * v / size) * dx
    options = {"ksp_type": "gmres", "pc_type": "gamg", "ksp_rtol": 1e-13}
    problem = fem.LinearProblem(a, 100 * v / size**2 * dx, bcs=[on_boundary(space, 0.0)], petsc_options=options)
    check(problem, [wind], size * np.array([[0.2, 0.3, 0.7], [0.8, 0.5, 0.4]]))


def test_a_missing_boundary_condition_is_named():
    problem, theta, _ = tilted_conductivity(4)
    free = fem.LinearProblem(problem.a, problem.L)
    model = misfit_model(free, theta, free.u * dx)
    with pytest.raises(stanchion.Error, match="misfit: the solve failed: .* boundary condition may be missing"):
        model.sample(seed=1, progress=False)


def test_other_inputs_keep_their_values():
    domain = mesh.create_unit_interval(None, 8)
    u = field(domain, ("P", 1), lambda x: x[0])
    trial, v = ufl.TrialFunction(u.function_space), ufl.TestFunction(u.function_space)
    rate, scale = fem.Constant(domain, 0.0), fem.Constant(domain, 3.0)
    problem = fem.LinearProblem((1 + rate) * trial * v * dx, scale * u * v * dx, u=u)
    step = pde.observe(problem, rate, points=[0.25, 1])
    scale.value = 5
    problem.solve()
    model = stanchion.Model(code="functions { array[] real advance(real rate); }", functions={"advance": step})
    assert model.functions.advance(1) == pytest.approx([0.375, 1.5])


FIT = """
functions { vector heads(vector theta); }
transformed data { vector[5] y = heads([0.2, 0.5, -0.3]'); }
parameters { vector[3] theta; }
transformed parameters { vector[5] h = heads(theta); }
model { theta ~ normal(0, 1); y ~ normal(h, 0.005); }
generated quantities { real ratio = heads(theta + [log(2), 0, 0]')[1] / h[1]; }
"""


@pytest.mark.filterwarnings("ignore::stanchion.StanchionWarning")
def test_every_method_finds_the_posterior():
    problem, theta, _ = tilted_conductivity(4)
    model = stanchion.Model(code=FIT, functions={"heads": pde.observe(problem, theta, points=WELLS)})
    truth = theta.value.copy()

    def heads(values):
        theta.value = values
        return problem.solve().eval(WELLS).ravel()

    slopes = np.array([heads(truth + step) - heads(truth - step) for step in 1e-5 * np.eye(3)]) / 2e-5 / 0.005
    covariance = np.linalg.inv(slopes @ slopes.T + np.eye(3))
    mean, deviation = truth - covariance @ truth, np.sqrt(np.diag(covariance))
    for algorithm in ("lbfgs", "bfgs", "newton"):
        mode = model.optimize(stanchion.Optimizer(algorithm=algorithm), seed=1, init_radius=0.5)
        assert mode["theta"] == pytest.approx(mean, abs=1e-4)
    assert model.test_gradient(seed=1).agrees.all()
    common = {"seed": 1, "progress": False}
    chains = model.sample(warmup=200, draws=250, threads=4, check=False, **common)
    fits = [chains, model.laplace(mode=mode, **common), model.pathfinder(**common)]
    for fit in fits:
        draws = fit["theta"].reshape(-1, 3)
        assert (np.abs(draws.mean(axis=0) - mean) < 0.3 * deviation).all()
        assert draws.std(axis=0) == pytest.approx(deviation, rel=0.2)
        assert fit["ratio"] == pytest.approx(0.5)
    assert model.variational(algorithm="fullrank", **common).mean["theta"] == pytest.approx(mean, abs=0.1)
    assert model.generate(chains)["ratio"] == pytest.approx(0.5)
    assert np.array_equal(model.sample(warmup=200, draws=250, threads=1, check=False, **common).table, chains.table)


def test_a_failed_solve_is_a_rejection():
    domain = mesh.create_unit_interval(None, 10)
    u = fem.Function(fem.functionspace(domain, ("P", 1)))
    v, rate = ufl.TestFunction(u.function_space), fem.Constant(domain, 1.0)
    # Bratu's problem has no solution above a rate of about 3.5.
    problem = fem.NonlinearProblem(
        (u.dx(0) * v.dx(0) - rate * exp(u) * v) * dx, u, bcs=[on_boundary(u.function_space, 0.0)]
    )
    code = """functions { real peak(real rate); }
              parameters { real rate; }
              model { rate ~ normal(3, 1); peak(rate) ~ normal(0, 10); }"""
    model = stanchion.Model(code=code, functions={"peak": pde.observe(problem, rate, points=[0.5])})
    with pytest.raises(Rejected, match="model.stan:3:.*peak: the solve failed: Newton's method did not converge"):
        model.log_density([5])
    with pytest.raises(Rejected, match="element 1 of argument 1 is inf"):
        stanchion.Model(
            code=code.replace("peak(rate)", "peak(1 / rate)"),
            functions={"peak": pde.observe(problem, rate, points=[0.5])},
        ).log_density([0])
    draws = model.sample(chains=1, warmup=50, draws=100, seed=1, progress=False, check=False)["rate"]
    assert 3 < draws.max() < 3.6
    linear = misfit_model(*tilted_conductivity(4))
    for point, reason in [([900, 0, 0], "NaN or infinite"), ([-900, 0, 0], "singular")]:
        with pytest.raises(Rejected, match=f"misfit: the solve failed: .*{reason}"):
            linear.log_density(point)


def test_mistakes_in_binding():
    problem, theta, functional = tilted_conductivity(2)
    domain = problem.u.function_space.mesh
    for arguments, message in [
        ({"parameters": [theta, theta]}, r"parameters\[1\] is listed twice"),
        ({"parameters": problem.u}, "is the problem's solution"),
        ({"parameters": fem.Constant(domain, 1.0)}, "is in none of the problem's forms"),
        ({"parameters": theta, "points": [[0.5, 1.5]]}, "outside"),
        ({"parameters": theta, "functionals": problem.L}, "a functional must have no test or trial function"),
        ({"parameters": theta, "tolerance": float("nan")}, "tolerance"),
    ]:
        with pytest.raises(stanchion.Error, match=message):
            pde.observe(problem, **arguments)
    with pytest.raises(TypeError, match="must be a fem.Function or a fem.Constant"):
        pde.observe(problem, theta[0])
    misfit = pde.observe(problem, theta, functionals=functional)
    for functions, message in [
        ({}, "model.stan:1:18: error: 'misfit' is declared but never defined"),
        ({"misfit": misfit, "other": misfit}, "'other' cannot be bound"),
        ({"misfit": pde.observe(problem, theta)}, r"the result is declared as real, .* size \[9\]"),
    ]:
        with pytest.raises(ProgramError, match=message):
            stanchion.Model(code=MISFIT, functions=functions)
    with pytest.raises(TypeError, match="stanchion.pde.observe"):
        stanchion.Model(code=MISFIT, functions={"misfit": np.sum})
    with pytest.raises(stanchion.Error, match="misfit: theta has size 4, but the function takes 3"):
        stanchion.Model(code=MISFIT.replace("[3]", "[4]"), functions={"misfit": misfit}).log_density(np.zeros(4))
    domain.geometry.x[:] *= 2
    problem.solve()
    with pytest.raises(stanchion.Error, match="the mesh has moved"):
        stanchion.Model(code=MISFIT, functions={"misfit": misfit}).log_density(np.zeros(3))


def test_the_example_recovers_its_field(tmp_path):
    script = Path(__file__).parents[3] / "examples/aquifer/aquifer.py"
    command = [sys.executable, script, "--cells=10", "--draws=100", "--output", tmp_path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(printed.splitlines()[0].split()[-1]) > 0.85  # The correlation with the truth.
    assert (tmp_path / "posterior.png").exists()


MEMORY = """
import resource, numpy, test_pde
model = test_pde.misfit_model(*test_pde.tilted_conductivity(3))
random = numpy.random.default_rng(1)
def resident_after(rounds):
    for _ in range(rounds):
        points = random.normal(size=(1000, 3))
        points[::100, 0] = 900  # Is rejected.
        model.log_density_gradient(points, strict=False)
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * resource.getpagesize()
print(-resident_after(5) + resident_after(100))
"""


def test_memory_is_flat_over_many_evaluations():
    code = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n{MEMORY}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert int(done.stdout) < 1_000_000  # The smallest leak, 32 bytes each time, would be three times this.
