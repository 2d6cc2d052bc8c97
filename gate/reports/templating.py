"""The jinja2 set-up that all templates share."""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from gate.core.errors import count
from gate.core.values import percent
from gate.reports.escape import one_line
from gate.reports.view import cases, figures, remarks


def templates(**filters: Callable[..., Any]) -> Environment:
    """The templates, with these filters beside the shared ones."""
    environment = Environment(
        loader=PackageLoader("gate.reports"),
        autoescape=select_autoescape(["html.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"cases": cases, "figures": figures, "remarks": remarks}
    environment.filters |= {
        "one_line": one_line,
        "sentence": lambda text: f"{text[:1].upper()}{text[1:]}.",
        "count": count,
        "percent": lambda share: figures.NO_FIGURE if share is None else percent(share),
        **filters,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
