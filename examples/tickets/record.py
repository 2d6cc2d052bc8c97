"""Print an extractor's outputs as JSON Lines: `python -m examples.tickets.record extractor_v2`.

Any script that prints such rows can feed `gate check --outputs`.
"""

import importlib
import json
import sys
from pathlib import Path

if __name__ == "__main__":
    extractor = importlib.import_module(f"examples.tickets.{sys.argv[1]}")
    with Path(__file__).with_name("cases.jsonl").open(encoding="utf-8") as rows:
        for case in map(json.loads, rows):
            print(json.dumps({"id": case["id"], "output": extractor.extract(case["input"])}))
