"""The pull request comment and job summary."""

import re
from collections.abc import Iterator, Sequence, Sized
from typing import NamedTuple
from urllib.parse import quote

from gate.core.errors import Problem, count
from gate.core.result import FieldResult, Result, Status
from gate.core.values import percent
from gate.reports.escape import MarkdownEscaper
from gate.reports.private import published
from gate.reports.templating import TEMPLATES
from gate.reports.view import advice, cases, figures, remarks
from gate.reports.view.advice import Artifact
from gate.reports.view.cases import CaseRow, Failures, Group
from gate.reports.view.figures import FieldRow


class _Budget(NamedTuple):
    """How much a comment shows, and how long it may then be."""

    cases: int  # for each cause
    entries: int  # in every other list
    characters: int


# GitHub takes 65,536 characters; the rest is for the comment's hidden lines.
_LONGEST = 60_000
_SHORT = 10_000
# Tried in turn, until the text fits.
_BUDGETS = (
    _Budget(3, 500, _SHORT),
    _Budget(2, 500, _SHORT),
    _Budget(1, 500, _LONGEST),
    _Budget(1, 50, _LONGEST),
    _Budget(0, 20, _LONGEST),
    _Budget(0, 3, _LONGEST),
)
_ROWS_AT_A_GLANCE = 8
_MOST_FIELDS_EXPLAINED = 5
_LONGEST_NAME = 80
_LONGEST_COMMAND = 2000
_STATUS_MARKS: dict[Status, str] = {
    "regressed": "❌ regressed",
    "unsure": "👀 needs a look",
    "noise": "〰️ within noise",
    "drift": "〰️ drift",
    "improved": "✅ improved",
    "ok": "✅",
}


def render_markdown(result: Result, report_url: str = "", artifact: Artifact | None = None) -> str:
    """The fullest comment that GitHub would take, without the text of private cases."""
    result = published(result)
    failures = {name: cases.failures(result, name) for name in cases.fields_to_explain(result)}
    for budget in _BUDGETS:
        text = _Comment(result, failures, budget, report_url, artifact).render()
        if len(text) <= budget.characters:
            break
    return text


class _Details(NamedTuple):
    """A field's failing cases, folded away."""

    heading: str
    summary: str
    paragraphs: list[str]


