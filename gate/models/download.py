"""Fetches the default models. The Dockerfile runs this, so that grading needs no network."""

from pathlib import Path

from gate.models.names import DEFAULTS
from gate.models.reference import load_module

if __name__ == "__main__":
    for model, kind in DEFAULTS.items():
        load_module(model, kind, Path())
