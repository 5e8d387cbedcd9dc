"""Tokenization into q-grams or words."""

from typing import Literal, NamedTuple

import polars as pl

GramSize = int | Literal["word"]


class GramTokenizer(NamedTuple):
    """A value shorter than q is its own single gram. `pad` adds a space at each end."""

    q: GramSize
    pad: bool

    def split_grams(self, text: pl.Series) -> pl.DataFrame:
        """Return a row (`value`, `gram`) for each gram of each value, in order."""
        values = pl.LazyFrame({"text": text}).with_row_index("value")
        string = pl.col("text")
        if self.q == "word":
            words = string.str.extract_all("[^ ]+")
            values = values.select("value", "text", gram=words).explode("gram", empty_as_null=True)
            return values.select("value", pl.col("gram").fill_null(string)).collect()
        if self.pad:
            values = values.with_columns(text=" " + string + " ")
        gram_count = (string.str.len_chars().cast(pl.Int32) - int(self.q) + 1).clip(1)
        values = values.with_columns(start=pl.int_ranges(gram_count, dtype=pl.Int32)).explode("start")
        return values.select("value", gram=string.str.slice("start", int(self.q))).collect()

    def split_single_value(self, text: str) -> list[str]:
        """Return the grams of `split_grams` for one value. A Polars query would dominate an index lookup."""
        if self.q == "word":
            return [word for word in text.split(" ") if word] or [text]
        text = f" {text} " if self.pad else text
        return [text[start : start + self.q] for start in range(max(len(text) - self.q + 1, 1))]
