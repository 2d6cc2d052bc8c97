"""The base of a pull request or merge group, read through the API: the checkout is shallow."""

import base64
import contextlib
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gate.core.errors import GateError
from gate.github.api import GitHub, GitHubError
from gate.github.event import Event
from gate.runtime.git import check_out, git


class ApiCommit:
    """A `Commit` whose files are fetched one by one."""

    def __init__(self, github: GitHub, event: Event, workspace: Path) -> None:
        self.github = github
        self.top = workspace
        with _reading():
            self.sha = self._base_of_checkout(event)

    def _base_of_checkout(self, event: Event) -> str:
        """The last base commit that the checked-out files contain."""
        assert event.base_sha
        if event.name == "merge_group":
            return event.base_sha
        try:
            head = git(self.top, "rev-parse", "HEAD", trust=True).decode().strip()
            commit = git(self.top, "cat-file", "commit", "HEAD", trust=True).partition(b"\n\n")[0]
        except GateError:
            return event.base_sha
        parents: list[str] = re.findall(r"(?m)^parent (\w+)", commit.decode(errors="replace"))
        if parents[1:] == [event.commit]:  # the test merge; the event's base can lag behind it
            return parents[0]
        if head != event.commit and event.name == "pull_request_target":
            raise GateError(
                "under `pull_request_target` the checkout does not hold the pull request, so its "
                "change would go untested. Run the gate on `pull_request`."
            )
        if head != event.commit:
            return event.base_sha
        url = f"{self.github.repo_url}/compare/{event.base_sha}...{head}?per_page=1"
        return str(self.github.request("GET", url).json()["merge_base_commit"]["sha"])

    def read(self, path: str) -> bytes | None:
        if path.startswith(("/", "../")):
            return None
        url = f"{self.github.repo_url}/contents/{quote(path)}?ref={self.sha}"
        with _reading():
            try:
                raw = {"Accept": "application/vnd.github.raw+json"}
                return self.github.request("GET", url, headers=raw).content
            except GitHubError as error:
                # It also means "no access". A missing config is checked against blobs().
                if error.status == 404:
                    return None
                raise

    def check_out(self, folder: Path) -> None:
        server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
        login = base64.b64encode(f"x-access-token:{self.github.token}".encode()).decode()
        header = {f"http.{server}/.extraheader": f"Authorization: basic {login}"}
        check_out(self.top, self.sha, folder, header)

    def is_listed_whole(self) -> bool:
        return not self._tree.get("truncated")

    def blobs(self) -> dict[str, str]:
        entries = self._tree["tree"]
        return {entry["path"]: entry.get("sha", "") for entry in entries if entry["type"] == "blob"}

    @cached_property
    def _tree(self) -> Any:
        with _reading():
            url = f"{self.github.repo_url}/git/trees/{self.sha}?recursive=1"
            return self.github.request("GET", url).json()


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    """Turns a failed request into a GateError that names the permission needed."""
    try:
        yield
    except GitHubError as error:
        raise GateError(
            f"the base cannot be read ({error}). Give the job `permissions: contents: read`, or "
            "run it again."
        ) from None
