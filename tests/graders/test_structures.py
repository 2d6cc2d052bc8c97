import itertools
import json
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT
from hypothesis import given
from hypothesis import strategies as st

from gate.core.cases import Case, Place
from gate.core.cells import Cell
from gate.core.values import lookup
from gate.graders.apply import apply_checks
from gate.graders.base import Context, Credits, Item, is_blank
from gate.graders.pairing import best_pairs
from gate.graders.registry import parse_grader

LINES = {"grader": "records", "fields": {"sku": {"grader": "exact"}, "qty": {"grader": "exact"}}}
RECORDS = st.lists(
    st.fixed_dictionaries(dict.fromkeys("abc", st.integers(0, 2))), min_size=1, max_size=4
)


def lines(*pairs):
    return [{"sku": sku, "qty": qty} for sku, qty in pairs]


def test_dotted_paths_reach_into_objects_and_lists(repo):
    repo.config({name: {"grader": "exact", "min": 1} for name in ("a.b", "c.0.d", "e.f")})
    expected = {"a": {"b": 1}, "c": [{"d": 2}], "e.f": 3}
    repo.rows("cases.jsonl", [{"id": 1, "input": "", "expected": expected}])
    repo.rows("out.jsonl", [{"id": 1, "output": {"a": {"b": 1}, "c": [], "e": {"f": 3}}}])
    repo.check().expect(1, "FAIL: c.0.d regressed", "lacks this field")


@pytest.mark.parametrize(
    ("option", "inside", "outside"),
    [("abs_tolerance", "100.01", 100.02), ("rel_tolerance", 99, 98.9)],
)
def test_number_tolerances(repo, option, inside, outside):
    rule = {"grader": "exact", "normalize": "number", option: 0.01}
    assert repo.passes(rule, (100, inside), (100, outside)) == [True, False]


def test_records_count_wrong_missing_and_extra_apart(repo):
    wanted = lines(("pen", 1), ("ink", 2), ("pad", 3))
    got = lines(("ink", 5), ("mug", 9), ("pen", 1))
    grades = repo.grade(LINES, (wanted, got), (wanted, wanted[::-1]), (wanted, []), ([], got))
    assert [grade["score"] for grade in grades] == [0.5, 1, 0, 0]
    assert grades[0]["reason"] == (
        'at ink, qty: got 5, wanted 2; missing {"sku": "pad", "qty": 3}; '
        'extra {"sku": "mug", "qty": 9}'
    )
    repo.check().expect(0, "4 right, 1 wrong, 4 missing, 4 extra", "`qty` 44.4%, `sku` 55.6%")


def test_without_fields_an_object_is_compared_key_by_key(repo):
    grades = repo.grade(
        {"grader": "records"}, ({"a": [1], "b": 2}, {"a": [1], "c": 3}), ({"a": 1}, [7])
    )
    assert [grade["score"] for grade in grades] == [1 / 3, 0]


@given(RECORDS, RECORDS)
def test_no_pairing_scores_higher(wanted, got):
    few, many = sorted((wanted, got), key=len)
    best = max(
        sum(a[key] == b[key] for a, b in zip(few, order, strict=True) for key in "abc")
        for order in itertools.permutations(many, len(few))
    )
    item = Item(wanted, got, Case("1", "", {}))
    (grade,) = parse_grader({"grader": "records"}).grade([item], Context(Path(), None))
    assert grade.credit == Fraction(best, 3 * len(many))


def test_schema_validity_is_gated_like_a_field(repo):
    repo.simple(4)
    repo.write("s.json", json.dumps({"properties": {"label": {"enum": ["yes"]}}}))
    repo.config({"valid": {"grader": "schema", "file": "s.json"}})
    repo.baseline().expect(0, "100.0%")
    repo.answers(4, [2])
    repo.check().expect(1, "75.0%", "c2: $.label: 'no' is not one of")
    repo.write("s.json", "{}")
    repo.check().expect(2, "revision was")
    for schema, said in (('{"type": 1}', "not a valid"), ('{"$ref": "other.json"}', "Inline it")):
        repo.write("s.json", schema)
        repo.baseline().expect(2, said)


