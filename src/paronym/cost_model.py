"""The cost model of the query planner: the time of each search step, in seconds on one core.

Only the ratios select a route, and no result depends on them. `benchmarks/calibrate_cost_model.py` measures most
constants on the current machine, prints each next to its value here, and lists those that it does not measure.
"""

# All routes.
OUTPUT_PAIR_SECONDS = 6e-8  # Sorting and storing one pair.
TILE_OVERHEAD_SECONDS = 6e-5  # Python overhead per tile and term of the measure.
TILE_COLUMN_SECONDS = 8e-8  # Preparing one target for a tile.
UNCOMPILED_BUDGET_SECONDS = 1.2  # Total search time in a process before it imports numba.

SQL_STARTUP_SECONDS = 0.02
SQL_NODE_SECONDS = 2e-6

# Per pair of ten-letter names in a tile, by rapidfuzz module.
RAPIDFUZZ_CELL_SECONDS = {
    "Levenshtein": 4.5e-9,
    "OSA": 4.5e-9,
    "DamerauLevenshtein": 3e-7,
    "Hamming": 1.3e-8,
    "LCSseq": 2.5e-9,
    "Prefix": 8e-9,
    "Postfix": 8e-9,
    "Jaro": 1.5e-8,
    "JaroWinkler": 1.5e-8,
}
RAPIDFUZZ_PAIR_SECONDS = 3e-7  # Additional cost of a pair outside a tile.
MULTIWORD_PAIR_FACTOR = 4  # Slowdown outside a tile for long strings, which a tile scores in parallel.

# SIMD scan: fixed cost, per source, and per target character and vector of sources (by rapidfuzz module).
SCAN_STARTUP_SECONDS = 0.01
SCAN_SOURCE_SECONDS = 2e-6
SCAN_CHARACTER_SECONDS = {"Levenshtein": 2.2e-9, "OSA": 2.3e-9, "LCSseq": 1.8e-9, "Jaro": 1e-8, "JaroWinkler": 1e-8}

SEGMENT_LOOKUP_SECONDS = 3.5e-8
SEGMENT_SIGNATURE_SECONDS = 1.5e-10
SEGMENT_CANDIDATE_SECONDS = 1.5e-8
VERIFY_CHARACTER_SECONDS = 4e-9

# q-gram measures: a pair in a tile (CELL), a pair outside a tile (PAIR), and the inverted index.
GRAM_CELL_SECONDS = 2e-9
CELL_PER_GRAM_SECONDS = 3.3e-11
CELL_PER_SHARED_GRAM_SECONDS = 1.5e-9
GRAM_PAIR_SECONDS = 1.5e-8
PAIR_PER_GRAM_SECONDS = 1e-9
POSTING_LIST_SECONDS = 2e-7
POSTING_CHUNK_SECONDS = 1e-8
GRAM_SIGNATURE_SECONDS = 1.5e-9
VERIFY_GRAM_SECONDS = 2e-9
# Without numba: per q-gram shared by a pair, and per q-gram of a target.
SCIPY_SHARED_GRAM_SECONDS = 1.1e-8
SCIPY_GRAM_SECONDS = 2e-8

GEO_CELL_SECONDS = 8e-9
GEO_PAIR_SECONDS = 5e-8
KD_TREE_SOURCE_SECONDS = 3e-6
KD_TREE_PAIR_SECONDS = 1.5e-7

# Optimal Matching, per pair and per dynamic programming entry; Dynamic Hamming, per position.
OM_CELL_SECONDS = 1e-8
OM_CELL_PER_ENTRY_SECONDS = 1e-10
OM_PAIR_SECONDS = 3e-6
OM_PAIR_PER_ENTRY_SECONDS = 5e-10
DHD_CELL_PER_POSITION_SECONDS = 2e-9
DHD_PAIR_PER_POSITION_SECONDS = 6e-8
# Hamming with costs, chi2 and euclid, per position; svr_spell, per pair of spells.
CELL_PER_POSITION_SECONDS = 2e-10
CELL_PER_SPELL_PAIR_SECONDS = 3e-9

# Blends: adding a term to a cell, and evaluating the terms for a pair outside a tile.
BLEND_CELL_PER_TERM_SECONDS = 3e-9
BLEND_PAIR_SECONDS = 3e-8

# A measure with no cost estimate is assumed to make one Python call per pair.
PYTHON_PAIR_SECONDS = 1e-6
