"""Reading a system's recorded outputs.

Each file's rows are put in our shape and given their case's id. Then the files are joined, or if
each answers every case, taken for repeats.
"""

import math
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from gate.core.cases import Case, Output, Outputs, Shard, has_input, parse_shard, require_all_shards
from gate.core.cells import NOT_A_NUMBER
from gate.core.errors import GateError, short_list
from gate.core.options import as_number, as_whole
from gate.core.values import MISSING, as_text, digest, show
from gate.formats import presets
from gate.formats.cell_values import cell_value
from gate.formats.experiments import as_output, top_runs
from gate.formats.folders import Folder, read_source
from gate.formats.keys import RERUN_CHECKSUM, Record, how_to_map
from gate.formats.layout import Layout
from gate.formats.mapping import Row, map_outputs, missing_column
from gate.formats.rows import DERIVED_ID, derived_id, first_and_all, headers_for, read_rows, row_id
from gate.normalize.completions import failure_in
from gate.normalize.replies import structured
from gate.systems.stamps import Origin, stamp_of

MAX_REPEATS = 1000
# Ends the file of a run that failed. It has no line end, so resuming drops it as a torn line.
UNFINISHED = b'{"unfinished": "a later `gate run` did not finish"}'
PENDING = "pending"  # stands for the checksum of the reruns until the run has finished
_MOST_ABSENT = 1_000_000
_STAMPS = {"system_hash", "input_hash", "inputs_hash", RERUN_CHECKSUM}  # `gate run` writes them
_CHAT_KEYS = ("messages", "message", "choices", "role")


@dataclass(slots=True)
class _Entry:
    """An output, the row in our shape that holds it, and where that stands."""

    output: Output
    row: Record
    path: Path
    line: int


class _File(NamedTuple):
    """A file or a folder of outputs."""

    path: Path
    entries: list[_Entry]
    remarks: Collection[str] = ()  # on keys that are nearly ours


def read_outputs(
    paths: Sequence[Path],
    cases: Mapping[str, Case],
    wanted: Collection[str],
    layout: Layout,
    origin: Origin,
) -> Outputs:
    """The outputs of the `wanted` cases. A run that has no row counts as an error of its case.

    Files or folders that each answer all of them are repeats.
    """
    real = list(map(os.path.realpath, paths))
    for path, target in zip(paths, real, strict=True):
        if real.count(target) > 1:
            raise GateError("is given twice. Give each run once.", path)
    files = [_read(path, layout, cases) for path in paths]
    if len(files) > 1 and _are_repeats(files, wanted):
        return _as_repeats([_joined([file], cases, wanted, layout, origin) for file in files])
    return _joined(files, cases, wanted, layout, origin)


def parse_output(row: dict[str, Any], path: Path, line: int) -> Output:
    """One row as an output. The row must have our keys."""
    case_id = row_id(row, path, line)
    repeat = _repeat(row["repeat"], path, line) if "repeat" in row else 0
    answer = row.get("output", MISSING)
    error = row.get("error")
    if error and error in NOT_A_NUMBER and answer is not MISSING:  # pandas' empty value
        error = None
    # `"error": ""` beside an output is how many writers say "no error".
    if error or (error is not None and answer is MISSING):
        error = as_text(error) or "an error without a message"
    elif answer is MISSING:
        message = 'this row has neither `output` nor `error`. Write {"id": …, "output": {…}}.'
        raise GateError(message, path, line)
    elif RERUN_CHECKSUM not in row:  # a row with a checksum must be read as it was written
        error = failure_in(structured(answer))
    latency = _amount(row, "latency_ms", path, line) if "latency_ms" in row else None
    cost = _amount(row, "cost", path, line) if "cost" in row else None
    return Output(case_id, repeat, answer, error or None, latency, cost)


def inputs_hash(cases: Mapping[str, Case]) -> str:
    """A hash of every case's input, by which shards show that they are of one eval set."""
    return digest({case_id: case.input for case_id, case in cases.items()})


