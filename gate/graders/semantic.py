"""The `semantic` grader: says what a reference says, and invents nothing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from gate.core.grades import Grade
from gate.core.options import Share
from gate.core.values import quoted
from gate.graders.base import Context
from gate.graders.judge import JudgeSettings, question
from gate.graders.signals import Claim, Reading, misses_the_point, read_answers
from gate.graders.text import Answer, ModelGrader, at_threshold
from gate.models.names import EMBEDDER, LARGE_ENTAILER, Kind, Model


class Weights(NamedTuple):
    """Log-odds that a claim is true, and that an answer makes the main point."""

    claim: Mapping[str, float]
    point: Mapping[str, float]


# Fitted on the tune splits, with the base model. Locks rest on them, so they never change.
WITH_INPUT = Weights(
    claim={
        "bias": -1.67,
        "support": 0.3,
        "conflict": -0.12,
        "copied": -2.99,
        "copy_keeps_meaning": 0.28,
        "new_words": -1.48,
        "new_name": -1.25,
        "like_reference": 3.47,
    },
    point={"bias": -6.01, "like_reference": 6.56, "like_input": 8.68},
)
WITHOUT_INPUT = Weights(
    claim={
        "bias": -0.51,
        "support": 0.15,
        "conflict": -0.12,
        "copied": -4.43,
        "copy_keeps_meaning": 0.31,
        "new_words": -2.68,
        "new_name": -1.21,
        "like_reference": 4.59,
    },
    point={"bias": -5.14, "like_reference": 11.16},
)


class Semantic(ModelGrader):
    model: str = LARGE_ENTAILER
    embedding_model: str = EMBEDDER
    embedding_revision: str | None = None
    threshold: Share = 0.5
    judge: JudgeSettings | None = None
    unsure: Share = 0.2

    @property
    def assumes_english(self) -> bool:
        return True

    @property
    def embedder(self) -> Model:
        return Model(self.embedding_model, self.embedding_revision)

    def models(self) -> dict[Model, Kind]:
        return {self.embedder: "embedder", self.main_model: "cross-encoder"}

    def pinned(self, context: Context) -> Self:
        revision = context.models.pin(self.embedder)
        return super().pinned(context).model_copy(update={"embedding_revision": revision})

    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]:
        readings = read_answers(answers, context.models, self.embedder, self.main_model)
        grades = [each.settled or self._weigh(each) for each in readings]
        return self.judged(answers, grades, [not each.settled for each in readings], context)

    def judged(
        self, answers: Sequence[Answer], grades: list[Grade], weighed: list[bool], context: Context
    ) -> list[Grade]:
        """With the judge's ruling on each grade that was weighed, and came near the threshold."""
        if self.judge:
            unsure = [
                n
                for n, grade in enumerate(grades)
                if weighed[n] and abs((grade.score or 0) - self.threshold) < self.unsure
            ]
            asked = [
                question(answers[n].input, answers[n].references, answers[n].text) for n in unsure
            ]
            for n, ruling in zip(unsure, self.judge.ask(asked, context), strict=True):
                fault = None if ruling.passed else grades[n].fault
                kept = replace(ruling, score=grades[n].score, fault=fault)
                grades[n] = ruling if ruling.score is None else kept
        return grades

    def _weigh(self, reading: Reading) -> Grade:
        """An answer is as good as its weakest part."""
        weights = WITH_INPUT if reading.source else WITHOUT_INPUT
        parts = [(_chance(weights.claim, c.signals), _fault(reading, c)) for c in reading.claims]
        parts.append((_chance(weights.point, reading.signals), misses_the_point(reading)))
        score, reason = min(parts)
        return at_threshold(score, self.threshold, reason)


def _chance(weights: Mapping[str, float], signals: Mapping[str, float]) -> float:
    log_odds = weights["bias"] + sum(weights[name] * value for name, value in signals.items())
    return 1 / (1 + math.exp(-log_odds))


def _fault(reading: Reading, claim: Claim) -> str:
    where = "the input" if reading.source else "any reference"
    if claim.new_name:
        return f"{quoted(claim.new_name)} is not in {where}"
    if claim.contradicted_by:
        return f"{claim.contradicted_by} contradicts {quoted(claim.text)}"
    if claim.signals["copy_keeps_meaning"] < 0 < claim.signals["support"]:
        return f"{quoted(claim.text)} changes the meaning of {quoted(claim.twin)}"
    lack = "the input does not support" if reading.source else "no reference supports"
    return f"{lack} {quoted(claim.text)}"
