"""Ways to spoil a correct English answer. Each returns None where it does not apply."""

import re
from random import Random

from gate.graders.summary.facts import MONTHS, WEEKDAYS
from gate.normalize.words import FUNCTION_WORDS, words

_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CLAIMS = (
    "threatens to take legal action",
    "has already been offered a voucher",
    "says a manager promised a free upgrade",
    "asks for a call from the sales team",
)
_AUXILIARY = r"\b(is|are|was|were|has(?= been)|have(?= been)|will|can|should)\b"
_OPPOSITES = (
    (r"\b(?:cannot|can't)\b", "can"),
    (r"\bwon't\b", "will"),
    (r"n't\b| not\b| never\b| no longer\b", ""),
    (
        r"\b(want|ask|need|request|report|work|fail)s\b(?= (?:a|an|the|to|for|that) )",
        r"does not \1",
    ),
    (_AUXILIARY, r"\1 not"),
)


def changed_value(answer: str, known: str, chance: Random) -> str | None:
    """Another number, month or weekday: one that is nowhere in `known`."""
    taken = {*words(known), *re.findall(r"\d+", known)}
    values = list(re.finditer(r"\d+|[^\W\d]+", answer))
    chance.shuffle(values)
    for found in values:
        old, options = found[0], []
        if old.isdecimal() and len(old) < 19:
            options = [str(int(old) + step).zfill(len(old)) for step in range(1, 10)]
        for family in (MONTHS, WEEKDAYS, _COUNTS):
            if old.lower() in family and (old.istitle() or family is _COUNTS):
                options = [new.title() if old.istitle() else new for new in family]
        if options := [new for new in options if new.lower() not in taken]:
            return answer[: found.start()] + chance.choice(options) + answer[found.end() :]
    return None


def negated(answer: str, known: str, chance: Random) -> str | None:
    for pattern, opposite in _OPPOSITES:
        if (changed := re.sub(pattern, opposite, answer, count=1)) != answer:
            return changed
    return None


def added_claim(answer: str, known: str, chance: Random) -> str | None:
    return f"{answer.rstrip('. ')}, and the customer {chance.choice(_CLAIMS)}."


def word_list(answer: str, known: str, chance: Random) -> str | None:
    kept = [word.strip(".,;:") for word in answer.split() if word.lower() not in FUNCTION_WORDS]
    chance.shuffle(kept)
    return ", ".join(kept) if len(kept) >= 4 else None


CORRUPTIONS = {
    "changed number or date": changed_value,
    "negation": negated,
    "added claim": added_claim,
    "word list": word_list,
}
