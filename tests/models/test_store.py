"""Fetching models, from a loopback hub."""

import dataclasses
import hashlib
import os
import shutil
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants
from server import Server

from gate.core.errors import GateError
from gate.models import store
from gate.models.names import EMBEDDER, REVISIONS, Model
from gate.models.store import GRAPH_FILES, TOKENIZER, WEIGHTS, metadata_of, models_folder

MODEL = Model(EMBEDDER, REVISIONS[EMBEDDER])
SMALL_FILES = {WEIGHTS: b"weights " * 500, TOKENIZER: b"tokens " * 500}
FAULTS = {
    "answered 503": lambda data: (503, b""),
    "answered 429": lambda data: (429, b""),
    "answered 403": lambda data: (403, b""),
    "disconnected": lambda data: None,
    "complete message": lambda data: (200, data[:1000], {"Content-Length": len(data)}),
    "SHA-256": lambda data: (200, data[:-1] + b"?"),
    "Consistency": lambda data: (200, data + b"?"),
}


class Hub(Server):
    """Serves `files`. The next requests of each method in `faults` go wrong in those ways."""

    def __init__(self):
        super().__init__()
        self.files, self.faults, self.sent = SMALL_FILES, {"HEAD": [], "GET": []}, []

    def __enter__(self):
        super().__enter__()
        self.http.RequestHandlerClass.do_HEAD = self.http.RequestHandlerClass.do_GET
        return self

    def respond(self, request):
        name = request.path.rpartition("/")[2]
        if name not in self.files:
            return 404, b""
        data = self.files[name]
        if faults := self.faults[request.method]:
            return faults.pop(0)(data)
        if request.method == "HEAD":
            etag = hashlib.sha256(data).hexdigest()
            about = {"X-Repo-Commit": MODEL.revision, "ETag": etag, "Content-Length": len(data)}
            return 200, b"", about
        self.sent.append(name)
        return 200, data


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr("time.sleep", (seconds := []).append)
    return seconds


@pytest.fixture
def published(repo):
    return store.fetch(MODEL, repo.root)


@pytest.fixture
def empty_store(tmp_path, monkeypatch, waits):
    """A hub that the client is pointed at, and no model on this machine."""
    with Hub() as server:
        monkeypatch.setenv("FIELDGATE_MODELS", str(tmp_path / "models"))
        point_at(server.url, monkeypatch)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server


def point_at(url, monkeypatch):
    """As HF_ENDPOINT would, had it been set before the hub's library was imported."""
    monkeypatch.setattr(constants, "ENDPOINT", url)
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture
def hub(empty_store, monkeypatch):
    """The model is two small files, which can be fetched but not run."""
    files = {
        name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        for name, data in SMALL_FILES.items()
    }
    small = dataclasses.replace(metadata_of(MODEL), files=files)
    monkeypatch.setattr(store, "metadata_of", lambda model: small)
    return empty_store


@pytest.fixture
def real_hub(repo, published, empty_store):
    empty_store.files = {name: (published / name).read_bytes() for name in GRAPH_FILES}
    repo.simple(2, grader="embedding", wrong=[1], threshold=0.99, min=0.5)
    return empty_store


def failure(repo):
    with pytest.raises(GateError) as raised:
        store.fetch(MODEL, repo.root)
    return str(raised.value)


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


@pytest.mark.models
def test_actions_fetch_two_files_into_the_cache_and_only_for_a_new_score(
    repo, real_hub, tmp_path, monkeypatch
):
    monkeypatch.delenv("FIELDGATE_MODELS")
    monkeypatch.delenv("FIELDGATE_CACHE")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    repo.check().expect(0, f"Fetching {WEIGHTS} of {EMBEDDER} (90.9 MB)")
    folder = tmp_path / "fieldgate/models"
    assert files_in(folder) == real_hub.sent == list(GRAPH_FILES)
    assert all(path.stat().st_mode & 0o004 for path in folder.rglob("*"))
    repo.gate("compile").expect(0, "ready", str(folder))
    folder.rename(tmp_path / "elsewhere")
    repo.check().expect(0)
    assert real_hub.sent == list(GRAPH_FILES)


@pytest.mark.parametrize("said", FAULTS)
def test_a_lasting_fault_is_named_and_leaves_nothing_behind(repo, hub, tmp_path, said):
    hub.faults["GET"] = [FAULTS[said]] * 100
    message = failure(repo)
    assert "cannot be fetched" in message and said in message
    assert files_in(tmp_path / "models") == []


