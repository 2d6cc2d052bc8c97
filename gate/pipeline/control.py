"""Control runs: putting the cases that changed to the base's system too, to find drift.

Nothing is excused if the change's system read a file that the base's checkout lacks, or if the
change edits a manifest, a `.env` file, a Dockerfile or a workflow. Nor is it if the base's system
errs, loads a module from the change, or twice fails a third of six cases that did not break.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path

from gate.core.cases import Stamp
from gate.core.errors import GateError
from gate.core.grades import Credit
from gate.core.result import Finding, note
from gate.core.table import Evaluation, is_flaky
from gate.core.values import identity, shorten
from gate.evaluate.calls import Spending
from gate.evaluate.evaluator import Evaluator
from gate.evaluate.gate import Gate
from gate.guard.find_base import Base
from gate.guard.guard import Guard
from gate.guard.weakenings import changed_grader
from gate.pipeline.base_system import base_calls
from gate.verdict.change import Change, direction

_RUNS = 3  # in which a case must fail on the base
_RUNS_IF_FLAKY = 10
_SAMPLE = 6  # of the cases that did not break, to see that the base's system works
_SAMPLE_TRIES = 2  # for each of those, which may be flaky


def control_runs(
    gate: Gate,
    changes: Sequence[Change],
    stamp: Stamp | None,
    guard: Guard | None,
    spending: Spending,
    keep: Path | None,
) -> tuple[Evaluation, list[Finding]]:
    """The base's runs of the cases that moved in these fields; or none, and a note of why."""
    try:
        if not (guard and guard.base):
            raise GateError("there is no base with this gate")
        base = guard.base
        moved = {change.name: _moved_from_base(change, gate, base) for change in changes}
        if not any(fell for cases in moved.values() for fell in cases.values()):
            return Evaluation(), []
        journal = keep.with_suffix(".base") if keep and not gate.is_private else None
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            calls = base_calls(gate, guard.commit, base, Path(folder).resolve(), stamp, spending)
            with calls.kept_in(journal):
                changes = [change for change in changes if moved[change.name]]
                return _run_on_base(Evaluator(gate, calls, base.places), changes, moved), []
    except GateError as error:
        cause = shorten(str(error), 500).rstrip(".")
        return Evaluation(), [note(f"No failure was put down to drift: {cause}.")]


def _moved_from_base(change: Change, gate: Gate, base: Base) -> dict[str, bool]:
    """The cases that moved, and whether they fell, but for those that the change recorded anew."""
    name = change.name
    if not gate.lock or name not in base.gate.config.fields or changed_grader(name, base, gate):
        return {}
    on_base, recorded = gate.diff_from(base.lock).unedited(name), gate.lock.table(name)
    return {
        case_id: fell
        for case_id, fell in change.moved_cases()
        if case_id in on_base and on_base[case_id].credits == recorded[case_id].credits
    }


def _run_on_base(
    evaluator: Evaluator, changes: Sequence[Change], moved: dict[str, dict[str, bool]]
) -> Evaluation:
    """The base's runs of the `moved` cases, each run again for as long as it seems to drift."""
    names = [change.name for change in changes]

    def run_once(ids: Collection[str]) -> Evaluation:
        evaluation = evaluator.evaluate(ids, 1, names)
        if evaluation.errors:
            case_id, error = next(iter(evaluation.errors.items()))
            raise GateError(f"the base's system gave no answer for {case_id} ({error})")
        return evaluation

    controls = _only_moved(run_once(dict.fromkeys(chain(*moved.values()))), moved)
    for made in range(1, _RUNS_IF_FLAKY):
        doubtful = [
            case_id
            for change in changes
            for case_id in _drifted(change, controls)
            if made < _RUNS or is_flaky(change.before[case_id].credits)
        ]
        if not doubtful:
            break
        controls = controls.followed_by(_only_moved(run_once(dict.fromkeys(doubtful)), moved))
    for change in changes:
        if _drifted(change, controls):
            _require_working_base(change, run_once)
    return controls


def _only_moved(evaluation: Evaluation, moved: dict[str, dict[str, bool]]) -> Evaluation:
    """The runs, with only the cases that moved in each field's table."""
    tables = {
        name: replace(table.select(moved[name]), unlabelled={})
        for name, table in evaluation.tables.items()
    }
    return replace(evaluation, tables=tables)


def _drifted(change: Change, controls: Evaluation) -> Collection[str]:
    return replace(change, controls=controls.table(change.name)).drifted


def _require_working_base(
    change: Change, run_once: Callable[[Collection[str]], Evaluation]
) -> None:
    """Raise GateError if the base's system also fails cases that did not break.

    One that lacks a file or a key may answer everything wrongly, and raise no error.
    """
    least_credits = _unbroken_sample(change)
    failing = list(least_credits)
    for _ in range(_SAMPLE_TRIES):
        rows = run_once(failing).table(change.name)
        failing = [row.id for row in rows if row.credits[0] < least_credits[row.id]]
    size = len(least_credits)
    if 3 * len(failing) >= size:
        raise GateError(
            f"the base's system may not be working here. In {change.name}, it passes "
            f"{size - len(failing)} of {size} cases that did not break"
        )


def _unbroken_sample(change: Change) -> dict[str, Credit]:
    """Cases that have never failed, of as many labels as can be, each with its least credit."""
    least = {}
    for row, before in zip(change.with_reruns, change.before.credits, strict=True):
        worst = min(*before, *row.credits)
        if worst > 0 and direction(worst, before) == 0:
            least[row.id] = worst
    by_label = defaultdict(list)
    for case_id in sorted(least, key=least.__getitem__, reverse=True):
        by_label[identity(change.now[case_id].label)].append(case_id)
    ids = filter(None, chain(*zip_longest(*by_label.values())))
    return {case_id: least[case_id] for case_id in islice(ids, _SAMPLE)}
