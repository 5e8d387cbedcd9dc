-- Option validation and table reading for the standalone script.

-- pn_reject_options returns one row, or raises an error if one of these Python-only options is not at its default.
CREATE OR REPLACE TEMP MACRO pn_find_non_default_option(options) AS
    [name FOR name IN json_keys(options) IF nullif(options ->> name, coalesce(pn_get_default(name), '')) IS NOT NULL][1];
CREATE OR REPLACE TEMP MACRO pn_reject_options(options) AS TABLE
FROM query(if(pn_find_non_default_option(options) IS NULL, 'SELECT true',
    pn_raise_needs_python('the option ' || pn_find_non_default_option(options))));

-- A max_distance above the measure's upper bound is probably a similarity percentage.
CREATE OR REPLACE TEMP MACRO pn_format_radius_error(measure, distance) AS concat(
    printf('max_distance := %g matches every pair: %s ', distance, measure),
    printf('ranges from 0 (equal values) to %g; ',
        pn_get_ceiling(pn_format_measure_key(measure))::DOUBLE),
    if(distance > 10 AND distance <= 100, printf('for %g%% similarity, try %g', distance, 1 - distance / 100),
        'decrease max_distance'),
    ', or count edits with measure := ''levenshtein''');

-- The search radius, including the tolerance. Values at the maximum distance are never among the k nearest.
CREATE OR REPLACE TEMP MACRO pn_resolve_radius(measure, max_distance, k, ties) AS CASE
    WHEN max_distance IS NULL AND k IS NULL THEN error('set max_distance, k or both')
    WHEN max_distance < 0 THEN error('max_distance must be non-negative, not ' || max_distance)
    WHEN max_distance::DOUBLE > pn_get_ceiling(pn_format_measure_key(measure)) + pn_tolerance() AND isfinite(max_distance::DOUBLE)
        THEN error(pn_format_radius_error(measure, max_distance::DOUBLE))
    WHEN k < 1 OR k <> floor(k) THEN error('k must be a positive integer, not ' || k)
    WHEN ties NOT IN ('all', 'first') THEN error('ties must be all or first, not ' || ties)
    ELSE least(max_distance::DOUBLE + pn_tolerance(),
        if(k IS NULL, NULL, pn_get_maximum(pn_format_measure_key(measure)) - pn_tolerance()), 1e9)
END;

-- Whether Python and DuckDB cast all fields of the struct `cells` to the same text.
CREATE OR REPLACE TEMP MACRO pn_has_portable_types(cells) AS regexp_full_match(typeof(cells),
    'STRUCT\((("([^"]|"")*"|[^" ]+) (VARCHAR( COLLATE [\w.]+)?|ENUM\(.*\)|DATE|[A-Z]*INT|U?INTEGER), )+pn_none BOOLEAN\)');

-- As in Python, keys are trimmed, 1.0 equals 1, and a row with a null key has no block.
CREATE OR REPLACE TEMP MACRO pn_build_block_key(keys) AS
    if(list_count(keys) = len(keys), [regexp_replace(trim(key), '^(-?\d+)\.0+$', '\1') FOR key IN keys]::JSON::VARCHAR, NULL);

-- pn_normalize_rows: each row's normalized value and block.
-- Out: (row_index, pn_row, spelling, passthrough, block, text_key_count, normalized). `passthrough` is the struct of the
--      block columns, of which `text_key_count` are text. `normalized` is null if the row has nothing to compare.
CREATE OR REPLACE TEMP MACRO pn_normalize_rows(pn_table, pn_on, pn_by, rules) AS TABLE
WITH pn_input_rows AS MATERIALIZED (
    SELECT row_number() OVER () AS row_index, pn_row, pn_value AS spelling, pn_passthrough AS passthrough,
        pn_build_block_key(pn_order_by_names(map_values(pn_passthrough::MAP(VARCHAR, VARCHAR)), pn_passthrough, pn_by)) AS block,
        len(regexp_extract_all(typeof(pn_passthrough), ' (VARCHAR|ENUM)\b')) AS text_key_count,
        if(pn_has_portable_types(pn_compared), pn_value::VARCHAR,
            pn_raise_needs_python('comparing more than text, integers and dates')) AS text
    FROM pn_read_values(pn_table, pn_on, pn_by)
),
pn_normalized AS (
    SELECT text, nullif(pn_normalize(text, rules := rules), '') AS normalized FROM (SELECT DISTINCT text FROM pn_input_rows)
)
SELECT pn_input_rows.* EXCLUDE (text), if(block IS NULL, NULL, normalized) AS normalized
FROM pn_input_rows LEFT JOIN pn_normalized USING (text);

-- No measure of the standalone script reads another column.
CREATE OR REPLACE TEMP MACRO pn_list_measure_columns(measure) AS [];
