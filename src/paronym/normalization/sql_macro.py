"""Compile normalization rules to a DuckDB macro."""

from functools import reduce

from paronym.normalization.expression import build_pipeline
from paronym.normalization.rules import PRESET_NAMES, Rules
from paronym.normalization.steps import ACCENTED_SCRIPTS, Expand, Replace, Step, Translate


def build_normalize_macro(custom_rules: dict[str, Rules] | None = None) -> str:
    """Return the statement that defines `pn_normalize(value, rules := 'fold')`."""
    rules_by_name: dict[str, str | Rules] = {**{name: name for name in PRESET_NAMES}, **(custom_rules or {})}
    expressions = {quote_sql_string(name): _build_sql_expression(rules) for name, rules in rules_by_name.items()}
    branches = "".join(f"    WHEN {name} THEN {expression}\n" for name, expression in expressions.items())
    hint = quote_sql_string("; choose from " + ", ".join(rules_by_name))
    return (
        "-- pn_normalize: returns the normalized form of a name. Generated from paronym's rules.\n"
        "CREATE OR REPLACE TEMP MACRO pn_normalize(value, rules := 'fold') AS CASE rules\n"
        f"{branches}    ELSE error('unknown normalize rules ' || rules || {hint})\nEND;\n"
    )


def quote_sql_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _build_sql_expression(rules: str | Rules) -> str:
    pipeline, text = build_pipeline(rules), "value::VARCHAR"
    non_ascii = reduce(_apply_step, pipeline.non_ascii_steps, text)
    return reduce(_apply_step, pipeline.common_steps, f"if(strlen({text}) = length({text}), {text}, {non_ascii})")


def _apply_step(text: str, step: Step) -> str:
    match step:
        case Replace(pattern, replacement):
            return f"regexp_replace({text}, {quote_sql_string(pattern)}, {quote_sql_string(replacement)}, 'g')"
        case Translate(old, new):  # translate is slow, so it runs only on matching names.
            has_match = f"regexp_matches({text}, {quote_sql_string(f'[{old}]')})"
            return f"if({has_match}, translate({text}, {quote_sql_string(old)}, {quote_sql_string(new)}), {text})"
        case "compose":
            return f"nfc_normalize({text})"
        case "unaccent":  # strip_accents would also turn Й into И, so it runs only on ACCENTED_SCRIPTS.
            runs = rf"'[{ACCENTED_SCRIPTS}][{ACCENTED_SCRIPTS}\p{{M}}]*|[^{ACCENTED_SCRIPTS}]+'"
            unaccented = f"if(regexp_matches(run, '^[{ACCENTED_SCRIPTS}]'), strip_accents(run), run)"
            run_list = f"[{unaccented} FOR run IN regexp_extract_all({text}, {runs})]"
            return f"coalesce(list_aggr({run_list}, 'string_agg', ''), if(value IS NOT NULL, '', NULL))"
        case "upper":
            return f"upper({text})"
        case Expand(expansions):
            for letter, expansion in expansions:
                text = f"replace({text}, '{letter}', '{expansion}')"
            return text
        case "trim":
            return f"trim({text}, ' ')"
        case "transliterate":
            return f"pn_python_transliterate({text})"
