-- The communes whose names are one edit apart within a department. Needs a table `communes`.
SELECT dept_name, least(a, b) AS name, greatest(a, b) AS variant
FROM pn_pairs('communes', 'name', measure := 'levenshtein', max_distance := 1, by := 'dept_name')
ORDER BY ALL;
