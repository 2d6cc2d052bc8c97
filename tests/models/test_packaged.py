"""The graphs in the package, held to sentence-transformers."""

import gzip
import json
import random
import subprocess
import sys

import numpy as np
import pytest

from gate.models.compiled import TOLERANCE, WEIGHTS_PLACEHOLDER, load_packaged
from gate.models.loading import load_engine
from gate.models.names import DEFAULTS, EMBEDDER, ENTAILER, PACKAGED
from gate.models.reference import engine_of, load_module
from gate.models.store import packaged_file

pytestmark = pytest.mark.models

TEXTS = [
    "I was charged twice for order 58213, please refund one.",
    "",
    "  Größe: 客户 🙂\n€29,00 [SEP] [MASK] <s> <mask> <b>ÀB</b> ",
    "\u00a0ﬁ ½ Ａ① e\u0301 İß\u200b\u200d\u202e\ufeff\x00\x1f\t\r\n👩‍👩‍👧 한국어 مرحبا हिन्दी\u3000",
]
# A run of one sign can be cut in several ways that score the same.
RUNS = [f"a {sign * count} b" for sign in "0.!-_=*ahz9" for count in range(2, 40)]
WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
from gate.commands.main import main
sys.exit(main(sys.argv[1:]))
"""


def odd_texts():
    draw = random.Random(0)
    signs = [*map(chr, range(0x3100)), *"".join(TEXTS) * 50]
    return ["".join(draw.choices(signs, k=size)) for size in [*range(100), 20_000]]


@pytest.mark.parametrize("model", PACKAGED, ids=lambda model: model.name)
def test_a_graph_gives_the_references_tokens_and_outputs(tmp_path, model):
    kind = PACKAGED[model]
    module = load_module(model, kind, tmp_path)
    reference = engine_of(module, model, kind)
    # Other tests share the default models. The rest need not stay in memory.
    is_shared = model in DEFAULTS
    engine = load_engine(model, kind, tmp_path) if is_shared else load_packaged(model, tmp_path)
    assert (engine.window, engine.labels) == (reference.window, reference.labels)

    def row(text):
        return (text,) if kind == "embedder" else (text, "The customer wants a refund.")

    for text in [*TEXTS, *RUNS, *odd_texts()]:
        assert engine.tokenizer.encode(*row(text)).ids == module.tokenizer(*row(text)).input_ids

    # The entailment graphs come from one function, so one is run at its whole window. The others
    # run just past 128 tokens, where distances between tokens start to share buckets.
    tokens = engine.window - 10 if kind == "embedder" or model.name == ENTAILER else 150
    long = " ".join([TEXTS[0]] * (tokens // engine.length(TEXTS[0])))
    for batch in ([row(text) for text in TEXTS], [row(long)]):
        assert np.abs(engine.forward(batch) - reference.forward(batch)).max() < TOLERANCE


@pytest.mark.parametrize("model", PACKAGED, ids=lambda model: model.name)
def test_a_graph_is_small_and_names_no_file(model):
    import onnx

    data = gzip.decompress(packaged_file(model, "onnx.gz").read_bytes())
    assert len(data) < 200_000
    weights = [each for each in onnx.load_from_string(data).graph.initializer if each.external_data]
    assert {each.external_data[0].value for each in weights} == {WEIGHTS_PLACEHOLDER}


def without(modules, *words):
    command = [sys.executable, "-I", "-c", WITHOUT, modules, *words]
    return subprocess.run(command, capture_output=True, text=True)


def test_default_models_need_no_torch(repo, monkeypatch):
    monkeypatch.setenv("FIELDGATE_CACHE", "off")
    checks = [
        {"grader": "embedding", "model": EMBEDDER},
        {"grader": "paraphrase", "model": ENTAILER},
    ]
    answers = ("The bill was paid two times.", "It rains.")
    repo.grade({"checks": checks}, *(("The bill was paid twice.", answer) for answer in answers))
    heavy = "torch transformers sentence_transformers onnx safetensors"
    done = without(heavy, "check", "--outputs", "out.jsonl", "--json", "light.json")
    assert done.returncode == 0, done.stderr
    cases = json.loads(repo.read("light.json"))["cases"]
    assert [case["grades"]["f"]["passed"] for case in cases] == [True, False]
    assert without(heavy, "compile").stdout.count("ready") == 2


def test_a_missing_runtime_names_the_light_extra(repo):
    repo.simple(grader="embedding", wrong=[1], min=0)
    done = without("onnxruntime", "check", "--outputs", "out.jsonl")
    assert done.returncode == 2
    assert "fieldgate[compiled]" in done.stdout + done.stderr
