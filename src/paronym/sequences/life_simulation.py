"""Simulated life courses, in the wide format of panel surveys."""

import numpy as np
import polars as pl

from paronym.errors import check_positive_int
from paronym.options import add_option_docs

LIFE_STATES = ("school", "college", "university", "training", "work", "jobless")
SCHOOL, COLLEGE, UNIVERSITY, TRAINING, WORK, JOBLESS = range(6)
# Each trajectory's states, the mean end month of all but the last, and its odds for low and high grades.
TRAJECTORIES = (
    ((SCHOOL, UNIVERSITY, WORK), (24, 64), (1, 8)),
    ((COLLEGE, COLLEGE, WORK), (12, 30), (4, 5)),
    ((TRAINING, WORK, WORK), (14, 40), (8, 3)),
    ((TRAINING, JOBLESS, JOBLESS), (16, 40), (3, 0.5)),
)
MONTH_COUNT, FIRST_YEAR = 72, 2015
REGION_WEIGHTS = {"north": 0.6, "south": 1.0, "west": 1.8}
NONRESPONSE_RATE = 0.01
_MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@add_option_docs
def simulate_lives(n: int = 2_000, *, seed: int = 0) -> pl.DataFrame:
    """Simulate a survey of the monthly activity of young people in the six years after compulsory school.

    Each follows one of four trajectories, which depends on their grades and not on their sex or region.

    Parameters
    ----------
    n : int
        The number of people.
    {shared}

    Returns
    -------
    polars.DataFrame
        `id`, `weight`, `sex`, `grades` and `region`; then a column for each month from "Sep 2015" to "Aug 2021",
        in which "NA" marks nonresponse.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.sequences.simulate_lives(10).columns[4:7]
    ['region', 'Sep 2015', 'Oct 2015']
    """
    check_positive_int("n", n)
    rng = np.random.default_rng(seed)
    is_high = rng.random(n) < 0.45
    region = rng.choice(list(REGION_WEIGHTS), n)
    people = {
        "id": np.arange(1, n + 1),
        "weight": pl.Series(region).replace_strict(REGION_WEIGHTS),
        "sex": rng.choice(["female", "male"], n),
        "grades": np.where(is_high, "high", "low"),
        "region": region,
    }
    states = _sample_states(is_high, rng)
    states[rng.random(states.shape) < NONRESPONSE_RATE] = len(LIFE_STATES)
    names = pl.Series([*LIFE_STATES, "NA"])
    months = (divmod(FIRST_YEAR * 12 + 8 + month, 12) for month in range(MONTH_COUNT))
    labels = [f"{_MONTH_NAMES[month]} {year}" for year, month in months]
    columns = {label: names.gather(codes) for label, codes in zip(labels, states.T, strict=True)}
    return pl.DataFrame(people | columns)


def _sample_states(is_high: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sample a matrix with a row per person and a column per month."""
    stages, ends, odds = (np.array(field) for field in zip(*TRAJECTORIES, strict=True))
    person_count, month = len(is_high), np.arange(MONTH_COUNT)
    trajectory = (odds.T[is_high.astype(int)] / rng.exponential(size=(person_count, len(TRAJECTORIES)))).argmax(axis=1)
    stage_ends = ends[trajectory] + rng.normal(0, 6, (person_count, 2))
    states = stages[trajectory[:, None], (month >= stage_ends[:, :, None]).sum(axis=1)]
    for _ in range(2):  # Overlay episodes of geometrically distributed duration.
        start, duration = rng.integers(2 * MONTH_COUNT, size=(person_count, 1)), rng.geometric(1 / 9, (person_count, 1))
        episode_state = rng.choice([COLLEGE, TRAINING, WORK, JOBLESS], (person_count, 1), p=[0.15, 0.15, 0.4, 0.3])
        states = np.where((start <= month) & (month < start + duration), episode_state, states)
    return states
