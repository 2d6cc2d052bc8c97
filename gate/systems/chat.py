"""Calling a chat model with a prompt."""

from typing import Any

from gate.config.schema import Prompted
from gate.core.cases import Case
from gate.models.chat import Chat
from gate.runtime.endpoints import Limits
from gate.runtime.http import Pace
from gate.systems.base import Caller, Reply
from gate.systems.prompt import Prompt


class ChatCaller(Caller):
    keeps_time = True

    def __init__(self, model: Prompted, prompt: Prompt, limits: Limits, pace: Pace) -> None:
        self.prompt = prompt
        self.price = model.price
        self.chat = Chat(model, limits, pace)

    async def call(self, case: Case) -> Reply:
        reply = await self.chat.complete(self.prompt.messages(case))
        return Reply(reply.text, self._cost(reply.usage), reply.seconds)

    def _cost(self, usage: dict[str, Any]) -> float | None:
        sent, received = usage.get("prompt_tokens"), usage.get("completion_tokens")
        if self.price and isinstance(sent, int) and isinstance(received, int):
            return (sent * self.price.input + received * self.price.output) / 1e6
        return None

    async def close(self) -> None:
        await self.chat.close()
