"""The review page: labelling by keyboard, mouse and touch, and passing the labels to `match` and `dedupe`."""

import csv

import polars as pl
import pytest
from browser import INJECTION_PAYLOAD, VIEWPORT_WIDTHS, press_control
from rapidfuzz.distance import Levenshtein
from samples import TYPED_COLUMNS, generate_names, generate_typed_people

import paronym as pn
from paronym import cli
from paronym.pages.widgets import review_pairs

COLUMNS = ["given_name", "surname", "suburb", "date_of_birth"]
PEOPLE = pn.datasets.people().filter(pl.col("entity").cast(int) < 500).select(COLUMNS)
LEFT, RIGHT = PEOPLE.gather_every(2), PEOPLE.gather_every(2, 1)


def read_displayed_pair(page):
    """Return the row indices, the left values and the right values of the displayed pair."""
    rows = [int(text.split()[1]) for text in page.locator(".row").all_text_contents()]
    values = [None if text == "(empty)" else text for text in page.locator(".value").all_text_contents()]
    return tuple(rows), tuple(values[0::2]), tuple(values[1::2])


def skip_to_pair(page, rows):
    while read_displayed_pair(page)[0] != rows:
        assert page.text_content(".heading").startswith("Pair"), f"the page has no pair of rows {rows}"
        page.keyboard.press("ArrowRight")


def download_labels(page, input_method, path):
    with page.expect_download() as download_info:
        press_control(page, page.locator(".download"), input_method)
    download_info.value.save_as(path)
    return path


def compute_probabilities(labels=None):
    matches = pn.match(
        LEFT.with_row_index("a"), RIGHT.with_row_index("b"), on=COLUMNS, min_probability=0, labels=labels
    )
    return {(a, b): probability for a, b, probability in matches["a", "b", "probability"].rows()}


@pytest.mark.parametrize(
    ("width", "input_methods"), list(zip(VIEWPORT_WIDTHS, [("keyboard", "mouse"), ("touch", "touch")], strict=True))
)
def test_review_labels_persist_across_reload_and_constrain_match(open_page, tmp_path, width, input_methods):
    unlabeled_probabilities, answers, previous_margin = compute_probabilities(), {}, 0
    model = pn.MatchModel.fit(LEFT, RIGHT, on=COLUMNS)
    with open_page(pn.review(LEFT, RIGHT, on=COLUMNS).save(tmp_path / "review.html"), width) as page:
        for pair_index in range(10):
            (a, b), left_values, right_values = read_displayed_pair(page)
            assert (left_values, right_values) == (LEFT.row(a), RIGHT.row(b))
            assert abs(unlabeled_probabilities[a, b] - 0.5) >= previous_margin
            assert f"{unlabeled_probabilities[a, b]:.0%} likely" in page.text_content(".heading")
            previous_margin = abs(unlabeled_probabilities[a, b] - 0.5)
            answers[a, b] = unlabeled_probabilities[a, b] < 0.5  # Every answer contradicts the model.
            if pair_index == 0:
                weights = model.evidence(LEFT, RIGHT, rows=(a, b)).filter(pl.col("column").is_in(COLUMNS))["weight"]
                displayed_weights = [
                    text.split()[0].replace("−", "-") for text in page.locator(".field .evidence").all_inner_texts()[1:]
                ]
                assert [0 if text == "no" else float(text) for text in displayed_weights] == pytest.approx(
                    weights.to_list(), abs=0.06
                )
            if pair_index == 3:  # Undo an incorrect answer after a reload.
                press_control(page, page.locator(".different" if answers[a, b] else ".same"), input_methods[1])
                page.reload()
                press_control(page, page.locator(".undo"), input_methods[0])
                assert read_displayed_pair(page)[0] == (a, b)
            if input_methods[pair_index % 2] == "keyboard":
                page.keyboard.press("s" if answers[a, b] else "d")
            else:
                press_control(
                    page, page.locator(".same" if answers[a, b] else ".different"), input_methods[pair_index % 2]
                )
        press_control(page, page.locator(".skip"), input_methods[0])
        page.reload()
        match_count = sum(answers.values())
        assert page.text_content(".progress").startswith(f"{match_count} same, {10 - match_count} different")
        assert page.text_content(".heading").startswith("Pair 12 of")
        labels = download_labels(page, input_methods[0], tmp_path / "labels.csv")

    labeled_probabilities = compute_probabilities(labels)
    assert {pair: labeled_probabilities.get(pair, 0) for pair in answers} == answers
    assert not pn.MatchModel.fit(LEFT, RIGHT, on=COLUMNS, labels=labels).weights.equals(model.weights)
    connection = pn.connect().register("l", LEFT.with_row_index("n")).register("r", RIGHT.with_row_index("n"))
    sql_pairs = connection.sql(
        f"SELECT a.n, b.n FROM pn_match('l', {COLUMNS}, 'r', {COLUMNS}, labels := '{labels}')"
    ).fetchall()
    assert set(sql_pairs) == {pair for pair, probability in labeled_probabilities.items() if probability >= 0.5}
    with pytest.raises(pn.InvalidDataError, match="restore the row order used for the review"):
        pn.match(LEFT.reverse(), RIGHT, on=COLUMNS, labels=labels)


