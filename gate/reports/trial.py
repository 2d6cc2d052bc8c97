"""What `gate try` prints. Nothing here is shortened."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gate.core.errors import count
from gate.core.table import or_missing
from gate.core.trial import FieldTrial, Step, Trial
from gate.core.values import MISSING, as_text, to_json
from gate.reports.view.cases import NOTHING


def trial_lines(trials: Sequence[Trial]) -> list[str]:
    lines = [line for trial in trials for line in (*_case_lines(trial), "")]
    passed = sum(all(map(_passed, trial.fields.values())) for trial in trials)
    return [*lines, f"{passed} of {count(len(trials), 'case')} passed every field."]


def _passed(field: FieldTrial) -> bool:
    return all(grade.passed for grade in field.row.grades)


def _case_lines(trial: Trial) -> Iterator[str]:
    case = trial.case
    marks = ", ".join(["critical", *case.tags] if case.critical else case.tags)
    yield f"Case {case.id} ({marks})" if marks else f"Case {case.id}"
    yield from _labelled("  input: ", as_text(case.input))
    for number, run in enumerate(trial.outputs, 1):
        if run.error is not None:
            label = f"error in run {number}" if len(trial.outputs) > 1 else "error"
            yield from _labelled(f"  {label}: ", run.error)
    for name, field in trial.fields.items():
        yield f"  {name}: {'pass' if _passed(field) else 'FAIL'}"
        yield from _field_lines(field, trial)


def _field_lines(field: FieldTrial, trial: Trial) -> Iterator[str]:
    # As JSON, so that "1" differs from 1, and a stray space shows.
    yield f"    wanted: {to_json(field.row.label)}"
    if field.was is not None:
        answers = " OR ".join(map(to_json, field.was)) or NOTHING
        remark = " (for an earlier input)" if trial.is_input_edited else ""
        yield f"    was:    {answers}{remark}"
    # Runs with the same answer and the same grades are shown once.
    outcomes: Counter[tuple[str, tuple[str, ...]]] = Counter()
    for run, answer, steps in zip(trial.outputs, field.row.answers or (), field.steps, strict=True):
        got = NOTHING if or_missing(answer) is MISSING else to_json(answer)
        checks = tuple(line for step in steps if run.error is None for line in _step_lines(step))
        outcomes[got, checks] += 1
    total = len(field.steps)
    for (got, checks), times in outcomes.items():
        share = f" ({times} of {total} runs)" if total > 1 else ""
        yield f"    got:    {got}{share}"
        yield from checks


def _step_lines(step: Step) -> list[str]:
    label = f"      {step.grader}: "
    grade = step.grade
    if grade is None:
        return [f"{label}not reached"]
    if grade.passed:
        parts = ["pass"]
    elif grade.score is None:
        parts = ["could not grade"]
    else:
        parts = ["fail"]
    if grade.score is not None and (step.threshold is not None or grade.score not in (0, 1)):
        parts.append(f"score {grade.score:g}")
    if step.threshold is not None:
        parts.append(f"threshold {step.threshold:g}")
    return _labelled(label, ", ".join(parts) + (f": {grade.reason}" if grade.reason else ""))


def _labelled(label: str, text: str) -> list[str]:
    """The lines of a text after a label, each indented as far as the first."""
    first, *rest = text.replace("\r\n", "\n").split("\n")
    return [label + first, *(" " * len(label) + line for line in rest)]
