"""Each mode of `gate baseline` is a plan: which cells get new results, and from whose answers.

Every other cell keeps its record, if that still holds for today's case and grader.

A baseline is rounded down. The ratchet records a second set of runs for a field that varies, since
the first was chosen for being high.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from gate.baseline.measure import measure
from gate.config.edit import set_values
from gate.config.yaml import KeyPath
from gate.core.errors import GateError, Problem, count, short_list
from gate.core.lock import Lock, Usage
from gate.core.table import Evaluation, FieldTable
from gate.core.values import (
    as_fraction,
    as_text,
    below,
    identity,
    quoted,
    to_json,
)
from gate.evaluate.baselines import baselines_in_force
from gate.evaluate.gate import Gate
from gate.evaluate.kept_answers import as_recorded, regrade
from gate.formats.lock import format_lock
from gate.graders.base import has_no_value
from gate.reports.private import output_keys
from gate.runtime.disk import read_text, write_in_order
from gate.verdict.budgets import explain_errors, refuse_errors, usage_to_record
from gate.verdict.change import Change
from gate.verdict.decide import risen_fields

_NOTHING_WRITTEN = "No baseline was recorded."
_FEWEST_FOUND = 3  # fewer may all be lost by chance


class Plan(NamedTuple):
    """What to record. `record` carries it out."""

    gate: Gate  # its lock is what there is to keep
    fresh: Mapping[str, FieldTable]  # the new results, as a lock holds them
    names: Collection[str]  # the fields that get a new baseline
    other_keys: frozenset[str] | None  # the outputs' keys that no field reads
    usage: Usage
    lacking: Sequence[str] = ()  # the cases that are left without a record
    eval_set: Mapping[Path, bytes] = {}  # the new content of its files, if `gate` has other cases
    public_keys: Collection[str] = ()  # of `other_keys`, those that are known to be no private text


def plan_all(gate: Gate, files: Sequence[Path], repeats: int | None) -> Plan:
    """The plan of `gate baseline`: every cell, from a new run."""
    old = gate.lock or Lock()
    gate = replace(gate, lock=None, lock_error=None)
    evaluation = measure(gate, gate.cases, files, repeats, old)
    if gate.config.system and repeats is None:
        _refuse_fewer_runs(old, evaluation.usual_runs)
    return Plan(
        gate,
        recorded_tables(gate, evaluation),
        gate.config.fields,
        evaluation.other_keys,
        usage_to_record(evaluation, old.usage),
        public_keys=output_keys(evaluation) if gate.is_private else (),
    )


def plan_new_only(gate: Gate, files: Sequence[Path], repeats: int | None) -> Plan:
    """The plan of `--new-only`: the cells that have no record, from a new run."""
    lock = _unedited_lock(gate)
    lacking = {
        name: {case_id for case_id in table.ids if case_id not in lock.table(name)}
        for name, table in gate.outline.tables.items()
    }
    wanted = set(gate.diff.added).union(*lacking.values())
    if not wanted:
        return Plan(gate, {}, gate.config.fields, lock.other_keys, lock.usage)
    evaluation = measure(gate, [i for i in gate.cases if i in wanted], files, repeats, lock)
    tables = {
        name: table.select(sorted(lacking[name])) for name, table in evaluation.tables.items()
    }
    fresh = recorded_tables(gate, replace(evaluation, tables=tables))
    keys = None if lock.other_keys is None else lock.other_keys | evaluation.other_keys
    return Plan(gate, fresh, gate.config.fields, keys, lock.usage)


def plan_from_lock(gate: Gate) -> Plan:
    """The plan of `--from-lock`: no cell, but every baseline, from the lock's records."""
    lock = _unedited_lock(gate)
    new_fields = ", ".join(gate.config.fields.keys() - lock.signatures.keys())
    if new_fields or gate.diff.has_additions:
        lacks = new_fields or gate.diff.describe()
        raise GateError(f"lacks records ({lacks}). Run `gate baseline --new-only`.", gate.lock_path)
    return Plan(gate, {}, gate.config.fields, lock.other_keys, lock.usage)


