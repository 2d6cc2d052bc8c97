"""The outputs file of `gate run`, written as answers arrive so that a run can be resumed."""

import codecs
import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gate.core.cases import UNSHARDED, Case, Output, Shard, input_hash
from gate.core.errors import GateError
from gate.core.values import to_json
from gate.formats.json import json_lines
from gate.formats.keys import RERUN_CHECKSUM
from gate.formats.outputs import UNFINISHED, parse_output, rerun_checksum
from gate.formats.rows import CSV, EXCEL, PARQUET, UNSUPPORTED, YAML
from gate.formats.targets import is_stream, require_writable
from gate.runtime.disk import decode, read_bytes, write_atomic
from gate.systems.dependencies import Dependencies, FileHashes
from gate.systems.stamps import Origin, stamp_of

_ANSWER = re.compile(rb'\{.*"(?:output|error)":')
_OTHER_FORMATS = (*CSV, *EXCEL, *PARQUET, *YAML, *UNSUPPORTED)


@contextlib.contextmanager
def journal(
    path: Path,
    cases: Mapping[str, Case],
    stamps: Mapping[str, Any],
    dependencies: Dependencies,
    kept: list[Output],
) -> Iterator[Callable[[Output], None]]:
    """Replace the file with the kept answers, and give a function that appends one."""
    outputs = list(kept)
    files_stamped = len(dependencies.history) if kept else 0

    def append(output: Output) -> None:
        nonlocal files_stamped
        new_files = dependencies.history[files_stamped:]
        with _writing(path):
            file.write(_line(output, cases[output.id], _with_files(stamps, dict(new_files))))
            file.flush()
        outputs.append(output)
        files_stamped += len(new_files)

    write_outputs(path, cases, stamps, dependencies.hashes, kept)
    with _writing(path):
        file = path.open("ab")
    try:
        try:
            yield append
        finally:
            with contextlib.suppress(OSError):  # only what `append` has reported is left to flush
                file.close()
            # A worker may use a file after its last answer, as when it saves a cache on exit.
            if files_stamped < len(dependencies.history) and path.is_file() and not is_stream(path):
                write_outputs(path, cases, stamps, dependencies.hashes, outputs)
    except Exception:
        if kept:  # they may be a whole earlier run
            with contextlib.suppress(GateError):
                mark_unfinished(path)
        raise


def write_outputs(
    path: Path,
    cases: Mapping[str, Case],
    stamps: Mapping[str, Any],
    files: FileHashes,
    outputs: Sequence[Output],
    first_runs: int | None = None,
) -> None:
    """Replace the file with these outputs. The first row also names the system's `files`.

    With `first_runs`, each case's later outputs are reruns, and every row gets their checksum.
    """
    if first_runs:
        later = (output for output in outputs if output.repeat)
        rows = (json.loads(_line(output, cases[output.id], {})) for output in later)
        as_read_back = (parse_output(row, path, 0) for row in rows)
        stamps = {**stamps, RERUN_CHECKSUM: rerun_checksum(as_read_back, first_runs)}
    first_stamps = _with_files(stamps, files)
    lines = (
        _line(output, cases[output.id], stamps if index else first_stamps)
        for index, output in enumerate(outputs)
    )
    write_atomic(path, lines)


def finished_calls(
    path: Path, cases: Mapping[str, Case], repeats: int, shard: Shard, origin: Origin
) -> list[Output]:
    """The answers in an earlier file that still stand. Errors are tried again."""
    data = read_bytes(path) if path.exists() else b""
    whole_lines = data[: data.rfind(b"\n") + 1]  # a kill may have torn the last one
    finished = []
    for line, row in json_lines(decode(whole_lines, path), path):
        output = parse_output(row, path, line)
        stamp = stamp_of(row)
        origin.admit(stamp, path, line)
        is_surplus = output.repeat >= repeats and RERUN_CHECKSUM not in row
        if not stamp or is_surplus or row.get("shard", str(UNSHARDED)) != str(shard):
            raise GateError(
                "was written for another system, prompt, shard or number of repeats. Resume with "
                "the same ones, or drop --resume to start again.",
                path,
                line,
            )
        case = cases.get(output.id)
        if case and output.error is None and row.get("input_hash") == input_hash(case):
            finished.append(output)
    if finished:  # otherwise the code may well have been fixed since
        origin.require_same_files()
    return finished


def require_fit_for_outputs(path: Path) -> None:
    """Refuse a file that could not be written or read back, or that holds something else."""
    if path.suffix.lower() in _OTHER_FORMATS:
        raise GateError("would hold JSON Lines. Give it a name that ends in .jsonl.", path)
    require_writable(path)
    if not os.path.isfile(path):
        return
    start = read_bytes(path).lstrip(codecs.BOM_UTF8 + b" \t\r\n")[:1]
    if start not in (b"", b"{", b"[") and path.suffix != ".jsonl" and not is_stream(path):
        raise GateError("holds something other than outputs. Write to another file.", path)


def mark_unfinished(path: Path) -> None:
    """Make a file of outputs unfit for a verdict, and keep its answers for `--resume`."""
    if not os.path.isfile(path):
        return
    data = read_bytes(path)
    if data.endswith(UNFINISHED) or not _ANSWER.match(data):
        return
    with _writing(path), path.open("ab", buffering=0) as file:
        try:
            file.write(UNFINISHED)
        except OSError:  # with no room for the mark, a torn last row is refused as well
            file.truncate(len(data.rstrip()) - 1)
            raise


def _line(output: Output, case: Case, stamps: Mapping[str, Any]) -> bytes:
    row: dict[str, Any] = {"id": output.id, "repeat": output.repeat}
    row |= {"output": output.output} if output.error is None else {"error": output.error}
    measures = {"latency_ms": output.latency_ms, "cost": output.cost}
    row |= {name: value for name, value in measures.items() if value is not None}
    text = to_json({**row, "input_hash": input_hash(case), **stamps})
    return text.encode(errors="replace") + b"\n"


def _with_files(stamps: Mapping[str, Any], files: FileHashes) -> Mapping[str, Any]:
    return {**stamps, "file_hashes": files} if files else stamps


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot be written: {error.strerror}. Check the disk, then add --resume."
        raise GateError(message, path) from None
