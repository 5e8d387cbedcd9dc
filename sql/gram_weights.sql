-- pn_compute_gram_weights: each value as a sparse vector of q-grams.
-- In:  nodes(node, block, value, is_source, is_target); `family` is cosine, tfidf, jaccard or qgram.
-- Out: (node, block, is_source, is_target, gram, frequency, weight, mass), a row for each distinct gram of each node.
--      `frequency` counts the distinct targets that contain the gram. A node's masses sum to its overlap with itself.
CREATE OR REPLACE TEMP MACRO pn_compute_gram_weights(nodes, family, q, pad) AS TABLE
WITH counts AS (
    SELECT node, block, is_source, is_target, gram, count(*) AS gram_count
    FROM (SELECT *, unnest(pn_grams(value, q := q, pad := pad)) AS gram FROM query_table(nodes))
    GROUP BY ALL
),
targets AS (SELECT DISTINCT value FROM query_table(nodes) WHERE is_target),
frequencies AS (
    SELECT gram, count(*) AS frequency
    FROM (SELECT unnest(list_distinct(pn_grams(value, q := q, pad := pad))) AS gram FROM targets)
    GROUP BY gram
),
weighted AS (
    SELECT
        node, block, is_source, is_target, gram,
        coalesce(frequencies.frequency, 0) AS frequency,
        CASE family
            WHEN 'jaccard' THEN 1
            WHEN 'tfidf' THEN gram_count * (1 + ln((1 + target_count) / (1 + coalesce(frequencies.frequency, 0))))
            ELSE gram_count
        END::DOUBLE AS weight
    FROM counts LEFT JOIN frequencies USING (gram), (SELECT count(*) AS target_count FROM targets)
)
SELECT *, if(family = 'qgram', weight, weight * weight) AS mass FROM weighted;
