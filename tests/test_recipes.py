"""Each recipe in the manual, as written: from `gate init` to a green check, then a red one."""

import re
import shlex

import pytest
import yaml
from harness import ROOT
from manual import blocks
from node import install_tsx

PAGE = (ROOT / "docs/recipes.md").read_text()
RECIPES = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_goes_green_then_red(repo, program, title):
    recipe = RECIPES[title]
    files = re.findall(r"(?ms)^`(\S+)`:\n\n```\w+\n(.*?)^```", recipe)
    for name, text in files:
        repo.write(name, text)
    last = files[-1][0]
    if last.endswith(".ts"):
        program("node")
        install_tsx(repo)
    init, baseline, check = (shlex.split(line)[1:] for line in blocks("sh", recipe)[0].splitlines())
    assert "To settle" not in repo.gate(*init).expect(0).text
    drafted, shown = map(yaml.safe_load, (repo.read("thresholds.yaml"), blocks("yaml", recipe)[0]))
    assert {key: drafted[key] for key in shown} == shown
    repo.gate(*baseline).expect(0, "100.0%")
    repo.gate(*check).expect(0)
    old, new, said = re.search(r"Change `(.*)` to `(.*)`, and .* with `(.*)`", recipe).groups()
    repo.edit(last, old, new)
    repo.gate(*check).expect(1, said)
