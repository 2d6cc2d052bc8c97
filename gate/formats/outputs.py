"""Reading a system's recorded outputs."""

import math
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from gate.core.cases import Case, Output, Outputs, has_input, parse_shard, require_all
from gate.core.cells import NOT_A_NUMBER
from gate.core.errors import GateError
from gate.core.options import as_number, as_whole
from gate.core.values import MISSING, as_text, digest, show
from gate.formats.experiments import as_output, is_run, top_runs
from gate.formats.folders import Folder, read_source
from gate.formats.keys import REMARKS, Record
from gate.formats.mapping import FLAT, Layout
from gate.formats.rows import DERIVED_ID, derived_id, first_and_all, headers_for, read_rows, row_id
from gate.formats.seals import SEAL, first_runs_of, require_intact
from gate.normalize.replies import failure_in, structured
from gate.systems.stamps import Origin, stamp_of

MAX_REPEATS = 1000
# Ends the file of a run that failed. It has no line end, so resuming drops it as a torn line.
UNFINISHED = b'{"unfinished": "a later `gate run` did not finish"}'
_MOST_ABSENT = 1_000_000


class _File(NamedTuple):
    """A file or a folder of outputs, and its rows, each after its file and line."""

    path: Path
    rows: Iterable[tuple[Path, int, Record]]


def inputs_hash(cases: Mapping[str, Case]) -> str:
    return digest({case_id: case.input for case_id, case in cases.items()})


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
    files: Iterable[_File] = (_File(path, _rows_of(path, layout, cases)) for path in paths)
    if len(paths) > 1:
        files = [_File(path, list(rows)) for path, rows in files]
        if _are_repeats(files, wanted):
            return _as_repeats([_joined([each], cases, wanted, layout, origin) for each in files])
    return _joined(list(files), cases, wanted, layout, origin)


def _are_repeats(files: Sequence[_File], wanted: Collection[str]) -> bool:
    """Whether each answers every case, and they do not number their runs apart themselves."""
    runs = [[parse_output(row, at, line)[:2] for at, line, row in file.rows] for file in files]
    are_whole = all({case_id for case_id, _ in own}.issuperset(wanted) for own in runs)
    return are_whole and len(set().union(*runs)) < sum(map(len, runs))


def _as_repeats(parts: Sequence[Outputs]) -> Outputs:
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
    paths = [file.path for file in files]
    inputs = None
    warnings: dict[str, None] = {}
    found: dict[tuple[str, int], Output] = {}
    places: dict[tuple[str, int], tuple[Path, int]] = {}
    shards, unknown_ids = set(), []
    sealed: dict[str, list[Output]] = {}
    unseen = layout.output_keys.keys() & {"repeat", "latency_ms", "cost"}
    for file in files:
        for path, line, row in file.rows:
            if unseen:
                unseen -= row.keys()
            for remark in row.get(REMARKS, ()):
                warnings[f"In the outputs, {remark}"] = None
            if stamp := stamp_of(row):
                origin.admit(stamp, path, line)
            output = parse_output(row, path, line)
            key = (output.id, output.repeat)
            if key in places:
                raise GateError(
                    f"the id {show(output.id)} is repeated (see {places[key][0]}:{places[key][1]})."
                    " Remove one row, or give each run its own `repeat` number. Several files are "
                    "repeats only if each answers every case.",
                    path,
                    line,
                )
            places[key] = (path, line)
            if SEAL in row:
                sealed.setdefault(as_text(row[SEAL]), []).append(output)
            if "inputs_hash" in row:  # only `gate run --shard` writes it
                inputs = inputs or inputs_hash(cases)
                if row["inputs_hash"] != inputs:
                    raise GateError("is a shard of another eval set. Run it again.", path, line)
                shards.add(parse_shard(str(row.get("shard"))))
            if (case := cases.get(output.id)) is None:
                unknown_ids.append(output.id)
            elif row.get("input_hash") and not has_input(case, row["input_hash"]):
                message = f"case {show(case.id)} has another input now. Produce the outputs again."
                raise GateError(message, path, line)
            else:
                found[key] = output
    for name in sorted(unseen) if origin.admitted is None else ():
        theirs = show(layout.output_keys[name])
        warnings[f"No output has {theirs}, which `output_keys` gives as `{name}`."] = None
    if unknown_ids and not found and all(_has_no_id(case) for case in cases.values()):
        raise GateError(
            f"has ids, such as {show(unknown_ids[0])}, but the cases have none. Name their key, "
            "as in `case_keys: {id: doc_id}`, or give each output its case's `input`.",
            paths[0],
        )
    if len(wanted) == len(cases):
        require_all(list(shards))
    require_intact(sealed, paths[0])
    reruns: dict[str, list[Output]] = {}
    later = (
        each for seal, own in sealed.items() for each in own if each.repeat >= first_runs_of(seal)
    )
    for output in sorted(later, key=attrgetter("repeat")):
        if output.id in cases:
            del found[output.id, output.repeat]
            reruns.setdefault(output.id, []).append(output)
    is_sealed = sum(map(len, sealed.values())) == len(places)
    repeats = sorted({repeat for _, repeat in found}) or [0]
    if len(repeats) > 1:
        _require_runs(found, len(repeats), len(wanted), paths[0])
    runs = (
        [found.get((case_id, n)) or _absent(case_id, n, len(repeats)) for case_id in wanted]
        for n in repeats
    )
    by_case = dict(zip(wanted, map(list, zip(*runs, strict=True)), strict=True))
    return Outputs(
        by_case,
        unknown_ids,
        origin.admitted,
        list(warnings),
        reruns if is_sealed else None,
        max(1, len(shards)),
    )


