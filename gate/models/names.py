"""The default models, and how a model is named."""

from typing import Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal["embedder", "cross-encoder"]
Pair: TypeAlias = tuple[str, str]

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
PARAPHRASER = "cross-encoder/stsb-distilroberta-base"

REVISIONS = {
    EMBEDDER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    PARAPHRASER: "6b71347df6e2b34246b53e06d6bce70ef67de368",
}


class Model(NamedTuple):
    """A name on the Hugging Face Hub or a folder; a commit there, or the folder's hash."""

    name: str
    revision: str | None
