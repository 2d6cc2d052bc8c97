"""Getting answers, from a system, from files or from the lock, and grading them."""

import contextlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gate.config.schema import System
from gate.core.cases import WHOLE, Case, Output, Outputs, Place, Stamp
from gate.core.errors import GateError
from gate.core.lock import Lock
from gate.core.table import UNREADABLE, Evaluation, FieldTable
from gate.core.values import MISSING, lookup
from gate.evaluate.attachments import require_files
from gate.evaluate.gate import Gate
from gate.evaluate.grade import grade
from gate.formats.cases import layout_of
from gate.formats.outputs import MAX_REPEATS, read_outputs
from gate.graders.registry import GRADERS, grader_class
from gate.normalize.replies import structured
from gate.runtime.secrets import note_env_files, redactor, without_keys
from gate.systems.dependencies import Dependencies
from gate.systems.stamps import Origin

if TYPE_CHECKING:
    from gate.systems.runner import Runner


class Calls:
    """A system's answers. None is paid for twice, and its workers start once."""

    def __init__(
        self,
        system: System,
        root: Path,
        cases: Mapping[str, Case],
        max_errors: int = 0,
        variables: Mapping[str, str] | None = None,
        own_files: Sequence[Path] = (),
    ) -> None:
        """`own_files` are the gate's: no dependencies, even if the system reads them."""
        self.system, self.root, self.cases = system, root, cases
        self.dependencies = Dependencies(system, root, own_files)
        self.outputs: dict[tuple[str, int], Output] = {}  # by case and repeat
        self._max_errors, self._variables = max_errors, variables or {}
        self._runner: Runner | None = None
        self._journal: Callable[[Output], None] | None = None

    @cached_property
    def _stamp(self) -> Stamp:
        return Origin(self.system, self.root, "").own_stamp()

    @property
    def stamp(self) -> Stamp:
        return self._stamp._replace(file_hashes=self.dependencies.hashes)

    def answers(self, wanted: Sequence[tuple[str, int]]) -> list[Output]:
        """The outputs of these cases and repeats."""
        if new := [(self.cases[i], n) for i, n in wanted if (i, n) not in self.outputs]:
            if self._runner is None:
                from gate.systems.runner import Runner

                on_file = self.dependencies.opened
                self._runner = Runner(
                    self.system, self.root, self._max_errors, self._variables, on_file
                )
            self._runner.run(new, self._add)
        return [self.outputs[call] for call in wanted]

    def _add(self, output: Output) -> None:
        self.outputs[output.id, output.repeat] = output
        self.dependencies.answered()
        if self._journal:
            self._journal(output)

    def close(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            runner.close()

    @contextlib.contextmanager
    def recorded_in(
        self, path: Path, stamps: Mapping[str, object], kept: list[Output], earlier: Stamp | None
    ) -> Iterator[None]:
        """Write each answer to a file as it arrives. `earlier` is the stamp of the `kept` ones."""
        from gate.formats.journal import journal

        self.outputs |= {(output.id, output.repeat): output for output in kept}
        if kept and earlier:
            self.dependencies.inherit(earlier.file_hashes)
        with (
            journal(path, self.cases, stamps, self.dependencies, kept) as self._journal,
            contextlib.closing(self),  # a worker may use a file as it exits
        ):
            yield

    def kept_in(self, path: Path | None) -> contextlib.AbstractContextManager[Any]:
        """Use the answers that a file of the gate's own still holds, and add the new ones to it."""
        if path is None:
            return contextlib.closing(self)
        from gate.formats.journal import finished_calls

        kept, origin = [], Origin(self.system, self.root, "")
        with contextlib.suppress(GateError):
            kept = finished_calls(path, self.cases, MAX_REPEATS, WHOLE, origin)
        return self.recorded_in(path, self._stamp._asdict(), kept, origin.admitted)


class Evaluator:
    """Grades the answers of one source with a gate's graders."""

    def __init__(
        self, gate: Gate, source: Calls | Outputs, places: Mapping[str, Place] | None = None
    ) -> None:
        self.gate, self.source, self.places = gate, source, places or gate.config.places
        self._asked: Counter[str] = Counter()

    def evaluate(
        self, ids: Collection[str], runs: int, names: Iterable[str] | None = None
    ) -> Evaluation:
        """The next `runs` runs of each of these cases. Recorded outputs give all that they hold."""
        if isinstance(self.source, Outputs):
            return self.grade({i: self.source.by_case[i] for i in ids}, names)
        # Case by case: a run cut short lacks cases, and cannot pass for one with fewer repeats.
        wanted = [(i, self._asked[i] + n) for i in ids for n in range(runs)]
        outputs: dict[str, list[Output]] = {case_id: [] for case_id in ids}
        for output in self.source.answers(wanted):
            outputs[output.id].append(output)
        self._asked.update(dict.fromkeys(ids, runs))
        return self.grade(outputs, names)

    def grade(
        self, outputs: Mapping[str, Sequence[Output]], names: Iterable[str] | None = None
    ) -> Evaluation:
        gate = self.gate
        graders = {name: gate.graders[name] for name in (gate.graders if names is None else names)}
        return grade(gate.cases, outputs, graders, self.places, gate.context)

    @property
    def recorded(self) -> Outputs:
        """What the files say beside their answers. For a system, that is only its stamp."""
        source = self.source
        return source if isinstance(source, Outputs) else Outputs({}, stamp=source.stamp)


@contextlib.contextmanager
def open_evaluator(
    gate: Gate,
    ids: Collection[str],
    files: Sequence[Path],
    repeats: int | None = None,
    keep: Path | None = None,
) -> Iterator[Evaluator]:
    """For these cases' outputs in `files`, or without any, for the gate's system.

    `keep` is a file for the system's answers. Those that it holds are not asked for again.
    """
    if files and repeats is not None:
        raise GateError("--repeats is for running the system; files hold their own. Drop it.")
    gate.graders  # noqa: B018 (a grader that cannot be loaded must cost no call)
    if files:
        yield Evaluator(gate, read_files(gate, ids, files))
        return
    calls = own_calls(gate, ids)
    with calls.kept_in(None if gate.is_private else keep):  # the Action uploads that file
        yield Evaluator(gate, calls)


def own_calls(gate: Gate, ids: Collection[str], *targets: Path) -> Calls:
    if (system := gate.config.system) is None:
        raise gate.error("there is no `system` to run. Add one, or pass recorded --outputs.")
    if system.chat:
        require_files(gate.cases, gate.eval_set, gate.root, gate.lock or Lock())
    cases, own = {i: gate.cases[i] for i in ids}, [gate.path, gate.lock_path, *targets]
    return Calls(system, gate.root, cases, gate.config.max_errors, own_files=own)


def read_files(
    gate: Gate, ids: Collection[str], files: Sequence[Path], origin: Origin | None = None
) -> Outputs:
    """Recorded outputs, which must be those of the gate's system unless `origin` says otherwise."""
    note_env_files(gate.root)
    origin = origin or Origin(gate.config.system, gate.root, "Produce the outputs again.")
    outputs = read_outputs(files, gate.cases, ids, layout_of(gate.config), origin)
    origin.require_same_files()
    # The step that wrote these errors may have had keys that this one lacks.
    failed = {run.id for runs in outputs.by_case.values() for run in runs if run.error}
    masked = {
        i: [run._replace(error=run.error and without_keys(run.error)) for run in outputs.by_case[i]]
        for i in failed
    }
    return outputs._replace(by_case={**outputs.by_case, **masked})


def as_recorded(gate: Gate, evaluation: Evaluation, name: str) -> FieldTable:
    """A field's table as a lock holds it: labels hashed, and answers as the system gave them.

    A field whose checks read the whole output keeps that.
    """
    rule, table, redact = gate.config.fields[name], evaluation.table(name), redactor()
    is_whole = any(check.whole_output for check in rule.checks)

    def answer(output: Output) -> Any:
        if not isinstance(reply := structured(output.output), dict):
            return UNREADABLE
        value = reply if is_whole else lookup(reply, rule.source or name)
        return redact(value, gate.cases[output.id])

    return replace(
        table,
        labels=gate.outline.tables[name].select(table.ids).labels,
        answers=[tuple(map(answer, evaluation.outputs[case_id])) for case_id in table.ids],
        grades=[()] * len(table),
    )


def regrade(gate: Gate, lock: Lock, name: str) -> Evaluation:
    """One field of the gate's cases, as far as a lock keeps answers to them. Nothing is called."""
    rule, path = gate.config.fields[name], gate.config.places[name].path
    recorded = [each.settings["grader"] for each in lock.signatures.get(name, ())]
    is_whole = any(grader_class({"grader": g}).whole_output for g in recorded if g in GRADERS)
    needs_whole = any(check.whole_output for check in rule.checks)
    if not is_whole and (needs_whole or lock.sources.get(name, name) != path):
        return Evaluation()
    edited = set(gate.diff_from(lock).input_edited)
    table = lock.table(name).select(i for i in gate.outline.tables[name].ids if i not in edited)
    return grade_answers(gate, name, table, is_whole)


def grade_answers(gate: Gate, name: str, table: FieldTable, are_whole: bool) -> Evaluation:
    """Grade a table's answers again. `are_whole` says that each is a whole output."""

    def reply(answer: Any) -> Any:
        if answer is UNREADABLE:
            return ""
        if are_whole:
            return answer
        return {} if answer is MISSING else {gate.config.places[name].path: answer}

    outputs = {
        row.id: [Output(row.id, n, reply(each)) for n, each in enumerate(row.answers)]
        for row in table
        if row.answers
    }
    return Evaluator(gate, Outputs(outputs)).evaluate(outputs, 1, [name])
