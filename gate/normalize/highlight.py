"""Two values side by side, with the parts that tell them apart marked."""

import json
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import regex
from rapidfuzz.distance import Indel

from gate.core.values import to_json
from gate.normalize import normalizers as normalize
from gate.normalize.words import words

Marked: TypeAlias = list[str]  # plain and marked stretches in turn, starting with a plain one

_TOKEN = regex.compile(r"\d+\.\d+|[\p{Han}\p{Hiragana}\p{Katakana}]|\w+|\s+|.", regex.DOTALL)
_LETTER = regex.compile(r"[\p{L}\p{N}\p{M}]")
_ZEROS = regex.compile(r"(?<=^\d+)\.0+$")


class Contrast(NamedTuple):
    wanted: Marked
    got: Marked

    @property
    def size(self) -> int:
        return sum(len(stretch) for side in self for stretch in side[1::2])


def differing_words(wanted: Any, got: Any, normaliser: str | None) -> Contrast:
    """What the normaliser forgives stays unmarked."""
    if not (isinstance(wanted, str) and isinstance(got, str)):
        texts = (json.dumps(each, ensure_ascii=False, sort_keys=True) for each in (wanted, got))
        return _aligned(texts, lambda token: [_ZEROS.sub("", token)])
    if normaliser == "alnum":  # letter by letter, since spaces do not count
        found = _aligned((wanted, got), lambda token: _LETTER.findall(normalize.text(token)))
        if found.size or normalize.alnum(wanted) == normalize.alnum(got):
            return found
        normaliser = "text"  # only a sign differs, or what parts two digits
    if normaliser:
        return _aligned((wanted, got), lambda token: normalize.OF_TEXT[normaliser](token).split())
    return _aligned((wanted, got), lambda token: [token])


def _aligned(texts: Iterable[str], units_of: Callable[[str], Iterable[str]]) -> Contrast:
    """A token is marked if a unit of it is outside the longest common subsequence."""
    tokens = [_TOKEN.findall(text) for text in texts]
    units = [
        [(n, unit) for n, token in enumerate(own) for unit in units_of(token)] for own in tokens
    ]
    marked: tuple[set[int], set[int]] = set(), set()
    for edit in Indel.editops(*([unit for _, unit in own] for own in units)):
        side, place = (0, edit.src_pos) if edit.tag == "delete" else (1, edit.dest_pos)
        marked[side].add(units[side][place][0])
    return Contrast(
        *(
            _joined((token, n in places) for n, token in enumerate(own))
            for own, places in zip(tokens, marked, strict=True)
        )
    )


def unshared_words(wanted: str, got: str) -> Contrast:
    def against(text: str, other: str) -> Marked:
        known = set(words(other))
        return _joined((each, not known.issuperset(words(each))) for each in _TOKEN.findall(text))

    return Contrast(against(wanted, got), against(got, wanted))


def unshared_members(wanted: Mapping[Hashable, Any], got: Mapping[Hashable, Any]) -> Contrast:
    def against(own: Mapping[Hashable, Any], other: Mapping[Hashable, Any]) -> Marked:
        parts = []
        for key, member in own.items():
            parts += [(", ", False), (to_json(member), key not in other)]
        return _joined([("[", False), *parts[1:], ("]", False)])

    return Contrast(against(wanted, got), against(got, wanted))


def with_part(text: str, part: str) -> Marked:
    """The text with `part` marked, however its lines are broken."""
    found = part.strip() and regex.search(r"\s+".join(map(regex.escape, part.split())), text)
    return [text[: found.start()], found[0], text[found.end() :]] if found else [text]


def _joined(parts: Iterable[tuple[str, bool]]) -> Marked:
    runs = groupby([("", False), *parts], key=lambda part: part[1])
    return ["".join(token for token, _ in run) for _, run in runs]
