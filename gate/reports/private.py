"""A result without its cases' text: only ids, counts and the names of classes and keys remain.

A label or a key may itself be data, such as a person's name. So it is shown only if the thresholds
file has it, or if several cases share it and it does not read as data.
"""

import contextlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gate.config.yaml import parse_yaml
from gate.core.cases import Case, Output, file_names
from gate.core.errors import GateError, Problem
from gate.core.grades import Grade, LeafCounts, RecordCounts, total_leaves
from gate.core.result import BaseCheck, Cause, FieldResult, Finding, Result, Weakening, as_errors
from gate.core.table import Evaluation, FieldTable, Row, or_missing
from gate.core.values import MISSING, as_text, is_plain_name
from gate.formats.lock import lock_path
from gate.graders.apply import LACKS_FIELD
from gate.graders.base import is_blank, mismatch
from gate.normalize.replies import structured
from gate.runtime.disk import read_text
from gate.runtime.log import SEE_LOG, is_in_ci

WITHHELD = "(private)"
_FEWEST_SHARING = 3  # cases
# An address, a number of three digits or more, or a long text.
_LIKE_DATA = re.compile(r"@|\d\D?\d\D?\d|^.{61}", re.DOTALL)
_WORD = re.compile(r"\w{3,}")
# Where a field's reason names a tag, a class or a path.
_SLICE = re.compile(r"(on the tag|recall of|precision of|the path) (.*)(: [\d.]+% is | fell in )")
_NO_MESSAGE = "(its message is private)"
# The part of a call's or a grader's error that tells only its kind and its place.
_KIND_OF_ERROR = re.compile(
    r"[\w.]*(?:Error|Exception|Exit|Timeout)\b(?: (?:at|in) [\w./-]+:\d+)?|HTTP \d{3}"
    r"|the outputs have no row|timed out after [\d.]+ s|no reply from the endpoint"
    r"|(?:the command|its process) ended with status -?\d+"
    r"|the reply was (?:cut off|stopped by the content filter)|the model refused"
)
_BEFORE_CAUSES = re.compile(r"[\d,]+ cases? could not be graded\.")  # see `explain_errors`
# The messages about another file than the gate's own that quote nothing of what it holds.
_ABOUT_A_WHOLE_FILE = re.compile(
    r"cannot be \w+: |is (?:from before a change|from another system|among answers)"
    r"|was graded |lacks or repeats |holds other repeats "
)
# The parts of Fieldgate's own messages that may quote a case.
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)(?:"|$)')
_CHOICES = re.compile(r" Choose from: .*", re.DOTALL)
_LISTED_KEYS = re.compile(r"(?<=labels that no rule grades: ).*(?=\. To grade)", re.DOTALL)
_INNER_ERROR = re.compile(r"(Fieldgate crashed|gave no answer for .*?) \((.*)\)", re.DOTALL)
_CRITICAL_REASON = re.compile(r"^(the critical case .*? fails .*?): .*", re.DOTALL)


def for_this_machine(result: Result) -> Result:
    """The whole result on a developer's machine, and in CI what may be published of it."""
    return published(result) if is_in_ci() else result


def is_withheld(result: Result) -> bool:
    """Whether `published` has taken the text out of it."""
    return result.private and all(case.input == WITHHELD for case in result.runs.cases.values())


def published(result: Result) -> Result:
    """The result as it may be posted or uploaded."""
    if not _is_private(result) or (result.runs.cases and is_withheld(result)):
        return result
    runs = result.runs
    settings = _texts_in_config(result.config)
    classes = {}
    for name, field in result.fields.items():
        table = runs.table(name)
        inputs = (runs.cases[case_id].input for case_id in table.ids)
        classes[name] = class_names(field.classes, zip(table.labels, inputs, strict=True))
        classes[name] |= settings & field.classes.keys()
    label_keys = _shared_keys(case.expected for case in runs.cases.values())
    names = {*settings, *result.fields, *runs.cases, *label_keys, *output_keys(runs)}
    return replace(
        result,
        private=True,
        fields={
            name: _field(field, classes[name], _inner_keys(runs.table(name)), settings)
            for name, field in result.fields.items()
        },
        findings=list(_findings(result.findings, result.config, names)),
        runs=withheld(runs, classes),
        reruns=withheld(result.reruns, classes),
        controls=withheld(result.controls, classes),
    )


def _is_private(result: Result) -> bool:
    """Whether the cases are private, or were on the base and nobody has accepted the change.

    What is posted cannot be taken back.
    """
    base = result.base
    unaccepted = base.weakenings if base and not base.accepted else ()
    return result.private or any(change.what == "private" for change in unaccepted)


# Which names are public


def class_names(candidates: Collection[str], labelled: Iterable[tuple[Any, Any]]) -> set[str]:
    """The labels that name a class, unlike a person or a number that several cases share.

    `labelled` has each case's label and input.
    """
    if not candidates:
        return set()
    inputs: dict[str, list[Any]] = defaultdict(list)
    for label, source in labelled:
        members = label if isinstance(label, list) else [label]
        for member in members:
            if not is_blank(member):
                inputs[as_text(member)].append(source)
    shared = {label for label, sources in inputs.items() if len(sources) >= _FEWEST_SHARING}
    # Where most labels are rare, the field holds values, of which some happen to repeat.
    if 2 * sum(len(inputs[label]) for label in shared) <= sum(map(len, inputs.values())):
        return set()
    return {
        label
        for label in shared.intersection(candidates)
        if not (_LIKE_DATA.search(label) or _may_be_extracted(label, inputs[label]))
    }


def _may_be_extracted(label: str, inputs: Sequence[Any]) -> bool:
    """Whether most of its inputs have one of its words, or are files, which cannot be searched."""
    if label.isascii() and label.islower() and " " not in label:  # spelled as a programmer would
        return False
    words = _WORD.findall(label.casefold()) or [label.casefold()]
    holding = sum(
        any(word in as_text(source).casefold() for word in words) or any(file_names(source))
        for source in inputs
    )
    return 2 * holding > len(inputs)


def output_keys(evaluation: Evaluation) -> set[str]:
    """Those of the outputs' `other_keys` that may be published."""
    if not evaluation.other_keys:
        return set()
    replies = (structured(runs[0].output) for runs in evaluation.outputs.values())
    return _shared_keys(replies) & evaluation.other_keys


def _shared_keys(values: Iterable[Any]) -> set[str]:
    return _plain_and_shared(value for value in values if isinstance(value, dict))


def _inner_keys(table: FieldTable) -> set[str]:
    """The paths of a field's documents, and the subfields of its records, that may be published."""

    def keys(grade: Grade) -> Iterable[str]:
        return grade.leaves or (grade.records.expected if grade.records else ())

    return _plain_and_shared(
        {key for grade in runs for key in keys(grade)} for runs in table.grades
    )


def _plain_and_shared(keys_by_case: Iterable[Iterable[str]]) -> set[str]:
    """The keys that several cases have, and that read as a programmer's names."""
    cases = Counter(key for keys in keys_by_case for key in keys)
    return {
        key
        for key, n in cases.items()
        if n >= _FEWEST_SHARING and all(map(is_plain_name, key.split(".")))
    }


def _texts_in_config(config: str) -> set[str]:
    """The keys and texts of the thresholds file, which is in git."""

    def texts(value: Any) -> Iterator[str]:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            yield from texts([*value, *value.values()])
        elif isinstance(value, list):
            for member in value:
                yield from texts(member)

    with contextlib.suppress(GateError):
        if os.path.isfile(config):
            return set(texts(parse_yaml(read_text(Path(config)), Path(config)).value))
    return set()


# Runs and fields. Each helper returns the part that it is named for, without private text.


def withheld(evaluation: Evaluation, classes: Mapping[str, Collection[str]]) -> Evaluation:
    """The runs without their text. `classes` has, by field, the values that may be shown."""
    return Evaluation(
        {i: Case(i, WITHHELD, {}, (), case.critical) for i, case in evaluation.cases.items()},
        {case_id: list(map(_output, runs)) for case_id, runs in evaluation.outputs.items()},
        {name: _table(table, classes.get(name, ())) for name, table in evaluation.tables.items()},
        frozenset(output_keys(evaluation)),
    )


def _output(output: Output) -> Output:
    error = _error(output.error) if output.error else output.error
    return output._replace(output=MISSING, unmasked=MISSING, error=error)


def _table(table: FieldTable, classes: Collection[str]) -> FieldTable:
    keys = _inner_keys(table)
    return FieldTable.of((_row(row, classes, keys) for row in table), table.unlabelled)


def _row(row: Row, classes: Collection[str], keys: Collection[str]) -> Row:
    label = _value(row.label, classes)
    answers = [_value(answer, classes) for answer in row.answers or ()]
    grades = [
        _grade(grade, _reason(grade, label, or_missing(answer)), keys)
        for grade, answer in zip(row.grades, answers, strict=True)
    ]
    return row._replace(label=label, answers=answers, grades=grades)


def _value(value: Any, classes: Collection[str]) -> Any:
    if or_missing(value) is MISSING:
        return value
    if isinstance(value, list):
        return [_value(member, classes) for member in value]
    return value if is_blank(value) or as_text(value) in classes else WITHHELD


def _reason(grade: Grade, expected: Any, actual: Any) -> str:
    """A grade's reason, from a label and an answer that are withheld already."""
    if grade.score is None:
        return _error(grade.reason)
    if grade.passed:
        return ""
    if actual is MISSING:
        return LACKS_FIELD if grade.reason == LACKS_FIELD else "the reply cannot be read"
    if WITHHELD in as_text([expected, actual]) or expected == actual:
        return "the answer is wrong"
    return mismatch(actual, [expected])


def _grade(grade: Grade, reason: str, keys: Collection[str]) -> Grade:
    return replace(
        grade,
        reason=reason,
        records=_records(grade.records, keys),
        paired=None,
        fault=replace(grade.fault, clause="", nearest="") if grade.fault else None,
        leaves=_leaves(grade.leaves, keys) if grade.leaves else grade.leaves,
    )


def _leaves(by_path: Mapping[str, LeafCounts], keys: Collection[str]) -> dict[str, LeafCounts]:
    """A document's counts, with those of all private paths added up under one name."""
    leaves = _only(by_path, keys)
    if private := [counts for path, counts in by_path.items() if path not in keys]:
        leaves[WITHHELD] = total_leaves(private)
    return leaves


def _records(counts: RecordCounts | None, keys: Collection[str]) -> RecordCounts | None:
    if counts is None:
        return None
    expected, correct = _only(counts.expected, keys), _only(counts.correct, keys)
    return replace(counts, expected=expected, correct=correct)


def _only(by_name: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in by_name.items() if name in names}


def _field(
    field: FieldResult, classes: set[str], keys: set[str], settings: set[str]
) -> FieldResult:
    def hide_name(match: re.Match[str]) -> str:
        is_public = match[2].strip('"') in settings | classes | keys
        return match[0] if is_public else f"{match[1]} {WITHHELD}{match[3]}"

    return replace(
        field,
        before={i: replace(before, answers=None) for i, before in field.before.items()},
        answers_in_lock=False,
        records=_records(field.records, keys),
        tags={},
        classes=_only(field.classes, classes),
        paths=_only(field.paths, keys),
        reasons=[_SLICE.sub(hide_name, reason) for reason in field.reasons],
        pattern=None,
        causes=[cause for cause in field.causes if _is_public(cause, classes, keys)],
    )


def _is_public(cause: Cause, classes: set[str], keys: set[str]) -> bool:
    if cause.kind == "confusion":
        return classes.issuperset(cause.names)
    if cause.kind == "subfield":
        return keys.issuperset(cause.names)
    return cause.kind != "reason"


# Messages


def withheld_problems(problems: Iterable[Problem], config: str) -> list[Problem]:
    """What stopped a command, as it may be logged."""
    findings = _findings(as_errors(problems), config, _texts_in_config(config))
    return [Problem(finding.message, finding.file, finding.line) for finding in findings]


def _findings(findings: Iterable[Finding], config: str, names: set[str]) -> Iterator[Finding]:
    """The findings without private text. `names` are what a message may quote."""
    gate_files = {Path(config), lock_path(Path(config))}
    causes_follow = False
    for finding in findings:
        message = finding.message
        if isinstance(base := finding.detail, BaseCheck):
            weakenings = tuple(map(_weakening, base.weakenings))
            yield replace(finding, detail=replace(base, weakenings=weakenings))
        elif causes_follow and finding.level == "error":
            ids, _, cause = message.partition(": ")
            yield replace(finding, message=f"{ids}: {_error(cause)}")
        elif Path(finding.file or config) in gate_files or _ABOUT_A_WHOLE_FILE.match(message):
            causes_follow = bool(_BEFORE_CAUSES.match(message))
            yield replace(finding, message=_message(message, names))
        else:
            message = (
                "cannot be used. The cause may quote private text: run this locally to see it."
            )
            yield replace(finding, message=message)


def _message(message: str, names: set[str]) -> str:
    """One of Fieldgate's own messages, without what it quotes of cases or of errors."""

    def hide_keys(match: re.Match[str]) -> str:
        keys = (key if key in names else WITHHELD for key in match[0].split(", "))
        return ", ".join(dict.fromkeys(keys))

    message = _LISTED_KEYS.sub(hide_keys, _CHOICES.sub("", message.replace(SEE_LOG, _NO_MESSAGE)))
    message = _CRITICAL_REASON.sub(r"\1", message)
    message = _INNER_ERROR.sub(lambda match: f"{match[1]} ({_error(match[2])})", message)
    return _QUOTED.sub(lambda match: match[0] if match[1] in names else WITHHELD, message)


def _error(error: str) -> str:
    """An error's kind and place."""
    if error.endswith((SEE_LOG, _NO_MESSAGE)):  # its text was kept apart, for the log
        return error.replace(SEE_LOG, _NO_MESSAGE)
    kind = _KIND_OF_ERROR.match(error)
    return kind[0] if kind else "an error whose text is private"


def _weakening(change: Weakening) -> Weakening:
    if re.match(r"case .*: (?:input|expected |tags)", change.what, re.DOTALL):
        return replace(change, old=WITHHELD, new="edited")
    return change
