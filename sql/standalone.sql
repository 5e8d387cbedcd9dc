-- Pure SQL versions of pn_pairs, pn_join and pn_join_rows, for Levenshtein and the q-gram measures on text.
-- Their results equal those of the Python versions. Two spellings of one node are at distance 0.
-- Every ORDER BY states its direction, since the setting default_order may be DESC.

-- Without max_distance, k defaults to 1.
CREATE OR REPLACE TEMP MACRO pn_resolve_k(max_distance, k) AS if(max_distance IS NULL, coalesce(k, 1), k);

-- The k nearest targets of each source, where a target counts `row_count` times.
CREATE OR REPLACE TEMP MACRO pn_select_nearest(scores, k, ties) AS TABLE
WITH pn_gaps AS (
    SELECT *, distance - lag(distance, 1, 0) OVER (PARTITION BY source ORDER BY distance ASC) > pn_tolerance() AS is_farther
    FROM query_table(scores) WHERE k IS NOT NULL
),
pn_ties AS (SELECT *, count(*) FILTER (is_farther) OVER (PARTITION BY source ORDER BY distance ASC) AS tie_group FROM pn_gaps)
SELECT *, 0 AS preceding_count FROM query_table(scores) WHERE k IS NULL
UNION ALL
SELECT * EXCLUDE (is_farther, tie_group), coalesce(sum(row_count) OVER (
    PARTITION BY source ORDER BY tie_group ASC, if(ties = 'first', target, 0) ASC
    RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW EXCLUDE GROUP), 0) AS preceding_count
FROM pn_ties
QUALIFY preceding_count < k;

-- pn_match_nodes: the matches between the nodes of two tables.
-- In:  two results of pn_normalize_rows.
-- Out: (block, a, b, distance, row_limit), where a and b are normalized values, and `row_limit` is the number of b's
--      rows to match, or null for all.
CREATE OR REPLACE TEMP MACRO pn_match_nodes(left_rows, right_rows, measure, max_distance, k, ties) AS TABLE
WITH pn_sides AS (
    SELECT block, text_key_count, normalized, true AS is_source FROM query_table(left_rows)
    UNION ALL
    SELECT block, text_key_count, normalized, false FROM query_table(right_rows)
),
pn_nodes AS MATERIALIZED (
    SELECT row_number() OVER (ORDER BY is_source ASC, block ASC, normalized ASC) AS node, normalized AS value,
        is_source, NOT is_source AS is_target, count(*) AS row_count,
        if(min(text_key_count) OVER () = max(text_key_count) OVER (), block,
            pn_raise_needs_python('matching blocks of text with numbers')) AS block
    FROM pn_sides WHERE normalized IS NOT NULL GROUP BY pn_sides.block, text_key_count, normalized, is_source
),
pn_scored AS (
    SELECT source, target, distance, row_count
    FROM pn_score_pairs('pn_nodes', measure, pn_resolve_radius(measure, max_distance, k, ties), false)
    JOIN pn_nodes ON node = target
)
SELECT x.block, x.value AS a, y.value AS b, distance::DOUBLE AS distance,
    if(ties = 'first', k - preceding_count, NULL) AS row_limit
FROM pn_select_nearest('pn_scored', k, ties)
JOIN pn_nodes AS x ON x.node = source
JOIN pn_nodes AS y ON y.node = target;

-- Adds `occurrence`, the 1-based rank of each row among the rows of its node.
CREATE OR REPLACE TEMP MACRO pn_number_occurrences(normalized_rows) AS TABLE
SELECT *, row_number() OVER (PARTITION BY block, normalized ORDER BY row_index ASC) AS occurrence
FROM query_table(normalized_rows);

-- Each block's distinct spellings.
CREATE OR REPLACE TEMP MACRO pn_list_spellings(normalized_rows) AS TABLE
SELECT spelling, passthrough, block, normalized, min(occurrence) AS occurrence
FROM pn_number_occurrences(normalized_rows) WHERE normalized IS NOT NULL GROUP BY ALL;

CREATE OR REPLACE TEMP MACRO pn_pairs(
    pn_table, pn_column, measure := pn_get_default('measure'), normalize := pn_get_default('normalize'),
    max_distance := NULL, k := NULL, ties := pn_get_default('ties'), numbers := NULL, route := NULL, approximate := NULL,
    seed := NULL, memory_limit := NULL, by := NULL, weight := NULL
) AS TABLE
WITH pn_rows AS (
    FROM pn_normalize_rows(pn_table, pn_column, "by", normalize)
    WHERE (FROM pn_reject_options(json_object(
        'numbers', numbers, 'route', route, 'approximate', approximate, 'seed', seed, 'memory_limit', memory_limit,
        'weight', weight
    )))
),
pn_spellings AS MATERIALIZED (
    SELECT *, dense_rank() OVER (ORDER BY block ASC, normalized ASC) AS node FROM pn_list_spellings('pn_rows')
),
pn_nodes AS MATERIALIZED (
    SELECT DISTINCT node, block, normalized AS value, true AS is_source, true AS is_target FROM pn_spellings
),
pn_scored AS (
    SELECT *, 1 AS row_count
    FROM pn_score_pairs('pn_nodes', measure, pn_resolve_radius(measure, max_distance, k, ties), k IS NULL)
)
SELECT * EXCLUDE (pn_none)
FROM (
    SELECT x.spelling AS a, y.spelling AS b, distance::DOUBLE AS distance, unnest(x.passthrough)
    FROM pn_select_nearest('pn_scored', k, ties)
    JOIN pn_spellings AS x ON x.node = source
    JOIN pn_spellings AS y ON y.node = target
    UNION ALL
    SELECT x.spelling, y.spelling, 0, unnest(x.passthrough) FROM pn_spellings AS x JOIN pn_spellings AS y USING (node)
    WHERE if(k IS NULL, x.spelling < y.spelling, x.spelling <> y.spelling)
);