def _has_no_id(case: Case) -> bool:
    return DERIVED_ID.fullmatch(case.id) is not None


def _rows_of(
    path: Path, layout: Layout, cases: Mapping[str, Case]
) -> Iterator[tuple[Path, int, Record]]:
    if isinstance(source := read_source(path), Folder):
        yield from ((file, 1, row) for file, row in source.output_rows(layout.output_keys))
        return
    if source.rstrip().endswith(UNFINISHED):
        message = "is left from before a `gate run` that failed. Run it again, or --resume it."
        raise GateError(message, path)
    yield from ((path, line, row) for line, row in _rows(source, path, layout, cases))


def _rows(
    data: bytes, path: Path, layout: Layout, cases: Mapping[str, Case]
) -> Iterator[tuple[int, Record]]:
    """Rows in our shape. One that names no case is joined to the case with its input."""
    rows = read_rows(data, path, layout.encoding, headers_for(layout.output_keys, "id"))
    first, rows = first_and_all(rows)
    runs: Counter[str] | None = None  # of each case so far, in another tool's experiment
    if is_run(first):
        rows, runs = top_runs(rows, path), Counter()
        paths = layout.sources.values() or [n for case in cases.values() for n in case.expected]
        keys = {each.partition(".")[0] for each in paths}
    ids_by_input: dict[str, list[str]] = {}
    is_flat, fieldless = False, None
    labelled = (name for case in cases.values() for name in case.expected)
    for line, written, row in layout.outputs(rows, path, labelled):
        if runs is not None:
            row = as_output(written, row, cases, keys)
        if FLAT in row:
            is_flat = is_flat or row[FLAT]
            fieldless = fieldless or (None if row[FLAT] else (line, written))
        own = derived_id(row["input"]) if "input" in row else None
        if own in cases:
            if row.get("id") is None or row_id(row, path, line) not in cases:
                row = row | {"id": own}
        elif own and "id" not in row:
            if not ids_by_input:
                for case in cases.values():
                    ids_by_input.setdefault(derived_id(case.input), []).append(case.id)
            if len(ids := ids_by_input.get(own, [own])) == 1:
                row = row | {"id": ids[0]}
        if "id" not in row:
            hint = layout.how_to_map("output", written, "id")
            message = f"this row has no `id`, nor an `input` that tells its case. {hint}"
            raise GateError(message, path, line)
        if runs is not None and "repeat" not in row:
            case_id = row_id(row, path, line)
            row["repeat"] = runs[case_id]
            runs[case_id] += 1
        yield line, row
    if fieldless and not is_flat:  # among flat rows, it is an answer with every field left out
        hint = layout.how_to_map("output", fieldless[1])
        raise GateError(
            "this row has neither `output` nor `error`, and none of the fields (a field's `from` "
            f"gives its name there). {hint}",
            path,
            fieldless[0],
        )


def _require_runs(found: Collection[tuple[str, int]], repeats: int, cases: int, path: Path) -> None:
    """Refuse `repeat` values that do not number each case's runs, such as row numbers."""
    rows = Counter(case_id for case_id, _ in found)
    is_scattered = 2 * max(rows.values(), default=repeats) < repeats
    if is_scattered or cases * repeats - len(found) > _MOST_ABSENT:
        raise GateError(
            f"`repeat` has {repeats:,} values, but {len(rows):,} cases have only {len(found):,} "
            "rows. It numbers the runs of one case: count from 0 for each case, or leave it out.",
            path,
        )


def _absent(case_id: str, repeat: int, repeats: int) -> Output:
    which = f" for repeat {repeat}" if repeats > 1 else ""
    return Output(case_id, repeat, error=f"the outputs have no row{which}")


def parse_output(row: dict[str, Any], path: Path, line: int) -> Output:
    """One row as an output. The row must have our keys."""
    case_id = row_id(row, path, line)
    repeat = _repeat(row["repeat"], path, line) if "repeat" in row else 0
    answer, error = row.get("output", MISSING), row.get("error")
    if error == "NaN" and answer is not MISSING:  # pandas' empty value
        error = None
    # `"error": ""` beside an output is how many writers say "no error".
    if error or (error is not None and answer is MISSING):
        error = as_text(error) or "an error without a message"
    elif answer is MISSING:
        message = 'this row has neither `output` nor `error`. Write {"id": …, "output": {…}}.'
        raise GateError(message, path, line)
    elif SEAL not in row:  # a sealed row must stay as `gate run` wrote it
        error = failure_in(structured(answer))
    latency = _amount(row, "latency_ms", path, line) if "latency_ms" in row else None
    cost = _amount(row, "cost", path, line) if "cost" in row else None
    return Output(case_id, repeat, answer, error or None, latency, cost)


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
