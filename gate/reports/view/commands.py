"""What to run after a red result."""

import shlex

from gate.core.findings import BaseCheck
from gate.core.result import Result
from gate.reports.view.cases import to_fix


def commands(result: Result) -> list[tuple[str, str]]:
    """What to run next, each after the words that lead up to it."""
    found = [("reproduce with", result.command)]
    # Reports respell control characters, so such an id could not be pasted.
    if ids := [each for each in at_fault(result) if each.isprintable()][:3]:
        words = ["--case", *ids]
        if any(each.startswith("-") for each in ids):
            words = [f"--case={each}" for each in ids]
        command = shlex.join(["gate", "try", *words, *_sources(result.command)])
        found.append(("look closer with", command))
    return found


def at_fault(result: Result) -> list[str]:
    """The cases that made a result red."""
    ids = []
    for name in result.regressed_fields:
        ids += to_fix(result, name)[1] or result.fields[name].flaky
    if result.verdict == "error":
        for case in result.cases:
            grades = (grade for run in (*case.runs, *case.reruns) for grade in run.grades.values())
            ids += [case.id] if any(grade.score is None for grade in grades) else []
    return list(dict.fromkeys(ids))


def _sources(command: str) -> list[str]:
    """A command's --config and --outputs, with their values."""
    try:
        words = shlex.split(command)
    except ValueError:  # a stored result may hold anything
        return []
    kept, flag = [], ""
    for word in words:
        flag = word if word.startswith("--") else flag
        kept += [word] if flag in ("--config", "--outputs") else []
    return kept


def accepting_option(base: BaseCheck) -> str:
    """What accepts these weakenings and no others."""
    return f"--accept-changes {base.id}".strip()  # an older result has no id


def recording_command(result: Result) -> str:
    """What accepts an intended drop, with as many runs as the lock has now."""
    runs = [field.noise.baseline_repeats for field in result.fields.values() if field.noise]
    sources = _sources(result.command)
    repeats = ["--repeats", str(runs[0])] if runs and "--outputs" not in sources else []
    return shlex.join(["gate", "baseline", *sources, *repeats])
