"""A small client for GitHub's REST API that waits out rate limits and outages."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

import httpx

from gate import __version__
from gate.core.values import shorten
from gate.runtime.http import trusted, unreachable, with_retries

T = TypeVar("T")

_MOST_PAGES = 200


class GitHubError(Exception):
    """A request that failed.

    `wait` is set if trying again can help: the seconds that GitHub asked for, or 0.
    """

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait


class GitHub:
    def __init__(self, token: str, environment: Mapping[str, str]) -> None:
        self.token = token
        self.url = environment.get("GITHUB_API_URL", "https://api.github.com").rstrip("/")
        self.graphql_url = environment.get("GITHUB_GRAPHQL_URL")
        self.repository = environment.get("GITHUB_REPOSITORY", "")
        self.repo_url = f"{self.url}/repos/{self.repository}"
        headers = {
            "Accept": "application/vnd.github+json",
            "User-Agent": f"fieldgate/{__version__}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        if token:
            headers["Authorization"] = f"Bearer {token}"
        self._client = httpx.Client(
            headers=headers, timeout=30, follow_redirects=True, verify=trusted()
        )

    def send(self, method: str, url: str, **options: Any) -> httpx.Response:
        """The response to one attempt. Raises GitHubError unless it is a success."""
        try:
            response = self._client.request(method, url, **options)
        except httpx.HTTPError as error:
            raise GitHubError(
                f"GitHub could not be reached ({unreachable(error)})", wait=0
            ) from None
        if response.is_success:
            return response
        try:
            body = response.json()
            explanation = f"{body['message']} {body.get('errors', '')}".strip()
        except (KeyError, TypeError, ValueError):
            explanation = response.reason_phrase
        message = f"GitHub answered {response.status_code}: {shorten(explanation, 300)}"
        raise GitHubError(message, response.status_code, _wait(response, explanation))

    def request(self, method: str, url: str, **options: Any) -> httpx.Response:
        """The successful response, after as many attempts as can help."""
        return retrying(partial(self.send, method, url, **options))

    def pages(self, url: str, **query: str) -> Iterator[Any]:
        """The entries of a list, from all of its pages."""
        following = str(httpx.URL(url, params={**query, "per_page": "100"}))
        for _ in range(_MOST_PAGES):
            response = self.request("GET", following)
            yield from response.json()
            if "next" not in response.links:
                return
            following = response.links["next"]["url"]
            if httpx.URL(following).netloc != httpx.URL(self.url).netloc:
                raise GitHubError("the next page is on another host, which may not have the token")
        raise GitHubError(f"the list has more than {_MOST_PAGES} pages")


def retrying(action: Callable[[], T]) -> T:
    """The result of `action`, which is tried again after a rate limit or an outage."""
    return with_retries(action, lambda e: e.wait if isinstance(e, GitHubError) else None)


def _wait(response: httpx.Response, explanation: str) -> float | None:
    """The seconds that GitHub asks to wait, or None if trying again cannot help."""
    headers, status = response.headers, response.status_code
    if status < 500 and status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0, int(reset) - time.time())
    if "secondary rate limit" in explanation.lower():
        return 60
    return None if status == 403 else 0
