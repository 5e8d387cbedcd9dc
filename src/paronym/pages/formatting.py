"""Formatting of numbers and measures for the sentences on a page."""

from paronym.measures import Measure

_MEASURE_DESCRIPTIONS = {
    "tfidf(q=3, pad=true)": "the runs of three letters that they share, of which the rarer count for more",
    "tfidf(q=2, pad=true)": "the pairs of letters that they share, of which the rarer count for more",
    "lcs(norm=max)": "the share of their states that they have in the same order",
    "levenshtein": "the number of letters that must be added, removed or changed (Levenshtein)",
}


def format_count(number: float, noun: str, plural: str = "") -> str:
    """Format as "1 pair" or "1,200 pairs". `noun` and `plural` may include a verb: "row is", "rows are"."""
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def format_percent(share: float, digits: int = 0) -> str:
    """Format `share` as a percentage, without rounding an intermediate value to 0% or 100%."""
    resolution = 10**-digits / 100
    if 1e-12 < share < resolution / 2:
        return f"under {resolution:.{digits}%}"
    is_almost_one = 1 - resolution / 2 <= share < 1 - 1e-12
    return f"over {1 - resolution:.{digits}%}" if is_almost_one else f"{share:.{digits}%}"


def format_kilometers(km: float) -> str:
    return f"{km:,.0f} km" if km >= 10 else f"{km:.2g} km"


def describe_measure(measure: Measure) -> str:
    """Return the phrase that follows "compared by"."""
    return _MEASURE_DESCRIPTIONS.get(str(measure), f"the measure {measure}")
