"""Times five spellings of each of three regressions, and prints each against the fastest."""

import tempfile
from pathlib import Path

import numpy as np
from harness import difference, timed_gradient, write_json

# The type of y, the density, the GLM density, and their further arguments.
FAMILIES = {
    "logistic": ("int", "bernoulli_logit", "bernoulli_logit_glm", ""),
    "negative binomial": ("int", "neg_binomial_2_log", "neg_binomial_2_log_glm", ", scale"),
    "normal": ("real", "normal", "normal_id_glm", ", scale"),
}

SPELLINGS = {
    "loop": "for (n in 1:N) y[n] ~ DENSITY(alpha[g[n]] + X[n] * beta MORE);",
    "vectorised": "y ~ DENSITY(alpha[g] + X * beta MORE);",
    "_glm": "y ~ GLM(X, alpha[g], beta MORE);",
    "reduce_sum": "target += reduce_sum(part_LU, to_array_1d(y), 1, X, g, alpha, beta, scale);",
    "target +=": "vector[N] eta = X * beta; eta += alpha[g]; target += DENSITY_LP(y | eta MORE);",
}

PROGRAM = """
functions {
  real part_LP(array[] TYPE y, int from, int to, matrix X, array[] int g, vector alpha, vector beta, real scale) {
    return DENSITY_LU(y | alpha[g[from:to]] + X[from:to] * beta MORE);
  }
}
data { int N; int K; int J; matrix[N, K] X; array[N] int g; WHOLE y; }
parameters { vector[J] alpha; vector[K] beta; real<lower=0> scale; }
model { alpha ~ std_normal(); beta ~ std_normal(); scale ~ exponential(1); LIKELIHOOD }
"""


def spell(family: str, spelling: str) -> str:
    kind, density, glm, more = FAMILIES[family]
    suffix = "mf" if kind == "int" else "df"
    words = {"LIKELIHOOD": SPELLINGS[spelling], "TYPE": kind, "DENSITY": density, "GLM": glm, "MORE": more}
    words["WHOLE"] = "array[N] int" if kind == "int" else "vector[N]"
    text = PROGRAM
    for word, meaning in {**words, "_LP": f"_lp{suffix}", "_LU": f"_lup{suffix}"}.items():
        text = text.replace(word, meaning)
    return text


def least_times(family: str, model: Path, data: Path) -> list[float]:
    """The spellings take turns, so that a slow spell of the machine hits them alike."""
    rounds = []
    for _ in range(7):
        answers = []
        for spelling in SPELLINGS:
            model.write_text(spell(family, spelling))
            answers.append(timed_gradient(model, data))
            if difference(answers[-1], answers[0]) > 1e-10:
                raise RuntimeError(f"{family}, {spelling}: another gradient")
        rounds.append([answer["gradient_seconds"] for answer in answers])
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    rng = np.random.default_rng(1)
    print("| Model | Rows | Fastest, µs |", " | ".join(SPELLINGS), "|\n" + "|---" * (3 + len(SPELLINGS)) + "|")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.stan"
        for family, (kind, *_) in FAMILIES.items():
            for rows in (500, 50_000):
                y = (
                    rng.normal(size=rows)
                    if kind == "real"
                    else rng.binomial(1 if family == "logistic" else 20, 0.4, rows)
                )
                values = {
                    "N": rows,
                    "K": 12,
                    "J": 20,
                    "X": rng.normal(size=(rows, 12)),
                    "g": rng.integers(1, 21, rows),
                    "y": y,
                }
                data = write_json(Path(folder) / "data.json", values)
                times = least_times(family, model, data)
                ratios = " | ".join(f"{time / min(times):.2f}" for time in times)
                print(f"| {family} | {rows:,} | {1e6 * min(times):.2f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
