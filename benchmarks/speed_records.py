"""The `records` grader beside stickler-eval: `python -m benchmarks.speed_records PEERS_PYTHON`.

PEERS_PYTHON is an interpreter that has benchmarks/peers/requirements.txt installed.
Without it, this times `document` beside `records`.
"""

import compileall
import json
import math
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import GATE, ROOT, best, timed, write_rows

CHECK = [*GATE, "check", "--outputs", "outputs.jsonl"]
INVOICES = 100
THRESHOLDS = """\
eval_set: cases.jsonl
fields:
  lines:
    grader: records
    fields:
      item: {grader: exact, normalize: text}
      quantity: {grader: exact}
      price: {grader: exact, normalize: number, abs_tolerance: 0.005}
"""
DOCUMENT = """\
eval_set: cases.jsonl
fields:
  lines:
    grader: document
    paths:
      price: {grader: exact, normalize: number, abs_tolerance: 0.005}
"""


def prepare(folder: Path, length: int, share_wrong: float, thresholds: str = THRESHOLDS) -> None:
    """No item or price occurs twice. Answers are shuffled, and a wrong line has one wrong value."""
    chance = random.Random(0)
    cents = iter(chance.sample(range(100, 10**7), INVOICES * length))

    def answer(line: dict) -> dict:
        name = chance.choice(list(line))
        return line | {name: line[name] * 2} if chance.random() < share_wrong else line

    cases, outputs = [], []
    for n in range(INVOICES):
        lines = [
            {
                "item": f"Part {n}-{k}",
                "quantity": chance.randint(1, 500),
                "price": next(cents) / 100,
            }
            for k in range(length)
        ]
        cases.append({"id": n, "input": f"Invoice {n}", "expected": {"lines": lines}})
        outputs.append({"id": n, "output": {"lines": chance.sample([*map(answer, lines)], length)}})
    write_rows(folder / "cases.jsonl", cases)
    write_rows(folder / "outputs.jsonl", outputs)
    (folder / "thresholds.yaml").write_text(thresholds)
    timed([*GATE, "baseline", "--outputs", "outputs.jsonl"], folder)


def time_documents() -> None:
    compileall.compile_dir(ROOT / "gate", quiet=1)
    print("| Lines | Wrong | `records`, CPU seconds | `document`, CPU seconds | Ratio |")
    print("|--:|--:|--:|--:|--:|")
    for length, share_wrong in ((20, 0.1), (200, 0.1), (20, 1), (200, 1)):
        times = []
        for thresholds in (THRESHOLDS, DOCUMENT):
            with tempfile.TemporaryDirectory() as scratch:
                prepare(folder := Path(scratch), length, share_wrong, thresholds)
                times.append(best(CHECK, folder).cpu_seconds)
        records, document = times
        print(
            f"| {length} | {share_wrong:.0%} | {records:.2f} | {document:.2f} "
            f"| {document / records:.1f} |",
            flush=True,
        )


def time_peer(peers_python: str) -> None:
    compileall.compile_dir(ROOT / "gate", quiet=1)  # as pip has done for the peer
    rows = []
    for length, share_wrong in ((20, 0.1), (200, 0.1), (200, 1)):
        with tempfile.TemporaryDirectory() as scratch:
            prepare(folder := Path(scratch), length, share_wrong)
            rows.append((length, share_wrong, "Fieldgate", best(CHECK, folder)))
            if length == 20:
                peer = [peers_python, ROOT / "benchmarks/peers/with_stickler_records.py"]
                rows.append((length, share_wrong, "stickler-eval", best(peer, folder)))
                theirs = float((folder / "printed.txt").read_text())
                timed([*CHECK, "--json", "r.json"], folder)
                ours = json.loads((folder / "r.json").read_text())["fields"]["lines"]["accuracy"]
                assert math.isclose(theirs, ours), (theirs, ours)
    print("| Lines | Wrong | Program | Seconds | CPU seconds | Peak MB | Time ratio | CPU ratio |")
    print("|--:|--:|---|--:|--:|--:|--:|--:|")
    first = rows[0][-1]
    for length, share_wrong, name, (seconds, megabytes, cpu) in rows:
        print(
            f"| {length} | {share_wrong:.0%} | {name} | {seconds:.2f} | {cpu:.2f} "
            f"| {megabytes:.0f} | {seconds / first.seconds:.1f} | {cpu / first.cpu_seconds:.1f} |"
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        time_peer(sys.argv[1])
    else:
        time_documents()
