"""The main job: load, evaluate, decide, explain."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gate import __version__
from gate.core.errors import GateError, count, some
from gate.core.result import FieldResult, Finding, Result, as_errors, note, warning
from gate.core.values import to_json
from gate.evaluate.baselines import Baselines, baselines_in_force
from gate.evaluate.calls import Spending
from gate.evaluate.evaluator import Evaluator, open_evaluator
from gate.evaluate.gate import DEFAULT_CONFIG, Gate, is_private_gate, load_gate
from gate.evaluate.rerun import Measured, first_runs, with_reruns
from gate.formats import migrate
from gate.formats.folders import Folder
from gate.runtime.disk import read_bytes
from gate.runtime.git import head_commit, is_blob_of
from gate.runtime.secrets import explain as explain_error
from gate.verdict.budgets import budget_findings, refuse_errors, usage_findings
from gate.verdict.change import Baseline, Change
from gate.verdict.decide import decide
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
    gate, measured = None, Measured()
    try:
        gate = load_gate(request.config)
        _require_baselines(gate)
        gate.require_cases_as_recorded()
        gate.require_graders_as_recorded()
        guard = None
        if request.base:
            from gate.guard.guard import Guard

            guard = Guard(gate, request.base)
        if (
            guard
            and not (request.outputs or request.grades or request.repeats)
            and _is_untouched(guard)
        ):
            return replace(
                _result(request, gate, measured, {}, guard.unchanged()),
                untested=_UNTOUCHED,
                calls=0,
            )
        baselines = baselines_in_force(gate)
        with _evaluator(gate, request) as evaluator:
            measured = _measure(gate, request, evaluator, baselines)
            refuse_errors(measured.errors, gate.config.max_errors)
            return _judge(gate, request, evaluator, measured, baselines, guard)
    except (Exception, SystemExit) as error:
        return unjudged(request, error, gate, measured)


def unjudged(
    request: Request,
    error: BaseException,
    gate: Gate | None = None,
    measured: Measured = Measured(),  # noqa: B008 (it is immutable)
) -> Result:
    return _result(request, gate, measured, {}, as_errors(explain_error(error)))


def _is_untouched(guard: "Guard") -> bool:
    from gate.pipeline.base_system import is_untouched

    return is_untouched(guard)


def _evaluator(gate: Gate, request: Request) -> AbstractContextManager[Evaluator | None]:
    """None for shards' grades, which are graded already."""
    if not request.grades:
        # Answers are kept for another try only if a change to the system would show.
        command = "check" if gate.config.system and gate.config.system.shows_dependencies else None
        return open_evaluator(
            gate, gate.cases, request.outputs, request.repeats, request.keep, command
        )
    if request.outputs or request.repeats:
        raise GateError(
            "--grades cannot be combined with --outputs or --repeats: a grades file already holds "
            "the graded runs."
        )
    return nullcontext()


def _measure(
    gate: Gate, request: Request, evaluator: Evaluator | None, baselines: Baselines
) -> Measured:
    if evaluator is None:
        from gate.evaluate.shards import join_shards

        return join_shards(gate, request.grades)
    return with_reruns(
        evaluator, first_runs(evaluator, gate.cases, request.repeats), baselines.fields
    )


def _wants_control(gate: Gate, measured: Measured, guard: "Guard | None") -> bool:
    if gate.config.control is not None:
        return gate.config.control
    system = gate.config.system
    return bool(
        guard
        and guard.base
        and measured.stamp
        and system
        and system.shows_dependencies
        and not system.http
    )


