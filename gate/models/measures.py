"""Scores for pairs of texts of any length. Nothing past a model's window is dropped."""

from collections.abc import Sequence

import numpy as np

from gate.errors import GateError
from gate.models.engine import Engine, Matrix
from gate.models.names import Pair


def cosine(engine: Engine, pairs: Sequence[Pair]) -> list[list[float]]:
    """A long text's embedding is the mean of its parts'."""
    parts = {text: engine.fit((text,), engine.window) for text in {t for p in pairs for t in p}}
    found = engine.run(sorted(row for rows in parts.values() for row in rows))
    vectors = {
        text: _unit(np.sum([_unit(found[row]) for row in rows], axis=0))
        for text, rows in parts.items()
    }
    return [[float(vectors[first] @ vectors[second])] for first, second in pairs]


def paraphrase(engine: Engine, pairs: Sequence[Pair]) -> list[list[float]]:
    """A long pair is compared part by part, and scores as its worst part."""
    if len(engine.labels) > 2:
        raise GateError(f"the model {engine.name} does not score similarity. Check `model`.")
    parts = [engine.fit(pair, engine.window) for pair in pairs]
    found = engine.run([row for rows in parts for row in rows])
    return [[float(np.min([_probabilities(found[row])[-1] for row in rows]))] for rows in parts]


def _unit(vector: Matrix) -> Matrix:
    return vector / np.float32(np.linalg.norm(vector) or 1)


def _probabilities(logits: Matrix) -> list[float]:
    scores = np.append(0.0, logits) if len(logits) == 1 else logits.astype(float)
    shares: list[float] = np.exp(scores - np.logaddexp.reduce(scores)).tolist()
    return shares
