"""The `faithfulness` grader: each clause must follow from the case's input."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from gate.core.grades import Grade
from gate.graders.base import Context, ungraded
from gate.graders.summary import weights
from gate.graders.summary.analysis import Analysis, add_premises, analyse, cosines
from gate.graders.summary.cascade import Cascade
from gate.graders.summary.grader import ClauseGrader, claim_grade, literal_fault, omission
from gate.graders.summary.record import EmptyFields, is_record
from gate.graders.text import Answer


class Faithfulness(ClauseGrader):
    reads_reference: ClassVar[bool] = False

    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]:
        analyses = self.analyse(answers, context)
        self.cascade.run([each for each in analyses if not each.settled], context.models)
        return [each.settled or self._weakest(each) for each in analyses]

    @property
    def cascade(self) -> Cascade:
        return Cascade(self.entailers, _weights, self._unclear, self.threshold)

    def _unclear(self, analysis: Analysis) -> tuple[float, float]:
        if self.multilingual:
            return weights.UNCLEAR_MULTILINGUAL
        return weights.UNCLEAR_RECORD if analysis.is_of_record else weights.UNCLEAR_FAITHFULNESS

    def analyse(self, answers: Sequence[Answer], context: Context) -> list[Analysis]:
        """Each answer's claims and signals, before any entailment model has read them."""
        analyses = list(map(self._analyse_words, answers))
        near = cosines(analyses, context.models, self.embedder)
        for analysis in analyses:
            add_premises(analysis, near)
            if not analysis.evidence:
                analysis.settled = ungraded(
                    "`faithfulness` needs the case's input, and it is empty"
                )
            elif not analysis.claims:
                analysis.settled = omission(analysis.text, "", "there is no claim in")
            else:
                analysis.settled = literal_fault(analysis)
        return analyses

    def _analyse_words(self, answer: Answer) -> Analysis:
        analysis = analyse(answer.text, [], answer.input, bool(self.multilingual))
        if not self.multilingual and is_record(answer.input):
            analysis.is_of_record, empty = True, EmptyFields(answer.input)
            for claim in analysis.claims:
                claim.misstated_field = empty.misstated_in(claim.text)
        return analysis

    def _weakest(self, analysis: Analysis) -> Grade:
        cascade = self.cascade
        claim = cascade.decided(analysis)[0]
        return claim_grade(analysis, claim, cascade.score(analysis, claim), self.threshold)


def _weights(analysis: Analysis) -> Mapping[str, float]:
    return weights.RECORD if analysis.is_of_record else weights.FAITHFULNESS
