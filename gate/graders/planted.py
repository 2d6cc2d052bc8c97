"""Answers that are right or wrong by construction, with which to test a grader or a judge."""

import re
from collections.abc import Iterator
from random import Random

from gate.core.cases import Case
from gate.core.values import as_text
from gate.graders.base import Item, as_list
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
    answers = as_list(expected)
    return list(dict.fromkeys(text for text in answers if isinstance(text, str) and text.strip()))


def planted_answers(
    case: Case, references: list[str], pool: list[str], rng: Random
) -> Iterator[tuple[str, Item]]:
    """Answers to a case, each after its kind. Only a held-out wording is right.

    `pool` holds the texts of other cases.
    """
    source = " ".join([as_text(case.input), *references])
    for kind, corrupt in CORRUPTIONS.items():
        for reference in rng.sample(references, len(references)):
            spoiled = corrupt(reference, source, rng)
            if spoiled and spoiled not in references:
                yield kind, Item(references, spoiled, case)
                break
    if others := [text for text in rng.choices(pool, k=20) if text not in references]:
        yield BORROWED, Item(references, others[0], case)
    if len(references) > 1:
        for wording in references:
            yield HELD_OUT, Item([other for other in references if other != wording], wording, case)


def _changed_value(answer: str, source: str, rng: Random) -> str | None:
    """The answer with another number, month or weekday: one that is nowhere in `source`."""
    taken = {*words(source), *re.findall(r"\d+", source)}
    tokens = list(re.finditer(r"\d+|[^\W\d]+", answer))
    rng.shuffle(tokens)
    for token in tokens:
        if options := [new for new in _values_like(token[0]) if new.lower() not in taken]:
            return answer[: token.start()] + rng.choice(options) + answer[token.end() :]
    return None


def _values_like(word: str) -> list[str]:
    """The numbers, months or weekdays that could stand in a word's place."""
    if word.isdecimal() and len(word) < 19:
        return [str(int(word) + step).zfill(len(word)) for step in range(1, 10)]
    for family in (MONTHS, WEEKDAYS, _COUNTS):
        if word.lower() in family and word.istitle():
            return [new.title() for new in family]
    return list(_COUNTS) if word.lower() in _COUNTS else []


def _negated(answer: str, source: str, rng: Random) -> str | None:
    for pattern, opposite in _OPPOSITES:
        if (changed := re.sub(pattern, opposite, answer, count=1)) != answer:
            return changed
    return None


def _added_claim(answer: str, source: str, rng: Random) -> str | None:
    return f"{answer.rstrip('. ')}, and the customer {rng.choice(_CLAIMS)}."


def _word_list(answer: str, source: str, rng: Random) -> str | None:
    kept = [word.strip(".,;:") for word in answer.split() if word.lower() not in FUNCTION_WORDS]
    rng.shuffle(kept)
    return ", ".join(kept) if len(kept) >= 4 else None


# Ways to spoil a correct English answer. Each returns None where it does not apply.
CORRUPTIONS = {
    "changed number or date": _changed_value,
    "negation": _negated,
    "added claim": _added_claim,
    WORD_LIST: _word_list,
}
