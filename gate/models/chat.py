"""OpenAI-compatible chat completions."""

from typing import Any, NamedTuple
from urllib.parse import parse_qs

from gate.core.errors import CallFailed, GateError
from gate.core.strict_json import parse_json
from gate.normalize.replies import answer_of
from gate.runtime.endpoints import ChatModel, Limits, expand
from gate.runtime.http import Answer, Connection, Pace, Refused

_PATH = "/chat/completions"
_NO_COMPLETION = "the reply is not a chat completion"
_PROVIDER_ERROR = "the provider reported an error"


class Completion(NamedTuple):
    text: str
    usage: dict[str, Any]
    seconds: float
    body: dict[str, Any]


class Chat:
    """A chat client. Options that the server rejects are adapted for a judge, never a system."""

    def __init__(
        self, model: ChatModel, limits: Limits, pace: Pace, preferred: dict[str, Any] | None = None
    ) -> None:
        """`preferred` holds a judge's own options, which the user's `params` override."""
        base, mark, query = expand(model.base_url).partition("?")
        url = f"{base.rstrip('/').removesuffix(_PATH)}{_PATH}{mark}{query}"
        headers = {}
        if key := model.api_key():
            is_azure = "api-version" in parse_qs(query)
            headers = {"api-key": key} if is_azure else {"authorization": f"Bearer {key}"}
        headers |= {name.lower(): expand(value) for name, value in model.headers.items()}
        self.connection = Connection(url, headers, model.secrets(), limits, pace)
        self.key_name = model.api_key_env
        self.may_adapt = preferred is not None
        options = {
            "model": model.model,
            "temperature": model.temperature,
            "max_tokens": model.max_tokens,
            **(preferred or {}),
            **model.params,
        }
        if "max_completion_tokens" in options and "max_tokens" not in model.model_fields_set:
            options["max_tokens"] = model.params.get(
                "max_tokens"
            )  # servers refuse the two together
        self.options = {name: value for name, value in options.items() if value is not None}

    async def complete(self, messages: list[dict[str, Any]]) -> Completion:
        """The model's reply. Raises CallFailed on a refusal or a cut-off reply."""
        while True:
            try:
                return self._completion(
                    await self.connection.post(self.options | {"messages": messages})
                )
            except Refused as refusal:
                if self.may_adapt and refusal.status in (400, 422) and self._adapt(refusal.body):
                    continue
                status = self.connection.logged(str(refusal), refusal.body)
                said = f"the chat endpoint answered {status}."
                advice = f"`base_url`, `model` and the key in {self.key_name}."
                if refusal.status in (401, 404):  # every other call would fail too
                    raise GateError(f"{said} Check {advice}") from None
                if refusal.status == 403:  # moderation may have flagged this input alone
                    raise CallFailed(f"{said} If it refuses every input, check {advice}") from None
                raise CallFailed(status) from None

    def _completion(self, answer: Answer) -> Completion:
        try:
            reply = parse_json(answer.text)
            text, usage = answer_of(reply), reply.get("usage")
        except ValueError:
            raise CallFailed(self.connection.logged(_NO_COMPLETION, answer.text)) from None
        except CallFailed as failure:
            problem, _, said = str(failure).partition(": ")
            if problem in (_NO_COMPLETION, _PROVIDER_ERROR):
                raise CallFailed(self.connection.logged(problem, said)) from None
            raise
        return Completion(text, usage if isinstance(usage, dict) else {}, answer.seconds, reply)

    def _adapt(self, complaint: str) -> bool:
        """Drop or respell an option that this server rejects. Each happens once at most."""
        if "temperature" in complaint and "temperature" in self.options:
            del self.options["temperature"]
        elif "max_completion_tokens" in complaint and "max_tokens" in self.options:
            self.options["max_completion_tokens"] = self.options.pop("max_tokens")
        elif "response_format" in self.options and (
            "response_format" in complaint or "json_schema" in complaint
        ):
            if self.options.pop("response_format").get("type") == "json_schema":
                self.options["response_format"] = {"type": "json_object"}
        else:
            return False
        return True

    async def close(self) -> None:
        await self.connection.close()
