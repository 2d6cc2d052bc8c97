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
        """How many characters are marked."""
        return sum(len(stretch) for side in self for stretch in side[1::2])


def differing_words(wanted: Any, got: Any, normaliser: str | None) -> Contrast:
    """Both values, marked where they differ in a way that the normaliser does not forgive."""
    if not (isinstance(wanted, str) and isinstance(got, str)):
        texts = (json.dumps(value, ensure_ascii=False, sort_keys=True) for value in (wanted, got))
        return _aligned(texts, lambda token: [_ZEROS.sub("", token)])
    if normaliser == "alnum":  # letter by letter, since spaces do not count
        contrast = _aligned((wanted, got), lambda token: _LETTER.findall(normalize.text(token)))
        if contrast.size or normalize.alnum(wanted) == normalize.alnum(got):
            return contrast
        normaliser = "text"  # only a sign differs, or what parts two digits
    if normaliser:
        return _aligned((wanted, got), lambda token: normalize.OF_TEXT[normaliser](token).split())
    return _aligned((wanted, got), lambda token: [token])


def unshared_words(wanted: str, got: str) -> Contrast:
    """Both texts, with each word marked that the other lacks, wherever it stands."""

    def against(text: str, other: str) -> Marked:
        shared = set(words(other))
        return _joined(
            (token, not shared.issuperset(words(token))) for token in _TOKEN.findall(text)
        )

    return Contrast(against(wanted, got), against(got, wanted))


def unshared_members(wanted: Mapping[Hashable, Any], got: Mapping[Hashable, Any]) -> Contrast:
    """Both sets as JSON lists, with each member marked whose key the other lacks."""

    def against(members: Mapping[Hashable, Any], other: Mapping[Hashable, Any]) -> Marked:
        parts = []
        for key, member in members.items():
            parts += [(", ", False), (to_json(member), key not in other)]
        return _joined([("[", False), *parts[1:], ("]", False)])

    return Contrast(against(wanted, got), against(got, wanted))


def with_part(text: str, part: str) -> Marked:
    """The text with `part` marked, however its lines are broken."""
    if not part.strip():
        return [text]
    match = regex.search(r"\s+".join(map(regex.escape, part.split())), text)
    return [text[: match.start()], match[0], text[match.end() :]] if match else [text]


def _aligned(texts: Iterable[str], units_of: Callable[[str], Iterable[str]]) -> Contrast:
    """Two texts, with each token marked that has a unit outside their common subsequence."""
    wanted, got = (_Tokens(text, units_of) for text in texts)
    edits = Indel.editops(wanted.units, got.units)
    return Contrast(
        wanted.marked(edit.src_pos for edit in edits if edit.tag == "delete"),
        got.marked(edit.dest_pos for edit in edits if edit.tag == "insert"),
    )


class _Tokens:
    """A text's tokens, which are shown, and their units, which are compared."""

    def __init__(self, text: str, units_of: Callable[[str], Iterable[str]]) -> None:
        self.tokens = _TOKEN.findall(text)
        numbered = [(n, unit) for n, token in enumerate(self.tokens) for unit in units_of(token)]
        self.token_numbers = [number for number, _ in numbered]
        self.units = [unit for _, unit in numbered]

    def marked(self, unit_numbers: Iterable[int]) -> Marked:
        """The text, with the tokens of these units marked."""
        numbers = {self.token_numbers[number] for number in unit_numbers}
        return _joined((token, number in numbers) for number, token in enumerate(self.tokens))


def _joined(parts: Iterable[tuple[str, bool]]) -> Marked:
    """Tokens that each say whether they are marked, joined into stretches."""
    runs = groupby([("", False), *parts], key=lambda part: part[1])
    return ["".join(token for token, _ in run) for _, run in runs]
