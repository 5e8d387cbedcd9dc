-- The scalar functions that need Python.
CREATE OR REPLACE TEMP MACRO pn_phonetic(value, key := 'soundex') AS pn_python_phonetic(value::VARCHAR, key);

-- The normalized name, or null if that is empty. The UDFs are faster than pn_normalize.
CREATE OR REPLACE TEMP MACRO pn_apply_rules(name, rules) AS CASE coalesce(rules::VARCHAR, pn_get_default('normalize'))
    WHEN 'fold' THEN pn_python_fold(name::VARCHAR)
    WHEN 'none' THEN nullif(nfc_normalize(name::VARCHAR), '')
    ELSE pn_python_normalize(name::VARCHAR, json_object('normalize', rules)::VARCHAR)
END;

-- DuckDB's cost is proportional to the product of the lengths, so rapidfuzz is faster on long texts.
CREATE OR REPLACE TEMP MACRO pn_are_short_texts(a, b) AS
    typeof(a) = 'VARCHAR' AND typeof(b) = 'VARCHAR' AND (strlen(a::VARCHAR) * strlen(b::VARCHAR) > 100_000) IS NOT TRUE;

-- The prefix bonus applies only above a Jaro similarity of 0.7. DuckDB adds it to an exact 0.7 that its sum rounds up.
-- The list binds each argument once: a macro would evaluate it at every use.
CREATE OR REPLACE TEMP MACRO pn_compute_jaro_winkler(a, b) AS [
    if(jaro_similarity(pn_texts.x, pn_texts.y) > 0.7 + 1e-14,
        jaro_winkler_similarity(pn_texts.x, pn_texts.y), jaro_similarity(pn_texts.x, pn_texts.y))
    FOR pn_texts IN [{'x': a, 'y': b}]
][1];

-- Rounding keeps a pair at exactly 0.2 within `<= 0.2`, as the tolerance does in Python.
CREATE OR REPLACE TEMP MACRO pn_distance(a, b, measure := NULL, normalize := NULL, fit := NULL) AS CASE
    WHEN measure = 'levenshtein' AND pn_are_short_texts(a, b)
        THEN levenshtein(pn_apply_rules(a, pn_resolve_rules(normalize)), pn_apply_rules(b, pn_resolve_rules(normalize)))
    WHEN measure = 'jaro' AND pn_are_short_texts(a, b)
        THEN round(1 - jaro_similarity(
            pn_apply_rules(a, pn_resolve_rules(normalize)), pn_apply_rules(b, pn_resolve_rules(normalize))
        ), 14)
    WHEN measure = 'jaro_winkler' AND pn_are_short_texts(a, b)
        THEN round(1 - pn_compute_jaro_winkler(
            pn_apply_rules(a, pn_resolve_rules(normalize)), pn_apply_rules(b, pn_resolve_rules(normalize))
        ), 14)
    ELSE pn_python_distance(a, b, json_object('measure', measure, 'normalize', pn_resolve_rules(normalize))::VARCHAR,
        pn_python_cache_fit(fit))
END;
