"""Running a system on unlabelled inputs, and turning its answers into the rows of a sheet."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from gate.core.cases import WHOLE_OUTPUT, Case, Output, Place
from gate.core.errors import GateError, count
from gate.core.values import MISSING, as_text, identity, to_json
from gate.evaluate.calls import Calls
from gate.formats.cases import BARE_FIELD, read_inputs
from gate.formats.csv import heading
from gate.formats.rows import derived_id, raw_rows
from gate.formats.sheet import SheetRow, checked_cases, outputs_beside, with_types
from gate.normalize.replies import answer_at, structured
from gate.runtime.disk import read_text, write_atomic
from gate.runtime.secrets import redactor
from gate.verdict.budgets import explain_errors

_RUNS = 2


def inputs_in(path: Path, encoding: str, keys: Mapping[str, str], home: Path) -> list[Case]:
    """The rows of a file, the lines of a text, or the files of a folder.

    A scan is named by its path from `home`, the folder of the eval set.
    """
    if path.is_dir():
        return [_with_path_from(home, case, path) for case in read_inputs(path, encoding, keys)]
    if path.suffix.lower() == ".txt":
        lines = [line.strip() for line in read_text(path).split("\n") if line.strip()]
        if lines and not _starts_rows(lines[0], keys.get("input", "input")):
            return [Case(derived_id(line), line, {}) for line in lines]
    return read_inputs(path, encoding, keys)


def unseen(inputs: Iterable[Case], eval_set: Mapping[str, Case], by_input: bool) -> dict[str, Case]:
    """Each input that the eval set lacks, once. It keeps its id if that is free and used."""
    seen = set(map(_content, eval_set.values()))
    new: dict[str, Case] = {}
    for case in inputs:
        if (content := _content(case)) not in seen:
            seen.add(content)
            is_free = not (by_input or case.id in eval_set or case.id in new)
            case_id = case.id if is_free else derived_id(case.input)
            new[case_id] = case._replace(id=case_id, line=None)
    return new


def run_twice(calls: Calls, sheet: Path) -> dict[str, list[Output]]:
    """Two runs of each case. They are kept beside the sheet, and never paid for again."""
    cases = calls.cases
    wanted = [(case_id, n) for n in range(_RUNS) for case_id in cases]
    print(f"Running {count(len(cases), 'input')} twice: {len(wanted):,} calls.", file=sys.stderr)
    with calls.kept_in(outputs_beside(sheet)):
        outputs = calls.answers(wanted)
    if all(output.error is not None for output in outputs):
        errors = {output.id: output.error or "" for output in outputs}
        raise explain_errors(errors, "No sheet was written. Fix the causes below.")
    return {case_id: outputs[n :: len(cases)] for n, case_id in enumerate(cases)}


def places_in(outputs: Mapping[str, Sequence[Output]]) -> dict[str, Place]:
    """The fields of a system that has no gate yet: one for each key of its answers."""
    replies = (structured(output.output) for runs in outputs.values() for output in runs)
    names = (name for reply in replies if isinstance(reply, dict) for name in reply)
    return {name: Place(name) for name in names} or {BARE_FIELD: Place(WHOLE_OUTPUT)}


def sheet_rows(
    cases: Mapping[str, Case], outputs: Mapping[str, Sequence[Output]], places: Mapping[str, Place]
) -> list[SheetRow]:
    """A row for each case. The more fields its runs disagree on, the sooner it comes."""
    redact = redactor()
    ranked = []
    for case in cases.values():
        runs = outputs[case.id]
        replies = [structured(run.output) for run in runs if run.error is None]
        answers = [
            {name: redact(answer_at(place, reply), case) for name, place in places.items()}
            for reply in replies
        ]
        first, last = (answers[0], answers[-1]) if answers else ({}, {})
        differences = [
            f"{name}: {'nothing' if last[name] is MISSING else as_text(last[name])}"
            for name in first
            if identity(first[name]) != identity(last[name])
        ]
        errors = [f"error: {redact(run.error)}" for run in runs if run.error]
        labels = {name: answer for name, answer in first.items() if answer is not MISSING}
        row = SheetRow(case._replace(expected=labels), "\n".join([*differences, *errors[:1]]))
        ranked.append((len(differences), row))
    return [row for _, row in sorted(ranked, key=lambda pair: -pair[0])]


def cases_from_sheet(sheet: Path, encoding: str, path: Path) -> str:
    """Write a sheet's checked rows as a first eval set. Returns what was done."""
    if path.exists():
        raise GateError("already exists, and would hold the sheet's checked rows. Move it.", path)
    cases, others = checked_cases(sheet, encoding, None)
    # The system's answers say whether `12` is a number or a text.
    kept = outputs_beside(sheet)
    answers = [row["output"] for row in raw_rows(kept) if "output" in row] if kept.exists() else []
    replies = [reply for reply in map(structured, answers) if isinstance(reply, dict)]
    lines = []
    for case in cases:
        labels = {
            name: with_types(label, [reply.get(name) for reply in replies])
            for name, label in case.expected.items()
        }
        is_bare = list(labels) == [BARE_FIELD] and answers and not replies
        row = {"id": case.id, "input": case.input}
        lines.append(to_json(row | {"expected": labels[BARE_FIELD] if is_bare else labels}) + "\n")
    write_atomic(path, "".join(lines))
    return f"Wrote {count(len(cases), 'checked row')} to {path}, and left out {others:,}."


def _starts_rows(line: str, input_key: str) -> bool:
    """Whether a file's first line is JSON, or the heading of a table of inputs."""
    titles = map(heading, re.split("[\t,;|]", line))
    return line.startswith(("[", "{")) or heading(input_key) in titles


def _with_path_from(home: Path, case: Case, folder: Path) -> Case:
    if isinstance(case.input, str) and os.path.isfile(file := folder.parent / case.input):
        return case._replace(input=Path(os.path.relpath(file, home)).as_posix())
    return case


def _content(case: Case) -> str:
    """A key that is equal for the same input, and for the same scan under another name."""
    is_scan = isinstance(case.input, str) and len(case.files) == 1
    return case.files[0].sha256 if is_scan else derived_id(case.input)
