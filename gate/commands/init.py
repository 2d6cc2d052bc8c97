"""`gate init`."""

import argparse
import importlib.util
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from gate.commands import common
from gate.config.load import parse_thresholds
from gate.core.errors import GateError, short_list
from gate.evaluate.gate import DEFAULT_CONFIG, load_gate
from gate.formats.sheet import is_sheet
from gate.graders import traits
from gate.reports.terminal import paragraphs
from gate.runtime.disk import write_atomic
from gate.starter import draft
from gate.starter.from_model import choose_from_model
from gate.starter.label import cases_from_sheet
from gate.starter.plan import Plan, make_plan
from gate.starter.trial import MOST_TRIED

_PLACEHOLDER = "extractor:extract"
_DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cases",
        nargs="?",
        type=Path,
        metavar="CASES",
        help="file or folder; default: the one data file",
    )
    common.add_config(parser)
    common.add_files(parser, "--outputs", "recorded answers, to find keys and try graders on")
    parser.add_argument(
        "--model", help="take fields from a JSON Schema file, or a pydantic model as module:Class"
    )
    parser.add_argument("--system", help="your extractor, as module:function or file.ts:function")
    parser.add_argument("--encoding", default="utf-8", help="of a CSV that is not Unicode")


def run(arguments: argparse.Namespace) -> int:
    config: Path = arguments.config
    if config.exists():
        raise GateError("already exists, and was left alone. Choose another --config.", config)
    cases = arguments.cases or _find_cases(arguments.outputs, may_be_absent=bool(arguments.model))
    if is_sheet(cases, arguments.encoding):
        sheet = cases
        cases = config.parent / "cases.jsonl"
        common.say([cases_from_sheet(sheet, arguments.encoding, cases), ""])
    from_model = choose_from_model(arguments.model) if arguments.model else None
    plan = make_plan(cases, arguments.outputs, arguments.encoding, from_model)
    if not plan.choices:
        raise GateError("gives no field to grade. Add one.", arguments.model or cases)
    eval_set = Path(os.path.relpath(cases, config.parent)).as_posix()
    function = arguments.system or (None if arguments.outputs else _PLACEHOLDER)
    system = draft.system_for(function, config.parent) if function else {}
    text = draft.draft_thresholds(eval_set, arguments.encoding, system, plan)
    parse_thresholds(text, config)
    write_atomic(config, text)
    workflow = draft.write_workflow(config, [] if function else arguments.outputs, system)
    lines = paragraphs(
        _problems(plan, config, cases),
        _summary(plan),
        [f"Wrote {config}.", workflow],
        _next_steps(arguments, cases, plan),
    )
    common.say(lines)
    return 0


def _problems(plan: Plan, config: Path, cases: Path) -> list[str]:
    problems = [
        f"{choice.field}: {problem.text} {problem.example}".rstrip()
        for choice in plan.choices
        for problem in choice.problems
    ]
    problems += [f"{field}: Left out, since {why}." for field, why in plan.left_out.items()]
    try:
        if cases.exists():
            load_gate(config)
    except GateError as error:
        stops = [f"`gate baseline` will stop at {problem}" for problem in error.problems]
        problems = stops + problems
    return ["To settle:", *(f"  {problem}" for problem in problems)] if problems else []


def _summary(plan: Plan) -> list[str]:
    lines = []
    for choice in plan.choices:
        settings = [
            f"{key}: {draft.inline(value)}"
            for key, value in choice.options.items()
            if key not in ("grader", "fields", "paths")
        ]
        lines.append(f"{choice.field}: {', '.join([choice.options['grader'], *settings])}")
        lines += [f"  {text}" for text in (choice.why, choice.trial, choice.note) if text]
    if plan.cases > MOST_TRIED:
        lines += [
            "",
            f"Every label was read, but wrong and recorded answers were tried on a sample of "
            f"{MOST_TRIED:,} of the {plan.cases:,} cases.",
        ]
    return lines


def _next_steps(arguments: argparse.Namespace, cases: Path, plan: Plan) -> list[str]:
    steps = []
    if not cases.exists():
        steps.append(f"Write your cases to {cases}.")
    if not arguments.system and not arguments.outputs:
        steps.append(
            f'Name your extractor under `system` in {arguments.config}; it says "{_PLACEHOLDER}".'
        )
    needs_models = any(traits.needs_models(choice.options["grader"]) for choice in plan.choices)
    if needs_models and not importlib.util.find_spec("onnxruntime"):
        steps.append("Install Fieldgate's `compiled` extra, which grades free text.")
    command = "gate baseline"
    if arguments.config != DEFAULT_CONFIG:
        command += f" --config {shlex.quote(arguments.config.as_posix())}"
    if arguments.outputs and not arguments.system:
        steps += [
            f"{command} --outputs {shlex.join(map(str, arguments.outputs))}",
            "In the workflow, give the command that produces the outputs. It fails until you do.",
        ]
    else:
        steps.append(command)
    return ["Next:", *(f"  {step}" for step in steps)]


def _find_cases(outputs: Sequence[Path], may_be_absent: bool) -> Path:
    """The one file here that could hold the cases, or a name for it if it `may_be_absent`."""
    paths = sorted(Path().glob("cases.*")) or sorted(
        path
        for path in Path().iterdir()
        if path.suffix.lower() in _DATA_SUFFIXES and path not in outputs
    )
    if len(paths) == 1:
        return paths[0]
    if may_be_absent and not paths:
        return Path("cases.jsonl")
    choices = f"It could be any of {short_list([path.name for path in paths])}. " if paths else ""
    raise GateError(f"which file holds the cases? {choices}Run `gate init FILE`.")