def test_review_escapes_text_and_labels_apply_to_duplicates_across_two_rounds(open_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    firms = [
        '=HYPERLINK("x") Acme, Tools',
        '=HYPERLINK("x") Acme Tols',
        INJECTION_PAYLOAD + " North",
        INJECTION_PAYLOAD + " Nort",
        "Zenith",
    ]
    pl.DataFrame({"=name": firms + firms[:2]}).write_parquet("firms.parquet")
    arguments = ["firms.parquet", "--on", "=name"]

    def run_dedupe(*extra_arguments):
        assert cli.main(["dedupe", *arguments, "--out", "clusters.parquet", *extra_arguments]) == 0
        return pl.read_parquet("clusters.parquet")["cluster"].to_list()

    assert cli.main(["review", *arguments]) == 0 and len(set(run_dedupe())) == 3
    with open_page(tmp_path / "review.html", 400) as page:
        (a, b), left_values, right_values = read_displayed_pair(page)
        assert (*left_values, *right_values) == (firms[a], firms[b]) and page.locator("mark").count()
        page.keyboard.press("d")
        page.keyboard.press("ArrowLeft")
        assert "You marked it as different" in page.text_content(".heading")
        download_labels(page, "keyboard", "first.csv")
    assert cli.main(["review", *arguments, "--labels", "first.csv"]) == 0
    with open_page(tmp_path / "review.html") as page:
        assert "1 pair that was answered before" in page.text_content(".lead") and read_displayed_pair(page)[0] != (
            a,
            b,
        )
        page.keyboard.press("D")
        for _ in range(2):  # The pairs of equal rows are the least uncertain.
            assert read_displayed_pair(page)[0] in [(0, 5), (1, 6)]
            page.keyboard.press("s")
        assert "Every pair has an answer" in page.text_content(".heading")
        download_labels(page, "mouse", "both.csv")

    with (tmp_path / "both.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for line in csv.reader(file) for cell in line if cell.startswith("=")]
    expected_pairs = [(firms[a], firms[b]) for a, b in [(0, 0), (0, 1), (1, 1), (2, 3)]]
    assert sorted(pn.read_table("both.csv")["=name_a", "=name_b"].rows()) == sorted(expected_pairs)
    cluster_ids = run_dedupe("--labels", "both.csv")
    assert len(set(cluster_ids)) == 5 and cluster_ids[5:] == cluster_ids[:2]


@pytest.mark.parametrize("repeated_name", ["n", "N"])
def test_review_stores_repeated_column_once(open_page, tmp_path, repeated_name):
    left, right = LEFT.select(n="surname"), RIGHT.select(x="surname", y="given_name")
    columns = {"left_on": ["n", repeated_name], "right_on": ["x", "y"], "min_probability": 0}
    path = pn.review(left, right, **columns, n=2).save(tmp_path / "review.html")
    with open_page(path) as page:
        (a, b), left_values, _ = read_displayed_pair(page)
        assert left_values == left.row(a) * 2
        page.keyboard.type("sd")
        pn.review(left, right, **columns, n=1, out=path)  # The second answer is downloaded without its values.
        page.reload()
        labels = download_labels(page, "mouse", tmp_path / "labels.csv")
    header, first, second = csv.reader(labels.read_text("utf-8-sig").splitlines())
    assert header == ["a", "b", "same", "with_copies", "n_a", "x_b", "y_b"]
    assert first[4:] == [value or "" for value in left.row(a) + right.row(b)]
    assert second[2:] == ["false", "true", "", "", ""]
    matches = pn.match(left.with_row_index("a"), right.with_row_index("b"), **columns, labels=labels)
    assert matches.filter(a=a, b=b)["probability"].to_list() == [1]


@pytest.mark.parametrize("width", VIEWPORT_WIDTHS)
def test_review_shows_levels_of_typed_columns(open_page, tmp_path, width):
    people = generate_typed_people()
    model = pn.MatchModel.fit(people, on=TYPED_COLUMNS)
    with open_page(pn.review(people, model=model).save(tmp_path / "review.html"), width) as page:
        evidence = model.evidence(people, rows=read_displayed_pair(page)[0])
        levels = dict(evidence["column", "level"].rows()) | {"lon": "counted above"}
        expected = ["no evidence" if levels[name] == "null" else levels[name] for name in TYPED_COLUMNS]
        assert page.locator(".evidence.detail, .evidence .detail").all_text_contents() == expected


def test_review_shows_adjustment_beside_column_evidence(open_page, tmp_path):
    twins = pl.DataFrame(
        [(name, "Harrington", "Leeds", "19840724") for name in ("Anna", "Ruth")], COLUMNS, orient="row"
    )
    people = pl.concat([twins, PEOPLE.head(200)])
    model = pn.MatchModel.fit(people, on=COLUMNS)
    column, _, _, reason, bits = model.evidence(people, rows=(0, 1)).row(-1)
    assert column == "(prior)"
    with open_page(pn.review(people, model=model).save(tmp_path / "review.html")) as page:
        skip_to_pair(page, (0, 1))
        assert page.text_content(".adjustment") == f"Further evidence: {bits:+.1f} bits ({reason}).".replace("-", "−")


@pytest.mark.parametrize(("key", "cluster_count"), [("s", 1), ("d", 3)])
def test_review_label_of_equal_rows_applies_to_all_copies(open_page, tmp_path, key, cluster_count):
    people = pl.concat([pl.DataFrame({"given_name": ["John"] * 3}), PEOPLE.head(200)], how="diagonal")
    with open_page(pn.review(people, on=COLUMNS).save(tmp_path / "review.html")) as page:
        skip_to_pair(page, (0, 1))
        assert "holds for 1 other row with" in page.text_content(".copies")
        page.keyboard.press(key)
        labels = download_labels(page, "mouse", tmp_path / "labels.csv")
    assert pn.dedupe(people, on=COLUMNS, labels=labels)["cluster"][:3].n_unique() == cluster_count


def test_review_in_notebook_warns_that_storage_is_unavailable(open_page, tmp_path):
    (tmp_path / "notebook.html").write_text(pn.review(PEOPLE.head(400), on=COLUMNS)._repr_html_(), "utf-8")
    with open_page(tmp_path / "notebook.html", ready_selector="iframe") as page:
        iframe = page.frame_locator("iframe")
        iframe.locator(".same").click()
        assert iframe.locator(".progress").text_content().startswith("1 same")
        assert iframe.locator(".warning").is_visible()


@pytest.mark.parametrize("seed", range(3))
def test_compute_text_diff_marks_at_most_edit_distance_characters(seed):
    words = generate_names(seed, 60, (5, 9, 13))
    for a, b in zip(sorted(words), sorted(words)[1:], strict=False):
        left_segments, right_segments = review_pairs.compute_text_diff(a, b)
        assert ("".join(left_segments), "".join(right_segments)) == (a, b)
        if Levenshtein.normalized_similarity(a.lower(), b.lower()) >= review_pairs.MIN_DIFF_SIMILARITY:
            assert "".join(left_segments[0::2]).lower() == "".join(right_segments[0::2]).lower()
            marked_length = max(len("".join(segments[1::2])) for segments in (left_segments, right_segments))
            assert marked_length <= Levenshtein.distance(a.lower(), b.lower())


def test_compute_text_diff_marks_words_of_dissimilar_texts():
    left_segments, right_segments = review_pairs.compute_text_diff("Samsung 52 Flat Panel - LN52A860", "ln52a860 52 TV")
    assert (left_segments[1::2], right_segments[1::2]) == (["Samsung", "Flat", "Panel"], ["TV"])


def test_review_labels_persist_when_page_is_regenerated(open_page, tmp_path):
    path = pn.review(LEFT, RIGHT, on=COLUMNS).save(tmp_path / "review.html")
    with open_page(path) as page:
        page.locator(".same").dblclick()  # A double click records one answer.
        page.keyboard.type("dd")
        pn.review(LEFT.with_row_index(), RIGHT, on=COLUMNS, n=2, show="index", out=path)
        page.reload()
        assert page.text_content(".progress").startswith("1 same, 1 different, 0 not answered")
        labels = download_labels(page, "mouse", tmp_path / "labels.csv")
    assert pn.read_table(labels)["same"].to_list() == ["true", "false", "false"] and compute_probabilities(labels)


def test_dedupe_and_match_warn_of_conflicting_labels():
    firms = {"name": ["Acme Tools", "Acme Tols", "Acme Tool", "Zenith"]}
    labels = {"a": [0, 1, 0], "b": [1, 2, 2], "same": ["VRAI", "VRAI", "FAUX"]}
    with pytest.warns(UserWarning, match="1 of the pairs labeled as the same cannot be matched"):
        pn.dedupe(firms, labels=labels)
    with pytest.warns(UserWarning, match="rows 0 and 2: .*k or one_to_one allows fewer matches"):
        pn.match(firms, firms, k=1, labels={"a": [0, 0], "b": [1, 2], "same": [True, True]})


def test_review_lead_reports_embedded_pair_count(monkeypatch):
    distinct_tables = [side.unique(maintain_order=True) for side in (LEFT, RIGHT)]
    pair_count = pn.match(*distinct_tables, on=COLUMNS, min_probability=0.01).height
    page = pn.review(*distinct_tables, on=COLUMNS, n=7)
    assert page.lead.startswith(f"{pair_count} pairs have") and "holds the 7 most" in page.lead
    monkeypatch.setattr(review_pairs, "MAX_PAYLOAD_BYTES", 5_000)
    page = pn.review(*distinct_tables, on=COLUMNS)
    embedded_count = page.html().count('"evidence":')
    assert f"holds the {embedded_count} most" in page.lead and 5 < embedded_count < 20
    for table in (PEOPLE.clear(), PEOPLE.head(1), PEOPLE.clear(5)):
        assert pn.review(table, on=COLUMNS).lead.startswith("No pair has")
