"""Finding each field's `from`: the path at which recorded answers hold it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from rapidfuzz.distance import Indel

from gate.core.values import MISSING, as_text, lookup
from gate.graders.base import has_no_value
from gate.normalize import normalizers as normalize
from gate.normalize.words import words
from gate.starter.column import snake

Sample: TypeAlias = tuple[dict[str, Any], dict[str, Any]]  # a case's labels, and its answer

_MOST_SAMPLES = 200
_LEAST_AGREEMENT = 0.2
_TOO_LONG_FOR_A_DATE = 40
_NUMBERS_AND_DATES: list[tuple[Callable[..., object], str]] = [
    (normalize.number, "."),
    (normalize.number, ","),
    (normalize.day, "dmy"),
    (normalize.day, "mdy"),
]
_PREDICTED = {"pred", "predicted", "prediction", "extracted", "output", "llm"}
_TRUE = {"true", "truth", "ground", "gold", "gt", "expected", "correct", "actual", "label"}


def find_paths(names: Sequence[str], samples: Sequence[Sample]) -> dict[str, str]:
    """Each field's path in the output. A field that nothing resembles is left out."""
    chosen = {n: n for n in names if any(lookup(answer, n) is not MISSING for _, answer in samples)}
    paths = dict.fromkeys(path for _, answer in samples for path in _paths(answer))
    # Outputs often carry the labels too, which graded against themselves could never fail.
    chosen |= {name: path for path in paths for name in names if is_prediction_of(name, path)}
    agreement = {
        (name, path): _agreement(name, path, samples)
        for name in names
        for path in paths
        if name not in chosen and path not in chosen
    }

    def merit(pair: tuple[str, str]) -> float:
        name, path = pair
        return agreement[pair] + 0.1 * Indel.normalized_similarity(name.lower(), path.lower())

    for name, path in sorted(agreement, key=merit, reverse=True):
        is_free = name not in chosen and path not in chosen.values()
        is_respelled = "".join(words(name)) == "".join(words(path))
        if is_free and (is_respelled or agreement[name, path] >= _LEAST_AGREEMENT):
            chosen[name] = path
    return chosen


def is_prediction_of(name: str, path: str) -> bool:
    """Whether `path` names a prediction of `name`: `pred_vendor` of `vendor` or `true_vendor`."""
    in_name, in_path = set(words(snake(name))), set(words(snake(path)))
    says_predicted = bool(in_path & (_PREDICTED - in_name))
    return says_predicted and in_path - _PREDICTED - _TRUE == in_name - _TRUE


def _paths(value: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, inner in value.items():
        yield prefix + key
        if isinstance(inner, dict):
            yield from _paths(inner, f"{prefix}{key}.")


def _agreement(name: str, path: str, samples: Sequence[Sample]) -> float:
    """How much more a label resembles its own case's answer than that of another case."""
    pairs = [(lookup(labels, name), lookup(answer, path)) for labels, answer in samples]
    pairs = [pair for pair in pairs if not any(map(has_no_value, pair))]
    pairs = pairs[:_MOST_SAMPLES]
    if not pairs:
        return 0
    labels, answers = zip(*pairs, strict=True)
    matched = sum(map(_likeness, labels, answers)) / len(pairs)
    shifted = [*answers[len(pairs) // 2 :], *answers[: len(pairs) // 2]]
    is_constant = len(set(map(as_text, labels))) == 1
    chance = 0.6 if is_constant else sum(map(_likeness, labels, shifted)) / len(pairs)
    return matched - chance


def _likeness(label: Any, answer: Any) -> float:
    """From 0 to 1, how much an answer resembles a label, or the nearest of its alternatives."""
    options = label if isinstance(label, list) and not isinstance(answer, list) else [label]
    if any(_readings(option) & _readings(answer) for option in options):
        return 1
    answered = _sorted_words(answer)
    return max(Indel.normalized_similarity(_sorted_words(option), answered) for option in options)


def _sorted_words(value: Any) -> list[str]:
    return sorted(words(as_text(value)))


def _readings(value: Any) -> set[object]:
    """The value as bare words, and as each number or date that it may be."""
    text = as_text(value)
    readings: set[object] = {"".join(words(text))}
    if len(text) < _TOO_LONG_FOR_A_DATE:
        for read, setting in _NUMBERS_AND_DATES:
            with suppress(ValueError):
                readings.add(read(value, setting))
    return readings
