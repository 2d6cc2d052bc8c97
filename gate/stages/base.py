"""Holding a run to the base's gate."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gate.core.errors import GateError
from gate.core.findings import BaseCheck, Weakening, base_finding, note, warning, weakenings_id
from gate.core.grades import GradedCase
from gate.runtime.git import GitCommit
from gate.stages.base_gate import (
    BaseGate,
    Commit,
    Unsearchable,
    Unusable,
    own_rules,
    read_base_gate,
)
from gate.stages.pins import Checks
from gate.stages.project import Project
from gate.stages.regrade import regrade
from gate.verdict.decide import Decision
from gate.verdict.guard.compare import Comparison, compare, enforced
from gate.verdict.guard.figures import against_base, is_recorded_anew, is_regraded
from gate.verdict.guard.rules import Rules
from gate.verdict.guard.weakening import weakening
from gate.verdict.unanswered import errors_by_case

_NO_GATE = "The base has no gate yet, so this change's own rules apply."
_OTHER_ID = "The id given to `--accept-changes` is not that of these changes to the gate."


class Consent(NamedTuple):
    is_given: bool
    why_not: str = ""


@dataclass(frozen=True)
class Base:
    open: Callable[[], Commit]
    accepts: Callable[[Collection[str]], Consent]  # given the keys of the weakenings

    def guard(self, project: Project) -> "Guard":
        return Guard(project, self)


def git_base(config: Path, ref: str, accepted: Collection[str | None] = ()) -> Base:
    """`accepted` holds the ids that reports showed. None stands for any."""

    def accepts(keys: Collection[str]) -> Consent:
        if None in accepted or weakenings_id(keys) in accepted:
            return Consent(True)
        return Consent(False, _OTHER_ID if accepted else "")

    return Base(partial(GitCommit, config.parent, ref), accepts)


class Guard:
    """Made before the system runs, so that a base that cannot be read costs no calls."""

    def __init__(self, project: Project, base: Base) -> None:
        self.project, self.base = project, base
        self.commit = base.open()
        self.gate: BaseGate | None = None
        self.comparison = Comparison()
        self.notes: list[str] = []
        try:
            self.gate = read_base_gate(project, self.commit)
            self.notes = self.gate.notes if self.gate else [_NO_GATE]
        except Unsearchable:
            self._replace("not found: too many files to list", "new")
        except Unusable as error:
            keys = [self._replace("not valid", "replaced").key]
            if not base.accepts(keys).is_given:
                raise GateError(
                    f"the base's gate cannot be read ({error}). If this change repairs it, accept "
                    f"it: the label `gate:accept`, or --accept-changes {weakenings_id(keys)}."
                ) from None

    def _replace(self, old: str, new: str) -> Weakening:
        """With nothing to compare the change's gate with, all of it is what gets accepted."""
        extent = [self.project.config.model_dump(mode="json"), self.project.pin]
        change = weakening("the base's gate", old, new, extent)
        self.comparison = Comparison([change])
        return change

    def applied(self, decision: Decision, cases: Sequence[GradedCase], checks: Checks) -> Decision:
        comparison, fields = self.comparison, dict(decision.fields)
        if self.gate:
            sides = self.gate.rules, own_rules(self.project)
            comparison = compare(*sides, cases, fields)
            for name, rule in self.project.config.with_checks(checks).fields.items():
                if is_recorded_anew(name, *sides):
                    old = self._old_answers(name, sides, checks)
                    fields[name] = against_base(name, fields[name], rule, sides, cases, old)
        keys = {each.key for each in comparison.weakenings}
        consent = self.base.accepts(keys) if keys else Consent(False)
        outcome = BaseCheck(
            self.commit.sha, tuple(comparison.weakenings), consent.is_given, weakenings_id(keys)
        )
        findings = [*decision.findings, base_finding(outcome), *map(note, self.notes)]
        if consent.why_not:
            findings.append(warning(consent.why_not))
        return Decision(fields if consent.is_given else enforced(fields, comparison), findings)

    def _old_answers(
        self, name: str, sides: tuple[Rules, Rules], checks: Checks
    ) -> list[GradedCase]:
        """The base's answers under this change's labels and grader, if those are new."""
        if not (sides[0].lock and is_regraded(name, *sides)):
            return []
        graded, _ = regrade(self.project, sides[0].lock, checks, name)
        return [] if errors_by_case(graded) else graded
