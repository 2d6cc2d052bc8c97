"""An answer as the clauses that can each be true or false."""

import re

from gate.normalize.claims import sentences

# Shorter sentences are read whole: a model misses little in them, and each part costs a pass.
_LONG = 24
_SHORTEST = 6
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


def asides(clause: str) -> list[str]:
    """Its causes, effects and relative clauses. A model overlooks one that is false."""
    return _ASIDE.findall(clause)


def clauses(answer: str, *, multilingual: bool = False) -> list[str]:
    """Its sentences, the long ones cut where two statements join, less what only frames them."""
    found = []
    for sentence in _whole(sentences(_MARKUP.sub("", answer)), multilingual):
        if framing := _FRAMING.match(sentence):
            sentence = sentence[framing.end() :].strip()
        is_heading = sentence.endswith(":") and len(sentence.split()) <= 3
        if any(map(str.isalnum, sentence)) and not is_heading:
            found += _cut(sentence)
    return list(dict.fromkeys(found))


def _whole(parts: list[str], multilingual: bool) -> list[str]:
    """Joined again where a full stop ended an abbreviation, "Acct. 41", or a day, "30. Juni"."""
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
