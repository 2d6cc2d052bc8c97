"""`gate compare`, and labels worth a second look."""

import json
import math

import pytest


def record(repo, name, total, *wrong_by_repeat):
    repo.answers(total, *wrong_by_repeat)
    repo.write(name, repo.read("out.jsonl"))


def compare(repo, *words):
    run = repo.gate("compare", *words, "--json", "c.json").expect(0)
    return run, json.loads(repo.read("c.json"))


def answer(repo, name, *repeats):
    rows = [
        {"id": f"c{n}", "repeat": repeat, "output": {} if label is None else {"label": label}}
        for repeat, labels in enumerate(repeats)
        for n, label in enumerate(labels)
    ]
    repo.rows(name, rows)


@pytest.mark.parametrize("repeats", [1, 3])
def test_each_run_is_set_against_the_first_and_repeats_add_no_evidence(repo, repeats):
    repo.simple(100, min=1)
    record(repo, "a.jsonl", 100, range(10))
    record(repo, "b.jsonl", 100, *[range(2, 20)] * repeats)
    run, stored = compare(repo, "a.jsonl", "b.jsonl")
    run.expect(0, "82.0%", "-14.8 to -1.2", "0.039")
    field = stored["runs"][1]["fields"]["label"]
    assert (len(field["newly_failing"]), field["fixed"]) == (10, ["c0", "c1"])
    p = 2 * sum(math.comb(12, n) for n in range(3)) / 2**12
    assert field["paired_p_value"] == pytest.approx(p)
    back = compare(repo, "b.jsonl", "a.jsonl")[1]["runs"][1]["fields"]["label"]
    assert (back["change"], back["paired_p_value"]) == pytest.approx((0.08, p))


def test_other_systems_and_shapes_with_gaps_cost_and_latency(repo):
    repo.simple(20, top={"system": {"command": "false"}})
    rows = [
        {"id": f"c{n}", "output": {"label": "yes"}, "cost": n, "latency_ms": n, "system_hash": "x"}
        for n in range(20)
    ]
    repo.rows("old/run.jsonl", rows)
    repo.rows("new/run.jsonl", [row | {"system_hash": "y"} for row in rows[:18]])
    repo.write("table.csv", "id,label\nc0,yes\n")
    run, stored = compare(repo, "new/run.jsonl", "old/run.jsonl", "table.csv")
    run.expect(0, "new/run.jsonl: 2 cases with no answer", "18/20", "1/20")
    new, old, table = stored["runs"]
    assert new["unanswered"] == old["fields"]["label"]["fixed"] == ["c18", "c19"]
    assert (old["mean_cost"], old["median_latency_ms"], old["p95_latency_ms"]) == (9.5, 9.5, 18)
    assert table["mean_cost"] is None


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ([], "two files or more"),
        (["./out.jsonl"], "given twice"),
        (["other.jsonl"], "other.jsonl: answers no case"),
        (["other.jsonl", "--junit", "r.xml"], "no verdict"),
        (["other.jsonl", "--json", "out.jsonl"], "already used"),
    ],
)
def test_files_that_cannot_be_compared_are_exit_2(repo, words, phrase):
    repo.simple()
    repo.rows("other.jsonl", [{"id": "x", "output": {"label": "yes"}}])
    repo.gate("compare", "out.jsonl", *words).expect(2, phrase)


def test_a_label_that_every_system_contradicts_is_listed_as_text(repo):
    repo.simple(5)
    odd = "<b>|ann@example.com"
    answer(repo, "a.jsonl", [odd, "no", None, "no", "yes"])
    answer(repo, "b.jsonl", [odd, "maybe", None, "yes", "yes"])
    _, stored = compare(repo, "a.jsonl", "b.jsonl", "--markdown", "c.md", "--html", "c.html")
    assert stored["suspect_labels"] == [
        {"field": "label", "id": "c0", "input": "in 0", "expected": "yes", "answer": odd}
    ]
    assert '`"<b>\\|a***@e***(1)"`' in repo.read("c.md")
    assert "&lt;b&gt;" in repo.read("c.html")


def test_check_and_baseline_name_suspect_labels_and_stay_green(repo):
    def suspects():
        return repo.check().expect(0).result["fields"]["label"]["suspect_labels"]

    repo.simple(5, min=0, tolerance=1)
    answer(repo, "out.jsonl", ["no"] * 5)
    assert suspects() == []
    answer(repo, "out.jsonl", ["no", "no", None, "yes", "a"], ["no", "maybe", None, "yes", "a"])
    assert suspects() == ["c0", "c4"]
    repo.baseline().expect(0, "second look", "`label` of c0")
    answer(repo, "out.jsonl", ["no"] * 5)
    assert suspects() == ["c0"]
    repo.check().expect(0, "second look", "`label` of c0.")


def test_errors_flaky_cases_and_tiny_costs_are_shown(repo):
    repo.simple(3)
    answer(repo, "a.jsonl", ["yes", "yes", "no"], ["yes", "no", "no"])
    rows = [{"id": f"c{n}", "output": {"label": "no"}, "cost": 0.000012} for n in (1, 2)]
    repo.rows("b.jsonl", [{"id": "c0", "error": "timed out"}, *rows])
    run, stored = compare(repo, "b.jsonl", "a.jsonl")
    run.expect(0, "Flaky", "0.000012", "(c0: timed out)")
    field = stored["runs"][1]["fields"]["label"]
    assert (field["fixed"], field["flaky"], field["paired_p_value"]) == (["c0"], ["c1"], 0.5)
