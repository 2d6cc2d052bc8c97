import pytest


@pytest.fixture
def rare(repo):
    """Three fraud cases in a hundred, which the new outputs all miss while fixing three others."""
    wanted = ["fraud"] * 3 + ["billing"] * 50 + ["login"] * 47
    cases = [
        {"id": n, "input": "", "expected": {"c": c}, "tags": [f"{c}s"]}
        for n, c in enumerate(wanted)
    ]
    repo.rows("cases.jsonl", cases)
    repo.config({"c": {"grader": "exact"}})

    def answer(labels):
        rows = [
            {"id": n, "output": {"c": c}, "latency_ms": n + 1, "cost": 0.1}
            for n, c in enumerate(labels)
        ]
        repo.rows("out.jsonl", rows)

    answer(wanted[:97] + ["billing"] * 3)
    repo.baseline().expect(0)
    answer(["billing"] * 3 + wanted[3:])
    return repo


def test_a_rare_class_collapsing_shows_while_the_total_holds(rare):
    run = rare.check().expect(0, "the class fraud fell from 100.0% to 0.0%")
    field = run.result["fields"]["c"]
    assert field["change"] == 0
    assert field["classes"]["billing"] == {
        "total": 50,
        "precision": 50 / 53,
        "recall": 1,
        "recall_before": 1,
    }
    assert field["tags"]["logins"] == {"total": 47, "accuracy": 1, "before": 44 / 47}
    assert "The class `fraud` fell" in run.summary


@pytest.mark.parametrize(
    ("floor", "code", "said"),
    [
        ("min_recall: {fraud: 0.5}", 1, "recall of fraud: 0.0% is below"),
        ("min_recall: {'*': 0.5, fraud: 0}", 0, "PASS"),
        ("min_precision: {billing: 0.95}", 1, "precision of billing: 94.3%"),
        ("min_precision: {fraud: 0.1}", 1, "precision of fraud"),
        ("min_by_tag: {'*': 0.9}", 1, "the tag frauds"),
        ("min_by_tag: {fruads: 0.9}", 2, 'Did you mean "frauds"'),
        ("min_recall: {Fraud: 0.9}", 2, 'Did you mean "fraud"'),
    ],
)
def test_a_tag_or_class_below_its_floor_is_red(rare, floor, code, said):
    rare.edit("thresholds.yaml", "exact", f"exact\n    {floor}")
    rare.check().expect(code, said)


def test_members_of_a_list_are_classes(repo):
    repo.grade({"grader": "set", "min_recall": {"a": 0}}, (["a", "b"], ["a"]), (["b"], ["a", "b"]))
    classes = repo.check().result["fields"]["f"]["classes"]
    assert [(each["precision"], each["recall"]) for each in classes.values()] == [
        (0.5, 1),
        (1, 0.5),
    ]


@pytest.mark.parametrize(
    ("budget", "code"),
    [
        ("p95_latency_ms: 95", 0),
        ("p95_latency_ms: 94", 1),
        ("mean_cost: 0.1", 0),
        ("mean_cost: 0.09", 1),
    ],
)
def test_latency_and_cost_are_held_to_their_budgets(rare, budget, code):
    rare.edit("thresholds.yaml", "fields:", f"budgets: {{{budget}}}\nfields:")
    assert ("❌ Over budget" in rare.check().expect(code, "its budget").summary) == bool(code)
    rare.edit("out.jsonl", ', "latency_ms": 7, "cost": 0.1', "")
    rare.check().expect(2, "these lack it: 6")


def test_a_floor_holds_under_any_spelling_of_its_class(repo):
    repo.grade({"grader": "exact", "normalize": "text"}, ("Urgent", "low"), ("urgent", "low"))
    repo.edit("thresholds.yaml", "exact", "exact\n    min_recall: {urgent: 0.9}")
    repo.check().expect(1, "recall of urgent")


@pytest.mark.parametrize(("time_outs", "code"), [(1, 0), (4, 1)])
def test_calls_that_never_answered_count_as_the_slowest(repo, time_outs, code):
    repo.simple(20, min=0, top={"max_errors": 4, "budgets": {"p95_latency_ms": 100}})
    rows = [row | {"latency_ms": 5} for row in repo.read_rows("out.jsonl")[time_outs:]]
    repo.rows("out.jsonl", rows + [{"id": f"c{n}", "error": "timed out"} for n in range(time_outs)])
    assert ("never answered" in repo.check().expect(code).summary) == bool(code)
