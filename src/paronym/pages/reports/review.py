"""`pn.review`: a page for clerical review of the most uncertain pairs of `pn.match` or `pn.dedupe`."""

import os
from collections.abc import Mapping, Sequence

from paronym.errors import InvalidParameterError, check_positive_int
from paronym.nodes import Comparison
from paronym.nodes.reading import resolve_on_columns
from paronym.normalization import Rules
from paronym.options import MemoryLimit, add_option_docs
from paronym.pages.formatting import format_count, format_percent
from paronym.pages.page import Page
from paronym.pages.sections.row_counts import add_row_counts, count_rows_by_outcome
from paronym.pages.widgets.review_pairs import MIN_REVIEW_PROBABILITY, ReviewPairs, ReviewSide
from paronym.record_linkage import MatchModel
from paronym.record_linkage.matching import check_min_probability
from paronym.record_linkage.model import apply_model
from paronym.record_linkage.pipeline import LinkageOptions, read_tables, score_tables
from paronym.runtime.parallel import ExecutorLike
from paronym.search import Execution
from paronym.tables import By, On, Table, TableLike, ensure_list

USAGE_NOTE = (
    "Your answers are kept in this browser alone. Download them, and give that file to paronym as its labels, with the "
    "tables in the same order: those pairs are then decided as you marked them, and the others gain from your answers."
)


@add_option_docs
def review(
    table: TableLike,
    right: TableLike | None = None,
    *,
    on: On | None = None,
    left_on: On | None = None,
    right_on: On | None = None,
    types: Mapping[str, str] | None = None,
    null_values: Sequence[str] = (),
    must_agree: On = (),
    normalize: str | Rules = "fold",
    by: By = None,
    min_probability: float = 0.5,
    model: MatchModel | None = None,
    labels: TableLike | None = None,
    n: int = 1_000,
    show: On = (),
    out: str | os.PathLike[str] | None = None,
    memory_limit: MemoryLimit = None,
    executor: ExecutorLike | None = None,
) -> Page:
    """Create a self-contained HTML page for labeling uncertain pairs as matches or non-matches.

    The labels download as a CSV file, for `labels=` of `pn.match`, of `pn.dedupe`, or of another review.

    Parameters
    ----------
    table, right : table
        One table, as for `pn.dedupe`, or two, as for `pn.match`. Pass the same `on`, `normalize` and `by`.
    on : str or list of str
        The columns to compare, each with its counterpart.
    n : int
        The maximum number of pairs: those nearest to `min_probability`. Long rows reduce it, to bound the file size.
    show : str or list of str
        Other columns to show beside the compared ones, such as an id. Either table may lack them.
    out : path, optional
        An HTML file to write the page to.
    {shared}

    Returns
    -------
    Page
        The page. It embeds the values of the pairs that it shows.

    Examples
    --------
    >>> import paronym as pn
    >>> page = pn.review({"name": ["Acme Tools", "Acme Tols", "Zenith"]}, on="name", out="review.html")
    >>> page.title
    'Are these the same?'
    """
    check_min_probability(min_probability)
    check_positive_int("n", n)
    left_on, right_on = on if left_on is None else left_on, on if right_on is None else right_on
    comparison = Comparison(on=left_on, right_on=right_on, normalize=normalize, by=by)
    options = apply_model(model, LinkageOptions(comparison, types, null_values, must_agree, labels))
    if right is None and left_on != right_on:
        raise InvalidParameterError(f"{left_on=} and {right_on=} differ, but right=None; for one table, pass on")
    tables = read_tables(table, right)
    for name in ensure_list(show):
        if not tables[-1].has_column(name):
            tables[0].get_column(name)  # Raises MissingColumnError if neither table has it.
    scored = score_tables(tables, options, Execution(memory_limit=memory_limit, executor=executor))
    records, left_columns = scored.records, scored.records.schema.columns
    right_columns = ensure_list(resolve_on_columns(tables[-1], options.comparison.right_on or options.comparison.on))
    extra_columns = _select_extra_columns(tables, ensure_list(show), left_columns + right_columns)
    a = ReviewSide("a", tables[0], records.sources, left_columns + extra_columns)
    b = ReviewSide("b", tables[-1], records.targets, right_columns + extra_columns)
    pairs = ReviewPairs(scored, a, b, min_probability, n)

    page = Page("Are these the same?", _format_lead(pairs, min_probability))
    if pairs.included_count or pairs.labeled_count:
        page.section("The pairs", "The most doubtful come first. What differs is marked.", pairs, note=USAGE_NOTE)
    for side, nodes in zip(tables, records.sides, strict=True):
        heading = f"What became of the rows of {side.name}"
        add_row_counts(page, count_rows_by_outcome(nodes), heading, "is decided with it")
    if out is not None:
        page.save(out)
    return page


def _select_extra_columns(tables: list[Table], show: list[str], compared: list[str]) -> list[str]:
    """Drop the names in `show` that resolve to a compared or an earlier column, since a CSV header must be unique."""
    names_by_columns: dict[tuple[str | None, ...], str] = {}
    for name in compared + show:
        columns = tuple(table.get_column(name).name if table.has_column(name) else None for table in tables)
        names_by_columns.setdefault(columns, name)
    return [name for name in names_by_columns.values() if name not in compared]


def _format_lead(pairs: ReviewPairs, min_probability: float) -> str:
    threshold = f"a chance of {format_percent(min(MIN_REVIEW_PROBABILITY, min_probability))} or more of being the same"
    if not pairs.candidate_count:
        text = f"No {'other ' * bool(pairs.labeled_count)}pair has {threshold}."
    else:
        included = "it" if pairs.included_count == 1 else "them all"
        if pairs.included_count < pairs.candidate_count:
            included = f"the {pairs.included_count:,} most doubtful"
        candidates = format_count(pairs.candidate_count, "pair has", "pairs have")
        matches = format_count(pairs.match_count, "pair reaches", "pairs reach")
        text = f"{candidates} {threshold}, and this page holds {included}. "
        text += f"{matches} the {format_percent(min_probability)} of a match."
    if pairs.labeled_count:
        labeled = format_count(pairs.labeled_count, "pair that was", "pairs that were")
        text += f" It also holds {labeled} answered before."
    return text
