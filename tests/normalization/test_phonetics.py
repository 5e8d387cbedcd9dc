"""`pn.phonetic` and `pn_phonetic` match the published phonetic algorithms."""

import jellyfish
import polars as pl
import pytest

import paronym as pn

KEYS = ["soundex", "metaphone", "nysiis", "match_rating"]


def compute_keys(names, key="soundex"):
    return pl.DataFrame({"name": names}, {"name": pl.String}).select(pn.phonetic("name", key))["name"].to_list()


@pytest.mark.parametrize(
    ("key", "name", "expected"),
    [
        ("soundex", "Ashcraft", "A261"),
        ("soundex", "Tymczak", "T522"),
        ("metaphone", "Knight", "NT"),
        ("nysiis", "Knight", "NAGT"),
        ("match_rating", "Catherine", "CTHRN"),
    ],
)
def test_phonetic_matches_published_key(key, name, expected):
    assert compute_keys([name], key) == [expected]


@pytest.mark.parametrize("key", KEYS)
def test_phonetic_ignores_accents_script_and_punctuation(key):
    assert compute_keys(["Émile", "Иванов", "O'Brien 2"], key) == compute_keys(["emile", "Ivanov", "Obrien"], key)


@pytest.mark.parametrize("names", [[None, "", "123", "?"], [None], []])
def test_phonetic_returns_null_without_letters(names):
    assert compute_keys(names) == [None] * len(names)


def test_phonetic_encodes_each_distinct_name_once(monkeypatch):
    encoded_names = []
    monkeypatch.setattr(jellyfish, "soundex", lambda name: encoded_names.append(name) or name)
    compute_keys(["Lee", "Li", "LEE"] * 1000)
    assert sorted(encoded_names) == ["LEE", "LI"]


def test_join_blocks_by_phonetic_key():
    left, right = {"name": ["Smyth", "Jones"]}, {"name": ["Smith", "Bones"]}
    joined = pn.join(left, right, on="name", by=pn.phonetic("name"), measure="osa", max_distance=1, how="inner")
    assert joined.select("name", "name_right").rows() == [("Smyth", "Smith")]


def test_sql_phonetic_matches_polars():
    names = ["Müller", None, "Иванов", "12"]
    connection = pn.connect()
    for key in KEYS:
        query = "SELECT pn_phonetic(name, key := ?) FROM (SELECT unnest(?) AS name)"
        assert [actual for (actual,) in connection.execute(query, [key, names]).fetchall()] == compute_keys(names, key)
    assert connection.sql("SELECT pn_phonetic('Lee'), pn_phonetic(NULL)").fetchall() == [("L000", None)]


def test_phonetic_rejects_unknown_key():
    with pytest.raises(pn.InvalidParameterError, match="soundex"):
        pn.phonetic("name", "sondex")
