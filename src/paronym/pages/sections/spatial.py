"""Page sections on the spatial coherence of clusters and affixes."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from paronym import charts
from paronym.charts import theme
from paronym.charts.geo.outlines import Outline
from paronym.cluster import Clustering
from paronym.normalization import Rules
from paronym.pages.formatting import format_count, format_kilometers
from paronym.pages.page import Page
from paronym.spatial import affixes, coherence
from paronym.spatial.group_coherence import SIGNIFICANCE_LEVEL, read_coordinates, select_separated_groups
from paronym.tables import On, Table

MAX_TESTED_CLUSTERS, MAX_MAPPED_CLUSTERS, MAX_MAPPED_AFFIXES = 100, 7, 9
SIGNIFICANCE_NOTE = "Shuffled names would give any such finding less than one time in twenty."


@dataclass(frozen=True)
class SpatialSections:
    """A table with its coordinate columns and map outline."""

    table: Table
    lat: str
    lon: str
    outline: Outline | None

    def count_missing_coordinates(self, is_used: pl.Series) -> int:
        points = read_coordinates(self.table, self.lat, self.lon).filter(is_used)
        return points.height - points.drop_nulls().height

    def compute_cluster_coherence(self, clustering: Clustering) -> pl.DataFrame:
        """Compute `coherence` for the `MAX_TESTED_CLUSTERS` largest clusters."""
        labels = clustering.labels
        return coherence(self.table, labels.set(labels >= MAX_TESTED_CLUSTERS, None), lat=self.lat, lon=self.lon)

    def add_clusters(self, page: Page, clustering: Clustering, results: pl.DataFrame) -> None:
        heading, significant = "Local clusters", results.filter(pl.col("p_value") < SIGNIFICANCE_LEVEL)
        tested = format_count(results.height, "largest cluster" if clustering.k > MAX_TESTED_CLUSTERS else "cluster")
        if significant.is_empty():
            finding = f"Of the {tested} on the map, none lies closer together than chance would put it."
            page.section(heading, finding if results.height else "There is no cluster to map.")
            return
        best, clusters = significant.row(0, named=True), select_separated_groups(significant, MAX_MAPPED_CLUSTERS)
        medoid = theme.format_labels(clustering.sizes["medoid"])[best["group"]]
        page.section(
            heading,
            f"Of the {tested} on the map, {format_count(significant.height, 'lies', 'lie')} closer together than "
            f"chance would put them. Half the rows in the cluster of {medoid} are within "
            f"{format_kilometers(best['radius_km'])} of its centre, "
            f"against {format_kilometers(best['chance_km'])} by chance.",
            charts.cluster_map(clustering, self.table, clusters=clusters, **self.map_options),
            note=f"The map shows {len(clusters)} of them, chosen to lie apart. {SIGNIFICANCE_NOTE}",
        )

    def add_affixes(self, page: Page, on: On, normalize: str | Rules, min_size: int = 20) -> None:
        heading = "Beginnings and endings that give a region away"
        results = affixes(self.table, on=on, normalize=normalize, lat=self.lat, lon=self.lon, min_size=min_size)
        significant = results.filter(pl.col("p_value") < SIGNIFICANCE_LEVEL)
        if results.is_empty():
            page.section(heading, f"No beginning or ending is in {min_size} different words, so none was tested.")
            return
        if significant.is_empty():
            page.section(heading, "No beginning or ending favours a region more than chance would have it.")
            return
        best, options = significant.row(0, named=True), self.map_options
        count_text = format_count(significant.height, "beginning or ending", "beginnings and endings")
        page.section(
            heading,
            f"Chance cannot explain the spread of {count_text}. "
            f"The evidence is strongest for the {'ending' if best['kind'] == 'suffix' else 'beginning'} "
            f"{best['text']}, which {best['size']:,} mapped rows have, such as {min(best['examples'], key=len)}.",
            charts.affix_map(significant, self.table, on=on, normalize=normalize, n=MAX_MAPPED_AFFIXES, **options),
            note=f"Only those in {min_size} different words or more were tested. {SIGNIFICANCE_NOTE}",
        )

    @property
    def map_options(self) -> dict[str, Any]:
        return {"lat": self.lat, "lon": self.lon, "outline": self.outline}
