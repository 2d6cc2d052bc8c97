"""The pull request comment and job summary."""

import re
from functools import partial
from urllib.parse import quote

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
_OWN_CODE = re.compile(r"(\(?)`([^`\n]+)`|(\S+)")


def render_markdown(result: Result, report_url: str = "", artifact: Artifact | None = None) -> str:
    result = published(result)
    environment = templates()
    mask = EmailMask(result.mask_emails)

    def code(text: object, most: int = 300, in_table: bool = False) -> str:
        return code_span(mask(str(text)), most, in_table)

    environment.filters["code"] = code
    environment.filters["cell"] = lambda text, most=200: code(text, most, in_table=True)
    environment.filters["prose"] = lambda text: prose(mask(str(text)))
    rows = field_rows(result)
    is_whole = result.verdict != "pass" and len(rows) <= _ROWS_AT_A_GLANCE
    render = partial(
        environment.get_template("comment.md.j2").render,
        result=result,
        artifact=artifact,
        report_url=quote(report_url, safe=":/?#&=%"),
        rows=[row for row in rows if is_whole or row.has_moved],
        unchanged=[row for row in rows if not (is_whole or row.has_moved)],
        failures={name: failures(result, name) for name in at_issue(result)},
        worded=lambda group: group.worded(partial(code, most=80)),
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
        if word and _HARMLESS.fullmatch(word) and ":" not in word[:-1]:
            return word
        return bracket + code_span(word or code)

    pieces = [piece(found) for found in _OWN_CODE.finditer(sentence[:1500])]
    text = re.sub(r"(?<=`) (?=[.,;:)]+(?: |$))", "", " ".join(pieces))
    return re.sub(
        r"^(\d+(?=[.)](?: |$))|(?=[-=]))", r"\1\\", text
    )  # it must not start a list or a rule
