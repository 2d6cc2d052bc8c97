"""The `rouge` grader: word overlap with the nearest reference.

On ASCII text the scores equal those of the `rouge-score` package without stemming, except that a
one-word text scores 1 against itself under ROUGE-2. That package drops other letters. Here they are
kept, and in scripts without spaces each letter counts as a word.
"""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator
from rapidfuzz.distance import LCSseq

from gate.core.grades import Grade
from gate.core.options import Share
from gate.core.values import as_text, score_text
from gate.graders.base import Context, scored
from gate.graders.text import Answer, TextGrader
from gate.normalize.highlight import Contrast, unshared_words
from gate.normalize.words import words

Variant = Annotated[Literal["1", "2", "L"], BeforeValidator(lambda value: str(value).upper())]


class Rouge(TextGrader):
    variant: Variant = "1"
    threshold: Share = 0.5

    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]:
        grades = []
        for text, references, _ in answers:
            best = max(rouge(text, reference, self.variant) for reference in references)
            shown = score_text(float(best), self.threshold, 3)
            reason = f"ROUGE-{self.variant} is {shown}, below {self.threshold}"
            grades.append(scored(best, self.threshold, reason))
        return grades

    def contrast(self, answer: Any, actual: Any) -> Contrast:
        return unshared_words(as_text(answer), as_text(actual))


def rouge(text: str, reference: str, variant: str = "1") -> Fraction:
    """The word overlap of two texts, as ROUGE F1 (Lin, 2004)."""
    if text == reference:
        return Fraction(1)
    got, wanted = words(text), words(reference)
    if got and got == wanted:  # one word has no bigram, yet is a perfect match for itself
        return Fraction(1)
    if variant == "L":
        shared = LCSseq.similarity(got, wanted)
        total = len(got) + len(wanted)
    else:
        in_text, in_reference = _ngrams(got, int(variant)), _ngrams(wanted, int(variant))
        shared = (in_text & in_reference).total()
        total = in_text.total() + in_reference.total()
    return Fraction(2 * shared, total or 1)


def _ngrams(tokens: list[str], size: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(tokens[start:] for start in range(size)), strict=False))
