"""A gate: settings, cases, lock and graders, as one commit has them."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from gate.config.load import parse_thresholds
from gate.config.schema import FLOORS, Config
from gate.config.yaml import Tree
from gate.core.cases import Case, Implied
from gate.core.errors import GateError, Problem, count, did_you_mean, short_list
from gate.core.lock import Lock, LockDiff, Signature, Signatures, outline, pin
from gate.core.values import MISSING, as_text, digest, lookup, prefixes, to_json
from gate.evaluate.attachments import with_files
from gate.formats import migrate
from gate.formats.cases import cases_for, files_named_by, key_remarks, unlabelled_cases
from gate.formats.folders import Folder, read_source
from gate.formats.label_keys import ungraded_labels
from gate.formats.lock import lock_path, parse_lock
from gate.formats.rows import derived_id
from gate.graders import traits
from gate.graders.base import Context, Grader
from gate.graders.label_errors import label_errors
from gate.models.scorer import Scorer
from gate.normalize import normalizers as normalize
from gate.runtime.disk import checkout_top, read_text
from gate.runtime.git import are_tracked, is_any_kept_out_of_git
from gate.runtime.log import is_in_ci, set_private
from gate.verdict.slices import expected_classes

DEFAULT_CONFIG = Path("thresholds.yaml")
_MOST_LABELS = 500
_LANGUAGE_SAMPLE = 500


@dataclass(frozen=True)
class Gate:
    path: Path  # of the thresholds file
    config: Config
    tree: Tree
    cases: Mapping[str, Case]
    lock: Lock | None = None
    lock_error: GateError | None = None  # why there is no lock, if its file cannot be read

    @property
    def root(self) -> Path:
        return self.path.parent

    @property
    def eval_set(self) -> Path:
        return self.root / self.config.eval_set

    @property
    def lock_path(self) -> Path:
        return lock_path(self.path)

    @cached_property
    def is_private(self) -> bool:
        return _is_private(self.config, self.path, self.lock)

    @property
    def keeps_answers(self) -> bool:
        return self.config.keep_answers and not self.is_private

    @cached_property
    def has_derived_ids(self) -> bool:
        """Whether the cases are known by their inputs."""
        return all(case.id == derived_id(case.input) for case in self.cases.values())

    @cached_property
    def context(self) -> Context:
        return Context(self.root, Scorer(self.root))

    @cached_property
    def labels(self) -> dict[str, list[Any]]:
        """Each field's labels, case by case; MISSING where there is none."""
        rows = [case.expected for case in self.cases.values()]
        return {
            name: [row[name] if name in row else lookup(row, name) for row in rows]
            for name in self.config.fields
        }

    @cached_property
    def fresh_pin(self) -> str:
        """The hash of the cases as they are written."""
        implied = [n for n, labels in self.labels.items() if Implied in set(map(type, labels))]

        def as_written(case: Case) -> Case:
            labels = case.expected.items()
            return case._replace(expected={k: v for k, v in labels if type(v) is not Implied})

        return pin(map(as_written, self.cases.values()) if implied else self.cases.values())

    @cached_property
    def pin(self) -> str:
        """The same, in the form in which the thresholds file has it, if it does."""
        stated = self.config.eval_set_sha256
        if stated in (None, self.fresh_pin):
            return self.fresh_pin
        earlier = migrate.earlier_pins(self.cases, self.lock)
        return next((each for each in earlier if each == stated), self.fresh_pin)

    @cached_property
    def graders(self) -> dict[str, list[Grader]]:
        """Each field's graders, with the revision of every file and model filled in."""
        graders = {}
        for name, rule in self.config.fields.items():
            recorded = self.lock.signatures.get(name, []) if self.lock else []
            checks = [*map(_with_recorded_revisions, rule.checks, recorded)]
            context = replace(self.context, is_multilingual=partial(_is_multilingual, self, name))
            try:
                checks += rule.checks[len(checks) :]
                graders[name] = [check.pinned(context) for check in checks]
            except GateError as error:
                raise self.error(f"{name}: {error}", "fields", name) from None
        return graders

    @cached_property
    def signatures(self) -> Signatures:
        return {
            name: list(map(sign, rule.checks, self.graders[name]))
            for name, rule in self.config.fields.items()
        }

    @cached_property
    def outline(self) -> Lock:
        """The lock that recording would write, before any results and graders."""
        return outline(list(self.cases.values()), self.labels, self.is_private)

    def diff_from(self, lock: Lock) -> LockDiff:
        """How the cases differ from those of a lock."""
        if lock.is_private == self.is_private:
            return LockDiff(lock, self.outline)
        return LockDiff(lock, outline(list(self.cases.values()), self.labels, lock.is_private))

    @cached_property
    def diff(self) -> LockDiff:
        """How the cases and graders differ from the gate's own lock."""
        before, after = self.lock or Lock(), self.diff_from(self.lock or Lock()).after
        return LockDiff(before, replace(after, signatures=self.signatures))

    def require_readable_lock(self) -> None:
        if self.lock_error:
            raise self.lock_error

    def require_cases_as_recorded(self) -> None:
        self.require_readable_lock()
        stated = self.config.eval_set_sha256
        if self.lock and self.diff.has_changes:
            cause, command = self.diff.describe(), self.diff.command_to_update()
        elif stated is not None and stated != self.pin:
            cause, command = "its hash is not `eval_set_sha256`", "gate baseline"
            if self.lock:
                cause += "; the graded values still match the lock"
                command += " --from-lock"
        else:
            return
        message = (
            f"the eval set changed since the baseline was recorded ({cause}). Undo the change, or "
            f"run `{command}`."
        )
        remarks = key_remarks(self.cases.values())
        raise self.error(" ".join([message, *remarks]), "eval_set_sha256" if stated else "eval_set")

    def require_graders_as_recorded(self) -> None:
        self.require_readable_lock()
        for name in self.config.fields:
            if changes := self.diff.grader_changes(name):
                said = "; ".join(f"{each.name} was {each.old}, is {each.new}" for each in changes)
                flag = " --regrade" if self.diff.before.has_answers else ""
                message = (
                    f"the grader of {name} is not the one its baseline was measured with ({said}). "
                    f"Undo the change, or run `gate baseline{flag}`."
                )
                raise self.error(message, "fields", name)

    def line(self, *keys: str) -> int | None:
        return self.tree.locate(*keys)[1]

    def error(self, message: str, *keys: str) -> GateError:
        """An error at the line of these keys in the thresholds file."""
        return GateError(message, self.path, self.line(*keys))

    def warnings(self) -> list[str]:
        """Signs that a case is not graded as its author meant."""
        cases, warnings = self.cases.values(), []
        heads = {prefix for name in self.config.fields for prefix in prefixes(name)}
        if ungraded := ungraded_labels(cases, self.config):
            warnings.append(
                f"The eval set has labels that no rule grades: {short_list(ungraded, 20)}. To "
                "grade one, add it to `fields`."
            )
        if idle := [case.id for case in cases if heads.isdisjoint(case.expected)]:
            warnings.append(
                f"No field is graded in {count(len(idle), 'case')}: {short_list(idle)}."
            )
        warnings += key_remarks(cases)
        for name in self.config.fields:
            warnings += _spelled_two_ways(self, name)
        return warnings


