"""The manual's examples are checked against the product."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from harness import ROOT
from manual import CONFIGURATIONS, PAGES, blocks, workflows

from gate.commands.main import _parser
from gate.config.load import parse_thresholds
from gate.starter.draft import draft_workflow

OWN = [path.read_text() for path in (ROOT / ".github/workflows").glob("*.yml")]
RECIPES = workflows()


def test_workflows_pass_actionlint(repo, program):
    for name in ("action.yml", "host/action.yml"):
        repo.write(name, (ROOT / name).read_bytes())
    repo.write("Dockerfile", "")
    subprocess.run(["git", "init", "-q"], check=True)
    for number, text in enumerate(OWN + RECIPES):
        # As a local action, its inputs and outputs are checked too.
        local = re.sub(r"uses: OWNER/fieldgate/?(\w*)@\S+", r"uses: ./\1", text)
        repo.write(f".github/workflows/{number}.yml", local)
    done = subprocess.run([program("actionlint")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_label_neither_cancels_nor_skips_a_gate():
    drafts = [draft_workflow("thresholds.yaml", "", outputs) for outputs in ([], ["out.jsonl"])]
    gates = [yaml.safe_load(text) for text in OWN + RECIPES + drafts if "unlabeled" in text]
    assert gates
    for gate in gates:
        # Whatever `cancel-in-progress` says, a run cancels the one that waits in its group.
        alone = "-${{ endsWith(github.event.action, 'labeled') && github.run_id || github.ref }}"
        assert "concurrency" not in gate or gate["concurrency"]["group"].endswith(alone)
        for job in gate["jobs"].values():
            assert job.get("if") == ("${{ always() }}" if "needs" in job else None)


def test_each_action_is_used_at_one_version():
    texts = [(ROOT / "host/action.yml").read_text(), draft_workflow("a", "", ["b"])]
    text = "".join([*texts, draft_workflow("a", "", []), *OWN, *blocks("yaml")])
    used = set(re.findall(r"uses: ([\w-]+/[\w-]+)\S*@(v\d+)", text))
    assert len(used) == len(dict(used)), sorted(used)


@pytest.mark.parametrize("text", CONFIGURATIONS, ids=range(len(CONFIGURATIONS)))
def test_configurations_load(text):
    assert parse_thresholds(text, Path("example.yaml"))[0].fields


def test_the_quick_start_goes_green_then_red(repo):
    page = (ROOT / "docs/quick-start.md").read_text()
    for name, language in (("cases.csv", "csv"), ("extractor.py", "python")):
        repo.write(name, blocks(language, page)[0])
    for line in "".join(blocks("sh", page)).splitlines():
        if line.startswith("gate "):
            repo.gate(*shlex.split(line, comments=True)[1:]).expect(0)
    repo.edit("extractor.py", "charged|", "")
    assert repo.gate("check").expect(1).text.startswith(blocks("text", page)[0])


def test_the_sample_rows_can_be_read(repo):
    cases, outputs, *others = blocks("json", (ROOT / "docs/files.md").read_text())
    labels = next(block for block in others if '"references"' in block)
    repo.write("cases.jsonl", cases)
    repo.write("out.jsonl", outputs)
    repo.write("labels.jsonl", labels)
    repo.config({"category": {"grader": "exact", "min": 1}})
    repo.check().expect(0)
    repo.gate("review", "--labels", "labels.jsonl").expect(0, "0/1")
    repo.write("cases.csv", blocks("csv", (ROOT / "docs/files.md").read_text())[0])
    repo.gate("init", "cases.csv", "--config", "table.yaml").expect(0, "set")


def test_commands_parse():
    text = re.sub(r"\$\{\{.*?\}\}", "1", "\n".join(blocks("sh") + blocks("yaml")))
    commands = re.findall(r"(?m)^(?:[ -]*run: )?gate ([^#>|\n]*)", text)
    assert commands
    for words in map(shlex.split, commands):
        assert _parser(words[0]).parse_args(words).run


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
