"""A client of OpenAI-compatible endpoints: chat completions, and the Responses API."""

import re
from typing import Any, NamedTuple
from urllib.parse import parse_qs

import httpx

from gate.core.errors import CallFailed, GateError
from gate.core.strict_json import parse_json
from gate.core.values import as_text, lookup
from gate.models.tokens import usage_of
from gate.normalize.completions import NO_COMPLETION, PROVIDER_ERROR, answer_of, error_in
from gate.normalize.streams import is_stream, join_stream
from gate.runtime.endpoints import ChatModel, Limits, expand
from gate.runtime.http import Answer, Connection, Pace, Refused

_PATHS = {"chat": "/chat/completions", "responses": "/responses"}
_CODE_PATHS = ("code", "status", "type", "details.0.reason")
_STATUS_OF_CODE = {
    "invalid_api_key": 401,
    "authentication_error": 401,
    "api_key_invalid": 401,
    "model_not_found": 404,
    "insufficient_quota": 402,
    "billing_hard_limit_reached": 402,
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "too_many_requests": 429,
    "resource_exhausted": 429,
    "server_error": 500,
    "overloaded_error": 503,
}
_FATAL = (401, 402, 404)  # every other call would be refused too
# These must start the message, whose rest may quote a case about API keys.
_BAD_KEY = re.compile(
    r"API key (?:not valid|expired|not found)"
    r"|(?:incorrect|invalid|missing|please pass a valid) (?:API key|auth)",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"your credit balance is too low", re.IGNORECASE)
_ABOUT_FORMAT = ("response_format", "text.format", "json_schema")


class Completion(NamedTuple):
    """A model's reply to one request."""

    text: str
    usage: dict[str, int]
    seconds: float
    body: dict[str, Any]
    error: str | None = None  # why the reply is no answer, as when it was cut off or refused


class Chat:
    """A chat client. Options that the server rejects are adapted for a judge, never a system."""

    def __init__(
        self, model: ChatModel, limits: Limits, pace: Pace, preferred: dict[str, Any] | None = None
    ) -> None:
        """`preferred` holds a judge's own options, which the user's `params` override."""
        url, headers = _address(model)
        self.connection = Connection(url, headers, model.secrets(), limits, pace)
        self.key_name = model.api_key_env
        self.api = model.api
        self.may_adapt = preferred is not None
        self.options = _options(model, preferred or {})

    async def complete(self, messages: list[dict[str, Any]]) -> Completion:
        """The model's reply, which may hold an error. Raises CallFailed if none came."""
        while True:
            request = self.options | {"messages": messages}
            if self.api == "responses":
                request = _for_responses(request)
            try:
                return self._completion(await self.connection.post(request, _read))
            except Refused as refusal:
                status = _meant_status(refusal)
                if self.may_adapt and status in (400, 422) and self._adapt(refusal.body):
                    continue
                raise self._failure(status, refusal) from None

    def _failure(self, status: int, refusal: Refused) -> GateError | CallFailed:
        """The error for a refusal: a GateError if every other call would fail too."""
        if status == 402:
            return self.connection.out_of_credit(refusal.body)
        problem = self.connection.logged(str(refusal), refusal.body)
        answered = f"the chat endpoint answered {problem}."
        advice = f"`base_url`, `model` and the key in {self.key_name}."
        if status in (401, 404):
            return GateError(f"{answered} Check {advice}")
        if status == 403:  # moderation may have flagged this input alone
            return CallFailed(f"{answered} If it refuses every input, check {advice}")
        return CallFailed(problem)

    def _completion(self, answer: Answer) -> Completion:
        text, error = "", None
        try:
            text = answer_of(answer.body)
        except CallFailed as failure:
            error = str(failure)
            problem, _, quote = error.partition(": ")
            if problem in (NO_COMPLETION, PROVIDER_ERROR):  # the provider's words may hold a key
                error = self.connection.logged(problem, quote)
        return Completion(text, usage_of(answer.body), answer.seconds, answer.body, error)

    def _adapt(self, complaint: str) -> bool:
        """Drop or respell an option that this server rejects. Each happens once at most."""
        is_about_format = any(word in complaint for word in _ABOUT_FORMAT)
        if "temperature" in complaint and "temperature" in self.options:
            del self.options["temperature"]
        elif "max_completion_tokens" in complaint and "max_tokens" in self.options:
            self.options["max_completion_tokens"] = self.options.pop("max_tokens")
        elif "response_format" in self.options and is_about_format:
            if self.options.pop("response_format").get("type") == "json_schema":
                self.options["response_format"] = {"type": "json_object"}
        else:
            return False
        return True

    async def close(self) -> None:
        await self.connection.close()


