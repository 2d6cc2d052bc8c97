"""What `gate try` prints. Nothing here is shortened."""

from collections.abc import Iterator, Sequence

from gate.core.errors import count
from gate.core.table import or_missing
from gate.core.trial import FieldTrial, Step, Trial
from gate.core.values import MISSING, as_text, to_json


def trial_lines(trials: Sequence[Trial]) -> list[str]:
    lines = [line for trial in trials for line in (*_case(trial), "")]
    passed = sum(all(map(_passed, each.fields.values())) for each in trials)
    return [*lines, f"{passed} of {count(len(trials), 'case')} passed every field."]


def _passed(field: FieldTrial) -> bool:
    return all(grade.passed for grade in field.row.grades)


def _case(trial: Trial) -> Iterator[str]:
    case = trial.case
    marks = ", ".join(["critical", *case.tags] if case.critical else case.tags)
    yield f"Case {case.id} ({marks})" if marks else f"Case {case.id}"
    yield from _entry("  input: ", as_text(case.input))
    for number, run in enumerate(trial.outputs, 1):
        if run.error is not None:
            label = f"error in run {number}" if len(trial.outputs) > 1 else "error"
            yield from _entry(f"  {label}: ", run.error)
    for name, field in trial.fields.items():
        yield f"  {name}: {'pass' if _passed(field) else 'FAIL'}"
        yield from _field(field, trial)


def _field(field: FieldTrial, trial: Trial) -> Iterator[str]:
    # As JSON, so that "1" differs from 1, and a stray space shows.
    yield f"    wanted: {to_json(field.row.label)}"
    if field.was is not None:
        answers = " OR ".join(map(to_json, field.was)) or "(nothing)"
        yield f"    was:    {answers}{' (for an earlier input)' if trial.is_input_edited else ''}"
    alike: dict[tuple[str, tuple[str, ...]], int] = {}
    for run, answer, steps in zip(trial.outputs, field.row.answers or (), field.steps, strict=True):
        actual = or_missing(answer)
        got = "(nothing)" if actual is MISSING else to_json(actual)
        checks = tuple(line for step in steps if run.error is None for line in _step(step))
        alike[got, checks] = alike.get((got, checks), 0) + 1
    total = len(field.steps)
    for (got, checks), times in alike.items():
        yield f"    got:    {got}{f' ({times} of {total} runs)' if total > 1 else ''}"
        yield from checks


def _step(step: Step) -> list[str]:
    label, grade = f"      {step.grader}: ", step.grade
    if grade is None:
        return [f"{label}not reached"]
    parts = ["pass" if grade.passed else "fail"]
    if grade.score is None and not grade.passed:
        parts = ["could not grade"]
    if grade.score is not None and (step.threshold is not None or grade.score not in (0, 1)):
        parts.append(f"score {grade.score:g}")
    if step.threshold is not None:
        parts.append(f"threshold {step.threshold:g}")
    return _entry(label, ", ".join(parts) + (f": {grade.reason}" if grade.reason else ""))


def _entry(label: str, text: str) -> list[str]:
    first, *rest = text.replace("\r\n", "\n").split("\n")
    return [label + first, *(" " * len(label) + line for line in rest)]
