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
    outcome: str | None  # "failure" or "error"
    lines: list[str]


def render_junit(result: Result) -> bytes:
    result = published(result)
    mask = EmailMask(result.mask_emails)
    tests, ending = list(_tests(result)), command_lines(result)
    totals = {
        f"{kind}s": str(sum(t.outcome == kind for t in tests)) for kind in ("failure", "error")
    }
    totals |= {"name": "fieldgate", "tests": str(len(tests)), "skipped": "0", "time": "0"}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    for group, name, outcome, lines in tests:
        # one_line spells out the control characters that XML cannot hold.
        lines = [one_line(mask(line)) for line in (lines + ending if outcome else lines)]
        names = {"classname": f"fieldgate.{group}", "name": one_line(name), "time": "0"}
        case = ElementTree.SubElement(suite, "testcase", names)
        message = {"message": lines[0]} if outcome else {}
        ElementTree.SubElement(case, outcome or "system-out", message).text = "\n".join(lines)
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
        yield _Test("fields", row.name, outcome, [figures, *field_details(result, row)])
    for each in result.rulings:
        group = "budgets" if isinstance(each.detail, Budget) else "gate"
        yield _Test(group, each.name, "failure" if each.level == "failed" else None, [each.message])
    if result.base:
        changes = [f"{each.what}: {each.old} -> {each.new}" for each in result.base.weakenings]
        changes += [f"id: {result.base.id}"] if result.base.id else []
        yield _Test("gate", "not weakened", "failure" if result.is_weakened else None, changes)
