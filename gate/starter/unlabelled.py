"""What it means that some cases have no label for a field.

It is `none` if the recorded answers are mostly empty there too, or if the field is a detail that
scattered cases lack. It is `skip` if the labels stop part of the way through, if other cases say
`null`, if the answers there are in the input, or if another tool's cases state no label at all.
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
from gate.starter.column import Choice, records_in
from gate.starter.trial import members, sample

_BY_CHANCE = 0.01  # an order of labelled and unlabelled cases that is rarer than this was meant
_NEARLY_ALL = 0.9
_MEANINGS = {
    "none": "no value is expected there, and an answer counts as invented. "
    "If they are only not labelled yet, write `skip`",
    "skip": "they are taken as not labelled yet, and are not graded. "
    "If they have no value, write `none`",
}


def with_unlabelled(
    choice: Choice, cases: Sequence[Case], answers: Mapping[str, Any], must_skip: bool
) -> Choice:
    """The choice with `unlabelled` set, or else asked for. `answers` are the field's, by case.

    `must_skip` says that some of the cases are known not to be labelled.
    """
    labels = [lookup(case.expected, choice.field) for case in cases]
    if absent := sum(label is MISSING for label in labels):
        lacking = f"No label in {absent:,} of {count(len(cases), 'case')}"
        meaning = "skip" if must_skip else _meaning(choice.options, cases, labels, answers)
    elif subfields := _omitted_subfields(choice.options, records_in(labels)):
        lacking = f"No label for {short_list(subfields)} in some records"
        answered = records_in(list(answers.values()))
        meaning = _meaning_in_records(subfields, records_in(labels), answered)
    else:
        return choice
    if meaning:
        note = f"{lacking}: {_MEANINGS[meaning]}."
        return choice.with_options(unlabelled=meaning)._replace(note=note)
    return choice.with_problem(
        f"{lacking}, which are not graded. Add `unlabelled: none` if they have no value, or "
        "`unlabelled: skip` if they are not labelled yet."
    )


def _meaning(
    options: dict[str, Any],
    cases: Sequence[Case],
    labels: Sequence[Any],
    answers: Mapping[str, Any],
) -> str | None:
    """`none`, `skip`, or None if the data fit both. The strongest evidence comes first."""
    pairs = list(zip(cases, labels, strict=True))
    labelled = [(case, label) for case, label in pairs if not has_no_value(label)]
    unlabelled = [case for case, label in pairs if label is MISSING]
    # What the system said where there is no label.
    outcomes = [(case, answers[case.id]) for case in unlabelled if case.id in answers]
    answered = [(case, answer) for case, answer in outcomes if not has_no_value(answer)]
    answers_nearly_all = len(answered) >= _NEARLY_ALL * len(outcomes)

    finds_values = any(not has_no_value(answers.get(case.id)) for case, _ in labelled)
    if finds_values and outcomes and 2 * len(answered) <= len(outcomes):
        return "none"  # the system finds nothing there either
    if any(label is None or label == [] for label in labels):
        return "skip"  # these labels have their own way to say "no value"
    is_copied = _share_in_input(labelled) > 0.5
    if answered and is_copied:
        # Values that the inputs hold were passed over in labelling; others were made up.
        if _share_in_input(answered) <= 0.5:
            return "none"
        return "skip" if answers_nearly_all else None
    if _labelling_stops_midway(labels):
        return "skip"
    every_input_has_one = _every_input_has_one(options, labelled) and not is_copied
    if answered:
        return "skip" if every_input_has_one and answers_nearly_all else None
    if every_input_has_one or (is_copied and _hold_such_values(unlabelled, labelled)):
        return None
    return "none"


def _omitted_subfields(options: dict[str, Any], records: Sequence[dict[str, Any]]) -> list[str]:
    names = options.get("fields", ())
    return [name for name in names if any(lookup(record, name) is MISSING for record in records)]


def _meaning_in_records(
    subfields: Sequence[str], labelled: Sequence[dict[str, Any]], answered: Sequence[dict[str, Any]]
) -> str | None:
    """`none`, unless the labels say null elsewhere or the system nearly always gives a value."""
    for name in subfields:
        with_value = sum(not has_no_value(lookup(record, name)) for record in answered)
        is_always_answered = bool(answered) and with_value >= _NEARLY_ALL * len(answered)
        if is_always_answered or any(lookup(record, name) is None for record in labelled):
            return None
    return "none"


def _every_input_has_one(options: dict[str, Any], labelled: Sequence[tuple[Case, Any]]) -> bool:
    """Whether it is a class or a summary, which any input has, and not a detail that some hold."""
    if traits.needs_models(options["grader"]):
        return True
    if options["grader"] != "exact":
        return False
    classes = {as_text(label).casefold() for _, label in labelled}
    if options.get("normalize") in (None, "text"):
        return 2 * len(classes) <= len(labelled)
    return options.get("normalize") == "boolean"


def _share_in_input(values: Sequence[tuple[Case, Any]]) -> float:
    """The share of values that stand in their case's input, word for word."""
    in_input = [
        all(_spaced(member) in _spaced(case.input) for member in members(value))
        for case, value in sample(values)
    ]
    return sum(in_input) / len(in_input) if in_input else 0


def _hold_such_values(cases: Sequence[Case], labelled: Sequence[tuple[Case, Any]]) -> bool:
    """Whether most of the inputs hold one of the labels, or an address as the labels do."""
    labels = [as_text(member) for _, label in sample(labelled) for member in members(label)]
    signs = [sign for sign in ("@", "://") if all(sign in label for label in labels)]
    spaced = set(map(_spaced, labels))
    inputs = [(as_text(case.input), _spaced(case.input)) for case in sample(cases)]
    holding = sum(
        any(sign in text for sign in signs) or any(label in its_words for label in spaced)
        for text, its_words in inputs
    )
    return 2 * holding > len(inputs)


def _spaced(value: Any) -> str:
    """The value's words with a space around each, so that `in` finds only whole words."""
    return f" {' '.join(words(as_text(value)))} "


def _labelling_stops_midway(labels: Sequence[Any]) -> bool:
    """Whether the labels stop, or start, part of the way through the file."""
    runs = [len(list(run)) for _, run in groupby(label is MISSING for label in labels)]
    return len(runs) == 2 and math.comb(len(labels), runs[0]) >= 2 / _BY_CHANCE
