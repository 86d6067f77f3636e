"""Settles, in 60-digit arithmetic, three public programs on which Stanchion and Stan differ by more than 1e-8.

For each it prints how far both are from the exact gradient. INPUTS and ANSWERS are folders that hold NAME.stan with
NAME.json, and Stan's answers at the fixed points as NAME.json.
"""

import argparse
import json
import math
import subprocess
import tempfile
from pathlib import Path

import mpmath as mp

mp.mp.dps = 60


def log_student(x, nu, location, scale):
    return -(nu + 1) / mp.mpf(2) * mp.log1p(((x - location) / scale) ** 2 / nu)


def truncated_gaussian(data, q):
    slopes, intercept, sigma = q[:-2], q[-2], mp.exp(q[-1])
    means = [mp.fsum(row[k] for row in data["X"]) / data["N"] for k in range(1, data["K"])]
    total = q[-1] + log_student(intercept, 3, 4.6, 2.5) + log_student(sigma, 3, 0, 2.5)
    for y, bound, row in zip(data["Y"], data["lb"], data["X"], strict=True):
        mu = intercept + mp.fdot(slopes, [x - mean for x, mean in zip(row[1:], means, strict=True)])
        total += -(((y - mu) / sigma) ** 2) / 2 - q[-1] - mp.log(mp.ncdf((mu - bound) / sigma))
    return total


def gp_exact(data, q):
    intercept, scale, length, z, sigma = q[0], mp.exp(q[1]), mp.exp(q[2]), q[3:-1], mp.exp(q[-1])
    x = [mp.mpf(row[0]) for row in data["Xgp_1"]]
    factor = []
    for i, a in enumerate(x):
        row = []
        for j, b in enumerate(x[: i + 1]):
            entry = scale**2 * mp.exp(-(((a - b) / length) ** 2) / 2)
            row.append(
                (entry - mp.fdot(row, factor[j])) / factor[j][j]
                if j < i
                else mp.sqrt(entry + 1e-12 - mp.fdot(row, row))
            )
        factor.append(row)
    f = [mp.fdot(row, z) for row in factor]
    total = q[1] + q[2] + q[-1] - mp.fdot(z, z) / 2 - 2.508865 * q[2] - 0.058663 / length
    total += log_student(intercept, 3, 0.1, 2.5) + log_student(scale, 3, 0, 2.5) + log_student(sigma, 3, 0, 2.5)
    return total - mp.fsum(
        ((y - intercept - f[j - 1]) / sigma) ** 2 / 2 + q[-1] for y, j in zip(data["Y"], data["Jgp_1"], strict=True)
    )


def horseshoe(data, q):
    d = data["d"]
    intercept, z, tau, local, slab = (
        q[0],
        q[1 : d + 1],
        mp.exp(q[d + 1]),
        [mp.exp(u) for u in q[d + 2 : -1]],
        mp.exp(q[-1]),
    )
    c2 = data["slab_scale"] ** 2 * slab
    beta = [w * tau * mp.sqrt(c2 * s**2 / (c2 + tau**2 * s**2)) for w, s in zip(z, local, strict=True)]
    total = mp.fsum(q[d + 1 :]) - mp.fdot(z, z) / 2 - (intercept / data["scale_icept"]) ** 2 / 2
    total += mp.fsum(log_student(s, data["nu_local"], 0, 1) for s in local)
    total += log_student(tau, data["nu_global"], 0, 2 * data["scale_global"])
    total += -(data["slab_df"] / 2 + 1) * q[-1] - data["slab_df"] / 2 / slab
    rows = zip(data["y"], data["x"], strict=True)
    return total - mp.fsum(mp.log1p(mp.exp((1 - 2 * y) * (intercept + mp.fdot(row, beta)))) for y, row in rows)


DENSITIES = {
    "truncated_gaussian": truncated_gaussian,
    "gp_exact": gp_exact,
    "ovarian-logistic_regression_rhs": horseshoe,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=DENSITIES)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--binary", default="build/release/stanchion")
    options = parser.parse_args()
    model, data = (options.inputs / (options.name + suffix) for suffix in (".stan", ".json"))
    stan = json.loads((options.answers / data.name).read_text())
    size = stan["unconstrained"]
    points = [[r * math.sin(1.0 + k + 0.7 * i * (k + 1)) for i in range(size)] for k, r in enumerate((0.1, 0.5, 1.5))]
    with tempfile.NamedTemporaryFile("w") as at:
        json.dump(points, at)
        at.flush()
        ours = json.loads(subprocess.check_output([options.binary, "log-prob", model, "--data", data, "--at", at.name]))
    values = json.loads(data.read_text())
    for point, *answers in zip(points, stan["points"], ours["points"], strict=True):
        gradients = [answer["gradient"] for answer in answers]
        scales = [max(abs(g), 1e-2 * max(1, *map(abs, gradients[0]))) for g in gradients[0]]
        worst = max(range(size), key=lambda i, g=gradients, s=scales: abs(g[0][i] - g[1][i]) / s[i])
        step = mp.mpf(10) ** -15
        moved = [[mp.mpf(x) + sign * step * (i == worst) for i, x in enumerate(point)] for sign in (1, -1)]
        exact = (DENSITIES[options.name](values, moved[0]) - DENSITIES[options.name](values, moved[1])) / (2 * step)
        errors = [float(abs(gradient[worst] - exact)) / scales[worst] for gradient in gradients]
        print(f"coordinate {worst}, where they differ most: Stan {errors[0]:.1e}, Stanchion {errors[1]:.1e}")


if __name__ == "__main__":
    main()
