"""`gate label`."""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path

from gate.baseline.accept import labelled_fields
from gate.commands import common
from gate.config.schema import System
from gate.core.cases import Case
from gate.core.errors import GateError, count, short_list
from gate.evaluate.attachments import with_files
from gate.evaluate.calls import Calls
from gate.evaluate.evaluator import calls_for
from gate.evaluate.gate import DEFAULT_CONFIG, Gate, load_gate
from gate.formats.layout import places_of
from gate.formats.sheet import LONGEST_CELL, input_cell, outputs_beside, write_label_sheet
from gate.formats.targets import protect_inputs, require_writable
from gate.starter import label
from gate.starter.draft import system_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        type=Path,
        metavar="INPUTS",
        help="rows with an `input`, a .txt with one on each line, or a folder",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="SHEET", help="a new .csv file")
    parser.add_argument(
        "--system", help="module:function or file.ts:function; default: the gate's `system`"
    )
    common.add_config(parser)
    parser.add_argument("--encoding", help="of a CSV that is not Unicode")


def run(arguments: argparse.Namespace) -> int:
    sheet, config = arguments.out, arguments.config
    _require_new_sheet(arguments)
    if not (config.exists() or arguments.system):
        message = "does not exist. Without a gate, name your extractor with --system."
        raise GateError(message, config)
    gate = load_gate(config) if config.exists() else None
    inputs = _inputs(arguments, gate)
    cases = label.unseen(inputs, gate.cases if gate else {}, bool(gate and gate.has_derived_ids))
    lines = []
    if repeated := len(inputs) - len(cases):
        lines.append(f"Left out {count(repeated, 'input')}: repeated, or in the eval set already.")
    if not cases:
        common.say([*lines, "There is nothing to label."])
        return 0
    if long := [i for i, case in cases.items() if len(input_cell(case.input)) > LONGEST_CELL]:
        lines.append(f"warning: Excel would cut the inputs of {short_list(long)}. Use LibreOffice.")

    calls = _calls(arguments, gate, cases)
    outputs = label.run_twice(calls, sheet)
    places = places_of(gate.config, gate.cases) if gate else label.places_in(outputs)
    fields = labelled_fields(gate) if gate else dict.fromkeys(places, False)
    rows = label.sheet_rows(cases, outputs, {name: places[name] for name in fields})
    write_label_sheet(sheet, fields, rows)

    common.say(
        [
            *lines,
            f"Wrote {count(len(rows), 'row')} to {sheet}. Those whose runs differ come first.",
            "Correct the answers, write x under `checked` in each row that is then right, and run:",
            f"  {_next_command(arguments, has_gate=gate is not None)}",
        ]
    )
    return 0


def _next_command(arguments: argparse.Namespace, has_gate: bool) -> str:
    if has_gate:
        words = ["gate", "accept", str(arguments.out)]
    else:
        words = ["gate", "init", str(arguments.out), "--system", arguments.system]
    if arguments.config != DEFAULT_CONFIG:
        words += ["--config", str(arguments.config)]
    return shlex.join(words)


def _require_new_sheet(arguments: argparse.Namespace) -> None:
    sheet = arguments.out
    if sheet.suffix.lower() != ".csv":
        raise GateError("would hold a sheet. Give it a name that ends in .csv.", sheet)
    if sheet.exists():
        raise GateError("already exists, and may hold checked rows. Choose another --out.", sheet)
    protect_inputs(arguments.config, [arguments.inputs], [sheet, outputs_beside(sheet)])
    require_writable(sheet)


def _inputs(arguments: argparse.Namespace, gate: Gate | None) -> list[Case]:
    """Every input, with the files that it names. A first eval set will stand beside the config."""
    eval_set = gate.eval_set if gate else arguments.config
    encoding = arguments.encoding or (gate.config.encoding if gate else "utf-8")
    keys = gate.config.case_keys.model_dump(exclude_none=True) if gate else {}
    inputs = label.inputs_in(arguments.inputs, encoding, keys, eval_set.parent)
    root = arguments.config.parent
    # Ids may repeat, so each is looked up by itself.
    return [with_files({case.id: case}, eval_set, root)[case.id] for case in inputs]


def _calls(arguments: argparse.Namespace, gate: Gate | None, cases: dict[str, Case]) -> Calls:
    """The calls that answer these cases, by --system or else by the gate's system."""
    root = arguments.config.parent
    system = gate.config.system if gate else None
    if arguments.system:
        try:
            system = System.model_validate(system_for(arguments.system, root))
        except ValueError:
            raise GateError("--system must be module:function, or file.ts:function.") from None
    own_files = [arguments.out, outputs_beside(arguments.out)]
    if gate is None:
        assert system
        return Calls(system, root, cases, len(cases), own_files=own_files)
    # An input that the system cannot answer is worth labelling too, so errors do not stop the run.
    config = gate.config.model_copy(update={"system": system, "max_errors": len(cases)})
    return calls_for(replace(gate, config=config, cases={**gate.cases, **cases}), cases, *own_files)
