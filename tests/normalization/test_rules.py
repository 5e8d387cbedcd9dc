"""Normalization rules give the expected output, identically in Polars and DuckDB."""

import unicodedata

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import get_shared_path

import paronym as pn
from paronym.duckdb_functions import build_standalone_script
from paronym.normalization import PRESET_NAMES
from paronym.normalization.lookup_table import fold_by_lookup
from paronym.storage.serialization import parse_rules, serialize_rules

WORD_RULES = pn.Rules(
    stop_words=["the", "de la"], replace={"St.": "Saint", "saint": "holy", "&": "and", "o'neil": "x'); --"}
)
CUSTOM_RULES = {
    "words": WORD_RULES,
    "firms": pn.Rules(["holdings"], {"Incorp.": "Inc", "Wal-Mart": "WM"}, base="companies", delete="-"),
    "deletions": pn.Rules(delete="'^]é\\x"),
    "towns": pn.Rules(["город"], {"Москва": "Moscow"}, base="latin"),
}
CASES = [
    ("none", "e\u0301 x", "é x"),
    ("fold", " L’Haÿ-les-Roses! ", "L HAY LES ROSES"),
    ("fold", "Œuf Straße Łódź Đà Nẵng Ærø İı ﬁn", "OEUF STRASSE LODZ DA NANG AERO II FIN"),
    ("fold", "Αθήνας", "ΑΘΗΝΑΣ"),
    ("fold", "Йо\u0301шкар-Орёл Київ", "ЙОШКАР ОРЕЛ КИЇВ"),
    ("fold", "ガンダ दिल्ली ภูเก็ต 서울", "ガンダ दिल्ली ภูเก็ต 서울"),
    ("fold", "a\u200bb\u00adc\u00a0\td_e", "ABC D E"),
    ("fold", "\u200b", ""),
    ("fold", None, None),
    ("fold", "ＮＯＶＡ２１　ｃａｆé", "NOVA21 CAFE"),
    ("fold", "ｻｸﾗ ﾃﾞﾝｷ ﾊﾟﾝ", "サクラ デンキ パン"),
    ("fold", "مُحَمَّد أحمد إبراهيم آمنة محـــمد", "محمد احمد ابراهيم امنة محمد"),
    ("fold", "\ufeb3\ufefc\ufee1", "سلام"),
    ("fold", "שָׁלוֹם", "שלום"),
    ("fold", "OʼDea O'Dea O’Dea Hawaiʻi Saʿid", "O DEA O DEA O DEA HAWAI I SA ID"),
    ("companies", "Ｊ．Ｐ． Ｍｏｒｇａｎ Ｉｎｃ．", "JP MORGAN"),
    ("none", "ＮＯＶＡ Oʼ", "ＮＯＶＡ Oʼ"),
    ("fr_places", "Saint-Martin-de-Bienfaite-la-Cressonnière", "MARTIN BIENFAITE CRESSONNIERE"),
    ("fr_places", "Aire-sur-la-Lys", "AIRE LYS"),
    ("fr_places", "Notre-Dame-lez-Lille", "NOTRE DAME LEZ LILLE"),
    ("fr_places", "Les Saintes", "LES SAINTES"),
    ("companies", "AG Group, L.P. /DE/", "AG GROUP"),
    ("companies", "U.S. J.P. Morgan Co., Inc./NY", "US JP MORGAN"),
    ("companies", "AC/DC", "AC DC"),
    ("companies", "Inc.", "INC"),
    ("companies", "The Procter & Gamble Company", "PROCTER GAMBLE"),
    ("companies", "Procter and Gamble Co (The)", "PROCTER GAMBLE"),
    ("companies", "The Limited, Inc.", "LIMITED"),
    ("companies", "Macy’s, Inc.", "MACYS"),
    ("companies", "Bimbo, S.A. de C.V.", "BIMBO"),
    ("companies", "Bimbo S. A. B. de C. V.", "BIMBO"),
    ("companies", "Żabka Sp. z o.o.", "ZABKA"),
    ("companies", "Bosch GmbH & Co. KGaA", "BOSCH"),
    ("companies", "トヨタ自動車株式会社", "トヨタ自動車"),
    ("companies", "株式会社東芝", "東芝"),
    ("companies", "（株）東芝", "東芝"),
    ("companies", "株式会社", "株式会社"),
    ("companies", "ООО «Ромашка»", "РОМАШКА"),
    ("companies", "PT. Astra Tbk", "ASTRA"),
    ("companies", "N.V. Philips", "PHILIPS"),
    ("companies", "NV Energy", "NV ENERGY"),
    ("companies", "SAS Institute Inc", "SAS INSTITUTE"),
    ("companies", "Advisors Unlimited", "ADVISORS UNLIMITED"),
    ("companies", "Acme UK GP, LLC", "ACME UK GP"),
    ("companies", "Acme SL LP", "ACME SL"),
    ("companies", "Bullaro, Sal", "BULLARO SAL"),
    ("people", "Prof. Dr.Seán O’Brien, Jr., Ph.D.", "SEAN OBRIEN"),
    ("people", "Smith Jr., John", "SMITH JOHN"),
    ("people", "John Smith II", "JOHN SMITH"),
    ("people", "Miss Smith", "SMITH"),
    ("people", "Hon. Ann O´Dea M.D.", "ANN ODEA"),
    ("people", "Hon Wai Ma", "HON WAI MA"),
    ("people", "Dr. Naomi K. Ii", "NAOMI K II"),
    ("people", "Sir, Anna", "SIR ANNA"),
    ("people", "Miss Jr.", "MISS"),
    ("people", "Mr.", "MR"),
    ("people", " Jr.", "JR"),
    ("surnames", "De La Cruz", "DELACRUZ"),
    ("surnames", "O'Brien-Peña III", "OBRIENPENA"),
    ("surnames", "Washington Jr.", "WASHINGTON"),
    ("surnames", "Washington, II", "WASHINGTON"),
    ("surnames", "Ii", "II"),
    ("codes", "710/5-2 rx", "71052RX"),
    ("latin", "Татьяна, Αθήνα & 北京 €", "TATYANA ATHINA BEIJING"),
    ("latin", None, None),
    ("firms", "Coca-Cola Holdings Incorp.", "COCACOLA"),
    ("firms", "Walmart Inc", "WM"),
    ("deletions", "O’Déa a^b]c\\dXe", "ODA ABCDE"),
    ("towns", "Город Москва", "MOSCOW"),
    ("words", "The St. Saint & Stone de la O'Neil", "SAINT HOLY AND STONE X"),
    ("words", "the the", "THE THE"),
]


