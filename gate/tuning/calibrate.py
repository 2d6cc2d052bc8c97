"""Fitting a field's thresholds to labels, and measuring whether that helps.

The fit is for balanced accuracy, cross-validated in up to ten folds by group. The present
thresholds are kept unless the gain holds in nine of ten resamples of the groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gate.config.edit import set_values
from gate.config.yaml import KeyPath
from gate.core.cases import Case
from gate.core.errors import GateError
from gate.evaluate.gate import Gate
from gate.formats.labels import Label
from gate.graders.base import Grader, Item
from gate.runtime.disk import read_text, write_atomic
from gate.tuning.probes import chosen_checks, grade_all
from gate.tuning.rates import Rate, rate, resampled_means

Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]

_FEWEST_LABELS = 20
_FEWEST_OF_EACH = 3
_FOLDS = 10
_CANDIDATES = np.arange(1, 1001) / 1000


@dataclass(frozen=True)
class Errors:
    false_passes: Rate
    false_fails: Rate


@dataclass(frozen=True)
class Threshold:
    check: int  # its position among the field's checks
    grader: str
    old: float
    new: float


@dataclass(frozen=True)
class Calibration:
    """The fitted thresholds, and whether they are better than the present ones."""

    before: Errors
    after: Errors  # each label graded by thresholds fitted without its group
    is_gain: bool
    thresholds: list[Threshold]
    still_wrong: list[Label]  # under the thresholds to keep
    only_passing: bool  # whether the present thresholds pass every label


def calibrate(gate: Gate, name: str, labels: Sequence[Label]) -> Calibration:
    """Fit a field's thresholds to labels, and compare their errors with the present ones'."""
    checks = chosen_checks(gate, name)[name]
    tunable = [n for n, check in enumerate(checks) if "threshold" in type(check).model_fields]
    if not tunable:
        raise gate.error(f"the grader of {name} has no threshold to fit.", "fields", name)
    labels = [row for row in labels if row.label is not None and row.field in (None, name)]
    _require_enough(labels)
    truth = np.array([row.label for row in labels])
    groups = np.unique([row.group for row in labels], return_inverse=True)[1]
    scores = np.array([_scores(gate, name, check, labels) for check in checks]).T
    stated = (getattr(check, "threshold", None) for check in checks)
    old = np.array([1.0 if threshold is None else threshold for threshold in stated])

    before = _passes(scores, old)
    after = _cross_validated(scores, truth, groups, old, tunable)
    # A gain must hold in nine of ten resamples, so that one lucky label cannot move a threshold.
    gains = resampled_means((after == truth) * 1.0 - (before == truth), truth, groups)
    is_gain = bool(np.quantile(gains, 0.1) > 0)
    new = _fit(scores, truth, old, tunable)
    wrong = _passes(scores, new if is_gain else old) != truth
    return Calibration(
        before=_errors(labels, before),
        after=_errors(labels, after),
        is_gain=is_gain,
        thresholds=[Threshold(n, checks[n].grader, float(old[n]), float(new[n])) for n in tunable],
        still_wrong=[row for row, is_wrong in zip(labels, wrong, strict=True) if is_wrong],
        only_passing=bool(before.all()),
    )


def write_thresholds(gate: Gate, name: str, thresholds: Sequence[Threshold]) -> None:
    """Write the thresholds that have changed into the thresholds file."""
    is_list = "checks" in gate.tree.value["fields"][name]
    values: dict[KeyPath, str] = {}
    for threshold in thresholds:
        within: KeyPath = ("checks", threshold.check) if is_list else ()
        if threshold.new != threshold.old:
            values["fields", name, *within, "threshold"] = str(threshold.new)
    write_atomic(gate.path, set_values(read_text(gate.path), gate.path, values))


def _require_enough(labels: Sequence[Label]) -> None:
    good = sum(bool(row.label) for row in labels)
    if len(labels) < _FEWEST_LABELS or min(good, len(labels) - good) < _FEWEST_OF_EACH:
        raise GateError(
            f"there are {good} good and {len(labels) - good} bad answers among the labels. Fitting "
            f"needs {_FEWEST_LABELS} labels, with at least {_FEWEST_OF_EACH} of each kind."
        )
    if len({row.group for row in labels}) < 2:
        raise GateError("all labels are of one group or input. Label answers to other inputs too.")


def _scores(gate: Gate, name: str, check: Grader, labels: Sequence[Label]) -> list[float]:
    """One check's score for each labelled answer."""
    if check.whole_output:  # a label holds one field's answer, which is all that is fitted
        return [1.0] * len(labels)
    items = []
    for row in labels:
        expected = row.references
        if not expected and not check.reads_reference:
            expected = [row.actual]  # an empty list would mean "expect nothing"
        try:
            if not expected:
                raise ValueError("it has no `references`")
            check.validate_expected(expected)
        except ValueError as error:
            raise GateError(f"the label {row.id} cannot be used: {error}.") from None
        items.append(Item(expected, row.actual, Case(row.id, row.input, {name: expected})))
    return [grade.score or 0.0 for grade in grade_all(gate, [check], items)]


def _passes(scores: Floats, thresholds: Floats) -> Bools:
    """Whether each row of scores meets every threshold."""
    return np.asarray((scores >= thresholds).all(axis=1))


def _cross_validated(
    scores: Floats, truth: Bools, groups: NDArray[np.intp], start: Floats, tunable: Sequence[int]
) -> Bools:
    """Whether each label passes under thresholds that were fitted without its group."""
    passes = np.zeros(len(scores), dtype=bool)
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    for fold in np.unique(folds):
        held = folds == fold
        passes[held] = _passes(scores[held], _fit(scores[~held], truth[~held], start, tunable))
    return passes


def _fit(scores: Floats, truth: Bools, start: Floats, tunable: Sequence[int]) -> Floats:
    """The thresholds with the best balanced accuracy, moving one at a time."""
    fitted = start.copy()
    if truth.all() or not truth.any():
        return fitted
    worth = np.where(truth, (~truth).sum(), -truth.sum())  # whole numbers, so that ties are exact
    for column in [*tunable, *tunable]:
        others = _passes(np.delete(scores, column, axis=1), np.delete(fitted, column))
        merit = (scores[:, column] >= _CANDIDATES[:, None]) @ (worth * others)
        if merit.max() > (scores[:, column] >= fitted[column]) @ (worth * others):
            # Of the best candidates, the middle of the widest stretch has the most margin.
            best = np.flatnonzero(merit == merit.max())
            widest = max(np.split(best, np.flatnonzero(np.diff(best) > 1) + 1), key=len)
            fitted[column] = _CANDIDATES[widest[len(widest) // 2]]
    return fitted


def _errors(labels: Sequence[Label], passes: Bools) -> Errors:
    rows = list(zip(labels, passes.tolist(), strict=True))
    return Errors(
        rate((row.group, passed) for row, passed in rows if not row.label),
        rate((row.group, not passed) for row, passed in rows if row.label),
    )
