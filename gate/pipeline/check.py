"""`gate check`: load the gate, run and grade the cases, decide each field, and explain it.

`_Check.run` lists the steps.
"""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gate import __version__
from gate.core.errors import GateError, count, short_list
from gate.core.lock import Usage
from gate.core.result import FieldResult, Finding, Result, as_errors, note, warning
from gate.core.table import Evaluation
from gate.core.values import to_json
from gate.evaluate.baselines import Baselines, baselines_in_force, require_baselines
from gate.evaluate.calls import Spending
from gate.evaluate.evaluator import Evaluator, ignored_outputs, open_evaluator
from gate.evaluate.gate import DEFAULT_CONFIG, Gate, is_private_gate, load_gate
from gate.evaluate.rerun import Measured, first_runs, with_reruns
from gate.formats import migrate
from gate.runtime.git import head_commit
from gate.runtime.secrets import problems_of
from gate.verdict.budgets import budget_findings, refuse_errors, usage_findings
from gate.verdict.change import Baseline, Change
from gate.verdict.decide import Decision, decide, red_changes
from gate.verdict.explain import explain
from gate.verdict.rewording import has_doubtful_failures

if TYPE_CHECKING:
    from gate.guard.guard import BaseBranch, Guard

# A field that passes gets a warning if this many cases, and this share of them, broke and as many
# were fixed.
_CHURN_CASES = 3
_CHURN_SHARE = 0.02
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
    """The options of one check."""

    config: Path = DEFAULT_CONFIG
    outputs: Sequence[Path] = ()
    repeats: int | None = None
    grades: Sequence[Path] = ()
    base: "BaseBranch | None" = None
    commit: str | None = None
    keep: Path | None = None  # see `open_evaluator`
    in_full: bool = True  # whether a report will show every case and slice

    def command(self, base: str | None) -> str:
        """The command line that reproduces this check against the commit `base`."""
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
    """The result of a check. Nothing is raised: what cannot be judged has the verdict `error`."""
    try:
        gate = load_gate(request.config)
    except (Exception, SystemExit) as error:
        return unjudged(request, error)
    gate_check = _Check(request, gate)
    try:
        return gate_check.run()
    except (Exception, SystemExit) as error:
        return gate_check.result({}, as_errors(problems_of(error)))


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
        self._request = request
        self._gate = gate
        self._guard: Guard | None = None  # there is none without a base
        self._evaluator: Evaluator | None = None  # there is none for shards' grades
        self._spending = Spending(gate.config.budgets.max_cost)
        self._baselines: dict[str, Baseline] = {}
        self._measured = Measured()
        self._findings: list[Finding] = []

    def run(self) -> Result:
        """Take the check through its steps. Raises GateError if it cannot be judged."""
        request, gate = self._request, self._gate
        require_baselines(gate)
        gate.require_cases_as_recorded()
        gate.require_graders_as_recorded()

        if request.base:
            from gate.guard.guard import Guard

            self._guard = Guard(gate, request.base)
            if self._has_nothing_to_test(self._guard):
                result = self.result({}, [self._guard.unchanged_finding()])
                return replace(result, untested=_UNTOUCHED, calls=0)

        baselines = baselines_in_force(gate)
        # If a step in this block raises, the system's answers are kept for the next try.
        with _open_evaluator(gate, request) as self._evaluator:
            self._measure_first_runs()
            self._set_baselines(baselines)
            self._rerun_as_needed(self._measured)
            changes, decisions = self._decide()
            return self._explain(changes, decisions)

    def _has_nothing_to_test(self, guard: "Guard") -> bool:
        """Whether a plain check would only call the base's own system on the base's own gate."""
        from gate.pipeline.base_system import is_untouched

        request = self._request
        return not (request.outputs or request.grades or request.repeats) and is_untouched(guard)

    def _measure_first_runs(self) -> None:
        """Grade every case, and hold the runs to `max_errors` and the budgets."""
        request, gate, evaluator = self._request, self._gate, self._evaluator
        if evaluator:
            self._spending = evaluator.spending or self._spending
            self._measured = first_runs(evaluator, gate.cases, request.repeats)
        else:
            from gate.evaluate.shards import join_shards

            self._measured = join_shards(gate, request.grades)
        refuse_errors(self._measured.errors, gate.config.max_errors)
        self._findings += budget_findings(gate.config.budgets, self._measured.runs)

    def _set_baselines(self, baselines: Baselines) -> None:
        """Set what each field is held to, without records that an upgrade has outdated."""
        gate, runs = self._gate, self._measured.runs
        self._baselines = dict(baselines.fields)
        self._findings += map(note, baselines.notes)
        for name in baselines.outdated:
            if not migrate.is_graded_as_ever(gate.diff.before.signatures[name], runs.tables[name]):
                self._baselines[name] = Baseline(self._baselines[name].rule)
                change = Change.of(name, self._baselines[name], runs)
                self._findings.append(_note_on_outdated_record(gate, change))

    def _rerun_as_needed(self, measured: Measured) -> Measured:
        """Add the reruns that the verdict needs to these runs, and make them the check's."""
        if self._evaluator:
            against_base = self._guard.against_base_for_reruns if self._guard else None
            measured = with_reruns(self._evaluator, measured, self._baselines, against_base)
        self._measured = measured
        refuse_errors(measured.errors, self._gate.config.max_errors)
        return measured

    def _decide(self) -> tuple[list[Change], dict[str, Decision]]:
        """Each field's change and decision, once drift and a judge have excused what they can."""
        changes = self._measured.changes(self._baselines)
        decisions = decide(changes)

        if self._run_controls(red_changes(changes, decisions)):
            changes = self._measured.changes(self._baselines)
            if any(change.drifted for change in changes):
                decisions = decide(changes)

        if self._ask_second_opinion(red_changes(changes, decisions)):
            changes = self._measured.changes(self._baselines)
            decisions = decide(changes)
        return changes, decisions

    def _run_controls(self, red: Sequence[Change]) -> bool:
        """Put the cases that changed to the base's system. Returns whether it ran any."""
        fallen = [change for change in red if change.moves.broke or change.moves.flaky]
        if not (fallen and self._wants_controls()):
            return False
        from gate.pipeline.control import control_runs

        controls, notes = control_runs(
            self._gate,
            fallen,
            self._measured.stamp,
            self._guard,
            self._spending,
            self._request.keep,
        )
        self._findings += notes
        if not controls.cases:
            return False
        self._rerun_as_needed(self._measured._replace(controls=controls))
        return True

    def _wants_controls(self) -> bool:
        """The `control` setting. By default, whether the base's system can be run and trusted."""
        config = self._gate.config
        if config.control is not None:
            return config.control
        if not (self._guard and self._guard.base and config.system and self._measured.stamp):
            return False
        return config.system.shows_dependencies and not config.system.http

    def _ask_second_opinion(self, red: Sequence[Change]) -> bool:
        """Put doubtful failures of free text to a judge. Returns whether its word counts."""
        if not has_doubtful_failures(self._measured.all_runs):
            return False
        from gate.pipeline.second_opinion import SecondOpinions

        opinions = SecondOpinions(self._gate, self._guard, self._spending)
        self._measured = opinions.apply(self._measured, self._baselines, red, self._rerun_as_needed)
        self._findings += opinions.findings()
        return bool(self._measured.cleared)

    def _explain(self, changes: Sequence[Change], decisions: Mapping[str, Decision]) -> Result:
        """The result of a check that was decided, held to the base's rules too."""
        gate, guard, measured = self._gate, self._guard, self._measured
        all_runs = measured.all_runs
        fields = {}
        for change in changes:
            field = explain(change, decisions[change.name], all_runs, self._request.in_full)
            fields[change.name] = replace(field, line=gate.line("fields", change.name))

        findings = [
            *self._findings,
            *usage_findings(measured.runs, self._recorded_usage()),
            *map(warning, _warnings(gate, measured, fields)),
        ]
        if guard:
            fields, base_findings = guard.apply(fields, changes, measured.runs, all_runs)
            findings += base_findings
        findings += map(note, _notes(gate))

        result = self.result(fields, findings)
        return replace(result, untested=_SAME_OUTPUTS) if self._has_outputs_of_base() else result

    def _recorded_usage(self) -> Usage:
        """The cost and latency on record: the base's, or else the gate's own."""
        base = self._guard.base if self._guard else None
        if base and any(base.lock.usage):
            return base.lock.usage
        return self._gate.lock.usage if self._gate.lock else Usage()

    def _has_outputs_of_base(self) -> bool:
        """Whether the outputs are files of the base, with no stamp to tie them to this system."""
        guard, files = self._guard, self._request.outputs
        if self._measured.stamp and self._gate.config.system:
            return False
        return bool(files and guard and guard.base and guard.has_committed(files))

    def result(self, fields: Mapping[str, FieldResult], findings: Sequence[Finding]) -> Result:
        """These fields and findings, with all that has been measured so far."""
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
            is_from_system=bool(measured.stamp and gate.config.system),
            checks=gate.graders if measured.runs.cases else {},
        )
        return replace(result, command=request.command(result.base.commit if result.base else None))


