"""The `semantic` grader: the answer makes a reference's main point, and invents nothing."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gate.core.grades import Grade
from gate.core.options import Share
from gate.graders.base import PASS, Context
from gate.graders.judge import JudgeSettings, question
from gate.graders.summary import weights
from gate.graders.summary.cascade import Cascade
from gate.graders.summary.claim import Pass, chance, log_odds
from gate.graders.summary.faults import claim_grade, literal_fault, omission
from gate.graders.summary.reading import Reading, add_premises, bare, cosines, read
from gate.graders.summary.settings import ClauseGrader
from gate.graders.summary.shape import is_keywords, is_pasted
from gate.graders.summary.weights import Weights
from gate.graders.text import Answer
from gate.models.names import Pair
from gate.normalize.claims import has_prose

_CLOSE_ENOUGH = 0.75  # a higher cosine says nothing about truth: false edits have the highest
_SHARPNESS = 8  # how strongly a text's attention goes to the statements that are most like it
_MISSES = "it misses the main point,"


class Semantic(ClauseGrader):
    judge: JudgeSettings | None = None
    unsure: Share = 0.2

    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]:
        readings = self.read(answers, context)
        self.cascade.run([each for each in readings if not each.settled], context.models)
        grades = [each.settled or self._weakest(each) for each in readings]
        if self.judge:
            unsure = [
                n
                for n, grade in enumerate(grades)
                if not readings[n].settled
                and abs((grade.score or 0) - self.threshold) < self.unsure
            ]
            asked = [
                question(answers[n].input, answers[n].references, answers[n].text) for n in unsure
            ]
            for n, ruling in zip(unsure, self.judge.ask(asked, context), strict=True):
                fault = None if ruling.passed else grades[n].fault
                kept = replace(ruling, score=grades[n].score, fault=fault)
                grades[n] = ruling if ruling.score is None else kept
        return grades

    @property
    def cascade(self) -> Cascade:
        return Cascade(
            self.readers,
            lambda reading: _weights(reading).claim,
            weights.UNCLEAR_ABROAD if self.multilingual else weights.UNCLEAR,
            self.threshold,
            lambda reading: _point(reading) < self.threshold,
        )

    def read(self, answers: Sequence[Answer], context: Context) -> list[Reading]:
        """As far as it can go without an entailment model."""
        readings = list(map(self._read_words, answers))
        open_ones = [each for each in readings if not each.settled]
        near = cosines(open_ones, context.models, self.embedder)
        for reading in open_ones:
            add_premises(reading, near)
            self._add_likeness(reading, near)
            reading.settled = literal_fault(reading) or self._empty_handed(reading)
        return readings

    def _read_words(self, answer: Answer) -> Reading:
        reading = read(answer.text, answer.references, answer.input, self.multilingual)
        if not has_prose(answer.input):
            reading.evidence = None
        if bare(answer.text) in map(bare, answer.references):
            reading.settled = PASS
        return reading

    def _add_likeness(self, reading: Reading, near: dict[Pair, float]) -> None:
        text, reference = reading.text, reading.reference
        like_reference = near[reference, text]
        reading.point = {"like_reference": like_reference, "multilingual": float(self.multilingual)}
        for claim in reading.claims:
            claim.wording["like_reference"] = min(like_reference, _CLOSE_ENOUGH)
        if reading.evidence:
            ours, theirs = ([near[s, t] for s in reading.statements] for t in (text, reference))
            reading.point["like_input"] = near[reading.evidence.text, text]
            reading.point["same_focus"] = sum(map(min, _attention(ours), _attention(theirs)))
            reading.gist = reading.statements[theirs.index(max(theirs))]

    def _empty_handed(self, reading: Reading) -> Grade | None:
        """A failure, if the answer cannot make the point whatever a model says of its claims."""
        given = reading.evidence.text if reading.evidence else ""
        text, references = reading.text, reading.references
        known = "\n".join([given, *references])
        if not (reading.claims or reading.repeats_reference):
            detail = "it says nothing, and misses"
        elif is_keywords(text, known) and not any(map(is_keywords, references)):
            detail = "it is a list of words, and does not state"
        elif is_pasted(text, given, references):
            detail = "it is the input pasted back, and does not single out"
        else:
            grade = self._point_grade(reading)
            return None if grade.passed else grade
        return omission(reading.reference, reading.gist, detail)

    def _point_grade(self, reading: Reading) -> Grade:
        return omission(reading.reference, reading.gist, _MISSES, _point(reading), self.threshold)

    def _weakest(self, reading: Reading) -> Grade:
        """An answer is as good as its weakest part."""
        cascade, point = self.cascade, self._point_grade(reading)
        grades = [
            claim_grade(reading, claim, cascade.score(reading, claim), self.threshold)
            for claim in cascade.decided(reading)
        ]
        weakest = min([*grades, point], key=lambda grade: grade.score or 0)
        # A false clause also misses the point, but to name it is more use.
        return next((replace(g, score=weakest.score) for g in grades if not g.passed), weakest)


def point_signals(reading: Reading) -> dict[str, float]:
    """An abstract summary shares few words with a reference, but follows from it."""
    found = [
        claim.found.get(Pass("quick", "reference"))
        for claim in reading.claims
        if not claim.is_aside
    ]
    supports = [each.supports if each else 1.0 for each in found]  # the best case, until read
    best = 1.0 if reading.repeats_reference else max(supports)
    return reading.point | {"follows_from_reference": log_odds(best)}


def _point(reading: Reading) -> float:
    return chance(_weights(reading).point, point_signals(reading))


def _weights(reading: Reading) -> Weights:
    return weights.WITH_INPUT if reading.evidence else weights.WITHOUT_INPUT


def _attention(likeness: list[float]) -> list[float]:
    shares = [math.exp(_SHARPNESS * cosine) for cosine in likeness]
    total = sum(shares)
    return [share / total for share in shares]
