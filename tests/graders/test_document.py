"""`document`, and what it shares with `records` and `set`: keys, precision and recall."""

import json
import random

import pytest

from gate.commands.main import main
from gate.config.schema import FieldRule
from gate.core.cases import Case, Output, Place
from gate.core.grades import LeafCounts, Members, total_leaves
from gate.evaluate.grade import grade
from gate.graders.apply import apply_checks
from gate.graders.base import Item
from gate.guard.weakenings import weakened_field
from gate.verdict.change import Baseline, Change
from gate.verdict.decide import decide
from gate.verdict.paths import fallen_paths
from gate.verdict.slices import count_members


def rule(**options):
    return FieldRule.model_validate({"grader": "document", **options})


def graded(label, answer, **options):
    own = rule(**options)
    place = Place("doc", skips_unlabelled=own.unlabelled == "skip")
    checks = [check.with_gap_rules(place) for check in own.checks]
    return apply_checks(checks, [Item(label, answer, Case("", "", {}))], None)[0]


def runs(own, labels, answers):
    cases = {str(n): Case(str(n), "text", {"doc": label}) for n, label in enumerate(labels)}
    outputs = {i: [Output(i, 0, {"doc": x})] for i, x in zip(cases, answers, strict=True)}
    return grade(cases, outputs, {"doc": own.checks}, {"doc": Place("doc", False, False)}, None)


LINES = [{"item": "bolt", "n": 1}, {"item": "nut", "n": 1}]
OTHER_LINES = [{"item": "gear", "n": 1}, {"item": "Bolt", "n": 1}]


@pytest.mark.parametrize(
    ("label", "answer", "options", "counts"),
    [
        ({"a": "Elm St., Ely", "b": 2.0}, {"a": "elm st ely", "b": 2, "c": None}, {}, (2, 0, 0, 0)),
        ({"a": "-5", "b": True, "c": "a.b@x.io"}, {"a": "5", "b": 1, "c": "ab@x.io"}, {}, (0, 3)),
        ({"a": {"b": 1, "c": 0}}, {"a": {"b": 1}, "d": [False, 2]}, {}, (1, 0, 1, 2)),
        ({"a": {"b": 1}}, {"a": "b"}, {}, (0, 0, 1, 1)),
        ({"a": [1, 1, 2]}, {"a": [2, 1, 3]}, {}, (2, 0, 1, 1)),
        ({"a": 1}, {}, {}, (0, 0, 1, 0)),
        ([[1, 2], [3, 4]], [[4, 3], [2, 1]], {}, (4, 0, 0, 0)),
        ({"l": LINES}, {"l": OTHER_LINES}, {}, (3, 1, 0, 0)),
        ({"l": LINES}, {"l": OTHER_LINES}, {"key": {"l": "item"}}, (2, 0, 2, 2)),
        ({"a": 1, "m": {"t": 1}}, {"a": 1, "m": {"t": 2}}, {"ignore": "m"}, (1, 0, 0, 0)),
        (
            {"l": [{"p": 5}, {"p": 6}]},
            {"l": [{"p": "6.00"}, {"p": "$5"}]},
            {"paths": {"*.p": {"grader": "exact", "normalize": "number"}}},
            (2, 0, 0, 0),
        ),
        ({"t": ["a", "b"]}, {"t": ["b", "a", "a"]}, {"paths": {"t": {"grader": "set"}}}, (1, 0)),
        (
            [
                {"l": [{"a": "x", "b": 1}, {"a": "y", "b": 2}]},
                {"l": [{"a": "x", "b": 2}, {"a": "y", "b": 1}]},
            ],
            [
                {"l": [{"a": "Y", "b": 1}, {"a": "X", "b": 2}]},
                {"l": [{"a": "Y", "b": 2}, {"a": "X", "b": 1}]},
            ],
            {},
            (8, 0, 0, 0),
        ),
    ],
)
def test_leaves_are_counted_by_outcome(label, answer, options, counts):
    found = graded(label, answer, **options)
    assert total_leaves(found.leaves.values()) == LeafCounts(*counts)
    assert found.credit == LeafCounts(*counts).accuracy


def test_a_document_may_be_deep():
    label, answer = "a", "A"
    for _ in range(45):
        label, answer = {"k": [label, 1]}, {"k": [1, answer]}
    assert graded(label, answer).passed


