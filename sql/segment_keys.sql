-- pn_segment_keys: blocking keys such that two values within the allowed edit count share one.
-- In:  nodes(node, block, value, is_source, is_target), and edit_bounds(a, b, edits): the maximum edit count
--      between a source of length a and a target of length b.
-- Out: (node, block, is_source, is_target, key)
--
-- Pass-Join (Li et al.). Split a target into edits + 1 segments. Some segment n, counted from 0, is unchanged and has
-- at most n edits before it and edits - n after it, which bounds its shift. With gap := 1, one character separates
-- the segments, so that a transposition cannot alter two. Segments of `longest` characters or more are omitted,
-- for a caller that finds such pairs by their q-grams.
CREATE OR REPLACE TEMP MACRO pn_segment_keys(nodes, edit_bounds, gap := 0, longest := 1000000) AS TABLE
WITH partitions AS (
    SELECT b, max(edits) + 1 AS segment_count, b - gap * max(edits) AS char_count
    FROM query_table(edit_bounds) GROUP BY b
),
segments AS (
    -- A target too short to split has one empty segment, which matches every source within the length bound.
    SELECT
        b, n,
        n * char_count // segment_count + n * gap AS start,
        if(char_count < segment_count, 0, (n + 1) * char_count // segment_count - n * char_count // segment_count) AS size
    FROM (SELECT *, unnest(range(if(char_count < segment_count, 1, segment_count))) AS n FROM partitions)
    WHERE size < longest
),
probes AS (
    SELECT a, b, n, size, unnest(if(size = 0, [0], range(
        greatest(start - n, start + a - b - (edits - n), 0),
        least(start + n, start + a - b + (edits - n), a - size) + 1
    ))) AS start
    FROM query_table(edit_bounds) JOIN segments USING (b)
    WHERE n <= edits
)
SELECT node, block, false AS is_source, true AS is_target, hash(b, n, substr(value, start + 1, size)) AS key
FROM query_table(nodes) JOIN segments ON length(value) = b
WHERE is_target
UNION ALL
SELECT node, block, true, false, hash(b, n, substr(value, start + 1, size))
FROM query_table(nodes) JOIN probes ON length(value) = a
WHERE is_source;
