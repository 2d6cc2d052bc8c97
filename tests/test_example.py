import json
import subprocess
import sys

import pytest
from harness import ROOT


@pytest.mark.models
def test_the_example_passes_and_its_second_extractor_does_not(repo):
    config = ("--config", ROOT / "thresholds.yaml")
    fields = repo.check(*config, outputs=()).expect(0).result["fields"]
    assert list(fields) == ["category", "priority", "customer_email", "summary"]
    assert not any(field["change"] or field["newly_failing"] for field in fields.values())

    command = [sys.executable, "-m", "examples.tickets.record", "extractor_v2"]
    repo.write("out.jsonl", subprocess.check_output(command, cwd=ROOT))
    summary = repo.check(*config).expect(1, "FAIL: priority regressed").summary
    shown = summary[: summary.index("\n**Next:**")]
    assert "".join(f"> {line}".rstrip() + "\n" for line in shown.splitlines()) in (
        (ROOT / "README.md").read_text()
    )


def test_each_ticket_has_tags_and_three_summaries():
    rows = (ROOT / "examples/tickets/cases.jsonl").read_text().splitlines()
    assert len(rows) >= 60
    assert all(c["tags"] and len(set(c["expected"]["summary"])) == 3 for c in map(json.loads, rows))