def rerun_checksum(outputs: Iterable[Output], first_runs: int) -> str:
    """A hash of the outputs after each case's first, led by `first_runs` if that is over 1.

    `first_runs` is how often every case was run before any rerun. Reruns can excuse a failure, so
    a row that is added, removed or edited later must not go unseen.
    """
    later = [output for output in outputs if output.repeat]
    hashed = digest(sorted(digest([o.id, o.repeat, o.error or o.output]) for o in later))
    return hashed if first_runs == 1 else f"{first_runs}x{hashed}"


def _read(path: Path, layout: Layout, cases: Mapping[str, Case]) -> _File:
    if isinstance(source := read_source(path), Folder):
        rows = source.output_rows(layout.output_keys, _graded_keys(layout, cases))
        return _File(path, [_entry(row, file, 1) for file, row in rows])
    if source.rstrip().endswith(UNFINISHED):
        message = "is left from before a `gate run` that failed. Run it again, or --resume it."
        raise GateError(message, path)
    headers = headers_for(layout.output_keys, "id")
    first, written = first_and_all(read_rows(source, path, layout.encoding, headers))
    if "metricsData" in first:  # a test run of DeepEval, whose conversations answer no case
        written = ((n, row) for n, row in written if not presets.is_deepeval_conversation(row))
    if is_experiment := presets.is_run(first):
        written = top_runs(written, path)
    labelled = (name for case in cases.values() for name in case.expected)
    mapped = list(map_outputs(written, path, layout, labelled))
    if is_experiment:
        _nest_flat_rows(mapped, path, layout)
        _join_runs(mapped, path, layout, cases)
    else:
        _join_by_input(mapped, path, layout, cases)
        _nest_flat_rows(mapped, path, layout)
    entries = [_entry(row.our_values, path, row.line) for row in mapped]
    return _File(path, entries, dict.fromkeys(remark for row in mapped for remark in row.remarks))


def _entry(row: Record, path: Path, line: int) -> _Entry:
    return _Entry(parse_output(row, path, line), row, path, line)


def _graded_keys(layout: Layout, cases: Mapping[str, Case]) -> set[str]:
    """The keys under which an answer may hold a graded field. Without rules, the labels tell."""
    paths = layout.sources.values() or [name for case in cases.values() for name in case.expected]
    bare_labels = (case.expected.get(name) for case in cases.values() for name in case.bare_fields)
    inner_keys = {key for label in bare_labels if isinstance(label, dict) for key in label}
    return {path.partition(".")[0] for path in paths} | inner_keys


def _nest_flat_rows(rows: Sequence[Row], path: Path, layout: Layout) -> None:
    """Give each flat row an `output` that holds its fields, unless it holds an error."""
    answered = []
    for row in rows:
        if not row.is_flat:
            continue
        error = row.our_values.get("error")
        if row.is_in_table:
            row.our_values["output"] = _output_in_cells(row, path, layout)
        elif error is None or (row.body and not error):
            row.our_values["output"] = row.body | row.others
            answered.append(row)
    # Among flat rows, one with no field is an answer that leaves every field out.
    if answered and not any(_holds_answer(row, layout) for row in answered):
        raise GateError(
            "this row has neither `output` nor `error`, and none of the fields (a field's `from` "
            f"gives its name there). {_how_to_map('output', answered[0], layout)}",
            path,
            answered[0].line,
        )


def _holds_answer(row: Row, layout: Layout) -> bool:
    """Whether a flat row has a field, or looks like the document or the chat that a rule reads."""
    others = row.others
    is_document = len(others) > 1 or any(isinstance(v, dict | list) for v in others.values())
    is_chat = not others.keys().isdisjoint(_CHAT_KEYS)
    return bool(
        row.body or (layout.free_names and is_document) or (layout.reads_tool_calls and is_chat)
    )