def _judge(
    gate: Gate,
    request: Request,
    evaluator: Evaluator | None,
    measured: Measured,
    baselines: Baselines,
    guard: "Guard | None",
) -> Result:
    findings = [*budget_findings(gate.config.budgets, measured.runs), *map(note, baselines.notes)]
    held_to = dict(baselines.fields)
    for name in baselines.outdated:
        if not migrate.is_graded_as_ever(
            gate.diff.before.signatures[name], measured.runs.tables[name]
        ):
            held_to[name] = Baseline(held_to[name].rule)
            findings.append(
                _stated_baseline_only(gate, Change.of(name, held_to[name], measured.runs))
            )
    if evaluator and guard:
        measured = with_reruns(evaluator, measured, held_to, guard.questions)
        refuse_errors(measured.errors, gate.config.max_errors)
    changes = {change.name: change for change in measured.changes(held_to)}
    decisions = decide(list(changes.values()))
    spending = (evaluator and evaluator.spending) or Spending(gate.config.budgets.max_cost)
    fallen = [
        c for n, c in changes.items() if decisions[n].reasons and (c.moves.broke or c.moves.flaky)
    ]
    if fallen and _wants_control(gate, measured, guard):
        from gate.pipeline.control import control_runs

        controls, why_not = control_runs(
            gate, fallen, measured.stamp, guard, spending, request.keep
        )
        findings += why_not
        if controls.cases:
            measured = measured._replace(controls=controls)
            if evaluator:  # with the drift set aside, other cases may be what decides
                measured = with_reruns(evaluator, measured, held_to)
                refuse_errors(measured.errors, gate.config.max_errors)
            changes = {change.name: change for change in measured.changes(held_to)}
            decisions = decide(list(changes.values()))
    if any(map(has_doubtful_failures, changes.values())):
        from gate.pipeline.second_opinion import with_second_opinion

        measured, about_judge = with_second_opinion(
            gate, evaluator, measured, held_to, guard, spending
        )
        findings += about_judge
        if measured.cleared:
            refuse_errors(measured.errors, gate.config.max_errors)
            changes = {change.name: change for change in measured.changes(held_to)}
            decisions = decide(list(changes.values()))
    runs, reruns = measured.runs, measured.reruns
    on_record = (
        guard.base.lock if guard and guard.base and any(guard.base.lock.usage) else gate.lock
    )
    findings += usage_findings(runs, on_record.usage) if on_record else ()
    all_runs = runs.followed_by(reruns)
    fields = {
        name: replace(
            explain(change, decisions[name], all_runs, request.in_full),
            line=gate.line("fields", name),
        )
        for name, change in changes.items()
    }
    findings += map(warning, _warnings(gate, measured, fields))
    if guard:
        fields, about_base = guard.apply(fields, changes, runs, reruns)
        findings += about_base
    findings += map(note, _notes(gate))
    result = _result(request, gate, measured, fields, findings)
    if spending.calls or (evaluator and evaluator.spending):
        result = replace(result, calls=spending.calls, cost=spending.cost)
    is_vouched_for = measured.stamp and gate.config.system
    if guard and guard.base and not is_vouched_for and _are_on_base(request.outputs, guard.commit):
        return replace(result, untested=_SAME_OUTPUTS)
    return result


def _result(
    request: Request,
    gate: Gate | None,
    measured: Measured,
    fields: Mapping[str, FieldResult],
    findings: Sequence[Finding],
) -> Result:
    warnings = [*measured.warnings, *(gate.warnings() if gate else ())]
    if unknown := sorted(set(measured.unknown_ids)):
        ignored = f"Outputs for {count(len(unknown), 'unknown id')} were ignored: {some(unknown)}."
        warnings.append(ignored)
    result = Result(
        fields=fields,
        findings=[*findings, *map(warning, warnings)],
        runs=measured.runs,
        reruns=measured.reruns,
        controls=measured.controls,
        config=str(request.config),
        command="",
        commit=request.commit or head_commit(request.config.parent),
        eval_set_sha256=gate.pin if gate else None,
        case_count=len(gate.cases) if gate else 0,
        repeats=measured.runs.usual_runs,
        confirmed=measured.could_rerun,
        mask_emails=gate.config.mask_emails if gate else True,
        version=__version__,
        private=gate.is_private if gate else is_private_gate(request.config),
        checks=gate.graders if gate and measured.runs.cases else {},
    )
    return replace(result, command=request.command(result.base.commit if result.base else None))


def _are_on_base(files: Sequence[Path], base: "Commit") -> bool:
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
    """A note on a grader that an upgrade has changed. A shortfall may be its doing: an error."""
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
            f"{some(errors)}."
        )
    if (runs := measured.runs.usual_runs) < config.repeats:
        yield (
            f"`repeats` is {config.repeats}, but this run has {runs} of each case, so a small drop "
            "is harder to tell from noise."
        )
    if idle := [name for name, field in fields.items() if field.baseline == 0 == field.accuracy]:
        yield f"No answer is right for {some(idle)}, so nothing is guarded there."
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
        keys = some([to_json(key) for key in gained])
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
        yield f"The lock has no record of {some(new)}. `gate baseline --new-only` adds it."
