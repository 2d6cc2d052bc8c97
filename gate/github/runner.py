"""Talking to the Actions runner: workflow commands, step outputs and the job summary."""

import contextlib
import os
import sys
import uuid
from collections.abc import Iterator, Mapping
from typing import Literal

from gate.core.errors import GateError, Problem
from gate.reports.escape import one_line


def annotate(level: Literal["error", "warning", "notice"], title: str, problem: Problem) -> None:
    properties = {"file": problem.file, "line": problem.line, "title": title}
    listed = ",".join(
        f"{key}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    print(f"::{level} {listed}::{_escape(problem.message)}", flush=True)


@contextlib.contextmanager
def commands_stopped() -> Iterator[None]:
    """Keeps the runner from obeying what the system and custom graders print meanwhile."""
    token = uuid.uuid4().hex
    print(f"::stop-commands::{token}", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        print(f"\n::{token}::", file=sys.stderr, flush=True)


def set_outputs(outputs: Mapping[str, str]) -> None:
    end = uuid.uuid4().hex
    entries = (
        f"{name}={value}\n" if value.isprintable() else f"{name}<<{end}\n{value}\n{end}\n"
        for name, value in outputs.items()
    )
    _append("GITHUB_OUTPUT", "".join(entries))


def write_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _escape(text: str) -> str:
    return one_line(text).replace("%", "%25")


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        try:
            with open(path, "a", encoding="utf-8", errors="replace") as file:
                file.write(text)
        except OSError as error:
            message = f"{variable} cannot be written: {error.strerror}. Check the runner's disk."
            raise GateError(message) from None
