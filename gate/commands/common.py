"""Arguments and output that several commands share."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from gate.core.cases import UNSHARDED, parse_shard
from gate.core.errors import GateError
from gate.evaluate.gate import DEFAULT_CONFIG
from gate.formats.outputs import MAX_REPEATS
from gate.reports.terminal import safe_text


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, default=DEFAULT_CONFIG, metavar="FILE", help="default: %(default)s"
    )


def add_files(parser: argparse.ArgumentParser, flag: str, summary: str) -> None:
    parser.add_argument(
        flag, type=Path, nargs="+", action="extend", default=[], metavar="FILE", help=summary
    )


def add_names(parser: argparse.ArgumentParser, flag: str, metavar: str, summary: str) -> None:
    parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=summary)


def add_outputs(parser: argparse.ArgumentParser) -> None:
    add_files(parser, "--outputs", "recorded outputs, in place of running the system")


def add_repeats(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repeats", type=whole_number(MAX_REPEATS), metavar="N", help="calls for each case"
    )


def add_out_and_shard(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "--shard", type=parse_shard, default=UNSHARDED, metavar="I/N", help="part I of N, from 1"
    )


def add_reports(parser: argparse.ArgumentParser, kinds: Iterable[str]) -> None:
    for kind in kinds:
        parser.add_argument(f"--{kind}", type=Path, metavar="FILE", help=f"write the {kind} report")


def report_paths(arguments: argparse.Namespace, kinds: Iterable[str]) -> dict[str, Path]:
    """The path of each kind of report that was asked for."""
    return {kind: path for kind in kinds if (path := getattr(arguments, kind))}


def whole_number(most: int) -> Callable[[str], int]:
    """An argument's type, for the numbers from 1 to `most`."""

    def read(text: str) -> int:
        if not text.isdecimal() or not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"give a whole number from 1 to {most}")
        return int(text)

    return read


def say(lines: Sequence[str]) -> None:
    """Print lines, which may hold users' text, to standard output."""
    emit(safe_text(lines))


def say_aside(lines: Sequence[str]) -> None:
    """Print such lines to standard error."""
    sys.stderr.write(safe_text(lines))


def emit(text: str) -> None:
    """Print text as it is. Raises GateError if it cannot be written."""
    try:
        print(text, end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it at exit
        if not isinstance(error, BrokenPipeError):  # `gate check | head` keeps its exit status
            message = f"standard output cannot be written: {error.strerror}. Check the disk."
            raise GateError(message) from None
