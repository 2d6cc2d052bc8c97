"""Sampling passing answers for a person to check."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from gate.data import CaseResult
from gate.values import as_text, digest, to_json


def sample_passing(
    results: Sequence[CaseResult], name: str, share: float, seed: str
) -> Iterator[list[str]]:
    """Rows of the review sheet. The draw depends on the seed and the ids, not on row order."""
    passing = {r.id: r for r in reversed(results) if name in r.grades and r.grades[name].passed}
    size = math.ceil(Fraction(str(share)) * len(passing))
    for case_id in sorted(sorted(passing, key=lambda case_id: digest([seed, case_id]))[:size]):
        result = passing[case_id]
        expected = result.expected[name]
        references = to_json(expected if isinstance(expected, list) else [expected])
        yield [case_id, name, as_text(result.input), as_text(result.actual[name]), "", references]
