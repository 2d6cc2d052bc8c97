"""The commands that a red report suggests."""

import shlex
from collections.abc import Container
from dataclasses import dataclass
from itertools import islice

from gate.core.cases import SUPPORTED, VALID
from gate.core.result import BaseCheck, Result
from gate.core.table import Row
from gate.core.values import MISSING
from gate.reports.view.cases import at_fault, to_fix

_RESULT_FILE = "result.json"
DO_NOT_COMMIT = f"Do not commit `{_RESULT_FILE}`: it holds the text of private cases."
_SOURCES = ("--config", "--outputs")
_MOST_TO_TRY = 3
_MOST_TO_ACCEPT = 10
_MOST_FIELDS_TO_ACCEPT = 5


@dataclass(frozen=True)
class Artifact:
    """The reports that a workflow's run has uploaded."""

    repository: str
    run_id: str
    name: str


def commands_to_investigate(result: Result) -> dict[str, str]:
    """The commands that show a failure again, each under the words that lead up to it."""
    if result.verdict == "pass":
        return {}
    commands = {"Reproduce with": result.command}
    if command := try_command(result):
        commands["Look closer with"] = command
    return commands


def try_command(result: Result) -> str | None:
    """The command that shows the first cases at fault in full. None if no case is at fault."""
    # Reports respell control characters, so such an id could not be pasted.
    ids = [case_id for case_id in at_fault(result) if case_id.isprintable()][:_MOST_TO_TRY]
    if not ids:
        return None
    return shlex.join(
        ["gate", "try", *_option("--case", ids), *_options_of_check(result, _SOURCES)]
    )


def baseline_command(result: Result) -> str | None:
    """The command that records an intended drop. None if it is recorded already, or cannot be."""
    has_critical = any(field.critical_failures for field in result.fields.values())
    if not result.regressed_fields or result.is_weakened or has_critical:
        return None
    # The system is run several times for a lock, and the outputs of `gate run` may hold one run.
    flags = ("--config",) if result.is_from_system else _SOURCES
    return shlex.join(["gate", "baseline", *_options_of_check(result, flags)])


def accept_option(base: BaseCheck) -> str:
    """The option of `gate check` that accepts these weakenings and no others."""
    return f"--accept-changes {base.id}".strip()  # an older result has no id


def accept_commands(result: Result, artifact: Artifact | None = None) -> list[str]:
    """A command that fetches a red result, and one for each field that accepts its first failures.

    Empty if no answer could be accepted.
    """
    fetch, path = _fetch_command(result, artifact)
    config = [] if result.config == "thresholds.yaml" else ["--config", result.config]
    accepts = []
    for name, field in result.fields.items():
        if field.reasons and (ids := _acceptable_cases(result, name)):
            words = [*config, "--result", path, *_option("--field", [name])]
            accepts.append(shlex.join(["gate", "accept", *words, *_option("--case", ids)]))
    return [fetch, *accepts[:_MOST_FIELDS_TO_ACCEPT]] if accepts else []


def _fetch_command(result: Result, artifact: Artifact | None) -> tuple[str, str]:
    """The command that puts a result with its answers on the reader's machine, and its path."""
    if artifact is None or result.private:  # the uploaded result of private cases has no answers
        words = ["gate", "check", *_options_of_check(result, _SOURCES), "--json", _RESULT_FILE]
        return shlex.join(words), _RESULT_FILE
    folder = f"fieldgate-report/{artifact.run_id}"
    words = ["gh", "run", "download", artifact.run_id, "--repo", artifact.repository]
    words += ["--name", artifact.name, "--dir", folder]
    return shlex.join(words), f"{folder}/{_RESULT_FILE}"


def _acceptable_cases(result: Result, name: str) -> list[str]:
    table = result.table(name)
    rows = (table[case_id] for case_id in to_fix(result, name).ids if case_id in table)
    return list(islice((row.id for row in rows if _can_be_accepted(row)), _MOST_TO_ACCEPT))


def _can_be_accepted(row: Row) -> bool:
    answer, grade = row.worst
    has_label = row.label not in (VALID, SUPPORTED)
    is_wrong = answer is not MISSING and grade.score is not None and grade.credit < 1
    return has_label and is_wrong


def _option(flag: str, values: list[str]) -> list[str]:
    """A flag with its values. One that reports would respell is left for the reader to fill in."""
    values = [value if value.isprintable() else "NAME" for value in values]
    if any(value.startswith("-") for value in values):
        return [f"{flag}={value}" for value in values]
    return [flag, *values]


def _options_of_check(result: Result, flags: Container[str]) -> list[str]:
    """Those of these flags that the check was run with, and their values."""
    try:
        words = shlex.split(result.command)
    except ValueError:  # a stored result may hold anything
        return []
    kept = []
    flag = ""
    for word in words:
        if word.startswith("--"):
            flag = word
        if flag in flags:
            kept.append(word)
    return kept
