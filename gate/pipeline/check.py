"""The main job: load, evaluate, decide, explain."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gate import __version__
from gate.core.errors import GateError, count, short_list
from gate.core.result import FieldResult, Finding, Result, as_errors, note, warning
from gate.core.table import Evaluation
from gate.core.values import to_json
from gate.evaluate.baselines import Baselines, baselines_in_force
from gate.evaluate.calls import Spending
from gate.evaluate.evaluator import Evaluator, ignored_outputs, open_evaluator
from gate.evaluate.gate import DEFAULT_CONFIG, Gate, is_private_gate, load_gate
from gate.evaluate.rerun import Measured, first_runs, with_reruns
from gate.formats import migrate
from gate.formats.folders import Folder
from gate.runtime.disk import read_bytes
from gate.runtime.git import head_commit, is_blob_of
from gate.runtime.secrets import problems_of
from gate.verdict.budgets import budget_findings, refuse_errors, usage_findings
from gate.verdict.change import Baseline, Change
from gate.verdict.decide import Decision, decide
from gate.verdict.explain import explain
from gate.verdict.rewording import has_doubtful_failures

if TYPE_CHECKING:
    from gate.guard.find_base import Commit
    from gate.guard.guard import BaseBranch, Guard

_FEWEST_CHURNED = 3
_HEAVY_CHURN = 0.02  # of a field's cases
_UNTOUCHED = (
    "No calls were made: nothing that the system depends on has changed since the base, and "
    "neither has the gate."
)
_SAME_OUTPUTS = (
    "The outputs are the very ones that the base has committed. Unless this job produced them "
    "anew, they say nothing about a change to the system."
)


@dataclass(frozen=True)
class Request:
    config: Path = DEFAULT_CONFIG
    outputs: Sequence[Path] = ()
    repeats: int | None = None
    grades: Sequence[Path] = ()
    base: "BaseBranch | None" = None
    commit: str | None = None
    keep: Path | None = None  # see `open_evaluator`
    in_full: bool = True  # whether a report will show every case and slice

    def command(self, base: str | None) -> str:
        """What reproduces this run."""
        words: list[object] = ["gate", "check"]
        if self.config != DEFAULT_CONFIG:
            words += ["--config", self.config]
        if self.outputs:
            words += ["--outputs", *self.outputs]
        if self.repeats:
            words += ["--repeats", self.repeats]
        if self.grades:
            words += ["--grades", *self.grades]
        if base:
            words += ["--base", base[:12]]
        return shlex.join(map(str, words))


def check(request: Request) -> Result:
    """Never raises: what could not be judged comes back as the verdict `error`."""
    try:
        gate = load_gate(request.config)
    except (Exception, SystemExit) as error:
        return unjudged(request, error)
    run = _Check(request, gate)
    try:
        return run.judge()
    except (Exception, SystemExit) as error:
        return run.result({}, as_errors(problems_of(error)))


def unjudged(request: Request, error: BaseException) -> Result:
    """The result of a check that could not load its gate."""
    return Result(
        fields={},
        findings=as_errors(problems_of(error)),
        runs=Evaluation(),
        reruns=Evaluation(),
        controls=Evaluation(),
        config=str(request.config),
        command=request.command(None),
        commit=request.commit or head_commit(request.config.parent),
        eval_set_sha256=None,
        case_count=0,
        repeats=1,
        confirmed=False,
        mask_emails=True,
        version=__version__,
        private=is_private_gate(request.config),
    )


class _Check:
    """One check of a gate. What it has measured so far stays at hand for the report of an error."""

    def __init__(self, request: Request, gate: Gate) -> None:
        self._request, self._gate = request, gate
        self._guard: Guard | None = None
        self._evaluator: Evaluator | None = None  # there is none for shards' grades
        self._spending = Spending(gate.config.budgets.max_cost)
        self._baselines: dict[str, Baseline] = {}
        self._measured = Measured()
        self._findings: list[Finding] = []

    def judge(self) -> Result:
        request, gate = self._request, self._gate
        _require_baselines(gate)
        gate.require_cases_as_recorded()
        gate.require_graders_as_recorded()
        if request.base:
            from gate.guard.guard import Guard
            from gate.pipeline.base_system import is_untouched

            self._guard = guard = Guard(gate, request.base)
            if not (request.outputs or request.grades or request.repeats) and is_untouched(guard):
                return replace(self.result({}, guard.unchanged()), untested=_UNTOUCHED, calls=0)
        baselines = baselines_in_force(gate)
        # If this raises, the answers are kept for the next try.
        with _open_evaluator(gate, request) as self._evaluator:
            self._measure_first_runs()
            self._hold_to(baselines)
            return self._explain(*self._decide())

    def _measure_first_runs(self) -> None:
        request, gate, evaluator = self._request, self._gate, self._evaluator
        if evaluator:
            self._spending = evaluator.spending or self._spending
            self._measured = first_runs(evaluator, gate.cases, request.repeats)
        else:
            from gate.evaluate.shards import join_shards

            self._measured = join_shards(gate, request.grades)
        refuse_errors(self._measured.errors, gate.config.max_errors)
        self._findings += budget_findings(gate.config.budgets, self._measured.runs)

    def _hold_to(self, baselines: Baselines) -> None:
        """Records that an earlier grader made, and that cannot be graded again, are set aside."""
        gate, runs = self._gate, self._measured.runs
        self._baselines = held_to = dict(baselines.fields)
        self._findings += map(note, baselines.notes)
        for name in baselines.outdated:
            if not migrate.is_graded_as_ever(gate.diff.before.signatures[name], runs.tables[name]):
                held_to[name] = Baseline(held_to[name].rule)
                change = Change.of(name, held_to[name], runs)
                self._findings.append(_stated_baseline_only(gate, change))

    def _settle(self, measured: Measured) -> Measured:
        """Go on from these runs, with the reruns that the verdict needs."""
        if self._evaluator:
            against_base = self._guard.questions if self._guard else None
            measured = with_reruns(self._evaluator, measured, self._baselines, against_base)
        self._measured = measured
        refuse_errors(measured.errors, self._gate.config.max_errors)
        return measured

    def _decide(self) -> tuple[list[Change], dict[str, Decision]]:
        """Drift and a second opinion may each excuse failures, so that other cases decide."""
        changes = self._settle(self._measured).changes(self._baselines)
        decisions = decide(changes)
        for excuse in (self._find_drift, self._ask_second_opinion):
            if excuse([change for change in changes if decisions[change.name].reasons]):
                changes = self._measured.changes(self._baselines)
                if self._measured.cleared or any(change.drifted for change in changes):
                    decisions = decide(changes)
        return changes, decisions

    def _find_drift(self, red: Sequence[Change]) -> bool:
        """Whether the base's system was run."""
        fallen = [change for change in red if change.moves.broke or change.moves.flaky]
        if not (fallen and self._wants_control()):
            return False
        from gate.pipeline.control import control_runs

        stamp, keep = self._measured.stamp, self._request.keep
        controls, why_not = control_runs(
            self._gate, fallen, stamp, self._guard, self._spending, keep
        )
        self._findings += why_not
        if controls.cases:
            self._settle(self._measured._replace(controls=controls))
        return bool(controls.cases)

    def _wants_control(self) -> bool:
        config, has_base = self._gate.config, bool(self._guard and self._guard.base)
        if config.control is not None:
            return config.control
        if not (has_base and config.system and self._measured.stamp):
            return False
        return config.system.shows_dependencies and not config.system.http

    def _ask_second_opinion(self, red: Sequence[Change]) -> bool:
        """Whether a judge's word counts."""
        if not has_doubtful_failures(self._measured.runs.followed_by(self._measured.reruns)):
            return False
        from gate.pipeline.second_opinion import SecondOpinions

        opinions = SecondOpinions(self._gate, self._guard, self._spending)
        self._measured = opinions.apply(self._measured, self._baselines, red, self._settle)
        self._findings += opinions.findings()
        return bool(self._measured.cleared)

    def _explain(self, changes: Sequence[Change], decisions: Mapping[str, Decision]) -> Result:
        request, gate, guard, measured = self._request, self._gate, self._guard, self._measured
        runs, reruns, base = measured.runs, measured.reruns, guard.base if guard else None
        all_runs, findings = runs.followed_by(reruns), self._findings
        fields = {
            change.name: replace(
                explain(change, decisions[change.name], all_runs, request.in_full),
                line=gate.line("fields", change.name),
            )
            for change in changes
        }
        if lock := base.lock if base and any(base.lock.usage) else gate.lock:
            findings += usage_findings(runs, lock.usage)
        findings += map(warning, _warnings(gate, measured, fields))
        if guard:
            fields, about_base = guard.apply(fields, {c.name: c for c in changes}, runs, reruns)
            findings += about_base
        result = self.result(fields, [*findings, *map(note, _notes(gate))])
        is_vouched_for = measured.stamp and gate.config.system
        if guard and base and not is_vouched_for and _are_on_base(request.outputs, guard.commit):
            return replace(result, untested=_SAME_OUTPUTS)
        return result

    def result(self, fields: Mapping[str, FieldResult], findings: Sequence[Finding]) -> Result:
        request, gate, measured = self._request, self._gate, self._measured
        warnings = [*measured.warnings, *gate.warnings(), *ignored_outputs(measured.unknown_ids)]
        has_system_run = self._spending.calls or (self._evaluator and self._evaluator.spending)
        result = Result(
            fields=fields,
            findings=[*findings, *map(warning, warnings)],
            runs=measured.runs,
            reruns=measured.reruns,
            controls=measured.controls,
            config=str(request.config),
            command="",
            commit=request.commit or head_commit(request.config.parent),
            eval_set_sha256=gate.pin,
            case_count=len(gate.cases),
            repeats=measured.runs.usual_runs,
            confirmed=measured.could_rerun,
            calls=self._spending.calls if has_system_run else None,
            cost=self._spending.cost,
            mask_emails=gate.config.mask_emails,
            version=__version__,
            private=gate.is_private,
            checks=gate.graders if measured.runs.cases else {},
        )
        return replace(result, command=request.command(result.base.commit if result.base else None))


