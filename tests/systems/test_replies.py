"""What providers send back: endings, errors, streams, token counts and the Responses API."""

import asyncio
import json

import pytest
from chat_server import PASS, api_error, chunk, completion, in_turn, response, said, stream
from server import Server

from gate.config.schema import System
from gate.core.errors import CallFailed, GateError
from gate.graders.registry import parse_grader
from gate.models.chat import Chat
from gate.models.tokens import usage_of, was_cut
from gate.normalize.completions import answer_of, failure_in, output_with_calls
from gate.normalize.streams import join_stream
from gate.runtime import http
from gate.runtime.endpoints import ChatModel, Limits
from gate.systems.stamps import Origin

YES = {"label": "yes"}
TEXT = json.dumps(YES)
CALL = {"type": "function_call", "call_id": "1", "name": "f", "arguments": TEXT}
ASIDE = said({"label": "no"}, phase="commentary")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(http, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(http, "WINDOW", 1)


def ask(server, **settings):
    async def once():
        model = ChatModel(base_url=server.url, model="m", **settings)
        chat = Chat(model, Limits(retries=1), http.Pace())
        try:
            return await chat.complete([{"role": "user", "content": "Hi"}])
        finally:
            await chat.close()

    return asyncio.run(once())


def body_of(reply):
    return join_stream(reply[1].decode()) if isinstance(reply[1], bytes) else reply[1]


def piece(arguments, name=None, **rest):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **rest}])


@pytest.mark.parametrize(
    "reply",
    [
        *(completion(YES, end) for end in ("stop", "STOP", "eos", "eos_token", "end_turn", None)),
        completion(None, "tool_calls", tool_calls=[{"custom": {"name": "f", "input": TEXT}}]),
        response({"type": "reasoning", "summary": []}, ASIDE, said(YES, phase="final_answer")),
        response(ASIDE, CALL),
        response({"type": "custom_tool_call", "name": "f", "input": TEXT}),
        stream(chunk(reasoning="Hm"), chunk(content=TEXT[:5]), chunk("stop", content=TEXT[5:])),
        stream(piece(TEXT[:5], "f", index=0, id="a"), piece(TEXT[5:], index=0), chunk("stop")),
        stream(chunk("tool_calls", tool_calls=[{"custom": {"name": "f", "input": TEXT}}])),
        stream({"type": "response.completed", "response": response(ASIDE, said(YES))[1]}),
        stream(
            {"type": "response.output_item.done", "item": said(YES)},
            {"type": "response.completed", "response": response()[1]},
        ),
    ],
)
def test_a_reply_that_ended_well_is_an_answer(reply):
    assert answer_of(body_of(reply)) == TEXT


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion(YES, "abort"), "abort"),
        (completion(YES, "repetition"), "repetition"),
        (completion(YES, "length"), "cut off"),
        (completion(None, "function_call_filter: MALFORMED_FUNCTION_CALL"), "MALFORMED"),
        (completion(None, "content_filter: PROHIBITED_CONTENT"), "content filter"),
        (completion(None, "tool_calls"), "neither"),
        (completion(None, None), "neither"),
        ((200, {"type": "message", "content": [], "stop_reason": "pause_turn"}), "pause_turn"),
        (response(said(YES), status="cancelled"), "cancelled"),
        (
            response(status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
            "cut off",
        ),
        (response(status="failed", error={"message": "It broke"}), "It broke"),
        (response(ASIDE), "neither"),
        ((200, {"choices": [{"finish_reason": "content_filter: OTHER"}]}), "content filter"),
        (response({"type": "message", "content": [{"refusal": "No."}]}), "refused"),
        (stream(chunk(content=TEXT), chunk("length"), chunk("stop")), "cut off"),
        (stream(chunk(refusal="No"), chunk("stop", refusal=".")), "refused"),
    ],
)
def test_any_other_ending_is_an_error(reply, cause):
    assert cause in failure_in(body_of(reply))
    assert cause in failure_in({"data": body_of(reply)}, "data.choices.0.message.content")
    with pytest.raises(CallFailed, match=cause):
        output_with_calls(body_of(reply))


def test_an_extractors_own_keys_are_no_ending():
    for output in ({"finish_reason": "abort"}, {"choices": ["a"]}, {"type": "message"}, "abort"):
        assert failure_in(output) is None
    assert answer_of(completion("")[1]) == ""


def test_a_completion_from_an_http_system_must_have_ended_well(repo):
    with Server(in_turn(completion(YES, "abort"))) as server:
        system = {"http": server.url, "output_path": "choices.0.message.content", "retries": 0}
        repo.simple(1, min=1, top={"system": system})
        repo.check(outputs=()).expect(2, "abort")


