"""The `embedding` and `paraphrase` graders: a model's best score over the references."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import islice
from typing import ClassVar

from gate.core.grades import Grade
from gate.core.options import Share
from gate.core.values import score_text
from gate.graders.base import Context
from gate.graders.text import Answer, ModelGrader, at_threshold
from gate.models.names import EMBEDDER, ENTAILER, Kind, Model, Pair


class Similarity(ModelGrader):
    measure: ClassVar[str]

    @abstractmethod
    def score(self, pairs: Sequence[Pair], context: Context) -> list[float]: ...

    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]:
        unsure = [answer for answer in answers if answer.text not in answer.references]
        pairs = [(reference, text) for text, references, _ in unsure for reference in references]
        scores = iter(self.score(pairs, context))
        grades = []
        for answer in answers:
            is_reference = answer.text in answer.references
            best = 1.0 if is_reference else max(islice(scores, len(answer.references)))
            shown = score_text(best, self.threshold, 3)
            reason = f"{self.measure} is {shown}, below {self.threshold}"
            grades.append(at_threshold(best, self.threshold, reason))
        return grades


class Embedding(Similarity):
    model: str = EMBEDDER
    threshold: Share = 0.85
    measure: ClassVar[str] = "cosine similarity to the nearest reference"

    def models(self) -> dict[Model, Kind]:
        return {self.main_model: "embedder"}

    def score(self, pairs: Sequence[Pair], context: Context) -> list[float]:
        return context.models.cosine(self.main_model, pairs)


class Paraphrase(Similarity):
    model: str = ENTAILER
    threshold: Share = 0.7
    measure: ClassVar[str] = "paraphrase score against the nearest reference"

    def score(self, pairs: Sequence[Pair], context: Context) -> list[float]:
        return context.models.paraphrase(self.main_model, pairs)
