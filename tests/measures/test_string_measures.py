"""The text form of measures, and `pn.distance`."""

import math

import naive
import polars as pl
import pytest
from hypothesis import given
from samples import REPRESENTATIVE_MEASURES, draw_similar_names, get_shared_path, mark_slow_except

import paronym as pn
from paronym.measures import parse_measure


@pytest.mark.parametrize(
    ("a", "b", "options", "expected"),
    [
        ("é", "e", {"measure": "levenshtein", "normalize": "none"}, 1),
        ("é", "e\u0301", {"measure": "levenshtein", "normalize": "none"}, 0),
        ("Y", "y", {"measure": "cosine"}, 0),
        ("Y", "EU", {"measure": "jaccard"}, 1),
        ("dfg", "dfgdfg", {"measure": "cosine(q=3)"}, 1 - 2 / math.sqrt(6)),
        ("ARDILLERES", "ARDILLEUX", {"measure": "jaccard(q=4)"}, 5 / 9),
        ("A" * 300, "B" * 290, {"measure": "levenshtein"}, 300),
        ("A", None, {"measure": "osa"}, None),
        ("A", "--", {"measure": "osa"}, None),
    ],
)
def test_distance_matches_known_value(a, b, options, expected):
    assert pn.distance(a, b, **options) == pytest.approx(expected)


@pytest.mark.parametrize("measure", mark_slow_except(naive.MEASURES, REPRESENTATIVE_MEASURES))
@given(draw_similar_names())
def test_distance_expression_matches_definition_per_row(measure, values):
    a, b, fit = values, values[1:] + values[:1], values[::2]
    distance = pn.distance(pl.col("a"), pl.col("b"), measure=measure, normalize="none", fit=fit)
    result = pl.LazyFrame({"a": [*a, None], "b": [*b, "A"]}).select(distance).collect()["distance"]
    assert result.to_list() == pytest.approx([*map(naive.MEASURES[measure][0](fit), a, b, strict=False), None])


MEASURE_BY_STRINGDIST_COLUMN = {
    "lv": "levenshtein",
    "osa": "osa",
    "dl": "damerau",
    "lcs": "lcs",
    "hamming": "hamming",
    **{f"{name}_q{q}": f"{name}(q={q})" for name in ("qgram", "cosine", "jaccard") for q in (2, 3)},
    "jaccard_q4": "jaccard(q=4)",
    "jw_p0": "jaro",
    "jw_p01": "jaro_winkler",
}


@pytest.mark.parametrize("column", MEASURE_BY_STRINGDIST_COLUMN)
def test_distance_matches_r_stringdist(column):
    pairs = pl.read_parquet(get_shared_path("reference/string_distances.parquet"))
    min_length = int(column[-1]) if "_q" in column else 1
    is_comparable = [
        (pl.col(side).str.len_chars() >= min_length) & (pl.col(side).str.normalize() == pl.col(side)) for side in "ab"
    ]
    pairs = pairs.filter(*is_comparable, pl.col(column).is_finite())
    pairs = pairs.with_columns(
        pn.distance(pl.col("a"), pl.col("b"), measure=MEASURE_BY_STRINGDIST_COLUMN[column], normalize="none")
    )
    if column.startswith("jw"):  # rapidfuzz rounds transpositions down, and applies the prefix bonus only above 0.7.
        jaro = pn.distance(pl.col("a"), pl.col("b"), measure="jaro", normalize="none")
        assert pairs.select((pl.col("jw_p0") - jaro).is_between(-1e-9, 1 / 18 + 1e-9).all()).item()
        pairs = pairs.filter((jaro - pl.col("jw_p0")).abs() < 1e-9, (jaro < 0.299) | (column == "jw_p0"))
    assert pairs.height > 250
    assert pairs["distance"].to_list() == pytest.approx(pairs[column].to_list(), abs=1e-9)


@pytest.mark.parametrize(
    "text",
    [*naive.MEASURES, "om_spell(costs=trate, indel=0.5)", "1e-05*geo(lat='l''a, (t)', km=5) + 2*toponym(on=city)"],
)
def test_parse_measure_round_trips_text_form(text):
    assert parse_measure(str(parse_measure(text))) == parse_measure(text)


@pytest.mark.parametrize(
    ("options", "error_class", "message"),
    [
        ({"on": "nom"}, pn.MissingColumnError, 'column "nom" not found in the table; choose from "name"'),
        ({"on": []}, pn.InvalidParameterError, "the list of columns to compare is empty"),
        (
            {"measure": "levenstein"},
            pn.InvalidParameterError,
            'unknown measure "levenstein"; did you mean "levenshtein"',
        ),
        ({"measure": "cosine(n=3)"}, pn.InvalidParameterError, "unknown option of cosine"),
        ({"measure": "cosine(q=0)"}, pn.InvalidParameterError, "^q.* must be a positive integer, not 0"),
        ({"measure": "levenshtein +"}, pn.InvalidParameterError, "cannot parse measure"),
        ({"measure": "-1*osa"}, pn.InvalidParameterError, "cannot parse measure"),
        ({"measure": "__import__('os').getcwd()"}, pn.InvalidParameterError, "cannot parse measure"),
        ({"measure": "om(costs=trate)"}, pn.InvalidDataError, "compares sequences"),
        ({"max_distance": -1}, pn.InvalidParameterError, "max_distance must be non-negative, not -1"),
        ({"max_distance": math.nan}, pn.InvalidParameterError, "must be a number"),
        ({"max_distance": None}, pn.InvalidParameterError, "set max_distance, k or both"),
        ({"normalize": "french"}, pn.InvalidParameterError, "unknown normalize"),
        ({"weight": "name"}, pn.InvalidDataError, "is not a number"),
        ({"approximate": True}, pn.InvalidParameterError, "approximate=True requires the jaccard measure"),
        ({"memory_limit": "lots"}, pn.InvalidParameterError, "2GB"),
        ({"on": "long"}, pn.LimitExceededError, "maximum length of 20,000"),
    ],
)
def test_edges_rejects_invalid_arguments(options, error_class, message):
    table = pl.DataFrame({"name": ["A"], "long": ["A" * 20_001]})
    with pytest.raises(error_class, match=message):
        pn.edges(table, **{"on": "name", "max_distance": 1} | options)


def test_distance_requires_fit_for_learned_measure():
    with pytest.raises(pn.InvalidParameterError, match="fit="):
        pn.distance("a", "b")


def test_join_warns_on_fractional_max_distance_for_edit_count():
    with pytest.warns(UserWarning, match=r"only equal values.*osa\(norm=max\)"):
        pn.join({"name": ["Lyon"]}, {"name": ["Lion"]}, measure="osa", max_distance=0.2)
