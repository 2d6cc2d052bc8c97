import subprocess
import sys
import zipfile

from harness import ROOT, Run

WITHOUT = """
import sys
sys.path.insert(0, "site")
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split(",")))
from gate.cli import main
assert "site" in main.__file__.split("/")
sys.exit(main.main())
"""


def test_the_wheel_runs_without_the_semantic_extra(repo):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", repo.root]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(repo.root.glob("*.whl"))).extractall("site")

    def check(*absent):
        words = [",".join(absent), "check", "--outputs", "out.jsonl", "--markdown", "r.md"]
        done = subprocess.run(
            [sys.executable, "-c", WITHOUT, *words], capture_output=True, text=True
        )
        return Run(done.returncode, done.stdout + done.stderr)

    extra = ("sentence_transformers", "torch", "transformers", "tokenizers", "huggingface_hub")
    repo.simple(baseline=0.9, wrong=[0])
    check(*extra, "numpy", "httpx").expect(0)
    assert "✅" in repo.read("r.md")
    repo.simple(baseline=0.9, wrong=[0], grader="embedding")
    check(*extra).expect(2, "`semantic` extra")


def test_the_action_matches_githubs_schema():
    command = ["-m", "check_jsonschema", "--builtin-schema", "vendor.github-actions", "action.yml"]
    assert subprocess.run([sys.executable, *command], cwd=ROOT).returncode == 0
