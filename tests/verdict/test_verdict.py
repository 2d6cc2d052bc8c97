import json

import pytest


@pytest.mark.parametrize(
    ("rule", "wrong", "code", "status"),
    [
        ({"baseline": 0.9}, 1, 0, "ok"),
        ({"baseline": 0.9}, 2, 1, "regressed"),
        ({"baseline": 0.9}, 0, 0, "improved"),
        ({"baseline": 0.8, "tolerance": 0.1}, 3, 0, "ok"),  # in floats, 0.8 - 0.1 > 0.7
        ({"baseline": 0.8, "tolerance": 0.1}, 4, 1, "regressed"),
        ({"baseline": 0.9, "tolerance": 0.5, "min": 0.8}, 3, 1, "regressed"),
        ({"min": 0.8}, 2, 0, "ok"),
    ],
)
def test_accuracy_is_held_to_baseline_tolerance_and_min(repo, rule, wrong, code, status):
    repo.simple(wrong=range(wrong), **rule)
    assert repo.check().expect(code).result["fields"]["label"]["status"] == status


def test_a_critical_case_fails_the_field_whatever_the_accuracy(repo):
    repo.simple(wrong=[3], baseline=0.5)
    repo.edit("cases.jsonl", '"id": "c3"', '"id": "c3", "critical": true')
    repo.check().expect(1, "c3 (critical): got no, wanted yes")
    repo.baseline().expect(2, "critical case c3")
    assert not (repo.root / "thresholds.lock").exists()


def test_one_fields_rise_does_not_pay_for_anothers_drop(repo):
    repo.config({"a": {"grader": "exact", "baseline": 0}, "b": {"grader": "exact", "baseline": 1}})
    repo.rows("cases.jsonl", [{"id": 1, "input": "", "expected": {"a": 1, "b": 1}}])
    repo.rows("out.jsonl", [{"id": "1", "output": {"a": 1, "b": 2}}])
    repo.check().expect(1, "FAIL: b regressed")


def test_a_field_that_a_case_does_not_expect_is_not_graded(repo):
    repo.simple(wrong=[0], baseline=1)
    repo.edit("cases.jsonl", '0", "expected": {"label"', '0", "expected": {"other"')
    assert repo.check().expect(0, "no rule grades: other").result["fields"]["label"]["total"] == 9


def test_moves_are_listed_when_accuracy_is_flat(repo):
    repo.simple(wrong=[1])
    repo.baseline().expect(0)
    repo.answers(10, [2])
    run = repo.check().expect(0, "c2: got no")
    field = run.result["fields"]["label"]
    assert (field["newly_failing"], field["fixed"]) == (["c2"], ["c1"])
    assert "1 newly failing case" in run.summary
    assert "| 1 / 1 |" in run.summary


@pytest.mark.parametrize("total", [3, 7, 2_001])
def test_a_recorded_baseline_passes_its_own_run_and_shows_one_case(repo, total):
    repo.simple(total, wrong=[0])
    repo.baseline().expect(0)
    assert repo.check().expect(0).result["fields"]["label"]["change"] == 0
    repo.answers(total, [0, 1])
    repo.check().expect(1)


def test_a_low_baseline_gets_a_suggestion_and_a_missing_lock_a_note(repo):
    repo.simple(baseline=0.5)
    summary = repo.check().expect(0, "Raise it to 100.0%", "no pin", "no lock").summary
    assert "Raise it to 100.0%" in summary


@pytest.mark.parametrize(
    ("output", "passed"),
    [
        ('{"label": "yes"}', True),
        ('Here it is:\n```json\n{"label": "yes"}\n```', True),
        ('{"label": "no", "label": "yes"}', False),
        ('```json\n{"label": "yes"}\n```\nFences like ``` help.', True),
        ('```json\n{"label": "yes", "code": "```"}\n```', True),
        ('{"label": "yes"', False),
        ("[" * 5000, False),
        (None, False),
        ({"label": float("nan")}, False),
        ({"label": "\ud83d"}, False),
    ],
)
def test_an_unusable_output_is_a_wrong_answer(repo, output, passed):
    repo.simple(1, baseline=1)
    repo.rows("out.jsonl", [{"id": "c0", "output": output}])
    repo.check().expect(0 if passed else 1)


