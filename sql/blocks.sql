-- pn_blocks: groups the nodes that share a key into blocks, which rapidfuzz scores as dense matrices.
-- In:  keys(node, block, is_source, is_target, key)
-- Out: (sources, targets), sorted lists of nodes. Their cross product is the set of candidate pairs.
CREATE OR REPLACE TEMP MACRO pn_blocks(keys) AS TABLE
SELECT
    list_sort(list(node) FILTER (is_source)) AS sources,
    list_sort(list(node) FILTER (is_target)) AS targets
FROM query_table(keys)
GROUP BY block, key
HAVING bool_or(is_source) AND bool_or(is_target) AND min(node) < max(node);
