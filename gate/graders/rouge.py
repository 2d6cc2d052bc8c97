"""The `rouge` grader."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from gate.core.grades import Grade
from gate.core.options import Share
from gate.core.values import as_text, score_text
from gate.graders.base import Context, scored
from gate.graders.summary.overlap import rouge
from gate.graders.text import Answer, TextGrader
from gate.normalize.highlight import Contrast, unshared_words

Variant = Annotated[Literal["1", "2", "L"], BeforeValidator(lambda value: str(value).upper())]


class Rouge(TextGrader):
    variant: Variant = "1"
    threshold: Share = 0.5

    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]:
        grades = []
        for text, references, _ in answers:
            best = max(rouge(text, reference, self.variant) for reference in references)
            shown = score_text(float(best), self.threshold, 3)
            reason = f"ROUGE-{self.variant} is {shown}, below {self.threshold}"
            grades.append(scored(best, self.threshold, reason))
        return grades

    def contrast(self, answer: Any, actual: Any) -> Contrast:
        return unshared_words(as_text(answer), as_text(actual))
