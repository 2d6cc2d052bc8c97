"""Exact tests of whether chance can explain a change.

If nothing changed, a case's recorded and new runs are exchangeable. Its new passes are then a
hypergeometric draw from all its runs, and the field's are the sum of those draws.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import NormalDist
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

from gate.core.table import Credits

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# The values that one term can take, each with a weight in proportion to its chance.
Term: TypeAlias = tuple[tuple[int, float], ...]
Runs: TypeAlias = tuple[tuple[float, ...], tuple[float, ...]]  # a case's recorded and new credits
Key = TypeVar("Key")

ALPHA = 0.05
STRICT = 0.01  # for a test whose false alarms add to those of others

_MOST_EXPECTED = 100  # beyond which a Poisson count is as good as normal
_FLOAT_ERROR = 1e-9
_STEPS = 840  # halves to eighths of the widest range fall on whole steps
_MOST_KINDS = 2000  # of cases, to convolve; a sum of more is as good as normal
_NEGLIGIBLE = 1e-30
_FFT_ERROR = 1e-15
_MOST_DIRECT_PRODUCTS = 1_000_000


class _Distribution(NamedTuple):
    """The chance of each whole number, from `lowest` up."""

    lowest: int
    chances: "NDArray[np.float64]"


def paired_runs(before: Iterable[Credits], now: Iterable[Credits]) -> Counter[Runs]:
    """How many cases have each pair of recorded and new credits."""
    pairs: Counter[Runs] = Counter()
    for (old, new), n in Counter(zip(before, now, strict=True)).items():
        pairs[tuple(map(float, old)), tuple(map(float, new))] += n
    return pairs


def p_value(cases: Mapping[Runs, int]) -> float:
    """The chance of new runs at least this bad, if nothing changed."""
    varying = {runs: n for runs, n in cases.items() if len({*runs[0], *runs[1]}) > 1}
    is_binary = all({*before, *now} == {0, 1} for before, now in varying)
    if not is_binary and len(varying) > _MOST_KINDS:
        return _normal_p_value(varying)
    widest = max((max(before + now) - min(before + now) for before, now in varying), default=1)
    scale = 1 if is_binary else _STEPS / widest
    draws: Counter[tuple[tuple[int, ...], int]] = Counter()
    observed = 0
    for (before, now), n in varying.items():
        # The test is exact for the rounded credits too, since all runs are rounded alike.
        steps = [round((credit - min(before + now)) * scale) for credit in before + now]
        draws[tuple(sorted(steps)), len(now)] += n
        observed += n * sum(steps[len(before) :])
    terms: Counter[Term] = Counter()
    for draw, n in draws.items():
        terms[subset_sums(*draw)] += n
    return chance_at_most(terms, observed)


def p_without_worst_run(before: Sequence[Credits], now: Sequence[Credits]) -> float:
    """The p-value with the most harmful new run left out: it may have met a provider's bad minute.

    A case that has one new run keeps it.
    """
    p_values = []
    for left_out in range(max(map(len, now))):
        rest = [(runs[:left_out] + runs[left_out + 1 :]) or runs for runs in now]
        p_values.append(p_value(paired_runs(before, rest)))
    return max(p_values)


def p_value_of_flakiness(cases: Mapping[Runs, int]) -> float:
    """The chance that so many more cases became flaky than became steady, if nothing changed.

    This is the sign test, allowing for one side having more runs, which show more flakiness.
    """
    terms: Counter[Term] = Counter()
    steadied = 0
    for (before, now), n in cases.items():
        is_steady = len(set(now)) == 1
        if is_steady == (len(set(before)) == 1):
            continue
        # The ways to share out the case's runs so that only the one side is steady.
        times = list(Counter(before + now).values())
        both = times.count(len(now)) if len(times) == 2 else 0
        only_before = sum(math.comb(k, len(before)) for k in times) - both
        only_now = sum(math.comb(k, len(now)) for k in times) - both
        terms[(0, only_before), (1, only_now)] += n
        steadied += n * is_steady
    return chance_at_most(terms, steadied)


def sign_test(fell: int, rose: int) -> float:
    """The chance that so few of the cases that moved rose, if either way is as likely."""
    return chance_at_most({((0, 1), (1, 1)): fell + rose}, rose) if fell else 1.0


def significant(p_values: Mapping[Key, float], alpha: float = ALPHA) -> set[Key]:
    """The keys that pass Holm's step-down rule, which holds any false alarm to `alpha`."""
    passed: set[Key] = set()
    for name in sorted(p_values, key=p_values.__getitem__):
        if p_values[name] > alpha / (len(p_values) - len(passed)) + _FLOAT_ERROR:
            break
        passed.add(name)
    return passed


