"""What it means that some cases have no label for a field.

It is `none` if the recorded answers are mostly empty there too, or if the field is a detail that
scattered cases lack. It is `skip` if the labels stop part of the way through, if other cases say
`null`, or if the answers there are in the input.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from gate.core.cases import Case
from gate.core.errors import count, short_list
from gate.core.values import MISSING, as_text, lookup
from gate.graders import traits
from gate.graders.base import has_no_value
from gate.normalize.words import words
from gate.starter.column import Choice, Problem, records_in
from gate.starter.trial import members, sample

_BY_CHANCE = 0.01  # an order of labelled and unlabelled cases that is rarer than this was meant
_NEARLY_ALL = 0.9
_MEANINGS = {
    "none": "no value is expected there, and an answer counts as invented. "
    "If they are only not labelled yet, write `skip`",
    "skip": "they are taken as not labelled yet, and are not graded. "
    "If they have no value, write `none`",
}


def with_unlabelled(choice: Choice, cases: Sequence[Case], answers: Mapping[str, Any]) -> Choice:
    """The choice with `unlabelled` set, or else asked for. `answers` are the field's, by case."""
    labels = [lookup(case.expected, choice.field) for case in cases]
    if absent := sum(label is MISSING for label in labels):
        lacking = f"No label in {absent:,} of {count(len(cases), 'case')}"
        meaning = _meaning(choice.options, cases, labels, answers)
    elif subfields := _omitted_subfields(choice.options, records_in(labels)):
        lacking = f"No label for {short_list(subfields)} in some records"
        meaning = _meaning_in_records(
            subfields, records_in(labels), records_in([*answers.values()])
        )
    else:
        return choice
    if meaning:
        note = f"{lacking}: {_MEANINGS[meaning]}."
        return choice._replace(options=choice.options | {"unlabelled": meaning}, note=note)
    problem = Problem(
        f"{lacking}, which are not graded. Add `unlabelled: none` if they have no value, or "
        "`unlabelled: skip` if they are not labelled yet."
    )
    return choice._replace(problems=(*choice.problems, problem))


def _meaning(
    options: dict[str, Any],
    cases: Sequence[Case],
    labels: Sequence[Any],
    answers: Mapping[str, Any],
) -> str | None:
    """`none`, `skip`, or None if the data fit both. The strongest evidence comes first."""
    given = [(c, label) for c, label in zip(cases, labels, strict=True) if not has_no_value(label)]
    without = [c for c, label in zip(cases, labels, strict=True) if label is MISSING]
    answered = [(c, answers[c.id]) for c in without if not has_no_value(answers.get(c.id))]
    asked = sum(case.id in answers for case in without)
    finds_values = any(not has_no_value(answers.get(case.id)) for case, _ in given)
    if finds_values and asked and 2 * len(answered) <= asked:
        return "none"  # the system finds nothing there either
    if any(label is None or label == [] for label in labels):
        return "skip"  # these labels have their own way to say "no value"
    is_copied = _share_in_input(given) > 0.5
    if answered and is_copied:
        # Values that the inputs hold were passed over in labelling; others were made up.
        if _share_in_input(answered) <= 0.5:
            return "none"
        return "skip" if len(answered) >= _NEARLY_ALL * asked else None
    if _labelling_stops_midway(labels):
        return "skip"
    is_given_to_all = _is_given_to_all(options, given) and not is_copied
    if answered:
        return "skip" if is_given_to_all and len(answered) >= _NEARLY_ALL * asked else None
    if is_given_to_all or (is_copied and _hold_such_values(without, given)):
        return None
    return "none"


def _omitted_subfields(options: dict[str, Any], records: Sequence[dict[str, Any]]) -> list[str]:
    names = options.get("fields", ())
    return [name for name in names if any(lookup(each, name) is MISSING for each in records)]


def _meaning_in_records(
    subfields: Sequence[str], labelled: Sequence[dict[str, Any]], answered: Sequence[dict[str, Any]]
) -> str | None:
    """`none`, unless the labels say null elsewhere or the system nearly always gives a value."""
    for name in subfields:
        given = sum(not has_no_value(lookup(record, name)) for record in answered)
        is_always_given = bool(answered) and given >= _NEARLY_ALL * len(answered)
        if is_always_given or any(lookup(record, name) is None for record in labelled):
            return None
    return "none"


def _is_given_to_all(options: dict[str, Any], given: Sequence[tuple[Case, Any]]) -> bool:
    """Whether it is a class or a summary, which any input has, and not a detail that some hold."""
    if traits.needs_models(options["grader"]):
        return True
    if options["grader"] != "exact":
        return False
    classes = {as_text(label).casefold() for _, label in given}
    if options.get("normalize") in (None, "text"):
        return 2 * len(classes) <= len(given)
    return options.get("normalize") == "boolean"


def _share_in_input(values: Sequence[tuple[Case, Any]]) -> float:
    """The share of values that stand in their case's input, word for word."""
    found = [
        all(_spaced(member) in _spaced(case.input) for member in members(value))
        for case, value in sample(values)
    ]
    return sum(found) / len(found) if found else 0


def _hold_such_values(cases: Sequence[Case], given: Sequence[tuple[Case, Any]]) -> bool:
    """Whether most of the inputs hold one of the labels, or an address as the labels do."""
    labels = [as_text(member) for _, label in sample(given) for member in members(label)]
    signs = [sign for sign in ("@", "://") if all(sign in label for label in labels)]
    spaced = set(map(_spaced, labels))
    inputs = [(as_text(case.input), _spaced(case.input)) for case in sample(cases)]
    found = sum(
        any(sign in text for sign in signs) or any(label in its_words for label in spaced)
        for text, its_words in inputs
    )
    return 2 * found > len(inputs)


def _spaced(value: Any) -> str:
    return f" {' '.join(words(as_text(value)))} "


def _labelling_stops_midway(labels: Sequence[Any]) -> bool:
    """Whether the labels stop, or start, part of the way through the file."""
    runs = [len(list(run)) for _, run in groupby(label is MISSING for label in labels)]
    return len(runs) == 2 and math.comb(len(labels), runs[0]) >= 2 / _BY_CHANCE
