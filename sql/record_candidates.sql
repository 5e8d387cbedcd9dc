-- pn_rare_keys: the keys that occur in at least two records, and in 1 to `budget` targets.
-- In:  keys(record, key, weight). The records from `first_target` onward are the targets.
-- Out: (record, key, weight, target_count), where `weight` is scaled by inverse frequency.
CREATE OR REPLACE TEMP MACRO pn_rare_keys(keys, first_target, budget) AS TABLE
WITH key_frequencies AS (
    SELECT key, count(*) FILTER (record >= first_target) AS target_count
    FROM query_table(keys) GROUP BY key HAVING count(*) > 1 AND target_count BETWEEN 1 AND budget
)
-- Integer weights make their sums independent of summation order.
SELECT record, key, (ln(1 + 1000 / target_count) * weight * 100)::INTEGER AS weight, target_count::INTEGER AS target_count
FROM query_table(keys) JOIN key_frequencies USING (key);

-- pn_record_candidates: for each query record, the k targets with the largest total weight of shared keys.
-- In:  rare_keys, from pn_rare_keys; query_records(record).
-- Out: (source, target)
--
-- A source probes its keys, rarest first, until they have yielded `budget` targets, so the total cost is linear.
CREATE OR REPLACE TEMP MACRO pn_record_candidates(rare_keys, query_records, first_target, budget, k) AS TABLE
WITH probes AS (
    SELECT record AS source, key, weight
    FROM query_table(rare_keys) SEMI JOIN query_table(query_records) USING (record)
    QUALIFY sum(target_count) OVER (PARTITION BY record ORDER BY target_count, key ROWS UNBOUNDED PRECEDING)
        - target_count < budget
),
pair_weights AS (
    SELECT source, record AS target, sum(probes.weight)::BIGINT AS weight
    FROM probes JOIN query_table(rare_keys) USING (key)
    WHERE record >= first_target AND record <> source
    GROUP BY ALL
)
-- With the target packed into the low 32 bits, one max() selects the top k and breaks ties deterministically.
SELECT source, (unnest(max((weight << 32) + target, k)) & 4294967295)::UINTEGER AS target
FROM pair_weights GROUP BY source;
