"""Getting outputs: from files, or by calling the system."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gate.data import Case, Output
from gate.errors import GateError
from gate.files.outputs import Outputs, read_outputs
from gate.stages.project import Project


def obtain_outputs(
    project: Project, cases: Mapping[str, Case], files: Sequence[Path], repeats: int | None
) -> Outputs:
    if files:
        if repeats is not None:
            raise GateError("--repeats is for running the system; files hold their own. Drop it.")
        return read_outputs(files, project.cases)
    system = project.config.system
    if system is None:
        raise project.error("there is nothing to grade. Add `system`, or pass --outputs FILE.")
    from gate.systems.runner import run_system

    outputs = Outputs()

    def keep(output: Output) -> None:
        outputs.rows[output.id, output.repeat] = output

    runs = range(repeats or project.config.repeats)
    run_system(system, [(case, n) for n in runs for case in cases.values()], project.root, keep)
    return outputs
