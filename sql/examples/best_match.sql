-- The commune that each typed name most likely means. Needs a table `communes`.
CREATE OR REPLACE TEMP TABLE typed AS FROM (VALUES ('Marseile'), ('aix en provance'), ('Strasburg')) AS t(name);

SELECT a AS typed, b AS commune, round(distance, 2) AS distance
FROM pn_join('typed', 'name', 'communes', 'name', measure := 'levenshtein', max_distance := 2, k := 1)
ORDER BY ALL;
