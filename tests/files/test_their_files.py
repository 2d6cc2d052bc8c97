import csv
import datetime
import io
import json
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from gate.core.cells import Cell
from gate.core.values import MISSING, lookup
from gate.formats.cases import parse_cases
from gate.formats.layout import Layout
from gate.formats.presets import case_preset
from gate.formats.rows import derived_id, raw_rows

SHOP = {"shop": {"grader": "exact", "min": 0}}
PAIRS = [("first text", {"shop": "Ash"}), ("second text", {"shop": "Elm"})]


def save(repo, name, rows):
    if name.endswith(".csv"):
        writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
        writer.writeheader()
        for row in rows:
            writer.writerow({k: json.dumps(v) if type(v) is dict else v for k, v in row.items()})
        repo.write(name, text.getvalue().encode())
    elif name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), repo.root / name)
    elif name.endswith(".jsonl"):
        repo.rows(name, rows)
    else:
        repo.write(name, json.dumps(rows, indent=1) if "json" in name else yaml.safe_dump(rows))


def passes(run, field="shop"):
    return [case["grades"][field]["passed"] for case in run.result["cases"]]


@pytest.mark.parametrize("kind", ["jsonl", "json", "yaml", "csv", "parquet"])
def test_flat_rows_under_their_own_keys(repo, kind):
    cases = [{"id": 9, "doc": n, "text": t, "must": False, **e} for n, (t, e) in enumerate(PAIRS)]
    save(repo, f"c.{kind}", cases)
    outputs = [{"doc": n, "vendor": {"name": "Ash"}, "usd": 0.5} for n in (0.0, 1.0)]
    save(repo, f"o.{kind}", outputs)
    repo.config(
        {"shop": SHOP["shop"] | {"from": "vendor.name"}},
        eval_set=f"c.{kind}",
        case_keys={"id": "doc", "input": "text", "critical": "must"},
        output_keys={"cost": "usd"},
    )
    run = repo.check(outputs=("--outputs", f"o.{kind}")).expect(0)
    assert passes(run) == [True, False]
    assert [run.result["cases"][0][k] for k in ("id", "input", "cost")] == ["0", "first text", 0.5]
    repo.edit("thresholds.yaml", "critical: must", "critical: mustt")
    repo.check(outputs=("--outputs", f"o.{kind}")).expect(2, "no row has `critical`")


def test_an_absent_key_is_answered_with_the_line_to_add(repo):
    repo.config(SHOP)
    repo.rows("cases.jsonl", [{"doc_id": "a", "text": "x", "gold": {"shop": "Ash"}}])
    repo.rows("out.jsonl", [{"ref_id": "a", "prediction": {"shop": "Ash"}}])
    repo.check().expect(2, "doc_id, text, gold", "`case_keys: {input: text}`")
    repo.config(SHOP, case_keys={"input": "text"})
    repo.check().expect(2, "`case_keys: {input: text, expected: gold}`")
    keys = {"input": "text", "expected": "gold"}
    repo.config(SHOP, case_keys=keys)
    repo.check().expect(2, "`output_keys: {id: ref_id}`")
    repo.config(SHOP, case_keys=keys, output_keys={"id": "ref_id"})
    repo.check().expect(2, "`output_keys: {id: ref_id, output: prediction}`")
    theirs = {"id": "ref_id", "output": "prediction"}
    repo.config(SHOP, case_keys=keys, output_keys=theirs)
    repo.check().expect(2, "the cases have none")
    repo.config(SHOP, case_keys=keys | {"id": "doc_id"}, output_keys=theirs)
    assert passes(repo.check().expect(0)) == [True]


def test_our_own_run_is_read_whatever_output_keys_say(repo):
    repo.write("app.py", "def f(text):\n    return {'vendor': 'Ash'}\n")
    repo.rows("cases.jsonl", [{"input": text, **fields} for text, fields in PAIRS])
    rule = {"shop": SHOP["shop"] | {"from": "vendor"}}
    repo.config(rule, system={"python": "app:f"}, output_keys={"id": "doc", "output": "answer"})
    repo.gate("run", "--out", "out.jsonl").expect(0)
    assert passes(repo.check().expect(0)) == passes(repo.check(outputs=())) == [True, False]


