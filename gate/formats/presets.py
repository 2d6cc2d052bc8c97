"""The rows that other tools write, each known by its shape.

Most need only a preset, which says where they hold our keys. The rows of promptfoo and Label Studio
are converted by modules of their own, and `experiments.py` joins a tool's runs to their cases.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from gate.core.errors import CallFailed
from gate.core.values import MISSING, as_text, lookup
from gate.formats.cell_values import cell_value, embedded
from gate.formats.csv import Cells, heading
from gate.formats.keys import Record, find
from gate.formats.rows import Suite, derived_id
from gate.normalize.completions import answer_of, output_with_calls

# Their key, a dotted path, a prefix with `*`, or a function of the row.
Source: TypeAlias = str | Callable[[Record], Any]

PROMPTFOO_KEYS = {"description", "vars", "assert", "options", "metadata", "threshold", "prompts"}
PROMPTFOO_KEYS |= {"provider", "providers", "providerOutput", "assertScoringFunction"}
_MARKS_OF_RUNS = (
    {"reference_example_id"},  # LangSmith
    {"run_type", "inputs"},
    {"example_id", "execution_time"},  # its data frames
    {"inputs", "reference_outputs", "outputs"},  # its CSV of an experiment
    {"root_span_id", "span_id"},  # Braintrust
    {"name", "inputs", "task_duration"},  # pydantic-evals
    {"name", "inputs", "error_message"},
)


class Preset(NamedTuple):
    """How to recognize one tool's rows, and where they hold our keys."""

    name: str
    fits: Callable[[Record], bool]
    keys: Mapping[str, Source]

    def keys_for(self, row: Record) -> dict[str, Source]:
        """Where this row holds our keys. A row that has an `input` of its own keeps it."""
        has_input = bool(find(row, "input")[0])
        return {key: source for key, source in self.keys.items() if key != "input" or not has_input}


def case_preset(row: Record) -> Preset | None:
    """The preset of the tool that wrote this row of an eval set, if one did."""
    return None if "expected" in map(heading, row) else _first_fitting(_CASE_PRESETS, row)


def output_preset(row: Record, keeps_calls: bool = False) -> Preset | None:
    """The preset of the tool that wrote this row of outputs, if one did.

    With `keeps_calls`, a batch's outputs hold its replies' tool calls.
    """
    if "output" in map(heading, row):
        return None
    read = output_with_calls if keeps_calls else answer_of
    for name, fits, reply_of in _BATCHES:
        if fits(row):
            output = partial(_batch_output, reply_of, read)
            return Preset(name, fits, {"id": "custom_id", "output": output})
    return _first_fitting(_OUTPUT_PRESETS, row)


def is_promptfoo_test(row: Record) -> bool:
    """Whether a row is a promptfoo test, or a configuration that lists some."""
    if isinstance(row, Cells):
        return any(title.startswith("__expected") for title in map(heading, row))
    if "input" in row or "expected" in row:
        return False
    has_parts = isinstance(row.get("vars"), dict) or isinstance(row.get("assert"), list)
    return has_parts or isinstance(row, Suite) or ("vars" in row and row.keys() <= PROMPTFOO_KEYS)


def is_label_studio_task(row: Record) -> bool:
    """Whether a row is of Label Studio's JSON export."""
    annotations = row.get("annotations")
    return (
        isinstance(row.get("data"), dict)
        and isinstance(annotations, list)
        and all(isinstance(each, dict) and "result" in each for each in annotations)
        and row.keys().isdisjoint(("input", "expected"))
    )


def is_label_studio_annotation(row: Record) -> bool:
    """Whether a row is of Label Studio's CSV, TSV or JSON-MIN export."""
    return row.keys() >= {"id", "annotation_id", "annotator", "lead_time"}


def is_deepeval_conversation(row: Record) -> bool:
    return "turns" in row and ("scenario" in row or "metricsData" in row) and "input" not in row


def is_run(row: Record) -> bool:
    """Whether a row is a run of an experiment in LangSmith, Braintrust or pydantic-evals."""
    return any(keys <= row.keys() for keys in _MARKS_OF_RUNS)


def is_tools_case(row: Record) -> bool:
    """Whether another tool wrote this row of an eval set, in a way that needs no `case_keys`."""
    return is_promptfoo_test(row) or case_preset(row) is not None


