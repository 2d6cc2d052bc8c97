"""A result without its cases' text: only ids, counts and the names of classes remain."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from gate.core.cases import Case
from gate.core.errors import Problem
from gate.core.grades import Grade, LeafCounts, total_leaves
from gate.core.result import BaseCheck, Cause, FieldResult, Finding, Result, Weakening
from gate.core.table import Evaluation, FieldTable, Row, or_missing
from gate.core.values import MISSING, as_text, is_plain_name, shorten, to_json
from gate.graders.apply import LACKS_FIELD
from gate.graders.base import is_blank, mismatch
from gate.runtime.log import is_in_ci

WITHHELD = "(private)"
_FEWEST_IN_CLASS = 3
_LIKE_DATA = re.compile(r"@|\d\D?\d\D?\d|^.{61}", re.DOTALL)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)(?:"|$)')
_CHOICES = re.compile(r" Choose from: .*", re.DOTALL)
_CLASS_FLOOR = re.compile(r"(?<=recall of ).*(?=: )|(?<=precision of ).*(?=: )")
_FALLEN_PATH = re.compile(r"(?<=^the path ).*(?= fell in )")
# The start of an error, if it tells only what kind it is and where it came from.
_KIND_OF_ERROR = re.compile(
    r"[\w.]*(?:Error|Exception|Exit|Timeout)\b(?: (?:at|in) [\w./-]+:\d+)?|HTTP \d{3}"
    r"|the outputs have no row|timed out after [\d.]+ s|exit (?:status|code) \d+"
)


def for_this_machine(result: Result) -> Result:
    """All of a result on a developer's machine; in CI, what may be published."""
    return published(result) if is_in_ci() else result


def is_withheld(result: Result) -> bool:
    """Whether `published` has taken the text out of it."""
    return result.private and all(case.input == WITHHELD for case in result.runs.cases.values())


def published(result: Result) -> Result:
    if not result.private:
        return result
    classes = {}
    for name, field in result.fields.items():
        table = result.runs.table(name)
        inputs = (result.runs.cases[case_id].input for case_id in table.ids)
        classes[name] = class_names(field.classes, zip(table.labels, inputs, strict=True))
    # Errors are quoted in findings, in the form that `explain_errors` gives them.
    errors = [*result.runs.errors.values(), *result.reruns.errors.values()]
    causes = {shorten(error, 400): withheld_error(error) for error in errors}
    known = {*result.fields, *result.runs.cases}
    return replace(
        result,
        fields={
            name: _field(field, classes[name], _public_paths(result.runs.table(name)))
            for name, field in result.fields.items()
        },
        findings=[_finding(each, result.config, causes, known) for each in result.findings],
        runs=withheld(result.runs, classes),
        reruns=withheld(result.reruns, classes),
        controls=withheld(result.controls, classes),
    )


def class_names(candidates: Collection[str], labelled: Iterable[tuple[Any, Any]]) -> set[str]:
    """The labels that name a class, unlike a person or a number that several cases share.

    `labelled` has each case's label and input.
    """
    inputs: dict[str, list[Any]] = defaultdict(list)
    for label, source in labelled if candidates else ():
        for each in label if isinstance(label, list) else [label]:
            inputs[as_text(each)].append(source)

    def is_extracted(label: str) -> bool:
        is_word = label.isascii() and label.islower() and " " not in label
        return not is_word and all(label.lower() in as_text(i).lower() for i in inputs[label])

    return {
        label
        for label in candidates
        if len(inputs[label]) >= _FEWEST_IN_CLASS
        and not (_LIKE_DATA.search(label) or is_extracted(label))
    }


def withheld(evaluation: Evaluation, classes: Mapping[str, Collection[str]]) -> Evaluation:
    return Evaluation(
        {i: Case(i, WITHHELD, {}, (), case.critical) for i, case in evaluation.cases.items()},
        {
            case_id: [
                o._replace(
                    output=MISSING, unmasked=MISSING, error=o.error and withheld_error(o.error)
                )
                for o in own
            ]
            for case_id, own in evaluation.outputs.items()
        },
        {name: _table(table, classes.get(name, ())) for name, table in evaluation.tables.items()},
        frozenset(key if is_plain_name(key) else WITHHELD for key in evaluation.other_keys),
    )


def withheld_error(error: str) -> str:
    kind = _KIND_OF_ERROR.match(error)
    return kind[0] if kind else "an error whose text is private"


def withheld_problem(problem: Problem, config: str) -> Problem:
    finding = Finding("error", problem.message, file=problem.file, line=problem.line)
    return replace(problem, message=_finding(finding, config, {}, ()).message)


def _value(value: Any, classes: Collection[str]) -> Any:
    if isinstance(value, list):
        return [_value(member, classes) for member in value]
    return value if is_blank(value) or as_text(value) in classes else WITHHELD


