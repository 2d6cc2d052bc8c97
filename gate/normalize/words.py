"""Splitting text into sentences, words and stems."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

import regex

from gate.core.values import as_text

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


def content_stems(text: str) -> set[str]:
    return {stem(word) for word in words(text) if word not in FUNCTION_WORDS}


_SENTENCE_END = re.compile(
    r'(?<=[.!?])["\u201d)]?\s+(?=["\u201c(]?[^\Wa-z])|(?<=[\u3002\uff01\uff1f])|\n'
)
_ABBREVIATION = re.compile(
    r"\b(?:mrs?|ms|dr|prof|st|no|inc|ltd|vs|approx|e\.g|i\.e|[a-z])\.$", re.I
)
_PROSE = re.compile(r"[^\W\d]{2}[,.:!?]?\s+[^\W\d]|[^\x00-\u024f]{4}")


def sentences(text: str) -> list[str]:
    found, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        if "\n" in end[0] or not _ABBREVIATION.search(
            text[max(start, end.start() - 10) : end.start()]
        ):
            found.append(text[start : end.end()].strip())
            start = end.end()
    found.append(text[start:].strip())
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def has_prose(value: Any) -> bool:
    """Whether an input holds running text, and not only ids, numbers, file names or links."""
    if isinstance(value, list):
        return any(map(has_prose, value))
    if not isinstance(value, dict):
        return value is not None and bool(_PROSE.search(as_text(value)))
    is_chat_message = isinstance(value.get("role"), str) and "content" in value
    return has_prose(value["content"] if is_chat_message else list(value.values()))