def _fits_paths(*paths: str) -> Callable[[Record], bool]:
    return lambda row: all(find(row, path)[1] is not MISSING for path in paths)


def _fits_prefixes(*prefixes: str) -> Callable[[Record], bool]:
    return lambda row: all(any(heading(n).startswith(p) for n in row) for p in prefixes)


def _is_pydantic_case(row: Record) -> bool:
    is_unlabelled = row.keys() <= {"name", "inputs", "metadata", "evaluators"}
    return "inputs" in row and "input" not in row and ("expected_output" in row or is_unlabelled)


def _pydantic_id(row: Record) -> Any:
    return row["id"] if "id" in row else row.get("name") or derived_id(row["inputs"])


def _is_data_frame(row: Record) -> bool:
    """Whether a row is of an experiment that LangSmith's client gave as a data frame."""
    return "example_id" in row and "execution_time" in row


def _spread_object(prefixes: tuple[str, ...], row: Record) -> Record:
    """The object that a data frame spreads over columns such as `inputs.text`."""
    return {name.partition(".")[2]: row[name] for name in row if name.startswith(prefixes)}


def _frame_values(prefix: str, row: Record) -> Record:
    values = _spread_object((prefix,), row)
    if isinstance(row, Cells):
        return {
            name: cell_value(cell, is_list=False, strict=False) for name, cell in values.items()
        }
    return values


def _frame_labels(row: Record) -> Record:
    """A data frame's `reference.` columns as labels. An empty cell is no label."""
    if isinstance(row, Cells):
        row = Cells({name: cell for name, cell in row.items() if cell.strip()})
    return _frame_values("reference.", row)


def _parsed_inputs(row: Record) -> Any:
    return embedded(find(row, "inputs")[1])


def _failure(error: Any) -> CallFailed:
    """The failure that a batch's error object stands for, with its message if it has one."""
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
    if not isinstance(result := row["result"], dict) or "type" not in result:
        raise CallFailed("the batch row holds no result")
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
    result = row.get("result")
    return "custom_id" in row and isinstance(result, dict) and result.get("type") in kinds


# The presets come last, since they name the functions above.
_frame_input = partial(_spread_object, ("inputs.", "input."))
# Braintrust's rows have our own keys, and need no preset.
_CASE_PRESETS = (
    Preset("Label Studio", is_label_studio_task, {"input": "data"}),
    Preset(
        "pydantic-evals",
        _is_pydantic_case,
        {"id": _pydantic_id, "input": "inputs", "expected": "expected_output"},
    ),
    Preset("DeepEval", _fits_paths("expectedOutput"), {"expected": "expectedOutput"}),
    Preset("DeepEval", _fits_paths("expected_output"), {"expected": "expected_output"}),
    Preset("DeepEval", _fits_paths("input", "metricsData"), {}),  # a test case with no label
    Preset(  # an experiment, whose `outputs` are a system's answers
        "LangSmith",
        _fits_paths("inputs", "reference_outputs"),
        {"input": _parsed_inputs, "expected": "reference_outputs"},
    ),
    Preset(
        "LangSmith",
        _is_data_frame,
        {"id": "example_id", "input": _frame_input, "expected": _frame_labels},
    ),
    Preset(
        "LangSmith", _fits_paths("inputs", "outputs"), {"input": "inputs", "expected": "outputs"}
    ),
    Preset(
        "LangSmith",
        _fits_prefixes("input_", "output_"),
        {"input": "input_*", "expected": "output_*"},
    ),
)
_BATCHES = (
    ("OpenAI batch", _is_openai_batch, _openai_reply),
    ("Anthropic batch", _is_anthropic_batch, _anthropic_reply),
)
_OUTPUT_PRESETS = (
    Preset("DeepEval", _fits_paths("actualOutput"), {"output": "actualOutput"}),
    Preset("DeepEval", _fits_paths("actual_output"), {"output": "actual_output"}),
    Preset("LangSmith", _fits_paths("inputs", "outputs"), {"input": "inputs", "output": "outputs"}),
    Preset(
        "LangSmith",
        _is_data_frame,
        {"input": _frame_input, "output": partial(_frame_values, "outputs.")},
    ),
)


def _first_fitting(presets: Iterable[Preset], row: Record) -> Preset | None:
    return next((preset for preset in presets if preset.fits(row)), None)
