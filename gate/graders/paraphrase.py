"""The `paraphrase` grader: an entailment model compares the answer with each reference."""

from collections.abc import Sequence
from typing import ClassVar

from gate.core.options import Share
from gate.graders.base import Context
from gate.graders.text import Similarity
from gate.models.names import ENTAILER, Pair


class Paraphrase(Similarity):
    model: str = ENTAILER
    threshold: Share = 0.7
    measure: ClassVar[str] = "paraphrase score against the nearest reference"

    def score(self, pairs: Sequence[Pair], context: Context) -> list[float]:
        return context.models.paraphrase(self.main_model, pairs)
