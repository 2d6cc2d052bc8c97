"""thresholds.lock on disk: JSON Lines, sorted, one field or case a line."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from gate.config.schema import Config
from gate.core.cells import Cell, NumberCell
from gate.core.conflicts import first_conflict
from gate.core.errors import GateError
from gate.core.grades import Credit, Gap, PathScores
from gate.core.lock import CaseRecord, Lock, Signature, Usage
from gate.core.table import UNREADABLE, Credits, FieldTable, Row
from gate.core.values import MISSING, identity, show, to_json
from gate.formats import migrate
from gate.formats.json import json_lines

FORMAT = 3
# What an editor takes for a line end, what reorders text on screen, and half a character.
_UNSAFE = re.compile("[\x85\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ABSENT = {"missing": MISSING, "unreadable": UNREADABLE}
_CELLS = {"number": NumberCell, "text": Cell}
_GAPS: tuple[Gap, ...] = ("missed", "invented")
# Marks answers that were a table's cells, whose type only a label can tell. For objects, by key.
_CellKind: TypeAlias = "str | dict[str, _CellKind] | None"


def lock_path(config: Path) -> Path:
    return config.with_suffix(".lock")


def format_lock(lock: Lock) -> str:
    lines: list[dict[str, Any]] = [{"format": FORMAT}]
    if lock.is_unfinished:
        lines[0]["unfinished"] = True
    if lock.other_keys is not None:
        lines.append({"other_keys": sorted(lock.other_keys)})
    if lock.usage != Usage():
        lines.append({"usage": lock.usage._asdict()})
    for name, signatures in sorted(lock.signatures.items()):
        # The line of checks keeps the lines that change apart, so that git can merge them.
        if name in lock.baselines:
            lines.append({"field": name, "baseline": lock.baselines[name]})
        checks = [each._asdict() for each in signatures]
        source = {"from": lock.sources[name]} if name in lock.sources else {}
        lines.append({"field": name, "checks": checks, **source})
    tables = sorted(lock.tables.items())
    for case_id, record in sorted(lock.cases.items()):
        line: dict[str, Any] = {"id": case_id, "input": record.input}
        if record.critical:
            line["critical"] = True
        if record.tags:
            line["tags"] = sorted(record.tags)
        if flags := {n: t.unlabelled[case_id] for n, t in tables if case_id in t.unlabelled}:
            line["unlabelled"] = flags
        line["fields"] = {name: _stored(t[case_id]) for name, t in tables if case_id in t}
        lines.append(line)
    text = "".join(to_json(line) + "\n" for line in lines)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _stored(row: Row) -> dict[str, Any]:
    passes = [int(credit) if credit in (0, 1) else str(credit) for credit in row.credits]
    record: dict[str, Any] = {"expected": row.label, "passes": passes}
    for gap in _GAPS:
        if row.gaps is None or gap in row.gaps:
            record[gap] = row.gaps and row.gaps.count(gap)
    if row.paths:
        record["paths"] = row.paths
    if row.answers is None:
        return record
    places: dict[Hashable, int] = {}
    distinct: list[Any] = []
    runs: list[int | str] = []
    for answer in row.answers:
        if answer is MISSING or answer is UNREADABLE:
            runs.append("missing" if answer is MISSING else "unreadable")
            continue
        if (key := identity(answer)) not in places:
            places[key] = len(distinct)
            distinct.append(answer)
        runs.append(places[key])
    record["answers"] = distinct
    if set(runs) != {0}:
        record["runs"] = runs
    if kind := _cell_kind(distinct):
        record["cell"] = kind
    return record


def _cell_kind(values: Sequence[Any]) -> _CellKind:
    parts = [part for each in values for part in (each if type(each) is list else [each])]
    types = set(map(type, parts))
    for name, kind in _CELLS.items():
        if kind in types:
            return name
    objects = [part for part in parts if isinstance(part, dict)]
    keys = dict.fromkeys(key for each in objects for key in each)
    kinds = {key: _cell_kind([each[key] for each in objects if key in each]) for key in keys}
    return {key: kind for key, kind in kinds.items() if kind} or None


def parse_lock(text: str, path: Path, config: Config | None = None) -> Lock:
    """`config` is the thresholds file that goes with it, if that is at hand."""
    if conflict := first_conflict(text):
        raise GateError("holds a merge conflict. Run `gate baseline --from-lock`.", path, conflict)
    reader, line = _Reader(), 1
    try:
        lines = iter(json_lines(text, path))
        header = next(lines)[1]
        if (version := header["format"]) <= FORMAT:
            for line, row in lines:  # noqa: B007 (the handler below reports `line`)
                reader.add(row if version == FORMAT else migrate.lock_row(row, version, config))
            return reader.lock(is_unfinished="unfinished" in header)
    except GateError as error:
        line = error.problems[0].line or line
    except (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError):
        pass
    else:
        raise GateError(f"has format {show(version)}, from a newer Fieldgate. Upgrade.", path, 1)
    raise GateError(
        "is damaged or repeats a record. Restore it from git, or delete it and run "
        "`gate baseline`.",
        path,
        line,
    )


class _Reader:
    """Collects a lock's lines. One that is not valid raises whatever reading it runs into."""

    def __init__(self) -> None:
        self.cases: dict[str, CaseRecord] = {}
        self.signatures: dict[str, list[Signature]] = {}
        self.baselines: dict[str, float] = {}
        self.sources: dict[str, str] = {}
        self.other_keys: frozenset[str] | None = None
        self.usage = Usage()
        self.rows: dict[str, list[tuple[Any, ...]]] = {}
        self.unlabelled: dict[str, dict[str, tuple[int, ...]]] = defaultdict(dict)

    def add(self, line: dict[str, Any]) -> None:
        if "id" in line:
            self._add_case(str(line["id"]), line)
        elif "usage" in line:
            figures = (line["usage"][key] for key in Usage._fields)
            self.usage = Usage(*(None if each is None else float(each) for each in figures))
        elif "other_keys" in line:
            self.other_keys = frozenset(map(str, line["other_keys"])).union(self.other_keys or ())
        elif "baseline" in line and line["field"] not in self.baselines:
            self.baselines[line["field"]] = float(line["baseline"])
        elif (name := line["field"]) not in self.signatures:
            checks = line["checks"]
            self.signatures[name] = [
                Signature({"grader": c["settings"]["grader"], **c["settings"]}, dict(c["stated"]))
                for c in checks
            ]
            self.rows[name] = []
            if "from" in line:
                self.sources[name] = str(line["from"])
        else:
            raise ValueError(name)

    def _add_case(self, case_id: str, line: dict[str, Any]) -> None:
        if case_id in self.cases:
            raise ValueError(case_id)
        tags = line.get("tags", ())
        self.cases[case_id] = CaseRecord(
            str(line["input"]), line.get("critical", False), tags and tuple(map(str, tags))
        )
        for name, record in line["fields"].items():
            passes, answers = tuple(record["passes"]), record.get("answers")
            if len(record) == 3 and answers and len(answers) == 1:  # nearly every record
                (credits, gaps), answers = _results(passes, 0, 0), (answers[0],) * len(passes)
            else:
                credits, gaps = _results(passes, record.get("missed", 0), record.get("invented", 0))
                answers = None if answers is None else _answers(record)
            paths = _paths(record) if "paths" in record else ()
            self.rows[name].append((case_id, record["expected"], answers, credits, gaps, (), paths))
        for name, runs in line["unlabelled"].items() if "unlabelled" in line else ():
            self.unlabelled[name][case_id] = tuple(map(int, runs))

    def lock(self, is_unfinished: bool) -> Lock:
        tables = {n: FieldTable.of(rows, self.unlabelled[n]) for n, rows in self.rows.items()}  # type: ignore[arg-type]
        return Lock(
            self.cases,
            tables,
            self.signatures,
            self.baselines,
            self.sources,
            self.other_keys,
            self.usage,
            is_unfinished,
        )