@pytest.fixture(scope="module")
def normalizer():
    """A function of (values, rules) that returns the Polars result and the DuckDB result."""
    connection = pn.connect(rules=CUSTOM_RULES)

    def normalize_in_both_engines(values, rules):
        frame = pl.DataFrame({"name": values}, {"name": pl.String})
        connection.register("names", frame)
        sql_result = connection.sql("SELECT pn_normalize(name, rules := ?) FROM names", params=[rules]).pl()
        return frame.select(
            pn.normalize("name", CUSTOM_RULES.get(rules, rules))
        ).to_series().to_list(), sql_result.to_series().to_list()

    return normalize_in_both_engines


# The fast suite runs the first case of each rule set.
FAST_CASES = [next(case for case in CASES if case[0] == rules) for rules in [*PRESET_NAMES, *CUSTOM_RULES]]


@pytest.mark.parametrize(
    ("rules", "name", "expected"),
    [pytest.param(*case, marks=() if case in FAST_CASES else pytest.mark.slow) for case in CASES],
)
def test_normalize_returns_expected_form_in_both_engines(normalizer, rules, name, expected):
    assert normalizer([name], rules) == ([expected], [expected])


# The ranges on which the Unicode tables of Polars and DuckDB agree.
CODE_POINT_RANGES = ((1, 0x19B), (0x19C, 0x264), (0x2B0, 0x750), (0x1E00, 0x2070), (0xFB00, 0xFB50), (0xFE70, 0xFFE0))
LETTERS = [chr(code) for bounds in CODE_POINT_RANGES for code in range(*bounds)]
TOKENS = st.sampled_from(LETTERS) | st.sampled_from([" ", ".", "/", "DE", "the", "INC", "a", "É", "Dr", "Jr", ",", "'"])
NAMES = st.lists(st.lists(TOKENS, max_size=8).map("".join), min_size=30, max_size=60)


