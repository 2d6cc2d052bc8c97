"""The plans of `gate accept`: new labels or cases, with records from answers already paid for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from gate.baseline.update import Plan, recorded_tables
from gate.core.cases import UNSHARDED, Case, Implied, Output, Outputs, Place
from gate.core.errors import GateError, did_you_mean
from gate.core.lock import Lock
from gate.core.result import Result
from gate.core.table import Evaluation, FieldTable, Row, or_missing
from gate.core.values import MISSING, as_text, identity, lookup, show
from gate.evaluate.attachments import with_files
from gate.evaluate.evaluator import Evaluator
from gate.evaluate.gate import Gate, require_gradable
from gate.evaluate.kept_answers import as_recorded, grade_answers
from gate.formats.cell_values import parse_label
from gate.formats.corrections import Correction
from gate.formats.journal import finished_calls
from gate.formats.keys import with_value
from gate.formats.layout import layout_of, places_of
from gate.formats.outputs import MAX_REPEATS
from gate.formats.relabel import Labels, relabelled
from gate.formats.rows import derived_id
from gate.formats.sheet import outputs_beside, with_types
from gate.formats.spans import is_same
from gate.graders import traits
from gate.graders.base import Grader, is_blank
from gate.normalize.replies import answer_at, structured
from gate.reports.private import WITHHELD
from gate.systems.prompt import for_fields
from gate.systems.stamps import Origin
from gate.verdict.budgets import explain_errors

_AGAIN = "Run `gate check --json result.json` on your machine, and accept from that file."
_NOTHING_CHANGED = "Nothing was changed."


def corrections_in(
    gate: Gate, result: Result, path: Path, ids: Sequence[str], field: str | None
) -> list[Correction]:
    """For each failing field of these cases, a correction to the answer that the reports show."""
    if field is not None:
        _require_field(gate, field, path)
    names = [field] if field else list(result.fields)
    corrections = []
    for case_id in dict.fromkeys(ids):
        case = _case_in(result, case_id, path)
        rows = {name: result.table(name).get(case_id) for name in names}
        failing = {name: row for name, row in rows.items() if row and min(row.credits) < 1}
        if not failing:
            message = f"case {show(case_id)} fails no {field or 'field'} there. Leave it out."
            raise GateError(message, path)
        for name, row in failing.items():
            if result.eval_set_sha256 != gate.pin and not _is_unedited(gate, case, name, row):
                message = f"is from before case {show(case_id)} was last changed. {_AGAIN}"
                raise GateError(message, path)
            corrections.append(_correction(name, row, path))
    return corrections


def plan_corrections(gate: Gate, corrections: Sequence[Correction], path: Path) -> Plan:
    """The plan that writes these labels, and records their cells from the corrections' answers."""
    labels: dict[str, dict[str, Any]] = defaultdict(dict)
    for correction in corrections:
        _require_field(gate, correction.field, path)
        if correction.id not in gate.cases or correction.field in labels[correction.id]:
            cause = (
                "is corrected twice" if correction.id in gate.cases else "is not in the eval set"
            )
            raise GateError(
                f"case {show(correction.id)} {cause}. Save the corrections again.", path
            )
        try:
            labels[correction.id][correction.field] = _new_label(gate, correction)
        except ValueError as error:
            message = f"case {show(correction.id)}, {correction.field}: {error} {_NOTHING_CHANGED}"
            raise GateError(message, path) from None
    after, files = _edited(gate, labels, ())
    names = dict.fromkeys(correction.field for correction in corrections)
    fresh = {n: _records(after, n, [c for c in corrections if c.field == n]) for n in names}
    return _plan(after, fresh, files)


def new_cases(gate: Gate, cases: Sequence[Case], sheet: Path) -> list[Case]:
    """Those of a sheet's cases whose input the eval set lacks."""
    inputs = {derived_id(case.input) for case in gate.cases.values()}
    new = []
    for case in cases:
        if (key := derived_id(case.input)) in inputs:
            continue
        if case.id in gate.cases:
            message = f"the eval set has another input under the id {show(case.id)}. Rename this."
            raise GateError(message, sheet, case.line)
        inputs.add(key)
        new.append(case._replace(id=key) if gate.has_derived_ids else case)
    return new


