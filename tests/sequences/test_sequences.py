"""Building sequences from events, spells and wide tables."""

import random
from collections import Counter
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import paronym as pn

pytestmark = pytest.mark.filterwarnings("ignore:.*(slots are gaps|have one slot)")
MONDAY = datetime(2024, 7, 1)


def make_events(*rows, day=MONDAY):
    """Build an event table from `rows` of (state, start hour) or (state, start hour, end hour) after `day`."""
    times = [(1, state, *(day + timedelta(hours=h) for h in (hours[0], hours[-1]))) for state, *hours in rows]
    return pl.DataFrame(times, ["id", "state", "time", "end"], orient="row")


def align_events(table, **options):
    return pn.sequences.align(table, **{"id": "id", "time": "time", "state": "state"} | options)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "ABBC"),
        ({"collapse": True}, "ABC"),
        ({"resolution": "6h"}, "BBBC"),
        ({"resolution": "6h", "origin": "midnight"}, "AABBC"),
        ({"resolution": "6h", "origin": "midnight", "gap": "-"}, "-AB-C"),
        ({"resolution": timedelta(hours=6), "origin": "midnight", "gap": "drop"}, "ABC"),
        ({"resolution": "1d", "origin": "week", "gap": "-"}, "--BC"),
        ({"resolution": "6h", "length": 2}, "BB"),
        ({"length": 6, "pad": "-"}, "ABBC--"),
    ],
)
def test_align_applies_resolution_origin_gap_and_length(options, expected):
    table = make_events(("C", 29), ("B", 13), ("A", 11), ("B", 14), day=MONDAY + timedelta(days=2))
    assert align_events(table, **options)["sequence"].to_list() == [list(expected)]


@pytest.mark.parametrize("seed", range(10))
def test_align_assigns_each_slot_its_longest_state_with_overlapping_spells(seed):
    rng = random.Random(seed)
    spells = [
        (rng.choice(["A", "B", "C", None]), start := rng.randrange(40), start + rng.randint(1, 9)) for _ in range(12)
    ]
    sequence = align_events(make_events(*spells), end="end", resolution="6h", origin="week", gap="-")["sequence"][0]
    state_hours = {(state, hour) for state, start, end in spells for hour in range(start, end) if state}
    assert len(sequence) == (max(end for *_, end in spells) - 1) // 6 + 1
    for slot, state in enumerate(sequence):
        hours_by_state = Counter(state for state, hour in state_hours if hour // 6 == slot)
        assert hours_by_state[state] == max(hours_by_state.values()) if hours_by_state else state == "-"


def test_align_returns_ids_start_duration_season_and_keep_columns():
    table = make_events(("A", 0, 1), ("B", 2, 3), ("C", 100, 100), (None, 101, 101)).with_columns(
        city=pl.lit("x"), country=pl.lit("FR")
    )
    trips = align_events(table, id=["city", "id"], end="end", split_after="2d", keep="country")
    assert trips.columns == ["city", "id", "part", "sequence", "start", "duration", "season", "country"]
    assert trips.rows() == [
        ("x", 1, 0, ["A", "B"], MONDAY, timedelta(hours=3), "summer", "FR"),
        ("x", 1, 1, ["C"], MONDAY + timedelta(hours=100), timedelta(hours=1), "summer", "FR"),
    ]
    assert align_events(table.clear(), resolution="1h").is_empty()


def test_align_uses_local_time_across_a_dst_transition():
    # Rome's 27 October has 25 hours: 22:30 UTC is still that day, and 23:30 is the next.
    table = make_events(("A", 0), ("B", 22.5), ("B", 22.6), ("C", 23.5), day=datetime(2024, 10, 27))
    table = table.with_columns(pl.col("time").dt.replace_time_zone("UTC"))
    options = {"origin": "midnight", "time_zone": "Europe/Rome", "gap": "-"}
    assert align_events(table, resolution="1d", **options)["sequence"].to_list() == [["B", "C"]]
    assert align_events(table, resolution="6h", **options)["sequence"].to_list() == [list("A--BC")]
    assert align_events(table, resolution="1h", **options)["sequence"].list.len().to_list() == [26]


def test_align_warns_of_a_too_fine_or_too_coarse_resolution():
    with pytest.warns(UserWarning, match="of the slots are gaps"):
        align_events(make_events(("A", 0), ("B", 90)), resolution="1h")
    with pytest.warns(UserWarning, match="have one slot"):
        align_events(make_events(("A", 0)), resolution="1h")


@pytest.mark.parametrize(
    ("table", "options", "error_class", "message"),
    [
        (make_events(("A", 0), ("B", 2477 * 8766)), {"resolution": "6h"}, pn.LimitExceededError, "id=1 ends at 4501"),
        (make_events(("A", 5, 3)), {"end": "end"}, pn.InvalidDataError, 'is before its "time"'),
        (
            make_events(("A", 0)),
            {"resolution": "soon"},
            pn.InvalidParameterError,
            "resolution='soon' must be a duration",
        ),
        (make_events(("A", 0)), {"time_zone": "Tuscany"}, pn.InvalidParameterError, "unknown time_zone"),
        (
            {"id": [1], "state": ["A"], "time": ["01/02/2024"]},
            {},
            pn.InvalidDataError,
            "day first or month first.*--date-format",
        ),
        (
            {"id": [1, 1], "state": ["A"] * 2, "time": ["2024-01-02", "later"]},
            {},
            pn.InvalidDataError,
            r'"later" .*row 2',
        ),
    ],
)
def test_align_error_names_the_invalid_event_or_parameter(table, options, error_class, message):
    with pytest.raises(error_class, match=message):
        align_events(table, **options)


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (["2024-07-13T09:30:00", "2024-07-02"], {}),
        (["13/07/2024 09:30", "2/7/2024 00:00"], {}),
        (["7/13/2024 9:30 AM", "7/2/2024 12:00 AM"], {}),
        (["13.07.2024 09:30:00", "02.07.2024"], {}),
        (["13 Jul 2024 09:30", "2 Jul 2024"], {}),
        (["13/07/24 09h30", "02/07/24 00h00"], {"date_format": "%d/%m/%y %Hh%M"}),
    ],
)
def test_align_parses_common_date_formats(times, options):
    trip = align_events({"id": ["1", " 1"], "state": ["B ", "A"], "time": times}, **options).row(0, named=True)
    assert (trip["sequence"], trip["start"], trip["duration"]) == (
        ["A", "B"],
        datetime(2024, 7, 2),
        timedelta(days=11, hours=9.5),
    )


