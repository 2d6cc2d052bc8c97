"""Calling an HTTP endpoint."""

from gate.config.schema import PLACEHOLDER, Endpoint
from gate.core.cases import Case
from gate.core.errors import CallFailed, GateError
from gate.runtime.endpoints import Limits, expand
from gate.runtime.http import Connection, Pace, Refused
from gate.systems.base import Caller, Reply
from gate.systems.placeholders import filled, slots


class HttpCaller(Caller):
    keeps_time = True

    def __init__(self, endpoint: Endpoint, limits: Limits, pace: Pace) -> None:
        if not slots(endpoint.body):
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
        return Reply(answer.text, seconds=answer.seconds)

    async def close(self) -> None:
        await self.connection.close()
