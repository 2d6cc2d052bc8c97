"""What is found about a run as a whole. Every report shows every finding."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from gate.core.errors import Problem
from gate.core.values import digest


@dataclass(frozen=True, slots=True)
class Budget:
    value: float | None  # None for a percentile that falls on a call that never answered
    limit: float
    exceeded: bool


@dataclass(frozen=True, slots=True)
class Weakening:
    """`key` identifies the change, so that an acceptance covers no other."""

    what: str
    old: str
    new: str
    key: str
    line: int | None = None


@dataclass(frozen=True, slots=True)
class BaseCheck:
    """`id` stands for these weakenings and no others."""

    commit: str
    weakenings: tuple[Weakening, ...] = ()
    accepted: bool = False
    id: str = ""


def weakenings_id(keys: Collection[str]) -> str:
    return digest(sorted(set(keys)), 12) if keys else ""


@dataclass(frozen=True, slots=True)
class Finding:
    """An `error` leaves the run unjudged, and a rule that `failed` makes it a regression."""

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
    return [Finding("error", p.message, file=p.file, line=p.line) for p in problems]


def budget_finding(name: str, budget: Budget) -> Finding:
    side = "over" if budget.exceeded else "within"
    figure = (
        "falls on calls that never answered" if budget.value is None else f"is {budget.value:.6g}"
    )
    message = f"`{name}` {figure}, {side} its budget of {budget.limit:g}"
    level: Literal["failed", "held"] = "failed" if budget.exceeded else "held"
    return Finding(level, message, name, "over budget", detail=budget)


def base_finding(base: BaseCheck) -> Finding:
    level: Literal["failed", "held"] = "failed" if base.weakenings and not base.accepted else "held"
    return Finding(level, "", title="the gate was weakened", detail=base)
