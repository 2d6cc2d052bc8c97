"""The `semantic` grader: the answer makes a reference's main point, and invents nothing."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gate.core.grades import Grade
from gate.graders.base import PASS, Context
from gate.graders.summary import weights
from gate.graders.summary.analysis import (
    Analysis,
    Query,
    add_premises,
    analyse,
    chance,
    cosines,
    log_odds,
    plain_words,
)
from gate.graders.summary.cascade import Cascade
from gate.graders.summary.clauses import is_keywords, is_pasted, is_terse
from gate.graders.summary.grader import ClauseGrader, claim_grade, literal_fault, omission
from gate.graders.summary.weights import Weights
from gate.graders.text import Answer
from gate.models.names import Pair
from gate.normalize.words import has_prose

_CLOSE_ENOUGH = 0.75  # a higher cosine says nothing about truth: false edits have the highest
_SHARPNESS = 8  # how strongly a text's attention goes to the statements that are most like it
_MISSES = "it misses the main point,"


class Semantic(ClauseGrader):
    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]:
        analyses = self.analyse(answers, context)
        self.cascade.run([each for each in analyses if not each.settled], context.models)
        return [each.settled or self._weakest(each) for each in analyses]

    @property
    def cascade(self) -> Cascade:
        return Cascade(
            self.entailers,
            lambda analysis: _weights(analysis).claim,
            self._unclear,
            self.threshold,
            lambda analysis: _point(analysis) < self.threshold,
        )

    def _unclear(self, analysis: Analysis) -> tuple[float, float]:
        if self.multilingual:
            return weights.UNCLEAR_MULTILINGUAL
        return weights.UNCLEAR_TERSE if is_terse(analysis.text) else weights.UNCLEAR

    def analyse(self, answers: Sequence[Answer], context: Context) -> list[Analysis]:
        """Each answer's claims and signals, before any entailment model has read them."""
        analyses = list(map(self._analyse_words, answers))
        unsettled = [each for each in analyses if not each.settled]
        near = cosines(unsettled, context.models, self.embedder)
        for analysis in unsettled:
            add_premises(analysis, near)
            self._add_likeness(analysis, near)
            analysis.settled = literal_fault(analysis) or self._early_omission(analysis)
        return analyses

    def _analyse_words(self, answer: Answer) -> Analysis:
        analysis = analyse(answer.text, answer.references, answer.input, bool(self.multilingual))
        if not has_prose(answer.input):
            analysis.evidence = None
        if plain_words(answer.text) in map(plain_words, answer.references):
            analysis.settled = PASS
        return analysis

    def _add_likeness(self, analysis: Analysis, near: dict[Pair, float]) -> None:
        text, reference = analysis.text, analysis.reference
        like_reference = near[reference, text]
        analysis.point = {"like_reference": like_reference}
        for claim in analysis.claims:
            claim.wording["like_reference"] = min(like_reference, _CLOSE_ENOUGH)
        if analysis.evidence:
            ours, theirs = ([near[s, t] for s in analysis.statements] for t in (text, reference))
            analysis.point["like_input"] = near[analysis.evidence.text, text]
            analysis.point["same_focus"] = sum(map(min, _attention(ours), _attention(theirs)))
            analysis.gist = analysis.statements[theirs.index(max(theirs))]

    def _early_omission(self, analysis: Analysis) -> Grade | None:
        """A failure, if the answer cannot make the point whatever a model says of its claims."""
        given = analysis.evidence.text if analysis.evidence else ""
        text, references = analysis.text, analysis.references
        known = "\n".join([given, *references])
        if not (analysis.claims or analysis.repeats_reference):
            detail = "it says nothing, and misses"
        elif is_keywords(text, known) and not any(map(is_keywords, references)):
            detail = "it is a list of words, and does not state"
        elif is_pasted(text, given, references):
            detail = "it is the input pasted back, and does not single out"
        else:
            grade = self._point_grade(analysis)
            return None if grade.passed else grade
        return omission(analysis.reference, analysis.gist, detail)

    def _point_grade(self, analysis: Analysis) -> Grade:
        return omission(
            analysis.reference, analysis.gist, _MISSES, _point(analysis), self.threshold
        )

    def _weakest(self, analysis: Analysis) -> Grade:
        """The grade of the weakest part: a claim, or the main point."""
        cascade, point = self.cascade, self._point_grade(analysis)
        grades = [
            claim_grade(analysis, claim, cascade.score(analysis, claim), self.threshold)
            for claim in cascade.decided(analysis)
        ]
        weakest = min([*grades, point], key=lambda grade: grade.score or 0)
        # A false clause also misses the point, but to name it is more use.
        return next((replace(g, score=weakest.score) for g in grades if not g.passed), weakest)


def point_signals(analysis: Analysis) -> dict[str, float]:
    """The signals for the main point, with entailment for answers in words of their own."""
    found = [
        claim.found.get(Query("quick", "reference"))
        for claim in analysis.claims
        if not claim.is_aside
    ]
    supports = [each.supports if each else 1.0 for each in found]  # the best case, until read
    best = 1.0 if analysis.repeats_reference else max(supports, default=1.0)
    return analysis.point | {"follows_from_reference": log_odds(best)}


def _point(analysis: Analysis) -> float:
    return chance(_weights(analysis).point, point_signals(analysis))


def _weights(analysis: Analysis) -> Weights:
    return weights.WITH_INPUT if analysis.evidence else weights.WITHOUT_INPUT


def _attention(likeness: list[float]) -> list[float]:
    shares = [math.exp(_SHARPNESS * cosine) for cosine in likeness]
    total = sum(shares)
    return [share / total for share in shares]
