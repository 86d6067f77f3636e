"""The programs in tests/cases, against answers from 50-digit arithmetic."""

import json
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases"


@pytest.mark.parametrize("name", sorted(path.stem for path in CASES.glob("*.stan")))
def test_case(stanchion, device, name):
    want = json.loads((CASES / "answers" / f"{name}.json").read_text())
    got = stanchion.log_prob(CASES / f"{name}.stan", CASES / f"{name}.json", want["at"], device=device)
    assert (got["unconstrained"], got["columns"]) == (want["unconstrained"], want["columns"])
    for ours, exact in zip(got["points"], want["points"], strict=True):
        assert ours["lp"] == pytest.approx(exact["lp"], rel=1e-8, abs=0)
        assert ours["gradient"] == pytest.approx(exact["gradient"], rel=1e-8, abs=0)
