"""An input as plain statements, and the few of them that are evidence for a clause."""

import heapq
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from gate.core.values import as_text
from gate.normalize.words import content_stems, sentences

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

_GUESS = re.compile(
    r"\b(?:maybe|perhaps|possibly|probably|presumably|likely|thinks?\b|might|no idea if"
    r"|could (?:it|this|that|\w+ have)"
    r"|(?:may|must|could) (?:well )?(?:be|have)|(?:my|a) (?:\w+ )?(?:guess|hunch|theory)"
    r"|(?:i|we)(?:'m|'d| am)? (?:\w+ )?"
    r"(?:wonder|suspect|guess|suppose|assum|reckon|bet\b|imagine|presum))",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:may|might|could|perhaps|possibl|probabl|likely|apparent|suspect|think|thought|believ"
    r"|wonder|guess|assum|suppos|suggest|blam|unsure|uncertain|unconfirmed|seem|appear|whether"
    r"|if\b|check\b for|worr|speculat|say|said|feel|felt|mention|not(?:ed|ing))|\?",
    re.IGNORECASE,
)
_SOLVED = re.compile(
    r"\b(?:now|fine|fixed|sorted|(?:re)?solved|work(?:s|ed|ing)|arrived|came|received|got"
    r"|thanks? (?:you )?for)\b",
    re.IGNORECASE,
)
_CLOSED = re.compile(r"(?<!not )(?<!n't )(?<!be )(?<!it )\b(?:(?:re)?solved|sorted)\b", re.I)
_WISH = re.compile(r"\b(?:want|need|ask|request).*", re.IGNORECASE)
_PAST = re.compile(r"\b(?:earlier|previous|original|prior|already|after|had|was|were|did)", re.I)


class Statement(NamedTuple):
    place: int
    text: str
    speaker: str = ""  # the label of its line, if an earlier statement carries that
    is_history: bool = False  # from an earlier message that the input quotes


def key_words(key: str) -> str:
    """`outdoorSeating` or `outdoor_seating` as "outdoor seating"."""
    return " ".join(_WORD_START.sub(" ", key).lower().split())


def as_prose(value: Any, name: str = "") -> str:
    """JSON in lines that a model can read: it takes `parking: false` for a mention of parking."""
    if isinstance(value, dict):
        if isinstance(value.get("role"), str) and "content" in value:  # a chat message
            return as_prose(value["content"], value["role"])
        lines = [as_prose(inner, f"{name} {key}") for key, inner in value.items()]
    elif isinstance(value, list):
        lines = [as_prose(inner, name) for inner in value]
    elif not (name := key_words(name)):
        lines = [] if value is None else [as_text(value)]
    elif isinstance(value, bool):
        lines = [f"There is {'' if value else 'no '}{name}."]
    else:
        lines = [f"{name.capitalize()}: {'not stated' if value in (None, '') else as_text(value)}"]
    return "\n".join(filter(None, lines))


class Evidence:
    """A case's input as statements, from which each clause gets the passage that bears on it."""

    def __init__(self, value: Any) -> None:
        self.text = as_prose(value)
        self.statements = [Statement(n, *each) for n, each in enumerate(_statements(self.text))]
        self._stems = [content_stems(each.text) for each in self.statements]
        self._frequency = Counter(stem for stems in self._stems for stem in stems)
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
    """The length in Latin letters: a model spends more tokens on those of other scripts."""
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


def usable_statements(
    clause: str, ranked: Sequence[Statement], references: Sequence[str]
) -> Sequence[Statement]:
    """`ranked`, the input's statements, without guesses and solved problems that would mislead.

    An entailment model reads "maybe it is the router" as support for "it is the router".
    """
    return _without_solved(clause, _without_guesses(clause, ranked, references), references)


def _without_guesses(
    clause: str, ranked: Sequence[Statement], references: Sequence[str]
) -> Sequence[Statement]:
    guesses = [each for each in ranked if _GUESS.search(each.text)]
    if guesses and not _HEDGE.search(clause):
        facts = [each for each in ranked if each not in guesses]
        stated = [*(each.text for each in facts), *(r for r in references if not _HEDGE.search(r))]
        if facts and _stems_only_in(clause, [_guessed(each.text) for each in guesses], stated):
            return facts
    return ranked


def _without_solved(
    clause: str, ranked: Sequence[Statement], references: Sequence[str]
) -> Sequence[Statement]:
    if _PAST.search(clause) or _SOLVED.search(_WISH.sub("", clause)):
        return ranked  # it does not say that the problem is still there
    current = [each for each in ranked if not each.is_history]
    if not _is_solved(current, ranked, references):
        return ranked
    current = [each for each in current if not _CLOSED.search(each.text)] or current
    history = [each.text for each in ranked if each not in current]
    borrowed = _stems_only_in(clause, history, [*(each.text for each in current), *references])
    if not borrowed and not any(each.is_history for each in ranked):
        return ranked
    # A name or an order's number may stand only in the history.
    names = content_stems(" ".join(re.findall(r"\b[A-Z\d]\w*", clause)))
    takes_a_name = 0 < len(borrowed) <= 2 and ranked[0] in current
    return ranked if takes_a_name and (borrowed & names or len(borrowed) == 1) else current


def _guessed(text: str) -> str:
    """The guess without a fact before it, as in "The weight is wrong, perhaps by a typo"."""
    guess = _GUESS.search(text)
    return text[text.rfind(",", 0, guess.start()) + 1 :] if guess else ""


def _is_solved(
    current: Sequence[Statement], every: Sequence[Statement], references: Sequence[str]
) -> bool:
    """Whether the quoted problem is over. After "Any news on this?" it is not."""
    if any(_SOLVED.search(each.text) for each in current):
        return True
    # Or the references take their words from the new message, and hardly any from the history.
    new = [each.text for each in current]
    old = [each.text for each in every if each.is_history]
    point = " ".join(references)
    from_new, from_old = len(_stems_only_in(point, new, old)), len(_stems_only_in(point, old, new))
    return from_new > 3 * max(1, from_old)


def _stems_only_in(clause: str, these: Sequence[str], others: Sequence[str]) -> set[str]:
    """The clause's stems that are in these texts and not in the others."""
    shared = content_stems(clause) & content_stems(" ".join(these))
    return shared and shared - content_stems(" ".join(others))
