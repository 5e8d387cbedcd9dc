"""`Page`: an HTML report of headings, findings, charts and tables. All user text is escaped."""

import json
import os
from html import escape
from pathlib import Path
from string import Template
from typing import Self

import altair as alt
import polars as pl

from paronym.charts import theme
from paronym.charts.export import load_vega_bundle, to_vega_lite
from paronym.errors import InvalidParameterError
from paronym.io.atomic_write import open_atomic_writer
from paronym.io.writing import WRITABLE_SUFFIXES
from paronym.pages.widgets.explorer import Explorer
from paronym.pages.widgets.review_pairs import ReviewPairs

MAX_TABLE_ROWS = 100
SCRIPT_FILES = ("dom.js", "charts.js", "maps.js", "search.js", "combobox.js", "explorer.js", "review.js", "page.js")
WIDE_TABLE_CHARACTERS = 44  # Per row. On narrow screens, a wider table renders each row as a card.

Figure = alt.TopLevelMixin | pl.DataFrame | Explorer | ReviewPairs


def _read_asset(name: str) -> str:
    return (Path(__file__).parent / "static" / name).read_text("utf-8")


class Page:
    """A report as a self-contained HTML file. A notebook displays it inline.

    All text is escaped, and never interpreted as HTML.

    Parameters
    ----------
    title : str
        The main heading.
    lead : str
        A paragraph under the title.
    credit : str
        A footer line, for the data sources.

    Examples
    --------
    >>> import paronym as pn
    >>> pairs = pn.edges({"name": ["Lyon", "Lion"]}, measure="levenshtein", k=1).named()
    >>> page = pn.Page("Towns").section("Close names", "Two names differ by one letter.", pairs)
    >>> page.save("towns.html").name
    'towns.html'
    """

    def __init__(self, title: str, lead: str = "", *, credit: str = "") -> None:
        self.title, self.lead, self.credit = title, lead, credit
        self._sections: list[str] = []
        self._needs_vega = False

    def section(self, heading: str, finding: str, *figures: Figure, note: str = "") -> Self:
        """Append a section to the page.

        Parameters
        ----------
        heading : str
            The section's title.
        finding : str
            A sentence or two that say what the figures show.
        *figures : Altair chart, polars.DataFrame or Explorer
            The figures, in order. Of a frame, the first 100 rows are shown.
        note : str
            A footnote under the figures, such as the method.

        Returns
        -------
        Page
            This page, so that calls can be chained.
        """
        if not isinstance(finding, str):
            raise InvalidParameterError(
                f'finding is a {type(finding).__name__}; pass a string or "" before the figures'
            )
        figures_html = "".join(map(_render_figure, figures))
        self._needs_vega |= any(not isinstance(figure, pl.DataFrame | ReviewPairs) for figure in figures)
        note = f'<p class="note">{escape(note)}</p>' if note else ""
        header = f"<h2>{escape(heading)}</h2><p>{escape(finding)}</p>"
        self._sections.append(f'<section>{header}<div class="figures">{figures_html}</div>{note}</section>')
        return self

    def html(self) -> str:
        """Render the page as HTML.

        Returns
        -------
        str
            A complete HTML document, with its scripts and data embedded.
        """
        return Template(_read_asset("page.html")).substitute(
            title=escape(self.title),
            lead=escape(self.lead),
            credit=escape(self.credit),
            sections="\n".join(self._sections),
            style=_read_asset("page.css"),
            vega=load_vega_bundle() if self._needs_vega else "",
            script="".join(map(_read_asset, SCRIPT_FILES)),
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page to a file atomically.

        Parameters
        ----------
        path : path
            The HTML file to write.

        Returns
        -------
        pathlib.Path
            The file's absolute path.
        """
        if Path(path).suffix.lower() in WRITABLE_SUFFIXES:
            raise InvalidParameterError(f"cannot write an HTML page to {path}, which has a table suffix; use .html")
        with open_atomic_writer(path) as file:
            file.write(self.html().encode())
        return Path(path).absolute()

    def _repr_html_(self) -> str:
        attributes = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:800px;border:0"'
        return f'<iframe srcdoc="{escape(self.html())}" {attributes}></iframe>'


def _render_figure(figure: Figure) -> str:
    if isinstance(figure, pl.DataFrame):
        return _render_table(figure)
    if isinstance(figure, Explorer):
        return f'<div class="explorer">{_render_json_script(figure.payload)}{_read_asset("explorer.html")}</div>'
    if isinstance(figure, ReviewPairs):
        return f'<div class="review">{_render_json_script(figure.payload)}{_read_asset("review.html")}</div>'
    return f'<div class="chart">{_render_json_script(to_vega_lite(figure))}</div>'


def _render_json_script(content: object) -> str:
    text = theme.escape_json(json.dumps(content, separators=(",", ":"), ensure_ascii=False))
    return f'<script type="application/json">{text}</script>'


def _render_table(frame: pl.DataFrame) -> str:
    attributes = [' class="number"' if dtype.is_numeric() else "" for dtype in frame.dtypes]
    names, rows = [escape(name) for name in frame.columns], frame.head(MAX_TABLE_ROWS).rows()
    head = "".join(f"<th{attribute}>{name}</th>" for attribute, name in zip(attributes, names, strict=True))
    cell_tags = [f'<td{attribute} data-name="{name}">' for attribute, name in zip(attributes, names, strict=True)]

    def render_row(values: tuple[object, ...]) -> str:
        cells = "".join(f"{tag}{_render_cell(value)}</td>" for tag, value in zip(cell_tags, values, strict=True))
        return f"<tr>{cells}</tr>"

    widths = [max(len(_format_value(value)) for value in column) for column in zip(*rows, strict=True)]
    is_wide = frame.width > 2 and sum(max(width, 8) for width in widths) > WIDE_TABLE_CHARACTERS
    is_truncated = frame.height > MAX_TABLE_ROWS
    caption = f"<caption>The first {MAX_TABLE_ROWS} of {frame.height:,} rows</caption>" if is_truncated else ""
    body = "".join(map(render_row, rows))
    css_class = "wide long" if is_wide else "long" if max(widths, default=0) > WIDE_TABLE_CHARACTERS / 2 else ""
    return f'<table class="{css_class}">{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def _render_cell(value: object) -> str:
    if isinstance(value, list):  # Items can contain any separator character, so use list markup.
        return '<ul class="pills">' + "".join(f"<li>{escape(_format_value(item))}</li>" for item in value) + "</ul>"
    return escape(_format_value(value))


def _format_value(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    text = "" if value is None else str(value)
    return text if len(text) <= 400 else text[:399] + "…"
