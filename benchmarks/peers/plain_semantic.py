"""The signals of `semantic`, computed with sentence-transformers at its defaults.

Every answer is scored against its input and every reference, with no early exit. Only the text
rules and the final weighing are Fieldgate's, so that the grades can be compared.
"""

import json
from pathlib import Path

from sentence_transformers import CrossEncoder, SentenceTransformer

from gate.graders.base import Context
from gate.graders.semantic import Semantic
from gate.graders.textual import Answer
from gate.models.names import REVISIONS, Entailment
from gate.text.claims import Source, sentences
from gate.text.overlap import rouge

grader = Semantic(grader="semantic")
lines = zip(
    *(Path(n).read_text().splitlines() for n in ("cases.jsonl", "outputs.jsonl")), strict=True
)
answers = [
    Answer(output["output"]["summary"], case["expected"]["summary"], case["input"])
    for case, output in (map(json.loads, pair) for pair in lines)
]

texts, pairs = [], []
for text, references, ticket in answers:
    source = Source(ticket)
    texts += [text, source.passage(text), *references]
    for claim in sentences(text):
        twin = max((rouge(claim, s, "L"), s) for each in references for s in sentences(each))[1]
        pairs += [(source.evidence(claim), claim), (text, twin), *((r, claim) for r in references)]

embedder = SentenceTransformer(grader.embedding_model, revision=REVISIONS[grader.embedding_model])
vectors = dict(zip(texts, embedder.encode(texts, normalize_embeddings=True), strict=True))
entailer = CrossEncoder(
    grader.model, revision=REVISIONS[grader.model], model_kwargs={"dtype": "float32"}
)
columns = [entailer.config.label2id[label] for label in ("entailment", "contradiction")]
chances = entailer.predict(pairs, apply_softmax=True)[:, columns].tolist()


class Computed:
    def cosine(self, model, wanted):
        return [float(vectors[first] @ vectors[second]) for first, second in wanted]

    def entailment(self, model, wanted):
        return {pair: Entailment(*row) for pair, row in zip(pairs, chances, strict=True)}


grades = grader.grade_texts(answers, Context(Path(), Computed()))
print(json.dumps([[grade.passed, grade.score] for grade in grades]))
