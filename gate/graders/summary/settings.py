"""The options that both graders share."""

from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from gate.core.options import Share
from gate.graders.base import Context
from gate.graders.text import ModelGrader
from gate.models import names
from gate.models.names import Kind, Model

_MULTILINGUAL = {
    "quick_model": names.MULTILINGUAL_ENTAILER,
    "embedding_model": names.MULTILINGUAL_EMBEDDER,
}


class ClauseGrader(ModelGrader):
    model: str = names.LARGE_ENTAILER
    quick_model: str = names.ENTAILER
    quick_revision: str | None = None
    embedding_model: str = names.EMBEDDER
    embedding_revision: str | None = None
    threshold: Share = 0.5
    multilingual: bool = False

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        try:
            is_multilingual = TypeAdapter(bool).validate_python(data.get("multilingual", False))
        except ValidationError:  # reported with its line when the option itself is read
            return data
        return _MULTILINGUAL | data if is_multilingual else data

    @property
    def version(self) -> int:
        return 2

    @property
    def assumes_english(self) -> bool:
        return not self.multilingual

    @property
    def embedder(self) -> Model:
        return Model(self.embedding_model, self.embedding_revision)

    @property
    def readers(self) -> dict[str, Model]:
        return {"quick": Model(self.quick_model, self.quick_revision), "careful": self.main_model}

    def models(self) -> dict[Model, Kind]:
        entailers: dict[Model, Kind] = dict.fromkeys(self.readers.values(), "cross-encoder")
        return {self.embedder: "embedder", **entailers}

    def pinned(self, context: Context) -> Self:
        revisions = {
            "quick_revision": context.models.pin(self.readers["quick"]),
            "embedding_revision": context.models.pin(self.embedder),
        }
        return super().pinned(context).model_copy(update=revisions)
