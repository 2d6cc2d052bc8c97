"""Writes gate/models/graphs/: for each packaged model, its graph and what is recorded about it.

python tools/graphs.py
"""

import dataclasses
import gzip
import hashlib
import json
from pathlib import Path

from encoders import bert_embedder, deberta_classifier
from huggingface_hub import hf_hub_download
from transformers import AutoConfig

from gate.models import store
from gate.models.compiled import weights_index
from gate.models.names import PACKAGED
from gate.models.reference import engine_of, open_module

# What sentence-transformers reads.
COMMON = ["config.json", "special_tokens_map.json", "tokenizer_config.json", *store.GRAPH_FILES]
FILES = {
    "cross-encoder": [*COMMON, "added_tokens.json"],
    "embedder": [
        *COMMON,
        "1_Pooling/config.json",
        "config_sentence_transformers.json",
        "modules.json",
        "sentence_bert_config.json",
    ],
}


def write(model, kind):
    paths = {
        name: Path(hf_hub_download(model.name, name, revision=model.revision))
        for name in sorted(FILES[kind])
    }
    folder = paths["config.json"].parent
    module = open_module(str(folder), kind)
    reference = engine_of(module, model, kind)
    config = AutoConfig.from_pretrained(folder)
    weights = weights_index(paths[store.WEIGHTS])
    if kind == "embedder":
        graph = bert_embedder(config, weights, type(module[-1]).__name__ == "Normalize")
    else:
        graph = deberta_classifier(config, weights)
    metadata = store.Metadata(
        files={name: fingerprint(path) for name, path in paths.items()},
        window=reference.window,
        labels=reference.labels,
        padding=module.tokenizer.pad_token_id,
        normalizers=normalizers(reference.tokenizer, paths[store.TOKENIZER]),
    )
    text = json.dumps(dataclasses.asdict(metadata), indent=2, ensure_ascii=False) + "\n"
    store.packaged_file(model, "json").write_bytes(text.encode())
    packed = gzip.compress(graph.SerializeToString(), mtime=0)
    store.packaged_file(model, "onnx.gz").write_bytes(packed)


def fingerprint(path):
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return {"size": path.stat().st_size, "sha256": sha256}


def normalizers(tokenizer, published):
    theirs = json.loads(published.read_bytes())["normalizer"]
    ours = json.loads(tokenizer.to_str())["normalizer"]
    if ours == theirs:
        return None
    steps = theirs["normalizers"]
    return [steps.index(step) if step in steps else step for step in ours["normalizers"]]


if __name__ == "__main__":
    for model, kind in PACKAGED.items():
        write(model, kind)
