-- The names that have the most neighbors. Needs the directory that this command writes:
--     paronym edges communes.parquet --on name --measure levenshtein --max-distance 1 --out edges
SELECT name, count(*) AS neighbours
FROM (SELECT unnest([a, b]) AS name FROM pn_read_edges('edges'))
GROUP BY name ORDER BY neighbours DESC, name LIMIT 3;
