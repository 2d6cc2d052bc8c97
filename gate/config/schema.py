"""What thresholds.yaml may hold."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    TypeAdapter,
    field_validator,
    model_validator,
)

from gate.core.cases import Place
from gate.core.options import (
    Count,
    FunctionName,
    Options,
    Positive,
    Share,
    as_share,
    invalid,
    reject_unknown,
)
from gate.graders.base import Grader
from gate.graders.registry import RETIRED_KEYS, AnyGrader, grader_class
from gate.runtime.endpoints import ChatModel, Limits, Url, secrets_in, values_in

PLACEHOLDER = "{{input}}"
FLOORS = ("min_by_tag", "min_precision", "min_recall")
_MEMBER_FLOORS = ("min_precision", "min_recall")
_SYSTEM_KINDS = ("python", "node", "command", "http", "chat")
_OR_NUMBER: dict[str, Any] = {"type": ["object", "number"]}

Floors = dict[str, Share]  # by tag or class; the name `*` stands for each one
KeyName = Annotated[str, Field(min_length=1)]  # a key, or a dotted path


class Endpoint(Options):
    """The `http` block: where to post each input, and in what body."""

    url: Url
    headers: dict[str, str] = Field(default_factory=dict)
    body: Any = Field(default={"input": PLACEHOLDER})

    def secrets(self) -> list[str]:
        """The values taken from the environment, and credentials written in the headers."""
        return [*values_in(self.url), *secrets_in(self.headers)]


class Price(Options):
    """The price of a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    def of(self, usage: Mapping[str, Any]) -> float | None:
        """What a chat completion cost, if it counts its tokens."""
        sent, received = usage.get("prompt_tokens"), usage.get("completion_tokens")
        if isinstance(sent, int) and isinstance(received, int):
            return (sent * self.input + received * self.output) / 1e6
        return None


class Message(Options):
    """One message of a chat prompt, written out or kept in a file."""

    role: Literal["system", "developer", "user", "assistant"]
    content: str | None = None
    file: str | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.content is None) == (self.file is None):
            raise ValueError("give a message either `content` or `file`.")
        return self


class Prompted(ChatModel):
    """The `chat` block: a model and its prompt."""

    prompt: str | Annotated[list[Message], Field(min_length=1)]
    temperature: float | None = Field(default=None, ge=0)
    price: Price | None = None

    @field_validator("prompt", mode="before")
    @classmethod
    def _messages(cls, prompt: Any) -> Any:
        """Validate a list of messages first, so that its errors do not also ask for a text."""
        if isinstance(prompt, list):
            return TypeAdapter(list[Message]).validate_python(prompt)
        return prompt


class System(Limits):
    """The `system` block: how to call the extractor."""

    python: FunctionName | None = None
    node: str | None = None
    command: Annotated[str | list[str], Field(min_length=1)] | None = None
    http: Endpoint | None = None
    chat: Prompted | None = None
    files: list[Annotated[str, Field(min_length=1)]] = Field(default_factory=list)
    output_path: str | None = None
    cost_path: str | None = None

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        """The block with its shorthands written out: a lone pattern, and a bare URL."""
        if isinstance(data.get("files"), str):
            data = data | {"files": [data["files"]]}
        if isinstance(data.get("http"), str):
            data = data | {"http": {"url": data["http"]}}
        return data

    @property
    def prompt_files(self) -> list[str]:
        prompt = self.chat.prompt if self.chat else []
        if isinstance(prompt, str):
            return [prompt]
        return [message.file for message in prompt if message.file]

    @property
    def shows_dependencies(self) -> bool:
        """Whether the gate can tell which files its answers depend on."""
        return bool(self.chat or self.python or self.node or self.files)

    @field_validator("node")
    @classmethod
    def _file_and_function(cls, name: str | None) -> str | None:
        if name is not None:
            file, _, function = name.rpartition(":")
            if not (file and function) or PureWindowsPath(file).anchor:
                raise ValueError(
                    'write "file:function", such as "src/extract.ts:extract", with the path from '
                    "the folder of the thresholds file."
                )
        return name

    @field_validator("files")
    @classmethod
    def _relative(cls, patterns: list[str]) -> list[str]:
        if any(PureWindowsPath(pattern.removeprefix("!")).anchor for pattern in patterns):
            raise ValueError("write each pattern from the folder of the thresholds file.")
        return patterns

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _SYSTEM_KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(_SYSTEM_KINDS)}.")
        return self


