"""From several files of recorded outputs to a comparison."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from gate import __version__
from gate.core.cases import Outputs
from gate.core.comparison import ComparedRun, Comparison
from gate.core.errors import GateError, count, short_list
from gate.core.table import Evaluation, FieldTable
from gate.core.values import shorten
from gate.evaluate.evaluator import Evaluator, ignored_outputs, read_files
from gate.evaluate.gate import Gate
from gate.evaluate.kept_answers import as_recorded
from gate.runtime.secrets import redactor
from gate.systems.stamps import Origin
from gate.verdict.comparison import compare_field, shared_suspects, usage


def compare(gate: Gate, files: Sequence[Path]) -> Comparison:
    """The files' outputs, graded, with each set beside the first."""
    rules = gate.config.fields
    titles = _titles(files)
    recorded = [_read(gate, path) for path in files]  # all, before grading costs anything
    runs = []
    warnings = gate.warnings()
    first = dict.fromkeys(rules, FieldTable())
    for title, path, outputs in zip(titles, files, recorded, strict=True):
        evaluation = Evaluator(gate, outputs).evaluate(gate.cases, 1)
        _require_any_grade(evaluation, path)
        fields = {name: compare_field(name, rules[name], evaluation, first[name]) for name in rules}
        runs.append(ComparedRun(title, str(path), fields, evaluation, usage(evaluation)))
        warnings += [f"{title}: {text}" for text in _warnings(runs[-1], outputs)]
        if len(runs) == 1:
            first = {name: as_recorded(gate, evaluation, name) for name in rules}
    return Comparison(
        runs=runs,
        checks=gate.graders,
        suspect_labels=list(shared_suspects(rules, [run.evaluation for run in runs])),
        warnings=warnings,
        case_count=len(gate.cases),
        eval_set_sha256=gate.pin,
        mask_emails=gate.config.mask_emails,
        version=__version__,
        config=str(gate.path),
        private=gate.is_private,
    )


def _titles(files: Sequence[Path]) -> list[str]:
    """The shortest endings of the paths that tell all of them apart."""
    if len(files) < 2:
        raise GateError("a comparison needs two files or more, as in `gate compare a.csv b.csv`.")
    real = list(map(os.path.realpath, files))
    for path, target in zip(files, real, strict=True):
        if real.count(target) > 1:
            raise GateError("is given twice. Give each run once.", path)
    names = [path.name if path.is_dir() else path.stem for path in files]
    depth = 0
    while len(set(names)) < len(names):
        depth += 1
        names = [str(Path(*path.parts[-depth:])) for path in files]
    return names


def _read(gate: Gate, path: Path) -> Outputs:
    """The outputs in a file, which may be of any system but must answer some case."""
    origin = Origin(None, gate.root, "Give each system a file of its own.")
    outputs = read_files(gate, gate.cases, [path], origin)
    errors = [each.error for runs in outputs.by_case.values() for each in runs]
    if None not in errors:
        cause = shorten(redactor()(errors[0]), 400)
        if outputs.unknown_ids:
            cause += f"; the eval set lacks its ids {short_list(sorted(set(outputs.unknown_ids)))}"
        raise GateError(f"answers no case ({cause}). Produce the outputs again.", path)
    return outputs


def _require_any_grade(evaluation: Evaluation, path: Path) -> None:
    rows = (row for table in evaluation.tables.values() for row in table)
    if all(grade.score is None for row in rows for grade in row.grades):
        cause = shorten(next(iter(evaluation.errors.values())), 400)
        raise GateError(f"has no answer that could be graded ({cause}). Fix the grader.", path)


def _warnings(run: ComparedRun, outputs: Outputs) -> Iterator[str]:
    yield from outputs.warnings
    errors = run.evaluation.errors
    unanswered = set(run.unanswered)
    ungraded = [case_id for case_id in errors if case_id not in unanswered]
    for ids, lack in ((run.unanswered, "no answer"), (ungraded, "no grade")):
        if ids:
            yield (
                f"{count(len(ids), 'case')} with {lack}, counted as wrong: {short_list(ids)} "
                f"({ids[0]}: {shorten(errors[ids[0]], 200)})."
            )
    yield from ignored_outputs(outputs.unknown_ids)
    for name, table in run.evaluation.tables.items():
        if not any(row.distinct_answers for row in table):
            yield f"No answer has the field {name}. Is it under another key?"
