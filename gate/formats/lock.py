"""thresholds.lock on disk: JSON Lines, sorted, one field or case a line."""

import re
from collections import Counter, defaultdict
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
_DAMAGED = (
    "is damaged or repeats a record. Restore it from git, or delete it and run `gate baseline`."
)
# Marks answers that were a table's cells, whose type only a label can tell. For objects, by key.
_CellKind: TypeAlias = "str | dict[str, _CellKind] | None"


def lock_path(config: Path) -> Path:
    """The path of the lock that goes with a thresholds file."""
    return config.with_suffix(".lock")


def format_lock(lock: Lock) -> str:
    """The lock as the text of its file."""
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
        checks = [signature._asdict() for signature in signatures]
        source = {"from": lock.sources[name]} if name in lock.sources else {}
        lines.append({"field": name, "checks": checks, **source})
    tables = sorted(lock.tables.items())
    lines += (_case_line(case_id, case, tables) for case_id, case in sorted(lock.cases.items()))
    text = "".join(to_json(line) + "\n" for line in lines)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def parse_lock(text: str, path: Path, config: Config | None = None) -> Lock:
    """The lock in a text of any released format. `config` is its thresholds file, if at hand."""
    if conflict := first_conflict(text):
        raise GateError("holds a merge conflict. Run `gate baseline --from-lock`.", path, conflict)
    reader = _Reader()
    line = 1
    try:
        lines = json_lines(text, path)
        _, header = next(lines)
        version = header["format"]
        if version <= FORMAT:
            for line, row in lines:  # noqa: B007 (the handlers below report `line`)
                reader.add(row if version == FORMAT else migrate.lock_row(row, version, config))
            return reader.lock(is_unfinished="unfinished" in header)
    except GateError as error:
        raise GateError(_DAMAGED, path, error.problems[0].line or line) from None
    except (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError):
        raise GateError(_DAMAGED, path, line) from None
    raise GateError(f"has format {show(version)}, from a newer Fieldgate. Upgrade.", path, 1)


def _case_line(
    case_id: str, case: CaseRecord, tables: Sequence[tuple[str, FieldTable]]
) -> dict[str, Any]:
    line: dict[str, Any] = {"id": case_id, "input": case.input}
    if case.critical:
        line["critical"] = True
    if case.tags:
        line["tags"] = sorted(case.tags)
    if flags := {name: t.unlabelled[case_id] for name, t in tables if case_id in t.unlabelled}:
        line["unlabelled"] = flags
    line["fields"] = {name: _record(table[case_id]) for name, table in tables if case_id in table}
    return line


def _record(row: Row) -> dict[str, Any]:
    """What the lock stores of one field of one case."""
    passes = [int(credit) if credit in (0, 1) else str(credit) for credit in row.credits]
    record: dict[str, Any] = {"expected": row.label, "passes": passes}
    for gap in _GAPS:
        if row.gaps is None:
            record[gap] = None
        elif gap in row.gaps:
            record[gap] = row.gaps.count(gap)
    if row.paths:
        record["paths"] = row.paths
    if row.answers is not None:
        record |= _stored_answers(row.answers)
    return record


def _stored_answers(answers: Sequence[Any]) -> dict[str, Any]:
    """The keys of a record that hold its answers: each answer once, and which each run gave."""
    places: dict[Hashable, int] = {}
    distinct: list[Any] = []
    runs: list[int | str] = []
    for answer in answers:
        if answer is MISSING or answer is UNREADABLE:
            runs.append("missing" if answer is MISSING else "unreadable")
            continue
        if (key := identity(answer)) not in places:
            places[key] = len(distinct)
            distinct.append(answer)
        runs.append(places[key])
    record: dict[str, Any] = {"answers": distinct}
    if set(runs) != {0}:
        record["runs"] = runs
    if kind := _cell_kind(distinct):
        record["cell"] = kind
    return record


