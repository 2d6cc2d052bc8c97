"""Getting answers, from a system or from files, and grading them."""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from gate.core.cases import Output, Outputs, Place
from gate.core.errors import GateError, count, short_list
from gate.core.lock import Lock
from gate.core.table import Evaluation
from gate.evaluate.attachments import require_files
from gate.evaluate.calls import Calls, Spending, unfinished_calls
from gate.evaluate.gate import Gate
from gate.evaluate.grade import grade
from gate.formats.layout import layout_of, places_of
from gate.formats.outputs import read_outputs
from gate.runtime.log import is_in_ci
from gate.runtime.secrets import note_env_files, without_keys
from gate.systems.prompt import for_fields
from gate.systems.stamps import Origin


class Evaluator:
    """Grades the answers of one source with a gate's graders."""

    def __init__(
        self, gate: Gate, source: Calls | Outputs, places: Mapping[str, Place] | None = None
    ) -> None:
        self.gate = gate
        self.source = source
        self.places = places or places_of(gate.config, gate.cases)
        self._runs_made: Counter[str] = Counter()  # by case

    def evaluate(
        self, ids: Collection[str], runs: int, names: Iterable[str] | None = None
    ) -> Evaluation:
        """The next `runs` runs of each of these cases. Recorded outputs give all that they hold."""
        if isinstance(self.source, Outputs):
            return self.grade({i: self.source.by_case[i] for i in ids}, names)
        # One pass after another, so that a provider's bad minute spoils one run of a case at most.
        wanted = [(i, self._runs_made[i] + n) for n in range(runs) for i in ids]
        outputs: dict[str, list[Output]] = {case_id: [] for case_id in ids}
        for output in self.source.answers(wanted):
            outputs[output.id].append(output)
        self._runs_made.update(dict.fromkeys(ids, runs))
        return self.grade(outputs, names)

    def grade(
        self, outputs: Mapping[str, Sequence[Output]], names: Iterable[str] | None = None
    ) -> Evaluation:
        """These outputs, graded in the fields `names` or else in all."""
        gate = self.gate
        graders = gate.graders if names is None else {name: gate.graders[name] for name in names}
        return grade(gate.cases, outputs, graders, self.places, gate.context)

    def require_declared_files(self) -> None:
        """Raise GateError if the system has read a file that its `files` setting leaves out."""
        if isinstance(self.source, Calls):
            self.source.dependencies.require_declared()

    @property
    def spending(self) -> Spending | None:
        """What the system's calls have cost; None for recorded outputs."""
        return self.source.spending if isinstance(self.source, Calls) else None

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
    command: str | None = None,
) -> Iterator[Evaluator]:
    """An evaluator of these cases' outputs in `files`, or without any, of the gate's system.

    `keep` is a file for the system's answers. Those that it holds are not asked for again. Without
    one, a `command` that ends in an error keeps its answers for its next run.
    """
    if files and repeats is not None:
        raise GateError("--repeats is for running the system; files hold their own. Drop it.")
    gate.graders  # noqa: B018 (a grader that cannot be loaded must cost no call)
    if files:
        yield Evaluator(gate, read_files(gate, ids, files))
        return
    calls = calls_for(gate, ids)
    if gate.is_private and is_in_ci():  # a file of answers may be uploaded
        keeping = calls.kept_in(None)
    elif keep or not command:
        keeping = calls.kept_in(keep)
    else:
        subset = sorted(ids) if len(ids) < len(gate.cases) else None
        keeping = unfinished_calls(calls, [command, str(gate.path.resolve()), subset])
    with keeping:
        yield Evaluator(gate, calls)


def calls_for(gate: Gate, ids: Collection[str], *targets: Path) -> Calls:
    """The gate's system, ready to answer these cases. `targets` are files that will be written."""
    system = gate.config.system
    if system is None:
        raise gate.error("there is no `system` to run. Add one, or pass recorded --outputs.")
    if system.chat:
        require_files(gate.cases, gate.eval_set, gate.root, gate.lock or Lock())
    return Calls(
        for_fields(system, places_of(gate.config, gate.cases).values()),
        gate.root,
        {case_id: gate.cases[case_id] for case_id in ids},
        gate.config.max_errors,
        own_files=[gate.path, gate.lock_path, *targets],
        spending=Spending(gate.config.budgets.max_cost),
    )


def read_files(
    gate: Gate, ids: Collection[str], files: Sequence[Path], origin: Origin | None = None
) -> Outputs:
    """Recorded outputs, which must be those of the gate's system unless `origin` says otherwise."""
    note_env_files(gate.root)
    origin = origin or Origin(gate.config.system, gate.root, "Produce the outputs again.")
    outputs = read_outputs(files, gate.cases, ids, layout_of(gate.config), origin)
    origin.require_same_files()
    # The step that wrote these errors may have had keys that this one lacks.
    erring = {run.id for runs in outputs.by_case.values() for run in runs if run.error}
    masked = {case_id: list(map(_without_keys, outputs.by_case[case_id])) for case_id in erring}
    return outputs._replace(by_case={**outputs.by_case, **masked})


def ignored_outputs(unknown_ids: Iterable[str]) -> list[str]:
    """A warning, if outputs answer cases that the eval set lacks."""
    ids = sorted(set(unknown_ids))
    if not ids:
        return []
    return [f"Outputs for {count(len(ids), 'unknown id')} were ignored: {short_list(ids)}."]


def _without_keys(output: Output) -> Output:
    """The output, with all that looks like an API key masked in its error."""
    return output._replace(error=without_keys(output.error)) if output.error else output
