"""Rows of a Parquet file, as JSON values.

Parquet cannot leave a value out, so an empty label expects `null`, except under `unlabelled: skip`.
"""

import datetime
import math
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from gate.core.cells import NumberCell
from gate.core.errors import GateError, describe
from gate.runtime.disk import MAX_BYTES
from gate.runtime.extras import install_extra


def parquet_rows(data: bytes, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row with its number, which stands in for a line."""
    install_extra("parquet")
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        message = "is Parquet, which needs Fieldgate's `parquet` extra. Install it, or pyarrow."
        raise GateError(message, path) from None
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_BYTES:
            raise ValueError(f"it unpacks to over {MAX_BYTES // 2**20} MB")
        rows = file.read(use_threads=False).to_pylist(maps_as_pydicts="strict")
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        message = f"cannot be read as Parquet ({describe(error)}). Export it again."
        raise GateError(message, path) from None
    for number, row in enumerate(rows, 1):
        try:
            yield number, _as_json(row)
        except UnicodeDecodeError:
            message = "this row holds bytes that are not text. Drop that column, or give a path."
            raise GateError(message, path, number) from None


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_as_json, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, Decimal):
        return NumberCell(f"{value:f}")
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, UUID | datetime.timedelta):
        return str(value)
    return value.decode() if isinstance(value, bytes) else value
