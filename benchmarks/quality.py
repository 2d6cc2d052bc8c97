"""How well the text graders agree with labels: `python -m benchmarks.quality DATA [SPLIT [TEXT]]`.

With TEXT, only the rows whose grader or set has that text in its name are measured.
Scores are cached as they arrive, so an interrupted run goes on where it stopped.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.labelled import CONTEXT, load
from gate.core.cases import Case
from gate.graders.apply import apply_checks
from gate.graders.base import Item
from gate.graders.registry import parse_grader
from gate.tuning.rates import resampled_means

RECIPE = [{"grader": "rouge", "threshold": 0.1}, {"grader": "embedding", "threshold": 0.85}]
HEADLINE = ["TweetSumm", "SummEdits chat", "SummEdits email"]
SUMMARIES = [*HEADLINE, "DiaSumFact", "Tickets"]
SIMILARITY = {"model": "cross-encoder/stsb-distilroberta-base", "threshold": 0.6}
TRUTH = ["DiaSumFact", "SummEdits chat", "SummEdits email"]
STYLES = ["terse", "plain", "detailed", "abstract"]
RAGTRUTH = ["RAGTruth news", "RAGTruth records"]
SEMANTIC = {"grader": "semantic"}
RULES = {
    "common recipe": (RECIPE, SUMMARIES),
    "`semantic`": ([SEMANTIC], [*HEADLINE, "Tickets", "Ticket styles"]),
    "`semantic`, multilingual": ([SEMANTIC | {"multilingual": True}], ["Other languages"]),
    "`semantic`, no input": ([SEMANTIC], [*HEADLINE, "Tickets"]),
    "`faithfulness`": ([{"grader": "faithfulness"}], [*TRUTH, *RAGTRUTH]),
    "`paraphrase`": ([{"grader": "paraphrase"}], ["PAWS", "TweetSumm"]),
    "`paraphrase`, STS model at 0.6": (
        [{"grader": "paraphrase", **SIMILARITY}],
        ["PAWS", "TweetSumm"],
    ),
}


def passes(checks: list[dict], rows: list[dict], with_input: bool) -> np.ndarray:
    graders = list(map(parse_grader, checks))
    cases = [Case(r["id"], r.get("input") if with_input else None, {}) for r in rows]
    items = [
        Item(row["references"] or ["unread by `faithfulness`"], row["actual"], case)
        for row, case in zip(rows, cases, strict=True)
    ]
    chunks = (items[start : start + 50] for start in range(0, len(items), 50))
    return np.array([g.passed for chunk in chunks for g in apply_checks(graders, chunk, CONTEXT)])


def main(data: Path, split: str = "test", only: str = "") -> None:
    by_style = []
    print(
        "| Grader | Set | Rows right | Balanced accuracy | 95% interval | Good kept | Bad caught |"
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    for title, (checks, names) in RULES.items():
        balanced = {}
        for name in (name for name in names if only in title or only in name):
            rows = load(data, name, split)
            labels = np.array([row["label"] for row in rows])
            right = passes(checks, rows, "no input" not in title) == labels
            kept, caught = 100 * right[labels].mean(), 100 * right[~labels].mean()
            groups = [row.get("group", row["id"]) for row in rows]
            low, high = 100 * np.quantile(resampled_means(right, labels, groups), [0.025, 0.975])
            balanced[name] = (kept + caught) / 2
            print(
                f"| {title} | {name} | {right.sum()}/{len(rows)} | {balanced[name]:.1f} "
                f"| {low:.0f} to {high:.0f} | {kept:.1f} | {caught:.1f} |",
                flush=True,
            )
            if "style" in rows[0]:
                styles = np.array([row["style"] for row in rows])
                rates = [100 * right[labels & (styles == style)].mean() for style in STYLES]
                by_style.append(" | ".join([title, name, *(f"{rate:.1f}" for rate in rates)]))
            if list(balanced) == HEADLINE:
                mean = np.mean([*balanced.values()])
                print(f"| {title} | **mean of these three** | | **{mean:.1f}** | | | |")
    print(f"\n| Grader | Good kept in | {' | '.join(STYLES)} |\n|---|---|--:|--:|--:|--:|")
    print("\n".join(f"| {row} |" for row in by_style))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
