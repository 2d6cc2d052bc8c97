"""`gate init --outputs`: a draft from a team's own files."""

import re
import shlex
import shutil

import pytest
import yaml
from harness import ROOT
from manual import blocks

ADDRESSES = [
    "4 Mill Lane, Upper Tarn, UT1 9XX",
    "NO. 7, JALAN SATU, 43000 KAJANG",
    "88 E. Oak St., Rye",
]


def draft(repo, labels, answers, code=0):
    """From each field's labels and each output key's answers, in flat rows."""
    for name, columns in (("labels.jsonl", labels), ("out.jsonl", answers)):
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        own = {"text": "a scanned page"} if columns is labels else {}
        repo.rows(name, [{"ref": f"d{n}", **own, **row} for n, row in enumerate(rows)])
    run = repo.gate("init", "labels.jsonl", "--outputs", "out.jsonl").expect(code)
    return run, yaml.safe_load(repo.read("thresholds.yaml"))["fields"]


def test_the_receipts_go_from_init_to_green_to_red_with_no_script(repo):
    shutil.copytree(ROOT / "examples/receipts", repo.root, dirs_exist_ok=True)
    commands = blocks("sh", repo.read("README.md"))[0].splitlines()
    runs = [repo.gate(*shlex.split(line, comments=True)[1:]) for line in commands]
    assert [run.code for run in runs] == [0, 0, 0, 1], runs
    assert re.search(r"91.7% right; .* as typed; forgives .12 Harbour Lane Port", runs[0].text)
    assert runs[3].text.startswith("FAIL: date regressed\n")
    config = yaml.safe_load(repo.read("thresholds.yaml"))
    assert config["case_keys"] == {"id": "doc_id", "input": "text"}
    assert config["output_keys"] == {"id": "document", "cost": "cost_usd"}
    assert {name: (r["normalize"], r["from"]) for name, r in config["fields"].items()} == {
        "company": ("text", "vendor"),
        "address": ("alnum", "vendor_address"),
        "date": ("date", "issued_on"),
        "total": ("number", "amount_due"),
    }


def test_fields_are_matched_by_their_values_and_the_rest_left_out(repo):
    labels = {"net": [10, 20, 30], "gross": [12, 24, 36], "checked_by": ["ab", "cd", "ef"]}
    run, fields = draft(
        repo, labels, {"a": ["12.00", "24.00", "1"], "b": [{"n": n} for n in (10, 20, 30)]}
    )
    assert {name: rule["from"] for name, rule in fields.items()} == {"net": "b.n", "gross": "a"}
    assert "checked_by" in run.text


@pytest.mark.parametrize(
    ("labels", "answers", "normalize"),
    [
        (["red", "blue", "red"], ["red", "blue", "blue"], None),
        (["red", "blue", "red"], ["Red", "blue", "red"], "text"),
        (["C++", "C#", "Go"], ["C", "C#", "Go"], None),
        (["INV-1", "INV-2", "INV-3"], ["INV 1", "INV-2", "INV-3"], "alnum"),
        (ADDRESSES, [each.replace("7", "1") for each in ADDRESSES], "text"),
        ([each.lower() for each in ADDRESSES], ADDRESSES, "text"),
        (["RM7.42", "1,200.00", "5"], [7.42, 1200, 5], "number"),
    ],
)
def test_the_strictest_grader_that_forgives_only_spelling_is_drafted(
    repo, labels, answers, normalize
):
    rule = draft(repo, {"f": labels}, {"f": answers})[1]["f"]
    assert (rule["grader"], rule.get("normalize")) == ("exact", normalize)


def test_addresses_are_no_free_text_even_without_outputs(repo):
    repo.rows("c.jsonl", [{"id": a, "input": "", "expected": {"where": a}} for a in ADDRESSES])
    assert "semantic" not in repo.gate("init", "c.jsonl").expect(0).text


@pytest.mark.parametrize(
    ("labels", "answers", "order", "said"),
    [
        (["03/04/2026", "05/06/2026"], ["2026-03-04", "2026-05-06"], "mdy", "only mdy fits"),
        (["03/04/2026", "05/06/2026"], ["03/04/2026", "05/06/2026"], None, "Both fit"),
        (["03/04/2026", "25/12/2026", "12/28/2026"], ["2026-04-03"] * 3, None, "orders are mixed"),
    ],
)
def test_a_date_order_is_shown_by_the_data_or_asked_for(repo, labels, answers, order, said):
    run, fields = draft(repo, {"day": labels}, {"day": answers})
    assert (fields["day"].get("date_order"), said in run.text) == (order, True)


