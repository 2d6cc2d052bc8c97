"""The Action: judge, then tell the runner, then comment, then exit with the verdict."""

import os
import re
from pathlib import Path

from gate.data import Result
from gate.errors import Problem
from gate.github import runner
from gate.github.api import GitHub
from gate.github.comment import publish, why_not_posted
from gate.github.event import Event, read_event
from gate.github.inputs import Inputs, read_inputs
from gate.redact import explain, redactor
from gate.reports.escape import EmailMask
from gate.reports.formats import write_reports
from gate.reports.markdown import render_markdown
from gate.reports.terminal import render_terminal
from gate.stages.check import Request, check

_REPORTS = Path("fieldgate-report")


def run_action() -> int:
    inputs, bad_input = read_inputs(os.environ)
    event = Event("", None)
    try:
        event = read_event(os.environ)
        if bad_input:
            raise bad_input
        with runner.commands_stopped():
            result = check(Request(inputs.config, inputs.outputs))
    except Exception as error:
        result = Result(verdict="error", errors=explain(error))
    result.commit = event.commit

    print(render_terminal(result, result.mask_emails), end="", flush=True)
    runner.write_summary(render_markdown(result))
    paths = _write_files(result, inputs)
    runner.set_outputs(
        {
            "verdict": result.verdict,
            "regressed-fields": ",".join(result.regressed_fields),
            "result-path": str(paths["json"]),
            "report-path": str(paths["markdown"]),
        }
    )
    _annotate(result, inputs)
    if event.pull_number is not None and inputs.comment != "never":
        _comment(result, inputs, event.pull_number)
    excused = result.verdict == "regression" and not inputs.fail_on_regression
    return 0 if excused else result.exit_code


def _write_files(result: Result, inputs: Inputs) -> dict[str, Path]:
    folder = _REPORTS / re.sub(r"[^\w-]", "_", inputs.name)
    paths = {"json": folder / "result.json", "markdown": folder / "report.md"}
    write_reports(result, paths)
    # The container runs as root, and later steps must be able to move or delete these.
    if os.name == "posix" and os.geteuid() == 0:
        workspace = Path.cwd().stat()
        for path in (_REPORTS, folder, *paths.values()):
            os.chown(path, workspace.st_uid, workspace.st_gid, follow_symlinks=False)
    return paths


def _annotate(result: Result, inputs: Inputs) -> None:
    mask = EmailMask(result.mask_emails)
    config = os.path.relpath(inputs.config)
    for problem in result.errors:
        file = os.path.relpath(problem.file) if problem.file else config
        runner.annotate(
            "error", "Could not judge", Problem(mask(problem.message), file, problem.line)
        )
    for name in result.regressed_fields:
        field = result.fields[name]
        problem = Problem(mask(f"{name}: {'; '.join(field.reasons)}"), config, field.line)
        title = f"{name} regressed"
        runner.annotate("error" if inputs.fail_on_regression else "warning", title, problem)


def _comment(result: Result, inputs: Inputs, number: int) -> None:
    """Whatever goes wrong here, the verdict stands."""
    try:
        if not inputs.token:
            raise ValueError("the input `github-token` is empty")
        github = GitHub(inputs.token, os.environ)
        print(publish(github, number, inputs.name, result, inputs.comment), flush=True)
    except Exception as error:
        message = redactor([inputs.token])(why_not_posted(error))
        runner.annotate("warning", "No comment", Problem(message))
