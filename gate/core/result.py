"""The verdict on each field, and what was found about the whole run."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from gate.core.errors import Problem
from gate.core.grades import LeafCounts, RecordCounts
from gate.core.table import Evaluation, FieldTable
from gate.core.values import digest

if TYPE_CHECKING:
    from gate.graders.base import Grader

Verdict: TypeAlias = Literal["pass", "regression", "error"]
Status: TypeAlias = Literal["ok", "improved", "noise", "drift", "unsure", "regressed"]
CauseKind: TypeAlias = Literal[
    "ungraded", "unreadable", "missing", "swapped", "blank", "unwanted", "format", "cut short",
    "invention", "contradiction", "omission", "missing records", "extra records", "subfield",
    "confusion", "reason",
]  # fmt: skip
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "regression": 1, "error": 2}


@dataclass(frozen=True, slots=True)
class Budget:
    """A measured cost or latency beside its limit."""

    value: float | None  # None for a percentile that falls on a call that never answered
    limit: float
    exceeded: bool


@dataclass(frozen=True, slots=True)
class Weakening:
    """A change that makes the gate easier to pass. An acceptance names it by its `key`."""

    what: str
    old: str
    new: str
    key: str
    line: int | None = None


@dataclass(frozen=True, slots=True)
class BaseCheck:
    """How the gate differs from the base's. `id` stands for these weakenings and no others."""

    commit: str
    weakenings: tuple[Weakening, ...] = ()
    accepted: bool = False
    id: str = ""


def weakenings_id(keys: Collection[str]) -> str:
    return digest(sorted(set(keys)), 12) if keys else ""


@dataclass(frozen=True, slots=True)
class Finding:
    """Something to report about the whole run.

    An `error` leaves the run unjudged, and a rule that `failed` makes it a regression.
    """

    level: Literal["error", "failed", "held", "warning", "note"]
    message: str
    # For a rule that failed or held: what it is about, and the headline's words if it failed.
    name: str = ""
    title: str = ""
    file: str | None = None
    line: int | None = None
    detail: Budget | BaseCheck | None = None


def warning(message: str) -> Finding:
    return Finding("warning", message)


def note(message: str) -> Finding:
    return Finding("note", message)


def as_errors(problems: Iterable[Problem]) -> list[Finding]:
    return [
        Finding("error", problem.message, file=problem.file, line=problem.line)
        for problem in problems
    ]


def budget_finding(name: str, budget: Budget) -> Finding:
    side = "over" if budget.exceeded else "within"
    if budget.value is None:
        figure = "falls on calls that never answered"
    else:
        figure = f"is {budget.value:.6g}"
    message = f"`{name}` {figure}, {side} its budget of {budget.limit:g}"
    return Finding(
        "failed" if budget.exceeded else "held", message, name, "over budget", detail=budget
    )


def base_finding(base: BaseCheck) -> Finding:
    has_failed = base.weakenings and not base.accepted
    return Finding(
        "failed" if has_failed else "held", "", title="the gate was weakened", detail=base
    )


@dataclass(frozen=True, slots=True)
class Confusion:
    """How often one label was answered as another."""

    wanted: str
    got: str
    count: int


@dataclass(frozen=True, slots=True)
class Pattern:
    """What the newly failing cases share; without a lock, what all failing cases share."""

    cases: int
    confusions: list[Confusion]
    tag: str | None = None
    tagged: int = 0


@dataclass(frozen=True, slots=True)
class Cause:
    """Why some cases fail. `names` has the options, field, labels or reason in question."""

    kind: CauseKind
    names: tuple[str, ...]
    ids: list[str]

    @property
    def fewest_cases(self) -> int:
        """How many cases it takes to report it. A value or a reason tells only if it repeats."""
        return 2 if self.kind in ("confusion", "reason") else 1


@dataclass(frozen=True, slots=True)
class Noise:
    """The test of whether a field's total fell by more than chance."""

    p_value: float
    baseline_repeats: int
    is_of_reruns: bool = False


@dataclass(frozen=True, slots=True)
class TagSlice:
    """A field's accuracy on the cases with one tag."""

    total: int
    accuracy: float
    before: float | None


@dataclass(frozen=True, slots=True)
class ClassSlice:
    """The scores of one class. `precision` is None if it was never given as an answer."""

    total: int
    precision: float | None
    recall: float
    recall_before: float | None


@dataclass(frozen=True, slots=True)
class PathSlice:
    """One path of a document. `total` counts the cases that have it, and `leaves` all runs."""

    total: int
    accuracy: float
    before: float | None
    leaves: LeafCounts
    fell_in: list[str]  # the cases behind a fall that is beyond chance


@dataclass(frozen=True, slots=True)
class MemberScores:
    """Scores over the members of all lists, or the leaves of all documents."""

    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, slots=True)
class Before:
    """What the lock holds for one field of a case."""

    credits: list[float]
    answers: list[Any] | None = None  # each distinct one; None if the lock keeps none


@dataclass(frozen=True, slots=True)
class GapCount:
    """How many values were missed, invented, or given without a label, in an average run."""

    now: float
    before: float | None
    rose_in: list[str]  # the cases behind a rise that is beyond chance


@dataclass(frozen=True, slots=True)
class Part:
    """Some of a field's cases, and the credit that they earned in an average repeat."""

    total: int
    correct: float


