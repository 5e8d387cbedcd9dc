"""Reports as self-contained HTML files, which need no server and no network."""

from paronym.pages.page import Page
from paronym.pages.reports.dashboard import dashboard
from paronym.pages.reports.review import review
from paronym.pages.sections.results import add_evaluation, add_limits, add_sequences
from paronym.pages.widgets.explorer import Explorer

__all__ = ["Explorer", "Page", "add_evaluation", "add_limits", "add_sequences", "dashboard", "review"]
