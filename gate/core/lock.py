"""What the baseline run measured, case by case."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

from gate.core.answers import Answers
from gate.core.cases import Case
from gate.core.grades import Credit
from gate.core.inputs import input_hash
from gate.core.values import MISSING, digest

_PRIVATE = "~"


class Signature(NamedTuple):
    """One check as it was recorded: every setting in force, and those the user wrote."""

    settings: dict[str, Any]
    stated: dict[str, Any]


class FieldRecord(NamedTuple):
    expected: str  # the label's hash
    passes: list[Credit]
    answers: Answers | None = None
    # How many runs missed a value, or invented one. None if an old lock does not say.
    missed: int | None = 0
    invented: int | None = 0


class CaseRecord(NamedTuple):
    input: str
    critical: bool
    fields: dict[str, FieldRecord]
    tags: tuple[str, ...] | None = None  # format 1 held none
    # For each field that the case has no label for: 1 for each run that gave an answer, else 0.
    unlabelled: Mapping[str, list[int]] = {}


@dataclass(frozen=True)
class Lock:
    signatures: dict[str, list[Signature]] = field(default_factory=dict)
    cases: dict[str, CaseRecord] = field(default_factory=dict)
    # What `gate baseline` wrote into the thresholds file. Any other figure there was typed.
    baselines: dict[str, float] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # each `from` that gave kept answers
    other_keys: list[str] | None = None  # the outputs' keys that no field reads
    is_unfinished: bool = False  # the baselines that go with it may not have been written

    @property
    def has_answers(self) -> bool:
        return any(each.answers for case in self.cases.values() for each in case.fields.values())

    @property
    def repeats(self) -> int:
        runs = (len(each.passes) for case in self.cases.values() for each in case.fields.values())
        return max(runs, default=0)

    def passes(self, name: str) -> Mapping[str, list[Credit]]:
        """Each case's credits for a field, one per repeat."""
        return self._columns.get(name, {})

    @cached_property
    def _columns(self) -> dict[str, dict[str, list[Credit]]]:
        columns: dict[str, dict[str, list[Credit]]] = defaultdict(dict)
        for case_id, case in self.cases.items():
            for name, record in case.fields.items():
                columns[name][case_id] = record.passes
        return columns


def private_hash(case: Case, value: Any) -> str:
    """A hash that only someone who has the case's input can test a guess against."""
    return _PRIVATE + digest([case.id, case.input, [file.sha256 for file in case.files], value])


def is_hash_of(recorded: str, case: Case, value: Any) -> bool:
    """Whether a lock's hash, plain or private, is that of this label."""
    if value is MISSING:
        return False
    return recorded == (private_hash(case, value) if recorded[:1] == _PRIVATE else digest(value))


def plain_tags(record: CaseRecord, case: Case, also: Iterable[str]) -> tuple[str, ...]:
    """A record's tags. A private one is named if it is one of the case's, or of `also`."""
    names = {private_hash(case, tag): tag for tag in (*case.tags, *also)}
    return tuple(names.get(tag, tag) for tag in record.tags or ())


def mean(credits: list[Credit]) -> Credit:
    return credits[0] if len(credits) == 1 else Fraction(sum(credits), len(credits))


def pin(cases: Iterable[Case]) -> str:
    """The eval set's hash. Row order, line ends and ignored keys do not enter it."""
    rows = [
        (
            c.id,
            c.input,
            c.expected,
            sorted(c.tags),
            c.critical,
            *([input_hash(c)] if c.files else ()),
        )
        for c in cases
    ]
    return digest(sorted(rows, key=itemgetter(0)), 64)
