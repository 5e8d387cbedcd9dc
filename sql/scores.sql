-- pn_score_pairs: the pairs of nodes within `radius`, computed in pure SQL for the standalone script.
-- In:  nodes(node, block, value, is_source, is_target), and `measure` as text.
--      With `upper_triangle`, only the pairs with source < target.
-- Out: (source, target, distance)
CREATE OR REPLACE TEMP MACRO pn_parse_family(measure) AS CASE
    WHEN regexp_full_match(lower(replace(measure, ' ', '')),
        'levenshtein(\((norm=(none|max|mean))?\))?|(cosine|tfidf|jaccard|qgram)(\(((q=([1-9]\d*|word)|pad=(true|false)),?)*\))?')
    THEN regexp_extract(lower(measure), '[a-z]+')
    ELSE pn_raise_needs_python('a measure other than levenshtein, cosine, tfidf, jaccard and qgram, such as ' || measure || ',')
END;

CREATE OR REPLACE TEMP MACRO pn_parse_parameter(measure, name, default_value) AS
    coalesce(nullif(regexp_extract(lower(measure), '\b' || name || ' *= *(\w+)', 1), ''), default_value);

-- The key under which the macros from src/paronym/duckdb_functions/generated_sql.py look up a measure's attributes.
CREATE OR REPLACE TEMP MACRO pn_format_measure_key(measure) AS replace(
    regexp_extract(lower(measure), '[a-z]+'), 'levenshtein',
    'levenshtein(norm=' || pn_parse_parameter(measure, 'norm', 'none') || ')');

CREATE OR REPLACE TEMP MACRO pn_compute_edit_divisor(measure, a, b) AS
    CASE pn_parse_parameter(measure, 'norm', 'none') WHEN 'max' THEN greatest(a, b) WHEN 'mean' THEN (a + b) / 2 ELSE 1 END;

CREATE OR REPLACE TEMP MACRO pn_expand_candidates(keys, upper_triangle) AS TABLE
SELECT DISTINCT source, target
FROM (SELECT source, unnest(targets) AS target FROM (SELECT unnest(sources) AS source, targets FROM pn_blocks(keys)))
WHERE if(upper_triangle, source < target, source <> target);

CREATE OR REPLACE TEMP MACRO pn_score_by_edits(nodes, measure, radius, upper_triangle) AS TABLE
WITH pn_lengths AS (SELECT DISTINCT length(value) AS size FROM query_table(nodes)),
pn_edit_bounds AS (
    -- Above this edit count a target is not segmented, as it would have more keys than candidates.
    SELECT a, b, if(max_edits > pn_max_segment_key_edits(), greatest(a, b), max_edits)::BIGINT AS edits
    FROM (
        SELECT x.size AS a, y.size AS b, floor(radius * pn_compute_edit_divisor(measure, x.size, y.size)) AS max_edits
        FROM pn_lengths AS x, pn_lengths AS y
    )
    WHERE max_edits >= abs(a - b)
),
pn_keys AS (FROM pn_segment_keys(nodes, 'pn_edit_bounds'))
SELECT source, target,
    levenshtein(a.value, b.value) / pn_compute_edit_divisor(measure, length(a.value), length(b.value)) AS distance
FROM pn_expand_candidates('pn_keys', upper_triangle)
JOIN query_table(nodes) AS a ON a.node = source
JOIN query_table(nodes) AS b ON b.node = target;

CREATE OR REPLACE TEMP MACRO pn_score_by_grams(nodes, family, q, pad, radius, upper_triangle) AS TABLE
WITH pn_weights AS (FROM pn_compute_gram_weights(nodes, family, q, pad)),
pn_sizes AS (SELECT node, sum(mass) AS size FROM pn_weights GROUP BY node),
pn_keys AS (FROM pn_gram_keys(nodes, family, q, pad, radius)),
pn_overlaps AS (
    SELECT source, target,
        coalesce(sum(if(family = 'qgram', least(a.weight, b.weight), a.weight * b.weight)) FILTER (b.weight > 0), 0) AS overlap
    FROM pn_expand_candidates('pn_keys', upper_triangle)
    JOIN pn_weights AS a ON a.node = source
    LEFT JOIN pn_weights AS b ON b.node = target AND b.gram = a.gram
    GROUP BY source, target
)
SELECT source, target, CASE family
    WHEN 'qgram' THEN a.size + b.size - 2 * overlap
    WHEN 'jaccard' THEN 1 - overlap / (a.size + b.size - overlap)
    ELSE round(greatest(0, 1 - overlap / sqrt(a.size * b.size)), 14)
END AS distance
FROM pn_overlaps JOIN pn_sizes AS a ON a.node = source JOIN pn_sizes AS b ON b.node = target;

CREATE OR REPLACE TEMP MACRO pn_score_pairs(nodes, measure, radius, upper_triangle) AS TABLE
WITH pn_edit_nodes AS (FROM query_table(nodes) WHERE pn_parse_family(measure) = 'levenshtein'),
pn_gram_nodes AS (FROM query_table(nodes) WHERE pn_parse_family(measure) <> 'levenshtein')
FROM (
    FROM pn_score_by_edits('pn_edit_nodes', measure, radius, upper_triangle)
    UNION ALL
    FROM pn_score_by_grams(
        'pn_gram_nodes', pn_parse_family(measure),
        pn_parse_parameter(measure, 'q', coalesce(pn_get_q(pn_format_measure_key(measure)), 1)::VARCHAR),
        pn_parse_parameter(measure, 'pad', pn_get_pad(pn_format_measure_key(measure))::VARCHAR)::BOOLEAN, radius, upper_triangle)
)
WHERE distance <= radius;
