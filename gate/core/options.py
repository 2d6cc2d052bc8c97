"""The base of every block in thresholds.yaml."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from gate.core.cells import Cell
from gate.core.errors import did_you_mean


def invalid(problems: Mapping[str, str]) -> ValidationError:
    """An error that points at keys of the block being read, so that each gets its line."""
    details = [
        InitErrorDetails(
            type=PydanticCustomError("option", "{text}", {"text": text}), loc=(key,), input=key
        )
        for key, text in problems.items()
    ]
    return ValidationError.from_exception_data("options", details)


def reject_unknown(keys: Collection[str], allowed: Collection[str]) -> None:
    if unknown := [key for key in keys if key not in allowed]:
        raise invalid({key: f"unknown key. {did_you_mean(key, allowed)}" for key in unknown})


class Options(BaseModel):
    """A block of settings. It is frozen, and refuses an unknown key with a suggestion."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
        regex_engine="python-re",  # Rust's takes 30 ms at each start to compile `\w{0,63}`
    )

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _read_block(cls, data: Any) -> Any:
        if isinstance(data, dict):
            data = cls.expand(data)
            reject_unknown(data, cls.known_keys())
            data = {key: cls._as_listed(key, value) for key, value in data.items()}
        return data

    @classmethod
    def _as_listed(cls, key: str, value: Any) -> Any:
        """The option's choice that a value spells in any letter case, or else the value."""
        if not isinstance(value, str) or key not in cls.model_fields:
            return value
        for choice in _choices(cls.model_fields[key].annotation):
            if str(choice).lower() == value.strip().lower():
                return choice
        return value

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Rewrite a block's shorthand as its full form."""
        return data


def as_number(value: Any) -> Any:
    """A text that spells a number, as that number."""
    if isinstance(value, str) and type(number := Cell(value.strip()).literal()) in (int, float):
        return number
    return value


def as_whole(value: Any) -> Any:
    """`"3"` and `3.0` as 3; anything else is left for the caller to refuse."""
    number = as_number(value)
    return int(number) if isinstance(number, float) and number.is_integer() else number


def as_share(value: Any) -> Any:
    """The number from 0 to 1 that a value is or spells. Raises ValueError for any other."""
    value = as_number(value)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and 0 <= value <= 1:
        return value
    hint = "Write it like 0.85."
    if is_number and 1 < value <= 100:
        hint = f"For {value}%, write {value / 100:g}."
    raise ValueError(f"{value!r} is not a number from 0 to 1. {hint}")


def _choices(annotation: Any) -> list[Any]:
    """The literal values that a type allows."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _function_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+:[\w.]+", name):
        raise ValueError(f'"{name}" must name a function like "package.module:function".')
    return name


Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(as_share)]
Count = Annotated[int, Field(ge=0, strict=True), BeforeValidator(as_whole)]
Positive = Annotated[int, Field(ge=1, strict=True), BeforeValidator(as_whole)]
FunctionName = Annotated[str, AfterValidator(_function_name)]
