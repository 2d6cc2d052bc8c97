"""Splitting text into words."""

import unicodedata
from functools import cache, lru_cache
from typing import Any

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD = regex.compile(
    rf"[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+",
    regex.VERSION1,
)


def words(text: str) -> list[str]:
    """Lower-case runs of letters and digits. In scripts without spaces, each letter is a word."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by
    can could d did do does for from had has have he her here him his how i if in into is it its ll
    m me my no not of off on or our out over re s she should since so some t than that the their
    them then there these they this those though to too under until up us ve very was we were what
    when where which while who whose why will with without would you your""".split()  # noqa: SIM905
)


@cache
def _stemmer() -> Any:
    import snowballstemmer

    return snowballstemmer.stemmer("english")


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    return str(_stemmer().stemWord(word))


def stems(text: str) -> set[str]:
    return set(map(stem, words(text)))


def content_stems(text: str) -> set[str]:
    return {stem(word) for word in words(text) if word not in FUNCTION_WORDS}
