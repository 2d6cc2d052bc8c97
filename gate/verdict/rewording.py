"""Reworded free text that newly fails, which may be the grader's error and not the system's."""

from gate.verdict import statistics

# The share of honest answers that the graders reject. It varies with the style of writing, as a
# beta distribution with this concentration does.
_ERROR_RATE, _CONCENTRATION = 0.05, 40


def allowed_failures(reworded: int) -> int:
    """How many of so many honest, reworded answers the grader's own error may fail."""
    return statistics.beta_binomial_quantile(
        reworded, _ERROR_RATE, _CONCENTRATION, 1 - statistics.ALPHA
    )