def plan_regrade(gate: Gate) -> Plan:
    """The plan of `--regrade`: every cell whose answers the lock keeps, from those."""
    lock = _lock_to_regrade(gate)
    fresh: dict[str, FieldTable] = {}
    for name in gate.config.fields:
        fresh |= recorded_tables(gate, regrade(gate, lock, name))
    tables = {
        name: _updated_table(gate, name, fresh.get(name, FieldTable()))
        for name in gate.config.fields
    }
    if empty := [name for name, table in tables.items() if not table]:
        message = (
            f"keeps no answers that {short_list(empty)} can be graded on. Run `gate baseline`."
        )
        raise GateError(message, gate.lock_path)
    lacking = dict.fromkeys(
        case_id
        for name, labelled in gate.outline.tables.items()
        for case_id in labelled.ids
        if case_id not in tables[name]
    )

    def keeps_typed_baseline(name: str) -> bool:
        """Whether a field's baseline was typed, and grading again changed nothing."""
        stated = gate.config.fields[name].baseline
        if stated is None or stated == lock.baselines.get(name, stated):
            return False
        old, new = lock.table(name), tables[name]
        return len(old) == len(new) and old.select(new.ids).credits == new.credits

    names = [name for name in gate.config.fields if not keeps_typed_baseline(name)]
    return Plan(gate, fresh, names, lock.other_keys, lock.usage, list(lacking))


def plan_ratchet(gate: Gate, files: Sequence[Path], repeats: int | None) -> Plan:
    """The plan of `--ratchet`: the fields that really rose, from a new run."""
    lock = _require_lock(gate)
    gate.require_cases_as_recorded()
    gate.require_graders_as_recorded()
    evaluation = measure(gate, gate.cases, files, repeats, lock, gate.config.max_errors)
    refuse_errors(evaluation.errors, gate.config.max_errors)
    if (runs := evaluation.usual_runs) < lock.runs:
        raise GateError(
            f"the lock holds {lock.runs} runs of each case, and {runs} would tell the gate less "
            f"about noise. Ratchet with {lock.runs}."
        )
    baselines = baselines_in_force(gate).fields
    risen = risen_fields([Change.of(name, each, evaluation) for name, each in baselines.items()])
    if not files and any(evaluation.tables[name].flaky_count for name in risen):
        # Runs that were chosen for being high are partly luck, so others go on record.
        evaluation = measure(gate, gate.cases, files, runs, lock)
        risen = [n for n in risen if evaluation.tables[n].accuracy > baselines[n].table.accuracy]
    fresh = {name: as_recorded(gate, evaluation, name) for name in risen}
    return Plan(gate, fresh, risen, lock.other_keys, lock.usage)


def recorded_tables(gate: Gate, evaluation: Evaluation) -> dict[str, FieldTable]:
    """The tables to record. Raises GateError if a run erred or a critical case failed."""
    if evaluation.errors:
        raise explain_errors(evaluation.errors, f"{_NOTHING_WRITTEN} Fix the causes below.")
    failures = [
        Problem(f"the critical case {case_id} fails {name}: {table[case_id].worst[1].reason}")
        for name, table in evaluation.tables.items()
        for case_id in table.failing
        if gate.cases[case_id].critical
    ]
    if failures:
        advice = Problem(f"{_NOTHING_WRITTEN} Fix the system, or drop `critical` from the case.")
        raise GateError.of([*failures[:10], advice])
    return {name: as_recorded(gate, evaluation, name) for name in evaluation.tables}


def record(gate: Gate, plan: Plan) -> tuple[Lock, list[str]]:
    """Write a plan's lock, baselines and pin. Returns the lock as it was written, and warnings."""
    lock = _new_lock(plan)
    _refuse_failing_critical(lock)
    _refuse_unguarded(gate, lock, plan.names)
    warnings = [*gate.warnings(), *_warnings(gate, lock, plan.names)]
    values: dict[KeyPath, str] = {("eval_set_sha256",): plan.gate.fresh_pin}
    for name in plan.names:
        values["fields", name, "baseline"] = _as_decimal(lock.tables[name].as_baseline)
    text = set_values(read_text(gate.path), gate.path, values)
    lock = _without_private_text(gate, plan, lock)
    # Files cannot be replaced all at once, so until they are, the lock says that it is unfinished.
    finished = format_lock(lock)
    unfinished = format_lock(Lock(is_unfinished=True)) + finished.partition("\n")[2]
    others = [*plan.eval_set.items(), (gate.path, text.encode())]
    write_in_order([(gate.lock_path, unfinished), *others, (gate.lock_path, finished)])
    return lock, warnings


