"""Labels that no rule reads: under a mistyped key, or of a field that has no rule.

This covers each step of a dotted path, the subfields of records, and slips for `critical` and
`tags`. Keys that differ in a number are two keys, as are keys to which one row gives two values.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from gate.config.schema import Config
from gate.core.cases import Case
from gate.core.errors import Problem, short_list
from gate.core.values import MISSING, as_text, lookup, prefixes, quoted
from gate.formats.csv import heading
from gate.formats.keys import CASE_KEYS, YES_NO, Record, letters
from gate.formats.layout import Layout
from gate.formats.mapping import Row
from gate.formats.rows import PARQUET

_WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
# The columns in which a sheet keeps notes on a case, or a system's answers to it.
_NOT_A_LABEL = re.compile(
    r"(?:^|_)(?:notes?|comments?|remarks?|meta|metadata|annotat\w+|label+e[rd]|review(?:e[rd])?"
    r"|checked|pred|predict\w+|actual|outputs?|inputs?)(?:$|[_.])|^_|^(?:created|updated)(?:_|$)"
    r"|^(?:source|origin|split|dataset|file|filename|path|index|row|uuid|model|prompt|error"
    r"|repeat|latency_ms|vars|assert|tag|is_critical)$"
)


class _Labels(NamedTuple):
    """The labels of a row, or of one record in it."""

    line: int
    labels: Record


def mistyped_keys(rows: Sequence[Row], layout: Layout, path: Path) -> Iterator[Problem]:
    """A problem for each mistyped or misplaced key that holds a label, tags or `critical`."""
    if not layout.fields:
        return
    if path.suffix.lower() in PARQUET:  # it holds null for each key that a row does not have
        rows = [
            replace(r, body=_without_nulls(r.body), others=_without_nulls(r.others)) for r in rows
        ]
    yield from _mistyped_keys_of_ours(rows, layout, path)
    rows = [row for row in rows if isinstance(row.body, dict)]
    needed = set(layout.labelled)
    if not all(row.body.keys() >= needed for row in rows):
        yield from _mistyped_in(_labels_of(rows), layout.labelled, layout.fields, path)
    with_other_keys = [row for row in rows if row.others and not row.is_flat]
    for name in layout.labelled:
        yield from _misplaced(with_other_keys, name, path)
        if subfields := layout.subfields.get(name):
            records = [
                _Labels(line, record)
                for line, labels in _labels_of(rows)
                for record in _records(lookup(labels, name))
            ]
            # A subfield that no record has is the rule's mistake, which its grader reports.
            in_use = [s for s in subfields if any(_has(record.labels, s) for record in records)]
            yield from _mistyped_in(records, in_use, subfields, path)


def ungraded_labels(cases: Iterable[Case], config: Config) -> list[str]:
    """The labelled fields that no rule grades, as dotted paths."""
    graded = set(config.fields)
    heads = {prefix for name in graded for prefix in prefixes(name)}
    ungraded: dict[str, None] = {}
    columns: dict[str, None] = {}
    for case in cases:
        if not (graded.issuperset(case.expected) or case.bare_fields):
            ungraded |= dict.fromkeys(_ungraded_paths(case.expected, "", graded, heads))
        if case.other_columns:
            columns |= dict.fromkeys(case.other_columns)
    return list(ungraded | dict.fromkeys(_label_columns(columns, config, heads)))


@lru_cache(maxsize=4096)
def is_typo(written: str, meant: str) -> bool:
    """Whether a key is a typo for another, as `catgory` is and `address2` or `max_price` is not."""
    if letters(written) == letters(meant):
        return bool(letters(meant))
    if re.findall(r"\d+", written) != re.findall(r"\d+", meant):
        return False
    written_words, meant_words = _words(written), _words(meant)
    if len(written_words) == len(meant_words):
        pairs = zip(written_words, meant_words, strict=True)
        return all(a == b or _is_mistyped_word(a, b) for a, b in pairs)
    # `duedat` is a typo for `due_date`, but `total_a` is none for `total`.
    has_extra_word = set(written_words) > set(meant_words) or set(meant_words) > set(written_words)
    return not has_extra_word and _is_mistyped_word(letters(written), letters(meant))


def _words(key: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(key)]


def _is_mistyped_word(written: str, meant: str) -> bool:
    """Whether one word is a slip of the keyboard for another, or its plural.

    The shorter a word, the likelier that a change makes another word: `rate` is not `date`.
    """
    from rapidfuzz.distance import OSA

    if re.sub("ies$", "y", written) == re.sub("ies$", "y", meant):
        return True
    distance = OSA.distance(written, meant)
    starts_alike = written[:1] == meant[:1]
    if distance != 1:
        return distance == 2 and starts_alike and len(meant) >= 8
    if sorted(written) == sorted(meant):
        return len(meant) >= 3
    if not starts_alike:
        return len(meant) >= 6
    return len(meant) >= (4 if len(written) == len(meant) else 3)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _labels_of(rows: Iterable[Row]) -> list[_Labels]:
    """Each row's labels. In a flat row, any key that is not ours may be meant as one."""
    return [_Labels(row.line, row.body | row.others if row.is_flat else row.body) for row in rows]


def _mistyped_keys_of_ours(rows: Sequence[Row], layout: Layout, path: Path) -> Iterator[Problem]:
    has_tags = any(row.our_values.get("tags") for row in rows)
    reported = set(CASE_KEYS)  # one of these is among the others only if `case_keys` replaces it
    for row in rows:
        for key in row.others:
            if key not in reported and (meant := _meant_key(key, row, layout, has_tags)):
                reported.add(key)
                yield Problem(
                    f"this row has {quoted(key)}, which would be ignored. If it means `{meant}`, "
                    f"rename it, or set `case_keys: {{{meant}: {key}}}`. If not, give it a name "
                    "that is less alike.",
                    str(path),
                    row.line,
                )


