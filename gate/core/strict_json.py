"""JSON without repeated keys or runaway nesting."""

import json
from collections import Counter
from typing import Any

import jiter

from gate.core.values import to_json

MAX_DEPTH = 100


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {to_json(key)} is repeated")
    return value


# NaN is not JSON, but Python and pandas write it. As text it equals no number.
decoder = json.JSONDecoder(object_pairs_hook=_object_without_repeats, parse_constant=str)


def parse_json(text: str) -> Any:
    """The text's value. Raises ValueError on bad syntax, a repeated key or runaway nesting."""
    try:
        try:
            value = jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
        except ValueError:
            value = _parse_slowly(text)
        may_be_deep = len(text) > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH
        if may_be_deep and isinstance(value, dict | list) and _is_too_deep(value):
            raise RecursionError
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep") from None
    return value


def _parse_slowly(text: str) -> Any:
    """Parse what models write and jiter refuses: NaN, and half an emoji from a cut-off reply."""
    return decoder.decode(to_json(decoder.decode(text)).encode(errors="replace").decode())


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        nested = (outer.values() if isinstance(outer, dict) else outer for outer in level)
        level = [inner for values in nested for inner in values if isinstance(inner, dict | list)]
        if not level:
            return False
    return True
