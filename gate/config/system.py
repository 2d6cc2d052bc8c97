"""The `system:` block."""

from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, field_validator, model_validator

from gate.core.options import FunctionName, Options
from gate.remote.settings import ChatModel, Limits, Url, secrets_in, values_in

KINDS = ("python", "command", "http", "chat")
PLACEHOLDER = "{{input}}"


class Endpoint(Options):
    url: Url
    headers: dict[str, str] = Field(default_factory=dict)
    body: Any = Field(default={"input": PLACEHOLDER})

    def secrets(self) -> list[str]:
        """Whatever is sent from the environment, under any name."""
        return [*values_in(self.url), *secrets_in(self.headers)]


class Price(Options):
    """For a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Message(Options):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | None = None
    file: str | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.content is None) == (self.file is None):
            raise ValueError("give a message either `content` or `file`.")
        return self


class Prompted(ChatModel):
    prompt: str | Annotated[list[Message], Field(min_length=1)]
    temperature: float | None = Field(default=None, ge=0)
    price: Price | None = None

    @field_validator("prompt", mode="before")
    @classmethod
    def _messages(cls, prompt: Any) -> Any:
        """Read apart from the union, so that a mistake in one is not blamed on the other form."""
        return (
            TypeAdapter(list[Message]).validate_python(prompt)
            if isinstance(prompt, list)
            else prompt
        )


class System(Limits):
    python: FunctionName | None = None
    command: Annotated[str | list[str], Field(min_length=1)] | None = None
    http: Endpoint | None = None
    chat: Prompted | None = None
    files: list[Annotated[str, Field(min_length=1)]] = Field(default_factory=list)
    output_path: str | None = None
    cost_path: str | None = None

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        if isinstance(data.get("files"), str):
            data = data | {"files": [data["files"]]}
        return data | {"http": {"url": data["http"]}} if isinstance(data.get("http"), str) else data

    @property
    def prompt_files(self) -> list[str]:
        prompt = self.chat.prompt if self.chat else []
        return [prompt] if isinstance(prompt, str) else [each.file for each in prompt if each.file]

    @field_validator("files")
    @classmethod
    def _relative(cls, patterns: list[str]) -> list[str]:
        if any(PureWindowsPath(pattern.removeprefix("!")).anchor for pattern in patterns):
            raise ValueError("write each pattern from the folder of the thresholds file.")
        return patterns

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(KINDS)}.")
        return self
