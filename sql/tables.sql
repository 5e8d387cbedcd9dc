-- Macros that read a table and its columns by name.

-- Returns `path`, or raises an error if DuckDB could download an extension to read it. No setting is changed.
CREATE OR REPLACE TEMP MACRO pn_check_no_download(path) AS if(
    current_setting('autoinstall_known_extensions')
        AND regexp_matches(replace(path, '"', ''), '(?i)^\w+://|\.(xlsx|avro|shp|gpkg|fgb|db|ddb|duckdb)$'),
    error('DuckDB could download an extension to read ' || path || ', and paronym never causes a download. '
        || 'Load the data into a table or view and pass its name (pn.read_table reads a workbook), '
        || 'or INSTALL the extension and SET autoinstall_known_extensions = false'),
    path);

-- Returns true, or raises an error if the result depends on row order and DuckDB may scan the rows in any order.
CREATE OR REPLACE TEMP MACRO pn_check_row_order(depends_on_order) AS if(
    depends_on_order AND NOT current_setting('preserve_insertion_order'),
    error('the result of this pn_ function depends on row order, but preserve_insertion_order is false; '
        || 'SET preserve_insertion_order = true'),
    true);

-- query_table parses dots and quotes as SQL, so a file path, or a name with an unbalanced quote, is quoted whole.
CREATE OR REPLACE TEMP MACRO pn_quote_table_name(pn_table) AS CASE
    WHEN regexp_matches(pn_table, '(?is)^(\s*\(\s*(select|from|with|values)\b|\s*(select\s.*\bfrom|from\s+\S+\s+where|with\s.*\bas\s*\()\s*)')
        THEN error(pn_get_query_error())
    WHEN regexp_full_match(pn_table, '(("([^"]|"")+"|[^".]+)\.){0,2}("([^"]|"")+"|[^".]+)')
        AND NOT regexp_matches(pn_table, '(?i)^[^"]*[/\\]|\.(csv|tsv|txt|parquet|json|jsonl|ndjson|xlsx|gz|zst)$') THEN pn_table
    ELSE '"' || replace(pn_table, '"', '""') || '"'
END;

-- A list of names, from one name, a list of them, or null.
CREATE OR REPLACE TEMP MACRO pn_ensure_list(names) AS CASE
    WHEN names IS NULL THEN []
    WHEN typeof(names) LIKE '%]' THEN names::VARCHAR[]
    ELSE [names::VARCHAR]
END;

-- COLUMNS returns columns in table order. This reorders `texts`, the fields of `cells`, to the order of `names`.
CREATE OR REPLACE TEMP MACRO pn_order_by_names(texts, cells, names) AS
    [texts[list_position([lower(key) FOR key IN struct_keys(cells)], lower(pn_name))] FOR pn_name IN pn_ensure_list(names)];

-- pn_scan_table: reads a table, a view or a file.
-- Out: pn_row, the whole row as a struct; the table's columns; and the placeholder pn_none, as COLUMNS cannot be empty.
CREATE OR REPLACE TEMP MACRO pn_scan_table(pn_table) AS TABLE
SELECT NULL AS pn_row FROM pn_reject_subquery(pn_table) WHERE false
UNION ALL BY NAME
SELECT pn_row, *, false AS pn_none FROM query_table(pn_quote_table_name(pn_check_no_download(pn_table))) AS pn_row;

-- pn_read_values: each row's value to compare.
-- In:  the columns to compare; those to pass through to the result, such as block keys; and a list of extra columns
--      that Python reads. Column names are case-insensitive.
-- Out: pn_row
--      pn_value, the compared column, or the texts of several joined by spaces
--      pn_compared and pn_passthrough, structs of the first two groups of columns, and pn_cells, a struct of all three
CREATE OR REPLACE TEMP MACRO pn_read_values(pn_table, pn_on, pn_passthrough_columns, pn_extra_columns := []) AS TABLE
WITH pn_selected AS (
    SELECT
        pn_row,
        struct_pack(*COLUMNS(pn_ensure_list(pn_on) || ['pn_none'])) AS pn_compared,
        struct_pack(*COLUMNS(pn_ensure_list(pn_passthrough_columns) || ['pn_none'])) AS pn_passthrough,
        struct_pack(*COLUMNS(pn_ensure_list(pn_on) || pn_ensure_list(pn_passthrough_columns) || pn_extra_columns
            || ['pn_none'])) AS pn_cells,
        [UNPACK(COLUMNS(pn_ensure_list(pn_on) || ['pn_none'])::VARCHAR)] AS pn_texts
    FROM pn_scan_table(pn_table)
)
-- COLUMNS lets the type of pn_value depend on an argument.
SELECT pn_row, COLUMNS([if(len(pn_ensure_list(pn_on)) = 1, 'pn_single', 'pn_joined')]) AS pn_value,
    pn_compared, pn_passthrough, pn_cells
FROM (
    SELECT *, struct_extract_at(pn_compared, 1) AS pn_single,
        list_aggr(pn_order_by_names(pn_texts, pn_compared, pn_on), 'string_agg', ' ') AS pn_joined
    FROM pn_selected
);
