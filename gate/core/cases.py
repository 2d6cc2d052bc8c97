"""The cases put to a system, what it answered, and how cases are split into shards."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gate.core.errors import GateError, short_list
from gate.core.values import MISSING, digest

WHOLE_OUTPUT = "."
TOOL_CALLS = "tool_calls"
MEDIA_TYPES = {
    "gif": "image/gif",
    "jpeg": "image/jpeg",
    "jpg": "image/jpeg",
    "pdf": "application/pdf",
    "png": "image/png",
    "webp": "image/webp",
    "bmp": "image/bmp",
    "heic": "image/heic",
    "tif": "image/tiff",
    "tiff": "image/tiff",
}
_ENDINGS = tuple(f".{ending}" for ending in MEDIA_TYPES)


class Implied(str):
    """What a case expects of a field whose graders need no label."""


# What every case expects of a field that stands for the whole output.
VALID = Implied("valid")
SUPPORTED = Implied("whatever the input supports")


class Attachment(NamedTuple):
    """An image or a PDF, under the name that an input gives it."""

    name: str
    sha256: str
    path: str = ""  # empty for a file of another commit


class Case(NamedTuple):
    """One row of the eval set: an input, and the label of each field."""

    id: str
    input: Any
    expected: dict[str, Any]
    tags: tuple[str, ...] = ()
    critical: bool = False
    line: int | None = None
    remarks: tuple[str, ...] = ()  # warnings about keys of its row that look misspelled
    files: tuple[Attachment, ...] = ()
    other_columns: tuple[str, ...] = ()  # those of its row that are neither read nor graded
    bare_fields: tuple[str, ...] = ()  # the fields whose label is its row's whole `expected`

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
    """Where an output holds a field: at a dotted path, or as the WHOLE_OUTPUT."""

    path: str
    missing_is_null: bool = False
    blanks_match: bool = False  # whether any blank or missing answer meets a blank label
    may_be_bare: bool = False  # whether an output that is no object is itself the answer
    in_tool_calls: bool = False  # whether the path starts at a chat reply's TOOL_CALLS
    skips_unlabelled: bool = False  # whether the field has `unlabelled: skip`

    @property
    def needs_object(self) -> bool:
        return not (self.path == WHOLE_OUTPUT or self.may_be_bare or self.in_tool_calls)


class KeptAnswer(dict[str, Any]):
    """Stands for an output of which one answer was kept: that answer, under its place's path."""


class Outputs(NamedTuple):
    """A system's outputs by case. Each case has at least one, and not all need have as many."""

    by_case: Mapping[str, Sequence[Output]]
    unknown_ids: Sequence[str] = ()
    stamp: Stamp | None = None
    warnings: Sequence[str] = ()
    reruns: Mapping[str, Sequence[Output]] | None = None  # None unless `gate run` could make any
    shards: int = 1


def file_names(value: Any, key: str = "input") -> Iterator[tuple[str, str]]:
    """Each text that is spelled like the path of an image or a PDF, after the key that holds it."""
    if isinstance(value, str):
        if value[-5:].lower().endswith(_ENDINGS) and "://" not in value and value.isprintable():
            yield key, value
    elif isinstance(value, list):
        for inner in value:
            yield from file_names(inner, key)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from file_names(inner, f"{key}.{name}")


def input_hash(case: Case) -> str:
    """The hash of a case's input as written, and after a `+` that of its files' content."""
    if not case.files:
        return digest(case.input)
    return f"{digest(case.input)}+{digest({file.name: file.sha256 for file in case.files})}"


def has_input(case: Case, recorded: Any) -> bool:
    """Whether a recorded hash is that of the case's input. It may have been taken without files."""
    return bool(recorded == input_hash(case) or (case.files and recorded == digest(case.input)))


def shown_input(case: Case) -> Any:
    """The input with its files' hashes, so that a replaced file shows as a difference."""
    return [case.input, *(file.sha256[:16] for file in case.files)] if case.files else case.input


def covers_files(recorded: str) -> bool:
    """Whether a recorded input hash includes the content of the input's files."""
    return "+" in recorded


def differs_only_in_files(case: Case, recorded: str) -> bool:
    return recorded.startswith(f"{digest(case.input)}+") and recorded != input_hash(case)


class Shard(NamedTuple):
    """One of the equal parts into which the cases are split."""

    number: int  # from 1
    of: int

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def pick(self, cases: Mapping[str, Case]) -> dict[str, Case]:
        """This shard's cases. They are dealt by sorted id, so the order of rows does not matter."""
        if self.of > len(cases):
            raise GateError(f"{len(cases)} cases cannot fill {self.of} shards. Use fewer shards.")
        if self.of == 1:
            return dict(cases)
        return {case_id: cases[case_id] for case_id in sorted(cases)[self.number - 1 :: self.of]}


UNSHARDED = Shard(1, 1)


def parse_shard(text: str) -> Shard:
    match = re.fullmatch(r"([0-9]{1,5})/([0-9]{1,5})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise GateError(f'"{text}" is not a shard. Write I/N, with I from 1 to N, like 2/4.')
    return Shard(int(match[1]), int(match[2]))


def require_all_shards(shards: Sequence[Shard]) -> None:
    """Raise GateError unless these are all the shards of one run, each once."""
    sizes = sorted({shard.of for shard in shards})
    if len(sizes) > 1:
        message = f"the files are shards of {sizes[0]} and of {sizes[1]}. Use those of one run."
        raise GateError(message)
    if doubled := [str(shard) for shard, times in Counter(shards).items() if times > 1]:
        raise GateError(f"shard {short_list(doubled)} is given twice. Pass each once.")
    expected = (Shard(n + 1, size) for size in sizes for n in range(size))
    if missing := [str(shard) for shard in expected if shard not in shards]:
        raise GateError(f"shard {short_list(missing)} is missing. Check that its job finished.")
