"""`gate audit`."""

import argparse

from gate.commands import common
from gate.core.values import show
from gate.evaluate.gate import load_gate
from gate.reports.terminal import paragraphs, table
from gate.tuning.audit import Finding, audit
from gate.tuning.probes import chosen_checks

_EXAMPLES = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("field", nargs="?", metavar="FIELD", help="default: every free-text field")
    common.add_config(parser)
    parser.add_argument(
        "--cases", type=common.whole_number(10**6), default=50, metavar="N",
        help="how many cases to sample (default: %(default)s)",
    )  # fmt: skip
    parser.add_argument("--seed", type=int, default=0)


def run(arguments: argparse.Namespace) -> int:
    gate = load_gate(arguments.config)
    for name, checks in chosen_checks(gate, arguments.field).items():
        findings = audit(gate, name, checks, arguments.cases, arguments.seed)
        title = f"{name} ({', '.join(check.grader for check in checks)})"
        rows = [("Probe", "Mistake", "Rate (95% interval)")]
        rows += [(each.probe, _mistake(each), str(each.mistakes)) for each in findings]
        examples = [_example_lines(finding) for finding in findings if finding.examples]
        common.say([*paragraphs([title], table(rows, left=(0, 1, 2)), *examples), ""])
    return 0


def _example_lines(finding: Finding) -> list[str]:
    lines = [f"{finding.probe}, {_mistake(finding)}:"]
    for example in finding.examples[:_EXAMPLES]:
        lines.append(f"  - {example.id}: {show(example.answer)}")
        if example.reason:
            lines.append(f"    {example.reason}")
    return lines


def _mistake(finding: Finding) -> str:
    return "wrongly rejected" if finding.should_pass else "let through"