def test_a_rule_on_a_path_that_no_label_has_is_refused():
    with pytest.raises(ValueError, match=r'"l\.itme".*l\.item'):
        rule(paths={"l.itme": {"grader": "exact"}}).checks[0].validate_column([{"l": LINES}])


@pytest.mark.parametrize("size", [1, 2])
def test_records_with_different_keys_are_no_pair(size):
    label, answer = LINES[-size:], OTHER_LINES[:size]
    assert graded(label, answer, grader="records").score == 0.5
    assert graded(label, answer, grader="records", key="item").score == 0


def test_an_invented_subfield_counts_unless_skipped():
    label, options = [{"item": "bolt"}], {"grader": "records", "fields": ["item", "n"]}
    assert graded(label, LINES[:1], **options).score == 0.5
    assert graded(label, [{"item": "bolt", "n": None}], **options).passed
    assert graded(label, LINES[:1], **options, unlabelled="skip").passed


def test_floors_hold_over_all_members_and_a_blank_answer_misses_its_own():
    own = rule(grader="set", min_recall=0.5, min_precision=0.5)
    found = runs(own, [["a", "b"], ["c", "d"], []], [["a", "x"], None, []])
    change = Change.of("doc", Baseline(own), found)
    assert count_members(change) == Members(1, 4, 2)
    assert decide([change])["doc"].reasons == [
        "recall over all members: 25.0% is below the minimum of 50.0%"
    ]


@pytest.mark.parametrize("new", [{}, {"min_recall": 0.8}, {"min_recall": {"*": 0.9}}])
def test_a_lowered_floor_weakens_the_gate(new):
    found = weakened_field("doc", rule(min_recall=0.9), rule(**new))
    assert [each.what for each in found] == ["doc: min_recall"]


def test_noise_seldom_makes_a_path_fall():
    chance, label = random.Random(0), dict.fromkeys("abcdef", 1)

    def noisy():
        answers = [
            {key: 2 for key in "abcdefxy" if chance.random() < 0.3} for _ in range(25)
        ]  # x and y are invented
        return runs(rule(), [label] * 25, [label | each for each in answers])

    tables = [noisy() for _ in range(7)]
    alarms = 0
    for old, new in ((a, b) for a in tables for b in tables if a is not b):
        own = rule(baseline=float(old.table("doc").as_baseline))
        change = Change.of("doc", Baseline(own, old.table("doc")), new)
        alarms += bool(fallen_paths([change])["doc"])
    assert alarms <= 1


@pytest.mark.parametrize("path", ["total", "Ada Quill"])
def test_a_path_that_falls_is_red_though_the_total_holds(tmp_path, monkeypatch, capsys, path):
    def write(name, key, value):
        rows = ({"id": n, "input": f"text {n}", key: {"doc": value}} for n in range(10))
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    monkeypatch.chdir(tmp_path)
    (tmp_path / "thresholds.yaml").write_text(
        "eval_set: cases.jsonl\nprivate: true\nfields:\n  doc: {grader: document}\n"
    )
    write("cases.jsonl", "expected", {path: 1, "city": "Ely"})
    write("old.jsonl", "output", {path: 1, "city": "Hull"})
    write("new.jsonl", "output", {path: 2, "city": "Ely"})
    assert main(["baseline", "--outputs", "old.jsonl"]) == 0
    assert main(["check", "--outputs", "old.jsonl"]) == 0
    monkeypatch.setenv("CI", "true")
    reports = [
        word for kind in ("json", "markdown", "junit", "html") for word in (f"--{kind}", kind)
    ]
    assert main(["check", "--outputs", "new.jsonl", *reports]) == 1
    texts = [capsys.readouterr().out, *((tmp_path / name).read_text() for name in reports[1::2])]
    for text in texts:
        assert "fell in 10 cases" in text
        assert "Quill" not in text
    for text in (texts[0], *texts[2:]):
        assert "10 right, 10 wrong, 0 missed, 0 invented" in text
        assert "0/10 wholly right" in text
        assert ("(was 100.0%)" in text) == (path == "total")
    assert "city" not in (tmp_path / "thresholds.lock").read_text()
