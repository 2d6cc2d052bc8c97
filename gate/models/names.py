"""The default models, and how a model is named."""

from typing import Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal["embedder", "cross-encoder"]
Pair: TypeAlias = tuple[str, str]

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
ENTAILER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
LARGE_ENTAILER = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"

REVISIONS = {
    EMBEDDER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    ENTAILER: "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    LARGE_ENTAILER: "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
}


class Entailment(NamedTuple):
    """The chances that a premise supports a claim, and that it contradicts it."""

    supports: float
    contradicts: float


class Model(NamedTuple):
    """A name on the Hugging Face Hub or a folder; a commit there, or the folder's hash."""

    name: str
    revision: str | None


DEFAULTS: dict[Model, Kind] = {
    Model(name, revision): "embedder" if name == EMBEDDER else "cross-encoder"
    for name, revision in REVISIONS.items()
}
