"""An answer's claims, each with its values checked, its evidence and its signals.

A claim is one clause of the answer. A signal is a number that `weights` turns into a score.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from gate.core.grades import Grade
from gate.graders.rouge import rouge
from gate.graders.summary.clauses import asides, clauses
from gate.graders.summary.evidence import Evidence, usable_statements
from gate.graders.summary.literals import Literals, ValueCheck
from gate.models.names import Entailment, Model, Pair
from gate.normalize.words import content_stems, sentences

if TYPE_CHECKING:
    from gate.models.scorer import Scorer

_MAX_LOG_ODDS = 7.0  # log-odds; beyond it, differences are noise
_LIKELY = 3.0  # the large model gives this much to many false clauses, so more counts extra

# Characters of the input that each model is shown.
_QUICK_ROOM, _LARGE_ROOM = 450, 1000
_FEW, _MANY = 3, 8
_COPY = 0.7  # ROUGE-L; summaries that were written apart hardly ever reach it


class Query(NamedTuple):
    """One question about a claim: which entailment model reads it, and against what."""

    size: Literal["quick", "large"]
    premise: Literal["input", "reference"]


@dataclass
class Claim:
    """One clause of an answer, and what is known about it so far."""

    text: str
    literals: ValueCheck
    new_name: str | None
    is_copy: bool  # it is a reference's clause but for a few words
    wording: dict[str, float]  # the signals that need no entailment model
    is_aside: bool = False  # it is a part of another claim, read once more on its own
    misstated_field: str | None = None  # of a record
    nearest: str = ""
    premises: dict[Query, str] = field(default_factory=dict)
    found: dict[Query, Entailment] = field(default_factory=dict)

    def read_by(self, size: str) -> dict[str, Entailment]:
        return {each.premise: found for each, found in self.found.items() if each.size == size}

    @property
    def latest(self) -> dict[str, Entailment]:
        return self.read_by("quick") | self.read_by("large")

    def signals(self) -> dict[str, float]:
        quick = self.read_by("quick")
        # Until the large model has read it, the quick one's word stands in.
        stand_in = quick if self.is_copy or "input" not in quick else {"input": quick["input"]}
        readings = self.read_by("large") or stand_in
        support = max(log_odds(reading.supports) for reading in readings.values())
        reference = self.latest.get("reference")
        return self.wording | {
            "support": support,
            "firm_support": max(0.0, support - _LIKELY),
            "first_look": 0 if self.is_copy else max(log_odds(e.supports) for e in quick.values()),
            "conflict": max(0.0, log_odds(reference.contradicts) + _LIKELY) if reference else 0,
            "misstated_field": float(self.misstated_field is not None),
        }


def log_odds(chance: float) -> float:
    return max(-_MAX_LOG_ODDS, min(_MAX_LOG_ODDS, math.log((chance + 1e-9) / (1 - chance + 1e-9))))


def chance(weights: Mapping[str, float], signals: Mapping[str, float]) -> float:
    total = weights["bias"] + sum(weights.get(name, 0) * value for name, value in signals.items())
    return 1 / (1 + math.exp(-total))


@dataclass
class Analysis:
    """What is known about one answer. `settled` is its grade, if a rule has decided that."""

    text: str
    references: list[str]
    evidence: Evidence | None
    claims: list[Claim] = field(default_factory=list)
    repeats_reference: bool = False  # in some clause, which is then not among the claims
    is_of_record: bool = False  # the input is a record of many fields
    settled: Grade | None = None
    reference: str = ""  # the nearest one
    gist: str = ""  # the input's statement that is most like that reference
    point: dict[str, float] = field(default_factory=dict)

    @property
    def statements(self) -> list[str]:
        return [each.text for each in self.evidence.statements] if self.evidence else []


def analyse(text: str, references: list[str], source: Any, multilingual: bool) -> Analysis:
    """An answer cut into claims, with the signals that its words alone give."""
    evidence = Evidence(source)
    literals = Literals("\n".join([evidence.text, *references]), multilingual=multilingual)
    analysis = Analysis(text, references, evidence if evidence.statements else None)
    approved = [part for each in references for part in (*clauses(each), *sentences(each))]
    answer_clauses = clauses(text, multilingual=multilingual)
    for clause in answer_clauses:
        overlap = max((rouge(clause, part, "L") for part in approved), default=0)
        if any(plain_words(clause) == plain_words(part) for part in approved):
            analysis.repeats_reference = True
            continue
        values = literals.check(clause)
        content = set() if multilingual else content_stems(clause)
        name = None if multilingual else literals.new_name(clause)
        wording = {
            "new_words": len(content - literals.facts.stems) / max(1, len(content)),
            "new_word_count": min(len(content - literals.facts.stems), _MANY),
            "new_name": float(name is not None),
            "doubtful_value": float(bool(values.doubtful)),
            "copy": float(overlap >= _COPY),
            # The weakest of many true clauses is weaker than that of a few.
            "length": math.log(len(answer_clauses)),
            "excess_length": math.log(min(max(len(answer_clauses), _FEW), _MANY) / _FEW),
            "multilingual": float(multilingual),
        }
        claim = Claim(clause, values, name, overlap >= _COPY, wording)
        analysis.claims.append(claim)
        if references and not (multilingual or claim.is_copy):
            analysis.claims += _new_asides(claim, literals.facts.stems)
    return analysis


def _new_asides(claim: Claim, known: set[str]) -> Iterator[Claim]:
    """The claim's asides that are mostly in new words, each as a claim of its own."""
    for aside in asides(claim.text):
        content = content_stems(aside)
        if len(new := content - known) >= max(2, len(content) / 2):
            signals = {"new_words": len(new) / len(content), "new_name": 0, "doubtful_value": 0}
            yield Claim(aside, ValueCheck(), None, False, claim.wording | signals, is_aside=True)


