"""The one way to say "could not judge"."""

import difflib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from gate.core.values import in_full

if TYPE_CHECKING:
    from os import PathLike


@dataclass(frozen=True, slots=True)
class Problem:
    """A cause and its remedy, and where to look."""

    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


class GateError(Exception):
    """Something that keeps the gate from judging. Commands exit 2 on it."""

    def __init__(
        self, message: str, file: "str | PathLike[str] | None" = None, line: int | None = None
    ) -> None:
        super().__init__(message)
        self.problems = [Problem(message, str(file) if file else None, line)]

    @classmethod
    def of(cls, problems: Iterable[Problem]) -> "GateError":
        """One error for several problems."""
        error = cls("")
        error.problems = list(problems)
        return error

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class CallFailed(Exception):
    """One call got no answer. It costs its case, and the run goes on."""


def describe(error: BaseException) -> str:
    """An exception's type and text, as in `KeyError: 'id'`."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def did_you_mean(word: str, choices: Collection[str]) -> str:
    """A sentence that names the closest choice, or lists them if none is close."""
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {short_list(sorted(choices), 20)}."


def short_list(names: Collection[str], most: int = 5) -> str:
    """The first names and a count of the rest, as in `a, b and 7 more`."""
    if len(names) <= most or in_full.get():
        return ", ".join(names)
    return f"{', '.join(islice(names, most))} and {len(names) - most} more"


def count(number: int, noun: str) -> str:
    """A number with its noun, as in `1 case` and `1,200 cases`."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
