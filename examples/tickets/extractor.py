"""A keyword-rule ticket extractor: the system under test. Imperfect, like the LLM it stands for."""

import re
from collections.abc import Mapping

CATEGORY_RULES = {
    "billing": r"invoice|charge|refund|bill(ed|ing)|pay|receipt|pric(e|ing)|discount|subscription",
    "account": r"account|password|log ?in|2fa|profile|owner|permission|role|invit|admin\b",
    "technical": r"error|bug|crash|api\b|sync|export|import\b|integration|webhook|slow|outage"
    r"|is down|time[ds]? ?out|load|browser|chrome|safari|firefox|fail",
}
# The first rule that matches wins, so the order matters.
PRIORITY_RULES = {
    "urgent": r"urgent|emergency|outage|is down|unreachable|hacked|breach",
    "high": r"asap|block(ed|ing)|locked out|can(no|')t (work|log)|deadline|suspend|crash"
    r"|charged twice|overcharg|disappeared",
    "low": r"no rush|whenever|curious|cosmetic|question|how do i|where can i|do you"
    r"|(is|are) there|would be (great|nice)|just wanted",
}
PROBLEM = (
    r"\w+n'?t\b|not\b|never|missing|stuck|stopped|twice|wrong|mistake|instead|still|but\b"
    r"|declined|since|keeps|lost|gone|disappear|broken"
)
REQUEST = r"please|(can|could|would) (you|we|someone)|(i|we) (want|need|request|would like)"
ADDRESS = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
NOT_A_CUSTOMER = r"^no-?reply@|@quillboard\.example$"
HEADER = r"(from|to|cc|date|subject):|-{3,}|begin forwarded"
GREETING = r"^(hi|hiya|hello|hey|dear|good (morning|afternoon))\b[\w ]{0,20}[,.!]\s*"
SIGN_OFF = r"(--|(many )?thanks|thank you|cheers|best|(\w+ )?regards|yours \w+)[,.!]?$"
MAX_WORDS = 35

# Applied in order. Only the first "they" becomes "the customer"; see _third_person.
REWRITES = {
    r"^(please|(can|could) you( please)?) ": "they ask support to ",
    r"^(can|could) (i|we) ": "they ask to ",
    r"^how (do|can) (i|we) ": "they ask how to ",
    r"^where (do|can) (i|we) ": "they ask where to ",
    r"^do you ": "they ask whether you ",
    r"^would you ": "they ask whether you would ",
    r"^is there ": "they ask whether there is ",
    r"^are there ": "they ask whether there are ",
    r"\b(i am|i'?m|we're)\b": "they are",
    r"\bi was\b": "they were",
    r"\b(i|we)'ve\b": "they have",
    r"\b(i|we)'d\b": "they would",
    r"\b(i|we)\b": "they",
    r"\b(my|our)\b": "their",
    r"\b(me|(?-i:us))\b": "them",
}
SINGULAR = {"are": "is", "were": "was", "have": "has", "do": "does", "don't": "doesn't"}
VERBS = r"ask|want|need|request|get|like|run|export|add|use|see|click|open|keep|think"
SINGULAR |= {verb: f"{verb}s" for verb in VERBS.split("|")}


def extract(ticket: str) -> dict[str, str | None]:
    """Return the ticket's category, priority, customer email and summary."""
    return {
        "category": _category(ticket),
        "priority": priority(ticket, PRIORITY_RULES),
        "customer_email": _customer_email(ticket),
        "summary": _summary(ticket),
    }


def priority(ticket: str, rules: Mapping[str, str]) -> str:
    """Return the first level whose keywords appear, or "medium"."""
    text = re.sub(r"not (an? )?(urgent|emergency)", "", ticket, flags=re.I)
    return next((level for level, keywords in rules.items() if _hits(keywords, text)), "medium")


def _hits(keywords: str, text: str) -> int:
    return len(re.findall(rf"\b(?:{keywords})", text, re.I))


def _category(ticket: str) -> str:
    text = re.sub(ADDRESS, "", ticket)
    hits = {name: _hits(keywords, text) for name, keywords in CATEGORY_RULES.items()}
    return max(hits, key=lambda name: hits[name]) if any(hits.values()) else "general"


def _customer_email(ticket: str) -> str | None:
    """Prefer a sender; failing that, the last address, which is usually the signature's."""
    senders: list[str] = re.findall(rf"^[> ]*From:.*?({ADDRESS})", ticket, re.M)
    found = (address.lower() for address in senders + re.findall(ADDRESS, ticket)[::-1])
    return next((address for address in found if not re.search(NOT_A_CUSTOMER, address)), None)


def _sentences(ticket: str) -> list[str]:
    """Split the body into sentences, without headers, greeting or signature."""
    sentences: list[str] = []
    for quoted in ticket.splitlines():
        line = quoted.strip("> ")
        if sentences and re.match(SIGN_OFF, line, re.I):
            break
        if not re.match(HEADER, line, re.I):
            sentences += re.split(r"(?<=[.?!])\s+", re.sub(GREETING, "", line, flags=re.I))
    return [sentence for sentence in sentences if len(sentence.split()) >= 4]


def _summary(ticket: str) -> str:
    """Take the sentence most like a problem or request, and the request after it if it fits."""
    sentences = _sentences(ticket)
    if not sentences:
        return ""
    cues = "|".join([*CATEGORY_RULES.values(), PROBLEM, REQUEST, r".*\?$"])
    # People tend to lead with the point, so each later sentence needs more cues to win.
    best = max(range(len(sentences)), key=lambda i: min(_hits(cues, sentences[i]), 2) - i)
    text = sentences[best]
    request = next((s for s in sentences[best + 1 :] if _hits(REQUEST, s)), "")
    budget = min(MAX_WORDS - 5, 0.7 * len(ticket.split()))  # the rewrite adds a few words
    if request and len(f"{text} {request}".split()) <= budget:
        return _third_person([text, request])
    return " ".join(_third_person([text]).split()[:MAX_WORDS])


def _third_person(sentences: list[str]) -> str:
    def name(match: re.Match[str]) -> str:
        verb = match["verb"]
        if verb:
            return f"the customer {SINGULAR.get(verb, verb)}"
        return "the customer's" if match[0] == "their" else "the customer"

    parts = []
    for sentence in sentences:
        for pattern, replacement in REWRITES.items():
            sentence = re.sub(pattern, replacement, sentence, flags=re.I)
        is_question = sentence.endswith("?") and not re.match(r"they ask ", sentence)
        parts.append(sentence.rstrip(".?!") + ("?" if is_question else "."))
    text = re.sub(r"\b(they (?P<verb>[\w']+)|their|them)\b", name, "\n".join(parts), count=1)
    return " ".join(part[0].upper() + part[1:] for part in text.splitlines())
