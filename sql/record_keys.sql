-- pn_record_keys: blocking keys that two records of one entity are likely to share, in any field.
-- In:  cells(record, block, value, weight, priority, by_grams), a row for each non-null field. `value` has the field's
--      keys, separated by spaces.
-- Out: (record, key, weight), where `weight` is the key's informativeness relative to a single gram.
--
-- A key is a word, a whole cell without its spaces, a 4-gram, or a pair of frequent words.
CREATE OR REPLACE TEMP MACRO pn_record_keys(cells) AS TABLE
WITH words AS MATERIALIZED (
    SELECT record, key, max(weight) AS weight, min(priority) AS priority
    FROM (
        SELECT record, weight, priority,
            hash(block, unnest(list_append(string_split(value, ' ')[:40], replace(value, ' ', '')))) AS key
        FROM query_table(cells)
    )
    GROUP BY record, key
),
grams AS (
    SELECT DISTINCT record, hash(block, unnest(pn_grams(replace(value[:120], ' ', ''), q := 4, pad := true)), 'gram') AS key
    FROM query_table(cells) WHERE by_grams
),
-- Each field's frequent words, rarest first. Unlike min_by, a window can spill to disk.
ranked_words AS (
    SELECT record, key, priority, row_number() OVER (PARTITION BY record, priority ORDER BY frequency, key) AS rank
    FROM words JOIN (SELECT key, count(*) AS frequency FROM words GROUP BY key HAVING frequency > 20) USING (key)
),
-- Five per record, taken from the fields in turn, so that an error in one field leaves pairs of the others.
frequent_words AS MATERIALIZED (
    SELECT record, key FROM ranked_words
    QUALIFY row_number() OVER (PARTITION BY record ORDER BY rank + 3 * (priority >= 100)::INTEGER, priority) <= 5
),
word_pairs AS (
    SELECT record, hash(a.key, b.key) AS key
    FROM frequent_words AS a JOIN frequent_words AS b USING (record)
    WHERE a.key < b.key
)
SELECT record, key, weight FROM words
UNION ALL SELECT *, 2::UTINYINT FROM word_pairs
UNION ALL SELECT *, 1::UTINYINT FROM grams;
