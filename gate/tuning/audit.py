"""Testing a grader on answers that are right or wrong by construction."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from gate.core.values import lookup
from gate.evaluate.gate import Gate
from gate.graders.base import Grader
from gate.graders.planted import BORROWED, CORRUPTIONS, HELD_OUT, planted_answers, wordings_of
from gate.tuning.probes import grade_all
from gate.tuning.rates import Rate, rate


@dataclass(frozen=True)
class Mistake:
    id: str
    answer: str
    reason: str


@dataclass(frozen=True)
class Finding:
    probe: str
    should_pass: bool
    mistakes: Rate
    examples: list[Mistake]


def audit(
    gate: Gate, name: str, checks: Sequence[Grader], most_cases: int, seed: int
) -> list[Finding]:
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
    findings = []
    for kind in (*CORRUPTIONS, BORROWED, HELD_OUT):
        should_pass = kind == HELD_OUT
        rows = [(i, grade) for (k, i), grade in zip(probes, grades, strict=True) if k == kind]
        wrong = [Mistake(i.case.id, i.actual, g.reason) for i, g in rows if g.passed != should_pass]
        mistakes = rate((item.case.id, grade.passed != should_pass) for item, grade in rows)
        findings.append(Finding(kind, should_pass, mistakes, wrong))
    return findings
