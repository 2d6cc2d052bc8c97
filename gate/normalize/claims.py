"""Splitting an answer into claims, and finding the part of the input that bears on each."""

import heapq
import math
import re
import textwrap
from collections import Counter
from typing import Any

from gate.core.values import as_text
from gate.normalize.words import content_stems, stems

# Characters of evidence for one claim: about half of the default model's window.
PASSAGE_LENGTH = 1000
_SHORTLIST = 200
_SENTENCE_END = re.compile(
    r'(?<=[.!?])["\u201d)]?\s+(?=["\u201c(]?[^\Wa-z])|(?<=[\u3002\uff01\uff1f])|\n'
)
_ABBREVIATION = re.compile(
    r"\b(?:mrs?|ms|dr|prof|st|no|inc|ltd|vs|approx|e\.g|i\.e|[a-z])\.$", re.I
)
_PROSE = re.compile(r"[^\W\d]{2}[,.:!?]?\s+[^\W\d]|[^\x00-\u024f]{4}")
_SPEAKER = re.compile(r"(?:^|\n|\. )[A-Z][\w .'-]{0,24}: ")


def sentences(text: str) -> list[str]:
    found, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        if "\n" in end[0] or not _ABBREVIATION.search(
            text[max(start, end.start() - 10) : end.start()]
        ):
            found.append(text[start : end.end()].strip())
            start = end.end()
    found.append(text[start:].strip())
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def input_text(value: Any) -> str:
    """A case's input as lines that a model can read."""
    return "\n".join(f"{key}: {text}" if key else text for key, text in _lines(value, ""))


def has_prose(value: Any) -> bool:
    """False for an input of only ids, numbers, file names or links."""
    return any(_PROSE.search(text) for _, text in _lines(value, ""))


def _lines(value: Any, key: str) -> list[tuple[str, str]]:
    if isinstance(value, list):
        return [line for inner in value for line in _lines(inner, key)]
    if not isinstance(value, dict):
        return [] if value is None else [(key, as_text(value))]
    if isinstance(value.get("role"), str) and "content" in value:  # a chat message
        return _lines(value["content"], value["role"].capitalize())
    return [line for name, inner in value.items() for line in _lines(inner, name)]


class Source:
    """An input, ready to be searched. Each search costs one pass over it."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Without a speaker, the model does not connect "I" with "the customer".
        self.opening = "" if len(_SPEAKER.findall(text)) >= 2 else "A customer wrote: "
        self.units: list[str] = []
        if len(text) > PASSAGE_LENGTH:
            for sentence in sentences(text):
                is_long = len(sentence) > PASSAGE_LENGTH // 2
                self.units += (
                    textwrap.wrap(sentence, PASSAGE_LENGTH // 2) if is_long else [sentence]
                )
        self.unit_stems = list(map(stems, self.units))
        self.frequency = Counter(stem for unit in self.unit_stems for stem in unit)

    def evidence(self, claim: str) -> str:
        """What to check a claim against. Where searching a long input finds little, all of it."""
        wanted = content_stems(claim)
        is_reworded = 2 * len(wanted & self.frequency.keys()) < len(wanted)
        search_fails = is_reworded and len(self.text) > 4 * PASSAGE_LENGTH
        return self.opening + (self.text if search_fails else self.passage(claim))

    def passage(self, claim: str) -> str:
        """The whole input if it is short; else the sentences that best cover the claim's words."""
        if not self.units:
            return self.text
        weights = {
            stem: math.log(1 + len(self.units) / self.frequency[stem])
            for stem in stems(claim) & self.frequency.keys()
        }

        def worth(index: int) -> float:
            return round(math.fsum(weights[s] for s in self.unit_stems[index] & weights.keys()), 9)

        left = sorted(heapq.nlargest(_SHORTLIST, range(len(self.units)), key=worth))
        chosen, room = [], PASSAGE_LENGTH
        while left := [index for index in left if len(self.units[index]) < room]:
            best = max(left, key=worth)
            chosen.append(best)
            left.remove(best)
            room -= len(self.units[best]) + 1
            for stem in self.unit_stems[best] & weights.keys():
                weights[stem] *= 0.3  # the next sentence should cover other words
        return "\n".join(self.units[index] for index in sorted(chosen))
