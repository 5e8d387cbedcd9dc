"""Node pairs as three flat arrays, with sorting and top-k selection."""

from paronym.pairs.base import TOLERANCE, Pairs
from paronym.pairs.ranking import (
    BatchOverflowError,
    compute_ranks,
    concat_batches,
    label_tie_groups,
    merge_k_nearest,
    select_k_nearest,
    select_kth_pairs,
    sort_by_distance,
    sort_unique_pairs,
)
from paronym.pairs.runs import argsort_integers, concat_ranges, count_distinct_values, mark_run_starts
