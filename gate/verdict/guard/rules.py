"""A gate as one commit has it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import ValidationError

from gate.config.schema import Config
from gate.core.cases import Case
from gate.core.grades import Credit
from gate.core.inputs import differs_only_in_files, input_hash
from gate.core.lock import CaseRecord, FieldRecord, Lock, mean
from gate.core.values import MISSING, digest, lookup
from gate.graders.base import Grader
from gate.verdict.baselines import with_merged_baselines
from gate.verdict.drift import recorded_graders


@dataclass(frozen=True)
class Rules:
    """`cases` is empty if the eval set is not in git. `files` has the hashes of graders' files."""

    config: Config
    cases: Mapping[str, Case]
    lock: Lock | None
    files: Mapping[str, str]
    # On the base, by field: the new hash of each `python` grader's file that the change edits.
    edited_code: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, config: Config, cases: Mapping[str, Case], lock: Lock | None, files: Mapping[str, str]
    ) -> "Rules":
        return cls(with_merged_baselines(config, lock)[0], cases, lock, files)

    def is_recorded(self, name: str) -> bool:
        return self.lock is not None and name in self.lock.signatures

    def checks(self, name: str) -> list[Grader]:
        """The lock says what was in force; a `revision` in the thresholds file may be stale."""
        try:
            recorded = recorded_graders(self.lock.signatures.get(name, [])) if self.lock else []
        except ValidationError:
            recorded = []
        return recorded or self.config.fields[name].checks

    def passes(self, name: str) -> Mapping[str, list[Credit]]:
        return self.lock.passes(name) if self.lock else {}

    def moved_from(self, base: "Rules", name: str) -> dict[str, float]:
        """The recorded credit of each case that differs from the base's. A new case starts at 1.

        Neither a rerun nor what the base gains changes this, so it can go into a weakening's key.
        """
        before = base.passes(name)
        return {
            case_id: float(mean(credits))
            for case_id, credits in self.passes(name).items()
            if mean(credits) != mean(before.get(case_id, [1]))
        }

    def gaps(self, name: str) -> set[tuple[str, str, float]]:
        """Each recorded miss, invention and answer without a label: case, kind, share of runs."""
        found = set()
        for case_id, case in self.lock.cases.items() if self.lock else ():
            if record := case.fields.get(name):
                counts = {"missed": record.missed, "invented": record.invented}
                found |= {(case_id, k, n / len(record.passes)) for k, n in counts.items() if n}
            elif any(runs := case.unlabelled.get(name, [])):
                found.add((case_id, "unlabelled", sum(runs) / len(runs)))
        return found

    @cached_property
    def records(self) -> dict[str, CaseRecord]:
        """What each case is, from the cases themselves or else from the lock."""
        if not self.cases and self.lock:
            return self.lock.cases
        return {case.id: self._record(case) for case in self.cases.values()}

    def _record(self, case: Case) -> CaseRecord:
        values = {name: lookup(case.expected, name) for name in self.config.fields}
        fields = {n: FieldRecord(digest(v), []) for n, v in values.items() if v is not MISSING}
        locked = self.lock.cases.get(case.id) if self.lock else None
        # The lock stands in for files that were not read.
        if locked and not case.files and differs_only_in_files(case, locked.input):
            return CaseRecord(locked.input, case.critical, fields, case.tags)
        return CaseRecord(input_hash(case), case.critical, fields, case.tags)
