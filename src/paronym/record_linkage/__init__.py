"""Unsupervised probabilistic record linkage.

columns → types → fields → records → blocking → comparison vectors → scorer → probabilities → clustering
"""

lazy from paronym.record_linkage.model import MatchModel
