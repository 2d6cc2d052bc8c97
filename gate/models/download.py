"""Fetches the default models. The Dockerfile runs this, so that grading needs no network."""

from pathlib import Path

from gate.models.names import EMBEDDER, REVISIONS, Model
from gate.models.reference import load_module

if __name__ == "__main__":
    for name, revision in REVISIONS.items():
        model = Model(name, revision)
        load_module(model, "embedder" if name == EMBEDDER else "cross-encoder", Path())
