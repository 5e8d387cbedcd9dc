"""Loops of small BLAS calls run on one thread, and the caller's limit is restored."""

import pytest
from scipy.optimize import minimize
from threadpoolctl import threadpool_info, threadpool_limits

import paronym as pn
from paronym.knn import calibration
from paronym.knn.model_selection import tuning
from paronym.knn.quantification import mixture
from paronym.runtime.blas import limit_blas_threads


def get_thread_counts():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.mark.slow
def test_optimizers_use_one_blas_thread(monkeypatch):
    observed = {}
    for module in (calibration, mixture, tuning):

        def record_thread_counts(*arguments, module=module, **options):
            observed.setdefault(module, set()).update(get_thread_counts())
            return minimize(*arguments, **options)

        monkeypatch.setattr(module, "minimize", record_thread_counts)
    communes = pn.datasets.communes().gather_every(3)
    with threadpool_limits(2, user_api="blas"):
        model = pn.KNN(5, measure="cosine(q=2)", prior="ngram").fit(communes["name"], communes["lat"] > 47)
        model.group_shares(communes["name"].head(10), by=[0, 1] * 5)
        assert get_thread_counts() == {2}
    assert observed == {calibration: {1}, mixture: {1}, tuning: {1}}


def test_limit_blas_threads_restores_limit_after_overlapping_contexts():
    first, second = limit_blas_threads(), limit_blas_threads()
    with threadpool_limits(2, user_api="blas"):
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert get_thread_counts() == {1}
        assert get_thread_counts() == {2}
