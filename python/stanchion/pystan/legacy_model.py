"""PyStan 2's StanModel."""

import inspect
import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from stanchion import _native
from stanchion.pystan.common import STAN_ADAPTATION, Posterior, choose_warmup, renamed
from stanchion.pystan.legacy_fit import StanFit4Model
from stanchion.pystan.misc import read_rdump
from stanchion.stan.fits import Draws
from stanchion.stan.optimizer import Optimizer
from stanchion.stan.program import Program
from stanchion.stan.values import resolve_seed

File = str | os.PathLike[str]
Data = Mapping[str, Any] | None
Names = Iterable[str] | str | None

CONTROL: dict[str, str | None] = {
    "adapt_delta": "adapt_delta",
    "max_treedepth": "max_depth",
    "stepsize": "step_size",
    "stepsize_jitter": "step_size_jitter",
    "int_time": "integration_time",
    **{name: name for name in ("adapt_engaged", "metric", "inv_metric")},
    **{f"adapt_{name}": name for name in STAN_ADAPTATION},
}
COMMON: dict[str, str | None] = {"init_r": "init_radius", "refresh": "refresh", "device": "device"}
SAMPLING = COMMON | {"chain_id": "first_id", "check_hmc_diagnostics": "check"}
OPTIMIZER = ("init_alpha", "tol_obj", "tol_rel_obj", "tol_grad", "tol_rel_grad", "tol_param")
OPTIMIZING = COMMON | {"iter": "iterations", "history_size": "history", "save_iterations": "save_iterations"}
OPTIMIZING |= {name: name for name in OPTIMIZER}
VARIATIONAL = COMMON | {name: name for name in ("eta", "adapt_engaged", "tol_rel_obj")}
VARIATIONAL |= {"grad_samples": "gradient_draws", "elbo_samples": "elbo_draws", "eval_elbo": "elbo_interval"}
VARIATIONAL |= {"output_samples": "draws", "adapt_iter": "adapt_iterations"}
METRICS = {"unit_e": "unit", "diag_e": "diag", "dense_e": "dense"}


def _starts(init: Any, chains: int, first_id: int = 0) -> dict[str, Any]:
    if callable(init):
        numbered = "chain_id" in inspect.signature(init).parameters
        return {"init": [init(chain_id=first_id + chain) if numbered else init() for chain in range(chains)]}
    if isinstance(init, str | int | float):
        return {} if init == "random" else {"init_radius": float(init)}
    if not isinstance(init, Mapping) and len(init) != chains:
        raise ValueError("Initial value list mismatches number of chains")
    return {"init": init}


def _each_chain(value: Any, single_ranks: tuple[int, ...]) -> list[Any]:
    if isinstance(value, Mapping):
        return [value[chain] for chain in sorted(value)]
    per_chain = isinstance(value, list | tuple) and np.ndim(value[0]) in single_ranks
    return list(value) if per_chain else [value]


def _read_metric(path: str) -> dict[str, Any]:
    entries = json.loads(Path(path).read_text()) if path.endswith(".json") else read_rdump(path)
    return {"inv_metric": entries["inv_metric"]}


def _control(control: Mapping[str, Any], algorithm: str) -> dict[str, Any]:
    options = renamed(control, CONTROL)
    if not options.pop("adapt_engaged", True):
        options["adaptation"] = "none"
    if "metric" in options:
        options["metric"] = METRICS.get(options["metric"], options["metric"])
    if "inv_metric" in options:
        given = _each_chain(options.pop("inv_metric"), (2,) if options.get("metric") == "dense" else (1, 2))
        options["initial_metric"] = [
            _read_metric(item) if isinstance(item, str) else {"inv_metric": item} for item in given
        ]
    if np.ndim(options.get("step_size", 0)) == 1:
        # A step size for each chain travels with that chain's metric.
        steps, metrics = options.pop("step_size"), options.get("initial_metric")
        if not metrics:
            raise ValueError("a stepsize for each chain needs inv_metric as well")
        pairs = zip(metrics * len(steps) if len(metrics) == 1 else metrics, steps, strict=True)
        options["initial_metric"] = [metric | {"stepsize": step} for metric, step in pairs]
    time = options.pop("integration_time", 2 * np.pi)
    return options | {"integration_time": time if algorithm == "HMC" else None}