def _output_in_cells(row: Row, path: Path, layout: Layout) -> Record:
    """The object that a table's flat row spreads over its columns."""
    lists = {layout.sources.get(name, name): is_list for name, is_list in layout.fields.items()}
    if message := missing_column(row, [name for name in lists if name not in layout.free_names]):
        if row.body:
            message += " If it has another name there, give that as the field's `from`."
        else:
            message += f" Or the row lacks `output`. {_how_to_map('output', row, layout)}"
        raise GateError(message, path, row.line)
    # A schema would take a column of notes for one of the answer's keys.
    cells = row.body if layout.checks_whole_output else row.body | row.others
    return {
        name: cell_value(cell, lists.get(name, False), strict=False) for name, cell in cells.items()
    }


def _join_runs(rows: Sequence[Row], path: Path, layout: Layout, cases: Mapping[str, Case]) -> None:
    """Give each run of another tool's experiment its case's id, and number the runs of a case."""
    keys = _graded_keys(layout, cases)
    for row in rows:
        row.our_values = as_output(row.written, row.our_values, cases, keys)
    _join_by_input(rows, path, layout, cases)
    runs: Counter[str] = Counter()
    for row in rows:
        if "repeat" not in row.our_values:
            case_id = row_id(row.our_values, path, row.line)
            row.our_values["repeat"] = runs[case_id]
            runs[case_id] += 1


def _join_by_input(
    rows: Sequence[Row], path: Path, layout: Layout, cases: Mapping[str, Case]
) -> None:
    """Give each row that names no case the id of the case with its input."""
    ids_by_input: dict[str, list[str]] = {}
    for row in rows:
        values = row.our_values
        needs_match = "input" in values and (
            values.get("id") is None or row_id(values, path, row.line) not in cases
        )
        if needs_match:
            derived = derived_id(values["input"])
            if derived in cases:
                values["id"] = derived
            elif "id" not in values:
                ids_by_input = ids_by_input or _ids_by_input(cases)
                if len(ids := ids_by_input.get(derived, [derived])) == 1:
                    values["id"] = ids[0]
        if "id" not in values:
            hint = _how_to_map("id", row, layout)
            message = f"this row has no `id`, nor an `input` that tells its case. {hint}"
            raise GateError(message, path, row.line)


def _ids_by_input(cases: Mapping[str, Case]) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for case in cases.values():
        ids.setdefault(derived_id(case.input), []).append(case.id)
    return ids


def _how_to_map(key: str, row: Row, layout: Layout) -> str:
    return how_to_map(key, "output_keys", row.written, layout.output_keys)


def _are_repeats(files: Sequence[_File], wanted: Collection[str]) -> bool:
    """Whether the files share a run of a case. Then each must answer every case."""
    runs = [{(entry.output.id, entry.output.repeat) for entry in file.entries} for file in files]
    if len(set().union(*runs)) == sum(map(len, runs)):
        return False
    for file, file_runs in zip(files, runs, strict=True):
        answered = {case_id for case_id, _ in file_runs}
        if absent := [case_id for case_id in wanted if case_id not in answered]:
            raise GateError(
                f"has no output for {short_list(absent)}, but an id is repeated among the files. "
                "Files are repeats only if each answers every case. Add the outputs that it lacks, "
                "or if the files are parts of one run, give each case once.",
                file.path,
            )
    return True


def _as_repeats(parts: Sequence[Outputs]) -> Outputs:
    """The parts as one, with each case's runs numbered through."""
    by_case = {
        case_id: [
            output._replace(repeat=number)
            for number, output in enumerate(run for part in parts for run in part.by_case[case_id])
        ]
        for case_id in parts[0].by_case
    }
    if any(len(runs) > MAX_REPEATS for runs in by_case.values()):
        raise GateError(f"the outputs hold over {MAX_REPEATS:,} runs of a case. Give fewer files.")
    unknown_ids = [case_id for part in parts for case_id in part.unknown_ids]
    warnings = dict.fromkeys(warning for part in parts for warning in part.warnings)
    return Outputs(by_case, unknown_ids, parts[-1].stamp, list(warnings))


