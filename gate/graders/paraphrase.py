"""The `paraphrase` grader: an entailment model compares the answer with each reference.

The score is near 1 when each text entails the other, 0.75 when one does, 0.5 when neither does, and
0 on a contradiction. A similarity cross-encoder gives its own score. Text past the model's window
is compared part by part where it differs, and the worst part counts.
"""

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
