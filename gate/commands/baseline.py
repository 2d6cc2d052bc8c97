"""`gate baseline`."""

import argparse

from gate.baseline import update
from gate.baseline.merge import settle_conflicts
from gate.commands import common
from gate.core.errors import GateError, Problem, some
from gate.core.values import percent
from gate.evaluate.gate import load_gate
from gate.formats.targets import require_writable
from gate.reports.private import withheld_problems
from gate.reports.terminal import table
from gate.reports.view.figures import NO_FIGURE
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
    if arguments.from_lock:
        plan = update.from_lock(gate)
    elif arguments.regrade:
        plan = update.regraded(gate)
    elif arguments.ratchet:
        plan = update.ratcheted(gate, arguments.outputs, arguments.repeats)
        if not plan.names:
            common.say(
                ["No field rose beyond noise without breaking a rule, so nothing was changed."]
            )
            return 0
    elif arguments.new_only:
        plan = update.new_only(gate, arguments.outputs, arguments.repeats)
    else:
        plan = update.anew(gate, arguments.outputs, arguments.repeats)
    lock, warnings = update.record(gate, plan)

    if gate.is_private and is_in_ci():
        said = withheld_problems(map(Problem, warnings), str(gate.path))
        warnings = [each.message for each in said]
    rules, remarks = gate.config.fields, [f"warning: {text}" for text in warnings]
    if plan.lacking:
        lacking = some(plan.lacking)
        remarks.append(f"No answers are on record for {lacking}. Run `gate baseline --new-only`.")
    for name in plan.names if arguments.ratchet and gate.lock else ():
        before = gate.diff.before.table(name).select(lock.tables[name].ids)
        if broke := Change(name, rules[name], lock.tables[name], before).moves.broke:
            remarks.append(
                f"{name} rose, but these cases are now recorded as broken: {some(broke, 50)}."
            )
    if lock.has_answers and not (gate.lock and gate.lock.has_answers):
        remarks.append(_NOW_KEEPS_ANSWERS)
    remarks += label_note(
        {n: suspect_labels_on_record(n, rules[n], lock.tables[n]) for n in plan.names}
    )
    rows = [("Field", "Was", "Baseline", "Cases")]
    for name in plan.names:
        recorded, was = lock.tables[name], rules[name].baseline
        figures = NO_FIGURE if was is None else percent(was), percent(recorded.accuracy)
        rows.append((name, *figures, str(len(recorded))))
    common.say(
        [*table(rows), "", *remarks, f"Wrote {gate.path} and {gate.lock_path}. Commit both."]
    )
    return 0
