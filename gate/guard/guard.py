"""Holding a run to the base's gate, unless the team accepts what weakens it.

The base is the last base commit that the checkout contains, so what it gained later is not held
against the change. A change that adds the gate has no base to answer to, and a moved thresholds
file is followed. A base that cannot be read is an error, and the repair of an invalid one needs
acceptance.

The id of a list of weakenings comes from the committed files, so neither a rerun of a flaky system
nor new cases on the base change it. Once the list is accepted, only the change's own rules apply.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gate.core.errors import GateError
from gate.core.result import (
    BaseCheck,
    FieldResult,
    Finding,
    Weakening,
    base_finding,
    note,
    warning,
    weakenings_id,
)
from gate.core.table import Evaluation
from gate.evaluate.gate import Gate
from gate.guard.against_base import with_base_figures
from gate.guard.find_base import Base, Commit, Unsearchable, Unusable, read_base
from gate.guard.shared_cases import SharedCases
from gate.guard.weakenings import weakening
from gate.runtime.git import GitCommit
from gate.runtime.log import set_private
from gate.verdict.change import Change

_NO_GATE = "The base has no gate yet, so this change's own rules apply."
_OTHER_ID = "The id given to `--accept-changes` is not that of these changes to the gate."


class Consent(NamedTuple):
    is_given: bool
    why_not: str = ""


@dataclass(frozen=True)
class BaseBranch:
    """Where a change's base is, and who may accept its weakenings."""

    open: Callable[[], Commit]
    accepts: Callable[[Collection[str]], Consent]  # given the keys of the weakenings


def git_base(config: Path, ref: str, accepted: Collection[str | None] = ()) -> BaseBranch:
    """`accepted` holds the ids that reports showed. None stands for any."""

    def accepts(keys: Collection[str]) -> Consent:
        if None in accepted or weakenings_id(keys) in accepted:
            return Consent(True)
        return Consent(False, _OTHER_ID if accepted else "")

    return BaseBranch(partial(GitCommit, config.parent, ref), accepts)


class Guard:
    """The base of one check. It is read first, so that one that cannot be read costs no calls."""

    def __init__(self, gate: Gate, branch: BaseBranch) -> None:
        self.gate, self.branch, self.commit = gate, branch, branch.open()
        self.base: Base | None = None
        self._weakenings: list[Weakening] = []
        self._notes: list[str] = []
        self._is_rerun = False
        try:
            self.base = read_base(gate, self.commit)
            self._notes = self.base.notes if self.base else [_NO_GATE]
            if self.base and self.base.lock.is_private:  # the change may have turned that off
                set_private(True)
        except Unsearchable:
            self._replaces_gate("not found: too many files to list", "new")
        except Unusable as error:
            keys = [self._replaces_gate("not valid", "replaced").key]
            if not branch.accepts(keys).is_given:
                raise GateError(
                    f"the base's gate cannot be read ({error}). If this change repairs it, accept "
                    f"it: the label `gate:accept`, or --accept-changes {weakenings_id(keys)}."
                ) from None

    def _replaces_gate(self, old: str, new: str) -> Weakening:
        """With nothing to compare the change's gate with, all of it is what gets accepted."""
        extent = [self.gate.config.model_dump(mode="json"), self.gate.pin]
        self._weakenings = [weakening("the base's gate", old, new, extent)]
        return self._weakenings[0]

    def questions(self, changes: list[Change], runs: Evaluation) -> list[Change]:
        """`against_base`, for a caller that will rerun the cases that those changes need."""
        self._is_rerun = True
        return self.against_base(changes, runs)

    def against_base(self, changes: list[Change], runs: Evaluation) -> list[Change]:
        """The run against the base's baselines."""
        if not self.base:
            return []
        by_name = {change.name: change for change in changes}
        return SharedCases(self.base, self.gate, by_name, runs, self._is_rerun).questions

    def unchanged(self) -> list[Finding]:
        """What there is to say about a base whose gate is the very same."""
        return [base_finding(BaseCheck(self.commit.sha))]

    def apply(
        self,
        fields: Mapping[str, FieldResult],
        changes: Mapping[str, Change],
        runs: Evaluation,
        reruns: Evaluation,
    ) -> tuple[dict[str, FieldResult], list[Finding]]:
        """The fields as the base's rules leave them, and what there is to say about the base."""
        fields, weakenings = dict(fields), self._weakenings
        failures: dict[str, list[str]] = {}
        if self.base:
            shared = SharedCases(self.base, self.gate, changes, runs, self._is_rerun)
            weakenings, failures = shared.judge([name for name in fields if fields[name].reasons])
            fields = with_base_figures(fields, shared, runs.followed_by(reruns))
        keys = {each.key for each in weakenings}
        consent = self.branch.accepts(keys) if keys else Consent(False)
        if not consent.is_given:
            for name, reasons in failures.items():
                fields[name] = replace(
                    fields[name], status="regressed", reasons=reasons, suggested_baseline=None
                )
        check = BaseCheck(self.commit.sha, tuple(weakenings), consent.is_given, weakenings_id(keys))
        findings = [base_finding(check), *map(note, self._notes)]
        if consent.why_not:
            findings.append(warning(consent.why_not))
        return fields, findings