def plan_new_cases(gate: Gate, cases: Sequence[Case], sheet: Path) -> Plan:
    """The plan that adds a sheet's cases, with records from the answers that `gate label` kept."""
    attached = with_files({case.id: case for case in cases}, gate.eval_set, gate.root)
    outputs = _kept_outputs(gate, attached, sheet)
    places = places_of(gate.config, gate.cases)

    def typed(case: Case) -> Case:
        """The case, with its labels in the types that the answers and other labels have."""
        replies = [structured(each.output) for each in outputs.get(case.id, ())]
        labels = {
            name: with_types(
                label, [*(answer_at(places[name], r) for r in replies), *gate.labels[name]]
            )
            for name, label in case.expected.items()
        }
        return case._replace(expected=labels)

    after, files = _edited(gate, {}, list(map(typed, cases)))
    evaluation = Evaluator(after, Outputs(outputs)).grade(outputs if gate.lock else {})
    plan = _plan(after, recorded_tables(after, evaluation) if evaluation.cases else {}, files)
    keys = None if plan.other_keys is None else plan.other_keys | evaluation.other_keys
    return plan._replace(other_keys=keys, lacking=[c.id for c in cases if c.id not in outputs])


def labelled_fields(gate: Gate) -> dict[str, bool]:
    """The fields that have labels, and whether each holds a list."""
    layout = layout_of(gate.config)
    return {name: layout.fields[name] for name in layout.labelled}


def _case_in(result: Result, case_id: str, path: Path) -> Case:
    """A result's case, which must have its text."""
    cases = result.runs.cases
    if case_id not in cases:
        hint = did_you_mean(case_id, cases) if cases else _AGAIN
        raise GateError(f"has no case {show(case_id)}. {hint}", path)
    if result.private and cases[case_id].input == WITHHELD:
        raise GateError(f"{path} withholds its answers, as the cases are private. {_AGAIN}")
    return cases[case_id]


def _correction(name: str, row: Row, path: Path) -> Correction:
    """The correction that makes a row's worst answer its label."""
    answer, grade = row.worst
    if answer is MISSING or grade.score is None:
        message = f"case {show(row.id)} has no graded answer for {name}: {grade.reason}."
        raise GateError(f"{message} Leave it out, or name another --field.", path)
    answers = [each for each in row.answers or () if or_missing(each) is not MISSING]
    return Correction(row.id, name, answers, answer, typed=False)


def _is_unedited(gate: Gate, case: Case, name: str, row: Row) -> bool:
    """Whether a result's case has the same input and label in today's eval set."""
    now = gate.cases.get(case.id)
    label = lookup(now.expected, name) if now else MISSING
    if now is None or label is MISSING or now.input != case.input:
        return False
    return is_same(label, row.label) or as_text(label) == as_text(row.label)


def _require_field(gate: Gate, name: str, path: Path) -> None:
    if name not in gate.config.fields:
        hint = did_you_mean(name, gate.config.fields)
        raise GateError(f'the gate has no field "{name}". {hint}', path)


def _new_label(gate: Gate, correction: Correction) -> Any:
    """The label that a correction leads to. Raises ValueError if it cannot be made."""
    case = gate.cases[correction.id]
    check = gate.config.fields[correction.field].main_check
    old = lookup(case.expected, correction.field)
    value = correction.accept
    if isinstance(old, Implied) or check.whole_output or not check.reads_reference:
        raise ValueError("it is graded without a label, so there is none to correct.")
    if not correction.typed and "***" in as_text(value) and "***" not in as_text([case.input, old]):
        raise ValueError("the answer has `***`, which may hide a secret. Type the label instead.")
    if correction.typed:
        if not as_text(value).strip():
            raise ValueError("the typed label is empty. For no value, type null.")
        label = with_types(
            parse_label(as_text(value), check.takes_list), [*correction.answers, old]
        )
    elif traits.is_free_text(check) and check.grader != "python" and not is_blank(value):
        label = _with_wording(check, old, value)
    elif isinstance(value, list) and check.acceptable(value) != [value]:
        label = [value]  # by itself, the list would mean "any of these"
    else:
        label = value
    if old is not MISSING and identity(label) == identity(old):
        raise ValueError(f"the label is {show(old)} already. Leave it out.")
    return label


def _with_wording(check: Grader, label: Any, wording: Any) -> Any:
    """A label of free text, with one more wording that is acceptable."""
    if label is MISSING:
        return wording
    wordings = [each for each in check.acceptable(label) if not is_blank(each)]
    if wording in wordings:
        return label
    return [*wordings, wording] if wordings else wording


