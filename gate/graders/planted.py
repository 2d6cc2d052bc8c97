"""Answers that are right or wrong by construction, with which to test a grader or a judge."""

import re
from collections.abc import Iterator
from random import Random

from gate.core.cases import Case
from gate.core.values import as_text
from gate.graders.base import Item
from gate.graders.summary.facts import MONTHS, WEEKDAYS
from gate.normalize.words import FUNCTION_WORDS, words

BORROWED, HELD_OUT, WORD_LIST = "another case's answer", "held-out wording", "word list"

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


def wordings_of(expected: object) -> list[str]:
    """The distinct texts of a label."""
    answers = expected if isinstance(expected, list) else [expected]
    return list(dict.fromkeys(a for a in answers if isinstance(a, str) and a.strip()))


def planted_answers(
    case: Case, references: list[str], pool: list[str], chance: Random
) -> Iterator[tuple[str, Item]]:
    """Each with its kind. Only a held-out wording is right. `pool` has other cases' texts."""
    known = " ".join([as_text(case.input), *references])
    for kind, corrupt in CORRUPTIONS.items():
        for reference in chance.sample(references, len(references)):
            spoiled = corrupt(reference, known, chance)
            if spoiled and spoiled not in references:
                yield kind, Item(references, spoiled, case)
                break
    if others := [text for text in chance.choices(pool, k=20) if text not in references]:
        yield BORROWED, Item(references, others[0], case)
    for wording in references if len(references) > 1 else ():
        yield HELD_OUT, Item([other for other in references if other != wording], wording, case)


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


# Ways to spoil a correct English answer. Each returns None where it does not apply.
CORRUPTIONS = {
    "changed number or date": changed_value,
    "negation": negated,
    "added claim": added_claim,
    WORD_LIST: word_list,
}
