"""Scoring of records that a name or title identifies: products, papers, companies, places.

EM cannot learn from one dominant column, so a pretrained network scores the title. The other fields get match weights
from the table, and those are inputs of the network too.
"""