@pytest.mark.parametrize("method", ["HEAD", "GET"])
@pytest.mark.parametrize("said", ["answered 503", "answered 429", "disconnected"])
def test_a_passing_fault_is_tried_again(repo, hub, method, said):
    hub.faults[method] = [FAULTS[said]] * 2
    assert (store.fetch(MODEL, repo.root) / WEIGHTS).read_bytes() == SMALL_FILES[WEIGHTS]


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_the_hubs_rate_limit_is_waited_out(repo, hub, waits, method):
    hub.faults[method] = [lambda data: (429, b"", {"RateLimit": '"resolvers";r=0;t=200'})] * 2
    store.fetch(MODEL, repo.root)
    assert max(waits) >= 200


@pytest.mark.parametrize("is_disabled", [False, True])
def test_the_token_is_sent_unless_that_is_disabled(repo, hub, monkeypatch, is_disabled):
    monkeypatch.setenv("HF_TOKEN", "hf_example")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", is_disabled)
    store.fetch(MODEL, repo.root)
    sent = {request.headers.get("authorization") for request in hub.requests}
    assert sent == {None if is_disabled else "Bearer hf_example"}


def test_a_mirrors_password_is_not_shown(repo, hub, monkeypatch):
    point_at(hub.url.replace("://", "://user:hunter2@"), monkeypatch)
    hub.faults["HEAD"] = [lambda data: (200, b"")]
    message = failure(repo)
    assert "header" in message and "hunter2" not in message


@pytest.mark.parametrize("name", GRAPH_FILES)
def test_only_a_damaged_file_is_fetched_again(repo, hub, capfd, name):
    folder = store.fetch(MODEL, repo.root)
    hub.sent.clear()
    (folder / name).write_bytes(SMALL_FILES[name][:-1] + b"?")
    store.fetch(MODEL, repo.root)
    assert "damaged" in capfd.readouterr().err
    assert hub.sent == [name]
    assert (folder / name).read_bytes() == SMALL_FILES[name]


def test_offline_the_error_says_what_to_put_where(repo, hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    folder, message = store.snapshot(MODEL, repo.root), failure(repo)
    links = [f"https://huggingface.co/{EMBEDDER}/resolve/{MODEL.revision}/{n}" for n in GRAPH_FILES]
    for part in ("is missing", "HF_HUB_OFFLINE is set", "gate compile", str(folder), *links):
        assert part in message
    for name, data in SMALL_FILES.items():
        (folder / name).write_bytes(data)
    assert store.fetch(MODEL, repo.root) == folder
    assert not hub.requests


def test_a_folder_that_cannot_be_written_is_an_error(repo, hub, tmp_path):
    (tmp_path / "models").write_text("a file")
    assert "cannot be written" in failure(repo)


def test_a_branch_is_pinned_to_its_commit(repo, hub):
    hub.files = {"config.json": b"{}"}
    assert store.pin(Model("owner/model", "main"), repo.root) == MODEL.revision


@pytest.mark.models
def test_a_loaded_model_is_checked_again_once_its_files_change(repo, real_hub, monkeypatch):
    monkeypatch.setenv("FIELDGATE_CACHE", "off")
    repo.check().expect(0)
    (store.snapshot(MODEL, repo.root) / TOKENIZER).write_text("{")
    repo.check().expect(0, "damaged")


@pytest.mark.models
@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
@pytest.mark.parametrize("length", [1, 62, 63, 64, 65])
def test_weights_may_be_a_link_to_another_folder(repo, published, empty_store, tmp_path, length):
    (folder := store.snapshot(MODEL, repo.root)).mkdir(parents=True)
    shutil.copy(published / TOKENIZER, folder)
    os.symlink(shutil.copy(published / WEIGHTS, tmp_path / ("w" * length)), folder / WEIGHTS)
    repo.simple(2, grader="embedding", wrong=[1], threshold=0.99, min=0.5)
    repo.check().expect(*((2, "too long a name") if length in (63, 65) else (0,)))


def test_models_are_never_kept_inside_the_checkout(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDGATE_MODELS", "models")
    assert models_folder(repo.root) == Path("models")  # a plain folder is no checkout
    repo.commit()
    assert models_folder(repo.root) == Path(constants.HF_HUB_CACHE)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(repo.root / "hub"))
    assert models_folder(repo.root) == tmp_path / "cache/models"
    monkeypatch.setenv("FIELDGATE_CACHE", "off")
    with pytest.raises(GateError, match="outside the checkout"):
        models_folder(repo.root)
