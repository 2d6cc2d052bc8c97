"""What reports say about free text."""

import pytest

TICKET = "My order 4812 came on Monday and the lid was cracked. Please send a new kettle."
SUMMARY = "The kettle of order 4812 arrived cracked, and the customer wants a new one."
GERMAN = "Die Waschmaschine pumpt seit gestern nicht mehr ab. Bitte schicken Sie einen Techniker."


def project(repo, *answers, ticket=TICKET, **rule):
    """An answer that equals its reference needs no model."""
    repo.config({"summary": {"grader": "semantic", **rule}})
    rows = list(enumerate(answers or [SUMMARY]))
    repo.rows("cases.jsonl", [{"id": n, "input": ticket, "summary": SUMMARY} for n, _ in rows])
    repo.rows("out.jsonl", [{"id": n, "summary": answer} for n, answer in rows])


@pytest.mark.parametrize(
    ("ticket", "rule", "multilingual"),
    [(TICKET, {}, False), (GERMAN, {}, True), (GERMAN, {"multilingual": False}, False)],
)
def test_the_cases_choose_multilingual_unless_it_is_set(repo, ticket, rule, multilingual):
    project(repo, ticket=ticket, **rule)
    repo.baseline().expect(0)
    assert ('"multilingual": true' in repo.read("thresholds.lock")) == multilingual
    assert ("mDeBERTa" in repo.read("thresholds.lock")) == multilingual
    assert "English" not in repo.check().expect(0).text


@pytest.mark.models
def test_the_report_counts_the_kinds_of_fault_apart(repo):
    answers = [f"{SUMMARY} It cost $70.", f"{SUMMARY} It cost $9.", "..."]
    project(repo, *answers, min=1)
    run = repo.check().expect(1, "failures: 2 inventions, 1 omission")
    assert "2 inventions, 1 omission" in run.summary


def test_the_report_says_when_answers_merely_grew_longer(repo):
    project(repo, grader="rouge", threshold=0.3)
    repo.baseline().expect(0)
    assert "longer" not in repo.check().text
    repo.edit("out.jsonl", "new one.", "new one. It came on Monday, and the lid was the part.")
    assert "merely grew longer, from 75 to 120" in repo.check().expect(0).summary
