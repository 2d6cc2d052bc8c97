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
_MOST_LABELS = 500  # distinct ones of a field, to search for two spellings of one
_LANGUAGE_SAMPLE = 500  # cases


@dataclass(frozen=True)
class Gate:
    """What a check judges by. `load_gate` reads the checkout's, and the guard reads the base's."""

    path: Path  # of the thresholds file
    config: Config
    tree: Tree  # that file's YAML, which has the line of each key
    cases: Mapping[str, Case]
    lock: Lock | None = None
    lock_error: GateError | None = None  # why there is no lock, if its file cannot be read

    @property
    def root(self) -> Path:
        """The folder of the thresholds file, at which its paths start."""
        return self.path.parent

    @property
    def eval_set(self) -> Path:
        return self.root / self.config.eval_set

    @property
    def lock_path(self) -> Path:
        return lock_path(self.path)

    @cached_property
    def is_private(self) -> bool:
        """Whether the cases' text must stay out of the lock and of all that is posted."""
        return _is_private(self.config, self.path, self.lock)

    @property
    def keeps_answers(self) -> bool:
        """Whether the lock may hold the system's answers."""
        return self.config.keep_answers and not self.is_private

    @cached_property
    def has_derived_ids(self) -> bool:
        """Whether the eval set has no ids of its own, so that each is a hash of the input."""
        return all(case.id == derived_id(case.input) for case in self.cases.values())

    @cached_property
    def context(self) -> Context:
        """What the graders need to find their files and models."""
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
        """The hash of the cases as they are written, without labels that the settings imply."""
        cases = self.cases.values()
        if any(Implied in set(map(type, labels)) for labels in self.labels.values()):
            return pin(map(_without_implied_labels, cases))
        return pin(cases)

    @cached_property
    def pin(self) -> str:
        """The hash of the cases: the thresholds file's if an earlier release hashed them so."""
        stated = self.config.eval_set_sha256
        if stated is None or stated == self.fresh_pin:
            return self.fresh_pin
        return stated if stated in migrate.earlier_pins(self.cases, self.lock) else self.fresh_pin

    @cached_property
    def graders(self) -> dict[str, list[Grader]]:
        """Each field's graders, with the revision of every file and model filled in."""
        graders = {}
        for name, rule in self.config.fields.items():
            recorded = self.lock.signatures.get(name, []) if self.lock else []
            checks = [*map(_with_recorded_revisions, rule.checks, recorded)]
            checks += rule.checks[len(checks) :]
            context = replace(self.context, is_multilingual=partial(_is_multilingual, self, name))
            try:
                graders[name] = [check.pinned(context) for check in checks]
            except GateError as error:
                raise self.error(f"{name}: {error}", "fields", name) from None
        return graders

    @cached_property
    def signatures(self) -> Signatures:
        """Each field's graders as a lock records them."""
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
        diff = self.diff_from(self.lock or Lock())
        return LockDiff(diff.before, replace(diff.after, signatures=self.signatures))

    def require_readable_lock(self) -> None:
        if self.lock_error:
            raise self.lock_error

    def require_cases_as_recorded(self) -> None:
        """Raise GateError if the cases differ from the lock's, or from the pin."""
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
        """Raise GateError if the team has changed a grader since the lock was recorded."""
        self.require_readable_lock()
        for name in self.config.fields:
            if changes := self.diff.grader_changes(name):
                differences = "; ".join(f"{c.name} was {c.old}, is {c.new}" for c in changes)
                flag = " --regrade" if self.diff.before.has_answers else ""
                message = (
                    f"the grader of {name} is not the one its baseline was measured with "
                    f"({differences}). Undo the change, or run `gate baseline{flag}`."
                )
                raise self.error(message, "fields", name)

    def line(self, *keys: str) -> int | None:
        """The line of these nested keys in the thresholds file."""
        return self.tree.locate(*keys)[1]

    def problem(self, message: str, *keys: str) -> Problem:
        """A problem at the line of these keys in the thresholds file."""
        return Problem(message, str(self.path), self.line(*keys))

    def error(self, message: str, *keys: str) -> GateError:
        """An error that has that one problem."""
        return GateError.of([self.problem(message, *keys)])

    def warnings(self) -> list[str]:
        """Signs that a case is not graded as its author meant."""
        cases = self.cases.values()
        warnings = []
        if labels := ungraded_labels(cases, self.config):
            warnings.append(
                f"The eval set has labels that no rule grades: {short_list(labels, 20)}. To "
                "grade one, add it to `fields`."
            )
        graded_keys = {prefix for name in self.config.fields for prefix in prefixes(name)}
        if ids := [case.id for case in cases if graded_keys.isdisjoint(case.expected)]:
            warnings.append(f"No field is graded in {count(len(ids), 'case')}: {short_list(ids)}.")
        warnings += key_remarks(cases)
        for name in self.config.fields:
            if message := _spelling_warning(self, name):
                warnings.append(message)
        return warnings


