"""thresholds.lock on disk: JSON Lines, sorted, one field or case a line."""

import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from gate.core.answers import Answers
from gate.core.conflicts import first_conflict
from gate.core.errors import GateError
from gate.core.grades import Credit
from gate.core.lock import CaseRecord, FieldRecord, Lock, Signature
from gate.core.values import show, to_json
from gate.formats.jsonl import json_lines

FORMAT = 3
# What an editor takes for a line end, what reorders text on screen, and half a character.
_UNSAFE = re.compile("[\x85\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WHOLE = frozenset((0, 1))


def lock_path(config: Path) -> Path:
    return config.with_suffix(".lock")


def format_lock(lock: Lock) -> str:
    rows: list[dict[str, Any]] = [{"format": FORMAT}]
    if lock.is_unfinished:
        rows[0]["unfinished"] = True
    if lock.other_keys is not None:
        rows.append({"other_keys": lock.other_keys})
    for name, signatures in sorted(lock.signatures.items()):
        # The line of checks keeps the lines that change apart, so that git can merge them.
        if name in lock.baselines:
            rows.append({"field": name, "baseline": lock.baselines[name]})
        checks = [{"settings": each.settings, "stated": each.stated} for each in signatures]
        source = {"from": lock.sources[name]} if name in lock.sources else {}
        rows.append({"field": name, "checks": checks, **source})
    for case_id, case in sorted(lock.cases.items()):
        fields = {name: _stored(record) for name, record in sorted(case.fields.items())}
        row: dict[str, Any] = {"id": case_id, "input": case.input}
        if case.critical:
            row["critical"] = True
        if case.tags:
            row["tags"] = sorted(case.tags)
        if case.unlabelled:
            row["unlabelled"] = dict(sorted(case.unlabelled.items()))
        rows.append(row | {"fields": fields})
    return _UNSAFE.sub(_escaped, "".join(to_json(row) + "\n" for row in rows))


def _escaped(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def _stored(record: FieldRecord) -> dict[str, Any]:
    row: dict[str, Any] = {"expected": record.expected, "passes": list(map(_spell, record.passes))}
    gaps = {"missed": record.missed, "invented": record.invented}
    row |= {key: runs for key, runs in gaps.items() if runs != 0}
    if answers := record.answers:
        kept = {"answers": answers.distinct, "runs": answers.runs, "cell": answers.cell}
        row |= {key: value for key, value in kept.items() if value is not None}
    return row


def _spell(credit: Credit) -> int | str:
    return int(credit) if credit in (0, 1) else str(credit)


def _credit(spelling: Any) -> Credit:
    credit = spelling if type(spelling) is int else Fraction(*map(int, spelling.split("/")))
    if not 0 <= credit <= 1:
        raise ValueError(spelling)
    return credit


def parse_lock(text: str, path: Path) -> Lock:
    if conflict := first_conflict(text):
        raise GateError("holds a merge conflict. Run `gate baseline --from-lock`.", path, conflict)
    lock = Lock()
    line = 1
    try:
        rows = json_lines(text, path)
        header = next(rows)[1]
        if (version := header["format"]) <= FORMAT:
            other_keys = None
            for line, row in rows:  # noqa: B007 (the handler below reports `line`)
                if "other_keys" in row:
                    other_keys = sorted({*(other_keys or ()), *map(str, row["other_keys"])})
                else:
                    _add(lock, row, version)
            return replace(lock, other_keys=other_keys, is_unfinished="unfinished" in header)
    except GateError as error:
        line = error.problems[0].line or line
    except (ArithmeticError, AttributeError, KeyError, StopIteration, TypeError, ValueError):
        pass
    else:
        raise GateError(f"has format {show(version)}, from a newer Fieldgate. Upgrade.", path, 1)
    raise GateError(
        "is damaged or repeats a record. Restore it from git, or delete it and run "
        "`gate baseline`.",
        path,
        line,
    )


def _add(lock: Lock, row: dict[str, Any], version: int) -> None:
    if "baseline" in row and row["field"] not in lock.baselines:
        lock.baselines[row["field"]] = float(row["baseline"])
        return
    if "field" in row and row["field"] not in lock.signatures:
        lock.signatures[row["field"]] = [
            Signature(dict(check["settings"]), dict(check["stated"])) for check in row["checks"]
        ]
        if "from" in row:
            lock.sources[row["field"]] = str(row["from"])
        return
    fields = {}
    for name, record in row["fields"].items():
        passes = record["passes"]
        if not passes or name not in lock.signatures:
            raise ValueError(name)
        if not _WHOLE.issuperset(passes):
            passes = list(map(_credit, passes))
        answers = None
        if "answers" in record:
            answers = Answers(record["answers"], record.get("runs"), record.get("cell"))
            if not answers.fits(len(passes)):
                raise ValueError(name)
        missed, invented = record.get("missed", 0), record.get("invented", 0)
        if version < 3 and min(passes) < 1:
            missed = invented = None
        if any(runs not in (None, *range(len(passes) + 1)) for runs in (missed, invented)):
            raise ValueError(name)
        fields[name] = FieldRecord(str(record["expected"]), passes, answers, missed, invented)
    if row["id"] in lock.cases:
        raise ValueError(row["id"])
    tags = tuple(row.get("tags", ())) if version > 1 else None
    unlabelled = {name: list(map(int, runs)) for name, runs in row.get("unlabelled", {}).items()}
    lock.cases[str(row["id"])] = CaseRecord(
        row["input"], row.get("critical", False), fields, tags, unlabelled
    )
