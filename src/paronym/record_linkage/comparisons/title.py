"""`title`: the name of a thing, such as a paper, a product or a place."""

from paronym.record_linkage.comparisons.base import ColumnSample
from paronym.record_linkage.comparisons.text import TextComparison

MIN_DISTINCT_SHARE = 0.1  # Below this, a column called "title" is a category, such as Mr and Ms.


class TitleComparison(TextComparison):
    type_name = "title"
    header_pattern = "TITLE|TITRE|TITEL|TITULO|TITOLO|PRODUCT(?: NAME)?$|ITEM(?: NAME)?$|HEADLINE"
    presets = ("companies", "people", "surnames", "codes", "fr_places")

    @classmethod
    def is_type_of(cls, sample: ColumnSample) -> bool:
        """Require a header. Without one, `infer_types` selects the title among all the text columns."""
        is_category = sample.has_header(TextComparison.header_pattern) or sample.distinct_share < MIN_DISTINCT_SHARE
        is_salutation = sample.compute_share(r"(?i)^(mr|mrs|ms|miss|dr|mx|m|mme)\.?$") > 0.5
        is_text = sample.compute_share(r"\p{L}{3}|[^\x00-\x7f]") > 0.5
        return sample.has_header(cls.header_pattern) and is_text and not is_category and not is_salutation
