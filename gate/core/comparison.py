"""Recorded runs of several systems, each set against the first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gate.core.result import FieldResult
from gate.core.table import Evaluation

if TYPE_CHECKING:
    from gate.graders.base import Grader


@dataclass(frozen=True, slots=True)
class Usage:
    """What a run's calls took, over those that state the figure; None if none does."""

    mean_cost: float | None
    median_latency_ms: float | None
    p95_latency_ms: float | None


@dataclass(frozen=True, slots=True)
class ComparedRun:
    """One system's run.

    In `fields` the first run is the baseline, `paired_p_value` is two-sided, and each status is ok.
    """

    name: str
    file: str
    fields: Mapping[str, FieldResult]
    evaluation: Evaluation
    usage: Usage

    @property
    def repeats(self) -> int:
        return self.evaluation.usual_runs

    @property
    def unanswered(self) -> list[str]:
        """The cases with no answer in at least one run."""
        outputs = self.evaluation.all_outputs()
        return list(dict.fromkeys(output.id for output in outputs if output.error is not None))


@dataclass(frozen=True, slots=True)
class SuspectLabel:
    """A label that may be wrong, with the answer that the runs gave instead."""

    field: str
    id: str
    input: Any
    expected: Any
    answer: Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """Everything that a report of `gate compare` shows."""

    runs: Sequence[ComparedRun]
    checks: Mapping[str, Sequence["Grader"]]
    suspect_labels: Sequence[SuspectLabel]
    warnings: Sequence[str]
    case_count: int
    eval_set_sha256: str
    mask_emails: bool
    version: str
    config: str
    private: bool