def _address(model: ChatModel) -> tuple[str, dict[str, str]]:
    """The URL and the headers of every request."""
    base, mark, query = expand(model.base_url).partition("?")
    base = base.rstrip("/").removesuffix(_PATHS["chat"]).removesuffix(_PATHS[model.api])
    url = f"{base}{_PATHS[model.api]}{mark}{query}"
    headers = {}
    if key := model.api_key():
        is_azure = "api-version" in parse_qs(query)
        headers = {"api-key": key} if is_azure else {"authorization": f"Bearer {key}"}
    headers |= {name.lower(): expand(value) for name, value in model.headers.items()}
    return url, headers


def _options(model: ChatModel, preferred: dict[str, Any]) -> dict[str, Any]:
    """The body of every request, less its messages."""
    options = {
        "model": model.model,
        "temperature": model.temperature,
        "max_tokens": model.max_tokens,
        **preferred,
        **model.params,
    }
    if "max_completion_tokens" in options and "max_tokens" not in model.model_fields_set:
        # Servers refuse the two together, so the default gives way.
        options["max_tokens"] = model.params.get("max_tokens")
    if options.get("stream") and model.api == "chat":  # or the stream counts no tokens
        options.setdefault("stream_options", {"include_usage": True})
    return {name: value for name, value in options.items() if value is not None}


def _parsed(body: str) -> Any:
    """A body's JSON value, or else its text."""
    try:
        return parse_json(body)
    except ValueError:
        return body


def _read(response: httpx.Response) -> Any:
    """The reply in a successful response. Raises Refused if it holds an error with a status."""
    reply = join_stream(response.text) if is_stream(response.text) else _parsed(response.text)
    error = error_in(reply)
    if status := _status_of(error):
        raise Refused(status, as_text(error), response.headers)
    return reply


def _status_of(error: dict[str, Any]) -> int | None:
    """The HTTP status that a provider's error stands for, if it is known."""
    message = as_text(error.get("message", ""))
    if _BAD_KEY.match(message):
        return 401
    if _NO_CREDIT.match(message):
        return 402
    codes = [str(lookup(error, path)).lower() for path in _CODE_PATHS]
    numbers = [int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)]
    named = [_STATUS_OF_CODE[code] for code in codes if code in _STATUS_OF_CODE]
    fatal = [status for status in named if status in _FATAL]
    return next(iter(fatal + numbers + named), None)


def _meant_status(refusal: Refused) -> int:
    """A refusal's status. Some providers answer 400 to a bad key, spent credit or a wrong model."""
    meant = _status_of(error_in(_parsed(refusal.body)))
    return meant if refusal.status == 400 and meant in _FATAL else refusal.status


def _for_responses(request: dict[str, Any]) -> dict[str, Any]:
    """A chat request as the Responses API spells it. What is already spelled so is kept."""
    # Unlike a chat completion, a response is stored by the provider unless it is told not to.
    respelled: dict[str, Any] = {"store": False} | request
    respelled["input"] = [_input_message(message) for message in respelled.pop("messages")]
    for name in ("max_completion_tokens", "max_tokens"):
        if name in respelled:
            respelled.setdefault("max_output_tokens", respelled.pop(name))
    for name, block, key in (
        ("response_format", "text", "format"),
        ("verbosity", "text", "verbosity"),
        ("reasoning_effort", "reasoning", "effort"),
    ):
        if name in respelled and isinstance(stated := respelled.get(block, {}), dict):
            respelled[block] = {key: _flattened(respelled.pop(name))} | stated
    if isinstance(respelled.get("tools"), list):
        respelled["tools"] = list(map(_tool, respelled["tools"]))
    if "tool_choice" in respelled:
        respelled["tool_choice"] = _flattened(respelled["tool_choice"])
    return respelled


def _flattened(option: Any) -> Any:
    """`{type: function, function: {name: f}}` as `{type: function, name: f}`."""
    kind = option.get("type") if isinstance(option, dict) else None
    if isinstance(kind, str) and isinstance(option.get(kind), dict):
        return {"type": kind} | {
            key: _flattened(value) if key == "format" else value
            for key, value in option[kind].items()
        }
    return option


def _tool(tool: Any) -> Any:
    """A tool as the Responses API spells it, where a function is strict by default."""
    is_chat_function = isinstance(tool, dict) and isinstance(tool.get("function"), dict)
    return {"strict": False} | _flattened(tool) if is_chat_function else _flattened(tool)


def _input_message(message: dict[str, Any]) -> dict[str, Any]:
    content = message["content"]
    return (
        message if isinstance(content, str) else message | {"content": [*map(_input_part, content)]}
    )


def _input_part(part: dict[str, Any]) -> dict[str, Any]:
    if part["type"] == "image_url":
        return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
    if part["type"] == "file":
        return {"type": "input_file", **part["file"]}
    return {"type": "input_text", "text": part["text"]}
