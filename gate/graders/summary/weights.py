"""The log-odds that each signal adds, as fitted by `python -m benchmarks.fit_semantic`."""

from collections.abc import Mapping
from typing import NamedTuple


class Weights(NamedTuple):
    """Log-odds that a claim is true, and that an answer makes the main point."""

    claim: Mapping[str, float]
    point: Mapping[str, float]


WITH_INPUT = Weights(
    claim={
        "bias": -2.37,
        "support": 0.2,
        "firm_support": 0.31,
        "first_look": 0.14,
        "conflict": -0.14,
        "new_words": -0.74,
        "new_name": -1.93,
        "doubtful_value": -1.5,
        "copy": -0.98,
        "like_reference": 3.97,
        "length": 0.42,
        "multilingual": -0.6,
    },
    point={
        "bias": -3.91,
        "like_reference": 4.42,
        "like_input": 4.71,
        "same_focus": 3.08,
        "follows_from_reference": 0.25,
    },
)
WITHOUT_INPUT = Weights(
    claim={
        "bias": -0.38,
        "support": 0.14,
        "conflict": -0.35,  # not fitted: enough to fail a flat contradiction of a like reference
        "new_words": -1.55,
        "new_name": -1.23,
        "doubtful_value": -1.5,
        "copy": -1.75,
        "like_reference": 4.59,
    },
    point={"bias": -5.33, "like_reference": 11.16},
)
FAITHFULNESS = {
    "bias": -0.82,
    "support": 0.14,
    "firm_support": 0.39,
    "first_look": 0.04,
    "new_word_count": -0.05,
    "new_name": -0.58,
    "doubtful_value": -1.5,
    "excess_length": 1.53,
}
# Set on the tune split. Left free, `excess_length` rises until no invention fails a long answer.
RECORD = FAITHFULNESS | {"excess_length": 2.2, "new_name": -0.31, "misstated_field": -4.0}

# The quick model's scores between these are not trusted, and the large model reads the claim.
UNCLEAR = (0.15, 0.75)
UNCLEAR_TERSE = (0.0, 0.75)  # the quick model takes notes without grammar for contradictions
UNCLEAR_FAITHFULNESS = (0.09, 0.82)
UNCLEAR_RECORD = (0.05, 0.5)
UNCLEAR_MULTILINGUAL = (0.0, 0.95)  # the multilingual model often rejects what is true
