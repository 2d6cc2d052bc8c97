"""A stand-in for GitHub Enterprise Server's API, for one repository and one pull request."""

import re
import subprocess

from server import Server

BOT = "github-actions[bot]"
FORBIDDEN = (403, {"message": "Resource not accessible by integration"})
NOT_FOUND = (404, {"message": "Not Found"})


class GitHubServer(Server):
    def __init__(self):
        super().__init__()
        self.login = BOT
        self.comments = []
        self.faults = []
        self.events = []
        self.pushed_at = None
        self.now = "2026-01-01T10:00:00Z"  # when comments are written
        self.origin = None  # a git repository to serve; without one, every commit is empty
        self.pull = {
            "number": 7,
            "head": {"sha": "a" * 40, "ref": "patch", "repo": {"full_name": "acme/shop"}},
            "base": {"sha": "b" * 40, "ref": "main", "repo": {"full_name": "acme/shop"}},
            "labels": [],
            "updated_at": "2026-01-01T10:00:00Z",
        }

    def environment(self):
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": f"{self.url}/api/v3",
            "GITHUB_GRAPHQL_URL": f"{self.url}/api/graphql",
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_SHA": "c" * 40,
        }

    def payload(self, event):
        head, base = self.pull["head"]["sha"], self.pull["base"]["sha"]
        queue = f"refs/heads/gh-readonly-queue/main/pr-7-{base}"
        details = {
            "merge_group": {"head_sha": head, "base_sha": base, "head_ref": queue},
            "workflow_run": {
                "head_sha": head,
                "head_branch": "patch",
                "head_repository": {"full_name": "visitor/shop"},
                "pull_requests": [],
            },
        }
        return {event: details.get(event, {})}

    def git(self, *words):
        done = subprocess.run(["git", *words], cwd=self.origin, capture_output=True)
        return None if done.returncode else done.stdout

    def add_comment(self, body, login):
        user = login and {"login": login}
        number = len(self.comments) + 1
        self.comments.append({"id": number, "body": body, "user": user, "updated_at": self.now})
        return self.comments[-1]

    def fail(self, method, pattern, reply, times=1, after_acting=False):
        self.faults += [(method, pattern, reply, after_acting)] * times

    def respond(self, request):
        if "user-agent" not in request.headers:
            return 403, {"message": "Request forbidden by administrative rules."}
        if not request.headers.get("authorization", "").startswith("Bearer "):
            return 401, {"message": "Bad credentials"}
        for fault in self.faults:
            method, pattern, reply, after_acting = fault
            if method == request.method and re.search(pattern, request.path):
                self.faults.remove(fault)
                if after_acting:
                    self.route(request)
                return reply
        return self.route(request)

    def route(self, request):
        path = re.sub(r"^/api/v3(/repos/acme/shop|/repositories/1)?", "", request.path)
        match request.method, path.strip("/").split("/"):
            case "GET", ["user"]:
                return FORBIDDEN if self.login.endswith("[bot]") else (200, {"login": self.login})
            case "POST", ["api", "graphql"]:
                return 200, {"data": {"viewer": {"login": self.login}}}
            case "GET", ["issues", "7", "comments"]:
                return self.page(request, path, self.comments)
            case "GET", ["issues", "7", "events"]:
                return self.page(request, path, self.events)
            case "GET", ["activity"] if (
                self.pushed_at and request.query["ref"] == "refs/heads/patch"
            ):
                return 200, [{"after": self.pull["head"]["sha"], "timestamp": self.pushed_at}]
            case "GET", ["pulls", "7"]:
                return 200, self.pull
            case "GET", ["pulls"]:
                return 200, [self.pull] if request.query["head"] == "visitor:patch" else []
            case "GET", ["contents", *parts] if self.origin and "raw" in request.headers["accept"]:
                content = self.git("cat-file", "blob", f"{request.query['ref']}:{'/'.join(parts)}")
                return NOT_FOUND if content is None else (200, content)
            case "GET", ["git", "trees", sha]:
                names = self.git("ls-tree", "-r", "--name-only", sha) if self.origin else b""
                return 200, {"tree": [{"path": n, "type": "blob"} for n in names.decode().split()]}
            case "GET", ["compare", commits]:
                sha = self.git("merge-base", *commits.split("...")).decode().strip()
                return 200, {"merge_base_commit": {"sha": sha}}
            case "POST" | "PATCH", _ if len(request.json.get("body", "")) > 65536:
                return 422, {"message": "Validation Failed", "errors": [{"message": "too long"}]}
            case "POST", ["issues", "7", "comments"]:
                return 201, self.add_comment(request.json["body"], self.login)
            case "PATCH", ["issues", "comments", number]:
                self.comments[int(number) - 1].update(
                    body=request.json["body"], updated_at=self.now
                )
                return 200, self.comments[int(number) - 1]
        return NOT_FOUND

    def page(self, request, path, entries):
        size = min(int(request.query.get("per_page", 30)), 100)
        page = int(request.query.get("page", 1))
        following = f"{self.url}/api/v3/repositories/1{path}?per_page={size}&page={page + 1}"
        link = {"Link": f'<{following}>; rel="next"'} if page * size < len(entries) else {}
        return 200, entries[(page - 1) * size : page * size], link
