"""One comment on a pull request, updated in place."""

from typing import Any, Literal, TypeAlias
from urllib.parse import quote

from gate.data import Result
from gate.errors import describe
from gate.github.api import GitHub, GitHubError, retrying
from gate.reports.markdown import render_markdown

Mode: TypeAlias = Literal["always", "on-change", "never"]

_ACTIONS_BOT = "github-actions[bot]"


def marker(name: str) -> str:
    return f"<!-- fieldgate:{quote(name or 'default', safe='').replace('--', '-%2D')} -->"


def publish(github: GitHub, number: int, name: str, result: Result, mode: Mode) -> str:
    """Create or update the gate's comment, and say which. Raises GitHubError."""
    comments = f"{github.repo_url}/issues/{number}/comments"
    body = f"{marker(name)}\n{render_markdown(result)}"
    author = _own_login(github)

    def is_ours(comment: dict[str, Any]) -> bool:
        # Only the first line counts: a reply or a model's text may quote the marker.
        by_us = (comment.get("user") or {}).get("login") == author
        return by_us and (comment.get("body") or "").startswith(marker(name))

    def attempt() -> str:
        # A POST that timed out may have gone through, so every attempt lists afresh.
        try:
            existing = next(filter(is_ours, github.pages(comments)), None)
        except GitHubError as error:
            error.wait = None  # the listing has had its own retries
            raise
        if existing is None:
            if mode == "on-change" and not _is_news(result):
                return "Nothing changed, so no comment was posted."
            github.send("POST", comments, json={"body": body})
            return "Posted the comment."
        if existing["body"] != body:
            url = f"{github.repo_url}/issues/comments/{int(existing['id'])}"
            try:
                github.send("PATCH", url, json={"body": body})
            except GitHubError as error:
                if error.status == 404:  # deleted since it was listed
                    error.wait = 0
                raise
        return "Updated the comment."

    return retrying(attempt)


def why_not_posted(error: Exception) -> str:
    if not isinstance(error, GitHubError):
        return f"The comment was not posted ({describe(error)})."
    advice = ""
    if "locked" in str(error):
        advice = " Unlock the conversation to get one."
    elif error.status == 401:
        advice = " Check `github-token`."
    elif error.status in (403, 404) and "rate limit" not in str(error):
        advice = (
            " Give the job `permissions: pull-requests: write`. A fork's pull request always has a"
            " read-only token."
        )
    return f"The comment was not posted ({error}).{advice}"


def _is_news(result: Result) -> bool:
    moved = (
        f.status != "ok" or f.change or f.newly_failing or f.fixed for f in result.fields.values()
    )
    return result.verdict != "pass" or any(moved)


def _own_login(github: GitHub) -> str:
    try:
        return str(github.request("GET", f"{github.url}/user").json()["login"])
    except GitHubError as error:
        if error.wait is not None:
            raise
    # An app's token, the default one included, cannot read /user.
    if github.graphql_url:
        try:
            reply = github.request("POST", github.graphql_url, json={"query": "{viewer{login}}"})
            return str(reply.json()["data"]["viewer"]["login"]).removesuffix("[bot]") + "[bot]"
        except (GitHubError, KeyError, TypeError, ValueError):
            pass
    return _ACTIONS_BOT
