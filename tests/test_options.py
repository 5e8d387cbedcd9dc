"""Python, SQL and the command line have the same options, with the defaults that `paronym.options` declares."""

import inspect
import re
from annotationlib import Format
from typing import get_args

import click
import duckdb
import pytest
from public import CALLABLES

import paronym as pn
from paronym import cli, options
from paronym.cli.options import READ_OPTION_HELP
from paronym.duckdb_functions import build_standalone_script, generated_sql
from paronym.duckdb_functions.connection import FUNCTION_FILES
from paronym.joins.similarity_join import DEFAULT_RULES
from paronym.nodes import Comparison
from paronym.options import OPTIONS
from paronym.runtime import resources
from paronym.search import Execution, Neighborhood
from paronym.search.routes import ROUTES

REQUIRED = inspect.Parameter.empty

# (function, parameter) -> a default that deliberately differs from the declared one.
DEFAULT_OVERRIDES = {
    ("dedupe", "numbers"): "match",  # FUND II is not a misspelling of FUND III.
    ("limits", "numbers"): None,  # As dedupe for one table, and as join for two.
    ("KNN", "measure"): "auto",
    # Coordinates are optional here.
    **{(function_name, axis): None for function_name in ("dashboard", "pages.Explorer") for axis in ("lat", "lon")},
}
# These functions accept only sequences, so `on` defaults to the output column of `pn.sequences.align`.
SEQUENCE_FUNCTION_PATTERN = re.compile(r"sequences\.|charts\.(?!affix_map|lookalike_map)")

# The Python functions that each command and each macro calls.
CLUSTERING_FUNCTIONS = [pn.edges, pn.kmedoids, pn.dbscan, pn.linkage]
COMMANDS = {
    "edges": [pn.edges],
    "join": [pn.join],
    "match": [pn.match],
    "dedupe": [pn.dedupe],
    "infer-types": [pn.infer_types],
    "limits": [pn.limits],
    "cluster": CLUSTERING_FUNCTIONS,
    "representatives": [pn.representatives, pn.all_pairs],
    "discrepancy": [pn.discrepancy, pn.all_pairs],
    "predict": [pn.KNN, pn.KNN.fit, pn.KNN.top],
    "group-shares": [pn.KNN, pn.KNN.fit, pn.KNN.group_shares],
    "sequences": [pn.sequences.align, pn.sequences.from_spells, pn.sequences.from_wide],
    "dashboard": [pn.dashboard],
    "review": [pn.review],
}
MACROS = {
    "pn_distance": [pn.distance],
    "pn_pairs": [pn.edges],
    "pn_join": [pn.join],
    "pn_dedupe": [pn.dedupe],
    "pn_clusters": CLUSTERING_FUNCTIONS,
    "pn_predict": [pn.KNN, pn.KNN.fit, pn.KNN.top],
    "pn_predict_rows": [pn.KNN, pn.KNN.fit, pn.KNN.top],
    "pn_group_shares": [pn.KNN, pn.KNN.fit, pn.KNN.group_shares],
    "pn_join_rows": [pn.join],
    "pn_match": [pn.match],
    "pn_discrepancy": [pn.discrepancy, pn.all_pairs],
    "pn_representatives": [pn.representatives, pn.edges],
    "pn_dedupe_rows": [pn.dedupe],
    "pn_infer_types": [pn.infer_types],
}
CLI_ONLY_OPTIONS = {"quiet", "lists", "out", "scheduler", "estimate", "training_on", "label", "n", "save", "covariate"}
CLI_ONLY_OPTIONS_BY_COMMAND = {  # Python takes the column itself, and has a method for the probabilities.
    "predict": {"on", "area", "probabilities"},
    "group-shares": {"on"},
    "representatives": {"by"},
}
PYTHON_ONLY_OPTIONS_BY_COMMAND = {
    **{command: {"executor"} for command in ("edges", "match", "dedupe", "review")},  # --scheduler replaces it.
    "predict": {"approximate"},
    "group-shares": {"approximate"},
    "sequences": {"memory_limit"},
    "discrepancy": {"labels", "memory_limit"},  # --covariate and --by name the labels.
    "representatives": {"labels", "memory_limit"},
}


def get_defaults(*functions):
    """Map each parameter of `functions` to its default. The first function with that parameter takes precedence."""
    defaults = {}
    for function in reversed(functions):
        # An annotation may name a type that is imported only for type checking.
        signature = inspect.signature(function, annotation_format=Format.STRING)
        defaults |= {name: parameter.default for name, parameter in signature.parameters.items()}
    return {name: "fold" if default is DEFAULT_RULES else default for name, default in defaults.items()}


def get_declared_default(function_name, name):
    if name == "on" and SEQUENCE_FUNCTION_PATTERN.match(function_name):
        return "sequence"
    return DEFAULT_OVERRIDES.get((function_name, name), OPTIONS[name].default)


SHARED_DEFAULTS = {
    (function_name, name): default
    for function_name, function in CALLABLES.items()
    for name, default in get_defaults(function).items()
    if name in OPTIONS and default is not REQUIRED
}


@pytest.mark.parametrize(("function_name", "name"), SHARED_DEFAULTS)
def test_python_default_matches_declared_default(function_name, name):
    assert SHARED_DEFAULTS[function_name, name] == get_declared_default(function_name, name)


