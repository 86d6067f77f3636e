"""diagnose and report, on tables that are made here."""

import json
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

CHAINS, DRAWS = 4, 500


def healthy():
    random = np.random.RandomState(1)  # Its stream never changes, so ArviZ's figures below stay true.
    noise = random.normal(size=(4, CHAINS, DRAWS))
    for draw in range(1, DRAWS):
        noise[0, :, draw] = 0.3 * noise[0, :, draw - 1] + 0.95 * noise[0, :, draw]
    zeros = np.zeros((CHAINS, DRAWS))
    sampler = {"lp__": noise[2], "treedepth__": zeros + 3, "divergent__": zeros, "energy__": noise[3]}
    return {**sampler, "mu": 0.4 * noise[0], "tau": np.exp(noise[1])}


def with_log_lik(observations):
    columns = healthy()
    return columns | {f"log_lik.{i + 1}": stats.norm.logpdf(y, columns["mu"]) for i, y in enumerate(observations)}


def write_fit(stanchion, columns, model="m"):
    folder = stanchion.folder / "fit"
    folder.mkdir(exist_ok=True)
    for chain, rows in enumerate(np.stack(list(columns.values()), axis=2)):
        header = f"# model = {model}\n" + ",".join(columns)
        np.savetxt(folder / f"chain_{chain + 1}.csv", rows, delimiter=",", header=header, comments="")
    return folder


def diagnose(stanchion, columns, *options):
    return stanchion.run("diagnose", write_fit(stanchion, columns), *options).stdout


def funnel():
    columns = healthy()
    return columns | {"divergent__": 1.0 * (columns["tau"] < 0.12)}


def test_a_healthy_fit(stanchion):
    text = diagnose(stanchion, healthy())
    assert text.count("Good:") == 5
    assert "No problems found" in text


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("treedepth__", lambda x: x + 7, ["maximum tree depth", "--max-depth"]),
        ("energy__", lambda x: x.cumsum(axis=1), ["E-BFMI is below 0.3 in 4 chains", "non-centred"]),
        ("mu", lambda x: x + np.arange(CHAINS)[:, None], ["R-hat is above 1.01", "for mu", "--draws"]),
    ],
)
def test_each_problem_comes_with_advice(stanchion, name, change, words):
    columns = healthy()
    text = diagnose(stanchion, columns | {name: change(columns[name])})
    assert "No problems" not in text
    assert all(word in text for word in words), text


def test_divergences_are_located(stanchion):
    assert "half of the divergences are in the lowest 1% of the draws of tau" in diagnose(stanchion, funnel())


def test_too_few_draws_do_not_pass(stanchion):
    assert "R-hat is unknown" in diagnose(stanchion, {name: x[:, :2] for name, x in with_log_lik([0]).items()})


def test_figures_match_arviz(stanchion):
    """From ArviZ 0.23.4: loo(from_cmdstan(files), pointwise=True) and bfmi."""
    result = json.loads(diagnose(stanchion, with_log_lik([-1, 0.2, 2, 9]), "--json"))
    loo = result["loo"]
    assert [loo["elpd"], loo["se"], loo["p"]] == pytest.approx([-53.9133014637, 39.7968451455, 12.790296321], rel=1e-9)
    assert loo["pareto_k"] == pytest.approx([0.248185606896, 0.1692037245, 0.407296858914, 1.60650148508], abs=1e-9)
    assert result["ebfmi"] == pytest.approx([2.04970666186, 2.02113429937, 2.0489501285, 2.02264472897], rel=1e-9)
    assert result["warnings"] == 1


def test_a_log_lik_that_is_not_finite(stanchion):
    columns = with_log_lik([0, 1])
    columns["log_lik.2"][1, 5] = -np.inf
    assert "log_lik[2] is not finite" in diagnose(stanchion, columns)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def plots(self, label):
        return sum(attributes.get("aria-label") == label for _, attributes in self.elements)


def test_the_report_has_every_plot(stanchion):
    columns = funnel() | {"constant": np.ones((CHAINS, DRAWS)), "missing": np.full((CHAINS, DRAWS), np.nan)}
    stanchion.run("report", write_fit(stanchion, columns))
    page = Page(stanchion.folder / "fit/report.html")
    assert [page.plots(label) for label in ("Trace", "Rank plot", "Histogram", "Scatter plot")] == [4, 4, 4, 1]
    (red,) = (attributes["d"] for _, attributes in page.elements if attributes.get("class") == "dots divergent")
    assert red.count("M") == columns["divergent__"].sum()
    assert not any("src" in attributes or "href" in attributes for _, attributes in page.elements)
    assert not any("nan" in attributes.get("d", "") for _, attributes in page.elements)


def test_the_report_keeps_names_as_text(stanchion):
    columns = funnel()
    columns["<u>tau&amp;"] = columns.pop("tau")
    stanchion.run("report", write_fit(stanchion, columns, model="</title><i>m"), "--output", "page.html")
    page = Page(stanchion.folder / "page.html")
    assert not {"u", "i"} & {tag for tag, _ in page.elements}
    assert "<u>tau&amp;" in page.text
    assert "</title><i>m" in page.text


def test_the_report_shows_chosen_variables(stanchion):
    folder = write_fit(stanchion, with_log_lik([0, 1, 2]))
    stanchion.run("report", folder, "--variables", "mu,log_lik[2]")
    assert Page(folder / "report.html").plots("Trace") == 2
    assert "no variable named 'nu'" in stanchion.fail("report", folder, "--variables", "nu")


@pytest.mark.parametrize("command", ["diagnose", "report"])
def test_a_folder_without_chains(stanchion, command):
    assert "chain_N.csv" in stanchion.fail(command, stanchion.folder)
