"""The runs to record: as many as it takes to learn how much a system's answers vary."""

import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from gate.core.errors import GateError, count
from gate.core.lock import Lock
from gate.core.table import Evaluation, is_flaky
from gate.evaluate.evaluator import open_evaluator
from gate.evaluate.gate import Gate
from gate.verdict.budgets import explain_errors

_STEADY_RUNS = 2  # of a system whose answers do not vary
_VARYING_RUNS = 5


def measure(
    gate: Gate,
    ids: Collection[str],
    files: Sequence[Path],
    repeats: int | None,
    old: Lock,
    max_errors: int = 0,
) -> Evaluation:
    """The graded runs of these cases: those in `files`, or else new runs of the system.

    Unless `repeats` says how many, the system is run at least as often as the `old` lock was.
    """
    if files:
        return _runs_in_files(gate, ids, files, repeats)
    fewest = repeats or max(_STEADY_RUNS, gate.config.repeats, old.runs)
    most = repeats or max(_VARYING_RUNS, fewest)
    with open_evaluator(gate, ids, files=(), command="baseline") as evaluator:
        print(_cost_notice(len(ids), fewest, most, old.usage.mean_cost), file=sys.stderr)
        runs = evaluator.evaluate(ids, 1)
        evaluator.require_declared_files()
        for made in range(1, most):
            if len(runs.errors) > max_errors or (made >= fewest and not _varies(runs)):
                break
            runs = runs.followed_by(evaluator.evaluate(ids, 1))
        if len(runs.errors) > max_errors:  # raised here, so that the answers are kept
            remedy = "No baseline was recorded. Fix the causes below, and run this again to go on."
            raise explain_errors(runs.errors, remedy)
        return runs


def _runs_in_files(
    gate: Gate, ids: Collection[str], files: Sequence[Path], repeats: int | None
) -> Evaluation:
    """The graded runs in these files. `repeats` can only confirm how many those are."""
    with open_evaluator(gate, ids, files) as evaluator:
        runs = evaluator.evaluate(ids, 1)
    if repeats not in (None, runs.usual_runs):
        raise GateError(
            f"--repeats is {repeats}, but the outputs hold {count(runs.usual_runs, 'run')} of each "
            "case. Drop --repeats, or drop --outputs to run the system."
        )
    return runs


def _cost_notice(cases: int, fewest: int, most: int, cost: float | None) -> str:
    def calls(runs: int) -> str:
        price = f", for about {cases * runs * cost:.2g}" if cost else ""
        return f"{count(runs, 'run')} ({count(cases * runs, 'call')}{price})"

    if_varying = f", or {calls(most)} if answers vary" if most > fewest else ""
    return f"Recording {count(cases, 'case')} takes {calls(fewest)}{if_varying}."


def _varies(runs: Evaluation) -> bool:
    """Whether any case's answers or grades differ from run to run."""
    rows = (row for table in runs.tables.values() for row in table)
    unlabelled = (flags for table in runs.tables.values() for flags in table.unlabelled.values())
    is_mixed = any(len(row.distinct_answers) > 1 or is_flaky(row.credits) for row in rows)
    return is_mixed or any(map(is_flaky, unlabelled))
