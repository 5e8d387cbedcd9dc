-- The functions that return rows, in the same order as the Python API. `a` and `b` are whole rows, as structs.

-- The columns that a measure reads, such as lat and lon for geo.
CREATE OR REPLACE TEMP MACRO pn_list_measure_columns(measure) AS
    if(measure IS NULL, [], pn_python_list_measure_columns(measure::VARCHAR));

-- The payload of the table of labeled pairs, which is empty if `labels` is null.
CREATE OR REPLACE TEMP MACRO pn_pack_labels(labels) AS TABLE
WITH pn_no_labels AS (SELECT 0 AS a, 0 AS b, true AS same WHERE false)
SELECT {'name': 'the labels', 'cells': list(pn_cells)} AS payload
FROM (SELECT struct_pack(*COLUMNS(* EXCLUDE (pn_row))) AS pn_cells FROM pn_scan_table(coalesce(labels, 'pn_no_labels')) OFFSET 0);

-- The payload of the columns in the list `pn_columns`, or of all the table's columns if that list is empty.
CREATE OR REPLACE TEMP MACRO pn_pack_columns(pn_table, pn_columns) AS TABLE
SELECT {'name': pn_table::VARCHAR, 'cells': list(COLUMNS([if(len(pn_columns) = 0, 'pn_all', 'pn_named')]))} AS payload
FROM (
    SELECT struct_pack(*COLUMNS(* EXCLUDE (pn_row))) AS pn_all, struct_pack(*COLUMNS(pn_columns || ['pn_none'])) AS pn_named
    FROM pn_scan_table(pn_table) OFFSET 0
);

-- The list of `names` that are not in `pn_excluded`, ignoring case.
CREATE OR REPLACE TEMP MACRO pn_exclude_names(names, pn_excluded) AS
    [pn_name FOR pn_name IN pn_ensure_list(names)
        IF lower(pn_name) NOT IN [lower(pn_other) FOR pn_other IN pn_ensure_list(pn_excluded)]];

-- Out: (a, b, distance), and with `details` also (rank, ties, margin, mutual)
CREATE OR REPLACE TEMP MACRO pn_join_rows(
    pn_left, pn_left_column, pn_right, pn_right_column, measure := NULL, normalize := NULL, max_distance := NULL,
    k := NULL, ties := NULL, how := NULL, by := NULL, numbers := NULL, details := NULL, mutual := NULL,
    one_to_one := NULL, route := NULL, approximate := NULL, seed := NULL, memory_limit := NULL
) AS TABLE
WITH pn_result AS (
    SELECT left_input.rows AS left_rows, right_input.rows AS right_rows,
        unnest(pn_python_join_rows(left_input.payload, right_input.payload, pn_serialize_options(json_object(
            'left_on', pn_left_column, 'right_on', pn_right_column, 'measure', measure, 'normalize', pn_resolve_rules(normalize),
            'max_distance', max_distance, 'k', k, 'ties', ties, 'how', how, 'by', "by", 'numbers', numbers,
            'details', details, 'mutual', mutual, 'one_to_one', one_to_one, 'route', route, 'approximate', approximate,
            'seed', seed, 'memory_limit', memory_limit
        )))) AS result
    FROM pn_pack_rows(pn_left, pn_ensure_list(pn_left_column) || pn_ensure_list("by")
            || pn_list_measure_columns(measure)) AS left_input,
        pn_pack_rows(pn_right, pn_ensure_list(pn_right_column) || pn_ensure_list("by")
            || pn_list_measure_columns(measure)) AS right_input
)
SELECT left_rows[pn_pair.a] AS a, right_rows[pn_pair.b] AS b,
    COLUMNS(if(details, ['distance', 'rank', 'ties', 'margin', 'mutual'], ['distance']))
FROM (SELECT left_rows, right_rows, unnest(result) FROM pn_result) AS pn_pair;

-- Out: (a, b, probability)
CREATE OR REPLACE TEMP MACRO pn_match(
    pn_left, pn_left_column, pn_right, pn_right_column, normalize := NULL, min_probability := NULL, k := NULL,
    how := NULL, by := NULL, one_to_one := NULL, model := NULL, labels := NULL, memory_limit := NULL,
    types := NULL, null_values := NULL, must_agree := NULL
) AS TABLE
WITH pn_result AS (
    SELECT left_input.rows AS left_rows, right_input.rows AS right_rows,
        unnest(pn_python_match(left_input.payload, right_input.payload, label_input.payload, pn_serialize_options(json_object(
            'left_on', pn_left_column, 'right_on', pn_right_column, 'normalize', pn_resolve_rules(normalize),
            'min_probability', min_probability, 'k', k, 'how', how, 'by', "by", 'one_to_one', one_to_one,
            'model', model, 'memory_limit', memory_limit, 'types', types, 'null_values', null_values,
            'must_agree', must_agree
        )))) AS result
    FROM pn_pack_rows(pn_left, pn_ensure_list(pn_left_column) || pn_ensure_list("by")
            || pn_ensure_list(must_agree)) AS left_input,
        -- must_agree names a compared column by its left name, which the right table may lack.
        pn_pack_rows(pn_right, pn_ensure_list(pn_right_column) || pn_ensure_list("by")
            || pn_exclude_names(must_agree, pn_left_column)) AS right_input,
        pn_pack_labels(labels) AS label_input
)
SELECT left_rows[result.a] AS a, right_rows[result.b] AS b, result.probability AS probability FROM pn_result;

