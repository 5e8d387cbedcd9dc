-- pn_gram_keys: blocking keys such that two values within `radius` under a q-gram measure share one.
-- In:  as for pn_compute_gram_weights.
-- Out: (node, block, is_source, is_target, key)
--
-- Prefix filter (Bayardo et al., AllPairs). With grams ordered rarest first, a pair's overlap is at most the mass
-- from its first shared gram onward, so a gram is a key only if its suffix mass reaches the required overlap.
CREATE OR REPLACE TEMP MACRO pn_gram_keys(nodes, family, q, pad, radius) AS TABLE
WITH ranked AS (
    SELECT
        *,
        sum(mass) OVER (PARTITION BY node) AS total_mass,
        sum(mass) OVER (PARTITION BY node ORDER BY frequency DESC, gram DESC ROWS UNBOUNDED PRECEDING) AS suffix_mass
    FROM pn_compute_gram_weights(nodes, family, q, pad)
)
SELECT node, block, is_source, is_target, hash(gram) AS key
FROM ranked
WHERE suffix_mass + 1e-9 >= CASE family
    WHEN 'qgram' THEN total_mass - radius
    WHEN 'jaccard' THEN total_mass * (1 - radius)
    ELSE total_mass * greatest(1 - radius, 0) ** 2
END
UNION ALL
-- Values that can be within `radius` without sharing a gram all get the key 0.
SELECT DISTINCT node, block, is_source, is_target, 0::UBIGINT FROM ranked
WHERE radius >= if(family = 'qgram', total_mass, 1);

-- pn_every_gram: the keys for a radius just below 1, where any shared gram makes a candidate.
CREATE OR REPLACE TEMP MACRO pn_every_gram(nodes, q, pad) AS TABLE
SELECT node, block, is_source, is_target, hash(gram) AS key
FROM (SELECT *, unnest(list_distinct(pn_grams(value, q := q, pad := pad))) AS gram FROM query_table(nodes));