def load_gate(path: Path, text: str | None = None) -> Gate:
    """The gate of a thresholds file. `text` stands in for the file's content.

    An unreadable lock raises nothing here, since `gate baseline` can replace it.
    """
    config, tree = parse_thresholds(text or read_text(path), path)
    eval_set = path.parent / config.eval_set
    cases = with_files(cases_for(config, read_source(eval_set), eval_set), eval_set, path.parent)
    try:
        gate = Gate(path, config, tree, cases, _read_lock(path, config))
    except GateError as error:
        gate = Gate(path, config, tree, cases, lock_error=error)
    set_private(gate.is_private)
    if problems := [*_field_problems(gate), *_outdated_thresholds(gate)]:
        raise GateError.of(problems)
    return gate


def load_gate_to_run(path: Path) -> Gate:
    """The gate, or if its cases have no labels yet, one that can only call the system."""
    try:
        return load_gate(path)
    except GateError:
        config, tree = parse_thresholds(read_text(path), path)
        eval_set = path.parent / config.eval_set
        cases = None
        with contextlib.suppress(GateError):  # the first error says more
            cases = unlabelled_cases(config, eval_set)
        if cases is None:
            raise
    gate = Gate(path, config, tree, with_files(cases, eval_set, path.parent))
    set_private(gate.is_private)
    return gate


def require_gradable(gate: Gate) -> None:
    """Raise GateError if a field's rule does not fit its labels."""
    if problems := list(_field_problems(gate)):
        raise GateError.of(problems)


def sign(written: Grader, in_force: Grader) -> Signature:
    """The signature of a grader, from its settings as written and with all filled in."""
    return Signature(in_force.signed_settings(), written.signed_settings(stated_only=True))


def is_private_gate(path: Path) -> bool:
    """Whether a thresholds file's cases are private. An invalid file names no cases to protect."""
    lock = None
    with contextlib.suppress(GateError):
        lock = _read_lock(path)
    try:
        config, _ = parse_thresholds(read_text(path), path)
        return _is_private(config, path, lock)
    except GateError:
        return False


def _read_lock(path: Path, config: Config | None = None) -> Lock | None:
    """The lock of the thresholds file at `path`, if it has one."""
    file = lock_path(path)
    return parse_lock(read_text(file), file, config) if os.path.exists(file) else None


def _is_private(config: Config, path: Path, lock: Lock | None) -> bool:
    """The `private` setting. By default, whether any file of the eval set is kept out of git."""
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


def _without_implied_labels(case: Case) -> Case:
    written = {name: label for name, label in case.expected.items() if type(label) is not Implied}
    return case._replace(expected=written)


def _with_recorded_revisions(check: Grader, recorded: Signature) -> Grader:
    """The grader, with each model that the team names held at its recorded revision.

    Otherwise an upload to the model's hub would change the grades.
    """
    stated = check.signed_settings(stated_only=True)
    revisions = {}
    for key, revision in recorded.settings.items():
        if "revision" not in key or key in stated or key in recorded.stated:
            continue
        model_key = key.replace("revision", "model")
        if model_key in stated and stated[model_key] == recorded.settings.get(model_key):
            revisions[key] = revision
    return check.model_copy(update=revisions) if revisions else check