def _records(gate: Gate, name: str, corrections: Sequence[Correction]) -> FieldTable:
    """The corrected cells, as the lock will hold them."""
    old = gate.diff.before.table(name)
    checks = {field: rule.checks for field, rule in gate.config.fields.items()}
    answer_checks = [check for check in checks[name] if not check.whole_output]
    if len(answer_checks) == len(checks[name]):
        return _steady_records(gate, name, corrections, old)
    # The lock keeps this field's whole outputs. A result has none, so their checks are left out.
    place = places_of(gate.config, gate.cases)[name]
    gate = replace(gate, config=gate.config.with_checks(checks | {name: answer_checks}))
    kept = [tuple(answer_at(place, whole) for whole in wholes or ()) for wholes in old.answers]
    table = _steady_records(gate, name, corrections, replace(old, answers=kept))
    return replace(table, answers=[_in_outputs(row, old.get(row.id), place) for row in table])


def _steady_records(
    gate: Gate, name: str, corrections: Sequence[Correction], old: FieldTable
) -> FieldTable:
    """The cells, each as right in all its runs if any of its answers is.

    If none is right, it keeps the lock's answers, so that a case which those get right stays red.
    """
    offered = {c.id: c.answers or [MISSING if c.typed else c.accept] for c in corrections}
    graded = _graded(gate, name, offered).table(name)
    chosen = {}
    for correction in corrections:
        row = graded[correction.id]
        right = [x for x, credit in zip(offered[row.id], row.credits, strict=True) if credit == 1]
        if not (right or correction.typed):
            raise GateError(
                f"case {show(row.id)} would fail {name} even with this answer as its label: "
                f"{row.worst[1].reason}. {_NOTHING_CHANGED} Leave it out, or change the grader."
            )
        before = old.get(row.id)
        answers = right or (before and before.answers) or offered[row.id]
        runs = len(before.credits) if before else max(1, gate.diff.before.runs)
        chosen[row.id] = list(islice(cycle(answers), runs))
    return as_recorded(gate, _graded(gate, name, chosen), name)


def _graded(gate: Gate, name: str, answers: Mapping[str, Sequence[Any]]) -> Evaluation:
    """These answers, by case, graded in one field. Raises GateError if any cannot be."""
    table = FieldTable.of(Row(i, None, runs, (), None) for i, runs in answers.items())
    evaluation = grade_answers(gate, name, table, are_whole=False)
    if evaluation.errors:
        raise explain_errors(evaluation.errors, f"{_NOTHING_CHANGED} Fix the causes below.")
    return evaluation


def _in_outputs(row: Row, before: Row | None, place: Place) -> tuple[Any, ...]:
    """The outputs on record, each with the row's answer in place of its own."""
    outputs = (before and before.answers) or [{}] * len(row.credits)
    return tuple(
        whole if or_missing(answer) is MISSING else with_value(whole, place.path, answer)
        for whole, answer in zip(outputs, row.answers or (), strict=True)
    )


def _kept_outputs(gate: Gate, cases: Mapping[str, Case], sheet: Path) -> dict[str, list[Output]]:
    """The answers kept beside a sheet, or none if the system has changed since."""
    if not gate.config.system:
        return {}
    system = for_fields(gate.config.system, places_of(gate.config, gate.cases).values())
    try:
        origin = Origin(system, gate.root, "")
        kept = finished_calls(outputs_beside(sheet), cases, MAX_REPEATS, UNSHARDED, origin)
    except GateError:
        return {}
    outputs = defaultdict(list)
    for output in kept:
        outputs[output.id].append(output)
    return dict(outputs)


def _edited(gate: Gate, labels: Labels, added: Sequence[Case]) -> tuple[Gate, dict[Path, bytes]]:
    """The gate as it will be, and the new content of the eval set's files."""
    if gate.lock and gate.lock.is_unfinished:
        message = "was left unfinished. Run `gate baseline --from-lock` first."
        raise GateError(message, gate.lock_path)
    gate.require_cases_as_recorded()
    gate.require_graders_as_recorded()
    files, cases = relabelled(gate.config, gate.eval_set, gate.cases, labels, added)
    after = replace(gate, cases=with_files(cases, gate.eval_set, gate.root))
    require_gradable(after)
    return after, files


def _plan(gate: Gate, fresh: Mapping[str, FieldTable], files: Mapping[Path, bytes]) -> Plan:
    """The plan that records these results. A baseline that was typed stays as it is."""
    lock = gate.lock or Lock()
    if absent := [name for name in gate.config.fields if gate.lock and not lock.table(name)]:
        message = f"has no record of {absent[0]}. Run `gate baseline --new-only` first."
        raise GateError(message, gate.lock_path)
    rules = gate.config.fields
    names = [n for n in fresh if rules[n].baseline == lock.baselines.get(n, rules[n].baseline)]
    return Plan(gate, fresh, names, lock.other_keys, lock.usage, eval_set=files)
