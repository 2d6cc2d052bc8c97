"""Running the entailment models: the quick one first, the large one only on unclear claims."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING

from gate.graders.summary.analysis import Analysis, Claim, Query, chance
from gate.models.names import Entailment, Model

if TYPE_CHECKING:
    from gate.models.scorer import Scorer

_SUPPORTED = 0.9
_EXTREMES = (Entailment(supports=0, contradicts=1), Entailment(supports=1, contradicts=0))


@dataclass(frozen=True)
class Cascade:
    models: Mapping[str, Model]  # by size
    weights: Callable[[Analysis], Mapping[str, float]]
    # The quick model's scores between these are read again.
    unclear: Callable[[Analysis], tuple[float, float]]
    threshold: float
    misses_point: Callable[[Analysis], bool] = lambda analysis: False  # whatever its claims score

    def run(self, analyses: Sequence[Analysis], scorer: "Scorer") -> None:
        """Read one claim of each answer per round, until it surely fails or nothing is unclear."""
        while analyses:
            steps = list(map(self._next, analyses))
            analyses = list(compress(analyses, steps))
            wanted = [(claim, query) for claim, queries in filter(None, steps) for query in queries]
            for size, model in self.models.items():
                if asked := [(claim, query) for claim, query in wanted if query.size == size]:
                    pairs = [(claim.premises[query], claim.text) for claim, query in asked]
                    entailments = scorer.entailment(model, pairs)
                    for (claim, query), pair in zip(asked, pairs, strict=True):
                        claim.found[query] = entailments[pair]

    def score(self, analysis: Analysis, claim: Claim) -> float:
        return chance(self.weights(analysis), claim.signals())

    def decided(self, analysis: Analysis) -> list[Claim]:
        """The claims that have been read as far as they need to be, the weakest first."""
        final = [c for c in analysis.claims if c.found and not self._large_queries(analysis, c)]
        return sorted(final, key=lambda claim: round(self.score(analysis, claim), 4))

    def _next(self, analysis: Analysis) -> tuple[Claim, list[Query]] | None:
        """The claim to read next and the queries about it, or None if the grade is settled."""
        scored = [(self.score(analysis, claim), claim) for claim in analysis.claims if claim.found]
        steps = [(score, claim, self._large_queries(analysis, claim)) for score, claim in scored]
        if any(score < self.threshold and not queries for score, _, queries in steps):
            return None
        if unread := [claim for claim in analysis.claims if not claim.found]:
            claim = max(unread, key=lambda c: (bool(c.misstated_field), c.wording["new_words"]))
            return claim, [each for each in claim.premises if each.size == "quick"]
        if self.misses_point(analysis) or not (unclear := [step for step in steps if step[2]]):
            return None
        return min(unclear, key=lambda step: round(step[0], 4))[1:]

    def _large_queries(self, analysis: Analysis, claim: Claim) -> list[Query]:
        """The large model's next query about a claim, if one could change its grade."""
        score = self.score(analysis, claim)
        quick = claim.read_by("quick")
        if claim.is_aside and (quick.get("input") or quick["reference"]).supports > _SUPPORTED:
            return []  # the large model is too strict with a fragment
        order = [Query("large", "input"), Query("large", "reference")]
        order = [each for each in order[:: -1 if claim.is_copy else 1] if each in claim.premises]
        if order[0] not in claim.found:
            low, high = self.unclear(analysis)
            is_worth_it = low < score < high and self._may_change_grade(analysis, claim, order)
            return order[:1] if is_worth_it else []
        if score >= self.threshold or order[-1] in claim.found:
            return []
        # The other premise may yet bear it out, if the quick model thought so.
        is_hopeful = claim.found[Query("quick", order[-1].premise)].supports > 0.5
        is_worth_it = is_hopeful and self._may_change_grade(analysis, claim, order[-1:])
        return order[-1:] if is_worth_it else []

    def _may_change_grade(self, analysis: Analysis, claim: Claim, queries: list[Query]) -> bool:
        worst, best = (
            self.score(analysis, replace(claim, found=claim.found | dict.fromkeys(queries, found)))
            for found in _EXTREMES
        )
        return worst < self.threshold <= best
