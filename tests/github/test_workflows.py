"""The actions, our workflows and the one that `gate init` writes: pins, permissions, releases."""

import json
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from harness import ROOT

from gate import __version__
from gate.starter.draft import draft_workflow

COMMIT = "0123456789abcdef" * 2 + "01234567"
RELEASE = yaml.safe_load((ROOT / ".github/workflows/release.yml").read_text())


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves the record of where the package came from, as pip would."""

    def record(origin):
        if origin:
            (tmp_path / "direct_url.json").write_text(json.dumps(origin))
        monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(tmp_path))

    return record


def from_git(url):
    return {
        "url": url,
        "vcs_info": {"vcs": "git", "commit_id": COMMIT, "requested_revision": "main"},
    }


@pytest.mark.parametrize(
    ("origin", "owner", "revision"),
    [
        (from_git("https://github.com/acme/fieldgate"), "acme", COMMIT),
        (from_git("https://me:secret@github.com/acme/fieldgate.git"), "acme", COMMIT),
        (from_git("ssh://git@github.com/acme/fieldgate.git"), "acme", COMMIT),
        (from_git("https://notgithub.com/acme/fieldgate"), "OWNER", COMMIT),
        ({"url": f"https://github.com/acme/fieldgate/archive/{COMMIT}.zip"}, "acme", COMMIT),
        ({"url": "https://github.com/acme/fieldgate/releases/download/v1/a.whl"}, "acme", None),
        ({"url": "file:///home/me/fieldgate", "dir_info": {}}, "OWNER", None),
        (None, "OWNER", None),
    ],
)
def test_the_workflow_runs_what_is_installed(install, origin, owner, revision):
    install(origin)
    steps = yaml.safe_load(draft_workflow("thresholds.yaml", "", []))["jobs"]["gate"]["steps"]
    assert steps[-1]["uses"] == f"{owner}/fieldgate/host@{revision or 'v' + __version__}"


def test_zizmor_finds_nothing(install, program, tmp_path):
    zizmor = [program(str(Path(sys.executable).with_name("zizmor"))), "--offline", "--format=json"]

    def findings(*paths):
        done = subprocess.run([*zizmor, "--strict-collection", *paths], capture_output=True)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    assert not findings(ROOT / "action.yml", ROOT / "host/action.yml", ROOT / ".github")
    install(from_git("https://github.com/acme/fieldgate"))
    (tmp_path / "python.yml").write_text(draft_workflow("a.yaml", "pip install .", []))
    (tmp_path / "recorded.yml").write_text(draft_workflow("a.yaml", "", ["out.jsonl"]))
    (tmp_path / "node.yml").write_text(
        draft_workflow("a.yaml", "npm ci", [], node={"node-version": "22"})
    )
    assert not findings(*tmp_path.glob("*.yml"))


def test_each_action_is_pinned_to_one_commit():
    files = [ROOT / "host/action.yml", *(ROOT / ".github/workflows").glob("*.yml")]
    text = "".join([draft_workflow("a", "", []), *(file.read_text() for file in files)])
    pins = set(re.findall(r"uses: (actions/[\w-]+)\S*@(.*)", text))
    assert len(pins) == len(dict(pins)), sorted(pins)
    assert all(re.fullmatch(r"[0-9a-f]{40} # v[\d.]+", pin) for _, pin in pins)


@pytest.mark.parametrize(("tag", "status"), [(f"v{__version__}", 0), (f"v{__version__}1", 1)])
def test_a_release_needs_the_tag_of_its_version(tag, status):
    check = ["bash", "-ec", RELEASE["jobs"]["version"]["steps"][-1]["run"]]
    done = subprocess.run(check, cwd=ROOT, env=os.environ | {"GITHUB_REF_NAME": tag})
    assert done.returncode == status


def test_a_release_publishes_only_a_whole_version_that_passed_the_tests():
    (pattern,) = RELEASE[True]["push"]["tags"]  # YAML reads `on` as true
    pattern = pattern.replace(".", r"\.").replace("*", ".*")
    tags = ["v1", "v1.2", "v1.2.3", "v10.2.3rc1"]
    assert [tag for tag in tags if re.fullmatch(pattern, tag)] == tags[2:]
    jobs = RELEASE["jobs"]
    assert list(jobs)[:2] == ["version", "test"]
    assert [job.get("needs") for job in jobs.values()] == [None, *list(jobs)[:-1]]