def _lock_to_regrade(gate: Gate) -> Lock:
    """The gate's lock, which must keep answers to today's inputs."""
    lock = _require_lock(gate)
    if not lock.has_answers:
        message = "keeps no answers to grade again. Run `gate baseline` once without options."
        if not gate.keeps_answers:
            message += " Private cases and `keep_answers: false` keep none."
        raise GateError(message, gate.lock_path)
    if edited := gate.diff.input_edited:
        message = f"holds answers to other inputs for {short_list(edited)}. Run `gate baseline`."
        raise GateError(message, gate.lock_path)
    return lock


def _refuse_fewer_runs(old: Lock, runs: int) -> None:
    """Refuse to replace a lock's runs by fewer, in which flaky cases would look steady."""
    recorded = max((table.usual_runs for table in old.tables.values()), default=0)
    if runs < recorded:
        raise GateError(
            f"the lock holds {recorded} runs of each case, and the outputs only {runs}, so later "
            f"checks could be red by chance. {_NOTHING_WRITTEN} Run `gate baseline` without "
            f"--outputs, or add `--repeats {runs}` to record {count(runs, 'run')} anyway."
        )


def _require_lock(gate: Gate) -> Lock:
    gate.require_readable_lock()
    if gate.lock is None:
        raise GateError("does not exist yet. Run `gate baseline` without options.", gate.lock_path)
    return gate.lock


def _unedited_lock(gate: Gate) -> Lock:
    """The gate's lock, whose inputs, labels and graders must not have been edited since."""
    lock, diff = _require_lock(gate), gate.diff
    if diff.has_edits:
        message = (
            f"was recorded for other cases ({diff.describe()}). Run `{diff.command_to_update()}`."
        )
        raise GateError(message, gate.lock_path)
    gate.require_graders_as_recorded()
    return lock


def _updated_table(gate: Gate, name: str, fresh: FieldTable) -> FieldTable:
    """A field's new results, and the recorded ones that still hold."""
    old, outline = gate.diff.before.table(name), gate.outline.tables[name]
    kept = FieldTable() if gate.diff.grader_changes(name) else gate.diff.unedited(name)
    table = (kept.updated(fresh) if kept else fresh).select(outline.ids)
    flags = {**old.unlabelled, **fresh.unlabelled}
    return replace(
        table,
        labels=outline.select(table.ids).labels,
        unlabelled={i: runs for i, runs in flags.items() if i in gate.cases and i not in outline},
    )


def _new_lock(plan: Plan) -> Lock:
    """The lock that a plan leads to, with every answer at hand."""
    gate, old = plan.gate, plan.gate.diff.before
    tables, signatures, sources = {}, {}, {}
    for name, rule in gate.config.fields.items():
        fresh = plan.fresh.get(name, FieldTable())
        tables[name] = _updated_table(gate, name, fresh)
        # Records by an earlier revision of a grader keep its name, until none of them is left.
        is_renewed = len(fresh) == len(tables[name]) or name not in old.signatures
        signatures[name] = (gate.signatures if is_renewed else old.signatures)[name]
        source = rule.source if is_renewed else old.sources.get(name)
        if source:
            sources[name] = source
    baselines = {name: figure for name, figure in old.baselines.items() if name in tables}
    baselines |= {name: float(tables[name].as_baseline) for name in plan.names}
    return Lock(
        gate.outline.cases, tables, signatures, baselines, sources, plan.other_keys, plan.usage
    )


def _warnings(gate: Gate, lock: Lock, names: Collection[str]) -> Iterator[str]:
    if gate.lock and lock.runs < gate.lock.runs:
        yield (
            f"The lock held {gate.lock.runs} runs of each case and now holds {lock.runs}, which "
            f"tells the gate less about noise. Record {gate.lock.runs} to keep that."
        )
    for name in names:
        accuracy = lock.tables[name].accuracy
        floor = as_fraction(gate.config.fields[name].min or 0)
        if accuracy < floor:
            yield f"{name} will fail `gate check`: {below(accuracy, 'its minimum', floor)}."