def test_from_wide_and_from_spells_build_sequences():
    wide = pl.DataFrame({"id": [1, 2], "t1": ["A", "B"], "t2": [None, "B"], "t3": ["C", None]})
    assert pn.sequences.from_wide(wide, id="id").rows() == [(1, ["A", None, "C"]), (2, ["B", "B"])]
    spells = pl.DataFrame({"id": [7, 5, 7], "state": list("ABC"), "from": [1, 3, 4], "to": [2, 3, 4], "n": [2, 1, 0]})
    assert pn.sequences.from_spells(spells, id="id", state="state", start="from", end="to").rows() == [
        (7, ["A", "A", None, "C"]),
        (5, [None, None, "B"]),
    ]
    assert pn.sequences.from_spells(spells, id="id", state="state", duration="n").rows() == [
        (7, ["A", "A"]),
        (5, ["B"]),
    ]


def make_long_spells(id_count):
    """Build spells for `id_count` ids: 4 days in Pisa, a gap of 2 days, then 4 days in Lucca."""
    days = [datetime(2024, 7, day) for day in (1, 5, 7, 11)]
    spells = pl.DataFrame({"from": days[::2], "to": days[1::2], "town": ["Pisa", "Lucca"]})
    return pl.DataFrame({"id": range(id_count)}).join(spells, how="cross")


SPELL_COLUMNS = {"id": "id", "time": "from", "end": "to", "state": "town"}


