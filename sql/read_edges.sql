-- pn_read_edges: the pairs in a directory of stored edges, after checking its nodes and parts against its manifest.
-- Out: (a, b, distance, source, target), with each node's most frequent spelling.
CREATE OR REPLACE TEMP MACRO pn_build_glob(directory, pattern) AS CASE
    -- A glob splits at a backslash and has no escape for it, which is correct only if it is the path separator.
    WHEN contains(directory, '\') AND parse_filename('a\b', 'system') <> 'b'
        THEN error('DuckDB cannot list ' || directory || ', since its path contains a backslash; '
            || 'rename it or pass a symbolic link to it')
    -- DuckDB treats every path as a glob, so the metacharacters in `directory` are escaped.
    ELSE pn_check_no_download(regexp_replace(directory, '([\[*?])', '[\1]', 'g') || '/' || pattern)
END;

CREATE OR REPLACE TEMP MACRO pn_read_edges(folder) AS TABLE
WITH manifest AS (
    SELECT content::JSON AS json, (json ->> 'tables')::INTEGER = 2 AS is_bipartite
    FROM read_text(pn_build_glob(folder, 'manifest.json'))
),
parts AS (
    SELECT printf('part-%06d.parquet', unnest(range(json_array_length(json, 'parts')::BIGINT))) AS name,
        unnest(json ->> '$.parts[*].bytes')::BIGINT AS size
    FROM manifest
),
first_damaged_part AS (
    SELECT min(name) AS name FROM parts
    ANTI JOIN (
        SELECT parse_filename(filename) AS name, size FROM read_blob(pn_build_glob(folder, 'pairs/part-*.parquet'))
    ) USING (name, size)
),
-- A manifest from before 0.3 has no checksums.
first_modified_table AS (
    SELECT min(parse_filename(filename)) AS modified_table
    FROM read_blob(pn_build_glob(folder, '*nodes.parquet')), manifest
    WHERE sha256(content) <> (json -> 'table_checksums' ->> parse_filename(filename, true))
),
nodes AS (
    SELECT node, spelling, parse_filename(filename) = 'right_nodes.parquet' AS is_right
    FROM read_parquet(
        pn_build_glob(folder, '*nodes.parquet'), filename := true, union_by_name := true, hive_partitioning := false
    )
),
validation AS (
    SELECT CASE
        WHEN json IS NULL THEN error(folder || ' contains no stored edges')
        WHEN (json ->> 'version')::INTEGER > 1 THEN error(folder || ' has a newer format; upgrade paronym')
        WHEN NOT (json ->> 'complete')::BOOLEAN THEN error('the edges in ' || folder || ' are incomplete')
        WHEN name IS NOT NULL THEN error(name || ' in ' || folder || ' is missing or truncated, or was modified')
        WHEN modified_table IS NOT NULL THEN error(modified_table || ' in ' || folder || ' was modified')
        ELSE is_bipartite
    END AS is_bipartite
    FROM first_damaged_part CROSS JOIN first_modified_table LEFT JOIN manifest ON true
)
SELECT a.spelling AS a, b.spelling AS b, distance, source, target
-- With Hive partitioning, a directory named distance=2 would become a column.
FROM read_parquet(pn_build_glob(folder, 'pairs/part-*.parquet'), hive_partitioning := false)
JOIN nodes AS a ON a.node = source AND NOT a.is_right
JOIN nodes AS b ON b.node = target AND b.is_right = (FROM validation);
