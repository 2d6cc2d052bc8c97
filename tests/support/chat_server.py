"""Replies of an OpenAI-compatible endpoint."""

import json
import time

PASS = {"reason": "Matches.", "verdict": "pass"}
FAIL = {"reason": "It invents a refund.", "verdict": "fail"}


def completion(content, finish="stop", usage=None, **message):
    text = json.dumps(content) if isinstance(content, dict) else content
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    return 200, {"choices": [choice], "usage": usage}


def response(*items, status="completed", **rest):
    """A reply of the Responses API."""
    return 200, {"object": "response", "status": status, "error": None, "output": [*items], **rest}


def said(content, **rest):
    """A message among a response's items."""
    text = json.dumps(content) if isinstance(content, dict) else content
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **rest}


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def stream(*events):
    data = [*(json.dumps(event, ensure_ascii=False) for event in events), "[DONE]"]
    body = ": waiting\n\n" + "".join(f"data: {each}\r\n\r\n" for each in data)
    return 200, body.encode(), {"Content-Type": "text/event-stream"}


def api_error(status, message, headers=None, **details):
    return status, {"error": {"message": message, **details}}, headers or {}


def in_turn(*replies):
    """The last reply repeats."""
    waiting = list(replies)
    return lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class Crowd:
    """Answers slowly, and remembers the most requests that were open at once."""

    def __init__(self, reply):
        self.reply, self.open, self.most = reply, [], 0

    def __call__(self, request):
        self.open.append(request)
        self.most = max(self.most, len(self.open))
        time.sleep(0.1)
        self.open.pop()
        return self.reply
