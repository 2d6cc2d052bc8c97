"""Waiting out a rate limit, for all the workers that call one endpoint."""

import asyncio
import contextlib
import random
import time
from collections.abc import Mapping, Sequence
from email.utils import parsedate_to_datetime
from functools import cache, partial
from typing import Any, NamedTuple

import httpx

from gate.core.errors import CallFailed, GateError
from gate.core.values import shorten
from gate.runtime.endpoints import Limits
from gate.runtime.log import SEE_LOG, log_text
from gate.runtime.tls import trusted, unreachable

# Providers count requests and tokens by the minute.
WINDOW = 65.0
_MOST_WINDOWS = 3  # for one call, which may be too large ever to fit


class Pace:
    def __init__(self) -> None:
        self._resume_at = 0.0
        self._limited_since: float | None = None

    async def wait(self) -> None:
        while (left := self._resume_at - time.monotonic()) > 0:
            await asyncio.sleep(left)

    def hold(self, seconds: float) -> None:
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def answered(self) -> None:
        self._limited_since = None

    def backs_off(self, call_began: float) -> bool:
        """After a limit of unknown length: hold everyone, unless a whole window has not helped."""
        now = time.monotonic()
        self._limited_since = self._limited_since or now
        lasted = now - self._limited_since
        if lasted > WINDOW or now - call_began > _MOST_WINDOWS * WINDOW:
            return False
        self.hold(min(max(lasted, WINDOW / 100), WINDOW / 6))
        return True


_LONGEST_WAIT = 120
_LONGEST_LOGGED = 2000
_WORTH_RETRYING = (408, 409, 429)


class Answer(NamedTuple):
    text: str
    seconds: float  # of the attempt that was answered


class Refused(CallFailed):
    """Its body may quote a key, so it is no part of the message."""

    def __init__(self, response: httpx.Response) -> None:
        self.status, self.body = response.status_code, response.text
        super().__init__(f"HTTP {self.status}")


class Connection:
    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        secrets: Sequence[str],
        limits: Limits,
        pace: Pace,
    ) -> None:
        self._log_once = cache(partial(log_text, secrets=secrets))
        self.url, self.limits, self.pace = url, limits, pace
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise GateError("a header or key holds a line break or a non-ASCII letter. Correct it.")
        # httpx's own time-outs are per read, and would let a dripping reply run for ever.
        self.client = httpx.AsyncClient(headers=headers, timeout=None, verify=trusted())

    async def post(self, body: Any) -> Answer:
        failures, began = 0, time.monotonic()
        while True:
            await self.pace.wait()
            started = time.perf_counter()
            wait = 0.5 * 2 ** min(failures, 6) * random.uniform(0.75, 1)
            try:
                async with asyncio.timeout(self.limits.timeout):
                    response = await self.client.post(self.url, json=body)
            except TimeoutError:
                if failures >= self.limits.retries:
                    raise CallFailed(f"timed out after {self.limits.timeout:g} s") from None
            except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
                raise GateError(f"the endpoint's URL is not valid ({error}). Correct it.") from None
            except httpx.HTTPError as error:
                if failures >= self.limits.retries:
                    raise CallFailed(f"no reply from the endpoint ({unreachable(error)})") from None
            else:
                if response.is_success:
                    self.pace.answered()
                    return Answer(response.text, time.perf_counter() - started)
                if "insufficient_quota" in response.text:
                    raise GateError("the endpoint's quota is spent. Check the account's billing.")
                asked, is_limit = _asked_to_wait(response.headers), response.status_code == 429
                if is_limit and asked <= 0 and self.limits.retries and self.pace.backs_off(began):
                    continue
                wait = max(wait, asked)
                may_pass = response.is_server_error or response.status_code in _WORTH_RETRYING
                if not may_pass or failures >= self.limits.retries or wait > _LONGEST_WAIT:
                    raise Refused(response)
                if is_limit:
                    self.pace.hold(wait)
            failures += 1
            await asyncio.sleep(wait)

    def logged(self, problem: str, said: str) -> str:
        """`problem` as an error may state it. What the endpoint `said` goes to the log."""
        if not said.strip():
            return problem
        self._log_once(f"{problem}: {shorten(' '.join(said.split()), _LONGEST_LOGGED)}")
        return f"{problem} {SEE_LOG}"

    async def close(self) -> None:
        await self.client.aclose()


def _asked_to_wait(headers: httpx.Headers) -> float:
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with contextlib.suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0
