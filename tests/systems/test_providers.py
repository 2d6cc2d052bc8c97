import json
import time

import pytest
from chat_server import PASS, api_error, completion, in_turn
from server import Server

from gate.runtime import http as pace

YES = {"label": "yes"}
KEY = "azure-0123456789"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("gate.runtime.http.FIRST_WAIT", 0.001)


def chat(repo, server, total=1, inputs=None, top=None, limits=None, **settings):
    settings = {"base_url": server.url, "model": "m", "prompt": "prompt.md", **settings}
    if not (repo.root / "prompt.md").exists():
        repo.write("prompt.md", "Label it.")
    system = {"chat": settings, **(limits or {})}
    repo.simple(total, min=0.5, top={"system": system, **(top or {})})
    if inputs:
        rows = [{"id": n, "input": each, "expected": YES} for n, each in enumerate(inputs)]
        repo.rows("cases.jsonl", rows)
    return repo.check(outputs=())


def call(arguments):
    return {"type": "function", "function": {"name": "f", "arguments": arguments}}


@pytest.mark.parametrize(
    "reply",
    [
        completion(None, "tool_calls", tool_calls=[call(json.dumps(YES))]),
        completion("Calling f.", tool_calls=[call(YES), call(YES)]),
        completion(None, "function_call", function_call=call(json.dumps(YES))["function"]),
        completion(
            [
                {"type": "thinking", "thinking": '{"label": "no"}'},
                {"type": "text", "text": '{"label": '},
                {"type": "text", "text": '"yes"}'},
            ]
        ),
        completion(f"<think>hm</think>{json.dumps(YES)}"),
    ],
)
def test_the_answer_is_found_wherever_the_provider_puts_it(repo, reply):
    with Server(in_turn(reply)) as server:
        chat(repo, server).expect(0)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (api_error(200, "Upstream is down"), "Upstream is down"),
        (completion(YES, "error"), "provider failed"),
        (completion([{"type": "refusal", "refusal": "No."}]), "refused"),
        (api_error(403, "Flagged"), "Flagged"),
        ((200, []), "not a chat completion"),
    ],
)
def test_a_failure_costs_only_its_own_case(repo, reply, said):
    with Server(lambda r: reply if b"in 1" in r.body else completion(YES)) as server:
        chat(repo, server, 4).expect(2, said)
        assert len(server.requests) == 5  # it was asked again, after the others
        chat(repo, server, 4, top={"max_errors": 1}).expect(0)


def test_a_reply_that_was_cut_off_is_paid_for(repo):
    usage = {"prompt_tokens": 1, "completion_tokens": 0}
    top, price = {"budgets": {"max_cost": 3}}, {"input": 1e6, "output": 0}
    with Server(in_turn(completion(YES, "length", usage))) as server:
        run = chat(repo, server, 10, top=top, price=price).expect(2, "max_cost")
    assert run.result["cost"] == len(server.requests) == 3


def test_a_time_out_is_tried_again(repo):
    with Server(lambda _: completion(YES) if server.requests[1:] else time.sleep(3)) as server:
        chat(repo, server, limits={"timeout": 1}).expect(0)


def test_a_rate_limit_is_outlasted_and_not_for_ever(repo, monkeypatch):
    monkeypatch.setattr(pace, "WINDOW", 5)
    limit = api_error(429, "Slow down")
    with Server(in_turn(*[limit] * 5, completion(YES))) as server:
        chat(repo, server, limits={"retries": 1}).expect(0)
    monkeypatch.setattr(pace, "WINDOW", 0.2)
    with Server(in_turn(limit)) as server:
        chat(repo, server, limits={"retries": 1}).expect(2, "HTTP 429")
    with Server(in_turn(limit)) as server:
        chat(repo, server, limits={"retries": 0}).expect(2, "HTTP 429")
        assert len(server.requests) == 1


