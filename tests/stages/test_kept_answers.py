"""The answers in the lock, and what can be done with them."""

import json
import shutil

import pytest
from harness import ROOT


def kept(repo, field="label"):
    return [row["fields"][field] for row in repo.read_rows("thresholds.lock") if "id" in row]


def files(repo):
    return repo.read("thresholds.yaml"), repo.read("thresholds.lock")


def test_each_distinct_answer_is_kept_once_and_secrets_never(repo, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "sk-0123456789")
    repo.simple(1)
    odd = "a\u2028b sk-0123456789"
    outputs = [{"label": "yes", "other": 1}, {"label": odd}, {"label": "yes"}, {}, "prose"]
    repo.rows("out.jsonl", [{"id": "c0", "repeat": n, "output": o} for n, o in enumerate(outputs)])
    repo.baseline().expect(0, "will be committed")
    (record,) = kept(repo)
    assert record["answers"] == ["yes", "a\u2028b ***"]
    assert record["runs"] == [0, 1, 0, "missing", "unreadable"]
    before = files(repo)
    repo.gate("baseline", "--regrade").expect(0)
    assert files(repo) == before
    repo.edit("thresholds.lock", '"runs": [0,', '"runs": [7,')
    repo.check().expect(2, "thresholds.lock:5: is damaged")


def test_only_a_full_baseline_starts_keeping_them_and_they_can_be_declined(repo):
    repo.simple(wrong=[1], top={"keep_answers": False})
    assert "committed" not in repo.baseline().expect(0).text
    repo.gate("baseline", "--regrade").expect(2, "keep_answers")
    repo.edit("thresholds.yaml", "keep_answers: false", "keep_answers: true")
    repo.cases(11), repo.answers(11)
    for flag in ("--new-only", "--ratchet"):
        repo.baseline(flag).expect(0, "Wrote")
        assert "answers" not in repo.read("thresholds.lock")
    repo.baseline().expect(0, "will be committed")
    repo.edit("thresholds.yaml", "keep_answers: true", "keep_answers: false")
    repo.gate("baseline", "--from-lock").expect(0)
    assert "answers" not in repo.read("thresholds.lock")


def test_reports_show_wanted_was_and_now(repo):
    repo.grade({"grader": "exact", "normalize": "text"}, ("Paid", "PAID"), ("Due", "due"))
    repo.baseline().expect(0)
    repo.edit("out.jsonl", "PAID", "Late"), repo.edit("out.jsonl", "due", "DUE")
    run = repo.check().expect(1, "was: PAID")
    assert "| `Paid` | `PAID` | `Late` |" in run.summary
    assert run.result["fields"]["f"]["before"]["1"] == {"credits": [1], "answers": ["due"]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"grader": "exact"}, {"grader": "exact", "normalize": "text"}),
        ({"grader": "exact"}, {"grader": "fuzzy", "threshold": 0.5, "missing_is_null": True}),
        ({"grader": "exact", "from": "a.b"}, {"grader": "rouge", "from": "a.b"}),
        (
            {"checks": [{"grader": "schema", "file": "s.json"}, {"grader": "exact"}]},
            {"grader": "exact", "from": "a.b"},
        ),
    ],
)
def test_regrading_gives_what_a_new_run_on_the_same_answers_would(repo, before, after):
    repo.write("s.json", json.dumps({"type": "object", "required": ["a"]}))
    labels, answers = ["yes", "no", None, None], ["YES", "no"]
    repo.rows("cases.jsonl", [{"id": n, "input": n, "label": v} for n, v in enumerate(labels)])
    outputs = [*({"label": each, "a": {"b": each}} for each in answers), {"a": {}}, "prose"]
    repo.rows("out.jsonl", [{"id": n, "output": output} for n, output in enumerate(outputs)])
    repo.config({"label": before})
    repo.baseline().expect(0)
    repo.config({"label": after})
    repo.gate("baseline", "--regrade").expect(0)
    regraded = [record["passes"] for record in kept(repo)]
    repo.check().expect(0)
    repo.baseline().expect(0)
    assert regraded == [record["passes"] for record in kept(repo)]


def test_a_tables_cells_are_regraded_as_cells(repo):
    repo.config({"n": {"grader": "exact", "baseline": 0}})
    repo.rows("cases.jsonl", [{"id": "a", "input": "x", "n": None}])
    repo.write("out.csv", "id,n\na,12\n")
    repo.gate("baseline", "--outputs", "out.csv").expect(0)
    repo.edit("cases.jsonl", "null", "12")
    repo.gate("baseline", "--regrade").expect(0, "100.0%")


