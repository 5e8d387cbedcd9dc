"""Dissimilarity measures for state sequences, as defined in TraMineR."""

from paronym.measures.sequences.definitions import DHD, OM, Chi2, Euclid, Hamming, OMSpell, OMTransitions, SVRSpell