def plain_words(text: str) -> list[str]:
    return text.casefold().rstrip(" .").split()


def cosines(analyses: Sequence[Analysis], models: "Scorer", embedder: Model) -> dict[Pair, float]:
    """The cosine of each pair of texts to compare, rounded so that ties break alike anywhere."""
    pairs = []
    for each in analyses:
        whole = [each.text, *each.references] if each.references else []
        texts = [*(claim.text for claim in each.claims), *whole]
        pairs += [(statement, text) for statement in each.statements for text in texts]
        pairs += [(reference, each.text) for reference in each.references]
        if each.evidence and each.references:
            pairs.append((each.evidence.text, each.text))
    found = models.cosine(embedder, pairs) if pairs else []
    return {pair: round(cosine, 4) for pair, cosine in zip(pairs, found, strict=True)}


def add_premises(analysis: Analysis, near: dict[Pair, float]) -> None:
    """Give each claim the texts that the entailment models will read it against."""
    if analysis.references:
        analysis.reference = max(analysis.references, key=lambda each: near[each, analysis.text])
    for claim in analysis.claims:
        if analysis.reference:
            claim.premises[Query("quick", "reference")] = analysis.reference
            claim.premises[Query("large", "reference")] = analysis.reference
        if evidence := analysis.evidence:
            ranked = evidence.ranked(claim.text, [near[s, claim.text] for s in analysis.statements])
            shown = usable_statements(claim.text, ranked, analysis.references)
            rival = claim.literals.clash[1] if claim.literals.clash else ""
            claim.nearest = next((each for each in shown if rival in each.text), shown[0]).text
            notes = "".join(f" {note}" for note in claim.literals.notes)
            claim.premises[Query("quick", "input")] = evidence.passage(shown, _QUICK_ROOM) + notes
            claim.premises[Query("large", "input")] = evidence.passage(shown, _LARGE_ROOM) + notes
