"""Sequence analysis on simulated data, compared with sequenzo and the kmedoids package."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import kmedoids
import numpy as np
import polars as pl
from harness import (
    IsolatedPeer,
    PeerUnavailableError,
    Timing,
    compare_with_peers,
    report_missing_peers,
    run_in_subprocess,
    time_call,
)
from inputs import read_names

import paronym as pn

STATES = list("abcdef")
TRATE_MEASURE = "om(costs=trate)"


def simulate_sequences(sequence_count: int) -> pl.DataFrame:
    """Simulate distinct sequences of length 70 over 6 states, with a transition probability of 0.1 per step."""
    rng = np.random.default_rng(0)
    transitions = (rng.random((2 * sequence_count, 70)) < 0.1) * rng.integers(1, 6, (2 * sequence_count, 70))
    states = np.array(STATES)[(transitions.cumsum(axis=1) + rng.integers(6, size=(2 * sequence_count, 1))) % 6]
    return pl.DataFrame({"sequence": states.tolist()}).unique(maintain_order=True).head(sequence_count)


def make_sequenzo_job(function_name, *arguments):
    return IsolatedPeer("sequenzo", function_name, arguments)


def compute_clustering_cost(matrix, labels, weights):
    """Return the weighted k-medoids cost of `labels`, using the optimal medoid of each cluster."""
    clusters = (np.flatnonzero(labels == label) for label in np.unique(labels))
    medoids = [rows[(matrix[np.ix_(rows, rows)] @ weights[rows]).argmin()] for rows in clusters]
    return float((matrix[medoids].min(axis=0) * weights).sum())


def compute_matrix(table, measure):
    return pn.all_pairs(table, measure=measure).matrix()


def time_matrices(data_dir: Path) -> Iterator[Timing]:
    table = simulate_sequences(3_000)
    sequences = table["sequence"].to_list()

    def assert_same_matrix(matrix, peer_results):
        assert np.allclose(matrix, *peer_results.values())
        return "same matrix"

    for measure, options in [(TRATE_MEASURE, {"method": "OM", "sm": "TRATE", "indel": 1}), ("lcs", {"method": "LCS"})]:
        peers = {"sequenzo": make_sequenzo_job("prepare_matrix", sequences, STATES, options)}
        task_name = f"All pairs of 3,000 sequences of 70 states, `{measure}`"
        yield compare_with_peers(task_name, partial(compute_matrix, table, measure), peers, assert_same_matrix)

    yield compare_with_pam("those sequences", table, "sequence", TRATE_MEASURE, 8)
    places = read_names(data_dir, "geonames_cities500").head(5_000)
    yield compare_with_pam("5,000 place names", places, "name", "jaro_winkler", 20)


def compare_with_pam(task_name, table, on, measure, k):
    weights = np.random.default_rng(0).uniform(0.5, 3, table.height)
    pairs = pn.all_pairs(table.with_columns(w=weights), on=on, measure=measure, weight="w")
    matrix = pairs.matrix()

    def format_costs(paronym_cost, peer_results):
        peer_cost = compute_clustering_cost(matrix, peer_results["sequenzo"], weights)
        return f"cost {paronym_cost:,.1f} against {peer_cost:,.1f}"

    peers = {"sequenzo": make_sequenzo_job("prepare_pam", matrix, k, weights)}
    task_name = f"Weighted k-medoids on a matrix of {task_name}, k = {k}"
    return compare_with_peers(task_name, lambda: pn.kmedoids(pairs, k=k).cost, peers, format_costs)


SEQUENZO_OPTIONS_BY_MEASURE = {
    "chi2": {"method": "CHI2", "step": 1},
    "chi2(step=all)": {"method": "CHI2", "step": 70},
    "euclid": {"method": "EUCLID", "step": 1},
    "hamming(costs=trate)": {"method": "HAM", "sm": "TRATE"},
    "om(costs=future)": {"method": "OM", "sm": "FUTURE", "indel": 1},
    "om(costs=trate, indel=auto)": {"method": "OM", "sm": "TRATE", "indel": "auto"},
    "om_transitions": {"method": "OMstran", "sm": "CONSTANT", "indel": 1, "otto": 0.5},
    "svr_spell": {"method": "SVRspell", "tpow": 1},
}


def time_measures(data_dir: Path) -> Iterator[Timing]:
    """Time both tools from the frame. The note has sequenzo's time without constructing its SequenceData."""
    table = simulate_sequences(3_000)
    sequences, read_seconds = table["sequence"].to_list(), None
    for measure, options in SEQUENZO_OPTIONS_BY_MEASURE.items():
        compute_matrix(table.head(2), measure)  # Triggers numba compilation.
        seconds, matrix = time_call(partial(compute_matrix, table, measure), 5)
        task_name = f"All pairs of 3,000 sequences of 70 states, `{measure}`"
        try:
            read_seconds = read_seconds or make_sequenzo_job("prepare_reading", sequences, STATES).time_job()[0]
            job = make_sequenzo_job("prepare_matrix", sequences, STATES, options | {"norm": "none"})
            peer_seconds, peer_matrix = job.time_job()
        except PeerUnavailableError as error:
            yield report_missing_peers(task_name, seconds, {"sequenzo": error})
            continue
        max_difference = np.abs(matrix - peer_matrix).max()
        assert max_difference < 1e-6 or measure == "om_transitions"  # Tested against TraMineR instead.
        agreement = "same matrix"
        if max_difference >= 1e-6:
            agreement = f"its distances differ from TraMineR's definition by up to {max_difference:.2f}"
        note = f"{agreement}; {peer_seconds:.3g} s ({peer_seconds / seconds:.1f}x) without reading the frame"
        yield Timing(task_name, seconds, "sequenzo", read_seconds + peer_seconds, note)