-- Out: the table's columns, and (cluster, probability, cluster_size, is_canonical);
--      or with `max_distance`, (cluster, canonical, distance, cluster_size)
CREATE OR REPLACE TEMP MACRO pn_dedupe_rows(
    pn_table, pn_column, normalize := NULL, by := NULL, weight := NULL, min_probability := NULL, model := NULL,
    labels := NULL, max_distance := NULL, measure := NULL, numbers := NULL, route := NULL, memory_limit := NULL,
    types := NULL, null_values := NULL, must_agree := NULL
) AS TABLE
WITH pn_result AS (
    SELECT table_input.rows, table_input.values,
        unnest(pn_python_dedupe_rows(table_input.payload, label_input.payload, pn_serialize_options(json_object(
            'on', pn_column, 'normalize', pn_resolve_rules(normalize), 'by', "by", 'weight', weight,
            'min_probability', min_probability, 'model', model, 'max_distance', max_distance, 'measure', measure,
            'numbers', numbers, 'route', route, 'memory_limit', memory_limit, 'types', types,
            'null_values', null_values, 'must_agree', must_agree
        )))) AS result
    FROM pn_pack_values(pn_table, pn_column, "by", pn_ensure_list(weight) || pn_ensure_list(must_agree)
            || pn_list_measure_columns(measure)) AS table_input,
        pn_pack_labels(labels) AS label_input
)
SELECT unnest(pn_row),
    COLUMNS(['cluster', 'cluster_size'] || if(max_distance IS NULL, ['probability', 'is_canonical'], ['canonical', 'distance']))
FROM (
    SELECT rows[a] AS pn_row, cluster, probability, values[b] AS canonical, distance,
        COLUMNS([if(weight IS NULL, 'size_in_rows', 'size_in_weight')]) AS cluster_size, is_canonical
    FROM (SELECT rows, values, unnest(result) FROM pn_result)
);

-- In:  the tables and columns in the order of pn_match. All but the first table are optional.
-- Out: (column, type)
CREATE OR REPLACE TEMP MACRO pn_infer_types(
    pn_table, pn_column := NULL, pn_right := NULL, pn_right_column := NULL, types := NULL, null_values := NULL,
    normalize := NULL
) AS TABLE
WITH pn_no_right AS (SELECT 0 AS pn_unused WHERE false)
SELECT unnest(pn_python_infer_types(table_input.payload, right_input.payload, pn_serialize_options(json_object(
    'on', pn_column, 'has_right', pn_right IS NOT NULL, 'right_on', pn_right_column, 'types', types,
    'null_values', null_values, 'normalize', pn_resolve_rules(normalize)
), depends_on_order := false)), recursive := true)
FROM pn_pack_columns(pn_table, pn_ensure_list(pn_column)) AS table_input,
    pn_pack_columns(coalesce(pn_right, 'pn_no_right'), CASE
        WHEN pn_right IS NULL THEN []
        WHEN pn_right_column IS NULL THEN pn_ensure_list(pn_column)
        ELSE pn_ensure_list(pn_right_column)
    END) AS right_input;

-- Out: (a, rank, density, assigned_weight, covered_weight, coverage, estimated), for each group of the column `by`
CREATE OR REPLACE TEMP MACRO pn_representatives(
    pn_table, pn_column, measure := NULL, normalize := NULL, by := NULL, weight := NULL, coverage := NULL,
    radius := NULL, seed := NULL
) AS TABLE
WITH pn_result AS (
    SELECT table_input.rows, unnest(pn_python_representatives(table_input.payload, pn_serialize_options(json_object(
        'on', pn_column, 'measure', measure, 'normalize', pn_resolve_rules(normalize), 'by', "by", 'weight', weight,
        'coverage', coverage, 'radius', radius, 'seed', seed
    )))) AS result
    FROM pn_pack_rows(pn_table, pn_ensure_list(pn_column) || pn_ensure_list("by") || pn_ensure_list(weight)
        || pn_list_measure_columns(measure)) AS table_input
)
SELECT * EXCLUDE (rows) REPLACE (rows[a] AS a) FROM (SELECT rows, unnest(result) FROM pn_result);

-- Out: (term, F, R2, p, df, rows, estimated)
CREATE OR REPLACE TEMP MACRO pn_discrepancy(
    pn_table, pn_column, pn_covariates, measure := NULL, normalize := NULL, weight := NULL, permutations := NULL,
    seed := NULL
) AS TABLE
SELECT unnest(pn_python_discrepancy(table_input.payload, pn_serialize_options(json_object(
    'on', pn_column, 'covariates', pn_covariates, 'measure', measure, 'normalize', pn_resolve_rules(normalize), 'weight', weight,
    'permutations', permutations, 'seed', seed
))), recursive := true)
FROM pn_pack_rows(pn_table, pn_ensure_list(pn_column) || pn_ensure_list(pn_covariates) || pn_ensure_list(weight)
    || pn_list_measure_columns(measure)) AS table_input;
