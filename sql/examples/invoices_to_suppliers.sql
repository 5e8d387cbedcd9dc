-- Each invoice's supplier: the nearest name within its postcode. An invoice that has none is kept.
CREATE OR REPLACE TEMP TABLE suppliers AS FROM (VALUES
    ('S1', 'Acme Tools Ltd', 'LS1 4AP'), ('S2', 'Acme Tools Ltd', 'HU1 2AA'), ('S3', 'Northern Paper Co', 'LS1 4AP')
) AS t(code, name, postcode);
CREATE OR REPLACE TEMP TABLE invoices AS FROM (VALUES
    (101, 'ACME TOOLS', 'HU1 2AA'), (102, 'Acme Tols Limited', 'LS1 4AP'), (103, 'ACME TOOLS', 'HU1 2AA'),
    (104, 'Northern Paper', 'YO1 7HH')
) AS t(number, payee, postcode);

SELECT a.number, b.code, distance
FROM pn_join_rows('invoices', 'payee', 'suppliers', 'name', by := 'postcode',
    normalize := 'companies', measure := 'levenshtein', max_distance := 2, k := 1, ties := 'first', how := 'left');
