"""The steps of action.yml that run in the gate's own environment: `plan` and `gate`."""

import os
import re
import shutil
import sys
import uuid
from pathlib import Path

from gate.commands.main import script
from gate.core.values import digest
from gate.github.event import artifact_name
from gate.github.inputs import read_inputs
from gate.github.runner import set_outputs
from gate.runtime.cache import cache_folder

_INPUTS, _BAD_INPUT = read_inputs(os.environ)
_CACHE = cache_folder(Path.cwd())
_SCORES = ("scores-*.sqlite", "outputs")
# A gate without models never saves any, so under its own key it never waits for another's.
_MODELS_KEY = f"fieldgate-models-{digest(_INPUTS.name, 8)}-"


def plan() -> int:
    """Set the outputs that name this gate's caches and artifacts."""
    names = {f"{kind}-artifact": _artifact(kind) for kind in ("report", "grades")}
    set_outputs({"name": _INPUTS.name, **names})
    if _CACHE:
        # One leg of a matrix must never be handed another's outputs.
        parts = [_INPUTS.name, _INPUTS.shard, os.environ["FIELDGATE_MATRIX"]]
        this_gate = f"fieldgate-scores-{digest(parts, 8)}-"
        this_commit = f"{this_gate}{os.environ['GITHUB_SHA']}-"
        set_outputs(
            {
                "scores": "\n".join(str(_CACHE / pattern) for pattern in _SCORES),
                "scores-key": this_commit + uuid.uuid4().hex,  # a saved cache cannot be replaced
                "earlier-scores": f"{this_commit}\n{this_gate}",
                "models": str(_CACHE / "models"),
                "earlier-models": _MODELS_KEY,
            }
        )
    return 0


def gate() -> int:
    """Run the gate, and set the outputs that say what the later steps upload and save."""
    # Windows environments have no python3, and elsewhere `python` may be Python 2.
    jobs_python = shutil.which("python" if os.name == "nt" else "python3")
    if jobs_python and not os.environ.get("FIELDGATE_PYTHON"):
        os.environ["FIELDGATE_PYTHON"] = jobs_python
    os.environ["FIELDGATE_REQUIREMENTS"] = str(Path(__file__).resolve().parents[1] / "requirements")
    # The comment waits for the report's address. A bad input is left for the gate to report.
    if not _BAD_INPUT:
        os.environ["INPUT_COMMENT"] = "never"
    models = _model_files()
    sys.argv[1:] = ["action"]
    status = script()
    if not (_BAD_INPUT or _INPUTS.shard or _INPUTS.comment == "never"):
        set_outputs({"comment": _INPUTS.comment})
    _offer_page()
    if _CACHE and any(any(_CACHE.glob(pattern)) for pattern in _SCORES):
        set_outputs({"has-scores": "true"})
    if (now := _model_files()) != models:
        set_outputs({"models-key": _MODELS_KEY + digest(now, 16)})
    return status


def _artifact(kind: str) -> str:
    return artifact_name(kind, _INPUTS.name, _INPUTS.shard)


def _model_files() -> dict[str, int]:
    """The size of each file in the cache of models."""
    files = _CACHE.glob("models/**/*") if _CACHE else ()
    return {path.as_posix(): path.stat().st_size for path in files if path.is_file()}


def _offer_page() -> None:
    """Copy the HTML report under its artifact's name, which an unzipped one takes from its file."""
    outputs = Path(os.environ["GITHUB_OUTPUT"]).read_text(encoding="utf-8")
    report = re.search(r"(?m)^html-path=(.+)$", outputs)
    if report and os.path.isfile(report[1]):
        page = Path(os.environ["RUNNER_TEMP"], f"{_artifact('report')}.html")
        set_outputs({"page": str(shutil.copyfile(report[1], page))})


if __name__ == "__main__":
    sys.exit({"plan": plan, "gate": gate}[sys.argv[1]]())
