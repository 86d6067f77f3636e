"""A short run of the random programs; random_hunt.py runs any number."""

import pytest
from random_hunt import disagreement, references
from random_program import Program


def compare(stanchion, seeds, modes):
    compared = 0
    for seed in seeds:
        program = Program(seed)
        if cases := references(program):
            compared += 1
            for mode in modes:
                problem = disagreement(stanchion, program, cases, mode)
                assert not problem, f"seed {seed} on {mode} {problem}\n{program.stan()}"
    assert compared > len(seeds) / 2


@pytest.mark.parametrize("first", range(0, 60, 10))
def test_optimized_and_unoptimized_code_match_python(stanchion, first):
    compare(stanchion, range(first, first + 10), ["cpu", "unoptimized"])


def test_each_device_matches_python(stanchion, device):
    compare(stanchion, range(100, 105), [device])


def test_private_sums_survive_pocls_vectoriser(stanchion):
    compare(stanchion, [3127], ["opencl"])


def test_shards_add_up_to_pythons_answer(stanchion):
    compare(stanchion, range(200, 215), ["cpu/3", "unoptimized/2"])
