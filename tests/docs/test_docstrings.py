"""Public docstrings document every parameter and return value, and their examples pass as doctests."""

import doctest
import inspect
import re
from functools import cached_property

import pytest
from public import CALLABLES, MEASURES, METHODS, NAMES, is_defined_in_paronym
from samples import ROOT

import paronym as pn

PUBLIC_OBJECTS = NAMES | METHODS
TOP_LEVEL_CALLABLES = [name for name in pn.__all__ if name in CALLABLES]
NAMES_WITH_EXAMPLES = [name for name, public_object in PUBLIC_OBJECTS.items() if ">>>" in (public_object.__doc__ or "")]


def parse_sections(public_object):
    """Return the sections of a numpydoc docstring, by heading."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(public_object) or "", flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def parse_documented_names(section):
    """Return the names in a numpydoc `section` that have a description."""
    entries = re.findall(r"^([\w*][\w*, ]*?)(?: : .*)?\n {4}\S", section, re.MULTILINE)
    return {name.lstrip("*") for entry in entries for name in entry.split(", ")}


@pytest.mark.parametrize("name", CALLABLES)
def test_docstring_documents_parameters_and_return_value(name):
    public_object = CALLABLES[name]
    signature, sections = inspect.signature(public_object), parse_sections(public_object)
    assert parse_documented_names(sections.get("Parameters", "")) == set(signature.parameters) - {"self"}
    if not inspect.isclass(public_object) and signature.return_annotation is not None:
        assert re.match(r"\S.*\n {4}\S", sections.get("Returns") or sections.get("Yields") or ""), (
            f"{name} has no Returns or Yields entry"
        )


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_docstring_is_expanded_and_self_contained(name):
    docstring = inspect.getdoc(PUBLIC_OBJECTS[name])
    assert docstring and "{shared}" not in docstring
    assert not re.search(r"docs/|\.md\b", docstring), "the docstring refers to docs/, which the wheel does not include"


@pytest.mark.parametrize("name", [name for name, cls in NAMES.items() if inspect.isclass(cls) and cls not in MEASURES])
def test_every_property_is_documented(name):
    documented_attributes = parse_documented_names(parse_sections(NAMES[name]).get("Attributes", ""))
    getters = {
        attribute: member.fget if isinstance(member, property) else member.func
        for attribute, member in inspect.getmembers(NAMES[name])
        if isinstance(member, property | cached_property) and not attribute.startswith("_")
    }
    without_docstring = {
        attribute for attribute, getter in getters.items() if is_defined_in_paronym(getter) and not getter.__doc__
    }
    assert without_docstring <= documented_attributes


@pytest.mark.parametrize("name", TOP_LEVEL_CALLABLES)
def test_top_level_callable_has_example(name):
    assert ">>>" in parse_sections(CALLABLES[name]).get("Examples", "")


@pytest.mark.parametrize("name", NAMES_WITH_EXAMPLES)
def test_docstring_examples_pass(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC_OBJECTS[name]), {}, name, None, None)
    assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed


def test_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    headings = set(re.findall(r"^#+ `(?:pn\.)?([\w.]+)`$", reference, re.MULTILINE))
    assert set(PUBLIC_OBJECTS) - headings == set()
    assert "**Type:**" not in reference  # Sphinx parses the text before a colon in a property's summary as its type.
    assert "_request`" not in reference  # scikit-learn's generated set_*_request methods.
