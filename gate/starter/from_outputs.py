"""Trying a field's rule, and more lenient ones, on real answers.

A field gets the strictest rule that forgives differences of spelling, and nothing else.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gate.core.values import MISSING, as_text, percent, shorten, show
from gate.graders import traits
from gate.graders.registry import grader_class, parse_grader
from gate.starter.column import Choice, Column, Problem
from gate.starter.from_cases import without_models
from gate.starter.trial import credits, failure_of, reading_errors
from gate.starter.values import FREE_TEXT_NAME

_EXACT = {"grader": "exact"}
_FUZZY = {"grader": "fuzzy", "normalize": "alnum", "threshold": 0.9}
_COPIED = 0.5  # free text that so often equals its label is being copied, not written


class _Score(NamedTuple):
    options: dict[str, Any]
    credits: list[float]

    @property
    def accuracy(self) -> float:
        return sum(self.credits) / len(self.credits)


def fit_to_answers(choice: Choice, column: Column) -> Choice:
    """The strictest grader that forgives all that differs only in spelling."""
    pairs = column.pairs
    beside: dict[str, Any] = {}
    if (None, MISSING) in pairs:
        beside["missing_is_null"] = True
        pairs = [(label, None if answer is MISSING else answer) for label, answer in pairs]
    if not pairs:
        return choice._replace(options=choice.options | beside)

    best = _score(_forgiving(without_models(choice.options), column._replace(pairs=pairs)), pairs)
    is_prose = traits.needs_models(choice.options["grader"])
    if is_prose and (best.accuracy < _COPIED or FREE_TEXT_NAME.search(choice.field)):
        return choice._replace(options=choice.options | beside, trial="not tried: it needs models")

    if not best.accuracy:
        label, answer = map(_short, pairs[0])
        problem = Problem(
            "No recorded answer is right, so `gate baseline` will refuse the field. Correct its "
            "rule, the labels or the extractor.",
            f"One answer is {answer}, for {label}.",
        )
        choice = choice._replace(problems=(problem, *choice.problems))
    why = "text that is copied, not reworded" if is_prose else choice.why
    return choice._replace(
        options=best.options | beside, why=why, trial=_describe_accuracy(best, pairs)
    )


def _forgiving(options: dict[str, Any], column: Column) -> dict[str, Any]:
    """The rule, with as much more leniency as the answers' spelling needs."""
    if fields := options.get("fields"):
        subfields = column.subfields(list(fields))
        return options | {"fields": {s.field: _forgiving(fields[s.field], s) for s in subfields}}
    if not (pairs := column.pairs):
        return options
    best = _score(options, pairs)
    for candidate in _more_lenient(options, column.labels):
        if failure_of(candidate, column.labels):
            continue
        lenient = _score(candidate, pairs)
        # The answers are spoiled too: `C++` for the label `C` is no mere spelling.
        forgiven = [answer for _, answer in _forgiven(pairs, lenient, best)]
        if lenient.accuracy > best.accuracy and not failure_of(candidate, forgiven):
            best = lenient
    return best.options


def _more_lenient(options: dict[str, Any], labels: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """From the strictest. Amounts and dates stay such, even if today's answers match as typed."""
    if options.get("normalize") == "number" and "decimal" not in options:
        yield options | {"decimal": ","}
    can_normalize = "normalize" in grader_class(options).model_fields
    if can_normalize and options.get("normalize") in (None, "text"):
        yield options | {"normalize": "text"}
        # Around bare digits, punctuation is no mere spelling.
        if all(any(map(str.isalpha, as_text(label))) for label in labels):
            yield options | {"normalize": "alnum"}


def _describe_accuracy(best: _Score, pairs: Sequence[tuple[Any, Any]]) -> str:
    """The accuracy, and what the rule's leniency is worth."""
    said = [f"{percent(best.accuracy)} right"]
    if best.options["grader"] != "exact" or best.options.get("tuples"):
        return said[0]
    plain = _score(_EXACT, pairs)
    if forgiven := _forgiven(pairs, best, plain):
        label, answer = map(_short, forgiven[0])
        said.append(f"{percent(plain.accuracy)} as typed; forgives {answer} for {label}")
    is_text = best.options.get("normalize") in ("text", "alnum")
    if is_text and not reading_errors(_FUZZY, [label for label, _ in pairs]):
        fuzzy = _score(_FUZZY, pairs)
        if fuzzy.accuracy > best.accuracy:
            said.append(f"`fuzzy` would give {percent(fuzzy.accuracy)}, but forgives wrong letters")
    return "; ".join(said)


def _score(options: dict[str, Any], pairs: Sequence[tuple[Any, Any]]) -> _Score:
    return _Score(options, credits(parse_grader(options), pairs))


def _forgiven(
    pairs: Sequence[tuple[Any, Any]], lenient: _Score, strict: _Score
) -> list[tuple[Any, Any]]:
    scored = zip(pairs, lenient.credits, strict.credits, strict=True)
    return [pair for pair, more, less in scored if more > less]


def _short(value: Any) -> str:
    return shorten(show(value), 60)
