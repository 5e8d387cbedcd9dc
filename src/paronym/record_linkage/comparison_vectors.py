"""Comparison vectors: the agreement of candidate pairs in each field, to which a model's weights are applied."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from itertools import combinations
from typing import NamedTuple, TypeGuard

import numpy as np

from paronym.graph.distributed import map_on_workers, uses_shared_memory
from paronym.record_linkage.comparisons import NULL
from paronym.record_linkage.comparisons.base import is_same_key
from paronym.record_linkage.fields import Field
from paronym.runtime.parallel import map_parallel

COMPARISON_BATCH_SIZE = 500_000
WORKER_TASK_COUNT = 8  # Each task receives a copy of all records.


class ComparisonVectors(NamedTuple):
    """Pairs of records, with a row of `levels` and of `log_frequencies` for each field."""

    sources: np.ndarray
    targets: np.ndarray
    levels: np.ndarray
    log_frequencies: np.ndarray

    def __len__(self) -> int:
        return len(self.sources)

    def select_pairs(self, selection: np.ndarray | slice) -> ComparisonVectors:
        return ComparisonVectors(*(column[..., selection] for column in self))


def compare_pairs(
    fields: list[Field],
    sources: np.ndarray,
    targets: np.ndarray,
    executor: Executor | None = None,
    *,
    skipped_field: int | None = None,
) -> ComparisonVectors:
    """Compare `sources[i]` with `targets[i]`. The levels of `skipped_field` are NULL."""
    if is_remote(executor):
        results = map_on_pair_parts(
            partial(compare_pairs, fields, skipped_field=skipped_field), sources, targets, executor
        )
        return ComparisonVectors(*(np.concatenate(column, axis=-1) for column in zip(*results, strict=True)))

    shape = len(fields), len(sources)
    vectors = ComparisonVectors(sources, targets, np.full(shape, NULL, np.int8), np.full(shape, -np.inf, np.float16))

    # A task has one field, so that no two threads build the same cached attribute.
    def compare_field(index: int) -> None:
        for batch in split_batches(len(sources)):
            results = fields[index].compare_records(sources[batch], targets[batch])
            vectors.levels[index, batch], vectors.log_frequencies[index, batch] = results

    indices = [index for index in range(len(fields)) if index != skipped_field]
    map_parallel(compare_field, indices, executor=executor, label="comparing")
    _mark_swapped_values(fields, indices, vectors)
    return vectors


def is_remote(executor: Executor | None) -> TypeGuard[Executor]:
    return executor is not None and not uses_shared_memory(executor)


def map_on_pair_parts[R](
    task: Callable[[np.ndarray, np.ndarray], R], sources: np.ndarray, targets: np.ndarray, executor: Executor
) -> list[R]:
    """Run the picklable `task` on consecutive parts of the pairs, on the workers of `executor`."""
    parts = list(zip(*(np.array_split(side, WORKER_TASK_COUNT) for side in (sources, targets)), strict=True))
    return map_on_workers(partial(_call_with_arguments, task), parts, executor, label="comparing")


def _call_with_arguments[R](task: Callable[..., R], arguments: tuple[np.ndarray, np.ndarray]) -> R:
    return task(*arguments)


def split_batches(size: int, batch_size: int = COMPARISON_BATCH_SIZE) -> list[slice]:
    return [slice(start, start + batch_size) for start in range(0, max(size, 1), batch_size)]


def map_batches(function: Callable[[slice], np.ndarray], size: int, batch_size: int = 100_000) -> np.ndarray:
    """Apply `function` to slices of `size` pairs in parallel, and concatenate the results on the last axis."""
    return np.concatenate(map_parallel(function, split_batches(size, batch_size)), axis=-1)


def is_agreement(field: Field, levels: np.ndarray) -> np.ndarray:
    return np.array([*(level.is_agreement for level in field.comparison.levels), False])[levels]


def _mark_swapped_values(fields: list[Field], indices: list[int], vectors: ComparisonVectors) -> None:
    """Find values that are in the wrong field. One such value counts as one agreement, and an exchange as two."""
    swappable = [index for index in indices if fields[index].comparison.swap_group]
    disagrees = {index: ~is_agreement(fields[index], vectors.levels[index]) for index in swappable}
    for m, n in combinations(swappable, 2):
        first, second = fields[m], fields[n]
        if first.comparison.swap_group != second.comparison.swap_group:
            continue
        pairs = np.flatnonzero(disagrees[m] & disagrees[n])
        a, b = vectors.sources[pairs], vectors.targets[pairs]
        forward = is_same_key(first.record_hashes[a], second.record_hashes[b])
        backward = is_same_key(second.record_hashes[a], first.record_hashes[b])
        single, exchanged = pairs[forward ^ backward], pairs[forward & backward]
        is_first_null = vectors.levels[m, single] == NULL  # As when a lone surname is entered as a given name.
        if {first.spec.type_name, second.spec.type_name} == {"given_name", "family_name"}:
            # The other name was probably exchanged too, and so compared with the wrong one.
            vectors.levels[n, single], vectors.log_frequencies[n, single] = NULL, -np.inf
        for index, swapped in ((m, single[~is_first_null]), (n, single[is_first_null]), (m, exchanged), (n, exchanged)):
            vectors.levels[index, swapped] = fields[index].comparison.get_level_index("swapped")
            vectors.log_frequencies[index, swapped] = -np.inf
