"""Files as a release stored them. They must keep opening, so never edit or regenerate them.

In each folder, `out.jsonl` holds outputs that regress, and `result.json` the verdict on them.
`recorded.jsonl`, where there is one, holds the outputs that the lock was recorded from.
"""

import shutil
from pathlib import Path

import pytest
import yaml
from harness import ROOT

from gate.formats.results import read_result
from gate.reports.markdown import render_markdown

RELEASED = ROOT / "tests/released"
FOLDERS = sorted(RELEASED.iterdir())
RECORDED = ("--outputs", "recorded.jsonl")


def marked(folder):
    return pytest.param(folder, marks=[pytest.mark.models] if "semantic" in folder.name else [])


with_recorded_outputs = pytest.mark.parametrize(
    "stored",
    [marked(folder) for folder in FOLDERS if (folder / "recorded.jsonl").exists()],
    ids=lambda path: path.name,
    indirect=True,
)


@pytest.fixture(params=[marked(folder) for folder in FOLDERS], ids=lambda path: path.name)
def stored(request, repo, shared_scores):
    shutil.copytree(request.param, repo.root, dirs_exist_ok=True)
    return repo


@pytest.mark.parametrize("given", [("--outputs", "out.jsonl"), ("--grades", "grades.jsonl")])
def test_thresholds_lock_outputs_and_grades_give_the_stored_verdict(stored, given):
    then = read_result(Path("result.json"))
    if (
        stored.read("thresholds.lock")
        == (RELEASED / "format-1-semantic/thresholds.lock").read_text()
    ):
        # Its grader is gone and it keeps no answers, so the shortfall cannot be judged.
        stored.check(outputs=given).expect(2, "summary: 66.7% is below", "Run `gate baseline`")
        return
    now = stored.check(outputs=given).expect(then.exit_code).result["fields"]
    for name, field in then.fields.items():
        found = [now[name][key] for key in ("status", "accuracy", "newly_failing")]
        assert found == [field.status, field.accuracy, field.newly_failing]


def test_a_result_and_labels_open(stored):
    assert render_markdown(read_result(Path("result.json"))).startswith("### ❌ `label`")
    stored.gate("review", "--labels", "review.csv").expect(0, "1/1")


def baselines(repo):
    fields = yaml.safe_load(repo.read("thresholds.yaml"))["fields"]
    return {name: rule["baseline"] for name, rule in fields.items()}


def assert_no_field_changed(run):
    for field in run.expect(0).result["fields"].values():
        assert (field["status"], field["newly_failing"], field["fixed"]) == ("ok", [], [])
        assert field["accuracy"] == pytest.approx(field["baseline"], abs=1e-4)


@with_recorded_outputs
def test_the_recorded_outputs_pass(stored):
    assert_no_field_changed(stored.check(outputs=RECORDED))


@with_recorded_outputs
@pytest.mark.parametrize("source", [RECORDED, ("--from-lock",)], ids=["outputs", "lock"])
def test_recording_in_todays_format_moves_no_baseline_and_weakens_nothing(stored, source):
    base, before = stored.commit(), baselines(stored)
    stored.gate("baseline", *source).expect(0)
    assert baselines(stored) == before
    assert_no_field_changed(stored.check("--base", base, outputs=RECORDED))
    then = read_result(Path("result.json")).fields["label"]
    assert stored.check().expect(1).result["fields"]["label"]["newly_failing"] == then.newly_failing


@pytest.mark.models
def test_kept_answers_regrade_to_the_stored_baselines(repo, shared_scores):
    shutil.copytree(ROOT / "tests/released/format-2-semantic", repo.root, dirs_exist_ok=True)
    before = baselines(repo)
    repo.gate("baseline", "--regrade").expect(0)
    assert baselines(repo) == before
    assert_no_field_changed(repo.check(outputs=RECORDED))
