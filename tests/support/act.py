"""Jobs that use the host action, run by act.

act reaches for the network whatever its flags, so it runs in a network namespace that has only
loopback.
"""

import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from harness import ROOT, TOKEN, Run
from stand_ins import INPUTS, load, save

OFFLINE = [
    "unshare",
    "--map-root-user",
    "--net",
    sys.executable,
    ROOT / "tests/support/act_offline.py",
]
HOST = yaml.safe_load((ROOT / "host/action.yml").read_text(encoding="utf-8"))
SAVE_OUTPUTS = 'printf %s "$OUTPUTS" > "$STAND_INS/outputs.json"'


class Runner:
    """Caches and artifacts outlive a job, as they do on GitHub."""

    def __init__(self, repo, github, temp, python, env):
        self.repo, self.github, self.temp, self.env = repo, github, temp, env
        self.folder = repo.root.parent / "runner"
        self.state = {"python": str(python), "caches": {}, "artifacts": {}, "broken": ()}
        self.caches, self.artifacts = self.state["caches"], self.state["artifacts"]
        self.actions = {"acme/fieldgate@v0": self.folder / "fieldgate"}
        # act copies an action to a new folder for each job. Its scripts run from this checkout
        # instead, so that every job finds the environment that the first one installed.
        (self.folder / "fieldgate/host").mkdir(parents=True)
        shutil.copy(ROOT / "host/action.yml", self.folder / "fieldgate/host")
        for script in (ROOT / "host").glob("*.py"):
            code = f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"
            (self.folder / "fieldgate/host" / script.name).write_text(code)
        for uses in {step["uses"] for step in HOST["runs"]["steps"] if "uses" in step}:
            self._write_stand_in(uses)

    def _write_stand_in(self, uses):
        path, commit = uses.split("@")
        repository, name = "/".join(path.split("/")[:2]), path.rpartition("/")[2]
        self.actions[f"{repository}@{commit}"] = self.folder / repository
        (folder := self.folder / path).mkdir(parents=True)
        inputs = {each: {"description": each} for each in INPUTS[name]}
        action = {"name": name, "inputs": inputs, "runs": {"using": "node20", "main": "main.js"}}
        (folder / "action.yml").write_text(yaml.safe_dump(action))
        words = ["-IS", str(Path(__file__).with_name("stand_ins.py")), name]
        call = f"{json.dumps(sys.executable)}, {json.dumps(words)}, {{stdio: 'inherit'}}"
        (folder / "main.js").write_text(
            f"process.exit(require('child_process').spawnSync({call}).status)"
        )

    def job(self, *gates, event="pull_request", payload=None, env=None):
        """Run a job with one step for each set of inputs. The outputs are the last step's."""
        shutil.rmtree(self.temp / "fieldgate", ignore_errors=True)
        variables = {
            "RUNNER_TEMP": str(self.temp),
            "FIELDGATE_CACHE": "",
            **self.env,
            **(env or {}),
        }
        steps = [
            {"run": 'cp -a "$REPO/." .', "env": {"REPO": str(self.repo.root)}},
            *(
                {"uses": "acme/fieldgate/host@v0", "with": each, "env": variables}
                for each in gates or [{}]
            ),
            {
                "if": "always()",
                "run": SAVE_OUTPUTS,
                "env": {"OUTPUTS": "${{ toJSON(steps.last.outputs) }}"},
            },
        ]
        steps[-2]["id"] = "last"
        job = {"runs-on": "ubuntu-latest", "steps": steps}
        (self.folder / "workflow.yml").write_text(json.dumps({"on": event, "jobs": {"gate": job}}))
        payload = {"pull_request": self.github.pull, **(payload or {})}
        (self.folder / "event.json").write_text(json.dumps(payload))
        save(self.folder, self.state)
        (self.folder / "github").write_bytes(pickle.dumps(self.github))
        done = subprocess.run(
            [*OFFLINE, *self._options(event)],
            cwd=self.repo.root, env=self._environment(), timeout=600,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8",
        )  # fmt: skip
        outputs = self.folder / "outputs.json"
        assert outputs.exists(), done.stdout
        vars(self.github).update(pickle.loads((self.folder / "github").read_bytes()))
        state = load(self.folder)
        self.caches |= state["caches"]
        self.artifacts |= state["artifacts"]
        last = json.loads(outputs.read_text())
        outputs.unlink()
        return Run(done.returncode, done.stdout, outputs=last)

    def _options(self, event):
        return [
            event,
            f"--workflows={self.folder / 'workflow.yml'}",
            f"--eventpath={self.folder / 'event.json'}",
            "--platform=ubuntu-latest=-self-hosted",
            "--container-daemon-socket=-",
            "--action-offline-mode",
            "--no-cache-server",
            f"--secret=GITHUB_TOKEN={TOKEN}",
            *(f"--local-repository={name}={folder}" for name, folder in self.actions.items()),
        ]

    def _environment(self):
        """Nothing of the developer's own: act would read their settings and use their Docker."""
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "STAND_INS": str(self.folder),
            "ACT_DISABLE_VERSION_CHECK": "1",
            "DOCKER_HOST": f"unix://{self.folder}/no-docker",
        }