def test_a_rate_limit_pauses_every_worker(repo):
    arrivals = []

    def respond(request):
        arrivals.append(time.monotonic())
        if request is server.requests[0]:
            return api_error(429, "Slow down", {"Retry-After": 1})
        time.sleep(0.4)
        return completion(YES)

    with Server(respond) as server:
        chat(repo, server, 3, limits={"concurrency": 2}).expect(0)
    assert min(arrivals[2:]) - arrivals[0] >= 1


def test_azure_gets_its_url_and_key_header(repo, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("TEAM", "receipts")
    with Server(in_turn(completion(YES))) as server:
        for path in ("/d/", "/d/chat/completions"):
            url = f"{server.url}{path}?api-version=1"
            chat(repo, server, base_url=url, headers={"X-Team": "${TEAM}"}).expect(0)
            sent = server.requests[-1]
            assert (sent.path, sent.query) == ("/d/chat/completions", {"api-version": "1"})
            assert (sent.headers["api-key"], sent.headers["x-team"]) == (KEY, "receipts")
            assert "authorization" not in sent.headers


def test_a_judge_s_params_are_signed_and_its_headers_are_not(repo):
    with Server(in_turn(completion(PASS))) as server:
        judge = {"grader": "judge", "base_url": server.url, "model": "m"}
        repo.simple(1, **judge, headers={"api-key": KEY})
        repo.baseline().expect(0)
        assert server.requests[0].headers["api-key"] == KEY
        assert not any(word in repo.read("thresholds.lock") for word in (KEY, "headers", "params"))
        repo.edit("thresholds.yaml", "model: m", "model: m\n    params: {seed: 1}")
        repo.check().expect(2, "params")
        repo.baseline().expect(0)
        assert [request.json.get("seed") for request in server.requests] == [None, 1]
    with Server(in_turn(api_error(403, f"Bad key {KEY}"))) as server:
        (repo.root / "thresholds.lock").unlink()
        repo.simple(1, **judge | {"base_url": server.url}, min=1, headers={"api-key": KEY})
        run = repo.check().expect(2, "Bad key ***")
        assert KEY not in run.text + run.summary + json.dumps(run.result)


def test_several_messages_are_filled_in_and_stamped(repo):
    prompt = [
        {"role": "system", "file": "prompt.md"},
        {"role": "user", "content": '{{ input.subject }} {{input.n.0}} {{"a": 1}} \\{{name}}'},
    ]
    with Server(in_turn(completion(YES))) as server:
        chat(repo, server, inputs=[{"subject": "{{input.n}}", "n": [7]}], prompt=prompt).expect(0)
        repo.gate("run", "--out", "out.jsonl").expect(0)
    assert server.requests[0].json["messages"] == [
        {"role": "system", "content": "Label it."},
        {"role": "user", "content": '{{input.n}} 7 {{"a": 1}} {{name}}'},
    ]
    repo.check().expect(0)
    repo.write("prompt.md", "Label it well.")
    repo.check().expect(2, "another system")


@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        ([{"role": "user", "content": "{{subject}}"}], "unknown placeholder {{subject}}"),
        ([{"role": "user", "content": "{{input.subject}}"}], "absent from 1 case"),
        ([{"role": "user"}], "either `content` or `file`"),
        ([{"role": "user", "text": "Hi"}], "unknown key"),
    ],
)
def test_a_faulty_prompt_costs_no_call(repo, prompt, said):
    with Server(in_turn(completion(YES))) as server:
        chat(repo, server, inputs=[{"subject": "a"}, {"body": "b"}], prompt=prompt).expect(2, said)
    assert not server.requests


def test_a_body_takes_values_from_the_input(repo):
    with Server(in_turn((200, YES))) as server:
        http = {"url": server.url, "body": {"n": "{{input.n}}", "text": "No. {{input.n}}"}}
        repo.simple(1, min=1, top={"system": {"http": http}})
        repo.check(outputs=()).expect(2, "has no keys")
        repo.edit("cases.jsonl", '"in 0"', '{"n": 7}')
        repo.check(outputs=()).expect(0)
    assert [request.json for request in server.requests] == [{"n": 7, "text": "No. 7"}]
