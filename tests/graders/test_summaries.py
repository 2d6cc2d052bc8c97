"""`semantic` and `faithfulness`, on the real models."""

import json
from pathlib import Path

import pytest
from samples import HONEST, REFERENCES, TICKET

from gate.graders.base import Context
from gate.graders.registry import parse_grader
from gate.graders.text import Answer
from gate.models import names
from gate.models.scorer import Scorer

SEMANTIC = {"grader": "semantic"}
FAITHFULNESS = {"grader": "faithfulness"}
LINES = Path(__file__).with_name("summary_faults.jsonl").read_text(encoding="utf-8").splitlines()
ROWS = {row["kind"] + row["id"]: row for row in map(json.loads, LINES)}
FOREIGN = [row for kind, row in ROWS.items() if kind.startswith("other language")]
ENGLISH = [row for row in ROWS.values() if row["id"] != "f17"]


def grade(repo, rule, answers, source=TICKET):
    return repo.grade(rule, *((REFERENCES, a) for a in answers), inputs=[source] * len(answers))


def misgraded(repo, rule, rows):
    pairs = [(row["references"], row["actual"]) for row in rows]
    passes = repo.passes(rule, *pairs, inputs=[row["input"] for row in rows])
    return [row["kind"] for row, ok in zip(rows, passes, strict=True) if ok != row["label"]]


@pytest.mark.models
def test_each_kind_that_is_easy_to_misgrade(repo):
    # In one test, so that the second grader finds most of its scores in the cache.
    for rule in (SEMANTIC, FAITHFULNESS):
        assert misgraded(repo, rule, ENGLISH) == []


@pytest.mark.models
def test_other_languages(repo):
    false = "Die Waschmaschine pumpt wieder ab, und der Kunde möchte keinen Techniker."
    rows = [*FOREIGN, FOREIGN[-1] | {"actual": false, "label": False}]
    for rule in (SEMANTIC, FAITHFULNESS):
        assert misgraded(repo, rule | {"multilingual": True}, rows) == []


def test_multilingual_changes_only_the_models_that_were_not_named():
    grader = parse_grader(SEMANTIC | {"multilingual": "yes", "quick_model": "own/model"})
    assert {model.name for model in grader.models()} == {
        "own/model", names.MULTILINGUAL_EMBEDDER, names.LARGE_ENTAILER,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("written", "cases_need_it", "quick", "embedder"),
    [
        ({}, False, names.ENTAILER, names.EMBEDDER),
        ({}, True, names.MULTILINGUAL_ENTAILER, names.MULTILINGUAL_EMBEDDER),
        ({"multilingual": False}, True, names.ENTAILER, names.EMBEDDER),
        ({"quick_revision": "0" * 40}, True, names.ENTAILER, names.MULTILINGUAL_EMBEDDER),
    ],
)
def test_multilingual_is_chosen_if_unset(tmp_path, written, cases_need_it, quick, embedder):
    context = Context(tmp_path, Scorer(tmp_path), lambda: cases_need_it)
    grader = parse_grader(SEMANTIC | written).pinned(context)
    assert grader.multilingual is written.get("multilingual", cases_need_it)
    assert (grader.quick_model, grader.embedding_model) == (quick, embedder)


@pytest.mark.models
def test_each_failure_has_a_kind_a_clause_and_the_nearest_sentence(repo):
    wrong = {
        "The cushion is torn. It was ordered in April.": ("invention", "It was ordered in April."),
        "The armchair came with a torn cushion. The driver was rude.": (
            "contradiction", "The driver was rude.",
        ),
        "The driver was friendly.": ("omission", REFERENCES),
        "armchair, torn, cushion, replacement, order": ("omission", REFERENCES),
        TICKET: ("omission", REFERENCES),
        "...": ("omission", REFERENCES),
    }  # fmt: skip
    grades = grade(repo, SEMANTIC, [*HONEST, *wrong])
    assert [each["passed"] for each in grades] == [True] * len(HONEST) + [False] * len(wrong)
    assert not any(each.get("fault") for each in grades[: len(HONEST)])
    for each, (kind, clause) in zip(grades[len(HONEST) :], wrong.values(), strict=True):
        fault = each["fault"]
        assert fault["kind"] == kind
        assert fault["clause"] in (clause if kind == "omission" else [clause])
        assert fault["nearest"] and fault["nearest"] in TICKET
        assert each["reason"].startswith(kind) and fault["clause"] in each["reason"]
    assert grades[len(HONEST) + 1]["fault"]["nearest"] == "The driver was friendly."


