"""Word overlap between two texts: ROUGE F1 (Lin, 2004)."""

from collections import Counter
from fractions import Fraction

from gate.normalize.words import words


def rouge(text: str, reference: str, variant: str = "1") -> Fraction:
    if text == reference:
        return Fraction(1)
    got, wanted = words(text), words(reference)
    if got and got == wanted:  # one word has no bigram, yet is a perfect match for itself
        return Fraction(1)
    if variant == "L":
        shared, total = common_subsequence(got, wanted), len(got) + len(wanted)
    else:
        ours, theirs = (_ngrams(each, int(variant)) for each in (got, wanted))
        shared, total = (ours & theirs).total(), ours.total() + theirs.total()
    return Fraction(2 * shared, total or 1)


def _ngrams(tokens: list[str], size: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(tokens[start:] for start in range(size)), strict=False))


def common_subsequence(first: list[str], second: list[str]) -> int:
    """Length of the longest one, with a row of the usual table held in the bits of an integer."""
    positions: dict[str, int] = {}
    for index, token in enumerate(first):
        positions[token] = positions.get(token, 0) | 1 << index
    row = full = (1 << len(first)) - 1
    for token in second:
        matched = row & positions.get(token, 0)
        row = ((row + matched) | (row - matched)) & full
    return len(first) - row.bit_count()
