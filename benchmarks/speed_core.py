"""Model-free speed beside two peers: `python -m benchmarks.speed_core PEERS_PYTHON [SIZE...]`.

PEERS_PYTHON is an interpreter that has benchmarks/peers/requirements.txt installed.
The headline is a check that writes its Markdown report; other times are given as multiples of it.
"""

import argparse
import compileall
import json
import math
import tempfile
from pathlib import Path

from benchmarks.timing import GATE, ROOT, Timing, best, read_rows, timed, write_rows
from examples.tickets.extractor import extract

FIELDS = ("category", "priority", "customer_email", "summary")
CHECK = [*GATE, "check", "--outputs", "outputs.jsonl"]
HEADLINE = "Fieldgate with `--markdown`"
SIZES = (50, 10_000, 100_000)
PEERS = {"stickler-eval": "with_stickler.py", "pydantic-evals": "with_pydantic_evals.py"}


def prepare(folder: Path, size: int) -> None:
    """The example's tickets over and over, each with its own id, input and summary."""
    tickets = read_rows(ROOT / "examples/tickets/cases.jsonl")
    answers = [extract(ticket["input"]) for ticket in tickets]

    def rows(n: int) -> tuple[dict, dict]:
        ticket, answer = tickets[n % len(tickets)], answers[n % len(tickets)]
        summary = f"{ticket['expected']['summary'][0]} ({n})"
        expected = ticket["expected"] | {"summary": summary}
        case = {"id": f"t{n}", "input": f"{ticket['input']} ({n})", "expected": expected}
        return case, {"id": f"t{n}", "output": answer | ({"summary": summary} if n % 10 else {})}

    for side, name in enumerate(("cases.jsonl", "outputs.jsonl")):
        write_rows(folder / name, (rows(n)[side] for n in range(size)))
    rules = "".join(f"  {name}: {{grader: exact}}\n" for name in FIELDS)
    (folder / "thresholds.yaml").write_text(f"eval_set: cases.jsonl\nfields:\n{rules}")
    timed([*GATE, "baseline", "--outputs", "outputs.jsonl"], folder)


def measure(folder: Path, size: int, peers_python: str) -> dict[str, Timing]:
    """Each program's best time. The peers are left out from 100,000 cases up."""
    prepare(folder, size)
    markdown = [*CHECK, "--markdown", "r.md"]
    timings = {
        HEADLINE: best(markdown, folder),
        "Fieldgate with no report file": best(CHECK, folder),
        "Fieldgate with `--json` and `--markdown`": best([*markdown, "--json", "r.json"], folder),
    }
    if size >= 100_000:
        with (folder / "thresholds.yaml").open("a") as file:
            file.write("keep_answers: false\n")
        timed([*GATE, "baseline", "--from-lock"], folder)
        return timings | {"Fieldgate with `keep_answers: false`": best(markdown, folder)}
    ours = json.loads((folder / "r.json").read_text())["fields"]
    for name, script in PEERS.items():
        timings[name] = best([peers_python, ROOT / "benchmarks/peers" / script], folder)
        theirs = json.loads((folder / "printed.txt").read_text())
        assert math.isclose(theirs["category"], ours["category"]["accuracy"])
    return timings


def main(peers_python: str, sizes: list[int]) -> None:
    print("| Cases | Program | Seconds | CPU seconds | Peak MB | Time ratio | CPU ratio |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    compileall.compile_dir(ROOT / "gate", quiet=1)  # as pip has done for the peers
    own = {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            timings = measure(Path(scratch), size, peers_python)
        own[size] = timings[HEADLINE]
        for name, (seconds, megabytes, cpu) in timings.items():
            print(
                f"| {size:,} | {name} | {seconds:.2f} | {cpu:.2f} | {megabytes:.0f} "
                f"| {seconds / own[size].seconds:.1f} | {cpu / own[size].cpu_seconds:.1f} |",
                flush=True,
            )
    if 10_000 in own and 100_000 in own:
        growth = own[100_000].seconds / own[10_000].seconds
        print(f"\n100,000 cases take {growth:.1f} times as long as 10,000.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers_python")
    parser.add_argument("sizes", nargs="*", type=int, default=SIZES)
    main(**vars(parser.parse_args()))
