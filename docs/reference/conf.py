"""Sphinx configuration that generates docs/reference.md from the docstrings. Run `make reference`."""

import textwrap

from docutils import nodes
from sphinx import addnodes
from sphinx_markdown_builder.translator import MarkdownTranslator

project = "paronym"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_markdown_builder"]
default_role = "literal"  # `name` is code, as in Markdown.
smartquotes = False
markdown_flavor = "github"
autodoc_typehints = "none"  # The docstrings describe the types.
autodoc_member_order = "groupwise"
napoleon_use_ivar = True
napoleon_use_param = False
napoleon_use_rtype = False

UNEXPORTED_CLASSES = ("Estimate", "Evaluation")  # Return types that `pn` does not export.


class Translator(MarkdownTranslator):
    """Write each name as a short heading, to fit GitHub's outline, with the signature below it."""

    def visit_desc_signature(self, signature):
        is_member = bool(signature["class"])
        name = signature["fullname"]
        if not is_member and name not in UNEXPORTED_CLASSES:
            name = f"{signature['module']}.{name}".replace("paronym", "pn", 1)
        self.add(f"{'####' if is_member else '###'} `{name}`", prefix_eol=2, suffix_eol=2)
        for parameters in signature.findall(addnodes.desc_parameterlist):
            if parameters.children:
                self.add(f"```python\n{wrap_signature(name + parameters.astext())}\n```", prefix_eol=2, suffix_eol=2)
        raise nodes.SkipNode

    def visit_rubric(self, rubric):
        self.add(f"**{rubric.astext()}**", prefix_eol=2, suffix_eol=2)
        raise nodes.SkipNode


def wrap_signature(signature):
    return textwrap.fill(signature, 100, subsequent_indent="    ", break_on_hyphens=False)


def remove_cross_references(app, doctree):
    """Replace type links with their text, since GitHub does not generate the anchors that Sphinx targets."""
    for link in list(doctree.findall(addnodes.pending_xref)):
        link.replace_self(link.children)


def setup(app):
    app.connect("doctree-read", remove_cross_references)
    app.set_translator("markdown", Translator)