def _public_paths(table: FieldTable) -> set[str]:
    """The paths that are a schema's, as plain names that several cases share, and not data."""
    cases = Counter(
        path for own in table.grades for path in {p for grade in own for p in grade.leaves or ()}
    )
    return {
        path
        for path, n in cases.items()
        if n >= _FEWEST_IN_CLASS and all(map(is_plain_name, path.split(".")))
    }


def _table(table: FieldTable, classes: Collection[str]) -> FieldTable:
    paths = _public_paths(table)
    return FieldTable.of((_row(row, classes, paths) for row in table), table.unlabelled)


def _leaves(leaves: Mapping[str, LeafCounts], paths: Collection[str]) -> dict[str, LeafCounts]:
    shown = {path: counts for path, counts in leaves.items() if path in paths}
    hidden = [counts for path, counts in leaves.items() if path not in paths]
    return shown | {WITHHELD: total_leaves(hidden)} if hidden else shown


def _row(row: Row, classes: Collection[str], paths: Collection[str]) -> Row:
    label = _value(row.label, classes)
    answers = [x if or_missing(x) is MISSING else _value(x, classes) for x in row.answers or ()]
    grades = [_grade(g, label, or_missing(x)) for g, x in zip(row.grades, answers, strict=True)]
    grades = [replace(g, leaves=_leaves(g.leaves, paths)) if g.leaves else g for g in grades]
    return row._replace(label=label, answers=answers, grades=grades)


def _grade(grade: Grade, expected: Any, actual: Any) -> Grade:
    if grade.score is None:
        reason = withheld_error(grade.reason)
    elif grade.passed:
        reason = ""
    elif actual is MISSING:
        reason = LACKS_FIELD if grade.reason == LACKS_FIELD else "the reply cannot be read"
    elif WITHHELD in as_text([expected, actual]) or expected == actual:
        reason = "the answer is wrong"
    else:
        reason = mismatch(actual, [expected])
    records = grade.records and replace(
        grade.records,
        expected=_named(grade.records.expected),
        correct=_named(grade.records.correct),
    )
    fault = grade.fault and replace(grade.fault, clause="", nearest="")
    return replace(grade, reason=reason, records=records, paired=None, fault=fault)


def _named(by_subfield: Mapping[str, Any]) -> dict[str, Any]:
    return {key: each for key, each in by_subfield.items() if is_plain_name(key.replace(".", "_"))}


def _field(field: FieldResult, classes: Collection[str], paths: Collection[str]) -> FieldResult:
    def fallen(found: re.Match[str]) -> str:
        return found[0] if found[0] in map(to_json, paths) else WITHHELD

    def floored(found: re.Match[str]) -> str:
        return found[0] if found[0].strip('"') in classes else WITHHELD

    records = field.records and replace(
        field.records,
        expected=_named(field.records.expected),
        correct=_named(field.records.correct),
    )
    return replace(
        field,
        before={i: replace(each, answers=None) for i, each in field.before.items()},
        answers_in_lock=False,
        records=records,
        tags={},
        classes={label: each for label, each in field.classes.items() if label in classes},
        paths={path: each for path, each in field.paths.items() if path in paths},
        reasons=[
            _CLASS_FLOOR.sub(floored, _FALLEN_PATH.sub(fallen, reason)) for reason in field.reasons
        ],
        pattern=None,
        causes=[cause for cause in field.causes if _is_public(cause, classes)],
    )


def _is_public(cause: Cause, classes: Collection[str]) -> bool:
    if cause.kind == "confusion":
        return all(label in classes for label in cause.names)
    return is_plain_name(cause.names[0]) if cause.kind == "subfield" else cause.kind != "reason"


def _finding(
    finding: Finding, config: str, causes: Mapping[str, str], known: Collection[str]
) -> Finding:
    if isinstance(base := finding.detail, BaseCheck):
        weakenings = tuple(map(_weakening, base.weakenings))
        return replace(finding, detail=replace(base, weakenings=weakenings))
    message = finding.message
    is_in_own_file = os.path.splitext(finding.file or config)[0] == os.path.splitext(config)[0]
    if not (is_in_own_file or message.startswith("cannot be ")):
        message = "cannot be used. The cause may quote private text: run this locally to see it."
    for cause in sorted(causes, key=len, reverse=True):
        if message.endswith(f": {cause}"):
            message = message.removesuffix(cause) + causes[cause]
    message = _QUOTED.sub(lambda found: found[0] if found[1] in known else WITHHELD, message)
    return replace(finding, message=_CHOICES.sub("", message))


def _weakening(change: Weakening) -> Weakening:
    if re.match(r"case .*: (?:input|expected |tags)", change.what):
        return replace(change, old=WITHHELD, new="edited")
    return change
