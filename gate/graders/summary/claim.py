"""One clause of an answer, and what is known about it so far."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gate.graders.summary.literals import Findings
from gate.models.names import Entailment

_SUREST = 7.0  # log-odds; beyond it, differences are noise
_LIKELY = 3.0  # the large model gives this much to many false clauses, so more counts extra


class Pass(NamedTuple):
    reader: Literal["quick", "careful"]
    premise: Literal["input", "reference"]


@dataclass
class Claim:
    text: str
    literals: Findings
    new_name: str | None
    is_copy: bool  # it is a reference's clause but for a few words
    wording: dict[str, float]  # the signals that need no entailment model
    is_aside: bool = False  # it is a part of another claim, read once more on its own
    nearest: str = ""
    premises: dict[Pass, str] = field(default_factory=dict)
    found: dict[Pass, Entailment] = field(default_factory=dict)

    def read_by(self, reader: str) -> dict[str, Entailment]:
        return {each.premise: found for each, found in self.found.items() if each.reader == reader}

    @property
    def latest(self) -> dict[str, Entailment]:
        return self.read_by("quick") | self.read_by("careful")

    def signals(self) -> dict[str, float]:
        quick = self.read_by("quick")
        # Until the careful model has read it, the quick one's word stands in.
        own = quick if self.is_copy or "input" not in quick else {"input": quick["input"]}
        support = max(log_odds(each.supports) for each in (self.read_by("careful") or own).values())
        reference = self.latest.get("reference")
        return self.wording | {
            "support": support,
            "firm_support": max(0.0, support - _LIKELY),
            "first_look": 0 if self.is_copy else max(log_odds(e.supports) for e in quick.values()),
            "conflict": max(0.0, log_odds(reference.contradicts) + _LIKELY) if reference else 0,
        }


def log_odds(chance: float) -> float:
    return max(-_SUREST, min(_SUREST, math.log((chance + 1e-9) / (1 - chance + 1e-9))))


def chance(weights: Mapping[str, float], signals: Mapping[str, float]) -> float:
    total = weights["bias"] + sum(weights.get(name, 0) * value for name, value in signals.items())
    return 1 / (1 + math.exp(-total))
