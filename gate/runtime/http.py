"""Calling HTTP endpoints: retries, rate limits, and which certificates are trusted.

A time-out, a lost connection and status 408, 409, 429 or 5xx are tried again, and `Retry-After` is
honoured up to two minutes. Rate limits are usually counted by the minute, so without that header
the shared pauses grow, and `retries` is spent only after 65 seconds with no answer. Pauses do not
count as latency.
"""

import asyncio
import contextlib
import os
import random
import ssl
import time
from collections.abc import Callable, Mapping, Sequence
from email.utils import parsedate_to_datetime
from functools import cache, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import certifi
import httpx

from gate.core.errors import CallFailed, GateError, describe
from gate.core.values import shorten
from gate.runtime.endpoints import Limits
from gate.runtime.log import SEE_LOG, log_text

if TYPE_CHECKING:
    from stamina._core import _RetryContextIterator

T = TypeVar("T")

# Providers count requests and tokens by the minute.
WINDOW = 65.0
_MOST_WINDOWS = 3  # for one call, which may be too large ever to fit
FIRST_WAIT = 0.5
_LONGEST_WAIT = 120
_RETRIES = 3  # where no setting gives their number
_LONGEST_LOGGED = 2000
_WORTH_RETRYING = (408, 409, 429)
# Runners are set up for Node's actions, and Python jobs for `requests`.
_BUNDLES = ("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE")


class Pace:
    """The pause that all calls to one endpoint share after it reports a rate limit."""

    def __init__(self) -> None:
        self._resume_at = 0.0
        self._limited_since: float | None = None

    async def wait(self) -> None:
        while (left := self._resume_at - time.monotonic()) > 0:
            await asyncio.sleep(left)

    def hold(self, seconds: float) -> None:
        """Pause all calls for at least this long."""
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def answered(self) -> None:
        self._limited_since = None

    def slow_down(self, call_began: float) -> bool:
        """Pause all calls for a limit of unknown length. False if pausing has not helped."""
        now = time.monotonic()
        self._limited_since = self._limited_since or now
        lasted = now - self._limited_since
        if lasted > WINDOW or now - call_began > _MOST_WINDOWS * WINDOW:
            return False
        self.hold(min(max(lasted, WINDOW / 100), WINDOW / 6))
        return True


class Answer(NamedTuple):
    body: Any
    seconds: float  # of the attempt that was answered


class Refused(CallFailed):
    """A reply with an error status. Its body may quote a key, so the message leaves it out."""

    def __init__(self, status: int, body: str, headers: httpx.Headers) -> None:
        self.status = status
        self.body = body
        self.asked_wait = _asked_to_wait(headers)
        super().__init__(f"HTTP {self.status}")


def with_retries(action: Callable[[], T], asked_wait: Callable[[BaseException], float | None]) -> T:
    """The result of `action`, which is tried again after a growing wait if it fails.

    Given an error, `asked_wait` returns the least seconds to wait, or None if no retry can help.
    """
    waits = (FIRST_WAIT * 2**failures for failures in range(_RETRIES))

    def backoff(error: BaseException) -> bool | float:
        asked, usual = asked_wait(error), next(waits, None)
        if asked is None or usual is None or asked > _LONGEST_WAIT:
            return False
        return max(asked, usual)

    for attempt in _attempts(backoff):
        with attempt:
            result = action()
    return result


