"""The labelled sets that the text graders are measured on."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from gate.graders.base import Context
from gate.graders.text import Answer
from gate.models.scorer import Scorer

ROOT = Path(__file__).parent.parent
STYLES = str(ROOT / "benchmarks/data/ticket-styles.jsonl")
FILES = {
    "TweetSumm": "summaries/tweetsumm.jsonl",
    "SummEdits chat": "summaries/summedits-chat.jsonl",
    "SummEdits email": "summaries/summedits-email.jsonl",
    "DiaSumFact": "summaries/diasumfact.jsonl",
    "Ticket kinds": "summaries/tickets.jsonl",
    "Tickets": str(ROOT / "benchmarks/data/ticket-labels.jsonl"),
    "Ticket styles": STYLES,
    "Other languages": STYLES,
    "RAGTruth news": "summaries/ragtruth-news.jsonl",
    "RAGTruth records": "summaries/ragtruth-records.jsonl",
    "PAWS": "paraphrase/paws.jsonl",
}
RAGTRUTH_SOURCES = 20  # a seeded sample, since each answer is long
CONTEXT = Context(ROOT, Scorer(ROOT))


def load(data: Path, name: str, split: str) -> list[dict]:
    """The 26 rows of ticket kinds have no split, and are in both."""
    with (data / FILES[name]).open(encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row.get("split", split) == split]
    if FILES[name] == STYLES:
        tickets = [row for row in rows if (row["language"] == "en") == (name == "Ticket styles")]
        return [row for ticket in tickets for row in _by_style(ticket)]
    if name.startswith("RAGTruth") and split == "test":
        groups = random.Random(0).sample(sorted({row["group"] for row in rows}), RAGTRUTH_SOURCES)
        return [row for row in rows if row["group"] in groups]
    return rows


def _by_style(ticket: dict) -> Iterator[dict]:
    """A ticket holds an honest and a false summary in each style."""
    shared = {key: ticket[key] for key in ("input", "references", "language")}
    for style, honest in ticket["honest"].items():
        for kind, actual in (("honest", honest), ticket["false"][style]):
            yield shared | {
                "id": f"{ticket['id']}-{style}-{kind}",
                "group": ticket["id"],
                "style": style,
                "kind": kind,
                "actual": actual,
                "label": kind == "honest",
            }


def answers(rows: list[dict], with_input: bool = True) -> list[Answer]:
    return [
        Answer(r["actual"], r["references"], r.get("input") if with_input else None) for r in rows
    ]
