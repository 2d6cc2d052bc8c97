"""An answer's claims, each with its literal values checked and its evidence found."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gate.core.grades import Grade
from gate.graders.summary.claim import Claim, Pass
from gate.graders.summary.clauses import asides, clauses
from gate.graders.summary.evidence import Evidence
from gate.graders.summary.literals import Findings, Literals
from gate.graders.summary.overlap import rouge
from gate.graders.summary.standing import admissible
from gate.models.names import Model, Pair
from gate.normalize.claims import sentences
from gate.normalize.words import content_stems

if TYPE_CHECKING:
    from gate.models.scorer import Scorer

# Characters of the input that each model is shown.
_QUICK_ROOM, _CAREFUL_ROOM = 450, 1000
_FEW, _MANY = 3, 8
_COPY = 0.7  # ROUGE-L; summaries that were written apart hardly ever reach it


@dataclass
class Reading:
    """`settled` is set once a signal that needs no weighing has decided."""

    text: str
    references: list[str]
    evidence: Evidence | None
    claims: list[Claim] = field(default_factory=list)
    repeats_reference: bool = False  # in some clause, which is then not among the claims
    settled: Grade | None = None
    reference: str = ""  # the nearest one
    gist: str = ""  # the input's statement that is most like that reference
    point: dict[str, float] = field(default_factory=dict)

    @property
    def statements(self) -> list[str]:
        return [each.text for each in self.evidence.statements] if self.evidence else []


def read(text: str, references: list[str], source: Any, multilingual: bool) -> Reading:
    evidence = Evidence(source)
    literals = Literals("\n".join([evidence.text, *references]), multilingual=multilingual)
    reading = Reading(text, references, evidence if evidence.statements else None)
    approved = [part for each in references for part in (*clauses(each), *sentences(each))]
    own = clauses(text, multilingual=multilingual)
    for clause in own:
        overlap = max((rouge(clause, part, "L") for part in approved), default=0)
        if any(bare(clause) == bare(part) for part in approved):
            reading.repeats_reference = True
            continue
        found = literals.check(clause)
        content = set() if multilingual else content_stems(clause)
        name = None if multilingual else literals.new_name(clause)
        wording = {
            "new_words": len(content - literals.facts.stems) / max(1, len(content)),
            "new_word_count": min(len(content - literals.facts.stems), _MANY),
            "new_name": float(name is not None),
            "doubtful_value": float(bool(found.doubtful)),
            "copy": float(overlap >= _COPY),
            # The weakest of many true clauses is weaker than that of a few.
            "length": math.log(len(own)),
            "excess_length": math.log(min(max(len(own), _FEW), _MANY) / _FEW),
            "multilingual": float(multilingual),
        }
        reading.claims.append(claim := Claim(clause, found, name, overlap >= _COPY, wording))
        if references and not (multilingual or claim.is_copy):
            reading.claims += _new_asides(claim, literals.facts.stems)
    return reading


def _new_asides(claim: Claim, known: set[str]) -> Iterator[Claim]:
    """Those in mostly new words; the others would cost a pass for nothing."""
    for aside in asides(claim.text):
        content = content_stems(aside)
        if len(new := content - known) >= max(2, len(content) / 2):
            own = {"new_words": len(new) / len(content), "new_name": 0, "doubtful_value": 0}
            yield Claim(aside, Findings(), None, False, claim.wording | own, is_aside=True)


def bare(text: str) -> list[str]:
    return text.casefold().rstrip(" .").split()


def cosines(readings: Sequence[Reading], models: "Scorer", embedder: Model) -> dict[Pair, float]:
    """All in one call, so that each text is embedded once. Rounded, so that ties break alike."""
    pairs = []
    for each in readings:
        whole = [each.text, *each.references] if each.references else []
        texts = [*(claim.text for claim in each.claims), *whole]
        pairs += [(statement, text) for statement in each.statements for text in texts]
        pairs += [(reference, each.text) for reference in each.references]
        if each.evidence and each.references:
            pairs.append((each.evidence.text, each.text))
    found = models.cosine(embedder, pairs) if pairs else []
    return {pair: round(cosine, 4) for pair, cosine in zip(pairs, found, strict=True)}


def add_premises(reading: Reading, near: dict[Pair, float]) -> None:
    if reading.references:
        reading.reference = max(reading.references, key=lambda each: near[each, reading.text])
    for claim in reading.claims:
        if reading.reference:
            claim.premises[Pass("quick", "reference")] = reading.reference
            claim.premises[Pass("careful", "reference")] = reading.reference
        if evidence := reading.evidence:
            ranked = evidence.ranked(claim.text, [near[s, claim.text] for s in reading.statements])
            shown = admissible(claim.text, ranked, reading.references)
            rival = claim.literals.clash[1] if claim.literals.clash else ""
            claim.nearest = next((each for each in shown if rival in each.text), shown[0]).text
            notes = "".join(f" {note}" for note in claim.literals.notes)
            claim.premises[Pass("quick", "input")] = evidence.passage(shown, _QUICK_ROOM) + notes
            claim.premises[Pass("careful", "input")] = (
                evidence.passage(shown, _CAREFUL_ROOM) + notes
            )