def test_a_key_that_is_left_out_for_null_counts_as_null(repo):
    repo.rows(
        "c.jsonl",
        [{"id": n, "input": "", "expected": {"po": v}} for n, v in enumerate(["x", None])],
    )
    repo.rows("out.jsonl", [{"id": 0, "output": {"po": "x"}}, {"id": 1, "output": {}}])
    repo.gate("init", "c.jsonl", "--outputs", "out.jsonl").expect(0, "100.0% right")
    repo.baseline().expect(0, "100.0%")


def test_labels_that_the_outputs_repeat_are_not_graded_against_themselves(repo):
    labels = {"vendor": ["Acme", "Brio", "Cord"]}
    run, fields = draft(repo, labels, labels | {"predictedVendor": ["Acme", "Brio", "X"]})
    assert (fields["vendor"]["from"], "66.7% right" in run.text) == ("predictedVendor", True)


def test_one_sheet_may_hold_labels_and_answers(repo):
    repo.write("all.csv", "doc,body,true_kind,pred_kind\n1,a long text,a,a\n2,another text,b,a\n")
    repo.gate("init", "all.csv", "--outputs", "all.csv").expect(0)
    assert list(yaml.safe_load(repo.read("thresholds.yaml"))["fields"]) == ["true_kind"]
    repo.gate("baseline", "--outputs", "all.csv").expect(0, "50.0%")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("out.csv", "id,cost,api_cost\nr1,1.50,0.002\n"),
        ("out.jsonl", '{"id": "r1", "cost": 1.5, "api_cost": 0.002}\n'),
    ],
)
def test_a_field_named_cost_is_not_the_cost_of_the_call(repo, name, text):
    repo.write("labels.csv", "id,input,cost\nr1,a receipt,1.50\n")
    repo.write(name, text)
    repo.gate("init", "labels.csv", "--outputs", name).expect(0, "100.0% right")
    repo.gate("baseline", "--outputs", name).expect(0, "100.0%")
    assert repo.check(outputs=("--outputs", name)).expect(0).result["cases"][0]["cost"] == 0.002


def promptfoo_test(text, label):
    check = {"type": "equals", "value": label} if label else {"type": "is-json"}
    return {"vars": {"text": text}, "assert": [check]}


def deepeval_case(text, label):
    row = {"input": {"text": text}, "metricsData": []}
    return row | {"expected_output": label} if label else row


@pytest.mark.parametrize("row_for", [promptfoo_test, deepeval_case])
def test_another_tools_case_without_a_label_is_skipped(repo, row_for):
    shops = ["Ash", None, "Elm", None, "Oak", "Yew"]
    texts = [f"Receipt {n} from {shop or 'nobody'}" for n, shop in enumerate(shops)]
    labels = [{"shop": shop} if shop else None for shop in shops]
    repo.rows("tests.jsonl", list(map(row_for, texts, labels)))
    answers = zip(texts, labels, strict=True)
    rows = [
        {"input": {"text": text}, "output": label or {"shop": "Fir"}} for text, label in answers
    ]
    repo.rows("out.jsonl", rows)
    repo.gate("init", "tests.jsonl", "--outputs", "out.jsonl").expect(0, "100.0% right")
    assert yaml.safe_load(repo.read("thresholds.yaml"))["fields"]["shop"]["unlabelled"] == "skip"
    repo.baseline().expect(0, "100.0%")


@pytest.mark.parametrize(
    ("last", "accuracy"), [({"shop": "Yew"}, "87.5%"), ("I cannot read this page.", "75.0%")]
)
def test_the_accuracy_shown_is_the_one_that_the_baseline_records(repo, last, accuracy):
    shops = ["Ash", None, "Elm", None, None, "Oak", None, "Yew"]
    outputs = [{"shop": shop} for shop in ("Ash", None, "Elm", "", "Fir", "Oak", None)] + [last]
    cases = [
        {"id": n, "input": f"page {n}", "expected": {"shop": shop} if shop else {}}
        for n, shop in enumerate(shops)
    ]
    repo.rows("cases.jsonl", cases)
    repo.rows("out.jsonl", [{"id": n, "output": output} for n, output in enumerate(outputs)])
    repo.gate("init", "--outputs", "out.jsonl").expect(0, "unlabelled: none", f"{accuracy} right")
    repo.baseline().expect(0, accuracy)
