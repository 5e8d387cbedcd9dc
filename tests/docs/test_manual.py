"""The manual's examples pass as doctests, and its links resolve."""

import doctest
import re
import runpy

import pytest
from samples import ROOT

import paronym as pn

# The reference is generated from the docstrings, whose examples test_docstrings.py runs.
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(page for page in (ROOT / "docs").glob("*.md") if page.name != "reference.md"),
]
SLOW_PAGES = {
    ROOT / "README.md",
    *(ROOT / "docs" / f"{stem}.md" for stem in ("life-courses", "people", "place-names", "surnames", "trips")),
}


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] if page in SLOW_PAGES else []) for page in PAGES],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_manual_links_resolve_and_examples_pass(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
    assert not doctest.testfile(str(page), False, optionflags=doctest.ELLIPSIS, encoding="utf-8").failed


@pytest.mark.slow
def test_gallery_is_current_and_includes_every_chart(tmp_path):
    runpy.run_path(str(ROOT / "docs" / "gallery.py"))["main"](tmp_path)
    assert {path.stem for path in tmp_path.glob("gallery/*.png")} == set(pn.charts.__all__) - {"save", "Style"}
    assert (tmp_path / "gallery.md").read_text() == (ROOT / "docs" / "gallery.md").read_text()
