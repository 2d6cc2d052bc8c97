import os
import shutil
import sys

import pytest
from github_server import GitHubServer
from harness import Repo
from huggingface_hub.constants import HF_HUB_CACHE
from hypothesis import settings

IN_CI = bool(os.environ.get("CI"))

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("FIELDGATE_CACHE", str(tmp_path / "cache"))
    # Under the Action's variables, each test would otherwise fetch the models anew.
    monkeypatch.setenv("FIELDGATE_MODELS", os.environ.get("FIELDGATE_MODELS", HF_HUB_CACHE))
    for name in list(os.environ):
        if name == "CI" or name.startswith(
            ("GITHUB_", "INPUT_", "GH_", "OPENAI_", "FIELDGATE_COMPILED")
        ):
            monkeypatch.delenv(name)


@pytest.fixture
def repo(tmp_path, monkeypatch, capfd):
    root = tmp_path / "repo"
    root.mkdir()
    monkeypatch.chdir(root)
    yield Repo(root, capfd)
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(root)):
            del sys.modules[name]


@pytest.fixture
def github():
    with GitHubServer() as server:
        yield server


@pytest.fixture(scope="session")
def program():
    def find(name):
        if path := shutil.which(name):
            return path
        return (pytest.fail if IN_CI else pytest.skip)(f"{name} is not installed")

    return find
