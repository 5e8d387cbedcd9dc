"""Name normalization rules, defined once as data and executed by Polars or DuckDB."""

from paronym.normalization.expression import build_pipeline, legal_form, normalize
from paronym.normalization.phonetics import phonetic
from paronym.normalization.rules import PRESET_NAMES, LegacyCompanies, LegacyRules, Normalization, Rules
