"""Per-field accuracy of outputs.jsonl against cases.jsonl, with stickler-eval."""

import json
from collections import Counter
from pathlib import Path

from stickler import ComparableField, ExactComparator, StructuredModel


class Ticket(StructuredModel):
    category: str = ComparableField(comparator=ExactComparator())
    priority: str = ComparableField(comparator=ExactComparator())
    customer_email: str | None = ComparableField(comparator=ExactComparator())
    summary: str = ComparableField(comparator=ExactComparator())


cases, outputs = (
    [json.loads(line) for line in Path(name).read_text().splitlines()]
    for name in ("cases.jsonl", "outputs.jsonl")
)
answers = {row["id"]: row["output"] for row in outputs}
right = Counter()
for case in cases:
    compared = Ticket(**case["expected"]).compare_with(Ticket(**answers[case["id"]]))
    right.update(compared["field_scores"])
print(json.dumps({name: total / len(cases) for name, total in right.items()}))