def load_gate(path: Path, text: str | None = None) -> Gate:
    """The gate of a thresholds file. `text` stands in for the file's own."""
    config, tree = parse_thresholds(text or read_text(path), path)
    eval_set = path.parent / config.eval_set
    cases = with_files(cases_for(config, read_source(eval_set), eval_set), eval_set, path.parent)
    lock, lock_error, locked = None, None, lock_path(path)
    try:
        lock = parse_lock(read_text(locked), locked, config) if locked.exists() else None
    except GateError as error:
        lock_error = error
    gate = Gate(path, config, tree, cases, lock, lock_error)
    set_private(gate.is_private)
    problems = [problem for name in config.fields for problem in _ungradable(gate, name)]
    for name, rule in config.fields.items() if lock else ():
        written = [sign(check, check) for check in rule.checks]
        if lock and migrate.has_threshold_of_version_1(lock.signatures.get(name, []), written):
            message = (
                f"{name}: its `threshold` was set for a grader that has been replaced. Remove it, "
                "and run `gate baseline`. `gate calibrate` can then fit a new one."
            )
            problems += gate.error(message, "fields", name, "threshold").problems
    if problems:
        raise GateError.of(problems)
    return gate


def load_gate_to_run(path: Path) -> Gate:
    """The gate, or if its cases have no labels yet, one that can only call the system."""
    try:
        return load_gate(path)
    except GateError:
        config, tree = parse_thresholds(read_text(path), path)
        eval_set, cases = path.parent / config.eval_set, None
        with contextlib.suppress(GateError):  # the first error says more
            cases = unlabelled_cases(config, eval_set)
        if cases is None:
            raise
    gate = Gate(path, config, tree, with_files(cases, eval_set, path.parent))
    set_private(gate.is_private)
    return gate


def require_gradable(gate: Gate) -> None:
    if problems := [each for name in gate.config.fields for each in _ungradable(gate, name)]:
        raise GateError.of(problems)


def sign(written: Grader, in_force: Grader) -> Signature:
    return Signature(in_force.signed_settings(), written.signed_settings(stated_only=True))