def _joined(
    files: Sequence[_File],
    cases: Mapping[str, Case],
    wanted: Collection[str],
    layout: Layout,
    origin: Origin,
) -> Outputs:
    """The outputs of files that together hold each run once."""
    path = files[0].path
    entries = [entry for file in files for entry in file.entries]
    stamped = [entry for entry in entries if not _STAMPS.isdisjoint(entry.row)]
    _require_fresh(stamped, cases, origin)
    by_run = _by_run(entries)
    shards = _shards(stamped, cases)
    unknown_ids = [case_id for case_id, _ in by_run if case_id not in cases]
    if unknown_ids:
        by_run = {run: output for run, output in by_run.items() if output.id in cases}
        if not by_run:
            _refuse_unlike_ids(entries[0], cases)
    if len(wanted) == len(cases):
        require_all_shards(list(shards))
    reruns: dict[str, list[Output]] = {}
    for output in _reruns(stamped, path):
        if output.id in cases:
            reruns.setdefault(output.id, []).append(by_run.pop((output.id, output.repeat)))
    could_rerun = all(RERUN_CHECKSUM in entry.row for entry in entries)
    remarks = dict.fromkeys(remark for file in files for remark in file.remarks)
    warnings = [f"In the outputs, {remark}" for remark in remarks]
    if not origin.admitted:  # `output_keys` does not apply to what `gate run` wrote
        warnings += _unused_keys(entries, layout)
    return Outputs(
        by_case=_by_case(by_run, wanted, path),
        unknown_ids=unknown_ids,
        stamp=origin.admitted,
        warnings=warnings,
        reruns=reruns if could_rerun else None,
        shards=max(1, len(shards)),
    )


def _refuse_unlike_ids(first: _Entry, cases: Mapping[str, Case]) -> None:
    """Raise GateError if no output has a case because ids or inputs are of different kinds."""
    if "input" in first.row and first.output.id == derived_id(first.row["input"]):
        source = next(iter(cases.values())).input
        shape = f": an object with {short_list(list(source))}" if isinstance(source, dict) else ""
        message = (
            "no output has the `id` or the `input` of a case. Give each its case's id, or its "
            f"input just as the case has it{shape}."
        )
        raise GateError(message, first.path, first.line)
    if all(map(DERIVED_ID.fullmatch, cases)):
        raise GateError(
            f"has ids, such as {show(first.output.id)}, but the cases have none. Name their key, "
            "as in `case_keys: {id: doc_id}`, or give each output its case's `input`.",
            first.path,
        )


def _require_fresh(entries: Iterable[_Entry], cases: Mapping[str, Case], origin: Origin) -> None:
    """Refuse an output of another system, or one for an input that has changed."""
    for entry in entries:
        if stamp := stamp_of(entry.row):
            origin.admit(stamp, entry.path, entry.line)
        case = cases.get(entry.output.id)
        recorded = entry.row.get("input_hash")
        if case and recorded and not has_input(case, recorded):
            message = f"case {show(case.id)} has another input now. Produce the outputs again."
            raise GateError(message, entry.path, entry.line)


def _by_run(entries: Sequence[_Entry]) -> dict[tuple[str, int], Output]:
    """Each output by its case's id and its `repeat`."""
    by_run: dict[tuple[str, int], Output] = {}
    for entry in entries:
        output = entry.output
        if (first := by_run.setdefault((output.id, output.repeat), output)) is not output:
            other = next(each for each in entries if each.output is first)
            raise GateError(
                f"the id {show(output.id)} is repeated (see {other.path}:{other.line}). Remove one "
                "row, or give each run its own `repeat` number.",
                entry.path,
                entry.line,
            )
    return by_run


def _shards(entries: Iterable[_Entry], cases: Mapping[str, Case]) -> set[Shard]:
    """The shards that the rows are of. Only `gate run --shard` writes `inputs_hash`."""
    sharded = [entry for entry in entries if "inputs_hash" in entry.row]
    if not sharded:
        return set()
    current_hash = inputs_hash(cases)
    shards = set()
    for entry in sharded:
        if entry.row["inputs_hash"] != current_hash:
            raise GateError("is a shard of another eval set. Run it again.", entry.path, entry.line)
        shards.add(parse_shard(str(entry.row.get("shard"))))
    return shards


