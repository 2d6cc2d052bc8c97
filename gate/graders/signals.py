"""What `semantic` measures about an answer, cheapest first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

from gate.core.grades import Grade
from gate.core.values import quoted
from gate.graders.base import PASS, fail
from gate.graders.summary.facts import Facts
from gate.graders.summary.overlap import rouge
from gate.graders.summary.shape import is_pasted, is_word_list
from gate.graders.text import Answer
from gate.models.names import Model, Pair
from gate.normalize.claims import Source, has_prose, input_text, sentences
from gate.normalize.words import content_stems

if TYPE_CHECKING:
    from gate.models.scorer import Scorer

_SUREST = 7.0  # log-odds; beyond it, differences are noise
_CLOSE_ENOUGH = 0.75  # a higher cosine says nothing about truth: false edits have the highest
OFF_TOPIC = 0.25


@dataclass
class Claim:
    text: str
    new_name: str | None
    new_words: float  # the share of its content words that neither input nor references have
    twin: str  # the reference sentence that it most resembles
    copied: float  # 0 up to a ROUGE-L of 0.5 with the twin, rising to 1 for a copy
    contradicted_by: str | None = None
    signals: dict[str, float] = field(default_factory=dict)


@dataclass
class Reading:
    """`settled` is set once a cheap signal has decided."""

    answer: Answer
    settled: Grade | None = None
    source: Source | None = None
    claims: list[Claim] = field(default_factory=list)
    nearest: str = ""
    signals: dict[str, float] = field(default_factory=dict)


def read_answers(
    answers: Sequence[Answer], models: "Scorer", embedder: Model, entailer: Model
) -> list[Reading]:
    readings = list(map(_read_words, answers))
    _add_similarity([each for each in readings if not each.settled], models, embedder)
    _add_entailment([each for each in readings if not each.settled], models, entailer)
    return readings


def _read_words(answer: Answer) -> Reading:
    text, references = answer.text, answer.references
    if _plain(text) in map(_plain, references):
        return Reading(answer, PASS)
    given = input_text(answer.input)
    known = "\n".join([given, *references])
    facts = Facts(known)
    source = Source(given) if has_prose(answer.input) else None
    if not sentences(text):
        return Reading(answer, fail(f"{quoted(text)} says nothing"))
    if value := next(facts.invented(text), None):
        where = "the input" if source else "any reference"
        return Reading(answer, fail(f"{quoted(value)} is not in {where}"))
    if is_word_list(text, known) and not any(map(is_word_list, references)):
        return Reading(answer, fail("it is a list of words, not a statement"))
    if is_pasted(text, given, references):
        return Reading(answer, fail("it is the input pasted back"))

    reading = Reading(answer, source=source)
    approved = [part for reference in references for part in sentences(reference) or [reference]]
    for claim in sentences(text):
        if _plain(claim) not in map(_plain, approved):
            overlap, twin = max((rouge(claim, sentence, "L"), sentence) for sentence in approved)
            content = content_stems(claim)
            new_words = len(content - facts.stems) / max(1, len(content))
            name = next(facts.new_names(claim), None)
            copied = max(0.0, 2 * float(overlap) - 1)
            reading.claims.append(Claim(claim, name, new_words, twin, copied))
    return reading


def _plain(text: str) -> list[str]:
    return text.casefold().rstrip(" .").split()


def _add_similarity(readings: Sequence[Reading], models: "Scorer", embedder: Model) -> None:
    def pairs_of(reading: Reading) -> list[Pair]:
        text, references, _ = reading.answer
        passages = [reading.source.passage(text)] if reading.source else []
        return [(other, text) for other in (*references, *passages)]

    cosines = iter(models.cosine(embedder, [pair for each in readings for pair in pairs_of(each)]))
    for reading in readings:
        references = reading.answer.references
        # Rounded, so that a tie between references breaks the same way on every machine.
        scored = zip(list(islice(cosines, len(references))), references, strict=True)
        cosine, reading.nearest = max(scored, key=lambda entry: round(entry[0], 4))
        reading.signals = {"like_reference": cosine}
        if reading.source:
            reading.signals["like_input"] = next(cosines)
        if cosine < OFF_TOPIC:
            reading.settled = fail(misses_the_point(reading))


def misses_the_point(reading: Reading) -> str:
    return f"it misses the main point: {quoted(reading.nearest)}"


def _add_entailment(readings: Sequence[Reading], models: "Scorer", entailer: Model) -> None:
    plans = []
    for reading in readings:
        for claim in reading.claims:
            pairs = {"reference": (reading.nearest, claim.text)}
            if reading.source:
                pairs["input"] = (reading.source.evidence(claim.text), claim.text)
            # Honest summaries in other words rarely entail a reference. A near copy should.
            if claim.copied and claim.twin not in reading.answer.text:
                pairs["back"] = (reading.answer.text, claim.twin)
            plans.append((reading, claim, pairs))
    found = models.entailment(entailer, [pair for *_, pairs in plans for pair in pairs.values()])
    for reading, claim, pairs in plans:
        reference = found[pairs["reference"]]
        given = found[pairs.get("input", pairs["reference"])]
        kept = found[pairs["back"]].supports if "back" in pairs else 1.0
        claim.signals = {
            "support": _log_odds(max(given.supports, reference.supports)),
            "conflict": _log_odds(reference.contradicts),
            "copied": claim.copied,
            "copy_keeps_meaning": claim.copied * _log_odds(kept),
            "new_words": claim.new_words,
            "new_name": float(claim.new_name is not None),
            "like_reference": min(reading.signals["like_reference"], _CLOSE_ENOUGH),
        }
        if reading.source and given.contradicts > 0.5:
            claim.contradicted_by = "the input"
        elif reference.contradicts > 0.5:
            claim.contradicted_by = "a reference"


def _log_odds(chance: float) -> float:
    return max(-_SUREST, min(_SUREST, math.log((chance + 1e-9) / (1 - chance + 1e-9))))
