"""Reading a system's recorded outputs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.data import Case, Output
from gate.errors import GateError
from gate.files.columns import Layout
from gate.files.disk import read_bytes
from gate.files.rows import read_rows, row_id
from gate.shards import Shard, parse_shard
from gate.values import MISSING, as_text, digest, show

MAX_REPEATS = 1000


@dataclass(slots=True)
class Outputs:
    """Answers by case id and repeat."""

    rows: dict[tuple[str, int], Output] = field(default_factory=dict)
    unknown_ids: list[str] = field(default_factory=list)
    shards: set[Shard] = field(default_factory=set)

    def add(self, output: Output) -> None:
        self.rows[output.id, output.repeat] = output

    @property
    def repeats(self) -> list[int]:
        return sorted({repeat for _, repeat in self.rows}) or [0]


def inputs_hash(cases: Mapping[str, Case]) -> str:
    return digest({case_id: case.input for case_id, case in cases.items()})


def read_outputs(paths: Sequence[Path], cases: Mapping[str, Case], layout: Layout) -> Outputs:
    outputs, inputs, system = Outputs(), None, None
    places: dict[tuple[str, int], tuple[Path, int]] = {}
    for path in paths:
        for line, row in read_rows(read_bytes(path), path, layout.encoding, ["id"], layout.output):
            output = parse_output(row, path, line)
            key = (output.id, output.repeat)
            if key in places:
                raise GateError(
                    f"the id {show(output.id)} is repeated (see {places[key][0]}:{places[key][1]})."
                    " Remove one row, or give each run its own `repeat` number.",
                    path,
                    line,
                )
            places[key] = (path, line)
            if "inputs_hash" in row:  # only `gate run --shard` writes it
                inputs = inputs or inputs_hash(cases)
                if row["inputs_hash"] != inputs:
                    raise GateError("is a shard of another eval set. Run it again.", path, line)
                if row.get("system_hash") != (system := system or row.get("system_hash")):
                    raise GateError("is a shard from another system. Run it again.", path, line)
                outputs.shards.add(parse_shard(str(row.get("shard"))))
            if (case := cases.get(output.id)) is None:
                outputs.unknown_ids.append(output.id)
            elif row.get("input_hash") and row["input_hash"] != digest(case.input):
                message = f"case {show(case.id)} has another input now. Produce the outputs again."
                raise GateError(message, path, line)
            else:
                outputs.add(output)
    return outputs


def parse_output(row: dict[str, Any], path: Path, line: int) -> Output:
    output = Output(row_id(row, path, line), row.get("repeat") or 0, row.get("output", MISSING))
    if type(output.repeat) is not int or not 0 <= output.repeat < MAX_REPEATS:
        message = f"`repeat` is {show(output.repeat)}. Number runs from 0 to {MAX_REPEATS - 1}."
        raise GateError(message, path, line)
    error = row.get("error")
    # `"error": ""` beside an output is how many writers say "no error".
    if error or (error is not None and output.output is MISSING):
        output.error = as_text(error) or "an error without a message"
    elif output.output is MISSING:
        message = 'this row has neither `output` nor `error`. Write {"id": …, "output": {…}}.'
        raise GateError(message, path, line)
    for key in ("latency_ms", "cost"):
        if (amount := row.get(key)) is not None:
            if type(amount) not in (int, float) or not 0 <= amount < math.inf:
                raise GateError(f"`{key}` is {show(amount)}. Give a number from 0 up.", path, line)
            setattr(output, key, amount)
    return output
