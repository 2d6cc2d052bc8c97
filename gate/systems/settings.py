"""The `system:` block."""

from pydantic import Field

from gate.options import FunctionName, Options, Positive


class System(Options):
    python: FunctionName
    timeout: float = Field(default=60, gt=0)
    concurrency: Positive = 4