def test_the_invoice_example_passes(repo):
    config = ROOT / "examples/invoices/thresholds.yaml"
    repo.check("--config", config, outputs=()).expect(0, "1 wrong, 1 missing, 1 extra")


def test_a_value_invented_inside_a_null_object_fails(repo):
    repo.config({"a.b": {"grader": "exact", "min": 1}})
    repo.rows("cases.jsonl", [{"id": n, "input": "", "expected": {"a": None}} for n in (1, 2)])
    repo.rows("out.jsonl", [{"id": 1, "output": {"a": None}}, {"id": 2, "output": {"a": {"b": 7}}}])
    repo.check().expect(1, "(1/2)", "got 7, wanted null")


def test_a_misspelt_subfield_is_an_error(repo):
    repo.grade(LINES, (lines(("pen", 1)), []))
    repo.edit("thresholds.yaml", "qty", "qtty")
    repo.check().expect(2, 'Did you mean "qty"')


BLANKS = [None, "", " ", [], {}]
SUBFIELDS = {
    "plain": ({"grader": "exact"}, ["a", "1", 1, 1.0, True, [None, "a"], {"x": 1}]),
    "cell": ({"grader": "exact"}, ["1", 1, True, Cell("1"), Cell("TRUE")]),
    "text": ({"grader": "exact", "normalize": "text"}, ["a", "A ", ["a", "c"], "ı", "i", "I", 1]),
    "near": (
        {"grader": "exact", "normalize": "number", "abs_tolerance": 0.01},
        [1, 1.01, "$0.99", 1.0100001, -1, [1, 5], 5],
    ),
    "share": (
        {"grader": "exact", "normalize": "number", "rel_tolerance": 0.1},
        [100, 90, 110, 89.9, -100, -110, 0],
    ),
    "money": (
        {"grader": "exact", "normalize": "number"},
        [5, "$5", "€5", "5%", "n/a", ["£5", "USD 5"]],
    ),
    "name": (
        {"grader": "fuzzy", "normalize": "alnum", "threshold": 0.8},
        ["abcde", "A-bcdx", "abcd", "abxy", "abcdefg", "abcd1", "abcd2", "?", ["zzzzz", "abxyz"]],
    ),
    "tags": ({"grader": "set"}, [["a"], ["a", "b"], ["a", "b", "c"]]),
}


@pytest.mark.parametrize("seed", range(10))
def test_bulk_comparison_scores_as_the_best_pairing_of_single_grades(seed):
    chance, case, context = random.Random(seed), Case("1", "", {}), Context(Path(), None)

    def records(names, odd):
        return [
            {n: chance.choice(odd if chance.random() < 0.2 else SUBFIELDS[n][1]) for n in kept}
            for _ in range(chance.randint(1, 4))
            for kept in [chance.sample(names, chance.randint(1, len(names)))]
        ]

    def likeness(grader, wanted, got):
        credit = 0
        for name, value in wanted.items():
            check = grader.fields[name]
            is_list = value and isinstance(value, list) and not check.takes_list
            label = [*value, value] if is_list else value
            item = Item(*check.align(label, lookup(got, name)), case)
            credit += apply_checks([check], [item], context)[0].credit
        invented = [name for name in got.keys() - wanted.keys() if not is_blank(got[name])]
        return Fraction(credit, len(wanted) + len(invented))

    for _ in range(30):
        names = chance.sample(list(SUBFIELDS), 2)
        grader = parse_grader({"grader": "records", "fields": {n: SUBFIELDS[n][0] for n in names}})
        wanted, got = records(names, BLANKS), records(names, [*BLANKS, "unreadable"])
        longer = max(len(wanted), len(got))
        table = [[likeness(grader, a, b) for b in got] + [0] * longer for a in wanted]
        best = max(
            sum(row[column] for row, column in zip(table, order, strict=True))
            for order in itertools.permutations(range(longer), len(wanted))
        )
        (grade,) = grader.grade([Item(wanted, got, case)], context)
        assert grade.credit == best / longer, (wanted, got)


