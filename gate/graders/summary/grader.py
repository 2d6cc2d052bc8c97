"""The base of `semantic` and `faithfulness`: their options, and how they word a failure."""

from dataclasses import replace
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from gate.core.grades import Fault, Grade
from gate.core.options import Share
from gate.core.values import quoted
from gate.graders.base import Context, fail
from gate.graders.judge import JudgeSettings
from gate.graders.summary.analysis import Analysis, Claim
from gate.graders.text import ModelGrader, at_threshold
from gate.models import names
from gate.models.names import Kind, Model

_MULTILINGUAL = {
    "quick_model": names.MULTILINGUAL_ENTAILER,
    "embedding_model": names.MULTILINGUAL_EMBEDDER,
}


class ClauseGrader(ModelGrader):
    model: str = names.LARGE_ENTAILER
    quick_model: str = names.ENTAILER
    quick_revision: str | None = None
    embedding_model: str = names.EMBEDDER
    embedding_revision: str | None = None
    threshold: Share = 0.5
    multilingual: bool | None = None  # if unset, `pinned` chooses it from the cases
    judge: JudgeSettings | None = None  # whom a check asks for a second opinion

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        try:
            is_multilingual = TypeAdapter(bool | None).validate_python(data.get("multilingual"))
        except ValidationError:  # reported with its line when the option itself is read
            return data
        return _MULTILINGUAL | data if is_multilingual else data

    @property
    def version(self) -> int:
        return 3

    @property
    def embedder(self) -> Model:
        return Model(self.embedding_model, self.embedding_revision)

    @property
    def entailers(self) -> dict[str, Model]:
        return {"quick": Model(self.quick_model, self.quick_revision), "large": self.main_model}

    def models(self) -> dict[Model, Kind]:
        kinds: dict[Model, Kind] = dict.fromkeys(self.entailers.values(), "cross-encoder")
        return {self.embedder: "embedder", **kinds}

    def pinned(self, context: Context) -> Self:
        if self.multilingual is None:
            return self._in_languages(context.is_multilingual()).pinned(context)
        revisions = {
            "quick_revision": context.models.pin(self.entailers["quick"]),
            "embedding_revision": context.models.pin(self.embedder),
        }
        return super().pinned(context).model_copy(update=revisions)

    def _in_languages(self, multilingual: bool) -> Self:
        """With the default models for them, but for one whose name or revision is set."""
        models = {
            key: name
            for key, name in _MULTILINGUAL.items()
            if multilingual
            and self.model_fields_set.isdisjoint({key, key.replace("model", "revision")})
        }
        return self.model_copy(update={"multilingual": multilingual, **models})


def literal_fault(analysis: Analysis) -> Grade | None:
    """A failure for the first value that is surely wrong, if there is one."""
    for claim in analysis.claims:
        if clash := claim.literals.clash:
            detail = f"has {quoted(clash[0])} for {quoted(clash[1])}"
            return _explained(fail(""), Fault("contradiction", claim.text, claim.nearest), detail)
        if value := claim.literals.new:
            detail = f"has {quoted(value)}, which is not in {_source(analysis)}"
            return _explained(fail(""), Fault("invention", claim.text, claim.nearest), detail)
    return None


def claim_grade(analysis: Analysis, claim: Claim, score: float, threshold: float) -> Grade:
    """The grade of one claim. A failure is an invention or a contradiction."""
    against = [premise for premise, found in claim.latest.items() if found.contradicts > 0.5]
    if claim.misstated_field:
        detail = f"speaks of {quoted(claim.misstated_field)}, which the input has as false or empty"
    elif value := claim.new_name or next(iter(claim.literals.doubtful), None):
        detail = f"has {quoted(value)}, which {_source(analysis)} does not bear out"
    elif against:
        detail = f"goes against {'the input' if 'input' in against else 'a reference'}"
    else:
        detail = f"is not supported by {_source(analysis)}"
    is_denied = against and not claim.new_name
    fault = Fault("contradiction" if is_denied else "invention", claim.text, claim.nearest)
    return _explained(at_threshold(score, threshold, ""), fault, detail)


def omission(
    point: str, nearest: str, detail: str, score: float = 0.0, threshold: float = 1.0
) -> Grade:
    grade = at_threshold(score, threshold, "")
    return _explained(grade, Fault("omission", point, nearest), detail)


def _source(analysis: Analysis) -> str:
    return "the input" if analysis.evidence else "any reference"


def _explained(grade: Grade, fault: Fault, detail: str) -> Grade:
    if grade.passed:
        return grade
    clause = quoted(fault.clause)
    what = f"{detail} {clause}" if fault.kind == "omission" else f"{clause} {detail}"
    nearest = f"; nearest in the input: {quoted(fault.nearest)}" if fault.nearest else ""
    return replace(grade, reason=f"{fault.kind}: {what}{nearest}", fault=fault)
