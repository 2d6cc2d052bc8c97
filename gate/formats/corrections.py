"""The corrections that the HTML report saves for `gate accept`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import StrictBool, TypeAdapter, ValidationError

from gate.core.errors import GateError
from gate.runtime.disk import read_text


@dataclass(frozen=True)
class Correction:
    """A field of a case, and the answer or label that a person marked as right for it."""

    id: str
    field: str
    answers: list[Any]  # of each run that gave one
    accept: Any  # the answer that is right, or if `typed`, the label as a table's cell spells it
    typed: StrictBool


@dataclass
class _Stored:
    format: Literal[1]
    eval_set_sha256: str
    corrections: list[Correction]


def read_corrections(path: Path, pin: str) -> list[Correction]:
    """The file's corrections. Refuses those made for an eval set with another pin."""
    try:
        stored = TypeAdapter(_Stored).validate_json(read_text(path))
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its start"
        raise GateError(
            f"is not a file of corrections from the HTML report (see {where}). Save them again, "
            "or for a result of `gate check`, write --result FILE --case ID.",
            path,
        ) from None
    if stored.eval_set_sha256 != pin:
        raise GateError(
            "was saved for another version of the eval set. Unless it has been accepted already, "
            "run `gate check --html report.html`, and mark the answers there.",
            path,
        )
    if not stored.corrections:
        raise GateError("holds no corrections. Mark an answer in the report, and save.", path)
    return stored.corrections
