"""The labelled sets that the text graders are measured on."""

import json
from pathlib import Path

from gate.graders.base import Context
from gate.graders.textual import Answer
from gate.models.scorer import Scorer

ROOT = Path(__file__).parent.parent
FILES = {
    "TweetSumm": "summaries/tweetsumm.jsonl",
    "SummEdits chat": "summaries/summedits-chat.jsonl",
    "SummEdits email": "summaries/summedits-email.jsonl",
    "DiaSumFact": "summaries/diasumfact.jsonl",
    "Ticket kinds": "summaries/tickets.jsonl",
    "Tickets": str(ROOT / "benchmarks/data/ticket-labels.jsonl"),
    "PAWS": "paraphrase/paws.jsonl",
}
CONTEXT = Context(ROOT, Scorer(ROOT))


def load(data: Path, name: str, split: str) -> list[dict]:
    """The 26 rows of ticket kinds have no split, and are in both."""
    with (data / FILES[name]).open(encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if row.get("split", split) == split]


def answers(rows: list[dict], with_input: bool = True) -> list[Answer]:
    return [
        Answer(r["actual"], r["references"], r.get("input") if with_input else None) for r in rows
    ]
