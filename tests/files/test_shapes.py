"""Answers that are not flat objects: bare labels, lists and tool calls."""

import json

import pytest
from chat_server import completion, in_turn
from server import Server

from gate.core.cases import Place
from gate.core.values import MISSING
from gate.normalize.replies import answer_at, structured
from gate.normalize.tool_calls import tool_calls

GET = {"name": "get_order", "arguments": {"order": 7}}
OPENAI_CALL = {"type": "function", "function": {"name": "get_order", "arguments": '{"order": 7}'}}


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("card_arrival\n", "card_arrival"),
        ('"card_arrival"', "card_arrival"),
        ("`card_arrival`", "card_arrival"),
        ("```\ncard_arrival\n```", "card_arrival"),
        ('<think>Not "refund".</think>\n"card_arrival"', "card_arrival"),
        ("Not refund.</think>card_arrival", "card_arrival"),
        ("<|channel|>analysis<|message|>Hm<|channel|>final<|message|>refund<|return|>", "refund"),
        ("<think>card_arrival", ""),
        ('<think>Two.</think>["a", "b"]', ["a", "b"]),
        ("'a' or 'b'", "'a' or 'b'"),
        ("1.10", "1.10"),
        ("null", None),
    ],
)
def test_a_bare_reply_is_its_answer(reply, answer):
    assert answer_at(Place("."), structured(reply)) == answer


def write(repo, rule, labels, outputs):
    repo.config({"f": rule})
    repo.rows("cases.jsonl", [{"input": n, "id": n, "expected": x} for n, x in enumerate(labels)])
    repo.rows("out.jsonl", [{"id": n, "output": x} for n, x in enumerate(outputs)])


def test_a_classifier_needs_no_options_and_its_kept_answers_are_graded_again(repo):
    labels = ["refund", "12", 3, True, "other"]
    write(repo, {"grader": "exact"}, labels, ['"refund"', "12", "3", "true", "Other"])
    repo.baseline().expect(0, "80.0%")
    repo.edit("thresholds.yaml", "grader: exact", "grader: exact\n    normalize: text")
    repo.gate("baseline", "--regrade").expect(0, "100.0%")
    assert '"answers": ["Other"]' in repo.read("thresholds.lock")
    repo.check().expect(0)
    repo.edit("out.jsonl", "refund", "billing")
    repo.check().expect(1, "got billing, wanted refund")


@pytest.mark.parametrize(("source", "output"), [(".", "A"), ("a.b", {"a": {"b": "A"}})])
def test_grading_again_keeps_the_answers_as_they_were(repo, source, output):
    write(repo, {"grader": "exact", "from": source}, ["A"], [output])
    repo.baseline().expect(0, "100.0%")
    lock = repo.read("thresholds.lock")
    repo.gate("baseline", "--regrade").expect(0, "100.0%")
    assert repo.read("thresholds.lock") == lock


def test_a_documents_name_is_free_unless_the_labels_have_it(repo):
    rule, wrong = {"grader": "document", "min": 1}, {"f": {"n": 1}, "other": 2}
    write(repo, rule, [{"ff": 1}, {"n": [1, 2]}], [{"ff": 1}, {"n": [2, 1]}])
    assert not repo.check().expect(0).result["warnings"]
    write(repo, rule, [wrong | {"other": 1}], [wrong])
    repo.check().expect(0)
    repo.config({"whole": rule})
    repo.check().expect(1)


def test_a_tables_one_label_column_takes_bare_answers(repo):
    write(repo, {"grader": "exact"}, [], ["refund", {"f": "other"}])
    for column in ("f", "expected"):
        repo.write("cases.csv", f"id,input,{column}\n0,a,billing || refund\n1,b,other\n")
        repo.config({"f": {"grader": "exact", "min": 1}}, eval_set="cases.csv")
        repo.check().expect(0)


def test_labels_under_a_name_take_bare_answers_only_with_from(repo):
    write(repo, {"grader": "set", "min": 1}, [{"f": ["a", "b"]}], [["b", "a"]])
    repo.check().expect(1, "not a JSON object")
    repo.config({"f": {"grader": "set", "min": 1, "from": "."}})
    repo.check().expect(0)


@pytest.mark.parametrize(
    ("reply", "calls"),
    [
        ({"choices": [{"message": {"tool_calls": [OPENAI_CALL] * 2}}]}, [GET, GET]),
        ({"content": [{"type": "tool_use", "name": "get_order", "input": {"order": 7}}]}, [GET]),
        ({"type": "ai", "tool_calls": [{"name": "get_order", "args": {"order": 7}}]}, [GET]),
        (
            [
                {"role": "user", "content": "Where is 7?"},
                {"role": "assistant", "tool_calls": [OPENAI_CALL]},
                {"role": "tool", "name": "get_order", "content": "sent"},
            ],
            [GET],
        ),
        ([GET], [GET]),
        ({"role": "assistant", "content": "Hello", "tool_calls": None}, []),
        ("Hello", []),
        ({"order": 7}, MISSING),
    ],
)
def test_tool_calls_are_read_from_each_form(reply, calls):
    assert tool_calls(reply) == calls


def test_a_batchs_tool_calls_are_graded_by_name(repo):
    write(repo, {"grader": "records", "from": "tool_calls", "min": 1}, [[GET], []], [])
    messages = [{"tool_calls": [OPENAI_CALL]}, {"content": json.dumps({"say": "hello"})}]
    bodies = [{"choices": [{"message": message}]} for message in messages]
    repo.rows(
        "out.jsonl", [{"custom_id": n, "response": {"body": b}} for n, b in enumerate(bodies)]
    )
    repo.check().expect(0)
    repo.edit("out.jsonl", "get_order", "cancel_order")
    repo.check().expect(1)


def test_a_live_replys_parallel_calls_are_all_graded(repo):
    rule = {"grader": "records", "from": "tool_calls", "min": 1}
    write(repo, rule, [[GET, GET]], [])
    repo.write("prompt.md", "Help.")
    replies = [completion(None, "tool_calls", tool_calls=[OPENAI_CALL] * n) for n in (2, 1)]
    for status, reply in enumerate(replies):
        with Server(in_turn(reply)) as server:
            chat = {"base_url": server.url, "model": "m", "prompt": "prompt.md"}
            repo.config({"f": rule}, system={"chat": chat})
            repo.check(outputs=()).expect(status)


def test_named_tuples_and_objects_with_keys_are_graded_by_their_names(repo):
    repo.write(
        "app.py",
        """
        from collections import namedtuple

        class Prediction:
            def keys(self):
                return ["f"]

            def __getitem__(self, key):
                return namedtuple("Total", "amount")(5)

        def extract(text):
            return Prediction()
        """,
    )
    repo.rows("cases.jsonl", [{"input": "a", "expected": {"f": {"amount": 5}}}])
    repo.config({"f.amount": {"grader": "exact", "min": 1}}, system={"python": "app:extract"})
    repo.check(outputs=()).expect(0)
