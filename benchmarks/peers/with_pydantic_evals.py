"""Per-field accuracy of outputs.jsonl against cases.jsonl, with pydantic-evals."""

import json
from collections import Counter
from pathlib import Path

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext


class EachField(Evaluator):
    async def evaluate(self, ctx: EvaluatorContext) -> dict[str, bool]:
        return {name: ctx.output[name] == value for name, value in ctx.expected_output.items()}


async def recorded(case_id: str) -> dict:
    return answers[case_id]


def rows(name: str) -> list[dict]:
    return list(map(json.loads, Path(name).read_text().splitlines()))


answers = {row["id"]: row["output"] for row in rows("outputs.jsonl")}
cases = [
    Case(name=r["id"], inputs=r["id"], expected_output=r["expected"]) for r in rows("cases.jsonl")
]
dataset = Dataset(name="tickets", cases=cases, evaluators=[EachField()])
right = Counter()
for case in dataset.evaluate_sync(recorded, progress=False).cases:
    right.update({name: result.value for name, result in case.assertions.items()})
print(json.dumps({name: total / len(cases) for name, total in right.items()}))
