"""Token counts: those that a provider reports, and the fewest that a text can have."""

import re
from typing import Any

from gate.core.values import lookup

_HAN, _KANA = r"\u3400-\u9fff", r"\u3040-\u30ff"
# About as much as a large vocabulary fits in one token. ASCII punctuation is counted as free.
_PIECE = re.compile(rf"[{_HAN}]{{1,2}}|[{_KANA}]{{1,4}}|[^\s!-/:-@\[-`{{-~{_HAN}{_KANA}]{{1,10}}")
_REPEATED = re.compile(r"(.)\1{2,}")
_FEWEST_TOKENS_PER_PIECE = 0.75  # some tokenizers join words
_MOST_BYTES_PER_TOKEN = 7
# No context is this small, so a lower count is a placeholder or leaves out what was cached.
_SMALLEST_CONTEXT = 100


def usage_of(reply: dict[str, Any]) -> dict[str, int]:
    """A reply's `prompt_tokens`, cached ones included, and `completion_tokens`, thinking included.

    A count that the provider does not give is left out.
    """
    sent = _stated(reply, "prompt_tokens", "input_tokens")
    if sent is None:
        return {}
    received = _stated(reply, "completion_tokens", "output_tokens")
    total = _stated(reply, "total_tokens")
    sent += _cached_apart(reply, sent, received or 0, total)
    if total:  # Gemini and xAI count thinking only here
        return {"prompt_tokens": sent, "completion_tokens": max(received or 0, total - sent)}
    if received is None:
        return {"prompt_tokens": sent}
    thinking = _stated(
        reply,
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
    )
    if thinking and thinking > received:  # so it cannot be among them
        received += thinking
    return {"prompt_tokens": sent, "completion_tokens": received}


def was_cut(prompt: str, tokens_read: int) -> bool:
    """Whether a server read fewer tokens than any tokenizer would make of the prompt."""
    text = _REPEATED.sub(r"\1", prompt)
    fewest = min(
        len(_PIECE.findall(text)) * _FEWEST_TOKENS_PER_PIECE,
        len(text.encode(errors="replace")) / _MOST_BYTES_PER_TOKEN,
    )
    return _SMALLEST_CONTEXT <= tokens_read < fewest


def _stated(reply: dict[str, Any], *paths: str) -> int | None:
    """The first count that a reply's `usage` has at one of the paths."""
    counts = (lookup(reply, f"usage.{path}") for path in paths)
    return next((count for count in counts if type(count) is int and count >= 0), None)


def _cached_apart(reply: dict[str, Any], sent: int, received: int, total: int | None) -> int:
    """How many of the prompt's tokens came from a cache, and are not counted in `sent`."""
    cached = _stated(
        reply, "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"
    )
    if cached is not None:
        return cached if cached > sent or total == sent + cached + received else 0
    # Anthropic counts the cache apart, and only some gateways add it in.
    cached = sum(_stated(reply, f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
    return 0 if cached <= sent and total == sent + received else cached
