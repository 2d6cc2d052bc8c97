"""The Action on real, shallow checkouts of pull requests."""

import json
import re
import shutil

import pytest
from github_server import FORBIDDEN, NOT_FOUND
from harness import TOKEN, Repo, obeyed_commands
from rendered import Page
from samples import PIECES
from server import Server

LABEL = {"name": "gate:accept"}


class Pull:
    def __init__(self, origin, github):
        self.origin, self.github = origin, github
        origin.simple()
        origin.baseline()
        github.origin = origin.root
        github.pull["base"]["sha"] = origin.commit()
        origin.git("switch", "-qc", "patch")

    def push(self, old="", new=""):
        if old:
            self.origin.edit("thresholds.yaml", old, new)
        self.github.pull["head"]["sha"] = self.origin.commit()

    def run(self, action="synchronize", event="pull_request", merged=True, label=LABEL, **inputs):
        self.origin.git("switch", "-qC", "test-merge", "main" if merged else "patch")
        self.origin.git("merge", "-q", "--no-ff", "--no-edit", "patch")
        checkout = self.origin.root.with_name("checkout")
        shutil.rmtree(checkout, ignore_errors=True)
        self.origin.git("clone", "-q", "--depth=1", self.origin.root.as_uri(), checkout)
        self.origin.git("switch", "-q", "patch")
        # The payload is from the past: the labels in it count for nothing.
        pull = self.github.pull | {"labels": []}
        payload = {"action": action, "label": label, "pull_request": pull}
        return Repo(checkout, None).action(
            self.github,
            event,
            payload | self.github.payload(event) if event != "pull_request" else payload,
            **inputs,
        )


@pytest.fixture
def pull(repo, github):
    return Pull(repo, github)


def test_a_label_accepts_what_was_there_and_nothing_pushed_after(pull, github):
    pull.push("1.0", "0.9")
    pull.run(spawn=True).expect(1, "title=Gate weakened")
    assert "weakens the gate" in github.comments[0]["body"]
    github.pull["labels"] = [LABEL]
    pull.run("labeled").expect(0)
    pull.push()
    pull.run().expect(0)
    pull.push("0.9", "0.5")
    pull.run().expect(1)
    assert "older than these changes" in github.comments[0]["body"]
    pull.run("labeled").expect(0)
    github.pull["labels"] = []
    pull.run("labeled").expect(1)


@pytest.mark.parametrize(("labelled", "code"), [("09:00", 1), ("11:00", 0)])
def test_a_rerun_sees_a_label_added_since_the_push(pull, github, labelled, code):
    pull.push("1.0", "0.9")
    github.pull["labels"] = [LABEL]
    github.events = [
        {"event": "labeled", "label": LABEL, "created_at": f"2026-01-01T{labelled}:00Z"}
    ]
    pull.run().expect(code)


@pytest.mark.parametrize("action", ["labeled", "unlabeled"])
@pytest.mark.parametrize(("pushed", "code"), [("08:00", 0), ("09:00", 1), ("09:30", 1)])
def test_another_label_changes_nothing_even_with_no_comment(pull, github, action, pushed, code):
    pull.push("1.0", "0.9")
    github.pull["labels"] = [LABEL, {"name": "docs"}]
    github.pushed_at = f"2026-01-01T{pushed}:00Z"
    github.events = [{"event": "labeled", "label": LABEL, "created_at": "2026-01-01T09:00:00Z"}]
    pull.run(action, label={"name": "docs"}, comment="never").expect(code)


def test_a_label_reuses_the_answers_for_the_same_code(pull, github):
    with Server(lambda request: (200, {"label": "yes"})) as model:
        pull.push("fields:", f"system: {{http: '{model.url}'}}\nfields:")

        def calls(action, **inputs):
            model.requests.clear()
            pull.run(action, outputs="", **inputs).expect(0)
            return len(model.requests)

        assert [calls("synchronize"), calls("labeled"), calls("unlabeled")] == [10, 0, 0]
        assert [calls("labeled", name="other"), calls("reopened")] == [10, 10]
        pull.origin.write("code.py", "edited")
        pull.push()
        assert [calls("labeled"), calls("labeled")] == [10, 0]


def test_a_merge_queue_accepts_only_what_the_pull_request_did(pull, github):
    pull.push("1.0", "0.95")
    github.pull["labels"] = [LABEL]
    pull.run(event="merge_group").expect(1, "add the label `gate:accept:")
    assert not github.comments
    pull.run("labeled").expect(0)
    pull.run(event="merge_group").expect(0)
    pull.push("0.95", "0.1")
    pull.run(event="merge_group").expect(1)


def test_a_label_with_an_id_needs_no_comment(pull, github):
    pull.push("1.0", "0.95")
    shown = re.search(r"--accept-changes (\w+)", pull.run(comment="never").expect(1).text)[1]
    github.pull["labels"] = [{"name": f"gate:accept:{shown}"}]
    pull.run(event="merge_group").expect(0)
    pull.push("0.95", "0.1")
    pull.run("labeled", label=github.pull["labels"][0]).expect(1)


@pytest.mark.parametrize("is_reported", [False, True])
def test_a_label_does_not_cover_a_push_that_was_not_yet_reported(pull, github, is_reported):
    pull.push("1.0", "0.95")
    pull.run().expect(1)
    pull.push("0.95", "0.1")
    if is_reported:  # but only after the label came
        github.now = "2026-01-01T10:05:00Z"
        pull.run().expect(1)
    github.pull["labels"] = [LABEL]
    pull.run("labeled").expect(1, "older than")


