"""The `faithfulness` grader: each clause must follow from the case's input."""

from collections.abc import Sequence
from typing import ClassVar

from gate.core.grades import Grade
from gate.graders.base import Context, ungraded
from gate.graders.summary import weights
from gate.graders.summary.cascade import Cascade
from gate.graders.summary.faults import claim_grade, literal_fault, omission
from gate.graders.summary.reading import Reading, add_premises, cosines, read
from gate.graders.summary.settings import ClauseGrader
from gate.graders.text import Answer


class Faithfulness(ClauseGrader):
    reads_reference: ClassVar[bool] = False

    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]:
        readings = self.read(answers, context)
        self.cascade.run([each for each in readings if not each.settled], context.models)
        return [each.settled or self._weakest(each) for each in readings]

    @property
    def cascade(self) -> Cascade:
        unclear = weights.UNCLEAR_ABROAD if self.multilingual else weights.UNCLEAR_ALONE
        return Cascade(self.readers, lambda _: weights.FAITHFULNESS, unclear, self.threshold)

    def read(self, answers: Sequence[Answer], context: Context) -> list[Reading]:
        """As far as it can go without an entailment model."""
        readings = [read(each.text, [], each.input, self.multilingual) for each in answers]
        near = cosines(readings, context.models, self.embedder)
        for reading in readings:
            add_premises(reading, near)
            if not reading.evidence:
                reading.settled = ungraded("`faithfulness` needs the case's input, and it is empty")
            elif not reading.claims:
                reading.settled = omission(reading.text, "", "there is no claim in")
            else:
                reading.settled = literal_fault(reading)
        return readings

    def _weakest(self, reading: Reading) -> Grade:
        cascade = self.cascade
        claim = cascade.decided(reading)[0]
        return claim_grade(reading, claim, cascade.score(reading, claim), self.threshold)
