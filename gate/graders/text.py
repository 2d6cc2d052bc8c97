"""What the graders of free text share."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import islice
from typing import Any, ClassVar, NamedTuple, Self

from gate.core.grades import Grade
from gate.core.options import Share
from gate.core.values import score_text, show
from gate.graders.base import Context, Grader, Item, fail, not_blank
from gate.models.names import Kind, Model, Pair


class Answer(NamedTuple):
    """A text to grade, with its acceptable wordings and its case's input."""

    text: str
    references: list[str]
    input: Any


class TextGrader(Grader):
    """A grader for which labels and answers must be text."""

    def validate_expected(self, expected: Any) -> None:
        for answer in not_blank(self.acceptable(expected)):
            if not isinstance(answer, str):
                raise ValueError(f"{show(answer)} is not text, which `{self.grader}` compares")

    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        answers = [
            Answer(actual, not_blank(self.acceptable(expected)), case.input)
            for expected, actual, case in items
            if isinstance(actual, str)
        ]
        grades = iter(self.grade_texts(answers, context))
        return [
            next(grades) if isinstance(actual, str) else fail(f"got {show(actual)}, wanted text")
            for _, actual, _ in items
        ]

    @abstractmethod
    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]: ...


class ModelGrader(TextGrader):
    """A grader that holds a local model's score to a threshold."""

    model: str
    revision: str | None = None
    threshold: Share

    def pinned(self, context: Context) -> Self:
        return self.model_copy(update={"revision": context.models.pin(self.main_model)})

    def models(self) -> dict[Model, Kind]:
        return {self.main_model: "cross-encoder"}

    @property
    def main_model(self) -> Model:
        return Model(self.model, self.revision)


class Similarity(ModelGrader):
    """Scores an answer against each reference, and takes the best score."""

    measure: ClassVar[str]

    @abstractmethod
    def score(self, pairs: Sequence[Pair], context: Context) -> list[float]: ...

    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]:
        reworded = [answer for answer in answers if answer.text not in answer.references]
        pairs = [(reference, text) for text, references, _ in reworded for reference in references]
        scores = iter(self.score(pairs, context))
        grades = []
        for answer in answers:
            is_reference = answer.text in answer.references
            best = 1.0 if is_reference else max(islice(scores, len(answer.references)))
            shown = score_text(best, self.threshold, 3)
            reason = f"{self.measure} is {shown}, below {self.threshold}"
            grades.append(at_threshold(best, self.threshold, reason))
        return grades


def at_threshold(score: float, threshold: float, reason: str) -> Grade:
    """A model's score against its threshold, rounded so that 0.9999999 counts as 1."""
    score = round(score, 6)
    return Grade(score >= threshold, score, "" if score >= threshold else reason)
