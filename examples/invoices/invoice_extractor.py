"""A small invoice reader. It misses lines without a quantity and believes quoted ones."""

import re
from typing import Any

_LINE = re.compile(r"(\d+) x (.+) @ ([\d,.]+)")


def extract(invoice: str) -> dict[str, Any]:
    vendor, heading, *rest = invoice.splitlines()
    number, date = heading.removeprefix("Invoice ").split(", ", 1)
    lines = [
        {"item": item, "quantity": int(quantity), "price": float(price.replace(",", ""))}
        for quantity, item, price in _LINE.findall(invoice)
    ]
    total = rest[-1].removeprefix("Total: ")
    return {
        "vendor": {"name": vendor},
        "number": number,
        "date": date,
        "total": total,
        "lines": lines,
    }
