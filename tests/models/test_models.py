import copy
import difflib
import inspect
import json
import shutil

import pytest
from harness import ROOT

from gate.models.loading import load_engine
from gate.models.names import EMBEDDER, ENTAILER, REVISIONS, Model
from gate.models.store import TOKENIZER, fetch, metadata_of

pytestmark = pytest.mark.models

REFERENCES = ["The app crashes on export.", "The customer was charged twice and wants a refund."]


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A folder with the default embedder's tokenizer, and one narrow layer of random weights."""
    import torch
    from transformers import BertConfig, BertModel

    model, folder = Model(EMBEDDER, REVISIONS[EMBEDDER]), tmp_path_factory.mktemp("tiny")
    published = fetch(model, folder, metadata_of(model).files)
    for name in (TOKENIZER, "tokenizer_config.json"):
        shutil.copyfile(published / name, folder / name)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    BertModel(BertConfig(num_hidden_layers=1, **sizes)).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("grader", ["embedding", "paraphrase"])
def test_the_best_reference_counts(repo, grader):
    answers = ["Customer was charged two times and wants a refund.", "Login fails on iOS.", 7]
    grades = repo.grade({"grader": grader}, *((REFERENCES, answer) for answer in answers))
    assert [grade["passed"] for grade in grades] == [True, False, False]
    assert "below" in grades[1]["reason"]


@pytest.mark.parametrize("grader", ["embedding", "paraphrase"])
def test_text_past_the_window_still_counts(repo, grader):
    rows = (ROOT / "examples/tickets/cases.jsonl").read_text().splitlines()
    tickets = [json.loads(row)["input"] for row in rows]
    start, ending = " ".join(tickets[:8]), " ".join(tickets[8:20])
    elsewhere = inspect.getdoc(difflib.SequenceMatcher)
    reference = f"{start}{ending}\nThe parcel arrived late."
    pairs = [
        (reference, f"{start}{ending}\nThe package came late."),
        (reference, start + elsewhere),
    ]
    assert repo.passes({"grader": grader}, *pairs) == [True, False]


@pytest.mark.parametrize(("name", "kind"), [(EMBEDDER, "embedder"), (ENTAILER, "cross-encoder")])
def test_long_text_is_split_whole_and_each_row_runs_once(tmp_path, name, kind):
    model = Model(name, REVISIONS[name])
    engine = copy.copy(load_engine(model, kind, tmp_path))
    text = "Naïve 客户 🙂 words" * 400 + "x" * 3000
    rows = engine.fit((text,), engine.window)
    assert "".join(part for (part,) in rows) == text
    assert max(engine.length(part) for (part,) in rows) <= engine.window
    seen = []
    engine.forward = lambda batch: seen.extend(batch) or batch
    engine.run([("a",), ("b",), ("a",)])
    assert sorted(seen) == [("a",), ("b",)]


def test_a_process_loads_a_model_once(tmp_path):
    model = Model(EMBEDDER, REVISIONS[EMBEDDER])
    assert load_engine(model, "embedder", tmp_path) is load_engine(model, "embedder", ROOT)


def test_a_model_without_its_tokenizer_is_an_error(repo, tiny_model):
    shutil.copytree(tiny_model, "half", ignore=shutil.ignore_patterns(TOKENIZER))
    repo.simple(grader="embedding", model="half", wrong=[1], min=0)
    repo.check().expect(2, "cannot load the model half", "tokenizer")


def test_a_model_in_a_folder_is_pinned_by_its_content(repo, tiny_model):
    shutil.copytree(tiny_model, "own-model")
    repo.simple(grader="embedding", model="own-model", wrong=[1], threshold=0.99)
    repo.baseline().expect(0, "90.0%")
    repo.check().expect(0)
    repo.write("own-model/README.md", "changed")
    repo.check().expect(2, "revision was", "gate baseline")


def test_any_other_model_is_exported_and_then_needs_no_torch(repo, tmp_path, tiny_model):
    shutil.copytree(tiny_model, "own-model")
    rule = {"grader": "embedding", "model": "own-model"}
    pair = ("The bill was paid twice.", "It was paid two times.")
    (reference,) = repo.grade(rule, pair)
    repo.gate("compile").expect(0, "of the reference")
    repo.gate("compile").expect(0, "already compiled")

    (scores := tmp_path / "cache/scores-1.sqlite").unlink()
    run = repo.spawn("check", "--outputs", "out.jsonl", python=["-X", "importtime"]).expect(0)
    imported = {line.rpartition("|")[2].strip() for line in run.text.splitlines()}
    assert imported & {"torch", "onnxruntime"} == {"onnxruntime"}
    assert repo.grade(rule, pair)[0]["score"] == pytest.approx(reference["score"], abs=1e-4)

    scores.unlink()
    (weights,) = tmp_path.glob("cache/compiled/*/weights")
    weights.write_bytes(bytes(weights.stat().st_size))
    repo.check().expect(0, "run `gate compile` again")


@pytest.mark.parametrize(
    ("grader", "model", "said"),
    [
        ("embedding", "./nowhere", "neither a folder"),
        ("embedding", "empty", "cannot load the model empty"),
        ("paraphrase", EMBEDDER, "not a cross-encoder"),
    ],
)
def test_a_model_that_cannot_be_loaded_is_an_error(repo, grader, model, said):
    repo.write("empty/config.json", "{}")
    repo.simple(grader=grader, model=model, wrong=[1], baseline=0)
    repo.check().expect(2, said)
