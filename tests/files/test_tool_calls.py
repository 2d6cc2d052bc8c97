"""Tool calls as each provider writes them, in answers and in labels."""

import json

import pytest

from gate.core.cases import Place
from gate.normalize.replies import answer_at, structured
from gate.normalize.tool_calls import tool_calls

ORDER = {"order": 7}
CALL = {"name": "get", "arguments": ORDER}
OPENAI = {"id": "1", "type": "function", "function": CALL | {"arguments": json.dumps(ORDER)}}
WITH_ARGS = {"name": "get", "args": ORDER}
GEMINI = {"role": "model", "parts": [{"text": "Sure."}, {"functionCall": WITH_ARGS}]}
BEDROCK = {"role": "assistant", "content": [{"toolUse": {"name": "get", "input": ORDER}}]}
VERCEL = {"type": "tool-call", "toolName": "get", "input": ORDER}


@pytest.mark.parametrize(
    "reply",
    [
        {"candidates": [{"content": GEMINI}]},
        [{"role": "user", "parts": [{"text": "Where is 7?"}]}, GEMINI],
        {"output": {"message": BEDROCK}},
        {"text": "", "toolCalls": [VERCEL]},
        {"role": "assistant", "content": [VERCEL]},
        {"type": "ai", "data": {"tool_calls": [WITH_ARGS]}},
        {"parts": [{"part_kind": "tool-call", "tool_name": "get", "args": ORDER}]},
        {"name": "get", "parameters": ORDER},
        f"[TOOL_CALLS]{json.dumps([CALL])}",
    ],
)
def test_each_providers_call_is_read(reply):
    assert tool_calls(structured(reply)) == [CALL]


def test_calls_left_in_the_text_are_read_but_not_those_in_its_reasoning():
    other = CALL | {"name": "cancel"}
    text = "".join(f"<tool_call>{json.dumps(call)}</tool_call>" for call in (CALL, other))
    assert tool_calls(structured(f"<think>{json.dumps(other)}</think>{text}")) == [CALL, other]


@pytest.mark.parametrize("source", [(), ("--outputs", "out.jsonl")], ids=["labels", "outputs"])
@pytest.mark.parametrize(
    "label", [CALL, {"call": CALL}, [WITH_ARGS], {"tool_calls": [OPENAI]}, json.dumps([CALL])]
)
def test_a_label_may_be_written_in_any_form(repo, label, source):
    repo.rows("cases.jsonl", [{"id": 1, "input": "Where is 7?", "expected": label}])
    repo.rows("out.jsonl", [{"id": 1, "output": {"role": "assistant", "tool_calls": [OPENAI]}}])
    repo.gate("init", "cases.jsonl", *source).expect(0, "records, key: name, from: tool_calls")
    repo.baseline().expect(0, "100.0%")
    repo.edit("out.jsonl", "7", "8")
    repo.check().expect(1, "arguments: order: got 8, wanted 7")


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('Here they are: [{"text": "Ely"}, {"text": "Rye"}]', [{"text": "Ely"}, {"text": "Rye"}]),
        ('The tags are ["a", "b"].', ["a", "b"]),
        ('Either ["a"] or ["b"]', 'Either ["a"] or ["b"]'),
        ("<think>ham?</think>\n<answer>spam</answer>", "spam"),
        ("spam<|im_end|>", "spam"),
    ],
)
def test_a_bare_answer_is_found_among_what_surrounds_it(reply, answer):
    assert answer_at(Place("."), structured(reply)) == answer
