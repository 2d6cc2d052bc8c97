"""The result as JSON."""

from pydantic import TypeAdapter

from gate.data import Result


def format_result(result: Result) -> bytes:
    return TypeAdapter(Result).dump_json(result) + b"\n"
