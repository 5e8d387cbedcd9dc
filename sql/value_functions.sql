-- The functions that return distinct values. With `by`, a value is distinct within its block, and the block
-- columns follow those listed here.

-- Out: (a, b, distance)
CREATE OR REPLACE TEMP MACRO pn_pairs(
    pn_table, pn_column, measure := NULL, normalize := NULL, max_distance := NULL, k := NULL, ties := NULL,
    numbers := NULL, route := NULL, approximate := NULL, seed := NULL, memory_limit := NULL, by := NULL, weight := NULL
) AS TABLE
WITH pn_result AS (
    SELECT *, unnest(pn_python_pairs(payload, pn_serialize_options(json_object(
        'on', pn_column, 'measure', measure, 'normalize', pn_resolve_rules(normalize), 'max_distance', max_distance, 'k', k,
        'ties', ties, 'numbers', numbers, 'route', route, 'approximate', approximate, 'seed', seed,
        'memory_limit', memory_limit, 'by', "by", 'weight', weight
    ), depends_on_order := false))) AS result
    FROM pn_pack_values(pn_table, pn_column, "by", pn_ensure_list(weight))
)
SELECT * EXCLUDE (pn_none)
FROM (
    SELECT values[result.a] AS a, values[result.b] AS b, result.distance AS distance, unnest(passthrough[result.a])
    FROM pn_result
);

-- Out: (a, b, distance)
CREATE OR REPLACE TEMP MACRO pn_join(
    pn_left, pn_left_column, pn_right, pn_right_column, measure := NULL, normalize := NULL,
    max_distance := NULL, k := NULL, ties := NULL, how := NULL, numbers := NULL, mutual := NULL,
    one_to_one := NULL, route := NULL, approximate := NULL, seed := NULL, memory_limit := NULL, by := NULL
) AS TABLE
WITH pn_result AS (
    SELECT left_input.values AS left_values, right_input.values AS right_values, left_input.passthrough,
        unnest(pn_python_join(left_input.payload, right_input.payload, pn_serialize_options(json_object(
            'left_on', pn_left_column, 'right_on', pn_right_column, 'measure', measure, 'normalize', pn_resolve_rules(normalize),
            'max_distance', max_distance, 'k', k, 'ties', ties, 'how', how, 'numbers', numbers, 'mutual', mutual,
            'one_to_one', one_to_one, 'route', route, 'approximate', approximate, 'seed', seed,
            'memory_limit', memory_limit, 'by', "by"
        ), depends_on_order := ties = 'first' OR one_to_one))) AS result
    FROM pn_pack_values(pn_left, pn_left_column, "by") AS left_input,
        pn_pack_values(pn_right, pn_right_column, "by") AS right_input
)
SELECT * EXCLUDE (pn_none)
FROM (
    SELECT left_values[result.a] AS a, right_values[result.b] AS b, result.distance AS distance, unnest(passthrough[result.a])
    FROM pn_result
);

-- Out: (value, cluster, canonical, distance)
CREATE OR REPLACE TEMP MACRO pn_dedupe(
    pn_table, pn_column, measure := NULL, normalize := NULL, max_distance := NULL, numbers := NULL,
    route := NULL, memory_limit := NULL, by := NULL, weight := NULL
) AS TABLE
WITH pn_result AS (
    SELECT *, unnest(pn_python_dedupe(payload, pn_serialize_options(json_object(
        'on', pn_column, 'measure', measure, 'normalize', pn_resolve_rules(normalize), 'max_distance', max_distance,
        'numbers', numbers, 'route', route, 'memory_limit', memory_limit, 'by', "by", 'weight', weight
    )))) AS result
    FROM pn_pack_values(pn_table, pn_column, "by", pn_ensure_list(weight))
)
SELECT * EXCLUDE (pn_none)
FROM (
    SELECT values[result.a] AS value, result.cluster AS cluster, values[result.b] AS canonical, result.distance AS distance,
        unnest(passthrough[result.a])
    FROM pn_result
);

-- Out: (value, cluster, medoid)
CREATE OR REPLACE TEMP MACRO pn_clusters(
    pn_table, pn_column, measure := NULL, normalize := NULL, max_distance := NULL, k := NULL, method := NULL,
    far := NULL, eps := NULL, min_size := NULL, seed := NULL, memory_limit := NULL, by := NULL, weight := NULL
) AS TABLE
WITH pn_result AS (
    SELECT *, unnest(pn_python_clusters(payload, pn_serialize_options(json_object(
        'on', pn_column, 'measure', measure, 'normalize', pn_resolve_rules(normalize), 'max_distance', max_distance, 'k', k,
        'method', method, 'far', far, 'eps', eps, 'min_size', min_size, 'seed', seed, 'memory_limit', memory_limit,
        'by', "by", 'weight', weight
    )))) AS result
    FROM pn_pack_values(pn_table, pn_column, "by", pn_ensure_list(weight))
)
SELECT * EXCLUDE (pn_none)
FROM (
    SELECT values[result.a] AS value, result.cluster AS cluster, values[result.b] AS medoid, unnest(passthrough[result.a])
    FROM pn_result
);
