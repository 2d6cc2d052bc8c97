"""Lists whose order counts, and where two nested values differ."""

from fractions import Fraction

import pytest

from gate.core.cases import Case
from gate.graders.apply import apply_checks
from gate.graders.base import Item
from gate.graders.registry import parse_grader

ONE, MANY = {"grader": "exact", "tuples": True}, {"grader": "set", "tuples": True}
BOXES = [{"word": "a", "box": [1, 2]}, {"word": "b", "box": [3, 4]}]
SWAPPED = [{"word": "b", "box": [4, 3]}, {"word": "a", "box": [1, 2]}]


def graded(rule, label, answer):
    return apply_checks([parse_grader(rule)], [Item(label, answer, Case("", "", {}))], None)[0]


@pytest.mark.parametrize(
    ("rule", "label", "answer", "credit"),
    [
        (ONE, [1, 2], [1, 2.0], 1),
        (ONE, [1, 2], [2, 1], 0),
        (ONE, [1, 1], [1], 0),
        (ONE, [1, 2], 1, 0),
        (ONE, [1, None], None, 0),
        (ONE, [[1, 2], [2, 1]], [2, 1], 1),
        (ONE, 7, 7, 1),
        (ONE | {"normalize": "text"}, ["a", "b"], ["A", "B"], 1),
        (MANY, [[1, 2], [3, 4]], [[3, 4], [1, 2]], 1),
        (MANY, [[1, 2], [3, 4]], [[1, 2], [4, 3]], Fraction(1, 3)),
        (MANY, [[1, 2], [3, 4]], [1, 2], 0),
        (MANY, [[[1, 2]], [[3, 4]]], [[3, 4]], 1),
        ({"grader": "records", "fields": {"box": ONE}}, BOXES, SWAPPED, Fraction(1, 2)),
        ({"grader": "document", "paths": {"box": ONE}}, BOXES, SWAPPED, Fraction(3, 4)),
    ],
)
def test_order_counts_inside_a_tuple(rule, label, answer, credit):
    assert graded(rule, label, answer).credit == credit


def test_a_rule_without_tuples_signs_as_it_did_before_the_option():
    assert "tuples" not in parse_grader({"grader": "set"}).signed_settings()
    assert parse_grader(MANY).signed_settings()["tuples"]


@pytest.mark.parametrize(
    ("rule", "label", "answer", "reason"),
    [
        (ONE, ["O", "B-PER"], ["O", "O"], "[1]: got O, wanted B-PER"),
        (ONE, [1, 2], [1], "got [1], wanted [1, 2]"),
        (
            {"grader": "exact"},
            {"city": "Ely", "guests": {"adults": 2}},
            {"city": "Ely", "guests": {"adults": 3}, "pets": 1},
            "guests.adults: got 3, wanted 2; pets: got 1, wanted nothing",
        ),
        ({"grader": "set"}, [[1], [2]], [[2], [1]], "add `tuples: true`)"),
    ],
)
def test_the_reason_says_where_nested_values_differ(rule, label, answer, reason):
    assert graded(rule, label, answer).reason.endswith(reason)