@pytest.mark.parametrize(
    "pieces",
    [
        [
            piece("", "f", index=0),
            piece("{", "g", index=1),
            piece(TEXT, index=0),
            piece("}", index=1),
        ],
        [piece(TEXT, "f", index=0, id=""), piece("{}", "g", index=0, id="")],
        [piece(TEXT[:5], "f", id="a"), piece(TEXT[5:], "f", id="a"), piece("{}", "g", id="b")],
    ],
)
def test_streamed_parallel_calls_stay_apart(pieces):
    output = output_with_calls(body_of(stream(*pieces, chunk("tool_calls"))))
    assert output["tool_calls"] == [{"name": "f", "arguments": YES}, {"name": "g", "arguments": {}}]


def test_a_stream_is_read_with_its_token_counts():
    usage = {"prompt_tokens": 3, "completion_tokens": 2}
    reply = stream(chunk(content="é\u2028"), chunk("stop", content="b"), {"usage": usage})
    with Server(in_turn(reply)) as server:
        assert ask(server, params={"stream": True})[:2] == ("é\u2028b", usage)
    assert server.requests[0].json["stream_options"] == {"include_usage": True}


@pytest.mark.parametrize(
    "fault",
    [
        api_error(200, "Slow down", code=429),
        (200, {"choices": [{"error": {"code": "502"}, "finish_reason": "error"}]}),
        response(status="failed", error={"code": "rate_limit_exceeded", "message": "Slow down"}),
        stream(chunk(content="{"), {"error": {"code": 429}}),
        stream({"type": "error", "code": "server_error"}),
        stream(chunk(content=TEXT)),
        stream({"type": "response.output_text.delta", "delta": TEXT}),
        (200, b'data: {"choices": [{"del'),
    ],
)
def test_a_passing_fault_inside_a_200_is_retried(fault):
    with Server(in_turn(fault, completion(YES))) as server:
        assert ask(server).text == TEXT
    assert len(server.requests) == 2


def test_a_rate_limit_inside_a_200_is_not_retried_for_ever(monkeypatch):
    monkeypatch.setattr(http, "WINDOW", 0.05)
    limit = api_error(200, "Slow down", code=429)
    with Server(in_turn(limit)) as server, pytest.raises(CallFailed, match="HTTP 429"):
        ask(server)


@pytest.mark.parametrize(
    ("reply", "error", "advice"),
    [
        ((400, [{"error": {"code": 400, "message": "API key not valid."}}]), GateError, "the key"),
        ((400, {"error": "Incorrect API key provided: x"}), GateError, "the key"),
        (api_error(200, "No", code=401), GateError, "the key"),
        (api_error(400, "No", code=400, details=[{"reason": "API_KEY_INVALID"}]), GateError, "key"),
        (api_error(400, "No", code="model_not_found"), GateError, "`model`"),
        (api_error(402, "Insufficient credits"), GateError, "billing"),
        (api_error(200, "Insufficient credits", code=402), GateError, "billing"),
        (api_error(400, "Your credit balance is too low"), GateError, "billing"),
        (api_error(400, "Too long: 'Invalid API key, it says'"), CallFailed, "HTTP 400"),
    ],
)
def test_only_a_bad_key_or_spent_credit_stops_the_run(reply, error, advice):
    with Server(in_turn(reply)) as server, pytest.raises(error, match=advice):
        ask(server)
    assert len(server.requests) == 1


COUNTS = {"prompt_tokens": 100, "completion_tokens": 30}
THINKING = {"completion_tokens_details": {"reasoning_tokens": 20}}
CACHED = {"prompt_tokens_details": {"cached_tokens": 40}}


@pytest.mark.parametrize(
    "usage",
    [
        COUNTS | THINKING | CACHED | {"total_tokens": 130},
        COUNTS | THINKING,
        COUNTS | {"completion_tokens": 10, "total_tokens": 130},
        COUNTS | THINKING | {"completion_tokens": 10, "total_tokens": 130},
        COUNTS | THINKING | {"completion_tokens": 10},
        {"prompt_tokens": 100, "total_tokens": 130},
        {"input_tokens": 100, "output_tokens": 30, "total_tokens": 130},
        COUNTS | CACHED | {"prompt_tokens": 60, "total_tokens": 130},
        COUNTS | CACHED | {"cache_read_input_tokens": 40},
        COUNTS | {"prompt_tokens": 60, "cache_read_input_tokens": 40},
        COUNTS | {"cache_read_input_tokens": 40, "total_tokens": 130},
    ],
)
def test_each_token_is_counted_once(usage):
    assert usage_of({"usage": usage}) == COUNTS


@pytest.mark.parametrize(
    ("text", "tokens"),  # fewer than the best tokenizers need
    [
        ("The customer was charged twice for the order. ", 7),
        ("Покупателю дважды выставили счёт за заказ. ", 6),
        ("ग्राहक से ऑर्डर के लिए दो बार शुल्क लिया गया। ", 9),
        ("客户的订单被重复收取了费用。", 6),
        ("ありがとうございました。", 3),
        ("ลูกค้าถูกเรียกเก็บเงินสองครั้ง", 5),
        ("Total" + " " * 60 + "─" * 60 + "." * 60, 4),
    ],
)
def test_only_a_count_that_no_tokenizer_gives_shows_a_cut(text, tokens):
    assert not was_cut(text * 1000, tokens * 1000)
    assert was_cut(text * 1000, tokens * 250)
    assert not was_cut(text * 1000, 0)


