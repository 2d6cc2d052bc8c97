"""Reading past a model's reasoning: the text that follows it, and the JSON that is outside it.

- Reasoning is what is inside a tag such as `<think>`, and all that precedes a closing tag with no
  opening one. Reasoning that starts a line and is never closed runs to the end. A tag inside a JSON
  string is only text.
- In the harmony format of gpt-oss, the answer is in the `final` channel, or else in a tool call.
"""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gate.core.strict_json import parse_json
from gate.core.values import MISSING

_NAME = r"(?:\w+:)?(?:think|thinking|thought|thoughts|reasoning|reflection|scratchpad)"
# A special token is never prose, so it counts wherever it stands. The channels are those of the
# harmony format, whose tokens some servers strip, leaving `analysis…assistantfinal…`.
_TOKEN = r"<\|(?:begin_of_thought|start_thinking|inner_prefix)\|>|<\|channel>thought|◁think▷"
_CLOSING = r"<\|(?:end_of_thought|end_thinking|inner_suffix)\|>|<channel\|>|◁/think▷"
_CHANNEL = (
    r"<\|channel\|>\s*+\w++(?:[\w .=-]|<\|constrain\|>)*+"
    r"|(?-i:\Aanalysis(?=[A-Z])|assistant(?:analysis|final|commentary(?: to=)?))"
)
_TAG = (
    rf"(?P<opening><{_NAME}>|\[THINK\]|(?P<token>{_TOKEN}))"
    rf"|(?P<closing></{_NAME}>|\[/THINK\]|{_CLOSING})|(?P<channel>{_CHANNEL})"
)
_TAGS = re.compile(_TAG, re.IGNORECASE)
_FINAL = re.compile(r"(?:<\|channel\|>\s*|assistant)final", re.IGNORECASE)
_TOOL_CALL = re.compile(r"commentary.*(?:to=|json)", re.IGNORECASE)
_OPENING = r"""\{(?=\s*+(?:["'}]|\w++\s*+:|/[/*]|$))|\[(?=\s*+[{\["])"""
_START = re.compile(rf"{_TAG}|(?P<fence>```[\w-]*+\s*+)(?=[{{\[])|{_OPENING}", re.I)
_INSIDE = re.compile(rf'"(?:[^"\\\n]|\\.)*+"?|(?P<stop>```|{_TAG})|[][{{}}]', re.IGNORECASE)
_AROUND_ANSWER = re.compile(
    r"\A\s*(?:<\|(?:message|START_RESPONSE)\|>|<answer>)"
    r"|(?:<\|(?:return|end|im_end|eot_id|END_RESPONSE)\|>|</answer>)\s*\Z"
)


class Snippet(NamedTuple):
    """An object or a list that is written inside a longer text."""

    value: Any  # MISSING if it only looks like JSON
    stands_out: bool  # it is fenced, or is where the reply was cut off


def json_or_missing(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError:
        return MISSING


def text_after_reasoning(text: str) -> str:
    """The rest of the text, without the tokens around an answer. Empty if reasoning never ends."""
    start, is_open, in_analysis = 0, False, False
    for tag in _TAGS.finditer(text):
        if channel := tag["channel"]:
            is_open = in_analysis = not _FINAL.match(channel)
            start = tag.end()
        elif tag["closing"] and not in_analysis:
            start, is_open = tag.end(), False
        elif tag["token"] or text[start : tag.start()].isspace() or start == tag.start():
            is_open = True
    return "" if is_open else _AROUND_ANSWER.sub("", text[start:])


def json_outside_reasoning(text: str) -> list[Snippet]:
    """The objects and lists in the text, in order, except for those in its reasoning."""
    # Tags and JSON are read in one pass, so that a tag or a fence in a JSON string is only text.
    scan, position = _Scan(), 0
    while start := _START.search(text, position):
        position = start.end()
        if start["channel"]:
            scan.enter_channel(start["channel"])
        elif start["closing"]:
            scan.close_reasoning()
        elif start["opening"]:
            scan.open_reasoning(start)
        else:
            position = scan.read_json(start)
    scan.drop_unclosed_reasoning()
    return scan.snippets


@dataclass
class _Scan:
    """The state of a pass over a text. Snippets are dropped once they prove to be reasoning."""

    snippets: list[Snippet] = field(default_factory=list)
    before_reasoning: int | None = None  # how many snippets precede the reasoning that is open
    runs_to_end: bool = False  # whether that reasoning counts even if it is never closed
    in_analysis: bool = False
    in_final: bool = False
    up_to_last_final: int = 0  # how many snippets there were when a final channel last ended

    def enter_channel(self, channel: str) -> None:
        self.drop_unclosed_reasoning()
        if self.in_final:
            self.up_to_last_final = len(self.snippets)
        self.in_final = bool(_FINAL.match(channel))
        if self.in_final:
            del self.snippets[self.up_to_last_final :]
        self.in_analysis = not (self.in_final or _TOOL_CALL.search(channel))
        self.runs_to_end = self.in_analysis
        self.before_reasoning = len(self.snippets) if self.in_analysis else None

    def open_reasoning(self, tag: re.Match[str]) -> None:
        if self.before_reasoning is not None:
            return
        self.before_reasoning = len(self.snippets)
        # In the middle of a line and never closed, a tag is only being mentioned.
        line = tag.string[: tag.start()].rpartition("\n")[2].strip("\ufeff \t")
        self.runs_to_end = bool(tag["token"]) or not line

    def close_reasoning(self) -> None:
        if self.in_analysis:  # only another channel ends it
            return
        # There may be no opening tag, since some servers put it in the prompt.
        del self.snippets[self.before_reasoning or 0 :]
        self.before_reasoning = None
        self.runs_to_end = False

    def drop_unclosed_reasoning(self) -> None:
        if self.runs_to_end:
            del self.snippets[self.before_reasoning :]

    def read_json(self, start: re.Match[str]) -> int:
        """Keep the snippet that starts at this bracket or fence, and return where it ends."""
        text = start.string
        begin = start.end() if start["fence"] else start.start()
        end, is_cut_off = _extent(text, begin)
        value = json_or_missing(text[begin:end])
        if value is MISSING and (tag := _TAGS.search(text, begin + 1, end)):
            # An open quote in a draft can hide the tag that ends it.
            in_reasoning = self.before_reasoning is not None
            if in_reasoning or tag["channel"] or text.startswith("\n", tag.end()):
                end, is_cut_off = tag.start(), False
        if value is not MISSING or text[begin] == "{":
            self.snippets.append(Snippet(value, bool(start["fence"]) or is_cut_off))
        return end


def _extent(text: str, begin: int) -> tuple[int, bool]:
    """Where the bracket at `begin` closes, and whether the text ran out first."""
    depth = 0
    for token in _INSIDE.finditer(text, begin + 1):
        if token["stop"]:
            return token.start(), False
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth < 0:
            return token.end(), False
    return len(text), True
