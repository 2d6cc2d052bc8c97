"""A comparison as JSON."""

from dataclasses import asdict
from typing import Any

from gate.core.comparison import ComparedRun, Comparison
from gate.core.values import to_json

_OF_EVERY_RUN = ("accuracy", "correct", "total")
_AGAINST_FIRST = ("change", "interval", "paired_p_value", "newly_failing", "fixed", "flaky")


def format_comparison(comparison: Comparison) -> str:
    stored = {
        "format": 1,
        "version": comparison.version,
        "eval_set_sha256": comparison.eval_set_sha256,
        "case_count": comparison.case_count,
        "runs": list(map(_run, comparison.runs)),
        "suspect_labels": list(map(asdict, comparison.suspect_labels)),
        "warnings": comparison.warnings,
    }
    return to_json(stored) + "\n"


def _run(run: ComparedRun) -> dict[str, Any]:
    return {
        "name": run.name,
        "file": run.file,
        "repeats": run.repeats,
        "unanswered": run.unanswered,
        **asdict(run.usage),
        "fields": {
            name: {key: getattr(field, key) for key in (*_OF_EVERY_RUN, *_AGAINST_FIRST)}
            for name, field in run.fields.items()
        },
    }
