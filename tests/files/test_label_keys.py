"""Keys of labels: mistyped, absent, without a rule, or named like a key of ours."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from gate.config.load import parse_thresholds
from gate.core.cases import SUPPORTED
from gate.core.errors import GateError
from gate.formats.cases import cases_for
from gate.formats.label_keys import is_typo, ungraded_labels

KINDS = ["jsonl", "json", "yaml", "csv", "xlsx", "parquet"]
EXACT = {"grader": "exact", "min": 1}


def saved(kind, rows):
    keys = list(dict.fromkeys(key for row in rows for key in row))
    table = [keys] + [
        [json.dumps(v) if type(v := row.get(k, "")) is dict else v for k in keys] for row in rows
    ]
    content = io.BytesIO()
    if kind == "csv":
        csv.writer(text := io.StringIO()).writerows(table)
        return text.getvalue().encode()
    if kind == "xlsx":
        book = openpyxl.Workbook()
        for row in table:
            book.active.append(row)
        book.save(content)
    elif kind == "parquet":
        pq.write_table(pa.table({k: [row.get(k) for row in rows] for k in keys}), content)
    elif kind == "jsonl":
        return "\n".join(map(json.dumps, rows)).encode()
    else:
        return (json.dumps(rows, indent=1) if kind == "json" else yaml.safe_dump(rows)).encode()
    return content.getvalue()


def config_of(fields, **top):
    rules = fields if isinstance(fields, dict) else dict.fromkeys(fields, EXACT)
    text = json.dumps({"eval_set": "c", "fields": rules, **top})
    return parse_thresholds(text, Path("thresholds.yaml"))[0]


def load(fields, rows, kind="jsonl", **top):
    rows = [{"id": f"c{n}", "input": f"text {n}", **row} for n, row in enumerate(rows)]
    return list(cases_for(config_of(fields, **top), saved(kind, rows), Path(f"c.{kind}")).values())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize(
    ("field", "right", "wrong", "meant"),
    [
        ("category", {"category": "a"}, {"catgory": "b"}, "category"),
        ("to.email", {"to": {"email": "a"}}, {"to": {"emial": "b"}}, "to.email"),
        ("buyer.name", {"buyer": {"name": "a"}}, {"buyr": {"name": "b"}}, "buyer"),
        ("buyer.name", {"buyer.name": "a"}, {"buyer.nmae": "b"}, "buyer.name"),
    ],
)
def test_a_mistyped_label_key_is_refused(kind, is_nested, field, right, wrong, meant):
    rows = [{"expected": row} if is_nested else row for row in (right, wrong)]
    with pytest.raises(GateError, match=rf'^c\.{kind}:\d+: .*Did you mean "{meant}"'):
        load([field], rows, kind)


def test_a_typo_is_exit_2_at_its_line(repo):
    repo.simple(wrong=[0], baseline=1)
    repo.edit("cases.jsonl", '3", "expected": {"label"', '3", "expected": {"lable"')
    repo.check().expect(2, 'cases.jsonl:4: this row has "lable" but no "label"')


def test_a_key_that_every_row_spells_another_way_may_be_the_rules_mistake():
    with pytest.raises(GateError, match=r'Correct the key to "category", or the thresholds file'):
        load(["category", "shop"], [{"catgory": "a", "shop": "Ash"}])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"expected": {"items": [{"name": "a", "qyt": 1}]}}, 'Did you mean "qty"'),
        ({"expected": {}, "items": []}, "beside `expected`"),
        ({"expected": {}, "critcal": True}, "If it means `critical`"),
        ({"expected": {}, "is_critical": "yes"}, "case_keys: {critical: is_critical}"),
        ({"expected": {}, "tgas": ["a"]}, "If it means `tags`"),
        ({"expcted": {"items": []}}, "If it means `expected`"),
    ],
)
def test_other_slips_that_would_loosen_a_case_are_refused(row, cause):
    rule = {"grader": "records", "fields": ["name", "qty"], "unlabelled": "none"}
    first = {"expected": {"items": [{"name": "a", "qty": 1}]}, "tags": ["a"]}
    with pytest.raises(GateError, match=f"^c.jsonl:2: .*{cause}"):
        load({"items": rule}, [first, row])


@pytest.mark.parametrize(
    "pair",
    [
        "Category category",
        "dueDate due_date",
        "duedat due_date",
        "categories category",
        "totl total",
        "ammount amount",
        "catagory category",
        "ategory category",
        "invoce_no invoice_no",
        "tips tip",
        "adress1 address1",
        "descripshon description",
        "größe grösse",
    ],
)
def test_a_slip_of_the_keyboard_is_a_typo(pair):
    assert is_typo(*pair.split())


@pytest.mark.parametrize(
    "pair",
    [
        "address2 address1",
        "address2 address",
        "rate date",
        "tag tax",
        "max_price min_price",
        "size_y size_x",
        "invoice_id invoice_no",
        "summary_es summary_en",
        "subtotal total",
        "unverified verified",
        "total_a total",
        "end_date start_date",
        "住所 氏名",
    ],
)
def test_another_word_is_no_typo(pair):
    assert not is_typo(*pair.split())


@pytest.mark.parametrize("kind", KINDS)
def test_a_like_key_is_no_typo_if_a_row_has_both_or_it_is_graded(kind):
    rows = [{"employer": "Ash", "employee": "Bo"}, {"employee": "Cy"}]
    assert len(load(["employer"], rows, kind)) == 2
    assert len(load(["payer", "payee"], [{"payer": "Ash"}, {"payee": "Bo"}], kind)) == 2


@pytest.mark.parametrize("kind", KINDS)
def test_labels_without_a_rule_are_named(kind):
    labels = {"shop": "Ash", "priority": "high", "to": {"name": "Bo", "email": "b"}}
    config = config_of(["shop", "to.name"])
    for row in (labels, {"expected": labels}):
        cases = load(["shop", "to.name"], [row | {"notes": "x", "predicted_shop": "Elm"}], kind)
        assert sorted(ungraded_labels(cases, config)) == ["priority", "to.email"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_label_that_is_left_out_is_absent(kind, is_nested):
    rows = [{"expected": {"shop": "Ash"}} if is_nested else {"shop": "Ash"}, {}]
    fields = {"shop": EXACT | {"unlabelled": "skip"}, "gist": {"grader": "faithfulness"}}
    labels = [case.expected for case in load(fields, rows, kind)]
    assert labels == [{"shop": "Ash", "gist": SUPPORTED}, {"gist": SUPPORTED}]


@pytest.mark.parametrize("kind", KINDS)
def test_cases_need_no_label_if_no_rule_reads_one(kind):
    (case,) = load({"gist": {"grader": "faithfulness"}}, [{}], kind)
    assert case.expected == {"gist": SUPPORTED}
    with pytest.raises(GateError, match="expected: gold"):
        load({"shop": EXACT | {"unlabelled": "none"}}, [{"gold": {"shop": "Ash"}}], kind)


@pytest.mark.parametrize(("kind", "blank"), [("csv", ""), ("xlsx", ""), ("jsonl", {})])
@pytest.mark.parametrize(("unlabelled", "labels"), [(None, {}), ("none", {"shop": None})])
def test_an_empty_expected_among_bare_labels_is_no_label(kind, blank, unlabelled, labels):
    rule = EXACT | ({"unlabelled": unlabelled} if unlabelled else {})
    cases = load({"shop": rule}, [{"expected": "Ash"}, {"expected": blank}], kind)
    assert [case.expected for case in cases] == [{"shop": "Ash"}, labels]


OURS = "error output tags critical expected cost repeat latency_ms latency Error Tags shard vars"


def check(repo, fields, cases, outputs, kind="jsonl", **top):
    repo.write(f"c.{kind}", saved(kind, cases))
    repo.write(f"o.{kind}", saved(kind, outputs))
    repo.config({name: EXACT | {"min": 0} for name in fields}, eval_set=f"c.{kind}", **top)
    return repo.check(outputs=("--outputs", f"o.{kind}"))


def passes(run, field):
    return [case["grades"][field]["passed"] for case in run.expect(0).result["cases"]]


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
@pytest.mark.parametrize("name", [*OURS.split(), "expected_output", "actual_output"])
def test_a_graded_field_wins_over_our_key(repo, kind, name):
    cases = [{"id": n, "input": n, name: "yes"} for n in "ab"]
    run = check(repo, [name], cases, [{"id": "a", name: "yes"}, {"id": "b", name: "no"}], kind)
    assert passes(run, name) == [True, False]
    assert not run.result["warnings"]
    assert not any(case.get("critical") or case.get("tags") for case in run.result["cases"])


@pytest.mark.parametrize("kind", KINDS)
def test_all_our_keys_as_fields_at_once(repo, kind):
    labels = dict.fromkeys(["id", "input", "output", "error", "tags", "critical", "shop"], "x")
    cases = [{"doc": n, "text": n, **labels} for n in "ab"]
    outputs = [{"doc": "a", **labels}, {"doc": "b", **dict.fromkeys(labels, "y")}]
    run = check(repo, labels, cases, outputs, kind, case_keys={"id": "doc", "input": "text"})
    assert all(passes(run, name) == [True, False] for name in labels)


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_nested_rows_keep_our_keys(repo, kind):
    labels = dict.fromkeys(["id", "input", "output", "error", "tags", "expected"], "x")
    cases = [{"id": n, "input": n, "tags": "t", "expected": labels} for n in "ab"]
    outputs = [{"id": "b", "error": "timed out"}, {"id": "a", "output": labels}]
    check(repo, labels, cases, outputs, kind).expect(2, "b: timed out")
    run = check(repo, labels, cases, outputs, kind, max_errors=1)
    assert all(passes(run, name) == [True, False] for name in labels)
    assert run.result["cases"][0]["tags"] == ["t"]


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_a_row_may_give_both_the_field_and_our_key(repo, kind):
    (case,) = load(["tags", "input"], [{"tags": "t", "expected.tags": "a", "expected.input": "b"}])
    assert (case.tags, case.expected) == (("t",), {"tags": "a", "input": "b"})
    (case,) = load(["shop"], [{"shop": "Ash"}], kind, case_keys={"tags": "shop"})
    assert (case.tags, case.expected) == (("Ash",), {"shop": "Ash"})
    cases = [{"id": "a", "input": "x", "error": "E1"}]
    outputs = [{"id": "a", "error": "E1", "failure": "timed out"}]
    run = check(repo, ["error"], cases, outputs, kind, output_keys={"error": "failure"})
    run.expect(2, "a: timed out")


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
@pytest.mark.parametrize("name", ["id", "input"])
def test_a_key_that_a_row_cannot_spare_is_ambiguous(kind, name):
    with pytest.raises(GateError, match=f'"{name}" is both a graded field and the row'):
        load([name, "shop"], [{"shop": "Ash"}], kind)


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_one_sheet_of_labels_and_answers_is_not_graded_against_itself(repo, kind):
    rows = [{"id": "a", "input": "x", "expected.shop": "Ash", "output.shop": "Elm"}]
    assert passes(check(repo, ["shop"], rows, rows, kind), "shop") == [False]
    rows = [{"id": "a", "input": "x", "shop": "Ash", "got_shop": "Ash"}]
    rows += [{"id": "b", "input": "y", "shop": "Elm", "got_other": "z"}]
    run = check(repo, ["shop"], rows, rows, kind, output_keys={"output": "got_*"})
    assert passes(run, "shop") == [True, False]


def test_init_takes_an_outputs_error_for_the_field_that_the_cases_label(repo):
    labels = [{"id": n, "error": f"E{n % 2}"} for n in range(4)]
    repo.rows("c.jsonl", [row | {"input": f"text {row['id']}"} for row in labels])
    repo.rows("out.jsonl", labels)
    repo.gate("init", "c.jsonl", "--outputs", "out.jsonl").expect(0)
    repo.baseline().expect(0)
    assert passes(repo.check(), "error") == [True] * 4
