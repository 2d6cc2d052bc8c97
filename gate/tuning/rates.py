"""Rates with intervals, for rows that come in groups."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gate.core.values import percent

_Z = 1.96  # for 95% confidence


@dataclass(frozen=True)
class Rate:
    """How many rows are hits, and the 95% interval of their share."""

    hits: int
    total: int
    low: float
    high: float

    def __str__(self) -> str:
        if not self.total:
            return "no rows"
        share, low, high = (percent(x, 0) for x in (self.hits / self.total, self.low, self.high))
        return f"{self.hits}/{self.total} = {share} ({low} to {high})"


def rate(rows: Iterable[tuple[str, bool]]) -> Rate:
    """Wilson's 95% interval from (group, hit) rows, widened as far as rows of a group agree."""
    sizes: Counter[str] = Counter()
    hits: Counter[str] = Counter()
    for group, hit in rows:
        sizes[group] += 1
        hits[group] += int(hit)
    total = sizes.total()
    if not total:
        return Rate(0, 0, 0, 1)
    share = hits.total() / total
    effective = float(len(sizes))  # all that is known when the rows do not vary
    if spread := sum((hits[group] - share * size) ** 2 for group, size in sizes.items()):
        effective = min(total, share * (1 - share) * total**2 / spread)
    margin = _Z * math.sqrt(share * (1 - share) * effective + _Z**2 / 4)
    centre = share * effective + _Z**2 / 2
    scale = effective + _Z**2
    return Rate(hits.total(), total, max(0, (centre - margin) / scale), (centre + margin) / scale)


def resampled_means(values: ArrayLike, labels: ArrayLike, groups: ArrayLike) -> NDArray[np.float64]:
    """The mean of `values` with both labels weighing the same, in 2,000 seeded draws of groups."""
    index = np.unique(np.asarray(groups), return_inverse=True)[1]
    count = int(index.max()) + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), size=2000)
    means = []
    for side in (np.asarray(labels, dtype=bool), ~np.asarray(labels, dtype=bool)):
        sums = np.bincount(index, side * np.asarray(values), count)
        sizes = np.bincount(index, side * 1.0, count)
        with np.errstate(invalid="ignore"):
            means.append(draws @ sums / (draws @ sizes))
    balanced: NDArray[np.float64] = np.mean(means, axis=0)
    return balanced[~np.isnan(balanced)]
