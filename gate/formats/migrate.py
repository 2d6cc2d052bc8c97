"""What earlier releases stored, brought to today's form. No other module knows of old formats."""

from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from gate.config.schema import Config
from gate.core.cases import Case, Implied, covers_files
from gate.core.lock import Lock, Signature, pin
from gate.core.table import FieldTable
from gate.core.values import digest, to_json
from gate.graders.base import Grader, is_blank
from gate.graders.registry import RETIRED_KEYS

_TEXT_GRADERS = ("semantic", "faithfulness")
_CORRECTED_AFTER_FORMAT_1 = ("number", "date", "text", "phone")
_BLANK_LABELS = {digest(None), digest(""), digest([]), digest({})}


def lock_row(row: dict[str, Any], version: int, config: Config | None) -> dict[str, Any]:
    """A line of a lock of format 1 or 2, as format 3 has it. `config` is the lock's own."""
    if config and "checks" in row and (rule := config.fields.get(row["field"])):
        for check, grader in zip(row["checks"], rule.checks, strict=False):
            _restore_list_of_subfields(check, grader)
    for check in row.get("checks", ()):
        _update_check(check, version)
    for record in row.get("fields", {}).values():
        if any(credit != 1 for credit in record["passes"]):
            record |= _gaps(record)
    if "id" in row and version == 1:
        row["tags"] = None
    return row


def earlier_pins(cases: Mapping[str, Case], lock: Lock | None) -> Iterable[str]:
    """The pins that earlier releases wrote for these cases.

    They left attached files out, and format 1 took in what a field without labels expects.
    """
    hashed = list(cases.values())
    if not (lock and any(covers_files(record.input) for record in lock.cases.values())):
        hashed = [case._replace(files=()) for case in hashed]
    yield pin(_without_implied(case, keep=lock.tables) if lock else case for case in hashed)
    yield pin(_without_implied(case, keep=()) for case in hashed)


def has_threshold_of_version_1(recorded: list[Signature], written: list[Signature]) -> bool:
    """Whether a `threshold` is still the one that was set for a text grader that is gone."""
    for old, new in zip(recorded, written, strict=False):
        sides = (old.settings, old.stated, new.stated)
        for settings, then, now in zip(*map(_graders, sides), strict=False):
            is_gone = settings.get("grader") in _TEXT_GRADERS and settings.get("version", 1) == 1
            is_same = now.get("grader") == settings.get("grader") and "threshold" in then
            if is_gone and is_same and then["threshold"] == now.get("threshold"):
                return True
    return False


def is_graded_as_ever(recorded: list[Signature], table: FieldTable) -> bool:
    """Whether a table's grades are those that the recorded revision would have given.

    `normalize: text` has been corrected only for characters beyond ASCII.
    """
    kinds = {(each.settings["grader"], each.settings.get("normalize")) for each in recorded}
    values = (value for row in table for value in (row.label, *row.distinct_answers))
    return kinds == {("exact", "text")} and all(to_json(value).isascii() for value in values)


def _restore_list_of_subfields(check: dict[str, Any], grader: Grader) -> None:
    """Store subfields as a plain list if the rule has one. It was stored as a block for each."""
    names = grader.signed_settings().get("fields")
    if not (isinstance(names, list) and names):
        return
    if check["stated"].get("fields") == {name: {"grader": "exact"} for name in names}:
        check["stated"]["fields"] = check["settings"]["fields"] = names


def _update_check(check: dict[str, Any], version: int) -> None:
    """Drop a check's retired keys, and mark the normalizers that were corrected since."""
    for stated in _graders(check["stated"]):
        for key in RETIRED_KEYS:
            stated.pop(key, None)
    if version == 1:
        for settings in _graders(check["settings"]):
            if settings.get("normalize") in _CORRECTED_AFTER_FORMAT_1:
                settings["version"] = 0


def _gaps(record: dict[str, Any]) -> dict[str, int | None]:
    """How many runs missed or invented a value, if the kept answers tell."""
    answers = record.get("answers")
    if answers is None or any(isinstance(each, dict) for each in answers):  # whole outputs
        return {"missed": None, "invented": None}
    runs = zip(record["passes"], record.get("runs") or [0] * len(record["passes"]), strict=True)
    failed = [run for credit, run in runs if credit != 1 and run != "unreadable"]
    blank = sum(run == "missing" or is_blank(answers[run]) for run in failed)
    if record["expected"] in _BLANK_LABELS:
        return {"invented": len(failed) - blank}
    return {"missed": blank}


def _graders(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A grader's settings, and those of the graders of its subfields."""
    yield settings
    if isinstance(subfields := settings.get("fields"), dict):
        for inner in subfields.values():
            yield from _graders(inner)


def _without_implied(case: Case, keep: Container[str]) -> Case:
    """The case without the labels that rules implied, except for the fields to `keep`."""
    labels = case.expected.items()
    return case._replace(expected={k: v for k, v in labels if type(v) is not Implied or k in keep})
