"""Calling a command, an HTTP endpoint or a chat model, and resuming a run."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from chat_server import Crowd, api_error, completion, in_turn
from harness import GATE, TOKEN
from server import Server

YES = {"label": "yes"}
SECRET = "hunter2-0123456789"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("gate.runtime.http.FIRST_WAIT", 0.001)


def use(repo, total=3, **system):
    repo.simple(total, baseline=1, top={"system": system})
    return repo.check(outputs=())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_a_command_gets_the_input_as_data(repo):
    repo.write("system.sh", """read text; echo noise >&2; printf '{"label": "%s"}' "$text" """)
    repo.simple(1, baseline=1, top={"system": {"command": "sh system.sh"}})
    repo.edit("cases.jsonl", "in 0", "$(touch made)")
    repo.check(outputs=()).expect(1, 'got "$(touch made)"')
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ('echo \'{"label": "yes"}\'; echo broke >&2; exit 3', "status 3: broke"),
        ("no-such-program", "not found"),
        (["no-such-program"], "cannot start"),
        ("yes", "printed over"),
    ],
)
def test_a_failing_command_is_an_error(repo, command, said):
    use(repo, 1, command=command).expect(2, said)


def test_a_time_out_ends_the_command_and_its_children(repo):
    use(repo, 1, command="sleep 600 & echo $! > pid; wait", timeout=0.5).expect(2, "timed out")
    wait_until(lambda: not is_running(repo.read("pid").strip()))


def test_http_sends_the_input_and_headers_from_the_environment(repo, monkeypatch):
    monkeypatch.setenv("STAGING", SECRET)
    with Server(in_turn((200, {"data": YES, "usd": 0.5, "echo": SECRET}))) as server:
        body = {"ticket": {"text": "{{input}}"}}
        http = {"url": server.url, "headers": {"X-Key": "k ${STAGING}"}, "body": body}
        run = use(repo, 1, http=http, output_path="data", cost_path="usd").expect(0)
        (request,) = server.requests
        assert (request.json, request.headers["x-key"]) == (
            {"ticket": {"text": "in 0"}},
            f"k {SECRET}",
        )
        assert run.result["cases"][0]["cost"] == 0.5
        server.respond = in_turn((401, f"bad key {SECRET}".encode()))
        repo.check(outputs=()).expect(2, "HTTP 401: bad key ***")
        monkeypatch.delenv("STAGING")
        repo.check(outputs=()).expect(2, "STAGING is not set")


@pytest.mark.parametrize("headers", [{"Retry-After": 7}, {"retry-after-ms": 7000}])
def test_retries_wait_as_long_as_the_server_asks(repo, monkeypatch, headers):
    waits = []

    async def note(seconds):
        waits.append(seconds)

    monkeypatch.setattr("gate.runtime.http.asyncio.sleep", note)
    with Server(in_turn(api_error(503, "Busy", headers), (200, YES))) as server:
        use(repo, 1, http=server.url).expect(0)
    assert max(waits) == 7


def test_http_calls_are_bounded_and_repeats_are_separate(repo):
    with Server(crowd := Crowd((200, YES))) as server:
        repo.simple(4, top={"system": {"http": server.url, "concurrency": 2}})
        repo.gate("baseline", "--repeats", 3).expect(0)
    assert (crowd.most, len(server.requests)) == (2, 12)
    assert '"passes": [1, 1, 1]' in repo.read("thresholds.lock")


def test_a_hung_or_dead_endpoint_does_not_hold_the_run(repo):
    with Server(lambda _: time.sleep(3)) as server:
        use(repo, 1, http=server.url, timeout=0.2).expect(2, "timed out")
    with Server(in_turn((500, b"down"))) as server:
        use(repo, 200, http=server.url, retries=0).expect(2, "got no answer: HTTP 500")
    assert len(server.requests) < 30


@pytest.mark.parametrize(
    ("prompt", "sent"),
    [("Label it.", ["Label it.", "in 0"]), ("{Label} {{input}}.", ["{Label} in 0."])],
)
def test_a_chat_model_gets_the_prompt_file_and_never_the_answers(repo, prompt, sent):
    repo.write("prompt.md", prompt)
    reply = completion(
        f"```json\n{json.dumps(YES)}\n```", usage={"prompt_tokens": 1000, "completion_tokens": 10}
    )
    with Server(in_turn(reply, completion('{"la', finish="length"))) as server:
        chat = {
            "base_url": server.url,
            "model": "m",
            "prompt": "prompt.md",
            "price": {"input": 2, "output": 50},
        }
        assert use(repo, 1, chat=chat).expect(0).result["cases"][0]["cost"] == 0.0025
        repo.check(outputs=()).expect(2, "cut off")
    assert [message["content"] for message in server.requests[0].json["messages"]] == sent
    assert b"yes" not in server.requests[0].body


def test_the_system_sees_no_github_token_and_leaks_no_secret(repo, monkeypatch):
    for name, value in {
        "INPUT_GITHUB-TOKEN": TOKEN,
        "COPY": f"x{TOKEN}",
        "VENDOR_API_KEY": SECRET,
    }.items():
        monkeypatch.setenv(name, value)
    repo.write(
        "system.py",
        """
        import os
        def f(text):
            open("seen", "w").write(repr(os.environ))
            if "0" in text:
                raise ValueError(f"bad key {os.environ['VENDOR_API_KEY']}")
            return {"label": os.environ["VENDOR_API_KEY"]}
        """,
    )
    run = use(repo, python="system:f", concurrency=1).expect(2, "bad key ***")
    repo.gate("run", "--out", "o.jsonl").expect(2, "--resume")
    assert SECRET not in run.text + run.summary + repo.read("r.json") + repo.read("o.jsonl")
    assert SECRET in repo.read("seen")
    assert TOKEN not in repo.read("seen")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_killed_half_way_resumes_without_repeating_a_call(repo, how):
    repo.write(
        "system.py",
        """
        import os, time
        def f(text):
            if text == "in 3" and not os.path.exists("go"):
                open("pid", "w").write(f"{os.getpid()}\\n")
                time.sleep(600)
            print(text, file=open("calls", "a"))
            return {"label": "yes"}
        """,
    )
    repo.simple(
        6, baseline=1, top={"system": {"python": "system:f", "concurrency": 1}, "repeats": 2}
    )
    words = ["run", "--out", "out.jsonl"]
    process = subprocess.Popen(
        [*GATE, *words], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    wait_until(lambda: os.path.exists("pid") and repo.read("pid").endswith("\n"))
    process.send_signal(how)
    assert process.wait(60) != 0
    wait_until(lambda: not is_running(repo.read("pid").strip()))
    repo.check().expect(2, "did not finish")

    repo.write("out.jsonl", repo.read("out.jsonl") + '{"id": "c3", "outp')
    repo.write("go", "")
    repo.gate(*words, "--resume").expect(0, "12 outputs")
    assert sorted(repo.read("calls").splitlines()) == [f"in {n // 2}" for n in range(12)]
    repo.check().expect(0)
    repo.gate(*words).expect(0)
    assert len(repo.read("calls").splitlines()) == 24


def test_resume_repeats_edited_inputs_and_refuses_another_system(repo):
    command = [sys.executable, "-c", "print(input(), file=open('calls', 'a')); print('{}')"]
    repo.simple(2, top={"system": {"command": command, "concurrency": 1}})
    words = ["run", "--out", "o.jsonl", "--resume"]
    repo.gate(*words).expect(0)
    repo.edit("cases.jsonl", "in 1", "edited")
    repo.gate(*words).expect(0)
    assert repo.read("calls") == "in 0\nin 1\nedited\n"
    repo.edit("thresholds.yaml", "calls", "other")
    repo.gate(*words).expect(2, "another system")


def test_a_command_that_leaves_a_helper_running_has_still_answered(repo):
    use(repo, 1, command=f"sleep 600 & echo '{json.dumps(YES)}'", timeout=30).expect(0)


@pytest.mark.parametrize("padding", [0, 280])
@pytest.mark.parametrize("slash", ["/", "\\/"])
def test_a_secret_is_hidden_when_escaped_or_cut(repo, monkeypatch, padding, slash):
    monkeypatch.setenv("STAGING", "wJalr/K7MDENG/bPxRfiCY")
    body = f'{"x " * (padding // 2)}"wJalr{slash}K7MDENG{slash}bPxRfiCY"'
    with Server(in_turn((401, body.encode()))) as server:
        run = use(repo, 1, http={"url": server.url, "headers": {"X-Key": "${STAGING}"}})
    assert "wJalr" not in run.expect(2, "HTTP 401").text