def _open_evaluator(gate: Gate, request: Request) -> AbstractContextManager[Evaluator | None]:
    """The evaluator of the outputs or the system; None for shards' grades, which need none."""
    if request.grades:
        if request.outputs or request.repeats:
            raise GateError(
                "--grades cannot be combined with --outputs or --repeats: a grades file already "
                "holds the graded runs."
            )
        return nullcontext()
    # Answers are kept for another try only if a change to the system would show.
    command = "check" if gate.config.system and gate.config.system.shows_dependencies else None
    return open_evaluator(gate, gate.cases, request.outputs, request.repeats, request.keep, command)


def _note_on_outdated_record(gate: Gate, change: Change) -> Finding:
    """A note that an upgrade changed a field's grader, so that only its stated baseline applies.

    A shortfall may be the upgrade's doing. So it raises GateError, and is no regression.
    """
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
    """Ways in which this check guards less than it may seem to."""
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
    unguarded = [name for name, field in fields.items() if field.baseline == field.accuracy == 0]
    if unguarded:
        yield f"No answer is right for {short_list(unguarded)}, so nothing is guarded there."
    yield from _churn_warnings(gate, fields)
    recorded_keys = lock.other_keys if lock else None
    if recorded_keys is not None and (new_keys := measured.runs.other_keys - recorded_keys):
        keys = short_list([to_json(key) for key in sorted(new_keys)])
        yield f"The outputs have gained keys that no field grades: {keys}."
    if gate.is_private and lock and lock.has_answers:
        yield (
            "The cases are private, but the lock holds their answers. `gate baseline --from-lock` "
            "takes them out; they remain in git's history."
        )


def _churn_warnings(gate: Gate, fields: Mapping[str, FieldResult]) -> Iterator[str]:
    """A warning for each field that passes only since fixed cases make up for many broken ones."""
    for name, field in fields.items():
        broke, fixed = len(field.newly_failing), len(field.fixed)
        if field.reasons or min(broke, fixed) < max(_CHURN_CASES, _CHURN_SHARE * field.total):
            continue
        message = f"`{name}` passes, but {broke:,} cases broke while {fixed:,} were fixed."
        if gate.config.fields[name].max_broken is None:
            message += " `max_broken` sets a limit to that."
        yield message


def _notes(gate: Gate) -> Iterator[str]:
    """What the gate has yet to record."""
    if gate.config.eval_set_sha256 is None:
        yield "The eval set has no pin. `gate baseline` writes one."
    if gate.lock is None:
        yield (
            "There is no lock, so newly failing cases cannot be told from old failures. "
            "`gate baseline` writes one."
        )
    elif new := [name for name in gate.config.fields if name not in gate.lock.signatures]:
        yield f"The lock has no record of {short_list(new)}. `gate baseline --new-only` adds it."
