"""The `embedding` grader: cosine similarity to the nearest reference.

Text past the model's window is split, and the embeddings of the parts are averaged.
"""

from collections.abc import Sequence
from typing import ClassVar

from gate.core.options import Share
from gate.graders.base import Context
from gate.graders.text import Similarity
from gate.models.names import EMBEDDER, Kind, Model, Pair


class Embedding(Similarity):
    model: str = EMBEDDER
    threshold: Share = 0.85
    measure: ClassVar[str] = "cosine similarity to the nearest reference"

    def models(self) -> dict[Model, Kind]:
        return {self.main_model: "embedder"}

    def score(self, pairs: Sequence[Pair], context: Context) -> list[float]:
        return context.models.cosine(self.main_model, pairs)
