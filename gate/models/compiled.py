"""Running a model on ONNX Runtime, without torch.

A packaged model has its graph in `graphs/` and uses the published weights. Any other needs an
export, which `gate compile` makes.

Models run in 32-bit floats, since lower precision moves scores enough to change grades between
machines. Raw outputs are held to within 0.0002 of sentence-transformers', so that a baseline holds
on both engines.
"""

import gzip
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gate.core.errors import GateError, describe
from gate.core.values import digest
from gate.models.engine import Engine, Matrix, Texts
from gate.models.names import Kind, Model
from gate.models.store import (
    TOKENIZER,
    WEIGHTS,
    Metadata,
    cannot_load,
    fetch,
    metadata_of,
    packaged_file,
)
from gate.runtime.cache import cache_folder, outside_checkout
from gate.runtime.environment import usable_cores

FORMAT = 1
# On logits and embeddings, whose errors are several times those of the scores made from them.
TOLERANCE = 2e-4

# Where a graph names its weights' file. In the hub's cache, the real name may be a SHA-256.
WEIGHTS_PLACEHOLDER = "?" * 64
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"
_TYPES = {"F16": "<f2", "F32": "<f4"}


@dataclass
class Manifest:
    """What is stored beside an export's graph."""

    name: str
    window: int
    labels: list[str]
    padding: int
    probe: list[str]
    probe_output: list[float]  # the reference's, checked again at each load


def compiled_folder(model: Model, kind: Kind, root: Path) -> Path | None:
    """The folder for a model's export, or None if it would be inside the checkout."""
    if setting := os.environ.get("FIELDGATE_COMPILED"):
        store = outside_checkout(setting, root)
    else:
        cache = cache_folder(root)
        store = cache / "compiled" if cache else None
    return store / digest([FORMAT, kind, *model]) if store else None


def load_export(model: Model, kind: Kind, root: Path) -> Engine | None:
    """The engine of a model's export, or None if it has none or a damaged one."""
    folder = compiled_folder(model, kind, root)
    if not (folder and folder.is_dir()):
        return None
    try:
        return open_engine(folder)
    except Exception as error:
        print(f"warning: run `gate compile` again: {describe(error)[:200]!r}", file=sys.stderr)
        return None


def open_engine(folder: Path) -> Engine:
    """The engine of the export in a folder. Raises unless it gives its recorded scores."""
    from tokenizers import Tokenizer

    onnxruntime, options = _start_runtime()
    manifest = Manifest(**json.loads((folder / "manifest.json").read_bytes()))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    session = onnxruntime.InferenceSession(
        folder / "model.onnx", options, providers=["CPUExecutionProvider"]
    )
    wanted = [node.name for node in session.get_inputs()]

    def forward(batch: Sequence[Texts]) -> Matrix:
        inputs = tensors(tokenizer, manifest.padding, batch)
        rows: Matrix = session.run(None, {name: inputs[name] for name in wanted})[0]
        return rows

    if not np.abs(forward([tuple(manifest.probe)])[0] - manifest.probe_output).max() < TOLERANCE:
        raise ValueError(f"the compiled {manifest.name} does not give its recorded scores")
    return Engine(manifest.name, forward, tokenizer, manifest.window, manifest.labels)


def tensors(tokenizer: Any, padding: int, batch: Sequence[Texts]) -> dict[str, Any]:
    """A model's inputs for a batch, padded to its longest row."""
    encodings = [tokenizer.encode(*texts) for texts in batch]
    longest = max(map(len, encodings))
    for encoding in encodings:
        encoding.pad(longest, pad_id=padding)
    parts = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {
        name: np.array([getattr(encoding, part) for encoding in encodings], dtype=np.int64)
        for name, part in parts.items()
    }


def load_packaged(model: Model, root: Path) -> Engine:
    """The engine of a model whose graph is in the package. Its weights are fetched if needed."""
    metadata = metadata_of(model)
    try:  # before a long download
        import tokenizers  # noqa: F401

        runtime, options = _start_runtime()
    except ImportError as error:
        raise cannot_load(model, error, "compiled") from None
    folder = fetch(model, root)
    tokenizer = _tokenizer(folder / TOKENIZER, metadata)
    weights = (folder / WEIGHTS).resolve()  # the runtime follows no link out of its folder
    words = _word_table(weights)
    # Read by the runtime itself, the weights are in memory once. Passed as arrays, they are copied.
    options.add_session_config_entry(_WEIGHTS_FOLDER, str(weights.parent))
    graph = gzip.decompress(packaged_file(model, "onnx.gz").read_bytes())
    graph = graph.replace(WEIGHTS_PLACEHOLDER.encode(), _padded_name(weights))
    session = runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def forward(batch: Sequence[Texts]) -> Matrix:
        encoded = tensors(tokenizer, metadata.padding, batch)
        inputs = {
            "words": words[encoded["input_ids"]].astype(np.float32),
            "attention_mask": encoded["attention_mask"],
        }
        rows: Matrix = session.run(None, inputs)[0]
        return rows

    return Engine(model.name, forward, tokenizer, metadata.window, metadata.labels)


def weights_index(path: Path) -> dict[str, Any]:
    """Each array's type, shape and place. A safetensors file is a length, this index, then data."""
    with path.open("rb") as file:
        index: dict[str, Any] = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        index.pop("__metadata__", None)
        for entry in index.values():
            entry["data_offsets"] = [file.tell() + offset for offset in entry["data_offsets"]]
    return index


def _start_runtime() -> tuple[Any, Any]:
    """ONNX Runtime, and the options for a session."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # official builds report usage otherwise
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    options.log_severity_level = 3
    return onnxruntime, options


def _tokenizer(path: Path, metadata: Metadata) -> Any:
    """A packaged model's tokenizer, set neither to cut nor to pad."""
    from tokenizers import Tokenizer, models

    if metadata.normalizers is None:
        tokenizer = Tokenizer.from_file(str(path))
    else:  # rebuilt, as transformers does it
        settings = json.loads(path.read_bytes())
        steps, pieces = settings["normalizer"]["normalizers"], settings["model"]
        steps[:] = [steps[step] if isinstance(step, int) else step for step in metadata.normalizers]
        # The library reads a score's last digit wrong from JSON, and ties then fall another way.
        scores = [(piece, score) for piece, score in pieces["vocab"]]
        settings["model"] = {  # a quick stand-in, from which the markers take their numbers
            "type": "WordLevel",
            "vocab": {piece: number for number, (piece, _) in enumerate(scores)},
            "unk_token": "",
        }
        tokenizer = Tokenizer.from_str(json.dumps(settings))
        tokenizer.model = models.Unigram(scores, pieces["unk_id"], False)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _word_table(path: Path) -> Any:
    """The word embeddings, mapped from disk: they are most of a model, and few rows are used."""
    (entry,) = (entry for name, entry in weights_index(path).items() if "word_embeddings" in name)
    start = entry["data_offsets"][0]
    return np.memmap(path, _TYPES[entry["dtype"]], "r", start, tuple(entry["shape"]))


def _padded_name(path: Path) -> bytes:
    """The file's name as `././name`, as long as the placeholder, whose length is fixed."""
    name = path.name.encode()
    pairs, odd = divmod(len(WEIGHTS_PLACEHOLDER) - len(name), 2)
    if pairs < odd:
        raise GateError(f"has too long a name. Copy it in place of the link {WEIGHTS}.", path)
    return b"./" * pairs + b"/" * odd + name
