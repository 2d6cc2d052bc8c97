"""Scores for pairs of texts of any length. Nothing past a model's window is dropped."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np

from gate.core.errors import GateError
from gate.models.engine import Engine, Matrix
from gate.models.names import Pair
from gate.normalize.words import sentences


def cosine(engine: Engine, pairs: Sequence[Pair]) -> list[list[float]]:
    """A long text's embedding is the mean of its parts'."""
    parts = {text: engine.fit((text,), engine.window) for text in {t for p in pairs for t in p}}
    found = engine.run(sorted(row for rows in parts.values() for row in rows))
    vectors = {
        text: _unit(np.sum([_unit(found[row]) for row in rows], axis=0))
        for text, rows in parts.items()
    }
    return [[float(vectors[first] @ vectors[second])] for first, second in pairs]


def entailment(engine: Engine, pairs: Sequence[Pair]) -> list[list[float]]:
    """Each part of a long claim needs support from some window of a long premise."""
    supports, contradicts = _label(engine, "entail"), _label(engine, "contradict")
    if supports is None:
        raise GateError(f"the model {engine.name} has no `entailment` label. Check `model`.")
    parts = [_windows(engine, premise, claim) for premise, claim in pairs]
    found = engine.run([row for pair in parts for windows in pair for row in windows])

    def chances(row: Pair) -> list[float]:
        shares = _probabilities(found[row])
        return [shares[supports], 0.0 if contradicts is None else shares[contradicts]]

    return [min(max(map(chances, windows)) for windows in pair) for pair in parts]


def _windows(engine: Engine, premise: str, claim: str) -> list[list[Pair]]:
    if engine.length(premise) + engine.length(claim) <= engine.window:
        return [[(premise, claim)]]
    # Each window is two neighbouring pieces, so that no sentence is only ever seen cut in half.
    pieces = [piece for (piece,) in engine.fit((premise,), engine.window // 3 - 2)]
    windows = [first + second for first, second in pairwise(pieces)] or pieces
    return [[(w, part) for w in windows] for (part,) in engine.fit((claim,), engine.window // 3)]


def paraphrase(engine: Engine, pairs: Sequence[Pair]) -> list[list[float]]:
    """A long pair is compared part by part, and scores as its worst part."""
    parts = [_aligned(engine, *pair) for pair in pairs]
    rows = [row for pair in parts for row in pair]
    if _label(engine, "entail") is not None:
        both = entailment(engine, [*rows, *(row[::-1] for row in rows)])
        scores = list(map(agreement, both, both[len(rows) :]))
    elif len(engine.labels) <= 2:
        found = engine.run(rows)
        scores = [_probabilities(found[row])[-1] for row in rows]
    else:
        raise GateError(f"the model {engine.name} does not score similarity. Check `model`.")
    by_row = dict(zip(rows, scores, strict=True))
    return [[float(np.min([by_row[row] for row in pair]))] for pair in parts]


def _aligned(engine: Engine, first: str, second: str) -> list[Pair]:
    """Shared sentences anchor a long pair. Cut by length alone, its parts would drift apart."""
    stretches = [(first, second)]
    if engine.length(first) + engine.length(second) > engine.window:
        ours, theirs = sentences(first), sentences(second)
        groups = SequenceMatcher(None, ours, theirs, autojunk=False).get_grouped_opcodes(1)
        stretches = (
            [
                (
                    " ".join(ours[group[0][1] : group[-1][2]]),
                    " ".join(theirs[group[0][3] : group[-1][4]]),
                )
                for group in groups
            ]
            or [(sentence, sentence) for sentence in ours[:1]]
            or stretches
        )
    return [(a, b) for stretch in stretches for a, b in engine.fit(stretch, engine.window)]


def agreement(there: Sequence[float], back: Sequence[float]) -> float:
    """1 if each text entails the other, 0.75 if one does, 0.5 if neither, 0 if they conflict."""
    return (1 + (there[0] + back[0]) / 2 - max(there[1], back[1])) / 2


def _label(engine: Engine, start: str) -> int | None:
    return next((n for n, name in enumerate(engine.labels) if name.startswith(start)), None)


def _unit(vector: Matrix) -> Matrix:
    return vector / np.float32(np.linalg.norm(vector) or 1)


def _probabilities(logits: Matrix) -> list[float]:
    scores = np.append(0.0, logits) if len(logits) == 1 else logits.astype(float)
    shares: list[float] = np.exp(scores - np.logaddexp.reduce(scores)).tolist()
    return shares
