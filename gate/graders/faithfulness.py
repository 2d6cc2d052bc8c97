"""The `faithfulness` grader: each clause must follow from the case's input."""

from collections.abc import Sequence
from typing import ClassVar

from gate.core.grades import Grade
from gate.graders.base import Context, ungraded
from gate.graders.summary import weights
from gate.graders.summary.analysis import Analysis, add_premises, analyse, cosines
from gate.graders.summary.cascade import Cascade
from gate.graders.summary.grader import ClauseGrader, claim_grade, literal_fault, omission
from gate.graders.text import Answer


class Faithfulness(ClauseGrader):
    reads_reference: ClassVar[bool] = False

    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]:
        analyses = self.analyse(answers, context)
        self.cascade.run([each for each in analyses if not each.settled], context.models)
        return [each.settled or self._weakest(each) for each in analyses]

    @property
    def cascade(self) -> Cascade:
        unclear = (
            weights.UNCLEAR_MULTILINGUAL if self.multilingual else weights.UNCLEAR_FAITHFULNESS
        )
        return Cascade(self.entailers, lambda _: weights.FAITHFULNESS, unclear, self.threshold)

    def analyse(self, answers: Sequence[Answer], context: Context) -> list[Analysis]:
        """Each answer's claims and signals, before any entailment model has read them."""
        analyses = [analyse(each.text, [], each.input, self.multilingual) for each in answers]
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

    def _weakest(self, analysis: Analysis) -> Grade:
        cascade = self.cascade
        claim = cascade.decided(analysis)[0]
        return claim_grade(analysis, claim, cascade.score(analysis, claim), self.threshold)
