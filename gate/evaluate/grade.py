"""From outputs to a table for each field."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gate.core.cases import VALID, WHOLE_OUTPUT, Case, Output, Place
from gate.core.cells import blank_like
from gate.core.grades import Gap, Grade
from gate.core.table import UNREADABLE, Evaluation, FieldTable
from gate.core.values import MISSING, lookup, prefixes, show
from gate.graders import traits
from gate.graders.apply import apply_checks
from gate.graders.base import (
    PASS,
    Context,
    Grader,
    Item,
    fail,
    has_no_value,
    is_blank,
    mismatch,
    ungraded,
)
from gate.normalize.replies import answer_at, structured, why_no_object
from gate.runtime.secrets import Redactor, redactor


class _Runs(NamedTuple):
    """Every run of every case, as parallel lists."""

    cases: list[Case]
    replies: list[Any]  # an empty object for a run that ended in an error
    errors: dict[int, Grade]  # what every field of such a run gets, by its position


def grade(
    cases: Mapping[str, Case],
    outputs: Mapping[str, Sequence[Output]],
    graders: Mapping[str, Sequence[Grader]],
    places: Mapping[str, Place],
    context: Context,
) -> Evaluation:
    """Grade the cases of `outputs`. Graders see answers as they are; what is kept is masked."""
    redact, runs, masked = redactor(), _Runs([], [], {}), {}
    for case_id, own in outputs.items():
        for output in own:
            reply = structured(output.output if output.unmasked is MISSING else output.unmasked)
            if output.error is not None:
                masked[case_id] = [each._replace(error=redact(each.error)) for each in own]
                runs.errors[len(runs.cases)], reply = ungraded(redact(output.error)), {}
            runs.cases.append(cases[case_id])
            runs.replies.append(reply)
    sizes = {case_id: len(own) for case_id, own in outputs.items()}
    heads = {head for place in places.values() for head in prefixes(place.path)}
    is_all_read = any(place.path == WHOLE_OUTPUT for place in places.values())
    objects = [] if is_all_read else [each for each in runs.replies if isinstance(each, dict)]
    return Evaluation(
        {case_id: cases[case_id] for case_id in outputs},
        {**outputs, **masked},
        {n: _table(n, own, places[n], runs, sizes, context, redact) for n, own in graders.items()},
        frozenset(map(redact, set().union(*objects) - heads)),
    )


def _table(
    name: str,
    graders: Sequence[Grader],
    place: Place,
    runs: _Runs,
    sizes: dict[str, int],
    context: Context,
    redact: Redactor,
) -> FieldTable:
    graders = [each.with_gap_rules(place) for each in graders]
    main = next((each for each in graders if not each.whole_output), graders[0])
    labels = [case.expected.get(name, MISSING) for case in runs.cases]
    answers: list[Any] = [
        MISSING if n in runs.errors else answer_at(place, reply)
        for n, reply in enumerate(runs.replies)
    ]
    grades = [PASS] * len(labels)
    open_runs: Sequence[int] = range(len(labels))
    if all(traits.is_categorical(each) for each in graders):  # then the very text expected is right
        open_runs = [n for n, x in enumerate(answers) if type(x) is not str or x != labels[n]]

    items: dict[int, Item] = {}
    unlabelled: dict[str, tuple[int, ...]] = {}
    for n in open_runs:
        case, reply = runs.cases[n], runs.replies[n]
        labels[n] = label = lookup(case.expected, name)
        if label is MISSING:
            is_answered = not has_no_value(blank_like(answers[n], None))
            unlabelled[case.id] = (*unlabelled.get(case.id, ()), int(is_answered))
        elif n in runs.errors:
            answers[n], grades[n] = UNREADABLE, runs.errors[n]
        elif reply is MISSING or (place.needs_object and not isinstance(reply, dict)):
            reason = f"{why_no_object(reply)}: {show(redact(reply, case))}"
            answers[n], grades[n] = UNREADABLE, fail(reason)
        else:
            answer = None if answers[n] is MISSING and place.missing_is_null else answers[n]
            if (label is VALID or main.whole_output) and place.path != WHOLE_OUTPUT:
                answer = reply
            label, answer = main.align(blank_like(label, answer), blank_like(answer, label))
            if place.blanks_match and is_blank(label) and has_no_value(answer):
                answer = label
            labels[n], answers[n], items[n] = label, redact(answer, case), Item(label, answer, case)

    replies = [runs.replies[n] for n in items]
    found = apply_checks(graders, list(items.values()), context, replies)
    for (n, item), reply, each in zip(items.items(), replies, found, strict=True):
        if gap := _gap(each, item, main):
            each = replace(each, gap=gap)
        has_text = (each.reason or each.paired or each.leaves) and redact.secrets
        grades[n] = _masked(each, item, reply, redact) if has_text else each

    if unlabelled:
        kept = [n for n, label in enumerate(labels) if label is not MISSING]
        labels, answers = [labels[n] for n in kept], [answers[n] for n in kept]
        grades = [grades[n] for n in kept]
        sizes = {case_id: size for case_id, size in sizes.items() if case_id not in unlabelled}
    return replace(FieldTable.of_runs(sizes, labels, answers, grades), unlabelled=unlabelled)


def _gap(grade: Grade, item: Item, check: Grader) -> Gap | None:
    if grade.passed or grade.score is None or check.whole_output:
        return None
    wants_value = not all(map(is_blank, check.acceptable(item.expected)))
    if has_no_value(item.actual):
        return "missed" if wants_value else None
    return None if wants_value else "invented"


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
    leaves = grade.leaves and {redact(path): counts for path, counts in grade.leaves.items()}
    return replace(grade, reason=reason, fault=fault, paired=paired, leaves=leaves)
