"""The jinja2 set-up that all templates share."""

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from gate.core.errors import count
from gate.reports.escape import one_line
from gate.reports.view import advice, figures, remarks

TEMPLATES = Environment(
    loader=PackageLoader("gate.reports"),
    autoescape=select_autoescape(["html.j2"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.globals |= {"advice": advice, "figures": figures, "remarks": remarks}
TEMPLATES.filters |= {
    "one_line": one_line,
    "sentence": remarks.sentence,
    "count": count,
    "percent": figures.percent_or_dash,
}
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