@pytest.mark.parametrize("rules", [*PRESET_NAMES, *CUSTOM_RULES])
def test_normalize_engines_agree_on_each_character(normalizer, rules):
    polars_result, duckdb_result = normalizer(LETTERS, rules)
    assert polars_result == duckdb_result


@pytest.mark.slow
@pytest.mark.parametrize("rules", [*PRESET_NAMES, *CUSTOM_RULES])
@settings(max_examples=8)  # DuckDB recompiles the rules for each example.
@given(NAMES)
def test_normalize_engines_agree_on_random_unicode(normalizer, rules, names):
    polars_result, duckdb_result = normalizer(names, rules)
    assert polars_result == duckdb_result


@settings(max_examples=8)
@given(NAMES)
def test_fold_is_invariant_to_unicode_composition_and_whitespace(normalizer, names):
    folded = normalizer(names, "fold")[0]
    assert normalizer([f" {unicodedata.normalize('NFD', name)} ." for name in names], "fold")[0] == folded
    assert all(name == " ".join(name.split()) for name in folded)


@pytest.mark.slow
@pytest.mark.parametrize("rules", PRESET_NAMES)
def test_normalize_engines_agree_on_geonames(normalizer, rules):
    """Check every name for `fold`, the base of the other presets, and every tenth name for those."""
    names = pl.read_parquet(get_shared_path("data/geonames_names.parquet"))["name"]
    polars_result, duckdb_result = normalizer(names if rules == "fold" else names.gather_every(10), rules)
    assert polars_result == duckdb_result


def check_lookup_folding(names):
    """Assert that `fold_by_lookup` matches `pn.normalize`, and return the fraction of `names` it did not skip."""
    names = pl.Series("name", names, pl.String)
    folded, is_skipped = fold_by_lookup(names.to_arrow())
    expected = names.to_frame().select(pn.normalize("name").replace("", None)).to_series()
    assert pl.Series(folded).filter(~is_skipped).to_list() == expected.filter(~is_skipped).to_list()
    return 1 - is_skipped.mean()


@given(NAMES)
def test_fold_by_lookup_matches_polars_on_random_unicode(names):
    check_lookup_folding([*names, None, ""])


@pytest.mark.parametrize("neighbor", ["a", " ", "е", "ا", "क", "ᄀ", "カ"])
def test_fold_by_lookup_matches_polars_on_each_character(neighbor):
    characters = [chr(code) for code in (*range(0xD800), *range(0xE000, 0x10100))]
    assert check_lookup_folding([neighbor + character + neighbor for character in characters]) > 0.95


@pytest.mark.parametrize("block_start", range(0x900, 0xF00, 128), ids=hex)
def test_fold_by_lookup_matches_polars_on_vowel_marks(block_start):
    characters = [chr(code) for code in range(block_start, block_start + 128)]
    marks = [character for character in characters if unicodedata.category(character).startswith("M")]
    assert (
        check_lookup_folding(
            [base + first_mark + second_mark for base in characters for first_mark in marks for second_mark in marks]
        )
        > 0.5
    )


def test_fold_by_lookup_covers_99_percent_of_geonames():
    assert check_lookup_folding(pl.read_parquet(get_shared_path("data/geonames_names.parquet"))["name"]) > 0.99


