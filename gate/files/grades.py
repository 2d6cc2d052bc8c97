"""The file of `gate grade`: a header that says what was graded and how, then a result a line."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from gate.data import CaseResult
from gate.errors import GateError
from gate.files.disk import read_text, write_atomic


@dataclass(kw_only=True)
class Header:
    format: Literal[1]
    shard: str
    eval_set_sha256: str
    graders: dict[str, list[dict[str, Any]]]
    repeats: list[int]
    unknown_ids: list[str]


def write_grades(path: Path, header: Header, results: Sequence[CaseResult]) -> None:
    rows = map(TypeAdapter(CaseResult).dump_json, results)
    write_atomic(path, b"\n".join([TypeAdapter(Header).dump_json(header), *rows, b""]))


def read_grades(path: Path) -> tuple[Header, list[CaseResult]]:
    first, *rest = read_text(path).strip().split("\n")
    read_result = TypeAdapter(CaseResult).validate_json
    try:
        return TypeAdapter(Header).validate_json(first), list(map(read_result, rest))
    except ValidationError:
        message = "is not a whole file from this version of `gate grade`. Grade that shard again."
        raise GateError(message, path) from None
