"""From outputs to grades."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from gate.core.cases import VALID, Case, Outputs, Place
from gate.core.cells import blank_like
from gate.core.grades import Grade, GradedCase, Run
from gate.core.values import MISSING, lookup, prefixes, show
from gate.graders.apply import apply_checks
from gate.graders.base import PASS, Context, Item, fail, has_no_value, is_blank, mismatch, ungraded
from gate.normalize.replies import fault, structured
from gate.runtime.secrets import Redactor, redactor
from gate.stages.pins import Checks


def grade_outputs(
    cases: Iterable[Case], outputs: Outputs, checks: Checks, context: Context
) -> list[GradedCase]:
    """Graders see answers as they are. What is kept of them has its secrets masked."""
    redact = redactor()
    places = {name: outputs.places.get(name, Place(name)) for name in checks}
    heads = {head for place in places.values() for head in prefixes(place.path)}
    graded = []
    answered: list[tuple[Case, Run, dict[str, Any]]] = []
    for case in cases:
        runs = []
        for output in outputs.by_case[case.id]:
            error = output.error and redact(output.error)
            run = Run(output.repeat, {}, {}, {}, error, output.latency_ms, output.cost)
            answer = structured(output.output if output.unmasked is MISSING else output.unmasked)
            if error is None and isinstance(answer, dict):
                if not (heads.issuperset(answer) and case.expected.keys() >= places.keys()):
                    run = run._replace(
                        unlabelled=_answered_without_label(case, answer, places),
                        other_keys=tuple(redact(key, case) for key in answer if key not in heads),
                    )
                runs.append(run)
                answered.append((case, run, answer))
                continue
            runs.append(run)
            grade = fail(f"{fault(answer)}: {show(redact(answer, case))}")
            run.expected.update(expected_values(case, checks))
            run.grades.update(dict.fromkeys(run.expected, ungraded(error) if error else grade))
        graded.append(GradedCase(case.id, case.input, case.tags, case.critical, runs))
    for name, own in checks.items():
        place = places[name]
        graders = [g.with_gap_rules(place.missing_is_null, place.blanks_match) for g in own]
        align = next((g for g in graders if not g.whole_output), graders[0]).align
        items, owners, wholes = [], [], []
        only_whole = all(grader.whole_output for grader in graders)
        is_exact = all(grader.categorical for grader in graders)
        for case, run, answer in answered:
            # Most answers are the very text expected, and need none of the steps below.
            if (
                is_exact
                and type(text := answer.get(place.path)) is str
                and text == case.expected.get(name)
            ):
                run.expected[name] = run.actual[name] = text
                run.grades[name] = PASS
                continue
            if (expected := lookup(case.expected, name)) is not MISSING:
                is_whole = expected is VALID or only_whole
                actual = answer if is_whole else place.read(answer)
                expected, actual = align(blank_like(expected, actual), blank_like(actual, expected))
                if place.blanks_match and is_blank(expected) and has_no_value(actual):
                    actual = expected
                run.expected[name] = expected
                if actual is not MISSING:
                    run.actual[name] = redact(actual, case)
                items.append(Item(expected, actual, case))
                owners.append(run)
                wholes.append(answer)
        grades = apply_checks(graders, items, context, wholes)
        for run, item, whole, grade in zip(owners, items, wholes, grades, strict=True):
            has_text = (grade.reason or grade.paired) and redact.secrets
            run.grades[name] = _masked(grade, item, whole, redact) if has_text else grade
    return graded


def _answered_without_label(
    case: Case, answer: dict[str, Any], places: Mapping[str, Place]
) -> tuple[str, ...]:
    return tuple(
        name
        for name, place in places.items()
        if lookup(case.expected, name) is MISSING
        and not has_no_value(blank_like(place.read(answer), None))
    )


def _masked(grade: Grade, item: Item, output: Any, redact: Redactor) -> Grade:
    reason = redact(grade.reason, item.case)
    # A grader may quote a secret in lower case or in part, which masking would miss.
    if redact.quotes_part(reason, output) and redact(output, item.case) != output:
        reason = mismatch(redact(item.actual, item.case), [item.expected])
        if grade.score is None:
            reason = f"the grader failed, and its error quotes a secret: {reason}"
    fault = grade.fault
    if fault and redact(output, item.case) != output:  # a clause may hold a part of the secret
        fault = replace(fault, clause="")
    if paired := grade.paired:  # an answer's own keys are among the subfields
        paired = replace(paired, pairs=[(a, b, redact(names)) for a, b, names in paired.pairs])
    return replace(grade, reason=reason, fault=fault, paired=paired)


def expected_values(case: Case, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := lookup(case.expected, name)) is not MISSING}
