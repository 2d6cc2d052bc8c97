"""Answers that hold the right words and say nothing, which entailment models wave through."""

import re
from collections.abc import Iterator
from itertools import groupby

from gate.graders.summary.overlap import common_subsequence
from gate.normalize.words import FUNCTION_WORDS, words

_SEPARATOR = re.compile(r"[,;/](?!\d)|[|\n•·]|\b(?:and|or)\b")


def _lists(text: str) -> Iterator[list[list[str]]]:
    """Each run of one- and two-word items."""
    items = [item for item in map(words, _SEPARATOR.split(text)) if item]
    return (list(run) for short, run in groupby(items, key=lambda item: len(item) <= 2) if short)


def is_word_list(text: str, source: str = "") -> bool:
    """Mostly a run of short items that the source does not list, or words with no grammar."""
    tokens = words(text)
    fewest = 5 if {"and", "or"} & set(tokens) else 4
    for run in _lists(text):
        if len(run) >= fewest and sum(map(len, run)) >= 0.4 * len(tokens):
            listed = {
                w for other in _lists(source) if len(other) > 1 for item in other for w in item
            }
            if 2 * sum(item[-1] in listed or item[-1].isdigit() for item in run) <= len(run):
                return True
    # A terse sentence can do without small words, but then it has a capital or punctuation.
    fewest = 8 if text[:1].isupper() else 6
    is_bare = not re.search(r"[.,:;!?]", text.rstrip(". ")) and len(text.split()) >= fewest
    is_sentence = text[:1].isupper() and text.rstrip().endswith(".")
    may_be_english = all(map(str.isascii, tokens))
    return is_bare and not is_sentence and may_be_english and FUNCTION_WORDS.isdisjoint(tokens)


def is_keywords(text: str, source: str = "") -> bool:
    """A word list that is not a list of problems, such as "late parcel, crushed box"."""
    items = [item for run in _lists(text) for item in run]
    return is_word_list(text, source) and 2 * sum(len(item) == 1 for item in items) >= len(items)


def is_pasted(answer: str, source: str, references: list[str]) -> bool:
    """The answer repeats nearly all of the input, and no reference comes close to doing so."""
    theirs = words(source)

    def share(text: str) -> float:
        ours = words(text)
        return common_subsequence(ours, theirs) / len(theirs) if 2 * len(ours) > len(theirs) else 0

    # An honest summary of a one-line input may well contain it.
    is_copy = share(answer) >= 0.9 if len(theirs) >= 15 else words(answer) == theirs
    return bool(theirs) and is_copy and all(share(reference) < 0.8 for reference in references)