class CaseKeys(Options):
    """The eval set's names for our keys."""

    id: KeyName | None = None
    input: KeyName | None = None
    expected: KeyName | None = None
    tags: KeyName | None = None
    critical: KeyName | None = None


class OutputKeys(Options):
    """The outputs' names for our keys."""

    id: KeyName | None = None
    input: KeyName | None = None
    output: KeyName | None = None
    error: KeyName | None = None
    repeat: KeyName | None = None
    latency_ms: KeyName | None = None
    cost: KeyName | None = None


class Budgets(Options):
    """The limits on latency and cost."""

    p95_latency_ms: float | None = Field(default=None, gt=0)
    mean_cost: float | None = Field(default=None, ge=0)
    max_cost: float | None = Field(default=None, ge=0)


class FieldRule(Options):
    """How one field is graded, and what it must reach to pass."""

    checks: list[AnyGrader] = Field(min_length=1)
    source: KeyName | None = Field(default=None, alias="from")
    missing_is_null: bool = False
    unlabelled: Literal["none", "skip"] | None = None
    baseline: Share | None = None
    tolerance: Share = 0
    max_broken: Count | None = None
    test: Literal["paired"] | None = None
    min: Share | None = None
    min_by_tag: Floors = Field(default_factory=dict)
    min_precision: Floors = Field(default_factory=dict, json_schema_extra=_OR_NUMBER)
    min_recall: Floors = Field(default_factory=dict, json_schema_extra=_OR_NUMBER)

    _member_floors: dict[str, float] = PrivateAttr(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _set_aside_member_floors(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Validate the rule, keeping floors that are plain numbers apart from those by class."""
        if not isinstance(data, dict):
            return validate(data)
        floors = {}
        for kind in _MEMBER_FLOORS:
            if not isinstance(data.get(kind, {}), dict):
                try:
                    floors[kind] = float(as_share(data[kind]))
                except ValueError as error:
                    raise invalid({kind: str(error)}) from None
        rule = validate({key: value for key, value in data.items() if key not in floors})
        rule._member_floors = floors
        return rule

    @property
    def member_floors(self) -> dict[str, float]:
        """`min_precision` and `min_recall` where they are plain numbers, and so not by class."""
        return self._member_floors

    @property
    def main_check(self) -> Grader:
        """The first check of the field's own value, or else the first check of the whole output."""
        return next((check for check in self.checks if not check.whole_output), self.checks[0])

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        """The rule with `grader` and the options beside it turned into a list of one check."""
        rule_keys = cls.known_keys()
        if "checks" in data and "grader" in data:
            raise invalid({"grader": "give either `grader` or `checks`, not both."})
        if "checks" in data:
            return data
        in_use = [key for key in data if key not in RETIRED_KEYS]
        reject_unknown(in_use, [*rule_keys, *grader_class(data).known_keys()])
        options = {key: value for key, value in data.items() if key not in rule_keys}
        return {key: data[key] for key in rule_keys if key in data} | {"checks": [options]}


class Config(Options):
    """The whole thresholds file."""

    eval_set: str = Field(min_length=1)
    eval_set_sha256: str | None = None
    encoding: str = "utf-8"
    case_keys: CaseKeys = Field(default_factory=CaseKeys)
    output_keys: OutputKeys = Field(default_factory=OutputKeys)
    system: System | None = None
    fields: dict[str, FieldRule] = Field(min_length=1)
    repeats: Positive = 1
    confirm: bool = True
    control: bool | None = None  # unset, it is on if the gate can see what the system depends on
    max_errors: Count = 0
    budgets: Budgets = Field(default_factory=Budgets)
    private: bool | None = None  # unset, it follows from where the eval set is kept
    keep_answers: bool = True
    mask_emails: bool = True

    @property
    def places(self) -> dict[str, Place]:
        """Where an output holds each field, as far as the rules say."""
        return {
            name: Place(
                rule.source or name,
                rule.missing_is_null,
                rule.unlabelled == "none",
                skips_unlabelled=rule.unlabelled == "skip",
            )
            for name, rule in self.fields.items()
        }

    def with_checks(self, checks: Mapping[str, list[Grader]]) -> Self:
        """A copy in which each field has the given checks."""
        fields = {
            name: rule.model_copy(update={"checks": checks[name]})
            for name, rule in self.fields.items()
        }
        return self.model_copy(update={"fields": fields})