@pytest.mark.parametrize(
    "build_sequences",
    [
        lambda limit: pn.sequences.align(
            make_long_spells(20_000), **SPELL_COLUMNS, resolution="1m", memory_limit=limit
        ),
        lambda limit: pn.sequences.align(
            make_long_spells(20_000), **SPELL_COLUMNS, length=np.int16(14_400), memory_limit=limit
        ),
        lambda limit: pn.sequences.from_spells(
            make_long_spells(20_000).with_columns(minutes=7200),
            id="id",
            state="town",
            duration="minutes",
            memory_limit=limit,
        ),
    ],
    ids=["slots", "padding", "spells"],
)
def test_memory_limit_is_checked_before_sequences_are_allocated(build_sequences):
    with pytest.raises(pn.LimitExceededError, match=r"288,000,000 states needs 4.6 GB"):
        build_sequences("3GB")


def test_align_applies_memory_limit_after_collapse_and_truncation():
    options = SPELL_COLUMNS | {"resolution": "1m", "memory_limit": "100kB"}
    assert (
        pn.sequences.align(make_long_spells(5), **options, collapse=True)["sequence"].to_list()
        == [["Pisa", "Lucca"]] * 5
    )
    assert pn.sequences.align(make_long_spells(5), **options, length=2)["sequence"].to_list() == [["Pisa", "Pisa"]] * 5


@pytest.mark.parametrize(
    "options", [{}, {"gap": "drop"}, {"gap": None, "collapse": True}, {"length": 5}, {"split_after": "12h"}]
)
def test_align_and_from_spells_are_independent_of_batch_size(options, monkeypatch):
    events = pn.sequences.simulate_trips(30, length=8, events=True).sample(fraction=0.7, seed=0, shuffle=True)
    events = events.with_columns(code=pl.col("town").rank("dense"), slots=pl.col("tourist") % 3)

    def build_sequences():
        aligned = pn.sequences.align(events, id="tourist", time="time", state="code", resolution="6h", **options)
        return aligned.rows(), pn.sequences.from_spells(events, id="tourist", state="town", duration="slots").rows()

    expected = build_sequences()
    monkeypatch.setattr("paronym.sequences.batching.STATE_BATCH_SIZE", 10)
    assert build_sequences() == expected


def align_times(times, ends=None, ids=None, **options):
    table = {"id": ids or [1] * len(times), "time": times, "state": list("ABCD")[: len(times)]}
    return align_events(table | ({"end": ends} if ends else {}), end="end" if ends else None, **options)[
        "sequence"
    ].to_list()


@pytest.mark.parametrize(
    ("times", "ends", "resolution", "expected"),
    [
        (["2003-01-31", "2003-03-01"], None, "1mo", "AAB"),
        (["2003-01-20", "2003-03-17"], ["2003-03-17", "2003-05-01"], "1mo", "AAAB"),
        (["2003-01-20", "2003-03-16"], ["2003-03-16", "2003-05-01"], "1mo", "AABB"),
        (["2003-03-31", "2003-04-01", "2004-01-01"], None, "1q", "ABBBC"),
        (["2003-12-31", "2004-01-01", "2006-06-01"], None, "1y", "ABBC"),
        (["2003-11", "2004-02"], ["2004-01", "2004-03"], "1mo", "AAABB"),
        (["Nov 2003", "February 2004"], ["Feb 2004", "Mar 2004"], "1mo", "AAABB"),
        (["11/2003", "2/2004"], None, "1mo", "AAAB"),
        (["2003Q4", "2004-q2"], ["2004Q1", "2004Q2"], "1q", "AAB"),
        ([2001, 2003], [2002, 2004], "1y", "AABB"),
        (["16", "18"], ["18", "19"], 1, "AABB"),
        ([16.0, 19.0], None, "1", "AAAB"),
        ([0, 10], [9, 14], 5, "AAB"),
        ([1, 3], [6, 4], 1, "AABBAA"),
        ([1, 3, 5], [None, 4, None], 1, "AABBC"),
        ([30, 2], None, None, "BA"),
    ],
)
def test_align_accepts_calendar_periods_and_integer_times(times, ends, resolution, expected):
    assert align_times(times, ends, resolution=resolution) == [list(expected)]


