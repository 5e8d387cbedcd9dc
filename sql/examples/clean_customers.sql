-- One row for each customer, however often and in whatever spelling they were entered. Needs Python.
CREATE OR REPLACE TEMP TABLE customers AS FROM (VALUES
    (1, 'Margaret Okafor', '12 Mill Lane', 'Leeds', DATE '1961-03-04'),
    (2, 'Tom Reilly', '8 Quay Street', 'Hull', DATE '1987-11-23'),
    (3, 'OKAFOR, Margaret', '12 Mill Lane', 'Leeds', DATE '1961-03-04'),
    (4, 'Wei Zhang', '301 Park Road', 'York', DATE '1975-06-30'),
    (5, 'Tom Reily', '8 Quay Street', NULL, DATE '1987-11-23'),
    (6, 'Margret Okafor', '12 Mill Ln', 'Leeds', DATE '1961-03-04')
) AS t(id, name, street, city, born);

CREATE OR REPLACE TEMP TABLE clean_customers AS
SELECT * EXCLUDE (cluster, probability, cluster_size, is_canonical), list_sort(list(id) OVER (PARTITION BY cluster)) AS old_ids
FROM pn_dedupe_rows('customers', ['name', 'street', 'city', 'born'])
QUALIFY is_canonical;

SELECT old_ids, city FROM clean_customers ORDER BY old_ids;
