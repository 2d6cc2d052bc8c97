"""A model's files: where they are, which revision they are, and downloading and checking them.

A download is put in place only if it has the recorded hash, and is checked again at each load.
Models are never evicted.
"""

import hashlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from gate.core.errors import GateError, describe
from gate.core.values import digest, shorten
from gate.models.names import REVISIONS, Model
from gate.runtime.cache import cache_folder, outside_checkout
from gate.runtime.disk import checkout_top

WEIGHTS, TOKENIZER = GRAPH_FILES = ("model.safetensors", "tokenizer.json")

_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_MB = 10**6


class Fingerprint(TypedDict):
    size: int
    sha256: str


@dataclass
class Metadata:
    """What the package records about one of its models. `tools/graphs.py` writes it."""

    files: dict[str, Fingerprint]
    window: int
    labels: list[str]
    padding: int
    # Where transformers rebuilds the published tokenizer: the steps by which it then tidies text.
    # A number stands for the published step in that place.
    normalizers: list[int | dict[str, Any]] | None


def packaged_file(model: Model, suffix: str) -> Path:
    """The path of a packaged model's graph or metadata."""
    return Path(__file__).with_name("graphs") / f"{model.name.partition('/')[2]}.{suffix}"


def metadata_of(model: Model) -> Metadata:
    return Metadata(**json.loads(packaged_file(model, "json").read_bytes()))


def folder_of(name: str, root: Path) -> Path | None:
    """The folder that `name` stands for, or None if it names a model on the hub."""
    # A folder that a pull request names after a default model must not stand in for it.
    if name not in REVISIONS and (root / name).is_dir():
        return root / name
    if not _HUB_NAME.fullmatch(name):
        raise GateError(
            f"cannot load the model {name}: it is neither a folder beside the thresholds file nor "
            "a name like owner/model. Check `model`."
        )
    return None


def pin(model: Model, root: Path) -> str:
    """The exact revision of a model: its commit on the hub, or the hash of its folder."""
    if folder := folder_of(model.name, root):
        return _folder_hash(folder)
    if model.revision and _COMMIT.fullmatch(model.revision):
        return model.revision
    if not model.revision and model.name in REVISIONS:
        return REVISIONS[model.name]
    try:
        # The hub's cache keeps each file in a folder named after its commit.
        return _from_hub(model, "config.json", cache_dir=models_folder(root)).parent.name
    except Exception as error:
        raise cannot_load(model, error) from None


def models_folder(root: Path) -> Path:
    """Where the hub's files are kept."""
    configure_hub()
    try:
        from huggingface_hub.constants import HF_HUB_CACHE
    except ModuleNotFoundError as error:
        raise _not_installed("a model grader", error, "compiled") from None

    # Set in the images, where a workflow's own HF_HOME must not hide the models inside.
    chosen = os.environ.get("FIELDGATE_MODELS")
    cache = cache_folder(root)
    in_cache = cache / "models" if cache else None
    places = [chosen, HF_HUB_CACHE, in_cache]
    if os.environ.get("GITHUB_ACTIONS") == "true":
        places = [chosen, in_cache, HF_HUB_CACHE]
    for place in places:
        if place and (outside_checkout(str(place), root) or not _is_checkout(root)):
            return Path(place).expanduser()
    raise GateError(
        "there is no place for models. Set FIELDGATE_MODELS to a folder outside the checkout."
    )


