"""`control`, with real git and a loopback model whose answers change."""

import json
import sys
from collections import Counter
from dataclasses import replace

import pytest
from chat_server import completion
from harness import Repo
from server import Server
from tables import change, table

CODE = """
import os

def extract(text):
    wrong = os.environ["DRIFT"].split(",") + BROKEN
    return {"label": "no" if text[3:] in wrong else "yes"}

BROKEN = []
"""


class Provider(Server):
    """Gets the `wrong` cases wrong, and those that the prompt tells it to."""

    wrong = (19,)

    def respond(self, request):
        prompt, text = (message["content"] for message in request.json["messages"])
        case = text.removeprefix("in ")
        if "old" in prompt and self.is_old_model_gone:
            return 404, {"error": {"message": "no such model"}}
        is_wrong = int(case) in self.wrong or case in prompt.split()
        return completion({"label": "no" if is_wrong else "yes"})

    is_old_model_gone = False

    def asked_with(self, word):
        messages = (request.json["messages"] for request in self.requests)
        return Counter(text["content"] for prompt, text in messages if word in prompt["content"])


def start(repo, system, repeats=1, top=None, **rule):
    asked_for = {} if "python" in system or "chat" in system else {"control": True}
    repo.simple(20, top={"system": system, **asked_for, **(top or {})}, **rule)
    repo.gate("baseline", "--repeats", repeats).expect(0)
    repo.commit()
    repo.git("switch", "-qc", "patch")


@pytest.fixture
def provider(repo):
    with Provider() as server:
        repo.write("prompt.md", "old wording")
        server.system = {"chat": {"base_url": server.url, "model": "m", "prompt": "prompt.md"}}
        yield server


def check(repo, prompt=None):
    if prompt:
        repo.write("prompt.md", prompt)
    return repo.check("--base", "main", outputs=())


@pytest.mark.parametrize(("repeats", "confirm"), [(1, False), (5, True)])
def test_drift_is_named_and_only_the_changes_own_harm_is_red(repo, provider, repeats, confirm):
    start(repo, provider.system, repeats, {"confirm": confirm}, max_broken=1)
    provider.requests.clear()
    check(repo, "new wording").expect(0)
    assert not provider.asked_with("old")

    provider.wrong = (1, 2, 19)
    run = check(repo).expect(0)
    assert run.text.splitlines()[1].startswith("Drift in `label`: the base's system fails 2 cases")
    assert run.summary.index("Drift in") < run.summary.index("| Field")
    field = run.result["fields"]["label"]
    assert (field["status"], field["drifted"], field["correct"]) == ("drift", ["c1", "c2"], 17)
    asked = provider.asked_with("old")
    assert [asked.pop(text) for text in ("in 1", "in 2")] == [3, 3]
    assert list(asked.values()) == [1] * 6  # to see that the base works at all

    field = check(repo, "new wording 7").expect(1, "Drift in").result["fields"]["label"]
    assert (field["drifted"], field["newly_failing"]) == (["c1", "c2"], ["c7"])
    assert repo.git("status", "--porcelain") == "M prompt.md"
    repo.check(outputs=()).expect(1)


def test_what_the_provider_fixed_does_not_pay_for_the_changes_harm(repo, provider):
    start(repo, provider.system)
    provider.wrong = (1, 2)
    check(repo, "new wording").expect(0)
    check(repo, "new wording 7").expect(1)


def test_luck_on_the_base_is_no_drift():
    flaky = [1, 0, 1, 1, 0]
    found = change([flaky, flaky, [0, 1, 0, 0, 1]], [[0], [0], [1]])
    controls = table([[0] * 10, [0, 0, 0, 1], [1, 0]])
    assert replace(found, controls=controls).drifted == {"0": 0}


def test_drift_is_found_where_no_answer_is_wholly_right(repo, provider):
    def respond(request):
        is_wrong = int(request.json["messages"][1]["content"]) in provider.wrong
        return completion({"label": ["z"] if is_wrong else ["a"]})

    provider.respond = respond
    repo.config({"label": {"grader": "set"}}, system=provider.system)
    rows = [{"id": n, "input": str(n), "expected": {"label": ["a", "b"]}} for n in range(20)]
    repo.rows("cases.jsonl", rows)
    repo.gate("baseline").expect(0)
    repo.commit()
    provider.wrong = (1, 2, 19)
    check(repo, "new wording").expect(0, "Drift in")


def test_floors_and_critical_cases_still_fail(repo, provider):
    start(repo, provider.system, min=0.9)
    provider.wrong = (1, 2, 19)
    check(repo, "new wording").expect(1, "below the minimum")
    provider.wrong = (19,)
    repo.edit("cases.jsonl", '"c1",', '"c1", "critical": true,')
    repo.gate("baseline").expect(0)
    provider.wrong = (1, 19)
    check(repo, "new wording").expect(1, "critical cases fail")