class _Comment:
    """The parts of comment.md.j2, as Markdown in which users' and models' text is escaped."""

    def __init__(
        self,
        result: Result,
        failures: dict[str, Failures],
        budget: _Budget,
        report_url: str,
        artifact: Artifact | None,
    ) -> None:
        self._result, self._failures, self._budget = result, failures, budget
        self._report_url, self._artifact = report_url, artifact
        escaper = MarkdownEscaper(result.mask_emails)
        self._code, self._cell, self._prose = escaper.code, escaper.cell, escaper.prose
        self.rows = figures.field_rows(result)
        self._unchanged: list[FieldRow] = []
        if result.verdict == "pass" or len(self.rows) > _ROWS_AT_A_GLANCE:
            self._unchanged = [row for row in self.rows if not figures.has_moved(row.field)]
            self.rows = [row for row in self.rows if figures.has_moved(row.field)]
        self._explained = [row.name for row in self.rows if row.name in failures]

    def render(self) -> str:
        text = TEMPLATES.get_template("comment.md.j2").render(
            comment=self,
            result=self._result,
            most=self._budget.entries,
            code=self._code,
            cell=self._cell,
            prose=self._prose,
            left_out=_left_out,
        )
        return re.sub(r"\n{3,}", "\n\n", text)

    # The verdict

    def heading(self) -> str:
        result = self._result
        regressed, unsure = result.regressed_fields, result.unsure_fields
        if result.verdict == "error":
            return "⚠️ Could not judge"
        if result.is_weakened:
            also = f", and {count(len(regressed), 'field')} regressed" if regressed else ""
            return f"❌ This change weakens the gate{also}"
        if len(regressed) == 1:
            return self._heading_of_one_regression(self.rows[0])  # the worst row is the first
        if regressed:
            return f"❌ {self._names(regressed)} regressed"
        if result.needs_a_look:
            return f"👀 {self._names(unsure)} {'needs' if len(unsure) == 1 else 'need'} a look"
        if result.verdict == "regression":
            title, names = next(iter(figures.failed_rules(result).items()))
            return f"❌ {self._prose(title.capitalize())}: {self._names(names)}"
        return "⚪ This change was not tested" if result.untested else "✅ No field regressed"

    def _heading_of_one_regression(self, row: FieldRow) -> str:
        heading = f"❌ {self._code(row.name)} regressed"
        if critical := row.field.critical_failures:
            return f"{heading}: {count(len(critical), 'critical case')} failed"
        if (row.field.change or 0) < 0:
            return f"{heading}: {row.baseline} → {row.now}"
        return heading

    def problem(self, problem: Problem) -> str:
        if not problem.file:
            return self._prose(problem.message)
        place = f"{problem.file}:{problem.line}" if problem.line else problem.file
        return f"{self._code(place)} {self._prose(problem.message)}"

    def field_row(self, row: FieldRow) -> str:
        mark = _STATUS_MARKS[row.field.status]
        return _table_row([self._cell(row.name), *row.figures, mark])

    def other_fields(self) -> str:
        """The fields that the table leaves out, on one line."""
        if not self._unchanged:
            return ""
        shown = [f"{self._name(r.name)} {r.now} ({r.counts})" for r in self._unchanged[:12]]
        lead = "Other fields: " if self.rows else ""
        return lead + " · ".join(shown) + _and_more(self._unchanged, shown)

    # What happened to each field

    def field_summaries(self) -> Iterator[str]:
        """A paragraph for each field about which there is something to say."""
        left_out = set(self._explained[_MOST_FIELDS_EXPLAINED:])
        for row in [*self.rows, *self._unchanged][: self._budget.entries]:
            if row.name not in left_out:
                yield self._field_summary(row.name, row.field)

    def _field_summary(self, name: str, field: FieldResult) -> str:
        failures = self._failures.get(name)
        sentences = self._status_sentences(field, is_explained=failures is not None)
        collapses = figures.collapses(field, most=2)
        if not (failures or sentences or collapses):
            return ""
        lines = [" ".join([f"**{self._code(name)}**:", *sentences])]
        if field.status == "unsure":
            lines += self._cases_to_read(name, field.newly_failing or field.flaky)
        elif failures:
            lines += self._causes(name, failures)
        lines += [
            f"- The {row.kind} {self._name(row.name)} fell from {percent(row.before or 0)} to "
            f"{percent(row.now)} on {count(row.total, 'case')}."
            for row in collapses
        ]
        return "\n".join(lines)

    def _status_sentences(self, field: FieldResult, is_explained: bool) -> list[str]:
        lines = remarks.status_lines(field)[: self._budget.entries]
        if not is_explained:
            lines += remarks.broken_lines(field)
        # The first follows a colon, so it takes no capital.
        sentences = [f"{line}." for line in lines[:1]] + list(map(remarks.sentence, lines[1:]))
        sentences = list(map(self._prose, sentences))
        if field.suggested_baseline is not None:
            sentences.append(
                f"Well above its baseline. Raise it to {percent(field.accuracy)} with "
                "`gate baseline`, so that the gain is guarded."
            )
        return sentences

    def _cases_to_read(self, name: str, ids: list[str]) -> Iterator[str]:
        """A list of the answers that need a look, at length."""
        result = self._result
        shown = []
        if self._budget.cases and not result.private:
            shown = cases.case_rows(result, name, ids[: min(self._budget.entries, 20)])
        for case in shown:
            yield f"- {self._name(case.id)}"
            yield f"  - Now: {self._code(case.got, 4000)}"
            if case.was is not None:
                yield f"  - Was: {self._code(case.was, 1000)}"
            yield f"  - Input: {self._code(case.input, 1000)}"
            yield f"  - Why it fails: {self._code(case.reason, 600)}"
        if unseen := ids[len(shown) :]:
            line = f"- Not shown here: {self._names(unseen, 20)}."
            if result.private:
                line += " The cases are private, so read them on your own machine."
            yield line

    def _causes(self, name: str, failures: Failures) -> Iterator[str]:
        """A list of what a field's failures have in common."""
        total = len(failures.ids)
        if failures.groups:
            largest, *others = failures.groups[:3]
            share = f"{len(largest.ids)} of {failures.counted(total)}"
            if len(largest.ids) * 2 > total:
                yield f"- **Likely cause:** {self._cause(largest)}, in {share}."
            else:
                yield f"- **No one cause.** In {share}, {self._cause(largest)}."
            for group in others:
                yield f"- In {len(group.ids)} more, {self._cause(group)}."
        if usual := cases.usual_answer(self._result, name, failures):
            answer, times = usual
            yield f"- One answer, {self._name(answer)}, is given in {times} of the {total}."
        pattern = self._result.fields[name].pattern
        if pattern and pattern.tag is not None:
            is_all = pattern.tagged == pattern.cases
            share = "All" if is_all else f"{pattern.tagged} of {pattern.cases}"
            yield f"- {share} are tagged {self._name(pattern.tag)}."

    # What to do

    def next_steps(self) -> str:
        result = self._result
        steps = []
        if self._report_url:
            steps.append(f"[Open the full report]({quote(self._report_url, safe=':/?#&=%')})")
        if command := advice.try_command(result):
            lead = "look closer with" if steps else "Look closer with"
            steps.append(f"{lead} {self._command(command)}")
        sentences = [f"{', or '.join(steps)}."] if steps else []
        if command := advice.baseline_command(result):
            then = ", then accept what the next report lists with the label `gate:accept`"
            sentences.append(
                f"If the drop is intended, run {self._command(command)} and commit the files it "
                f"writes{then if result.base else ''}."
            )
        if sentences and result.verdict != "pass":
            sentences.insert(0, "**Next:**")
        return " ".join(sentences)

    def how_to_accept(self) -> str:
        """The commands that accept right answers. The tightest budget has no room for them."""
        commands = advice.accept_commands(self._result, self._artifact)
        if not commands or self._budget == _BUDGETS[-1]:
            return ""
        lead = (
            "If an answer is right, accept it and commit. Name only the cases that you have read:"
        )
        lines = [lead, *(f"- {self._command(command)}" for command in commands)]
        if self._result.private:
            lines += ["", advice.DO_NOT_COMMIT]
        return "\n".join(lines)

    # The failing cases

    def failure_details(self) -> Iterator[_Details]:
        """Those of the first fields. The cases that need a look are in their field's summary."""
        for name in self._explained[:_MOST_FIELDS_EXPLAINED]:
            if self._failures[name].ids and self._result.fields[name].status != "unsure":
                yield self._details(name, self._failures[name])

    def _details(self, name: str, failures: Failures) -> _Details:
        heading = f"#### {self._code(name)}" if len(self._failures) > 1 else ""
        groups = failures.groups[:5]
        summary = failures.counted(len(failures.ids)) + (", by cause" if groups else "")
        paragraphs = []
        if failures.kind == "flaky":
            paragraphs.append("A flaky case passes in some runs and fails in others.")
        for line in remarks.detail_lines(self._result, self._result.fields[name]):
            paragraphs.append(self._prose(remarks.sentence(line)))
        for group in groups:
            paragraphs.append(f"**{count(len(group.ids), 'case')}:** {self._cause(group)}")
            paragraphs.append(self._examples(name, group.ids))
        if others := failures.outside(groups):
            total = count(len(others), "case")
            paragraphs.append(f"**{total}:** other failures" if groups else f"**{total}**")
            paragraphs.append(self._examples(name, others))
        if any(len(ids) > self._budget.cases for ids in (others, *(g.ids for g in groups))):
            paragraphs.append("The rest are left out; the HTML report has every case.")
        return _Details(heading, summary, paragraphs)

    def _examples(self, name: str, ids: list[str]) -> str:
        """A table of the first of these cases, without the columns that would be empty."""
        shown = cases.case_rows(self._result, name, ids[: self._budget.cases])
        if not shown:
            return ""
        has_was = any(case.was is not None for case in shown)
        has_why = any(case.why for case in shown)
        head = ["Case", "Input", "Wanted"]
        head += ["Was", "Now"] if has_was else ["Got"]
        if has_why:
            head.append("Why")
        lines = [_table_row(head), "|" + "---|" * len(head)]
        for case in shown:
            cells = [self._id_cell(case), self._cell(case.input, 120), self._cell(case.wanted, 160)]
            if has_was:
                cells.append(self._was_cell(case))
            cells.append(self._cell(case.got, 160))
            if has_why:
                cells.append(self._cell(case.why, 420) if case.why else "")
            lines.append(_table_row(cells))
        return "\n".join(lines)

    def _id_cell(self, case: CaseRow) -> str:
        critical = " **critical**" if case.critical else ""
        return f"{self._cell(case.id, _LONGEST_NAME)}{critical} {case.tally}".rstrip()

    def _was_cell(self, case: CaseRow) -> str:
        if case.was is None:
            return ""
        return "as wanted" if case.was == case.wanted else self._cell(case.was, 160)

    def fields_left_out(self) -> str:
        return _left_out(self._explained, "field", _MOST_FIELDS_EXPLAINED)

    # The small print

    def notes(self) -> list[str]:
        """The notes, which the template shortens and escapes."""
        notes = remarks.notes(self._result)
        if self._result.regressed_fields:
            notes += remarks.suspect_labels(self._result)
        return notes

    def footer(self) -> Iterator[str]:
        result = self._result
        yield "Fieldgate"
        if result.commit:
            yield f"commit {self._code(result.commit[:7])}"
        if result.eval_set_sha256:
            yield f"eval set {self._code(result.eval_set_sha256[:8])}"
            repeats = f" \N{MULTIPLICATION SIGN} {result.repeats} repeats"
            yield count(result.case_count, "case") + (repeats if result.repeats > 1 else "")
        if result.verdict != "pass":
            yield f"reproduce with {self._command(result.command)}"

    # Users' text as code

    def _name(self, name: str) -> str:
        return self._code(name, _LONGEST_NAME)

    def _names(self, names: Sequence[str], most: int = 5) -> str:
        shown = list(map(self._name, names[:most]))
        return ", ".join(shown) + _and_more(names, shown)

    def _cause(self, group: Group) -> str:
        return group.describe(self._name)

    def _command(self, command: str) -> str:
        return self._code(command, _LONGEST_COMMAND)


def _table_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _and_more(entries: Sized, shown: Sized) -> str:
    return f" and {len(entries) - len(shown)} more" if len(entries) > len(shown) else ""


def _left_out(entries: Sized, noun: str, most: int) -> str:
    """A sentence on the entries after the first `most`. Empty if there are none."""
    if len(entries) <= most:
        return ""
    rest = count(len(entries) - most, f"more {noun}")
    return f"{rest} left out for space; the JSON result has them all."
