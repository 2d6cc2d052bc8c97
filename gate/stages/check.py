"""The main job: every stage from the thresholds file to a result."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gate import __version__
from gate.data import Result
from gate.errors import GateError, Problem, count, some
from gate.redact import explain
from gate.stages.grade import grade_outputs
from gate.stages.pins import checks_in_force, verify_eval_set
from gate.stages.project import Project, load_project
from gate.stages.run import obtain_outputs
from gate.verdict.decide import decide

if TYPE_CHECKING:
    from gate.stages.base import Base

DEFAULT_CONFIG = Path("thresholds.yaml")


@dataclass(frozen=True)
class Request:
    config: Path = DEFAULT_CONFIG
    outputs: Sequence[Path] = ()
    repeats: int | None = None
    grades: Sequence[Path] = ()
    base: "Base | None" = None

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
        result = _judge(project, request)
    except (Exception, SystemExit) as error:
        result = Result(verdict="error", errors=explain(error))
    result.config = str(request.config)
    result.command = request.command(result.base.commit if result.base else None)
    result.version = __version__
    if project:
        result.case_count, result.eval_set_sha256 = len(project.cases), project.pin
        result.mask_emails = project.config.mask_emails
        result.warnings += project.warnings()
    return result


def _judge(project: Project, request: Request) -> Result:
    _require_baselines(project)
    verify_eval_set(project)
    checks = checks_in_force(project, project.lock)
    guard = request.base.guard(project) if request.base else None
    if not request.grades:
        outputs = obtain_outputs(project, project.cases, request.outputs, request.repeats)
        results = grade_outputs(project.cases.values(), outputs, checks, project.context)
        unknown_ids = outputs.unknown_ids
    elif request.outputs or request.repeats:
        raise GateError("grades stand for outputs and repeats. Give one or the other.")
    else:
        from gate.stages.shards import join_shards

        results, unknown_ids = join_shards(project, checks, request.grades)
    result = decide(project.config, results, project.lock)
    result.repeats = len(results) // len(project.cases)
    for name, field in result.fields.items():
        field.line = project.line("fields", name)
        field.threshold = getattr(checks[name][-1], "threshold", None)
    if guard and result.verdict != "error":
        guard.apply(result)
    if unknown := sorted(set(unknown_ids)):
        result.warnings.append(
            f"Outputs for {count(len(unknown), 'unknown id')} were ignored: {some(unknown)}."
        )
    result.notes += _missing_records(project)
    return result


def _require_baselines(project: Project) -> None:
    remedy = "has no baseline to compare with. Run `gate baseline`, or write `baseline` or `min`."
    if problems := [
        Problem(f"{name} {remedy}", str(project.path), project.line("fields", name))
        for name, rule in project.config.fields.items()
        if rule.baseline is None and rule.min is None
    ]:
        raise GateError.of(problems)


def _missing_records(project: Project) -> list[str]:
    notes = []
    if project.config.eval_set_sha256 is None:
        notes.append("The eval set has no pin. `gate baseline` writes one.")
    if project.lock is None:
        notes.append(
            "There is no lock, so newly failing cases cannot be told from old failures. "
            "`gate baseline` writes one."
        )
    elif new := [name for name in project.config.fields if name not in project.lock.signatures]:
        notes.append(f"The lock has no record of {some(new)}. `gate baseline --new-only` adds it.")
    return notes
