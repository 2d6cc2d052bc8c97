"""An upgrade that changes a grader is never a regression, and hides none."""

import pytest


def as_if_recorded_by_a_laxer_revision(repo):
    """The lock passes c0 to c2, whose answers today's grader fails."""
    repo.simple(20, wrong=range(3))
    repo.baseline().expect(0)
    repo.edit("thresholds.lock", '"passes": [0]', '"passes": [1]')
    repo.edit("thresholds.lock", '"version": 1', '"version": 0')
    for file in ("thresholds.lock", "thresholds.yaml"):
        repo.edit(file, "0.85", "1.0")


def test_kept_answers_are_graded_again_and_like_is_compared_with_like(repo):
    as_if_recorded_by_a_laxer_revision(repo)
    field = repo.check().expect(0, "graded again", "--regrade").result["fields"]["label"]
    assert (field["baseline"], field["newly_failing"]) == (0.85, [])
    repo.answers(20, range(4))
    assert repo.check().expect(1).result["fields"]["label"]["newly_failing"] == ["c3"]


def test_without_answers_a_shortfall_is_exit_2(repo):
    as_if_recorded_by_a_laxer_revision(repo)
    repo.edit("thresholds.lock", ', "answers": ["no"]', "")
    repo.check().expect(2, "85.0% is below the baseline", "grader has changed", "gate baseline")
    repo.answers(20)
    repo.check().expect(0, "only the stated baseline applies")


@pytest.mark.parametrize("mode", ["--from-lock", "--new-only"])
def test_a_mode_that_grades_nothing_again_keeps_the_old_revision(repo, mode):
    as_if_recorded_by_a_laxer_revision(repo)
    repo.gate("baseline", mode).expect(0)
    repo.check().expect(0, "graded again")


def test_regrading_records_the_new_revision_and_weakens_nothing(repo):
    as_if_recorded_by_a_laxer_revision(repo)
    repo.commit()
    repo.gate("baseline", "--regrade").expect(0, "85.0%")
    assert "graded again" not in repo.check("--base", "main").expect(0).text
    repo.answers(20, range(4))
    repo.baseline().expect(0)
    repo.check("--base", "main").expect(1, "weakened")


def test_a_new_default_is_a_new_revision(repo):
    repo.simple(grader="rouge", wrong=[0])
    repo.baseline().expect(0)
    (checks,) = (row["checks"] for row in repo.read_rows("thresholds.lock") if "checks" in row)
    repo.edit(
        "thresholds.lock", f'"threshold": {checks[0]["settings"]["threshold"]}', '"threshold": 0'
    )
    repo.check().expect(0, "graded again")


def test_a_threshold_set_for_a_grader_that_is_gone_is_exit_2(repo):
    repo.simple(grader="rouge", threshold=0.7)
    repo.baseline().expect(0)
    for file in ("thresholds.lock", "thresholds.yaml"):
        repo.edit(file, "rouge", "semantic")
    repo.check().expect(2, "thresholds.yaml:6", "Remove it, and run `gate baseline`")
