"""The cases put to a system, and what it answered."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gate.core.values import MISSING, lookup


class Implied(str):
    """What a case expects of a field whose graders need no label."""


# What every case expects of a field that stands for the whole output.
VALID = Implied("valid")
SUPPORTED = Implied("whatever the input supports")


class Attachment(NamedTuple):
    """An image or a PDF, under the name that an input gives it."""

    name: str
    sha256: str
    path: str = ""  # none for a file of another commit


class Case(NamedTuple):
    id: str
    input: Any
    expected: dict[str, Any]
    tags: tuple[str, ...] = ()
    critical: bool = False
    line: int | None = None
    remarks: tuple[str, ...] = ()  # on keys of its row that are nearly ours
    files: tuple[Attachment, ...] = ()
    other_columns: tuple[str, ...] = ()  # filled in its flat row, and neither ours nor graded

    def as_row(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "input": self.input,
            "expected": self.expected,
            "tags": sorted(self.tags),
            "critical": self.critical,
        }


class Output(NamedTuple):
    """One call's answer, or its error."""

    id: str
    repeat: int = 0
    output: Any = MISSING
    error: str | None = None
    latency_ms: float | None = None
    cost: float | None = None
    unmasked: Any = MISSING  # the answer, if `output` hides a secret in it; for grading only


class Stamp(NamedTuple):
    """The system that answered: hashes of its settings, its URL's variables and its files."""

    system_hash: str
    url_hashes: dict[str, str]
    file_hashes: Mapping[str, str | None] = {}


class Place(NamedTuple):
    """Where an output holds a field."""

    path: str
    missing_is_null: bool = False
    blanks_match: bool = False  # whether any blank or missing answer meets a blank label

    def read(self, answer: Any) -> Any:
        value = lookup(answer, self.path)
        return None if value is MISSING and self.missing_is_null else value


class Outputs(NamedTuple):
    """Each case has at least one output, and not all need have as many."""

    by_case: Mapping[str, Sequence[Output]]
    unknown_ids: Sequence[str] = ()
    stamp: Stamp | None = None
    warnings: Sequence[str] = ()
    reruns: Mapping[str, Sequence[Output]] | None = None  # None unless made under `confirm`
    places: Mapping[str, Place] = {}  # by field; without one, a field is under its own name
