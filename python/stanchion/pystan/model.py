"""PyStan 3's `build` and its model."""

import hashlib
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stanchion.pystan import plugins
from stanchion.pystan.common import STAN_ADAPTATION, Posterior, choose_warmup, dims_of, renamed
from stanchion.pystan.fit import Fit
from stanchion.stan.program import Program
from stanchion.stan.values import resolve_seed
from stanchion.stan.variables import places

ARGUMENTS: dict[str, str | None] = {
    "num_warmup": "warmup",
    "num_samples": "draws",
    "num_thin": "thin",
    "stepsize": "step_size",
    "stepsize_jitter": "step_size_jitter",
    "delta": "adapt_delta",
    **{name: name for name in ("save_warmup", "init", "init_radius", "max_depth", "refresh", *STAN_ADAPTATION)},
    **{name: name for name in ("device", "threads")},  # Stanchion's own.
}


@dataclass(frozen=True)
class Model:
    model_name: str
    program_code: str
    data: dict[str, Any]
    param_names: tuple[str, ...]
    constrained_param_names: tuple[str, ...]
    dims: tuple[list[int], ...]
    random_seed: int | None
    _posterior: Posterior = field(repr=False, compare=False)

    def sample(self, *, num_chains: int = 4, **arguments: Any) -> Fit:
        return self._fit(num_chains, arguments)

    def hmc_nuts_diag_e_adapt(self, *, num_chains: int = 4, **arguments: Any) -> Fit:
        return self._fit(num_chains, arguments, adaptation="stan", metric="diag")

    def fixed_param(self, *, num_chains: int = 4, **arguments: Any) -> Fit:
        return self._fit(num_chains, arguments, fixed_parameters=True)

    def log_prob(self, unconstrained_parameters: Sequence[float], adjust_transform: bool = True) -> float:
        return float(self._posterior.model.log_density(unconstrained_parameters, jacobian=adjust_transform))

    def grad_log_prob(self, unconstrained_parameters: Sequence[float]) -> list[float]:
        return [*map(float, self._posterior.model.log_density_gradient(unconstrained_parameters)[1])]

    def constrain_pars(
        self, unconstrained_parameters: Sequence[float], include_tparams: bool = True, include_gqs: bool = True
    ) -> list[float]:
        model = self._posterior.model
        wanted = {"parameters": True, "transformed parameters": include_tparams, "generated quantities": include_gqs}
        last = [block for block in wanted if wanted[block]][-1]
        values = model._constrain(unconstrained_parameters, last, self.random_seed)
        return [
            float(value)
            for variable, place in places(model.variables)
            if wanted[variable.block]
            for value in values[place]
        ]

    def unconstrain_pars(self, constrained_parameters: Mapping[str, Any]) -> list[float]:
        return [*map(float, self._posterior.model.unconstrain(constrained_parameters))]

    def _fit(self, chains: int, arguments: dict[str, Any], **fixed: Any) -> Fit:
        options = choose_warmup({"warmup": 1000, "draws": 1000, "thin": 1} | renamed(arguments, ARGUMENTS) | fixed)
        if "init" in options and len(options["init"]) != chains:
            raise ValueError("Initial values must be provided for each chain.")
        if not isinstance(options["thin"], numbers.Integral):
            raise ValueError(f"{type(options['thin'])} object cannot be interpreted as an integer: num_thin")
        progress = options.pop("refresh", None) != 0
        options["save_warmup"] = bool(options.get("save_warmup"))
        drawn = self._posterior.model.sample(chains=chains, seed=self.random_seed, progress=progress, **options)
        fit = Fit(drawn, options["warmup"], options["draws"], int(options["thin"]), drawn.warmup.table.size > 0)
        for entry_point in plugins.get_plugins():
            fit = entry_point.load()().on_post_sample(fit)
        return fit


def build(program_code: str, data: Mapping[str, Any] | None = None, random_seed: int | None = None) -> Model:
    """A bad program raises a ValueError, and bad data a RuntimeError."""
    posterior = Posterior(
        Program(code=program_code, pedantic=True), {} if data is None else data, resolve_seed(random_seed)
    )
    model = posterior.model
    return Model(
        model_name=f"models/{hashlib.sha256(program_code.encode()).hexdigest()[:8]}",
        program_code=program_code,
        data=posterior.data,
        param_names=tuple(variable.name for variable in model.variables),
        constrained_param_names=tuple(model.columns),
        dims=tuple(map(dims_of, model.variables)),
        random_seed=random_seed,
        _posterior=posterior,
    )
