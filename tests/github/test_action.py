import json
import os
import ssl
import subprocess

import pytest
from github_server import BOT, FORBIDDEN, GitHubServer
from harness import TOKEN, obeyed_commands

MARKER = "<!-- fieldgate:default -->"


@pytest.fixture
def red(repo):
    repo.simple(wrong=[1], baseline=1)
    return repo


def test_one_comment_goes_from_red_to_green(red, github):
    run = red.action(github, spawn=True)
    run.expect(1, "::error file=thresholds.yaml,line=3,title=label regressed::")
    assert (run.outputs["verdict"], run.outputs["regressed-fields"]) == ("regression", "label")
    assert json.loads(red.read(run.outputs["result-path"]))["commit"] == "a" * 40
    assert red.read(run.outputs["report-path"]) == run.summary
    assert github.comments[0]["body"].endswith(run.summary)
    red.answers()
    red.action(github, comment="on-change").expect(0)
    (comment,) = github.comments
    assert "✅ No field regressed" in comment["body"]


@pytest.mark.parametrize("login", [BOT, "own-app[bot]", "someone"])
def test_the_comment_is_found_on_any_page_by_marker_and_author(red, github, login):
    github.login = login
    github.add_comment(MARKER, "impostor")
    github.add_comment(MARKER, None)
    github.add_comment(f"> {MARKER}", login)
    for _ in range(230):
        github.add_comment("chat", "someone")
    own = github.add_comment(f"{MARKER}\nold", login)
    red.action(github).expect(1)
    assert [comment for comment in github.comments if "❌" in comment["body"]] == [own]


def test_named_gates_keep_their_comments_and_files_apart(red, github):
    paths = {red.action(github, name=name).outputs["result-path"] for name in ("a", "a --> b", "a")}
    assert len(github.comments) == len(paths) == 2


@pytest.mark.parametrize(
    ("reply", "after_acting"),
    [
        ((502, b"<html>"), False),
        ((504, b""), True),
        (None, True),
        ((429, {"message": "slow down"}, {"Retry-After": 1}), False),
        (
            (403, {"message": "rate limit"}, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 1}),
            False,
        ),
    ],
)
def test_a_transient_fault_is_retried_without_doubling_the_comment(
    red, github, reply, after_acting
):
    github.fail("POST", "comments", reply, after_acting=after_acting)
    red.action(github).expect(1)
    assert len(github.comments) == 1


@pytest.mark.parametrize(("wrong", "code"), [([], 0), ([1], 1)])
def test_a_refused_comment_leaves_the_verdict_alone(red, github, wrong, code):
    red.answers(10, wrong)
    github.fail("POST", "comments", FORBIDDEN)
    run = red.action(github).expect(code, "::warning", "pull-requests: write")
    assert run.summary
    assert not github.comments
    assert TOKEN not in run.text


@pytest.mark.parametrize(
    "event", ["push", "merge_group", "workflow_dispatch", "deployment", "schedule"]
)
def test_other_events_get_a_verdict_and_no_comment(red, github, event):
    run = red.action(github, event, github.payload(event)).expect(1)
    assert "❌" in run.summary
    assert not github.comments


@pytest.mark.parametrize("mode", ["never", "on-change"])
def test_a_quiet_mode_posts_nothing_on_an_unchanged_pass(red, github, mode):
    red.answers()
    red.action(github, comment=mode).expect(0)
    assert not github.comments


def test_fail_on_regression_false_never_hides_an_error(red, github):
    assert (
        red.action(github, fail_on_regression="false").expect(0).outputs["verdict"] == "regression"
    )
    red.answers(9)
    assert red.action(github, fail_on_regression="false").expect(2).outputs["verdict"] == "error"
    assert "Could not judge" in github.comments[0]["body"]


@pytest.mark.parametrize("inputs", [{"fail_on_regression": "flase"}, {"outputs": "none-*.jsonl"}])
def test_a_bad_input_is_an_error(red, github, inputs):
    assert red.action(github, **inputs).expect(2, *inputs.values()).outputs["verdict"] == "error"


def test_what_the_system_prints_is_not_obeyed(red, github):
    red.write("system.py", "def f(_): print('::add-mask::x ##[error]'); return {'label': 'yes'}")
    red.edit("thresholds.yaml", "fields:", "system: {python: 'system:f'}\nfields:")
    run = red.action(github, outputs="", spawn=True)
    assert obeyed_commands(run.expect(0, "add-mask").text) == []
    assert not list(red.root.rglob("__pycache__"))
    step = red.spawn("check", env={"GITHUB_ACTIONS": "true"})
    assert obeyed_commands(step.expect(0, "add-mask").text) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_files_left_behind_belong_to_the_workspaces_owner(red, github):
    os.chown(red.root, 1001, 121)
    red.simple(1, grader="judge", base_url=github.url, model="m", min=0)  # it opens the cache
    before = set(red.root.rglob("*"))
    red.action(github, name="tickets", spawn=True)
    left = set(red.root.rglob("*")) - before | {red.root.parent / "cache/scores-1.sqlite"}
    assert {(path.stat().st_uid, path.stat().st_gid) for path in left} == {(1001, 121)}


@pytest.mark.parametrize(
    ("owner", "actor", "advice"),
    [("visitor", "x", "push it to a branch"), ("acme", "dependabot[bot]", "Dependabot secret")],
)
def test_a_run_without_secrets_says_what_to_do(repo, github, owner, actor, advice):
    repo.simple(grader="judge", base_url=github.url, model="m", api_key_env="ABSENT_KEY", min=0)
    assert advice not in repo.action(github).expect(2, "ABSENT_KEY is not set").summary
    github.pull["head"]["repo"]["full_name"] = f"{owner}/shop"
    assert advice in repo.action(github, env={"GITHUB_ACTOR": actor}).expect(2).summary


def test_the_runners_paths_are_translated_on_every_line(repo, github, tmp_path):
    repo.simple(3, baseline=1)
    first, second, third = repo.read("out.jsonl").splitlines()
    repo.write("a.jsonl", first), repo.write("b.jsonl", second), repo.write("../c.jsonl", third)
    outputs = "a.jsonl\n/host/work/shop/shop/b.jsonl\n/host/work/_temp/c*.jsonl"
    variables = {"RUNNER_WORKSPACE": "/host/work/shop", "RUNNER_TEMP": str(tmp_path)}
    repo.action(github, outputs=outputs, env=variables).expect(0)


@pytest.mark.parametrize("variable", ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"])
def test_an_enterprises_own_authority_is_trusted(red, program, tmp_path, variable):
    key, certificate = tmp_path / "key.pem", tmp_path / "ca.pem"
    subprocess.run(
        [program("openssl"), "req", "-x509", "-newkey", "ec", "-nodes", "-subj", "/CN=test",
         "-pkeyopt", "ec_paramgen_curve:prime256v1",
         "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        check=True,
    )  # fmt: skip
    github = GitHubServer()
    github.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    github.tls.load_cert_chain(certificate, key)
    with github:
        red.action(github, comment="never").expect(2, "name your authority's certificate")
        red.action(github, env={variable: str(certificate)}, spawn=True).expect(1, "Posted")


def test_outside_the_action_the_commit_is_gits(red):
    assert red.check().result["commit"] is None
    assert red.commit() == red.check().result["commit"]