def _reruns(entries: Iterable[_Entry], path: Path) -> list[Output]:
    """The reruns that `gate run` made, in order. Refuses rows that do not match their checksum."""
    by_checksum: dict[str, list[Output]] = {}
    for entry in entries:
        if RERUN_CHECKSUM in entry.row:
            by_checksum.setdefault(as_text(entry.row[RERUN_CHECKSUM]), []).append(entry.output)
    if PENDING in by_checksum:
        raise GateError("is from a `gate run` that did not finish. Run it with --resume.", path)
    reruns = []
    for checksum, outputs in by_checksum.items():
        prefix = checksum.rpartition("x")[0]
        first_runs = int(prefix) if prefix.isdecimal() else 1
        if rerun_checksum(outputs, first_runs) != checksum:
            message = "does not hold exactly the reruns that `gate run` made. Produce it again."
            raise GateError(message, path)
        reruns += [output for output in outputs if output.repeat >= first_runs]
    return sorted(reruns, key=attrgetter("repeat"))


def _unused_keys(entries: Sequence[_Entry], layout: Layout) -> Iterator[str]:
    """A warning for each optional key that `output_keys` names, and that no row has."""
    for key in ("cost", "latency_ms", "repeat"):
        if key in layout.output_keys and not any(key in entry.row for entry in entries):
            title = show(layout.output_keys[key])
            yield f"No output has {title}, which `output_keys` gives as `{key}`."


def _by_case(
    by_run: Mapping[tuple[str, int], Output], wanted: Collection[str], path: Path
) -> dict[str, list[Output]]:
    """Each case's output in every run, with an error in place of one that is absent."""
    repeats = sorted({repeat for _, repeat in by_run}) or [0]
    if len(repeats) > 1:
        _require_numbered_runs(by_run, len(repeats), len(wanted), path)
    runs = (
        [by_run.get((case_id, n)) or _absent(case_id, n, len(repeats)) for case_id in wanted]
        for n in repeats
    )
    return dict(zip(wanted, map(list, zip(*runs, strict=True)), strict=True))


def _require_numbered_runs(
    by_run: Collection[tuple[str, int]], repeats: int, cases: int, path: Path
) -> None:
    """Refuse `repeat` values that do not number each case's runs, such as row numbers."""
    rows = Counter(case_id for case_id, _ in by_run)
    is_scattered = 2 * max(rows.values(), default=repeats) < repeats
    if is_scattered or cases * repeats - len(by_run) > _MOST_ABSENT:
        raise GateError(
            f"`repeat` has {repeats:,} values, but {len(rows):,} cases have only {len(by_run):,} "
            "rows. It numbers the runs of one case: count from 0 for each case, or leave it out.",
            path,
        )


def _absent(case_id: str, repeat: int, repeats: int) -> Output:
    which = f" for repeat {repeat}" if repeats > 1 else ""
    return Output(case_id, repeat, error=f"the outputs have no row{which}")


def _repeat(value: Any, path: Path, line: int) -> int:
    repeat = as_whole(_number(value) or 0)
    if type(repeat) is not int or not 0 <= repeat < MAX_REPEATS:
        message = f"`repeat` is {show(repeat)}. Number runs from 0 to {MAX_REPEATS - 1}."
        raise GateError(message, path, line)
    return repeat


def _amount(row: Record, key: str, path: Path, line: int) -> float | None:
    amount: float | None = _number(row[key])
    if amount is not None and not (type(amount) in (int, float) and 0 <= amount < math.inf):
        raise GateError(f"`{key}` is {show(amount)}. Give a number from 0 up.", path, line)
    return amount


def _number(value: Any) -> Any:
    """The number that a text spells, None for a blank one, and any other value as it is."""
    if not isinstance(value, str):
        return value
    return None if value in NOT_A_NUMBER else as_number(value.strip() or None)