@pytest.mark.models
def test_without_a_textual_input_the_references_decide(repo):
    denial = "The cushion came torn and the customer does not want a new cushion."
    pairs = [(REFERENCES, each) for each in (HONEST[0], denial, "The driver was friendly.")]
    inputs = [None] * 3 + [{"scan": "0042.png"}] * 3
    assert repo.passes(SEMANTIC, *pairs, *pairs, inputs=inputs) == [True, False, False] * 2


@pytest.mark.models
def test_a_false_aside_does_not_hide_in_a_true_sentence(repo):
    start = "The armchair came with a torn cushion, {}, and the customer wants a new cushion sent."
    answers = [start.format(f"which {each}") for each in ("spoiled a birthday party", "cost €290")]
    false, true = grade(repo, SEMANTIC, answers)
    assert (false["passed"], true["passed"]) == (False, True)
    assert "birthday" in false["fault"]["clause"]


@pytest.mark.models
def test_a_record_is_read_as_statements(repo):
    record = {"name": "Osteria Lume", "amenities": {"OutdoorSeating": True, "Parking": False}}
    answers = ["Here is an overview:\nOsteria Lume has outdoor seating.", "It offers parking."]
    assert [each["passed"] for each in grade(repo, FAITHFULNESS, answers, record)] == [True, False]


@pytest.mark.models
def test_a_long_answer_passes_unless_one_clause_is_false(repo):
    honest = (
        "The customer ordered an armchair. It is blue. It was ordered on 4 March. It cost €290. "
        "It came on Tuesday. Its cushion was torn. The customer wants a new cushion."
    )
    answers = [honest, f"{honest} A neighbour's dog chewed through the packaging."]
    grades = grade(repo, FAITHFULNESS, answers)
    assert [each["passed"] for each in grades] == [True, False]
    assert "dog" in grades[1]["fault"]["clause"]


@pytest.mark.models
def test_the_end_of_a_long_input_is_found_even_if_no_word_matches(repo):
    filler = " ".join(f"Note {n}: the weekly meeting went as planned." for n in range(30))
    answers = ["Someone stole a bicycle.", "The cushion is green."]
    grades = grade(repo, FAITHFULNESS, answers, f"{filler} {TICKET} Also, a thief took my bike.")
    assert [each["passed"] for each in grades] == [True, False]


def test_faithfulness_without_an_input_is_an_error(repo):
    repo.simple(1, **FAITHFULNESS, min=0)
    repo.edit("cases.jsonl", "in 0", "")
    repo.check().expect(2, "needs the case's input")


@pytest.mark.models
def test_what_is_clear_never_loads_the_large_model(repo):
    grader = parse_grader(SEMANTIC | {"model": "no-such/model", "revision": "0" * 40})
    texts = [
        HONEST[0],
        "The customer wants a full refund.",
        "Order 77130 came with a torn cushion.",
    ]
    answers = [Answer(text, REFERENCES, TICKET) for text in texts]
    grades = grader.grade_texts(answers, Context(repo.root, Scorer(repo.root)))
    assert [each.passed for each in grades] == [True, False, False]


@pytest.mark.models
def test_a_secret_in_a_false_clause_is_kept_nowhere(repo, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "Hunter2-0123456789")
    repo.write("system.py", "def f(_): return {'f': 'The key Hunter2-0123456789 is torn.'}")
    repo.config({"f": FAITHFULNESS | {"min": 0}}, system={"python": "system:f"})
    repo.rows("cases.jsonl", [{"id": "a", "input": TICKET, "expected": {"f": "x"}}])
    result = repo.check(outputs=()).expect(0).result
    assert result["cases"][0]["grades"]["f"]["fault"]["kind"] == "invention"
    assert "0123456789" not in json.dumps(result)