NAMED = {"grader": "records", "fields": ["sku", "days"]}
DAYS = ["Mon", "Tue"]


def with_days(**options):
    return {"grader": "records", "fields": {"sku": {"grader": "exact"}, "days": options}}


@pytest.mark.parametrize(
    ("rule", "label", "same", "different"),
    [
        (NAMED, DAYS, [DAYS], ["Mon", ["Mon"], ["Tue", "Mon"], [*DAYS, "Wed"], [], None]),
        (NAMED, ["Mon"], [["Mon"]], ["Mon"]),
        (NAMED, [{"n": 1}, {"n": 2}], [[{"n": 1}, {"n": 2.0}]], [{"n": 1}]),
        (NAMED, [DAYS], [DAYS, [DAYS]], ["Mon"]),
        (NAMED, [None, ""], [None, ""], ["Mon"]),
        (with_days(grader="exact"), DAYS, [DAYS, "Mon"], [["Mon"], "Wed"]),
        (with_days(grader="exact", normalize="text"), DAYS, [["MON", "tue"]], [["mon", "wed"]]),
        (with_days(grader="exact", normalize="number"), [1, 2], [["1", 2]], [[2, 1], [1]]),
        (with_days(grader="fuzzy"), DAYS, [DAYS], [["Mon"]]),
        (with_days(grader="set"), DAYS, [DAYS[::-1]], ["Mon", ["Mon"]]),
        (
            with_days(**NAMED),
            [{"sku": 1, "days": DAYS}],
            [[{"sku": 1, "days": DAYS}]],
            [[{"sku": 1, "days": "Mon"}]],
        ),
    ],
)
@pytest.mark.parametrize("others", [[], [{"sku": "b", "days": None}]])
def test_a_list_inside_a_record(repo, rule, label, same, different, others):
    answers = [[{"sku": "a", "days": days}, *others] for days in same + different]
    passes = repo.passes(rule, *(([{"sku": "a", "days": label}, *others], a) for a in answers))
    assert passes == [True] * len(same) + [False] * len(different)


NOTED = {"grader": "records", "fields": ["sku", "note"]}
OPEN, NESTED = (
    {"grader": "records"},
    {"grader": "records", "fields": {"sku": {"grader": "exact"}, "note": NOTED}},
)


def passes_with_gaps(rule, label, answer, *gap_rules):
    """The grade of one record, which must be the same alone and beside another."""
    grader = parse_grader(rule).with_gap_rules(Place("", *gap_rules))
    items = [
        Item([{"sku": "a"} | label, *others], [*others, {"sku": "a"} | answer], Case("1", "", {}))
        for others in ([], [{"sku": "b"}])
    ]
    (passed,) = {grade.passed for grade in grader.grade(items, Context(Path(), None))}
    return passed


