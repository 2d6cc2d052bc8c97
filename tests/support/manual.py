"""The examples in the manual."""

import re
from textwrap import indent

import yaml
from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, text=None):
    fence = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return fence.findall(text or "".join(page.read_text() for page in PAGES))


def completed(block):
    rest = {"eval_set": "cases.jsonl", "fields": "{a: {grader: exact}}"}
    return block + "".join(f"{k}: {v}\n" for k, v in rest.items() if k not in yaml.safe_load(block))


CONFIGURATIONS = [completed(b) for b in blocks("yaml") if re.search("(?m)^(fields|system):", b)]


def workflows():
    """Every workflow shown. Jobs or steps that are shown alone go into the first whole one."""
    shown = blocks("yaml")
    whole = [block for block in shown if "\njobs:" in block]
    first = next(block for block in whole if "unlabeled" in block)
    above_jobs, above_steps = first.split("jobs:\n")[0], first.split("      - ")[0]
    jobs = [above_jobs + block for block in shown if block.startswith("jobs:")]
    steps = [above_steps + indent(block, " " * 6) for block in shown if block.startswith("- ")]
    return whole + jobs + steps