def test_a_base_that_errs_excuses_nothing(repo, provider):
    start(repo, provider.system)
    provider.wrong, provider.is_old_model_gone = (1, 19), True
    check(repo, "new wording").expect(1, "No failure was put down to drift")


def test_a_gain_that_the_change_recorded_and_then_lost_is_no_drift(repo, provider):
    repo.write("prompt.md", "old wording 5")
    start(repo, provider.system)
    repo.write("prompt.md", "new wording")
    repo.gate("baseline").expect(0)
    check(repo, "new wording 5").expect(1)


def test_an_http_system_gets_a_note(repo):
    with Server(lambda request: (200, {"label": "yes"})) as server:
        start(repo, {"http": server.url})
        server.respond = lambda request: (200, {"label": "no"})
        check(repo).expect(1, "an HTTP system has no base code")


def test_the_action_fetches_the_base_into_a_shallow_checkout(repo, provider, github):
    start(repo, provider.system)
    github.origin, github.pull["base"]["sha"] = repo.root, repo.git("rev-parse", "main")
    repo.write("prompt.md", "new wording")
    github.pull["head"]["sha"] = repo.commit()
    checkout = Repo(repo.root.with_name("checkout"), None)
    repo.git("clone", "-q", "--depth=1", repo.root.as_uri(), checkout.root)
    provider.wrong = (1, 19)
    checkout.action(github, outputs="").expect(0)
    assert "Drift in `label`" in github.comments[0]["body"]
    provider.requests.clear()
    label = {"action": "labeled", "label": {"name": "docs"}, "pull_request": github.pull}
    checkout.action(github, payload=label, outputs="").expect(0, "Drift in")
    assert not provider.requests


@pytest.mark.parametrize("kind", ["python", "command"])
def test_the_bases_own_code_runs_whatever_the_import_path(repo, monkeypatch, kind):
    monkeypatch.setenv("DRIFT", "")
    monkeypatch.setenv("PYTHONPATH", str(repo.root / "lib"))
    repo.write("lib/app.py", CODE)
    repo.write("main.py", "import app, json\nprint(json.dumps(app.extract(input())))")
    start(repo, {kind: "app:extract" if kind == "python" else [sys.executable, "main.py"]})
    monkeypatch.setenv("DRIFT", "1")
    check(repo).expect(0, "Drift in")
    repo.edit("lib/app.py", "BROKEN = []", "BROKEN = ['11']")
    assert check(repo).expect(1).result["fields"]["label"]["newly_failing"] == ["c11"]


def test_code_that_comes_from_the_change_proves_nothing(repo, monkeypatch):
    monkeypatch.setenv("DRIFT", "")
    repo.write("lib/app.py", CODE)
    # As an editable install would.
    folder = json.dumps(str(repo.root / "lib"))
    repo.write("entry.py", f"import sys\nsys.path.append({folder})\nfrom app import extract")
    start(repo, {"python": "entry:extract"})
    repo.edit("lib/app.py", "BROKEN = []", "BROKEN = ['11']")
    check(repo).expect(1, "it loads app.py from this change")


@pytest.mark.parametrize("name", ["requirements.txt", "app/uv.lock", ".github/workflows/gate.yml"])
def test_a_change_to_what_both_systems_run_with_excuses_nothing(repo, provider, name):
    start(repo, provider.system)
    repo.write(name, "new")
    repo.commit()
    provider.wrong = (1, 19)
    check(repo).expect(1, f"this change edits {name}")


@pytest.mark.parametrize(("broken", "said"), [([11], "0 of 6"), (range(20), "0 of 0")])
@pytest.mark.parametrize("label", ["unknown", "no"])
def test_a_base_that_answers_everything_wrongly_proves_nothing(
    repo, monkeypatch, label, broken, said
):
    monkeypatch.setenv("DRIFT", "")
    fallback = f'    if not os.path.exists("r.key"): return {{"label": "{label}"}}\n    wrong ='

    repo.write("app.py", CODE.replace("    wrong =", fallback))
    repo.write("r.key", "git ignores this file")
    start(repo, {"python": "app:extract"})
    repo.edit("app.py", "BROKEN = []", f"BROKEN = {list(map(str, broken))}")
    check(repo).expect(1, "may not be working here", f"passes {said}")


def test_nothing_is_excused_if_the_base_lacks_a_file_that_the_system_reads(repo):
    repo.write(
        "app.py",
        """
        import os

        def extract(text):
            is_built = os.path.exists("built.txt") and open("built.txt").read()
            return {"label": "yes" if text != "in 1" or is_built else "no"}
        """,
    )
    repo.write("built.txt", "rules")
    repo.simple(20, top={"system": {"python": "app:extract"}})
    repo.gate("baseline").expect(0)
    repo.commit()
    repo.git("rm", "-q", "--cached", "built.txt")
    repo.git("commit", "-qm", "Build it")
    repo.edit("app.py", "or is_built", "")
    repo.check("--base", "main", outputs=()).expect(1, "reads built.txt", "checkout lacks")
