"""How the eval set and the graders differ from what a lock recorded."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from gate.core.cases import Case
from gate.core.errors import some
from gate.core.inputs import differs_only_in_files, has_input
from gate.core.lock import Lock, Signature, is_hash_of
from gate.core.values import MISSING, lookup, show
from gate.graders.base import Grader
from gate.graders.registry import parse_grader


@dataclass
class CaseDrift:
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    input_edited: list[str] = field(default_factory=list)
    expected_edited: list[str] = field(default_factory=list)
    expected_added: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        kinds = {kind.replace("_", " "): ids for kind, ids in vars(self).items() if ids}
        return "; ".join(f"{kind}: {some(ids)}" for kind, ids in kinds.items())


def case_drift(lock: Lock, cases: Mapping[str, Case], names: Collection[str]) -> CaseDrift:
    drift = CaseDrift(removed=[case_id for case_id in lock.cases if case_id not in cases])
    recorded_names = [name for name in names if name in lock.signatures]
    hashes: dict[str, Any] = {}  # labels repeat, and need hashing only once
    for case in cases.values():
        record = lock.cases.get(case.id)
        if record is None:
            drift.added.append(case.id)
            continue
        if not has_input(case, record.input):
            is_file = differs_only_in_files(case, record.input)
            drift.input_edited.append(
                f"{case.id} (a file replaced or absent)" if is_file else case.id
            )
        for name in recorded_names:
            expected = case.expected.get(name) or lookup(case.expected, name)
            if (known := record.fields.get(name)) is None:
                if expected is not MISSING:
                    drift.expected_added.append(f"{case.id} ({name})")
            elif isinstance(expected, str) and hashes.get(known.expected) == expected:
                continue
            elif not is_hash_of(known.expected, case, expected):
                drift.expected_edited.append(f"{case.id} ({name})")
            else:
                hashes[known.expected] = expected
    return drift


def sign(written: Grader, in_force: Grader) -> Signature:
    return Signature(in_force.signed_settings(), written.signed_settings(stated_only=True))


def with_recorded_defaults(checks: Sequence[Grader], recorded: Sequence[Signature]) -> list[Grader]:
    """Settings that the user never wrote keep their recorded value, whatever today's default is."""
    kept = []
    for check, signature in zip(checks, recorded, strict=True):
        stated = check.model_dump(mode="json", exclude_unset=True)
        version = signature.settings.get("version", 1)
        if check.version > version or stated.get("version", version) != version:
            kept.append(check)  # one version's defaults do not suit another
            continue
        try:
            merged = _inherit(stated, signature.stated, signature.settings)
            kept.append(parse_grader(merged | {"version": version}))
        except ValidationError:  # grader_drift says why
            kept.append(check)
    return kept


def _inherit(
    now: dict[str, Any], stated: dict[str, Any], settings: dict[str, Any]
) -> dict[str, Any]:
    merged = dict(now)
    for key, value in settings.items():
        if key not in now and key not in stated:
            # A recorded revision belongs to the recorded model.
            model = key.replace("revision", "model")
            if now.get(model) == settings.get(model) or not (model in now or model in stated):
                merged[key] = value
        elif all(isinstance(each.get(key), dict) for each in (now, stated, settings)):
            merged[key] = _inherit(now[key], stated[key], value)
    return merged


def recorded_graders(recorded: Sequence[Signature]) -> list[Grader]:
    """Raises ValidationError on settings that this version does not know."""
    return [parse_grader(signature.settings) for signature in recorded]


def grader_drift(before: Sequence[Grader], after: Sequence[Grader]) -> list[tuple[str, str, str]]:
    """Each setting that differs, as (name, old, new)."""
    old_names, new_names = ([check.grader for check in side] for side in (before, after))
    if old_names != new_names:
        return [("grader", ", ".join(old_names), ", ".join(new_names))]
    return [
        change
        for old, new in zip(before, after, strict=True)
        for change in _differences("", old.signed_settings(), new.signed_settings())
    ]


def _differences(at: str, old: Any, new: Any) -> list[tuple[str, str, str]]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [(at, show(old), show(new))]
    return [
        change
        for key in old | new
        for change in _differences(f"{at}.{key}".lstrip("."), old.get(key), new.get(key))
    ]
