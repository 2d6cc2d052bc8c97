"""What a job pays: building the image or installing on the runner, and then gating.

    python -m benchmarks.job_cost [--base IMAGE] [--mount HOST:INSIDE]...

Needs buildah and a network.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.timing import GATE, ROOT, Timing, timed

IMAGE = "localhost/fieldgate-job-cost"
INSIDE = {
    "GITHUB_ACTIONS": "true",
    "GITHUB_EVENT_NAME": "workflow_dispatch",
    "GITHUB_WORKSPACE": "/github/workspace",
    "GITHUB_OUTPUT": "/github/file_commands/output",
    "GITHUB_STEP_SUMMARY": "/github/file_commands/summary",
    "HOME": "/github/home",
    "RUNNER_TEMP": "/github/runner_temp",
}
MOUNTED = ("workspace", "home", "file_commands", "runner_temp")


def buildah(*words: str) -> str:
    return subprocess.check_output(["buildah", *words], text=True).strip()


def image_megabytes(image: str) -> float:
    manifest = json.loads(json.loads(buildah("inspect", "--type", "image", image))["Manifest"])
    return sum(layer["size"] for layer in manifest["layers"]) / 1e6


def megabytes(folder: Path) -> float:
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sum(path.stat().st_size for path in files) / 1e6


def row(label: str, timing: Timing, size: float) -> None:
    print(
        f"| {label} | {timing.seconds:.1f} | {timing.cpu_seconds:.1f} | {size:,.0f} |", flush=True
    )


def build(options: list[str], base: str, scratch: Path) -> None:
    timing = timed(["buildah", "bud", *options, "--from", base, "-t", IMAGE, ROOT], scratch)
    row("build the image", timing, image_megabytes(IMAGE) - image_megabytes(base))


def new_job(job: Path, with_models: bool) -> None:
    """The example, with or without its one field that needs models."""
    for name in MOUNTED:
        (job / name).mkdir(parents=True)
    shutil.copytree(ROOT / "examples", job / "workspace/examples")
    config = yaml.safe_load((ROOT / "thresholds.yaml").read_text())
    if with_models:
        shutil.copy(ROOT / "thresholds.lock", job / "workspace")
    else:
        del config["fields"]["summary"]
    (job / "workspace/thresholds.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


def gate(label: str, command: list, job: Path, **variables: str) -> None:
    """One run, which must grade as the command line does here."""
    workspace, kept = job / "workspace", job / "runner_temp/fieldgate"
    before = megabytes(kept)
    timing = timed(command, workspace, **variables)
    row(label, timing, megabytes(kept) - before)
    timed([*GATE, "check", "--json", "outside.json"], workspace)
    outside, inside = (
        json.loads((workspace / name).read_text())["fields"]
        for name in ("outside.json", "fieldgate-report/result.json")
    )
    if inside != outside:
        raise SystemExit(f"{label}: the result differs from the command line's")


def gate_in_container(options: list[str], scratch: Path) -> None:
    settings = json.loads(buildah("inspect", "--type", "image", IMAGE))["OCIv1"]["config"]
    container = buildah("from", IMAGE)

    def command(job: Path) -> list[str]:
        mounts = [f"--volume={job / name}:/github/{name}" for name in MOUNTED]
        variables = [f"--env={name}={value}" for name, value in INSIDE.items()]
        run = ["buildah", "run", *options, *mounts, *variables, "--workingdir=/github/workspace"]
        return [*run, container, "--", *settings["Entrypoint"], *settings["Cmd"]]

    try:
        exact, example = scratch / "exact", scratch / "example"
        new_job(exact, with_models=False)
        gate("gate without models", command(exact), exact)
        new_job(example, with_models=True)
        gate("gate with models, cold", command(example), example)
        gate("gate with models, scores kept", command(example), example)
        for scores in example.glob("runner_temp/fieldgate/scores-*"):
            scores.unlink()
        gate("gate with models, only the models kept", command(example), example)
    finally:
        buildah("rm", container)


def install_on_runner(scratch: Path) -> None:
    temp = scratch / "host"
    temp.mkdir()
    variables = {"RUNNER_TEMP": str(temp), "GITHUB_OUTPUT": str(scratch / "output")}
    variables |= {"UV_NO_CACHE": "1", "PIP_NO_CACHE_DIR": "1"}
    timing = timed([sys.executable, "-I", ROOT / "host/install.py"], scratch, **variables)
    row("install on the runner", timing, megabytes(temp))
    python = (scratch / "output").read_text().strip().removeprefix("python=")
    job = scratch / "on-runner"
    new_job(job, with_models=False)
    variables = {name: value.replace("/github", str(job)) for name, value in INSIDE.items()}
    gate("gate on the runner, without models", [python, "-Im", "gate", "action"], job, **variables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default="docker.io/library/python:3.11-slim-bookworm")
    parser.add_argument("--mount", action="append", default=[], help="such as a mirror's pip.conf")
    arguments = parser.parse_args()
    options = [f"--volume={mount}:ro" for mount in arguments.mount]
    buildah("rm", buildah("from", arguments.base))  # pulled now, so that no build pays for it
    print("| Step | Seconds | CPU seconds | MB added |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        build(options, arguments.base, scratch)
        try:
            gate_in_container(options, scratch)
        finally:
            buildah("rmi", IMAGE)
        install_on_runner(scratch)


if __name__ == "__main__":
    main()
