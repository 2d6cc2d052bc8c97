import gc
import os
import shutil

import pytest
from github_server import GitHubServer
from harness import Repo
from huggingface_hub.constants import HF_HUB_CACHE
from hypothesis import settings

IN_CI = bool(os.environ.get("CI"))

# What a test may need beyond the packages. `make quick` leaves such tests out.
NEEDS = {
    "models": "loads a local model",
    "install": "installs packages in a new environment",
    "browser": "opens Chromium; set for each test that uses the fixture `browser`",
}

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("quick")


def pytest_configure(config):
    for name, meaning in NEEDS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


@pytest.hookimpl(tryfirst=True)  # before `-m` and xdist read the marks
def pytest_collection_modifyitems(items):
    """Tests with the same need share a worker, which pays for it once. The slowest start first."""
    groups = {need: [] for need in (*NEEDS, None)}
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
        need = next(filter(item.get_closest_marker, NEEDS), None)
        if need:
            item.add_marker(pytest.mark.xdist_group(need))
        groups[need].append(item)
    items[:] = [item for group in groups.values() for item in group]


def pytest_collection_finish():
    # The collector would otherwise rescan every imported module many times in each test.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("FIELDGATE_CACHE", str(tmp_path / "cache"))
    # Under the Action's variables, each test would otherwise fetch the models anew.
    monkeypatch.setenv("FIELDGATE_MODELS", os.environ.get("FIELDGATE_MODELS", HF_HUB_CACHE))
    monkeypatch.setattr("gate.evaluate.calls.FIRST_PAUSE", 0.001)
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
    return Repo(root, capfd)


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


@pytest.fixture
def shared_scores(own_environment, monkeypatch, tmp_path_factory):
    """One cache for the tests that grade the same texts with models, so that they do so once."""
    monkeypatch.setenv("FIELDGATE_CACHE", str(tmp_path_factory.getbasetemp() / "scores"))
