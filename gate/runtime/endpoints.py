"""Settings of a chat endpoint, and `${VARIABLE}` in settings."""

import os
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SerializerFunctionWrapHandler, model_serializer

from gate.core.errors import GateError
from gate.core.options import Options, Positive
from gate.runtime.environment import without_github

CREDENTIAL = r"(?:key|token|secret|pass|pwd|auth|sig|credential|cookie|session|jwt|code|pat\b)"
_SHORTEST_CREDENTIAL = 8
_KEY_HEADER = re.compile(
    r"(?:authorization|(?:api|subscription)-?key|token|secret)$", re.IGNORECASE
)
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def _url(text: str) -> str:
    if not text.startswith(("http://", "https://", "${")):
        raise ValueError("must start with http://, https:// or a ${VARIABLE}.")
    return text


Url = Annotated[str, AfterValidator(_url)]


class Limits(Options):
    """How long a call may take, how often it is tried again, and how many run at once."""

    timeout: float = Field(default=60, gt=0)
    retries: int = Field(default=3, ge=0, le=20)
    concurrency: Positive = 4


class ChatModel(Options):
    """A model behind an OpenAI-compatible endpoint."""

    base_url: Url
    model: str
    api: Literal["chat", "responses"] = "chat"
    api_key_env: str = Field(default="OPENAI_API_KEY", pattern=r"^[A-Za-z_]\w{0,63}$")
    temperature: float | None = Field(default=0, ge=0)
    max_tokens: Positive | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    headers: dict[str, str] = Field(default_factory=dict)

    @model_serializer(mode="wrap")
    def _without_default_api(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """The settings as signatures and stamps hold them: with `api` only if it is another."""
        return {key: value for key, value in dump(self).items() if (key, value) != ("api", "chat")}

    def api_key(self) -> str:
        """The key to send, or an empty text.

        A local server needs none, so only a variable that the user named must be set.
        """
        if "api_key_env" in self.model_fields_set:
            return variable(self.api_key_env)
        if {"authorization", "api-key", "x-api-key"} & set(map(str.lower, self.headers)):
            return ""  # OpenAI's key is not for an endpoint that has its own
        return without_github().get(self.api_key_env, "").strip()

    def secrets(self) -> list[str]:
        """The values in these settings that must be masked."""
        query = self.base_url.partition("?")[2].split("&")
        in_url = [value for pair in query if is_credential(pair) for value in values_in(pair)]
        return [self.api_key(), *in_url, *secrets_in(self.headers)]


def is_credential(name: str) -> bool:
    return bool(re.search(CREDENTIAL, name, re.IGNORECASE))


def secrets_in(headers: dict[str, str]) -> list[str]:
    """The secrets in headers: every variable's value, and a credential that is written out."""
    written = [
        text.rpartition(" ")[2] for name, text in headers.items() if _KEY_HEADER.search(name)
    ]
    from_environment = [value for text in headers.values() for value in values_in(text)]
    return from_environment + [text for text in written if len(text) >= _SHORTEST_CREDENTIAL]


def variable(name: str) -> str:
    """An environment variable's value. Raises GateError if it is unset, or GitHub's token."""
    if value := without_github().get(name, "").strip():
        return value
    if os.environ.get(name, "").strip():
        raise GateError(f"{name} holds GitHub's token, which is never sent on. Use another key.")
    raise GateError(f"the environment variable {name} is not set. Set it for this step.")


def expand(text: str) -> str:
    """The text with each `${VARIABLE}` replaced by its value."""
    return _VARIABLE.sub(lambda match: variable(match[1]), text)


def values_in(text: str) -> list[str]:
    """The value of each `${VARIABLE}` in the text."""
    return [variable(name) for name in _VARIABLE.findall(text)]
