"""The report for a terminal or a log."""

from collections.abc import Container, Sequence

from gate.core.errors import count, short_list
from gate.core.result import Result
from gate.core.values import percent, shorten
from gate.reports.escape import EmailMask, one_line
from gate.reports.view.cases import (
    CaseRow,
    accepting_commands,
    accepting_option,
    case_rows,
    commands,
    failures,
    recording_command,
    to_fix,
)
from gate.reports.view.figures import STATUS_WORDS, FieldRow, collapses, field_rows, headline
from gate.reports.view.remarks import drift_lines, field_lines, notes, suspect_labels

_MOST_CASES = 10
_MOST_CAUSES = 3
_ASCII = str.maketrans("\N{EN DASH}\N{MINUS SIGN}", "--")


def render_terminal(result: Result, mask_emails: bool = False) -> str:
    lines = [headline(result), *filter(None, [result.untested]), *drift_lines(result)]
    lines += [f"error: {problem}" for problem in result.errors]
    if rows := field_rows(result):
        cells = [
            (r.name, r.baseline, f"{r.now} ({r.counts})", r.change + r.interval, r.moves,
             STATUS_WORDS[r.field.status])
            for r in rows
        ]  # fmt: skip
        head = ("Field", "Baseline", "Now", "Change", "Broke / fixed", "")
        lines += ["", *table([head, *cells], left=(0, 5))]
    for row in rows:
        if details := field_details(result, row):
            lines += ["", *details]
    if result.rulings:
        lines += ["", *(each.message for each in result.rulings)]
    if result.base and (weakenings := result.base.weakenings):
        lead = "accepted, as by" if result.base.accepted else "to accept them, add"
        state = f"{lead} {accepting_option(result.base)}"
        lines += ["", f"Changes that weaken the base's gate ({state}):"]
        lines += [f"  - {w.what}: {w.old} -> {w.new}" for w in weakenings[:_MOST_CASES]]
        lines += _left_out(len(weakenings))
    remarks = [f"warning: {text}" for text in result.warnings]
    remarks += [f"note: {text}" for text in (*notes(result), *suspect_labels(result))]
    for block in (remarks, _ways_out(result), command_lines(result)):
        lines += ["", *block] if block else []
    return as_lines(lines, mask_emails)


def command_lines(result: Result) -> list[str]:
    if result.verdict == "pass":
        return []
    return [f"{lead.capitalize()}: {command}" for lead, command in commands(result)]


def _ways_out(result: Result) -> list[str]:
    """What to run if a failure is no mistake of the system's."""
    lines = []
    if accepting := accepting_commands(result, None):
        lines.append("If an answer is right, accept it. Name only the cases that you have read:")
        lines += [f"  {command}" for command in accepting]
    if recording := recording_command(result):
        lines.append(f"If the drop is intended: {recording}")
    return lines


def as_lines(lines: Sequence[str], mask_emails: bool = False) -> str:
    mask = EmailMask(mask_emails)
    safe = (one_line(mask(line)).rstrip() for line in lines)
    # The Actions runner reads a line that starts with `::` as a command.
    return "".join(f">{line}\n" if line.lstrip().startswith("::") else f"{line}\n" for line in safe)


def table(rows: Sequence[Sequence[str]], left: Container[int] = (0,)) -> list[str]:
    rows = [[cell.translate(_ASCII) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(widths[n]) if n in left else cell.rjust(widths[n])
            for n, cell in enumerate(row)
        )
        for row in rows
    ]


def field_details(result: Result, row: FieldRow) -> list[str]:
    name, field = row.name, row.field
    lines = [f"{name}: {line}" for line in field_lines(result, field)]
    lines += [
        f"{name}: in {count(len(group.ids), 'case')}, {group.worded(_quoted)}"
        for group in failures(result, name).groups[:_MOST_CAUSES]
    ]
    for each in collapses(field):
        fall = f"from {percent(each.before or 0)} to {percent(each.now)}"
        lines.append(
            f"{name}: the {each.kind} {each.name} fell {fall} on {count(each.total, 'case')}"
        )
    kind, ids = to_fix(result, name)
    if ids:
        lines.append(f"{name}: {count(len(ids), f'{kind} case')}")
        for case in case_rows(result, name, ids[:_MOST_CASES]):
            lines += _case_lines(case, is_text=bool(field.faults or field.lengths))
        lines += _left_out(len(ids))
    if field.flaky:
        lines.append(
            f"{name}: {count(len(field.flaky), 'flaky case')}: "
            f"{short_list(field.flaky, _MOST_CASES)}"
        )
    if field.suggested_baseline is not None:
        lines.append(
            f"{name}: well above its baseline. Raise it to {percent(field.accuracy)} with "
            "`gate baseline`."
        )
    return lines


def _case_lines(case: CaseRow, is_text: bool) -> list[str]:
    """Why a case fails. The reason for free text does not quote the answer, so that is added."""
    label = f"{case.id} (critical)" if case.critical else case.id
    lines = [f"  - {f'{label} {case.tally}'.strip()}: {shorten(case.reason, 400)}"]
    if is_text:
        lines.append(f"    got: {shorten(case.got, 1000)}")
    if case.was is not None and (is_text or case.was != case.wanted):
        lines.append(f"    was: {shorten(case.was, 400)}")
    return lines


def _quoted(name: str) -> str:
    return f"`{shorten(name, 80)}`"


def _left_out(total: int) -> list[str]:
    return [f"  and {total - _MOST_CASES} more, which --json lists"] if total > _MOST_CASES else []
