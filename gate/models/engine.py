"""A loaded model, and the measures that it gives for pairs of texts of any length.

A text longer than the model's window is cut into parts, and none is dropped.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gate.core.errors import GateError
from gate.models.names import Pair
from gate.normalize.words import sentences
from gate.runtime.log import progress

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Texts: TypeAlias = tuple[str, ...]  # one text for an embedder, two for a cross-encoder
Matrix: TypeAlias = NDArray[np.float32]
Forward: TypeAlias = Callable[[Sequence[Texts]], Matrix]  # an embedding or logits for each row

# Matrix products are at full speed by this size, and padding and memory stay small.
_TOKENS_PER_BATCH = 512


@dataclass
class Engine:
    """A loaded model with its tokenizer."""

    name: str
    forward: Forward
    tokenizer: "Tokenizer"  # set neither to cut nor to pad
    window: int  # tokens of text that fit, beside the model's own markers
    labels: list[str]

    def length(self, text: str) -> int:
        """How many tokens a text has."""
        return len(self.tokenizer.encode(text, add_special_tokens=False))

    def split(self, text: str, parts: int) -> list[str]:
        """`text` in about equal parts, with nothing left out."""
        offsets = self.tokenizer.encode(text, add_special_tokens=False).offsets
        starts = [offsets[len(offsets) * n // parts][0] if offsets else 0 for n in range(1, parts)]
        return [text[start:end] for start, end in pairwise([0, *starts, len(text)])]

    def fit(self, texts: Texts, room: int) -> list[Texts]:
        """The texts cut side by side into as few rows as hold `room` tokens each."""
        size = sum(map(self.length, texts))
        if size <= room or all(len(text) < 2 for text in texts):
            return [texts]
        parts = size // room + 1
        rows = zip(*(self.split(text, parts) for text in texts), strict=True)
        # A cut inside a word can add tokens, so each row is measured again.
        return [fitted for row in rows for fitted in self.fit(row, room)]

    def run(self, rows: Sequence[Texts]) -> dict[Texts, Matrix]:
        """The model's output for each distinct row. Rows are batched by length."""
        sizes = {row: sum(map(self.length, row)) + 2 for row in dict.fromkeys(rows)}
        outputs: dict[Texts, Matrix] = {}
        with progress(self.name.rpartition("/")[2], len(sizes), "text") as bar:
            for batch in _batches(sizes):
                outputs.update(zip(batch, self.forward(batch), strict=True))
                bar.update(len(batch))
        return outputs


def cosine(engine: Engine, pairs: Sequence[Pair]) -> list[list[float]]:
    """The cosine of each pair's embeddings. A long text's is the mean of its parts'."""
    texts = {text for pair in pairs for text in pair}
    parts = {text: engine.fit((text,), engine.window) for text in texts}
    outputs = engine.run(sorted(row for rows in parts.values() for row in rows))
    vectors = {
        text: _unit(np.sum([_unit(outputs[row]) for row in rows], axis=0))
        for text, rows in parts.items()
    }
    return [[float(vectors[first] @ vectors[second])] for first, second in pairs]


def entailment(engine: Engine, pairs: Sequence[Pair]) -> list[list[float]]:
    """For each (premise, claim), the chances of support and of contradiction.

    Each part of a long claim needs support from some window of a long premise.
    """
    supports, contradicts = _label(engine, "entail"), _label(engine, "contradict")
    if supports is None:
        raise GateError(f"the model {engine.name} has no `entailment` label. Check `model`.")
    parts = [_windows(engine, premise, claim) for premise, claim in pairs]
    outputs = engine.run([row for pair in parts for windows in pair for row in windows])

    def chances(row: Pair) -> list[float]:
        shares = _probabilities(outputs[row])
        return [shares[supports], 0.0 if contradicts is None else shares[contradicts]]

    return [min(max(map(chances, windows)) for windows in pair) for pair in parts]


def paraphrase(engine: Engine, pairs: Sequence[Pair]) -> list[list[float]]:
    """How alike each pair is in meaning, from 0 to 1. A long pair scores as its worst part."""
    parts = [_aligned(engine, *pair) for pair in pairs]
    rows = [row for pair in parts for row in pair]
    if _label(engine, "entail") is not None:
        both = entailment(engine, [*rows, *(row[::-1] for row in rows)])
        scores = list(map(agreement, both, both[len(rows) :]))
    elif len(engine.labels) <= 2:
        outputs = engine.run(rows)
        scores = [_probabilities(outputs[row])[-1] for row in rows]
    else:
        raise GateError(f"the model {engine.name} does not score similarity. Check `model`.")
    by_row = dict(zip(rows, scores, strict=True))
    return [[float(np.min([by_row[row] for row in pair]))] for pair in parts]


def agreement(there: Sequence[float], back: Sequence[float]) -> float:
    """1 if each text entails the other, 0.75 if one does, 0.5 if neither, 0 if they conflict."""
    return (1 + (there[0] + back[0]) / 2 - max(there[1], back[1])) / 2


def _batches(sizes: dict[Texts, int]) -> Iterator[list[Texts]]:
    rows = sorted(sizes, key=sizes.__getitem__, reverse=True)
    start = 0
    while start < len(rows):
        end = start + max(1, _TOKENS_PER_BATCH // sizes[rows[start]])
        yield rows[start:end]
        start = end


def _windows(engine: Engine, premise: str, claim: str) -> list[list[Pair]]:
    """For each part of the claim, its pairs with each window of the premise."""
    if engine.length(premise) + engine.length(claim) <= engine.window:
        return [[(premise, claim)]]
    # Each window is two neighbouring pieces, so that no sentence is only ever seen cut in half.
    pieces = [piece for (piece,) in engine.fit((premise,), engine.window // 3 - 2)]
    windows = [first + second for first, second in pairwise(pieces)] or pieces
    parts = engine.fit((claim,), engine.window // 3)
    return [[(window, part) for window in windows] for (part,) in parts]


def _aligned(engine: Engine, first: str, second: str) -> list[Pair]:
    """A pair in parts that fit the window, cut at shared sentences so that they correspond."""
    stretches = [(first, second)]
    if engine.length(first) + engine.length(second) > engine.window:
        stretches = _differing_stretches(first, second) or stretches
    return [(a, b) for stretch in stretches for a, b in engine.fit(stretch, engine.window)]


def _differing_stretches(first: str, second: str) -> list[Pair]:
    """Where two texts differ, with a sentence on each side; if nowhere, their first sentence."""
    left, right = sentences(first), sentences(second)
    stretches = []
    for group in SequenceMatcher(None, left, right, autojunk=False).get_grouped_opcodes(1):
        _, left_start, _, right_start, _ = group[0]
        _, _, left_end, _, right_end = group[-1]
        stretches.append(
            (" ".join(left[left_start:left_end]), " ".join(right[right_start:right_end]))
        )
    return stretches or [(sentence, sentence) for sentence in left[:1]]


def _label(engine: Engine, start: str) -> int | None:
    """The position of the model's label that starts so, or None."""
    return next((n for n, name in enumerate(engine.labels) if name.startswith(start)), None)


def _unit(vector: Matrix) -> Matrix:
    return vector / np.float32(np.linalg.norm(vector) or 1)


def _probabilities(logits: Matrix) -> list[float]:
    scores = np.append(0.0, logits) if len(logits) == 1 else logits.astype(float)
    shares: list[float] = np.exp(scores - np.logaddexp.reduce(scores)).tolist()
    return shares
