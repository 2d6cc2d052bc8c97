"""The test on reruns, against counting every order in which the runs could have come."""

import math
from fractions import Fraction
from itertools import permutations, product

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gate.verdict.statistics import sign_test
from gate.verdict.suspects import is_suspect, p_value, score

CREDITS = st.sampled_from([0, 1, 1, Fraction(1, 2), Fraction(4, 5)])


@given(
    st.lists(st.lists(CREDITS, min_size=5, max_size=5), min_size=1, max_size=2), st.integers(2, 3)
)
def test_it_agrees_with_enumeration(cases, recorded):
    def is_chosen(runs):
        return is_suspect(runs[:recorded], runs[recorded])

    def scored(runs):
        return score(runs[:recorded], runs[recorded:])

    assume(chosen := list(filter(is_chosen, cases)))
    orders = [
        [scored(order) for order in permutations(runs) if is_chosen(order)] for runs in chosen
    ]
    observed = sum(map(scored, chosen))
    as_bad = [sum(scores) <= observed for scores in product(*orders)]
    found = p_value((runs[:recorded], runs[recorded:]) for runs in chosen)
    assert found == pytest.approx(sum(as_bad) / len(as_bad))


def test_one_case_that_flips_outright():
    # Of five passes and five failures, the deals that make a suspect weigh 1, 20 and 60 each way.
    assert p_value([([1] * 5, [0] * 5)]) == pytest.approx(1 / 162)


@pytest.mark.parametrize("odds", [(0.5, 0.5), (0.9, 0.7), (0.95, 0.2)])
def test_with_no_change_every_level_holds_although_suspects_are_chosen(odds):
    chance_of = {}
    for outcome in product(product((0, 1), repeat=6), repeat=2):
        pairs = zip(odds, outcome, strict=True)
        chance = math.prod(p if run else 1 - p for p, runs in pairs for run in runs)
        found = p_value((runs[:3], runs[3:]) for runs in outcome if is_suspect(runs[:3], runs[3]))
        chance_of[found] = chance_of.get(found, 0) + chance
    for level in chance_of:
        assert sum(chance for p, chance in chance_of.items() if p <= level) <= level + 1e-9


def test_the_sign_test():
    assert [sign_test(5, 0), sign_test(9, 8), sign_test(0, 3)] == pytest.approx([1 / 32, 0.5, 1])