def test_missing_is_null_and_from_are_weakenings(repo):
    repo.config(SHOP)
    repo.rows("cases.jsonl", [{"id": n, "input": n, "shop": s} for n, s in enumerate(["A", None])])
    repo.rows("out.jsonl", [{"id": 0, "shop": "A", "other": "A"}, {"id": 1}])
    assert passes(repo.check()) == [True, False]
    repo.baseline().expect(0)
    base = repo.commit()
    repo.edit(
        "thresholds.yaml", "    min: 0", "    min: 0\n    missing_is_null: true\n    from: other"
    )
    run = repo.check("--base", base).expect(1, "shop: from", "shop: missing_is_null")
    assert passes(run) == [True, True]


def promptfoo(text, fields):
    checks = [{"type": "is-json"}, {"type": "equals", "value": fields}]
    return {"description": "d", "vars": {"q": text}, "assert": checks}


def deepeval(text, fields):
    return {"input": text, "actual_output": None, "expected_output": json.dumps(fields)}


@pytest.mark.parametrize(
    ("name", "shape", "wrapper", "is_nested"),
    [
        ("c.yaml", promptfoo, None, True),
        ("c.yaml", promptfoo, "tests", True),
        ("c.csv", lambda t, e: {"q": t, "__expected": f"equals: {json.dumps(e)}"}, None, True),
        ("c.json", deepeval, None, False),
        ("c.csv", deepeval, None, False),
        ("c.jsonl", lambda t, e: {"id": t[0], "inputs": {"q": t}, "outputs": e}, None, True),
        ("c.csv", lambda t, e: {"input_q": t, "output_shop": e["shop"]}, None, True),
        ("c.json", lambda t, e: {"input": t, "expected": e, "tags": None}, "events", False),
        ("c.jsonl", lambda t, e: {"input": t, "expected": json.dumps(e)}, None, False),
    ],
)
def test_exports_need_no_settings_and_outputs_join_by_input(repo, name, shape, wrapper, is_nested):
    rows = [shape(*pair) for pair in PAIRS]
    save(repo, name, {wrapper: rows} if wrapper else rows)
    repo.config(SHOP, eval_set=name)
    inputs = [{"q": text} if is_nested else text for text, _ in PAIRS]
    save(repo, "o.csv", [{"input": i, "actual_output": {"shop": "Ash"}} for i in inputs[::-1]])
    run = repo.check(outputs=("--outputs", "o.csv")).expect(0)
    got = [(case["input"], case["grades"]["shop"]["passed"]) for case in run.result["cases"]]
    assert sorted(got, key=str) == [(inputs[0], True), (inputs[1], False)]


def openai(body, status=200):
    return {"id": "batch_req_1", "response": {"status_code": status, "body": body}, "error": None}


def anthropic(block, stop="end_turn"):
    return {"result": {"type": "succeeded", "message": {"content": [block], "stop_reason": stop}}}


ANSWER = '{"shop": "Ash"}'
SAID = {"type": "message", "content": [{"type": "output_text", "text": ANSWER}]}


@pytest.mark.parametrize(
    ("row", "error"),
    [
        (openai({"choices": [{"message": {"content": ANSWER}}]}), None),
        (openai({"status": "completed", "output": [{"type": "reasoning"}, SAID]}), None),
        (openai({"status": "incomplete", "output": [SAID]}), "incomplete"),
        (openai({"error": {"message": "too long"}}, 400), "HTTP 400: too long"),
        ({"id": "b", "response": None, "error": {"message": "it expired"}}, "it expired"),
        (anthropic({"type": "text", "text": ANSWER}), None),
        (anthropic({"type": "tool_use", "input": {"shop": "Ash"}}), None),
        (anthropic({"type": "text", "text": "{"}, "max_tokens"), "cut off"),
        ({"result": {"type": "errored", "error": {"error": {"message": "busy"}}}}, "busy"),
        ({"result": {"type": "expired"}}, "expired"),
    ],
)
def test_a_batchs_results_are_outputs_and_its_failures_errors(repo, row, error):
    repo.config(SHOP)
    repo.rows("cases.jsonl", [{"id": "a", "input": "x", "shop": "Ash"}])
    repo.rows("out.jsonl", [row | {"custom_id": "a"}])
    run = repo.check().expect(2, error) if error else repo.check().expect(0)
    assert passes(run) == [error is None]


