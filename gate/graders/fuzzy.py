"""The `fuzzy` grader: short texts that may differ by a few characters."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from rapidfuzz.distance import Levenshtein

from gate.core.grades import Grade
from gate.core.options import Share
from gate.core.values import as_fraction, show
from gate.graders.base import (
    PASS,
    Context,
    Credits,
    Grader,
    Item,
    fail,
    mismatch,
    not_blank,
    scored,
)
from gate.graders.exact import UnreadableLabel, are_equal_as_typed, holds_cell
from gate.normalize import normalizers as normalize

if TYPE_CHECKING:
    from gate.normalize.highlight import Contrast

_NUMBER = re.compile(r"(?:(?<!\d)-)?\d+")
# The digits that a scanner takes for letters, and letters for.
_MISREAD = {"0": "odq", "1": "il", "2": "z", "5": "s", "6": "bg", "7": "t", "8": "b", "9": "gq"}


class Fuzzy(Grader):
    normalize: Literal["email", "text", "alnum"] | None = None
    threshold: Share = 0.9

    @property
    def version(self) -> int:
        return 2

    def validate_expected(self, expected: Any) -> None:
        for answer in not_blank(self.acceptable(expected)):
            if not isinstance(answer, str):
                raise UnreadableLabel(f"{show(answer)} is not text, which `fuzzy` compares")

    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        return [self._grade(item.actual, item.expected) for item in items]

    def credits(self, answers: Sequence[list[Any]], actual: Sequence[Any]) -> Credits | None:
        """Whether each actual value passes against each list of acceptable answers, all at once."""
        labels = [label for accepted in answers for label in accepted]
        if any(type(label) is not str for label in labels) or holds_cell(list(actual)):
            return None  # these may match as typed
        import numpy as np
        from rapidfuzz.process import cdist

        rows = [row for row, accepted in enumerate(answers) for _ in accepted]
        columns = [column for column, value in enumerate(actual) if isinstance(value, str)]
        wanted = list(map(self._spelling, labels))
        got = [self._spelling(actual[column]) for column in columns]
        earned = np.zeros((len(answers), len(actual)), bool)
        if wanted and got:
            # Whole numbers of edits, so that rounding cannot disagree with `grade`.
            spare = 1 - as_fraction(self.threshold)
            allowed = np.maximum.outer(
                [int(spare * len(text)) for text in wanted],
                [int(spare * len(text)) for text in got],
            )
            edits = cdist(wanted, got, scorer=Levenshtein.distance, score_cutoff=int(allowed.max()))
            for label_at, got_at in np.argwhere(edits <= allowed).tolist():
                if not self.threshold or _have_same_numbers(
                    labels[label_at], actual[columns[got_at]]
                ):
                    earned[rows[label_at], columns[got_at]] = True
        return Credits(earned, np.ones_like(earned))

    def contrast(self, answer: Any, actual: Any) -> "Contrast":
        from gate.normalize.highlight import differing_words

        return differing_words(answer, actual, self.normalize)

    def forgiving_options(self, answer: Any, actual: Any) -> str | None:
        if not isinstance(actual, str):
            return None
        for name in ("text", "alnum"):
            if self.model_copy(update={"normalize": name})._grade(actual, answer).passed:
                return f"normalize: {name}"
        return None

    def _spelling(self, value: str) -> str:
        return normalize.OF_TEXT[self.normalize](value) if self.normalize else value

    def _grade(self, actual: Any, expected: Any) -> Grade:
        labels = not_blank(self.acceptable(expected))
        if any(are_equal_as_typed(label, actual) for label in labels):
            return PASS
        texts = [label for label in labels if isinstance(label, str)]
        if not texts:
            return fail(mismatch(actual, labels))
        if not isinstance(actual, str):
            return fail(f"got {show(actual)}, wanted text")
        got = self._spelling(actual)
        likeness = {
            label: _likeness(got, self._spelling(label))
            for label in texts
            if _have_same_numbers(label, actual)
        }
        if not likeness:
            reason = f"{mismatch(actual, texts)} (their numbers differ)"
            return scored(Fraction(0), self.threshold, reason)
        nearest = max(likeness, key=likeness.__getitem__)
        shown = int(likeness[nearest] * 1000) / 1000  # rounded down, to stay below the threshold
        reason = f"{mismatch(actual, [nearest])} ({shown:g} alike, below {self.threshold:g})"
        return scored(likeness[nearest], self.threshold, reason)


def _have_same_numbers(label: str, actual: str) -> bool:
    """Whether they hold the same numbers in the same order, but for misreadings like `1O`."""
    wanted, numbers = _with_numbers(label)
    got, got_numbers = _with_numbers(actual)
    if numbers == got_numbers:
        return True
    mended = got
    for edit in Levenshtein.editops(wanted, got):
        if edit.tag == "replace":
            source, place = edit.src_pos, edit.dest_pos
            digit, letter = sorted((wanted[source], got[place]))
            if letter in _MISREAD.get(digit, ""):
                mended = mended[:place] + wanted[source] + mended[place + 1 :]
    return mended != got and numbers == _NUMBER.findall(mended)


@lru_cache(maxsize=4096)
def _with_numbers(text: str) -> tuple[str, list[str]]:
    """The text as `alnum` spells it, and the numbers in that."""
    spelled = normalize.alnum(text)
    return spelled, _NUMBER.findall(spelled)


def _likeness(first: str, second: str) -> Fraction:
    return 1 - Fraction(Levenshtein.distance(first, second), max(len(first), len(second), 1))
