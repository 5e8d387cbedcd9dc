"""Distance measures: their definitions, scorers and indexes. docs/code.md shows how to add one."""

from paronym.measures.base import Measure, Scorer, TextScorer
from paronym.measures.blend import Blend
from paronym.measures.columns import Columns
from paronym.measures.parser import choose_default_measure, parse_measure
from paronym.measures.sequences import OM, Hamming, OMSpell, OMTransitions
from paronym.measures.texts import Texts