def test_pull_request_target_is_guarded_and_must_hold_the_change(pull, github):
    pull.push("1.0", "0.9")
    payload = {"pull_request": github.pull}
    pull.origin.action(github, "pull_request_target", payload).expect(1, "1.0 -> 0.9")
    pull.origin.git("switch", "-q", "main")
    pull.origin.action(github, "pull_request_target", payload).expect(2, "untested")


def test_a_python_graders_code_is_compared_through_the_api(repo, github):
    pull = Pull(repo, github)
    repo.git("switch", "-q", "main")
    repo.write("checks.py", "def same(actual, expected, case): return actual == expected")
    repo.simple(grader="python", function="checks:same")
    repo.baseline().expect(0)
    repo.commit()
    repo.git("switch", "-qC", "patch")
    pull.push()
    pull.run().expect(0)
    repo.edit("checks.py", "actual == expected", "True")
    pull.push()
    pull.run().expect(1, "label: checks.py")


@pytest.mark.parametrize("merged", [True, False])
def test_what_the_base_did_meanwhile_is_not_the_pull_requests_doing(pull, github, merged):
    pull.push()
    pull.origin.git("switch", "-q", "main")
    pull.origin.edit("thresholds.yaml", "1.0", "0.9" if merged else "1.0\n    min: 1")
    tip = pull.origin.commit()
    if not merged:  # else the event's base lags behind the test merge
        github.pull["base"]["sha"] = tip
    pull.run(merged=merged).expect(0)


def test_a_renamed_config_is_found_through_the_api(pull, github):
    pull.origin.git("switch", "-q", "main")
    pull.origin.git("mv", "thresholds.yaml", "old.yaml")
    pull.origin.commit()
    pull.origin.git("switch", "-qC", "patch")
    pull.origin.git("mv", "old.yaml", "thresholds.yaml")
    pull.push("1.0", "0.9")
    pull.run().expect(1, "old.yaml", "1.0 -> 0.9")


@pytest.mark.parametrize(
    ("pattern", "reply"),
    [
        ("contents", FORBIDDEN),
        ("contents|trees", NOT_FOUND),
        ("contents", NOT_FOUND),
        ("pulls", FORBIDDEN),
    ],
)
def test_a_base_or_label_that_cannot_be_read_is_exit_2(pull, github, pattern, reply):
    pull.push("1.0", "0.9")
    github.fail("GET", pattern, reply, times=9)
    pull.run().expect(2, "cannot be read")


def test_an_older_run_leaves_a_newer_commits_comment_alone(repo, github):
    repo.simple(baseline=1)
    repo.action(github).expect(0)
    repo.answers(10, [1])
    older = {"pull_request": github.pull | {"head": {"sha": "0" * 40}}}
    repo.action(github, payload=older).expect(1, "newer commit")
    assert "✅ No field" in github.comments[0]["body"]


@pytest.fixture
def stored(repo, github):
    """The result of a fork's read-only run, and a way to post it from workflow_run."""
    repo.simple(wrong=[1], baseline=1)
    github.fail("POST", "comments", FORBIDDEN)
    run = repo.action(github).expect(1, "fork")
    result = json.loads(repo.read(run.outputs["result-path"]))
    event = repo.write("event.json", json.dumps(github.payload("workflow_run")))
    variables = {
        "GITHUB_EVENT_NAME": "workflow_run",
        "GITHUB_EVENT_PATH": str(event),
        "GITHUB_TOKEN": TOKEN,
    }

    def post(*flags, start=repo.step, **changes):
        repo.write("stored.json", json.dumps(result | changes))
        return start(
            "comment", "--result", "stored.json", *flags, env=github.environment() | variables
        )

    post.summary = run.summary
    return post


def test_a_forks_result_is_posted_by_another_workflow(repo, stored, github):
    stored(start=repo.spawn).expect(0, "Posted")
    assert github.comments[0]["body"].endswith(stored.summary)


def test_a_comment_can_link_the_report_and_fail_softly(stored, github):
    github.fail("POST", "comments", FORBIDDEN)
    (command,) = obeyed_commands(stored("--only-warn").expect(0).text)
    assert command.startswith("::warning title=No comment::")
    stored("--report-url", "https://ci.example/runs/1/a (b)").expect(0)
    assert "report](https://ci.example/runs/1/a%20%28b%29)" in github.comments[0]["body"]


def test_a_stored_result_is_untrusted(stored, github):
    stored(commit="f" * 40).expect(2, "not the result of commit")
    stored(format=2).expect(2, "newer")
    stored(verdict="<img>").expect(2, "verdict")
    assert not github.comments
    text = "".join(PIECES)
    change = dict.fromkeys(("what", "old", "new", "key"), text)
    base = {"commit": text, "id": text, "accepted": True, "weakenings": [change]}
    stored(notes=[text], warnings=[text], command=text, eval_set_sha256=text, base=base).expect(0)
    page = Page(github.comments[0]["body"])
    assert not {"a", "img", "h1"} & set(page.tags)
    assert "@" not in page.outside_code


def test_a_stored_result_for_an_older_commit_is_not_posted(stored, github):
    github.pull["head"]["sha"] = "d" * 40
    stored().expect(0, "nothing was posted")
    assert not github.comments


def test_a_listing_that_is_cut_short_does_not_prove_the_gate_new(pull, github):
    pull.origin.git("switch", "-q", "main")
    pull.origin.git("mv", "thresholds.yaml", "old.yaml")
    pull.origin.commit()
    pull.origin.git("switch", "-qC", "patch")
    pull.origin.git("mv", "old.yaml", "thresholds.yaml")
    pull.push("1.0", "0.9")
    github.fail("GET", "trees", (200, {"tree": [], "truncated": True}))
    pull.run().expect(1, "too many files to list")
