"""Model scores for the graders, cached. Nothing heavy is imported until a score is needed."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gate.core.errors import GateError
from gate.models import store
from gate.models.names import Entailment, Kind, Model, Pair
from gate.runtime.cache import Cache, cache_folder

if TYPE_CHECKING:
    from gate.models.engine import Engine

# Raise it when a change to the measures in `engine` would make cached scores wrong.
_MEASURES_VERSION = 1


class Scorer:
    """Scores pairs of texts. It loads a model only for a pair that the cache lacks."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.cache = Cache(cache_folder(root))
        self._revisions: dict[Model, str] = {}
        self._engines: dict[tuple[Model, Kind], Engine] = {}
        self._scores: dict[tuple[str, Model], dict[Pair, list[float]]] = {}

    def pin(self, model: Model) -> str:
        """The model's exact revision."""
        if model not in self._revisions:
            revision = store.pin(model, self.root)
            self._revisions[model] = self._revisions[Model(model.name, revision)] = revision
        return self._revisions[model]

    def cosine(self, model: Model, pairs: Sequence[Pair]) -> list[float]:
        return [score for (score,) in self._measure("cosine", "embedder", model, pairs)]

    def paraphrase(self, model: Model, pairs: Sequence[Pair]) -> list[float]:
        return [score for (score,) in self._measure("paraphrase", "cross-encoder", model, pairs)]

    def entailment(self, model: Model, pairs: Sequence[Pair]) -> dict[Pair, Entailment]:
        """The entailment of each (premise, claim)."""
        scores = self._measure("entailment", "cross-encoder", model, pairs)
        return {pair: Entailment(*score) for pair, score in zip(pairs, scores, strict=True)}

    def _measure(
        self, measure: str, kind: Kind, model: Model, pairs: Sequence[Pair]
    ) -> list[list[float]]:
        """Each pair's values from `measure`, which names a function in `engine`."""
        model = Model(model.name, self.pin(model))
        by_pair = self._scores.setdefault((measure, model), {})
        scope = [_MEASURES_VERSION, measure, *model]
        by_pair |= self.cache.get(scope, [pair for pair in pairs if pair not in by_pair])
        if new := [pair for pair in dict.fromkeys(pairs) if pair not in by_pair]:
            from gate.models import engine

            scores = getattr(engine, measure)(self._engine(model, kind), new)
            if not all(math.isfinite(value) for score in scores for value in score):
                raise GateError(f"the model {model.name} returned NaN. Check its files.")
            by_pair.update(zip(new, scores, strict=True))
            self.cache.put(scope, {pair: by_pair[pair] for pair in new})
        return [by_pair[pair] for pair in pairs]

    def _engine(self, model: Model, kind: Kind) -> "Engine":
        if (model, kind) not in self._engines:
            from gate.models.loading import load_engine

            self._engines[model, kind] = load_engine(model, kind, self.root)
        return self._engines[model, kind]
