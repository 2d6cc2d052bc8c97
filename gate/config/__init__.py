"""What thresholds.yaml may hold."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from gate.config.system import System
from gate.core.cases import Place
from gate.core.options import Count, Options, Positive, Share, invalid, reject_unknown
from gate.graders.base import Grader
from gate.graders.registry import AnyGrader, grader_class

Floors = dict[str, Share]  # by tag or class; the name `*` stands for each one
FLOORS = ("min_by_tag", "min_precision", "min_recall")


KeyName = Annotated[str, Field(min_length=1)]  # a key, or a dotted path


class CaseKeys(Options):
    id: KeyName | None = None
    input: KeyName | None = None
    expected: KeyName | None = None
    tags: KeyName | None = None
    critical: KeyName | None = None


class OutputKeys(Options):
    id: KeyName | None = None
    input: KeyName | None = None
    output: KeyName | None = None
    error: KeyName | None = None
    repeat: KeyName | None = None
    latency_ms: KeyName | None = None
    cost: KeyName | None = None


class Budgets(Options):
    p95_latency_ms: float | None = Field(default=None, gt=0)
    mean_cost: float | None = Field(default=None, ge=0)


class FieldRule(Options):
    checks: list[AnyGrader] = Field(min_length=1)
    source: KeyName | None = Field(default=None, alias="from")
    missing_is_null: bool = False
    unlabelled: Literal["none", "skip"] | None = None
    baseline: Share | None = None
    tolerance: Share = 0
    max_broken: Count | None = None
    test: Literal["paired"] | None = None
    min: Share | None = None
    min_by_tag: Floors = Field(default_factory=dict)
    min_precision: Floors = Field(default_factory=dict)
    min_recall: Floors = Field(default_factory=dict)

    @property
    def main_check(self) -> Grader:
        """The one that says what kind of value the field holds."""
        return next((check for check in self.checks if not check.whole_output), self.checks[0])

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        """`grader:` with its options beside it is a list of one check."""
        own = cls.known_keys()
        if "checks" in data and "grader" in data:
            raise invalid({"grader": "give either `grader` or `checks`, not both."})
        if "checks" in data:
            return data
        reject_unknown(data, [*own, *grader_class(data).known_keys()])
        options = {key: value for key, value in data.items() if key not in own}
        return {key: data[key] for key in own if key in data} | {"checks": [options]}


class Config(Options):
    eval_set: str = Field(min_length=1)
    eval_set_sha256: str | None = None
    encoding: str = "utf-8"
    case_keys: CaseKeys = Field(default_factory=CaseKeys)
    output_keys: OutputKeys = Field(default_factory=OutputKeys)
    system: System | None = None
    fields: dict[str, FieldRule] = Field(min_length=1)
    repeats: Positive = 1
    confirm: bool = False
    control: bool = False
    max_errors: Count = 0
    budgets: Budgets = Field(default_factory=Budgets)
    private: bool | None = None  # unset, it follows from where the eval set is kept
    keep_answers: bool = True
    mask_emails: bool = True

    @property
    def places(self) -> dict[str, Place]:
        return {
            name: Place(rule.source or name, rule.missing_is_null, rule.unlabelled == "none")
            for name, rule in self.fields.items()
        }

    def with_checks(self, checks: Mapping[str, list[Grader]]) -> Self:
        """The same rules, with the graders that are in force."""
        fields = {
            n: rule.model_copy(update={"checks": checks[n]}) for n, rule in self.fields.items()
        }
        return self.model_copy(update={"fields": fields})
