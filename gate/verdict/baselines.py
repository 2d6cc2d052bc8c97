"""The baselines in force: the thresholds file's, unless a merge has outdated them."""

from collections.abc import Iterator

from gate.config.schema import Config
from gate.core.findings import Finding, note
from gate.core.lock import Lock
from gate.verdict.accuracy import as_baseline, digits_to_tell, percent


def _disagreements(config: Config, lock: Lock | None) -> Iterator[tuple[str, float, float]]:
    """Each field whose stated baseline is not the figure of the lock's records, with both."""
    for name, rule in config.fields.items():
        if lock and rule.baseline is not None and (passes := lock.passes(name)):
            recorded = float(as_baseline(passes))
            if recorded != rule.baseline:
                yield name, rule.baseline, recorded


def with_merged_baselines(config: Config, lock: Lock | None) -> tuple[Config, list[Finding]]:
    """Git merges the lock case by case, but cannot add up two changes to one figure."""
    fields, notes = dict(config.fields), []
    for name, stated, recorded in _disagreements(config, lock):
        assert lock
        was, now = (percent(each, digits_to_tell(stated, recorded)) for each in (stated, recorded))
        if lock.baselines.get(name) == stated or lock.is_unfinished:
            fields[name] = fields[name].model_copy(update={"baseline": recorded})
            notes.append(
                f"A merge has outdated the baseline of `{name}`: it says {was}, and the lock's "
                f"records give {now}, which was used. `gate baseline --from-lock` writes that down."
            )
        elif name not in lock.baselines:
            notes.append(
                f"The baseline of `{name}` is {was}, but the lock's records give {now}. If a merge "
                "did that, run `gate baseline --from-lock`."
            )
    return config.model_copy(update={"fields": fields}), list(map(note, notes))
