"""Keeping users' and models' text from becoming markup or commands."""

import re

from gate.core.values import shorten

# Controls, line separators and the marks that reorder text on screen.
_INVISIBLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
_BACKTICKS = re.compile("`+")
_LONG_RUN = re.compile("`{21,}")
_LOCAL_PART = r"[\w.%+'-]"
_EMAIL = re.compile(rf"(?<!{_LOCAL_PART})({_LOCAL_PART}+)@([\w-]+(?:\.[\w-]+)*)")
_CODE_OR_WORD = re.compile(r"(\(?)`([^`\n]+)`|(\S+)")
# Words and punctuation that cannot open a tag, link, mention, reference, emoji or formula.
_HARMLESS = re.compile(r"(?!.*(?:www\.|\bGH-\d|[0-9a-f]{7}))[A-Za-z0-9%,.;:()'\"=?-]+", re.I)
_RATIO = re.compile(r"[\d.]{1,6}/\d{1,6}")
_SPACE_AFTER_CODE = re.compile(r"(?<=`) (?=[.,;:)]+(?: |$))")
_START_OF_LIST_OR_RULE = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-=]))")


def one_line(text: str) -> str:
    """Text that is safe on a line of a terminal or an Actions log, if it does not start it."""
    text = re.sub(r"\r\n|[\r\n]", " ⏎ ", text).replace("\t", " ")
    text = _INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return text.replace("##[", "##\u200b[")  # the runner obeys this form anywhere in a line


def code_span(text: str, most: int = 300, in_table: bool = False) -> str:
    """Text as Markdown code, where GitHub leaves mentions, links, references and maths alone."""
    text = shorten(one_line(text), most)
    if not text.strip():
        text = f'"{text}"'
    text = _LONG_RUN.sub("`" * 20 + "…", text)  # GitHub's parser gives up on very long fences
    fence = "`" * (max(map(len, _BACKTICKS.findall(text)), default=0) + 1)
    pad = " " if text[0] in "` " or text[-1] in "` " else ""
    span = f"{fence}{pad}{text}{pad}{fence}"
    return span.replace("|", "\\|") if in_table else span


def prose(sentence: str) -> str:
    """One of Fieldgate's sentences as Markdown. It may quote anything, so odd words become code."""
    text = " ".join(map(_escape_word, _CODE_OR_WORD.finditer(sentence[:1500])))
    text = _SPACE_AFTER_CODE.sub("", text)
    return _START_OF_LIST_OR_RULE.sub(r"\1\\", text)


def _escape_word(match: re.Match[str]) -> str:
    bracket, code, word = match.groups("")
    if code:
        return bracket + code_span(code)
    if (_HARMLESS.fullmatch(word) and ":" not in word[:-1]) or _RATIO.fullmatch(word):
        return word
    stem = word.rstrip(".,;:") or word
    return code_span(stem) + word[len(stem) :]


class EmailMask:
    """Hides addresses, and numbers the distinct ones so that a mismatch still shows.

    A number, unlike a hash, cannot be used to confirm a guessed address.
    """

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._numbers: dict[str, int] = {}

    def __call__(self, text: str) -> str:
        return _EMAIL.sub(self._mask, text) if self._enabled and "@" in text else text

    def _mask(self, match: re.Match[str]) -> str:
        number = self._numbers.setdefault(match[0], len(self._numbers) + 1)
        return f"{match[1][0]}***@{match[2][0]}***({number})"


class MarkdownEscaper:
    """Escapes the text of one Markdown report, and masks its addresses if asked to."""

    def __init__(self, mask_emails: bool) -> None:
        self._mask = EmailMask(mask_emails)

    def code(self, text: str, most: int = 300) -> str:
        return code_span(self._mask(text), most)

    def cell(self, text: str, most: int = 200) -> str:
        return code_span(self._mask(text), most, in_table=True)

    def prose(self, sentence: str) -> str:
        return prose(self._mask(sentence))