def _without_private_text(gate: Gate, plan: Plan, lock: Lock) -> Lock:
    """The lock without the text that must not be committed."""
    before = gate.lock or Lock()
    # Only a full recording starts keeping answers.
    if not gate.keeps_answers or (plan.gate.lock and not before.has_answers):
        bare = {name: replace(t, answers=[None] * len(t)) for name, t in lock.tables.items()}
        lock = replace(lock, tables=bare)
    public = set(plan.public_keys)
    if before.is_private:  # its keys passed this test when it was recorded
        public.update(before.other_keys or ())
    if gate.is_private and not public.issuperset(lock.other_keys or ()):
        lock = replace(lock, other_keys=None)
    return lock


def _as_decimal(baseline: Fraction) -> str:
    digits = f"{Decimal(baseline.numerator) / baseline.denominator:f}"
    return digits if "." in digits else f"{digits}.0"


def _refuse_failing_critical(lock: Lock) -> None:
    failing = [
        f"{case_id} ({name})"
        for name, table in lock.tables.items()
        for case_id in table.failing
        if lock.cases[case_id].critical
    ]
    if failing:
        raise GateError(
            f"these critical cases fail on record: {short_list(failing)}. {_NOTHING_WRITTEN} Fix "
            "the system and run `gate baseline`, or drop `critical` from them."
        )


def _refuse_unguarded(gate: Gate, lock: Lock, names: Collection[str]) -> None:
    """Refuse a field with no right answer, or only a fallback's: any later check would pass."""
    problems = []
    for name in names:
        if gate.config.fields[name].baseline == 0:
            continue
        table = lock.tables[name]
        before = (gate.lock or Lock()).table(name)
        if not table.accuracy:
            what = f"no answer for {name} is right"
        elif (
            not _values_found(gate, name, table)
            and _values_found(gate, name, before) >= _FEWEST_FOUND
        ):
            what = f"{name} is now right only where no value is expected"
        elif _has_one_answer(table) and _cases_lost(gate, name, table) >= _FEWEST_FOUND:
            what = f"{name} now gets one answer for every case"
        else:
            continue
        message = (
            f"{what}, so its baseline would guard nothing. {_likely_cause(lock, table)} If that is "
            "how it stands, write `baseline: 0` and run this again."
        )
        problems.append(gate.problem(message, "fields", name))
    if problems:
        raise GateError.of([*problems, Problem(_NOTHING_WRITTEN)])


def _values_found(gate: Gate, name: str, table: FieldTable) -> int:
    """How many cases that expect a value earn any credit."""
    labels = zip(gate.cases, gate.labels[name], strict=True)
    with_values = table.select(case_id for case_id, label in labels if not has_no_value(label))
    return sum(map(any, with_values.credits))


def _has_one_answer(table: FieldTable) -> bool:
    return len({identity(each) for row in table for each in row.distinct_answers}) == 1


def _cases_lost(gate: Gate, name: str, table: FieldTable) -> int:
    """How many cases were always right on record, and now never are."""
    before = gate.diff.unedited(name)
    return sum(
        min(before[row.id].credits) == 1 and max(row.credits) < 1
        for row in table.select(before.ids)
    )


def _likely_cause(lock: Lock, table: FieldTable) -> str:
    """A hint at why a field's answers are all wrong, or all the same."""
    answers = [each for row in table for each in row.distinct_answers]
    if table.has_answers and not answers:
        if keys := short_list([to_json(key) for key in sorted(lock.other_keys or ())], 10):
            return f"No output has that key. If it is one of {keys}, name it with `from`."
        return "No output is an object with that key. Is the system falling back after an error?"
    if _has_one_answer(table):
        return (
            f"Every answer is {quoted(as_text(answers[0]))}, as if the system were falling back. "
            "Is its API key set?"
        )
    return "Are the answers spelled as the labels are? `gate try --case ID` shows one in full."
