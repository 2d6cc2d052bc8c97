"""Which engine runs a model, and making it ready to run without a network."""

import os
from pathlib import Path

from gate.models.compiled import compiled_folder, load_export, load_packaged
from gate.models.engine import Engine
from gate.models.names import PACKAGED, Kind, Model
from gate.models.reference import compile_model, engine_of, load_module
from gate.models.store import fetch, models_folder, snapshot

# By name and kind: the engine last loaded, and the state of the files that it came from.
_loaded: dict[tuple[str, Kind], tuple[object, Engine]] = {}


def load_engine(model: Model, kind: Kind, root: Path) -> Engine:
    """The model's engine. A process loads it once, and again only if its files have changed."""
    key = (model.name, kind)
    if key not in _loaded or _loaded[key][0] != _state_of_files(model, kind, root):
        _loaded.pop(key, None)  # frees the old one first
        engine = _load(model, kind, root)
        _loaded[key] = (_state_of_files(model, kind, root), engine)
    return _loaded[key][1]


def prepare(model: Model, kind: Kind, root: Path) -> str:
    """Make a model ready to run without torch or a network, and return what was done."""
    if PACKAGED.get(model) == kind:
        fetch(model, root)
        return f"ready, with its files checked, in {models_folder(root)}"
    if load_export(model, kind, root):
        return "already compiled"
    return f"compiled, within {compile_model(model, kind, root):.0e} of the reference"


def _state_of_files(model: Model, kind: Kind, root: Path) -> object:
    """A value that changes when the model's revision, export or downloaded files do."""
    if PACKAGED.get(model) == kind:
        folder: Path | None = snapshot(model, root)
    else:
        folder = compiled_folder(model, kind, root)
    paths = folder.glob("*") if folder else ()
    stats = {path: path.stat() for path in paths if os.path.isfile(path)}
    return model.revision, {
        path: (stat.st_ino, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()
    }


def _load(model: Model, kind: Kind, root: Path) -> Engine:
    if PACKAGED.get(model) == kind:
        return load_packaged(model, root)
    return load_export(model, kind, root) or engine_of(load_module(model, kind, root), model, kind)