def is_private_gate(path: Path) -> bool:
    """Whether a thresholds file's cases are private. One that is not valid leads to no case."""
    lock = None
    with contextlib.suppress(GateError):
        lock = parse_lock(read_text(lock_path(path)), lock_path(path))
    try:
        return _is_private(parse_thresholds(read_text(path), path)[0], path, lock)
    except GateError:
        return False


def _is_private(config: Config, path: Path, lock: Lock | None) -> bool:
    if config.private is not None:
        return config.private
    eval_set = path.parent / config.eval_set
    if os.path.isdir(eval_set):
        folder = Folder.on_disk(eval_set)
        files = [*folder.files.values(), *folder.documents.values()]
    else:
        files = [eval_set, *files_named_by(eval_set, config.encoding)]
    if lock and lock.is_private:  # another machine may lack git, or the rule that ignores them
        return not are_tracked(files, checkout_top(path.parent))
    return is_any_kept_out_of_git(files, path.parent, "GITHUB_ACTIONS" in os.environ)


def _with_recorded_revisions(check: Grader, recorded: Signature) -> Grader:
    """A model that the team names stays at its recorded revision, whatever its hub has now."""
    stated, revisions = check.signed_settings(stated_only=True), {}
    for key, revision in recorded.settings.items():
        model = key.replace("revision", "model")
        is_named = (
            key != model and model in stated and stated[model] == recorded.settings.get(model)
        )
        if is_named and key not in stated and key not in recorded.stated:
            revisions[key] = revision
    return check.model_copy(update=revisions) if revisions else check


def _spelled_two_ways(gate: Gate, name: str) -> Iterator[str]:
    if not traits.is_literal(gate.config.fields[name].main_check):
        return
    first: dict[str, str] = {}
    labels = {value for value in gate.labels[name] if isinstance(value, str)}
    for value in sorted(labels) if len(labels) <= _MOST_LABELS else ():
        if first.setdefault(key := normalize.text(value).rstrip("."), value) != value:
            both = f"both {to_json(first[key])} and {to_json(value)}"
            if gate.is_private and is_in_ci():
                both = "two spellings of one text"
            yield (
                f"{name} expects {both}. If they are "
                "one label, correct the cases, or set `normalize: text`."
            )
            return


def _is_multilingual(gate: Gate, name: str) -> bool:
    """Whether a field's inputs or labels are plainly not all English, in any order of the cases."""
    from gate.normalize.words import plainly_not_english

    pairs = zip(gate.cases.values(), gate.labels[name], strict=True)
    labelled = {
        digest(case.id): (case.input, label) for case, label in pairs if label is not MISSING
    }
    sample = [labelled[key] for key in sorted(labelled)[:_LANGUAGE_SAMPLE]]
    return any(plainly_not_english(map(as_text, texts)) for texts in zip(*sample, strict=True))


def _ungradable(gate: Gate, name: str) -> Iterator[Problem]:
    checks, labels = gate.config.fields[name].checks, gate.labels[name]
    if not all(traits.is_literal(check) for check in checks):  # else any value will do
        yield from label_errors(name, checks, [*gate.cases.values()], labels, gate.eval_set)
    if all(label is MISSING for label in labels):
        known = {key for case in gate.cases.values() for key in case.expected}
        message = f'no case expects the field "{name}". {did_you_mean(name, known)}'
        yield from gate.error(message, "fields", name).problems
    else:
        yield from _idle_floors(gate, name)
        try:
            for check in checks:
                check.validate_column(gate.labels[name])
        except ValueError as error:
            yield from gate.error(f"{name}: {error}", "fields", name, "fields").problems


def _idle_floors(gate: Gate, name: str) -> Iterator[Problem]:
    """A floor on a tag or class that no case has would guard nothing."""
    rule = gate.config.fields[name]
    for kind, floor in rule.member_floors.items():
        if not any(map(traits.has_members, rule.checks)):
            message = (
                f"{name}: a plain `{kind}` needs `set`, `records` or `document`. For a floor on "
                f'each class, write `{kind}: {{"*": {floor:g}}}`.'
            )
            yield from gate.error(message, "fields", name, kind).problems
    for kind in FLOORS:
        if not (floors := getattr(rule, kind)):
            continue
        known: set[str] = set()
        for case, expected in zip(gate.cases.values(), gate.labels[name], strict=True):
            if expected is not MISSING:
                classes = map(as_text, expected_classes(rule.main_check, expected).values())
                known.update(case.tags if kind == "min_by_tag" else classes)
        for key in floors.keys() - known - ({"*"} if known else set()):
            what = "tag" if kind == "min_by_tag" else "class"
            hint = did_you_mean(key, known) if known else "Remove the floor."
            message = f'no case of {name} has the {what} "{key}". {hint}'
            yield from gate.error(message, "fields", name, kind, key).problems
