"""The `faithfulness` grader: every claim must follow from the case's input."""

from collections.abc import Sequence
from typing import ClassVar

from gate.core.grades import Grade
from gate.core.options import Share
from gate.core.values import quoted
from gate.graders.base import Context, fail, ungraded
from gate.graders.summary.facts import Facts
from gate.graders.text import Answer, ModelGrader, at_threshold
from gate.models.names import LARGE_ENTAILER, Pair
from gate.normalize.claims import Source, input_text, sentences


class Faithfulness(ModelGrader):
    model: str = LARGE_ENTAILER
    threshold: Share = 0.98

    reads_reference: ClassVar[bool] = False

    @property
    def assumes_english(self) -> bool:
        return True

    def grade_texts(self, answers: Sequence[Answer], context: Context) -> list[Grade]:
        plans = list(map(_plan, answers))
        pairs = [pair for plan in plans if isinstance(plan, list) for pair in plan]
        found = context.models.entailment(self.main_model, pairs)

        def weakest_claim(answer: Answer, claims: list[Pair]) -> Grade:
            pair = min(claims, key=found.__getitem__)
            verb = "contradicts" if found[pair].contradicts > 0.5 else "does not support"
            reason = f"the input {verb} {quoted(pair[1])}"
            if name := next(Facts(input_text(answer.input)).new_names(pair[1]), None):
                reason += f"; {quoted(name)} is not in it"
            return at_threshold(found[pair].supports, self.threshold, reason)

        return [
            weakest_claim(answer, plan) if isinstance(plan, list) else plan
            for answer, plan in zip(answers, plans, strict=True)
        ]


def _plan(answer: Answer) -> Grade | list[Pair]:
    """The grade, if it needs no model; else each claim with its evidence."""
    text = input_text(answer.input)
    if not text.strip():
        return ungraded("`faithfulness` needs the case's input, and it is empty")
    if not (claims := sentences(answer.text)):
        return fail(f"{quoted(answer.text)} makes no claim")
    if value := next(Facts(text).invented(answer.text), None):
        return fail(f"{quoted(value)} is not in the input")
    source = Source(text)
    return [(source.evidence(claim), claim) for claim in claims]
