"""The extractor after a refactor that breaks `priority` and nothing else.

The mistake: the priority rules were tidied into alphabetical order. The first match wins, so
`high` is now tried before `urgent`, and an outage that also says "blocked" drops to `high`.
"""

from examples.tickets import extractor

PRIORITY_RULES = dict(sorted(extractor.PRIORITY_RULES.items()))


def extract(ticket: str) -> dict[str, str | None]:
    """Return the four fields, with `priority` taken from the reordered rules."""
    return extractor.extract(ticket) | {"priority": extractor.priority(ticket, PRIORITY_RULES)}
