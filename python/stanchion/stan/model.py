"""A program with its data, and the methods of inference."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from stanchion import _native
from stanchion._jobs import finish, relay, warn
from stanchion.errors import DataError, Rejected, raising
from stanchion.stan import results
from stanchion.stan.external import External, bind
from stanchion.stan.fits import Approximation, Chains, Draws, GradientTest, Interrupted, Optimum, salvage
from stanchion.stan.functions import Functions
from stanchion.stan.optimizer import Optimizer
from stanchion.stan.program import Program
from stanchion.stan.values import Path, Reals, Seed, Values, resolve_seed, to_data, to_metric
from stanchion.stan.variables import Variable, from_native, read_all

# For all chains or paths, or for each.
Starts: TypeAlias = Values | Sequence[Values] | None
Keep: TypeAlias = Iterable[str] | str | None
Precision: TypeAlias = Literal["float64", "mixed"]

BLOCKS = ("parameters", "transformed parameters", "generated quantities")
# Python sees Ctrl-C between batches.
BATCH = 32


def _listed(values: Starts) -> Sequence[Values]:
    return [] if values is None else values if isinstance(values, list | tuple) else [values]  # type: ignore[list-item]


class Model:
    """Checks `data` against the program and runs transformed data, whose random numbers come from `seed`.

    `program` is a Program or a file; `code` stands in for it. `data` maps names to numbers, lists, NumPy arrays or
    pandas columns, or is a JSON or R dump file. `functions` binds those that the program declares without a body,
    by name. Raises ProgramError or DataError.

    Several threads may use a model at once. The methods' options mean what the command line's do, and their `seed`
    is random by default.
    """

    def __init__(
        self,
        program: Program | Path | None = None,
        data: Values | None = None,
        *,
        code: str | None = None,
        seed: Seed = 1,
        functions: Mapping[str, External] | None = None,
    ) -> None:
        if isinstance(program, Program) and code is not None:
            raise TypeError("give either a program or code")
        self.program = program if isinstance(program, Program) else Program(program, code=code)
        checked = bind(self.program._native, functions or {})
        self.functions: Functions = Functions(checked) if functions else self.program.functions
        converted = to_data({} if data is None else data, checked.data)
        with raising(DataError):
            self._native: _native.Model = finish(checked.load(converted, resolve_seed(seed)))
        self.variables: tuple[Variable, ...] = tuple(map(from_native, self._native.variables()))
        self.unconstrained_size: int = self._native.unconstrained_size
        self.interrupted: Interrupted | None = None  # What the last `sample` raised, if Ctrl-C stopped it.
        self._densities: dict[tuple[bool, bool, str], _native.Density] = {}

    @property
    def columns(self) -> list[str]:
        """The numbers of a draw, as CmdStan's CSV names them."""
        return self._native.columns()

    @property
    def unconstrained_names(self) -> list[str]:
        return self._native.unconstrained_names()

    def __repr__(self) -> str:
        return f"<stanchion.Model {self.program.name!r}, with {self.unconstrained_size} unconstrained parameters>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Model keeps no copy of its data, so it cannot be pickled; a Program and a fit can")

    def sample(
        self,
        *,
        chains: int = 4,
        warmup: int = 1000,
        draws: int = 1000,
        thin: int = 1,
        save_warmup: bool = False,
        seed: Seed = None,
        first_id: int = 1,
        init: Starts = None,
        init_radius: float = 2,
        adapt_delta: float = 0.8,
        adaptation: Literal["fisher", "stan", "none"] = "fisher",
        stan_adaptation: dict[str, float] | None = None,
        metric: Literal["auto", "unit", "diag", "dense"] = "auto",
        initial_metric: Starts = None,
        step_size: float | None = None,
        step_size_jitter: float = 0,
        integration_time: float | None = None,
        max_depth: int = 10,
        fixed_parameters: bool = False,
        keep: Keep = None,
        device: str = "auto",
        precision: Precision = "float64",
        threads: int | None = None,
        progress: bool = True,
        check: bool = True,
    ) -> Chains:
        """Runs NUTS. `check` warns of divergences, a high R-hat and the like. Ctrl-C raises Interrupted.

        `stan_adaptation` may set gamma, kappa, t0, init_buffer, term_buffer and window, for adaptation="stan".
        """
        options, kept = self._options(locals())
        options["initial_metric"] = [to_metric(values) for values in _listed(initial_metric)]
        if stan_adaptation and adaptation != "stan":
            raise ValueError('stan_adaptation needs adaptation="stan"')
        options |= {f"stan_adaptation.{name}": value for name, value in (options.pop("stan_adaptation") or {}).items()}

        def keep_draws(run: _native.Run) -> Interrupted:
            self.interrupted = salvage(results.chains(run, kept, options), run.rows) if any(run.rows) else Interrupted()
            return self.interrupted

        self.interrupted = None
        fit = results.chains(finish(self._native.sample(options), progress=progress, salvage=keep_draws), kept, options)
        if check:
            for text in results.doubts(fit):
                warn(text)
        return fit

    def optimize(
        self,
        optimizer: Optimizer | None = None,
        *,
        jacobian: bool = False,
        save_iterations: bool = False,
        require_progress: bool = True,
        seed: Seed = None,
        init: Starts = None,
        init_radius: float = 2,
        keep: Keep = None,
        device: str = "auto",
        precision: Precision = "float64",
        threads: int | None = None,
        progress: bool = True,
    ) -> Optimum:
        """Finds a mode. If the line search gets stuck it raises Error, unless `require_progress` is off."""
        options, kept = self._options(locals())
        return results.optimum(finish(self._native.optimize(options), progress=progress), kept, options)

    def laplace(
        self,
        optimizer: Optimizer | None = None,
        *,
        draws: int = 1000,
        mode: Values | None = None,
        jacobian: bool = True,
        seed: Seed = None,
        init: Starts = None,
        init_radius: float = 2,
        keep: Keep = None,
        device: str = "auto",
        precision: Precision = "float64",
        threads: int | None = None,
        progress: bool = True,
    ) -> Approximation:
        """Draws from the normal approximation at `mode`, which is searched for if it is not given."""
        options, kept = self._options(locals())
        options["mode"] = [self._parameter_values(values) for values in _listed(mode)]
        return results.approximation(finish(self._native.laplace(options), progress=progress), kept, options, "laplace")

    def pathfinder(
        self,
        optimizer: Optimizer | None = None,
        *,
        draws: int = 1000,
        paths: int = 4,
        path_draws: int = 1000,
        elbo_draws: int = 25,
        resample: bool = True,
        seed: Seed = None,
        init: Starts = None,
        init_radius: float = 2,
        keep: Keep = None,
        device: str = "auto",
        precision: Precision = "float64",
        threads: int | None = None,
        progress: bool = True,
    ) -> Approximation:
        options, kept = self._options(locals())
        run = finish(self._native.pathfinder(options), progress=progress)
        return results.approximation(run, kept, options, "pathfinder")

    def variational(
        self,
        *,
        draws: int = 1000,
        algorithm: Literal["meanfield", "fullrank"] = "meanfield",
        iterations: int = 10_000,
        gradient_draws: int = 1,
        elbo_draws: int = 100,
        elbo_interval: int = 100,
        tol_rel_obj: float = 0.01,
        eta: float | None = None,
        adapt_iterations: int = 50,
        seed: Seed = None,
        init: Starts = None,
        init_radius: float = 2,
        keep: Keep = None,
        device: str = "auto",
        precision: Precision = "float64",
        threads: int | None = None,
        progress: bool = True,
    ) -> Approximation:
        """Runs ADVI."""
        options, kept = self._options(locals())
        return results.variational(finish(self._native.variational(options), progress=progress), kept, options)

    def generate(
        self,
        fit: Draws,
        *,
        seed: Seed = None,
        keep: Keep = None,
        device: str = "auto",
        threads: int | None = None,
        progress: bool = True,
    ) -> Draws:
        """Runs generated quantities for each draw of a fit that has this model's parameters."""
        options, kept = self._options(locals())
        parameters = results.parameter_columns(options.pop("fit"), self._variables_to("parameters"))
        options["all_columns"] = keep is not None
        if keep is None:
            kept = tuple(variable for variable in kept if variable.block == "generated quantities")
        run = finish(self._native.generate(parameters, options), progress=progress)
        return Draws(**results.fields(run, kept, options, "generate"))

    def test_gradient(
        self,
        *,
        epsilon: float = 1e-6,
        error: float = 1e-6,
        seed: Seed = None,
        init: Starts = None,
        init_radius: float = 2,
        device: str = "auto",
        threads: int | None = None,
    ) -> GradientTest:
        """The gradient at an initial point, beside central differences."""
        point, log_density, *rest = finish(self._native.test_gradient(self._options(locals())[0]))
        gradient, differences, agrees = map(np.array, rest)
        return GradientTest(np.array(point), log_density, gradient, differences, agrees)

    def log_density(
        self,
        point: ArrayLike,
        *,
        jacobian: bool = True,
        constants: bool = False,
        strict: bool = True,
        device: str = "cpu",
    ) -> Any:
        """The first result of `log_density_gradient`."""
        return self.log_density_gradient(point, jacobian=jacobian, constants=constants, strict=strict, device=device)[0]

    def log_density_gradient(
        self,
        point: ArrayLike,
        *,
        jacobian: bool = True,
        constants: bool = False,
        strict: bool = True,
        device: str = "cpu",
    ) -> tuple[Any, Reals]:
        """At an unconstrained point, or at each of many along the last axis. `constants` keeps those that `~` drops.

        A rejected point raises Rejected; without `strict` it has the density -inf and a gradient of NaN.
        """
        points, leading = self._points(point)
        key = (bool(jacobian), bool(constants), device)
        if key not in self._densities:
            self._densities[key] = finish(self._native.density(*key, BATCH))
        values, gradients = np.empty(len(points)), np.empty_like(points)
        for first in range(0, len(points), BATCH):
            rows = slice(first, first + BATCH)
            try:
                rejection = self._densities[key].evaluate(points[rows], values[rows], gradients[rows], bool(strict))
            finally:
                relay(self._native.messages())
            if rejection:
                raise Rejected(rejection)
        return values.reshape(leading)[()], gradients.reshape(*leading, self.unconstrained_size)

    def constrain(
        self,
        point: ArrayLike,
        *,
        through: Literal["parameters", "transformed parameters", "generated quantities"] = "parameters",
        seed: Seed = None,
    ) -> dict[str, Any]:
        """The variables of the blocks up to `through`, at a point or at each of many. Raises Rejected."""
        return read_all(self._variables_to(through), self._constrain(point, through, seed))

    def unconstrain(self, values: Values) -> Reals:
        """The point at which the parameters have these values. Raises DataError."""
        with raising(DataError):
            return np.array(finish(self._native.unconstrain(self._parameter_values(values))), dtype=float)

    def _constrain(self, point: ArrayLike, through: str, seed: Seed) -> Reals:
        points, leading = self._points(point)
        if through not in BLOCKS:
            raise ValueError(f"through must be one of {BLOCKS}, but is {through!r}")
        columns, rejection = finish(self._native.constrain(points, BLOCKS.index(through), resolve_seed(seed)))
        if rejection:
            raise Rejected(rejection)
        shaped: Reals = columns.reshape(*leading, columns.shape[-1])
        return shaped

    def _variables_to(self, block: str) -> list[Variable]:
        blocks = BLOCKS[: BLOCKS.index(block) + 1] if block in BLOCKS else ()
        return [variable for variable in self.variables if variable.block in blocks]

    def _points(self, point: ArrayLike) -> tuple[Reals, tuple[int, ...]]:
        points = np.asarray(point).astype(float, order="C", casting="same_kind", copy=False)
        if points.shape[-1:] != (self.unconstrained_size,):
            raise ValueError(f"a point has {self.unconstrained_size} coordinates, but the shape is {points.shape}")
        leading = points.shape[:-1]
        return points.reshape(math.prod(leading), self.unconstrained_size), leading

    def _parameter_values(self, values: Values) -> _native.Data:
        return to_data(values, self.program._native.parameters)

    def _options(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], tuple[Variable, ...]]:
        """A method's arguments as the library takes them, and the variables that its result will have."""
        options = {name: value for name, value in arguments.items() if name not in ("self", "progress", "check")}
        options |= asdict(options.pop("optimizer", None) or Optimizer())
        options["seed"] = resolve_seed(options["seed"])
        options["init"] = [self._parameter_values(values) for values in _listed(options.get("init"))]
        kept = self.variables
        if (keep := options.get("keep")) is not None:
            names = {keep} if isinstance(keep, str) else set(keep)
            if unknown := names - {variable.name for variable in kept}:
                raise ValueError(f"keep names {', '.join(sorted(map(str, unknown)))}, which the draws do not have")
            kept = tuple(variable for variable in kept if variable.name in names)
            options["keep"] = [variable.name for variable in kept if variable.size]
            if not options["keep"]:
                raise ValueError("keep must name a variable that has elements")
        return options, kept