def test_legal_form_returns_abbreviation_or_empty_string():
    frame = pl.DataFrame(
        {"name": ["Acme Limited", "Acme Co., Ltd. /UK/", "Acme L.P.", "Acme Limited Partnership", "AG Group", None]}
    )
    assert frame.select(pn.legal_form("name")).to_series().to_list() == ["LTD", "LTD", "LP", "LP", "", None]


def test_legal_form_is_canonical_for_any_spelling_and_position():
    forms = {
        "Bimbo S.A. de C.V.": "SADECV",
        "Bimbo SA de CV": "SADECV",
        "株式会社東芝": "KK",
        "Toshiba K.K.": "KK",
        "ООО Ромашка": "ООО",
        "N.V. Philips": "NV",
        "Tata Pvt. Ltd.": "LTD",
        "Acme GP": "",
    }
    assert pl.DataFrame({"name": list(forms)}).select(pn.legal_form("name"))["name"].to_list() == list(forms.values())


@pytest.mark.parametrize(("rules", "prefix", "suffix"), [("surnames", "", " Jr."), ("people", "ANNA ", "")])
def test_normalize_preserves_every_census_surname(rules, prefix, suffix):
    names = pl.read_parquet(get_shared_path("data/surnames_census2010.parquet"))["name"]
    variants = (prefix + names + suffix).to_frame("name")
    assert variants.select(pn.normalize("name", rules))["name"].to_list() == (prefix + names).to_list()


def test_parse_rules_restores_version_0_1_company_rules():
    # The expected values are the output of paronym 0.1.
    names = {
        "The Macy's and Co": "THE MACY S AND",
        "Bimbo S.A. de C.V.": "BIMBO SA DE CV",
        "株式会社東芝": "株式会社東芝",
        "N.V. Philips, L.P. /DE/": "NV PHILIPS",
    }
    rules = parse_rules({"normalize": "companies"})
    assert pl.DataFrame({"name": list(names)}).select(pn.normalize("name", rules))["name"].to_list() == [
        *names.values()
    ]


def test_stored_edges_and_models_restore_rules_with_base_preset(tmp_path):
    rules, names = CUSTOM_RULES["firms"], ["Coca-Cola Inc", "Pepsi Holdings"]
    pn.edges({"name": names}, normalize=rules, k=1, out=tmp_path / "edges")
    assert pn.read_edges(tmp_path / "edges").normalize == rules
    pn.KNN(1, normalize=rules).fit(names, ["a", "b"]).save(tmp_path / "model")
    assert pn.KNN.load(tmp_path / "model").neighbors(["The Cocacola Co"])["distance"].to_list() == [0]


def test_serialize_rules_keeps_format_of_rules_without_base():
    assert serialize_rules(pn.Rules(["a"], {"b": "c"}))["normalize"] == {"stop_words": ["a"], "replace": {"b": "c"}}


@pytest.mark.parametrize("rules", ["latin", "towns"])
def test_sql_distance_transliterates_with_latin_rules(rules):
    connection = pn.connect(rules=CUSTOM_RULES)
    query = f"SELECT pn_distance('Иван', 'Ivan', measure := 'osa', normalize := '{rules}')"
    assert connection.sql(query).fetchall() == [(0,)]


def test_standalone_script_raises_for_latin_rules():
    connection = duckdb.connect().execute(build_standalone_script())
    assert connection.sql("SELECT pn_normalize('De La Cruz Jr', rules := 'surnames')").fetchall() == [("DELACRUZ",)]
    with pytest.raises(duckdb.Error, match="latin needs Python"):
        connection.sql("SELECT pn_normalize('Иван', rules := 'latin')").fetchall()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"base": "company"}, "companies"), ({"base": "none"}, "always fold"), ({"delete": ["-"]}, "one string")],
)
def test_rules_rejects_invalid_options(options, message):
    with pytest.raises(pn.InvalidParameterError, match=message):
        pn.Rules(**options)
