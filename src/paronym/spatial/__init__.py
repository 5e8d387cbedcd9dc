"""Tests of whether groups of rows are more spatially concentrated than random rows."""

from paronym.spatial.affix_detection import affixes
from paronym.spatial.group_coherence import coherence
