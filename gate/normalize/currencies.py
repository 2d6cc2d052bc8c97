"""Which marks beside a number are currencies, and which of them mean the same."""

import unicodedata
from collections import defaultdict
from functools import cache, lru_cache

from gate.normalize import cldr


def is_symbol(char: str) -> bool:
    return len(char) == 1 and unicodedata.category(char) == "Sc"


def currency(mark: str, *, leads: bool, has_cents: bool) -> str | None:
    """The mark as a code or sign, if it is one where it stands: before the number, or after."""
    if is_symbol(mark) or mark in cldr.codes():
        return mark
    code = mark.upper()
    if code in cldr.codes() and (has_cents or cldr.english_sign(code) != code):
        return code  # `usd 5` and `myr 5.00`, but not `top 5`
    if not leads and mark.lower() in cldr.names():
        return mark.lower()
    stem = mark.rstrip(".")
    if len(stem) == 1 and stem.isascii():  # `R 9` is money, and `5 M` is not
        return stem if leads and stem in cldr.signs() else None
    if stem in cldr.signs() or f"{stem}." in cldr.signs():
        return stem
    may_change_case = leads or (stem.isupper() and (has_cents or len(stem) > 2))  # not `5 ft`
    return stem if may_change_case and _folded(stem) in _by_folded_sign() else None


@lru_cache(maxsize=4096)
def may_be_same(first: str, second: str) -> bool:
    """`$` may be `USD` or `CAD`, but those are not each other."""
    if first == second or {first, second} <= cldr.codes():
        return first == second
    if cldr.english_sign(first) == second or cldr.english_sign(second) == first:
        return True
    return not _meanings(first).isdisjoint(_meanings(second))


def _meanings(mark: str) -> set[str]:
    own = {mark} if mark in cldr.codes() else cldr.names().get(mark, set())
    if found := own | _by_folded_sign().get(_folded(mark), set()):
        return found
    return {code for sign, codes in cldr.signs().items() if mark in sign for code in codes}


@cache
def _by_folded_sign() -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for sign, codes in cldr.signs().items():
        found[_folded(sign)] |= codes
    return dict(found)


def _folded(sign: str) -> str:
    return sign.rstrip(".").casefold()