def _open_evaluator(gate: Gate, request: Request) -> AbstractContextManager[Evaluator | None]:
    """None for shards' grades, which are graded already."""
    if request.grades and (request.outputs or request.repeats):
        raise GateError(
            "--grades cannot be combined with --outputs or --repeats: a grades file already holds "
            "the graded runs."
        )
    if request.grades:
        return nullcontext()
    # Answers are kept for another try only if a change to the system would show.
    command = "check" if gate.config.system and gate.config.system.shows_dependencies else None
    return open_evaluator(gate, gate.cases, request.outputs, request.repeats, request.keep, command)


def _are_on_base(files: Sequence[Path], base: "Commit") -> bool:
    """Whether the base has committed these very files."""
    top = base.top.resolve()
    for path in map(Path.resolve, files):
        if not path.is_relative_to(top):
            return False
        own = list(Folder.on_disk(path).files.values()) if path.is_dir() else [path]
        blobs = base.blobs() if path.is_dir() else {}  # so that no file costs a request
        for file in own:
            name, data = file.relative_to(top).as_posix(), read_bytes(file)
            if name in blobs and is_blob_of(blobs[name], data):
                continue
            if (theirs := base.read(name)) is None or theirs.splitlines() != data.splitlines():
                return False
    return bool(files)