def _write_table(path: File, draws: Draws, *tables: Any) -> None:
    np.savetxt(path, np.concatenate(tables), fmt="%.17g", delimiter=",", header=",".join(draws.columns), comments="")


def _refuse(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value:
            raise NotImplementedError(f"Stanchion's stand-in for PyStan does not take {name}")


class StanModel:
    """Checks a program. Arguments for the C++ compiler have no effect."""

    def __init__(
        self,
        file: File | IO[str] | None = None,
        charset: str = "utf-8",
        model_name: str = "anon_model",
        model_code: str | None = None,
        stanc_ret: Mapping[str, Any] | None = None,
        include_paths: Iterable[str] | str | None = None,
        boost_lib: Any = None,
        eigen_lib: Any = None,
        verbose: bool = False,
        obfuscate_model_name: bool = True,
        extra_compile_args: Any = None,
        allow_undefined: bool = False,
        include_dirs: Any = None,
        includes: Any = None,
    ) -> None:
        if includes:
            raise NotImplementedError("Stanchion cannot call external C++: write the functions in Stan")
        if stanc_ret is not None:
            model_code, model_name, include_paths = map(stanc_ret.get, ("model_code", "model_name", "include_paths"))  # type: ignore[assignment]
        if (file is None) == (model_code is None):
            raise ValueError("Specify stan model with `file` or `model_code`, not both.")
        name = model_name
        if isinstance(file, str | os.PathLike):
            name, model_code = os.fspath(file), Path(file).read_text(encoding=charset)
        elif file is not None:
            model_code = file.read()
        self.model_name = model_name
        self.include_paths = include_paths or [os.curdir]
        self._program = Program(code=model_code, name=name, include_paths=self.include_paths)
        self.model_code = self._program.code

    def __str__(self) -> str:
        return f"StanModel object '{self.model_name}' coded as follows:\n{self.model_code}"

    def show(self) -> None:
        print(self)

    def sampling(
        self,
        data: Data = None,
        pars: Names = None,
        chains: int = 4,
        iter: int = 2000,
        warmup: int | None = None,
        thin: int = 1,
        seed: Any = None,
        init: Any = "random",
        sample_file: File | None = None,
        diagnostic_file: File | None = None,
        verbose: bool = False,
        algorithm: str | None = None,
        control: Mapping[str, Any] | None = None,
        n_jobs: int | None = -1,
        **arguments: Any,
    ) -> StanFit4Model:
        """`iter` includes the warm-up."""
        _refuse(
            diagnostic_file=diagnostic_file,
            **{name: arguments.pop(name, None) for name in ("test_grad", "append_samples")},
        )
        if algorithm not in (None, "NUTS", "HMC", "Fixed_param"):
            raise ValueError("Algorithm must be one of NUTS, HMC and Fixed_param")
        warmup = 0 if algorithm == "Fixed_param" else iter // 2 if warmup is None else warmup
        if not isinstance(control, Mapping | None):
            raise ValueError("`control` must be a dictionary")
        posterior, options = self._prepare(data, seed, renamed(arguments, SAMPLING))
        ids = np.atleast_1d(options.get("first_id", 0))
        if np.any(np.diff(ids) != 1):
            raise ValueError("chain_id must count up in steps of 1")
        options |= _starts(init, chains, int(ids[0])) | {"first_id": ids[0] + 1}
        options["check"] = options.get("check") is not False
        drawn = posterior.model.sample(
            **choose_warmup(options | _control(control or {}, algorithm or "NUTS")),
            chains=chains,
            warmup=warmup,
            draws=iter - warmup,
            thin=thin,
            save_warmup=True,
            fixed_parameters=algorithm == "Fixed_param",
            keep=_kept(pars),
            threads=n_jobs if n_jobs and n_jobs > 0 else None,
        )
        for chain in range(chains if sample_file else 0):
            path = Path(sample_file or "")
            path = path.with_stem(f"{path.stem}_{chain}") if chains > 1 else path
            _write_table(path, drawn, drawn.warmup.table[chain], drawn.table[chain])
        settings = {"iter": iter, "warmup": warmup, "thin": thin, "algorithm": algorithm or "NUTS"}
        return StanFit4Model(self, posterior, drawn, settings)

    def optimizing(
        self,
        data: Data = None,
        seed: Any = None,
        init: Any = "random",
        sample_file: File | None = None,
        algorithm: str | None = None,
        verbose: bool = False,
        as_vector: bool = True,
        **arguments: Any,
    ) -> dict[str, Any]:
        posterior, options = self._prepare(data, seed, renamed(arguments, OPTIMIZING) | _starts(init, 1))
        settings = {name: options.pop(name) for name in ("iterations", "history", *OPTIMIZER) if name in options}
        settings["algorithm"] = (algorithm or "LBFGS").lower()
        optimum = posterior.model.optimize(Optimizer(**settings), **options)
        if sample_file:
            _write_table(sample_file, optimum.path, optimum.path.table[0])
        values = {name: np.asarray(value) for name, value in optimum.items()}
        return values if as_vector else {"par": values, "value": optimum.log_density}

    def vb(
        self,
        data: Data = None,
        pars: Names = None,
        iter: int = 10_000,
        seed: Any = None,
        init: Any = "random",
        sample_file: File | None = None,
        diagnostic_file: File | None = None,
        verbose: bool = False,
        algorithm: str | None = None,
        **arguments: Any,
    ) -> dict[str, Any]:
        _refuse(diagnostic_file=diagnostic_file)
        posterior, options = self._prepare(data, seed, renamed(arguments, VARIATIONAL) | _starts(init, 1))
        options["eta"] = None if options.pop("adapt_engaged", True) else options.get("eta", 1)
        options["algorithm"] = algorithm or "meanfield"
        drawn = posterior.model.variational(**options, iterations=iter, keep=_kept(pars))
        first = len(drawn.statistics)
        names = [_native.stan_name(column) for column in drawn.columns[first:]]
        mean = np.concatenate([np.ravel(value, order="F") for value in (drawn.mean or {}).values()])
        sample_file = sample_file or Path(tempfile.mkdtemp()) / "output.csv"
        _write_table(sample_file, drawn, [[0] * first + list(mean)], drawn.table[0])
        return {
            "args": {"random_seed": str(posterior.seed), "iter": iter, "sample_file": os.fsencode(sample_file)},
            "sampler_params": [*drawn.table[0, :, first:].T.tolist(), drawn["lp__"][0].tolist()],
            "sampler_param_names": [*names, "lp__"],
            "mean_pars": mean.tolist(),
            "mean_par_names": names,
        }

    def _prepare(self, data: Data, seed: Any, options: dict[str, Any]) -> tuple[Posterior, dict[str, Any]]:
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31 - 1)
        seed = resolve_seed(None if seed is None else int(seed))
        progress = options.pop("refresh", 1) > 0
        return Posterior(self._program, {} if data is None else data, seed), options | {
            "seed": seed,
            "progress": progress,
        }


def _kept(pars: Names) -> list[str] | None:
    return [name for name in ([pars] if isinstance(pars, str) else pars or ()) if name != "lp__"] or None


def stanc(*arguments: Any, **named: Any) -> dict[str, Any]:
    """Checks a program, for StanModel(stanc_ret=...). There is no C++ in the result."""
    order = ("file", "charset", "model_code", "model_name", "include_paths")
    model = StanModel(**dict(zip(order, arguments, strict=False)), **named)
    return {"status": 0, **{name: getattr(model, name) for name in ("model_code", "model_name", "include_paths")}}


def stan(
    file: File | IO[str] | None = None,
    model_name: str = "anon_model",
    model_code: str | None = None,
    fit: StanFit4Model | None = None,
    data: Data = None,
    **arguments: Any,
) -> StanFit4Model:
    """StanModel(...).sampling(...), or the model of an earlier fit."""
    building = {
        name: arguments.pop(name, None) for name in ("include_paths", "boost_lib", "eigen_lib", "allow_undefined")
    }
    model = fit.stanmodel if fit else StanModel(file, model_name=model_name, model_code=model_code, **building)
    return model.sampling(data, **arguments)
