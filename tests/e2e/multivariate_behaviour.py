"""Stan's constraint transforms, the constants that it drops from multivariate densities, and what it rejects.

`python3 multivariate_behaviour.py CMDSTAN_FOLDER` asks CmdStan, and writes multivariate_behaviour.json.
"""

import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

RECORD = Path(__file__).with_suffix(".json")

# Each declaration, and its number of unconstrained coordinates.
CONSTRAINED = {
    "vector<lower=[1, negative_infinity()]'>[2]": 2,
    "vector<upper=[1, positive_infinity()]'>[2]": 2,
    "array[4] real<lower={-1, 2, negative_infinity(), negative_infinity()}, "
    "upper={3, positive_infinity(), 4, positive_infinity()}>": 4,
    "vector<offset=2, multiplier=[3, 0.5]'>[2]": 2,
    "simplex[4]": 3,
    "simplex[1]": 0,
    "unit_vector[3]": 3,
    "ordered[3]": 3,
    "positive_ordered[3]": 3,
    "sum_to_zero_vector[4]": 3,
    "sum_to_zero_matrix[3, 4]": 6,
    "column_stochastic_matrix[3, 4]": 8,
    "row_stochastic_matrix[3, 4]": 9,
    "cholesky_factor_corr[4]": 6,
    "corr_matrix[4]": 6,
    "cholesky_factor_cov[4, 3]": 9,
    "cov_matrix[3]": 6,
}

# A name in angle brackets is tried as a parameter, one at a time.
DENSITIES = [
    "multi_normal_lupdf(<y> | <mu>, <S>)",
    "multi_normal_lupdf({<y>, mu} | mu, <S>)",
    "multi_normal_cholesky_lupdf(<y> | <mu>, <L>)",
    "multi_normal_cholesky_lupdf({<y>, mu} | mu, <L>)",
    "multi_normal_prec_lupdf(<y> | <mu>, <S>)",
    "multi_student_t_lupdf(<y> | <nu>, mu, <S>)",
    "multi_student_t_cholesky_lupdf(<y> | <nu>, mu, <L>)",
    "multi_gp_lupdf(<W> | <S>, <mu>)",
    "multi_gp_cholesky_lupdf(<W> | <L>, <mu>)",
    "wishart_lupdf(<W> | <nu>, <S>)",
    "inv_wishart_lupdf(<W> | <nu>, <S>)",
    "wishart_cholesky_lupdf(<R> | <nu>, <L>)",
    "inv_wishart_cholesky_lupdf(<R> | <nu>, <L>)",
    "lkj_corr_lupdf(<Omega> | <nu>)",
    "lkj_corr_cholesky_lupdf(<R> | <nu>)",
    "lkj_cov_lupdf(<S> | y, <mu>, <nu>)",
    "dirichlet_lupdf(<theta> | <mu>)",
    "dirichlet_multinomial_lupmf({4, 0, 3} | <mu>)",
    "multinomial_lupmf({4, 0, 3} | <theta>)",
    "multinomial_logit_lupmf({4, 0, 3} | <y>)",
    "categorical_lupmf({1, 3} | <theta>)",
    "categorical_logit_lupmf({1, 3} | <y>)",
    "categorical_logit_glm_lupmf({1, 3, 3} | W, <y>, S)",
    "ordered_logistic_lupmf({1, 3, 4} | <y>, <mu>)",
    "ordered_logistic_glm_lupmf({1, 3, 4} | W, <y>, mu)",
    "ordered_probit_lupmf({1, 3, 4} | <y>, mu)",
    "gaussian_dlm_obs_lupdf(W | L, R, <mu>, S, y, Omega)",
]

INPUTS = {
    "y": ("vector[3]", "[0.3, -1.2, 0.8]'"),
    "mu": ("vector[3]", "[0.5, 1.1, 2.4]'"),
    "theta": ("vector[3]", "[0.2, 0.3, 0.5]'"),
    "nu": ("real", "4.5"),
    "S": ("matrix[3, 3]", "[[2, 0.3, -0.4], [0.3, 1.5, 0.2], [-0.4, 0.2, 3]]"),
    "W": ("matrix[3, 3]", "[[1.2, -0.1, 0.5], [-0.1, 2.5, 0.7], [0.5, 0.7, 0.9]]"),
    "Omega": ("matrix[3, 3]", "[[1, 0.3, -0.4], [0.3, 1, 0.2], [-0.4, 0.2, 1]]"),
    "L": ("matrix[3, 3]", "[[1.5, 0, 0], [0.3, 0.7, 0], [-0.4, 0.2, 2]]"),
    "R": ("matrix[3, 3]", "[[1, 0, 0], [0.6, 0.8, 0], [0.48, -0.64, 0.6]]"),
}

