"""Testing a grader on answers that are right or wrong by construction."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from gate.core.grades import Grade
from gate.core.values import lookup
from gate.evaluate.gate import Gate
from gate.graders.base import Grader, Item
from gate.graders.planted import BORROWED, CORRUPTIONS, HELD_OUT, planted_answers, wordings_of
from gate.tuning.probes import grade_all
from gate.tuning.rates import Rate, rate


@dataclass(frozen=True)
class Mistake:
    """A planted answer that the grader got wrong."""

    id: str
    answer: str
    reason: str


@dataclass(frozen=True)
class Finding:
    """How the grader did on one kind of planted answer."""

    probe: str
    should_pass: bool
    mistakes: Rate
    examples: list[Mistake]


def audit(
    gate: Gate, name: str, checks: Sequence[Grader], most_cases: int, seed: int
) -> list[Finding]:
    """Grade planted answers to a sample of a field's cases, and count the mistakes by kind."""
    wordings = {
        case_id: texts
        for case_id, case in sorted(gate.cases.items())
        if (texts := wordings_of(lookup(case.expected, name)))
    }
    if not wordings:
        raise gate.error(f"{name} has no expected text to audit.", "fields", name)
    chance = Random(seed)
    pool = [text for texts in wordings.values() for text in texts]
    probes = [
        probe
        for case_id in sorted(chance.sample(list(wordings), min(most_cases, len(wordings))))
        for probe in planted_answers(gate.cases[case_id], wordings[case_id], pool, chance)
    ]
    grades = grade_all(gate, checks, [item for _, item in probes])
    graded = [(kind, item, grade) for (kind, item), grade in zip(probes, grades, strict=True)]
    return [_finding(probe, graded) for probe in (*CORRUPTIONS, BORROWED, HELD_OUT)]


def _finding(probe: str, graded: Sequence[tuple[str, Item, Grade]]) -> Finding:
    should_pass = probe == HELD_OUT
    rows = [(item, grade) for kind, item, grade in graded if kind == probe]
    mistakes = rate((item.case.id, grade.passed != should_pass) for item, grade in rows)
    examples = [
        Mistake(item.case.id, item.actual, grade.reason)
        for item, grade in rows
        if grade.passed != should_pass
    ]
    return Finding(probe, should_pass, mistakes, examples)
