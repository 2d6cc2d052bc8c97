"""`gate init` on answers that are not flat objects."""

import json

import pytest
import yaml

from gate.starter.column import Column
from gate.starter.from_cases import choose
from gate.starter.from_model import choose_from_model
from gate.starter.shapes import find_key, share_few_keys

CALL = {"name": "get_order", "arguments": {"order": 7}}
MESSAGES = [
    {"role": "user", "content": "Where is 7?"},
    {"role": "assistant", "tool_calls": [{"function": CALL | {"arguments": '{"order": 7}'}}]},
]


@pytest.mark.parametrize(
    ("records", "key"),
    [
        ([{"type": "city", "text": "Ely"}, {"type": "person", "text": "Bo"}], "text"),
        ([{"description": "pen", "sku": "P1"}, {"description": "ink", "sku": "I1"}], "sku"),
        ([{"description": "pen", "sku": "P1"}, {"description": "ink", "sku": None}], "description"),
        ([{"start": 0, "end": 3, "label": "city"}], ["start", "end"]),
        ([{"id": "row1", "drug": "salt"}, {"id": "row2", "drug": "zinc"}], "drug"),
        ([{"unit": "kg", "amount": 1}, {"unit": "kg", "amount": 2}], None),
    ],
)
def test_the_key_is_what_identifies_a_record(records, key):
    assert find_key(records[0], [records]) == key


def test_optional_keys_do_not_make_documents_unlike():
    assert share_few_keys([{"date": 1, f"a{n}": 1, f"b{n}": 1} for n in range(10)])
    assert not share_few_keys([{"date": 1, "total": 1, f"a{n}": 1} for n in range(10)])
    assert not share_few_keys([{f"slot{n % 10}": 1} for n in range(100)])
    assert not share_few_keys([{"date": 1, "total": 1}])


def test_a_deep_subtree_is_a_document():
    orders = [{"name": "first", "lines": [{"item": "pen"}]}]
    assert choose(Column("orders", [orders])).options == {"grader": "document"}


def test_a_schema_may_be_a_list_or_hold_itself(repo):
    entity = {"properties": {"text": {"type": "string"}}, "required": ["text"]}
    repo.write("list.json", json.dumps({"type": "array", "items": entity}))
    (choice,) = choose_from_model("list.json")
    assert (choice.options["key"], choice.options["from"]) == ("text", ".")
    repo.write("tree.json", json.dumps({"properties": {"parts": {"items": {"$ref": "#"}}}}))
    assert [each.options for each in choose_from_model("tree.json")] == [{"grader": "document"}]


@pytest.mark.parametrize(
    ("label", "row", "source"),
    [
        ({"expected": "refund"}, {"output": "refund"}, "."),
        ({"expected": "refund"}, {"output": {"intent": "refund"}}, "intent"),
        ({"intent": "refund"}, {"prediction": "refund"}, "."),
        ({"expected": ["a", "b"]}, {"output": '["b", "a"]'}, "."),
        ({"expected": [CALL]}, {"output": MESSAGES}, "tool_calls"),
        ({"expected": {"calls": [CALL]}}, {"messages": MESSAGES}, "tool_calls"),
        ({"expected": {"calls": [CALL]}}, {"output": {"calls": [CALL]}}, None),
    ],
)
def test_recorded_answers_show_where_a_field_is(repo, label, row, source):
    repo.rows("cases.jsonl", [{"id": n, "input": f"in {n}", **label} for n in range(3)])
    repo.rows("out.jsonl", [{"id": n, **row} for n in range(3)])
    repo.gate("init", "cases.jsonl", "--outputs", "out.jsonl").expect(0)
    (rule,) = yaml.safe_load(repo.read("thresholds.yaml"))["fields"].values()
    assert rule.get("from") == source
    repo.baseline().expect(0, "100.0%")


def test_unlike_documents_are_found_inside_their_wrappers(repo):
    for n in range(3):
        label = {f"party{n}": {"name": "Bo"}, f"total{n}": n}
        repo.write(f"labels/d{n}.json", json.dumps(label))
        repo.write(f"out/d{n}.json", json.dumps({"state": "ok", "data": label, "meta": {"m": 1}}))
    repo.gate("init", "labels", "--outputs", "out").expect(0, "100.0% right")
    repo.gate("baseline", "--outputs", "out").expect(0, "100.0%")


def test_items_that_recur_across_lists_are_still_the_key():
    lists = [[{"nm": f"dish {(n + k) % 9}", "cnt": 1} for k in (0, 1)] for n in range(30)]
    assert find_key(["nm", "cnt"], lists) == "nm"


def test_case_counts_in_a_random_code():
    codes = ["aB3xK9", "x7YtRe", "Qw3rTy", "pO9iUy", "mN8bVc", "Lm0PqR"]
    assert choose(Column("coupon", codes)).options == {"grader": "exact"}


def test_subfields_are_fitted_to_the_recorded_answers(repo):
    labels = [{"text": name, "start": 0, "end": 3, "type": "CITY"} for name in ("Ely", "Rye")]
    repo.rows("cases.jsonl", [{"id": 1, "input": "Ely, Rye", "expected": {"found": labels}}])
    answers = [{"text": name, "type": "city"} for name in ("Rye", "Ely")]
    repo.rows("out.jsonl", [{"id": 1, "output": {"found": answers}}])
    run = repo.gate("init", "cases.jsonl", "--outputs", "out.jsonl")
    run.expect(0, "Left out start, end, which no recorded answer has", "100.0% right")


def test_a_schema_tells_sequences_from_sets(repo):
    def array(items, **more):
        return {"type": "array", "items": items, **more}

    number = {"type": "number"}
    word = {"properties": {"at": array(False, prefixItems=[number, number])}}
    fields = {
        "size": array(number, minItems=2, maxItems=2),
        "links": array(array({"type": "string"})),
        "days": array({"type": "string", "format": "date"}),
        "words": array(word),
    }
    repo.write("s.json", json.dumps({"properties": fields}))
    assert [choice.options for choice in choose_from_model("s.json")] == [
        {"grader": "exact", "tuples": True},
        {"grader": "set", "tuples": True},
        {"grader": "set", "normalize": "date"},
        {"grader": "records", "fields": {"at": {"grader": "exact", "tuples": True}}},
    ]


def test_an_input_that_the_outputs_repeat_is_no_id(repo):
    rows = [{"sentence": f"a film {n}", "label": n % 2} for n in range(4)]
    repo.rows("cases.jsonl", rows)
    repo.rows("out.jsonl", rows)
    repo.gate("init", "cases.jsonl", "--outputs", "out.jsonl").expect(0, "100.0% right")


def test_an_index_and_a_second_input_are_no_fields(repo):
    row = {"premise": "Two dogs run across a wide field", "hypothesis": "Some animals are outside"}
    repo.rows("cases.jsonl", [{"idx": n, **row, "label": n % 2} for n in range(4)])
    repo.gate("init", "cases.jsonl").expect(0, "hypothesis: Left out, since it looks like an input")
    assert list(yaml.safe_load(repo.read("thresholds.yaml"))["fields"]) == ["label"]
