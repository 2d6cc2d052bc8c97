"""Which model reads what. The quick one reads first, and the careful one only what is unclear."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gate.graders.summary.claim import Claim, Pass, chance
from gate.graders.summary.reading import Reading
from gate.models.names import Entailment, Model

if TYPE_CHECKING:
    from gate.models.scorer import Scorer

_BORNE_OUT = 0.9
_EXTREMES = (Entailment(supports=0, contradicts=1), Entailment(supports=1, contradicts=0))


@dataclass(frozen=True)
class Cascade:
    models: Mapping[str, Model]  # by reader
    weights: Callable[[Reading], Mapping[str, float]]
    unclear: tuple[float, float]  # the quick model's scores between these are read again
    threshold: float
    is_lost: Callable[[Reading], bool] = lambda reading: False  # whatever its claims score

    def run(self, readings: Sequence[Reading], scorer: "Scorer") -> None:
        """In rounds of one claim for each answer, until it surely fails or nothing is unclear."""
        while steps := [(each, step) for each in readings if (step := self._next(each))]:
            readings = [each for each, _ in steps]
            for reader, model in self.models.items():
                asked = [
                    (claim, each, (claim.premises[each], claim.text))
                    for _, (claim, passes) in steps
                    for each in passes
                    if each.reader == reader
                ]
                found = scorer.entailment(model, [pair for *_, pair in asked]) if asked else {}
                for claim, each, pair in asked:
                    claim.found[each] = found[pair]

    def score(self, reading: Reading, claim: Claim) -> float:
        return chance(self.weights(reading), claim.signals())

    def decided(self, reading: Reading) -> list[Claim]:
        """The claims that have been read as far as they need to be, the weakest first."""
        final = [c for c in reading.claims if c.found and not self._second_look(reading, c)]
        return sorted(final, key=lambda claim: round(self.score(reading, claim), 4))

    def _next(self, reading: Reading) -> tuple[Claim, list[Pass]] | None:
        scored = [(self.score(reading, claim), claim) for claim in reading.claims if claim.found]
        steps = [(score, claim, self._second_look(reading, claim)) for score, claim in scored]
        if any(score < self.threshold and not passes for score, _, passes in steps):
            return None
        if unread := [claim for claim in reading.claims if not claim.found]:
            claim = max(unread, key=lambda each: each.wording["new_words"])
            return claim, [each for each in claim.premises if each.reader == "quick"]
        if self.is_lost(reading) or not (unclear := [step for step in steps if step[2]]):
            return None
        return min(unclear, key=lambda step: round(step[0], 4))[1:]

    def _second_look(self, reading: Reading, claim: Claim) -> list[Pass]:
        """The careful model's next pass over a claim, if one could change its grade."""
        score = self.score(reading, claim)
        quick = claim.read_by("quick")
        if claim.is_aside and (quick.get("input") or quick["reference"]).supports > _BORNE_OUT:
            return []  # the careful model is too strict with a fragment
        order = [Pass("careful", "input"), Pass("careful", "reference")]
        order = [each for each in order[:: -1 if claim.is_copy else 1] if each in claim.premises]
        if order[0] not in claim.found:
            low, high = self.unclear
            return order[:1] if low < score < high and self._may_turn(reading, claim, order) else []
        if score >= self.threshold or order[-1] in claim.found:
            return []
        # The other premise may yet bear it out, if the quick model thought so.
        is_hopeful = claim.found[Pass("quick", order[-1].premise)].supports > 0.5
        return order[-1:] if is_hopeful and self._may_turn(reading, claim, order[-1:]) else []

    def _may_turn(self, reading: Reading, claim: Claim, passes: list[Pass]) -> bool:
        worst, best = (
            self.score(reading, replace(claim, found=claim.found | dict.fromkeys(passes, found)))
            for found in _EXTREMES
        )
        return worst < self.threshold <= best
