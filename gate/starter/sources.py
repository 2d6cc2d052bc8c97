"""Finding each field's `from`: the path at which recorded answers hold it."""

from collections.abc import Iterator, Sequence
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
_PREDICTED = {"pred", "predicted", "prediction", "extracted", "output", "llm"}
_TRUE = {"true", "truth", "ground", "gold", "gt", "expected", "correct", "actual", "label"}


def find_paths(names: Sequence[str], samples: Sequence[Sample]) -> dict[str, str]:
    """Each field's path in the output. A field that nothing resembles is left out."""
    found = {n: n for n in names if any(lookup(answer, n) is not MISSING for _, answer in samples)}
    paths = dict.fromkeys(path for _, answer in samples for path in _paths(answer))
    # Outputs often carry the labels too, which graded against themselves could never fail.
    found |= {name: path for path in paths for name in names if is_prediction_of(name, path)}
    agreement = {
        (name, path): _agreement(name, path, samples)
        for name in names
        for path in paths
        if name not in found and path not in found
    }

    def merit(pair: tuple[str, str]) -> float:
        return agreement[pair] + 0.1 * Indel.normalized_similarity(pair[0].lower(), pair[1].lower())

    for name, path in sorted(agreement, key=merit, reverse=True):
        is_free = name not in found and path not in found.values()
        is_respelled = "".join(words(name)) == "".join(words(path))
        if is_free and (is_respelled or agreement[name, path] >= _LEAST_AGREEMENT):
            found[name] = path
    return found


def is_prediction_of(name: str, path: str) -> bool:
    """Whether `path` names a prediction of `name`: `pred_vendor` of `vendor` or `true_vendor`."""
    ours, theirs = (set(words(snake(each))) for each in (name, path))
    return bool(theirs & _PREDICTED - ours) and theirs - _PREDICTED - _TRUE == ours - _TRUE


def _paths(value: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, inner in value.items():
        yield prefix + key
        if isinstance(inner, dict):
            yield from _paths(inner, f"{prefix}{key}.")


def _agreement(name: str, path: str, samples: Sequence[Sample]) -> float:
    """How much more a label resembles its own answer than that of the next case."""
    pairs = [(lookup(labels, name), lookup(answer, path)) for labels, answer in samples]
    pairs = [pair for pair in pairs if not any(map(has_no_value, pair))]
    pairs = pairs[:_MOST_SAMPLES]
    if not pairs:
        return 0
    labels, answers = zip(*pairs, strict=True)
    own = sum(map(_likeness, labels, answers)) / len(pairs)
    shifted = [*answers[len(pairs) // 2 :], *answers[: len(pairs) // 2]]
    is_constant = len(set(map(as_text, labels))) == 1
    chance = 0.6 if is_constant else sum(map(_likeness, labels, shifted)) / len(pairs)
    return own - chance


def _likeness(label: Any, answer: Any) -> float:
    options = label if isinstance(label, list) and not isinstance(answer, list) else [label]
    if any(_readings(option) & _readings(answer) for option in options):
        return 1
    ours, theirs = ([sorted(words(as_text(v))) for v in side] for side in (options, [answer]))
    return max(Indel.normalized_similarity(each, theirs[0]) for each in ours)


def _readings(value: Any) -> set[object]:
    """The value as bare words, and as each number or date that it may be."""
    readings: set[object] = {"".join(words(as_text(value)))}
    attempts: list[tuple[Any, str]] = [(normalize.number, "."), (normalize.number, ",")]
    attempts += [(normalize.day, "dmy"), (normalize.day, "mdy")]
    for read, option in attempts if len(as_text(value)) < 40 else ():
        try:
            readings.add(read(value, option))
        except ValueError:
            continue
    return readings
