"""What needs torch: running a model through sentence-transformers, and exporting it to ONNX."""

import dataclasses
import json
import logging
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gate.core.errors import GateError, describe
from gate.core.values import shorten
from gate.models.compiled import TOLERANCE, Manifest, compiled_folder, open_engine, tensors
from gate.models.engine import Engine, Matrix, Texts
from gate.models.names import PACKAGED, Kind, Model
from gate.models.store import (
    cannot_load,
    configure_hub,
    fetch,
    folder_of,
    metadata_of,
    models_folder,
)
from gate.runtime.environment import usable_cores
from gate.runtime.extras import install_extra

_PROBES = (
    ("I was charged twice for order 58213, please refund one.", "The customer wants a refund."),
    ("The app works.", "It crashes"),
    ("  Größe: 客户 🙂\n€29,00 [SEP] <b>ÀB</b> ", "Two\tlines\nof TEXT "),
)


def load_module(model: Model, kind: Kind, root: Path) -> Any:
    """A model as sentence-transformers loads it, downloaded if need be."""
    folder = folder_of(model.name, root)
    install_extra("semantic")
    try:
        if model in PACKAGED:
            folder = fetch(model, root, metadata_of(model).files)
        if folder:
            module = open_module(str(folder), kind)
        else:
            where = {"revision": model.revision, "cache_folder": str(models_folder(root))}
            try:  # a pinned revision never changes, so the hub is asked only for what is missing
                module = open_module(model.name, kind, local_files_only=True, **where)
            except Exception:
                module = open_module(model.name, kind, **where)
    except Exception as error:
        raise cannot_load(model, error) from None
    if kind == "cross-encoder" and not _is_classifier(module):
        raise GateError(f"the model {model.name} is not a cross-encoder. Check `model`.")
    return module


def open_module(name: str, kind: Kind, **options: Any) -> Any:
    """The model in a folder or on the hub, on the CPU and in 32-bit floats."""
    configure_hub()
    import sentence_transformers
    import transformers

    transformers.logging.disable_progress_bar()
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
    loader: Any = sentence_transformers.CrossEncoder
    if kind == "embedder":
        loader = sentence_transformers.SentenceTransformer
    # Half precision and accelerators move scores enough to change grades.
    module = loader(name, device="cpu", model_kwargs={"dtype": "float32"}, **options)
    # Without its files, transformers makes a tokenizer to which every word is unknown.
    if set(module.tokenizer.get_vocab()) <= set(module.tokenizer.all_special_tokens):
        raise ValueError("its tokenizer's files are missing")
    return module.eval()


def engine_of(module: Any, model: Model, kind: Kind) -> Engine:
    """The engine that runs a module of sentence-transformers."""
    import torch
    from tokenizers import Tokenizer

    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))

    def forward(batch: Sequence[Texts]) -> Matrix:
        options = {"batch_size": len(batch), "show_progress_bar": False}
        if kind == "embedder":
            rows: Matrix = module.encode([text for (text,) in batch], prompt="", **options)
        else:
            rows = module.predict(list(batch), activation_fn=torch.nn.Identity(), **options)
        return rows.reshape(len(batch), -1)

    tokenizer = Tokenizer.from_str(module.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_truncation()
    tokenizer.no_padding()
    markers = tokenizer.num_special_tokens_to_add(kind == "cross-encoder")
    labels = {} if kind == "embedder" else module.config.id2label
    names = [labels[index].lower() for index in sorted(labels)]
    return Engine(model.name, forward, tokenizer, module.max_seq_length - markers, names)


def compile_model(model: Model, kind: Kind, root: Path) -> float:
    """Export a model to ONNX, and return how far its outputs are from the reference's."""
    folder = compiled_folder(model, kind, root)
    if folder is None:
        raise GateError(
            "there is no place for compiled models. Set FIELDGATE_CACHE to a folder outside the "
            "checkout."
        )
    module = load_module(model, kind, root)
    reference = engine_of(module, model, kind)
    probes = [texts[: 1 if kind == "embedder" else 2] for texts in _PROBES]
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            _export(module, kind, reference, probes, draft)
            difference = _difference(reference, open_engine(draft), probes)
            if not difference < TOLERANCE:
                raise ValueError(f"its scores differ from the reference's by {difference:.1e}")
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
    except ModuleNotFoundError as error:
        raise cannot_load(model, error) from None
    except Exception as error:
        raise GateError(
            f"{model.name} cannot be compiled ({shorten(describe(error), 300)}). It still runs "
            "through sentence-transformers."
        ) from None
    return difference


def _is_classifier(module: Any) -> bool:
    """Whether it has a classifier's head. Any other model would be given a random one."""
    architectures = module.config.architectures or []
    return any(name.endswith("ForSequenceClassification") for name in architectures)


def _export(module: Any, kind: Kind, reference: Engine, probes: list[Texts], folder: Path) -> None:
    """Write a module's graph, weights, tokenizer and manifest into a folder."""
    import onnx
    import torch

    padding = module.tokenizer.pad_token_id
    sample = tensors(reference.tokenizer, padding, probes)
    names = [name for name in sample if name in module.tokenizer.model_input_names]

    class Graph(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.module = module

        def forward(self, *inputs: Any) -> Any:
            outputs = self.module(dict(zip(names, inputs, strict=True)))
            rows = outputs["sentence_embedding" if kind == "embedder" else "scores"]
            return rows.reshape(rows.shape[0], -1)

    traced = folder.with_name("traced.onnx")
    with warnings.catch_warnings(action="ignore"):  # the comparison afterwards is what counts
        torch.onnx.export(
            Graph().eval(),
            tuple(torch.from_numpy(sample[name]) for name in names),
            str(traced),
            input_names=names,
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in names},
            opset_version=17,
            dynamo=False,
        )
    # Weights in a file of their own are mapped, not parsed, which halves the memory to load them.
    onnx.save(
        onnx.load(traced), folder / "model.onnx", save_as_external_data=True, location="weights"
    )
    (folder / "weights").chmod(0o644)
    reference.tokenizer.save(str(folder / "tokenizer.json"))
    output = reference.forward(probes[1:2])[0].tolist()
    manifest = Manifest(
        reference.name, reference.window, reference.labels, padding, list(probes[1]), output
    )
    (folder / "manifest.json").write_text(json.dumps(dataclasses.asdict(manifest)))


def _difference(reference: Engine, engine: Engine, probes: list[Texts]) -> float:
    """The largest difference on a padded batch and a long row, since a trace can fix lengths."""
    text = " ".join(probes[0]) + " "
    long = text * ((min(reference.window, 1024) - 20) // reference.length(text))
    batches = (probes, [(long, *probes[1][1:])])
    differences = [reference.forward(batch) - engine.forward(batch) for batch in batches]
    return float(np.max([np.abs(difference).max() for difference in differences]))
