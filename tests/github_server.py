"""A stand-in for GitHub Enterprise Server's API, for one repository and one pull request."""

import re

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
        self.pull = {"number": 7, "head": {"sha": "a" * 40}, "base": {"sha": "b" * 40}}

    def environment(self):
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": f"{self.url}/api/v3",
            "GITHUB_GRAPHQL_URL": f"{self.url}/api/graphql",
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_SHA": "c" * 40,
        }

    def payload(self, event):
        return {event: {}}

    def add_comment(self, body, login):
        user = login and {"login": login}
        self.comments.append({"id": len(self.comments) + 1, "body": body, "user": user})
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
            case "POST" | "PATCH", _ if len(request.json.get("body", "")) > 65536:
                return 422, {"message": "Validation Failed", "errors": [{"message": "too long"}]}
            case "POST", ["issues", "7", "comments"]:
                return 201, self.add_comment(request.json["body"], self.login)
            case "PATCH", ["issues", "comments", number]:
                self.comments[int(number) - 1]["body"] = request.json["body"]
                return 200, self.comments[int(number) - 1]
        return NOT_FOUND

    def page(self, request, path, entries):
        size = min(int(request.query.get("per_page", 30)), 100)
        page = int(request.query.get("page", 1))
        following = f"{self.url}/api/v3/repositories/1{path}?per_page={size}&page={page + 1}"
        link = {"Link": f'<{following}>; rel="next"'} if page * size < len(entries) else {}
        return 200, entries[(page - 1) * size : page * size], link
