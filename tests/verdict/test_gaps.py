"""Missed and invented values, and cases that have no label for a field."""

import pytest
from harness import ABSENT


def fields(value):
    return {"kind": "a"} | ({} if value is ABSENT else {"born": value})


def record(repo, labels, answers, **rule):
    repo.config({"kind": {"grader": "exact"}, "born": {"grader": "exact", **rule}})
    rows = [{"id": n, "input": n, "expected": fields(each)} for n, each in enumerate(labels)]
    repo.rows("cases.jsonl", rows)
    answer(repo, answers)
    repo.baseline().expect(0)


def answer(repo, answers):
    repo.rows("out.jsonl", [{"id": n, "output": fields(each)} for n, each in enumerate(answers)])


@pytest.mark.parametrize("top", ["", "keep_answers: false\n"])
def test_always_null_does_not_pass_for_one_that_found_everything(repo, top):
    record(repo, ["x"] * 10 + [None] * 90, ["x"] * 20 + [None] * 80)
    repo.edit("thresholds.yaml", "fields:", f"{top}fields:")
    repo.gate("baseline", "--from-lock").expect(0)
    answer(repo, [None] * 100)
    run = repo.check().expect(1, "missed values rose from 0 to 10", "10 missed (was 0)")
    assert run.result["fields"]["born"]["change"] == 0
    assert "0 invented (was 10)" in run.summary


def test_inventing_in_place_of_missing_is_a_regression(repo):
    record(repo, ["x"] * 20 + [None] * 80, ["x"] * 10 + [None] * 90)
    answer(repo, ["x"] * 30 + [None] * 70)
    repo.check().expect(1, "invented values rose from 0 to 10")


def test_a_rise_within_chance_or_within_the_tolerance_passes(repo):
    record(repo, ["x"] * 20 + [None] * 80, ["x"] * 22 + [None] * 78, tolerance=0.1)
    answer(repo, [None] * 2 + ["x"] * 18 + [None] * 80)
    repo.check().expect(0, "2 missed")
    answer(repo, [None] * 10 + ["x"] * 10 + [None] * 80)
    repo.check().expect(0, "10 missed")


def test_a_real_rise_in_answers_to_unlabelled_cases_is_a_regression(repo):
    labels = ["x"] * 10 + [ABSENT] * 40
    record(repo, labels, ["x"] * 15 + [None] * 35)
    answer(repo, ["x"] * 17 + [ABSENT] * 33)
    repo.check().expect(0)
    answer(repo, ["x"] * 35 + [""] * 15)
    repo.check().expect(1, "answers to cases that have no label rose from 5 to 25", "unlabelled")
    repo.edit("thresholds.yaml", "  born:\n", "  born:\n    unlabelled: skip\n")
    repo.check().expect(0)


def test_under_none_any_blank_is_right_and_a_value_is_invented(repo):
    labels = ["x", ABSENT, ABSENT, ABSENT, "", ABSENT]
    record(repo, labels, ["x", ABSENT, None, "", None, "x"], unlabelled="none")
    born = repo.check().expect(0, "1 invented").result["fields"]["born"]
    assert (born["correct"], born["total"]) == (5, 6)
    repo.gate("baseline", "--regrade").expect(0, "83.3%")


def test_under_skip_a_blank_label_is_not_graded_but_null_is(repo):
    record(repo, ["x", "", None], ["x", "y", None], unlabelled="skip")
    assert repo.check().expect(0).result["fields"]["born"]["total"] == 2


def test_keys_that_outputs_gain_are_named(repo):
    record(repo, ["x"] * 3, ["x"] * 3)
    assert "gained" not in repo.check().text
    repo.edit("out.jsonl", '"kind"', '"ssn": "1", "kind"')
    assert "ssn" in repo.check().expect(0, 'gained keys that no field grades: "ssn"').summary
