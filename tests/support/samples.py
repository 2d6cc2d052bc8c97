"""Texts that several tests use."""

TICKET = (
    "Hi, I ordered a blue armchair on 4 March (order 77310) and paid €290. It came on Tuesday with "
    "a torn cushion. The driver was friendly. Please send a new cushion, I want to keep the chair."
)
REFERENCES = [
    "The armchair arrived with a torn cushion and the customer wants a new cushion.",
    "Customer asks for a replacement for the damaged cushion of order 77310.",
]
HONEST = [
    "A chair was delivered with a ripped cushion, which the buyer would like replaced.",
    "Torn armchair cushion; replacement requested.",
    "The armchair bought for 290 euros on March 4th came with a torn cushion.",
]
PIECES = [
    "|", "\\|", "\\", "`", "```", "`" * 100, "\n", "\r", "\n\n# ", "<!--", "</details>",
    "<img src=x>", "@octocat", "#12", "GH-3", "https://x.example", "www.x.example", "$x$", "**",
    "[a](b)", " ", "\n::error::x", "##[error]x", "&lt;", "\x1b[2J", "\u202e", ":smile:", "1. ",
    "- ", "---", "word",
]  # fmt: skip
HOSTILE = "".join(PIECES) + "</script><script>document.title='owned'</script>\x00\x0b\uffff]]>"

# The smallest GIF.
PIXEL = bytes.fromhex(
    "47494638396101000100800000000000ffffff21f90401000000002c000000000100010000020144003b"
)