class Connection:
    """Posts JSON to one URL, within `limits` and at the shared `pace`."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        secrets: Sequence[str],
        limits: Limits,
        pace: Pace,
    ) -> None:
        self._log_once = cache(partial(log_text, secrets=secrets))
        self.url = url
        self.limits = limits
        self.pace = pace
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise GateError("a header or key holds a line break or a non-ASCII letter. Correct it.")
        # httpx's own time-outs are per read, and would let a dripping reply run for ever.
        self.client = httpx.AsyncClient(headers=headers, timeout=None, verify=trusted())

    async def post(
        self, body: Any, read: Callable[[httpx.Response], Any] = attrgetter("text")
    ) -> Answer:
        """The endpoint's answer, after any retries. Raises CallFailed or Refused.

        `read` gives the body of a successful reply. A failure that it raises is retried too.
        """
        async for attempt in _attempts(_Backoff(self.limits.retries, self.pace)):
            with attempt:
                answer = await self._post_once(body, read)
        return answer

    async def _post_once(self, body: Any, read: Callable[[httpx.Response], Any]) -> Answer:
        await self.pace.wait()
        started = time.perf_counter()
        try:
            async with asyncio.timeout(self.limits.timeout):
                response = await self.client.post(self.url, json=body)
        except TimeoutError:
            raise CallFailed(f"timed out after {self.limits.timeout:g} s") from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
            raise GateError(f"the endpoint's URL is not valid ({error}). Correct it.") from None
        except httpx.HTTPError as error:
            raise CallFailed(f"no reply from the endpoint ({unreachable(error)})") from None
        if response.is_success:
            seconds = time.perf_counter() - started
            answer = Answer(read(response), seconds)
            self.pace.answered()
            return answer
        if response.status_code == 402 or "insufficient_quota" in response.text:
            raise self.out_of_credit(response.text)
        raise Refused(response.status_code, response.text, response.headers)

    def out_of_credit(self, body: str) -> GateError:
        problem = self.logged("the endpoint's credit or quota is spent", body)
        return GateError(f"{problem}. Check the account's billing.")

    def logged(self, problem: str, body: str) -> str:
        """Log the body of a reply, and return an error message that does not quote it."""
        if not body.strip():
            return problem
        self._log_once(f"{problem}: {shorten(' '.join(body.split()), _LONGEST_LOGGED)}")
        return f"{problem} {SEE_LOG}"

    async def close(self) -> None:
        await self.client.aclose()


def trusted() -> ssl.SSLContext:
    """The public authorities, the system's (or those in SSL_CERT_FILE), and the named bundles."""
    return _context(*(os.environ.get(name, "") for name in _BUNDLES))


def unreachable(error: BaseException) -> str:
    """Why a host cannot be reached, with the remedy if its certificate is not trusted."""
    cause = describe(error)
    if "CERTIFICATE_VERIFY_FAILED" not in cause:
        return cause
    return (
        f"{cause}; name your authority's certificate in NODE_EXTRA_CA_CERTS or SSL_CERT_FILE, "
        "under the workspace or RUNNER_TEMP for the container"
    )


def _attempts(backoff: Callable[[BaseException], bool | float]) -> "_RetryContextIterator":
    """A retry loop. Given an error, `backoff` returns the seconds to wait, or False to raise."""
    import stamina

    stamina.instrumentation.set_on_retry_hooks([])  # its own log would bypass our masking
    return stamina.retry_context(backoff, attempts=None, timeout=None)


class _Backoff:
    """Decides whether one call is tried again, and after how long."""

    def __init__(self, retries: int, pace: Pace) -> None:
        self._retries = retries
        self._pace = pace
        self._failures = 0
        self._began = time.monotonic()

    def __call__(self, error: BaseException) -> bool | float:
        if not isinstance(error, CallFailed) or not self._retries:
            return False
        wait: float = FIRST_WAIT * 2 ** min(self._failures, 6) * random.uniform(0.75, 1)
        is_rate_limit = False
        if isinstance(error, Refused):
            is_rate_limit = error.status == 429
            if is_rate_limit and error.asked_wait <= 0 and self._pace.slow_down(self._began):
                return 0.0  # the pace does the waiting, and no retry is spent
            if not (500 <= error.status < 600 or error.status in _WORTH_RETRYING):
                return False
            wait = max(wait, error.asked_wait)
        if self._failures >= self._retries or wait > _LONGEST_WAIT:
            return False
        self._failures += 1
        if is_rate_limit:
            self._pace.hold(wait)
        return wait


def _asked_to_wait(headers: httpx.Headers) -> float:
    """The seconds that a reply's headers ask the client to wait, or 0."""
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with contextlib.suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0


@cache
def _context(*bundles: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # A container is given the runner's variables, but not every file that they name.
    for bundle in filter(os.path.isfile, (certifi.where(), *bundles)):
        try:
            context.load_verify_locations(bundle)
        except OSError:
            raise GateError("cannot be read as PEM certificates. Replace it.", bundle) from None
    return context
