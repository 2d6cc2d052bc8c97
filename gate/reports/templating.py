"""The jinja2 set-up that all templates share."""

from jinja2 import BytecodeCache, Environment, PackageLoader, StrictUndefined, select_autoescape
from jinja2.bccache import Bucket

from gate.core.errors import count
from gate.core.values import percent
from gate.reports.escape import one_line
from gate.reports.view import cases, figures, remarks


class _CompiledTemplates(BytecodeCache):
    """Keeps compiled templates in memory: compiling one takes longer than a small check."""

    def __init__(self) -> None:
        self._code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        if bucket.key in self._code:
            bucket.bytecode_from_string(self._code[bucket.key])

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _CompiledTemplates()


def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("gate.reports"),
        bytecode_cache=_COMPILED,
        autoescape=select_autoescape(["html.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {
        "cases": cases,
        "figures": figures,
        "remarks": remarks,
    }
    environment.filters["one_line"] = one_line
    environment.filters["sentence"] = lambda text: f"{text[:1].upper()}{text[1:]}."
    environment.filters["count"] = count
    environment.filters["percent"] = lambda x: figures.NO_FIGURE if x is None else percent(x)
    return environment