def _spelling_warning(gate: Gate, name: str) -> str | None:
    """A warning if a field that is compared letter by letter has one label in two spellings."""
    if not traits.is_literal(gate.config.fields[name].main_check):
        return None
    labels = {label for label in gate.labels[name] if isinstance(label, str)}
    if len(labels) > _MOST_LABELS:
        return None
    first_spellings: dict[str, str] = {}
    for label in sorted(labels):
        first = first_spellings.setdefault(normalize.text(label).rstrip("."), label)
        if first == label:
            continue
        both = f"both {to_json(first)} and {to_json(label)}"
        if gate.is_private and is_in_ci():
            both = "two spellings of one text"
        return (
            f"{name} expects {both}. If they are one label, correct the cases, or set "
            "`normalize: text`."
        )
    return None


def _is_multilingual(gate: Gate, name: str) -> bool:
    """Whether a field's inputs or labels are plainly not all English, in any order of the cases."""
    from gate.normalize.words import plainly_not_english

    pairs = zip(gate.cases.values(), gate.labels[name], strict=True)
    labelled = {
        digest(case.id): (case.input, label) for case, label in pairs if label is not MISSING
    }
    sample = [labelled[key] for key in sorted(labelled)[:_LANGUAGE_SAMPLE]]
    return any(plainly_not_english(map(as_text, texts)) for texts in zip(*sample, strict=True))


def _outdated_thresholds(gate: Gate) -> Iterator[Problem]:
    """A problem for each `threshold` that was set for a grader which no longer exists."""
    if gate.lock is None:
        return
    for name, rule in gate.config.fields.items():
        written = [sign(check, check) for check in rule.checks]
        if migrate.has_threshold_of_version_1(gate.lock.signatures.get(name, []), written):
            message = (
                f"{name}: its `threshold` was set for a grader that has been replaced. Remove it, "
                "and run `gate baseline`. `gate calibrate` can then fit a new one."
            )
            yield gate.problem(message, "fields", name, "threshold")


def _field_problems(gate: Gate) -> Iterator[Problem]:
    """Each way in which a field's rule does not fit its labels."""
    for name, rule in gate.config.fields.items():
        labels = gate.labels[name]
        if not all(map(traits.is_literal, rule.checks)):  # a literal grader takes any label
            yield from label_errors(
                name, rule.checks, [*gate.cases.values()], labels, gate.eval_set
            )
        if all(label is MISSING for label in labels):
            keys = {key for case in gate.cases.values() for key in case.expected}
            message = f'no case expects the field "{name}". {did_you_mean(name, keys)}'
            yield gate.problem(message, "fields", name)
            continue
        yield from _floors_without_members(gate, name)
        yield from _floors_without_cases(gate, name)
        try:
            for check in rule.checks:
                check.validate_column(labels)
        except ValueError as error:
            yield gate.problem(f"{name}: {error}", "fields", name, "fields")


def _floors_without_members(gate: Gate, name: str) -> Iterator[Problem]:
    """A problem for each floor on members, if the field's answers have none."""
    rule = gate.config.fields[name]
    if any(map(traits.has_members, rule.checks)):
        return
    for kind, floor in rule.member_floors.items():
        message = (
            f"{name}: a plain `{kind}` needs `set`, `records` or `document`. For a floor on "
            f'each class, write `{kind}: {{"*": {floor:g}}}`.'
        )
        yield gate.problem(message, "fields", name, kind)


def _floors_without_cases(gate: Gate, name: str) -> Iterator[Problem]:
    """A problem for each floor on a tag or class that no case has, as it would guard nothing."""
    for kind in FLOORS:
        floors = getattr(gate.config.fields[name], kind)
        if not floors:
            continue
        if kind == "min_by_tag":
            noun, present = "tag", _tags_of_field(gate, name)
        else:
            noun, present = "class", _classes_of_field(gate, name)
        for key in floors:
            if key in present or (key == "*" and present):
                continue
            hint = did_you_mean(key, present) if present else "Remove the floor."
            message = f'no case of {name} has the {noun} "{key}". {hint}'
            yield gate.problem(message, "fields", name, kind, key)


def _tags_of_field(gate: Gate, name: str) -> set[str]:
    pairs = zip(gate.cases.values(), gate.labels[name], strict=True)
    return {tag for case, label in pairs if label is not MISSING for tag in case.tags}


def _classes_of_field(gate: Gate, name: str) -> set[str]:
    check = gate.config.fields[name].main_check
    labels = (label for label in gate.labels[name] if label is not MISSING)
    return {as_text(value) for label in labels for value in expected_classes(check, label).values()}
