"""Saying what is wrong: an invention, a contradiction or an omission."""

from dataclasses import replace

from gate.core.grades import Fault, Grade
from gate.core.values import quoted
from gate.graders.base import fail
from gate.graders.summary.claim import Claim
from gate.graders.summary.reading import Reading
from gate.graders.text import at_threshold


def literal_fault(reading: Reading) -> Grade | None:
    """The first value that is surely wrong."""
    for claim in reading.claims:
        if clash := claim.literals.clash:
            detail = f"has {quoted(clash[0])} for {quoted(clash[1])}"
            return _explained(fail(""), Fault("contradiction", claim.text, claim.nearest), detail)
        if value := claim.literals.new:
            detail = f"has {quoted(value)}, which is not in {_source(reading)}"
            return _explained(fail(""), Fault("invention", claim.text, claim.nearest), detail)
    return None


def claim_grade(reading: Reading, claim: Claim, score: float, threshold: float) -> Grade:
    against = [premise for premise, found in claim.latest.items() if found.contradicts > 0.5]
    if value := claim.new_name or next(iter(claim.literals.doubtful), None):
        detail = f"has {quoted(value)}, which {_source(reading)} does not bear out"
    elif against:
        detail = f"goes against {'the input' if 'input' in against else 'a reference'}"
    else:
        detail = f"is not supported by {_source(reading)}"
    is_denied = against and not claim.new_name
    fault = Fault("contradiction" if is_denied else "invention", claim.text, claim.nearest)
    return _explained(at_threshold(score, threshold, ""), fault, detail)


def omission(
    point: str, nearest: str, detail: str, score: float = 0.0, threshold: float = 1.0
) -> Grade:
    grade = at_threshold(score, threshold, "")
    return _explained(grade, Fault("omission", point, nearest), detail)


def _source(reading: Reading) -> str:
    return "the input" if reading.evidence else "any reference"


def _explained(grade: Grade, fault: Fault, detail: str) -> Grade:
    if grade.passed:
        return grade
    clause = quoted(fault.clause)
    what = f"{detail} {clause}" if fault.kind == "omission" else f"{clause} {detail}"
    nearest = f"; nearest in the input: {quoted(fault.nearest)}" if fault.nearest else ""
    return replace(grade, reason=f"{fault.kind}: {what}{nearest}", fault=fault)