@lru_cache(maxsize=4096)
def _results(
    passes: tuple[Any, ...], missed: int | None, invented: int | None
) -> tuple[Credits, tuple[Gap | None, ...] | None]:
    credits = tuple(map(_credit, passes))
    others = len(credits) - (missed or 0) - (invented or 0)
    if not credits or min(missed or 0, invented or 0, others) < 0:
        raise ValueError(passes)
    if missed is None or invented is None:
        return credits, None
    return credits, (*[_GAPS[0]] * missed, *[_GAPS[1]] * invented, *[None] * others)


def _credit(spelling: Any) -> Credit:
    credit = int(spelling) if spelling in (0, 1) else Fraction(*map(int, spelling.split("/")))
    if not 0 <= credit <= 1:
        raise ValueError(spelling)
    return credit


def _paths(record: dict[str, Any]) -> tuple[PathScores, ...]:
    runs = tuple({key: float(share) for key, share in run.items()} for run in record["paths"])
    are_shares = all(0 <= share <= 1 for run in runs for share in run.values())
    if len(runs) != len(record["passes"]) or not are_shares:
        raise ValueError(runs)
    return runs


def _answers(record: dict[str, Any]) -> tuple[Any, ...]:
    distinct = [_as_cells(each, record.get("cell")) for each in record["answers"]]
    runs = record.get("runs") or [0] * len(record["passes"])
    if len(runs) != len(record["passes"]) or ("runs" not in record and len(distinct) != 1):
        raise ValueError(runs)
    known = dict(enumerate(distinct)) | _ABSENT
    return tuple(known[run] for run in runs)


def _as_cells(value: Any, kind: _CellKind) -> Any:
    if kind and isinstance(value, list):
        return [_as_cells(inner, kind) for inner in value]
    if isinstance(kind, dict) and isinstance(value, dict):
        return {key: _as_cells(inner, kind.get(key)) for key, inner in value.items()}
    return _CELLS[kind](value) if isinstance(kind, str) and isinstance(value, str) else value
