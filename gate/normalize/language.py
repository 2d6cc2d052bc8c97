"""Whether text is plainly not English. In doubt, it is English."""

from collections.abc import Iterable

import regex

from gate.normalize.words import FUNCTION_WORDS, words

# Small words of languages that can go for a sentence without an accent.
_OTHER = frozenset(
    """ada aan al anche auf auch avec bir bitte che con da dan das de dei del della dem den der des
    det di die dla du een ein eine el em en er es est et för het ich ik ikke il ini ist itu jag je
    jeg jest la las le les los mein meine mi mijn mit mon na ne nicht nie niet non nous och og para
    pas per por pour que qui saya se seit sie sin su sur tidak uma un una und une untuk van ve voor
    vous wir y ya yang zu""".split()  # noqa: SIM905
)
# These are also words elsewhere, or the ends of contractions.
_ENGLISH = FUNCTION_WORDS - set("a am an as d do i in m me no on s so t ve was".split())  # noqa: SIM905


def is_foreign(text: str) -> bool:
    tokens = [word for word in words(text) if not any(map(str.isdigit, word))]
    other = sum(word in _OTHER or not word.isascii() for word in tokens)
    english = sum(word in _ENGLISH for word in tokens)
    return other >= max(3, 2 * english + 1, 0.15 * len(tokens))


def _is_english_with_accents(text: str) -> bool:
    """Whether its small words are all English, and only names and a few loanwords have accents."""
    tokens = set(words(text))
    lower_case = words(" ".join(word for word in text.split() if not word[0].isupper()))
    accented = sum(not word.isascii() for word in lower_case)
    is_latin = not regex.search(r"[^\P{L}\p{Latin}]", text)
    has_english_grammar = bool(tokens & _ENGLISH) and not tokens & _OTHER
    return is_latin and has_english_grammar and 2 * accented <= len(lower_case)


def plainly_not_english(texts: Iterable[str]) -> bool:
    """True if a tenth or more of the texts are in another language."""
    found = [is_foreign(text) and not _is_english_with_accents(text) for text in texts]
    return any(found) and 10 * sum(found) >= len(found)