def test_a_judge_that_read_part_of_the_prompt_gave_no_verdict(repo):
    cut = {"prompt_tokens": 2050, "completion_tokens": 9}
    cached = cut | {"prompt_tokens_details": {"cached_tokens": 4096}}
    with Server(in_turn(completion(PASS, usage=cut), completion(PASS, usage=cached))) as server:
        repo.simple(1, grader="judge", base_url=server.url, model="m", min=1)
        repo.edit("cases.jsonl", "in 0", "The parcel arrived late again. " * 1000)
        repo.check().expect(2, "cut the prompt")
        repo.check().expect(0)


def test_a_system_on_the_responses_api(repo):
    repo.write("prompt.md", "Read {{input.files}}")
    repo.write("a.png", b"one")
    repo.write("b.pdf", b"two")
    calls = [{"name": "f", "arguments": YES}]
    repo.rows(
        "cases.jsonl", [{"id": 1, "input": {"files": ["a.png", "b.pdf"]}, "expected": {"c": calls}}]
    )
    tool, native = {"type": "function", "function": {"name": "f"}}, {"type": "custom", "name": "g"}
    usage = {"input_tokens": 1000, "output_tokens": 10}
    with Server(in_turn(response({"type": "reasoning"}, ASIDE, CALL, usage=usage))) as server:
        chat = {"base_url": server.url, "model": "m", "api": "responses", "prompt": "prompt.md"}
        chat["params"] = {"tools": [tool, native], "tool_choice": tool, "reasoning_effort": "low"}
        chat |= {"max_tokens": 50, "price": {"input": 2, "output": 50}}
        rule = {"grader": "records", "from": "tool_calls", "min": 1}
        repo.config({"c": rule}, system={"chat": chat})
        assert repo.check(outputs=()).expect(0).result["cases"][0]["cost"] == 0.0025
    pdf = {"filename": "document.pdf", "file_data": "data:application/pdf;base64,dHdv"}
    parts = [
        {"type": "input_text", "text": "Read "},
        {"type": "input_image", "image_url": "data:image/png;base64,b25l", "detail": "auto"},
        {"type": "input_file", **pdf},
    ]
    assert server.requests[0].path == "/responses"
    assert server.requests[0].json == {
        "model": "m",
        "store": False,
        "input": [{"role": "user", "content": parts}],
        "max_output_tokens": 50,
        "reasoning": {"effort": "low"},
        "tools": [{"type": "function", "name": "f", "strict": False}, native],
        "tool_choice": {"type": "function", "name": "f"},
    }


def test_a_judge_on_the_responses_api(repo):
    rejected = api_error(400, "Not supported", param="text.format")
    with Server(in_turn(rejected, response(ASIDE, said(PASS)))) as server:
        repo.simple(1, grader="judge", base_url=server.url, model="m", api="responses", min=1)
        repo.check().expect(0)
    strict, loose = (request.json["text"]["format"] for request in server.requests)
    assert strict.keys() == {"type", "name", "strict", "schema"}
    assert loose == {"type": "json_object"}


def test_only_another_api_changes_a_signature_or_a_stamp(tmp_path):
    endpoint = {"base_url": "http://localhost", "model": "m"}
    prompt = [{"role": "user", "content": "Hi"}]
    signatures, stamps = [], []
    for api in ({}, {"api": "chat"}, {"api": "responses"}):
        signatures.append(parse_grader({"grader": "judge"} | endpoint | api).signed_settings())
        system = System(chat=endpoint | api | {"prompt": prompt})
        stamps.append(Origin(system, tmp_path, "").own_stamp())
    assert signatures[0].keys() == {"grader", "version", "rubric", "temperature", *endpoint}
    assert signatures[0] == signatures[1] != signatures[2]
    assert stamps[0] == stamps[1] != stamps[2]


@pytest.mark.parametrize(
    ("row", "source", "top"),
    [
        (lambda body: {"id": 1, "output": body}, "choices.0.message.content", {}),
        (lambda body: {"id": 1, "output": json.dumps(body)}, "choices.0.message.content", {}),
        (lambda body: {"custom_id": 1, "response": {"body": body}}, ".", {}),
        (
            lambda body: {"id": 1, "reply": body},
            ".",
            {"output_keys": {"output": "reply.choices.0.message.content"}},
        ),
    ],
)
def test_a_recorded_completion_must_have_ended_well(repo, row, source, top):
    repo.config({"label": {"grader": "exact", "from": source, "min": 1}}, **top)
    repo.rows("cases.jsonl", [{"id": 1, "input": "x", "expected": YES}])
    repo.rows("out.jsonl", [row(completion("yes")[1])])
    repo.check().expect(0)
    repo.rows("out.jsonl", [row(completion("yes", "abort")[1])])
    repo.check().expect(2, "abort")
