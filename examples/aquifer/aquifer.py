"""Recovers a conductivity field from noisy heads in 49 wells, and saves a picture and files for ParaView.

Rain falls evenly on a square aquifer, and drains to rivers at its left and right: -div(k grad h) = 4, with h = 0 there.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import ufl
from matplotlib.figure import Figure

import stanchion
from stanchion import fem, io, mesh, pde

NOISE = 0.01


def groundwater(cells: int) -> tuple[fem.LinearProblem, fem.Function]:
    domain = mesh.create_unit_square(None, cells, cells)
    space = fem.functionspace(domain, ("Lagrange", 1))
    log_k = fem.Function(space)
    h, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    rivers = fem.dirichletbc(0.0, fem.locate_dofs_geometrical(space, lambda x: np.isclose(x[0] * (1 - x[0]), 0)), space)
    a = ufl.exp(log_k) * ufl.dot(ufl.grad(h), ufl.grad(v)) * ufl.dx(degree=2)
    return fem.LinearProblem(a, 4 * v * ufl.dx, bcs=[rivers]), log_k


def true_field(x: Any) -> Any:
    """A lens of gravel and one of clay."""
    gravel, clay = (np.exp(-((x[0] - a) ** 2 + (x[1] - b) ** 2) / 0.05) for a, b in [(0.22, 0.7), (0.78, 0.3)])
    return 1.5 * (gravel - clay)


def smooth_basis(points: Any, count: int = 7) -> Any:
    """Cosines whose sizes fall with their frequency, as in a Gaussian process."""
    i, j = np.indices((count, count)).reshape(2, -1)
    sizes = 0.35 * np.exp(-(i**2 + j**2) / 20)
    return sizes * np.cos(np.pi * np.outer(points[:, 0], i)) * np.cos(np.pi * np.outer(points[:, 1], j))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=24, help="along each side")
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--output", type=Path, default=Path("aquifer"))
    options = parser.parse_args()

    # The measurements come from a finer mesh than the model has.
    wells = (np.indices((7, 7)).reshape(2, -1).T + 0.5) / 7
    nature, field = groundwater(3 * options.cells)
    field.interpolate(true_field)
    measured = np.random.default_rng(1).normal(nature.solve().eval(wells)[:, 0], NOISE)

    problem, log_k = groundwater(options.cells)
    points = log_k.function_space.tabulate_dof_coordinates()
    basis = smooth_basis(points)
    data = {"nodes": len(basis), "modes": basis.shape[1], "wells": len(wells), "basis": basis}
    model = stanchion.Model(
        Path(__file__).with_suffix(".stan"),
        data | {"measured": measured, "noise": NOISE},
        functions={"heads": pde.observe(problem, log_k, points=wells)},
    )
    fit = model.sample(warmup=options.draws, draws=options.draws, init_radius=0.5, seed=1)

    draws, truth = fit["log_conductivity"].reshape(-1, len(points)), true_field(points.T)
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    print(f"Correlation of the posterior mean with the truth: {np.corrcoef(draws.mean(axis=0), truth)[0, 1]:.2f}")
    print(f"Nodes at which the 95% interval has the truth: {np.mean((low < truth) & (truth < high)):.0%}")
    print(f"Root mean square misfit of the heads: {np.sqrt(np.mean((fit['predicted'] - measured) ** 2)):.4f}")

    def named(name: str, values: Any) -> fem.Function:
        function = fem.Function(log_k.function_space, name=name)
        function.x.array[:] = values
        return function

    fields = [named("True log k", truth), named("Posterior mean", draws.mean(axis=0))]
    fields.append(named("Posterior deviation", draws.std(axis=0)))
    with io.VTKFile(None, options.output / "posterior.vtu", "w") as file:
        file.write_function(fields)
    nature.u.name = "Head, and the wells"
    figure = Figure(figsize=(8, 6.4), dpi=80, layout="constrained")
    panels = figure.subplots(2, 2).ravel()
    for panel, function in zip(panels, fields[:2], strict=False):
        io.plot(function, ax=panel, cmap="RdBu_r", vmin=-1.5, vmax=1.5)
    io.plot(nature.u, ax=panels[2]).scatter(*wells.T, s=10, color="white")
    io.plot(fields[2], ax=panels[3], cmap="Greys", vmin=0)
    figure.savefig(options.output / "posterior.png")


if __name__ == "__main__":
    main()
