from pathlib import Path

import pytest

from gate.formats.cases import key_remarks, parse_cases
from gate.formats.layout import Layout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.jsonl", '{"ID": 1, "input": "", "expected": {}, "Critical": "true", "Tags": ["a"]}'),
        ("c.csv", "id,input,Critical?,Tags:\n1,x,yes,a"),
    ],
)
def test_our_keys_are_read_in_any_case_and_punctuation(name, text):
    case = parse_cases(text.encode(), Path(name), Layout())["1"]
    assert (case.critical, case.tags, case.expected) == (True, ("a",), {})


@pytest.mark.parametrize("key", ["critcal", "is_critical", "tag"])
def test_a_key_that_is_only_like_ours_is_named(key):
    cases = parse_cases(f"id,input,f,{key}\n1,x,y,1".encode(), Path("c.csv"), Layout())
    assert f'"{key}" is ignored' in key_remarks(cases.values())[0]


def test_harmless_spellings_are_read(repo):
    top = {"max_errors": "0", "repeats": "1", "budgets": {"p95_latency_ms": "800"}}
    repo.simple(1, grader="EXACT", normalize="Text", version="1", baseline="1.0", top=top)
    row = {"id": "c0", "repeat": "0", "Output": {"label": "YES"}, "cost": ""}
    repo.rows("out.jsonl", [row | {"latency ms": "840.5"}])
    assert repo.check().expect(1).result["cases"][0]["latency_ms"] == 840.5
    repo.rows("out.jsonl", [row | {"latency_ms": "700"}])
    repo.baseline().expect(0)
    repo.check().expect(0)


def test_a_flag_may_be_repeated_only_with_one_value(repo):
    repo.simple(baseline=1)
    repo.check("--json", "r.json").expect(0)
    repo.gate("check", "--config", "thresholds.yaml", "--config", "b").expect(2, "given twice")


def test_row_numbers_are_not_repeats(repo):
    repo.simple(50, baseline=1)
    rows = repo.read_rows("out.jsonl")
    repo.rows("out.jsonl", [row | {"repeat": n} for n, row in enumerate(rows)])
    repo.check().expect(2, "`repeat` has 50 values")


def test_running_out_of_memory_is_no_regression(repo, monkeypatch):
    monkeypatch.setattr("gate.commands.check.check", lambda request: bytearray(2**62))
    repo.gate("check").expect(2, "out of memory")