def _cell_kind(values: Sequence[Any]) -> _CellKind:
    """Which kind of cell the values hold, if any."""
    parts = []
    for value in values:
        parts += value if type(value) is list else [value]
    types = set(map(type, parts))
    for name, kind in _CELLS.items():
        if kind in types:
            return name
    objects = [part for part in parts if isinstance(part, dict)]
    keys = dict.fromkeys(key for part in objects for key in part)
    kinds = {key: _cell_kind([part[key] for part in objects if key in part]) for key in keys}
    return {key: kind for key, kind in kinds.items() if kind} or None


class _Reader:
    """Collects a lock's lines. One that is not valid raises whatever reading it runs into."""

    def __init__(self) -> None:
        self.cases: dict[str, CaseRecord] = {}
        self.signatures: dict[str, list[Signature]] = {}
        self.baselines: dict[str, float] = {}
        self.sources: dict[str, str] = {}
        self.other_keys: frozenset[str] | None = None
        self.usage = Usage()
        self.rows: dict[str, list[Any]] = {}  # plain tuples in the order of `Row`, for speed
        self.unlabelled: dict[str, dict[str, tuple[int, ...]]] = defaultdict(dict)

    def add(self, line: dict[str, Any]) -> None:
        if "id" in line:
            self._add_case(str(line["id"]), line)
        elif "usage" in line:
            figures = (line["usage"][key] for key in Usage._fields)
            self.usage = Usage(*(None if figure is None else float(figure) for figure in figures))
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
        tags = line.get("tags", ())  # None in format 1, which did not record them
        if tags:
            tags = tuple(map(str, tags))
        self.cases[case_id] = CaseRecord(str(line["input"]), line.get("critical", False), tags)
        for name, record in line["fields"].items():
            passes = tuple(record["passes"])
            answers = record.get("answers")
            if len(record) == 3 and answers and len(answers) == 1:  # a fast path for most records
                credits, gaps = _credits_and_gaps(passes, 0, 0)
                answers = (answers[0],) * len(passes)
            else:
                missed, invented = record.get("missed", 0), record.get("invented", 0)
                credits, gaps = _credits_and_gaps(passes, missed, invented)
                answers = None if answers is None else _answers(record)
            paths = _paths(record) if "paths" in record else ()
            self.rows[name].append((case_id, record["expected"], answers, credits, gaps, (), paths))
        for name, runs in line.get("unlabelled", {}).items():
            self.unlabelled[name][case_id] = tuple(map(int, runs))

    def lock(self, is_unfinished: bool) -> Lock:
        tables = {n: FieldTable.of(rows, self.unlabelled[n]) for n, rows in self.rows.items()}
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
def _credits_and_gaps(
    passes: tuple[Any, ...], missed: int | None, invented: int | None
) -> tuple[Credits, tuple[Gap | None, ...] | None]:
    """Each run's credit and gap. The lock only counts the gaps, so their order means nothing."""
    credits = tuple(map(_credit, passes))
    others = len(credits) - (missed or 0) - (invented or 0)
    if not credits or min(missed or 0, invented or 0, others) < 0:
        raise ValueError(passes)
    if missed is None or invented is None:
        return credits, None
    counts: dict[Gap | None, int] = {"missed": missed, "invented": invented, None: others}
    return credits, tuple(Counter(counts).elements())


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
    """Each run's answer, from a record that keeps them."""
    distinct = [_as_cells(answer, record.get("cell")) for answer in record["answers"]]
    runs = record.get("runs") or [0] * len(record["passes"])
    if len(runs) != len(record["passes"]) or ("runs" not in record and len(distinct) != 1):
        raise ValueError(runs)
    by_run_entry = dict(enumerate(distinct)) | _ABSENT
    return tuple(by_run_entry[run] for run in runs)


def _as_cells(value: Any, kind: _CellKind) -> Any:
    """A stored answer, with the texts that were a table's cells made cells again."""
    if kind and isinstance(value, list):
        return [_as_cells(inner, kind) for inner in value]
    if isinstance(kind, dict) and isinstance(value, dict):
        return {key: _as_cells(inner, kind.get(key)) for key, inner in value.items()}
    return _CELLS[kind](value) if isinstance(kind, str) and isinstance(value, str) else value
