"""Getting outputs: from files, or by calling the system."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from gate.data import Case, Output
from gate.errors import GateError
from gate.files.cases import layout_of
from gate.files.disk import read_text
from gate.files.outputs import Outputs, inputs_hash, read_outputs
from gate.shards import WHOLE, Shard, require_all
from gate.stages.project import Project
from gate.systems.settings import System
from gate.values import digest


def obtain_outputs(
    project: Project, cases: Mapping[str, Case], files: Sequence[Path], repeats: int | None
) -> Outputs:
    if not files:
        outputs = Outputs()
        _call_system(project, cases, repeats or project.config.repeats, outputs, outputs.add)
        return outputs
    if repeats is not None:
        raise GateError("--repeats is for running the system; files hold their own. Drop it.")
    outputs = read_outputs(files, project.cases, layout_of(project.config))
    if len(cases) == len(project.cases):
        require_all(list(outputs.shards))
    return outputs


def record_outputs(
    project: Project, path: Path, shard: Shard, repeats: int | None, resume: bool
) -> Outputs:
    from gate.files.journal import finished_calls, journal

    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".yaml", ".yml"):
        raise GateError("would hold JSON Lines. Give it a name that ends in .jsonl.", path)
    system = _system(project)
    cases = shard.pick(project.cases)
    repeats = repeats or project.config.repeats
    prompt = read_text(project.root / system.chat.prompt) if system.chat else None
    settings = system.model_dump(exclude_unset=True, exclude={"timeout", "retries", "concurrency"})
    stamps = {"system_hash": digest([settings, prompt])}
    if shard != WHOLE:
        stamps |= {"shard": str(shard), "inputs_hash": inputs_hash(project.cases)}
    kept = finished_calls(path, cases, repeats, stamps) if resume else []
    outputs = Outputs({(output.id, output.repeat): output for output in kept})
    with journal(path, cases, stamps, list(outputs.rows.values())) as append:

        def keep(output: Output) -> None:
            append(output)
            outputs.add(output)

        _call_system(project, cases, repeats, outputs, keep)
    return outputs


def _system(project: Project) -> System:
    if project.config.system is None:
        raise project.error("there is no `system` to run. Add one, or pass recorded --outputs.")
    return project.config.system


def _call_system(
    project: Project,
    cases: Mapping[str, Case],
    repeats: int,
    done: Outputs,
    on_output: Callable[[Output], None],
) -> None:
    from gate.systems.runner import run_system

    # Case by case: a run cut short then lacks cases, and cannot pass for one with fewer repeats.
    calls = [(c, n) for c in cases.values() for n in range(repeats) if (c.id, n) not in done.rows]
    run_system(_system(project), calls, project.root, project.config.max_errors, on_output)
