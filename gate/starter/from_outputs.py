"""Trying a field's rule, and more lenient ones, on real answers.

A field gets the strictest rule that forgives differences of spelling, and nothing else.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gate.core.values import MISSING, as_text, percent, shorten, show
from gate.graders import traits
from gate.graders.base import has_no_value
from gate.graders.registry import grader_class, parse_grader
from gate.starter.column import Choice, Column, ToDo
from gate.starter.from_cases import without_models
from gate.starter.trial import credits, failure_of, reading_errors
from gate.starter.values import FREE_TEXT_NAME

_EXACT = {"grader": "exact"}
_FUZZY = {"grader": "fuzzy", "normalize": "alnum", "threshold": 0.9}
_COPIED = 0.5  # free text that so often equals its label is being copied, not written


class _Score(NamedTuple):
    """A rule, and what each answer earns under it."""

    options: dict[str, Any]
    credits: list[float]

    @property
    def accuracy(self) -> float:
        return sum(self.credits) / len(self.credits)


def fit_to_answers(choice: Choice, column: Column) -> Choice:
    """The choice with the strictest grader that forgives all that differs only in spelling."""
    if (None, MISSING) in column.pairs:
        fitted = fit_to_answers(choice, column._replace(pairs=_missing_as_null(column.pairs)))
        return fitted.with_options(missing_is_null=True)
    if not column.pairs:
        return choice

    best = _score(_forgiving(without_models(choice.options), column), column.pairs)
    if traits.needs_models(choice.options["grader"]):
        if best.accuracy < _COPIED or FREE_TEXT_NAME.search(choice.field):
            return choice
        choice = choice._replace(why="text that is copied, not reworded")
    if not best.accuracy:
        label, answer = map(_short, column.pairs[0])
        problem = ToDo(
            "No recorded answer is right, so `gate baseline` will refuse the field. Correct its "
            "rule, the labels or the extractor.",
            f"One answer is {answer}, for {label}.",
        )
        choice = choice._replace(problems=(problem, *choice.problems))
    return choice._replace(options=best.options)


def with_trial(choice: Choice, column: Column) -> Choice:
    """The choice, saying how its finished rule does on the answers that it will grade."""
    if not column.pairs:
        return choice
    if traits.needs_models(choice.options["grader"]):
        return choice._replace(trial="not tried: it needs models")
    pairs = _graded_pairs(choice.options, column)
    grader_keys = grader_class(choice.options).model_fields
    options = {key: value for key, value in choice.options.items() if key in grader_keys}
    return choice._replace(trial=_describe_accuracy(_score(options, pairs), pairs))


def _missing_as_null(pairs: Sequence[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    return [(label, None if answer is MISSING else answer) for label, answer in pairs]


def _graded_pairs(options: dict[str, Any], column: Column) -> list[tuple[Any, Any]]:
    """Each label and answer that `gate baseline` will grade under these options."""
    pairs = _missing_as_null(column.pairs) if options.get("missing_is_null") else list(column.pairs)
    expects_none = options.get("unlabelled") == "none"
    if expects_none:
        pairs += [(None, answer) for answer in column.unlabelled_answers]
        # Any answer without a value meets a blank label.
        pairs = [(None, None) if all(map(has_no_value, pair)) else pair for pair in pairs]
    for label in column.labels_without_object:
        if label is not MISSING:
            pairs.append((label, MISSING))
        elif expects_none:
            pairs.append((None, MISSING))
    return pairs


def _forgiving(options: dict[str, Any], column: Column) -> dict[str, Any]:
    """The rule, with as much more leniency as the answers' spelling needs."""
    if fields := options.get("fields"):
        subfields = column.subfields(list(fields))
        rules = {each.field: _forgiving(fields[each.field], each) for each in subfields}
        return options | {"fields": rules}
    pairs = column.pairs
    if not pairs:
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
    """The rules that forgive more, the strictest first. Amounts and dates stay such."""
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
    remarks = [f"{percent(best.accuracy)} right"]
    if best.options["grader"] != "exact" or best.options.get("tuples"):
        return remarks[0]
    plain = _score(_EXACT, pairs)
    if forgiven := _forgiven(pairs, best, plain):
        label, answer = map(_short, forgiven[0])
        remarks.append(f"{percent(plain.accuracy)} as typed; forgives {answer} for {label}")
    is_text = best.options.get("normalize") in ("text", "alnum")
    if is_text and not reading_errors(_FUZZY, [label for label, _ in pairs]):
        fuzzy = _score(_FUZZY, pairs)
        if fuzzy.accuracy > best.accuracy:
            remarks.append(
                f"`fuzzy` would give {percent(fuzzy.accuracy)}, but forgives wrong letters"
            )
    return "; ".join(remarks)


def _score(options: dict[str, Any], pairs: Sequence[tuple[Any, Any]]) -> _Score:
    return _Score(options, credits(parse_grader(options), pairs))


def _forgiven(
    pairs: Sequence[tuple[Any, Any]], lenient: _Score, strict: _Score
) -> list[tuple[Any, Any]]:
    """The pairs of label and answer that earn more under the lenient rule."""
    scored = zip(pairs, lenient.credits, strict.credits, strict=True)
    return [pair for pair, more, less in scored if more > less]


def _short(value: Any) -> str:
    return shorten(show(value), 60)
