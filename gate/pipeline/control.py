"""Control runs: putting the cases that changed to the base's system too, to find drift.

Both systems run with one set of packages and variables. Wherever this change could reach the base
through those, the base's failures prove nothing, and nothing is excused.
"""

import json
import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from itertools import chain, zip_longest
from pathlib import Path

from gate.config.schema import System
from gate.core.errors import GateError, some
from gate.core.result import Finding, note
from gate.core.table import Evaluation
from gate.core.values import identity, shorten
from gate.evaluate.evaluator import Calls, Evaluator
from gate.evaluate.gate import Gate
from gate.guard.find_base import Base, Commit
from gate.guard.guard import Guard
from gate.guard.weakenings import changed_grader
from gate.runtime.environment import without_github
from gate.runtime.git import tracked_files
from gate.verdict.change import Change

_MOST_RUNS = 3
_SAMPLE = 6  # of the cases that did not break, to see that the base's system works
_SHARED = (
    "requirements*", "constraints*.txt", "pyproject.toml", "setup.py", "setup.cfg", "uv.lock",
    "poetry.lock", "pdm.lock", "pylock*.toml", "Pipfile*", "environment.y*ml", ".python-version",
    "package.json", "package-lock.json", "yarn.lock", "pnpm-lock.yaml", "Gemfile*", "Dockerfile*",
    "*compose.y*ml", ".env*", "*.env", ".github/workflows/*", ".github/actions/*", ".gitlab-ci.yml",
)  # fmt: skip


def control_runs(
    gate: Gate, changes: Sequence[Change], guard: Guard | None, keep: Path | None
) -> tuple[Evaluation, list[Finding]]:
    """The base's runs of the cases that moved in these fields; or none, and the reason."""
    try:
        if not (guard and guard.base):
            raise GateError("there is no base with this gate")
        moved = {change.name: _moved_from_base(change, gate, guard.base) for change in changes}
        if not any(fell for own in moved.values() for fell in own.values()):
            return Evaluation(), []
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            calls = _base_calls(gate, guard.commit, guard.base, Path(folder).resolve())
            with calls.kept_in(keep.with_suffix(".base") if keep and not gate.is_private else None):
                evaluator = Evaluator(gate, calls, guard.base.gate.config.places)
                return _run(evaluator, [c for c in changes if moved[c.name]], moved), []
    except GateError as error:
        why = shorten(str(error), 500).rstrip(".")
        return Evaluation(), [note(f"`control` excused nothing: {why}.")]


def _moved_from_base(change: Change, gate: Gate, base: Base) -> dict[str, bool]:
    """The cases that moved, and whether they fell, but for those that the change recorded anew."""
    name = change.name
    if not gate.lock or name not in base.gate.config.fields or changed_grader(name, base, gate):
        return {}
    theirs, ours = gate.diff_from(base.lock).unedited(name), gate.lock.table(name)
    return {
        case_id: fell
        for case_id, fell in change.moved_cases()
        if case_id in theirs and theirs[case_id].credits == ours[case_id].credits
    }


def _run(
    evaluator: Evaluator, changes: Sequence[Change], moved: dict[str, dict[str, bool]]
) -> Evaluation:
    """One run shows that a case still works on the base. It takes more to show drift."""

    def ask(ids: Collection[str], runs: int) -> Evaluation:
        evaluation = evaluator.evaluate(ids, runs, [change.name for change in changes])
        for case_id, error in evaluation.errors.items():
            raise GateError(f"the base's system gave no answer for {case_id} ({error})")
        return evaluation

    def of_moved(evaluation: Evaluation) -> Evaluation:
        tables = {name: table.select(moved[name]) for name, table in evaluation.tables.items()}
        return replace(evaluation, tables={n: replace(t, unlabelled={}) for n, t in tables.items()})

    def drifted(change: Change) -> Collection[str]:
        return replace(change, controls=controls.table(change.name)).drifted

    controls = of_moved(ask(dict.fromkeys(chain(*moved.values())), 1))
    runs = min(_MOST_RUNS, max(change.before.usual_runs for change in changes))
    if (doubtful := dict.fromkeys(chain(*map(drifted, changes)))) and runs > 1:
        controls = controls.followed_by(of_moved(ask(doubtful, runs - 1)))
    # A base that lacks a file or a key may answer everything wrongly, and raise no error.
    for change in filter(drifted, changes):
        ids = _unbroken_sample(change)
        passed = len(ids) - len(ask(ids, 1).tables[change.name].failing)
        if 3 * passed <= 2 * len(ids):
            raise GateError(
                f"the base's system may not be working here. In {change.name}, it passes {passed} "
                f"of {len(ids)} cases that did not break"
            )
    return controls


def _unbroken_sample(change: Change) -> list[str]:
    """Cases that have always passed, of as many labels as can be."""
    by_label: dict[object, list[str]] = {}
    for row, before in zip(change.with_reruns, change.before.credits, strict=True):
        if min(*before, *row.credits) == 1:
            by_label.setdefault(identity(row.label), []).append(row.id)
    return list(filter(None, chain(*zip_longest(*by_label.values()))))[:_SAMPLE]


def _base_calls(gate: Gate, commit: Commit, base: Base, copy: Path) -> Calls:
    """The base's system, in a checkout of its own."""
    system, own, top = base.gate.config.system, gate.config.system, commit.top.resolve()
    if system is None:
        raise GateError("the base has no `system` to run")
    if system.http or (own and own.http):
        raise GateError("an HTTP system has no base code to run")
    commit.check_out(copy)
    if edited := _shared_edits(top, copy):
        raise GateError(f"this change edits {some(edited)}, which the base would run with too")
    root = (copy / base.gate.path).parent
    if system.command and not _runs_from(system, root, top):
        raise GateError("`command` names no file of the base, so it may run this change's code")
    return Calls(system, root, gate.cases, 0, _variables(top, copy, root))


def _shared_edits(top: Path, copy: Path) -> list[str]:
    def words(path: Path) -> list[bytes] | None:  # git may change line ends
        return path.read_bytes().split() if path.is_file() else None

    return [
        name
        for name in sorted({*tracked_files(top), *tracked_files(copy)})
        if any(fnmatch(f"/{name}", f"*/{pattern}") for pattern in _SHARED)
        and words(top / name) != words(copy / name)
    ]


def _runs_from(system: System, root: Path, top: Path) -> bool:
    line = system.command if isinstance(system.command, str) else " ".join(system.command or ())
    words = [word.strip("\"'") for word in line.split()]
    modules = [f"{src}{word.replace('.', '/')}" for word in words for src in ("", "src/")]
    names = (*words, *modules, *(f"{module}.py" for module in modules))
    return str(top) not in line and any(
        name and not os.path.isabs(name) and os.path.exists(root / name) for name in names
    )


def _variables(top: Path, copy: Path, root: Path) -> dict[str, str]:
    """Paths into the checkout lead to the copy, and its packages come before installed ones."""

    def moved(path: str) -> str:
        if not (os.path.isabs(path) and (real := Path(os.path.realpath(path))).is_relative_to(top)):
            return path
        return str(twin) if os.path.exists(twin := copy / real.relative_to(top)) else path

    variables = {
        name: os.pathsep.join(map(moved, value.split(os.pathsep)))
        for name, value in without_github().items()
    }
    own = [str(folder) for each in (root, copy) for folder in (each, each / "src")]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [variables.get("PYTHONPATH"), *own]))
    return variables | {"FIELDGATE_CONTROL": json.dumps([str(copy), str(top)])}
