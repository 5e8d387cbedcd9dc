"""`pn.affixes`: detection of spatially concentrated prefixes and suffixes."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from paronym.errors import InvalidDataError, check_positive_int
from paronym.measures.geo import to_unit_vectors
from paronym.normalization import Rules
from paronym.normalization import normalize as normalized
from paronym.options import add_option_docs
from paronym.spatial.group_coherence import compute_radius_km, read_coordinates
from paronym.spatial.polya_tree import PolyaTree
from paronym.tables import On, Table, TableLike

AFFIX_LENGTHS = range(1, 9)
AFFIX_EXAMPLE_COUNT = 5
# An affix is replaced by a one-letter extension that retains these shares of its words and of its evidence,
MIN_CHILD_WORD_SHARE, MIN_CHILD_EVIDENCE_SHARE = 0.6, 0.5
MIN_SPLIT_EVIDENCE_SHARE = 0.9  # or by several extensions that together retain this share of its evidence.

AFFIX_SCHEMA: dict[str, pl.DataType] = {
    "affix": pl.String(),
    "kind": pl.String(),
    "text": pl.String(),
    "size": pl.Int64(),
    "radius_km": pl.Float64(),
    "chance_km": pl.Float64(),
    "examples": pl.List(pl.String),
    "evidence": pl.Float64(),
}


class PrefixStatistics(NamedTuple):
    rows: np.ndarray
    word_count: float  # Of distinct words.
    evidence: float


@add_option_docs
def affixes(
    table: TableLike, *, on: On, lat: str = "lat", lon: str = "lon", normalize: str | Rules = "fold", min_size: int = 20
) -> pl.DataFrame:
    """Find the prefixes and suffixes of names that are concentrated in one region.

    Nested affixes are reported once: -HEIM, and not also -EIM and -SHEIM. A word that many rows share counts once.

    Parameters
    ----------
    table : table
        A frame, a dict of columns or the path of a file, with names and their coordinates.
    min_size : int
        The minimum number of distinct words that contain an affix.
    {shared}

    Returns
    -------
    polars.DataFrame
        Each `affix` ("-HEIM"), strongest evidence first: its `kind` ("prefix" or "suffix"), `text` ("HEIM"), `size` in
        rows, `radius_km` (the median distance of its rows from their center), `chance_km` (the same for the
        whole table), `examples`, `evidence` (the log2 Bayes factor of its spatial distribution against the table's)
        and `p_value`, which is conservative and Bonferroni-corrected for all the affixes tested.

    Examples
    --------
    >>> import paronym as pn
    >>> towns = {"name": ["Molsheim", "Turckheim", "Brest"], "lat": [48.5, 48.1, 48.4], "lon": [7.5, 7.3, -4.5]}
    >>> pn.affixes(towns, on="name", min_size=2)["affix"].to_list()
    ['-HEIM']
    """
    check_positive_int("min_size", min_size)
    table = Table.from_source(table)
    names = table.read_values(on)
    if names.dtype != pl.String:
        raise InvalidDataError(f'affixes requires text, but column "{on}" contains lists')
    rows = read_coordinates(table, lat, lon).with_columns(spelling=names)
    rows = rows.with_columns(name=normalized("spelling", normalize)).drop_nulls()
    points = to_unit_vectors(rows["lat"].to_numpy(), rows["lon"].to_numpy())
    chance_km = float(compute_radius_km(points)) if rows.height else None
    records, test_count = [], 0
    # A suffix is a prefix of the reversed name.
    for kind, oriented_names in (("prefix", rows["name"]), ("suffix", rows["name"].str.reverse())):
        prefixes = _find_frequent_prefixes(oriented_names, points, min_size)
        test_count += len(prefixes)
        for prefix in _prune_prefix_tree(prefixes):
            indices, _, evidence = prefixes[prefix]
            text = prefix if kind == "prefix" else prefix[::-1]
            affix = f"{text}-" if kind == "prefix" else f"-{text}"
            examples = _select_examples(rows["spelling"].gather(indices))
            radius_km = float(compute_radius_km(points[indices]))
            records.append((affix, kind, text, len(indices), radius_km, chance_km, examples, evidence))
    p_value = (test_count * 2.0 ** -pl.col("evidence")).clip(upper_bound=1)  # Bonferroni correction.
    result = pl.DataFrame(records, AFFIX_SCHEMA, orient="row").with_columns(p_value=p_value)
    return result.sort(-pl.col("evidence"), "affix")


def _select_examples(spellings: pl.Series) -> list[str]:
    evenly_spaced = np.linspace(0, len(spellings) - 1, AFFIX_EXAMPLE_COUNT).astype(int)
    return spellings.gather(evenly_spaced).unique(maintain_order=True).to_list()


def _find_frequent_prefixes(names: pl.Series, points: np.ndarray, min_size: int) -> dict[str, PrefixStatistics]:
    """Score each prefix that begins at least `min_size` distinct first words."""
    words = names.str.extract("^([^ ]*)").to_frame("word").with_row_index()
    # Each distinct word has a total weight of 1, so 40 districts named after one city are one observation.
    weights = words.select(1 / pl.len().over("word")).to_series().to_numpy()
    words = words.sort("word", maintain_order=True)
    members: dict[str, np.ndarray] = {}
    word = pl.col("word")
    for length in AFFIX_LENGTHS:
        long_words = words.filter(word.str.len_chars() >= length)
        groups = long_words.group_by(prefix=word.str.head(length)).agg("index", distinct=word.n_unique())
        groups = groups.filter(pl.col("distinct") >= min_size)
        members |= {prefix: rows.to_numpy() for prefix, rows in zip(groups["prefix"], groups["index"], strict=True)}
    if not members:
        return {}
    evidence = PolyaTree.from_points(points, weights).compute_log_bayes_factors(list(members.values()))
    return {
        prefix: PrefixStatistics(rows, weights[rows].sum(), bits)
        for (prefix, rows), bits in zip(members.items(), evidence.round(9), strict=True)
    }


def _prune_prefix_tree(prefixes: dict[str, PrefixStatistics]) -> list[str]:
    """Select a prefix-free subset, extending each prefix as far as it retains its words and evidence."""
    children: dict[str, list[str]] = defaultdict(list)
    for prefix in prefixes:
        children[prefix[:-1]].append(prefix)

    def select_prefixes(stem: str) -> list[str]:
        parent, child_statistics = prefixes[stem], [prefixes[prefix] for prefix in children[stem]]
        descendants = [descendant for prefix in children[stem] for descendant in select_prefixes(prefix)]
        min_evidence = min(MIN_CHILD_EVIDENCE_SHARE * parent.evidence, parent.evidence - 1)
        has_dominant_child = any(
            child.word_count >= MIN_CHILD_WORD_SHARE * parent.word_count and child.evidence >= min_evidence
            for child in child_statistics
        )
        split_evidence = sum(max(prefixes[descendant].evidence, 0) for descendant in descendants)
        should_split = split_evidence > MIN_SPLIT_EVIDENCE_SHARE * max(parent.evidence, 0)
        return descendants if has_dominant_child or should_split else [stem]

    return [descendant for letter in children[""] for descendant in select_prefixes(letter)]
