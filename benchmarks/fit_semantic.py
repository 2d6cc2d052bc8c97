"""Fit the weights on the tune splits: `python -m benchmarks.fit_semantic DATA`.

Claims are read as the present weights direct, so a second run may move the result a little.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.labelled import CONTEXT, answers, load
from gate.graders.registry import parse_grader
from gate.graders.semantic import point_signals
from gate.graders.summary import weights
from gate.graders.summary.analysis import Analysis
from gate.graders.summary.weights import Weights

# Each set's weight, how much more an honest row counts than a false one, and the rows used.
# A gate that rejects honest answers gets switched off.
SEMANTIC = {
    "Ticket styles": (2.5, 2.0, slice(None)),
    "Other languages": (0.5, 1.3, slice(None)),
    "Tickets": (0.7, 2.0, slice(None)),
    "Ticket kinds": (0.1, 2.0, slice(None)),
    "TweetSumm": (1.0, 2.0, slice(None)),
    "SummEdits chat": (0.7, 1.0, slice(None)),
    "SummEdits email": (0.7, 1.0, slice(None, None, 2)),
}
WITHOUT_INPUT = {
    name: (weight, 1.2, rows)
    for name, (weight, _, rows) in SEMANTIC.items()
    if name not in ("Ticket styles", "Other languages")
}
FAITHFULNESS = {
    "DiaSumFact": (1.0, 1.0, slice(None, None, 2)),
    "SummEdits chat": (1.0, 1.0, slice(None, None, 3)),
    "SummEdits email": (0.5, 1.0, slice(None, None, 4)),
    "Tickets": (0.5, 1.5, slice(None)),
    "RAGTruth news": (1.0, 1.0, slice(44)),
}
# Too rare in the data to fit, so they are held where they are.
HELD = ("doubtful_value",)
# Taken from the log-odds of `faithfulness`, so that it errs towards failing a short answer.
STRICTNESS = 0.5
OFF_THE_POINT = ("omission", "vague", "misses-the-point", "word-list", "framed-word-list")

Example = tuple[bool, float, Analysis]


def examples(data: Path, grader: str, sets: dict, with_input: bool = True) -> list[Example]:
    found = []
    for name, (weight, honesty, used) in sets.items():
        rows = load(data, name, "tune")[used]
        if grader == "faithfulness":
            rows = [row for row in rows if row.get("kind") not in OFF_THE_POINT]
        rule = {"grader": grader, "multilingual": name == "Other languages"}
        own = parse_grader(rule)
        # At a threshold of 0, no answer is settled by the weights that are being fitted.
        analyses = parse_grader(rule | {"threshold": 0}).analyse(answers(rows, with_input), CONTEXT)
        own.cascade.run([each for each in analyses if not each.settled], CONTEXT.models)
        for row, analysis in zip(rows, analyses, strict=True):
            alike = sum(other["label"] == row["label"] for other in rows)
            worth = weight * (honesty if row["label"] else 1) / alike
            # Grading stops at a sure failure, and may leave later claims unread.
            read = replace(analysis, claims=[claim for claim in analysis.claims if claim.found])
            if not analysis.settled:
                found.append((row["label"], worth, read))
    return found


def fit(given: list[Example], start: Weights, held: tuple[str, ...] = HELD) -> Weights:
    """An answer's log-odds are those of its weakest part."""
    analyses = [analysis for *_, analysis in given]
    owners = [n for n, each in enumerate(analyses) for _ in each.claims]
    claims = _table([c.signals() for each in analyses for c in each.claims], start.claim)
    points = _table([point_signals(each) if start.point else {} for each in analyses], start.point)
    signs = np.array([1 if label else -1 for label, *_ in given])
    worth = np.array([each for _, each, _ in given])
    names, first = [*start.claim, *start.point], [*start.claim.values(), *start.point.values()]
    cut = len(start.claim)
    # Each weight is drawn to 0 by how far its signal can move a score.
    spread = np.r_[claims.std(axis=0), points.std(axis=0)]

    def loss(found: np.ndarray) -> float:
        log_odds = points @ found[cut:] + (0 if start.point else 30)
        np.minimum.at(log_odds, owners, claims @ found[:cut])
        return worth @ np.logaddexp(0, -signs * log_odds) + 0.02 * ((found * spread) ** 2).sum()

    bounds = [
        (v, v) if name in held else (None, None) for name, v in zip(names, first, strict=True)
    ]
    best = minimize(loss, first, method="SLSQP", bounds=bounds).x.round(2).tolist()
    pairs = list(zip(names, best, strict=True))
    return Weights(dict(pairs[:cut]), dict(pairs[cut:]))


def _table(signals: list[dict], names: dict) -> np.ndarray:
    return np.array([[each.get(name, name == "bias") for name in names] for each in signals], float)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    print("WITH_INPUT =", fit(examples(data, "semantic", SEMANTIC), weights.WITH_INPUT))
    given = examples(data, "semantic", WITHOUT_INPUT, with_input=False)
    # Few of these rows miss the point, and left free, likeness would outweigh a contradiction.
    held = (*HELD, "like_reference", "conflict")
    print("WITHOUT_INPUT =", fit(given, weights.WITHOUT_INPUT, held))
    given = examples(data, "faithfulness", FAITHFULNESS)
    fitted = fit(given, Weights(weights.FAITHFULNESS, {})).claim
    print("FAITHFULNESS =", {**fitted, "bias": round(fitted["bias"] - STRICTNESS, 2)})