def _require_baselines(gate: Gate) -> None:
    gate.require_readable_lock()
    if gate.lock and gate.lock.is_unfinished:
        message = "is from a `gate baseline` that was cut short. Run `gate baseline --from-lock`."
        raise GateError(message, gate.lock_path, 1)
    problems = []
    for name, rule in gate.config.fields.items():
        if rule.baseline is None and rule.min is None:
            lack = (
                "has no baseline to compare with. Run `gate baseline`, or write `baseline` or "
                "`min`."
            )
        elif rule.max_broken is not None and not (gate.lock and gate.lock.table(name)):
            lack = "has `max_broken`, but no lock says which cases passed. Run `gate baseline`."
        else:
            continue
        problems += gate.error(f"{name} {lack}", "fields", name).problems
    if problems:
        raise GateError.of(problems)


def _stated_baseline_only(gate: Gate, change: Change) -> Finding:
    """A note that an upgrade changed a grader. A shortfall may be its doing, so that raises."""
    cause = "Fieldgate's grader has changed since the lock was recorded"
    if shortfall := change.shortfall(change.now.accuracy):
        message = (
            f"{change.name}: {shortfall}, but {cause}, and the lock keeps no answers to grade "
            "again. Run `gate baseline` on a commit that changes nothing else."
        )
        raise gate.error(message, "fields", change.name)
    return note(
        f"`{change.name}`: {cause}, so only the stated baseline applies. Run `gate baseline`."
    )


def _warnings(gate: Gate, measured: Measured, fields: Mapping[str, FieldResult]) -> Iterator[str]:
    config, lock = gate.config, gate.lock
    if errors := measured.errors:
        yield (
            f"{count(len(errors), 'case')} with an error counted as failed, within `max_errors`: "
            f"{short_list(errors)}."
        )
    if (runs := measured.runs.usual_runs) < config.repeats:
        yield (
            f"`repeats` is {config.repeats}, but this run has {runs} of each case, so a small drop "
            "is harder to tell from noise."
        )
    if idle := [name for name, field in fields.items() if field.baseline == 0 == field.accuracy]:
        yield f"No answer is right for {short_list(idle)}, so nothing is guarded there."
    for name, field in fields.items():  # gains can hide any number of broken cases from the total
        broke, fixed = len(field.newly_failing), len(field.fixed)
        if (
            min(broke, fixed) >= max(_FEWEST_CHURNED, _HEAVY_CHURN * field.total)
            and not field.reasons
        ):
            said = f"`{name}` passes, but {broke:,} cases broke while {fixed:,} were fixed."
            has_limit = config.fields[name].max_broken is not None
            yield said if has_limit else f"{said} `max_broken` sets a limit to that."
    known = lock.other_keys if lock else None
    if known is not None and (gained := sorted(measured.runs.other_keys - known)):
        keys = short_list([to_json(key) for key in gained])
        yield f"The outputs have gained keys that no field grades: {keys}."
    if gate.is_private and lock and lock.has_answers:
        yield (
            "The cases are private, but the lock holds their answers. `gate baseline --from-lock` "
            "takes them out; they remain in git's history."
        )


def _notes(gate: Gate) -> Iterator[str]:
    if gate.config.eval_set_sha256 is None:
        yield "The eval set has no pin. `gate baseline` writes one."
    if gate.lock is None:
        yield (
            "There is no lock, so newly failing cases cannot be told from old failures. "
            "`gate baseline` writes one."
        )
    elif new := [name for name in gate.config.fields if name not in gate.lock.signatures]:
        yield f"The lock has no record of {short_list(new)}. `gate baseline --new-only` adds it."
