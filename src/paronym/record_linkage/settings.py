"""The constants of record linkage that belong to no single type of column. A model stores those it was fitted with."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # Blocking. Each count is per source, and is set between its bounds by the total.
    min_candidate_count: int = 10
    max_candidate_count: int = 20
    total_candidate_count: int = 8_000_000
    min_probe_count: int = 70  # Targets that are scanned for the candidates.
    max_probe_count: int = 1_000
    total_probe_count: int = 3_000_000

    # Estimation.
    iteration_count: int = 16
    title_iteration_count: int = 4
    max_sample_size: int = 300_000  # Candidate pairs in the first iteration.
    max_iteration_size: int = 12_000  # Possible matches in the later ones, and likewise other pairs.
    random_pair_count: int = 30_000
    u_pseudocount: float = 200
    m_pseudocount: float = 30
    weak_m_pseudocount: float = 4  # For types whose reliability is unknown, such as text and identifiers.
    share_pseudocount: float = 10
    max_name_disagreement: float = 0.2  # The share of matches whose given or family names may disagree.
    # Twins, and parents and children of one name, are each assumed to be at most this share of the records...
    max_relative_share: float = 0.03
    small_table_relative_count: int = 30  # ...or up to twice that share in a small table, but no more pairs than this.

    # Conditional dependence.
    dependence_pair_count: int = 1_500  # Per field.
    min_dependence: float = 0.2  # A lower rate of joint agreement may be due to a few unrecognized matches.

    def get_candidate_count(self, source_count: int) -> int:
        count = self.total_candidate_count // max(source_count, 1)
        return min(max(count, self.min_candidate_count), self.max_candidate_count)

    def get_probe_count(self, source_count: int) -> int:
        count = self.total_probe_count // max(source_count, 1)
        return min(max(count, self.min_probe_count), self.max_probe_count)
