"""Which constants Stan drops from each univariate density, and which arguments it rejects.

`python3 stan_behaviour.py CMDSTAN_FOLDER` asks CmdStan, and writes its answers to stan_behaviour.json.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from univariate import FAMILIES

RECORD = Path(__file__).with_suffix(".json")
BAD_REALS = [-1.0, 0.0, 1.0, 5.0, math.inf, -math.inf, math.nan]

GLM_CALLS = [
    "bernoulli_logit_glm_lupmf({{1, 0}} | {x}, {alpha}, {beta})",
    "binomial_logit_glm_lupmf({{3, 1}} | {{7, 4}}, {x}, {alpha}, {beta})",
    "poisson_log_glm_lupmf({{3, 1}} | {x}, {alpha}, {beta})",
    "neg_binomial_2_log_glm_lupmf({{3, 1}} | {x}, {alpha}, {beta}, {scale})",
    "normal_id_glm_lupdf([0.4, 1.1]' | {x}, {alpha}, {beta}, {scale})",
]
GLM_ARGUMENTS = {"x": "[[0.2, -1], [0.7, 0.1]]", "alpha": "0.3", "beta": "[0.5, -0.6]'", "scale": "1.7"}


def unnormalised_calls():
    """Each density with one argument a parameter. Stan keeps a term if any of some arguments is, so these tell all."""
    for family in FAMILIES:
        call = family.call(family.suffixes[0].replace("lp", "lup"))
        point = family.points("lpdf")[0]
        yield call.format(*point)
        for k, x in enumerate(point):
            if isinstance(x, float):
                yield call.format(*point[:k], f"one * {x}", *point[k + 1 :])
    for call in GLM_CALLS:
        yield call.format(**GLM_ARGUMENTS).replace("_lup", "_lp")
        for name in ("alpha", "scale"):
            yield call.format(**{**GLM_ARGUMENTS, name: f"one * {GLM_ARGUMENTS[name]}"})


def constants_program():
    """At 0, the gradient holds the value of each call."""
    calls = list(unnormalised_calls())
    body = "".join(f"target += w[{k}] * {call};\n" for k, call in enumerate(calls, 1))
    return f"parameters {{ vector[{len(calls)}] w; }} model {{ real one = 1;\n{body}}}", calls


def rejections_program(block, families):
    """x[1] picks a function, and the rest of x are its real arguments. Also gives the x to try for each function."""
    body, trials = "", {}
    for family in families:
        point = family.points("lpdf")[0]
        reals = [x for x in point if isinstance(x, float)]
        places = iter(range(2, 7))
        arguments = [f"x[{next(places)}]" if isinstance(x, float) else x for x in point]
        for suffix in family.suffixes:
            body += f"if (x[1] == {len(trials)}) target += {family.call(suffix).format(*arguments)};\n"
            changed = [[*reals[:k], bad, *reals[k + 1 :]] for k in range(len(reals)) for bad in BAD_REALS]
            trials[f"{family.name}_{suffix}"] = [[len(trials), *x, 0, 0, 0, 0, 0][:6] for x in changed]
    declarations = (
        "parameters { vector[6] x; }" if block == "parameters" else "data { vector[6] x; } parameters { real w; }"
    )
    return f"{declarations} model {{\n{body}}}", trials


def record(cmdstan, folder):
    def build(name, program):
        (folder / f"{name}.stan").write_text(program)
        subprocess.run(["make", "-C", cmdstan, "O=0", "PRECOMPILED_HEADERS=false", folder / name], check=True)

    def gradient(name, data, point):
        (folder / "data.json").write_text(json.dumps(data))
        (folder / "at.json").write_text(json.dumps({"params_r": point}))
        command = f"./{name} log_prob unconstrained_params=at.json data file=data.json output file=out.csv sig_figs=14"
        if subprocess.run(command.split(), cwd=folder, capture_output=True, check=False).returncode != 0:
            return None
        return [float(x) for x in (folder / "out.csv").read_text().splitlines()[-1].split(",")[1:]]

    program, calls = constants_program()
    build("constants", program)
    values = dict(zip(calls, gradient("constants", {}, [0.0] * len(calls)), strict=True))
    program, trials = rejections_program("data", FAMILIES)
    build("rejections", program)
    rejected = {
        name: "".join("." if gradient("rejections", {"x": x}, [0.0]) else "r" for x in points)
        for name, points in trials.items()
    }
    RECORD.write_text(json.dumps({"values": values, "rejected": rejected}, indent=0) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(sys.argv[1], Path(scratch))
