"""An exact test on cases that were rerun because their first run disagreed with the lock.

If nothing changed, a case's recorded runs, first run and reruns are exchangeable. Given all their
credits, every way of dealing them out is equally likely, among the ways that would have made the
case a suspect. Counting the other ways too would find a drop in every run.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import combinations

from gate.core.grades import Credit
from gate.verdict.statistics import Term, chance_at_most

RERUNS = 4
MOST_RECORDED = 10  # the runs of a case that are dealt out; more would only slow the count
_STEPS = 100
_POWER = 5  # a case that flipped counts far more than several that wavered


def is_suspect(before: Sequence[Credit], now: Credit) -> bool:
    """For pass or fail: whether `now` is against the majority of `before`."""
    spread = max(*before, now) - min(*before, now)
    distance: Credit = now * len(before) - sum(before)
    return 2 * max(distance, -distance) > spread * len(before)


def shift(before: Sequence[Credit], now: Sequence[Credit]) -> float:
    """The change in mean credit over the case's range: -1 if it fell outright, 1 if it rose."""
    spread = max(*before, *now) - min(*before, *now)
    change = sum(now) * len(before) - sum(before) * len(now)
    return float(change / (spread * len(before) * len(now))) if spread else 0.0


def score(before: Sequence[Credit], now: Sequence[Credit]) -> int:
    return round(_STEPS * shift(before, now) ** _POWER)


def p_value(suspects: Iterable[tuple[Sequence[Credit], Sequence[Credit]]]) -> float:
    """Of each suspect's recorded and new credits. The set must hold every suspect."""
    terms: Counter[Term] = Counter()
    observed = 0
    for before, now in suspects:
        terms[_scores(tuple(sorted([*before, *now])), len(now))] += 1
        observed += score(before, now)
    return chance_at_most(terms, observed)


@lru_cache(maxsize=4096)
def _scores(credits: tuple[Credit, ...], new_runs: int) -> Term:
    """The score of each deal that makes a suspect, with the number of such deals."""
    ways: Counter[int] = Counter()
    for now, times in Counter(combinations(credits, new_runs)).items():
        before = list((Counter(credits) - Counter(now)).elements())
        if firsts := sum(is_suspect(before, first) for first in now):
            ways[score(before, now)] += times * firsts
    return tuple(ways.items())
