"""Control runs: putting the cases that changed to the base's system too, to find drift.

Nothing is excused if the change's system read a file that the base's checkout lacks, or if the
change edits a manifest, a `.env` file, a Dockerfile or a workflow. Nor is it if the base's system
errs, loads a module from the change, or twice fails a third of six cases that did not break.
"""

import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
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

_RUNS, _RUNS_IF_FLAKY = 3, 10  # in which a case must fail on the base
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
    """The base's runs of the cases that moved in these fields; or none, and the reason."""
    try:
        if not (guard and guard.base):
            raise GateError("there is no base with this gate")
        moved = {change.name: _moved_from_base(change, gate, guard.base) for change in changes}
        if not any(fell for own in moved.values() for fell in own.values()):
            return Evaluation(), []
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            calls = base_calls(
                gate, guard.commit, guard.base, Path(folder).resolve(), stamp, spending
            )
            with calls.kept_in(keep.with_suffix(".base") if keep and not gate.is_private else None):
                evaluator = Evaluator(gate, calls, guard.base.places)
                return _run(evaluator, [c for c in changes if moved[c.name]], moved), []
    except GateError as error:
        why = shorten(str(error), 500).rstrip(".")
        return Evaluation(), [note(f"No failure was put down to drift: {why}.")]


def _moved_from_base(change: Change, gate: Gate, base: Base) -> dict[str, bool]:
    """The cases that moved, and whether they fell, but for those that the change recorded anew."""
    name = change.name
    if not gate.lock or name not in base.gate.config.fields or changed_grader(name, base, gate):
        return {}
    theirs, ours = gate.diff_from(base.lock).unedited(name), gate.lock.table(name)
    return {
        case_id: fell
        for case_id, fell in change.moved_cases()
        if case_id in theirs and theirs[case_id].credits == ours[case_id].credits
    }


def _run(
    evaluator: Evaluator, changes: Sequence[Change], moved: dict[str, dict[str, bool]]
) -> Evaluation:
    """One run shows that a case still works on the base. It takes more to show drift."""

    def ask(ids: Collection[str], runs: int) -> Evaluation:
        evaluation = evaluator.evaluate(ids, runs, [change.name for change in changes])
        for case_id, error in evaluation.errors.items():
            raise GateError(f"the base's system gave no answer for {case_id} ({error})")
        return evaluation

    def of_moved(evaluation: Evaluation) -> Evaluation:
        tables = {name: table.select(moved[name]) for name, table in evaluation.tables.items()}
        return replace(evaluation, tables={n: replace(t, unlabelled={}) for n, t in tables.items()})

    def drifted(change: Change) -> Collection[str]:
        return replace(change, controls=controls.table(change.name)).drifted

    controls = of_moved(ask(dict.fromkeys(chain(*moved.values())), 1))
    for made in range(1, _RUNS_IF_FLAKY):
        doubtful = {
            case_id: None
            for change in changes
            for case_id in drifted(change)
            if made < _RUNS or is_flaky(change.before[case_id].credits)
        }
        if not doubtful:
            break
        controls = controls.followed_by(of_moved(ask(doubtful, 1)))
    # A base that lacks a file or a key may answer everything wrongly, and raise no error.
    for change in filter(drifted, changes):
        failing = sample = _unbroken_sample(change)
        for _ in range(_SAMPLE_TRIES):
            rows = ask(failing, 1).table(change.name)
            failing = {row.id: sample[row.id] for row in rows if row.credits[0] < sample[row.id]}
        if 3 * len(failing) >= len(sample):
            raise GateError(
                f"the base's system may not be working here. In {change.name}, it passes "
                f"{len(sample) - len(failing)} of {len(sample)} cases that did not break"
            )
    return controls


def _unbroken_sample(change: Change) -> dict[str, Credit]:
    """Cases that have never failed, of as many labels as can be, each with its least credit."""
    least, by_label = {}, defaultdict(list)
    for row, before in zip(change.with_reruns, change.before.credits, strict=True):
        worst = min(*before, *row.credits)
        if worst > 0 and direction(worst, before) == 0:
            least[row.id] = worst
    for case_id in sorted(least, key=least.__getitem__, reverse=True):
        by_label[identity(change.now[case_id].label)].append(case_id)
    ids = filter(None, chain(*zip_longest(*by_label.values())))
    return {case_id: least[case_id] for case_id in islice(ids, _SAMPLE)}
