"""The entry point: picks the command, and turns every failure into exit 2."""

import argparse
import contextlib
import gc
import importlib
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gate import __version__

EVERYDAY_COMMANDS = {
    "init": "draft thresholds.yaml and a workflow from a cases file or a pydantic model",
    "baseline": "record baselines, the eval set's pin and the lock",
    "check": "grade the system's outputs and compare each field with its baseline",
    "try": "run and grade a few cases, and show them in full",
    "accept": "correct labels from answers that were right, or add a sheet's checked rows",
    "label": "run the system on unlabelled inputs, and write its answers to a sheet to check",
    "compare": "set recorded runs side by side, to choose a model or a prompt",
    "run": "call the system and write its outputs",
}
OTHER_COMMANDS = {
    "grade": "grade outputs without a verdict, for `gate check --grades`",
    "history": "show each field's recorded accuracy over the commits that changed the lock",
    "calibrate": "fit a field's thresholds to your labels",
    "review": "draw passing answers into a sheet to check, or read the filled sheet",
    "audit": "see what a text grader lets through and wrongly rejects, without labels",
    "compile": "fetch and prepare the configured models, to grade offline and without torch",
    "schema": "print the JSON Schema of thresholds.yaml, for editors",
    "comment": "post a stored result on its pull request",
    "action": "the GitHub Action's entry point",
}
COMMANDS = EVERYDAY_COMMANDS | OTHER_COMMANDS
_ANNOTATING = ("action", "comment")  # they guard the runner's commands themselves
_COULD_NOT_JUDGE = 2
_INTERRUPTED = 130


def script() -> int:
    """Run `main` as a process of its own, and return its exit status."""
    # A run builds many long-lived objects and few cycles. By default the collector would rescan
    # them over and over, and once more on the way out.
    gc.set_threshold(1_000_000)
    status = _COULD_NOT_JUDGE
    with contextlib.suppress(MemoryError, OSError):  # even the message failed; 1 is a regression
        status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv` names, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        arguments = _parser(words[0] if words else "").parse_args(words)
    except Exception as error:
        return _report(error)
    try:
        with _runner_commands_stopped(words[0]), _sigterm_as_interrupt():
            return int(arguments.run(arguments))
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return _INTERRUPTED
    except MemoryError:
        pass  # reported below, once the traceback has let go of the run's data
    except BaseException as error:
        return _report(error, getattr(arguments, "config", None))
    gc.collect()
    print("error: ran out of memory. Use a larger machine, or --shard.", file=sys.stderr)
    return _COULD_NOT_JUDGE


def _runner_commands_stopped(command: str) -> contextlib.AbstractContextManager[None]:
    """In GitHub Actions, keeps the runner from obeying what the team's code prints."""
    if os.environ.get("GITHUB_ACTIONS") != "true" or command in _ANNOTATING:
        return contextlib.nullcontext()
    from gate.github.runner import commands_stopped

    return commands_stopped()


@contextlib.contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Makes a cancelled job end as Ctrl-C does, which takes its child processes along."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    former = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, former)


class _Once(argparse.Action):
    """Stores a flag's value, and refuses a second --config or --base: one would go unchecked."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, values: Any, flag: str | None = None
    ) -> None:
        first = vars(namespace).setdefault("_given", {}).setdefault(self.dest, values)
        if first != values and self.dest in ("config", "base"):
            from gate.core.errors import GateError

            raise GateError(f"{flag} is given twice, as {first} and {values}. Give it once.")
        setattr(namespace, self.dest, values)


def _parser(wanted: str) -> argparse.ArgumentParser:
    """A parser with the options of one command, so that the others' imports are not paid for."""
    parser = argparse.ArgumentParser(
        prog="gate",
        usage="%(prog)s [-h] [--version] COMMAND ...",
        description="A per-field regression gate for structured LLM outputs.\n\n"
        f"{_listing('everyday commands', EVERYDAY_COMMANDS)}\n\n"
        f"{_listing('other commands', OTHER_COMMANDS)}",
        epilog="`gate COMMAND --help` lists a command's options.\n"
        "Exit status: 0 pass, 1 regression, 2 could not judge.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"fieldgate {__version__}")
    commands = parser.add_subparsers(
        prog="gate", required=True, metavar="COMMAND", help=argparse.SUPPRESS
    )
    if wanted not in COMMANDS:
        for name in COMMANDS:  # so that the error lists them
            commands.add_parser(name)
        return parser
    # An abbreviation that works today would break when a later flag shares its start.
    command = commands.add_parser(wanted, description=COMMANDS[wanted], allow_abbrev=False)
    module = importlib.import_module(f"gate.commands.{wanted}")
    command.register("action", None, _Once)
    module.add_arguments(command)
    command.set_defaults(run=module.run)
    return parser


def _listing(title: str, commands: dict[str, str]) -> str:
    return "\n".join([f"{title}:", *(f"  {name:<11}{text}" for name, text in commands.items())])


def _report(error: BaseException, config: Path | None = None) -> int:
    """Print what stopped a command, and return the exit status for it."""
    from gate.evaluate.gate import is_private_gate
    from gate.reports.private import withheld_problems
    from gate.reports.terminal import safe_text
    from gate.runtime.log import is_in_ci
    from gate.runtime.secrets import problems_of

    problems = problems_of(error)
    if config and is_in_ci() and is_private_gate(Path(config)):
        problems = withheld_problems(problems, str(config))
    sys.stderr.write(safe_text([f"error: {problem}" for problem in problems]))
    return _COULD_NOT_JUDGE
