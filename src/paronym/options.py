"""The parameters that several functions share, each declared once with its default, choices and description.

`help()` and `--help` take their text from here. A test checks the Python, SQL and command-line signatures against it.
"""

import inspect
import re
import textwrap
from annotationlib import Format
from collections.abc import Callable
from typing import Literal, NamedTuple, get_args

from paronym.errors import check_choice

Ties = Literal["all", "first"]
Numbers = Literal["ignore", "match"]
Route = Literal["auto", "index", "sql", "scan", "exhaustive"]
How = Literal["inner", "left", "semi", "anti"]
MemoryLimit = int | str | None


class Option(NamedTuple):
    default: object
    type_name: str
    description: str
    choices: tuple[str, ...] = ()


def _make_choice_option(default: str, literal: object, description: str) -> Option:
    choices = get_args(literal)
    return Option(default, " or ".join(f'"{choice}"' for choice in choices), description, choices)


OPTIONS = {
    "on": Option(None, "str or list of str", "The column to compare. Several columns are concatenated with spaces."),
    "left_on": Option(None, "str or list of str", "The left table's columns, if the two tables name them differently."),
    "right_on": Option(None, "str or list of str", "The right table's columns, if it names them differently."),
    "measure": Option(
        None,
        "str or Measure",
        'The distance measure, such as "levenshtein", "toponym" or "0.7*jaro_winkler + 0.3*cosine(q=2)". By default '
        '"tfidf(q=3, pad=true)" for text and "lcs(norm=max)" for sequences.',
    ),
    "normalize": Option(
        "fold",
        "str or Rules",
        'The normalization applied before comparison: "fold" (case, accents and punctuation), "none", '
        '"fr_places", "companies", "people", "surnames", "codes" or "latin".',
    ),
    "max_distance": Option(None, "float", "The maximum distance of a pair, inclusive. Equal values have distance 0."),
    "ties": _make_choice_option("all", Ties, "Whether to keep all ties with the kth nearest neighbor, or at most k."),
    "by": Option(None, "str, expression or list of them", "Compare only rows that are equal in these columns."),
    "weight": Option(None, "str", "The column of row weights. By default, each row has weight 1."),
    "numbers": _make_choice_option(
        "ignore",
        Numbers,
        '"match" excludes pairs whose numbers or qualifiers conflict, such as FUND II and FUND III, or 14A and 14B.',
    ),
    "how": _make_choice_option(
        "inner",
        How,
        'The join type: the matches ("inner"), the matches and the unmatched left rows ("left"), or only the '
        'matched ("semi") or unmatched ("anti") left rows.',
    ),
    "mutual": Option(False, "bool", "Keep a match only if no left row is nearer to its right row."),
    "one_to_one": Option(False, "bool", "Use each row in at most one match, selecting the optimal assignment."),
    "suffix": Option("_right", "str", "Appended to a right column name that also occurs in the left table."),
    "types": Option(
        None,
        "dict",
        'The types of some compared columns, such as {"tel": "phone"}. `pn.infer_types` shows the inferred ones.',
    ),
    "null_values": Option(
        (), "list of str", 'Cells that stand for a missing value, beside those that are detected, such as "unknown".'
    ),
    "must_agree": Option(
        (), "str or list of str", "Columns in which two different non-null values never match or share a cluster."
    ),
    "min_probability": Option(0.5, "float", "The minimum match probability of a pair of rows, from 0 to 1."),
    "model": Option(None, "MatchModel", "A fitted model. By default, the weights are estimated from the input rows."),
    "labels": Option(
        None,
        "table",
        "Manually labeled pairs, as from `pn.review`: the zero-based row indices `a` and `b`, and the boolean `same`. "
        "The labels override the model for those pairs, and are used to estimate its weights.",
    ),
    "route": _make_choice_option("auto", Route, "The candidate generation method. Every route returns the same pairs."),
    "approximate": Option(False, "bool", "Search with MinHash, which supports only jaccard and can miss pairs."),
    "seed": Option(0, "int", "The random seed. The same call with the same seed returns the same result."),
    "memory_limit": Option(
        None, "str or int", 'A size such as "2GB". Exceeding it is an error. By default, half the system memory.'
    ),
    "executor": Option(None, "Executor or Dask client", "Runs the tasks. By default, one thread per core."),
    "overwrite": Option(False, "bool", "Replace stored edges that were built from another input or other settings."),
    "lat": Option("lat", "str", "The column of latitudes, in degrees."),
    "lon": Option("lon", "str", "The column of longitudes, in degrees."),
    "outline": Option(None, "GeoJSON or path", "Polygons to draw under a map, in degrees of longitude and latitude."),
}


def check_option(name: str, value: object) -> None:
    check_choice(name, value, OPTIONS[name].choices)


def add_option_docs[F: Callable[..., object]](function: F) -> F:
    """Replace `{shared}` in the docstring with the shared options that `function` takes and does not describe."""
    docstring = inspect.cleandoc(function.__doc__ or "")
    described = {
        name for names in re.findall(r"^(\w[\w, ]*) : ", docstring, re.MULTILINE) for name in names.split(", ")
    }
    # Evaluating the annotations would resolve the lazy imports that they name.
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
    undescribed = [name for name in parameters if name in OPTIONS and name not in described]
    function.__doc__ = docstring.replace("{shared}", "\n".join(map(_format_option_doc, undescribed)))
    return function


def make_docstring_decorator[F: Callable[..., object]](marker: str, text: str) -> Callable[[F], F]:
    """Return a decorator that replaces `marker` in a docstring with `text`."""

    def replace_marker(function: F) -> F:
        function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace(marker, text)
        return function

    return replace_marker


def _format_option_doc(name: str) -> str:
    option = OPTIONS[name]
    return f"{name} : {option.type_name}\n" + textwrap.indent(textwrap.fill(option.description, 100), "    ")