def _meant_key(key: str, row: Row, layout: Layout, has_tags: bool) -> str | None:
    """The key of ours that the row lacks, and that `key` is a typo for."""
    if is_typo(key, "critical") or letters(key) == "iscritical":
        is_taken = "critical" in layout.case_keys or "critical" in layout.fields
        says_yes = YES_NO.get(as_text(row.others[key]).strip().lower())
        if says_yes and not is_taken and row.our_values.get("critical") in (None, ""):
            return "critical"
    if has_tags and "tags" not in row.our_values and is_typo(key, "tags"):
        return "tags"
    has_no_labels = row.is_flat and not row.body and not row.is_in_table
    return "expected" if has_no_labels and is_typo(key, "expected") else None


def _has(labels: Record, name: str) -> bool:
    return name in labels or lookup(labels, name) is not MISSING


def _records(label: Any) -> Iterator[Record]:
    """The objects in a label, which may be one, or lists of them."""
    if isinstance(label, dict):
        yield label
    elif isinstance(label, list):
        for inner in label:
            yield from _records(inner)


def _mistyped_in(
    rows: Sequence[_Labels], names: Sequence[str], graded: Collection[str], path: Path
) -> Iterator[Problem]:
    """A problem for each typo for one of `names`. A key that is `graded` itself is no typo."""
    heads = {prefix for name in graded for prefix in prefixes(name)}
    lines_by_typo: dict[tuple[str, str], dict[int, None]] = defaultdict(dict)
    fields: dict[tuple[str, str], str] = {}
    needed = set(names)
    incomplete = [row for row in rows if not row.labels.keys() >= needed]
    for name in names:
        for row in incomplete:
            if _has(row.labels, name):
                continue
            for pair in _typos_for(row.labels, name):
                lines_by_typo[pair][row.line] = None
                fields[pair] = name
    for (written, meant), lines in lines_by_typo.items():
        name = fields[written, meant]
        labelled = [row.labels for row in rows if _has(row.labels, name)]
        # A row that gives the two keys different values shows that they are two things.
        if written in heads or any(
            lookup(labels, written) not in (MISSING, lookup(labels, meant)) for labels in labelled
        ):
            continue
        if labelled:
            message = (
                f"this row has {quoted(written)} but no {quoted(meant)}, so its label would not be "
                f"graded. Did you mean {quoted(meant)}? Correct the key. If it is another label, "
                "rename it, or give a case both."
            )
            yield _problem(message, list(lines), path)
        else:
            message = (
                f"no case expects the field {quoted(name)}, but this row has {quoted(written)}. "
                f"Correct the key to {quoted(meant)}, or the thresholds file if you mean "
                f"{quoted(written)}."
            )
            yield _problem(message, list(lines)[:1], path)


def _typos_for(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """Each dotted path in `value` that is a typo for `name` or its start, with the right path."""
    if isinstance(value, list):
        value = {str(index): inner for index, inner in enumerate(value)}
    if not isinstance(value, dict):
        return
    for head in prefixes(name):
        if head in value:
            for written, meant in _typos_for(value[head], name[len(head) + 1 :]):
                yield f"{head}.{written}", f"{head}.{meant}"
        else:
            yield from ((key, head) for key in value if is_typo(key, head))


def _misplaced(rows: Sequence[Row], name: str, path: Path) -> Iterator[Problem]:
    """A problem if rows hold a field's label beside `expected`, and not in it."""
    outside = [row for row in rows if _has(row.others, name)]
    if outside and not any(_has(row.body, name) for row in outside):
        message = f"this row has {quoted(name)} beside `expected`, so it is not graded. Move it in."
        yield _problem(message, [row.line for row in outside], path)


def _problem(message: str, lines: Sequence[int], path: Path) -> Problem:
    """The problem at the first of its lines, with a mention of the others."""
    first, *others = lines
    if others and path.is_dir():
        message += f" Other files like it: {len(others)}."
    elif others:
        message += f" Other lines like it: {short_list(list(map(str, others)))}."
    return Problem(message, str(path), first)


def _ungraded_paths(
    labels: Record, above: str, fields: Collection[str], heads: Collection[str]
) -> Iterator[str]:
    """The path of each label that is no field, and holds none. `heads` are the fields' prefixes."""
    for key, value in labels.items():
        if (name := above + key) not in heads:
            yield name
        elif name not in fields and isinstance(value, dict):
            yield from _ungraded_paths(value, f"{name}.", fields, heads)


def _label_columns(columns: Iterable[str], config: Config, heads: set[str]) -> Iterator[str]:
    """The columns that may hold labels: no setting names them, and they do not look like notes."""
    # One sheet may hold the answers too, and a mapping may reach into a column.
    mapped = [*config.case_keys.model_dump().values(), *config.output_keys.model_dump().values()]
    paths = [*filter(None, mapped), *(place.path for place in config.places.values())]
    taken = {heading(prefix) for path in paths for prefix in prefixes(path)} - heads
    output = config.output_keys.output or ""
    for column in columns:
        title = heading(column)
        is_output = "*" in output and title.startswith(heading(output[:-1]))
        if not (is_output or title in taken or title in CASE_KEYS or _NOT_A_LABEL.search(title)):
            yield column