@pytest.mark.parametrize(
    ("rule", "label", "answer", "by_default", "missing_is_null", "unlabelled_is_none"),
    [
        (NOTED, {"note": None}, {}, False, True, True),
        (OPEN, {"note": None}, {}, False, True, True),
        (OPEN, {}, {"note": None}, False, True, True),
        (NOTED, {"note": ""}, {}, False, False, True),
        (NOTED, {"note": None}, {"note": ""}, False, False, True),
        (NOTED, {"note": "x"}, {}, False, False, False),
        (NOTED, {"note": None}, {"note": "x"}, False, False, False),
        (OPEN, {}, {"note": "x"}, False, False, False),
        (NOTED, {}, {"note": "x"}, False, False, False),
        (NOTED, {}, {"note": None, "other": "x"}, True, True, True),
        (NOTED, {"note": {"by": 1, "on": None}}, {"note": {"by": 1}}, False, True, False),
        (NOTED, {"note": [{"by": 1, "on": None}]}, {"note": [{"by": 1}]}, False, True, False),
        (OPEN, {"note": {"by": 1, "on": 2}}, {"note": {"by": 1}}, False, False, False),
        (NESTED, {"note": [{"sku": 1, "note": None}]}, {"note": [{"sku": 1}]}, False, True, True),
        (OPEN | {"fields": ["sku", "note.by"]}, {"note": {"by": None}}, {}, False, True, True),
    ],
)
def test_a_gap_inside_a_record(
    rule, label, answer, by_default, missing_is_null, unlabelled_is_none
):
    assert passes_with_gaps(rule, label, answer, False, False) == by_default
    assert passes_with_gaps(rule, label, answer, True, False) == missing_is_null
    assert passes_with_gaps(rule, label, answer, False, True) == unlabelled_is_none


def test_missing_is_null_reaches_into_records_and_objects(repo):
    pair = [{"sku": "a", "note": None}], [{"sku": "a"}]
    assert repo.passes(NOTED, pair) == [False]
    assert repo.passes(NOTED | {"missing_is_null": True}, pair) == [True]
    pairs = [({"a": None}, {}), ({"a": 1, "b": None}, {"a": 1}), ({"a": 1, "b": 2}, {"a": 1})]
    assert repo.passes({"grader": "exact", "missing_is_null": True}, *pairs) == [True, True, False]


def test_named_subfields_are_compared_whole_against_a_lock_too(repo):
    label = [{"sku": "a", "days": DAYS}]
    repo.grade(NAMED, (label, label))
    repo.baseline().expect(0, "100.0%")
    repo.check().expect(0)
    repo.edit("out.jsonl", '["Mon", "Tue"]', '"Mon"')
    repo.check().expect(1, 'got Mon, wanted ["Mon", "Tue"]')


def test_long_lists_keep_their_own_grades_across_batches(repo):
    wanted = lines(*((f"s{n}", n) for n in range(200)))
    answers = [[line | {"qty": -1} for line in wanted[:n]] + wanted[n:] for n in (0, 200, 50, 1)]
    grades = repo.grade(LINES, *((wanted, got[::-1]) for got in answers))
    assert [grade["score"] for grade in grades] == [1, 0.5, 0.875, 0.9975]
    assert grades[3]["reason"] == "at s0, qty: got -1, wanted 0"


def test_a_subfields_function_sees_each_distinct_pair_once(repo, tmp_path):
    calls = tmp_path / "calls.txt"
    repo.write(
        "counted.py",
        "def same(actual, expected, case):\n"
        f"    with open({str(calls)!r}, 'a') as log: print(actual, expected, file=log)\n"
        "    return actual == expected\n",
    )
    rule = {
        "grader": "records",
        "fields": {"sku": {"grader": "python", "function": "counted:same"}},
    }
    repo.config({"lines": rule | {"min": 0.5}})
    wanted, got = ({"lines": [{"sku": sku} for sku in skus]} for skus in ("aaab", "aabb"))
    repo.rows("cases.jsonl", [{"id": 1, "input": "", "expected": wanted}])
    repo.rows("out.jsonl", [{"id": 1, "output": got}])
    repo.check().expect(0, "75.0%")
    assert sorted(calls.read_text().splitlines()) == ["a a", "a b", "b a", "b b"]


def test_tiny_credits_in_many_subfields_do_not_overflow():
    credits = Credits(np.array([[1, 2], [2, 1]]), np.full((2, 2), 999_983))
    assert best_pairs([([0, 1], credits)] * 5, np.full((2, 2), 5), np.ones((2, 2), bool)) == [
        (0, 1),
        (1, 0),
    ]
