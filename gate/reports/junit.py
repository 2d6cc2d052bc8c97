"""JUnit XML. A test is a field, not a case, so that the file fails exactly when the gate does."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from gate.core.result import Budget, Result
from gate.reports.escape import EmailMask, one_line
from gate.reports.private import published
from gate.reports.terminal import command_lines, field_details
from gate.reports.view.figures import field_rows


class _Test(NamedTuple):
    group: str
    name: str
    outcome: str | None  # "failure" or "error", or None for a pass
    lines: list[str]


def render_junit(result: Result) -> bytes:
    result = published(result)
    mask = EmailMask(result.mask_emails)
    tests = list(_tests(result))
    totals = {
        "failures": str(sum(test.outcome == "failure" for test in tests)),
        "errors": str(sum(test.outcome == "error" for test in tests)),
        "name": "fieldgate",
        "tests": str(len(tests)),
        "skipped": "0",
        "time": "0",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    commands = command_lines(result)
    for test in tests:
        lines = test.lines + commands if test.outcome else test.lines
        # one_line spells out the control characters that XML cannot hold.
        lines = [one_line(mask(line)) for line in lines]
        names = {"classname": f"fieldgate.{test.group}", "name": one_line(test.name), "time": "0"}
        case = ElementTree.SubElement(suite, "testcase", names)
        message = {"message": lines[0]} if test.outcome else {}
        ElementTree.SubElement(case, test.outcome or "system-out", message).text = "\n".join(lines)
    ElementTree.indent(root)
    content: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return content + b"\n"


def _tests(result: Result) -> Iterator[_Test]:
    if result.errors:
        yield _Test("gate", "could judge", "error", list(map(str, result.errors)))
    for row in field_rows(result):
        figures = f"{row.now} ({row.counts}), baseline {row.baseline}"
        if row.field.status == "unsure":
            figures = f"needs a look: {figures}"
        outcome = "failure" if row.field.status in ("regressed", "unsure") else None
        yield _Test("fields", row.name, outcome, [figures, *field_details(result, row.name)])
    for ruling in result.rulings:
        group = "budgets" if isinstance(ruling.detail, Budget) else "gate"
        outcome = "failure" if ruling.level == "failed" else None
        yield _Test(group, ruling.name, outcome, [ruling.message])
    if base := result.base:
        changes = [f"{each.what}: {each.old} -> {each.new}" for each in base.weakenings]
        if base.id:
            changes.append(f"id: {base.id}")
        yield _Test("gate", "not weakened", "failure" if result.is_weakened else None, changes)
