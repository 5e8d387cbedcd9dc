-- The k-nearest-neighbor functions, which learn labels from one table and predict them for another.
-- Several label columns hold soft labels, and their names are the classes. prior := NULL disables the n-gram prior.

-- The options for fitting a model, as JSON.
CREATE OR REPLACE TEMP MACRO pn_fitting(
    training_on, label, k, measure, normalize, weights, candidates, prior, seed, sample_weight, population
) AS json_object(
    'training_on', training_on, 'label', label, 'k', k, 'measure', measure, 'normalize', pn_resolve_rules(normalize),
    'weights', weights, 'candidates', candidates, 'prior', prior, 'seed', seed, 'sample_weight', sample_weight,
    'population', population
);

-- Python returns a label as the position of a training row, or of a soft label column. COLUMNS selects the field.
CREATE OR REPLACE TEMP MACRO pn_look_up_label(labels, columns, b) AS
    {'from_row': struct_extract_at(labels[b], 1), 'from_column': pn_ensure_list(columns)[b]};

CREATE OR REPLACE TEMP MACRO pn_select_label_field(columns) AS [if(len(pn_ensure_list(columns)) = 1, 'from_row', 'from_column')];

-- Out: (value, label, probability): the n most probable labels of each distinct value, or all with n := 'all'
CREATE OR REPLACE TEMP MACRO pn_predict(
    pn_table, pn_column, pn_training, pn_training_column, pn_label, k := NULL, measure := NULL, normalize := NULL,
    weights := NULL, candidates := NULL, prior := 'auto', seed := NULL, n := 1, sample_weight := NULL
) AS TABLE
WITH pn_result AS (
    SELECT query_input.values, training_input.passthrough AS labels,
        unnest(pn_python_predict(query_input.payload, training_input.payload, pn_serialize_options(json_merge_patch(
            pn_fitting(pn_training_column, pn_label, k, measure, normalize, weights, candidates, prior, seed, sample_weight, NULL),
            json_object('on', pn_column, 'n', n)
        )))) AS result
    FROM pn_pack_values(pn_table, pn_column, NULL) AS query_input,
        pn_pack_values(pn_training, pn_training_column, pn_label, pn_ensure_list(sample_weight)) AS training_input
)
SELECT value, COLUMNS(pn_select_label_field(pn_label)) AS label, probability
FROM (
    SELECT values[result.a] AS value, result.probability AS probability, unnest(pn_look_up_label(labels, pn_label, result.b))
    FROM pn_result
);

-- Out: (a, label, probability), where `a` is a whole row. `base_rates` lists columns that are named after the classes
CREATE OR REPLACE TEMP MACRO pn_predict_rows(
    pn_table, pn_column, pn_training, pn_training_column, pn_label, k := NULL, measure := NULL, normalize := NULL,
    weights := NULL, candidates := NULL, prior := 'auto', seed := NULL, n := 1, sample_weight := NULL,
    population := NULL, base_rates := NULL
) AS TABLE
WITH pn_result AS (
    SELECT query_input.rows, training_input.passthrough AS labels,
        unnest(pn_python_predict_rows(query_input.payload, training_input.payload, pn_serialize_options(json_merge_patch(
            pn_fitting(pn_training_column, pn_label, k, measure, normalize, weights, candidates, prior, seed, sample_weight, population),
            json_object('on', pn_column, 'n', n, 'base_rates', base_rates)
        )))) AS result
    FROM pn_pack_rows(pn_table, pn_ensure_list(pn_column) || pn_ensure_list(base_rates)) AS query_input,
        pn_pack_values(pn_training, pn_training_column, pn_label, pn_ensure_list(sample_weight)) AS training_input
)
SELECT a, COLUMNS(pn_select_label_field(pn_label)) AS label, probability
FROM (
    SELECT rows[result.a] AS a, result.probability AS probability, unnest(pn_look_up_label(labels, pn_label, result.b))
    FROM pn_result
);

-- Out: (label, share, low, high, unseen), and the columns of `by`
CREATE OR REPLACE TEMP MACRO pn_group_shares(
    pn_table, pn_column, pn_training, pn_training_column, pn_label, k := NULL, measure := NULL, normalize := NULL,
    weights := NULL, candidates := NULL, prior := 'auto', seed := NULL, sample_weight := NULL,
    population := NULL, by := NULL, weight := NULL
) AS TABLE
WITH pn_result AS (
    SELECT query_input.passthrough AS groups, training_input.passthrough AS labels,
        unnest(pn_python_group_shares(query_input.payload, training_input.payload, pn_serialize_options(json_merge_patch(
            pn_fitting(pn_training_column, pn_label, k, measure, normalize, weights, candidates, prior, seed, sample_weight, population),
            json_object('on', pn_column, 'by', "by", 'weight', weight)
        )))) AS result
    FROM pn_pack_values(pn_table, pn_column, "by", pn_ensure_list(weight)) AS query_input,
        pn_pack_values(pn_training, pn_training_column, pn_label, pn_ensure_list(sample_weight)) AS training_input
)
SELECT * EXCLUDE (pn_none)
FROM (
    SELECT COLUMNS(pn_select_label_field(pn_label)) AS label, result.share AS share, result.low AS low, result.high AS high,
        result.unseen AS unseen, unnest(pn_group)
    FROM (SELECT result, groups[result.a] AS pn_group, unnest(pn_look_up_label(labels, pn_label, result.b)) FROM pn_result)
);
