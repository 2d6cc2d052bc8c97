"""How answers were graded."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, TypeAlias

# What one answer adds to its field's accuracy: 0 or 1, or a fraction under partial credit.
Credit: TypeAlias = int | Fraction
# Missed: the label has a value and the answer has none. Invented: the reverse.
Gap: TypeAlias = Literal["missed", "invented"]
# The accuracy of each path of a document that is not wholly right, by the path's hash.
PathScores: TypeAlias = dict[str, float]


@dataclass(frozen=True, slots=True)
class RecordCounts:
    """Counts of records, and by subfield of the values that were expected and correct."""

    right: int
    wrong: int
    missing: int
    extra: int
    expected: dict[str, int] = field(default_factory=dict)
    correct: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Members:
    """How many members of a list, or leaves of a document, were right, expected and given."""

    right: int
    expected: int
    given: int

    @property
    def precision(self) -> float:
        """The share of given members that are right; 0 if some were expected and none given."""
        return self.right / self.given if self.given else float(not self.expected)

    @property
    def recall(self) -> float:
        return self.right / self.expected if self.expected else 1.0

    @property
    def f1(self) -> float:
        both = self.expected + self.given
        return 2 * self.right / both if both else 1.0


@dataclass(frozen=True, slots=True)
class LeafCounts:
    """How many of a document's values were right, wrong, missed and invented."""

    right: int = 0
    wrong: int = 0
    missed: int = 0
    invented: int = 0

    @property
    def total(self) -> int:
        return self.right + self.wrong + self.missed + self.invented

    @property
    def accuracy(self) -> Fraction:
        return Fraction(self.right, self.total) if self.total else Fraction(1)


@dataclass(frozen=True, slots=True)
class RecordPairs:
    """Which records were paired, by their positions. The others are missing or extra."""

    answer: int  # which of the acceptable lists
    pairs: list[tuple[int, int, list[str]]]  # expected, actual, and the subfields that are wrong


@dataclass(frozen=True, slots=True)
class Fault:
    """What is wrong with free text. An omission's clause is the reference's that it leaves out."""

    kind: Literal["invention", "contradiction", "omission"]
    clause: str
    nearest: str  # the input's sentence that is most like the clause; empty without an input


@dataclass(frozen=True, slots=True)
class Grade:
    """The grade of one field of one answer. `score` is None if it could not be graded."""

    passed: bool
    score: float | None
    reason: str = ""
    partial: Fraction | None = None
    check: int = 0  # which of the field's checks gave the score
    records: RecordCounts | None = None
    paired: RecordPairs | None = None  # unless every record is right
    fault: Fault | None = None
    gap: Gap | None = None
    members: Members | None = None
    leaves: dict[str, LeafCounts] | None = None  # of a document, by path
    faulty_paths: PathScores | None = None

    @property
    def credit(self) -> Credit:
        return int(self.passed) if self.partial is None else self.partial


def path_below(path: str, key: str) -> str:
    """The path of a key inside a document. That of the whole document is `.`."""
    return key if path == "." else f"{path}.{key}"


def total_leaves(counts: Iterable[LeafCounts]) -> LeafCounts:
    rows = ((leaves.right, leaves.wrong, leaves.missed, leaves.invented) for leaves in counts)
    return LeafCounts(*map(sum, zip(*rows, strict=True)))
