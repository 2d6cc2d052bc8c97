"""A thresholds file, with the eval set and lock that belong to it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gate.config.load import parse_thresholds
from gate.config.schema import FLOORS, Config
from gate.config.yaml import Tree
from gate.core.cases import Case, Implied
from gate.core.errors import GateError, Problem, count, did_you_mean, some
from gate.core.lock import Lock, pin
from gate.core.values import MISSING, as_text, lookup, prefixes, to_json
from gate.formats.cases import cases_for, key_remarks
from gate.formats.label_keys import ungraded_labels
from gate.formats.lock import lock_path, parse_lock
from gate.graders.base import Context
from gate.graders.label_errors import label_errors
from gate.models.scorer import Scorer
from gate.normalize import normalizers as normalize
from gate.runtime.disk import read_bytes, read_text
from gate.runtime.log import set_private
from gate.stages.attachments import with_recorded_files
from gate.stages.privacy import is_private
from gate.verdict.slices import expected_classes

_MOST_LABELS = 500


@dataclass(frozen=True)
class Project:
    path: Path
    config: Config
    tree: Tree
    cases: dict[str, Case]

    @property
    def root(self) -> Path:
        return self.path.parent

    @property
    def eval_set(self) -> Path:
        return self.root / self.config.eval_set

    @cached_property
    def is_private(self) -> bool:
        return is_private(self.config, self.path)

    @property
    def keeps_answers(self) -> bool:
        return self.config.keep_answers and not self.is_private

    @cached_property
    def fresh_pin(self) -> str:
        return pin(self._without(self._unlabelled))

    @cached_property
    def pin(self) -> str:
        """Pins from format 1 also cover the fields that need no label. They stay good."""
        if self._unlabelled and self.config.eval_set_sha256 not in (None, self.fresh_pin):
            added = self._unlabelled - self.lock.signatures.keys() if self.lock else set()
            if (earlier := pin(self._without(added))) == self.config.eval_set_sha256:
                return earlier
        return self.fresh_pin

    @property
    def _unlabelled(self) -> set[str]:
        rules = self.config.fields.items()
        names = (
            n for n, r in rules if any(c.whole_output or not c.reads_reference for c in r.checks)
        )
        return {name for name in names if Implied in map(type, self.columns[name])}

    def _without(self, names: set[str]) -> Iterable[Case]:
        if not names:
            return self.cases.values()
        return (
            case._replace(
                expected={
                    k: v
                    for k, v in case.expected.items()
                    if k not in names or type(v) is not Implied
                }
            )
            for case in self.cases.values()
        )

    @cached_property
    def lock(self) -> Lock | None:
        path = lock_path(self.path)
        return parse_lock(read_text(path), path) if path.exists() else None

    @cached_property
    def context(self) -> Context:
        return Context(self.root, Scorer(self.root))

    @cached_property
    def columns(self) -> dict[str, list[Any]]:
        """Each field's expected values, case by case; MISSING where there is none."""
        rows = [case.expected for case in self.cases.values()]
        return {
            name: [row[name] if name in row else lookup(row, name) for row in rows]
            for name in self.config.fields
        }

    @cached_property
    def ungraded_labels(self) -> list[str]:
        """The labelled fields that no rule grades."""
        return ungraded_labels(self.cases.values(), self.config)

    def line(self, *keys: str) -> int | None:
        return self.tree.locate(*keys)[1]

    def error(self, message: str, *keys: str) -> GateError:
        return GateError(message, self.path, self.line(*keys))

    def warnings(self) -> list[str]:
        """Signs that a case is not graded as its author meant."""
        names = list(self.config.fields)
        heads = {prefix for name in names for prefix in prefixes(name)}
        warnings = []
        if ungraded := self.ungraded_labels:
            warnings.append(
                f"The eval set has labels that no rule grades: {some(ungraded, 20)}. To grade "
                "one, add it to `fields`."
            )
        if idle := [case.id for case in self.cases.values() if heads.isdisjoint(case.expected)]:
            warnings.append(f"No field is graded in {count(len(idle), 'case')}: {some(idle)}.")
        warnings += key_remarks(self.cases.values())
        return warnings + [text for name in names for text in self._spelled_two_ways(name)]

    def _spelled_two_ways(self, name: str) -> Iterator[str]:
        if not self.config.fields[name].main_check.is_literal:
            return
        first: dict[str, str] = {}
        labels = {value for value in self.columns[name] if isinstance(value, str)}
        for value in sorted(labels) if len(labels) <= _MOST_LABELS else ():
            if first.setdefault(key := normalize.text(value).rstrip("."), value) != value:
                yield (
                    f"{name} expects both {to_json(first[key])} and {to_json(value)}. If they are "
                    "one label, correct the cases, or set `normalize: text`."
                )
                return


def load_project(path: Path, text: str | None = None) -> Project:
    """`text` stands in for the file's own."""
    config, tree = parse_thresholds(text or read_text(path), path)
    eval_set = path.parent / config.eval_set
    cases = cases_for(config, read_bytes(eval_set), eval_set)
    project = Project(path, config, tree, cases)
    if problems := [p for name in config.fields for p in _ungradable(project, name)]:
        raise GateError.of(problems)
    set_private(project.is_private)
    return with_recorded_files(project)


def _ungradable(project: Project, name: str) -> Iterator[Problem]:
    checks, labels = project.config.fields[name].checks, project.columns[name]
    if not all(check.is_literal for check in checks):  # else any value will do
        yield from label_errors(name, checks, [*project.cases.values()], labels, project.eval_set)
    if all(label is MISSING for label in labels):
        known = {key for case in project.cases.values() for key in case.expected}
        message = f'no case expects the field "{name}". {did_you_mean(name, known)}'
        yield from project.error(message, "fields", name).problems
    else:
        yield from _idle_floors(project, name)
        try:
            for check in checks:
                check.validate_column(project.columns[name])
        except ValueError as error:
            yield from project.error(f"{name}: {error}", "fields", name, "fields").problems


def _idle_floors(project: Project, name: str) -> Iterator[Problem]:
    """A floor on a tag or class that no case has would guard nothing."""
    rule = project.config.fields[name]
    for kind in FLOORS:
        if not (floors := getattr(rule, kind)):
            continue
        known: set[str] = set()
        for case, expected in zip(project.cases.values(), project.columns[name], strict=True):
            if expected is not MISSING:
                classes = map(as_text, expected_classes(rule.main_check, expected).values())
                known.update(case.tags if kind == "min_by_tag" else classes)
        for key in floors.keys() - known - ({"*"} if known else set()):
            what = "tag" if kind == "min_by_tag" else "class"
            hint = did_you_mean(key, known) if known else "Remove the floor."
            message = f'no case of {name} has the {what} "{key}". {hint}'
            yield from project.error(message, "fields", name, kind, key).problems