def test_a_damaged_row_among_a_batchs_results_is_an_error(repo):
    repo.config(SHOP)
    repo.rows("cases.jsonl", [{"id": n, "input": n, "shop": "Ash"} for n in "ab"])
    rows = [anthropic({"type": "text", "text": ANSWER}), {"result": None}]
    repo.rows("out.jsonl", [row | {"custom_id": n} for n, row in zip("ab", rows, strict=True)])
    repo.check().expect(2, "b: the batch row holds no result")


def test_files_that_pandas_writes_are_read(repo):
    rule = {"grader": "exact", "min": 1}
    fields = {"topics": rule | {"grader": "set"}, "n": rule | {"normalize": "number"}, "s": rule}
    repo.config(fields, eval_set="c.csv")
    table = (
        ",id,input,topics,n,s\n0,12.0,x,\"['a', \"\"b's\"\"]\",NaN,NaN\n1,13.0,y,['a' 'b'],2.0,z"
    )
    repo.write("c.csv", table)
    first = {
        "id": 12.0,
        "topics": ["a", "b's"],
        "n": float("nan"),
        "s": None,
        "error": float("nan"),
    }
    repo.rows("out.jsonl", [first, {"id": 13, "topics": ["b", "a"], "n": 2, "s": "z"}])
    repo.check().expect(0)
    repo.check(outputs=("--outputs", "c.csv")).expect(0)


def test_parquet_values_and_refusals(repo, monkeypatch):
    row = {"input": "x", "day": datetime.date(2026, 3, 4), "sum": Decimal("1.50")}
    save(repo, "c.parquet", [row | {"no": float("nan"), "__index_level_0__": 3}])
    (case,) = parse_cases((repo.root / "c.parquet").read_bytes(), Path("c.pq"), Layout()).values()
    assert case.expected == {"day": "2026-03-04", "sum": "1.50", "no": None}
    repo.config(SHOP, eval_set="c.parquet")
    repo.write("c.parquet", "text")
    repo.check().expect(2, "cannot be read as Parquet")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pyarrow", None)
        repo.check().expect(2, "`parquet` extra")


def test_a_table_with_our_columns_is_no_export():
    data = b"id,input,shop,expected_output\n1,x,Ash,see notes"
    cases = parse_cases(data, Path("c.csv"), Layout(fields={"shop": False}))
    assert cases["1"].expected == {"shop": "Ash"}


def test_cases_without_ids_need_inputs_that_differ(repo):
    repo.config(SHOP)
    repo.rows("cases.jsonl", [{"input": "x", "shop": "Ash"}, {"input": "x", "shop": "Elm"}])
    repo.check().expect(2, "cases.jsonl:2: repeats the input of line 1")


def test_a_derived_id_does_not_depend_on_how_the_input_was_saved():
    saved = [{"q": "Café bill", "n": 2}, '{"N": "2", "Q": " Cafe\u0301\u00a0bill\\r\\n"}']
    assert derived_id(saved[0]) == derived_id(saved[1]) != derived_id({"q": "Cafe bill", "n": 2})


def test_a_key_may_hold_dots():
    assert lookup({"a": {}, "a.b": {"c.d": 1}}, "a.b.c.d") == 1
    assert lookup({"a.b": {}}, "a.b.c") is MISSING


def test_raw_rows_keep_their_keys(repo):
    (row,) = raw_rows(
        repo.write("c.csv", "Labels, March\n\nDoc No;Text;expected_output\n7;a, b;{}")
    )
    assert row == {"Doc No": "7", "Text": "a, b", "expected_output": "{}"}
    assert type(row["Doc No"]) is Cell
    assert case_preset(row).name == "DeepEval"


def test_label_errors_are_counted_by_cause_with_their_setting(repo):
    repo.config({"day": {"grader": "exact", "normalize": "date", "min": 0}})
    days = [f"0{n}/10/2026" for n in range(1, 9)] + ["25/10/2026"]
    repo.rows("cases.jsonl", [{"id": n, "input": n, "day": day} for n, day in enumerate(days)])
    repo.check().expect(2, "7 more cases", "8 of 9 labels", "With `date_order: dmy`")
    repo.edit("cases.jsonl", "25/10/2026", "soon")
    assert "all can" not in repo.check().expect(2, "9 of 9 labels", "for 2 causes").text
