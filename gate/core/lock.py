"""What the baseline run measured, and how a gate differs from that."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from gate.core.cases import Case, input_hash
from gate.core.errors import short_list
from gate.core.table import FieldTable
from gate.core.values import MISSING, digest, show

_PRIVATE = "~"  # starts a private hash


class Signature(NamedTuple):
    """One of a field's graders: every setting in force, and those that the team wrote."""

    settings: dict[str, Any]
    stated: dict[str, Any]


Signatures: TypeAlias = Mapping[str, list[Signature]]  # by field


class CaseRecord(NamedTuple):
    """What a lock holds of a case, apart from its labels and results."""

    input: str  # its hash
    critical: bool = False
    tags: tuple[str, ...] | None = ()  # None if they are not recorded


class Usage(NamedTuple):
    """What a call takes, roughly. None where the outputs do not say."""

    mean_cost: float | None = None
    median_latency_ms: float | None = None


@dataclass(frozen=True)
class Lock:
    """The record of a baseline run: its cases, each field's results, and the graders' settings."""

    cases: Mapping[str, CaseRecord] = field(default_factory=dict)
    tables: Mapping[str, FieldTable] = field(default_factory=dict)
    signatures: Signatures = field(default_factory=dict)
    # What `gate baseline` wrote into the thresholds file. Any other figure there was typed.
    baselines: Mapping[str, float] = field(default_factory=dict)
    sources: Mapping[str, str] = field(default_factory=dict)  # each `from` that gave kept answers
    other_keys: frozenset[str] | None = None  # the outputs' keys that no field reads
    usage: Usage = Usage()  # noqa: RUF009 (it is immutable)
    is_unfinished: bool = False  # the baselines that go with it may not have been written

    def table(self, name: str) -> FieldTable:
        return self.tables.get(name, FieldTable())

    @property
    def has_answers(self) -> bool:
        return any(any(table.answers) for table in self.tables.values())

    @property
    def is_private(self) -> bool:
        return any(
            str(table.labels[0]).startswith(_PRIVATE) for table in self.tables.values() if table
        )

    @property
    def runs(self) -> int:
        """The most runs that it holds of any case."""
        return max(
            (len(credits) for table in self.tables.values() for credits in table.tally), default=0
        )


def private_hash(case: Case, value: Any) -> str:
    """A hash that only someone who has the case's input can test a guess against."""
    return _PRIVATE + digest([case.id, case.input, [file.sha256 for file in case.files], value])


def path_hash(case: Case, path: str) -> str:
    """What stands in a lock for a path of a document, whose keys may be data."""
    return private_hash(case, path)[-8:]


def outline(cases: Sequence[Case], labels: Mapping[str, list[Any]], is_private: bool) -> Lock:
    """A lock of these cases with no results yet. `labels` has each field's, case by case."""
    tables = {name: _empty_table(cases, column, is_private) for name, column in labels.items()}
    records = {}
    for case in cases:
        tags = tuple(private_hash(case, tag) for tag in case.tags) if is_private else case.tags
        records[case.id] = CaseRecord(input_hash(case), case.critical, tags)
    return Lock(records, tables)


def plain_tags(record: CaseRecord, case: Case, also: Iterable[str]) -> tuple[str, ...]:
    """A record's tags. A private one is named if it is one of the case's, or of `also`."""
    tags = record.tags or ()
    if not any(tag.startswith(_PRIVATE) for tag in tags):
        return tags
    names = {private_hash(case, tag): tag for tag in (*case.tags, *also)}
    return tuple(names.get(tag, tag) for tag in tags)


def pin(cases: Iterable[Case]) -> str:
    """The eval set's hash. Row order, line ends and ignored keys do not enter it."""
    rows = []
    for case in cases:
        row = (case.id, case.input, case.expected, sorted(case.tags), case.critical)
        rows.append((*row, input_hash(case)) if case.files else row)
    return digest(sorted(rows, key=itemgetter(0)), 64)


class SettingChange(NamedTuple):
    """A grader's setting that has changed, with both values as they are shown."""

    name: str
    old: str
    new: str
    is_stated: bool  # the team made it; else it came with an upgrade of Fieldgate


