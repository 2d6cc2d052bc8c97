"""Splitting text into words."""

import unicodedata

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD = regex.compile(
    rf"[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+",
    regex.VERSION1,
)


def words(text: str) -> list[str]:
    """Lower-case runs of letters and digits. In scripts without spaces, each letter is a word."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