def test_regrading_says_what_it_has_no_answers_for(repo):
    repo.simple()
    repo.baseline().expect(0)
    before = files(repo)
    repo.edit("cases.jsonl", "in 3", "other")
    repo.gate("baseline", "--regrade").expect(2, "other inputs for c3")
    repo.cases(10)
    repo.edit("thresholds.yaml", "grader: exact", "grader: exact\n    from: other")
    repo.edit("cases.jsonl", "yes", "sure")
    repo.gate("baseline", "--regrade").expect(2, "Run `gate baseline`")
    assert files(repo)[1] == before[1]
    repo.simple(11)
    repo.gate("baseline", "--regrade").expect(0, "No answers are on record for c10")
    repo.baseline("--new-only").expect(0)
    repo.check().expect(0)


def test_a_new_grader_and_new_answers_are_shown_apart(repo):
    repo.simple(wrong=[1, 2, 3])
    repo.edit("out.jsonl", '"no"', '"YES"')
    repo.baseline().expect(0)
    base = repo.commit()
    repo.simple(wrong=[5], normalize="text")
    repo.baseline().expect(0)
    repo.check("--base", base, "--accept-changes").expect(
        0,
        "new labels and grader: 70.0% to 100.0% (0 broke, 3 fixed)",
        "new answers: 100.0% to 90.0% (1 broke, 0 fixed)",
    )


def test_a_drop_from_the_changes_own_record_is_still_red_and_named(repo):
    repo.simple(wrong=[1, 2])
    repo.baseline().expect(0)
    base = repo.commit()
    repo.answers(10)
    repo.baseline().expect(0)
    repo.answers(10, [1])
    repo.check("--base", base).expect(1, "below the baseline of 100.0%", "c1: got no")


def test_the_ratchet_records_only_what_really_rose(repo):
    def answer(**wrong):
        rows = [
            {"id": n, "repeat": run, "output": {k: n not in own[run] for k, own in wrong.items()}}
            for n in range(40)
            for run in range(3)
        ]
        repo.rows("out.jsonl", rows)

    repo.config({name: {"grader": "exact"} for name in ("luck", "gain", "loss")})
    expected = {"luck": True, "gain": True, "loss": True}
    repo.rows("cases.jsonl", [{"id": n, "input": n, "expected": expected} for n in range(40)])
    answer(luck=[[1, 2], [2], [3]], gain=[range(9), range(8), range(8)], loss=[[]] * 3)
    repo.baseline().expect(0)
    repo.edit("thresholds.yaml", "baseline: 1.0", "baseline: 0.9")
    before, records = files(repo), (kept(repo, "luck"), kept(repo, "loss"))
    answer(luck=[[1], [], [3]], gain=[range(8)] * 3, loss=[[4]] * 3)
    repo.baseline("--ratchet").expect(0, "nothing was changed")
    assert files(repo) == before
    answer(luck=[[1], [], [3]], gain=[[1]] * 3, loss=[[4]] * 3)
    repo.baseline("--ratchet").expect(0)
    assert files(repo)[0] == before[0].replace("0.7916", "0.975")
    assert (kept(repo, "luck"), kept(repo, "loss")) == records
    repo.rows("out.jsonl", [row for row in repo.read_rows("out.jsonl") if not row["repeat"]])
    repo.baseline("--ratchet").expect(2, "Ratchet with 3")


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("baseline --regrade", 2, "Run `gate baseline` once"),
        ("baseline --ratchet --outputs out.jsonl", 0, ""),
        ("baseline --from-lock", 0, ""),
        ("baseline --new-only --outputs out.jsonl", 0, ""),
        ("compare out.jsonl copy.jsonl", 0, ""),
        ("try --outputs out.jsonl --failed result.json", 0, ""),
        ("history", 0, ""),
    ],
)
def test_every_command_takes_a_format_1_lock(repo, words, code, said):
    shutil.copytree(ROOT / "tests/released/format-1", repo.root, dirs_exist_ok=True)
    repo.write("copy.jsonl", repo.read("out.jsonl"))
    repo.commit()
    repo.gate(*words.split()).expect(code, said)
    assert '"answers"' not in repo.read("thresholds.lock")


def test_regrading_leaves_a_typed_baseline_whose_grades_it_does_not_change(repo):
    repo.simple(wrong=[1])
    repo.baseline().expect(0)
    repo.edit("thresholds.yaml", "baseline: 0.9", "baseline: 0.8")
    repo.gate("baseline", "--regrade").expect(0)
    assert "baseline: 0.8" in repo.read("thresholds.yaml")
