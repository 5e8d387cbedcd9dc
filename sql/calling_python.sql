-- The calling convention of the table functions. DuckDB has no Python table functions, so a macro passes a whole table
-- to a vectorized UDF as one list, and receives positions in that list. Values thus keep their type and spelling.
-- Options are passed as JSON, where null selects the Python default.

-- These macros pack a table into one row of lists. Only `payload` goes to Python, and DuckDB prunes unused lists.
-- OFFSET 0 streams the rows sequentially, which preserves their order at a tenth of the cost of ORDER BY.
CREATE OR REPLACE TEMP MACRO pn_pack_rows(pn_table, pn_columns) AS TABLE
SELECT list(pn_row) AS rows, {'name': pn_table::VARCHAR, 'cells': list(pn_cells)} AS payload
FROM (SELECT pn_row, struct_pack(*COLUMNS(pn_columns || ['pn_none'])) AS pn_cells FROM pn_scan_table(pn_table) OFFSET 0);

CREATE OR REPLACE TEMP MACRO pn_pack_values(pn_table, pn_on, pn_passthrough_columns, pn_extra_columns := []) AS TABLE
SELECT list(pn_row) AS rows, list(pn_value) AS values, list(pn_passthrough) AS passthrough,
    {'name': pn_table::VARCHAR, 'cells': list(pn_cells)} AS payload
FROM (FROM pn_read_values(pn_table, pn_on, pn_passthrough_columns, pn_extra_columns) OFFSET 0);

-- Returns the options as text. Also installs the SIGINT handler and checks the row order setting.
CREATE OR REPLACE TEMP MACRO pn_serialize_options(options, depends_on_order := true) AS
    if(pn_python_install_sigint_handler(true) AND pn_check_row_order(depends_on_order), options::VARCHAR, NULL);
