"""SQL macros generated from Python constants, so that the two cannot diverge."""

import json
from dataclasses import asdict

import polars as pl

from paronym.measures import choose_default_measure, parse_measure
from paronym.measures.characters.edit_distance import MAX_SEGMENT_KEY_EDITS
from paronym.normalization import Rules
from paronym.normalization.sql_macro import quote_sql_string
from paronym.options import OPTIONS
from paronym.pairs import TOLERANCE
lazy from paronym.duckdb_functions.registry import list_udfs

QUERY_AS_TABLE_MESSAGE = (
    "a pn_ function takes the name of a table, not a query. Name the query first, as in "
    "WITH subset AS (SELECT … FROM …) FROM pn_pairs('subset', 'name', …)"
)
NEEDS_PYTHON_MESSAGE = " needs Python, which this script lacks; use paronym sql or pn.connect()"

# The measures that sql/scores.sql implements.
_LEVENSHTEIN_VARIANTS = [f"levenshtein(norm={norm})" for norm in ("none", "max", "mean")]
STANDALONE_MEASURES = ["cosine", "tfidf", "jaccard", "qgram", *_LEVENSHTEIN_VARIANTS]


def format_macro(signature: str, body: str) -> str:
    return f"CREATE OR REPLACE TEMP MACRO {signature} AS {body};\n"


def build_defaults_macro() -> str:
    """Build `pn_get_default(option)`, which returns an option's default as unquoted JSON text."""
    defaults = {name: option.default for name, option in OPTIONS.items() if option.default is not None}
    defaults["measure"] = choose_default_measure(pl.Series(dtype=pl.String))
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in defaults.items()}
    literals = {name: quote_sql_string(text) for name, text in texts.items()}
    return format_macro("pn_get_default(option)", _format_case_expression("option", literals))


def build_query_error_macros() -> str:
    """Build the macros that reject a query in place of a table name, whether it is a string or a subquery.

    DuckDB rejects a subquery before any `error()` can run. It also rejects the reuse of a subquery's alias, and
    that error quotes the alias, so the alias is the message.
    """
    alias = f'"{QUERY_AS_TABLE_MESSAGE}"'
    message_macro = format_macro("pn_get_query_error()", quote_sql_string(QUERY_AS_TABLE_MESSAGE))
    return message_macro + format_macro("pn_reject_subquery(pn_table)", f"TABLE SELECT pn_table AS {alias}, {alias}")


def build_standalone_constants() -> str:
    """Build the constants that only the standalone script uses. A missing or infinite measure attribute is null."""
    macros = [
        format_macro("pn_tolerance()", repr(TOLERANCE)),
        format_macro("pn_max_segment_key_edits()", str(MAX_SEGMENT_KEY_EDITS)),
        format_macro("pn_raise_needs_python(feature)", f"error(feature || {quote_sql_string(NEEDS_PYTHON_MESSAGE)})"),
    ]
    for attribute in ("maximum", "ceiling", "q", "pad"):
        values = {text: getattr(parse_measure(text), attribute, None) for text in STANDALONE_MEASURES}
        literals = {text: json.dumps(value) for text, value in values.items() if value not in (None, float("inf"))}
        macros.append(format_macro(f"pn_get_{attribute}(measure)", _format_case_expression("measure", literals)))
    return "".join(macros)


def build_udf_stubs() -> str:
    """Build, for each Python UDF, a macro with the same return type that raises an error."""
    return "".join(
        format_macro(
            f"pn_python_{name}(a, b := NULL, c := NULL, d := NULL)",
            f"pn_raise_needs_python({quote_sql_string(udf.display_name)})::{udf.return_type}",
        )
        for name, udf in list_udfs().items()
    )


def build_rules_macro(rules_by_name: dict[str, Rules]) -> str:
    """Build the macro that maps a name to custom rules as JSON. Unlike a UDF, a macro is local to one connection."""
    fields = {name: asdict(rules) if isinstance(rules, Rules) else rules for name, rules in rules_by_name.items()}
    literals = {name: f"{quote_sql_string(json.dumps(rules))}::JSON" for name, rules in fields.items()}
    body = _format_case_expression("name", literals, "to_json(name)") if literals else "name"
    return format_macro("pn_resolve_rules(name)", body)


def _format_case_expression(subject: str, values: dict[str, str], default: str = "NULL") -> str:
    branches = "".join(f"\n    WHEN {quote_sql_string(key)} THEN {value}" for key, value in values.items())
    return f"CASE {subject}{branches}\n    ELSE {default}\nEND"