def test_errors_count_as_failures_up_to_max_errors(repo):
    repo.simple(baseline=0.9, top={"max_errors": 1})
    repo.answers(9)
    assert repo.check().expect(0, "counted as failed").result["fields"]["label"]["accuracy"] == 0.9
    repo.baseline().expect(2, "c9", "no row")
    repo.edit("out.jsonl", '"id": "c0"', '"id": "c0", "error": "timed out"')
    repo.check().expect(
        2, "2 cases could not be graded", "c0: timed out", "c9: the outputs have no"
    )


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("thresholds.yaml", "0.9", ".nan", ["thresholds.yaml:5", "not a number from 0 to 1"]),
        ("thresholds.yaml", "0.9", "85", ["write 0.85"]),
        ("thresholds.yaml", "0.9", "true", ["not a number"]),
        ("thresholds.yaml", "0.9", "", ["no baseline", "gate baseline"]),
        ("thresholds.yaml", "baseline", "basline", ["thresholds.yaml:5", 'mean "baseline"']),
        ("thresholds.yaml", "grader", "gradr", ['mean "grader"']),
        ("thresholds.yaml", "exact", "exakt", ["thresholds.yaml:4", 'mean "exact"']),
        ("thresholds.yaml", "fields", "feilds", ['mean "fields"']),
        ("thresholds.yaml", "0.9", "0.9\n    baseline: 0", ["thresholds.yaml:6", "repeated"]),
        ("thresholds.yaml", "0.9", "0.9\n    threshold: 1", ["threshold: unknown key"]),
        ("thresholds.yaml", "0.9", "0.9\n    date_order: dmy", ["normalize: date"]),
        ("thresholds.yaml", "0.9", "0.9\n\tmin: 0", ["not valid YAML"]),
        ("thresholds.yaml", "label", "lable", ["no case expects", 'mean "label"']),
        ("thresholds.yaml", "cases.jsonl", "gone.jsonl", ["gone.jsonl: cannot be read"]),
        ("cases.jsonl", '"c2"', '"c1"', ["cases.jsonl:3", "repeated (see line 2)"]),
        ("cases.jsonl", '"c2"', "null", ["cases.jsonl:3", "id"]),
        ("cases.jsonl", '"c2",', '"c2"', ["cases.jsonl:3", "not valid JSON"]),
        ("cases.jsonl", '"c2"', '"c2", "critical": "soon"', ["true or false"]),
        ("out.jsonl", '"c2"', '"c1"', ["out.jsonl:3", "repeated"]),
        ("out.jsonl", '"c2"', '"c22"', ["c2: the outputs have no row", "unknown id"]),
        ("out.jsonl", '"c2"', '"c2", "input_hash": "old"', ["another input"]),
        ("out.jsonl", '"output"', '"outptu"', ["neither `output` nor `error`"]),
    ],
)
def test_bad_input_is_exit_2_with_the_place_and_cause(repo, file, old, new, said):
    repo.simple(baseline=0.9)
    repo.edit(file, old, new)
    run = repo.check().expect(2, *said)
    assert run.result["verdict"] == "error"
    assert run.summary.startswith("### ⚠️ Could not judge")


@pytest.mark.parametrize("file", ["thresholds.yaml", "cases.jsonl", "out.jsonl", "thresholds.lock"])
def test_an_empty_file_is_never_a_pass(repo, file):
    repo.simple(baseline=0)
    repo.write(file, "\n")
    repo.check().expect(2)


def test_a_crash_is_exit_2_and_keeps_secrets(repo, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "sk-very-secret")
    monkeypatch.setattr("gate.pipeline.check.decide", lambda *_: {}["sk-very-secret"])
    repo.simple(baseline=0)
    run = repo.check().expect(2, "crashed (KeyError")
    assert "sk-very" not in run.text + run.summary + json.dumps(run.result)


def test_a_report_never_overwrites_an_input(repo):
    repo.simple(baseline=0)
    before = repo.read("cases.jsonl")
    repo.gate("check", "--outputs", "out.jsonl", "--json", "cases.jsonl").expect(2, "another file")
    assert repo.read("cases.jsonl") == before


def test_a_weak_password_in_the_environment_does_not_spoil_a_right_answer(repo, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "password")
    assert repo.passes({"grader": "exact"}, ("password_reset", "password_reset")) == [True]


def test_a_report_that_cannot_be_written_does_not_keep_an_older_result(repo):
    repo.simple(baseline=1)
    repo.check().expect(0)
    repo.answers(10, [1])
    repo.gate(
        "check", "--outputs", "out.jsonl", "--json", "r.json", "--markdown", "cases.jsonl/r.md"
    ).expect(2)
    assert not (repo.root / "r.json").exists()
