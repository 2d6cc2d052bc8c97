"""Grading one shard, and joining them all."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gate.core.cases import Case
from gate.core.errors import GateError, some
from gate.core.grades import GradedCase, Run
from gate.core.shards import Shard, parse_shard, require_all
from gate.core.values import MISSING, as_text
from gate.formats.grades import Header, read_grades, write_grades
from gate.reports.private import WITHHELD, class_names, withheld_case
from gate.stages.confirm import Graded, answer_and_grade
from gate.stages.grade import expected_values
from gate.stages.pins import Checks, checks_in_force
from gate.stages.project import Project
from gate.systems.stamps import Origin
from gate.verdict.slices import expected_classes
from gate.verdict.unanswered import refuse_errors


def grade_shard(
    project: Project,
    path: Path,
    shard: Shard,
    files: Sequence[Path],
    repeats: int | None,
    keep: Path | None = None,
) -> int:
    """Write the shard's grades, and return their number."""
    checks = checks_in_force(project, project.lock)
    keep = None if project.is_private else keep
    answers = answer_and_grade(project, checks, shard, files, repeats, keep)
    graded = answers.cases
    header = Header(
        format=1,
        shard=str(shard),
        eval_set_sha256=project.pin,
        graders=_settings(checks),
        repeats=[run.repeat for run in graded[0].runs],
        unknown_ids=list(answers.unknown_ids),
        stamp=answers.stamp,
        reruns=sum(len(case.reruns) for case in graded) if answers.is_confirmed else None,
    )
    write_grades(path, header, _for_upload(project, graded) if project.is_private else graded)
    refuse_errors(graded, project.config.max_errors)
    return sum(len(case.runs) for case in graded)


def join_shards(project: Project, checks: Checks, paths: Sequence[Path]) -> Graded:
    """The cases as one run would give them."""
    files = [(path, *read_grades(path)) for path in paths]
    settings, repeats = _settings(checks), files[0][1].repeats
    origin = Origin(project.config.system, project.root, "Run and grade it again.")
    for path, header, graded in files:
        origin.admit(header.stamp, path)
        if header.eval_set_sha256 != project.pin:
            raise GateError("was graded on another eval set. Grade it again.", path)
        if other := [
            n for n in settings | header.graders if settings.get(n) != header.graders.get(n)
        ]:
            raise GateError(
                f"was graded with another grader for {some(other)}. Grade it again.", path
            )
        if header.repeats != repeats:
            raise GateError(f"holds other repeats than {paths[0]}. Run all shards alike.", path)
        cases = parse_shard(header.shard).pick(project.cases).values()
        wanted = {case.id: expected_values(case, checks).keys() for case in cases}
        found = {case.id: case.runs[0].grades.keys() for case in graded}
        if found != wanted:
            raise GateError("lacks or repeats some of its cases. Grade it again.", path)
    origin.require_same_files()
    require_all([parse_shard(header.shard) for _, header, _ in files])
    position = {case_id: n for n, case_id in enumerate(project.cases)}
    joined = [case for *_, graded in files for case in graded]
    if project.is_private:
        joined = [_with_text(case, project.cases[case.id]) for case in joined]
    joined.sort(key=lambda case: position[case.id])
    is_confirmed = project.config.confirm and all(h.reruns is not None for _, h, _ in files)
    if not is_confirmed:
        joined = [case._replace(reruns=()) if case.reruns else case for case in joined]
    return Graded(joined, is_confirmed, [i for _, header, _ in files for i in header.unknown_ids])


def _for_upload(project: Project, graded: Sequence[GradedCase]) -> list[GradedCase]:
    """Without private text. A field's classes stay if it has floors on them, which need them."""
    classes = {}
    for name, rule in project.config.fields.items():
        pairs = zip(project.columns[name], project.cases.values(), strict=True)
        labelled = [(label, case.input) for label, case in pairs if label is not MISSING]
        named = (expected_classes(rule.main_check, label).values() for label, _ in labelled)
        known = {as_text(each) for values in named for each in values}
        has_floors = rule.min_precision or rule.min_recall
        classes[name] = known if has_floors else class_names(known, labelled)
    return [withheld_case(case, classes) for case in graded]


def _with_text(graded: GradedCase, case: Case) -> GradedCase:
    """A private shard's case, with what the eval set can give back to it."""

    def restored(run: Run) -> Run:
        expected = expected_values(case, run.expected)
        right = {
            n: expected[n] for n, v in run.actual.items() if v == WITHHELD and run.grades[n].passed
        }
        return run._replace(expected=expected, actual=run.actual | right)

    runs, reruns = ([restored(run) for run in own] for own in (graded.runs, graded.reruns))
    return graded._replace(input=case.input, tags=case.tags, runs=runs, reruns=reruns)


def _settings(checks: Checks) -> dict[str, list[dict[str, Any]]]:
    return {name: [check.signed_settings() for check in each] for name, each in checks.items()}
