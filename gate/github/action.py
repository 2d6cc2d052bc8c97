"""The Action: judge, then tell the runner, then comment, then exit with the verdict."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from gate.core.cases import parse_shard
from gate.core.errors import GateError, Problem, count
from gate.core.result import Result
from gate.core.values import digest
from gate.evaluate.gate import load_gate
from gate.evaluate.shards import grade_shard
from gate.formats.targets import discard
from gate.github import runner
from gate.github.acceptance import Acceptance
from gate.github.api import GitHub
from gate.github.base import ApiCommit
from gate.github.comment import Thread, why_not_posted
from gate.github.event import Event, read_event, report_artifact, with_advice
from gate.github.inputs import Inputs, read_inputs
from gate.guard.guard import BaseBranch
from gate.pipeline.check import Request, check, unjudged
from gate.reports.escape import EmailMask
from gate.reports.formats import write_reports
from gate.reports.markdown import render_markdown
from gate.reports.private import published
from gate.reports.terminal import render_terminal
from gate.reports.view.remarks import status_lines
from gate.runtime.cache import cache_folder
from gate.runtime.git import git
from gate.runtime.secrets import redactor

_REPORTS = Path("fieldgate-report")
_FILES = {
    "json": "result.json",
    "markdown": "report.md",
    "html": "report.html",
    "junit": "junit.xml",
}


def run_action() -> int:
    """Run the Action, and return the step's exit status."""
    inputs, bad_input = read_inputs(os.environ)
    event = Event("", None)
    paths = {kind: _folder(inputs) / name for kind, name in _FILES.items()}
    try:
        discard(paths.values())
        event = read_event(os.environ)
        if bad_input:
            raise bad_input
        keep = _kept_outputs(inputs, event)
        with runner.commands_stopped():
            if inputs.shard:
                return _grade_shard(inputs, keep)
            result = _check(inputs, event, keep)
    except Exception as error:
        result = unjudged(Request(inputs.config, commit=event.commit), error)
    result = published(with_advice(result, event))

    try:
        _write(result, paths, inputs.name)
    except GateError as error:  # the outputs and the comment must not say "pass" on exit 2
        result = published(unjudged(Request(inputs.config, commit=event.commit), error))
        with contextlib.suppress(GateError):
            discard(paths.values())
            _write(result, paths, inputs.name)
    print(render_terminal(result, result.mask_emails), end="", flush=True)
    _set_outputs(result, paths)
    _annotate(result, inputs)
    if event.gets_comment and event.pull_number and inputs.comment != "never" and not inputs.shard:
        _comment(result, inputs, event.pull_number)
    excused = result.verdict == "regression" and not inputs.fail_on_regression
    return 0 if excused else result.exit_code


def _set_outputs(result: Result, paths: dict[str, Path]) -> None:
    runner.set_outputs(
        {
            "verdict": result.verdict,
            "regressed-fields": ",".join(result.regressed_fields),
            "unsure-fields": ",".join(result.unsure_fields),
            "result-path": str(paths["json"]),
            "report-path": str(paths["markdown"]),
            "html-path": str(paths["html"]),
            "junit-path": str(paths["junit"]),
        }
    )


def _check(inputs: Inputs, event: Event, keep: Path | None) -> Result:
    request = Request(
        inputs.config, inputs.outputs, grades=inputs.grades, commit=event.commit, keep=keep
    )
    if event.base_sha is None:
        return check(request)
    github = GitHub(inputs.token, os.environ)
    acceptance = Acceptance(github, event, inputs.name)
    base = BaseBranch(partial(ApiCommit, github, event, _checkout_of(inputs.config)), acceptance)
    return check(replace(request, base=base))


