"""Whether a pull request's label accepts the changes that it makes to the gate now."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from gate.core.errors import GateError
from gate.core.result import weakenings_id
from gate.github.api import GitHub, GitHubError
from gate.github.comment import Thread, accepted_keys
from gate.github.event import Event
from gate.guard.guard import Consent

LABEL = "gate:accept"


@dataclass(frozen=True)
class Acceptance:
    """Asks a pull request whether its labels accept the weakenings with these keys."""

    github: GitHub
    event: Event
    name: str

    def __call__(self, keys: Collection[str]) -> Consent:
        if self.event.pull_number is None:
            return Consent(False)
        thread = Thread(self.github, self.event.pull_number, self.name)
        change_id = weakenings_id(keys)
        try:
            labels = {label["name"] for label in thread.pull()["labels"]}
            if f"{LABEL}:{change_id}" in labels:
                return Consent(True)
            if not any(f"{label}:".startswith(f"{LABEL}:") for label in labels):
                return Consent(False)
            comment = thread.own_comment()
            if accepted_keys(comment).issuperset(keys):
                return Consent(True)
            labelled_at = self._labelled_since_push(thread) if LABEL in labels else None
        except GitHubError as error:
            raise GateError(
                f"the pull request's labels cannot be read ({error}). Give the job "
                "`permissions: pull-requests: write`, or run it again."
            ) from None
        # Whoever added the label saw the commit and, if there was one, the comment.
        if labelled_at and (not comment or _showed(comment, change_id, labelled_at)):
            return Consent(True)
        remedy = f"add the label `{LABEL}:{change_id}`"
        if self.event.name != "merge_group":
            remedy = f"remove `{LABEL}` and add it again, or {remedy}"
        return Consent(
            False,
            "The label is older than these changes to the gate, or than the report of them. To "
            f"accept them, {remedy}.",
        )

    def _labelled_since_push(self, thread: Thread) -> str | None:
        """When the label was added, if that was after this commit came."""
        event = self.event
        if event.action == "opened" or (event.action, event.label) == ("labeled", LABEL):
            return event.time
        # A re-run has its first event's payload. All times are GitHub's; a commit's can be forged.
        pushed_at = self._push_time() if event.is_about_a_label else None
        since = pushed_at or event.time
        if not since:  # a merge queue's commit, which nobody has seen
            return None
        # Labels added together share a second.
        may_tie = event.action == "labeled" and since == event.time
        times = (
            str(entry["created_at"])
            for entry in self.github.pages(f"{thread.issue_url}/events")
            if entry["event"] == "labeled" and entry["label"]["name"] == LABEL
        )
        return max((t for t in times if t > since or (may_tie and t == since)), default=None)

    def _push_time(self) -> str | None:
        """When this commit reached its branch. Older servers and private forks do not say."""
        url = f"{self.github.url}/repos/{self.event.head_repository}/activity"
        query = {"ref": f"refs/heads/{self.event.head_branch}", "per_page": 1}
        with contextlib.suppress(GitHubError, LookupError):
            latest = self.github.request("GET", url, params=query).json()[0]
            if latest["after"] == self.event.commit:
                return str(latest["timestamp"])
        return None


def _showed(comment: dict[str, Any], change_id: str, time: str) -> bool:
    """Whether the comment already showed these weakenings at that time."""
    return change_id in comment["body"] and comment["updated_at"] <= time
