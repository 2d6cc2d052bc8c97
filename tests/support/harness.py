"""A user's repository, and the `gate` command run inside it."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import yaml

from gate.commands.main import main

ROOT = Path(__file__).parents[2]
GATE = [sys.executable, "-I", "-m", "gate"]
TOKEN = "ghs_0123456789abcdefTOKEN"
ABSENT = object()
ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))


@dataclass
class Run:
    code: int
    text: str
    result: dict | None = None
    outputs: dict = field(default_factory=dict)
    summary: str = ""

    def __post_init__(self):
        assert "Traceback" not in self.text

    def expect(self, code, *phrases):
        assert self.code == code, self.text
        assert "crashed" not in self.text or any("crashed" in phrase for phrase in phrases)
        for phrase in phrases:
            assert phrase in self.text
        return self


class Repo:
    def __init__(self, root, capfd):
        self.root, self.capfd = root, capfd

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def rows(self, name, rows):
        self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def read_rows(self, name):
        return [json.loads(line) for line in self.read(name).splitlines()]

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new).encode())

    def config(self, fields, **top):
        settings = {"eval_set": "cases.jsonl", **top, "fields": fields}
        self.write("thresholds.yaml", yaml.safe_dump(settings, sort_keys=False))

    def simple(self, total=10, wrong=(), top=None, **rule):
        """Cases c0, c1, … that expect `label: yes`, and outputs that miss those in `wrong`."""
        self.config({"label": {"grader": "exact", **rule}}, **(top or {}))
        self.cases(total)
        self.answers(total, wrong)

    def cases(self, total):
        rows = [
            {"id": f"c{n}", "input": f"in {n}", "expected": {"label": "yes"}} for n in range(total)
        ]
        self.rows("cases.jsonl", rows)

    def answers(self, total=10, *wrong_by_repeat):
        rows = [
            {"id": f"c{n}", "repeat": repeat, "output": {"label": "no" if n in wrong else "yes"}}
            for repeat, wrong in enumerate(wrong_by_repeat or [()])
            for n in range(total)
        ]
        self.rows("out.jsonl", rows)

    def gate(self, *words):
        self.capfd.readouterr()
        code = main([str(word) for word in words])
        return Run(code, "".join(self.capfd.readouterr()))

    def check(self, *words, outputs=("--outputs", "out.jsonl")):
        run = self.gate("check", *outputs, "--json", "r.json", "--markdown", "r.md", *words)
        run.result, run.summary = json.loads(self.read("r.json")), self.read("r.md")
        return run

    def baseline(self, *words):
        return self.gate("baseline", "--outputs", "out.jsonl", *words)

    def grade(self, rule, *pairs, inputs=None):
        """The grades of (expected, actual) pairs under a field's rule."""
        self.config({"f": {"min": 0, **rule}})
        cases, outputs = [], []
        for n, (expected, actual) in enumerate(pairs):
            cases.append(
                {"id": n, "input": inputs[n] if inputs else "", "expected": {"f": expected}}
            )
            outputs.append({"id": n, "output": {} if actual is ABSENT else {"f": actual}})
        self.rows("cases.jsonl", cases)
        self.rows("out.jsonl", outputs)
        return [case["grades"]["f"] for case in self.check().expect(0).result["cases"]]

    def passes(self, rule, *pairs, inputs=None):
        return [grade["passed"] for grade in self.grade(rule, *pairs, inputs=inputs)]

    def git(self, *words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *words], cwd=self.root, text=True).strip()

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "-qb", "main")
            self.write(".gitignore", "r.*\nfieldgate-report\n")
        self.git("add", "-A")
        self.git("commit", "-qm", "Change", "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def spawn(self, *words, env=None, python=()):
        done = subprocess.run(
            [GATE[0], *python, *GATE[1:], *words],
            cwd=self.root, env=os.environ | (env or {}), timeout=600,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        )  # fmt: skip
        return Run(done.returncode, done.stdout)

    def step(self, *words, env):
        """What `spawn` gives, without the cost of a new process."""
        with tempfile.TemporaryFile() as log:
            with mock.patch.dict(os.environ, env), contextlib.chdir(self.root), output_to(log):
                code = main(words)
            log.seek(0)
            return Run(code, log.read().decode())

    def action(self, github, event="pull_request", payload=None, env=None, spawn=False, **inputs):
        """The Action's entry point, with the variables and files that the runner gives it.

        With `spawn` it is a process of its own, started as the image starts it.
        """
        files = self.root.parent
        (files / "event.json").write_text(json.dumps(payload or {"pull_request": github.pull}))
        for name in ("output", "summary"):
            (files / name).write_text("")
        given = {name: spec["default"] for name, spec in ACTION["inputs"].items()}
        given |= {"github-token": TOKEN, "outputs": "out.jsonl"}
        given |= {name.replace("_", "-"): value for name, value in inputs.items()}
        variables = {
            **github.environment(),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(files / "event.json"),
            "GITHUB_OUTPUT": str(files / "output"),
            "GITHUB_STEP_SUMMARY": str(files / "summary"),
            "GITHUB_WORKSPACE": str(self.root),
            **{f"INPUT_{name.upper()}": value for name, value in given.items()},
            **(env or {}),
        }
        if spawn:
            run = self.spawn("action", env=variables, python=["-B"])
        else:
            run = self.step("action", env=variables)
        lines = (files / "output").read_text().splitlines()
        run.outputs = dict(line.split("=", 1) for line in lines)
        run.summary = (files / "summary").read_text()
        return run


@contextlib.contextmanager
def output_to(file):
    """Sends both output streams to `file`, those of child processes too."""
    with contextlib.ExitStack() as stack:
        for descriptor in (1, 2):
            former = os.dup(descriptor)
            stack.callback(os.close, former)
            stack.callback(os.dup2, former, descriptor)
            os.dup2(file.fileno(), descriptor)
        for descriptor, redirect in enumerate(
            (contextlib.redirect_stdout, contextlib.redirect_stderr), start=1
        ):
            stream = stack.enter_context(
                open(descriptor, "w", buffering=1, encoding="utf-8", closefd=False)
            )
            stack.enter_context(redirect(stream))
        yield


def obeyed_commands(log):
    """The workflow commands that the Actions runner would act on."""
    commands, resume = [], None
    for line in log.replace("\r", "\n").split("\n"):
        if resume:
            resume = None if line == resume else resume
        elif line.startswith("::stop-commands::"):
            resume = f"::{line.rpartition('::')[2]}::"
        elif line.lstrip().startswith("::") or "##[" in line:
            commands.append(line)
    return commands