@dataclass(frozen=True)
class LockDiff:
    """How the cases and graders of `after`, a lock or an outline, differ from those of `before`.

    Labels are compared for the fields and the cases that both have.
    """

    before: Lock
    after: Lock

    @cached_property
    def added(self) -> list[str]:
        return [case_id for case_id in self.after.cases if case_id not in self.before.cases]

    @cached_property
    def removed(self) -> list[str]:
        return [case_id for case_id in self.before.cases if case_id not in self.after.cases]

    @cached_property
    def input_edited(self) -> list[str]:
        """The cases with another input. A hash taken without files says nothing about those."""
        before = self.before.cases
        return [
            case_id
            for case_id, now in self.after.cases.items()
            if (old := before.get(case_id)) and old.input != now.input
            if old.input != now.input.partition("+")[0]
        ]

    @cached_property
    def label_edited(self) -> dict[str, list[str]]:
        """By field, the cases whose label is another, or gone."""
        edited = {}
        # A private label's hash changes with the input, whether or not the label did.
        unknown = set(self.input_edited) if self.before.is_private else ()
        for name, old, new in self._tables():
            labels = dict(zip(new.ids, new.labels, strict=True))
            pairs = zip(old.ids, old.labels, strict=True)
            ids = {case_id for case_id, label in pairs if labels.get(case_id) != label}
            ids.difference_update(unknown)
            edited[name] = [i for i in self.after.cases if i in ids] if ids else []
        return edited

    @cached_property
    def label_added(self) -> dict[str, list[str]]:
        """By field, the recorded cases that have gained a label."""
        recorded = self.before.cases
        return {
            name: [i for i in new.ids if i not in old.positions and i in recorded]
            for name, old, new in self._tables()
        }

    def _tables(self) -> Iterator[tuple[str, FieldTable, FieldTable]]:
        for name, new in self.after.tables.items():
            if name in self.before.tables:
                yield name, self.before.tables[name], new

    def edited(self, name: str) -> set[str]:
        """The cases whose input, or label for this field, was edited."""
        return {*self.input_edited, *self.label_edited.get(name, ())}

    def unedited(self, name: str) -> FieldTable:
        """The rows of `before` that hold for `after`, in its order."""
        ids = self.after.table(name).ids
        if edited := self.edited(name):
            ids = [case_id for case_id in ids if case_id not in edited]
        return self.before.table(name).select(ids)

    @property
    def has_edits(self) -> bool:
        return bool(self.input_edited) or any(self.label_edited.values())

    @property
    def has_additions(self) -> bool:
        return bool(self.added) or any(self.label_added.values())

    @property
    def has_changes(self) -> bool:
        """Whether the cases differ at all."""
        return bool(self.removed) or self.has_additions or self.has_edits

    def grader_changes(self, name: str) -> list[SettingChange]:
        """What the team changed in a field's graders."""
        return [change for change in self._settings(name) if change.is_stated]

    def is_revised(self, name: str) -> bool:
        """Whether an upgrade changed how a field is graded: a correction, or a new default."""
        return any(not change.is_stated for change in self._settings(name))

    def _settings(self, name: str) -> list[SettingChange]:
        before, after = self.before.signatures.get(name), self.after.signatures.get(name)
        return setting_changes(before, after) if before and after else []

    def describe(self) -> str:
        """The changes to the cases, as in `added: a, b; input edited: c`."""

        def with_cause(case_id: str) -> str:
            old, new = (lock.cases[case_id].input for lock in (self.before, self.after))
            is_file = old.partition("+")[0] == new.partition("+")[0]
            return f"{case_id} (a file replaced or absent)" if is_file else case_id

        def with_fields(by_field: dict[str, list[str]]) -> list[str]:
            return [f"{case_id} ({name})" for name, ids in by_field.items() for case_id in ids]

        kinds = {
            "added": self.added,
            "removed": self.removed,
            "input edited": list(map(with_cause, self.input_edited)),
            "expected edited": with_fields(self.label_edited),
            "expected added": with_fields(self.label_added),
        }
        return "; ".join(f"{kind}: {short_list(ids)}" for kind, ids in kinds.items() if ids)

    def command_to_update(self) -> str:
        """The cheapest command that brings `before` up to date with the cases."""
        if self.input_edited or (self.has_edits and not self.before.has_answers):
            return "gate baseline"
        return "gate baseline --regrade" if self.has_edits else "gate baseline --new-only"


def setting_changes(before: Sequence[Signature], after: Sequence[Signature]) -> list[SettingChange]:
    """How the settings of a field's graders differ."""
    old = [signature.settings["grader"] for signature in before]
    new = [signature.settings["grader"] for signature in after]
    if old != new:
        return [SettingChange("grader", ", ".join(old), ", ".join(new), is_stated=True)]
    pairs = zip(before, after, strict=True)
    return [change for pair in pairs for change in _differences("", *pair)]


def _empty_table(cases: Sequence[Case], column: list[Any], is_private: bool) -> FieldTable:
    """A table of the cases that have a label in `column`, with its hash and no runs."""
    labelled = [case for case, label in zip(cases, column, strict=True) if label is not MISSING]
    labels = column
    if len(labelled) < len(cases):
        labels = [label for label in column if label is not MISSING]
    if is_private:
        hashes = list(map(private_hash, labelled, labels))
    else:  # most labels are texts that repeat
        texts = {label for label in labels if isinstance(label, str)}
        by_text = {text: digest(text) for text in texts}
        hashes = [by_text[label] if isinstance(label, str) else digest(label) for label in labels]
    ids = [case.id for case in labelled]
    no_runs = [()] * len(ids)
    return FieldTable(ids, hashes, [None] * len(ids), no_runs, no_runs, no_runs)


def _differences(prefix: str, old: Signature, new: Signature) -> Iterator[SettingChange]:
    stated = old.stated | new.stated
    for key in old.settings | new.settings:
        was, now = old.settings.get(key), new.settings.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _differences(f"{prefix}{key}.", _inner(old, key), _inner(new, key))
        elif was != now:
            # A revision is that of a file or a model, and so the team's if they named that.
            is_named = key.endswith("revision") and (
                "file" in stated or key.replace("revision", "model") in stated
            )
            is_stated = key in stated or is_named
            if is_stated or (key in old.settings and key in new.settings):
                yield SettingChange(prefix + key, show(was), show(now), is_stated)


def _inner(signature: Signature, key: str) -> Signature:
    stated = signature.stated.get(key, {})
    return Signature(signature.settings[key], stated if isinstance(stated, dict) else {})
