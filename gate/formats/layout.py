"""What the readers of cases and outputs need to know of the thresholds file."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from gate.config.schema import Config, FieldRule
from gate.core.cases import TOOL_CALLS, WHOLE_OUTPUT, Case, Place


@dataclass(frozen=True)
class Layout:
    """The settings for reading rows. If `fields` is empty, each key that is not ours is a field."""

    encoding: str = "utf-8"
    fields: Mapping[str, bool] = field(default_factory=dict)  # whether each holds a list
    case_keys: Mapping[str, str] = field(default_factory=dict)
    output_keys: Mapping[str, str] = field(default_factory=dict)
    sources: Mapping[str, str] = field(default_factory=dict)  # each field's `from`
    needs_no_field: bool = False  # every check is on the whole output
    checks_whole_output: bool = False  # some check is
    label_free: Collection[str] = ()  # the fields that are graded without a label
    allows_unlabelled: bool = False  # the rules say what a case with no label at all means
    subfields: Mapping[str, Collection[str]] = field(default_factory=dict)  # graded in records
    free_names: Collection[str] = ()  # `document` fields, whose name need be no key of a label
    reads_tool_calls: bool = False

    @property
    def labelled(self) -> list[str]:
        """The fields that are graded against labels."""
        return [name for name in self.fields if name not in self.label_free]


def layout_of(config: Config) -> Layout:
    """The settings for reading rows that this thresholds file implies."""
    rules = config.fields
    holds_list = {
        name: rule.main_check.takes_list
        for name, rule in rules.items()
        if not rule.main_check.whole_output
    }
    label_free = {name for name, rule in rules.items() if not reads_label(rule)}
    return Layout(
        encoding=config.encoding,
        fields=holds_list,
        case_keys=config.case_keys.model_dump(exclude_none=True),
        output_keys=config.output_keys.model_dump(exclude_none=True),
        sources={name: place.path for name, place in config.places.items()},
        needs_no_field=not holds_list,
        checks_whole_output=any(c.whole_output for rule in rules.values() for c in rule.checks),
        label_free=label_free,
        allows_unlabelled=bool(label_free) or any(rule.unlabelled for rule in rules.values()),
        subfields={name: getattr(rule.main_check, "fields", ()) for name, rule in rules.items()},
        free_names=[name for name, rule in rules.items() if _has_free_name(rule)],
        reads_tool_calls=any(map(_reads_tool_calls, rules.values())),
    )


def places_of(config: Config, cases: Mapping[str, Case]) -> dict[str, Place]:
    """Where outputs hold each field. Without a `from`, answers may be as bare as the labels."""
    bare = {name for case in cases.values() for name in case.bare_fields}
    places = config.places
    for name, rule in config.fields.items():
        if rule.source:
            places[name] = places[name]._replace(in_tool_calls=_reads_tool_calls(rule))
        elif name in bare and _has_free_name(rule):
            places[name] = places[name]._replace(path=WHOLE_OUTPUT)
        elif name in bare:
            places[name] = places[name]._replace(may_be_bare=True)
    return places


def reads_label(rule: FieldRule) -> bool:
    """Whether any of the rule's checks compares the field with a label."""
    return any(check.reads_reference and not check.whole_output for check in rule.checks)


def _has_free_name(rule: FieldRule) -> bool:
    return rule.main_check.grader == "document"


def _reads_tool_calls(rule: FieldRule) -> bool:
    return (rule.source or "").partition(".")[0] == TOOL_CALLS
