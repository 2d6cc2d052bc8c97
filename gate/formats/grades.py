"""The file of `gate grade`: a header that says what was graded and how, then a result a line."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from gate.core.cases import Stamp
from gate.core.errors import GateError
from gate.core.grades import GradedCase
from gate.formats.runs import RunRow, as_rows, from_rows, with_rows
from gate.runtime.disk import read_text, write_atomic


@dataclass(kw_only=True)
class Header:
    format: Literal[1]
    shard: str
    eval_set_sha256: str
    graders: dict[str, list[dict[str, Any]]]
    repeats: list[int]
    unknown_ids: list[str]
    stamp: Stamp | None = None
    reruns: int | None = None  # how many of the rows are reruns; None without `confirm`


def write_grades(path: Path, header: Header, cases: Sequence[GradedCase]) -> None:
    rows = map(TypeAdapter(RunRow).dump_json, chain(as_rows(cases), as_rows(cases, "reruns")))
    lines = chain([TypeAdapter(Header).dump_json(header)], rows)
    write_atomic(path, (line + b"\n" for line in lines))


def read_grades(path: Path) -> tuple[Header, list[GradedCase]]:
    first, *rest = read_text(path).strip().split("\n")
    try:
        header = TypeAdapter(Header).validate_json(first)
        rows = list(map(TypeAdapter(RunRow).validate_json, rest))
        reruns = [row for row in rows if row.repeat] if header.reruns is not None else []
        if len(reruns) != (header.reruns or 0):
            raise ValueError(path)
        cases = from_rows(row for row in rows if not (reruns and row.repeat))
        cases = with_rows(cases, "reruns", reruns)
    except ValueError:
        message = "is not a whole file from this version of `gate grade`. Grade that shard again."
        raise GateError(message, path) from None
    if any([run.repeat for run in case.runs] != header.repeats for case in cases):
        raise GateError("lacks or repeats some of its cases. Grade it again.", path)
    return header, cases
