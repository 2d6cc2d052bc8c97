"""Statements that cannot bear out a clause: a mere guess, or a problem since solved.

An entailment model reads "maybe it is the router" as support for "it is the router", so it is
not shown them.
"""

import re
from collections.abc import Sequence

from gate.graders.summary.evidence import Statement
from gate.normalize.words import content_stems

_GUESS = re.compile(
    r"\b(?:maybe|perhaps|possibly|probably|presumably|likely|thinks?\b|might|no idea if"
    r"|could (?:it|this|that|\w+ have)"
    r"|(?:may|must|could) (?:well )?(?:be|have)|(?:my|a) (?:\w+ )?(?:guess|hunch|theory)"
    r"|(?:i|we)(?:'m|'d| am)? (?:\w+ )?"
    r"(?:wonder|suspect|guess|suppose|assum|reckon|bet\b|imagine|presum))",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:may|might|could|perhaps|possibl|probabl|likely|apparent|suspect|think|thought|believ"
    r"|wonder|guess|assum|suppos|suggest|blam|unsure|uncertain|unconfirmed|seem|appear|whether"
    r"|if\b|check\b for|worr|speculat|say|said|feel|felt|mention|not(?:ed|ing))|\?",
    re.IGNORECASE,
)
_SOLVED = re.compile(
    r"\b(?:now|fine|fixed|sorted|(?:re)?solved|work(?:s|ed|ing)|arrived|came|received|got"
    r"|thanks? (?:you )?for)\b",
    re.IGNORECASE,
)
_CLOSED = re.compile(r"(?<!not )(?<!n't )(?<!be )(?<!it )\b(?:(?:re)?solved|sorted)\b", re.I)
_WISH = re.compile(r"\b(?:want|need|ask|request).*", re.IGNORECASE)
_PAST = re.compile(r"\b(?:earlier|previous|original|prior|already|after|had|was|were|did)", re.I)


def admissible(
    clause: str, ranked: Sequence[Statement], references: Sequence[str]
) -> Sequence[Statement]:
    """`ranked` has the input's statements, the nearest to the clause first."""
    guesses = [each for each in ranked if _GUESS.search(each.text)]
    if guesses and not _HEDGE.search(clause):
        facts = [each for each in ranked if each not in guesses]
        stated = [*(each.text for each in facts), *(r for r in references if not _HEDGE.search(r))]
        if facts and _borrowed(clause, [_guessed(each.text) for each in guesses], stated):
            ranked = facts
    if _PAST.search(clause) or _SOLVED.search(_WISH.sub("", clause)):
        return ranked  # it does not say that the problem is still there
    current = [each for each in ranked if not each.is_history]
    if not _is_over(current, ranked, references):
        return ranked
    current = [each for each in current if not _CLOSED.search(each.text)] or current
    history = [each.text for each in ranked if each not in current]
    borrowed = _borrowed(clause, history, [*(each.text for each in current), *references])
    if not borrowed and not any(each.is_history for each in ranked):
        return ranked
    # A name or an order's number may stand only in the history.
    names = content_stems(" ".join(re.findall(r"\b[A-Z\d]\w*", clause)))
    takes_a_name = 0 < len(borrowed) <= 2 and ranked[0] in current
    return ranked if takes_a_name and (borrowed & names or len(borrowed) == 1) else current


def _guessed(text: str) -> str:
    """Less a fact before it, as in "The weight is wrong, perhaps by a typo"."""
    guess = _GUESS.search(text)
    return text[text.rfind(",", 0, guess.start()) + 1 :] if guess else ""


def _is_over(
    current: Sequence[Statement], every: Sequence[Statement], references: Sequence[str]
) -> bool:
    """Without a sign of it, the quoted problem is still the current one: "Any news on this?"."""
    if any(_SOLVED.search(each.text) for each in current):
        return True
    # Or the references take their words from the new message, and hardly any from the history.
    new = [each.text for each in current]
    old = [each.text for each in every if each.is_history]
    point = " ".join(references)
    from_new, from_old = len(_borrowed(point, new, old)), len(_borrowed(point, old, new))
    return from_new > 3 * max(1, from_old)


def _borrowed(clause: str, these: Sequence[str], others: Sequence[str]) -> set[str]:
    """The clause's stems that are in these texts and not in the others."""
    shared = content_stems(clause) & content_stems(" ".join(these))
    return shared and shared - content_stems(" ".join(others))
