"""A red report says where its cases are, and what to run next."""

import re

import pytest

from gate.formats.results import read_result
from gate.reports.markdown import render_markdown

INPUTS = ["Where is my parcel?", "Please close the account of Ann Lee. " + "Thank you. " * 20]
DO_NOT_COMMIT = "Do not commit `result.json`"


def without_ids(repo, *runs, **top):
    """Cases without ids that were right on record. Each of `runs` is an answer to the second."""

    def answer(*labels):
        rows = [
            {"input": text, "repeat": repeat, "output": {"label": label if n else "yes"}}
            for repeat, label in enumerate(labels)
            for n, text in enumerate(INPUTS)
        ]
        repo.rows("out.jsonl", rows)

    repo.config({"label": {"grader": "exact"}}, **top)
    repo.rows("cases.jsonl", [{"input": text, "expected": {"label": "yes"}} for text in INPUTS])
    answer("yes")
    repo.baseline().expect(0)
    answer(*runs)


def test_a_case_without_an_id_is_shown_with_its_line_and_the_start_of_its_input(repo):
    without_ids(repo, "no")
    text = repo.check().expect(1).text
    assert re.search(
        r"- in-\w{10} \(line 2\): got no, wanted yes\n +input: Please close .{,70}…\n", text
    )


def test_a_flaky_case_without_an_id_is_shown_with_its_line(repo):
    without_ids(repo, "no", "yes")
    assert re.search(r"1 flaky case: in-\w{10} \(line 2\)\n", repo.check().text)


def test_the_input_of_a_private_case_is_shown_only_outside_ci(repo, monkeypatch):
    without_ids(repo, "no", private=True)
    repo.check("--junit", "r.xml").expect(1, "input: Please close")
    assert "input:" not in repo.read("r.xml")
    monkeypatch.setenv("CI", "true")
    text = repo.check().expect(1).text
    assert "input:" not in text
    assert "Ann Lee" not in text


@pytest.mark.parametrize("is_private", [True, False])
def test_the_result_of_private_cases_must_not_be_committed(repo, is_private):
    repo.simple(wrong=[1], baseline=1, top={"private": is_private})
    run = repo.check().expect(1, "--json result.json")
    assert (DO_NOT_COMMIT in run.text) == is_private
    assert (DO_NOT_COMMIT in run.summary) == is_private


@pytest.mark.parametrize("confirm", [True, False])
def test_a_drop_in_outputs_of_gate_run_is_recorded_by_running_the_system(repo, confirm):
    repo.simple(3, top={"system": {"python": "extractor:extract"}, "confirm": confirm})
    repo.baseline().expect(0)
    repo.write("extractor.py", "def extract(text):\n    return {'label': 'no'}\n")
    repo.gate("run", "--out", "run.jsonl").expect(0)
    repo.check(outputs=("--outputs", "run.jsonl")).expect(1, "is intended: gate baseline\n")
    stored = read_result(repo.root / "r.json")
    assert "run `gate baseline` and commit" in render_markdown(stored)


def test_a_drop_in_other_outputs_is_recorded_from_those_outputs(repo):
    repo.simple(wrong=[1], baseline=1, top={"system": {"python": "extractor:extract"}})
    repo.check().expect(1, "is intended: gate baseline --outputs out.jsonl\n")
