"""`semantic` on 200 tickets: `python -m benchmarks.speed_semantic`."""

import tempfile
from pathlib import Path

from benchmarks.timing import GATE, ROOT, read_rows, timed, write_rows
from examples.tickets.extractor import extract

CHECK = [*GATE, "check", "--outputs", "outputs.jsonl", "--json", "r.json"]


def prepare(folder: Path) -> None:
    """The example's 60 tickets and 140 labelled answers, numbered so that no input repeats."""
    examples = read_rows(ROOT / "examples/tickets/cases.jsonl")
    labelled = read_rows(ROOT / "benchmarks/data/ticket-labels.jsonl")[:140]
    rows = [
        (t["input"], t["expected"]["summary"], extract(t["input"])["summary"]) for t in examples
    ]
    rows += [(row["input"], row["references"], row["actual"]) for row in labelled]
    cases, outputs = [], []
    for n, (ticket, references, answer) in enumerate(rows):
        cases.append(
            {"id": n, "input": f"{ticket} (ticket {n})", "expected": {"summary": references}}
        )
        outputs.append({"id": n, "output": {"summary": answer}})
    write_rows(folder / "cases.jsonl", cases)
    write_rows(folder / "outputs.jsonl", outputs)
    rule = "{grader: semantic, min: 0}"
    (folder / "thresholds.yaml").write_text(f"eval_set: cases.jsonl\nfields:\n  summary: {rule}\n")


def main(folder: Path, store: Path) -> None:
    prepare(folder)
    timed([*GATE, "compile"], folder, FIELDGATE_CACHE=str(store))
    (store / "scores-1.sqlite").unlink(missing_ok=True)
    print("| Run | Seconds | Peak MB |\n|---|--:|--:|")
    for title in ("empty cache", "unchanged outputs"):
        seconds, megabytes, _ = timed(CHECK, folder, FIELDGATE_CACHE=str(store))
        print(f"| {title} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as cache:
        main(Path(project), Path(cache))