CREATE OR REPLACE TEMP MACRO pn_join(
    pn_left, pn_left_column, pn_right, pn_right_column, measure := pn_get_default('measure'),
    normalize := pn_get_default('normalize'), max_distance := NULL, k := NULL, ties := pn_get_default('ties'), how := NULL,
    numbers := NULL, mutual := NULL, one_to_one := NULL, route := NULL, approximate := NULL, seed := NULL,
    memory_limit := NULL, by := NULL
) AS TABLE
WITH pn_left_rows AS MATERIALIZED (
    FROM pn_normalize_rows(pn_left, pn_left_column, "by", normalize)
    WHERE (FROM pn_reject_options(json_object(
        'how', how, 'numbers', numbers, 'mutual', mutual, 'one_to_one', one_to_one, 'route', route,
        'approximate', approximate, 'seed', seed, 'memory_limit', memory_limit
    )))
),
pn_right_rows AS MATERIALIZED (
    FROM pn_normalize_rows(pn_right, pn_right_column, "by", normalize) WHERE pn_check_row_order(ties = 'first')
)
SELECT * EXCLUDE (pn_none)
FROM (
    SELECT DISTINCT x.spelling AS a, y.spelling AS b, pair.distance, unnest(x.passthrough)
    FROM pn_match_nodes('pn_left_rows', 'pn_right_rows', measure, max_distance, pn_resolve_k(max_distance, k), ties) AS pair
    JOIN pn_list_spellings('pn_left_rows') AS x ON x.block = pair.block AND x.normalized = pair.a
    JOIN pn_list_spellings('pn_right_rows') AS y ON y.block = pair.block AND y.normalized = pair.b
    WHERE (y.occurrence > pair.row_limit) IS NOT TRUE
);

CREATE OR REPLACE TEMP MACRO pn_join_rows(
    pn_left, pn_left_column, pn_right, pn_right_column, measure := pn_get_default('measure'),
    normalize := pn_get_default('normalize'), max_distance := NULL, k := NULL, ties := pn_get_default('ties'),
    how := pn_get_default('how'), by := NULL, numbers := NULL, details := NULL, mutual := NULL, one_to_one := NULL,
    route := NULL, approximate := NULL, seed := NULL, memory_limit := NULL
) AS TABLE
WITH pn_left_rows AS MATERIALIZED (
    FROM pn_normalize_rows(pn_left, pn_left_column, "by", normalize)
    WHERE (FROM pn_reject_options(json_object(
        'numbers', numbers, 'details', details, 'mutual', mutual, 'one_to_one', one_to_one, 'route', route,
        'approximate', approximate, 'seed', seed, 'memory_limit', memory_limit
    )))
),
pn_right_rows AS MATERIALIZED (FROM pn_normalize_rows(pn_right, pn_right_column, "by", normalize) WHERE pn_check_row_order(true)),
pn_matches AS MATERIALIZED (
    FROM pn_match_nodes('pn_left_rows', 'pn_right_rows', measure, max_distance, pn_resolve_k(max_distance, k), ties)
),
pn_joined AS (
    SELECT x.row_index AS left_index, y.row_index AS right_index, x.pn_row AS a, y.pn_row AS b, pair.distance
    FROM pn_matches AS pair
    JOIN pn_left_rows AS x ON x.block = pair.block AND x.normalized = pair.a
    JOIN pn_number_occurrences('pn_right_rows') AS y ON y.block = pair.block AND y.normalized = pair.b
    WHERE how IN ('inner', 'left') AND (y.occurrence > pair.row_limit) IS NOT TRUE
    UNION ALL BY NAME
    -- The left rows that are output without a right row.
    SELECT x.row_index AS left_index, x.pn_row AS a
    FROM pn_left_rows AS x
    LEFT JOIN (SELECT DISTINCT block, a FROM pn_matches) AS pair ON x.block = pair.block AND x.normalized = pair.a
    WHERE CASE
        WHEN how IN ('left', 'anti') THEN pair.a IS NULL
        WHEN how = 'semi' THEN pair.a IS NOT NULL
        WHEN how <> 'inner' THEN error('how must be inner, left, semi or anti, not ' || how)
    END
)
SELECT a, b, distance FROM pn_joined ORDER BY left_index ASC, round(distance / pn_tolerance()) ASC, right_index ASC;
