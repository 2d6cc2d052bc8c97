"""The result as JSON."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from gate.data import Result
from gate.errors import GateError
from gate.files.disk import read_text


def read_result(path: Path) -> Result:
    try:
        return TypeAdapter(Result).validate_json(read_text(path))
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its start"
        if where == "format":
            raise GateError("is a result from a newer Fieldgate. Upgrade.", path) from None
        raise GateError(f"is not a result of `gate check --json` (see {where}).", path) from None


def format_result(result: Result) -> bytes:
    return TypeAdapter(Result).dump_json(result) + b"\n"
