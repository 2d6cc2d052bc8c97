"""An input as plain statements, and the few of them that bear on a clause."""

import heapq
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from gate.core.values import as_text
from gate.normalize.claims import sentences
from gate.normalize.words import content_stems

_LONGEST = 400
_SHORTLIST = 100
_MEANING = 0.08  # small: it picks among statements once the clause's words are covered
_ALWAYS_TRIED = 6
_LABEL = re.compile(r"(?:\[[^\]\n]{1,30}\] ?)?([^\W\d][\w .'()-]{0,29})[:\uff1a] ?(?=\D)")
_HISTORY = re.compile(
    r"(?:on .{4,120} wrote:|[-_ ]{2,}(?:original|previous|earlier) \w+.{0,40})$", re.IGNORECASE
)
_UNCAPITALISED = re.compile(r"(?<=[a-z]{2}[.?!])(?<!etc\.)(?<!approx\.) (?=[a-z])")
_WORD_START = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})|_")


class Statement(NamedTuple):
    place: int
    text: str
    speaker: str = ""  # the label of its line, if an earlier statement carries that
    is_history: bool = False  # from an earlier message that the input quotes


def as_prose(value: Any, name: str = "") -> str:
    """JSON in lines that a model can read: it takes `parking: false` for a mention of parking."""
    if isinstance(value, dict):
        if isinstance(value.get("role"), str) and "content" in value:  # a chat message
            return as_prose(value["content"], value["role"])
        lines = [as_prose(inner, f"{name} {key}") for key, inner in value.items()]
    elif isinstance(value, list):
        lines = [as_prose(inner, name) for inner in value]
    elif not (name := " ".join(_WORD_START.sub(" ", name).lower().split())):
        lines = [] if value is None else [as_text(value)]
    elif isinstance(value, bool):
        lines = [f"There is {'' if value else 'no '}{name}."]
    else:
        lines = [f"{name.capitalize()}: {'not stated' if value in (None, '') else as_text(value)}"]
    return "\n".join(filter(None, lines))


class Evidence:
    def __init__(self, value: Any) -> None:
        self.text = as_prose(value)
        self.statements = [Statement(n, *each) for n, each in enumerate(_statements(self.text))]
        self._stems = [content_stems(each.text) for each in self.statements]
        self._frequency = Counter(stem for own in self._stems for stem in own)
        labels = Counter(found[1] for s in self.statements if (found := _LABEL.match(s.text)))
        is_dialogue = sum(count > 1 for count in labels.values()) >= 2
        # Without a speaker, the model does not connect "I" with "the customer".
        self.opening = "" if is_dialogue else "A customer wrote: "

    def ranked(self, clause: str, cosines: Sequence[float]) -> list[Statement]:
        """The statements, nearest first, by meaning and by the words not yet covered."""
        weights = {
            stem: math.log(1 + len(self.statements) / self._frequency[stem])
            for stem in content_stems(clause) & self._frequency.keys()
        }
        total = math.fsum(weights.values()) or 1

        def worth(place: int) -> float:
            shared = math.fsum(weights[stem] for stem in self._stems[place] & weights.keys())
            # Rounded, so that a tie breaks the same way on every machine.
            return round(shared / total + _MEANING * cosines[place], 4)

        left = sorted(heapq.nlargest(_SHORTLIST, range(len(self.statements)), key=worth))
        order = []
        while left:
            order.append(best := max(left, key=worth))
            left.remove(best)
            for stem in self._stems[best] & weights.keys():
                weights[stem] *= 0.1  # the next statement should cover other words
        return [self.statements[place] for place in order]

    def passage(self, ranked: Sequence[Statement], room: int) -> str:
        """The nearest statements that fit in `room` characters, in the input's order."""
        chosen: list[Statement] = []
        for rank, each in enumerate(ranked):
            if _size(each.text) <= room or not chosen:
                chosen.append(each)
                room -= _size(each.text)
            elif rank >= _ALWAYS_TRIED:
                break
        parts, speaker, was_history = [], "", False
        for _, text, own_speaker, is_history in sorted(chosen):
            if is_history and not was_history:
                parts.append("An earlier message said:")
            if own_speaker and own_speaker != speaker:
                parts.append(f"{own_speaker}:")
            parts.append(text if not text[-1].isalnum() else f"{text}.")
            label = _LABEL.match(text)
            speaker, was_history = own_speaker or (label[1] if label else ""), is_history
        return self.opening + " ".join(parts)


def _size(text: str) -> int:
    """In Latin letters: a model spends more tokens on those of other scripts."""
    return sum(len(char.encode()) if char.isalpha() else 1 for char in text)


def _statements(text: str) -> Iterator[tuple[str, str, bool]]:
    is_below_header = False
    # A line that goes on in lower case was only wrapped.
    for line in re.sub(r"(?<=[^\n]{55}[a-z,]) ?\n(?=[a-z]+ )", " ", text).splitlines():
        is_quoted = line.lstrip().startswith(">")
        line = line.lstrip("> \t")
        is_below_header = is_below_header or bool(_HISTORY.match(line.strip()))
        speaker = ""
        for sentence in chain(*map(_UNCAPITALISED.split, sentences(line))):
            for part in textwrap.wrap(sentence, _LONGEST):
                label = _LABEL.match(part)
                yield part, "" if label else speaker, is_quoted or is_below_header
                speaker = label[1] if label else speaker
