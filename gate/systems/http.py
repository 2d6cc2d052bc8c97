"""Calling a system that is an HTTP endpoint or a chat model."""

from gate.config.schema import PLACEHOLDER, Endpoint, Prompted
from gate.core.cases import Case
from gate.core.errors import CallFailed, GateError
from gate.core.values import MISSING
from gate.models.chat import Chat
from gate.normalize.completions import output_with_calls
from gate.runtime.endpoints import Limits, expand
from gate.runtime.http import Connection, Pace, Refused
from gate.systems.callers import Caller, Reply
from gate.systems.prompt import Prompt, ToolCalling, filled, placeholders


class HttpCaller(Caller):
    """Posts the endpoint's `body`, filled in with the input, and reads the reply as text."""

    applies_timeout = True

    def __init__(self, endpoint: Endpoint, limits: Limits, pace: Pace) -> None:
        if not placeholders(endpoint.body):
            raise GateError(f'`body` lacks "{PLACEHOLDER}". Write it where the input goes.')
        headers = {name: expand(value) for name, value in endpoint.headers.items()}
        self.connection = Connection(
            expand(endpoint.url), headers, endpoint.secrets(), limits, pace
        )
        self.body = endpoint.body

    async def call(self, case: Case) -> Reply:
        try:
            answer = await self.connection.post(filled(self.body, case.input))
        except Refused as refusal:
            raise CallFailed(self.connection.logged(str(refusal), refusal.body)) from None
        return Reply(answer.body, seconds=answer.seconds)

    async def close(self) -> None:
        await self.connection.close()


class ChatCaller(Caller):
    """Sends the prompt to a chat model, and prices its reply."""

    applies_timeout = True

    def __init__(self, model: Prompted, prompt: Prompt, limits: Limits, pace: Pace) -> None:
        self.prompt = prompt
        self.price = model.price
        self.keeps_calls = isinstance(model, ToolCalling)
        self.chat = Chat(model, limits, pace)

    async def call(self, case: Case) -> Reply:
        reply = await self.chat.complete(self.prompt.messages(case))
        cost = self.price.of(reply.usage) if self.price else None
        if reply.error is not None:
            return Reply(MISSING, cost, reply.seconds, reply.error)
        output = output_with_calls(reply.body) if self.keeps_calls else reply.text
        return Reply(output, cost, reply.seconds)

    async def close(self) -> None:
        await self.chat.close()
