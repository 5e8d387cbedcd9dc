-- The most frequent trigrams of normalized names. Needs a table `communes`.
SELECT gram, count(*) AS names
FROM (SELECT unnest(pn_grams(pn_normalize(name, rules := 'fr_places'), q := 3)) AS gram FROM communes)
GROUP BY gram ORDER BY names DESC, gram LIMIT 3;
