"""The interval of a change, against values worked from its formula.

A case has R recorded and N new runs, and a field has C cases. The interval is the change
± 1.959964 * sqrt(S * (1/R + 1/N)) / C. S sums each case's sample variance over all its R + N runs,
which for k passes in n runs is k(n - k) / (n(n - 1)).
"""

import pytest
from tables import change

from gate.core.table import Evaluation
from gate.verdict.decide import decide
from gate.verdict.explain import explain

FLAKY, STEADY = [1, 1, 1, 0, 0], [1] * 5


def field(before, now, **rule):
    found = change(before, now, **rule)
    return explain(found, decide([found])["f"], Evaluation())


def test_a_drop_that_the_total_excuses_has_its_interval():
    # Six cases pass 3 of 6 runs, and four pass 4: S = (6*9 + 4*8) / 30.
    found = field([FLAKY] * 10 + [STEADY] * 90, [[0]] * 6 + [[1]] * 94)
    assert found.status == "noise"
    assert found.interval == pytest.approx([-0.02 - 0.036352, -0.02 + 0.036352], abs=1e-6)


def test_an_interval_stays_within_what_accuracy_can_do():
    found = field([[1, 1, 1, 1, 0], *[STEADY] * 3], [[0], [1], [1], [1]])
    assert found.interval[1] == pytest.approx(1 - found.baseline)


@pytest.mark.parametrize("before", [[[1]] * 4, [STEADY] * 4])
def test_there_is_no_interval_where_it_does_not_bear_on_the_verdict(before):
    found = field(before, [[0], [1], [1], [1]])
    assert (found.status, found.interval) == ("regressed", None)
    assert field(before, [[1]] * 4).interval is None
