"""Cutting an answer into clauses, and recognising answers that make no statement.

Entailment models pass a list of the right words, and the input pasted back, so rules catch those.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from rapidfuzz.distance import LCSseq

from gate.normalize.words import FUNCTION_WORDS, sentences, words

# Shorter sentences are read whole: a model misses little in them, and each part costs a pass.
_LONG = 24
_SHORTEST = 6
_FEW_SMALL_WORDS = 0.2  # as a share; whole sentences have about twice that
_MARKUP = re.compile(r"(?m)^[ \t]*(?:[-*\u2022#]+|\d{1,2}[.)])[ \t]+|\*\*")
_FRAMING = re.compile(
    r"(?:sure|certainly|of course|okay)[.!]?$"
    r"|(?:(?:sure|certainly|based on [^:,]{1,60})[,!] )?(?:here(?:'s|\u2019s| is)|below is) "
    r"[^:]{0,40}\b(?:summary|overview|description)\b(?:[^:]{0,150}:|\.$)"
    r"|(?:summary|overview|tl;dr):"
    r"|(?:overall|in summary|in short|additionally|however|furthermore|moreover),"
    r"|(?:based on|according to) the (?:\w+ ){0,2}(?:data|information|text|article)(?: provided)?,"
    r"|\(?(?:word count: \d+|\d+ words)\)?\.?$",
    re.IGNORECASE,
)
_SUBJECT = r"(?:the|an?|they|he|she|it|there|their|his|her)\b"
_VERB = (
    r"(?:(?:now|also|still) )?(?:is|are|was|were|has|have|had|will|would|can|cannot|"
    r"wants?|asks?|asked|requests|needs|says|offers)\b"
)
_JOINT = re.compile(
    rf"[;\uff1b] ?|,? (?:but|while|whereas) (?={_SUBJECT}|{_VERB})"
    rf"|, (?:and|so) (?={_SUBJECT}.* (?:{_VERB}|\w+ed\b))|,? and (?={_VERB})"
)
_ASIDE = re.compile(
    r"(?:(?<= )(?:after|because|which|who|since|due to|despite|following)"
    r"|(?<=, )(?:already|both|\w{3,}ing)) [^,;]+?(?=[,;]| (?:and|but|so|after|because) |\.?$)"
)

_SEPARATOR = re.compile(r"[,;/](?!\d)|[|\n•·]|\b(?:and|or)\b")


def asides(clause: str) -> list[str]:
    """A clause's causes, effects and relative clauses, where a model overlooks falsehoods."""
    return _ASIDE.findall(clause)


def clauses(answer: str, *, multilingual: bool = False) -> list[str]:
    """An answer's sentences without lead-ins, the long ones cut where two statements join."""
    found = []
    for sentence in _whole(sentences(_MARKUP.sub("", answer)), multilingual):
        if framing := _FRAMING.match(sentence):
            sentence = sentence[framing.end() :].strip()
        is_heading = sentence.endswith(":") and len(sentence.split()) <= 3
        if any(map(str.isalnum, sentence)) and not is_heading:
            found += _cut(sentence)
    return list(dict.fromkeys(found))


def _whole(parts: list[str], multilingual: bool) -> list[str]:
    """The parts, rejoined after an abbreviation ("Acct. 41") or a day ("30. Juni")."""
    found: list[str] = []
    for part in parts:
        last = found[-1] if found else ""
        is_abbreviation = re.search(r"\b[A-Z][a-z]{1,4}\.$", last) and part[0].isdigit()
        if is_abbreviation or (multilingual and re.search(r" \d\d?\.$", last)):
            found[-1] += f" {part}"
        else:
            found.append(part)
    return found


def _cut(sentence: str) -> list[str]:
    if len(sentence.split()) <= _LONG:
        return [sentence]
    cuts = [(sentence[: j.start()], sentence[j.end() :]) for j in _JOINT.finditer(sentence)]

    def shorter_side(cut: tuple[str, str]) -> int:
        return min(len(side.split()) for side in cut)

    best = max(cuts, key=shorter_side, default=("", ""))
    return [*_cut(best[0]), *_cut(best[1])] if shorter_side(best) >= _SHORTEST else [sentence]


def is_terse(text: str) -> bool:
    """Whether it is written as a note, with few small words: "Lid cracked, refund requested"."""
    tokens = words(text)
    return sum(word in FUNCTION_WORDS for word in tokens) < _FEW_SMALL_WORDS * len(tokens)


def _lists(text: str) -> Iterator[list[list[str]]]:
    """Each run of one- and two-word items."""
    items = [item for item in map(words, _SEPARATOR.split(text)) if item]
    return (list(run) for short, run in groupby(items, key=lambda item: len(item) <= 2) if short)


def is_word_list(text: str, source: str = "") -> bool:
    """Mostly a run of short items that the source does not list, or words with no grammar."""
    tokens = words(text)
    fewest = 5 if {"and", "or"} & set(tokens) else 4
    for run in _lists(text):
        if len(run) >= fewest and sum(map(len, run)) >= 0.4 * len(tokens):
            listed = {
                w for other in _lists(source) if len(other) > 1 for item in other for w in item
            }
            if 2 * sum(item[-1] in listed or item[-1].isdigit() for item in run) <= len(run):
                return True
    # A terse sentence can do without small words, but then it has a capital or punctuation.
    fewest = 8 if text[:1].isupper() else 6
    is_bare = not re.search(r"[.,:;!?]", text.rstrip(". ")) and len(text.split()) >= fewest
    is_sentence = text[:1].isupper() and text.rstrip().endswith(".")
    may_be_english = all(map(str.isascii, tokens))
    return is_bare and not is_sentence and may_be_english and FUNCTION_WORDS.isdisjoint(tokens)


def is_keywords(text: str, source: str = "") -> bool:
    """A word list that is not a list of problems, such as "late parcel, crushed box"."""
    items = [item for run in _lists(text) for item in run]
    return is_word_list(text, source) and 2 * sum(len(item) == 1 for item in items) >= len(items)


def is_pasted(answer: str, source: str, references: list[str]) -> bool:
    """Whether the answer repeats nearly all of the input, while no reference does."""
    theirs = words(source)

    def share(text: str) -> float:
        ours = words(text)
        return LCSseq.similarity(ours, theirs) / len(theirs) if 2 * len(ours) > len(theirs) else 0

    # An honest summary of a one-line input may well contain it.
    is_copy = share(answer) >= 0.9 if len(theirs) >= 15 else words(answer) == theirs
    return bool(theirs) and is_copy and all(share(reference) < 0.8 for reference in references)
