"""What the HTML report holds, read without a browser."""

import base64
import json
import re

import pytest
from samples import PIXEL

from gate.reports.page import scans


def model(repo, code, *words):
    repo.check("--html", "r.html", *words).expect(code)
    return json.loads(re.search(r'type="application/json">(.*?)</script>', repo.read("r.html"))[1])


def scanned(repo):
    """Case 0 passes, 1 failed before, and 2 newly fails."""
    for n in range(3):
        (repo.root / f"{n}.gif").write_bytes(PIXEL + bytes([n]))
    inputs = [f"{n}.gif" for n in range(3)]
    repo.grade({"grader": "exact"}, ("a", "a"), ("b", "x"), ("c", "c"), inputs=inputs)
    repo.baseline().expect(0)
    repo.edit("out.jsonl", '"c"', '"y"')


def held(found):
    return [base64.b64decode(s["base64"])[-1] for s in found["scans"].values() if "base64" in s]


def test_scans_of_cases_in_question_are_held_as_far_as_they_fit(repo, monkeypatch):
    scanned(repo)
    assert held(model(repo, 1)) == [2, 1]
    monkeypatch.setattr(scans, "MOST_MEGABYTES", 1.5 * len(PIXEL) / 10**6)
    found = model(repo, 1)
    assert held(found) == [2]
    assert "at most" in list(found["scans"].values())[1]["why_absent"]


@pytest.mark.parametrize(
    ("ignored", "kept", "has_labels"),
    [("", [2, 1], True), ("*.gif", [], True), ("cases.*", [], False)],
)
def test_in_ci_a_report_holds_no_scan_that_is_private(repo, monkeypatch, ignored, kept, has_labels):
    repo.git("init", "-qb", "main")
    repo.write(".gitignore", f"r.*\n{ignored}\n")
    scanned(repo)
    repo.commit()
    monkeypatch.setenv("CI", "true")
    found = model(repo, 1)
    assert held(found) == kept
    assert ("label" in found["cases"][2]["cells"][0]) == has_labels


def test_a_relabelled_case_keeps_its_answer_on_record(repo):
    repo.grade({"grader": "exact"}, ("a", "a"), ("b", "x"))
    repo.baseline().expect(0)
    base = repo.commit()
    repo.edit("cases.jsonl", '"b"', '"y"')
    repo.edit("out.jsonl", '"x"', '"y"')
    repo.baseline().expect(0)
    cases = model(repo, 0, "--base", base, "--accept-changes")["cases"]
    assert [case["cells"][0]["was"] for case in cases] == [None, ["x"]]


def test_a_cause_counts_every_failure(repo):
    repo.config({"f": {"grader": "exact", "min": 1}})
    repo.rows("cases.jsonl", [{"id": n, "input": n, "expected": {"f": "a"}} for n in range(5001)])
    repo.rows("out.jsonl", [{"id": n, "output": {"f": "A"}} for n in range(5001)])
    causes = repo.check().expect(1).result["fields"]["f"]["causes"]
    assert [len(cause["ids"]) for cause in causes] == [5001]
