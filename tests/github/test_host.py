"""The composite action under act, with real installs: the gate's environment, and the job's."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import yaml
from act import HOST, Runner
from github_server import FORBIDDEN, GitHubServer
from harness import ROOT, TOKEN

from gate.github.acceptance import LABEL

pytestmark = pytest.mark.install

RULE = {"grader": "python", "function": "extractor:same", "min": 1}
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


def moved_python(prefix):
    """This Python in another folder, where it cannot find its library without help.

    The library gets a new name too, or the loader would find the original or the system's.
    """
    library = sysconfig.get_config_var("INSTSONAME")
    renamed = library.replace("python", "moved_")
    standard = Path(sysconfig.get_path("stdlib"))
    for folder in ("bin", "lib"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "lib" / standard.name).symlink_to(standard)
    (prefix / "lib" / renamed).symlink_to(Path(sysconfig.get_config_var("LIBDIR"), library))
    python = prefix / "bin/python"
    python.write_bytes(
        Path(sys.executable).read_bytes().replace(library.encode(), renamed.encode())
    )
    python.chmod(0o755)
    return python


@pytest.fixture(scope="module")
def machine(tmp_path_factory, program):
    """The job's environment, and the runner's Python and temporary folder, with the gate in it."""
    for name in ("act", "unshare", "ip", "node"):
        program(name)
    folder = tmp_path_factory.mktemp("a runner")
    venv.create(folder / "job", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "job", "install", "-q"]
    subprocess.run([*pip, "pydantic==1.10.26", "inflection==0.5.1"], check=True)
    (folder / "temp").mkdir()
    # act has no network, so the install comes first. Its jobs find the environment ready.
    variables = {
        "LD_LIBRARY_PATH": str(folder / "tools/lib"),
        "RUNNER_TEMP": str(folder / "temp"),
        "GITHUB_OUTPUT": os.devnull,
        "PIP_REQUIRE_HASHES": "1",
        "UV_REQUIRE_HASHES": "1",
    }
    install = [moved_python(folder / "tools"), "-I", ROOT / "host/install.py"]
    subprocess.run(install, env=os.environ | variables, check=True)
    return folder


@pytest.fixture
def github():
    """Not yet listening: each job starts it in its own namespace."""
    return GitHubServer()


@pytest.fixture
def runner(repo, github, machine):
    repo.cases(4)
    repo.write("extractor.py", EXTRACTOR)
    repo.write("src/team_settings.py", "WRONG = []")
    for name in ("src/yaml.py", "src/pip.py", "httpx.py"):
        repo.write(name, "raise SystemExit('the job shadowed a package of the gate')")
    repo.config({"label": RULE}, system={"python": "extractor:extract", "concurrency": 1})
    repo.commit()
    env = {
        "PATH": f"{machine / 'job/bin'}:{os.environ['PATH']}",
        "PYTHONPATH": str(repo.root / "src"),
        "CALLS": str(repo.root.parent / "calls"),
    }
    return Runner(repo, github, machine / "temp", machine / "tools/bin/python", env)


def calls(repo):
    return repo.read_rows("../calls")


def test_it_has_the_inputs_and_outputs_of_the_container():
    container = yaml.safe_load((ROOT / "action.yml").read_text())
    assert HOST["inputs"] == container["inputs"]
    assert list(HOST["outputs"]) == list(container["outputs"])
    command = ["-m", "check_jsonschema", "--builtin-schema", "vendor.github-actions"]
    subprocess.run([sys.executable, *command, ROOT / "host/action.yml"], check=True)


def test_the_teams_code_runs_in_the_jobs_environment(runner, repo, github):
    run = runner.job(env={"LD_LIBRARY_PATH": "/team/a:/team/b"}).expect(0)
    assert run.outputs["verdict"] == "pass"
    assert runner.artifacts["fieldgate-report"].keys() == {
        "result.json", "report.md", "report.html", "junit.xml",
    }  # fmt: skip
    assert next(iter(runner.artifacts)) == "fieldgate-report.html"
    (comment,) = github.comments
    assert "/actions/runs/1/artifacts/0" in comment["body"]
    assert len(calls(repo)) == 4
    assert TOKEN not in repo.read("../calls")
    assert str(runner.temp) not in calls(repo)[0]["PATH"]
    assert {call["LD_LIBRARY_PATH"] for call in calls(repo)} == {"/team/a:/team/b"}


def test_the_python_of_these_jobs_cannot_find_its_library_alone(machine):
    if not sysconfig.get_config_var("Py_ENABLE_SHARED"):
        pytest.skip("this Python has no shared library")
    alone = subprocess.run([machine / "tools/bin/python", "-V"], capture_output=True, text=True)
    assert "cannot open shared object file" in alone.stderr


def test_a_red_run_is_published_and_a_label_calls_nothing(runner, repo, github):
    repo.write("src/team_settings.py", "WRONG = ['in 1']")
    repo.commit()
    run = runner.job().expect(1)
    assert (run.outputs["verdict"], run.outputs["regressed-fields"]) == ("regression", "label")
    label = {"action": "labeled", "label": {"name": "docs"}}
    runner.job({"fail-on-regression": "false"}, payload=label).expect(0, "label regressed")
    assert len(calls(repo)) == 4
    (comment,) = github.comments
    assert "❌" in comment["body"]
    assert "LD_LIBRARY_PATH" not in calls(repo)[0]


def test_each_gate_and_leg_of_a_matrix_has_its_own_cache(tmp_path, monkeypatch):
    """As a function: act gives a composite action no `matrix`."""

    def keys(name, matrix):
        (output := tmp_path / "output").write_text("")
        monkeypatch.setenv("GITHUB_OUTPUT", str(output))
        monkeypatch.setenv("GITHUB_SHA", "c" * 40)
        monkeypatch.setenv("INPUT_NAME", name)
        monkeypatch.setenv("FIELDGATE_MATRIX", json.dumps(matrix))
        runpy.run_path(ROOT / "host/steps.py")["plan"]()
        return set(re.findall(r"fieldgate-(?:scores|models)-\w+", output.read_text()))

    models, scores = sorted(keys("a", None))
    assert keys("a", None) == {models, scores}
    assert keys("a", {"model": "other"}) & {models, scores} == {models}
    assert not keys("b", None) & {models, scores}


def test_a_weakening_is_red_until_it_is_accepted(runner, repo, github):
    github.origin = repo.root
    github.pull["base"]["sha"] = repo.git("rev-parse", "HEAD")
    repo.edit("thresholds.yaml", "min: 1", "min: 0.5")
    github.pull["head"]["sha"] = repo.commit()
    runner.job(payload={"action": "synchronize"}).expect(1)
    assert LABEL in github.comments[0]["body"]
    github.pull["labels"] = [{"name": LABEL}]
    github.pull["updated_at"] = github.now = "2026-01-01T11:00:00Z"
    run = runner.job(payload={"action": "labeled", "label": {"name": LABEL}}).expect(0)
    assert run.outputs["verdict"] == "pass"
    (comment,) = github.comments
    assert "❌" not in comment["body"]


def test_two_gates_in_a_job_keep_apart_and_only_new_models_are_saved(runner, repo, github):
    # The extractor stands in for a download, which is too large for this test.
    model = runner.temp / "fieldgate/models/weights"
    repo.write("fetch.py", FETCH)
    system = {"command": ["python", "fetch.py", str(model)]}
    repo.config({"label": {"grader": "exact", "min": 1}}, system=system)
    odd, plain = {"name": "-a, $(b)/c"}, {"name": "plain"}
    runner.job(odd, plain).expect(0)
    assert (len(github.comments), len(runner.artifacts)) == (2, 4)
    repo.simple(min=1)
    runner.job(odd | {"outputs": "out.jsonl", "comment": "never"}).expect(0)
    assert model.exists()
    assert [model in files for files in runner.caches.values()].count(True) == 1


def test_shards_upload_their_grades_for_one_verdict(runner, repo, github):
    runner.job({"shard": "1/1"}).expect(0)
    assert list(runner.artifacts) == ["fieldgate-grades-1-of-1"]
    assert not github.comments
    for files in runner.artifacts.values():
        for name, content in files.items():
            repo.write(f"../grades/{name}", content)
    runner.job({"grades": str(repo.root.parent / "grades/*.jsonl"), "comment": "never"}).expect(0)
    result = json.loads(runner.artifacts["fieldgate-report"]["result.json"])
    assert len(result["cases"]) == len(calls(repo)) == 4


def test_failed_uploads_caches_and_comments_leave_the_verdict_alone(runner, github):
    runner.state["broken"] = ("upload-artifact", "restore", "save")
    github.fail("POST", "comments", FORBIDDEN)
    runner.job().expect(0, "::warning", "pull-requests: write")
    (refused,) = [each for each in github.requests if each.path.endswith("comments") and each.body]
    assert "artifacts" not in refused.json["body"]


def test_a_job_without_python_gets_the_gates(runner, repo, github, tmp_path):
    for name in ("git", "bash", "node"):
        (tmp_path / name).symlink_to(shutil.which(name))
    repo.write("plain.py", "def extract(text): return {'label': 'yes'}")
    repo.config({"label": {"grader": "exact", "min": 1}}, system={"python": "plain:extract"})
    run = runner.job(event="push", env={"PATH": str(tmp_path), "FIELDGATE_CACHE": "off"}).expect(0)
    assert "::warning" not in run.text
    assert not github.comments
    assert not runner.caches


def test_a_bad_input_is_an_error_with_one_comment(runner, github):
    assert runner.job({"comment": "sometimes"}).expect(1, "`comment`").outputs["verdict"] == "error"
    assert len(github.comments) == 1


def test_a_failed_install_says_what_the_runner_needs(runner, tmp_path):
    run = runner.job(env={"RUNNER_TEMP": str(tmp_path), "PIP_NO_INDEX": "1"})
    assert run.expect(1, "::error", "PIP_INDEX_URL").outputs["verdict"] == "error"
