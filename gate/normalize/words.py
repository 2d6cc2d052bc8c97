"""Splitting text into sentences, words and stems, and telling whether it is English."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import regex

from gate.core.values import as_text

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD = regex.compile(
    rf"[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+",
    regex.VERSION1,
)
_SENTENCE_END = re.compile(
    r'(?<=[.!?])["\u201d)]?\s+(?=["\u201c(]?[^\Wa-z])|(?<=[\u3002\uff01\uff1f])|\n'
)
_ABBREVIATION = re.compile(
    r"\b(?:mrs?|ms|dr|prof|st|no|inc|ltd|vs|approx|e\.g|i\.e|[a-z])\.$", re.I
)
_PROSE = re.compile(r"[^\W\d]{2}[,.:!?]?\s+[^\W\d]|[^\x00-\u024f]{4}")

FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by
    can could d did do does for from had has have he her here him his how i if in into is it its ll
    m me my no not of off on or our out over re s she should since so some t than that the their
    them then there these they this those though to too under until up us ve very was we were what
    when where which while who whose why will with without would you your""".split()  # noqa: SIM905
)

# Small words of languages that can go for a sentence without an accent.
_FOREIGN = frozenset(
    """ada aan al anche auf auch avec bir bitte che con da dan das de dei del della dem den der des
    det di die dla du een ein eine el em en er es est et för het ich ik ikke il ini ist itu jag je
    jeg jest la las le les los mein meine mi mijn mit mon na ne nicht nie niet non nous och og para
    pas per por pour que qui saya se seit sie sin su sur tidak uma un una und une untuk van ve voor
    vous wir y ya yang zu""".split()  # noqa: SIM905
)

# These are also words elsewhere, or the ends of contractions.
_ENGLISH = FUNCTION_WORDS - set("a am an as d do i in m me no on s so t ve was".split())  # noqa: SIM905


def words(text: str) -> list[str]:
    """Lower-case runs of letters and digits. In scripts without spaces, each letter is a word."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    return str(_stemmer().stemWord(word))


def content_stems(text: str) -> set[str]:
    """The stems of the words that carry meaning."""
    return {stem(word) for word in words(text) if word not in FUNCTION_WORDS}


def sentences(text: str) -> list[str]:
    """The text's sentences and lines, except for those with no letter or digit."""
    pieces, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        last_word = text[max(start, end.start() - 10) : end.start()]
        if "\n" in end[0] or not _ABBREVIATION.search(last_word):
            pieces.append(text[start : end.end()].strip())
            start = end.end()
    pieces.append(text[start:].strip())
    return [piece for piece in pieces if any(map(str.isalnum, piece))]


def has_prose(value: Any) -> bool:
    """Whether an input holds running text, and not only ids, numbers, file names or links."""
    if isinstance(value, list):
        return any(map(has_prose, value))
    if not isinstance(value, dict):
        return value is not None and bool(_PROSE.search(as_text(value)))
    is_chat_message = isinstance(value.get("role"), str) and "content" in value
    return has_prose(value["content"] if is_chat_message else list(value.values()))


def is_foreign(text: str) -> bool:
    """Whether a text has clearly more foreign small words and accents than English ones."""
    tokens = [word for word in words(text) if not any(map(str.isdigit, word))]
    other = sum(word in _FOREIGN or not word.isascii() for word in tokens)
    english = sum(word in _ENGLISH for word in tokens)
    return other >= max(3, 2 * english + 1, 0.15 * len(tokens))


def plainly_not_english(texts: Iterable[str]) -> bool:
    """True if a tenth or more of the texts are in another language."""
    are_foreign = [is_foreign(text) and not _is_english_with_accents(text) for text in texts]
    return any(are_foreign) and 10 * sum(are_foreign) >= len(are_foreign)


def _is_english_with_accents(text: str) -> bool:
    """Whether its small words are all English, and only names and a few loanwords have accents."""
    tokens = set(words(text))
    lower_case = words(" ".join(word for word in text.split() if not word[0].isupper()))
    accented = sum(not word.isascii() for word in lower_case)
    is_latin = not regex.search(r"[^\P{L}\p{Latin}]", text)
    has_english_grammar = bool(tokens & _ENGLISH) and not tokens & _FOREIGN
    return is_latin and has_english_grammar and 2 * accented <= len(lower_case)


@cache
def _stemmer() -> Any:
    import snowballstemmer

    return snowballstemmer.stemmer("english")
