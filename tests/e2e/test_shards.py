"""The shards of a program, each from a process of its own, without MPI."""

import re

import numpy as np
import pytest
from shard_programs import GROUPS, NOT_SPLIT, ROWS, SPLIT, TANGLED, assert_same_points, make_data, make_points, program

DATA = make_data()
POINTS = make_points()


def check_sum(stanchion, text, shards, data=DATA, points=POINTS, device="cpu"):
    whole = stanchion.log_prob(text, data, points)["points"]
    assert_same_points(stanchion.sum_of_shards(text, data, points, shards, device), whole)
    return whole


def messages(stanchion, text, shard, data=DATA):
    at = stanchion.write("points.json", POINTS)
    return stanchion.run("log-prob", *stanchion.inputs(text, data), "--at", at, "--only-shard", shard).stderr


def longest_outer_loop(stanchion, text, shard, data=DATA):
    stanchion.environment["STANCHION_DUMP"] = "ir"
    code = messages(stanchion, text, shard, data).rpartition('function "main"')[2]
    return max(map(int, re.findall(r"^  %\d+ = for\((\d+)", code, re.MULTILINE)))


@pytest.mark.parametrize("name", SPLIT)
def test_shards_add_up_and_each_has_its_share(stanchion, name):
    whole = check_sum(stanchion, SPLIT[name], 3)
    assert np.isfinite(whole[0]["lp"])
    notes = messages(stanchion, SPLIT[name], "2/3")
    assert "Split: model.stan:" in notes
    assert 30 <= int(re.search(r"each has about (\d+)%", notes)[1]) <= 38, notes


@pytest.mark.parametrize("name", ["vectorised", "transformed_parameter", "segments", "running_position", "lagged"])
def test_what_feeds_a_shards_rows_is_computed_for_them_alone(stanchion, name):
    assert longest_outer_loop(stanchion, SPLIT[name], "2/4") <= 1.1 * ROWS / 4


def test_a_shards_code_holds_only_its_rows_of_the_data(stanchion):
    stanchion.environment["STANCHION_DUMP"] = "ir"
    code = messages(stanchion, SPLIT["glm"], "3/4")
    assert re.findall(r'data real\((.*)\).*name="X"', code) == [f"{ROWS // 4}, 12"]


@pytest.mark.parametrize("name", [name for name in SPLIT if name.startswith("map_rect")])
def test_a_shard_solves_only_its_own_equations(stanchion, name):
    text = SPLIT[name].replace("{ return -k * u; }", '{ print("rate ", k); return -k * u; }')
    rates = [set(re.findall(r"rate (\S+)", messages(stanchion, text, f"{shard}/4"))) for shard in (1, 2, 3, 4)]
    assert len(set.union(*rates)) == GROUPS * len(POINTS)
    assert max(map(len, rates)) <= (GROUPS / 4 + 3) * len(POINTS)


@pytest.mark.parametrize("name", NOT_SPLIT)
def test_what_cannot_be_split_is_still_right_and_named(stanchion, name):
    text, note = NOT_SPLIT[name]
    check_sum(stanchion, text, 2)
    assert note in messages(stanchion, text, "1/2")


@pytest.mark.parametrize("name", TANGLED)
def test_tangled_programs_add_up(stanchion, name):
    check_sum(stanchion, program(TANGLED[name]), 3, points=[*POINTS, -POINTS[0]])


def test_shards_on_each_device(stanchion, device):
    check_sum(stanchion, SPLIT["lagged"], 2, device=device)


def test_merged_rows_are_what_is_split(stanchion):
    text = program("z ~ bernoulli_logit(a[g]); y ~ normal(X * b, s);")
    check_sum(stanchion, text, 3)
    assert longest_outer_loop(stanchion, text, "2/2") <= 2 * GROUPS


def test_more_shards_than_rows(stanchion):
    text = "data { vector[5] y; } parameters { real<lower=0> s; } model { s ~ gamma(2, 1); y ~ student_t(3, 0, s); }"
    check_sum(stanchion, text, 7, {"y": [1, 2, 3, 4, 5]}, [[0.3]])


def test_one_row_rejects_the_point(stanchion):
    text = program("y ~ student_t(4, mu, s);", transformed="vector<upper=50>[N] mu = X * b;")
    data = DATA | {"X": np.vstack([DATA["X"][:-1], 1000 * POINTS[0][:12]])}
    assert ["rejected" in point for point in check_sum(stanchion, text, 3, data, [POINTS[0], -POINTS[0]])] == [
        True,
        False,
    ]


def test_only_the_first_shard_prints(stanchion):
    text = program('vector[N] mu = X * b; print("last ", mu[N]); y ~ student_t(4, mu, s);')
    assert f"last {DATA['X'][-1] @ POINTS[0][:12]:g}" in messages(stanchion, text, "1/2")
    assert "last" not in messages(stanchion, text, "2/2")


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "1/x"])
def test_a_bad_shard_is_wrong_usage(stanchion, shard):
    assert "K/R" in stanchion.run("log-prob", "m.stan", "--at", "p.json", "--only-shard", shard, status=2).stderr
