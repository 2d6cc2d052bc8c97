"""The report for a terminal or a log."""

from collections.abc import Container, Sequence

from gate.core.errors import count, short_list
from gate.core.result import Result
from gate.core.values import percent, shorten
from gate.formats.rows import DERIVED_ID
from gate.reports.escape import EmailMask, one_line
from gate.reports.private import WITHHELD
from gate.reports.view import advice, remarks
from gate.reports.view.cases import CaseRow, case_rows, failures, to_fix
from gate.reports.view.figures import STATUS_WORDS, FieldRow, collapses, field_rows, headline

_MOST_LISTED = 10
_MOST_CAUSES = 3
_ASCII = str.maketrans("\N{EN DASH}\N{MINUS SIGN}", "--")


def render_terminal(result: Result, mask_emails: bool = False) -> str:
    rows = field_rows(result)
    lines = paragraphs(
        _verdict_lines(result),
        _field_table(rows),
        *(field_details(result, row.name) for row in rows),
        [ruling.message for ruling in result.rulings],
        _weakening_lines(result),
        _remark_lines(result),
        _accepting_lines(result),
        command_lines(result),
    )
    return safe_text(lines, mask_emails)


def field_details(result: Result, name: str) -> list[str]:
    """Why a field has its status, and its first failing cases."""
    field = result.fields[name]
    lines = [f"{name}: {line}" for line in remarks.field_lines(result, field)]
    for group in failures(result, name).groups[:_MOST_CAUSES]:
        lines.append(f"{name}: in {count(len(group.ids), 'case')}, {group.describe(_quoted)}")
    for row in collapses(field, most=3):
        fall = f"from {percent(row.before or 0)} to {percent(row.now)}"
        lines.append(f"{name}: the {row.kind} {row.name} fell {fall} on {count(row.total, 'case')}")
    kind, ids = to_fix(result, name)
    if ids:
        lines.append(f"{name}: {count(len(ids), f'{kind} case')}")
        for case in case_rows(result, name, ids[:_MOST_LISTED]):
            lines += _case_lines(result, case, is_free_text=bool(field.faults or field.lengths))
        lines += _left_out(len(ids))
    if field.flaky:
        flaky = short_list([_with_line(result, case_id) for case_id in field.flaky], _MOST_LISTED)
        lines.append(f"{name}: {count(len(field.flaky), 'flaky case')}: {flaky}")
    if field.suggested_baseline is not None:
        lines.append(
            f"{name}: well above its baseline. Raise it to {percent(field.accuracy)} with "
            "`gate baseline`."
        )
    return lines


def command_lines(result: Result) -> list[str]:
    """The commands that show a failure again."""
    commands = advice.commands_to_investigate(result)
    return [f"{lead}: {command}" for lead, command in commands.items()]


def safe_text(lines: Sequence[str], mask_emails: bool = False) -> str:
    """Lines as text that neither a terminal nor the Actions runner would take for a command."""
    mask = EmailMask(mask_emails)
    safe = (one_line(mask(line)).rstrip() for line in lines)
    # The runner obeys a line that starts with `::`.
    return "".join(f">{line}\n" if line.lstrip().startswith("::") else f"{line}\n" for line in safe)


def paragraphs(*blocks: Sequence[str]) -> list[str]:
    """The lines of the blocks that have any, with a blank line between blocks."""
    return [line for block in blocks if block for line in ("", *block)][1:]


def table(rows: Sequence[Sequence[str]], left: Container[int] = (0,)) -> list[str]:
    """Rows in columns. Those whose numbers are in `left` are aligned left, and the others right."""
    rows = [[cell.translate(_ASCII) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(widths[n]) if n in left else cell.rjust(widths[n])
            for n, cell in enumerate(row)
        )
        for row in rows
    ]


def _verdict_lines(result: Result) -> list[str]:
    errors = [f"error: {problem}" for problem in result.errors]
    return [headline(result), *remarks.caveats(result), *errors]


def _field_table(rows: Sequence[FieldRow]) -> list[str]:
    if not rows:
        return []
    head = ("Field", "Baseline", "Now", "Change", "Broke / fixed", "")
    body = [(row.name, *row.figures, STATUS_WORDS[row.field.status]) for row in rows]
    return table([head, *body], left=(0, 5))


def _case_lines(result: Result, case: CaseRow, is_free_text: bool) -> list[str]:
    """Why a case fails. The reason for free text does not quote the answer, so that is added."""
    label = _with_line(result, case.id)
    if case.critical:
        label += " (critical)"
    if case.tally:
        label += f" {case.tally}"
    lines = [f"  - {label}: {shorten(case.reason, 400)}"]
    if DERIVED_ID.fullmatch(case.id) and case.input != WITHHELD:
        lines.append(f"    input: {shorten(case.input, 80)}")
    if is_free_text:
        lines.append(f"    got: {shorten(case.got, 1000)}")
    if case.was is not None and (is_free_text or case.was != case.wanted):
        lines.append(f"    was: {shorten(case.was, 400)}")
    return lines


def _with_line(result: Result, case_id: str) -> str:
    """A case's id, with its line if the id is derived and so cannot be found in the eval set."""
    line = result.runs.cases[case_id].line if DERIVED_ID.fullmatch(case_id) else None
    return f"{case_id} (line {line})" if line else case_id


def _weakening_lines(result: Result) -> list[str]:
    base = result.base
    if not (base and base.weakenings):
        return []
    lead = "accepted, as by" if base.accepted else "to accept them, add"
    return [
        f"Changes that weaken the base's gate ({lead} {advice.accept_option(base)}):",
        *(f"  - {each.what}: {each.old} -> {each.new}" for each in base.weakenings[:_MOST_LISTED]),
        *_left_out(len(base.weakenings)),
    ]


def _remark_lines(result: Result) -> list[str]:
    notes = [*remarks.notes(result), *remarks.suspect_labels(result)]
    return [f"warning: {text}" for text in result.warnings] + [f"note: {text}" for text in notes]


def _accepting_lines(result: Result) -> list[str]:
    """What to run if a failure is no mistake of the system's."""
    lines = []
    if commands := advice.accept_commands(result):
        lines.append("If an answer is right, accept it. Name only the cases that you have read:")
        lines += [f"  {command}" for command in commands]
        if result.private:
            lines.append(advice.DO_NOT_COMMIT)
    if command := advice.baseline_command(result):
        lines.append(f"If the drop is intended: {command}")
    return lines


def _quoted(name: str) -> str:
    return f"`{shorten(name, 80)}`"


def _left_out(total: int) -> list[str]:
    if total <= _MOST_LISTED:
        return []
    return [f"  and {total - _MOST_LISTED} more, which --json lists"]
