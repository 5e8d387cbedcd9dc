"""The n-gram hashes that saved models store."""

import naive
import numpy as np
import polars as pl
from samples import generate_names

from paronym.knn import ngram_hashing
from paronym.measures import Texts


def test_hash_ngrams_matches_reference_across_batches(monkeypatch):
    monkeypatch.setattr(ngram_hashing, "HASH_BATCH_SIZE", 7)
    values = [name for seed in (0, 4) for name in generate_names(seed, 30, lengths=(1, 3, 4, 5, 9))]
    starts, hashes = ngram_hashing.hash_ngrams(Texts(pl.Series(values)))
    actual = [sorted(value_hashes.tolist()) for value_hashes in np.split(hashes, starts[1:-1])]
    assert actual == [naive.hash_ngrams(value) for value in values]
