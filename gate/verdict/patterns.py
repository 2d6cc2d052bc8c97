"""What failing cases have in common."""

from collections import Counter
from collections.abc import Collection, Sequence

from gate.data import CaseResult, Confusion, Pattern
from gate.values import MISSING, show

_MOST_CONFUSIONS = 5


def find_pattern(
    results: Sequence[CaseResult], name: str, ids: Collection[str], categorical: bool
) -> Pattern | None:
    if not ids:
        return None
    failures = {r.id: r for r in results if r.id in ids and not r.grades[name].passed}.values()
    if not failures:
        return None
    pairs = Counter(
        (show(failure.expected[name]), show(failure.actual.get(name, MISSING)))
        for failure in failures
        if categorical
    )
    common = pairs.most_common(_MOST_CONFUSIONS)
    pattern = Pattern(len(failures), [Confusion(wanted, got, n) for (wanted, got), n in common])
    for tag, tagged in Counter(tag for failure in failures for tag in failure.tags).most_common(3):
        share = tagged / len(failures)
        usual = sum(tag in result.tags for result in results) / len(results)
        # Worth a mention if most failures carry it, and far more often than cases at large do.
        if tagged >= 3 and share > 0.5 and share >= 1.5 * usual:
            pattern.tag, pattern.tagged = tag, tagged
            break
    return pattern
