"""A field's matrix and histogram. Each case counts once, by its worst run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gate.reports.page.model import BINS, Cell

_MOST_ROWS, _MOST_COLUMNS = 24, 30
_EASY_TO_SCAN = 8


class MixUp(NamedTuple):
    """How often one class was answered as another, and in how many cases that broke."""

    wanted: str
    got: str
    cases: int
    broke: int


@dataclass(frozen=True)
class Matrix:
    """A confusion matrix."""

    wanted: Counter[str]  # the cases of each row
    got: list[str]
    counts: Counter[tuple[str, str]]
    mix_ups: list[MixUp]

    @property
    def fits_a_grid(self) -> bool:
        return len(self.wanted) <= _MOST_ROWS and len(self.got) <= _MOST_COLUMNS

    @property
    def needs_a_list(self) -> bool:
        return bool(self.mix_ups) and len(self.got) > _EASY_TO_SCAN


class Bar(NamedTuple):
    """The cases whose scores lie in one range."""

    low: float
    high: float
    passing: int
    failing: int

    @property
    def cases(self) -> int:
        return self.passing + self.failing


def matrix(cells: Sequence[Cell]) -> Matrix | None:
    """A field's confusion matrix. None if it has no classes."""
    if not (counts := Counter(cell["pair"] for cell in cells if "pair" in cell)):
        return None
    broke = Counter(cell.get("pair") for cell in cells if "broke" in cell["states"])
    wanted = Counter(sorted(label for label, _ in counts.elements()))
    others = sorted({got for _, got in counts} - wanted.keys())
    mix_ups = [MixUp(a, b, n, broke[a, b]) for (a, b), n in counts.items() if a != b]
    mix_ups.sort(key=lambda mix_up: (-mix_up.broke, -mix_up.cases, mix_up.wanted))
    return Matrix(wanted, [*wanted, *others], counts, mix_ups)


def histogram(cells: Sequence[Cell]) -> list[Bar]:
    """A histogram of the last check's scores. Empty if it gives none."""
    counts = Counter(
        (cell["bin"], cell["answers"][cell["worst"]]["outcome"]) for cell in cells if "bin" in cell
    )
    if not counts:
        return []
    return [
        Bar(n / BINS, (n + 1) / BINS, counts[n, "passed"], counts[n, "failed"]) for n in range(BINS)
    ]
