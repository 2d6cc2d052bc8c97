"""The answers that the lock keeps for one field of one case."""

from collections.abc import Hashable, Sequence
from typing import Any, Final, NamedTuple, TypeAlias

from gate.core.cells import Cell, NumberCell
from gate.core.values import MISSING, identity

UNREADABLE: Final = object()  # the output was no JSON object
_ABSENT: Final = {"missing": MISSING, "unreadable": UNREADABLE}
_CELLS: Final = {"number": NumberCell, "text": Cell}
CellKind: TypeAlias = "str | dict[str, CellKind] | None"


class Answers(NamedTuple):
    distinct: list[Any]
    # Each run's place in `distinct`, or why it has none. None if all runs gave the one answer.
    runs: list[int | str] | None = None
    # Set if they were a table's cells, whose type only a label can tell. For objects, by key.
    cell: CellKind = None

    @classmethod
    def of(cls, given: Sequence[Any]) -> "Answers":
        places: dict[Hashable, int] = {}
        distinct: list[Any] = []
        runs: list[int | str] = []
        for value in given:
            if value is MISSING or value is UNREADABLE:
                runs.append("missing" if value is MISSING else "unreadable")
                continue
            if (key := identity(value)) not in places:
                places[key] = len(distinct)
                distinct.append(value)
            runs.append(places[key])
        return cls(distinct, None if set(runs) == {0} else runs, _cell_kind(distinct))

    def by_run(self, total: int) -> list[Any]:
        """MISSING or UNREADABLE stands for a run that had none."""
        distinct = [_as_cells(value, self.cell) for value in self.distinct]
        runs = self.runs or [0] * total
        return [_ABSENT[run] if isinstance(run, str) else distinct[run] for run in runs]

    def fits(self, total: int) -> bool:
        """Whether these can be the answers of so many runs."""
        if type(self.distinct) is not list or not _is_kind(self.cell):
            return False
        if self.runs is None:
            return len(self.distinct) == 1
        known = (*range(len(self.distinct)), *_ABSENT)
        return len(self.runs) == total and all(run in known for run in self.runs)


def _cell_kind(values: Sequence[Any]) -> CellKind:
    parts = [part for each in values for part in (each if type(each) is list else [each])]
    for name, kind in _CELLS.items():
        if any(type(part) is kind for part in parts):
            return name
    objects = [part for part in parts if isinstance(part, dict)]
    keys = dict.fromkeys(key for each in objects for key in each)
    kinds = {key: _cell_kind([each[key] for each in objects if key in each]) for key in keys}
    return {key: kind for key, kind in kinds.items() if kind} or None


def _as_cells(value: Any, kind: CellKind) -> Any:
    if kind and isinstance(value, list):
        return [_as_cells(inner, kind) for inner in value]
    if isinstance(kind, dict) and isinstance(value, dict):
        return {key: _as_cells(inner, kind.get(key)) for key, inner in value.items()}
    return _CELLS[kind](value) if isinstance(kind, str) and isinstance(value, str) else value


def _is_kind(kind: Any) -> bool:
    return all(map(_is_kind, kind.values())) if isinstance(kind, dict) else kind in (None, *_CELLS)
