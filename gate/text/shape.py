"""Answers that hold the right words and say nothing, which entailment models wave through."""

import re
from itertools import groupby

from gate.text.overlap import common_subsequence
from gate.text.words import FUNCTION_WORDS, words

_SEPARATOR = re.compile(r"[,;](?!\d)|[|/\n•·]|\band\b")


def is_word_list(text: str) -> bool:
    """Mostly a run of one- and two-word items, or many words with no grammar between them."""
    tokens = words(text)
    items = [item for item in map(words, _SEPARATOR.split(text)) if item]
    for is_short, run in groupby(items, key=lambda item: len(item) <= 2):
        sizes = [len(item) for item in run]
        if is_short and len(sizes) >= 4 and sum(sizes) >= 0.4 * len(tokens):
            return True
    # A terse sentence can do without small words, but then it has a capital or a full stop.
    is_bare = not re.search(r"[.,:;!?]", text) and len(text.split()) >= (
        8 if text[:1].isupper() else 6
    )
    return is_bare and text.isascii() and FUNCTION_WORDS.isdisjoint(tokens)


def is_pasted(answer: str, source: str, references: list[str]) -> bool:
    """The answer repeats nearly all of the input, and no reference comes close to doing so."""
    theirs = words(source)

    def share(text: str) -> float:
        ours = words(text)
        return common_subsequence(ours, theirs) / len(theirs) if 2 * len(ours) > len(theirs) else 0

    # An honest summary of a one-line input may well contain it.
    is_copy = share(answer) >= 0.9 if len(theirs) >= 15 else words(answer) == theirs
    return bool(theirs) and is_copy and all(share(reference) < 0.8 for reference in references)