def test_common_origin_aligns_positions_across_sequences():
    assert align_times([2001, 2003], [2004, 2004], [1, 2], resolution=1, origin="common") == [
        list("AAAA"),
        [None, None, "B", "B"],
    ]
    assert align_times([2001, 2003], [2004, 2004], [1, 2], resolution=1) == [list("AAAA"), list("BB")]
    days = ["2024-07-01 23:00", "2024-07-02 01:00"]
    assert align_times(days, None, [1, 2], resolution="1d", origin="common", gap="-") == [["A"], ["-", "B"]]
    spells = {"id": [1, 2], "state": ["A", "B"], "from": [2001, 2003], "to": [2004, 2004]}
    first_origin = pn.sequences.from_spells(spells, id="id", state="state", start="from", end="to", origin="first")
    assert first_origin["sequence"].to_list() == [list("AAAA"), list("BB")]
    assert align_times(["2003-01", "2003-03", "2003-09"], resolution="1mo", split_after="3mo") == [list("AAB"), ["C"]]


@pytest.mark.parametrize(
    ("times", "options", "error_class", "message"),
    [
        (
            ["2003-01-01"],
            {"resolution": "1M"},
            pn.InvalidParameterError,
            r'"1M" is ambiguous; use "1m" \(minutes\) or "1mo"',
        ),
        ([2003], {"resolution": "1mo"}, pn.InvalidParameterError, "resolution='1mo' must be a positive integer"),
        ([200312, 200401], {"resolution": 1}, pn.InvalidDataError, "looks like dates; set date_format"),
        ([16.5], {}, pn.InvalidDataError, "not an integer"),
        (
            ["2003-01-01"],
            {"resolution": "1mo", "origin": "week"},
            pn.InvalidParameterError,
            'origin="week" requires a resolution of weeks or less',
        ),
    ],
)
def test_align_rejects_an_ambiguous_time_or_resolution(times, options, error_class, message):
    with pytest.raises(error_class, match=message):
        align_times(times, **options)


def test_align_and_from_spells_return_one_column_per_channel():
    changes = {"id": [1] * 3, "time": [1, 3, 4], "work": ["A", None, "B"], "home": ["x", "y", "-9"], "n": [2, 1, 1]}
    aligned = align_events(changes, state=["work", "home"], resolution=1, missing=-9, length=5)
    assert aligned.select("work", "home").row(0) == ([*"AAAB", "(gap)"], [*"xxy", None, "(gap)"])
    from_spells = pn.sequences.from_spells(changes, id="id", state=["work", "home"], duration="n", missing="-9")
    assert from_spells.rows() == [(1, ["A", "A", None, "B"], ["x", "x", "y", None])]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["A", "NA", "B", "NA"], {}, ["A", None, "B"]),
        (["A", float("nan"), " ", "B"], {}, ["A", None, None, "B"]),
        (["1", "1.0", "-9.0", "NA", "-9,00", "1,00"], {"missing": -9}, ["1", "1", None, None, None, "1"]),
        (["NA", "ZA"], {"missing": []}, ["NA", "ZA"]),
        ([1, -9, 2.0], {"missing": -9}, [1, None, 2]),
        (["1", "*", 1.0], {"missing": ["*", "%"]}, ["1", None, "1"]),
    ],
)
def test_from_wide_converts_missing_codes_to_null(cells, options, expected):
    table = {f"t{n}": [cell] for n, cell in enumerate(cells)}
    assert pn.sequences.from_wide(table, **options)["sequence"].to_list() == [expected]


@pytest.mark.parametrize("numbered", [True, False])
def test_from_wide_requires_columns_when_covariates_are_present(numbered):
    survey = pn.sequences.simulate_lives(50)
    if not numbered:
        survey = survey.rename(lambda name: name.translate(str.maketrans("0123456789", "abcdefghij")))
    column_range = f"{survey.columns[5]}:{survey.columns[-1]}"
    with pytest.raises(
        pn.InvalidDataError, match=f'"weight", "sex", "grades", "region"\\); .*columns="{column_range}"'
    ):
        pn.sequences.from_wide(survey, id="id")
    actual = pn.sequences.from_wide(survey, columns=column_range)
    assert actual.columns == [*survey.columns[:5], "sequence"]
    assert actual["sequence"].equals(pn.sequences.from_wide(survey[:, 5:])["sequence"])


def test_align_does_not_forward_fill_a_missing_code():
    table = {"id": [1] * 3, "time": [1, 2, 4], "state": [7, -9, 8]}
    assert align_events(table, resolution=1, missing=-9)["sequence"].to_list() == [["7", None, None, "8"]]
