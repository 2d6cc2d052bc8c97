"""The `python` grader: the user's own function.

It gets `expected` as the case gives it, list and all. A project's functions share one worker and
are called one at a time, so a module is imported once and keeps its state. A call that times out or
ends the worker is an error for its case, and 20 in a row stop the run.
"""

import json
import weakref
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from pydantic import Field

from gate.core.cells import typed_like
from gate.core.errors import CallFailed, GateError
from gate.core.grades import Grade
from gate.core.options import FunctionName, Share
from gate.core.values import score_text, shorten
from gate.graders.base import PASS, Context, Grader, Item, fail, mismatch, scored, ungraded

if TYPE_CHECKING:
    from gate.runtime.workers import Worker

_MOST_LOST_IN_A_ROW = 20  # a function that always hangs should not cost a time-out for each case
# All of a project's functions share one worker, and so their modules' state. It ends with the
# project's context, so another project, or another check of this one, imports afresh.
_workers: dict[int, "Worker"] = {}


class Python(Grader):
    function: FunctionName
    threshold: Share | None = None
    # Left out of every dump, so that it is not signed, even as a subfield of `records`.
    timeout: float = Field(default=60, gt=0, exclude=True)

    def align(self, expected: Any, actual: Any) -> tuple[Any, Any]:
        return typed_like(expected, actual), typed_like(actual, expected)

    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        grades: list[Grade] = []
        worker = self._load(context)
        lost = 0
        for item in items:
            if not worker.is_alive:
                worker = self._load(context)
            grades.append(self._grade(worker, item))
            lost = 0 if worker.is_alive else lost + 1
            if lost == _MOST_LOST_IN_A_ROW:
                raise GateError(f"{lost} answers in a row got no grade: {grades[-1].reason}")
        return grades

    def _load(self, context: Context) -> "Worker":
        """The project's worker, started if need be, with the function imported."""
        from gate.runtime.workers import IMPORT_SECONDS, Worker

        key = id(context)
        if key not in _workers or not _workers[key].is_alive:
            worker = Worker(context.root, json.loads, extends_gate=True)
            if key not in _workers:
                weakref.finalize(context, lambda: _workers.pop(key).close())
            _workers[key] = worker
        try:
            _workers[key].ask("load", self.function, timeout=IMPORT_SECONDS)
        except CallFailed as error:
            raise GateError(
                f"cannot load the grader {self.function} ({error}). Modules are found "
                "in the folder of the thresholds file, and among the installed packages."
            ) from None
        return _workers[key]

    def _grade(self, worker: "Worker", item: Item) -> Grade:
        arguments = (item.actual, item.expected, item.case.as_row())
        try:
            outcome, shown = worker.ask("grade", self.function, *arguments, timeout=self.timeout)
        except CallFailed as error:
            how = "raised" if worker.is_alive else "gave no grade:"
            return ungraded(f"{self.function} {how} {error}")
        if outcome is True:
            return PASS
        difference = mismatch(item.actual, self.acceptable(item.expected))
        if outcome is False:
            return fail(f"{self.function} said no: {difference}")
        if outcome is None or not 0 <= round(outcome, 9) <= 1:
            returned = shorten(shown.encode(errors="replace").decode(), 80)
            return ungraded(f"{self.function} returned {returned}, not a bool or a score in 0..1")
        score = Fraction(outcome).limit_denominator(10**6)
        shown = score_text(float(score), self.threshold or 1, 3)
        reason = f"{self.function} scored {shown}: {difference}"
        return scored(score, self.threshold, reason)