def margin(cases: Counter[Runs]) -> float:
    """Half of a 95% interval on the change in accuracy, from the same exchangeability."""
    variance = sum(
        n
        * _sum_of_squares(before + now)
        / (len(before + now) - 1)
        * (1 / len(before) + 1 / len(now))
        for (before, now), n in cases.items()
    )
    return NormalDist().inv_cdf(1 - ALPHA / 2) * math.sqrt(variance) / cases.total()


def poisson_quantile(expected: float, level: float) -> int:
    """The smallest count that chance does not exceed at this level."""
    if expected > _MOST_EXPECTED:
        return math.ceil(NormalDist(expected, math.sqrt(expected)).inv_cdf(level))
    count = 0
    total = chance = math.exp(-expected)
    while total < level:
        count += 1
        chance *= expected / count
        total += chance
    return count


def beta_binomial_quantile(trials: int, mean: float, concentration: float, level: float) -> int:
    """The smallest count that chance does not exceed at this level, if the rate itself varies."""
    a, b = mean * concentration, (1 - mean) * concentration
    count = 0
    total = chance = math.prod((b + n) / (a + b + n) for n in range(trials))
    while total < level - _FLOAT_ERROR:
        chance *= (trials - count) * (a + count) / ((count + 1) * (b + trials - count - 1))
        count += 1
        total += chance
    return count


def chance_at_most(terms: Mapping[Term, int], total: int) -> float:
    """The chance that the sum is `total` or less, with each term taken so many times."""
    level = [_repeated(_distribution(term), times) for term, times in terms.items()]
    if not level:
        return float(total >= 0)
    while len(level) > 1:  # in pairs, so that the long arrays meet only a few times
        level = [*map(_added, level[::2], level[1::2]), *level[len(level) // 2 * 2 :]]
    lowest, chances = level[0]
    return min(1.0, float(chances[: max(0, total - lowest + 1)].sum()))


def subset_sums(values: Sequence[int], size: int) -> Term:
    """The sum of `size` of the values, drawn without replacement."""
    ways = {(0, 0): 1}  # by how many are drawn so far, and their sum
    for value, times in Counter(values).items():
        grown: dict[tuple[int, int], int] = defaultdict(int)
        for (drawn, total), count in ways.items():
            for more in range(min(times, size - drawn) + 1):
                grown[drawn + more, total + more * value] += count * math.comb(times, more)
        ways = grown
    everything = math.comb(len(values), size)
    return tuple((total, n / everything) for (drawn, total), n in ways.items() if drawn == size)


def _distribution(term: Term) -> _Distribution:
    import numpy as np

    values, weights = map(np.array, zip(*term, strict=True))
    chances = np.bincount(values - values.min(), weights / weights.sum())
    return _Distribution(int(values.min()), np.asarray(chances, dtype=np.float64))


def _repeated(one: _Distribution, times: int) -> _Distribution:
    """The distribution of the sum of so many independent draws."""
    if times == 1:
        return one
    half = _repeated(one, times // 2)
    twice = _added(half, half)
    return _added(twice, one) if times % 2 else twice


def _added(first: _Distribution, second: _Distribution) -> _Distribution:
    """The distribution of the sum of one draw from each."""
    import numpy as np

    a, b = first.chances, second.chances
    if len(a) * len(b) <= _MOST_DIRECT_PRODUCTS:
        chances, floor = np.convolve(a, b), _NEGLIGIBLE
    else:
        size = 1 << (len(a) + len(b)).bit_length()
        chances, floor = np.fft.irfft(np.fft.rfft(a, size) * np.fft.rfft(b, size)), _FFT_ERROR
    # Dropping tails that cannot matter keeps large eval sets quick.
    start, end = np.flatnonzero(chances > floor)[[0, -1]]
    return _Distribution(
        first.lowest + second.lowest + int(start), chances[start : end + 1].clip(0)
    )


def _normal_p_value(cases: Mapping[Runs, int]) -> float:
    """The same as `p_value`, by the normal approximation."""
    excess = variance = 0.0
    for (before, now), n in cases.items():
        runs = len(before + now)
        excess += n * (sum(now) - len(now) * sum(before + now) / runs)
        variance += n * _sum_of_squares(before + now) * len(before) * len(now) / (runs * (runs - 1))
    return NormalDist().cdf(excess / math.sqrt(variance))


def _sum_of_squares(credits: Sequence[float]) -> float:
    centre = sum(credits) / len(credits)
    return sum((credit - centre) ** 2 for credit in credits)
