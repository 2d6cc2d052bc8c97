"""An input that is a record, and the fields of it that a clause gets wrong.

In a clause that lists five facts, an entailment model overlooks the one that the record denies.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from gate.graders.summary.evidence import key_words
from gate.normalize.words import content_stems, stem, words

_FEWEST_FIELDS = 8  # a message with a subject, a sender and a date is still a message
_LONGEST_VALUE = 12  # words
_TURN = re.compile(r";|\b(?:but|however|while|whereas|(?:al)?though|and (?:it|they|is))\b", re.I)
_DENIAL = re.compile(
    r"\b(?:no|not|cannot|non|never|neither|nor|without|lack\w*|un\w+able|false)\b|n['\u2019]t\b",
    re.IGNORECASE,
)
_NOT_CLAIMED = re.compile(
    r"\b(?:information|unknown|unclear|(?:un)?specif|stated|mention|listed|missing|empty|blank"
    r"|want|need|ask|request|a?wait|pending|outstanding|(?:due|yet|until|once|will|to be)\b"
    r"|whether)",
    re.IGNORECASE,
)


def is_record(value: Any) -> bool:
    """Whether an input is JSON with many fields that are not running text."""
    short = {key for key, content in _fields(value) if len(str(content).split()) <= _LONGEST_VALUE}
    return len(short) >= _FEWEST_FIELDS


class EmptyFields:
    """The fields of a JSON input that are false or have no value, by the stems that name them."""

    def __init__(self, value: Any) -> None:
        fields = list(_fields(value))
        names = {key: content_stems(key_words(key)) for key, _ in fields}
        uses = Counter(each for name in names.values() for each in name)
        texts = [_stems(content) for _, content in fields if isinstance(content, str)]
        filled = {key for key, content in fields if not _is_empty(content)}
        self._empty = []
        for key, content in fields:
            # Of `shop_parking` and `shop_wifi`, a clause need only say "parking".
            name = {each for each in names[key] if uses[each] == 1} or names[key]
            if name and key not in filled and not any(name <= text for text in texts):
                self._empty.append((key, name, content is False))

    def misstated_in(self, clause: str) -> str | None:
        """The key of a field that the clause affirms though it is false, or states though empty."""
        for part in _TURN.split(clause):
            stems = _stems(part)
            for key, name, is_false in self._empty:
                is_excused = _NOT_CLAIMED.search(part) or (is_false and _DENIAL.search(part))
                if name <= stems and not is_excused:
                    return key
        return None


def _fields(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _fields(inner, str(name))
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, key)
    else:
        yield key, value


def _is_empty(value: Any) -> bool:
    return value is False or value is None or value == ""


def _stems(text: str) -> set[str]:
    """Those of its words, also joined in twos: "Wi-Fi" names `wifi`."""
    tokens = words(text)
    return {stem(word) for word in (*tokens, *map("".join, pairwise(tokens)))}
