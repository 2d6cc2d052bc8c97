"""The gate's verdicts on reworded summaries: `python -m benchmarks.verdicts [SPLIT]`.

`gate baseline` records the honest summaries of "Ticket styles" in one style. `gate check` then
gets them in another, or with a sixth of them false. There is no judge.
"""

import contextlib
import io
import json
import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.labelled import STYLES
from benchmarks.timing import write_rows
from gate.commands.main import main as gate

DRAWS = 2  # of the summaries to falsify, for each pair of styles


def run(command: str, summaries: dict[str, str], *options: str) -> None:
    write_rows(Path("out.jsonl"), ({"id": i, "summary": text} for i, text in summaries.items()))
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        code = gate([command, "--outputs", "out.jsonl", *options])
    assert code in (0, 1), command


def status(summaries: dict[str, str]) -> str:
    run("check", summaries, "--json", "result.json")
    return json.loads(Path("result.json").read_bytes())["fields"]["summary"]["status"]


def statuses(
    tickets: list[dict], recorded: str, chance: random.Random
) -> Iterator[tuple[str, str]]:
    """Each change from the recorded style, with the field's status."""
    cases = (
        {"id": t["id"], "input": t["input"], "expected": {"summary": t["references"]}}
        for t in tickets
    )
    write_rows(Path("cases.jsonl"), cases)
    settings = {"eval_set": "cases.jsonl", "fields": {"summary": {"grader": "semantic"}}}
    Path("thresholds.yaml").write_text(json.dumps(settings))
    run("baseline", {t["id"]: t["honest"][recorded] for t in tickets})
    for style in tickets[0]["honest"]:
        honest = {t["id"]: t["honest"][style] for t in tickets}
        if style != recorded:
            yield "another style, all honest", status(honest)
        change = "the same style" if style == recorded else "another style"
        for _ in range(DRAWS):
            drawn = chance.sample(tickets, len(tickets) // 6)
            false = {t["id"]: t["false"][style][1] for t in drawn}
            yield f"{change}, a sixth false", status(honest | false)


def main(split: str = "test") -> None:
    rows = map(json.loads, Path(STYLES).read_text(encoding="utf-8").splitlines())
    tickets = [row for row in rows if (row["split"], row["language"]) == (split, "en")]
    chance, found = random.Random(0), defaultdict(Counter)
    for recorded in tickets[0]["honest"]:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            for change, each in statuses(tickets, recorded, chance):
                found[change][each if each in ("unsure", "regressed") else "passes"] += 1
    print("| Change | Trials | Passes | `unsure` | `regressed` |\n|---|--:|--:|--:|--:|")
    for change, counts in sorted(found.items()):
        cells = (counts[each] for each in ("passes", "unsure", "regressed"))
        print(f"| {change} | {counts.total()} | {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
