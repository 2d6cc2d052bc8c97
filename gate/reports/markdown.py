"""The pull request comment and job summary."""

import re
from functools import partial
from urllib.parse import quote

from jinja2 import pass_context
from jinja2.runtime import Context

from gate.core.result import Result
from gate.reports.escape import EmailMask, code_span
from gate.reports.private import published
from gate.reports.templating import templates
from gate.reports.view.cases import Artifact, at_issue, failures
from gate.reports.view.figures import field_rows

# GitHub takes 65,536 characters; the rest is for the comment's hidden lines.
MAX_LENGTH = 60_000
_SHORT = 10_000
# (cases for each cause, entries in every other list, length), tried until the text fits.
_BUDGETS = (
    (3, 500, _SHORT), (2, 500, _SHORT), (1, 500, MAX_LENGTH), (1, 50, MAX_LENGTH),
    (0, 20, MAX_LENGTH), (0, 3, MAX_LENGTH),
)  # fmt: skip
_ROWS_AT_A_GLANCE = 8
# Words and punctuation that cannot open a tag, link, mention, reference, emoji or formula.
_HARMLESS = re.compile(r"(?!.*(?:www\.|\bGH-\d|[0-9a-f]{7}))[A-Za-z0-9%,.;:()'\"=?-]+", re.I)
_RATIO = re.compile(r"[\d.]{1,6}/\d{1,6}")
_OWN_CODE = re.compile(r"(\(?)`([^`\n]+)`|(\S+)")
_SPACE_AFTER_CODE = re.compile(r"(?<=`) (?=[.,;:)]+(?: |$))")
_START_OF_LIST_OR_RULE = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-=]))")


def render_markdown(result: Result, report_url: str = "", artifact: Artifact | None = None) -> str:
    result = published(result)
    mask = EmailMask(result.mask_emails)
    rows = field_rows(result)
    is_whole = result.verdict != "pass" and len(rows) <= _ROWS_AT_A_GLANCE
    render = partial(
        _TEMPLATES.get_template("comment.md.j2").render,
        result=result,
        mask=mask,
        artifact=artifact,
        report_url=quote(report_url, safe=":/?#&=%"),
        rows=[row for row in rows if is_whole or row.has_moved],
        unchanged=[row for row in rows if not (is_whole or row.has_moved)],
        failures={name: failures(result, name) for name in at_issue(result)},
        worded=lambda group: group.worded(lambda name: code_span(mask(name), 80)),
    )
    for most_cases, most, length in _BUDGETS:
        mask.numbers.clear()
        if len(text := render(most_cases=most_cases, most=most)) <= length:
            break
    return text


def prose(sentence: str) -> str:
    """One of Fieldgate's sentences, which may quote anything: doubtful words become code."""

    def piece(found: re.Match[str]) -> str:
        bracket, code, word = found.groups("")
        if code:
            return bracket + code_span(code)
        if (_HARMLESS.fullmatch(word) and ":" not in word[:-1]) or _RATIO.fullmatch(word):
            return word
        stem = word.rstrip(".,;:") or word
        return code_span(stem) + word[len(stem) :]

    text = " ".join(map(piece, _OWN_CODE.finditer(sentence[:1500])))
    text = _SPACE_AFTER_CODE.sub("", text)
    return _START_OF_LIST_OR_RULE.sub(r"\1\\", text)


@pass_context
def _code(context: Context, text: object, most: int = 300) -> str:
    return code_span(context["mask"](str(text)), most)


@pass_context
def _cell(context: Context, text: object, most: int = 200) -> str:
    return code_span(context["mask"](str(text)), most, in_table=True)


@pass_context
def _prose(context: Context, text: object) -> str:
    return prose(context["mask"](str(text)))


_TEMPLATES = templates(code=_code, cell=_cell, prose=_prose)