@dataclass(frozen=True, slots=True)
class Effect:
    """What one step of a change did to a field's accuracy and cases."""

    before: float
    after: float
    broke: int
    fixed: int


@dataclass(frozen=True, slots=True)
class AgainstBase:
    """A field against the base's lock, if a change has recorded the field anew."""

    shared: Part  # the cases that the base has too, unedited
    added: Part
    edited: Part
    is_regraded: bool  # by another grader, or on corrected labels
    broke_own_lock: list[str]
    of_rules: Effect | None = None  # the base's answers, under the new labels and grader
    of_answers: Effect | None = None  # from there to the new answers


@dataclass(frozen=True, slots=True)
class FieldResult:
    """The verdict on one field, with its figures and explanations.

    `total` counts cases, and `correct` is the credit that they earned in an average repeat.
    """

    status: Status
    accuracy: float
    baseline: float | None
    total: int
    correct: float
    change: float | None
    newly_failing: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    drifted: list[str] = field(default_factory=list)
    cleared: list[str] = field(default_factory=list)  # failed by the grader, passed by the judge
    suspect_labels: list[str] = field(default_factory=list)
    before: dict[str, Before] = field(default_factory=dict)  # of the cases that changed
    in_lock: bool = False
    answers_in_lock: bool = False  # if so, a case that is not in `before` was answered as it is now
    against_base: AgainstBase | None = None
    graders: list[str] = field(default_factory=list)
    threshold: float | None = None  # the last check's
    records: RecordCounts | None = None
    members: MemberScores | None = None
    leaves: LeafCounts | None = None
    paths: dict[str, PathSlice] = field(default_factory=dict)
    has_partial_credit: bool = False  # if so, `correct` is no count of cases
    wholly_right: float | None = None  # cases in an average repeat, where that is not `correct`
    gaps: dict[str, GapCount] = field(default_factory=dict)
    faults: dict[str, int] = field(default_factory=dict)  # failing cases of free text, by kind
    lengths: tuple[float, float] | None = None  # of free text in characters, before and now
    interval: tuple[float, float] | None = None
    noise: Noise | None = None
    noise_untested: str | None = None
    paired_p_value: float | None = None
    tags: dict[str, TagSlice] = field(default_factory=dict)
    classes: dict[str, ClassSlice] = field(default_factory=dict)
    critical_failures: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    pattern: Pattern | None = None
    causes: list[Cause] = field(default_factory=list)  # if it regressed; a case has at most one
    suggested_baseline: float | None = None
    line: int | None = None


@dataclass(frozen=True, kw_only=True)
class Result:
    """Everything a report shows. The verdict follows from the fields and the findings."""

    fields: Mapping[str, FieldResult]
    findings: Sequence[Finding]
    runs: Evaluation
    reruns: Evaluation  # made because of how a first run went, so no figure counts them
    controls: Evaluation  # by the base's system
    config: str
    command: str
    commit: str | None
    eval_set_sha256: str | None
    case_count: int
    repeats: int  # of most cases
    confirmed: bool  # whether cases that changed were rerun
    mask_emails: bool
    version: str
    calls: int | None = None  # those that this check really made, if it could make any
    cost: float | None = None  # of those
    private: bool = False  # whether the cases' text must stay out of what is posted
    is_from_system: bool = False  # whether the configured system answered, now or in `gate run`
    untested: str | None = None  # why this run says nothing about the change
    # Only the HTML report asks the graders anything, so a stored result has none.
    checks: Mapping[str, Sequence["Grader"]] = field(default_factory=dict)

    @cached_property
    def all_runs(self) -> Evaluation:
        return self.runs.followed_by(self.reruns)

    def table(self, name: str) -> FieldTable:
        """A field's runs and reruns."""
        return self.all_runs.table(name)

    @property
    def verdict(self) -> Verdict:
        if self.errors:
            return "error"
        is_red = self.regressed_fields or self.unsure_fields or self.findings_at("failed")
        return "regression" if is_red else "pass"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def findings_at(self, *levels: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.level in levels]

    @property
    def errors(self) -> list[Problem]:
        errors = self.findings_at("error")
        return [Problem(error.message, error.file, error.line) for error in errors]

    @property
    def warnings(self) -> list[str]:
        return [finding.message for finding in self.findings_at("warning")]

    @property
    def notes(self) -> list[str]:
        return [finding.message for finding in self.findings_at("note")]

    @property
    def rulings(self) -> list[Finding]:
        """The rules that failed or held, but for the base guard, whose finding is a table."""
        findings = self.findings_at("failed", "held")
        return [finding for finding in findings if not isinstance(finding.detail, BaseCheck)]

    @property
    def base(self) -> BaseCheck | None:
        details = (finding.detail for finding in self.findings)
        return next((detail for detail in details if isinstance(detail, BaseCheck)), None)

    @property
    def regressed_fields(self) -> list[str]:
        return [name for name, result in self.fields.items() if result.status == "regressed"]

    @property
    def unsure_fields(self) -> list[str]:
        return [name for name, result in self.fields.items() if result.status == "unsure"]

    @property
    def needs_a_look(self) -> bool:
        """Whether unsure fields are all that keeps it from passing."""
        if self.regressed_fields or self.findings_at("failed", "error"):
            return False
        return bool(self.unsure_fields)

    @property
    def is_weakened(self) -> bool:
        return any(isinstance(finding.detail, BaseCheck) for finding in self.findings_at("failed"))