def time_covariates(data_dir: Path) -> Iterator[Timing]:
    matrix = pn.all_pairs(simulate_sequences(700), measure="lcs").matrix()
    group = np.random.default_rng(0).integers(3, size=len(matrix))

    def check_results(result, peer_results):
        assert np.allclose([result["F"], result["R2"]], peer_results["sequenzo"])
        return "same F and R2"

    peers = {"sequenzo": make_sequenzo_job("prepare_discrepancy", matrix, group)}
    task_name = "Discrepancy test of 3 groups on a matrix of 700, with 999 permutations"
    yield compare_with_peers(task_name, lambda: pn.discrepancy(pn.from_matrix(matrix), group), peers, check_results)

    calls = {
        "`discrepancy` of two covariates": "pn.discrepancy(pairs, trips.select('group', 'country'))",
        "`representatives` of each of 8 groups": "pn.representatives(pairs, trips['group'])",
        "Every plot of states, by those groups, as PNG": """[
            pn.charts.save(getattr(pn.charts, name)(pairs, by=trips['group']), directory + '/chart.png')
            for name in ('state_distribution', 'index_plot', 'frequent_sequences', 'modal_states',
                         'entropy_by_position', 'time_per_state', 'transitions', 'representative_sequences')]""",
    }
    for task_name, call in calls.items():
        _, peak_gb, output = run_in_subprocess(f"""
        import tempfile, time
        import paronym as pn
        trips = pn.sequences.simulate_trips(1_000_000, length=70)
        pairs, start = pn.all_pairs(trips, on="sequence", measure="om(costs=trate)"), time.perf_counter()
        with tempfile.TemporaryDirectory() as directory:
            {call}
        print(time.perf_counter() - start)
        """)
        note = f"peak {peak_gb:.2f} GB, with the table"
        yield Timing(f"{task_name}, on 1,000,000 trips of about 70 states", float(output), note=note)


def time_medoids(data_dir: Path) -> Iterator[Timing]:
    table = simulate_sequences(20_000)
    pairs = pn.all_pairs(table, measure=TRATE_MEASURE)
    matrix = pairs.node_matrix()
    fasterpam_cost = kmedoids.fasterpam(matrix, 8, random_state=0).loss

    def format_costs(paronym_cost, peer_results):
        node_labels = np.empty(len(matrix), int)
        node_labels[pairs.rows["node"].to_numpy()] = peer_results["sequenzo's CLARA"]
        peer_cost = compute_clustering_cost(matrix, node_labels, np.ones(len(matrix), matrix.dtype))
        excess, peer_excess = paronym_cost / fasterpam_cost - 1, peer_cost / fasterpam_cost - 1
        return f"cost against FasterPAM's on the full matrix: paronym {excess:+.2%}, peer {peer_excess:+.2%}"

    options = {"method": "OM", "sm": "TRATE", "indel": 1}
    peers = {"sequenzo's CLARA": make_sequenzo_job("prepare_clara", table["sequence"].to_list(), STATES, 8, options)}

    def run_kmedoids():
        return pn.kmedoids(pn.all_pairs(table, measure=TRATE_MEASURE), k=8).cost

    yield compare_with_peers("k-medoids of 20,000 sequences with no matrix, k = 8", run_kmedoids, peers, format_costs)


def time_million_trips(data_dir: Path) -> Iterator[Timing]:
    seconds, peak_gb, output = run_in_subprocess("""
        import paronym as pn
        from sklearn.metrics import adjusted_rand_score
        trips = pn.sequences.simulate_trips(1_000_000, length=70)
        costs = pn.sequences.costs(pn.datasets.tuscan_towns().head(70), state="name", km=60)
        pairs = pn.all_pairs(trips, on="sequence", measure=pn.OM(costs=costs))
        labels = pn.kmedoids(pairs, k=8).labels
        agreement = adjusted_rand_score(trips["group"].rank("dense"), labels)
        print(f"{len(pairs.sources):,} distinct, {(labels >= 0).sum():,} labeled;")
        print(f"adjusted Rand index with the planted groups {agreement:.4f}")
    """)
    task_name = "1,000,000 trips of about 70 states: simulate, then k-medoids by `om` with geographic costs"
    yield Timing(task_name, seconds, note=f"{output}; peak {peak_gb:.2f} GB")
    events = pn.sequences.simulate_trips(100_000, events=True)
    align = partial(pn.sequences.align, events, id="tourist", time="time", state="town", resolution="6h")
    yield Timing(f"Align {events.height:,} events", time_call(align)[0])


SUITES = {
    "matrices": time_matrices,
    "measures": time_measures,
    "covariates": time_covariates,
    "medoids": time_medoids,
    "million": time_million_trips,
}