def test_every_declared_option_and_override_is_used():
    assert set(OPTIONS) <= {name for _, name in SHARED_DEFAULTS}
    assert set(DEFAULT_OVERRIDES) <= set(SHARED_DEFAULTS)


def test_internal_settings_match_declared_names_and_defaults():
    fields = get_defaults(Comparison, Neighborhood, Execution)
    assert fields.pop("k") is None  # The meaning of k differs between functions, so OPTIONS omits it.
    assert fields == {name: OPTIONS[name].default for name in fields}
    assert set(fields) <= set(get_defaults(pn.edges))


def test_route_choices_match_registered_routes():
    """The planner resolves "auto", and `approximate` selects MinHash."""
    assert set(get_args(options.Route)) - {"auto"} == set(ROUTES) - {"minhash"}


def parse_macros(script):
    """Map each of `MACROS` in `script` to (parameter defaults, body). The last definition takes precedence."""
    definitions, connection = {}, duckdb.connect().execute(generated_sql.build_defaults_macro())
    for name, signature, body in re.findall(r"MACRO (\w+)\((.*?)\) AS\b(.*?);\n", script, re.DOTALL):
        if name in MACROS:
            # An optional table or column has the prefix pn_, and is passed by position.
            expressions = dict(re.findall(r"\b(?!pn_)(\w+) := ([^,\n]+)", signature))
            definitions[name] = (
                dict(
                    zip(
                        expressions,
                        connection.sql(f"SELECT {', '.join(expressions.values())}").fetchall()[0],
                        strict=True,
                    )
                ),
                body,
            )
    return definitions


FIT_PARAMETERS = ("k", "measure", "normalize", "weights", "candidates", "prior", "seed", "sample_weight", "population")
UDF_MACROS = parse_macros(resources.read_sql_scripts(*FUNCTION_FILES))


@pytest.mark.parametrize("macro", MACROS)
def test_macro_forwards_each_option_under_its_python_name(macro):
    sql_defaults, body = UDF_MACROS[macro]
    python_defaults = get_defaults(*MACROS[macro])
    assert set(sql_defaults) <= set(python_defaults)
    forwarded = re.findall(r"""'(\w+)', (?:\w+\(|")?\1\b""", body)
    if fit_call := re.search(r"pn_fitting\(pn_training_column, pn_label, (.*?)\)", body):
        forwarded += [
            name for name, expected in zip(fit_call[1].split(", "), FIT_PARAMETERS, strict=True) if name == expected
        ]
    assert set(forwarded) == set(sql_defaults) - {"fit", "labels"}
    # NULL selects the Python default. `n` differs: SQL returns only the top label, and KNN.top returns several.
    non_null_defaults = {name: default for name, default in sql_defaults.items() if default is not None and name != "n"}
    assert non_null_defaults == {name: python_defaults[name] for name in non_null_defaults}


@pytest.mark.parametrize("macro", ["pn_join_rows", "pn_match", "pn_dedupe_rows", "pn_infer_types"])
def test_row_macro_has_every_option_of_its_python_function(macro):
    positional = {"table", "left", "right", "on", "left_on", "right_on"}
    assert set(get_defaults(*MACROS[macro])) - positional - {"suffix", "executor"} == set(UDF_MACROS[macro][0])


@pytest.mark.parametrize("macro", ["pn_pairs", "pn_join", "pn_join_rows"])
def test_standalone_macro_matches_python_names_and_defaults(macro):
    sql_defaults, _ = parse_macros(build_standalone_script())[macro]
    python_defaults = get_defaults(*MACROS[macro]) | {"measure": str(pn.edges({"name": ["A"]}, k=1).measure)}
    assert list(sql_defaults) == list(UDF_MACROS[macro][0])
    non_null_defaults = {name: default for name, default in sql_defaults.items() if default is not None}
    assert non_null_defaults == {name: python_defaults[name] for name in non_null_defaults} != {}


def get_command_options(command):
    """Return the options of `command` by name, excluding the file-reading options."""
    click_options = [option for option in cli.paronym.commands[command].params if isinstance(option, click.Option)]
    return {option.name: option for option in click_options if not option.name.endswith(tuple(READ_OPTION_HELP))}


@pytest.mark.parametrize("command", COMMANDS)
def test_command_has_options_of_its_python_functions(command):
    cli_names, python_names = set(get_command_options(command)), set(get_defaults(*COMMANDS[command]))
    assert cli_names - python_names - CLI_ONLY_OPTIONS == CLI_ONLY_OPTIONS_BY_COMMAND.get(command, set())
    if command != "cluster":  # It accepts a subset of the parameters of `pn.edges`.
        assert (python_names & set(OPTIONS)) - cli_names == PYTHON_ONLY_OPTIONS_BY_COMMAND.get(command, set())


@pytest.mark.parametrize("command", COMMANDS)
def test_command_defers_to_python_defaults_and_documents_them(command):
    python_defaults = get_defaults(*COMMANDS[command])
    parsed = cli.paronym.commands[command].make_context(command, [], resilient_parsing=True).params
    for name, option in get_command_options(command).items():
        if name in OPTIONS and name in python_defaults:
            assert parsed[name] in (None, ()), name
            if python_defaults[name] not in (None, (), REQUIRED) and not option.is_flag:
                assert f"By default, {python_defaults[name]}" in option.help
            if OPTIONS[name].choices:
                assert option.metavar == "|".join(OPTIONS[name].choices)