BAD_VALUES = {
    "vector[3]": ["-{}", "reverse({})", "{} + positive_infinity()", "{} + not_a_number()", "[0, 0.4, 0.6]'"],
    "real": ["0.0", "1.5", "not_a_number()"],
    "matrix[3, 3]": ["-{}", "{}'", "2 * {}", "L", "S", "{} + not_a_number()"],
}


def with_argument(density: str, name: str, replacement: str) -> str:
    return re.sub("[<>]", "", density.replace(f"<{name}>", replacement))


def dropping_calls() -> list[str]:
    return [
        with_argument(density, name, f"{name}_parameter")
        for density in DENSITIES
        for name in ["none", *re.findall(r"<(\w+)>", density)]
    ]


def trials() -> list[tuple[str, str, str]]:
    """A density, one of its arguments, and a doubtful value for it."""
    return [
        (density, name, value.format(name))
        for density in DENSITIES
        for name in re.findall(r"<(\w+)>", density)
        for value in BAD_VALUES[INPUTS[name][0]]
    ]


def constraints_program() -> str:
    declarations = "".join(f"{kind} x{k};\n" for k, kind in enumerate(CONSTRAINED))
    terms = "".join(f"target += digest(to_vector(x{k}));\n" for k in range(len(CONSTRAINED)))
    digest = "real digest(vector x) { return dot_product(x, sin(linspaced_vector(size(x), 1, 9))); }"
    return f"functions {{ {digest} }}\nparameters {{ {declarations} }}\nmodel {{ {terms} }}"


def constraints_points() -> list[list[float]]:
    return [[scale * math.sin(1 + 0.7 * i) for i in range(sum(CONSTRAINED.values()))] for scale in (0.3, 2.0)]


def densities_program() -> str:
    """The parameters are a trial's number or 0, a zero, and a weight for each of the dropping calls."""
    constants = "".join(f"{kind} {name} = {value};\n" for name, (kind, value) in INPUTS.items())
    variables = "".join(f"{kind} {name}_parameter = {name} + zero;\n" for name, (kind, _) in INPUTS.items())
    terms = "".join(f"target += weight[{k + 1}] * {call};\n" for k, call in enumerate(dropping_calls()))
    spoil = "".join(
        f"if (trial == {k + 1}) {name}_parameter = {value};\n" for k, (_, name, value) in enumerate(trials())
    )
    calls = ""
    for density, name in dict.fromkeys(trial[:2] for trial in trials()):
        numbers = [k + 1 for k, trial in enumerate(trials()) if trial[:2] == (density, name)]
        call = with_argument(density, name, f"{name}_parameter")
        calls += f"if (trial >= {numbers[0]} && trial <= {numbers[-1]}) target += {call};\n"
    return f"""transformed data {{ {constants} }}
      parameters {{ real trial; real zero; vector[{len(dropping_calls())}] weight; }}
      model {{ {variables} if (trial == 0) {{ {terms} }} {spoil} {calls} }}"""


def densities_point(trial: int) -> list[float]:
    return [float(trial), 0.0, *[0.0] * len(dropping_calls())]


def record(cmdstan: str, folder: Path) -> None:
    for name, program in [("constraints", constraints_program()), ("densities", densities_program())]:
        (folder / f"{name}.stan").write_text(program)
        subprocess.run(["make", "-C", cmdstan, "O=0", "PRECOMPILED_HEADERS=false", folder / name], check=True)

    def ask(name: str, point: list[float]) -> list[float]:
        """The log density and its gradient, or nothing at a rejected point."""
        (folder / "at.json").write_text(json.dumps({"params_r": point}))
        command = f"./{name} log_prob unconstrained_params=at.json output file=out.csv sig_figs=14"
        if subprocess.run(command.split(), cwd=folder, capture_output=True, check=False).returncode != 0:
            return []
        return [float(x) for x in (folder / "out.csv").read_text().splitlines()[-1].split(",")]

    answers = {
        "constraints": [ask("constraints", point) for point in constraints_points()],
        "kept": dict(zip(dropping_calls(), ask("densities", densities_point(0))[3:], strict=True)),
        "rejected": "".join("." if ask("densities", densities_point(k + 1)) else "r" for k in range(len(trials()))),
    }
    RECORD.write_text(json.dumps(answers, indent=0) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(sys.argv[1], Path(scratch))