def _kept_outputs(inputs: Inputs, event: Event) -> Path | None:
    """The cache's file for this commit's answers, which only a label's run may use again."""
    checkout = _checkout_of(inputs.config)
    cache = cache_folder(checkout)
    if not (cache and event.gets_comment) or inputs.outputs or inputs.grades:
        return None
    step = [os.environ.get(f"GITHUB_{name}") for name in ("WORKFLOW", "JOB", "ACTION")]
    folder = cache / "outputs" / digest([*step, str(inputs.config), inputs.name, inputs.shard])
    with contextlib.suppress(GateError, OSError):  # the cache only saves calls
        # GitHub may make the same test merge again, as another commit.
        tree = git(checkout, "rev-parse", "HEAD^{tree}", trust=True).decode().strip()
        folder.mkdir(parents=True, exist_ok=True)
        for file in folder.iterdir():
            if not (event.is_about_a_label and file.name.startswith(tree)):
                file.unlink()
        path = folder / f"{tree}.jsonl"
        path.touch()
        return path
    return None


def _checkout_of(config: Path) -> Path:
    """The workspace, unless the repository was checked out into a folder of it."""
    inside = (folder for folder in config.resolve().parents if folder.is_relative_to(Path.cwd()))
    return next((folder for folder in inside if (folder / ".git").exists()), Path.cwd())


def _grade_shard(inputs: Inputs, keep: Path | None) -> int:
    shard = parse_shard(inputs.shard)
    path = _folder(inputs) / f"grades-{shard.number}-of-{shard.of}.jsonl"
    discard([path])
    runner.set_outputs({"grades-path": str(path)})
    try:
        graded = grade_shard(load_gate(inputs.config), path, shard, inputs.outputs, None, keep)
    finally:
        _give_away(path)
    print(f"Graded {count(graded, 'output')} of shard {shard}.", flush=True)
    return 0


def _folder(inputs: Inputs) -> Path:
    return _REPORTS / re.sub(r"[^\w-]", "_", inputs.name)


def _write(result: Result, paths: dict[str, Path], name: str) -> None:
    try:
        write_reports(result, paths)
    finally:
        _give_away(*paths.values())
    runner.write_summary(render_markdown(result, artifact=report_artifact(name)))


def _give_away(*files: Path) -> None:
    """Give files to the workspace's owner: the container is root, and later steps may not be."""
    if os.name != "posix" or os.geteuid() != 0:
        return
    workspace = Path.cwd().stat()
    paths = [path for file in files if file.exists() for path in (_REPORTS, file.parent, file)]
    if cache := cache_folder(Path.cwd()):
        paths += [cache, *cache.rglob("*")]
    for path in paths:
        with contextlib.suppress(OSError):
            os.chown(path, workspace.st_uid, workspace.st_gid, follow_symlinks=False)


def _annotate(result: Result, inputs: Inputs) -> None:
    mask = EmailMask(result.mask_emails)
    config = os.path.relpath(inputs.config)
    for problem in result.errors:
        file = os.path.relpath(problem.file) if problem.file else config
        runner.annotate(
            "error", "Could not judge", Problem(mask(problem.message), file, problem.line)
        )
    for title, message, line in _failure_annotations(result):
        problem = Problem(mask(message), config, line)
        runner.annotate("error" if inputs.fail_on_regression else "warning", title, problem)


def _failure_annotations(result: Result) -> Iterator[tuple[str, str, int | None]]:
    """The title, message and line of each annotation."""
    for name in result.regressed_fields:
        field = result.fields[name]
        yield f"{name} regressed", f"{name}: {'; '.join(field.reasons)}", field.line
    for name in result.unsure_fields:
        field = result.fields[name]
        yield f"{name} needs a look", f"{name}: {'; '.join(status_lines(field))}", field.line
    for rule in result.rulings:
        if rule.level == "failed":
            yield rule.title.capitalize(), rule.message, rule.line
    if result.base and result.is_weakened:
        for change in result.base.weakenings[:10]:
            yield "Gate weakened", f"{change.what} was {change.old}, is {change.new}", change.line


def _comment(result: Result, inputs: Inputs, number: int) -> None:
    """Publish the comment. A failure is only a warning, since the verdict stands."""
    try:
        if not inputs.token:
            raise ValueError("the input `github-token` is empty")
        github = GitHub(inputs.token, os.environ)
        print(Thread(github, number, inputs.name).publish(result, inputs.comment), flush=True)
    except Exception as error:
        message = redactor([inputs.token])(why_not_posted(error))
        runner.annotate("warning", "No comment", Problem(message))
