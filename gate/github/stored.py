"""Posting a result that another, untrusted, run stored."""

import os
from pathlib import Path

from gate.core.errors import GateError
from gate.formats.results import read_result
from gate.github.api import GitHub, GitHubError
from gate.github.comment import Mode, Thread, why_not_posted
from gate.github.event import read_workflow_run


def post_stored(path: Path, name: str, mode: Mode, report_url: str) -> str:
    """The pull request comes from the event and the API, never from the file."""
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
        said = [
            Thread(github, number, name).publish(result, mode, report_url) for number in numbers
        ]
    except GitHubError as error:
        raise GateError(why_not_posted(error)) from None
    return said[0] if said else "No open pull request is at this commit, so nothing was posted."
