"""One comment on a pull request, updated in place.

It is found by a hidden marker and its author. A run for an older commit leaves it alone.
"""

import os
import re
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, TypeAlias
from urllib.parse import quote

from gate.core.errors import GateError, describe
from gate.core.result import Result
from gate.formats.results import read_result
from gate.github.api import GitHub, GitHubError, retrying
from gate.github.event import read_workflow_run, report_artifact
from gate.reports.markdown import render_markdown
from gate.reports.view.figures import has_moved

Mode: TypeAlias = Literal["always", "on-change", "never"]

_ACTIONS_BOT = "github-actions[bot]"
_KEY = re.compile("[0-9a-f]{16}")
_ACCEPTED = re.compile("<!-- accepted ([0-9a-f ]*) -->")
_MOST_KEYS = 200


def marker(name: str) -> str:
    """The hidden first line of the comment of the gate with this name."""
    return f"<!-- fieldgate:{quote(name or 'default', safe='').replace('--', '-%2D')} -->"


def accepted_keys(comment: dict[str, Any] | None) -> set[str]:
    """The weakenings that were last accepted, which the comment's second line remembers."""
    if comment is None:
        return set()
    memory = _ACCEPTED.match(comment["body"].partition("\n")[2])
    return set(memory[1].split()) if memory else set()


@dataclass
class Thread:
    """One gate's place on one pull request. Its methods raise GitHubError."""

    github: GitHub
    number: int
    name: str

    @property
    def issue_url(self) -> str:
        return f"{self.github.repo_url}/issues/{self.number}"

    @cached_property
    def author(self) -> str:
        return _own_login(self.github)

    def pull(self) -> Any:
        return self.github.request("GET", f"{self.github.repo_url}/pulls/{self.number}").json()

    def own_comment(self) -> dict[str, Any] | None:
        """This gate's comment, if it has one."""
        for comment in self.github.pages(f"{self.issue_url}/comments"):
            # Only the first line counts: a reply or a model's text may quote the marker.
            is_marked = (comment.get("body") or "").startswith(marker(self.name))
            if is_marked and (comment.get("user") or {}).get("login") == self.author:
                return dict(comment)
        return None

    def publish(self, result: Result, mode: Mode, report_url: str = "") -> str:
        """Create or update the comment, and say which."""
        markdown = render_markdown(result, report_url, report_artifact(self.name))
        return retrying(partial(self._attempt, result, markdown, mode))

    def _attempt(self, result: Result, markdown: str, mode: Mode) -> str:
        # A POST that timed out may have gone through, so every attempt lists afresh.
        try:
            existing = self.own_comment()
            if self._has_newer_commit(result):
                return "The pull request has a newer commit, so its comment was left alone."
        except GitHubError as error:
            error.wait = None  # these have had their own retries
            raise
        body = f"{marker(self.name)}\n{_accepted_line(result, existing)}{markdown}"
        if existing is None:
            if mode == "on-change" and not _is_news(result):
                return "Nothing changed, so no comment was posted."
            self.github.send("POST", f"{self.issue_url}/comments", json={"body": body})
            return "Posted the comment."
        if existing["body"] != body:
            url = f"{self.github.repo_url}/issues/comments/{int(existing['id'])}"
            try:
                self.github.send("PATCH", url, json={"body": body})
            except GitHubError as error:
                if error.status == 404:  # deleted since it was listed
                    error.wait = 0
                raise
        return "Updated the comment."

    def _has_newer_commit(self, result: Result) -> bool:
        """Whether the pull request is at another commit than the result's."""
        try:
            return bool(self.pull()["head"]["sha"] != result.commit)
        except GitHubError as error:
            if error.status in (403, 404) and error.wait is None:
                return False  # a token may be allowed to comment and not to read pull requests
            raise


def post_stored(path: Path, name: str, mode: Mode, report_url: str) -> str:
    """Post a stored result, and return what was done.

    The pull request comes from the event and the API, never from the file.
    """
    token = os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN")
    if not token:
        raise GateError("GITHUB_TOKEN is not set. Add it to this step's `env`.")
    event = read_workflow_run(os.environ)
    if not (event.head or event.gets_comment):
        raise GateError("`gate comment` needs a workflow_run or pull_request event.")
    result = read_result(path)
    if result.commit != event.commit:
        raise GateError(f"is not the result of commit {event.commit}, so it was not posted.", path)
    github = GitHub(token, os.environ)
    try:
        numbers = [event.pull_number] if event.pull_number else []
        if event.head:  # for a fork, the event lists no pull request
            pulls = github.pages(f"{github.repo_url}/pulls", head=event.head, state="open")
            numbers = [pull["number"] for pull in pulls if pull["head"]["sha"] == event.commit]
        outcomes = [
            Thread(github, number, name).publish(result, mode, report_url) for number in numbers
        ]
    except GitHubError as error:
        raise GateError(why_not_posted(error)) from None
    return (
        outcomes[0]
        if outcomes
        else "No open pull request is at this commit, so nothing was posted."
    )


def why_not_posted(error: Exception) -> str:
    """The message for a failure to comment, with its remedy if one is known."""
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


def _accepted_line(result: Result, comment: dict[str, Any] | None) -> str:
    """The hidden line that `accepted_keys` reads. Empty if nothing was ever accepted."""
    if result.base and result.base.accepted:
        keys = {each.key for each in result.base.weakenings if _KEY.fullmatch(each.key)}
    else:
        keys = accepted_keys(comment)
    return f"<!-- accepted {' '.join(sorted(keys)[:_MOST_KEYS])} -->\n" if keys else ""


def _is_news(result: Result) -> bool:
    """Whether a result is worth a first comment under `on-change`."""
    is_accepted = result.base is not None and result.base.accepted
    return result.verdict != "pass" or is_accepted or any(map(has_moved, result.fields.values()))


def _own_login(github: GitHub) -> str:
    """The name under which the token's comments appear."""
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
