"""The main job: every stage from the thresholds file to a result."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gate import __version__
from gate.core.errors import GateError, count, some
from gate.core.findings import BaseCheck, Finding, as_errors, note, warning
from gate.core.grades import usual_repeats
from gate.core.result import Result
from gate.core.shards import WHOLE
from gate.formats.lock import lock_path
from gate.runtime.disk import read_bytes
from gate.runtime.git import head_commit
from gate.runtime.secrets import explain
from gate.stages.confirm import Graded, answer_and_grade, why_unconfirmed
from gate.stages.pins import Checks, checks_in_force, verify_eval_set
from gate.stages.privacy import is_private_gate
from gate.stages.project import Project, load_project
from gate.verdict.decide import Decision, decide

if TYPE_CHECKING:
    from gate.stages.base import Base
    from gate.stages.base_gate import Commit

DEFAULT_CONFIG = Path("thresholds.yaml")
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
    base: "Base | None" = None
    commit: str | None = None
    keep: Path | None = None  # see `answer_and_grade`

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
    project = None
    try:
        project = load_project(request.config)
        return _result(request, project, *_judge(project, request))
    except (Exception, SystemExit) as error:
        return unjudged(request, error, project)


def unjudged(request: Request, error: BaseException, project: Project | None = None) -> Result:
    return _result(request, project, {}, Graded([], False), Decision({}, as_errors(explain(error))))


def _result(
    request: Request, project: Project | None, checks: Checks, graded: Graded, decision: Decision
) -> Result:
    if project:
        decision = decision.adding(*map(warning, project.warnings()))
    bases = (f.detail.commit for f in decision.findings if isinstance(f.detail, BaseCheck))
    return Result(
        fields=decision.fields,
        findings=decision.findings,
        cases=graded.cases,
        config=str(request.config),
        command=request.command(next(bases, None)),
        commit=request.commit or head_commit(request.config.parent),
        eval_set_sha256=project.pin if project else None,
        case_count=len(project.cases) if project else 0,
        repeats=usual_repeats(graded.cases),
        confirmed=graded.is_confirmed,
        mask_emails=project.config.mask_emails if project else True,
        version=__version__,
        private=project.is_private if project else is_private_gate(request.config),
        untested=decision.untested,
        checks=checks,
    )


def _judge(project: Project, request: Request) -> tuple[Checks, Graded, Decision]:
    if project.lock and project.lock.is_unfinished:
        message = "is from a `gate baseline` that was cut short. Run `gate baseline --from-lock`."
        raise GateError(message, lock_path(project.path), 1)
    if project.is_private:  # the Action uploads that file to a cache
        request = replace(request, keep=None)
    _require_baselines(project)
    verify_eval_set(project)
    checks = checks_in_force(project, project.lock)
    guard = request.base.guard(project) if request.base else None
    graded = _graded(project, checks, request)
    config = project.config.with_checks(checks)
    decision = decide(config, graded.cases, project.lock)
    remarks = [*map(warning, graded.warnings), *_missing_records(project)]
    if config.control and (red := _fields_that_fell(decision)):
        from gate.stages.control import with_controls

        cases, why_not = with_controls(project, checks, graded.cases, red, guard, request.keep)
        graded, decision = graded._replace(cases=cases), decide(config, cases, project.lock)
        remarks += why_not
    located = {n: replace(f, line=project.line("fields", n)) for n, f in decision.fields.items()}
    decision = Decision(located, decision.findings)
    if guard and decision.fields:
        decision = guard.applied(decision, graded.cases, checks)
    if unknown := sorted(set(graded.unknown_ids)):
        ignored = f"Outputs for {count(len(unknown), 'unknown id')} were ignored: {some(unknown)}."
        decision = decision.adding(warning(ignored))
    decision = decision.adding(*remarks, *why_unconfirmed(project, graded))
    if (
        guard
        and guard.gate
        and not (graded.stamp and config.system)
        and _are_on_base(request.outputs, guard.commit)
    ):
        decision = decision._replace(untested=_SAME_OUTPUTS)
    return checks, graded, decision


def _are_on_base(files: Sequence[Path], base: "Commit") -> bool:
    top = base.top.resolve()
    for file in map(Path.resolve, files):
        theirs = base.read(file.relative_to(top).as_posix()) if file.is_relative_to(top) else None
        if theirs is None or theirs.splitlines() != read_bytes(file).splitlines():
            return False
    return bool(files)


def _graded(project: Project, checks: Checks, request: Request) -> Graded:
    if not request.grades:
        files, repeats = request.outputs, request.repeats
        return answer_and_grade(project, checks, WHOLE, files, repeats, request.keep)
    if request.outputs or request.repeats:
        raise GateError("grades stand for outputs and repeats. Give one or the other.")
    from gate.stages.shards import join_shards

    return join_shards(project, checks, request.grades)


def _fields_that_fell(decision: Decision) -> list[str]:
    fields = decision.fields.items()
    return [n for n, f in fields if f.status == "regressed" and (f.newly_failing or f.flaky)]


def _require_baselines(project: Project) -> None:
    problems = []
    for name, rule in project.config.fields.items():
        if rule.baseline is None and rule.min is None:
            lack = (
                "has no baseline to compare with. Run `gate baseline`, or write `baseline` or "
                "`min`."
            )
        elif rule.max_broken is not None and not (project.lock and project.lock.passes(name)):
            lack = "has `max_broken`, but no lock says which cases passed. Run `gate baseline`."
        else:
            continue
        problems += project.error(f"{name} {lack}", "fields", name).problems
    if problems:
        raise GateError.of(problems)


def _missing_records(project: Project) -> Iterator[Finding]:
    notes = []
    if project.config.eval_set_sha256 is None:
        notes.append("The eval set has no pin. `gate baseline` writes one.")
    if project.is_private and project.lock and project.lock.has_answers:
        yield warning(
            "The cases are private, but the lock holds their answers. `gate baseline --from-lock` "
            "takes them out; they remain in git's history."
        )
    if project.lock is None:
        notes.append(
            "There is no lock, so newly failing cases cannot be told from old failures. "
            "`gate baseline` writes one."
        )
    elif new := [name for name in project.config.fields if name not in project.lock.signatures]:
        notes.append(f"The lock has no record of {some(new)}. `gate baseline --new-only` adds it.")
    yield from map(note, notes)
