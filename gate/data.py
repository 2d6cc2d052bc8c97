"""What flows between the stages."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, TypeAlias

from gate.errors import Problem
from gate.values import MISSING

# What one answer adds to its field's accuracy: 0 or 1, or a fraction under partial credit.
Credit: TypeAlias = int | Fraction
Verdict: TypeAlias = Literal["pass", "regression", "error"]
Status: TypeAlias = Literal["ok", "improved", "noise", "regressed"]
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "regression": 1, "error": 2}


@dataclass(slots=True)
class Case:
    id: str
    input: Any
    expected: dict[str, Any]
    tags: tuple[str, ...] = ()
    critical: bool = False
    line: int | None = None

    def as_row(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "input": self.input,
            "expected": self.expected,
            "tags": sorted(self.tags),
            "critical": self.critical,
        }


@dataclass(slots=True)
class Output:
    id: str
    repeat: int = 0
    output: Any = MISSING
    error: str | None = None
    latency_ms: float | None = None
    cost: float | None = None


@dataclass(slots=True)
class RecordCounts:
    """Records by their fate, and by subfield how many values were expected and correct."""

    right: int
    wrong: int
    missing: int
    extra: int
    expected: dict[str, int] = field(default_factory=dict)
    correct: dict[str, float] = field(default_factory=dict)


@dataclass(slots=True)
class Grade:
    """One field of one answer. `score` is None when it could not be graded."""

    passed: bool
    score: float | None
    reason: str = ""
    partial: Fraction | None = None
    check: int = 0  # which of the field's checks gave the score
    records: RecordCounts | None = None

    @property
    def credit(self) -> Credit:
        return int(self.passed) if self.partial is None else self.partial


@dataclass(slots=True)
class CaseResult:
    """One repeat of one case. A field that the output lacked is absent from `actual`."""

    id: str
    repeat: int
    grades: dict[str, Grade]
    input: Any = None
    expected: dict[str, Any] = field(default_factory=dict)
    actual: dict[str, Any] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    critical: bool = False
    error: str | None = None
    latency_ms: float | None = None
    cost: float | None = None


@dataclass(slots=True)
class Confusion:
    wanted: str
    got: str
    count: int


@dataclass(slots=True)
class Pattern:
    """What the newly failing cases share; without a lock, what all failing cases share."""

    cases: int
    confusions: list[Confusion]
    tag: str | None = None
    tagged: int = 0


@dataclass(slots=True)
class Noise:
    """Drops are shares of the eval set, found four times in five."""

    p_value: float
    baseline_repeats: int
    detectable_drop: float
    more_repeats: int
    detectable_with_more: float


@dataclass(slots=True)
class TagSlice:
    total: int
    accuracy: float
    before: float | None


@dataclass(slots=True)
class ClassSlice:
    """`precision` is None for a class that was never given as an answer."""

    total: int
    precision: float | None
    recall: float
    recall_before: float | None


@dataclass(slots=True)
class FieldResult:
    """`total` counts cases; `correct` is the credit they earned in an average repeat."""

    status: Status
    accuracy: float
    baseline: float | None
    total: int
    correct: float
    change: float | None
    newly_failing: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    in_lock: bool = False
    graders: list[str] = field(default_factory=list)
    threshold: float | None = None  # the last check's
    records: RecordCounts | None = None
    interval: tuple[float, float] | None = None
    noise: Noise | None = None
    noise_untested: str | None = None
    tags: dict[str, TagSlice] = field(default_factory=dict)
    classes: dict[str, ClassSlice] = field(default_factory=dict)
    critical_failures: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    pattern: Pattern | None = None
    suggested_baseline: float | None = None
    line: int | None = None


@dataclass(slots=True)
class Budget:
    value: float
    limit: float
    exceeded: bool


@dataclass(slots=True)
class Weakening:
    """`key` identifies the change, so that an acceptance covers no other."""

    what: str
    old: str
    new: str
    key: str
    line: int | None = None


@dataclass(slots=True)
class BaseCheck:
    commit: str
    weakenings: list[Weakening] = field(default_factory=list)
    accepted: bool = False


@dataclass(slots=True, kw_only=True)
class Result:
    """Everything a report shows; `--json` writes it as it is."""

    format: Literal[1] = 1
    verdict: Verdict
    fields: dict[str, FieldResult] = field(default_factory=dict)
    budgets: dict[str, Budget] = field(default_factory=dict)
    base: BaseCheck | None = None
    errors: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    config: str = "thresholds.yaml"
    command: str = "gate check"
    commit: str | None = None
    eval_set_sha256: str | None = None
    case_count: int = 0
    repeats: int = 1
    mask_emails: bool = True
    version: str = ""
    cases: list[CaseResult] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    @property
    def regressed_fields(self) -> list[str]:
        return [name for name, result in self.fields.items() if result.status == "regressed"]

    @property
    def exceeded_budgets(self) -> list[str]:
        return [name for name, budget in self.budgets.items() if budget.exceeded]

    @property
    def is_weakened(self) -> bool:
        return bool(self.base and self.base.weakenings and not self.base.accepted)
