"""Holding a run to the base's gate, unless the team accepts what weakens it.

The base is the last base commit that the checkout contains, so what it gained later is not held
against the change. A change that adds the gate has no base to answer to, and a moved thresholds
file is followed. A base that cannot be read is an error, and the repair of an invalid one needs
acceptance.

The id of a list of weakenings comes from the committed files, so neither a rerun of a flaky system
nor new cases on the base change it. Once the list is accepted, only the change's own rules apply.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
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
from gate.formats.folders import Folder
from gate.guard.against_base import with_base_figures
from gate.guard.find_base import Base, Commit, Unsearchable, Unusable, read_base
from gate.guard.shared_cases import SharedCases
from gate.guard.weakenings import weakening
from gate.runtime.disk import read_bytes
from gate.runtime.git import GitCommit, is_blob_of
from gate.runtime.log import set_private
from gate.verdict.change import Change

_NO_GATE = "The base has no gate yet, so this change's own rules apply."
_OTHER_ID = "The id given to `--accept-changes` is not that of these changes to the gate."


class Consent(NamedTuple):
    """Whether the team accepts a list of weakenings."""

    is_given: bool
    why_not: str = ""


@dataclass(frozen=True)
class BaseBranch:
    """Where a change's base is, and who may accept its weakenings."""

    open: Callable[[], Commit]
    accepts: Callable[[Collection[str]], Consent]  # given the keys of the weakenings


def git_base(config: Path, ref: str, accepted: Collection[str | None] = ()) -> BaseBranch:
    """The base `ref` in the local repository.

    `accepted` holds the ids of the weakenings that the user accepts. None stands for any.
    """

    def accepts(keys: Collection[str]) -> Consent:
        if None in accepted or weakenings_id(keys) in accepted:
            return Consent(True)
        return Consent(False, _OTHER_ID if accepted else "")

    return BaseBranch(partial(GitCommit, config.parent, ref), accepts)


class Guard:
    """The base of one check. It is read first, so that an unreadable one costs no calls."""

    def __init__(self, gate: Gate, branch: BaseBranch) -> None:
        self.gate = gate
        self.branch = branch
        self.commit = branch.open()
        self.base: Base | None = None
        self._weakenings: list[Weakening] = []
        self._notes: list[str] = []
        self._has_reruns_for_base = False
        try:
            self.base = read_base(gate, self.commit)
            self._notes = self.base.notes if self.base else [_NO_GATE]
            if self.base and self.base.lock.is_private:  # the change may have turned that off
                set_private(True)
        except Unsearchable:
            self._weaken_whole_gate("not found: too many files to list", "new")
        except Unusable as error:
            keys = [self._weaken_whole_gate("not valid", "replaced").key]
            if not branch.accepts(keys).is_given:
                raise GateError(
                    f"the base's gate cannot be read ({error}). If this change repairs it, accept "
                    f"it: the label `gate:accept`, or --accept-changes {weakenings_id(keys)}."
                ) from None

    def _weaken_whole_gate(self, old: str, new: str) -> Weakening:
        """Make the whole gate one weakening, since there is nothing to compare it with."""
        extent = [self.gate.config.model_dump(mode="json"), self.gate.pin]
        self._weakenings = [weakening("the base's gate", old, new, extent)]
        return self._weakenings[0]

    def against_base(self, changes: list[Change], runs: Evaluation) -> list[Change]:
        """The run's changes by the base's baselines, given those by the gate's own."""
        if not self.base:
            return []
        return SharedCases(self.base, self.gate, changes, runs, self._has_reruns_for_base).by_base

    def against_base_for_reruns(self, changes: list[Change], runs: Evaluation) -> list[Change]:
        """The same, for a caller that will rerun the cases that those changes need."""
        self._has_reruns_for_base = True
        return self.against_base(changes, runs)

    def has_committed(self, outputs: Sequence[Path]) -> bool:
        """Whether the base has these very files and folders."""
        top = self.commit.top.resolve()
        for path in map(Path.resolve, outputs):
            if not path.is_relative_to(top):
                return False
            files, blobs = [path], {}
            if path.is_dir():  # the listing saves a request for each file
                files, blobs = list(Folder.on_disk(path).files.values()), self.commit.blobs()
            for file in files:
                name = file.relative_to(top).as_posix()
                data = read_bytes(file)
                if name in blobs and is_blob_of(blobs[name], data):
                    continue
                committed = self.commit.read(name)
                if committed is None or committed.splitlines() != data.splitlines():
                    return False
        return True

    def unchanged_finding(self) -> Finding:
        """The finding about a base whose gate is the very same."""
        return base_finding(BaseCheck(self.commit.sha))

    def apply(
        self,
        fields: Mapping[str, FieldResult],
        changes: Sequence[Change],
        runs: Evaluation,
        all_runs: Evaluation,
    ) -> tuple[dict[str, FieldResult], list[Finding]]:
        """The fields as the base's rules leave them, and the findings about the base.

        `all_runs` is `runs` with the reruns.
        """
        fields = dict(fields)
        weakenings = self._weakenings
        failures: dict[str, list[str]] = {}
        if self.base:
            shared = SharedCases(self.base, self.gate, changes, runs, self._has_reruns_for_base)
            weakenings, failures = shared.judge([name for name in fields if fields[name].reasons])
            fields = with_base_figures(fields, shared, all_runs)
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
