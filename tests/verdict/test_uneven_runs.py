from tables import change

from gate.core.table import Evaluation
from gate.verdict.decide import decide
from gate.verdict.explain import explain


def test_a_case_weighs_the_same_however_often_it_was_run():
    uneven = change([], [[1], [0] * 5], min=0)
    field = explain(uneven, decide([uneven])["f"], Evaluation())
    assert (field.accuracy, field.tags["all"].accuracy, field.classes["a"].recall) == (0.5,) * 3