def configure_hub() -> None:
    """Set the hub library's defaults. It reads them when it is imported, so call this first."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_XET", "1")  # that client has its own hosts and trust
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")


def cannot_load(model: Model, error: Exception, extra: str = "semantic") -> GateError:
    """The error for a model that did not load, with the extra to install if one is missing."""
    if isinstance(error, GateError):
        return error
    if isinstance(error, ModuleNotFoundError):
        return _not_installed(f"the model {model.name}", error, extra)
    cause = shorten(_PASSWORD_IN_URL.sub("", describe(error)), 300)
    return GateError(
        f"cannot load the model {model.name} ({cause}). Check `model` "
        "and `revision`; a model's first use needs access to huggingface.co."
    )


def snapshot(model: Model, root: Path) -> Path:
    """The model's folder, in the layout of the hub's cache."""
    repository = "models--" + model.name.replace("/", "--")
    return models_folder(root) / repository / "snapshots" / str(model.revision)


def fetch(model: Model, root: Path, names: Iterable[str] = GRAPH_FILES) -> Path:
    """The model's folder, after downloading any of the named files that is missing or damaged."""
    folder, files = snapshot(model, root), metadata_of(model).files
    wanted = [name for name in names if not _is_intact(folder / name, files[name])]
    for index, name in enumerate(wanted):
        damaged = os.path.isfile(folder / name)
        size = f"{max(0.1, files[name]['size'] / _MB):.1f} MB"
        again = " again, since the copy here is damaged" if damaged else ""
        print(f"Fetching {name} of {model.name} ({size}){again}", file=sys.stderr)
        try:
            _download(model, name, folder / name, files[name])
        except Exception as error:
            cause = _cause(error)
            urls = (_public_url(model, file) for file in wanted[index:])
            by_hand = "".join(f"\n  {url}" for url in urls)
            raise GateError(
                f"{name} of the model {model.name} is {'damaged' if damaged else 'missing'}, and "
                f"cannot be fetched ({cause}). Run `gate compile` where huggingface.co can be "
                f"reached, and set FIELDGATE_MODELS here to a copy of the folder that it names. "
                f"Or put these files in {folder}:{by_hand}"
            ) from None
    return folder


def _folder_hash(folder: Path) -> str:
    hashes = {}
    for path in folder.rglob("*"):
        inside = path.relative_to(folder)
        if path.is_file() and not any(part.startswith(".") for part in inside.parts):
            with path.open("rb") as file:
                hashes[inside.as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return "sha256:" + digest(hashes, 32)


def _is_checkout(root: Path) -> bool:
    """Whether a pull request could put files here. A home folder kept in git does not count."""
    top = checkout_top(root)
    in_git = (top / ".git").exists() and top != Path(os.path.expanduser("~")).resolve()
    return in_git or "GITHUB_WORKSPACE" in os.environ


def _not_installed(subject: str, error: ModuleNotFoundError, extra: str) -> GateError:
    return GateError(
        f"{subject} needs {error.name}, which is not installed. Install Fieldgate with its "
        f"`{extra}` extra: `pip install '.[{extra}]'` in its checkout, or "
        f"`pip install 'fieldgate[{extra}] @ git+<its URL>'`."
    )


def _is_intact(path: Path, recorded: Fingerprint) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == recorded["sha256"]
    except OSError:
        return False


def _public_url(model: Model, name: str) -> str:
    return f"https://huggingface.co/{model.name}/resolve/{model.revision}/{name}"


def _download(model: Model, name: str, path: Path, recorded: Fingerprint) -> None:
    """Download a file beside `path`, and move it there if it has the recorded hash."""
    target = path.resolve()  # in the hub's own cache, it is a link
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        draft = _from_hub(model, name, cache_dir=scratch, local_dir=scratch)
        if not _is_intact(draft, recorded):
            raise GateError("what arrived does not have the recorded SHA-256")
        draft.replace(target)


def _from_hub(model: Model, name: str, **folders: Any) -> Path:
    """Download a file with the hub's client, which retries, resumes and waits out rate limits."""
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError

    from gate.runtime.http import trusted, with_retries  # httpx is slow to import

    # A client like the hub's own, which also trusts the certificates that the job names.
    usual = hub.get_session()
    options = {"event_hooks": usual.event_hooks, "follow_redirects": True, "timeout": None}
    hub.set_client_factory(partial(type(usual), verify=trusted(), **options))  # type: ignore[arg-type]

    def download() -> Path:
        return Path(hub.hf_hub_download(model.name, name, revision=model.revision, **folders))

    def asked_wait(error: BaseException) -> float | None:
        # The client retries a server error when it asks about a file, but not when it fetches it.
        return 0 if isinstance(error, HfHubHTTPError) and error.response.is_server_error else None

    return with_retries(download, asked_wait)


def _cause(error: BaseException) -> str:
    """Why a download failed, without the password that a mirror's address may hold."""
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled

    from gate.runtime.http import unreachable

    if isinstance(error, LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, GateError):
        return str(error)
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    if isinstance(error, HfHubHTTPError):
        return f"the hub answered {error.response.status_code}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be written: {error.strerror}"
    return shorten(_PASSWORD_IN_URL.sub("", unreachable(error)), 400)
