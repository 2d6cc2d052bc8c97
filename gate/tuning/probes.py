"""Choosing the fields to tune, grading answers that come from no system, and sampling a review."""

import math
from collections.abc import Iterator, Sequence

from gate.core.errors import GateError, did_you_mean
from gate.core.grades import Grade
from gate.core.table import Evaluation
from gate.core.values import as_fraction, as_text, digest, to_json
from gate.evaluate.gate import Gate
from gate.graders import traits
from gate.graders.apply import apply_checks
from gate.graders.base import Grader, Item


def chosen_checks(gate: Gate, name: str | None) -> dict[str, list[Grader]]:
    """The named field's checks; without a name, those of every free-text field."""
    checks = gate.graders
    if name is not None:
        if name not in checks:
            raise gate.error(f'there is no field "{name}". {did_you_mean(name, checks)}', "fields")
        return {name: checks[name]}
    textual = {
        name: graders
        for name, graders in checks.items()
        if any(traits.is_free_text(grader) for grader in graders)
    }
    if not textual:
        raise gate.error("no field has a grader of free text. Name a field.", "fields")
    return textual


def grade_all(gate: Gate, checks: Sequence[Grader], items: Sequence[Item]) -> list[Grade]:
    """The items' grades. Raises GateError if one cannot be graded."""
    grades = apply_checks(checks, items, gate.context)
    for item, grade in zip(items, grades, strict=True):
        if grade.score is None:
            raise GateError(f"{item.case.id} could not be graded: {grade.reason}")
    return grades


def sample_passing(runs: Evaluation, name: str, share: float, seed: str) -> Iterator[list[str]]:
    """Rows of the review sheet. The draw depends on the seed and the ids, not on row order."""
    passing = {
        row.id: (row.label, (row.answers or ())[row.credits.index(1)])
        for row in runs.tables[name]
        if 1 in row.credits
    }
    size = math.ceil(as_fraction(share) * len(passing))
    for case_id in sorted(sorted(passing, key=lambda case_id: digest([seed, case_id]))[:size]):
        case = runs.cases[case_id]
        expected, answer = passing[case_id]
        references = to_json(expected if isinstance(expected, list) else [expected])
        yield [case_id, name, as_text(case.input), as_text(answer), "", references]
