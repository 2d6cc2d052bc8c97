"""Getting outputs: from files, or by calling the system."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gate.core.cases import Case, Outputs
from gate.core.errors import GateError
from gate.formats.cases import layout_of
from gate.formats.lock import lock_path
from gate.formats.outputs import read_outputs
from gate.runtime.secrets import note_env_files, without_keys
from gate.stages.attachments import require_files
from gate.stages.calls import Calls
from gate.stages.project import Project
from gate.systems.stamps import Origin


def obtain_outputs(
    project: Project, cases: Mapping[str, Case], files: Sequence[Path], repeats: int | None
) -> Outputs:
    if not files:
        return first_runs(project, own_calls(project, cases), repeats)
    if repeats is not None:
        raise GateError("--repeats is for running the system; files hold their own. Drop it.")
    note_env_files(project.root)
    origin = Origin(project.config.system, project.root, "Produce the outputs again.")
    outputs = read_outputs(files, project.cases, cases, layout_of(project.config), origin)
    origin.require_same_files()
    # The step that wrote these errors may have had keys that this one lacks.
    masked = {
        case_id: [run._replace(error=run.error and without_keys(run.error)) for run in runs]
        for case_id, runs in outputs.by_case.items()
        if any(run.error for run in runs)
    }
    return outputs._replace(by_case={**outputs.by_case, **masked}, places=project.config.places)


def own_calls(project: Project, cases: Mapping[str, Case], *targets: Path) -> Calls:
    if (system := project.config.system) is None:
        raise project.error("there is no `system` to run. Add one, or pass recorded --outputs.")
    if system.chat:
        require_files(project)
    own = [project.path, lock_path(project.path), *targets]
    return Calls(system, project.root, cases, project.config.max_errors, own_files=own)


def first_runs(project: Project, calls: Calls, repeats: int | None) -> Outputs:
    stamp = Origin(calls.system, calls.root, "").own_stamp()
    by_case = calls.up_to(dict.fromkeys(calls.cases, repeats or project.config.repeats))
    stamp = stamp._replace(file_hashes=calls.dependencies.hashes)
    return Outputs(by_case, stamp=stamp, places=project.config.places)
