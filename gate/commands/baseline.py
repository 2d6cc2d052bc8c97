"""`gate baseline`."""

import argparse
from collections.abc import Iterable, Iterator

from gate.baseline import update
from gate.baseline.merge import settle_conflicts
from gate.commands import common
from gate.core.errors import GateError, Problem, short_list
from gate.core.lock import Lock
from gate.core.values import percent
from gate.evaluate.gate import Gate, load_gate
from gate.formats.targets import require_writable
from gate.reports.private import withheld_problems
from gate.reports.terminal import table
from gate.reports.view.figures import percent_or_dash
from gate.reports.view.remarks import label_note
from gate.runtime.log import is_in_ci
from gate.verdict.change import Change
from gate.verdict.explain import suspect_labels_on_record

_NOW_KEEPS_ANSWERS = (
    "The lock now keeps your system's answers, which will be committed with it. To keep them "
    "out, set `keep_answers: false` and run `gate baseline --from-lock`."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_config(parser)
    common.add_outputs(parser)
    common.add_repeats(parser)
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument(
        "--new-only", action="store_true", help="record added cases and fields; keep the rest"
    )
    scope.add_argument(
        "--from-lock", action="store_true", help="after a merge: settle conflicts in the records"
    )
    scope.add_argument(
        "--regrade", action="store_true", help="grade the lock's answers again; call nothing"
    )
    scope.add_argument(
        "--ratchet", action="store_true", help="record only the fields that really rose"
    )


def run(arguments: argparse.Namespace) -> int:
    if (arguments.from_lock or arguments.regrade) and (arguments.outputs or arguments.repeats):
        flag = "--from-lock" if arguments.from_lock else "--regrade"
        raise GateError(f"{flag} measures nothing. Drop --outputs and --repeats.")
    if arguments.from_lock:
        common.say(settle_conflicts(arguments.config))
    gate = load_gate(arguments.config)
    require_writable(gate.lock_path)  # before any call is paid for
    plan = _plan(gate, arguments)
    if not plan.names and arguments.ratchet:
        common.say(["No field rose beyond noise without breaking a rule, so nothing was changed."])
        return 0
    lock, warnings = update.record(gate, plan)
    if gate.is_private and is_in_ci():
        problems = withheld_problems(map(Problem, warnings), str(gate.path))
        warnings = [problem.message for problem in problems]
    common.say(
        [
            *_figures(gate, lock, plan.names),
            "",
            *(f"warning: {text}" for text in warnings),
            *_remarks(gate, lock, plan, arguments.ratchet),
            f"Wrote {gate.path} and {gate.lock_path}. Commit both.",
        ]
    )
    return 0


def _plan(gate: Gate, arguments: argparse.Namespace) -> update.Plan:
    if arguments.from_lock:
        return update.plan_from_lock(gate)
    if arguments.regrade:
        return update.plan_regrade(gate)
    if arguments.ratchet:
        return update.plan_ratchet(gate, arguments.outputs, arguments.repeats)
    if arguments.new_only:
        return update.plan_new_only(gate, arguments.outputs, arguments.repeats)
    return update.plan_all(gate, arguments.outputs, arguments.repeats)


def _figures(gate: Gate, lock: Lock, names: Iterable[str]) -> list[str]:
    rows = [("Field", "Was", "Baseline", "Cases")]
    for name in names:
        recorded = lock.tables[name]
        was = percent_or_dash(gate.config.fields[name].baseline)
        rows.append((name, was, percent(recorded.accuracy), str(len(recorded))))
    return table(rows)


def _remarks(gate: Gate, lock: Lock, plan: update.Plan, is_ratchet: bool) -> Iterator[str]:
    rules = gate.config.fields
    old = gate.lock or Lock()
    if plan.lacking:
        lacking = short_list(plan.lacking)
        yield f"No answers are on record for {lacking}. Run `gate baseline --new-only`."
    if is_ratchet:
        for name in plan.names:
            before = old.table(name).select(lock.tables[name].ids)
            if broke := Change(name, rules[name], lock.tables[name], before).moves.broke:
                ids = short_list(broke, 50)
                yield f"{name} rose, but these cases are now recorded as broken: {ids}."
    if lock.has_answers and not old.has_answers:
        yield _NOW_KEEPS_ANSWERS
    yield from label_note(
        {n: suspect_labels_on_record(n, rules[n], lock.tables[n]) for n in plan.names}
    )
