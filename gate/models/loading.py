"""Which engine runs a model, and making it ready to run without a network."""

import os
from pathlib import Path

from gate.models import compiled, packaged, reference, store
from gate.models.engine import Engine
from gate.models.export import compile_model
from gate.models.names import PACKAGED, Kind, Model
from gate.models.source import cannot_load, models_folder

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


def _state_of_files(model: Model, kind: Kind, root: Path) -> object:
    """A value that changes when the model's revision, export or downloaded files do."""
    folders = [compiled.compiled_folder(model, kind, root)]
    if PACKAGED.get(model) == kind:
        folders.append(store.snapshot(model, root))
    paths = (path for folder in folders if folder for path in folder.glob("*"))
    stats = {path: path.stat() for path in paths if os.path.isfile(path)}
    return model.revision, {
        path: (stat.st_ino, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()
    }


def _load(model: Model, kind: Kind, root: Path) -> Engine:
    if engine := _exported(model, kind, root):
        return engine
    if PACKAGED.get(model) == kind:
        return packaged.load(model, root)
    return reference.engine_of(reference.load_module(model, kind, root), model, kind)


def prepare(model: Model, kind: Kind, root: Path) -> str:
    """Says what was done."""
    if _exported(model, kind, root):
        return "already compiled"
    if PACKAGED.get(model) == kind:
        store.fetch(model, root)
        return f"ready, with its files checked, in {models_folder(root)}"
    return f"compiled, within {compile_model(model, kind, root):.0e} of the reference"


def _exported(model: Model, kind: Kind, root: Path) -> Engine | None:
    """A packaged model's export serves only to spare a download: no hash vouches for it."""
    try:
        if PACKAGED.get(model) == kind and store.is_held(model, root):
            return None
    except ModuleNotFoundError as error:
        raise cannot_load(model, error, "compiled") from None
    return compiled.load(model, kind, root)
