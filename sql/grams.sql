-- pn_grams: the list of a value's q-grams, including repeats. A value shorter than q is a single gram.
-- `pad` adds a space at each end, and q := 'word' splits into words.
CREATE OR REPLACE TEMP MACRO pn_slice_text(text, size) AS
    [substr(text, pn_start, size) FOR pn_start IN range(1, greatest(length(text) - size + 1, 1) + 1)];

CREATE OR REPLACE TEMP MACRO pn_grams(value, q := 3, pad := false) AS CASE
    WHEN value IS NULL THEN NULL
    WHEN q::VARCHAR <> 'word' THEN pn_slice_text(if(pad, ' ' || value || ' ', value), try_cast(q AS INTEGER))
    WHEN trim(value, ' ') = '' THEN [value]
    ELSE regexp_extract_all(value, '[^ ]+')
END;
