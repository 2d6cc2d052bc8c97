"""The rows that other tools write, each known by its shape."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from gate.core.errors import CallFailed
from gate.core.values import MISSING, as_text, lookup
from gate.formats import label_studio, promptfoo
from gate.formats.csv import heading
from gate.formats.keys import Record, Source, find
from gate.formats.rows import derived_id
from gate.normalize.replies import answer_of, output_with_calls


@dataclass(frozen=True)
class Preset:
    """How to recognize one tool's rows, and where they hold our keys."""

    name: str
    fits: Callable[[Record], bool]
    keys: Mapping[str, Source]


def _has(*paths: str) -> Callable[[Record], bool]:
    return lambda row: all(find(row, path)[1] is not MISSING for path in paths)


def _has_prefixes(*prefixes: str) -> Callable[[Record], bool]:
    return lambda row: all(any(heading(n).startswith(p) for n in row) for p in prefixes)


def _is_pydantic_case(row: Record) -> bool:
    is_unlabelled = row.keys() <= {"name", "inputs", "metadata", "evaluators"}
    return "inputs" in row and "input" not in row and ("expected_output" in row or is_unlabelled)


def _is_named_pydantic_case(row: Record) -> bool:
    return _is_pydantic_case(row) and "id" not in row and bool(row.get("name"))


def _id_or_derived(row: Record) -> Any:
    return row["id"] if "id" in row else derived_id(row["inputs"])


def _failure(error: Any) -> CallFailed:
    messages = (lookup(error, path) for path in ("error.message", "message"))
    return CallFailed(next((m for m in messages if isinstance(m, str) and m), as_text(error)))


def _openai_reply(row: Record) -> Record:
    if row.get("error"):
        raise _failure(row["error"])
    status, body = (lookup(row, f"response.{key}") for key in ("status_code", "body"))
    if not isinstance(body, dict):
        raise CallFailed("the batch row holds no response")
    if status not in (200, "200", MISSING):
        raise CallFailed(f"HTTP {status}: {_failure(body)}")
    return body


def _anthropic_reply(row: Record) -> Record:
    result = row["result"]
    if result["type"] != "succeeded":
        cause = f": {_failure(result['error'])}" if result.get("error") else ""
        raise CallFailed(f"the request's result is {result['type']}{cause}")
    if not isinstance(message := result.get("message"), dict):
        raise CallFailed("the batch row holds no message")
    return message | {"type": "message"}


def _batch_output(
    reply_of: Callable[[Record], Record], read: Callable[[Record], Any], row: Record
) -> Any:
    return read(reply_of(row))


def _is_openai_batch(row: Record) -> bool:
    if "custom_id" not in row:
        return False
    if isinstance(response := row.get("response"), dict):
        return "body" in response or "status_code" in response
    is_failure = "response" in row or isinstance(row.get("error"), dict)
    return response is None and bool(row.get("error")) and is_failure


def _is_anthropic_batch(row: Record) -> bool:
    kinds = ("succeeded", "errored", "canceled", "expired")
    return (
        "custom_id" in row
        and isinstance(row.get("result"), dict)
        and (row["result"].get("type") in kinds)
    )


# Braintrust's rows have our own keys, and need no preset.
CASE_PRESETS = (
    Preset("promptfoo", _has("vars"), {"input": "vars", "expected": promptfoo.label_of}),
    Preset(
        "promptfoo",
        _has_prefixes("__expected"),
        {"input": promptfoo.variables_of, "expected": promptfoo.label_of},
    ),
    Preset(
        "pydantic-evals",
        _is_named_pydantic_case,
        {"id": "name", "input": "inputs", "expected": "expected_output"},
    ),
    Preset(
        "pydantic-evals",
        _is_pydantic_case,
        {"id": _id_or_derived, "input": "inputs", "expected": "expected_output"},
    ),
    Preset("DeepEval", _has("expectedOutput"), {"expected": "expectedOutput"}),
    Preset("DeepEval", _has("expected_output"), {"expected": "expected_output"}),
    Preset("LangSmith", _has("inputs", "outputs"), {"input": "inputs", "expected": "outputs"}),
    Preset(
        "LangSmith",
        _has_prefixes("input_", "output_"),
        {"input": "input_*", "expected": "output_*"},
    ),
)
_BATCHES = (
    ("OpenAI batch", _is_openai_batch, _openai_reply),
    ("Anthropic batch", _is_anthropic_batch, _anthropic_reply),
)
OUTPUT_PRESETS = (
    Preset("DeepEval", _has("actualOutput"), {"output": "actualOutput"}),
    Preset("DeepEval", _has("actual_output"), {"output": "actual_output"}),
    Preset("LangSmith", _has("inputs", "outputs"), {"input": "inputs", "output": "outputs"}),
)


def is_tools_case(row: Record) -> bool:
    """Whether another tool wrote this row of an eval set."""
    return promptfoo.is_test(row) or label_studio.is_task(row) or case_preset(row) is not None


def case_preset(row: Record) -> Preset | None:
    return _first(CASE_PRESETS, row, "expected")


def output_preset(row: Record, keeps_calls: bool = False) -> Preset | None:
    """With `keeps_calls`, a batch's outputs hold its replies' tool calls."""
    read = output_with_calls if keeps_calls else answer_of
    for name, fits, reply_of in _BATCHES:
        if fits(row) and "output" not in map(heading, row):
            output = partial(_batch_output, reply_of, read)
            return Preset(name, fits, {"id": "custom_id", "output": output})
    return _first(OUTPUT_PRESETS, row, "output")


def _first(presets: Iterable[Preset], row: Record, ours: str) -> Preset | None:
    if ours in map(heading, row):
        return None
    return next((preset for preset in presets if preset.fits(row)), None)
