"""The composite action, with real installs: the gate's environment, and the job's beside it."""

import json
import os
import shutil
import subprocess
import sys
import venv

import pytest
import yaml
from composite import HOST, Runner
from github_server import FORBIDDEN
from harness import ROOT, TOKEN

pytestmark = pytest.mark.install

SCRIPTS = "Scripts" if os.name == "nt" else "bin"
EXTRACTOR = """
import importlib.util, json, os
import inflection, pydantic, team_settings

assert pydantic.VERSION.startswith("1.") and not importlib.util.find_spec("gate")

class Answer(pydantic.BaseModel):
    label: str

def extract(text):
    with open(os.environ["CALLS"], "a") as file:
        print(json.dumps(dict(os.environ)), file=file)
    return Answer(label="no" if text in team_settings.WRONG else inflection.underscore("Yes"))

def same(actual, expected, case):
    return inflection.camelize(actual) == inflection.camelize(expected)
"""
FETCH = """
import pathlib, sys

model = pathlib.Path(sys.argv[1])
model.parent.mkdir(parents=True, exist_ok=True)
model.write_text("weights")
print('{"label": "yes"}')
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """The job's environment, and the runner's temporary folder."""
    folder = tmp_path_factory.mktemp("a runner")
    venv.create(folder / "job")
    pip = [sys.executable, "-m", "pip", "--python", folder / "job", "install", "-q"]
    subprocess.run([*pip, "pydantic==1.10.26", "inflection==0.5.1"], check=True)
    (folder / "temp").mkdir()
    return folder


@pytest.fixture
def runner(repo, github, machine):
    repo.cases(4)
    repo.write("extractor.py", EXTRACTOR)
    repo.write("src/team_settings.py", "WRONG = []")
    for name in ("src/yaml.py", "src/pip.py", "httpx.py"):
        repo.write(name, "raise SystemExit('the job shadowed a package of the gate')")
    rule = {"grader": "python", "function": "extractor:same", "min": 1}
    repo.config({"label": rule}, system={"python": "extractor:extract"})
    repo.commit()
    env = {
        "PATH": f"{machine / 'job' / SCRIPTS}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(repo.root / "src"),
        "PIP_REQUIRE_HASHES": "1",
        "UV_REQUIRE_HASHES": "1",
        "CALLS": str(repo.root.parent / "calls"),
    }
    runner = Runner(repo, github, machine / "temp", env)
    runner.new_job()
    return runner


def calls(repo):
    return repo.read_rows("../calls")


def test_it_has_the_inputs_and_outputs_of_the_container():
    container = yaml.safe_load((ROOT / "action.yml").read_text())
    assert HOST["inputs"] == container["inputs"]
    assert list(HOST["outputs"]) == list(container["outputs"])
    command = ["-m", "check_jsonschema", "--builtin-schema", "vendor.github-actions"]
    subprocess.run([sys.executable, *command, ROOT / "host/action.yml"], check=True)


def test_the_teams_code_runs_in_the_jobs_environment(runner, repo, github):
    run = runner.step().expect(0)
    assert run.outputs["verdict"] == "pass"
    assert repo.read(run.outputs["report-path"]) == run.summary
    assert runner.artifacts["fieldgate-report"].keys() == {
        "result.json", "report.md", "report.html", "junit.xml",
    }  # fmt: skip
    assert next(iter(runner.artifacts)) == "fieldgate-report.html"
    (comment,) = github.comments
    assert "/actions/runs/1/artifacts/0" in comment["body"]
    assert len(calls(repo)) == 4
    assert TOKEN not in repo.read("../calls")
    assert str(runner.temp) not in calls(repo)[0]["PATH"]


def test_a_red_run_is_published_and_a_label_calls_nothing(runner, repo, github):
    repo.write("src/team_settings.py", "WRONG = ['in 1']")
    repo.commit()
    run = runner.step().expect(1)
    assert (run.outputs["verdict"], run.outputs["regressed-fields"]) == ("regression", "label")
    runner.new_job()
    label = {"action": "labeled", "label": {"name": "docs"}}
    runner.step(payload=label, fail_on_regression="false").expect(0, "label regressed")
    assert len(calls(repo)) == 4
    (comment,) = github.comments
    assert "❌" in comment["body"]
    runner.new_job()
    runner.step(payload=label, matrix={"model": "other"}).expect(1)
    assert len(calls(repo)) == 8


def test_two_gates_in_a_job_keep_apart_and_only_new_models_are_saved(runner, repo, github):
    # The extractor stands in for a download, which is too large for this test.
    model = runner.temp / "fieldgate/models/weights"
    repo.write("fetch.py", FETCH)
    system = {"command": ["python", "fetch.py", str(model)]}
    repo.config({"label": {"grader": "exact", "min": 1}}, system=system)
    for name in ("-a, $(b)/c", "plain"):
        runner.step(name=name).expect(0)
    assert (len(github.comments), len(runner.artifacts)) == (2, 4)
    runner.new_job()
    repo.simple(min=1)
    runner.step(name="plain", outputs="out.jsonl").expect(0)
    assert not model.exists()
    runner.step(name="-a, $(b)/c", outputs="out.jsonl").expect(0)
    assert model.exists()
    assert [model in files for files in runner.caches.values()].count(True) == 1


def test_shards_upload_their_grades_for_one_verdict(runner, repo, github):
    for shard in ("1/2", "2/2"):
        runner.step(shard=shard).expect(0)
        runner.new_job()
    assert list(runner.artifacts) == ["fieldgate-grades-1-of-2", "fieldgate-grades-2-of-2"]
    assert not github.comments
    for files in runner.artifacts.values():
        for name, content in files.items():
            repo.write(f"../grades/{name}", content)
    run = runner.step(grades=str(repo.root.parent / "grades/*.jsonl")).expect(0)
    assert len(json.loads(repo.read(run.outputs["result-path"]))["cases"]) == len(calls(repo)) == 4


def test_failed_uploads_caches_and_comments_leave_the_verdict_alone(runner, github):
    runner.broken = ("upload-artifact", "restore", "save")
    github.fail("POST", "comments", FORBIDDEN)
    runner.step().expect(0, "::warning", "pull-requests: write")
    runner.step().expect(0)
    assert "artifacts" not in github.comments[0]["body"]


@pytest.mark.skipif(os.name == "nt", reason="git needs its folder on PATH")
def test_a_job_without_python_gets_the_gates(runner, repo, github, tmp_path):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    repo.write("plain.py", "def extract(text): return {'label': 'yes'}")
    repo.config({"label": {"grader": "exact", "min": 1}}, system={"python": "plain:extract"})
    run = runner.step("push", env={"PATH": str(tmp_path), "FIELDGATE_CACHE": "off"}).expect(0)
    assert "::warning" not in run.text
    assert not github.comments
    assert not runner.caches


def test_a_bad_input_is_an_error_with_one_comment(runner, github):
    assert runner.step(comment="sometimes").expect(2, "`comment`").outputs["verdict"] == "error"
    assert len(github.comments) == 1


def test_a_failed_install_says_what_the_runner_needs(runner, tmp_path):
    run = runner.step(env={"RUNNER_TEMP": str(tmp_path), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ""})
    assert run.expect(2, "::error", "PIP_INDEX_URL").outputs["verdict"] == "error"
