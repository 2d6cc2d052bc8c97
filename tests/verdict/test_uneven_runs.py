from gate.config.schema import Config
from gate.core.grades import Grade, GradedCase, Run
from gate.verdict.decide import decide


def case(case_id, *answers):
    runs = [
        Run(n, {"f": Grade(answer == "a", float(answer == "a"))}, {"f": "a"}, {"f": answer})
        for n, answer in enumerate(answers)
    ]
    return GradedCase(case_id, "", ("all",), False, runs)


def test_a_case_weighs_the_same_however_often_it_was_run():
    config = Config.model_validate(
        {"eval_set": "c", "fields": {"f": {"grader": "exact", "min": 0}}}
    )
    field = decide(config, [case("once", "a"), case("often", *"bbbbb")], None).fields["f"]
    assert (field.accuracy, field.tags["all"].accuracy, field.classes["a"].recall) == (0.5,) * 3
